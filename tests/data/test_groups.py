"""The rows of one customer are one unit of evidence; other repeated values are not."""

import pickle

import numpy as np
import pandas as pd
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, StringVariable, Table

from benchmarks.real_tables import CLASSIFICATION_TABLES, REGRESSION_TABLES
from benchmarks.simulations import (
    draw_grouped,
    draw_grouped_without_id,
    draw_independent,
    simulate_tables,
)
from orangecontrib.infogain import DataError, ID3Learner, KeepFeatures
from orangecontrib.infogain.data.options import DataOptions
from orangecontrib.infogain.data.preparation import prepare_data
from tests.support import (
    DATASETS_DIRECTORY,
    drop_columns,
    load_case,
    load_table,
    requires_datasets,
)


def find_groups(data, **options):
    return prepare_data(data, DataOptions(**options), bin_target=False).structure.get_groups()


def replace_id(data, variable, is_meta):
    """Return `data` with the values of customer_id in `variable`."""
    codes = pd.factorize(data.get_column("customer_id"))[0]
    values = np.array([f"C{code}" for code in codes], object) if variable.is_string else codes
    return drop_columns(data, "customer_id").add_column(variable, values, to_metas=is_meta)


@pytest.fixture(scope="module")
def coin_tosses():
    return simulate_tables(draw_grouped, 1200, seed=0, signal=0).training


@pytest.mark.parametrize(
    ("variable", "is_meta"),
    [
        (StringVariable("Customer ID"), True),
        (ContinuousVariable("patientNo"), True),
        (ContinuousVariable("account_number"), False),
        (DiscreteVariable("user", [f"u{code}" for code in range(400)]), False),
    ],
    ids=str,
)
def test_id_of_any_type_and_role_groups_the_rows(coin_tosses, variable, is_meta):
    data = replace_id(coin_tosses, variable, is_meta)
    groups = find_groups(data)
    assert groups.column_names == (variable.name,)
    assert groups.group_count == pd.Series(coin_tosses.get_column("customer_id")).nunique()
    model = ID3Learner("id3", skip_identifiers=False)(data)
    assert variable.name not in [feature.name for feature in model.get_used_features()]


@pytest.mark.parametrize("preset", ["compact", "c45"])
@pytest.mark.parametrize("sampler", [draw_grouped, draw_grouped_without_id])
def test_coin_toss_per_customer_has_no_skill(sampler, preset):
    tables = [simulate_tables(sampler, 1200, seed, signal=0).training for seed in range(3)]
    results = [ID3Learner(preset).cross_validate(table) for table in tables]
    assert {result.validation_scheme for result in results} == {"grouped"}
    assert np.mean([result.auc for result in results]) == pytest.approx(0.5, abs=0.06)
    assert results[0].confusion.sum() == 1200


@pytest.mark.parametrize("dropped_names", [(), ("customer_id",)])
def test_repeated_customers_give_one_leaf(dropped_names):
    data = drop_columns(load_case("repeated-customers"), *dropped_names)
    learner = ID3Learner("compact")
    (segment,) = learner(data).segments()
    assert segment.rows == 1800
    assert segment.high - segment.low == pytest.approx(2 * 1.96 * 0.482 / 150**0.5, rel=0.05)
    assert 0.5 <= learner.cross_validate(data).auc <= 0.6


def test_folds_and_splits_never_part_a_customer(coin_tosses):
    prepared = prepare_data(coin_tosses)
    for folds in (prepared.assign_folds(), prepared.assign_percentage_split()):
        by_customer = pd.Series(folds.fold_indices).groupby(coin_tosses.get_column("customer_id"))
        assert (by_customer.nunique() == 1).all()


def test_groups_survive_a_preprocessor_that_drops_their_columns(coin_tosses):
    learner = ID3Learner("compact", preprocessors=[KeepFeatures("by_hand", names="income")])
    assert learner(coin_tosses).leaf_count() == 1
    assert learner.cross_validate(coin_tosses).auc < 0.6


def test_group_column_can_be_named_or_turned_off(coin_tosses):
    data = replace_id(coin_tosses, StringVariable("who"), is_meta=True)
    assert find_groups(data, group_column="who").column_names == ("who",)
    ungrouped = ID3Learner("cart", group_column=None).cross_validate(data)
    assert ungrouped.validation_scheme == "random"
    assert ungrouped.auc > 0.8
    for name in ("absent", "y"):
        with pytest.raises(DataError, match="cannot group the rows"):
            ID3Learner(group_column=name)(data)


