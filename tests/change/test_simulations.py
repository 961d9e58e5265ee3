"""A quick part of benchmarks/change.py."""

import pytest

from benchmarks.change import run_ours
from benchmarks.change_simulations import NULL_SCENARIOS, PLANTED_SCENARIOS

pytestmark = pytest.mark.slow


def compute_right_fraction(scenarios, seed_count):
    results = [run_ours(item, seed)[0] for item in scenarios.values() for seed in range(seed_count)]
    return sum(results) / len(results)


def test_planted_change_is_the_top_segment():
    assert compute_right_fraction(PLANTED_SCENARIOS, seed_count=5) >= 0.9


def test_noise_gives_no_segment():
    assert compute_right_fraction(NULL_SCENARIOS, seed_count=6) >= 0.95
