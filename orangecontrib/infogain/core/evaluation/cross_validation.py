"""Fits a model on each fold, and combines the folds' test predictions into metrics."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Features
from ..data.folds import Folds
from ..runtime.kernels import repeat_jobs
from ..runtime.parallel import ProgressCallback, ignore_progress, map_parallel, scale_progress
from ..tree.predict import Prediction
from ..tree.statistics import ClassCounts, NodeStatistics, RegressionStatistics
from ..tree.structure import Tree
from .metrics import ClassificationMetrics, Metrics, RegressionMetrics, WithinLeafErrors
from .probabilities import SparseProbabilities

#: Above this many probabilities (rows times classes), only those of the most frequent classes, at
#: least `_MIN_PROBABILITY_CLASSES` of them, are stored densely.
_MAX_PROBABILITIES = 10_000_000
_MIN_PROBABILITY_CLASSES = 20


class FoldPredictions(NamedTuple):
    """The predictions of one model for its test rows."""

    row_indices: np.ndarray
    weights: np.ndarray
    predicted_labels: np.ndarray
    outputs: np.ndarray  # As in `ModelOutputs`.
    training_prior: np.ndarray  # As `ModelOutputs.prior`.
    ignored_weight: float = 0.0  # The weight of the rows skipped because their target is missing.


class ModelOutputs(NamedTuple):
    """The predictions of any model.

    Attributes
    ----------
    labels : ndarray of shape (n_rows,)
        The predicted class indices.
    outputs : ndarray of shape (n_rows, n_classes) or (n_rows, 1)
        The class probabilities, or the predicted target values.
    prior : ndarray of shape (n_classes,) or (1,)
        The class weights, or the target mean, of the training rows.
    """

    labels: np.ndarray
    outputs: np.ndarray
    prior: np.ndarray

    @classmethod
    def from_tree_prediction(cls, tree: Tree, prediction: Prediction) -> "ModelOutputs":
        """Create the outputs from a `prediction` of `tree`."""
        return cls(
            labels=prediction.labels.astype(int),
            outputs=prediction.probabilities,
            prior=tree.statistics.root_value,
        )


class FittedFold(NamedTuple):
    """The models of every size that were fitted on one fold's training rows, and its test rows."""

    size_path: Any  # Opaque to everything but the estimator that created it.
    test_features: Features
    test_indices: np.ndarray
    test_weights: np.ndarray
    #: Maps the models' class indices to the table's, if the training rows may lack some classes.
    class_indices: np.ndarray | None = None
    ignored_weight: float = 0.0

    def predict_test_rows(
        self, predict: Callable[[Any, Features], ModelOutputs], n_classes: int
    ) -> FoldPredictions:
        """Call `predict(size_path, test_features)`, and map the result to the table's classes."""
        model_outputs = predict(self.size_path, self.test_features)
        predictions = FoldPredictions(
            row_indices=self.test_indices,
            weights=self.test_weights,
            predicted_labels=model_outputs.labels,
            outputs=model_outputs.outputs,
            training_prior=model_outputs.prior,
            ignored_weight=self.ignored_weight,
        )
        if self.class_indices is None:
            return predictions
        outputs = np.zeros((len(self.test_indices), n_classes))
        outputs[:, self.class_indices] = predictions.outputs
        training_prior = np.zeros(n_classes)
        training_prior[self.class_indices] = predictions.training_prior
        return predictions._replace(
            predicted_labels=self.class_indices[predictions.predicted_labels],
            outputs=outputs,
            training_prior=training_prior,
        )


#: Fits one fold. The arguments are the training weights, the test weights and a progress callback.
type FoldFitter = Callable[[np.ndarray, np.ndarray, ProgressCallback], FittedFold]


def fit_folds(
    fitter: FoldFitter,
    folds: Folds,
    progress: ProgressCallback = ignore_progress,
    parallel: bool = False,
) -> Iterable[FittedFold]:
    """Call `fitter` on each fold that has both training and test rows.

    By default the folds are fitted lazily, one at a time. Set `parallel` to fit them concurrently,
    if one fold is too small to occupy all threads.
    """
    usable_folds = [fold for fold in folds.usable_folds if folds.get_test_weights(fold).any()]
    n_folds = len(usable_folds)

    def fit_fold(index: int, fold_progress: ProgressCallback = ignore_progress) -> FittedFold:
        fold = usable_folds[index]
        with repeat_jobs(n_folds):
            fitted_fold = fitter(
                folds.get_training_weights(fold), folds.get_test_weights(fold), fold_progress
            )
        # The entire ignored weight is attributed to the first fold.
        return fitted_fold._replace(ignored_weight=0.0 if index else folds.ignored_weight)

    if parallel:
        return map_parallel(fit_fold, range(n_folds), progress)
    fraction = 1 / max(n_folds, 1)
    return (
        fit_fold(index, scale_progress(progress, index * fraction, (index + 1) * fraction))
        for index in range(n_folds)
    )


