"""Whole numbers that name an agent or a store are categories, by either route."""

import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest
from Orange.data import Table

from orangecontrib.infogain import DriverLearner, ID3Learner, open_source
from orangecontrib.infogain.data.options import DataOptions
from orangecontrib.infogain.data.repairs import repair_table
from orangecontrib.infogain.data.targets import assign_target
from orangecontrib.infogain.sources.scoring import write_scores

CODES = np.random.default_rng(0).integers(1, 41, 2_000)


def write_bookings(directory, name="agent", values=CODES):
    """Write a CSV file in which the odd codes cancel."""
    frame = pd.DataFrame({name: values, "nights": np.arange(len(CODES)) % 9 + 0.5})
    frame["canceled"] = np.where(CODES % 2, "yes", "no")
    frame.to_csv(directory / "a.csv", index=False)
    return directory / "a.csv"


@pytest.mark.parametrize(
    "name",
    ["agent", "Store Number", "ProductID", "zipcode", "ID_Cidade", "reporterCode", "Manager Key"],
)
@pytest.mark.parametrize("blank", ["", "NULL"])
@pytest.mark.parametrize("number_type", [int, float])
def test_codes_are_categories_until_undone(tmp_path, name, blank, number_type):
    path = write_bookings(tmp_path, name, [blank, *map(number_type, CODES[1:])])
    data = Table(str(path))
    for table in (repair_table(data), open_source(path).table()):
        assert table.domain[name].values == tuple(map(str, range(1, 41)))
        np.testing.assert_array_equal(table.get_column(name), [np.nan, *CODES[1:] - 1])
        assert f"Read as categories: “{name}”" in table.attributes["Repairs"]
    undone = repair_table(data, DataOptions.from_keywords(read_as={name: "as_is"}))
    assert undone.domain[name] == data.domain[name]
    assert open_source(path, types={name: "numeric"}).domain[name].is_continuous


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("agents", CODES),
        ("store size", CODES),
        ("campaign", CODES),
        ("PerfScoreID", CODES),
        ("idle", CODES),
        ("store", CODES - 1),
        ("store", CODES + 0.5),
        ("store", CODES % 5 + 1),
        ("store", np.arange(len(CODES)) // 3 + 1),
    ],
)
def test_quantities_stay_numeric(tmp_path, name, values):
    path = write_bookings(tmp_path, name, values)
    data = Table(str(path))
    assert repair_table(data) is data
    assert open_source(path).domain[name].is_continuous


@pytest.mark.parametrize("learner", [ID3Learner("compact"), DriverLearner()], ids=repr)
@pytest.mark.parametrize("number_type", [int, float])
def test_model_and_its_sql_read_the_codes_of_new_data(tmp_path, learner, number_type):
    path = write_bookings(tmp_path, values=CODES.astype(number_type))
    data = Table(str(path))
    model = pickle.loads(pickle.dumps(learner(assign_target(data, data.domain["canceled"]))))
    np.testing.assert_array_equal(model(data[:20]), CODES[:20] % 2)
    (results,) = duckdb.read_csv(str(path)).select(model.to_sql("duckdb")).fetchnumpy().values()
    is_canceled = results == "yes" if isinstance(learner, ID3Learner) else results > 0.5
    if getattr(model, "target_class", "yes") == "no":
        is_canceled = ~is_canceled
    np.testing.assert_array_equal(is_canceled, CODES % 2)


def test_model_from_file_scores_stored_integers(tmp_path):
    path = write_bookings(tmp_path)
    duckdb.read_csv(str(path)).write_parquet(str(tmp_path / "a.parquet"))
    data = Table(str(path))
    model = ID3Learner("compact")(assign_target(data, data.domain["canceled"]))
    source = open_source(tmp_path / "a.parquet", most_cells=1_000)
    write_scores(source, model.tree, model.domain, tmp_path / "scored.parquet")
    scored = duckdb.read_parquet(str(tmp_path / "scored.parquet")).df()
    np.testing.assert_array_equal(scored["Probability of yes"].round(), CODES % 2)


@pytest.mark.parametrize(
    ("name", "values", "is_categorical"),
    [
        ("product_id", CODES - 1, True),
        ("Retailer ID", CODES % 4 * 1_111 + 1_128_299, True),
        ("MarketID", CODES % 4 + 1, True),
        ("PerfScoreID", CODES % 4 + 1, False),
    ],
)
def test_id_may_start_at_zero_or_have_few_values(tmp_path, name, values, is_categorical):
    path = write_bookings(tmp_path, name, values)
    for table in (repair_table(Table(str(path))), open_source(path).table()):
        assert table.domain[name].is_discrete == is_categorical
