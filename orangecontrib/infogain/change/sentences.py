"""The wording of a comparison. It says where a difference lies, and never what caused it."""

import math

from ..core.evaluation.drift import DistributionShift
from ..data.notices import Notice, Severity, create_inclusion_notice
from ..formatting.thresholds import find_integer_range, format_range_labels
from ..formatting.values import (
    MISSING_LABEL,
    format_class,
    format_count,
    format_difference,
    format_estimate,
    format_list,
    format_percent,
    format_percent_pair,
    format_variable_estimate,
    format_weighted_count,
    quote_name,
)
from .columns import get_group_labels
from .result import ChangeResult, ChangeSegment, MovedColumn
from .total_sentences import describe_total_change
from .two_tables import OMITTED_COLUMNS_KEY

NO_VALUE = "–"
_MAX_ONE_SIDED_CLAUSES = 2
#: One effect describes a segment if it is at least this fraction of the two together.
_MIN_DOMINANT_FRACTION = 2 / 3
#: An effect below this fraction of the target's standard deviation is displayed as 0.
_ZERO_TOLERANCE = 1e-9


def format_measure(change: ChangeResult) -> str:
    """Name what is compared, as in "rate of Churn = Yes" or "mean of Profit"."""
    if change.target_class is None:
        return f"mean of {change.prepared.target.name}"
    return f"rate of {format_class(change.prepared.class_var, change.target_class)}"


def get_measure_noun(change: ChangeResult) -> str:
    """Return "rate" or "mean"."""
    return "rate" if change.is_rate else "mean"


def format_levels(change: ChangeResult, before: float, after: float) -> tuple[str, str]:
    """Format two rates or means precisely enough to tell them apart. NaN gives a dash."""
    if math.isnan(before) or math.isnan(after):
        value = after if math.isnan(before) else before
        text, _ = format_levels(change, value, value)
        return (NO_VALUE, text) if math.isnan(before) else (text, NO_VALUE)
    if change.is_rate:
        return format_percent_pair(before, after, decimals=1)
    scale = min(change.scale, 10 * abs(after - before))
    if scale <= _ZERO_TOLERANCE * change.scale:
        scale = change.scale
    target = change.prepared.target
    return (
        format_variable_estimate(target, before, scale),
        format_variable_estimate(target, after, scale),
    )


def format_effect(change: ChangeResult, effect: float, with_unit: bool = False) -> str:
    """Format a signed part of the difference, with the decimals of the largest part.

    That of a rate is in percentage points.
    """
    largest = max(
        abs(value)
        for segment in (change.total, *change.segments)
        for value in (segment.mix_effect, segment.rate_effect)
    )
    factor = 100 if change.is_rate else 1
    if largest <= _ZERO_TOLERANCE * change.scale:
        largest = change.scale or 1.0
    decimals = max(1 - math.floor(math.log10(largest * factor)), 0) + (largest * factor < 100)
    magnitude = round(abs(effect) * factor, decimals)
    if change.prepared.target.is_time:
        text = format_difference(change.prepared.target, magnitude)
    elif decimals > 9 or magnitude >= 1e15:
        text = format_estimate(magnitude, magnitude)
    else:
        text = f"{magnitude:,.{decimals}f}"
    sign = "" if not magnitude else "+" if effect > 0 else "−"
    return f"{sign}{text} points" if change.is_rate and with_unit else f"{sign}{text}"


def format_shares(before: float, after: float) -> tuple[str, str]:
    """Format a segment's share of the rows on both sides."""
    return format_percent(before, 1), format_percent(after, 1)


def format_side(change: ChangeResult, side: int) -> str:
    """Return a phrase for the rows of one side, such as "in 2016" or "for Female"."""
    comparison = change.comparison
    label = comparison.labels[side]
    if comparison.is_of_two_tables:
        return ("in the first table", "in the second table")[side]
    if comparison.unit == "day":
        return f"on {label}"
    if comparison.unit == "week":
        return f"in the {label}"
    is_period = comparison.unit or (comparison.is_temporal and label[-1:].isdigit())
    return f"in {label}" if is_period else f"for {label}"


def format_case_counts(change: ChangeResult) -> list[str]:
    """Return the cases and rows of each side, as in "120 of 900 rows"; empty if there are none."""
    if not change.has_case_counts:
        return []
    total = change.total
    pairs = ((total.total_before, total.rows_before), (total.total_after, total.rows_after))
    return [
        f"{format_weighted_count(case_count)} of {format_count(row_count, 'row')}"
        for case_count, row_count in pairs
    ]


