"""The metrics of Weka's Classify pane. An undefined metric is NaN."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..data.dataset import ROUNDING_TOLERANCE
from ..tree.statistics import compute_scale
from .metrics import ClassificationMetrics, RegressionMetrics
from .probabilities import (
    SparseProbabilities,
    compute_dense_ranks,
    compute_prc_area,
    compute_roc_area,
)


class ErrorMetrics(NamedTuple):
    """The MAE and RMSE, and their ratios to those of predicting each fold's training prior."""

    mean_absolute: float
    root_mean_squared: float
    relative_absolute: float
    root_relative_squared: float

    @classmethod
    def from_errors(
        cls, model_errors: tuple[float, float], baseline_errors: tuple[float, float]
    ) -> "ErrorMetrics":
        """Create the metrics from the (MAE, RMSE) of the model and of the baseline."""
        mae, rmse = model_errors
        ratios = _divide_or_nan(np.array(model_errors), np.array(baseline_errors))
        relative_mae, relative_rmse = ratios.tolist()
        return cls(
            mean_absolute=mae,
            root_mean_squared=rmse,
            relative_absolute=relative_mae,
            root_relative_squared=relative_rmse,
        )


class PerClassMetrics(NamedTuple):
    """One-versus-rest metrics. Each array has shape (n_classes,)."""

    tp_rate: np.ndarray
    fp_rate: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    f_measure: np.ndarray
    mcc: np.ndarray
    roc_area: np.ndarray
    prc_area: np.ndarray

    def compute_weighted_averages(self, class_totals: np.ndarray) -> list[float]:
        """Average each field, in order, over the non-empty classes, weighted by `class_totals`."""
        is_non_empty = class_totals > 0
        weights = class_totals[is_non_empty]
        return [float(np.average(values[is_non_empty], weights=weights)) for values in self]


def _divide_or_nan(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)


def _subtract_with_tolerance(total: np.ndarray | float, part: np.ndarray) -> np.ndarray:
    """Return `total - part` elementwise, or exactly 0 where that is only rounding error."""
    return np.where(total - part > ROUNDING_TOLERANCE * total, total - part, 0.0)


def compute_kappa(metrics: ClassificationMetrics) -> float:
    """Return Cohen's kappa, or 1 if the expected agreement is 1."""
    marginal_products = float(metrics.class_totals @ metrics.predicted_totals)
    expected_agreement = marginal_products / metrics.total_weight**2
    if expected_agreement < 1 - ROUNDING_TOLERANCE:
        return (metrics.accuracy - expected_agreement) / (1 - expected_agreement)
    return 1.0


def get_sparse_probabilities(metrics: ClassificationMetrics) -> SparseProbabilities:
    """Return the predicted probabilities of all classes."""
    return metrics.full_probabilities or SparseProbabilities.from_dense(metrics.probabilities)


def compute_classification_errors(
    metrics: ClassificationMetrics, probabilities: SparseProbabilities
) -> ErrorMetrics:
    """Compute the errors of `probabilities`, relative to the Laplace-smoothed training prior."""
    counts = metrics.training_priors + 1
    baseline_probabilities = SparseProbabilities(
        unique_rows=sp.csr_matrix(counts / counts.sum(axis=1, keepdims=True)),
        inverse_indices=metrics.fold_indices,
    )
    return ErrorMetrics.from_errors(
        _compute_probability_errors(probabilities, metrics),
        _compute_probability_errors(baseline_probabilities, metrics),
    )


def _compute_probability_errors(
    probabilities: SparseProbabilities, metrics: ClassificationMetrics
) -> tuple[float, float]:
    """Return the MAE and RMSE against the one-hot labels, averaged over rows and classes."""
    unique_rows = probabilities.unique_rows
    inverse_indices = probabilities.inverse_indices
    true_class_probabilities = np.asarray(unique_rows[inverse_indices, metrics.actual]).ravel()

    def compute_mean_error(power: int) -> float:
        # For a power of 1 or 2, (1 − p)^power = p^power − 2p + 1.
        row_sums = unique_rows.power(power).sum(axis=1).A1[inverse_indices]
        mean = np.average(row_sums - 2 * true_class_probabilities + 1, weights=metrics.weights)
        return max(mean, 0) / metrics.n_classes

    return compute_mean_error(power=1), math.sqrt(compute_mean_error(power=2))


