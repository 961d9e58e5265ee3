"""Duplicated rows count once; rows that are equal by coincidence count separately."""

import numpy as np
import pytest
import scipy.sparse as sp
from Orange.data import ContinuousVariable, Domain, Table

from benchmarks.real_tables import CLASSIFICATION_TABLES
from orangecontrib.infogain import ID3Learner, chance_test, cross_validate_ranking, rank
from orangecontrib.infogain.data.preparation import prepare_data
from orangecontrib.infogain.pairs.pairwise import PairwiseInformation, discretize_columns
from tests.support import (
    DATASETS_DIRECTORY,
    EXAMPLES_DIRECTORY,
    duplicate_rows,
    make_noise_table,
    make_table,
    requires_datasets,
)


def count_duplicates(data):
    original_indices = prepare_data(data).structure.get_duplicate_rows()
    if original_indices is None:
        return 0
    return int((original_indices != np.arange(len(data))).sum())


def count_false_positives(noise_tables):
    """Count, per method, the tables in which it finds a significant dependence."""
    counts = {"ranker": 0, "pairs": 0, "tree": 0}
    for data in noise_tables:
        pairwise = PairwiseInformation.from_discretized(discretize_columns(data))
        counts["ranker"] += chance_test(data).significant.any()
        counts["pairs"] += pairwise.rank_pairs(False).is_significant.any()
        counts["tree"] += ID3Learner(prune=True)(data).leaf_count() > 1
    return counts


@pytest.mark.slow
def test_duplicated_noise_gives_few_false_positives():
    tables = [duplicate_rows(make_noise_table(seed, 200, 20)) for seed in range(20)]
    false_positives = count_false_positives(tables)
    assert max(false_positives.values()) <= 3, false_positives


@pytest.mark.parametrize("prune", [False, True])
def test_duplication_inflates_accuracy_only_when_rows_count_separately(prune):
    data = Table("heart_disease")
    learner = ID3Learner("cart", prune)
    original = learner.cross_validate(data)
    duplicated = learner.cross_validate(duplicate_rows(data))
    assert duplicated.accuracy == pytest.approx(original.accuracy, abs=0.01)
    assert duplicated.weights.sum() == 2 * len(data)
    assert duplicated.design_effect == 2
    separate = ID3Learner("cart", prune, copies="separate").cross_validate(duplicate_rows(data))
    assert separate.accuracy > original.accuracy + 0.04
    assert not prune or learner(duplicate_rows(data)).rules() == learner(data).rules()


def test_ranking_folds_keep_duplicate_rows_together():
    data = make_noise_table(0, 100, 4)
    original = cross_validate_ranking(data, numeric="best_split")
    duplicated = cross_validate_ranking(duplicate_rows(data), numeric="best_split")
    assert duplicated.merit_sd == pytest.approx(original.merit_sd)


@pytest.mark.parametrize("name", ["titanic", "zoo", "iris", EXAMPLES_DIRECTORY / "lamp.arff"])
def test_coincidentally_equal_rows_are_not_duplicates(name):
    assert count_duplicates(Table(str(name))) == 0


@requires_datasets
def test_public_datasets_have_no_detected_duplicates():
    paths = [DATASETS_DIRECTORY / name for name in CLASSIFICATION_TABLES]
    assert [path.name for path in paths if count_duplicates(Table(str(path)))] == []


@pytest.mark.parametrize(
    ("n_rows", "n_columns", "n_values"), [(200, 10, 2), (1000, 7, 3), (99, 1, 0)]
)
@pytest.mark.parametrize("storage", [np.array, sp.csr_matrix])
def test_duplicates_are_distinguished_from_coincidences(n_rows, n_columns, n_values, storage):
    rng = np.random.default_rng(0)
    shape = n_rows, n_columns
    x = rng.integers(n_values, size=shape) if n_values else rng.normal(size=shape)
    y = rng.integers(2, size=n_rows)
    data = make_table(storage(x.astype(float)), y, [n_values] * n_columns)
    assert count_duplicates(data) == 0
    assert count_duplicates(data[np.tile(np.arange(n_rows), 2)]) >= n_rows


def test_duplicates_with_distinct_row_numbers_are_detected():
    data = make_noise_table(0, 300, 6)[np.r_[:300, :40]]
    domain = Domain([*data.domain.attributes, ContinuousVariable("n")], data.domain.class_var)
    assert count_duplicates(Table.from_numpy(domain, np.c_[data.X, 1:341], data.Y)) == 40


def test_knn_scores_ignore_duplicate_rows():
    data = make_noise_table(0, n_rows=300, n_columns=6)
    expected = rank(data, numeric="knn").scores
    assert rank(duplicate_rows(data), numeric="knn").scores == pytest.approx(expected)


def test_rows_whose_numeric_targets_share_a_bin_are_not_duplicates():
    rng = np.random.default_rng(0)
    rows = np.r_[:400, :200]
    y = rng.normal(size=400)[rows]
    y[500:] += 1e-6
    domain = Domain([*map(ContinuousVariable, "abc")], ContinuousVariable("y"))
    assert count_duplicates(Table.from_numpy(domain, rng.normal(size=(400, 3))[rows], y)) == 100
