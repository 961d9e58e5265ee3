"""The report of a ranking, and its sections on drivers, which the tree's report shares."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.errors import DataError
from ...core.runtime.parallel import ProgressCallback
from ...data.notices import list_leakage_warnings
from ...explain.feature import format_chart_title
from ...explain.group_chart import build_feature_chart
from ...export.report import BarChart, Column, Report, ReportTable, Section, ValueType
from ...export.rows import build_variable_column
from ...formatting.values import format_count, is_date
from ...ranking.outputs import build_scores_table
from ..common.jobs import ForwardingTaskState
from ..common.report_parts import format_subtitle, join_paragraphs, list_caveats, list_repairs
from . import messages
from .tasks import RankerResult, compute_secondary_results

#: The number of top features that get a chart of their groups.
_MAX_GROUP_CHARTS = 3
_SCORE_VALUE_TYPES = {"Share of target": ValueType.PERCENT, "Rank": ValueType.COUNT}


def complete_result(result: RankerResult, progress: ProgressCallback) -> RankerResult:
    """Return a copy of `result` that has the column diagnostics and the significance test."""
    return compute_secondary_results(replace(result), False, ForwardingTaskState(progress))


def _build_group_chart(result: RankerResult, column: int) -> BarChart | None:
    summary = result.group_summary
    chart = build_feature_chart(summary, column)
    if chart is None or is_date(summary.prepared.target):  # A date has no length to draw.
        return None
    labels = [
        f"{label} ({format_count(round(row_count), 'row')})"
        for label, row_count in zip(chart.bar_labels, chart.estimates.weight.tolist(), strict=True)
    ]
    title, value_type = ("Rate", ValueType.PERCENT) if chart.is_rate else ("Mean", ValueType.NUMBER)
    return BarChart(
        title=format_chart_title(summary, column),
        caption=summary.overall_summary,
        labels=Column(result.ranking.names[column], labels),
        series=(Column(title, chart.estimates.estimate, value_type),),
    )


def build_drivers_section(result: RankerResult, selected_columns: np.ndarray) -> Section:
    """Return the section on the top `selected_columns`, given a result from `complete_result`."""
    ranking = result.ranking
    summary = result.group_summary
    is_positive = ranking.scores[selected_columns] > 0
    if is_positive.any():
        selected_columns = selected_columns[is_positive]
    chart, title, subtitle = messages.build_ranking_chart(result, selected_columns)
    score_title, annotation_title = chart.header
    names = Column("Feature", chart.bar_labels)
    is_fraction = ranking.feature_scores.variance_shares is not None
    scores = Column(
        score_title, chart.scores, ValueType.PERCENT if is_fraction else ValueType.NUMBER
    )
    note = (
        f"{score_title}: each feature is scored alone, and a higher score tells more. "
        "A score shows an association, not a cause."
    )
    # A leaking or insignificant feature is annotated with that flag, and any other with its range.
    column_by_name = {name: column for column, name in enumerate(ranking.names)}
    labels = []
    reliable_columns = []
    for name, annotation in zip(chart.bar_labels, chart.annotations, strict=True):
        is_flagged = annotation != summary.format_group_range(column_by_name[name])
        labels.append(f"{name} ({annotation})" if is_flagged else name)
        if annotation and not is_flagged:
            reliable_columns.append(column_by_name[name])
    score_chart = BarChart(
        title=title,
        caption=f"{subtitle} {note}",
        labels=Column(names.title, labels),
        series=(scores,),
    )
    group_charts = map(partial(_build_group_chart, result), reliable_columns[:_MAX_GROUP_CHARTS])
    columns = [names, scores]
    if any(chart.annotations):
        columns.append(Column(annotation_title or "Note", chart.annotations))
    return Section(
        title="Drivers",
        charts=(score_chart, *filter(None, group_charts)),
        tables=(ReportTable(columns=tuple(columns)),),
    )


def _build_scores_section(result: RankerResult) -> Section:
    """Return the Scores output as a section that only the workbook displays."""
    table = build_scores_table(result.ranking, result.significance, result.cv_result)
    columns = []
    for variable in (*table.domain.metas, *table.domain.attributes):
        values = table.get_column(variable)
        if variable.name == "Beats chance":
            answers = np.where(values, "yes", "no")
            columns.append(Column(variable.name, answers, is_detail=True))
        else:
            value_type = _SCORE_VALUE_TYPES.get(variable.name, ValueType.NUMBER)
            columns.append(build_variable_column(variable.name, variable, values, value_type, True))
    return Section(title="All scores", tables=(ReportTable(columns=tuple(columns)),))


def build_ranking_report(
    result: RankerResult, selected_columns: np.ndarray | None, progress: ProgressCallback
) -> Report:
    """Build the report of `result`.

    Parameters
    ----------
    result : RankerResult
        Its pending diagnostics and significance test are computed on a copy.
    selected_columns : ndarray of int or None
        The kept columns. If None or empty, the report describes all columns.
    progress : callable

    Returns
    -------
    Report
    """
    if result.is_preliminary:
        raise DataError("The rows are still being counted. Export the report when that is done.")
    result = complete_result(result, progress)
    ranking = result.ranking
    if selected_columns is None or not len(selected_columns):
        selected_columns = ranking.order
    notices = result.build_notices()
    finding = [*list_leakage_warnings(notices), messages.format_summary(result, selected_columns)]
    finding += messages.describe_top_features(result)
    return Report(
        title=f"What tells most about {result.group_summary.target_description}",
        subtitle=format_subtitle(ranking.prepared.data, ranking.n_cases),
        finding=join_paragraphs(finding),
        sections=(build_drivers_section(result, selected_columns), _build_scores_section(result)),
        repairs=list_repairs(result.diagnostics),
        caveats=list_caveats(notices, result.diagnostics),
    )


def create_report_builder(
    result: RankerResult | None, selected_columns: np.ndarray | None
) -> Callable[[ProgressCallback], Report]:
    """Return the function that builds the report of a snapshot of `result` in the background."""
    assert result is not None  # The menu is visible only when there is a result.
    return partial(build_ranking_report, replace(result), selected_columns)
