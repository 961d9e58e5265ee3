"""Pairwise mutual information, interactions and distances between columns."""

import math

import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain, Table
from sklearn.decomposition import FastICA
from sklearn.metrics import mutual_info_score

from orangecontrib.infogain import mutual_information, rank
from orangecontrib.infogain.pairs import pairwise
from orangecontrib.infogain.pairs.pairwise import (
    Interactions,
    PairwiseInformation,
    discretize_columns,
)
from tests.support import make_noise_table, make_table


def compute_pairwise(data):
    return PairwiseInformation.from_discretized(discretize_columns(data))


def make_numeric_table(*columns):
    domain = Domain([ContinuousVariable(f"x{index}") for index in range(len(columns))])
    return Table.from_numpy(domain, np.column_stack(columns))


@pytest.mark.parametrize(
    ("n_rows", "n_values"),
    [
        (30, [2, 3, 9, 1]),
        (4000, [2, 2, 3, 5, 7, 2, 40, 300]),
        (5000, [2, 3, 4000, 3000]),
        (400_000, [2] * 9),
    ],
)
def test_mutual_information_equals_scikit_learn_and_the_ranker(n_rows, n_values):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_values, size=(n_rows, len(n_values)))
    row_offsets = rng.integers(2, size=(n_rows, 1))
    x = (codes + row_offsets) % n_values
    data = make_table(x, (x[:, 0] + rng.integers(2, size=n_rows)) % 3, n_values, 3)
    columns = [*x.T, data.Y.astype(int)]
    expected = [[mutual_info_score(a, b) / math.log(2) for a in columns[-4:]] for b in columns]
    actual = mutual_information(data)
    assert actual[:, -4:] == pytest.approx(np.array(expected), abs=1e-9)
    assert (actual == actual.T).all()
    assert actual[:-1, -1] == pytest.approx(rank(data).scores, abs=1e-9)


def test_missing_is_a_category_and_count_weights_are_repeats():
    x = np.array([[0], [np.nan], [np.nan]])
    data = make_table(x, [0, 1, 1], [2], weights=np.array([2.0, 1, 1]))
    assert mutual_information(data, weights="counts") == pytest.approx(np.ones((2, 2)))


def test_constant_column_has_zero_information_under_extreme_weights():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = np.c_[rng.integers(300, size=20_000), np.zeros(20_000)]
        weights = 10.0 ** rng.integers(-8, 9, 20_000)
        bits = mutual_information(make_table(x, np.zeros(20_000), [300, 1], 1, weights))
        assert 0 <= bits[0, 1] <= bits[1, 1] < 1e-10


def test_a_parabola_is_dependent_though_uncorrelated():
    x = np.linspace(-1, 1, 1001)
    assert abs(np.corrcoef(x, x**2)[0, 1]) < 1e-9
    assert compute_pairwise(make_numeric_table(x, x**2)).normalized_information[0, 1] > 0.6


def test_mixed_signals_are_dependent_and_their_components_are_not():
    sources = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    mixed = sources @ np.array([[1, 0.6], [0.5, 1]])
    components = FastICA(2, random_state=0).fit_transform(mixed)
    result = compute_pairwise(make_numeric_table(*mixed.T, *components.T))
    assert result.mutual_information[0, 1] > 0.7
    assert result.is_significant[0, 1]
    assert result.mutual_information[2, 3] < 0.03
    assert not result.is_significant[2, 3]


@pytest.mark.parametrize("n_rows", [200, 2000])
def test_xor_pair_ranks_first_among_high_cardinality_noise(n_rows):
    noise = make_noise_table(0, n_rows, 50)
    rng = np.random.default_rng(1)
    pair = rng.integers(2, size=(n_rows, 2))
    y = pair[:, 0] ^ pair[:, 1] ^ (rng.random(n_rows) < 0.1)
    n_values = [len(getattr(v, "values", ())) for v in noise.domain.attributes]
    result = compute_pairwise(make_table(np.c_[noise.X, pair], y, [*n_values, 2, 2]))
    pairs = Interactions.from_pairwise(result, 52).pairs
    assert (pairs.first_indices[0], pairs.second_indices[0]) == (50, 51)
    assert pairs.is_significant.sum() == 1


def test_noise_pairs_are_not_significant():
    results = [compute_pairwise(make_noise_table(seed, 300, 40)) for seed in range(10)]
    assert sum(result.rank_pairs(False).is_significant.any() for result in results) <= 2


def test_dependent_columns_are_adjacent_and_distances_are_a_metric():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 1000))
    result = compute_pairwise(make_numeric_table(a, b, noise, a + 0.2 * noise, -b))
    positions = np.argsort(result.cluster_order)
    assert abs(positions[0] - positions[3]) == abs(positions[1] - positions[4]) == 1
    distances = result.distances
    assert distances[1, 4] == 0
    two_step_distances = distances[:, :, None] + distances[None]
    assert (distances[:, None, :] <= two_step_distances + 1e-12).all()


def test_exceeding_max_columns_raises():
    wide_table = make_numeric_table(*np.zeros((pairwise.MAX_COLUMNS + 1, 3)))
    with pytest.raises(ValueError, match=r"4,001 columns.*Info Gain Ranker"):
        mutual_information(wide_table)


def test_duplicate_rows_count_once_unless_copies_is_separate():
    data = make_noise_table(0, n_rows=200, n_columns=8)
    row_indices = np.r_[np.arange(200), np.arange(40).repeat(10)]
    duplicated = data[row_indices]
    assert mutual_information(duplicated) == pytest.approx(mutual_information(data))
    expected = mutual_info_score(duplicated.X[:, 1], duplicated.Y) / math.log(2)
    assert mutual_information(duplicated, copies="separate")[1, -1] == pytest.approx(expected)
