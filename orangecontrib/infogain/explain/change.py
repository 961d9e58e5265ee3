"""The waterfall charts of a comparison, and the explanations of its segments and columns."""

from itertools import accumulate

import numpy as np

from ..change.result import ChangeResult, ChangeSegment, MovedColumn
from ..change.sentences import (
    describe_effects,
    format_case_counts,
    format_effect,
    format_group_labels,
    format_levels,
    format_shares,
    get_measure_noun,
)
from ..change.total_sentences import (
    compute_totals_per_step,
    format_total,
    format_total_effect,
    get_effect_labels,
)
from ..change.totals import TotalChange
from ..core.change.decomposition import compute_midpoint
from ..core.evaluation.drift import compute_divergence_terms
from ..formatting.ordinal import sort_codes
from ..formatting.values import (
    format_count,
    format_number,
    format_p_value,
    format_percent,
    format_score,
    format_weighted_count,
    select_largest_indices,
)
from .document import (
    Block,
    CollapseMarker,
    Equation,
    Explanation,
    Formula,
    Heading,
    Paragraph,
    TableBlock,
    WaterfallBlock,
)

_MAX_LISTED_GROUPS = 12
_MAX_HEADER_LENGTH = 16


def _get_side_headers(change: ChangeResult) -> list[str]:
    """Return the labels of the sides, without the column's name if that makes them too long."""
    labels = change.comparison.labels
    if max(map(len, labels)) <= _MAX_HEADER_LENGTH:
        return labels
    return [side.label for side in change.comparison.sides]


def _build_segment_waterfall(change: ChangeResult) -> WaterfallBlock:
    """Return the chart that leads from the first side to the second, a step for each segment."""
    segments = change.displayed_segments
    labels = change.comparison.labels
    if change.totals:
        labels = [f"Mean, {label}" for label in labels]
    elif counts := format_case_counts(change):
        labels = [f"{label} ({text})" for label, text in zip(labels, counts, strict=True)]
    before_label, after_label = labels
    before_text, after_text = format_levels(change, change.before, change.after)
    contributions = [segment.contribution for segment in segments]
    return WaterfallBlock(
        bar_labels=[before_label, *(segment.short_rule for segment in segments), after_label],
        value_labels=[
            before_text,
            *(format_effect(change, value, with_unit=True) for value in contributions),
            after_text,
        ],
        levels=np.array([*accumulate(contributions, initial=change.before)]),
    )


def build_total_waterfall(change: ChangeResult, totals: TotalChange) -> WaterfallBlock:
    """Return the chart that leads from the first total to the second, by rows and by mean."""
    before_label, after_label = (f"Total, {label}" for label in change.comparison.labels)
    effects = (totals.rows_effect, totals.mean_effect)
    effect_labels = [label.capitalize() for label in get_effect_labels(change, totals)]
    return WaterfallBlock(
        bar_labels=[before_label, *effect_labels, after_label],
        value_labels=[
            format_total(totals, totals.before),
            *(format_total_effect(totals, effect) for effect in effects),
            format_total(totals, totals.after),
        ],
        levels=np.array([*accumulate(effects, initial=totals.before)]),
    )


def build_waterfalls(change: ChangeResult) -> list[WaterfallBlock]:
    """Return the chart of the total, if any, and that of the segments unless it adds nothing."""
    charts = [build_total_waterfall(change, change.totals)] if change.totals else []
    if change.segments or not charts:
        charts.append(_build_segment_waterfall(change))
    return charts


def describe_chance(change: ChangeResult) -> str:
    """Return a sentence with the overall difference, its range and its p-value."""
    p_text = format_p_value(change.p_value)
    return (
        f"The overall difference{' in the mean' if change.totals else ''} is "
        f"{format_effect(change, change.difference, with_unit=True)}, "
        f"with a 95% range from {format_effect(change, change.low)} to "
        f"{format_effect(change, change.high)} "
        f"(p {p_text.replace('<', '< ') if p_text.startswith('<') else f'= {p_text}'})."
    )


