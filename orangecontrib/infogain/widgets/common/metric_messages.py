"""Clauses that describe the quality of any model."""

import math

from Orange.data import Variable

from ...core.data.folds import ValidationScheme
from ...core.evaluation.metrics import ClassificationMetrics, Metrics, RegressionMetrics
from ...formatting.values import format_class, format_difference, format_percent

#: Fraction of the highest-ranked rows at which the cumulative gain is reported.
TOP_FRACTION = 0.2


def describe_test_rows(metrics: Metrics) -> str:
    """Return the noun phrase for the held-out rows of `metrics`."""
    is_chronological = metrics.validation_scheme is ValidationScheme.CHRONOLOGICAL
    return "later rows" if is_chronological else "unseen rows"


def describe_cumulative_gain(
    target: Variable, metrics: ClassificationMetrics, target_class: int
) -> str:
    """Return a clause with the recall of `target_class` at `TOP_FRACTION`, and its AUC."""
    recall = format_percent(metrics.compute_recall_at_fraction(target_class, TOP_FRACTION))
    auc = metrics.compute_class_auc(target_class)
    return (
        f"the top fifth holds {recall} of all {format_class(target, target_class)} (AUC {auc:.2f})"
    )


def describe_regression_error(target: Variable, metrics: RegressionMetrics) -> str:
    """Return a clause that compares the MAE with the baseline's, or the RMSE if the MAE is NaN."""
    uses_rmse = math.isnan(metrics.mae)
    error = metrics.rmse if uses_rmse else metrics.mae
    baseline_error = metrics.baseline.rmse if uses_rmse else metrics.baseline.mae
    error_text = format_difference(target, error)
    baseline_text = format_difference(target, baseline_error)
    r2_text = "" if math.isnan(metrics.r2) else f" (R² {metrics.r2:z.2f})".replace("-", "−")
    return (
        f"typically off by {error_text}{r2_text}; "
        f"always guessing the mean is off by {baseline_text}"
    )
