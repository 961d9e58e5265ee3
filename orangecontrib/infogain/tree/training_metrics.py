"""The metrics of a fit's trees on their own training rows."""

from ..core.evaluation.cross_validation import FittedFold, compute_metrics
from ..core.evaluation.metrics import Metrics
from .estimator import FoldTrees, TreeEstimator
from .fit_result import FitResult


def compute_training_metrics(fit_result: FitResult, estimator: TreeEstimator) -> Metrics | None:
    """Evaluate the tree of the size that `estimator` requests, without refitting it."""
    dataset = fit_result.prepared.dataset
    units = fit_result.prepared.structure.get_units()
    row_indices = dataset.row_indices
    features = dataset.features
    if len(row_indices) < features.n_rows:
        features = features.take_rows(row_indices)
    fold = FittedFold(
        size_path=FoldTrees(size_path=fit_result.size_path, dataset=dataset, units=units),
        test_features=features,
        test_indices=row_indices,
        test_weights=dataset.weights[row_indices],
    )
    predictions = fold.predict_test_rows(estimator.predict, dataset.n_classes)
    return compute_metrics([predictions], dataset.target, dataset.target_values is not None)
