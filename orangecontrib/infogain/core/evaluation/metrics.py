"""Classification and regression metrics, and comparisons with a constant baseline."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..data.folds import ValidationScheme
from ..stats.confidence_intervals import compute_wilson_interval
from ..stats.significance import ALPHA
from ..tree.statistics import compute_scale
from ..tree.structure import ProbabilityThreshold
from .probabilities import SparseProbabilities, compute_dense_ranks, compute_roc_area

#: The critical value of a one-sided z test.
_CRITICAL_Z = ndtri(1 - ALPHA)


@dataclass(frozen=True, eq=False)
class _BaseMetrics:
    """The test predictions of all folds.

    Attributes
    ----------
    row_indices : ndarray of int of shape (n_samples,)
        The table row of each test sample. A row whose frequency weight was divided among several
        folds occurs several times.
    weights : ndarray of float of shape (n_samples,)
    actual, predicted : ndarray of shape (n_samples,)
        Class indices or target values.
    fold_indices : ndarray of int of shape (n_samples,)
        The fold whose model made the prediction.
    training_priors : ndarray of shape (n_folds, n_classes) or (n_folds, 1)
        The class weights, or the target mean, of each fold's training rows.
    leakage_reason : str
        Why the test rows are not independent of the training rows. Empty if they are.
    ignored_weight : float
        The total weight of the test rows that were skipped because their target is missing.
    validation_scheme : {"random", "grouped", "chronological"}
        How the test rows were kept apart from the training rows.
    has_comparable_folds : bool
        Whether the folds have equal class rates, so that AUC may compare the scores of two folds.
    design_effect : float
        `total_weight` divided by the number of independent observations that it is worth.
    """

    row_indices: np.ndarray
    weights: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray
    fold_indices: np.ndarray
    training_priors: np.ndarray
    leakage_reason: str
    ignored_weight: float = field(default=0.0, kw_only=True)
    validation_scheme: ValidationScheme = field(default=ValidationScheme.RANDOM, kw_only=True)
    has_comparable_folds: bool = field(default=True, kw_only=True)
    design_effect: float = field(default=1.0, kw_only=True)

    @property
    def is_fair(self) -> bool:
        """Whether the test rows were held out from training, with no known leakage."""
        return not self.leakage_reason

    @property
    def n_folds(self) -> int:
        return len(self.training_priors)

    @property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @property
    def _variance_factor(self) -> float:
        """`design_effect` times the inflation from overlapping training sets.

        The latter is from Nadeau and Bengio (2003).
        """
        overlap_factor = 1 + self.n_folds / (self.n_folds - 1) if self.n_folds > 1 else 1
        return self.design_effect * overlap_factor

    def _compute_mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))


@dataclass(frozen=True, eq=False)
class ClassificationMetrics(_BaseMetrics):
    """The test predictions of a classifier, and the metrics computed from them.

    Attributes
    ----------
    probabilities : ndarray of shape (n_samples, len(probability_classes))
        The predicted probabilities.
    probability_classes : ndarray of int
        The class of each column of `probabilities`, ascending. These are all classes or, if that
        would take too much memory, the most frequent ones.
    full_probabilities : SparseProbabilities or None
        The probabilities of all classes, if `probabilities` omits some.
    """

    probabilities: np.ndarray
    probability_classes: np.ndarray
    full_probabilities: SparseProbabilities | None = None

    @property
    def n_classes(self) -> int:
        return int(self.training_priors.shape[1])

    @property
    def is_correct(self) -> np.ndarray:
        return self.actual == self.predicted

    @property
    def accuracy(self) -> float:
        """The weighted fraction of correct predictions."""
        return self._compute_mean(self.is_correct)

    @property
    def accuracy_interval(self) -> tuple[float, float]:
        """The 95% Wilson interval of `accuracy`, widened for the correlation between folds."""
        effective_size = self.total_weight / self._variance_factor
        lower_bound, upper_bound = compute_wilson_interval(self.accuracy, effective_size)
        return float(lower_bound), float(upper_bound)

    @property
    def confusion(self) -> np.ndarray:
        """The weighted confusion matrix, shape (n_classes, n_classes), as [actual, predicted]."""
        return self.compute_confusion_matrix(np.arange(self.n_classes))

    def compute_confusion_matrix(self, labels: np.ndarray) -> np.ndarray:
        """Return the rows and columns of `confusion` for the class indices `labels`."""
        # All other classes map to an extra row and column, which are dropped.
        positions = np.full(self.n_classes, len(labels))
        positions[labels] = np.arange(len(labels))
        size = len(labels) + 1
        flat_indices = positions[self.actual] * size + positions[self.predicted]
        return np.bincount(flat_indices, self.weights, size**2).reshape(size, size)[:-1, :-1]

    @cached_property
    def class_totals(self) -> np.ndarray:
        """The total weight of each actual class."""
        return np.bincount(self.actual, self.weights, self.n_classes)

    @cached_property
    def predicted_totals(self) -> np.ndarray:
        """The total weight of each predicted class."""
        return np.bincount(self.predicted, self.weights, self.n_classes)

    @cached_property
    def true_positives(self) -> np.ndarray:
        """The weight of the correct predictions of each class."""
        return np.bincount(self.actual, self.weights * self.is_correct, self.n_classes)

    @property
    def recall(self) -> np.ndarray:
        """The recall of each class, shape (n_classes,). NaN for a class without test rows."""
        return self.true_positives / np.where(self.class_totals > 0, self.class_totals, np.nan)

    @property
    def precision(self) -> np.ndarray:
        """The precision of each class, shape (n_classes,). NaN for a class never predicted."""
        denominators = np.where(self.predicted_totals > 0, self.predicted_totals, np.nan)
        return self.true_positives / denominators

    def get_weights_by_score(self, target_class: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights of the positives and of the negatives at each distinct score.

        The score is the probability of `target_class` or, if that is not stored, whether the class
        is predicted. Both arrays are in descending order of score.
        """
        ranks = self._get_score_ranks(target_class)
        positives = np.bincount(ranks, self.weights * (self.actual == target_class))
        negatives = np.bincount(ranks, self.weights * (self.actual != target_class))
        return positives, negatives

    def get_probabilities(self, target_class: int) -> np.ndarray:
        """Return the probabilities of `target_class` or, if not stored, 1 where it is predicted."""
        columns = np.flatnonzero(self.probability_classes == target_class)
        if len(columns):
            return self.probabilities[:, columns[0]]
        return (self.predicted == target_class).astype(float)

    def _get_score_ranks(self, target_class: int) -> np.ndarray:
        if target_class not in self._rank_cache:
            scores = self.get_probabilities(target_class)
            self._rank_cache[target_class] = compute_dense_ranks(scores).astype(np.int32)
        return self._rank_cache[target_class]

    @cached_property
    def _rank_cache(self) -> dict[int, np.ndarray]:
        return {}

    def precompute_curves(self, target_class: int | None) -> None:
        """Fill the caches that require sorting the rows, so that the GUI thread does not block."""
        _ = self.auc
        if target_class is not None:
            self._get_score_ranks(target_class)

    def compute_class_auc(self, target_class: int) -> float:
        """Return the one-versus-rest ROC AUC of `target_class`.

        Without `has_comparable_folds`, only rows of the same fold are compared: a fold with more
        cases leaves fewer to train on, so it gets lower scores, and the pooled AUC is too low.
        """
        if self.has_comparable_folds:
            return compute_roc_area(*self.get_weights_by_score(target_class))
        ranks = self._get_score_ranks(target_class)
        shape = self.n_folds, int(ranks.max()) + 1
        cells = self.fold_indices * shape[1] + ranks
        positives, negatives = (
            np.bincount(cells, self.weights * is_included, math.prod(shape)).reshape(shape)
            for is_included in (self.actual == target_class, self.actual != target_class)
        )
        pair_weights = positives.sum(axis=1) * negatives.sum(axis=1)
        if not pair_weights.any():  # As in leave-one-out.
            return compute_roc_area(positives.sum(axis=0), negatives.sum(axis=0))
        areas = np.nan_to_num([*map(compute_roc_area, positives, negatives)])
        return float(np.average(areas, weights=pair_weights))

    @cached_property
    def auc(self) -> float:
        """The one-versus-rest ROC AUC, averaged by class weight. NaN with only one class."""
        labels = self.probability_classes[self.class_totals[self.probability_classes] > 0]
        if len(labels) < 2:
            return math.nan
        areas = [self.compute_class_auc(label) for label in labels.tolist()]
        return float(np.average(areas, weights=self.class_totals[labels]))

    def compute_cumulative_gains(self, target_class: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the cumulative gains curve of `target_class`, by descending score.

        The two arrays are the cumulative fractions of all rows and of the positives, from 0.
        """
        positives, negatives = (
            np.append(0, np.cumsum(weights)) for weights in self.get_weights_by_score(target_class)
        )
        return (positives + negatives) / self.total_weight, positives / (positives[-1] or np.nan)

    def compute_recall_at_fraction(self, target_class: int, top_fraction: float) -> float:
        """Return the recall of `target_class` in the highest-scoring `top_fraction` of the rows.

        Tied scores are interpolated linearly.
        """
        row_fractions, recalls = self.compute_cumulative_gains(target_class)
        return float(np.interp(top_fraction, row_fractions, recalls))

    def apply_probability_threshold(
        self, threshold: ProbabilityThreshold | None
    ) -> "ClassificationMetrics":
        """Return the metrics with `predicted` recomputed by `threshold`.

        They are unchanged if `threshold` is None or its class has no stored probabilities.
        """
        if threshold is None or threshold.target_class not in self.probability_classes:
            return self
        column = int(np.searchsorted(self.probability_classes, threshold.target_class))
        column_threshold = threshold._replace(target_class=column)
        predicted_columns = column_threshold.predict_labels(self.probabilities)
        return replace(self, predicted=self.probability_classes[predicted_columns])

    @property
    def baseline(self) -> "ClassificationMetrics":
        """The metrics of always predicting the majority class of the test rows."""
        return replace(
            self,
            predicted=np.full_like(self.predicted, self.class_totals.argmax()),
            probabilities=np.zeros_like(self.probabilities),
            full_probabilities=None,
        )

    @property
    def baseline_accuracy(self) -> float:
        """The accuracy of `baseline`."""
        return float(self.class_totals.max() / self.total_weight)

    def is_significantly_better_than(self, other: "ClassificationMetrics") -> bool:
        """Whether the accuracy exceeds that of `other`, by a one-sided McNemar test."""
        wins = self.weights[self.is_correct & ~other.is_correct].sum()
        losses = self.weights[~self.is_correct & other.is_correct].sum()
        return bool(wins - losses > _CRITICAL_Z * math.sqrt((wins + losses) * self.design_effect))

    @property
    def is_auc_significant(self) -> bool:
        """Whether `auc` exceeds 0.5, by a one-sided Mann-Whitney test."""
        majority_weight = self.class_totals.max()
        total_weight = self.total_weight
        if math.isnan(self.auc):
            return False
        variance = (total_weight + 1) / (12 * majority_weight * (total_weight - majority_weight))
        return bool(self.auc - 0.5 > _CRITICAL_Z * math.sqrt(variance * self._variance_factor))


class WithinLeafErrors(NamedTuple):
    """The row-level errors that are not recoverable when each sample is the mean of a leaf."""

    standard_deviation: float  # Of the rows around their leaf means.
    mae: float  # NaN if unknown.
    baseline_mae: float


@dataclass(frozen=True, eq=False)
class RegressionMetrics(_BaseMetrics):
    """The test predictions of a regressor, and the metrics computed from them.

    Attributes
    ----------
    within_leaf_errors : WithinLeafErrors or None
        Set if each sample aggregates the rows of a leaf.
    """

    within_leaf_errors: WithinLeafErrors | None = None

    def _compute_mean_square(self, scaled_values: np.ndarray) -> float:
        """Return the mean square plus the within-leaf variance, both scaled by `_scale`."""
        within_leaf_deviation = 0.0
        if self.within_leaf_errors:
            within_leaf_deviation = self.within_leaf_errors.standard_deviation / self._scale
        return self._compute_mean(scaled_values**2) + within_leaf_deviation**2

    @cached_property
    def _scale(self) -> float:
        return compute_scale(self.actual)

    @cached_property
    def _scaled_errors(self) -> np.ndarray:
        """The errors divided by `_scale`, so that their squares neither overflow nor underflow."""
        return self.predicted / self._scale - self.actual / self._scale

    @property
    def mae(self) -> float:
        """The weighted mean absolute error."""
        if self.within_leaf_errors:
            return self.within_leaf_errors.mae
        return self._compute_mean(np.abs(self._scaled_errors)) * self._scale

    @property
    def rmse(self) -> float:
        """The weighted root mean squared error."""
        return math.sqrt(self._compute_mean_square(self._scaled_errors)) * self._scale

    @property
    def r2(self) -> float:
        """The coefficient of determination. NaN if the actual values are constant."""
        actual = self.actual / self._scale
        varies_in_leaves = self.within_leaf_errors and self.within_leaf_errors.standard_deviation
        if actual.min() == actual.max() and not varies_in_leaves:
            return math.nan
        mean_squared_error = self._compute_mean_square(self._scaled_errors)
        variance = self._compute_mean_square(actual - self._compute_mean(actual))
        return 1 - mean_squared_error / variance

    @property
    def baseline(self) -> "RegressionMetrics":
        """The metrics of always predicting the mean of each fold's training rows."""
        within_leaf_errors = self.within_leaf_errors
        if within_leaf_errors:
            within_leaf_errors = within_leaf_errors._replace(mae=within_leaf_errors.baseline_mae)
        return replace(
            self,
            predicted=self.training_priors[self.fold_indices, 0],
            within_leaf_errors=within_leaf_errors,
        )

    def is_significantly_better_than(self, other: "RegressionMetrics") -> bool:
        """Whether the squared errors are below those of `other`, by a one-sided paired z test."""
        differences = other._scaled_errors**2 - self._scaled_errors**2
        mean_difference = self._compute_mean(differences)
        variance = self._compute_mean((differences - mean_difference) ** 2) / self.total_weight
        return mean_difference > _CRITICAL_Z * math.sqrt(variance * self.design_effect)


type Metrics = ClassificationMetrics | RegressionMetrics


def get_auc_or_r2(metrics: Metrics) -> float:
    """Return the AUC of classification metrics, or the R² of regression metrics."""
    return metrics.r2 if isinstance(metrics, RegressionMetrics) else metrics.auc


def apply_probability_threshold(
    metrics: Metrics | None, threshold: ProbabilityThreshold | None
) -> Metrics | None:
    """Apply `threshold` to classification metrics. Return any other `metrics` unchanged."""
    if isinstance(metrics, ClassificationMetrics):
        return metrics.apply_probability_threshold(threshold)
    return metrics


def apply_sampling_design(
    metrics: Metrics, weights_are_counts: bool, design_effects: np.ndarray | float = 1.0
) -> Metrics:
    """Return `metrics` with weights that count rows, and with its `design_effect`.

    `design_effects` holds, for each sample, the result of `compute_design_effects`.
    """
    weights = metrics.weights
    if not weights_are_counts:
        scale = 1 / weights.mean()
        weights = weights * scale
        metrics = replace(metrics, weights=weights, ignored_weight=metrics.ignored_weight * scale)
        design_effects = design_effects * weights
    return replace(metrics, design_effect=float(np.sum(weights * design_effects) / weights.sum()))
