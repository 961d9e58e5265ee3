"""Measures how much worse a tree does on later rows than on rows drawn at random."""

import hashlib
import math
from dataclasses import replace
from threading import Lock
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from ..data.dataset import Dataset
from ..data.folds import Folds
from ..data.units import Units, compute_design_effects, weight_by_evidence
from ..runtime.parallel import ProgressCallback, ignore_progress, map_parallel
from ..tree.compact.grower import CompactGrower
from ..tree.methods import TreeParams
from ..tree.predict import predict
from ..tree.statistics import compute_scale
from ..tree.summary import estimate_expected_values
from .cross_validation import FoldPredictions, compute_metrics
from .level_drift import estimate_level_drift
from .metrics import Metrics, RegressionMetrics, get_auc_or_r2

#: The periods that are tested start at these quantiles of the time.
PERIOD_QUANTILES = np.arange(5, 10) / 10
#: The comparison uses a sample of at most this many rows, and fewer if they are very wide.
_MAX_ROWS = 6_000
_MAX_ELEMENTS = 2_000_000
#: Later rows are clearly worse if the squared error rises by this many standard errors, and by
#: this fraction of the target's variance or of the part of it that the tree explains.
_MIN_Z_SCORE = 2.5
_MIN_VARIANCE_FRACTION = 0.05
_MIN_EXPLAINED_FRACTION = 0.15
#: Once the target's level is known to drift, this lower z-score replaces `_MIN_Z_SCORE`.
_MIN_Z_SCORE_WITH_DRIFT = 0.5


class TimeComparison(NamedTuple):
    """The quality of Compact trees on the later half of the rows, tested in two ways.

    Attributes
    ----------
    later_quality : float
        AUC, or R² for a numeric target, of trees that were fitted to earlier rows only.
    random_quality : float
        The same for trees that were fitted to as many rows from any time.
    is_clearly_worse : bool
    """

    later_quality: float
    random_quality: float
    is_clearly_worse: bool


def compare_later_rows(
    dataset: Dataset,
    times: np.ndarray,
    units: Units | None,
    progress: ProgressCallback = ignore_progress,
) -> TimeComparison | None:
    """Test on later rows and on random rows; return None if `times` has too few periods."""
    rows = dataset.row_indices
    max_rows = min(_MAX_ROWS, max(_MAX_ELEMENTS // max(dataset.features.n_columns, 1), 500))
    if len(rows) > max_rows:
        rows = np.sort(np.random.default_rng(0).choice(rows, max_rows, replace=False))
    if np.isnan(times[rows]).all():
        return None
    sample = replace(
        dataset,
        features=dataset.features.take_rows(rows),
        labels=dataset.labels[rows],
        weights=dataset.weights[rows],
        target_values=None if dataset.target_values is None else dataset.target_values[rows],
    )
    return _compare_on_sample(sample, times[rows], units and units.take_rows(rows), progress)


def _hash_sample(
    sample: Dataset, times: np.ndarray, units: Units | None, _progress: ProgressCallback
) -> bytes:
    features = sample.features
    digest = hashlib.sha256()
    for values in (
        *features.matrix,
        features.n_values,
        sample.is_excluded,
        sample.target,
        sample.n_classes,
        sample.weights,
        sample.weights_are_counts,
        times,
        *(units or ()),
    ):
        digest.update(np.ascontiguousarray(values))
    return digest.digest()


# A fit and its cross-validation call this with the same rows.
@cached(LRUCache(8), key=_hash_sample, lock=Lock())
def _compare_on_sample(
    sample: Dataset, times: np.ndarray, units: Units | None, progress: ProgressCallback
) -> TimeComparison | None:
    folds = Folds.from_times(sample, times, PERIOD_QUANTILES, units)
    later_splits = [
        (folds.get_training_weights(fold) > 0, folds.get_test_weights(fold) > 0)
        for fold in folds.usable_folds
        if folds.get_test_weights(fold).any()
    ]
    if not later_splits:
        return None
    # The random splits test the same rows, and have training sets of the same sizes.
    is_tested = np.any([is_test for _, is_test in later_splits], axis=0)
    unit_indices = np.arange(len(times)) if units is None else units.indices
    rng = np.random.default_rng(0)
    random_folds = rng.integers(len(PERIOD_QUANTILES), size=len(times))[unit_indices]
    priorities = rng.random(len(times))[unit_indices]
    random_splits = []
    for fold in np.unique(random_folds[is_tested]).tolist():
        is_other = random_folds != fold
        training_size = later_splits[fold % len(later_splits)][0].sum()
        is_training = is_other & (priorities * is_other.sum() <= training_size)
        if not is_training.any():
            return None
        random_splits.append((is_training, is_tested & ~is_other))

    def predict_split(split: tuple[np.ndarray, np.ndarray]) -> FoldPredictions:
        is_training, is_test = split
        training = weight_by_evidence(sample.replace_weights(sample.weights * is_training), units)
        grower = CompactGrower(training, TreeParams(preset="compact"), ignore_progress)
        tree = estimate_expected_values(grower.fit(training, depth=0))
        test_indices = np.flatnonzero(is_test)
        prediction = predict(tree, sample.features.take_rows(test_indices))
        return FoldPredictions(
            row_indices=test_indices,
            weights=sample.weights[test_indices],
            predicted_labels=prediction.labels.astype(int),
            outputs=prediction.probabilities,
            training_prior=tree.statistics.root_value,
        )

    predictions = map_parallel(predict_split, later_splits + random_splits, progress)
    is_regression = sample.target_values is not None
    later = compute_metrics(predictions[: len(later_splits)], sample.target, is_regression)
    random = compute_metrics(predictions[len(later_splits) :], sample.target, is_regression)
    assert later is not None and random is not None
    later = replace(later, has_comparable_folds=False)
    design_effects = compute_design_effects(sample, units)[is_tested]
    drift = estimate_level_drift(sample, times, units)
    has_drift = drift is not None and drift.is_likely
    min_z_score = _MIN_Z_SCORE_WITH_DRIFT if has_drift else _MIN_Z_SCORE
    return TimeComparison(
        later_quality=get_auc_or_r2(later),
        random_quality=get_auc_or_r2(random),
        is_clearly_worse=_is_clearly_worse(
            later, random, float(design_effects.mean()), min_z_score
        ),
    )


def _compute_squared_errors(metrics: Metrics) -> tuple[np.ndarray, float]:
    """Return each sample's squared error, in row order, and the variance of the target."""
    if isinstance(metrics, RegressionMetrics):
        scale = compute_scale(metrics.actual)
        actual = metrics.actual[:, None] / scale
        outputs = metrics.predicted[:, None] / scale
    else:
        actual = metrics.actual[:, None] == metrics.probability_classes
        outputs = metrics.probabilities
    errors = np.sum((outputs - actual) ** 2, axis=1)
    return errors[np.argsort(metrics.row_indices)], float(actual.var(axis=0).sum())


def _is_clearly_worse(
    later: Metrics, random: Metrics, design_effect: float, min_z_score: float
) -> bool:
    later_errors, variance = _compute_squared_errors(later)
    random_errors, _ = _compute_squared_errors(random)
    differences = later_errors - random_errors
    standard_error = differences.std() * math.sqrt(design_effect / len(differences))
    explained_variance = abs(variance - random_errors.mean())
    min_effect = min(
        _MIN_VARIANCE_FRACTION * variance, _MIN_EXPLAINED_FRACTION * explained_variance
    )
    return bool(differences.mean() > max(min_z_score * standard_error, min_effect))
