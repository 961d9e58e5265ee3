"""A fast test for whether a table may need repairs, so that a clean one is not examined further."""

import math
import weakref
from typing import NamedTuple

import numpy as np
from Orange.data import Domain, Table, Variable
from Orange.data.variable import MISSING_VALUES

from .code_columns import has_code_name
from .parsing.blanks import DATE_CODES, HIGH_CODES, LOW_CODES, is_numeric_blank
from .parsing.categories import get_max_category_count, map_labels_to_categories
from .parsing.cells import sample_texts
from .parsing.dates import MIN_COMPACT_DATE, has_date_name
from .parsing.inference import could_be_parsed
from .parsing.numbers import MAX_LABELED_VALUES
from .parsing.rows import SUMMARY_PATTERN, TOTAL_PATTERN, TOTAL_STEMS
from .tables import has_sampled_repeat
from .value_aliases import parse_number

_NUMBER_CODES = LOW_CODES | HIGH_CODES
#: The number of leading rows in which the first row's categories are expected to recur.
_N_LEADING_ROWS = 100
_N_SCREENED_TEXTS = 5
_BLOCK_ROWS = 64


def _has_suspect_labels(labels: tuple[str, ...]) -> bool:
    """Return whether the categories `labels` may be blanks, spellings, numbers or dates."""
    answers = [label for label in labels if label not in MISSING_VALUES]
    if map_labels_to_categories(answers, [0] * len(answers)) != answers:
        return True
    sample = sample_texts(answers)
    words = [label for label in sample if math.isnan(parse_number(label))]
    if not words:
        return False
    if len(sample) - len(words) > MAX_LABELED_VALUES or all(map(is_numeric_blank, words)):
        return True
    return any(map(could_be_parsed, words[:: max(len(words) // _N_SCREENED_TEXTS, 1)]))


def _has_total_word(text: str) -> bool:
    text = text.lower()
    return any(stem in text for stem in TOTAL_STEMS) and bool(TOTAL_PATTERN.search(text))


def _may_be_parsed(strings: np.ndarray) -> bool:
    """Return whether one of a few evenly spaced filled `strings` is a number or a date."""
    step = max(len(strings) // _N_SCREENED_TEXTS, 1)
    texts = [text for text in map(str, strings[step // 2 :: step]) if not is_numeric_blank(text)]
    if not texts:  # The column is mostly blank.
        texts = [text for text in set(map(str, strings)) if not is_numeric_blank(text)]
    return any(map(could_be_parsed, texts[:_N_SCREENED_TEXTS]))


def _may_be_categories(strings: np.ndarray) -> bool:
    """Return whether a sample has a repeat; with few enough categories, it has 12 on average."""
    sample_size = round(5 * math.sqrt(get_max_category_count(len(strings))))
    return has_sampled_repeat(strings, sample_size)


class _DomainProfile(NamedTuple):
    """What the screening needs to know of a domain, whatever the rows."""

    suspect_variables: list[Variable]  # Among the features and targets.
    has_row_labels: bool
    summary_codes: list[tuple[int, int]]  # The column and code of each label such as "Average".
    numeric_indices: list[int]  # Into `domain.variables`.
    time_indices: set[int]


#: By the id of each domain, which is cheaper than its hash and, unlike it, reflects the categories.
_profiles: dict[int, _DomainProfile] = {}


def _get_profile(domain: Domain) -> _DomainProfile:
    if id(domain) not in _profiles:
        categorical = [variable for variable in domain.variables if variable.is_discrete]
        _profiles[id(domain)] = _DomainProfile(
            suspect_variables=[
                item
                for item in domain.variables
                if (
                    _has_suspect_labels(item.values)
                    if item.is_discrete
                    else has_code_name(item.name)
                )
            ],
            has_row_labels=any(
                item.name in item.values or _has_total_word("\n".join(item.values))
                for item in categorical
            ),
            summary_codes=[
                (index, code)
                for index, variable in enumerate(domain.variables)
                for code, label in enumerate(getattr(variable, "values", ()))
                if SUMMARY_PATTERN.fullmatch(label.lower())
            ],
            numeric_indices=[
                index for index, variable in enumerate(domain.variables) if variable.is_continuous
            ],
            time_indices={index for index, item in enumerate(domain.variables) if item.is_time},
        )
        weakref.finalize(domain, _profiles.pop, id(domain), None)
    return _profiles[id(domain)]


class Suspects(NamedTuple):
    """The result of `screen_table`."""

    variables: list[Variable]  # The features, targets and text metas that may need a repair.
    has_rows: bool  # Whether some rows may not be data.


def screen_table(data: Table) -> Suspects:
    """Return what may need a repair in a dense table that has rows."""
    domain = data.domain
    profile = _get_profile(domain)
    variables = list(profile.suspect_variables)
    has_rows = profile.has_row_labels
    for index, variable in enumerate(domain.metas):
        if variable.is_string:
            strings = data.metas[:, index]
            has_values = _may_be_parsed(strings)
            if has_values or _may_be_categories(strings):
                variables.append(variable)
                has_rows = has_rows or has_values or _has_total_word("\n".join(map(str, strings)))
            has_rows = has_rows or bool(SUMMARY_PATTERN.fullmatch(str(strings[-1]).lower()))
    y = data.Y.reshape(len(data), -1)
    first_row = data.X[0].tolist() + y[0].tolist()
    last_row = data.X[-1].tolist() + y[-1].tolist()
    has_rows = has_rows or any(last_row[index] == code for index, code in profile.summary_codes)
    if indices := profile.numeric_indices:
        minima, maxima = _compute_extremes(data.X)
        if indices[-1] >= len(minima):
            target_minima, target_maxima = _compute_extremes(y)
            minima += target_minima
            maxima += target_maxima
        for index in indices:
            extremes = minima[index], maxima[index]
            codes = DATE_CODES if index in profile.time_indices else _NUMBER_CODES
            variable = domain.variables[index]
            may_be_dates = extremes[0] >= MIN_COMPACT_DATE and not variable.is_time
            if not codes.isdisjoint(extremes) or (may_be_dates and has_date_name(variable.name)):
                variables.append(variable)
            extreme = max(extremes, key=abs)
            if extreme and (extreme == last_row[index] or extreme == first_row[index]):
                has_rows = has_rows or _has_total(data.get_column(variable))
    has_footnote = sum(value == value for value in last_row) <= min(len(last_row) // 2, 2)
    has_first_number = any(first_row[index] == first_row[index] for index in indices)
    has_second_header = not (has_first_number or _is_first_row_typical(data))
    return Suspects(variables=variables, has_rows=has_rows or has_footnote or has_second_header)


def _compute_extremes(x: np.ndarray) -> tuple[list[float], list[float]]:
    """Return the minimum and the maximum of each column, ignoring NaN."""
    row_count, column_count = x.shape
    if row_count < 4 * _BLOCK_ROWS or not (x.flags.c_contiguous and column_count > 1):
        return np.fmin.reduce(x).tolist(), np.fmax.reduce(x).tolist()
    # A reduction over short rows is several times slower than one over blocks of them.
    stop = row_count - row_count % _BLOCK_ROWS
    blocks = x[:stop].reshape(-1, _BLOCK_ROWS * column_count)
    minima, maxima = (
        extreme.reduce(extreme(extreme.reduce(blocks).reshape(_BLOCK_ROWS, -1), x[-_BLOCK_ROWS:]))
        for extreme in (np.fmin, np.fmax)
    )
    return minima.tolist(), maxima.tolist()


def _has_total(values: np.ndarray) -> bool:
    """Return whether the first or the last of `values` is the sum of the others."""
    with np.errstate(over="ignore", invalid="ignore"):  # A sum that overflows is no cell's value.
        half_sum = float(np.add.reduce(values / 2, where=np.isfinite(values)))
    return any(math.isclose(half_sum, values[row], rel_tol=1e-6) for row in (0, -1))


def _is_first_row_typical(data: Table) -> bool:
    """Return whether most features of the first row have a value that the next rows repeat."""
    rows = data.X[:_N_LEADING_ROWS]
    recurring_count = np.count_nonzero((rows[1:] == rows[0]).any(axis=0))
    return bool(2 * recurring_count > np.count_nonzero(rows[0] == rows[0]))
