"""The column that What Changed compares by, unless the user chooses one."""

import numpy as np
import pandas as pd
import pytest

from orangecontrib.infogain import explain_change
from orangecontrib.infogain.change.comparison import ComparisonOptions, resolve_comparison
from orangecontrib.infogain.change.sentences import build_change_notices
from orangecontrib.infogain.data.options import DataOptions
from orangecontrib.infogain.data.preparation import prepare_data
from orangecontrib.infogain.data.target_restatements import exclude_target_restatements
from tests.change.helpers import convert_frame, make_orders


def get_default_name(frame):
    return resolve_comparison(convert_frame(frame), ComparisonOptions()).variable.name


def test_date_that_is_constant_for_each_customer_is_not_the_time():
    frame = make_orders(2_000)
    customers = np.arange(len(frame)) % 100
    frame.insert(0, "PaperlessDate", pd.Timestamp("2024-01-01") + pd.to_timedelta(customers, "W"))
    frame["customerID"] = customers
    assert get_default_name(frame) == "Ordered"
    assert prepare_data(convert_frame(frame)).structure.get_time_column().name == "Ordered"
    assert get_default_name(frame.drop(columns="Ordered")) == "PaperlessDate"


def test_groups_are_preferred_to_a_date_of_birth():
    assert get_default_name(make_orders(500).rename(columns={"Ordered": "DOB"})) == "Channel"


@pytest.mark.parametrize(
    ("name", "first_value", "is_period"),
    [
        ("OrderAmountHikeFromlastYear", 11, False),
        ("calls_this_month", 0, False),
        ("Outlet_Establishment_Year", 2001, False),
        ("Year", 21, True),
        ("Years", 2021, True),
        ("Years", 21, False),
        ("arrival_date_week_number", 1, True),
        ("year in which it was sold", 2021, True),
    ],
)
def test_quantity_of_a_period_is_not_a_period(name, first_value, is_period):
    frame = make_orders(500).drop(columns="Ordered")
    frame[name] = first_value + np.arange(len(frame)) % 5
    assert get_default_name(frame) == (name if is_period else "Channel")


def test_quantity_stays_one_if_the_sides_have_few_of_its_values():
    years = np.repeat(np.arange(2006, 2026), 50)
    frame = pd.DataFrame({"Year": years, "Tenure": 2026 - years + np.arange(len(years)) % 2})
    change = explain_change(convert_frame(frame, "Tenure"), by="Year")
    means = frame.groupby("Year")["Tenure"].mean()
    assert change.difference == pytest.approx(means[2025] - means[2024])


def test_equal_rates_name_the_sides():
    frame = pd.DataFrame({"Year": np.repeat([2024, 2025], 100), "Churn": list("NNNY") * 50})
    assert "25.0% both in 2024 and in 2025" in str(explain_change(convert_frame(frame), by="Year"))


@pytest.mark.parametrize(("last_day", "label"), [(30, "Mar 2026"), (28, "Feb 2026")])
def test_month_that_lacks_only_its_last_day_is_whole(last_day, label):
    days = pd.date_range("2026-01-01", f"2026-03-{last_day}").repeat(40)
    frame = pd.DataFrame({"Ordered": days, "Churn": np.resize(["No", "Yes"], len(days))})
    assert resolve_comparison(convert_frame(frame), ComparisonOptions()).labels[1] == label


def test_date_of_the_export_is_passed_over():
    frame = make_orders(500)
    frame.insert(0, "Exported", pd.Timestamp("2026-05-01"))
    assert get_default_name(frame) == "Ordered"


def make_monthly_sales(first_month, last_month):
    months = pd.period_range(first_month, last_month, freq="M").repeat(20)
    sales = np.random.default_rng(0).normal(100, 5, len(months))
    return pd.DataFrame({"Year": months.year, "Month": months.month, "Sales": sales})


