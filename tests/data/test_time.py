"""A table with a date is also tested on later rows."""

import pickle

import numpy as np
import pytest
from Orange.data import ContinuousVariable, TimeVariable

from benchmarks.simulations import (
    SECONDS_PER_DAY,
    Rows,
    build_table,
    draw_drifting,
    draw_grouped,
    draw_independent,
    draw_trend,
    simulate_tables,
)
from orangecontrib.infogain import DataError, ID3Learner
from orangecontrib.infogain.core.data.folds import Folds
from orangecontrib.infogain.core.evaluation.chronology import PERIOD_QUANTILES
from orangecontrib.infogain.data.preparation import prepare_data
from tests.support import drop_columns, load_case


def add_random_dates(data, name="date"):
    days = np.random.default_rng(0).integers(19_000, 19_700, len(data))
    return data.add_column(TimeVariable(name, have_date=1), days * float(SECONDS_PER_DAY))


@pytest.mark.parametrize("seed", range(3))
def test_random_walk_of_a_rate_has_no_skill(seed):
    data = simulate_tables(draw_drifting, 3000, seed, signal=0).training
    learner = ID3Learner("compact")
    result = learner.cross_validate(data)
    assert result.validation_scheme == "chronological"
    assert result.auc == pytest.approx(0.5, abs=0.03)
    assert learner(data).get_used_features() == []
    assert ID3Learner("compact", time_column=None).cross_validate(data).auc > 0.58


def test_random_walk_of_an_amount_is_tested_on_the_second_year():
    data = load_case("daily-random-walk")
    result = ID3Learner("compact").cross_validate(data)
    assert result.validation_scheme == "chronological"
    assert sorted(result.row_indices) == list(range(365, 730))
    # The tree is one leaf, so it predicts the mean of the earlier days.
    expected = np.repeat([data.Y[:start].mean() for start in range(365, 730, 73)], 73)
    assert result.mae == pytest.approx(np.abs(expected - data.Y[365:]).mean(), rel=0.02)
    assert result.r2 < 0.1
    assert "Evaluation on later rows" in result.to_text()
    split = ID3Learner("compact").percentage_split(data, 80)
    assert sorted(split.row_indices) == list(range(584, 730))


def test_ranges_reach_towards_a_rising_rate_and_survive_saving():
    data = simulate_tables(draw_trend, 20_000, seed=0, signal=0).training
    model = ID3Learner("compact", max_leaves=1)(data)
    (segment,) = pickle.loads(pickle.dumps(model)).segments("yes")
    # The true rate rises from 12% to 58%, and is 61% in the next period.
    assert segment.expected_rate == pytest.approx(data.Y.mean())
    assert segment.rate - 0.01 < segment.low < segment.rate
    assert 0.61 < segment.high < 0.75


def test_ranges_stay_narrow_if_only_the_mix_of_segments_drifts():
    rng = np.random.default_rng(0)
    days = rng.integers(700, size=5_000)
    is_large = rng.random(5_000) < days / 700
    amounts = np.where(is_large, 1_000, 100) + rng.normal(scale=10, size=5_000)
    data = build_table(Rows({"is_large": is_large, "date": days}, amounts, amounts))
    large, small = ID3Learner("compact")(data).segments()
    assert 970 < large.low < 1_000 < large.high < 1_030
    assert 70 < small.low < 100 < small.high < 130


def test_a_date_without_drift_changes_nothing():
    data = add_random_dates(simulate_tables(draw_independent, 2000, seed=0).training)
    result = ID3Learner("compact").cross_validate(data)
    assert result.validation_scheme == "random"
    assert result.auc == ID3Learner("compact", time_column=None).cross_validate(data).auc


def test_a_number_can_be_named_as_the_time():
    data = load_case("daily-random-walk")
    data = drop_columns(data, "date").add_column(ContinuousVariable("day"), np.arange(730.0))
    learner = ID3Learner("compact", time_column="day")
    assert learner.cross_validate(data).validation_scheme == "chronological"
    assert "day" not in [variable.name for variable in learner(data).get_used_features()]
    with pytest.raises(DataError, match="cannot order the rows in time"):
        ID3Learner("compact", time_column="absent")(data)


def test_a_birth_date_is_not_the_time_of_a_row():
    data = add_random_dates(
        simulate_tables(draw_independent, 300, seed=0).training, "date_of_birth"
    )
    assert prepare_data(data).structure.get_time_column() is None


def test_chronological_folds_train_on_earlier_rows_of_other_customers():
    data = add_random_dates(simulate_tables(draw_grouped, 2000, seed=0).training)
    prepared = prepare_data(data)
    times = data.get_column("date")
    customers = data.get_column("customer_id")
    units = prepared.structure.get_units()
    folds = Folds.from_times(prepared.dataset, times, PERIOD_QUANTILES, units)
    assert folds.usable_folds == [0, 1, 2, 3, 4]
    for fold in folds.usable_folds:
        is_training = folds.get_training_weights(fold) > 0
        is_test = folds.get_test_weights(fold) > 0
        assert times[is_training].max() < times[is_test].min()
        assert not set(customers[is_training]) & set(customers[is_test])


@pytest.mark.parametrize("preset", ["compact", "id3"])
def test_time_column_without_values_has_no_effect(preset):
    data = simulate_tables(draw_independent, 500, 0).training
    data = data.add_column(ContinuousVariable("time"), np.full(len(data), np.nan), to_metas=True)
    actual, expected = (
        [
            (segment.rate, segment.low, segment.high)
            for segment in ID3Learner(preset, time_column=name)(data).segments()
        ]
        for name in ("time", None)
    )
    assert actual == expected


@pytest.mark.parametrize(("year_count", "is_proxy"), [(2, False), (3, True), (5, True)])
def test_year_restates_the_date_but_a_flag_does_not(year_count, is_proxy):
    data = add_random_dates(simulate_tables(draw_independent, 1200, seed=0, signal=0).training)
    years = (data.get_column("date") / SECONDS_PER_DAY - 19_000) * year_count // 700
    data = data.add_column(ContinuousVariable("year"), 2020 + years)
    _, _, names = prepare_data(data).structure.get_time_column()
    assert names == ({"date", "year"} if is_proxy else {"date"})
