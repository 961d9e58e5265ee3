"""An analyst's five jobs, each in at most four actions from an open file, checked with pandas."""

from contextlib import contextmanager

import numpy as np
import openpyxl
import pandas as pd
import pytest
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QFileDialog
from Orange.data import Table

from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from tests.tree.test_simplified_rules import evaluate_conditions
from tests.widgets.test_report_export import read_table
from tests.widgets.tree.test_business_knowledge import get_top_leaf, open_menu

MAX_ACTIONS = 4


class Analyst:
    """Drives a tree widget, and counts each click, choice or typed entry as one action."""

    def __init__(self, driver, directory):
        self.driver = driver
        self.widget = driver.widget
        self.directory = directory
        self.action_count = 0

    @contextmanager
    def count_actions(self, count=1):
        self.action_count += count
        assert self.action_count <= MAX_ACTIONS
        yield
        self.driver.qtbot.waitUntil(lambda: not self.widget.search_job.is_running)
        self.driver.wait_until_idle()

    def load_file(self, frame):
        path = self.directory / "table.csv"
        frame.to_csv(path, index=False)
        self.driver.send_input(Table(str(path)))

    def click_tab(self, caption):
        bar = self.widget.tabs.tabBar()
        index = [bar.tabText(index) for index in range(bar.count())].index(caption)
        with self.count_actions():
            self.driver.click_control(bar, bar.tabRect(index).center())

    def enter_text(self, control, text):
        assert control.isVisible()
        with self.count_actions():
            control.selectAll()
            self.driver.qtbot.keyClicks(control, text)
            self.driver.qtbot.keyClick(control, Qt.Key_Return)

    def choose_option(self, combo, caption):
        with self.count_actions():
            self.driver.select_option(combo, caption)

    def read_segments(self):
        """Return the texts of the Rules tab."""
        view = self.widget.tabs.segments_tab.table_view
        assert view.isVisible()
        model = view.table_model
        return pd.DataFrame(
            {
                column.title: map(column.get_text, range(model.rowCount()))
                for column in model.columns
            }
        )


@pytest.fixture
def analyst(create_driver, tmp_path):
    return Analyst(create_driver(OWID3Tree), tmp_path)


def make_customers(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "customerID": [f"K{index}" for index in range(4000)],
            "contract": rng.choice(["monthly", "yearly"], 4000),
            "calls": rng.poisson(3, 4000),
        }
    )
    rates = 0.04 + (frame.contract == "monthly") * np.where(frame.calls >= 5, 0.6, 0.2)
    return frame.assign(Churn=np.where(rng.random(4000) < rates, "Yes", "No"))


def select_rows(frame, rule):
    return frame[evaluate_conditions(frame, rule.replace("≤", "<=").split(" and "))]


def parse_number(text):
    return float(text.replace(",", "").replace("−", "-"))


def test_300_contacts_and_their_gain(analyst):
    frame = make_customers(0)
    analyst.load_file(frame)
    tab = analyst.widget.rows_tab
    analyst.click_tab("Rows")
    analyst.enter_text(tab.max_rows_spin, "300")
    analyst.enter_text(tab.cost_spin, "5")
    analyst.enter_text(tab.value_spin, "100")

    for segment in analyst.driver.get_output("Model").segments():
        rows = select_rows(frame, " and ".join(segment.conditions))
        assert segment.expected_rate == pytest.approx(rows.Churn.eq("Yes").mean(), abs=0.02)
        frame.loc[rows.index, "rate"] = segment.expected_rate
    expected = frame.query("Churn == 'No'").sort_values("rate", ascending=False, kind="stable")[
        :300
    ]
    contacts = analyst.driver.get_output("Contacts")
    assert contacts.get_column("customerID").tolist() == expected.customerID.tolist()
    cases = expected.rate.sum()
    gain = 100 * cases - 5 * 300
    assert f"about {cases:.0f} cases, a gain of {gain:,.0f}." in tab.plan_label.text()


