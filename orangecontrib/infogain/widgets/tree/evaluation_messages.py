"""Summary text of the Quality tab."""

import math

import numpy as np

from ...core.evaluation.metrics import ClassificationMetrics, RegressionMetrics
from ...evaluation.modes import EvaluationMode
from ...formatting.values import (
    format_count,
    format_difference,
    format_percent,
    format_weighted_count,
    round_count,
)
from ..common.metric_messages import describe_cumulative_gain, describe_regression_error
from . import messages
from .confusion_matrix import MAX_DISPLAYED_CLASSES
from .result import TreeResult
from .validation_messages import describe_validation_scheme

_MAX_DRIFT_MESSAGES = 8


def format_evaluation_summary(result: TreeResult, is_cross_validating: bool) -> list[str]:
    """Return the paragraphs that describe `result.evaluation`, or why it has no metrics."""
    mode = result.evaluation.mode
    metrics = result.evaluation.metrics
    test_data_result = result.test_data_result
    if metrics is not None and not metrics.is_fair:
        return [metrics.leakage_reason]
    if isinstance(metrics, ClassificationMetrics):
        paragraphs = _describe_classification_metrics(result, metrics)
    elif isinstance(metrics, RegressionMetrics):
        rmse = format_difference(result.model.target, metrics.rmse)
        error_text = f"It is {describe_regression_error(result.model.target, metrics)}."
        paragraphs = [f"{error_text} The root of the mean squared error is {rmse}."]
    elif (
        mode is EvaluationMode.TEST_DATA
        and test_data_result is not None
        and test_data_result.test_predictions is not None
    ):
        predictions_text = messages.describe_predictions(
            result, test_data_result.test_predictions, max_classes=12
        )
        rows_text = format_count(len(test_data_result.data), "row")
        paragraphs = [
            f"These {rows_text} have no target to check against. Of them, {predictions_text}."
        ]
    elif result.is_preliminary:
        return ["Counting…"]
    elif result.evaluation.error_message:
        return [result.evaluation.error_message]
    elif is_cross_validating:
        return ["Cross-validating…"]
    else:
        return ["There is no cross-validation to show."]
    if (
        mode.refits_model
        and metrics is not None
        and (scheme_text := describe_validation_scheme(result, metrics))
    ):
        paragraphs.append(scheme_text)
    if mode is EvaluationMode.OUTSIDE_SAMPLE:
        sample_text = "Here the tree predicts from its sample alone."
        if isinstance(metrics, ClassificationMetrics):
            sample_text += " The classes are in their true shares."
        paragraphs.append(sample_text)
    if mode is EvaluationMode.TRAINING_DATA:
        paragraphs.append("The tree was grown from these rows, so the figures flatter it.")
    if mode is EvaluationMode.TEST_DATA and test_data_result is not None:
        paragraphs.append(_format_drift_messages(test_data_result.drift_messages))
    return paragraphs


def _format_drift_messages(drift_messages: list[str]) -> str:
    if not drift_messages:
        return "No column looks clearly unlike the training data."
    lines = ["Unlike the training data:"]
    lines += [f"• {message}" for message in drift_messages[:_MAX_DRIFT_MESSAGES]]
    n_omitted = len(drift_messages) - _MAX_DRIFT_MESSAGES
    if n_omitted > 0:
        lines.append(f"and {n_omitted:,} more")
    return "\n".join(lines)


def _describe_classification_metrics(
    result: TreeResult, metrics: ClassificationMetrics
) -> list[str]:
    target_class = result.target_class
    rows_text = format_count(round_count(metrics.total_weight), "row")
    accuracy_text = (
        f"It is right on {format_percent(metrics.accuracy, 1)} of {rows_text}; always guessing "
        f"the commonest class gets {format_percent(metrics.baseline_accuracy, 1)}."
    )
    if np.count_nonzero(metrics.class_totals + metrics.predicted_totals) > MAX_DISPLAYED_CLASSES:
        accuracy_text += " The table has only the commonest classes."
    if target_class is None:
        auc_text = "" if math.isnan(metrics.auc) else f" The AUC is {metrics.auc:.2f}."
        return [
            f"{accuracy_text}{auc_text} For a gains curve and a cut-off, choose a class under "
            "Look for."
        ]
    if math.isnan(metrics.compute_class_auc(target_class)):
        return [accuracy_text]
    true_positives = format_weighted_count(round(metrics.true_positives[target_class]))
    positives = format_weighted_count(round(metrics.class_totals[target_class]))
    recall = format_percent(metrics.recall[target_class])
    class_text = messages.format_target_class(result)
    subject = "It catches"
    if metrics.predicted_totals[target_class] and not messages.is_target_class_predicted(result):
        subject = "This tree calls none, but those grown for the test catch"
    recall_text = f"{subject} {true_positives} of the {positives} {class_text} ({recall})"
    if metrics.predicted_totals[target_class]:
        precision = format_percent(metrics.precision[target_class])
        recall_text += f", and such a call is right {precision} of the time"
    gain_text = describe_cumulative_gain(result.model.target, metrics, target_class)
    return [
        f"{recall_text}.",
        accuracy_text,
        f"With the rows in order of probability, {gain_text}.",
    ]
