"""Tests that features are derived from dates where they matter, and seldom elsewhere."""

import pickle

import numpy as np
import pandas as pd
import pytest
from Orange.data import ContinuousVariable, Domain, Table, TimeVariable

from orangecontrib.infogain import ID3Learner, rank
from orangecontrib.infogain.data.date_features import add_date_features
from orangecontrib.infogain.data.options import DataOptions
from tests.support import load_case

DAY = 86_400


def make_orders(rng, get_target, row_count=1_500):
    ordered = 1.6e9 + rng.integers(3 * 365 * DAY, size=row_count)
    shipped = ordered + rng.integers(10 * DAY, size=row_count)
    times = pd.to_datetime(pd.Series(ordered), unit="s").dt
    y = get_target(times, (shipped - ordered) / DAY) + rng.normal(size=row_count)
    dates = [TimeVariable(name, have_date=1, have_time=1) for name in ("Ordered", "Shipped")]
    domain = Domain(dates, ContinuousVariable("y"))
    return Table.from_numpy(domain, np.c_[ordered, shipped], np.asarray(y, float))


def get_added_names(data):
    features = add_date_features(data, DataOptions()).domain.attributes
    return [variable.name for variable in features[2:]]


@pytest.mark.parametrize(
    ("name", "get_target"),
    [
        ("Ordered: weekday", lambda times, _: times.day_of_week == 0),
        ("Ordered: month", lambda times, _: 2.0 * (times.month == 12)),
        ("Ordered: hour", lambda times, _: times.hour < 6),
        ("Days from Ordered to Shipped", lambda _, days: days > 7),
    ],
)
def test_planted_effect_leads_the_ranking_and_survives_pickling(name, get_target):
    data = make_orders(np.random.default_rng(0), get_target)
    ranking = rank(data, measure="variance")
    assert ranking.names[ranking.order[0]] == name
    model = pickle.loads(pickle.dumps(ID3Learner("compact")(data)))
    new_data = make_orders(np.random.default_rng(1), get_target)
    assert np.mean((model(new_data) - new_data.Y) ** 2) < 1.08


@pytest.mark.parametrize("drift", [0, 0.2])
def test_noise_and_random_walks_seldom_gain_a_feature(drift):
    added_count = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        walk = drift * np.cumsum(rng.normal(size=1_500))

        def get_target(times, _days, walk=walk):
            return walk[(times.year - 2020) * 366 + times.day_of_year]

        added_count += bool(get_added_names(make_orders(rng, get_target, row_count=600)))
    assert added_count <= 2


def test_weekend_orders_equal_pandas():
    data = load_case("weekend-orders")
    is_weekend = pd.to_datetime(data.X[:, 0], unit="s").day_of_week >= 5
    best, other = ID3Learner("compact")(data).segments()
    assert "weekday is Saturday or Sunday" in best.rule
    assert (best.rows, other.rows) == (is_weekend.sum(), (~is_weekend).sum())
    assert best.rate == pytest.approx(data.Y[is_weekend].mean())


@pytest.mark.parametrize(("sign", "offset"), [(1, 0), (-1, 30)])
def test_duration_that_a_column_holds_is_not_added(sign, offset):
    data = make_orders(np.random.default_rng(0), lambda _, days: days > 7)
    days = np.floor((data.X[:, 1] - data.X[:, 0]) / DAY)
    assert get_added_names(data.add_column(ContinuousVariable("Days"), offset + sign * days)) == [
        "Days"
    ]


@pytest.mark.parametrize(
    ("unit", "seconds", "divisor"), [("Hours", 3_600, 10), ("Minutes", 60, 500)]
)
def test_short_durations_have_a_smaller_unit(unit, seconds, divisor):
    data = make_orders(np.random.default_rng(0), lambda _, days: days > 7)
    durations = np.diff(data.X).ravel() // divisor
    data = Table.from_numpy(data.domain, np.c_[data.X[:, 0], data.X[:, 0] + durations], data.Y)
    column = add_date_features(data, DataOptions()).get_column(f"{unit} from Ordered to Shipped")
    np.testing.assert_allclose(column, durations / seconds)


def test_parts_that_the_table_has_are_not_added_again():
    data = make_orders(np.random.default_rng(0), lambda times, _: times.hour < 6)
    ordered = data.X[:, 0]
    data = data.add_column(TimeVariable("Day", have_date=1), ordered // DAY * DAY)
    assert get_added_names(data) == ["Day", "Ordered: hour"]
    data = data.add_column(ContinuousVariable("Hour"), ordered % DAY // 3_600 + 1)
    assert get_added_names(data) == ["Day", "Hour"]
