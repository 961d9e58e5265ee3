"""What Changed on a table with one row per store and week."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from orangecontrib.infogain import explain_change
from tests.change.helpers import convert_frame

STORE_COUNT = 45


def make_panel(seed):
    """Return two quarters in which each store keeps its level, and Unemployment has no effect."""
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2026-04-03", periods=26, freq="7D").repeat(STORE_COUNT)
    stores = np.tile(np.arange(STORE_COUNT), 26)
    is_later = dates.quarter == 3
    frame = pd.DataFrame({"Date": dates, "Store": [f"S{store}" for store in stores]})
    frame["Unemployment"] = rng.normal(7, 1.5, STORE_COUNT)[stores] - 0.3 * is_later
    frame["Promotion"] = rng.choice(["No", "Yes"], len(frame))
    frame["Sales"] = rng.uniform(300, 2_000, STORE_COUNT)[stores] + rng.normal(0, 40, len(frame))
    return frame


def find_rules(frame):
    change = explain_change(convert_frame(frame, "Sales"), by="Date", period="quarter")
    return [segment.rule for segment in change.segments if segment.conditions]


@pytest.mark.parametrize("seed", range(5))
def test_stores_that_cross_a_threshold_are_no_segment(seed):
    assert find_rules(make_panel(seed)) == []


@pytest.mark.parametrize(("column", "value"), [("Store", "S7"), ("Promotion", "Yes")])
def test_planted_change_is_found(column, value):
    frame = make_panel(0)
    frame["Sales"] += 600 * ((frame[column] == value) & (frame["Date"].dt.quarter == 3))
    assert find_rules(frame)[0] == f"{column} is {value}"


def test_small_change_in_every_store_has_the_range_of_a_paired_test():
    frame = make_panel(0)
    frame["Sales"] += 15 * (frame["Date"].dt.quarter == 3)
    change = explain_change(convert_frame(frame, "Sales"), by="Date", period="quarter")
    means = frame.pivot_table("Sales", "Store", frame["Date"].dt.quarter)
    expected = ttest_rel(means[3], means[2]).confidence_interval()
    assert (change.low, change.high) == pytest.approx(expected)
    assert change.p_value < 0.001


def test_unchanged_stores_seldom_beat_chance():
    changes = (
        explain_change(convert_frame(make_panel(seed), "Sales"), by="Date", period="quarter")
        for seed in range(40)
    )
    assert sum(change.p_value < 0.05 for change in changes) <= 4
