"""Seeded families of tables whose true rates and means are known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable
from scipy.special import expit

NEW_ROW_COUNT = 20_000
SECONDS_PER_DAY = 86_400
COEFFICIENTS = np.array([0.8, 0.6, 0.5, 0.3, 0.2])


class Rows(NamedTuple):
    """Simulated rows. `means` is the true probability or mean of each row's target."""

    features: dict[str, np.ndarray]
    target: np.ndarray
    means: np.ndarray
    weights: np.ndarray | None = None


class Simulation(NamedTuple):
    """A training table, and new rows of the same population with their true means."""

    training: Table
    new: Table
    true_means: np.ndarray


#: Draws (rng, row count, signal, whether the rows are new). A signal of 0 gives pure noise.
type RowSampler = Callable[[np.random.Generator, int, float, bool], Rows]


def draw_normal_features(rng, row_count, column_count=10):
    return {f"x{index}": rng.normal(size=row_count) for index in range(column_count)}


def compute_linear_score(features):
    return sum(weight * features[f"x{index}"] for index, weight in enumerate(COEFFICIENTS))


def draw_classes(rng, features, rates, weights=None):
    return Rows(features, rng.random(len(rates)) < rates, rates, weights)


def draw_independent(rng, row_count, signal, is_new, intercept=-1.2):
    features = draw_normal_features(rng, row_count)
    return draw_classes(rng, features, expit(intercept + signal * compute_linear_score(features)))


def draw_rare(rng, row_count, signal, is_new):
    return draw_independent(rng, row_count, signal, is_new, intercept=-3.8)


def draw_grouped(rng, row_count, signal, is_new, has_id=True):
    """Customers with 3, 5 or 12 rows and one outcome each."""
    sizes = rng.choice([3, 5, 12], row_count)
    customers = np.arange(row_count).repeat(sizes)[:row_count]
    age = rng.integers(18, 80, row_count)
    income = rng.lognormal(10.5, 0.5, row_count).round(-2)
    tenure = rng.integers(1, 73, row_count)
    rates = expit(signal * ((age - 49) / 20 - (tenure - 36) / 25))
    features = {
        "age": age[customers],
        "income": income[customers],
        "tenure": tenure[customers],
        "amount": rng.lognormal(4, 1, row_count).round(2),
    }
    if has_id:
        features["customer_id"] = rng.permutation(row_count)[customers]
    return Rows(features, (rng.random(row_count) < rates)[customers], rates[customers])


def draw_grouped_without_id(rng, row_count, signal, is_new):
    return draw_grouped(rng, row_count, signal, is_new, has_id=False)


def draw_days(rng, row_count, is_new):
    """Return days in 100 weeks or, for new rows, in the 10 that follow."""
    return rng.integers(700, 770, row_count) if is_new else rng.integers(700, size=row_count)


