"""Numbers such as 20250801, in a column that is named like a date, are dates by every route."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table

from orangecontrib.infogain import ID3Learner, open_source
from orangecontrib.infogain.data.repairs import repair_table
from orangecontrib.infogain.data.targets import assign_target

DAYS = pd.date_range("2024-11-01", periods=400)
NUMBERS = DAYS.strftime("%Y%m%d").astype(int).to_numpy()
SECONDS = (DAYS - pd.Timestamp(0)).total_seconds().to_numpy()


def make_frame(name, values):
    return pd.DataFrame({name: values, "late": np.where(np.arange(len(values)) > 90, "yes", "no")})


def open_frame(directory, frame, route):
    path = directory / f"a.{route.replace('file', 'csv')}"
    if route == "sqlite":
        with closing(sqlite3.connect(path)) as connection:
            frame.to_sql("orders", connection, index=False)
    elif route == "xlsx":
        frame.to_excel(path, index=False)
    else:
        frame.to_csv(path, index=False)
    return repair_table(Table(str(path))) if route == "file" else open_source(path).table()


@pytest.mark.parametrize("route", ["file", "csv", "xlsx", "sqlite"])
@pytest.mark.parametrize("has_blank", [False, True])
@pytest.mark.parametrize("step", [1, 50])
def test_compact_dates_are_dates(tmp_path, route, has_blank, step):
    indices = np.arange(len(DAYS)) // step * step
    values = pd.Series(NUMBERS[indices]).mask(has_blank & (np.arange(len(DAYS)) == 5))
    table = open_frame(tmp_path, make_frame("OrderDateKey", values), route)
    expected = np.where(values.isna(), np.nan, SECONDS[indices])
    np.testing.assert_array_equal(table.get_column("OrderDateKey"), expected)
    assert "Read as dates: “OrderDateKey”" in table.attributes["Repairs"]


@pytest.mark.parametrize("route", ["file", "csv", "sqlite"])
@pytest.mark.parametrize(
    ("name", "values"), [("Invoice", NUMBERS), ("Sales per day", [*NUMBERS, 20_250_230])]
)
def test_other_numbers_stay_numbers(tmp_path, route, name, values):
    table = open_frame(tmp_path, make_frame(name, values), route)
    np.testing.assert_array_equal(table.get_column(name), values)


def test_model_reads_the_numbers_of_new_data(tmp_path):
    source_table = open_frame(tmp_path, make_frame("Date", NUMBERS), "csv")
    model = ID3Learner("cart")(assign_target(source_table, source_table.domain["late"]))
    assert model.domain["Date"].is_time
    new_data = Table(str(tmp_path / "a.csv"))
    np.testing.assert_array_equal(model(new_data), np.arange(len(DAYS)) > 90)
