"""Per-group rates, means and their charts, compared with pandas and SciPy."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from scipy.stats import binomtest

from orangecontrib.infogain import rank
from orangecontrib.infogain.explain.group_chart import build_feature_chart
from orangecontrib.infogain.formatting.thresholds import format_range_labels
from orangecontrib.infogain.formatting.values import format_score
from orangecontrib.infogain.ranking.group_summary import GroupSummary
from tests.support import (
    DATASETS_DIRECTORY,
    TEST_FILES_DIRECTORY,
    load_churn,
    load_table,
    make_table,
    requires_datasets,
)


def build_group_summary(data, name=None):
    ranking = rank(data)
    return GroupSummary(ranking, ranking.prepared.resolve_target_class(name))


@pytest.mark.parametrize("name", ["contract", "income", "support_calls", "city"])
def test_chart_has_the_rate_size_and_interval_of_each_group(name):
    data = load_churn()
    column = data.domain.index(name)
    chart = build_feature_chart(build_group_summary(data), column)
    estimates = chart.estimates
    assert estimates.weight.sum() == len(data)
    assert chart.overall_value == pytest.approx(data.Y.mean())
    assert estimates.weight @ estimates.estimate == pytest.approx(data.Y.sum())
    intervals = zip(estimates.lower_bound, estimates.upper_bound, strict=True)
    for size, rate, interval in zip(estimates.weight, estimates.estimate, intervals, strict=True):
        expected = binomtest(round(size * rate), round(size)).proportion_ci(method="wilson")
        assert interval == pytest.approx((expected.low, expected.high))
    if name == "contract":
        rates = pd.Series(data.Y).groupby(data.X[:, column]).mean().sort_values(ascending=False)
        assert estimates.estimate == pytest.approx(rates.to_numpy())
        assert chart.bar_labels == [data.domain[name].values[int(code)] for code in rates.index]


def test_tiny_group_is_never_reported_as_highest():
    x = np.repeat([0, 1, 2], [4, 300, 300])
    y = np.r_[[1] * 4, np.arange(300) < 120, np.arange(300) < 30]
    summary = build_group_summary(make_table(x[:, None], y, [3]))
    assert summary.format_leading_group(0) == "v1: 40%"
    assert summary.format_group_range(0) == "from 10% (v2) to 40% (v1)"


def test_regression_chart_has_means_and_quartiles():
    data = Table("housing")
    summary = build_group_summary(data)
    column = data.domain.index("RM")
    estimates = build_feature_chart(summary, column).estimates
    bin_indices = np.searchsorted(summary.ranking.cut_points[column], data.X[:, column])
    groups = pd.Series(data.Y).groupby(bin_indices)
    assert estimates.estimate == pytest.approx(groups.mean().to_numpy())
    for quantile, bounds in ((0.25, estimates.lower_bound), (0.75, estimates.upper_bound)):
        expected = [np.quantile(y, quantile, method="inverted_cdf") for _, y in groups]
        assert bounds.tolist() == expected
    assert summary.format_leading_group(column).endswith(f": {groups.mean().max():.2f}")


def test_target_class_is_resolved_by_name_or_default():
    iris = rank(Table("iris")).prepared
    churn = rank(load_churn()).prepared
    class_indices = [churn.resolve_target_class(name) for name in (None, "", "0", "absent")]
    assert class_indices == [1, None, 0, 1]
    assert [iris.resolve_target_class(name) for name in (None, "Iris-virginica")] == [None, 2]
    assert rank(load_churn()[:50]).prepared.resolve_target_class(None) is None


def test_range_labels_and_extreme_scores_are_formatted_without_exponents():
    variable = load_churn().domain["tenure"]
    integer_labels = format_range_labels(variable, [3.5, 4.5, 9.5], True)
    assert integer_labels == ["up to 3", "4", "5 to 9", "10 or more"]
    assert format_range_labels(variable, [0.25, 2], False) == ["up to 0.25", "0.25 to 2", "over 2"]
    formatted_scores = [format_score(score) for score in (5.3e-5, 2e-9, 3.2e9)]
    assert formatted_scores == ["0.000053", "<0.000001", "3,200,000,000"]


@requires_datasets
def test_telco_chart_shows_churn_rate_by_contract():
    data = load_table(DATASETS_DIRECTORY / "business" / "telco.csv", "Churn")
    summary = build_group_summary(data)
    chart = build_feature_chart(summary, summary.ranking.order[0])
    assert dict(zip(chart.bar_labels, chart.value_labels, strict=True)) == {
        "Month-to-month": "43%",
        "One year": "11%",
        "Two year": "3%",
    }


def test_small_group_is_quoted_only_if_it_holds_many_of_the_cases():
    x = np.repeat([0, 1, 2], [50, 10_000, 10_000])
    for rate, expected in ((0.4, "v1: 40%"), (0.01, "v0: 100%")):
        y = np.r_[np.ones(50), np.arange(10_000) < rate * 10_000, np.zeros(10_000)]
        summary = build_group_summary(make_table(x[:, None], y, [3]))
        assert summary.format_leading_group(0) == expected


def test_finely_cut_column_is_quoted_in_wide_ranges():
    rng = np.random.default_rng(0)
    prices = rng.integers(200, size=20_000)
    y = rng.random(len(prices)) < rng.choice([0.02, 0.4, 0.98], 200)[prices]
    summary = build_group_summary(make_table(prices[:, None], y, [0]))
    assert len(summary.ranking.cut_points[0]) > 50
    estimates = build_feature_chart(summary, 0).estimates
    groups = pd.Series(y).groupby(
        np.searchsorted(summary.ranking.merged_bins.bins.cut_points, prices)
    )
    assert estimates.weight.tolist() == groups.size().tolist()
    assert estimates.estimate == pytest.approx(groups.mean().to_numpy())
    assert estimates.weight.min() >= 200
    assert summary.format_leading_group(0).endswith(f": {groups.mean().max():.0%}")


def test_rare_rates_are_told_apart():
    y = np.r_[np.arange(10_000) < 45, np.arange(10_000) < 5]
    summary = build_group_summary(make_table(np.repeat([0, 1], 10_000)[:, None], y, [2]))
    assert summary.format_group_range(0) == "from 0.05% (v1) to 0.45% (v0)"
    assert summary.overall_summary.startswith("0.25% of 20,000 rows")


def test_importance_weights_change_neither_the_rows_nor_the_interval_of_a_stratum():
    x = np.repeat([0, 1], [100, 1_900])
    y = np.r_[np.arange(100) < 60, np.arange(1_900) < 190]
    data = make_table(x[:, None], y, [2], 2, np.where(x == 0, 5.0, 1.0))
    chart = build_feature_chart(build_group_summary(data), 0)
    expected = binomtest(60, 100).proportion_ci(method="wilson")
    assert chart.row_counts.tolist() == [100, 1_900]
    assert chart.estimates.lower_bound[0] == pytest.approx(expected.low)


def test_interval_counts_customers_and_rows_count_rows():
    data = load_table(TEST_FILES_DIRECTORY / "cases" / "repeated-customers.csv")
    chart = build_feature_chart(build_group_summary(data), data.domain.index("region"))
    assert chart.row_counts.sum() == len(data)
    customer_count = round(chart.row_counts[0] / 12)
    test = binomtest(round(chart.estimates.estimate[0] * customer_count), customer_count)
    assert chart.estimates.lower_bound[0] == pytest.approx(test.proportion_ci(method="wilson").low)
