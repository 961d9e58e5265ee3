"""The parts of an exported report that several widgets share."""

import math
from collections.abc import Sequence

import numpy as np
from Orange.data import Table

from ...core.evaluation.metrics import ClassificationMetrics, Metrics
from ...data.diagnostics import DataDiagnostics
from ...data.notices import Notice
from ...data.repair_log import describe_repairs, get_repair_log
from ...export.report import Column, LineChart, ValueType
from ...formatting.values import format_count

_GAINS_POINT_COUNT = 101


def list_repairs(diagnostics: DataDiagnostics) -> tuple[str, ...]:
    """Return the description of the repairs to the analyzed table, if there were any."""
    text = str(get_repair_log(diagnostics.data))
    return (text,) if text else ()


def list_caveats(notices: Sequence[Notice], diagnostics: DataDiagnostics) -> tuple[str, ...]:
    """Return the distinct texts of `notices`, the most severe first, except that on repairs."""
    repairs_text = describe_repairs(get_repair_log(diagnostics.data).repairs)
    texts = (notice.text for notice in sorted(notices, key=lambda notice: notice.severity))
    return tuple(text for text in dict.fromkeys(texts) if text != repairs_text)


def format_subtitle(data: Table, row_count: float) -> str:
    """Return the name of `data`, if it has one, and `row_count`."""
    rows_text = format_count(row_count, "row")
    return rows_text if data.name in ("", Table.name) else f"{data.name}, {rows_text}"


def join_paragraphs(paragraphs: Sequence[str]) -> str:
    """Return one line for each of `paragraphs`, whose own line breaks become spaces."""
    return "\n".join(" ".join(paragraph.splitlines()) for paragraph in paragraphs)


def build_gains_charts(
    metrics: Metrics | None, target_class: int | None, outcome_name: str
) -> tuple[LineChart, ...]:
    """Return the gains curve of `target_class`, or no chart if `metrics` has none."""
    if (
        not isinstance(metrics, ClassificationMetrics)
        or target_class is None
        or math.isnan(metrics.compute_class_auc(target_class))
    ):
        return ()
    row_fractions = np.linspace(0, 1, _GAINS_POINT_COUNT)
    recalls = np.interp(row_fractions, *metrics.compute_cumulative_gains(target_class))
    chart = LineChart(
        title="Quality on unseen rows",
        x=Column("Share of the rows, likeliest first", row_fractions, ValueType.PERCENT),
        series=(
            Column("With the model", recalls, ValueType.PERCENT),
            Column("At random", row_fractions, ValueType.PERCENT),
        ),
        y_title=f"Share of all {outcome_name}",
    )
    return (chart,)
