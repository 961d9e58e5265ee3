"""A table of edge cases for the ARFF writer."""

import numpy as np
import scipy.sparse as sp
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
)

EDGE_CASE_STRINGS = [
    *("?", "it's", '"wet"', "50%", "{x}", "a,b", " padded ", "two\nlines", "\r\t", "back\\slash\\"),
    *("\\n", "\x001\x1e", "@data", "=1+1", "<b>&", "風 Ветер 🌬", "\xa0\x85\u2028", "NaN", "plain"),
]
EDGE_CASE_NUMBERS = [
    0.1 + 0.2,
    1e-300,
    5e-324,
    1.7e308,
    1e16,
    100.0,
    10.05,
    np.inf,
    -np.inf,
    np.nan,
]


def make_edge_case_table(is_sparse=False):
    """Return a weighted table of every variable type, with edge cases as names and as values."""
    n_rows = len(EDGE_CASE_STRINGS) + 1
    codes = np.append(np.arange(n_rows - 1), np.nan)
    features = {
        ContinuousVariable("number"): EDGE_CASE_NUMBERS,
        DiscreteVariable("label", EDGE_CASE_STRINGS): codes,
        DiscreteVariable("empty label", ("a", "")): [0, 1],
        DiscreteVariable("no labels"): [np.nan],
        TimeVariable("day", have_date=1): [0, -86_400, 1_709_251_200, np.nan],
        TimeVariable("clock", have_time=1): [0, 86_399, 61.5],
        # The second value is in a daylight saving gap of Central European Time.
        TimeVariable("moment", have_date=1, have_time=1): [-0.001, 1_711_852_200, 0],
        **{ContinuousVariable(text): [0, 1] for text in EDGE_CASE_STRINGS},
    }
    domain = Domain(
        list(features),
        DiscreteVariable("target's", ("no", "yes")),
        [StringVariable("note"), DiscreteVariable("group", ("a", "b")), StringVariable("id")],
    )
    x = np.column_stack([np.resize(column, n_rows) for column in features.values()])
    metas = np.array([[text, 1.0, "same"] for text in [*EDGE_CASE_STRINGS, ""]], object)
    y = np.resize([0, 1, np.nan], n_rows)
    weights = np.resize([1, 0, 1 / 3, 1e12], n_rows)
    table = Table.from_numpy(domain, np.zeros_like(x), y, metas, weights)
    with table.unlocked_reference():  # `from_numpy` would replace infinities with NaN.
        table.X = sp.csc_matrix(x) if is_sparse else x
    table.name = "Ann's {odd}\n100% table"
    return table