def compute_per_class_metrics(
    metrics: ClassificationMetrics, probabilities: SparseProbabilities
) -> PerClassMetrics:
    """Compute the columns of Weka's "Detailed Accuracy By Class" table."""
    true_positives = metrics.true_positives
    positives = metrics.class_totals
    predicted_positives = metrics.predicted_totals
    negatives = _subtract_with_tolerance(metrics.total_weight, positives)
    predicted_negatives = _subtract_with_tolerance(metrics.total_weight, predicted_positives)
    false_positives = _subtract_with_tolerance(predicted_positives, true_positives)
    recall = metrics.recall
    f_measure = np.where(
        (positives > 0) & (predicted_positives > 0),
        _divide_or_nan(2 * true_positives, positives + predicted_positives),
        np.nan,
    )
    mcc = _divide_or_nan(
        true_positives * metrics.total_weight - positives * predicted_positives,
        np.sqrt(positives * negatives) * np.sqrt(predicted_positives * predicted_negatives),
    )
    roc_area, prc_area = _compute_curve_areas(metrics, probabilities)
    return PerClassMetrics(
        tp_rate=recall,
        fp_rate=_divide_or_nan(false_positives, negatives),
        precision=metrics.precision,
        recall=recall,
        f_measure=f_measure,
        mcc=mcc,
        roc_area=roc_area,
        prc_area=prc_area,
    )


def _compute_curve_areas(
    metrics: ClassificationMetrics, probabilities: SparseProbabilities
) -> tuple[np.ndarray, np.ndarray]:
    """Return each class's ROC area and PRC area. Only the nonzero probabilities are sorted."""
    scores = probabilities.unique_rows.tocsc()
    inverse_indices = probabilities.inverse_indices
    # The total weight, and the weight of each class, that maps to each unique row.
    row_weights = np.bincount(inverse_indices, metrics.weights, scores.shape[0])
    class_weights = sp.csc_matrix(
        (metrics.weights, (inverse_indices, metrics.actual)), scores.shape
    )
    roc_areas, prc_areas = np.full((2, metrics.n_classes), np.nan)
    for label in np.flatnonzero(metrics.class_totals).tolist():
        span = slice(scores.indptr[label], scores.indptr[label + 1])
        nonzero_rows = scores.indices[span]
        ranks = compute_dense_ranks(np.append(scores.data[span], 0))
        label_weights = class_weights[:, label].toarray().ravel()
        positives = _sum_weights_by_rank(label_weights, nonzero_rows, ranks)
        totals = _sum_weights_by_rank(row_weights, nonzero_rows, ranks)
        negatives = _subtract_with_tolerance(totals, positives)
        roc_areas[label] = compute_roc_area(positives, negatives)
        prc_areas[label] = compute_prc_area(positives, negatives)
    return roc_areas, prc_areas


def _sum_weights_by_rank(
    weights: np.ndarray, nonzero_rows: np.ndarray, ranks: np.ndarray
) -> np.ndarray:
    """Sum `weights` by rank. `ranks` has an entry per nonzero row, then one for all other rows."""
    nonzero_weights = weights[nonzero_rows]
    remaining_weight = _subtract_with_tolerance(weights.sum(), nonzero_weights.sum())
    return np.bincount(ranks, np.append(nonzero_weights, remaining_weight))


def compute_regression_errors(metrics: RegressionMetrics) -> ErrorMetrics:
    """Compute the errors of the predicted values. The baseline is the training mean."""
    baseline = metrics.baseline
    return ErrorMetrics.from_errors((metrics.mae, metrics.rmse), (baseline.mae, baseline.rmse))


def compute_correlation(metrics: RegressionMetrics) -> float:
    """Return the Pearson correlation of actual and predicted values, or 0 if either is constant."""
    scaled_values = np.array(
        [values / compute_scale(values) for values in (metrics.actual, metrics.predicted)]
    )
    if not np.ptp(scaled_values, axis=1).all():
        return 0.0
    covariance = np.cov(scaled_values, aweights=metrics.weights, ddof=0)
    if metrics.within_leaf_errors is not None:
        standard_deviation = metrics.within_leaf_errors.standard_deviation
        covariance[0, 0] += (standard_deviation / compute_scale(metrics.actual)) ** 2
    return float(covariance[0, 1] / math.sqrt(covariance[0, 0] * covariance[1, 1]))
