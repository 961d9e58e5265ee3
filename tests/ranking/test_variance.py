"""The share of variance, compared with an analysis of variance in pandas."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from Orange.data import Table

from orangecontrib.infogain import (
    DataError,
    InfoGainScorer,
    KeepFeatures,
    cross_validate_ranking,
    rank,
)
from orangecontrib.infogain.core.ranking.variance import find_target_limits
from orangecontrib.infogain.explain.document import Equation
from orangecontrib.infogain.explain.feature import explain_feature
from tests.support import TEST_FILES_DIRECTORY, load_table, make_table, set_numeric_target


def make_amount_table(has_missing=False, has_weights=False):
    """Build a table whose target depends on a category and a number, and not on two others."""
    rng = np.random.default_rng(0)
    row_count = 600
    x = np.column_stack(
        [
            rng.integers(2, size=row_count),
            rng.normal(size=row_count),
            rng.integers(40, size=row_count),
            rng.normal(size=row_count),
        ]
    )
    y = 1e6 + 3 * x[:, 0] + x[:, 1] + rng.normal(size=row_count)
    if has_missing:
        x[rng.random(x.shape) < 0.2] = np.nan
    weights = rng.integers(1, 5, row_count).astype(float) if has_weights else None
    return set_numeric_target(make_table(x, np.arange(row_count) % 2, [2, 0, 40, 0], 2, weights), y)


def compute_expected_shares(data, cut_points, scores_missing):
    weights = data.W if data.has_weights() else np.ones(len(data))
    sample_size = weights.sum() ** 2 / (weights**2).sum()
    y = data.Y - np.average(data.Y, weights=weights)
    shares = []
    for values, cuts in zip(data.X.T, cut_points, strict=True):
        keys = values if cuts is None else pd.cut(values, [-np.inf, *cuts, np.inf], labels=False)
        frame = pd.DataFrame({"key": keys, "weight": weights, "total": weights * y})
        groups = frame.groupby("key", dropna=not scores_missing).sum()
        between = (groups.total**2 / groups.weight).sum()
        between -= groups.total.sum() ** 2 / groups.weight.sum()
        unexplained = 1 - between / (weights @ y**2)
        shares.append(max(1 - unexplained * (sample_size - 1) / (sample_size - len(groups)), 0))
    return shares


@pytest.mark.parametrize("numeric", ["mdl", "best_split", "equal_width"])
@pytest.mark.parametrize("missing", ["spread", "separate"])
@pytest.mark.parametrize("has_weights", [False, True])
def test_share_is_the_adjusted_r_squared(numeric, missing, has_weights):
    data = make_amount_table(has_missing=True, has_weights=has_weights)
    ranking = rank(data, "variance", numeric, missing)
    expected = compute_expected_shares(data, ranking.cut_points, missing == "separate")
    assert ranking.scores == pytest.approx(expected, abs=1e-8)
    assert ranking.order[:2].tolist() == [0, 1]


def test_share_does_not_depend_on_storage_or_scale():
    data = make_amount_table()
    expected = rank(data, "variance").scores
    sparse_data = Table.from_numpy(data.domain, sp.csr_matrix(data.X), data.Y)
    assert rank(sparse_data, "variance").scores == pytest.approx(expected)
    for factor in (1e-200, 1e300):
        scaled_data = set_numeric_target(data, data.Y * factor)
        assert rank(scaled_data, "variance").scores == pytest.approx(expected)


def test_counts_equal_repeated_rows():
    data = make_amount_table(has_weights=True)
    rows = np.repeat(np.arange(len(data)), data.W.astype(int))
    repeated_data = Table.from_numpy(data.domain, data.X[rows], data.Y[rows])
    expected = rank(repeated_data, "variance").scores
    assert rank(data, "variance", weights="counts").scores == pytest.approx(expected)


def test_class_target_is_rejected_but_a_rating_is_not():
    with pytest.raises(DataError, match="needs a numeric target"):
        rank(Table("iris"), "variance")
    data = make_amount_table()
    ratings = set_numeric_target(data, 1 + 4 * data.X[:, 0])
    assert rank(ratings, "variance").scores[0] == pytest.approx(1)
    assert not rank(set_numeric_target(data, np.full(len(data), 0.5)), "variance").scores.any()


def test_one_outlier_does_not_decide_the_ranking():
    data = load_table(TEST_FILES_DIRECTORY / "cases" / "one-outlier.csv")
    ranking = rank(data, "variance")
    assert ranking.names[ranking.order[0]] == "plan"
    assert ranking.scores == pytest.approx(rank(data[data.Y < 1e5], "variance").scores, abs=0.01)


def test_amounts_among_many_zeros_are_not_outliers():
    values = np.r_[np.zeros(20_000), np.random.default_rng(0).uniform(100, 900, 50)]
    assert find_target_limits(values) == (0, values.max())


def test_selection_scorer_and_cross_validation_use_the_measure():
    data = make_amount_table()
    scores = rank(data, "variance").scores
    assert InfoGainScorer(measure="variance")(data) == pytest.approx(scores)
    assert InfoGainScorer(measure="auto")(data) == pytest.approx(scores)
    reduced_data = KeepFeatures("threshold", threshold=0.1, measure="variance")(data)
    assert reduced_data.domain.attributes == data.domain.attributes[:2]
    cv_result = cross_validate_ranking(data, measure="variance")
    assert cv_result.merit_mean == pytest.approx(scores, abs=0.02)


def test_explanation_arithmetic_gives_its_results():
    ranking = rank(make_amount_table(has_missing=True), "variance")
    for column in (0, 1):
        blocks = explain_feature(ranking, column).blocks
        _, r_squared, share = (block for block in blocks if isinstance(block, Equation))
        between, total = r_squared.steps[-1].template.replace(",", "").split(" / ")
        assert float(between) / float(total) == pytest.approx(float(r_squared.result), abs=1e-4)
        assert float(share.result) == pytest.approx(ranking.scores[column], abs=5e-4)
