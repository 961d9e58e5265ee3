"""Compact on skewed, mostly-zero and outlying targets."""

import numpy as np
import pytest

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.stats.outliers import find_inlier_range
from orangecontrib.infogain.data.outliers import describe_outliers
from orangecontrib.infogain.explain.node import explain_node
from orangecontrib.infogain.explain.plain_text import render_plain_text
from tests.explain.test_explanations import assert_equations_are_correct
from tests.support import load_case, make_table, set_numeric_target

LEARNER = ID3Learner("compact")


def make_amount_table(seed, row_count, sigma=1.0, zero_fraction=0.0, factor=2):
    """Build lognormal amounts that are `factor` times as large where x0 is 1."""
    rng = np.random.default_rng(seed)
    group = rng.integers(2, size=row_count)
    x = np.column_stack([group, rng.normal(size=(row_count, 10))])
    amounts = rng.lognormal(4, sigma, row_count) * np.where(group, factor, 1)
    amounts *= rng.random(row_count) >= zero_fraction
    return set_numeric_target(make_table(x, group, [2] + [0] * 10), amounts)


def get_used_names(model):
    return [variable.name for variable in model.get_used_features()]


@pytest.mark.parametrize(
    ("row_count", "sigma", "zero_fraction", "factor"),
    [(2_000, 1, 0, 2), (2_000, 1.5, 0, 2), (2_000, 1, 0.7, 2), (20_000, 1, 0.95, 10)],
)
@pytest.mark.parametrize("seed", range(2))
def test_amounts_give_only_the_true_split(seed, row_count, sigma, zero_fraction, factor):
    data = make_amount_table(seed, row_count, sigma, zero_fraction, factor)
    model = LEARNER(data)
    assert get_used_names(model) == ["x0"]
    assert min(segment.low for segment in model.segments()) > 0
    assert model(data).mean() == pytest.approx(data.Y.mean())


def test_mostly_zero_noise_gives_one_leaf():
    tables = [make_amount_table(seed, 1_000, zero_fraction=0.9, factor=1) for seed in range(10)]
    assert [LEARNER(data).leaf_count() for data in tables] == [1] * 10


def test_scattered_outliers_give_no_split():
    data = make_amount_table(0, 2_000, sigma=0.1)
    amounts = data.Y.copy()
    amounts[:20] *= np.random.default_rng(0).lognormal(4, 1, 20)
    assert get_used_names(LEARNER(set_numeric_target(data, amounts))) == ["x0"]


def test_explanation_states_when_bits_count_bands():
    fit_result = LEARNER.fit_tree(make_amount_table(0, 5_000, zero_fraction=0.9, factor=10))
    explanation = explain_node(fit_result, fit_result.build_model(""), 0)
    assert_equations_are_correct(explanation)
    assert "bands" in render_plain_text(explanation)


def test_one_outlier_moves_the_observed_mean_but_not_the_expected_one():
    data = load_case("one-outlier")
    model = ID3Learner("compact", keep_rows=["outliers"])(data)
    assert get_used_names(model) == ["plan"]
    assert model.tree.statistics.mean[1:].round().tolist() in ([617, 199], [199, 617])
    assert np.unique(model(data)) == pytest.approx([100.5, 198.8], abs=1)


def test_notice_names_the_outlier_and_both_means():
    data = load_case("one-outlier")
    learner = ID3Learner("compact", keep_rows=["outliers"])
    message = describe_outliers(learner.fit_tree(data).prepared)
    assert "One row has “revenue” of 250,000" in message
    inlier_mean = data.Y[data.Y < 250_000].mean()
    assert f"{data.Y.mean():.1f} with it and {inlier_mean:.1f} without" in message


@pytest.mark.parametrize("zero_fraction", [0, 0.95])
def test_a_long_tail_has_no_outliers(zero_fraction):
    data = make_amount_table(0, 2_000, sigma=1.5, zero_fraction=zero_fraction)
    assert describe_outliers(LEARNER.fit_tree(data).prepared) == ""


def test_inlier_range_excludes_outliers_in_both_tails_but_not_a_subpopulation():
    values = np.arange(1_000.0)
    assert find_inlier_range(np.append(values, [-1e6, 1e6, 2e6])) == (0, 999)
    assert find_inlier_range(np.append(values, [1e6] * 30)) == (0, 1e6)