def draw_drifting(rng, row_count, signal, is_new):
    """The log-odds take a weekly random walk."""
    walk = rng.normal(scale=0.3, size=110).cumsum()  # The first draw, so new rows continue it.
    rng = np.random.default_rng([rng.integers(1 << 31), is_new])
    days = draw_days(rng, row_count, is_new)
    features = draw_normal_features(rng, row_count, 5)
    log_odds = walk[days // 7] - walk.mean() + signal * compute_linear_score(features)
    return draw_classes(rng, features | {"date": days}, expit(log_odds))


def draw_trend(rng, row_count, signal, is_new):
    """The log-odds rise steadily with the date."""
    days = draw_days(rng, row_count, is_new)
    features = draw_normal_features(rng, row_count, 5)
    log_odds = days / 300 - 2 + signal * compute_linear_score(features)
    return draw_classes(rng, features | {"date": days}, expit(log_odds))


def draw_seasonal(rng, row_count, signal, is_new):
    """Amounts with a yearly cycle, which grow by a fifth a year."""
    days = draw_days(rng, row_count, is_new)
    features = draw_normal_features(rng, row_count, 5)
    log_means = 0.3 * np.sin(days / 58) + days / 2000 + signal * compute_linear_score(features) / 2
    amounts = np.exp(log_means) * rng.gamma(4, 25, row_count)
    return Rows(features | {"date": days}, amounts, 100 * np.exp(log_means))


def draw_weighted(rng, row_count, signal, is_new):
    """A survey in which one stratum was sampled at a fifth of the rate, with uneven response."""
    features = draw_normal_features(rng, row_count)
    is_undersampled = rng.random(row_count) < 0.1
    weights = np.where(is_undersampled, 5, 1) * rng.lognormal(0, 0.4, row_count)
    log_odds = -1 + signal * (compute_linear_score(features) + is_undersampled)
    features["stratum"] = is_undersampled
    return draw_classes(rng, features, expit(log_odds), weights)


def draw_skewed(rng, row_count, signal, is_new, zero_fraction=0.0):
    """Lognormal amounts that are twice as large in one group."""
    features = draw_normal_features(rng, row_count)
    features["group"] = rng.random(row_count) < 0.5
    factors = np.where(features["group"], 1 + signal, 1)
    amounts = factors * rng.lognormal(4, 1, row_count) * (rng.random(row_count) >= zero_fraction)
    return Rows(features, amounts, factors * np.exp(4.5) * (1 - zero_fraction))


def draw_mostly_zero(rng, row_count, signal, is_new):
    return draw_skewed(rng, row_count, signal, is_new, zero_fraction=0.7)


#: The families with which the constants of the estimates were chosen.
TUNING_FAMILIES: dict[str, RowSampler] = {
    "independent": draw_independent,
    "grouped": draw_grouped,
    "grouped, no ID": draw_grouped_without_id,
    "drifting": draw_drifting,
    "trend": draw_trend,
    "seasonal": draw_seasonal,
    "weighted": draw_weighted,
    "rare": draw_rare,
    "skewed": draw_skewed,
    "mostly zero": draw_mostly_zero,
}


def draw_visits(rng, row_count, signal, is_new):
    """Patients with 1 to 15 visits, a risk of their own, and an outcome for each visit."""
    patients = np.arange(row_count).repeat(rng.integers(1, 16, row_count))[:row_count]
    features = draw_normal_features(rng, row_count, 6)
    for name in ("x0", "x2", "x5"):
        features[name] = features[name][patients].round(2)
    own_risk = rng.normal(scale=1.5, size=row_count)[patients]
    rates = expit(-0.5 + signal * compute_linear_score(features) + own_risk)
    return draw_classes(rng, features | {"patient_no": patients}, rates)


def draw_stores(rng, row_count, signal, is_new):
    """Independent purchases in 40 stores whose rates differ."""
    stores = rng.integers(40, size=row_count)
    features = draw_normal_features(rng, row_count, 4)
    log_odds = -1 + signal * (np.sin(stores) + 0.5 * features["x0"])
    return draw_classes(rng, features | {"store": stores.astype(np.uint8)}, expit(log_odds))


def draw_interaction(rng, row_count, signal, is_new):
    """A rate that is high only where two conditions hold, with a date that does not matter."""
    features = draw_normal_features(rng, row_count, 6)
    rates = 0.15 + 0.4 * signal * ((features["x0"] > 0) & (features["x1"] < 0.5))
    return draw_classes(rng, features | {"date": draw_days(rng, row_count, is_new)}, rates)


def draw_step(rng, row_count, signal, is_new):
    """A rate that falls at a price change four fifths of the way through, and stays there."""
    days = draw_days(rng, row_count, is_new)
    features = draw_normal_features(rng, row_count, 5)
    log_odds = -0.8 - 0.7 * (days > 560) + signal * compute_linear_score(features)
    return draw_classes(rng, features | {"date": days}, expit(log_odds))


def draw_claims(rng, row_count, signal, is_new):
    """Insurance claims: mostly none, and Gamma-distributed amounts."""
    features = draw_normal_features(rng, row_count, 6)
    rates = expit(-1.7 + 0.7 * signal * features["x0"])
    sizes = 1000 * np.exp(0.4 * signal * features["x1"])
    amounts = (rng.random(row_count) < rates) * rng.gamma(1.5, sizes / 1.5)
    return Rows(features, amounts, rates * sizes)


#: The families that were written after the constants had been chosen.
VALIDATION_FAMILIES: dict[str, RowSampler] = {
    "visits": draw_visits,
    "stores": draw_stores,
    "interaction": draw_interaction,
    "step": draw_step,
    "claims": draw_claims,
}


def build_table(rows: Rows, domain: Domain | None = None) -> Table:
    columns = [
        (values + 19_000) * SECONDS_PER_DAY if name == "date" else values
        for name, values in rows.features.items()
    ]
    if domain is None:
        variables = [create_variable(name, values) for name, values in rows.features.items()]
        domain = Domain(variables, create_variable("y", rows.target))
    x = np.column_stack(columns).astype(float)
    return Table.from_numpy(domain, x, rows.target.astype(float), W=rows.weights)


def create_variable(name, values):
    if name == "date":
        return TimeVariable(name, have_date=1)
    if values.dtype == bool:
        return DiscreteVariable(name, ["no", "yes"])
    if values.dtype == np.uint8:
        return DiscreteVariable(name, [f"v{code}" for code in range(values.max() + 1)])
    return ContinuousVariable(name)


def simulate_tables(
    sampler: RowSampler, row_count: int, seed: int, signal: float = 1.0, is_later: bool = True
) -> Simulation:
    """Draw training rows and new rows, which follow them in time if `is_later`."""
    training = build_table(sampler(np.random.default_rng(seed), row_count, signal, False))
    # The drifting family continues the walk that its seed gives; the others need other draws.
    new_seed = seed if sampler is draw_drifting else [seed, 1]
    new_rows = sampler(np.random.default_rng(new_seed), NEW_ROW_COUNT, signal, is_later)
    return Simulation(training, build_table(new_rows, training.domain), new_rows.means)
