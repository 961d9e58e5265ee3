"""The tree's Rows tab and Contacts output."""

import numpy as np
import pytest
from AnyQt.QtWidgets import QLabel
from Orange.data import Table
from scipy.special import expit

from benchmarks.simulations import draw_drifting, simulate_tables
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from tests.drivers.simulations import create_customers, create_table, simulate_customers


def open_rows_tab(driver):
    driver.widget.tabs.setCurrentWidget(driver.widget.rows_tab)
    return driver.wait_until_idle().widget.rows_tab


def test_contacts_are_the_likeliest_rows_that_are_not_yet_cases(create_driver):
    driver = create_driver(OWID3Tree, contact_limit=300).send_input(create_customers(0))
    data = driver.get_output("Data")
    remaining = data[data.Y == 0]
    order = np.argsort(-remaining.get_column("P(yes)"), kind="stable")[:300]
    contacts = driver.get_output("Contacts")
    assert contacts.ids.tolist() == remaining.ids[order].tolist()
    assert contacts.get_column("Why")[0].startswith("Segment 1: ")
    expected_cases = remaining.get_column("P(yes)")[order].sum()
    assert f"about {expected_cases:.0f} cases" in open_rows_tab(driver).plan_label.text()


def test_plan_of_an_overfitted_tree_uses_held_out_rates(create_driver):
    driver = create_driver(OWID3Tree, method="cart", contact_limit=500)
    frame, log_odds = simulate_customers(1)
    driver.send_input(create_customers(0)).send_input(create_table(frame, "left"), "test_data")
    tab = open_rows_tab(driver)
    assert "were cases less often" in tab.plan_label.text()
    true_cases = expit(log_odds[tab.plan.row_indices]).sum()
    assert tab.plan.expected_cases == pytest.approx(true_cases, rel=0.1)


def test_a_row_has_its_segments_estimate_when_the_rate_drifts(create_driver):
    training, new, _ = simulate_tables(draw_drifting, 2000, seed=1)
    driver = create_driver(OWID3Tree).send_input(training).send_input(new[:500], "test_data")
    tab = open_rows_tab(driver)
    model = driver.get_output("Model")
    expected_by_leaf = {segment.leaf: segment.expected_rate for segment in model.segments("yes")}
    driver.select_option(driver.widget.target_class_combo, "yes")
    contacts = driver.get_output("Contacts")
    expected = [expected_by_leaf[leaf] for leaf in model.leaves(contacts)]
    assert contacts.get_column("P(yes)") == pytest.approx(expected)
    assert f"probabilities add up to {sum(expected):.0f}" in tab.plan_label.text()
    labels = driver.widget.tabs.findChildren(QLabel)
    assert any("moves with time, so the ranges are wider" in label.text() for label in labels)
    assert tab.plan.expected_cases < 0.9 * sum(expected)


def test_selecting_a_segment_selects_the_new_rows(create_driver):
    new_data = create_customers(1, 500)
    driver = create_driver(OWID3Tree).send_input(create_customers(0))
    driver.send_input(new_data, "test_data")
    driver.widget.tree_view.select_nodes([int(driver.widget.state.segments.leaf_indices[0])])
    segments = driver.wait_until_idle().get_output("Predictions").get_column("Segment")
    assert driver.get_output("Selected Data").ids.tolist() == new_data.ids[segments == 0].tolist()
    data = driver.get_output("Data")
    assert (data.get_column("Selected") == (data.get_column("Segment") == 0)).all()


def test_search_explains_a_row_and_keeps_the_selection(create_driver):
    frame, _ = simulate_customers(0, 1000)
    frame["customer"] = [f"K{index:04}" for index in frame.index]
    driver = create_driver(OWID3Tree).send_input(create_table(frame, "left"))
    name = frame[frame["left"] == "no"]["customer"].iloc[17]
    driver.qtbot.keyClicks(open_rows_tab(driver).search_edit, name)
    driver.qtbot.waitUntil(lambda: not driver.widget.search_job.is_running)
    assert driver.wait_until_idle().explanation_text.startswith(f"{name} P(yes) is ")
    assert driver.get_output("Selected Data") is None
    driver.widget.tabs.setCurrentIndex(0)
    assert name not in driver.wait_until_idle().explanation_text


def test_low_values_come_first_when_looked_for(create_driver):
    driver = create_driver(OWID3Tree, look_for="low").send_input(Table("housing"))
    predictions = driver.get_output("Contacts").get_column("Predicted")
    assert len(predictions) == 506
    assert (np.diff(predictions) >= 0).all()


def test_tab_prompts_for_a_class_when_any_is_looked_for(create_driver):
    driver = create_driver(OWID3Tree).send_input(Table("iris"))
    assert "Look for" in open_rows_tab(driver).note_label.text()
    assert driver.get_output("Contacts") is None


def test_contacts_output_has_a_length_before_the_tab_is_opened(create_driver):
    driver = create_driver(OWID3Tree, contact_limit=300).send_input(create_customers(0))
    assert driver.signal_manager.outputs[driver.widget, "Contacts"].length == 300
