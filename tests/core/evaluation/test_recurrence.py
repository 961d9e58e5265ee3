"""Tests of the count of cross-validation trees in which a segment recurs."""

import numpy as np
import pytest

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.evaluation.recurrence import compute_recurrence
from tests.support import make_table


def make_one_segment_table(seed):
    """Build 1,000 rows whose rate is 80% where x0 > 1 and 20% elsewhere, with 7 noise columns."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1000, 8))
    y = rng.random(len(x)) < np.where(x[:, 0] > 1, 0.8, 0.2)
    return make_table(x, y, [0] * 8)


def fit_fold_models(learner, data):
    return [learner(data[np.arange(len(data)) % 10 != fold]) for fold in range(10)]


def count_recurrences(model, fold_models, data):
    fold_trees = [fold_model.tree for fold_model in fold_models]
    features = model.extract_features(data)
    return compute_recurrence(model.tree, fold_trees, features, np.arange(len(data)))


@pytest.mark.parametrize("seed", range(3))
def test_true_segment_recurs_in_every_fold_and_noise_segments_in_few(seed):
    data = make_one_segment_table(seed)
    learner = ID3Learner("compact")
    model = learner(data)
    recurrence = count_recurrences(model, fit_fold_models(learner, data), data)
    assert recurrence.n_folds == 10
    assert recurrence.fold_counts[model.segments("c1")[0].leaf] == 10

    learner = ID3Learner("cart", max_leaves=20)
    model = learner(data)
    recurrence = count_recurrences(model, fit_fold_models(learner, data), data)
    assert np.median(recurrence.fold_counts[model.tree.is_leaf]) < 5


def test_counts_equal_those_of_comparing_all_pairs_of_row_sets():
    data = make_one_segment_table(0)
    learner = ID3Learner("cart", max_leaves=15)
    model = learner(data)
    fold_models = fit_fold_models(learner, data)
    features = model.extract_features(data)
    expected = np.zeros(len(model.tree), int)
    for fold_model in fold_models:
        node_rows = [
            set(fold_model.find_rows_in_nodes([node], features))
            for node in range(1, len(fold_model.tree))
        ]
        for leaf in np.flatnonzero(model.tree.is_leaf):
            rows = set(model.find_rows_in_nodes([leaf], features))
            expected[leaf] += any(
                len(rows & other) / len(rows | other) > 0.5 for other in node_rows
            )
    assert len(set(expected)) > 3
    np.testing.assert_array_equal(count_recurrences(model, fold_models, data).fold_counts, expected)


def test_fold_tree_without_splits_matches_no_segment():
    data = make_one_segment_table(0)
    fold_model = ID3Learner("compact", leaves=1)(data)
    assert not count_recurrences(ID3Learner("compact")(data), [fold_model], data).fold_counts.any()
