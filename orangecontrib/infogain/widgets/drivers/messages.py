"""The notices, the quality summary and the picture of Key Drivers."""

import math

import numpy as np

from ...core.evaluation.metrics import ClassificationMetrics, Metrics, RegressionMetrics
from ...data.diagnostics import build_integer_target_notices
from ...data.notices import Notice, Severity
from ...drivers.findings import format_spread
from ...drivers.model import DriverModel
from ...explain.document import RankingChart
from ...formatting.values import format_count
from ...ranking.leakage import build_leakage_notices
from ..common.evaluation_plots import PlotData, build_gains_plot, build_scatter_plot
from ..common.metric_messages import (
    describe_cumulative_gain,
    describe_regression_error,
    describe_test_rows,
)
from .tasks import DriversResult

COMPARED_LEVELS_TITLE = "Levels compared"
_MAX_CHART_DRIVERS = 15


def build_notices(result: DriversResult) -> list[Notice]:
    """Return the notices on leaks, on a better tree, on a sample and on the data."""
    fitted = result.fitted
    prepared = fitted.prepared
    notices = []
    if any(effect.feature in result.leaking_names for effect in result.effects):
        notices += build_leakage_notices(list(result.leaking_names), prepared.options)
    metrics = result.held_out_metrics
    if metrics is not None and not metrics.is_fair:
        notices.append(Notice(severity=Severity.WARNING, text=metrics.leakage_reason))
    if result.tree_message:
        notices.append(Notice(severity=Severity.ASSUMPTION, text=result.tree_message))
    if fitted.model.target_class is not None and np.count_nonzero(fitted.model.class_totals) > 2:
        text = (
            f"Only {fitted.model.outcome_name} is compared with all the rest, not the other "
            "classes with each other. Choose another class under Look for."
        )
        notices.append(Notice(severity=Severity.ASSUMPTION, text=text))
    if fitted.training_data.is_sample:
        text = (
            f"All {fitted.training_data.row_count:,} rows are counted. The effects, their ranges "
            f"and the quality come from a sample of {len(prepared.data):,}. Rows lists a sample."
        )
        notices.append(Notice(severity=Severity.ASSUMPTION, text=text))
    return [*notices, *result.diagnostics.build_notices(), *build_integer_target_notices(prepared)]


def _describe_metrics(model: DriverModel, metrics: Metrics, rows_text: str) -> str:
    if isinstance(metrics, RegressionMetrics):
        return f"On {rows_text} it is {describe_regression_error(model.target, metrics)}."
    assert isinstance(metrics, ClassificationMetrics) and model.target_class is not None
    if math.isnan(metrics.compute_class_auc(model.target_class)):
        return f"There are too few cases among the {rows_text} to measure the model."
    return f"On {rows_text}, {describe_cumulative_gain(model.target, metrics, model.target_class)}."


def describe_quality(result: DriversResult, is_checking: bool) -> list[str]:
    """Return the paragraphs on the held-out rows, on Test Data and on the tree."""
    model = result.fitted.model
    metrics = result.held_out_metrics
    if metrics is None:
        paragraphs = [
            "Cross-validating…" if is_checking else "There is no cross-validation to show."
        ]
    elif not metrics.is_fair:
        paragraphs = [metrics.leakage_reason]
    else:
        text = _describe_metrics(model, metrics, describe_test_rows(metrics))
        folds_text = format_count(metrics.n_folds, "fold")
        paragraphs = [f"{text} The drivers were chosen anew in each of {folds_text}."]
    if result.has_test_rows and (test_metrics := result.predictions.metrics) is not None:
        rows_text = format_count(len(test_metrics.row_indices), "test row")
        paragraphs.append(_describe_metrics(model, test_metrics, rows_text))
    return [*paragraphs, *filter(None, [result.tree_message])]


def get_plotted_metrics(result: DriversResult) -> Metrics | None:
    """Return the metrics of Test Data if it has any, and otherwise the fair held-out ones."""
    metrics = result.predictions.metrics if result.has_test_rows else None
    metrics = metrics or result.held_out_metrics
    return metrics if metrics is not None and metrics.is_fair else None


def build_quality_plot(result: DriversResult) -> PlotData | None:
    """Return the gains curve or the scatter plot of `get_plotted_metrics`, if there is one."""
    model = result.fitted.model
    metrics = get_plotted_metrics(result)
    if isinstance(metrics, RegressionMetrics):
        return build_scatter_plot(metrics, model.format_value)
    if metrics is None or model.target_class is None:
        return None
    if math.isnan(metrics.compute_class_auc(model.target_class)):
        return None
    return build_gains_plot(metrics, model.target_class, model.outcome_name)


def build_overview_chart(result: DriversResult) -> RankingChart:
    """Return the chart of the strongest drivers, for an exported picture."""
    model = result.fitted.model
    effects = result.effects[:_MAX_CHART_DRIVERS]
    extremes = [effect.find_extreme_levels() for effect in effects]
    return RankingChart(
        bar_labels=[effect.feature for effect in effects],
        scores=np.array([effect.spread for effect in effects]),
        score_labels=[format_spread(model, effect) for effect in effects],
        annotations=[f"{high.label}, against {low.label}" for low, high in extremes],
        header=("Difference", COMPARED_LEVELS_TITLE),
    )