def compute_metrics(
    fold_predictions: Iterable[FoldPredictions],
    target: np.ndarray,
    is_regression: bool,
    leakage_reason: str = "",
) -> Metrics | None:
    """Concatenate `fold_predictions` into metrics, or return None if there are no test rows.

    `target` holds the class index or the target value of each row of the table.
    """
    folds: list[FoldPredictions] = []
    sparse_outputs: list[SparseProbabilities] = []
    stored_columns = np.zeros(1, int)
    for fold in fold_predictions:
        if not (folds or is_regression):
            max_classes = max(_MAX_PROBABILITIES // max(len(target), 1), _MIN_PROBABILITY_CLASSES)
            stored_columns = np.sort(np.argsort(-fold.training_prior, kind="stable")[:max_classes])
        if len(stored_columns) < fold.outputs.shape[1]:
            sparse_outputs.append(SparseProbabilities.from_dense(fold.outputs))
        folds.append(fold._replace(outputs=fold.outputs[:, stored_columns]))
    fold_sizes = [len(fold.row_indices) for fold in folds]
    if not sum(fold_sizes):
        return None
    row_indices = np.concatenate([fold.row_indices for fold in folds])
    weights = np.concatenate([fold.weights for fold in folds])
    outputs = np.concatenate([fold.outputs for fold in folds])
    fold_indices = np.repeat(np.arange(len(folds)), fold_sizes)
    training_priors = np.array([fold.training_prior for fold in folds])
    ignored_weight = sum(fold.ignored_weight for fold in folds)
    if is_regression:
        return RegressionMetrics(
            row_indices=row_indices,
            weights=weights,
            actual=target[row_indices],
            predicted=outputs[:, 0],
            fold_indices=fold_indices,
            training_priors=training_priors,
            leakage_reason=leakage_reason,
            ignored_weight=ignored_weight,
        )
    return ClassificationMetrics(
        row_indices=row_indices,
        weights=weights,
        actual=target[row_indices].astype(int),
        predicted=np.concatenate([fold.predicted_labels for fold in folds]),
        fold_indices=fold_indices,
        training_priors=training_priors,
        leakage_reason=leakage_reason,
        ignored_weight=ignored_weight,
        probabilities=outputs,
        probability_classes=stored_columns,
        full_probabilities=SparseProbabilities.from_parts(sparse_outputs),
    )


def compute_metrics_from_statistics(
    tree: Tree, statistics: NodeStatistics, absolute_errors: np.ndarray | None, baseline_mae: float
) -> Metrics | None:
    """Compute metrics for test rows that are available only as per-node aggregates.

    Each sample of the result is a leaf or a (leaf, class) pair, so its `row_indices` do not refer
    to table rows.

    Parameters
    ----------
    tree : Tree
    statistics : NodeStatistics
        The statistics of the test rows at each node.
    absolute_errors : ndarray of shape (n_nodes,) or None
        Regression only: the sum of the absolute errors at each node, if it is known.
    baseline_mae : float
        Regression only: the mean absolute error of predicting the training mean.
    """
    leaves = np.flatnonzero(tree.is_leaf & (statistics.weight > 0))
    node_outputs = tree.node_values[tree.prediction_node]
    if isinstance(statistics, ClassCounts):
        leaf_counts = statistics.sums[leaves].tocoo()
        leaves = leaves[leaf_counts.row]
        weights = leaf_counts.data
        actual = leaf_counts.col
    else:
        weights = statistics.weight[leaves]
        actual = statistics.mean[leaves]
    predictions = FoldPredictions(
        row_indices=np.arange(len(leaves)),
        weights=weights,
        predicted_labels=tree.predicted_class[leaves],
        outputs=node_outputs[leaves].toarray(),
        training_prior=tree.statistics.root_value,
    )
    metrics = compute_metrics([predictions], actual, isinstance(statistics, RegressionStatistics))
    if not isinstance(metrics, RegressionMetrics):
        return metrics
    mae = math.nan
    if absolute_errors is not None:
        mae = absolute_errors[leaves].sum() / metrics.total_weight
    within_leaf_variance = statistics.impurity_sums[leaves].sum() / metrics.total_weight
    within_leaf_errors = WithinLeafErrors(
        standard_deviation=math.sqrt(within_leaf_variance), mae=mae, baseline_mae=baseline_mae
    )
    return replace(metrics, within_leaf_errors=within_leaf_errors)