def _get_change_noun(change: ChangeResult) -> str:
    suffix = " in the mean" if change.totals else ""
    if not change.comparison.is_temporal:
        return f"gap{suffix}"
    return f"{'rise' if change.difference > 0 else 'fall'}{suffix}"


def _describe_levels(change: ChangeResult) -> str:
    """Return the two overall figures, and whether their difference could be chance."""
    before, after = format_levels(change, change.before, change.after)
    subject = f"The {format_measure(change)}"
    if before == after:
        return f"{subject} is {after} both {format_side(change, 0)} and {format_side(change, 1)}."
    if not change.comparison.is_of_two_tables:
        before += f" {format_side(change, 0)}"
        after += f" {format_side(change, 1)}"
    if not change.comparison.is_temporal:
        clause = f"{subject} is {after}, against {before}"
    elif not change.is_significant:
        clause = f"{subject} went from {before} to {after}"
    else:
        clause = f"{subject} {'rose' if change.difference > 0 else 'fell'} from {before} to {after}"
    return f"{clause}, {'more than' if change.is_significant else 'which could be'} chance."


def describe_effects(change: ChangeResult, segment: ChangeSegment) -> str:
    """Return a clause on what differs about the rows of `segment`: their share, rate or both."""
    for side, row_count in enumerate((segment.rows_after, segment.rows_before)):
        if not row_count:
            return f"there are such rows only {format_side(change, side)}"
    noun = get_measure_noun(change)
    has_grown = segment.share_after > segment.share_before
    has_risen = segment.rate_after > segment.rate_before
    if change.comparison.is_temporal:
        mix_clause = f"their share of the rows {'grew' if has_grown else 'shrank'}"
        rate_clause = f"their {noun} {'rose' if has_risen else 'fell'}"
        suffix = ""
    else:
        mix_clause = f"their share of the rows is {'larger' if has_grown else 'smaller'}"
        rate_clause = f"their {noun} is {'higher' if has_risen else 'lower'}"
        suffix = f" {format_side(change, 1)}"
    min_effect = _MIN_DOMINANT_FRACTION * (abs(segment.mix_effect) + abs(segment.rate_effect))
    if abs(segment.rate_effect) >= min_effect:
        return rate_clause + suffix
    if abs(segment.mix_effect) >= min_effect:
        return mix_clause + suffix
    return f"{mix_clause} and {rate_clause}{suffix}"


def _describe_reversal(change: ChangeResult) -> str:
    segment = max(change.segments, key=lambda item: item.share_after - item.share_before)
    subject = "the mean" if change.totals else "it"
    if change.comparison.is_temporal:
        verb = "fell" if change.difference > 0 else "rose"
        return (
            f"Yet {subject} {verb} in every segment: the mix shifted towards rows where "
            f"{segment.short_rule}."
        )
    return (
        f"Yet in every segment {subject} is {'lower' if change.difference > 0 else 'higher'} "
        f"{format_side(change, 1)}, which has a larger share of rows where {segment.short_rule}."
    )


def _get_aligned_segments(change: ChangeResult) -> list[ChangeSegment]:
    """Return the segments with conditions whose contribution has the sign of the difference."""
    return [
        segment
        for segment in change.segments
        if segment.conditions and segment.contribution * change.difference > 0
    ]


def _describe_segments(change: ChangeResult) -> str:
    named = [segment for segment in change.segments if segment.conditions]
    if not named:
        return "No segment stands out."
    if change.is_reversal and change.is_significant:
        return _describe_reversal(change)
    aligned = _get_aligned_segments(change)
    if not (change.is_significant and aligned):
        opening = "One segment went the other way" if change.is_significant else "But"
        segment = named[0]
        effects = describe_effects(change, segment)
        if change.is_significant:
            return f"{opening}, the rows where {segment.short_rule}: {effects}."
        return f"{opening} rows where {segment.short_rule} stand out: {effects}."
    segment = aligned[0]
    fraction = segment.contribution / change.difference
    if fraction > 1.1:
        amount = "more than all"
    elif fraction >= 0.9:
        amount = "about all"
    else:
        amount = "most" if fraction > 0.5 else format_percent(fraction)
    return (
        f"Rows where {segment.short_rule} account for {amount} of the {_get_change_noun(change)}: "
        f"{describe_effects(change, segment)}."
    )


