"""Finds the column that orders the rows in time."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Table, Variable

from ..core.data.dataset import Dataset
from ..core.errors import DataError
from ..formatting.values import is_date, quote_name
from .date_variables import has_calendar_date
from .group_columns import GroupColumn
from .identifiers import split_name_into_words
from .options import AUTOMATIC, DataOptions
from .repair_log import get_restatement_names

_BIRTH_WORDS = re.compile(r"birth|born|\bdob\b")
#: These dates are properties of a customer, as age is, or follow the outcome. They are not the time
#: of the row.
_PROPERTY_WORDS = re.compile(
    rf"{_BIRTH_WORDS.pattern}|\bbind\b|inception|"
    r"\bhire|\bjoin|sign ?up|signed|regist|enrol|since|founded|establish|built|expir|"
    r"\bend\b|\bdue\b|\blast\b|\bfirst\b|status|updated|modified|closed|cancel|churn|\bexit|terminat"
)
_MIN_ROWS = 100
_MIN_DISTINCT_TIMES = 6
_MIN_KNOWN_FRACTION = 0.9
#: A column with this rank correlation to the time restates it.
_MIN_PROXY_CORRELATION = 0.98
_CORRELATION_SAMPLE_SIZE = 500


class TimeColumn(NamedTuple):
    """The column by which later rows are told from earlier ones.

    Attributes
    ----------
    name : str
    values : ndarray of shape (n_rows,)
        NaN where the time is missing.
    calendar_names : frozenset of str
        The features that rise with the time, such as itself, a second date or a day number.
    """

    name: str
    values: np.ndarray
    calendar_names: frozenset[str]


def is_property_date_name(name: str) -> bool:
    """Return whether `name` is that of a date, such as a birth, that is not the time of its row."""
    return bool(_PROPERTY_WORDS.search(" ".join(split_name_into_words(name))))


def is_birth_date_name(name: str) -> bool:
    """Return whether `name` is that of a date of birth."""
    return bool(_BIRTH_WORDS.search(" ".join(split_name_into_words(name))))


def is_property_date(data: Table, variable: Variable, group_column: GroupColumn | None) -> bool:
    """Return whether a date describes a customer rather than a row, by its name or its values.

    By its values, it is constant among the rows of each group, whereas another date is not.
    """
    if is_property_date_name(variable.name):
        return True
    if group_column is None:
        return False
    rows = np.flatnonzero(group_column.codes >= 0)

    def is_constant(date: Variable) -> bool:
        values = pd.Series(np.asarray(data.get_column(date), float)[rows])
        groups = values.groupby(group_column.codes[rows])
        return not (groups.min() < groups.max()).any()

    return is_constant(variable) and not all(
        is_constant(other)
        for other in data.domain.attributes
        if is_date(other) and not is_property_date_name(other.name)
    )


def find_time_column(
    data: Table, dataset: Dataset, options: DataOptions, group_column: GroupColumn | None
) -> TimeColumn | None:
    """Return the column that `options` name or, automatically, the first date of an event."""
    option = options.time_column
    if option is None:
        return None
    domain = data.domain
    if option != AUTOMATIC:
        is_numeric = option in domain and domain[option].is_continuous
        if not is_numeric or domain[option] in domain.class_vars:
            raise DataError(
                f"{quote_name(option)} cannot order the rows in time. Choose a date or a numeric "
                "column other than the target."
            )
        values = np.asarray(data.get_column(option), float)
        return _build_time_column(option, values, dataset, _correlate_features(values, dataset))
    if len(dataset.row_indices) < _MIN_ROWS:
        return None
    excluded_names = {*options.excluded_columns, *get_restatement_names(data)}
    for variable in (*domain.attributes, *domain.metas):
        if not has_calendar_date(variable) or variable.name in excluded_names:
            continue
        if is_property_date(data, variable, group_column):
            continue
        values = np.asarray(data.get_column(variable), float)
        known_values = dataset.select_active_rows(values)
        known_values = known_values[~np.isnan(known_values)]
        if len(known_values) < _MIN_KNOWN_FRACTION * len(dataset.row_indices):
            continue
        if len(pd.unique(known_values)) < _MIN_DISTINCT_TIMES:
            continue
        correlations = _correlate_features(values, dataset)
        # A feature that falls as the date rises counts the time since, as a tenure does.
        if not (correlations <= -_MIN_PROXY_CORRELATION).any():
            return _build_time_column(variable.name, values, dataset, correlations)
    return None


def find_time_proxies(times: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Return a mask of the features that rise or fall with `times` in the active rows."""
    return np.abs(_correlate_features(times, dataset)) >= _MIN_PROXY_CORRELATION


def _build_time_column(
    name: str, values: np.ndarray, dataset: Dataset, correlations: np.ndarray
) -> TimeColumn:
    proxy_indices = np.flatnonzero(correlations >= _MIN_PROXY_CORRELATION).tolist()
    names = frozenset([name, *(dataset.features.names[index] for index in proxy_indices)])
    return TimeColumn(name, values, names)


def _correlate_features(values: np.ndarray, dataset: Dataset) -> np.ndarray:
    """Return each feature's rank correlation with `values`; 0 or NaN where there is none.

    It is relative to the highest that the feature's ties allow, so that a year reaches 1. A flag
    is not rescaled, since it may mark a real change.
    """
    rows = dataset.row_indices
    rows = rows[:: max(len(rows) // _CORRELATION_SAMPLE_SIZE, 1)]
    features = dataset.features
    if features.is_sparse:
        return np.zeros(features.n_columns)
    ranks = pd.DataFrame(np.column_stack([values[rows], features.x[rows]])).rank()
    scores = ((ranks - ranks.mean()) / ranks.std(ddof=0)).fillna(0).to_numpy()
    untied_deviations = np.sqrt((ranks.count() ** 2 - 1) / 12)
    maxima = np.where(ranks.nunique() > 2, ranks.std(ddof=0) / untied_deviations, 1)
    correlations = scores[:, 0] @ scores[:, 1:] / len(rows) / np.minimum(maxima[1:] / maxima[0], 1)
    return correlations * features.is_numeric