def test_why_a_named_customer_is_scored_high(analyst):
    frame = make_customers(0)
    segment = frame.query("contract == 'monthly' and calls >= 5")
    name = segment.query("Churn == 'No'").customerID.iloc[0]
    analyst.load_file(frame)
    analyst.click_tab("Rows")
    analyst.enter_text(analyst.widget.rows_tab.search_edit, name)

    text = analyst.driver.explanation_text
    assert text.startswith(f"{name} P(Yes) is ")
    assert "contract is monthly" in text
    assert "calls is 5 or more" in text
    assert f"{segment.Churn.eq('Yes').mean():.0%} of these rows" in text


def test_search_prefers_the_exact_name_and_explains_an_absent_one(analyst):
    frame = make_customers(0)
    frame.loc[1, ["contract", "Churn"]] = ["yearly", "No"]
    analyst.load_file(frame)
    tab = analyst.widget.rows_tab
    analyst.click_tab("Rows")
    analyst.enter_text(tab.search_edit, "K1")
    assert analyst.driver.explanation_text.startswith("K1 P(Yes) is ")
    analyst.enter_text(tab.search_edit, frame.query("Churn == 'Yes'").customerID.iloc[-1])
    assert "already cases are not listed" in tab.note_label.text()


def test_where_the_money_is_lost(analyst):
    rng = np.random.default_rng(0)
    discounts = rng.choice([0, 0.1, 0.2, 0.3], 3000)
    profits = (np.where(discounts > 0.2, -80, 40) + rng.normal(0, 10, 3000)).round(2)
    frame = pd.DataFrame(
        {"Profit": profits, "Discount": discounts, "Weight": rng.uniform(1, 9, 3000).round(1)}
    )
    analyst.load_file(frame)
    analyst.choose_option(analyst.widget.target_combo, "Profit")
    analyst.choose_option(analyst.widget.target_class_combo, "low")
    analyst.click_tab("Rules")

    losses = frame.Profit[discounts > 0.2]
    headline = analyst.widget.summary_label.text()
    assert "lowest where Discount > 0.2:" in headline
    assert f"in {len(losses)} rows, or −{-losses.sum():,.0f} in all" in headline
    for segment in analyst.read_segments().itertuples():
        assert parse_number(segment.Total) == round(
            select_rows(frame, segment.Segment).Profit.sum()
        )


def test_file_for_the_manager(analyst, monkeypatch):
    frame = make_customers(0)
    analyst.load_file(frame)
    path = analyst.directory / "report.xlsx"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    with analyst.count_actions(3):  # Export, the menu item, and Save.
        analyst.driver.trigger_export("Report as Excel workbook…")

    segments = read_table(openpyxl.load_workbook(path)["Segments"], "Segment")
    assert segments.Rows.sum() == len(frame)
    for segment in segments.itertuples():
        has_left = select_rows(frame, segment.Rule).Churn.eq("Yes")
        assert (segment.Rows, segment.Rate) == pytest.approx((len(has_left), has_left.mean()))


def test_same_segments_next_month(analyst):
    analyst.load_file(make_customers(0))
    old_rules = {frozenset(item.conditions) for item in analyst.widget.state.model.segments()}
    with analyst.count_actions(2):  # A right click, and the menu item.
        open_menu(analyst.driver, get_top_leaf(analyst.driver))["Freeze the tree"].trigger()
    # A tree grown from these rows would have another threshold.
    frame = make_customers(1).eval("calls = calls + 2")
    with analyst.count_actions():
        analyst.load_file(frame)
    analyst.click_tab("Rules")

    segments = analyst.read_segments()
    assert {frozenset(rule.split(" and ")) for rule in segments.Segment} == old_rules
    for segment in segments.itertuples():
        has_left = select_rows(frame, segment.Segment).Churn.eq("Yes")
        assert parse_number(segment.Rows) == len(has_left)
        assert parse_number(segment.Cases) == has_left.sum()
