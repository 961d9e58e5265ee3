"""Detection of identifier columns, such as row numbers and customer IDs."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from Orange.data import Table, Variable

from ..core.binning.bins import Bins
from ..core.binning.counts import build_contingency_tables
from ..core.data.dataset import Dataset, Features

#: An identifier has at least this many non-missing values.
_MIN_ROWS = 10
#: In an identifier, at least this fraction of the rows have a value that occurs only once.
_MIN_UNIQUE_FRACTION = 0.75
#: The number of leading rows that are checked first, which eliminates most columns.
_N_SCREENING_ROWS = 256

_WORD_PATTERN = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
_IDENTIFIER_SUFFIX_PATTERN = re.compile(
    r"#|\w?u?id|(cust|customer|user|row)id|no|nr|num|number|key|code|(tele)?phone|mobile"
)
#: A code has a letter and a digit, as in "INV-0042", and no spaces. "130K" is an amount.
_TEXT_CODE_PATTERN = re.compile(r"(?!\d+[A-Za-z]+$)(?=.*[A-Za-z])(?=.*\d)[\w#/−-]+")
_IDENTIFIER_NAMES = {"index", "idx", "row", "order", "serial", "unnamed"}
_QUANTITY_WORDS = {"age", "amount", "cost", "date", "income", "price", "salary", "time", "year"}


def find_identifiers(dataset: Dataset, variables: Sequence[Variable]) -> np.ndarray:
    """Return a boolean mask of the identifier columns, shape (n_columns,).

    The only feature of a table is never an identifier, since excluding it would leave none.
    """
    is_identifier = np.zeros(len(variables), bool)
    if len(variables) > 1:
        is_identifier[_find_categorical_identifiers(dataset)] = True
        for column in _find_numeric_candidates(dataset):
            values = dataset.select_active_rows(dataset.features.get_column(column))
            is_identifier[column] = is_identifier_column(variables[column], values)
    return is_identifier


def is_identifier_column(variable: Variable, values: np.ndarray) -> bool:
    """Return whether a categorical or numeric column is an identifier, by its name and values."""
    values = values[~np.isnan(values)]
    distinct_values, counts = np.unique(values, return_counts=True)
    if not _is_mostly_unique(len(values), (counts == 1).sum()):
        return False
    if variable.is_discrete:
        return True
    if variable.is_time:
        return False
    if not (np.isfinite(distinct_values) & (distinct_values == np.rint(distinct_values))).all():
        return False
    if has_identifier_name(variable):
        return True
    if has_quantity_name(variable) or _is_date_like(distinct_values):
        return False
    return _is_serial_number(distinct_values, n_repeats=len(values) - len(distinct_values))


def find_name_column(data: Table, identifier_names: Collection[str]) -> Variable | None:
    """Return the column that best names the rows of `data`, or None.

    `identifier_names` are the features that were found to be identifiers in the training data.
    """
    sample = data[:_N_SCREENING_ROWS]
    ratings = {}
    for variable in (*data.domain.metas, *data.domain.attributes):
        is_known = variable.name in identifier_names
        is_named = has_identifier_name(variable)
        if is_known or is_named or variable.is_string:
            distinct_count = len(set(sample.get_column(variable).tolist()))
            if is_known or 2 * distinct_count > len(sample):
                ratings[variable] = (
                    is_known or is_named,
                    is_known or distinct_count == len(sample),
                    variable.is_string,
                    is_known,
                    distinct_count,
                )
    return max(ratings, key=ratings.__getitem__, default=None)


def is_text_identifier(data: Table, variable: Variable) -> bool:
    """Return whether the string column `variable` is named like an ID, or holds unique codes."""
    if has_identifier_name(variable):
        return True
    if has_quantity_name(variable):
        return False
    texts = [str(text) for text in data.get_column(variable)[:_N_SCREENING_ROWS] if text]
    unique_count = sum(count == 1 for count in Counter(texts).values())
    return bool(_is_mostly_unique(len(texts), unique_count)) and all(
        map(_TEXT_CODE_PATTERN.fullmatch, texts)
    )


def has_identifier_name(variable: Variable) -> bool:
    """Return whether `variable` is named like an ID, a row number or a code."""
    words = split_name_into_words(variable.name) or [""]
    return bool(
        _IDENTIFIER_SUFFIX_PATTERN.fullmatch(words[-1])
        or words[0] == "id"
        or "".join(words) in _IDENTIFIER_NAMES
    )


def has_quantity_name(variable: Variable) -> bool:
    """Return whether `variable` is named like an amount or another measurement."""
    return not _QUANTITY_WORDS.isdisjoint(split_name_into_words(variable.name))


def split_name_into_words(name: str) -> list[str]:
    """Return the lowercase words of a column name such as "CustomerID" or "customer_id"."""
    return [word.lower() for word in _WORD_PATTERN.findall(name)]


def _is_mostly_unique(n_non_missing: np.ndarray | int, n_unique: np.ndarray | int) -> np.ndarray:
    """Test, elementwise, whether enough of the values occur only once for an identifier."""
    return np.logical_and(
        n_non_missing >= _MIN_ROWS, n_unique >= _MIN_UNIQUE_FRACTION * n_non_missing - 1e-9
    )


def _is_date_like(sorted_values: np.ndarray) -> bool:
    """Return whether the integers are years, or dates in the form 20241130."""
    minimum = sorted_values[0]
    maximum = sorted_values[-1]
    are_days = 18000101 <= minimum <= maximum <= 21001231 and (sorted_values % 100 <= 31).all()
    return bool(1800 <= minimum <= maximum <= 2100 or are_days)


def _is_serial_number(sorted_values: np.ndarray, n_repeats: int) -> bool:
    """Return whether the distinct integers were assigned in sequence rather than measured.

    Measurements that are often adjacent are also often equal. Serial numbers are not.
    """
    if (
        0 <= sorted_values[0] <= 3
        and not n_repeats
        and len(sorted_values) >= _MIN_UNIQUE_FRACTION * sorted_values[-1]
    ):
        return True
    steps = np.diff(sorted_values)
    n_adjacent = np.bincount(steps[steps <= 10].astype(int), minlength=1).max()
    return bool(n_adjacent >= max(30, 10 * n_repeats))


def _find_categorical_identifiers(dataset: Dataset) -> np.ndarray:
    """Return the indices of the categorical columns whose values are mostly unique."""
    features = dataset.features
    columns = (features.n_values >= _MIN_UNIQUE_FRACTION * _MIN_ROWS).nonzero()[0]
    if len(columns) and not features.is_sparse:
        leading_values = features.x[np.ix_(dataset.row_indices[:_N_SCREENING_ROWS], columns)]
        n_non_missing = (~np.isnan(leading_values)).sum(axis=0)
        columns = columns[features.n_values[columns] >= _MIN_UNIQUE_FRACTION * n_non_missing]
    if not len(columns):
        return columns
    weights = np.maximum(dataset.weights, 1) if dataset.weights_are_counts else 1.0
    unlabeled = Dataset.from_features(features, np.where(dataset.labels >= 0, weights, 0.0))
    bins = Bins.from_features(features)
    tables = build_contingency_tables(unlabeled, bins, columns).drop_missing()
    value_counts = tables.counts[:, 0]
    n_unique = tables.sum_per_table(((value_counts > 0) & (value_counts < 2)).astype(int))
    return columns[_is_mostly_unique(tables.sum_per_table(np.floor(value_counts)), n_unique)]


def _find_numeric_candidates(dataset: Dataset) -> list[int]:
    """Return the numeric columns whose leading rows hold mostly distinct integers."""
    features = dataset.features
    is_candidate = features.is_numeric & _is_mostly_stored(features, len(dataset.row_indices))
    columns = is_candidate.nonzero()[0]
    for n_rows in (4, _N_SCREENING_ROWS, 16 * _N_SCREENING_ROWS):
        if not len(columns):
            break
        row_indices = dataset.row_indices[:n_rows]
        if features.is_sparse:
            values = features.x[row_indices][:, columns].T.toarray()
        else:
            values = features.x.T[columns[:, None], row_indices]
        is_rejected = (np.floor(values) < values).any(axis=1)
        if n_rows >= _N_SCREENING_ROWS:
            values.sort()
            n_repeats = (values[:, 1:] == values[:, :-1]).sum(axis=1)
            is_rejected |= n_repeats > (1 - _MIN_UNIQUE_FRACTION) * len(row_indices)
        columns = columns[~is_rejected]
    return columns.tolist()


def _is_mostly_stored(features: Features, n_rows: int) -> np.ndarray | bool:
    """Test whether each sparse column stores at least `n_rows` / 2 entries; True if dense."""
    return np.diff(features.csc_matrix.indptr) >= n_rows / 2 if features.is_sparse else True
