"""The Key Drivers widget, as it is used."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QFileDialog
from Orange.data import Domain, Table
from pptx import Presentation

from orangecontrib.infogain import DriverLearner, open_source
from orangecontrib.infogain.widgets.owkeydrivers import OWKeyDrivers
from tests.drivers.simulations import create_customers, create_table, simulate_customers
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import load_case
from tests.widgets.test_edge_case_tables import EXPECTED_ERRORS, parametrize_tables, run_widget
from tests.widgets.test_leakage_notice import click_leakage_action


@pytest.fixture
def driver(create_driver):
    return create_driver(OWKeyDrivers).send_input(create_customers(0))


def get_driver_names(driver):
    return [variable.name for variable in driver.get_output("Model").drivers]


def select_column(driver, name):
    tab = driver.widget.drivers_tab
    while tab.current_name != name:
        is_below = tab.names.index(name) > tab.names.index(tab.current_name)
        driver.press_keys(tab.table_view, Qt.Key_Down if is_below else Qt.Key_Up)
    return tab


def get_notice_texts(driver):
    return " ".join(notice.text for notice in driver.widget.notice_bar.notices)


def test_window_opens_on_the_finding_and_names_the_stand_in(driver):
    summary = driver.widget.summary_label.text()
    assert summary.startswith("Other things equal, the rate of left = yes is 3")
    assert summary.endswith("where “plan” is basic than where it is full.")
    select_column(driver, "spend")
    assert "adds nothing once “tenure” is known" in driver.explanation_text


def test_copy_of_a_weak_driver_is_attributed_to_that_driver(create_driver):
    """Most of the hour's effect passes through the wait, but its copy repeats the hour."""
    rng = np.random.default_rng(0)
    hours = rng.integers(3, size=20_000)
    is_slow = rng.random(len(hours)) < 0.2 + 0.2 * hours
    has_left = rng.logistic(-2 + 3 * is_slow + 0.25 * hours) > 0
    columns = {"hour": hours + 8, "slow": is_slow * 1.0, "hour copy": hours + 1}
    frame = pd.DataFrame({**columns, "left": np.where(has_left, "yes", "no")})
    driver = create_driver(OWKeyDrivers).send_input(create_table(frame, "left"))
    select_column(driver, "hour copy")
    assert "adds nothing once “hour” is known" in driver.explanation_text


def test_outputs_equal_those_of_a_script(driver):
    data = create_customers(0)
    model = DriverLearner()(data)
    assert driver.get_output("Model").get_effects() == model.get_effects()
    assert driver.get_output("Learner")(data).get_effects() == model.get_effects()
    scores = driver.get_output("Scored Data").get_column("P(yes)")
    assert scores == pytest.approx(model(data, model.Probs)[:, 1])
    assert driver.get_output("Effects").get_column("Rows").sum() == 2 * len(data)


def test_choices_are_saved_with_the_workflow(driver, create_driver):
    driver.click_control(select_column(driver, "plan").choice_button)
    driver.click_control(select_column(driver, "region").choice_button)
    edges_edit = select_column(driver, "tenure").edges_edit
    driver.qtbot.keyClicks(edges_edit, "6; 24")
    driver.press_keys(edges_edit, Qt.Key_Return)
    restored = create_driver(OWKeyDrivers, **driver.get_saved_settings())
    restored.send_input(create_customers(0))
    assert {"tenure", "region"} <= set(get_driver_names(restored)) <= {"tenure", "region", "spend"}
    labels = restored.get_output("Model").level_labels[get_driver_names(restored).index("tenure")]
    assert labels[:3] == ["up to 6", "7 to 24", "25 or more"]
    restored.click_control(select_column(restored, "plan").choice_button)
    assert "plan" in get_driver_names(restored)


def test_invalid_edges_name_the_cause_and_change_nothing(driver):
    model = driver.get_output("Model")
    edges_edit = select_column(driver, "tenure").edges_edit
    driver.qtbot.keyClicks(edges_edit, "6; soon")
    driver.press_keys(edges_edit, Qt.Key_Return)
    assert "“soon” is not a number" in driver.message_text
    assert driver.get_output("Model") is model


