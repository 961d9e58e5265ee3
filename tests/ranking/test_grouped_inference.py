"""Tests of the chance test, the column notes and the pairs on tables with dependent rows."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table
from scipy.special import expit

from benchmarks.simulations import Rows, build_table
from orangecontrib.infogain import chance_test, open_source, rank
from orangecontrib.infogain.core.binning import discretization
from orangecontrib.infogain.core.ranking import permutation
from orangecontrib.infogain.pairs.pairwise import (
    Interactions,
    PairwiseInformation,
    discretize_columns,
)
from orangecontrib.infogain.ranking.column_diagnostics import ColumnDiagnostics
from tests.support import load_case, make_table, set_weights


@pytest.fixture(autouse=True)
def _minimum_permutations(monkeypatch):
    monkeypatch.setattr(permutation, "MAX_PERMUTATIONS", permutation.MIN_PERMUTATIONS)


def draw_customers(seed, target_type, plan_effect=0.0, web_effect=0.0, customer_count=150):
    """Draw customers with 1 to 25 rows. `plan` is constant per customer, and `web` is not."""
    rng = np.random.default_rng(seed)
    customers = np.arange(customer_count).repeat(rng.choice([1, 3, 5, 12, 25], customer_count))
    row_count = len(customers)
    features = {
        "plan": (rng.random(customer_count) < 0.5)[customers],
        "web": rng.random(row_count) < 0.5,
        "area": rng.integers(6, size=customer_count, dtype=np.uint8)[customers],
        "income": rng.normal(size=customer_count)[customers],
        "usage": rng.normal(size=customer_count)[customers] + rng.normal(size=row_count),
        "customer_id": customers,
    }
    scores = plan_effect * (features["plan"] - 0.5) + web_effect * (features["web"] - 0.5)
    random_effects = 1.5 * rng.normal(size=customer_count)[customers]
    y = {
        "constant": rng.random(customer_count)[customers] < expit(scores),
        "correlated": rng.random(row_count) < expit(scores + random_effects),
        "numeric": scores + random_effects + rng.normal(size=row_count),
    }[target_type]
    return build_table(Rows(features, y, y))


@pytest.mark.parametrize("target_type", ["constant", "correlated"])
def test_grouped_noise_is_seldom_significant(target_type):
    tables = [draw_customers(seed, target_type) for seed in range(40)]
    assert sum(chance_test(table).significant.any() for table in tables) <= 5
    assert chance_test(tables[0], group_column=None).significant.any()


def test_customer_level_and_row_level_drivers_are_significant():
    data = draw_customers(0, "correlated", plan_effect=1.5, web_effect=0.7)
    assert chance_test(data).significant.nonzero()[0].tolist() == [0, 1]


def test_subsample_of_long_table_keeps_units_whole(monkeypatch):
    monkeypatch.setattr(permutation, "_SUBSAMPLE_ROWS", 1500)
    monkeypatch.setattr(permutation, "_MIN_SUBSAMPLE_UNITS", 100)
    tables = [draw_customers(seed, "constant", 1.5, customer_count=600) for seed in range(15)]
    significant = np.array([chance_test(table).significant for table in tables])
    assert significant[:, 0].all()
    assert significant[:, 1:].any(axis=1).sum() <= 2


def test_groups_with_frequency_weights_are_tested():
    data = draw_customers(0, "constant", plan_effect=2.5)
    data = set_weights(data, np.random.default_rng(0).integers(1, 5, len(data)))
    assert chance_test(data, weights="counts").significant.nonzero()[0].tolist() == [0]


def test_variance_share_has_null_score_of_zero():
    result = chance_test(draw_customers(0, "numeric", plan_effect=2), measure="variance")
    assert result.significant.nonzero()[0].tolist() == [0]
    assert not result.shuffled_scores.any()


def test_grouped_noise_seldom_has_significant_pair():
    pair_alarm_count = 0
    interaction_alarm_count = 0
    for seed in range(40):
        table = discretize_columns(draw_customers(seed, "constant"))
        pairwise = PairwiseInformation.from_discretized(table)
        pair_alarm_count += pairwise.rank_pairs(normalized=False).is_significant.any()
        interactions = Interactions.from_pairwise(pairwise, target_index=6)
        interaction_alarm_count += interactions.pairs.is_significant.any()
    assert pair_alarm_count <= 5
    assert interaction_alarm_count <= 5


def test_pairs_omit_group_id_and_find_drivers():
    table = discretize_columns(draw_customers(0, "correlated", plan_effect=1.5, web_effect=0.7))
    pairwise = PairwiseInformation.from_discretized(table)
    assert table.weights.sum() == len(table.data)
    assert pairwise.names.index("customer_id") not in pairwise.included_indices
    assert pairwise.is_significant[[0, 1], -1].all()


def test_score_raised_by_duplicate_rows_has_note():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 2))
    data = make_table(x, rng.random(100) < 0.5, [0, 0])
    diagnostics = ColumnDiagnostics(rank(Table.concatenate([data] * 20)), [])
    assert diagnostics.is_inflated.all()
    assert diagnostics.build_column_notes(0)[0].summary == "raised by repeated rows"
    assert not ColumnDiagnostics(rank(data), []).is_inflated.any()


def test_nothing_is_significant_in_repeated_customers():
    assert not chance_test(load_case("repeated-customers")).significant.any()


def test_sampled_source_with_groups_is_tested_on_its_sample(tmp_path):
    data = draw_customers(0, "constant", plan_effect=2, customer_count=2000)
    frame = pd.DataFrame(data.X, columns=[variable.name for variable in data.domain.attributes])
    frame["y"] = np.where(data.Y, "yes", "no")
    frame.to_csv(tmp_path / "customers.csv", index=False)
    source = open_source(tmp_path / "customers.csv", "y", most_cells=20_000)
    assert rank(source).has_sampled_bins
    result = chance_test(source)
    assert result.n_permutations > 0
    assert result.significant.nonzero()[0].tolist() == [0]


def test_inflation_that_all_columns_share_has_no_note():
    rng = np.random.default_rng(0)
    y = rng.random(3_000) < 0.5
    x = (rng.random((3_000, 6)) < np.where(y, 0.62, 0.38)[:, None]).astype(float)
    x = np.column_stack([x, rng.normal(size=(3_000, 2))])
    is_typical = (x[:, :6] == y[:, None]).sum(axis=1) >= 5
    rows = np.repeat(np.arange(3_000), np.where(is_typical, 5, 1))
    ranking = rank(make_table(x[rows], y[rows], [2] * 6 + [0, 0]))
    diagnostics = ColumnDiagnostics(ranking, [])
    assert (ranking.scores[:6] > 2 * rank(make_table(x, y, [2] * 6 + [0, 0])).scores[:6]).all()
    assert not diagnostics.is_inflated[:6].any()


def test_cuts_of_random_targets_use_their_own_class_totals(monkeypatch):
    rng = np.random.default_rng(0)
    customers = np.arange(200).repeat(5)
    y = np.where(rng.random(1_000) < 0.7, rng.integers(2, size=200)[customers], 0)
    table = make_table(np.column_stack([customers, rng.normal(size=1_000)]), y, [0, 0])
    find_cuts = discretization._Discretizer.find_cuts
    totals = []

    def record_totals(self, stream, columns, samples):
        totals.append((samples.class_totals, np.bincount(samples.labels, samples.weights)))
        return find_cuts(self, stream, columns, samples)

    monkeypatch.setattr(discretization._Discretizer, "find_cuts", record_totals)
    chance_test(table, group_column="x0")
    passed_totals, actual_totals = np.swapaxes(totals, 0, 1)
    assert len(np.unique(actual_totals[:, 0])) > 10  # They vary, unlike those of a permutation.
    np.testing.assert_allclose(passed_totals, actual_totals)
