"""Tests of the action that excludes leaking columns, in the supervised widgets."""

from html import escape

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table

from orangecontrib.infogain import open_source
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owkeydrivers import OWKeyDrivers
from tests.support import TEST_FILES_DIRECTORY, load_case
from tests.widgets.ranking.test_ranker import get_table_rows
from tests.widgets.test_repairs import select_notice_action


def click_leakage_action(driver):
    notice_bar = driver.widget.notice_bar
    assert "the answer away" in notice_bar.message_label.text()
    driver.click_control(notice_bar.action_button)
    assert "the answer away" not in notice_bar.message_label.text()


def test_ranker_excludes_leaking_columns_with_one_click(create_driver):
    driver = create_driver(OWInfoGainRanker).send_input(load_case("post-outcome-columns"))
    assert "“plan” tells most" in driver.widget.summary_label.text()
    click_leakage_action(driver)
    assert driver.widget.excluded_columns == ["exit_score", "exit_reason"]
    features = driver.get_output("Reduced Data").domain.attributes
    assert [variable.name for variable in features] == ["plan"]
    assert get_table_rows(driver)["exit_score"]["Notes"] == "not scored: left out"


def test_tree_excludes_leaking_columns_with_one_click(create_driver):
    driver = create_driver(OWID3Tree).send_input(load_case("post-outcome-columns"))
    click_leakage_action(driver)
    assert driver.widget.excluded_columns == ["exit_score", "exit_reason"]
    features = driver.get_output("Model").domain.attributes
    assert [variable.name for variable in features] == ["plan"]


@pytest.mark.parametrize("most_cells", [2_000, 1_000_000])
def test_ranker_leaves_out_the_restatement_in_a_source(create_driver, most_cells):
    path = TEST_FILES_DIRECTORY / "cases" / "post-outcome-columns.csv"
    source = open_source(path, target="left", most_cells=most_cells)
    driver = create_driver(OWInfoGainRanker).send_input(source)
    assert "restating the target: “left_flag”." in driver.widget.notice_bar.combined_text
    features = driver.get_output("Reduced Data").domain.attributes
    assert {variable.name for variable in features} == {"plan", "exit_score", "exit_reason"}


@pytest.mark.parametrize("widget_class", [OWInfoGainRanker, OWID3Tree, OWKeyDrivers])
def test_warning_precedes_the_finding(create_driver, widget_class):
    driver = create_driver(widget_class).send_input(load_case("post-outcome-columns"))
    widget = driver.widget
    layout = widget.notice_bar.parentWidget().layout()
    assert layout.indexOf(widget.notice_bar) == 0
    widget.create_report_html()
    html = widget.report_html
    assert html.index("the answer away") < html.index(escape(widget.summary_label.text()))
    click_leakage_action(driver)
    assert layout.indexOf(widget.notice_bar) == 1


def test_restatement_is_included_and_excluded_again(create_driver):
    driver = create_driver(OWInfoGainRanker).send_input(load_case("post-outcome-columns"))
    select_notice_action(driver, "restating the target")
    assert "left_flag" in driver.widget.state.ranking.names
    select_notice_action(driver, "Let in at your request")
    assert "left_flag" not in driver.widget.state.ranking.names


def test_column_that_is_missing_for_one_of_three_classes_is_flagged(create_driver, tmp_path):
    rng = np.random.default_rng(0)
    status = rng.choice(["paid", "paid", "late", "unpaid"], 400)
    days = np.where(status == "unpaid", np.nan, rng.integers(30, size=400))
    frame = pd.DataFrame({"age": rng.integers(20, 60, 400), "days": days, "result": status})
    frame.to_csv(tmp_path / "a.csv", index=False)
    driver = create_driver(OWID3Tree).send_input(Table(str(tmp_path / "a.csv")))
    assert "“days” gives the answer away" in driver.widget.notice_bar.combined_text
