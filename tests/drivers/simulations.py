"""Simulated customers whose true effects are known."""

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table
from scipy.special import expit

PLAN_EFFECTS = {"basic": 0.8, "plus": 0.0, "full": -0.8}


def create_table(frame, target):
    """Convert `frame`, whose text columns become categories."""
    variables = {}
    columns = {}
    for name, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            variables[name] = ContinuousVariable(name)
            columns[name] = column
        else:
            codes, values = pd.factorize(column, sort=True)
            variables[name] = DiscreteVariable(name, list(values))
            columns[name] = np.where(codes < 0, np.nan, codes)
    class_var = variables.pop(target)
    y = np.array(columns.pop(target), float)
    x = np.column_stack(list(columns.values())).astype(float)
    return Table.from_numpy(Domain(list(variables.values()), class_var), x, y)


def simulate_customers(seed, row_count=4000):
    """Return customers and their true log-odds. `spend` only follows `tenure`."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "plan": rng.choice(list(PLAN_EFFECTS), row_count),
            "tenure": rng.integers(0, 60, row_count),
            "region": rng.choice(["north", "south", "east"], row_count),
        }
    )
    frame["spend"] = (frame["tenure"] * 20 + rng.normal(0, 200, row_count)).round(2)
    log_odds = frame["plan"].map(PLAN_EFFECTS) + 1.5 * (frame["tenure"] <= 12) - 1.4
    frame["left"] = np.where(rng.random(row_count) < expit(log_odds), "yes", "no")
    return frame, log_odds.to_numpy()


def create_customers(seed, row_count=4000):
    return create_table(simulate_customers(seed, row_count)[0], "left")
