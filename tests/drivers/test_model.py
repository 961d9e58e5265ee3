"""A `DriverModel` in Orange, in a file, in SQL and on a source."""

import pickle

import numpy as np
import pandas as pd
import pytest
from Orange.data import Domain, Table
from Orange.evaluation import AUC, CrossValidation

from orangecontrib.infogain import DataError, DriverLearner, open_source
from tests.drivers.simulations import create_customers, create_table, simulate_customers
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import TEST_FILES_DIRECTORY, load_table, make_random_table
from tests.tree.conftest import database  # noqa: F401

MODEL_DIRECTORY = TEST_FILES_DIRECTORY / "models"


def predict(model, data):
    return model(data) if model.target_class is None else model(data, 1)[:, model.target_class]


def evaluate_sql(connection, sql):
    return [float(value) for value in connection.evaluate_expression(sql)]


def test_learner_works_in_oranges_cross_validation():
    results = CrossValidation(k=3)(
        create_customers(0), [DriverLearner()], suppresses_exceptions=False
    )
    assert 0.68 < AUC(results)[0] < 0.76


def test_new_rows_are_matched_by_name():
    frame, _ = simulate_customers(0)
    data = create_table(frame, "left")
    model = DriverLearner()(data)
    is_kept = frame["plan"] != "basic"  # The other categories get other codes.
    new_data = create_table(frame[is_kept].iloc[:, ::-1].reset_index(drop=True), "left")
    assert predict(model, new_data) == pytest.approx(predict(model, data)[is_kept])
    unlabeled = data.transform(Domain(data.domain.attributes))
    assert predict(model, unlabeled) == pytest.approx(predict(model, data))


def test_stored_model_has_no_rows():
    frame, _ = simulate_customers(0, 20_000)
    frame["account"] = [f"secret-{index}" for index in frame.index]
    data = create_table(frame, "left")
    model = DriverLearner()(data)
    stored = pickle.dumps(model)
    assert len(stored) < 10_000
    assert b"secret-" not in stored
    restored = pickle.loads(stored)
    assert restored.get_effects() == model.get_effects()
    assert predict(restored, data).tolist() == predict(model, data).tolist()


@pytest.mark.parametrize("table_name", ["heart_disease", "housing"])
def test_format_1_model_loads(table_name):
    """The files represent users' data: never regenerate them."""
    model = pickle.loads((MODEL_DIRECTORY / f"drivers-{table_name}-v1.pkcls").read_bytes())
    expected = np.loadtxt(MODEL_DIRECTORY / f"drivers-{table_name}-v1.csv")
    assert predict(model, Table(table_name)[::10]) == pytest.approx(expected)
    assert all(level.low <= level.effect <= level.high for level in model.get_effects()[0].levels)


def test_newer_format_is_rejected():
    model = DriverLearner()(Table("iris"))
    with pytest.raises(DataError, match="newer Orange3-InfoGain"):
        model.__setstate__(model.__getstate__() | {"format": 2})


def test_large_source_counts_all_rows(tmp_path):
    frame, _ = simulate_customers(0, 30_000)
    frame.loc[::9, "tenure"] = np.nan
    frame.to_csv(tmp_path / "customers.csv", index=False)
    source = open_source(tmp_path / "customers.csv", "left", most_cells=40_000)
    assert not source.fits
    model = DriverLearner(bin_edges={"tenure": [12]})(source)
    groups = {
        "plan": frame["plan"],
        "tenure": pd.cut(frame["tenure"], [-1, 12, 99], labels=["up to 12", "13 or more"])
        .astype(object)
        .fillna("blank"),
    }
    assert model.summary.row_count == 30_000
    for effect in model.get_effects():
        pivot = (frame["left"] == "yes").groupby(groups[effect.feature]).agg(["size", "mean"])
        assert {item.label: item.row_count for item in effect.levels} == dict(pivot["size"])
        rates = {item.label: item.observed for item in effect.levels}
        assert rates == pytest.approx(dict(pivot["mean"]))


@pytest.mark.parametrize("name", ["heart_disease", "housing", "iris", "awkward_names", 1, 2, 3])
def test_sql_predicts_as_the_model(database, name):  # noqa: F811
    if isinstance(name, int):
        data = make_random_table(name, n_rows=600)
    else:
        data = EDGE_CASE_TABLES[name]() if name in EDGE_CASE_TABLES else Table(name)
    model = DriverLearner(driver_count=4)(data)
    assert model.drivers
    database.load_table(data)
    assert evaluate_sql(database, model.to_sql()) == pytest.approx(predict(model, data))


def test_repaired_text_is_read_by_the_model_and_exported_only_for_clean_columns(
    database,  # noqa: F811
    tmp_path,
):
    frame, _ = simulate_customers(0)
    frame = frame.assign(tenure=frame["tenure"] * 100)
    frame.assign(tenure=frame["tenure"].map("${:,}".format)).to_csv(tmp_path / "a.csv", index=False)
    data = load_table(tmp_path / "a.csv", "left")
    model = DriverLearner()(data)
    clean_data = create_table(frame, "left")
    assert predict(model, data) == pytest.approx(predict(DriverLearner()(clean_data), clean_data))
    with pytest.raises(DataError, match="tenure"):
        model.to_sql()
    database.load_table(clean_data)
    actual = evaluate_sql(database, model.to_sql(clean_columns=True))
    assert actual == pytest.approx(predict(model, data))


def test_sql_takes_a_code_for_a_blank_as_the_model_does(database):  # noqa: F811
    frame, _ = simulate_customers(0)
    frame.loc[::9, "tenure"] = -999
    data = create_table(frame, "left")
    model = DriverLearner()(data)
    assert "-999" in model.repairs.replace("−", "-")
    database.load_table(data)
    assert evaluate_sql(database, model.to_sql()) == pytest.approx(predict(model, data))
