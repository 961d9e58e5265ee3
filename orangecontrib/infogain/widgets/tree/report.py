"""The report of a tree: its finding, drivers, segments, quality and scored rows."""

import math
from dataclasses import replace

import numpy as np
from Orange.data import Table

from ...contacts.messages import ContactTerms, describe_row_list
from ...core.evaluation.metrics import RegressionMetrics
from ...core.ranking.scoring import AUTO_MEASURE, ScoringOptions
from ...core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ...data.notices import list_leakage_warnings
from ...data.preparation import prepare_data
from ...export.contact_report import build_contact_sections
from ...export.report import BarChart, Column, Report, ReportTable, Section, ValueType
from ...export.rows import build_variable_column
from ...formatting.values import format_count, is_date
from ...ranking.group_summary import GroupSummary
from ...ranking.scores import Ranking
from ...tree.outputs import append_segment_columns
from ..common.metric_messages import describe_test_rows
from ..common.report_parts import (
    build_gains_charts,
    format_subtitle,
    join_paragraphs,
    list_caveats,
    list_repairs,
)
from ..ranking import messages as ranking_messages
from ..ranking import report as ranking_report
from ..ranking.tasks import RankerResult
from . import messages
from .evaluation_messages import format_evaluation_summary
from .notices import build_tree_notices
from .result import DisplayedEvaluation, TreeResult

_MAX_CHARTED_SEGMENTS = 16
#: A segment's bar is labeled with its number alone if any rule is longer than this.
_MAX_CHARTED_RULE_LENGTH = 58
#: A slide only counts the conditions beyond this many characters.
_MAX_SLIDE_RULE_LENGTH = 130


def build_tree_report(
    result: TreeResult, terms: ContactTerms, progress: ProgressCallback = ignore_progress
) -> Report:
    """Build the report of `result`. Its rows are those of the Rows tab, if there are any."""
    drivers = _rank_features(result, progress)
    summary = drivers.group_summary
    contact_sections = []
    if result.rows is None:
        rows, rows_note = _build_segmented_rows(result)
    else:
        row_list = result.rows
        rows, rows_note = row_list.build_table(len(row_list)), describe_row_list(row_list)
        contact_sections = build_contact_sections(row_list, terms)
    finding = [messages.format_summary(result, is_cross_validating=False)]
    if not messages.has_best_segment_summary(result):
        finding[:0] = messages.describe_top_segments(result, max_segments=1)
    finding.insert(1, ranking_messages.format_summary(drivers, selected_columns=None))
    # Neither the widget's Selected Data nor `weka_result` applies to a report.
    checks = replace(result.checks, weka_result=None)
    notices = build_tree_notices(replace(result, selected_nodes=[], checks=checks))
    return Report(
        title=f"Drivers and segments of {summary.target_description}",
        subtitle=format_subtitle(result.fit_result.original_data, result.model.tree.row_counts[0]),
        finding=join_paragraphs([*list_leakage_warnings(notices), *finding]),
        sections=(
            ranking_report.build_drivers_section(drivers, drivers.ranking.order),
            _build_segments_section(result, summary),
            *contact_sections,
            _build_quality_section(result),
        ),
        repairs=list_repairs(result.diagnostics),
        caveats=list_caveats(notices, result.diagnostics),
        rows=rows,
        rows_note=rows_note,
    )


def _rank_features(result: TreeResult, progress: ProgressCallback) -> RankerResult:
    """Score the tree's training data as the ranker does by default."""
    training_data = result.fit_result.training_data
    options = ScoringOptions(measure=AUTO_MEASURE)
    # The tree's own prepared data lacks the classes of a numeric target that the permutations use.
    prepared = prepare_data(training_data.table, training_data.options)
    ranking = Ranking.from_prepared(prepared, options, scale_progress(progress, 0, 0.3))
    if training_data.is_sample:
        ranking = ranking.with_exact_counts(training_data, scale_progress(progress, 0.3, 0.6))
    ranker_result = RankerResult(
        training_data=training_data,
        ranking=ranking,
        output_ranking=ranking,
        diagnostics=result.diagnostics,
        unscored_features=[],
        group_summary=GroupSummary(ranking, result.target_class, result.segments.is_ascending),
        is_preliminary=False,
    )
    return ranking_report.complete_result(ranker_result, scale_progress(progress, 0.6, 1))


