"""Calendar periods of a date column. A day is the number of days since 1970-01-01."""

from typing import NamedTuple

import numpy as np

PERIOD_UNITS = ("year", "quarter", "month", "week", "day")
_MONTHS_PER_UNIT = {"year": 12, "quarter": 3, "month": 1}
_FIRST_MONDAY = 4
#: The default unit is coarser than a month if a month has fewer rows than this.
_MIN_DEFAULT_ROWS = 1_000
#: A period at either end with less than this fraction of the typical row count is not whole.
_MIN_RELATIVE_ROWS = 0.1
#: The days without rows that a whole period may have at an end, as a fraction of its length.
_MAX_UNCOVERED_FRACTION = 0.01


class Periods(NamedTuple):
    """The periods that have rows, in order. Each array has shape (n_periods,).

    Attributes
    ----------
    unit : str
        One of `PERIOD_UNITS`.
    starts, stops : ndarray
        The first day, and the day after the last.
    row_counts : ndarray
    is_whole : ndarray of bool
        Whether the data begins before the period does, and ends after it.
    """

    unit: str
    starts: np.ndarray
    stops: np.ndarray
    row_counts: np.ndarray
    is_whole: np.ndarray

    def get_default_indices(self) -> np.ndarray:
        """Return the last two whole periods or, without two, the last two."""
        whole_indices = np.flatnonzero(self.is_whole)
        return (whole_indices if len(whole_indices) >= 2 else np.arange(len(self.starts)))[-2:]


def _compute_period_starts(days: np.ndarray, unit: str, offset: int = 0) -> np.ndarray:
    """Return the first day of the period that is `offset` periods after that of each day."""
    if unit == "day":
        return days + offset
    if unit == "week":
        return days - (days - _FIRST_MONDAY) % 7 + 7 * offset
    length = _MONTHS_PER_UNIT[unit]
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64)
    first_months = (months // length + offset) * length
    return first_months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)


def find_periods(days: np.ndarray, row_counts: np.ndarray, unit: str) -> Periods:
    """Group the ascending distinct `days`, which have `row_counts`, into periods of `unit`."""
    starts, indices = np.unique(_compute_period_starts(days, unit), return_inverse=True)
    stops = _compute_period_starts(starts, unit, offset=1)
    counts = np.bincount(indices, row_counts)
    # Stray dates far from the others do not extend the range of the data.
    typical_count = np.median(np.repeat(counts, np.bincount(indices)))
    full_indices = np.flatnonzero(counts >= _MIN_RELATIVE_ROWS * typical_count)
    covered_days = days[(indices >= full_indices[0]) & (indices <= full_indices[-1])]
    # Rows may be dated only on working days, or only on the first of each month.
    gaps = np.diff(covered_days)
    usual_gap = np.quantile(gaps, 0.95, method="higher") if len(gaps) else 1
    tolerances = np.maximum(usual_gap - 1, _MAX_UNCOVERED_FRACTION * (stops - starts))
    if unit in _MONTHS_PER_UNIT:  # Its first or last day may be a holiday.
        tolerances = np.maximum(tolerances, 1)
    is_whole = (covered_days[0] - starts <= tolerances) & (
        stops - 1 - covered_days[-1] <= tolerances
    )
    is_whole &= (stops > covered_days[0]) & (starts <= covered_days[-1])
    return Periods(unit=unit, starts=starts, stops=stops, row_counts=counts, is_whole=is_whole)


def find_default_periods(days: np.ndarray, row_counts: np.ndarray, row_scale: float) -> Periods:
    """Return months or, if they have few rows, longer periods. Shorter ones are a last resort.

    `row_scale` is the number of rows that each counted row stands for.
    """
    usable = []
    for unit in ("month", "quarter", "year"):
        periods = find_periods(days, row_counts, unit)
        if np.count_nonzero(periods.is_whole) >= 2:
            usable.append(periods)
            smaller_count = periods.row_counts[periods.get_default_indices()].min()
            if smaller_count * row_scale >= _MIN_DEFAULT_ROWS:
                break
    if usable:
        return usable[-1]
    weeks = find_periods(days, row_counts, "week")
    return weeks if np.count_nonzero(weeks.is_whole) >= 2 else find_periods(days, row_counts, "day")