def describe_lengths(change: ChangeResult, totals: TotalChange) -> str:
    """Return a sentence on periods of unequal length and their totals per day, or else ""."""
    values = [format_total(totals, value) for value in compute_totals_per_step(change, totals)]
    if not values:
        return ""
    first, second = change.comparison.sides
    unit = change.comparison.length_unit
    return (
        f"The data covers {format_count(first.length, unit)} of {first.label} and {second.length} "
        f"of {second.label}. Per {unit}, the overall totals are {values[0]} and {values[1]}."
    )


def _format_operand(value: float) -> str:
    text = format_number(value, short_format=True)
    return f"({text.replace('-', '−')})" if value < 0 else text


def _build_total_equations(change: ChangeResult, totals: TotalChange) -> list[Block]:
    weights = (totals.weight_before, totals.weight_after)
    weight_before, weight_after, mean_weight = map(_format_operand, (*weights, sum(weights) / 2))
    means = (change.before, change.after)
    mean_before, mean_after, mean = map(_format_operand, (*means, compute_midpoint(*means)))
    noun = "weight" if change.prepared.dataset.has_importance_weights else "rows"
    return [
        Heading("The overall total"),
        Paragraph(
            f"A total is {noun} × mean. The change in each is multiplied by the other's average "
            "over the two sides.",
            is_note=True,
        ),
        Equation(
            left_side=Formula(f"From {noun}"),
            steps=[Formula(f"({weight_after} − {weight_before}) × {mean}")],
            result=format_total_effect(totals, totals.rows_effect),
        ),
        Equation(
            left_side=Formula("From mean"),
            steps=[Formula(f"{mean_weight} × ({mean_after} − {mean_before})")],
            result=format_total_effect(totals, totals.mean_effect),
        ),
        Equation(
            left_side=Formula("Change"),
            steps=[Formula(f"From {noun} + From mean")],
            result=format_total_effect(totals, totals.difference),
            is_final_result=True,
        ),
    ]


def _build_effect_equations(change: ChangeResult, segment: ChangeSegment) -> list[Block]:
    noun = get_measure_noun(change)
    shares = [f"{share:.4f}" for share in (segment.share_before, segment.share_after)]

    def format_level(value: float) -> str:
        return f"{100 * value:.2f}" if change.is_rate else _format_operand(value)

    level = format_level(compute_midpoint(segment.rate_before, segment.rate_after))
    overall_level = format_level(compute_midpoint(change.before, change.after))
    rate_steps = []
    if segment.rows_before and segment.rows_after:
        rate_steps = [
            Formula(
                f"{compute_midpoint(segment.share_before, segment.share_after):.4f} × "
                f"({format_level(segment.rate_after)} − {format_level(segment.rate_before)})"
            )
        ]
    return [
        Paragraph(
            f"Mix is the change in share, times the segment's {noun} less the overall {noun}. "
            f"{noun.title()} is the share, times the change in the segment's {noun}. What is not a "
            "change is the average of the two sides.",
            is_note=True,
        ),
        Equation(
            left_side=Formula("Mix"),
            steps=[Formula(f"({shares[1]} − {shares[0]}) × ({level} − {overall_level})")],
            result=format_effect(change, segment.mix_effect),
        ),
        Equation(
            left_side=Formula(noun.title()),
            steps=rate_steps,
            result=format_effect(change, segment.rate_effect),
        ),
        Equation(
            left_side=Formula("Contribution"),
            steps=[Formula(f"Mix + {noun.title()}")],
            result=format_effect(change, segment.contribution),
            is_final_result=True,
        ),
    ]