def format_finding(change: ChangeResult) -> list[str]:
    """Return the overall answer, and then what the segments show."""
    if change.totals is None:
        return [_describe_levels(change), _describe_segments(change)]
    details = _describe_segments(change)
    before, after = format_levels(change, change.before, change.after)
    is_attributed = (
        change.is_significant and not change.is_reversal and _get_aligned_segments(change)
    )
    if before != after and not is_attributed:
        verdict = "is more than" if change.is_significant else "could be"
        details = f"The {_get_change_noun(change)} {verdict} chance. {details}"
    return [describe_total_change(change, change.totals), details]


def format_group_labels(change: ChangeResult, column_index: int) -> list[str]:
    """Return `get_group_labels` for a column, with numeric ranges in words."""
    variable = change.prepared.attributes[column_index]
    bins = change.drift.bins
    if variable.is_discrete or bins.is_binarized:
        return get_group_labels(variable, bins, column_index)
    values = change.prepared.dataset.features.get_column(column_index)
    has_integer_values = find_integer_range(variable, values) is not None
    cut_points = bins.get_cut_points(column_index).tolist()
    return [*format_range_labels(variable, cut_points, has_integer_values), MISSING_LABEL]


def describe_shift(change: ChangeResult, column: MovedColumn) -> str:
    """Describe the group of `column` whose share changed most, as in "Web: 20% → 35%"."""
    shift: DistributionShift = change.drift.get_largest_shift(column.column_index)
    label = format_group_labels(change, column.column_index)[shift.bin_index]
    before, after = format_percent_pair(shift.before_fraction, shift.after_fraction)
    return f"{label}: {before} → {after}"


def _build_exclusion_notices(change: ChangeResult, names: list[str], subject: str) -> list[Notice]:
    included_names = list(change.prepared.options.included_identifiers)
    notices = []
    for are_included in (False, True):
        group = [name for name in names if (name in included_names) == are_included]
        if not group:
            continue
        is_single = len(group) == 1
        names_text = format_list([quote_name(name) for name in group])
        names_text += " is" if is_single else " are"
        reason = f"{'it only restates' if is_single else 'they only restate'} {subject}"
        if are_included:
            text = f"{names_text} let in, although {reason}."
        else:
            text = f"{names_text} set aside: {reason}."
        notices.append(create_inclusion_notice(Severity.ASSUMPTION, text, group, included_names))
    return notices


def _describe_one_sided_values(change: ChangeResult) -> str:
    clauses = [
        f"{quote_name(values.column_name)} is {format_list(values.labels, 5, 'or')} only "
        f"{format_side(change, values.side)}"
        for values in change.one_sided_values
    ]
    if len(clauses) > _MAX_ONE_SIDED_CLAUSES:
        omitted_count = len(clauses) - _MAX_ONE_SIDED_CLAUSES
        clauses[_MAX_ONE_SIDED_CLAUSES:] = [f"and {format_count(omitted_count, 'more such case')}"]
    return f"{'; '.join(clauses)}." if clauses else ""


def build_change_notices(change: ChangeResult) -> list[Notice]:
    """Return the notices on the sides, and on the columns that were not compared."""
    comparison = change.comparison
    texts = [
        f"The data covers only part of {side.label}."
        for side in comparison.sides
        if not side.is_whole
    ]
    if comparison.is_of_two_tables:
        texts.append(change.prepared.data.attributes.get(OMITTED_COLUMNS_KEY, ""))
    texts.append(_describe_one_sided_values(change))
    if change.is_sample:
        texts.append(
            "The figures count all rows. The search for segments and the outputs use a sample of "
            f"{len(change.prepared.data):,}."
        )
    if change.most_changed_class is not None:
        class_text = format_class(change.prepared.class_var, change.most_changed_class)
        texts.append(f"Of all the classes, the rate of {class_text} differs most. Look for it too.")
    side_subject = "the period" if comparison.is_temporal else "the group"
    if comparison.unit:
        side_subject = "the date"
    return [
        *(Notice(severity=Severity.ASSUMPTION, text=text) for text in texts if text),
        *_build_exclusion_notices(change, change.outcome_names, "the target"),
        *_build_exclusion_notices(change, change.restating_names, side_subject),
    ]
