"""Tests of the contingency table measures and their moments under permutation."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats
from sklearn.metrics import mutual_info_score

from orangecontrib.infogain import conditional_entropy, entropy, information_gain
from orangecontrib.infogain.core.pairs.dependence import compute_expected_information
from orangecontrib.infogain.core.stats.measures import (
    compute_contingency_measures,
    compute_independence_divergence,
)

TABLE_STRATEGY = arrays(
    int, array_shapes(min_dims=2, max_dims=2, max_side=5), elements=st.integers(0, 50)
)


def test_measures_match_textbook_values():
    entropies = [round(entropy(counts), 3) for counts in ([13, 7], [7, 1], [6, 6])]
    assert entropies == [0.934, 0.544, 1.0]
    assert round(information_gain([[7, 1], [6, 6]]), 3) == 0.117
    assert round(conditional_entropy([[7, 1], [6, 6]]), 3) == 0.817
    assert round(entropy([10, 90]), 3) == round(entropy([0.1, 0.9]), 3) == 0.469


@pytest.mark.parametrize("table", [[[5, 0]], [[0, 0]], [[1, 2, 4], [3, 6, 12], [7, 14, 28]]])
def test_zero_gain_is_exactly_positive_zero(table):
    assert repr(information_gain(table)) == "0.0"


@pytest.mark.parametrize("counts", [[-1, 2], [1, math.nan], [math.inf], [[1, 2]]])
def test_invalid_counts_raise_value_error(counts):
    with pytest.raises(ValueError, match=r"[Cc]ount"):
        entropy(counts)


def test_ragged_table_raises_value_error():
    with pytest.raises(ValueError, match="a row per group"):
        information_gain([[7, 1], [6]])


@given(TABLE_STRATEGY.filter(np.any))
def test_information_gain_equals_mutual_information(table):
    expected = mutual_info_score(None, None, contingency=table) / math.log(2)
    assert information_gain(table) == pytest.approx(expected, abs=1e-9)
    assert information_gain(table.T) == pytest.approx(expected, abs=1e-9)
    assert compute_independence_divergence(table) == pytest.approx(expected, abs=1e-9)


def generate_permuted_tables(groups, labels):
    for permuted_labels in itertools.permutations(labels):
        yield stats.contingency.crosstab(groups, permuted_labels).count


def test_null_moments_match_exhaustive_permutation():
    tables = list(generate_permuted_tables([0, 0, 0, 1, 1, 2, 2], [0, 0, 0, 0, 1, 1, 2]))
    offsets = 3 * np.arange(len(tables) + 1)
    measures = compute_contingency_measures(np.vstack(tables), offsets)
    assert measures.null_mean[0] == pytest.approx(measures.chi_squared.mean())
    assert measures.null_variance[0] == pytest.approx(measures.chi_squared.var())
    marginals = [tables[0].sum(axis=1), tables[0].sum(axis=0)]
    mean_gain = measures.info_gain.mean()
    assert compute_expected_information(marginals)[0, 1] == pytest.approx(mean_gain)


@pytest.mark.parametrize(
    ("n_rows", "cardinalities"), [(2000, (90, 10)), (50_000, (4, 3)), (5000, (2, 400))]
)
def test_expected_information_matches_monte_carlo_mean(n_rows, cardinalities):
    rng = np.random.default_rng(0)
    marginals = [np.bincount(rng.integers(size, size=n_rows)) for size in cardinalities]
    random_tables = stats.random_table(*marginals).rvs(400, random_state=rng)
    mean_gain = np.mean([information_gain(table) for table in random_tables])
    assert compute_expected_information(marginals)[0, 1] == pytest.approx(mean_gain, rel=0.06)