def test_slider_shows_fewer_and_more(driver):
    driver.press_keys(driver.widget.count_slider, Qt.Key_Left)
    assert get_driver_names(driver) in (["plan"], ["tenure"])  # The two are equally strong.
    driver.press_keys(driver.widget.count_slider, Qt.Key_Right, Qt.Key_Right)
    assert len(get_driver_names(driver)) == 3


def test_look_for_reverses_the_finding(driver):
    driver.select_option(driver.widget.target_class_combo, "no")
    assert "left = no" in driver.widget.summary_label.text()
    assert "is full than where it is basic" in driver.widget.summary_label.text()


def test_low_values_reverse_the_finding_and_the_rows(create_driver):
    driver = create_driver(OWKeyDrivers).send_input(Table("housing"))
    driver.select_option(driver.widget.target_class_combo, "low")
    assert " lower where " in driver.widget.summary_label.text()
    assert (np.diff(driver.get_output("Contacts").get_column("Predicted")) >= 0).all()


def test_several_classes_are_one_against_the_rest(driver):
    assert "with all the rest" not in get_notice_texts(driver)
    driver.send_input(Table("iris")).select_option(driver.widget.target_class_combo, "Iris-setosa")
    assert "iris = Iris-setosa is compared with all the rest" in get_notice_texts(driver)


def test_date_as_the_target_has_effects_in_days(create_driver, tmp_path):
    frame, _ = simulate_customers(0, 500)
    days = np.where(frame["plan"] == "basic", 100, 0) + frame.index % 3
    frame["renewal"] = pd.Timestamp("2026-01-01") + pd.to_timedelta(days, "D")
    frame.to_csv(tmp_path / "customers.csv", index=False)
    driver = create_driver(OWKeyDrivers, target_name="renewal")
    widget = driver.send_input(Table(str(tmp_path / "customers.csv"))).widget
    assert " days later where “plan” is basic" in widget.summary_label.text()
    widget.tabs.setCurrentWidget(widget.rows_tab)
    assert "is about 2026-04-1" in driver.wait_until_idle().explanation_text


def test_interaction_is_named(create_driver):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"smoker": rng.choice(["no", "yes"], 1500), "bmi": rng.normal(30, 5, 1500)}
    )
    frame["age"] = rng.integers(18, 65, 1500)
    frame["cost"] = 20 * ((frame["smoker"] == "yes") & (frame["bmi"] > 30)) + rng.normal(
        30, 3, 1500
    )
    driver = create_driver(OWKeyDrivers).send_input(create_table(frame, "cost"))
    assert "columns act together, above all" in get_notice_texts(driver)
    assert "“age”" not in get_notice_texts(driver)
    assert "ID3 Tree" not in get_notice_texts(driver.send_input(create_customers(0)))


def test_leak_is_flagged_and_left_out_with_one_click(create_driver):
    driver = create_driver(OWKeyDrivers).send_input(load_case("post-outcome-columns"))
    leaking_names = driver.widget.state.leaking_names
    assert "the answer away" in get_notice_texts(driver)
    click_leakage_action(driver)
    assert set(get_driver_names(driver)).isdisjoint(leaking_names)


def test_contacts_are_the_likeliest_rows_that_are_not_yet_cases(driver):
    contacts = driver.get_output("Contacts")
    assert len(contacts) == 100
    assert not contacts.Y.any()
    scored = driver.get_output("Scored Data")
    expected = np.sort(scored.get_column("P(yes)")[scored.Y == 0])[::-1][:100]
    assert contacts.get_column("P(yes)") == pytest.approx(expected)


def test_money_limits_the_contacts_to_the_new_rows_with_a_profit(driver, create_driver):
    new_data = create_customers(1, 1000)
    new_data = new_data.transform(Domain(new_data.domain.attributes))
    driver.send_input(new_data, "test_data")
    tab = driver.widget.rows_tab
    for spin_box, value in ((tab.max_rows_spin, 900), (tab.cost_spin, 30), (tab.value_spin, 100)):
        spin_box.setValue(value)
    probabilities = driver.wait_until_idle().get_output("Model")(new_data, 1)[:, 1]
    is_worthwhile = probabilities > 0.3
    assert set(driver.get_output("Contacts").ids) == set(new_data.ids[is_worthwhile])
    gain = (probabilities[is_worthwhile] * 100 - 30).sum()
    assert f"a gain of {gain:,.0f}" in tab.plan_label.text()
    assert (
        create_driver(OWKeyDrivers, **driver.get_saved_settings()).widget.rows_tab.terms
        == tab.terms
    )


