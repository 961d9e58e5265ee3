"""Format thresholds without changing how they split the rows, and format bin labels."""

import math
from collections.abc import Sequence
from datetime import timedelta
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from Orange.data import Variable

from ..core.binning.round_cuts import find_roundest_number
from .values import format_number, is_date, is_in_datetime_range, to_datetime


class ThresholdGap(NamedTuple):
    """The interval [low, high) in which every threshold gives the same split of the rows.

    Attributes
    ----------
    low : float
        The largest data value that is at most the threshold.
    high : float
        The smallest data value that is above the threshold.
    """

    low: float
    high: float

    @classmethod
    def from_rounding_error(cls, threshold: Any) -> Self:
        """Create a gap of ±64 ULPs around a float or an array, if the data is not available."""
        with np.errstate(invalid="ignore"):
            tolerance = 64 * np.spacing(np.abs(threshold))
        return cls(low=threshold - tolerance, high=threshold + tolerance)

    def contains_value(self, value: float) -> bool:
        """Return whether `low <= value < high`."""
        return self.low <= value < self.high


def compute_threshold_gaps(
    thresholds: Sequence[float] | np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Find the data values on both sides of each threshold.

    Parameters
    ----------
    thresholds : array-like of shape (n_thresholds,)
    values : ndarray of shape (n_rows,)
        The column's values, in any order. Non-finite values are ignored.

    Returns
    -------
    ndarray of shape (n_thresholds, 2), dtype float64
        The `low` and `high` of each `ThresholdGap`; infinite on a side that has no value.
    """
    sorted_values = np.concatenate([[-np.inf], np.sort(values[np.isfinite(values)]), [np.inf]])
    high_indices = np.searchsorted(sorted_values[:-1], thresholds, "right")
    return np.column_stack([sorted_values[high_indices - 1], sorted_values[high_indices]])


def find_integer_range(variable: Variable, values: np.ndarray) -> tuple[float, float] | None:
    """Return the minimum and maximum of `values` if they are whole numbers; None for dates too."""
    values = values[np.isfinite(values)]
    if is_date(variable) or not len(values) or not np.array_equal(values, np.rint(values)):
        return None
    minimum = float(values.min())
    maximum = float(values.max())
    return (minimum, maximum) if max(-minimum, maximum) < 1e15 else None


def round_threshold(variable: Variable, threshold: float, gap: ThresholdGap) -> float:
    """Return the roundest number in `gap`, or `threshold` for a date or an unbounded gap."""
    if is_date(variable) or not math.isfinite(gap.high - gap.low):
        return threshold
    return find_roundest_number(gap.low, gap.high)


def format_integer_range(
    lower_bound: float, upper_bound: float, extremes: tuple[float, float] = (-math.inf, math.inf)
) -> str:
    """Format the integers in (`lower_bound`, `upper_bound`]: "up to 3", "4 to 9" or "10 or more".

    `extremes` bound the data values in that interval. If they leave one value, it is the result.
    """
    first = np.floor(lower_bound) + 1
    last = np.floor(upper_bound) + 0.0
    if (lowest := max(first, extremes[0])) == min(last, extremes[1]):
        return f"{lowest:z.0f}"
    if math.isinf(first):
        return f"up to {last:.0f}"
    if not math.isinf(last):
        return f"{first:.0f} to {last:.0f}"
    is_round_bound = first > 1000 and first % 100 == 1  # "over 51500", not "51501 or more".
    return f"over {first - 1:.0f}" if is_round_bound else f"{first:.0f} or more"


def format_threshold(
    variable: Variable, value: float, short_format: bool = False, gap: ThresholdGap | None = None
) -> str:
    """Format a threshold of a numeric or time variable.

    `short_format` is passed to `format_number`. If `gap` is given, digits or the time of day are
    added until the text denotes a value within it.
    """
    if is_date(variable) and is_in_datetime_range(value):
        if gap is None:
            return variable.str_val(value)
        return _format_date_threshold(variable, value, gap)
    text = format_number(value, short_format)
    if gap is None or gap.contains_value(float(text)):
        return text
    n_integer_digits = len(f"{abs(value):.0f}") if abs(value) < 1e15 else 0
    for n_digits in range(max(7, n_integer_digits), 17):
        text = f"{value:.{n_digits}g}"
        if gap.contains_value(float(text)):
            return text
    return repr(float(value))


def _format_date_threshold(variable: Variable, value: float, gap: ThresholdGap) -> str:
    date_time = to_datetime(variable, value)
    if date_time.timestamp() >= gap.high:  # The conversion rounded up to the next microsecond.
        date_time -= timedelta(microseconds=1)
    if variable.have_time:
        return variable.str_val(date_time.timestamp())
    # A date without a time must be valid both as its midnight and as the entire day.
    midnight = date_time.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    is_exact = midnight == value and gap == ThresholdGap.from_rounding_error(value)
    if is_exact or (gap.low <= midnight and midnight + 86_400 <= gap.high):
        return date_time.date().isoformat()
    return str(date_time).removesuffix("+00:00")


def format_bin_labels(variable: Variable, cut_points: Sequence[float]) -> list[str]:
    """Return a unique label, such as "> 1, ≤ 2", for each bin of the ascending `cut_points`."""
    if not len(cut_points):
        return ["all values"]
    texts = _format_distinct_cuts(variable, cut_points)
    inner_labels = [f"> {low}, ≤ {high}" for low, high in pairwise(texts)]
    return [f"≤ {texts[0]}", *inner_labels, f"> {texts[-1]}"]


def _format_distinct_cuts(variable: Variable, cut_points: Sequence[float]) -> list[str]:
    texts = [format_threshold(variable, cut, short_format=True) for cut in cut_points]
    if len(set(texts)) < len(texts):
        texts = [
            format_threshold(
                variable, cut, short_format=True, gap=ThresholdGap.from_rounding_error(cut)
            )
            for cut in cut_points
        ]
    if len(set(texts)) < len(texts):
        texts = [repr(float(cut)) for cut in cut_points]
    return texts


def _join_range_bounds(variable: Variable, texts: list[str]) -> list[str]:
    preposition = "after" if is_date(variable) else "over"
    inner_labels = [f"{low} to {high}" for low, high in pairwise(texts)]
    return [f"up to {texts[0]}", *inner_labels, f"{preposition} {texts[-1]}"]


def _format_day_range_labels(variable: Variable, cut_points: Sequence[float]) -> list[str]:
    """Return the bin labels of a date without a time of day. Their bounds are inclusive."""
    last_days = [to_datetime(variable, cut).date() for cut in cut_points]
    inner_labels = []
    for previous_day, last_day in pairwise(last_days):
        first_day = previous_day + timedelta(days=1)
        inner_labels.append(
            str(last_day) if first_day == last_day else f"{first_day} to {last_day}"
        )
    return [f"up to {last_days[0]}", *inner_labels, f"after {last_days[-1]}"]


def _are_distinct_days(variable: Variable, cut_points: Sequence[float]) -> bool:
    """Return whether `variable` has whole days, and each of `cut_points` is in another one."""
    if not is_date(variable) or variable.have_time or not variable.have_date:
        return False
    if not all(map(is_in_datetime_range, cut_points)):
        return False
    return len({to_datetime(variable, cut).date() for cut in cut_points}) == len(cut_points)


def format_range_labels(
    variable: Variable, cut_points: Sequence[float], has_integer_values: bool
) -> list[str]:
    """Return bin labels in words, such as "up to 1.5", "1.5 to 4" and "over 4".

    With `has_integer_values`, the bounds are inclusive: "up to 3", "4", "5 to 9", "10 or more".
    """
    if not len(cut_points):
        return ["all values"]
    if _are_distinct_days(variable, cut_points):
        return _format_day_range_labels(variable, cut_points)
    if not has_integer_values or is_date(variable) or max(map(abs, cut_points)) > 1e15:
        return _join_range_bounds(variable, _format_distinct_cuts(variable, cut_points))
    bounds = [-math.inf, *cut_points, math.inf]
    return [format_integer_range(low, high) for low, high in pairwise(bounds)]


def format_round_range_labels(
    variable: Variable, cut_points: Sequence[float], values: np.ndarray
) -> list[str]:
    """Return `format_range_labels` with the roundest bounds that bin all of `values` alike.

    A bin that holds one whole number, or only the minimum, is labeled with it, such as "0".
    """
    integer_range = find_integer_range(variable, values)
    gaps = [
        ThresholdGap(low=low, high=high)
        for low, high in compute_threshold_gaps(cut_points, values).tolist()
    ]
    if not gaps or is_date(variable) or len(set(gaps)) < len(gaps):  # Equal around an empty bin.
        return format_range_labels(variable, cut_points, integer_range is not None)
    gap_by_cut = {
        round_threshold(variable, cut, gap): gap for cut, gap in zip(cut_points, gaps, strict=True)
    }
    if integer_range is None:
        texts = [format_threshold(variable, cut, True, gap) for cut, gap in gap_by_cut.items()]
        labels = _join_range_bounds(variable, texts)
        if float(texts[0]) == np.nanmin(values):  # The first bin holds only this value.
            labels[0] = texts[0]
        for index, gap in enumerate(gaps[:-1]):
            if float(texts[index]) == gap.low:  # The rows with this value are in the previous bin.
                labels[index + 1] = f"over {texts[index]}, up to {texts[index + 1]}"
        return labels
    minima = [integer_range[0], *(gap.high for gap in gaps)]
    maxima = [*(gap.low for gap in gaps), integer_range[1]]
    intervals = pairwise([-math.inf, *gap_by_cut, math.inf])
    return [
        format_integer_range(low, high, (minimum, maximum))
        for (low, high), minimum, maximum in zip(intervals, minima, maxima, strict=True)
    ]
