"""Seeded pairs of tables with a known difference, for the benchmark and tests of What Changed."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table

CATEGORY_COUNTS = {"region": 4, "channel": 3, "plan": 2, "product": 6, "device": 3, "state": 25}
NUMERIC_NAMES = ("age", "income")
#: A reported segment is the planted one if their rows have at least this Jaccard index.
MIN_OVERLAP = 0.8
_ROWS_PER_CUSTOMER = 8


class Scenario(NamedTuple):
    """How the two tables differ.

    Attributes
    ----------
    effect : {"none", "rate", "mix", "uniform", "shift"}
        The planted segment's outcome rises; or its outcome is high and it grows; or every row's
        outcome rises; or the segment grows, but has an ordinary outcome.
    segment : {"one", "two", "range", "rare"}
        One category; two; a numeric range and a category; or one of 25 categories.
    target : {"binary", "rare", "normal", "skewed"}
    has_customers : bool
        Whether each customer has several rows, with correlated outcomes.
    row_counts : tuple of int
    """

    effect: str
    segment: str = "one"
    target: str = "binary"
    has_customers: bool = False
    row_counts: tuple[int, int] = (5_000, 5_000)


PLANTED_SCENARIOS = {
    "rate, one condition": Scenario("rate"),
    "rate, two conditions": Scenario("rate", "two"),
    "rate, numeric range": Scenario("rate", "range"),
    "rate, 1 of 25 values": Scenario("rate", "rare"),
    "mean, two conditions": Scenario("rate", "two", "normal"),
    "mix, one condition": Scenario("mix"),
    "mix, two conditions": Scenario("mix", "two"),
    "mix, skewed amounts": Scenario("mix", target="skewed"),
}
NULL_SCENARIOS = {
    "same population": Scenario("none"),
    "same, 200 rows each": Scenario("none", row_counts=(200, 200)),
    "same, rare class, unequal sides": Scenario("none", target="rare", row_counts=(9_000, 600)),
    "same, skewed amounts": Scenario("none", target="skewed"),
    "same, repeated customers": Scenario("none", has_customers=True),
    "every row rises alike": Scenario("uniform", target="normal"),
    "an unrelated column shifts": Scenario("shift"),
}
#: The rise in a segment's rate. A smaller segment needs a larger one to be detectable.
_RATE_RISES = {"one": 0.12, "two": 0.2, "range": 0.2, "rare": 0.3}


def find_planted_rows(frame: pd.DataFrame, segment: str) -> np.ndarray:
    """Return a mask of the rows in the planted segment."""
    masks = {
        "one": frame["region"] == "region 1",
        "two": (frame["region"] == "region 1") & (frame["channel"] == "channel 2"),
        "range": (frame["age"] > 60) & (frame["plan"] == "plan 1"),
        "rare": frame["state"] == "state 7",
    }
    return masks[segment].to_numpy()


def _draw_features(rng: np.random.Generator, row_count: int) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            name: pd.Categorical.from_codes(
                rng.integers(count, size=row_count), [f"{name} {code}" for code in range(count)]
            )
            for name, count in CATEGORY_COUNTS.items()
        }
    )
    frame["age"] = rng.integers(18, 80, row_count).astype(float)
    frame["income"] = rng.lognormal(10, 0.5, row_count).round()
    return frame


def _draw_side(rng: np.random.Generator, scenario: Scenario, side: int) -> pd.DataFrame:
    repeats = _ROWS_PER_CUSTOMER if scenario.has_customers else 1
    unit_count = scenario.row_counts[side] // repeats
    frame = _draw_features(rng, 3 * unit_count)
    is_growing = side == 1 and scenario.effect in ("mix", "shift")
    odds = 1 + is_growing * find_planted_rows(frame, scenario.segment)
    units = rng.choice(len(frame), unit_count, replace=False, p=odds / odds.sum())
    frame = frame.iloc[units.repeat(repeats)].reset_index(drop=True)
    is_planted = find_planted_rows(frame, scenario.segment)
    # These columns are related to the outcome on both sides, and are not the answer.
    level = 0.12 + 0.1 * (frame["device"] == "device 0") + 0.06 * (frame["income"] > 25_000)
    level = level.to_numpy()
    if scenario.effect == "rate":
        level = level + side * _RATE_RISES[scenario.segment] * is_planted
    elif scenario.effect == "mix":
        level = level + 0.25 * is_planted
    elif scenario.effect == "uniform":
        level = level + side * 0.05
    if scenario.has_customers:
        frame["customer_id"] = [f"{side}-{unit}" for unit in units.repeat(repeats)]
        frame["income"] += rng.integers(100, size=len(frame))
        level = rng.beta(level[::repeats], 1 - level[::repeats]).repeat(repeats)
    if scenario.target == "normal":
        frame["y"] = 100 * level + rng.normal(0, 40, len(frame))
    elif scenario.target == "skewed":
        frame["y"] = 100 * level * rng.lognormal(0, 1.2, len(frame))
    else:
        rates = level / 10 if scenario.target == "rare" else level
        frame["y"] = (rng.random(len(frame)) < rates).astype(float)
    return frame


def draw_frames(scenario: Scenario, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the rows before and after. The target is the column "y"."""
    rng = np.random.default_rng(seed)
    return _draw_side(rng, scenario, 0), _draw_side(rng, scenario, 1)


def convert_to_table(frame: pd.DataFrame) -> Table:
    """Convert a result of `draw_frames`. A target of zeros and ones has the classes No and Yes."""
    features = [
        *(DiscreteVariable(name, list(frame[name].cat.categories)) for name in CATEGORY_COUNTS),
        *map(ContinuousVariable, NUMERIC_NAMES),
    ]
    is_binary = frame["y"].isin([0, 1]).all()
    target = DiscreteVariable("y", ("No", "Yes")) if is_binary else ContinuousVariable("y")
    meta_names = ["customer_id"] if "customer_id" in frame else []
    columns = [
        *(frame[name].cat.codes for name in CATEGORY_COUNTS),
        *(frame[name] for name in NUMERIC_NAMES),
    ]
    return Table.from_numpy(
        Domain(features, target, [*map(StringVariable, meta_names)]),
        np.column_stack(columns),
        frame["y"].to_numpy(copy=True),
        frame[meta_names].to_numpy(object, copy=True),
    )


def is_answer_right(
    frames: tuple[pd.DataFrame, pd.DataFrame], scenario: Scenario, top_rows: np.ndarray | None
) -> bool:
    """Return whether the top segment is the planted one or, if none is planted, there is none.

    `top_rows` are indices into the rows before and then after; None if no segment is reported.
    """
    is_planted = scenario.effect in ("rate", "mix")
    if top_rows is None or not is_planted:
        return top_rows is None and not is_planted
    planted_rows = np.flatnonzero(find_planted_rows(pd.concat(frames), scenario.segment))
    common_count = len(np.intersect1d(planted_rows, top_rows))
    return common_count >= MIN_OVERLAP * (len(planted_rows) + len(top_rows) - common_count)