def _build_segmented_rows(result: TreeResult) -> tuple[Table, str]:
    """Return the rows with their segments and scores, and the description of those rows."""
    data = result.fit_result.original_data
    rows_text = f"The {format_count(len(data), 'row')} that the tree was grown from"
    suffix = ""
    if result.test_predictions is not None:
        data = result.test_predictions.data
        rows_text = f"The {format_count(len(data), 'row')} of the test data"
    elif result.has_sampled_shape:
        suffix = " They are a sample. Export > All rows, scored writes every row."
    table = append_segment_columns(result.model, data, None)
    return table, f"{rows_text}, each with its segment.{suffix}"


def _build_segments_section(result: TreeResult, summary: GroupSummary) -> Section:
    extractor = result.model.rule_extractor
    target = result.model.target
    segments = result.segments
    estimates = segments.estimates
    leaves = segments.leaf_indices.tolist()
    rules = [extractor.format_path(leaf) or "All rows" for leaf in leaves]
    short_rules = [
        extractor.format_path(leaf, abbreviate=True, max_length=_MAX_SLIDE_RULE_LENGTH) or rule
        for leaf, rule in zip(leaves, rules, strict=True)
    ]
    names = result.model.segment_names

    def create_estimate_column(title: str, values: np.ndarray, is_detail: bool = False) -> Column:
        if extractor.is_regression:
            return build_variable_column(title, target, values, is_detail=is_detail)
        return Column(title, values, ValueType.PERCENT, is_detail)

    columns = [
        Column("Segment", range(1, len(leaves) + 1), ValueType.COUNT),
        *([Column("Name", [names.get(leaf, "") for leaf in leaves])] if names else []),
        Column("Rule", rules, slide_values=short_rules),
        Column("Rows", estimates.row_count, ValueType.COUNT),
    ]
    estimate_title = "Mean" if extractor.is_regression else "Rate"
    estimate_text = (
        f"{'Mean' if extractor.is_regression else 'Rate of'} {summary.target_description}"
    )
    if not result.has_ranked_segments or result.model.tree.probability_threshold is not None:
        columns.append(Column("Prediction", map(extractor.format_prediction, leaves)))
    if not result.has_ranked_segments:
        estimate_title = "Confidence"
    columns += [
        create_estimate_column(estimate_title, estimates.estimate),
        create_estimate_column("Expected", estimates.expected),
        create_estimate_column("Range from", estimates.lower_bound),
        create_estimate_column("Range to", estimates.upper_bound),
    ]
    definition = f"the share of the segment's rows that are {summary.target_description}"
    if extractor.is_regression:
        definition = f"the average {target.name} of the segment's rows"
    elif not result.has_ranked_segments:
        definition = "the share of the segment's rows that have the predicted class"
    notes = [
        f"{estimate_title}: {definition}.",
        "Expected: the same on new rows, with its 95% range.",
    ]
    charts = []
    if result.has_ranked_segments and not is_date(target):
        total_title = "Total" if extractor.is_regression else "Cases"
        total_type = ValueType.NUMBER if extractor.is_regression else ValueType.COUNT
        columns.append(Column(total_title, estimates.total, total_type))
        if np.isfinite(segments.lift).all() and (segments.lift >= 0).all():
            columns.append(Column("Lift", segments.lift, ValueType.NUMBER, is_detail=True))
        if np.isfinite(segments.cumulative_target_fraction).all():
            columns.append(Column("So far", segments.cumulative_target_fraction, ValueType.PERCENT))
            total_description = "the total" if extractor.is_regression else "all cases"
            if estimates.total.min() < 0 < estimates.total.max():
                total_description = (
                    f"all segments' {'losses' if segments.is_ascending else 'gains'}"
                )
            notes.append(
                f"So far: the share of {total_description} in this segment and those above it."
            )
        if len(leaves) > 1:
            values = create_estimate_column(estimate_title, estimates.estimate)
            charts.append(_build_segments_chart(result, rules, values, estimate_text, summary))
    if result.recurrence is not None:
        title = f"Recurs in (of {result.recurrence.n_folds} folds)"
        columns.append(Column(title, result.recurrence.fold_counts[leaves], ValueType.COUNT, True))
    return Section(
        title="Segments",
        charts=tuple(charts),
        tables=(ReportTable(columns=tuple(columns), note=" ".join(notes)),),
    )