def test_rows_without_an_id_are_separate_units(coin_tosses):
    data = replace_id(coin_tosses, StringVariable("customer"), is_meta=True).copy()
    with data.unlocked():
        data.metas[:100] = ""
    expected_count = 100 + pd.Series(data.metas[100:, 0]).nunique()
    assert find_groups(data).group_count == expected_count


@pytest.mark.parametrize("name", ["store_id", "Region", "product code"])
def test_a_store_stays_a_driver(name):
    rng = np.random.default_rng(0)
    stores = rng.integers(80, size=2000)
    floor_areas = rng.integers(200, 5000, 80)
    staff_counts = rng.integers(5, 90, 80)
    variables = [
        DiscreteVariable(name, [f"s{code}" for code in range(80)]),
        ContinuousVariable("area"),
        ContinuousVariable("staff"),
        ContinuousVariable("basket"),
    ]
    x = np.c_[stores, floor_areas[stores], staff_counts[stores], rng.normal(size=2000)]
    y = rng.random(2000) < np.where(stores % 2, 0.85, 0.15)
    data = Table.from_numpy(Domain(variables, DiscreteVariable("y", ["no", "yes"])), x, y * 1.0)
    result = ID3Learner("compact").cross_validate(data)
    assert result.validation_scheme == "random"
    assert result.auc > 0.8


def test_independent_rows_lose_nothing():
    data = simulate_tables(draw_independent, 1000, seed=0).training
    automatic = ID3Learner("compact")
    plain = ID3Learner("compact", group_column=None, time_column=None)
    assert automatic(data).segments() == plain(data).segments()
    assert automatic.cross_validate(data).auc == plain.cross_validate(data).auc


@requires_datasets
def test_public_datasets_have_no_groups():
    names = [*CLASSIFICATION_TABLES, *REGRESSION_TABLES]
    assert [name for name in names if find_groups(load_table(DATASETS_DIRECTORY / name))] == []


def test_saved_model_keeps_its_ranges():
    model = ID3Learner("compact")(simulate_tables(draw_grouped, 2000, seed=0).training)
    assert model.leaf_count() > 1
    assert pickle.loads(pickle.dumps(model)).segments() == model.segments()


@pytest.mark.parametrize(("rows_per_customer", "group_count"), [(1, None), (3, 200)])
def test_namesakes_with_different_ids_are_not_one_group(rows_per_customer, group_count):
    data = simulate_tables(draw_independent, 600, 0).training
    ids = np.arange(len(data)) // rows_per_customer
    names = np.array([f"name {customer % 40}" for customer in ids], object)
    data = data.add_column(ContinuousVariable("customer_id"), ids.astype(float))
    groups = find_groups(data.add_column(StringVariable("customer_name"), names, to_metas=True))
    assert getattr(groups, "group_count", None) == group_count


def test_oversampled_cases_are_groups():
    rng = np.random.default_rng(0)
    y = (np.arange(4_000) < 150).astype(float)
    rows = np.repeat(np.arange(len(y)), np.where(y, 6, 1))
    x = np.c_[rng.normal(size=(len(y), 3))[rows], rng.normal(size=len(rows))]
    domain = Domain([*map(ContinuousVariable, "abcd")], DiscreteVariable("y", ("no", "yes")))
    assert find_groups(Table.from_numpy(domain, x, y[rows])).group_count == len(y)


@pytest.mark.parametrize(("name", "is_group"), [("BuyerID", False), ("SubjectID", True)])
def test_few_people_with_many_rows_are_drivers_unless_they_are_studied(name, is_group):
    rng = np.random.default_rng(0)
    people = rng.integers(11, size=3_000)
    domain = Domain(
        [ContinuousVariable("x"), DiscreteVariable(name, [f"P{index}" for index in range(11)])],
        DiscreteVariable("late", ["no", "yes"]),
    )
    y = rng.random(len(people)) < people / 20
    data = Table.from_numpy(domain, np.column_stack([rng.random(len(y)), people]), y)
    assert (find_groups(data) is not None) == is_group
