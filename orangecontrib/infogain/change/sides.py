"""Lists the values or the periods of a column, each of which may be a side of a comparison."""

import calendar
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Table, Variable

from ..core.change.periods import Periods, find_default_periods, find_periods
from ..data.date_variables import SECONDS_PER_DAY, get_utc_offset
from ..formatting.ordinal import sort_codes
from ..formatting.values import format_number
from .side_columns import EARLIER_LABEL_PATTERN, get_period_word, has_before_and_after

#: By a word in a column's name, the part of a year that it holds and how many a year has.
_YEAR_PARTS = {"month": ("month", 12), "quarter": ("quarter", 4), "qtr": ("quarter", 4)}
#: A year at either end is not whole if its absent months would have had this many rows.
_MIN_ABSENT_ROWS = 7
#: The seconds from 1970 to the years 100 and 9900. Dates outside are not put in periods.
_DATE_RANGE = (-5.9e10, 2.5e11)
#: A bound is this many seconds before midnight, because a bin includes its upper bound.
_DATE_MARGIN = 0.0005
_RELATIVE_VALUE_MARGIN = 1e-13
#: The smallest and the largest gap in days between the dates of data that is reported periodically.
_GAP_RANGE_BY_UNIT = {"week": (6, 8), "month": (28, 33), "quarter": (88, 94), "year": (364, 367)}
#: Data that spans this many days without rows on some weekday is taken to have working days.
_MIN_WEEKMASK_DAYS = 28


class Side(NamedTuple):
    """A value or a period, whose rows have `low < value <= high`, or the category `high`."""

    label: str
    low: float
    high: float
    row_count: float
    is_whole: bool = True
    #: The part of a period that the data covers, in `Comparison.length_unit`; 0 for a value.
    length: int = 0


def _format_period(start_day: int, unit: str) -> str:
    start = date(1970, 1, 1) + timedelta(days=start_day)
    if unit == "year":
        return str(start.year)
    if unit == "quarter":
        return f"Q{(start.month + 2) // 3} {start.year}"
    if unit == "month":
        return f"{calendar.Month(start.month).name[:3].title()} {start.year}"
    return f"week of {start}" if unit == "week" else str(start)


def _measure_lengths(periods: Periods, days: np.ndarray) -> tuple[str, np.ndarray]:
    """Return a unit of time, and how many of it each period covers, given the distinct `days`."""
    first_indices, stop_indices = np.searchsorted(days, [periods.starts, periods.stops])
    gaps = np.diff(days)
    for unit, (min_gap, max_gap) in _GAP_RANGE_BY_UNIT.items():
        if len(gaps) and min_gap <= np.median(gaps) <= max_gap and gaps.min() >= min_gap:
            return unit, stop_indices - first_indices
    starts = np.where(periods.is_whole, periods.starts, days[first_indices])
    stops = np.where(periods.is_whole, periods.stops, days[stop_indices - 1] + 1)
    weekmask = np.bincount((days + date(1970, 1, 1).weekday()) % 7, minlength=7) > 0
    if weekmask.all() or np.ptp(days) < _MIN_WEEKMASK_DAYS:
        return "day", stops - starts
    dates = np.array([starts, stops]).astype("datetime64[D]")
    return "working day", np.busday_count(dates[0], dates[1], weekmask.tolist())


def list_periods(
    variable: Variable, values: np.ndarray, unit: str, row_scale: float
) -> tuple[str, str, list[Side], list[int]]:
    """Return the unit, the unit of length, the periods and the indices of the default two."""
    offset = get_utc_offset(variable)
    values = values[(values > _DATE_RANGE[0]) & (values < _DATE_RANGE[1])] + offset
    if not len(values):
        return unit or "month", "day", [], []
    days, counts = np.unique((values // SECONDS_PER_DAY).astype(np.int64), return_counts=True)
    if unit:
        periods = find_periods(days, counts, unit)
    else:
        periods = find_default_periods(days, counts, row_scale)
    length_unit, lengths = _measure_lengths(periods, days)
    origin = -offset - _DATE_MARGIN
    sides = [
        Side(
            label=_format_period(start, periods.unit),
            low=start * SECONDS_PER_DAY + origin,
            high=int(periods.stops[index]) * SECONDS_PER_DAY + origin,
            row_count=float(periods.row_counts[index]) * row_scale,
            is_whole=bool(periods.is_whole[index]),
            length=int(lengths[index]),
        )
        for index, start in enumerate(periods.starts.tolist())
    ]
    return periods.unit, length_unit, sides, periods.get_default_indices().tolist()


def list_values(variable: Variable, values: np.ndarray, row_scale: float) -> list[Side]:
    """Return the distinct `values` of `variable` in their natural order."""
    distinct_values, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    count_by_value = dict(zip(distinct_values.tolist(), (counts * row_scale).tolist(), strict=True))
    if not variable.is_discrete:
        margin = _RELATIVE_VALUE_MARGIN * max(np.abs(distinct_values).max(initial=0), 1e-100)
        return [
            Side(format_number(value), low=value - margin, high=value + margin, row_count=count)
            for value, count in count_by_value.items()
        ]
    labels = variable.values
    codes = sort_codes(labels, [code for code in range(len(labels)) if code in count_by_value])
    if has_before_and_after(variable):
        codes.sort(key=lambda code: not EARLIER_LABEL_PATTERN.match(labels[code]))
    return [
        Side(labels[code], low=code, high=code, row_count=count_by_value[code]) for code in codes
    ]


def mark_partial_years(
    years: list[Side], values: np.ndarray, candidates: list[Variable], data: Table
) -> tuple[str, list[Side]]:
    """Return a unit of length, and `years` with the lengths that a column of months shows.

    `values` is the column of `years`. Without months, quarters are used; without both, the unit
    is "" and `years` is unchanged.
    """
    words = [get_period_word(variable, data) for variable in candidates]
    for word, (unit, max_count) in _YEAR_PARTS.items():
        if word not in words:
            continue
        codes, parts = pd.factorize(data.get_column(candidates[words.index(word)]).astype(float))
        if not 1 < len(parts) <= max_count:
            continue
        fractions = np.bincount(codes + 1)[1:] / np.count_nonzero(codes >= 0)
        marked_years = []
        for index, year in enumerate(years):
            in_year = (values > year.low) & (values <= year.high) | (values == year.high)
            counts = np.bincount(codes[in_year] + 1, minlength=len(parts) + 1)[1:]
            expected_row_count = counts.sum() * fractions[counts == 0].sum()
            is_partial = index in (0, len(years) - 1) and expected_row_count >= _MIN_ABSENT_ROWS
            length = int(np.count_nonzero(counts)) if is_partial else len(parts)
            marked_years.append(year._replace(is_whole=not is_partial, length=length))
        return unit, marked_years
    return "", years