def test_search_finds_a_row_and_explains_it(create_driver):
    frame, _ = simulate_customers(0, 1000)
    frame["customer"] = [f"K{index:04}" for index in frame.index]
    driver = create_driver(OWKeyDrivers).send_input(create_table(frame, "left"))
    row = frame[frame["left"] == "no"].iloc[17]
    widget = driver.widget
    widget.tabs.setCurrentWidget(widget.rows_tab)
    driver.qtbot.keyClicks(widget.rows_tab.search_edit, row["customer"].lower())
    driver.qtbot.waitUntil(lambda: not widget.search_job.is_running)
    assert widget.rows_tab.table_view.table_model.rowCount() == 1
    assert driver.wait_until_idle().explanation_text.startswith(row["customer"])


def test_unrelated_test_data_is_rejected_and_the_model_stays(driver):
    driver.send_input(Table("iris"), "test_data")
    assert "tenure" in driver.message_text
    assert len(driver.get_output("Scored Data")) == 4000


def test_large_source_is_counted_whole(create_driver, tmp_path):
    frame, _ = simulate_customers(0, 30_000)
    frame.to_csv(tmp_path / "customers.csv", index=False)
    source = open_source(tmp_path / "customers.csv", "left", most_cells=40_000)
    driver = create_driver(OWKeyDrivers).send_input(source, "source")
    assert "All 30,000 rows are counted" in get_notice_texts(driver)
    assert "On unseen rows" in driver.widget.quality_label.text()
    assert driver.get_output("Effects").get_column("Rows").sum() == 60_000


def test_exports_hold_the_statistics_of_the_window(driver, tmp_path, monkeypatch):
    monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda _, __, name, ___: (str(tmp_path / name), "")
    )
    for caption in ("Report as Excel workbook…", "Report as PowerPoint deck…", "SQL expression…"):
        driver.trigger_export(caption)
    frame, _ = simulate_customers(0)
    rows = frame[frame["plan"] == "basic"]
    workbook = openpyxl.load_workbook(tmp_path / "report.xlsx")
    (cells,) = (row for row in workbook["Levels"].values if row[:2] == ("plan", "basic"))
    assert cells[2:4] == pytest.approx((len(rows), (rows["left"] == "yes").mean()))
    texts = [
        shape.text_frame.text
        for slide in Presentation(tmp_path / "report.pptx").slides
        for shape in slide.shapes
        if shape.has_text_frame
    ]
    assert driver.widget.summary_label.text() in "".join(texts)
    assert (tmp_path / "model.sql").read_text() == driver.get_output("Model").to_sql()


@parametrize_tables
def test_edge_case_table_gives_finite_effects_or_a_message(create_driver, name):
    driver, data, outputs = run_widget(create_driver, OWKeyDrivers, name)
    expected_errors = EXPECTED_ERRORS | dict.fromkeys(
        ["one_row", "one_class"], "nothing to explain"
    )
    if name in expected_errors:
        assert expected_errors[name] in driver.message_text
        assert outputs["Model"] is outputs["Scored Data"] is outputs["Contacts"] is None
        return
    assert not driver.widget.Error.active, driver.message_text
    assert len(outputs["Scored Data"]) == len(data)
    driver.press_keys(driver.widget.count_slider, Qt.Key_End)
    driver.send_input(EDGE_CASE_TABLES[name](), "test_data")
    assert np.isfinite(driver.get_output("Effects").get_column("Effect: low")).all()
    for tab_index in (2, 1, 0):
        driver.widget.tabs.setCurrentIndex(tab_index)
        driver.wait_until_idle().widget.grab()
    driver.create_report()
    assert "failed" not in driver.message_text