@pytest.mark.parametrize(
    ("first_month", "last_month", "labels", "is_whole"),
    [
        ("2023-01", "2025-12", ["2024", "2025"], [True, True]),
        ("2023-01", "2025-08", ["2023", "2024"], [True, True]),
        ("2023-07", "2025-08", ["2024", "2025"], [True, False]),
        ("2024-07", "2025-08", ["2024", "2025"], [False, False]),
    ],
)
def test_months_show_a_partial_year(first_month, last_month, labels, is_whole):
    data = convert_frame(make_monthly_sales(first_month, last_month), "Sales")
    comparison = resolve_comparison(data, ComparisonOptions())
    assert comparison.labels == labels
    assert [side.is_whole for side in comparison.sides] == is_whole


def test_total_of_a_partial_year_is_also_compared_per_month():
    frame = make_monthly_sales("2024-01", "2025-06").assign(Sales=np.resize([90.5, 109.5], 360))
    text = str(explain_change(convert_frame(frame, "Sales"), by="Year"))
    assert "fell 50% from 2024 to part of 2025 (per month, it did not change)" in text


def test_date_of_the_outcome_is_not_the_period():
    frame = make_orders(2_000)
    frame["Churn Date"] = frame.pop("Ordered").where(frame["Churn"] == "Yes")
    data = exclude_target_restatements(convert_frame(frame), DataOptions())
    assert resolve_comparison(data, ComparisonOptions()).variable.name == "Channel"


@pytest.mark.parametrize(("row_count", "is_named"), [(1, False), (3, True)])
def test_value_of_one_row_is_not_named_as_one_sided(row_count, is_named):
    frame = make_monthly_sales("2024-01", "2025-12").assign(Note=None)
    frame.loc[: row_count - 1, "Note"] = "checked"
    change = explain_change(convert_frame(frame, "Sales"), by="Year")
    assert any("checked" in notice.text for notice in build_change_notices(change)) == is_named


@pytest.mark.parametrize("values", [[0.197, 0.2273], [1200, 1500]])
def test_numbers_of_groups_follow_their_column_name(values):
    frame = pd.DataFrame({"Size": np.repeat(values, 100), "Churn": list("NNNY") * 50})
    labels = resolve_comparison(convert_frame(frame), ComparisonOptions()).labels
    assert labels == [f"Size {value}" for value in values]


@pytest.mark.parametrize("early_count", [0, 20])
def test_years_of_a_few_stray_rows_are_not_the_default_sides(early_count):
    years = np.repeat([2014, 2015, 2016, 2017, 2020], [500, 600, 350, 3, 1])
    years = np.append(years, 1990 + np.arange(early_count))
    frame = make_orders(len(years)).drop(columns="Ordered")
    frame.insert(0, "Year", years)
    assert resolve_comparison(convert_frame(frame), ComparisonOptions()).labels == ["2015", "2016"]


@pytest.mark.parametrize("stray_days", [["2031-05-04"], ["2026-09-02", "2027-02-11", "2027-06-30"]])
def test_periods_of_a_few_stray_dates_are_not_the_default_sides(stray_days):
    days = pd.date_range("2025-01-01", "2025-12-31").repeat(3).append(pd.to_datetime(stray_days))
    frame = pd.DataFrame({"Ordered": days, "Churn": np.resize(["No", "Yes"], len(days))})
    labels = resolve_comparison(convert_frame(frame), ComparisonOptions()).labels
    assert labels == ["Q3 2025", "Q4 2025"]


def test_column_that_leaks_the_target_is_not_the_default():
    frame = make_orders(2_000).drop(columns="Ordered")
    frame.insert(0, "Refunded", frame["Churn"].map({"Yes": "a", "No": "b"}))
    assert get_default_name(frame) == "Channel"


def test_code_is_set_apart_from_a_name_that_ends_in_a_digit():
    frame = pd.DataFrame({"Offer 1": np.repeat([0, 1], 100), "Churn": list("NNNY") * 50})
    labels = resolve_comparison(convert_frame(frame), ComparisonOptions()).labels
    assert labels == ["Offer 1 = 0", "Offer 1 = 1"]
