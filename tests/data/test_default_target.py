"""The target, its type and the class to look for, when the user chooses none."""

import numpy as np
import pandas as pd
import pytest

from orangecontrib.infogain import explain_change
from orangecontrib.infogain.data.preparation import prepare_data
from tests.support import load_table

ROWS = np.arange(300)


def load_columns(directory, columns):
    pd.DataFrame(columns).to_csv(directory / "a.csv", index=False)
    return load_table(directory / "a.csv")


@pytest.mark.parametrize("name", ["Operating Profit", "Net Loss", "Sales_USD", "Revenue (in EUR)"])
def test_amount_is_the_target(tmp_path, name):
    data = load_columns(tmp_path, {name: ROWS % 50 + 0.25, "Share": ROWS % 7 + 0.5})
    assert data.domain.class_var.name == name


def test_status_is_the_target_and_its_event_is_looked_for(tmp_path):
    columns = {
        "Year": 2024 + ROWS // 150,
        "Total Revenue": ROWS % 50 + 0.25,
        "Customerstatus": np.resize(["Stayed", "Churned", "Churned", "Joined", "Stayed"], 300),
        "Reason": np.resize(["", "moved", "price", "", "", "", "other", "price", "", ""], 300),
    }
    data = load_columns(tmp_path, columns)
    churned = data.domain.class_var.values.index("Churned")
    assert prepare_data(data).resolve_target_class(None) == churned
    assert explain_change(data, by="Year").before == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("name", "is_quantity"), [("lead_time_days", True), ("Salary", True), ("grade", False)]
)
def test_few_integers_with_a_unit_are_a_quantity(tmp_path, name, is_quantity):
    data = load_columns(tmp_path, {"x": ROWS % 7 + 0.5, name: 12 + ROWS % 5})
    assert (prepare_data(data).target_values is not None) == is_quantity


def test_event_that_was_found_is_the_target(tmp_path):
    columns = {"FraudFound_P": ROWS % 9 // 8, "Policy": np.resize(["a", "b", "c"], 300)}
    assert load_columns(tmp_path, columns).domain.class_var.name == "FraudFound_P"


@pytest.mark.parametrize("name", ["ProdTaken", "bought", "Offer Accepted", "has_signed_up"])
def test_binary_column_named_like_an_outcome_is_the_target(tmp_path, name):
    columns = {"Age": ROWS % 40 + 20, name: ROWS % 5 // 4, "MonthlyIncome": ROWS % 70 + 0.5}
    assert load_columns(tmp_path, columns).domain.class_var.name == name


@pytest.mark.parametrize(
    ("name", "value_count", "last_name"),
    [("previously_bought", 2, "Income"), ("Trips Taken", 5, "Income"), ("ProdTaken", 2, "Churn")],
)
def test_history_or_count_is_not_the_target(tmp_path, name, value_count, last_name):
    columns = {name: ROWS % value_count, last_name: np.resize(["a", "b", "c"], 300)}
    assert load_columns(tmp_path, columns).domain.class_var.name == last_name


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("state", ["failed", "successful", "canceled"], "state"),
        ("loan_status", ["PAIDOFF", "COLLECTION"], "loan_status"),
        ("Deal Stage", ["Closed Won", "Closed Lost", "Open"], "Deal Stage"),
        ("state", ["Texas", "Ohio", "Utah"], "Gender"),
        ("marital_status", ["single", "married"], "Gender"),
    ],
)
def test_status_with_a_result_among_its_classes_is_the_target(tmp_path, name, labels, expected):
    columns = {name: np.resize(labels, 300), "Gender": np.resize(["f", "m", "m", "f", "m"], 300)}
    assert load_columns(tmp_path, columns).domain.class_var.name == expected


@pytest.mark.parametrize(
    ("name", "values"), [("Month", ROWS % 12 + 1), ("city", [f"c{i % 55}" for i in ROWS])]
)
def test_period_or_name_is_not_the_target(tmp_path, name, values):
    data = load_columns(tmp_path, {"x": ROWS % 7, "arrivals": ROWS % 50 + 0.5, name: values})
    assert data.domain.class_var.name == "arrivals"


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Weeknum", ROWS % 52),
        ("Day_of_month", ROWS % 28),
        ("Longitude", ROWS % 28 + 0.5),
        ("Ship State", np.resize(["NY", "CA", "TX"], 300)),
        ("Average Salary", np.where(ROWS < 7, ROWS + 0.5, np.nan)),
    ],
)
def test_calendar_part_location_or_summary_is_not_the_target(tmp_path, name, values):
    data = load_columns(tmp_path, {"x": ROWS % 7 + 0.5, "Rating": ROWS % 9 + 0.5, name: values})
    assert data.domain.class_var.name == "Rating"


def test_flag_before_a_last_date_does_not_displace_an_amount(tmp_path):
    days = pd.date_range("2024-01-01", periods=len(ROWS))
    columns = {"Price": ROWS % 50 + 0.5, "Furnished": ROWS % 3 // 2, "Listed": days}
    assert load_columns(tmp_path, columns).domain.class_var.name == "Price"
