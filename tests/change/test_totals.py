"""The total of an additive target against pandas, and its wording."""

import numpy as np
import pandas as pd
import pytest
from Orange.data import ContinuousVariable

from orangecontrib.infogain import explain_change, open_source
from orangecontrib.infogain.change.outputs import build_segments_table
from orangecontrib.infogain.data.amount_names import is_additive
from orangecontrib.infogain.explain.change import build_waterfalls
from orangecontrib.infogain.export.change_report import build_change_report
from tests.change.helpers import convert_frame, make_orders, split_months
from tests.support import set_weights

ORDERS = make_orders().drop(columns="Churn")


def make_constant_sales(dates, rows_per_date=40):
    dates = dates.repeat(rows_per_date)
    return convert_frame(
        pd.DataFrame({"Date": dates, "Sales": np.resize([9.5, 10.5], len(dates))}), "Sales"
    )


@pytest.mark.parametrize(
    "name",
    ["Profit", "Weekly_Sales", "QUANTITYORDERED", "Total", "TotalPrice", "gross income", "Umsatz"],
)
def test_amount_is_additive(name):
    assert is_additive(ContinuousVariable(name))


@pytest.mark.parametrize(
    "name",
    [
        *("SalePrice", "Sales Price", "Unit Cost", "Profit Margin", "Profit %", "Sales per visit"),
        *("Age", "Total Score", "TotalWorkingYears", "MonthlyIncome", "Sales YTD", "cost/km", "y"),
    ],
)
def test_price_ratio_or_level_is_not_additive(name):
    assert not is_additive(ContinuousVariable(name))


@pytest.mark.parametrize("is_large_source", [False, True])
def test_totals_equal_pandas(tmp_path, is_large_source):
    frame = ORDERS.assign(Profit=ORDERS["Profit"].mask(ORDERS.index % 50 == 0))
    data = convert_frame(frame, "Profit")
    if is_large_source:
        frame.to_csv(tmp_path / "orders.csv", index=False)
        data = open_source(tmp_path / "orders.csv", target="Profit", most_cells=10_000)
    change = explain_change(data)
    before, after = (side["Profit"] for side in split_months(frame))
    totals = change.totals
    assert change.is_sample == is_large_source
    assert totals[:4] == pytest.approx([before.sum(), after.sum(), before.count(), after.count()])
    expected = (after.count() - before.count()) * (before.mean() + after.mean()) / 2
    assert totals.rows_effect == pytest.approx(expected)
    assert totals.rows_effect + totals.mean_effect == pytest.approx(after.sum() - before.sum())
    assert f"{expected:+,.0f} from more rows" in change.summary
    assert f"Mar 2026: total {after.sum():,.0f}, rows {after.count():,}" in change.to_text()
    west = split_months(frame)[1].query("Region == 'West'")["Profit"].sum()
    assert build_segments_table(change).get_column("Total after")[0] == pytest.approx(west)
    expected_ends = pytest.approx([before.sum(), after.sum()])
    assert build_waterfalls(change)[0].levels[[0, -1]] == expected_ends
    assert build_change_report(change, []).sections[0].charts[0].levels[::2] == expected_ends


@pytest.mark.parametrize(
    ("mode", "name"), [("counts", "Total"), ("importance", "The weighted sum of")]
)
def test_totals_are_weighted(mode, name):
    weights = 1.0 + ORDERS.index.to_numpy() % 3
    data = convert_frame(ORDERS, "Profit")
    change = explain_change(set_weights(data, weights), by="Channel", weights=mode)
    expected = (ORDERS["Profit"] * weights).groupby(ORDERS["Channel"]).sum()
    assert change.totals[:2] == pytest.approx(expected.tolist())
    assert change.summary.startswith(f"{name} Profit is ")
    assert "for Web than for Shop" in change.summary


def test_price_has_no_total():
    change = explain_change(convert_frame(ORDERS, "Price"))
    assert change.totals is None
    assert change.summary.startswith("The mean of Price")


@pytest.mark.parametrize(
    ("frequency", "between", "expected"),
    [
        ("D", ("Feb", "Mar"), "rose 11% from Feb 2026 to Mar 2026 (per day, it did not change)"),
        ("D", ("May", "Jun"), "to part of Jun 2026 (per day, it did not change)"),
        ("B", ("Feb", "Mar"), "rose 10% from Feb 2026 to Mar 2026 (per working day, it did not"),
        ("W-FRI", ("Apr", "May"), "rose 25% from Apr 2026 to May 2026 (per week, it did not"),
        ("MS", ("Feb", "Mar"), "did not change from Feb 2026 to Mar 2026."),
    ],
)
def test_unequal_periods_are_compared_per_unit_of_time(frequency, between, expected):
    data = make_constant_sales(pd.date_range("2026-01-01", "2026-06-10", freq=frequency))
    labels = tuple(f"{month} 2026" for month in between)
    assert expected in explain_change(data, period="month", between=labels).summary


def test_change_from_a_loss_is_not_a_percentage():
    frames = [pd.DataFrame({"Profit": np.linspace(-30, 10, 100) + shift}) for shift in (0, 25)]
    change = explain_change(*(convert_frame(x.assign(Shop="A"), "Profit") for x in frames))
    assert change.summary.startswith(
        "Total Profit rose by 2,500 from the first table to the second: +2,500 from a higher mean "
        "per row, with the same number of rows."
    )


def test_rate_has_the_cases_and_rows_of_both_sides():
    frame = make_orders().drop(columns="Profit")
    text = explain_change(convert_frame(frame)).to_text()
    for side in split_months(frame):
        assert f"{(side['Churn'] == 'Yes').sum():,} of {len(side):,} rows" in text
