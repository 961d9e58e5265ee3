"""Format numbers and rankings exactly as Weka does, so that outputs can be diffed."""

import math
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

import numpy as np

from ..core.ranking.scoring import RankingCvResult


def format_rounded(value: float, decimals: int) -> str:
    """Round `value` half up to `decimals` places, and format it without trailing zeros."""
    if abs(value) >= 1e15:
        return f"{value:.6g}"
    rounded = Decimal(repr(float(value))).quantize(Decimal(1).scaleb(-decimals), ROUND_HALF_UP)
    return f"{rounded:f}".rstrip("0").rstrip(".") if decimals else f"{rounded:f}"


def format_aligned(value: float, width: int, decimals: int) -> str:
    """Right-align `value` in `width` characters, with spaces in place of trailing zeros."""
    integer_part, point, fractional_part = format_rounded(value, decimals).partition(".")
    suffix = (point + fractional_part).ljust(decimals + 1) if decimals else ""
    return (integer_part + suffix).rjust(width)


def _format_attribute(names: Sequence[str], column: int, extra_width: int = 0) -> str:
    """Format the right-aligned 1-based number of `column`, followed by its name."""
    # Weka uses the natural logarithm here, not base 10.
    width = int(math.log(len(names) + 1)) + 2 + extra_width
    return f"{column + 1:{width}d} {names[column]}"


def _format_selected_attributes(columns: np.ndarray) -> str:
    column_numbers = ",".join(map(str, (columns + 1).tolist()))
    return f"Selected attributes: {column_numbers} : {len(columns)}"


def format_ranking(names: Sequence[str], scores: np.ndarray, order: np.ndarray) -> str:
    """Format the output of Weka's Ranker.

    `names` and `scores` have one entry per feature. `order` holds the indices of the features to
    list, best first.
    """
    ranked_scores = scores[order]
    fractional_parts = ranked_scores % 1
    fractional_parts = fractional_parts[fractional_parts > 0]
    decimals = int(3 - math.log10(fractional_parts.min())) if len(fractional_parts) else 0
    n_integer_digits = len(str(int(ranked_scores.max(initial=0))))
    min_integer_width = 2 if (ranked_scores < 1).any() else 1
    width = max(n_integer_digits, min_integer_width) + decimals + 1
    lines = [
        format_aligned(scores[column], width, decimals) + _format_attribute(names, column)
        for column in order.tolist()
    ]
    return "\n".join(["Ranked attributes:", *lines, "", _format_selected_attributes(order), ""])


def format_subset(names: Sequence[str], columns: np.ndarray, merit: float | None) -> str:
    """Format the selected feature indices `columns`, after the subset's `merit` if it has one."""
    lines = []
    if merit is not None:
        lines += [f"Merit of best subset found: {format_aligned(merit, 8, 3)}", ""]
    lines.append(_format_selected_attributes(columns))
    lines += [" " * 21 + names[column] for column in columns.tolist()]
    return "\n".join([*lines, ""])


def format_ranking_cv(names: Sequence[str], result: RankingCvResult) -> str:
    """Format the mean and standard deviation of each feature's merit and rank over the folds."""
    lines = [
        f"=== Attribute selection {result.n_folds} fold cross-validation (stratified), seed: 1 ===",
        "",
        "average merit      average rank  attribute",
    ]
    for column in np.argsort(result.rank_mean, kind="stable").tolist():
        merit_mean = format_aligned(result.merit_mean[column], 6, 3)
        merit_sd = format_aligned(result.merit_sd[column], 6, 3)
        rank_mean = format_aligned(result.rank_mean[column], 6, 1)
        rank_sd = format_aligned(result.rank_sd[column], 5, 2)
        attribute = _format_attribute(names, column, extra_width=1)
        lines.append(f"{merit_mean} +-{merit_sd} {rank_mean} +-{rank_sd}{attribute}")
    return "\n".join([*lines, ""])
