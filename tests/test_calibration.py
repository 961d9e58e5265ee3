"""A quick part of benchmarks/calibration.py: claims are checked against a known truth."""

import numpy as np
import pytest

from benchmarks.calibration import FAMILIES, count_false_alarms, measure_table, summarize_outcomes
from benchmarks.simulations import Rows, build_table
from orangecontrib.infogain import ID3Learner

FAMILY_NAMES = ["independent", "grouped", "grouped, no ID", "weighted", "rare", "skewed"]


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILY_NAMES)
def test_claimed_quality_and_ranges_hold_on_new_rows(name):
    outcomes = [measure_table(FAMILIES[name], 2_000, seed) for seed in range(8)]
    calibration = summarize_outcomes(outcomes)
    assert calibration.claimed_quality == pytest.approx(calibration.true_quality, abs=0.03)
    assert calibration.coverage >= 0.9
    assert calibration.top_coverage >= 0.85
    assert name == "skewed" or calibration.width_ratio <= 1.8


@pytest.mark.slow
@pytest.mark.parametrize("name", ["drifting", "trend", "seasonal"])
def test_ranges_hold_in_the_next_period(name):
    outcomes = [measure_table(FAMILIES[name], 1_000, seed) for seed in range(20)]
    calibration = summarize_outcomes(outcomes)
    assert calibration.coverage >= 0.9
    assert calibration.top_coverage >= 0.85


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILY_NAMES)
def test_noise_gives_few_false_alarms(name):
    # At a true rate of 5%, more than 3 of 20 has a probability below 2%.
    assert max(count_false_alarms(FAMILIES[name], 300, range(20))) <= 3


@pytest.mark.parametrize("sigma", [1, 2])
def test_a_segment_without_any_amount_expects_next_to_none(sigma):
    rng = np.random.default_rng(1)
    is_buyer = rng.random(5000) < 0.75
    amounts = is_buyer * (rng.random(5000) < 0.5) * rng.lognormal(4, sigma, 5000)
    table = build_table(Rows({"is_buyer": is_buyer}, amounts, amounts))
    _, segment = ID3Learner("compact")(table).segments()
    assert segment.rate == segment.low == 0
    assert segment.expected_rate < 0.005 * amounts.mean()
    assert segment.expected_rate < segment.high < 0.1 * amounts.mean()
