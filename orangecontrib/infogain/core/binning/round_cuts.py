"""Cut points that are as round as the data allows."""

import math

import numpy as np

#: The multiples of a power of ten that count as round, the roundest first.
_ROUND_FACTORS = (1.0, 0.5, 0.2)
_MAX_DIGITS = 17
_MAX_ROUNDED_MAGNITUDE = 1e300


def find_roundest_number(low: float, high: float) -> float:
    """Return the number in [`low`, `high`) with the fewest digits, nearest to the middle."""
    if low <= 0 < high:
        return 0.0
    if not low < high or max(-low, high) > _MAX_ROUNDED_MAGNITUDE:
        return low
    top_exponent = math.ceil(math.log10(high - low)) + 1
    for exponent in range(top_exponent, max(top_exponent - _MAX_DIGITS, -300), -1):
        for factor in _ROUND_FACTORS:
            step = factor * 10.0**exponent
            middle = round((low / 2 + high / 2) / step)
            for multiple in (middle, middle - 1):
                number = round(multiple * step, 1 - exponent)
                if low <= number < high:
                    return number
    return low


def find_round_quantile_cuts(
    sorted_values: np.ndarray, fractions: np.ndarray, unit: float = 1.0
) -> np.ndarray:
    """Return distinct round cut points near the quantiles `fractions` of finite `sorted_values`.

    Each may move a third of the way to its neighbors. Roundness is measured in multiples of
    `unit`. With no more distinct values than bins, there is a cut between every two.
    """
    count = len(sorted_values)
    last_indices = np.flatnonzero(sorted_values[1:] != sorted_values[:-1])  # Of runs of one value.
    if len(last_indices) <= len(fractions):
        starts = stops = last_indices
    else:
        margins = np.diff(fractions, prepend=0, append=1) / 3
        low_indices, high_indices = (
            (bounds * count).astype(int)
            for bounds in (fractions - margins[:-1], fractions + margins[1:])
        )
        first_runs = np.searchsorted(last_indices, low_indices)
        last_runs = np.searchsorted(last_indices, high_indices, "right") - 1
        # A window within one run gives a cut on both sides of that run.
        is_tied = first_runs > last_runs
        start_runs = np.concatenate([first_runs, last_runs[is_tied]])
        stop_runs = np.concatenate([np.maximum(first_runs, last_runs), last_runs[is_tied]])
        starts = last_indices[start_runs.clip(0, len(last_indices) - 1)]
        stops = last_indices[stop_runs.clip(0, len(last_indices) - 1)]
    windows = set(
        zip(sorted_values[starts].tolist(), sorted_values[stops + 1].tolist(), strict=True)
    )
    cuts = np.unique(
        [find_roundest_number(low / unit, high / unit) * unit for low, high in windows]
    )
    # Two cuts with no value between them would leave an empty bin.
    positions, first_cuts = np.unique(np.searchsorted(sorted_values, cuts, "right"), True)
    return cuts[first_cuts[(positions > 0) & (positions < count)]]
