"""Adds the weekday, month and hour of a date, and the days between dates, where they matter."""

from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Domain, Table, Variable

from ..core.stats.group_means import GroupMeansTest, compare_group_means
from ..formatting.values import SECONDS_PER_UNIT, select_time_unit
from .date_variables import (
    CYCLES,
    HOUR,
    MONTH,
    SECONDS_PER_DAY,
    WEEKDAY,
    DatePart,
    DaysBetween,
    has_calendar_date,
    is_date_feature,
)
from .options import DataOptions
from .repair_log import create_date_feature_repair, get_repair_log
from .tables import append_columns, build_table, draw_row_indices

#: The probability that chance adds any feature, shared among all tries. It is a tenth of the chance
#: test's level, which the selection therefore barely raises.
_ALPHA = 0.005
#: Textbook tables are left as they are.
_MIN_ROWS = 51
_MAX_TESTED_ROWS = 100_000
#: The days between dates are tried among this many date columns.
_MAX_PAIRED_DATES = 12
#: The number of the largest classes that are each compared with the rest.
_MAX_TESTED_CLASSES = 5
#: The number of rows in which a duration is compared with the existing columns.
_MAX_COMPARED_ROWS = 500
_N_DURATION_BINS = 5
#: A duration must explain this many times as much variance as either of its dates.
_MIN_DURATION_ADVANTAGE = 1.25


class _Sample(NamedTuple):
    """The rows on which the features are tested."""

    rows: np.ndarray
    weights: np.ndarray
    outcomes: list[np.ndarray]  # Class indicators, or the ranks of a numeric target.

    def test_groups(self, groups: np.ndarray, clusters: np.ndarray) -> GroupMeansTest:
        """Return the best result over the outcomes. Rows whose group is NaN are ignored."""
        is_known = ~np.isnan(groups)
        if not is_known.any():
            return GroupMeansTest(p_value=1.0, explained_fraction=0.0)
        group_codes = pd.factorize(groups[is_known])[0]
        cluster_codes = pd.factorize(clusters[is_known])[0]
        best = min(
            compare_group_means(
                values[is_known], self.weights[is_known], group_codes, cluster_codes
            )
            for values in self.outcomes
        )
        return best._replace(p_value=best.p_value * len(self.outcomes))


def add_date_features(data: Table, options: DataOptions) -> Table:
    """Return `data` with those features of its dates that are clearly related to its one target."""
    domain = data.domain
    dates = [
        variable
        for variable in domain.attributes
        if has_calendar_date(variable) and variable.name not in options.excluded_columns
    ]
    if not dates or data.is_sparse() or any(map(is_date_feature, domain.attributes)):
        return data
    variables = _select_features(data, dates, options)
    if options.required_features:
        variables += [
            variable
            for variable in _list_all_features(dates)
            if variable.name in options.required_features and variable not in variables
        ]
    declined_names = dict(options.read_as)
    return append_date_features(
        data,
        [new for new in variables if new.name not in domain and new.name not in declined_names],
    )


def _list_all_features(dates: list[Variable]) -> list[Variable]:
    parts = [DatePart(date, part) for date in dates for part in CYCLES]
    durations = [
        DaysBetween(start, end, unit)
        for start, end in permutations(dates[:_MAX_PAIRED_DATES], 2)
        for unit in SECONDS_PER_UNIT
    ]
    transformations: list[DatePart | DaysBetween] = [*parts, *durations]
    return [transformation.create_variable() for transformation in transformations]


def _select_features(data: Table, dates: list[Variable], options: DataOptions) -> list[Variable]:
    """Return the features of `dates` that are clearly related to the target."""
    sample = _draw_sample(data, options)
    if sample is None:
        return []
    seconds = {variable: data.get_column(variable)[sample.rows] for variable in dates}
    p_values: dict[DatePart | DaysBetween, float] = {}
    for variable, values in seconds.items():
        for part in (WEEKDAY, MONTH, HOUR) if variable.have_time else (WEEKDAY, MONTH):
            date_part = DatePart(variable, part)
            parts = date_part.transform(values)
            test = sample.test_groups(parts, date_part.count_periods(values))
            is_repeated = test.p_value <= _ALPHA and _has_part_column(data, sample.rows, parts)
            p_values[date_part] = 1.0 if is_repeated else test.p_value
    for first, second in combinations(dates[:_MAX_PAIRED_DATES], 2):
        is_reversed = (seconds[first] > seconds[second]).sum() > (
            seconds[first] < seconds[second]
        ).sum()
        start, end = (second, first) if is_reversed else (first, second)
        if _is_floored_to_day(seconds[start], seconds[end]):
            continue  # The duration is the time of day, which the hour already gives.
        if not _has_duration_column(data, sample.rows, seconds[end] - seconds[start]):
            unit = _select_duration_unit(seconds[end] - seconds[start])
            p_value = _test_duration(sample, seconds[start], seconds[end])
            p_values[DaysBetween(start, end, unit)] = p_value
    return [
        transformation.create_variable()
        for transformation, p_value in p_values.items()
        if p_value * len(p_values) <= _ALPHA
    ]