def _build_segments_chart(
    result: TreeResult, rules: list[str], values: Column, title: str, summary: GroupSummary
) -> BarChart:
    """Chart all segments or, if there are many, those at both ends of the ranking."""
    indices = list(range(len(rules)))
    caption = summary.overall_summary
    if len(rules) > _MAX_CHARTED_SEGMENTS:
        half_count = _MAX_CHARTED_SEGMENTS // 2
        indices = indices[:half_count] + indices[-half_count:]
        caption += f" The first and the last {half_count} of {len(rules):,} segments."
    leaves = result.segments.leaf_indices
    names = {index: result.model.segment_names.get(leaves.item(index)) for index in indices}
    labels = [f"{index + 1}. {names[index] or rules[index]}" for index in indices]
    if any(len(rules[index]) > _MAX_CHARTED_RULE_LENGTH and not names[index] for index in indices):
        row_counts = result.segments.estimates.row_count.round()
        labels = [
            f"{names[index] or f'Segment {index + 1}'} ({format_count(row_counts[index], 'row')})"
            for index in indices
        ]
        caption += " They are numbered as in the table of segments."
    return BarChart(
        title=f"{title}, by segment",
        caption=caption,
        labels=Column("Segment", labels),
        series=(Column(values.title, np.take(values.values, indices), values.value_type),),
    )


def _build_quality_section(result: TreeResult) -> Section:
    """Describe the held-out evaluation, whichever the Quality tab displays."""
    metrics = result.held_out_metrics
    if metrics is None:
        text = "The tree has not been tested on unseen rows, so its figures may flatter it."
        if result.test_predictions is not None and result.test_predictions.metrics is not None:
            text = messages.format_summary(result, is_cross_validating=False)
        return Section(title="Quality", paragraphs=(text,))
    evaluation = DisplayedEvaluation(mode=metrics.mode, metrics=metrics, data=None)
    paragraphs = format_evaluation_summary(replace(result, evaluation=evaluation), False)
    if not metrics.is_fair:
        return Section(title="Quality", paragraphs=tuple(paragraphs))
    rows_text = describe_test_rows(metrics)
    paragraphs.insert(0, f"The tree was tested on {rows_text}.")
    if isinstance(metrics, RegressionMetrics) and not is_date(result.model.target):
        errors = Column("Typical error", [metrics.mae, metrics.baseline.mae], ValueType.NUMBER)
        error_chart = BarChart(
            title=f"Typical error on {rows_text}",
            labels=Column("Prediction", ["With the tree", "Guessing the mean"]),
            series=(errors,),
        )
        error_charts = () if math.isnan(metrics.mae) else (error_chart,)
        return Section(title="Quality", paragraphs=tuple(paragraphs), charts=error_charts)
    outcome_name = "" if result.target_class is None else messages.format_target_class(result)
    charts = build_gains_charts(metrics, result.target_class, outcome_name)
    return Section(title="Quality", paragraphs=tuple(paragraphs), charts=charts)
