"""The `Report` of a comparison."""

from collections.abc import Sequence

from ..change.outputs import get_segment_columns
from ..change.result import ChangeResult
from ..change.sentences import describe_shift, format_case_counts, format_finding, format_measure
from ..change.total_sentences import get_total_name
from ..change.totals import TotalChange
from ..data.repair_log import get_repair_log
from ..explain.change import build_total_waterfall, describe_chance, describe_lengths
from .report import Column, Report, ReportTable, Section, ValueType, WaterfallChart


def _build_total_section(change: ChangeResult, totals: TotalChange) -> Section:
    labels = change.comparison.labels
    effect_labels = build_total_waterfall(change, totals).bar_labels[1:-1]
    chart = WaterfallChart(
        title=f"{get_total_name(change)}, from {labels[0]} to {labels[1]}",
        caption=describe_lengths(change, totals),
        start_label=labels[0],
        start_value=totals.before,
        labels=Column("Part", effect_labels),
        changes=Column("Change", [totals.rows_effect, totals.mean_effect], ValueType.NUMBER),
        end_label=labels[1],
    )
    weight_title = "Weight" if change.prepared.dataset.has_importance_weights else "Rows"
    table = ReportTable(
        columns=(
            Column("Side", labels),
            Column(weight_title, [totals.weight_before, totals.weight_after], ValueType.COUNT),
            Column("Mean", [change.before, change.after], ValueType.NUMBER),
            Column("Total", [totals.before, totals.after], ValueType.NUMBER),
        ),
        note="Each part is the change in one factor, times the other's average over the two sides.",
    )
    return Section(title="Total", charts=(chart,), tables=(table,))


def _build_segments_section(change: ChangeResult) -> Section:
    level_type = ValueType.PERCENT if change.is_rate else ValueType.NUMBER
    type_by_word = {"Rows": ValueType.COUNT, "Cases": ValueType.COUNT, "Share": ValueType.PERCENT}
    segments = change.displayed_segments
    before_label, after_label = change.comparison.labels
    figures = get_segment_columns(change)
    caption = describe_chance(change)
    if counts := format_case_counts(change):
        caption = f"From {counts[0]} to {counts[1]}. {caption}"
    chart = WaterfallChart(
        title=f"The {format_measure(change)}, from {before_label} to {after_label}",
        caption=caption,
        start_label=before_label,
        start_value=change.before,
        labels=Column("Segment", [segment.short_rule for segment in segments]),
        changes=Column("Contribution", figures["Contribution"], level_type),
        end_label=after_label,
    )
    columns = [
        Column(
            title,
            values,
            type_by_word.get(title.split()[0], level_type),
            is_detail=title.startswith(("Rows", "Cases", "Total")) or title.endswith("effect"),
        )
        for title, values in figures.items()
    ]
    note = f"The contributions add up to the difference{' in the mean' if change.totals else ''}."
    if not change.comparison.is_of_two_tables:
        note = f"Before is {before_label}, and after is {after_label}. {note}"
    rules = Column("Segment", [segment.rule for segment in segments])
    table = ReportTable(columns=(rules, *columns), note=note)
    return Section(title="Segments", charts=(chart,), tables=(table,))


def _build_columns_section(change: ChangeResult) -> Section:
    columns = change.columns
    table = ReportTable(
        columns=(
            Column("Column", [column.name for column in columns]),
            Column("Gain (bits)", [column.gain for column in columns], ValueType.NUMBER),
            Column("Beats chance", ["Yes" if item.is_significant else "No" for item in columns]),
            Column("Largest shift", [describe_shift(change, column) for column in columns]),
        ),
        note="The gain is how much a column tells about which side a row is on.",
    )
    return Section(title="Columns that moved", tables=(table,))


def build_change_report(change: ChangeResult, caveats: Sequence[str]) -> Report:
    """Return the finding, the segments and the columns that moved, with `caveats`."""
    sections = [_build_segments_section(change)]
    if change.totals:
        sections.insert(0, _build_total_section(change, change.totals))
    if change.columns:
        sections.append(_build_columns_section(change))
    repairs_text = str(get_repair_log(change.prepared.data))
    return Report(
        title="What changed",
        finding="\n".join(format_finding(change)),
        subtitle=f"{change.prepared.data.name}: {' against '.join(change.comparison.labels)}",
        sections=tuple(sections),
        repairs=(repairs_text,) if repairs_text else (),
        caveats=(
            *(text for text in caveats if not (repairs_text and repairs_text in text)),
            "A segment shows where the difference lies, not what caused it.",
        ),
    )