def explain_segment(change: ChangeResult, segment: ChangeSegment) -> Explanation:
    """Show the figures of `segment` on both sides, and how its effects follow from them."""
    noun = get_measure_noun(change)
    row_counts = map(format_weighted_count, (segment.rows_before, segment.rows_after))
    totals = change.totals
    sums = (segment.total_before, segment.total_after)
    sum_rows = []
    if totals:
        sum_rows = [["total", *(format_total(totals, value) for value in sums)]]
    elif change.has_case_counts:
        sum_rows = [["cases", *map(format_weighted_count, sums)]]
    explanation = Explanation(title=segment.short_rule)
    if segment is not change.total:
        contribution = format_effect(change, segment.contribution, with_unit=True)
        text = f"These rows contribute {contribution}{' to the mean' if totals else ''}"
        text += f": {describe_effects(change, segment)}." if segment.conditions else "."
        explanation.add_blocks(Paragraph(text))
    explanation.add_blocks(
        TableBlock(
            header=["", *_get_side_headers(change)],
            rows=[
                ["rows", *row_counts],
                ["share", *format_shares(segment.share_before, segment.share_after)],
                [noun, *format_levels(change, segment.rate_before, segment.rate_after)],
                *sum_rows,
            ],
        )
    )
    if totals and (lengths_text := describe_lengths(change, totals)):
        explanation.add_blocks(Paragraph(lengths_text))
    explanation.add_blocks(
        Paragraph(describe_chance(change)),
        Paragraph("A segment shows where the difference lies, not what caused it.", is_note=True),
        CollapseMarker(),
    )
    if change.segments or not totals:
        explanation.add_blocks(*_build_effect_equations(change, segment))
    if totals:
        explanation.add_blocks(*_build_total_equations(change, totals))
    return explanation


def explain_column(change: ChangeResult, column: MovedColumn) -> Explanation:
    """Show the distribution of `column` on both sides, and work out its gain from divergences."""
    drift = change.drift
    index = column.column_index
    labels = format_group_labels(change, index)
    side_labels = _get_side_headers(change)
    counts = drift.tables.get_table(index)
    fractions = drift.fractions.get_table(index)
    pooled_fractions = counts.sum(axis=1) / counts.sum()
    terms = compute_divergence_terms(fractions, pooled_fractions[:, None])
    sizes = np.where(pooled_fractions > 0, terms.sum(axis=1) + 1, 0)
    visible, hidden = select_largest_indices(sizes, _MAX_LISTED_GROUPS)
    rows = visible.tolist()
    variable = change.prepared.attributes[index]
    if variable.is_discrete:
        codes = [row for row in rows if row < len(variable.values)]  # The last row is for blanks.
        rows[: len(codes)] = sort_codes(variable.values, codes)
    groups = {labels[row]: [row] for row in rows}
    if len(hidden):
        groups[f"{len(hidden):,} others"] = hidden.tolist()
    verdict = "more than chance would give" if column.is_significant else "which could be chance"
    explanation = Explanation(title=column.name)
    explanation.add_blocks(
        Paragraph(
            f"It tells {format_score(column.gain)} bits about which side a row is on, {verdict}."
        ),
        TableBlock(
            header=["share of rows", *side_labels],
            rows=[
                [label, *format_shares(*fractions[rows].sum(axis=0))]
                for label, rows in groups.items()
            ],
            word_wrap=True,
        ),
        CollapseMarker(),
        Heading("Kullback-Leibler divergence"),
        Paragraph(
            "For each side, add p × log2(p / q) over the groups, where p is the group's share of "
            "that side and q its share of all rows. The gain is the average of the two sums, "
            "weighted by the sides' sizes.",
            is_note=True,
        ),
        TableBlock(
            header=["", "q", *side_labels],
            rows=[
                [
                    label,
                    format_percent(pooled_fractions[rows].sum(), 1),
                    *(f"{term:z.4f}".replace("-", "−") for term in terms[rows].sum(axis=0)),
                ]
                for label, rows in groups.items()
            ],
        ),
    )
    divergences = [format_score(value) for value in terms.sum(axis=0).tolist()]
    for label, divergence in zip(side_labels, divergences, strict=True):
        explanation.add_blocks(
            Equation(left_side=Formula("KL({} ‖ all)", label), steps=[], result=divergence)
        )
    products = [
        f"{weight:.3f} × {divergence}"
        for weight, divergence in zip(counts.sum(axis=0) / counts.sum(), divergences, strict=True)
    ]
    explanation.add_blocks(
        Equation(
            left_side=Formula("Gain"),
            steps=[Formula(" + ".join(products))],
            result=format_score(column.gain),
            is_final_result=True,
        )
    )
    return explanation
