"""Tests of the classification metrics, with scikit-learn and SciPy as references."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix, roc_auc_score

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.stats.confidence_intervals import compute_wilson_interval
from tests.support import make_random_table, make_table


@pytest.mark.parametrize("seed", range(4))
def test_auc_and_confusion_matrix_match_scikit_learn(seed):
    data = make_random_table(seed, with_weights=seed % 2, n_rows=150)
    metrics = ID3Learner("c45").cross_validate(data)
    scores = metrics.probabilities.round(12)
    expected_auc = roc_auc_score(
        metrics.actual,
        scores[:, 1] if scores.shape[1] == 2 else scores,
        multi_class="ovr",
        average="weighted",
        sample_weight=metrics.weights,
    )
    assert metrics.auc == pytest.approx(expected_auc)
    expected_confusion = confusion_matrix(
        metrics.actual, metrics.predicted, sample_weight=metrics.weights
    )
    assert metrics.confusion == pytest.approx(expected_confusion)


@pytest.mark.parametrize(("n_successes", "n_trials"), [(0, 5), (12, 14), (14, 14), (300, 1000)])
def test_wilson_interval_matches_scipy(n_successes, n_trials):
    expected_interval = binomtest(n_successes, n_trials).proportion_ci(method="wilson")
    assert compute_wilson_interval(n_successes / n_trials, n_trials) == pytest.approx(
        expected_interval
    )


@pytest.mark.slow
def test_accuracy_interval_has_95_percent_coverage_on_small_datasets():
    rng = np.random.default_rng(0)
    n_covered = 0
    for _ in range(200):  # The labels are random, so the true accuracy is 0.5.
        data = make_table(rng.integers(3, size=(14, 4)), rng.integers(2, size=14), [3] * 4)
        lower_bound, upper_bound = ID3Learner().cross_validate(data).accuracy_interval
        n_covered += lower_bound <= 0.5 <= upper_bound
    assert n_covered >= 190