def append_date_features(data: Table, variables: list[Variable]) -> Table:
    """Return `data` with the derived `variables` as its last features, and in its log."""
    if not variables:
        return data
    domain = data.domain
    new_domain = Domain([*domain.attributes, *variables], domain.class_vars, domain.metas)
    x = append_columns(data.X, [variable.compute_value(data) for variable in variables])
    names = [variable.name for variable in variables]
    log = get_repair_log(data).extend(map(create_date_feature_repair, names), new_domain)
    return log.attach_to(build_table(data, new_domain, x, data.Y, data.metas))


def _draw_sample(data: Table, options: DataOptions) -> _Sample | None:
    """Return the rows that have a target and a weight, or None if there are too few."""
    y = np.asarray(data.Y, float)
    weights = np.ravel(data.W) if data.has_weights() else np.ones(len(data))
    name = options.weight_column
    if name is not None and name in data.domain and data.domain[name].is_continuous:
        weights = np.asarray(data.get_column(name), float)
    rows = np.flatnonzero(np.isfinite(y) & np.isfinite(weights) & (weights > 0))
    if len(rows) < _MIN_ROWS:
        return None
    if len(rows) > _MAX_TESTED_ROWS:
        rows = rows[draw_row_indices(len(rows), _MAX_TESTED_ROWS)]
    y = y[rows]
    outcomes = [pd.Series(y).rank(pct=True).to_numpy()]
    if data.domain.class_var.is_discrete:
        classes = pd.Series(y).value_counts().index[:_MAX_TESTED_CLASSES].tolist()
        outcomes = [
            (y == label).astype(float) for label in classes[: 1 if len(classes) == 2 else None]
        ]
    return _Sample(rows=rows, weights=weights[rows], outcomes=outcomes)


def _has_part_column(data: Table, rows: np.ndarray, parts: np.ndarray) -> bool:
    """Return whether a feature, such as "Month", groups `rows` as three or more `parts` do."""
    indices = np.flatnonzero(~np.isnan(parts))
    indices = indices[draw_row_indices(len(indices), _MAX_COMPARED_ROWS)]
    codes = pd.factorize(parts[indices])[0]
    return codes.max() > 1 and any(
        np.array_equal(pd.factorize(column)[0], codes) for column in data.X[rows[indices]].T
    )


def _is_floored_to_day(days: np.ndarray, times: np.ndarray) -> bool:
    """Return whether each of `days` is the midnight before its entry in `times`, where known."""
    is_known = np.isfinite(times - days)
    return np.array_equal(days[is_known], times[is_known] // SECONDS_PER_DAY * SECONDS_PER_DAY)


def _has_duration_column(data: Table, rows: np.ndarray, seconds: np.ndarray) -> bool:
    """Return whether a feature or the target is the duration `seconds` of `rows`, up to a constant.

    The sign is ignored, since the days that remain restate those that have passed.
    """
    indices = np.flatnonzero(np.isfinite(seconds))
    indices = indices[draw_row_indices(len(indices), _MAX_COMPARED_ROWS)]
    days = seconds[indices] / SECONDS_PER_DAY
    if len(days) < _MIN_ROWS or np.ptp(days) <= 1:
        return False
    values = np.column_stack([data.X[rows[indices]], data.Y[rows[indices]]])
    with np.errstate(invalid="ignore", over="ignore"):
        spreads = [np.ptp(values + sign * days[:, None], axis=0) for sign in (-1, 1)]
    return bool((np.minimum(*spreads) < 1).any())


def _select_duration_unit(seconds: np.ndarray) -> str:
    """Return the unit for the median of the durations `seconds`, or days if all are whole days."""
    seconds = np.abs(seconds[np.isfinite(seconds)])
    if not (seconds % SECONDS_PER_DAY).any():
        return "days"
    return select_time_unit(float(np.median(seconds[seconds > 0])))


def _test_duration(sample: _Sample, start: np.ndarray, end: np.ndarray) -> float:
    """Return the p-value of the time from `start` to `end`; 1 if either date tells as much."""
    is_known = np.isfinite(end - start)
    if not is_known.any():
        return 1.0
    clusters = np.where(is_known, start + 1j * end, 0)
    duration_test, *date_tests = (
        sample.test_groups(_bin_values(values, is_known), clusters)
        for values in (end - start, start, end)
    )
    date_fraction = max(test.explained_fraction for test in date_tests)
    is_better = duration_test.explained_fraction > _MIN_DURATION_ADVANTAGE * date_fraction
    return duration_test.p_value if is_better else 1.0


def _bin_values(values: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Return the equal-frequency bin of each of `values`, or NaN where `is_known` is false."""
    cuts = np.quantile(values[is_known], np.arange(1, _N_DURATION_BINS) / _N_DURATION_BINS)
    return np.where(is_known, np.searchsorted(cuts, values), np.nan)
