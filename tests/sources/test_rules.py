"""The rules of a tree from a sample are short and round, and exact on the whole source."""

import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest

from orangecontrib.infogain import ID3Learner, open_source
from orangecontrib.infogain.tree import source_wording
from tests.tree.test_simplified_rules import (
    assert_rule_is_exact_and_minimal,
    convert_frame,
    evaluate_conditions,
    make_frame,
)


def fit_to_sample(frame, path, **options):
    duckdb.from_df(frame).write_parquet(str(path))
    source = open_source(path, target="amount", most_cells=9000)
    assert not source.fits
    return ID3Learner(**options)(source)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("options", [{"preset": "compact"}, {"preset": "cart", "max_depth": 6}])
def test_rules_select_exactly_the_counted_rows(tmp_path, seed, options):
    frame = make_frame(seed, row_count=40_000)
    # Values that a sample of a few percent is unlikely to have.
    frame.loc[7, ["balance", "fee"]] = np.nan
    frame.loc[11, "visits"] = 0.5 if seed < 2 else -3
    model = pickle.loads(pickle.dumps(fit_to_sample(frame, tmp_path / "a.parquet", **options)))
    segments = model.segments()
    assert sum(segment.rows for segment in segments) == len(frame)
    for segment in segments:
        amounts = frame.amount[evaluate_conditions(frame, segment.conditions)]
        assert (segment.rows, segment.total) == pytest.approx((len(amounts), amounts.sum()))


def make_tier_frame():
    """Only premium members have an adviser, so a rule about the adviser needs no tier."""
    rng = np.random.default_rng(0)
    is_premium = rng.random(40_000) < 0.4
    has_adviser = is_premium & (rng.random(40_000) < 0.3)
    prices = rng.uniform(0, 100, 40_000)
    return pd.DataFrame(
        {
            "tier": pd.Categorical(np.where(is_premium, "premium", "basic")),
            "adviser": pd.Categorical(np.where(has_adviser, "own", "shared")),
            "price": prices,
            "amount": 50.5 * is_premium + 20 * has_adviser + 5 * (has_adviser & (prices > 40)),
        }
    )


@pytest.mark.parametrize("has_counterexample", [False, True])
def test_condition_is_dropped_only_if_no_row_of_the_source_needs_it(tmp_path, has_counterexample):
    frame = make_tier_frame()
    if has_counterexample:
        frame.loc[3] = ["basic", "own", 90.0, 0.0]
    model = fit_to_sample(frame, tmp_path / "a.parquet", preset="compact")
    best = model.segments()[0]
    assert ("tier is premium" in best.conditions) == has_counterexample
    assert "price > 40" in best.conditions
    leaves = model.leaves(convert_frame(frame))
    for segment in model.segments():
        assert_rule_is_exact_and_minimal(frame, segment.conditions, leaves == segment.leaf)


def test_rules_keep_all_conditions_if_there_are_too_many_counterexamples(tmp_path, monkeypatch):
    monkeypatch.setattr(source_wording, "MAX_COUNTEREXAMPLES", 0)
    frame = make_tier_frame()
    frame.loc[3] = ["basic", "own", 90.0, 0.0]
    frame.loc[4] = ["basic", "own", 10.0, 0.0]
    for segment in fit_to_sample(frame, tmp_path / "a.parquet", preset="compact").segments():
        assert evaluate_conditions(frame, segment.conditions).sum() == segment.rows


@pytest.mark.parametrize("preset", ["compact", "c45"])
def test_every_engine_gives_rules_of_the_counted_rows(large_source, in_memory_table, preset):
    model = ID3Learner(preset, max_depth=5)(large_source)
    match = model.match_table(in_memory_table)
    has_target = ~np.isnan(match.y_true)
    for segment in model.segments(of="yes"):
        masks = [
            condition.match_values(
                match.features.get_column(model.domain.index(condition.variable))
            )
            for condition in segment.rule.conditions
        ]
        assert np.logical_and.reduce([has_target, *masks]).sum() == segment.rows
