"""The wording of the change in an additive target's total."""

import math

from ..formatting.values import format_estimate, format_percent, format_signed
from .result import ChangeResult
from .totals import TotalChange

#: The finding gives the change per day if unequal lengths are this fraction of the total's change.
_MIN_LENGTH_FRACTION = 0.25
#: Lengths that differ by less, as a leap year does, count as equal.
_MIN_LOG_LENGTH_RATIO = 0.02
#: A larger relative change is stated as an amount, since its base is near 0.
_MAX_RELATIVE_CHANGE = 10
#: An amount below this fraction of the totals is rounding error.
_ZERO_TOLERANCE = 1e-12


def format_total(totals: TotalChange, value: float) -> str:
    """Format a sum of the target, or a part of its change, with the decimals of the largest."""
    largest = max(map(abs, (totals.before, totals.after, totals.rows_effect, totals.mean_effect)))
    if abs(value) <= _ZERO_TOLERANCE * largest:
        return "0"
    if 1_000 <= largest < 1e15 and abs(value) >= 1:
        return f"{value:,.0f}".replace("-", "−")
    return format_estimate(value, largest / 10).replace("-", "−")


def format_total_effect(totals: TotalChange, effect: float) -> str:
    """Return `format_total` with a sign."""
    return format_signed(format_total(totals, effect))


def get_total_name(change: ChangeResult) -> str:
    """Name the sum, as in "Total Profit"."""
    name = change.prepared.target.name
    if change.prepared.dataset.has_importance_weights:
        return f"The weighted sum of {name}"
    return f"The sum of {name}" if "total" in name.lower() else f"Total {name}"


def get_effect_labels(change: ChangeResult, totals: TotalChange) -> tuple[str, str]:
    """Name the two effects, as in "more rows" and "a lower mean per row"."""
    labels = ("fewer rows", "the same number of rows", "more rows")
    if change.prepared.dataset.has_importance_weights:
        labels = ("less weight", "the same weight", "more weight")
    weight_change = totals.weight_after - totals.weight_before
    rows_label = labels[1 + (weight_change > 0) - (weight_change < 0)]
    if format_total(totals, totals.mean_effect) == "0":
        return rows_label, "the same mean per row"
    return rows_label, f"a {'higher' if totals.mean_effect > 0 else 'lower'} mean per row"


def _describe_direction(
    change: ChangeResult, totals: TotalChange, before: float, after: float
) -> str:
    """Return a predicate such as "rose 14%" or, of two groups, "is 14% higher"."""
    amount = format_total(totals, abs(after - before))
    is_temporal = change.comparison.is_temporal
    if amount == "0":
        return "did not change" if is_temporal else "is no higher"
    if before > 0 and 0 <= after <= (1 + _MAX_RELATIVE_CHANGE) * before:
        amount = format_percent(abs(after / before - 1))
    elif is_temporal:
        amount = f"by {amount}"
    if is_temporal:
        return f"{'rose' if after > before else 'fell'} {amount}"
    return f"is {amount} {'higher' if after > before else 'lower'}"


def compute_totals_per_step(change: ChangeResult, totals: TotalChange) -> list[float]:
    """Return each side's total per `Comparison.length_unit`; empty for sides of equal length."""
    first, second = (side.length for side in change.comparison.sides)
    if not (first and second) or abs(math.log(second / first)) < _MIN_LOG_LENGTH_RATIO:
        return []
    return [totals.before / first, totals.after / second]


def _describe_length(change: ChangeResult, totals: TotalChange) -> str:
    """Return the change per day in parentheses, if unequal lengths distort that of the total."""
    values = compute_totals_per_step(change, totals)
    if not values:
        return ""
    first, second = change.comparison.sides
    length_effect = (second.length - first.length) * sum(values) / 2
    is_minor = abs(length_effect) < _MIN_LENGTH_FRACTION * abs(totals.difference)
    if is_minor and first.is_whole and second.is_whole:
        return ""
    direction = _describe_direction(change, totals, *values)
    return f" (per {change.comparison.length_unit}, it {direction})"


def describe_total_change(change: ChangeResult, totals: TotalChange) -> str:
    """Return a sentence on the change in the total, and on its two effects."""
    comparison = change.comparison
    before, after = (
        label if side.is_whole else f"part of {label}"
        for label, side in zip(comparison.labels, comparison.sides, strict=True)
    )
    if comparison.is_of_two_tables:
        before, after = "the first table", "the second"
    sides = f"from {before} to {after}"
    if not comparison.is_temporal:
        sides = f"for {after} than for {before}"
    opening = (
        f"{get_total_name(change)} "
        f"{_describe_direction(change, totals, totals.before, totals.after)} "
        f"{sides}{_describe_length(change, totals)}"
    )
    texts = [format_total_effect(totals, item) for item in (totals.rows_effect, totals.mean_effect)]
    if texts == ["0", "0"]:
        return f"{opening}."
    parts = [
        f"with {label}" if label.startswith("the same") else f"{text} from {label}"
        for text, label in zip(texts, get_effect_labels(change, totals), strict=True)
    ]
    if texts[0] == "0":
        parts.reverse()
    return f"{opening}: {', '.join(parts)}."
