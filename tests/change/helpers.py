"""Tables with a known change, for the tests of What Changed."""

import numpy as np
import pandas as pd
from Orange.data import table_from_frame

from orangecontrib.infogain.data.targets import assign_target


def convert_frame(frame, target="Churn"):
    frame = frame.astype({name: "category" for name in frame if frame[name].dtype.kind in "OT"})
    table = table_from_frame(frame.reset_index(drop=True))
    return assign_target(table, table.domain[target]) if target else table


def make_orders(row_count=12_000, seed=0):
    """Return orders from 10 January to 12 April. In March, Churn rises in the West."""
    rng = np.random.default_rng(seed)
    days = pd.to_timedelta(rng.integers(93, size=row_count), "D")
    frame = pd.DataFrame(
        {
            "Ordered": pd.Timestamp("2026-01-10") + days,
            "Region": rng.choice(["East", "North", "South", "West"], row_count),
            "Channel": rng.choice(["Shop", "Web"], row_count),
            "Price": rng.integers(5, 200, row_count).astype(float),
        }
    )
    is_planted = (frame["Ordered"].dt.month == 3) & (frame["Region"] == "West")
    frame["Churn"] = np.where(rng.random(row_count) < 0.15 + 0.25 * is_planted, "Yes", "No")
    frame["Profit"] = rng.normal(50 - 20 * is_planted, 15).round(2)
    return frame


def split_months(frame):
    """Return February's and March's rows, without the date."""
    months = frame["Ordered"].dt.month
    return [frame[months == month].drop(columns="Ordered") for month in (2, 3)]


def make_reversal():
    """Return two frames in which the rate falls for both plans, and rises overall."""
    counts = [
        {"Basic": (8_000, 800), "Premium": (2_000, 1_000)},
        {"Basic": (4_000, 280), "Premium": (6_000, 2_640)},
    ]
    return [
        pd.DataFrame(
            [
                (plan, "Yes" if index < case_count else "No")
                for plan, (row_count, case_count) in side.items()
                for index in range(row_count)
            ],
            columns=["Plan", "Churn"],
        )
        for side in counts
    ]
