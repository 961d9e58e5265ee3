"""Tests of the Mutual Information widget."""

import numpy as np
import pytest
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QApplication
from Orange.data import Domain, Table
from Orange.widgets.unsupervised.owhierarchicalclustering import OWHierarchicalClustering

from orangecontrib.infogain.pairs import pairwise
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import drop_columns, load_case, load_churn, load_weather, make_table


@pytest.fixture
def driver(create_driver):
    return create_driver(OWMutualInformation)


def get_selected_pair(driver):
    """Return the sorted variable names of the Features output."""
    return sorted(variable.name for variable in driver.get_output("Features"))


def test_outputs_are_consistent_and_cleared_without_data(driver, create_driver):
    widget = driver.send_input(Table("iris")).widget
    assert "5 bins of equal frequency" in widget.summary_label.toolTip()
    pairs_table = driver.get_output("Pairs")
    assert len(pairs_table) == 10
    assert sorted(pairs_table.metas[0]) == get_selected_pair(driver)
    distances = driver.get_output("Distances")
    assert distances.shape == (5, 5)
    assert not np.diag(distances).any()
    clustering = create_driver(OWHierarchicalClustering)
    clustering.send_input(distances, "distances", wait=False)
    assert clustering.widget.root.value.last == 5

    driver.send_input(None)
    for output_name in ("Features", "Pairs", "Distances"):
        assert driver.get_output(output_name) is None


def test_explanation_and_table_agree_on_interaction_significance(driver):
    widget = driver.send_input(load_weather()).widget
    assert get_selected_pair(driver) == ["humidity", "temperature"]
    assert "0.045" in driver.explanation_text
    _, *rows = widget.interaction_view.table_model.get_text_rows(6)
    assert {row[-1] for row in rows} == {"could be chance"}
    assert "not clearly stronger together" in driver.explanation_text

    driver.send_input(Table("iris"))
    widget.heat_map.pair_selected.emit(2, 3)
    driver.wait_until_idle()
    assert "They overlap" in driver.explanation_text
    assert "The arithmetic" in driver.explanation_text
    assert "three ways" not in driver.explanation_text


def test_pair_is_selectable_by_mouse_and_keyboard_and_saved(driver, create_driver):
    widget = driver.send_input(load_weather()).widget
    heat_map = widget.heat_map
    order = widget.state.pairwise.cluster_order.tolist()
    cell_rect = heat_map.get_cell_rect(order.index(0), order.index(4))
    driver.click_control(heat_map, cell_rect.center().toPoint())
    assert get_selected_pair(driver) == ["outlook", "play"]
    assert "share 0.247 bits" in driver.explanation_text
    assert "Expected if independent" in driver.explanation_text

    restored = create_driver(OWMutualInformation, **driver.get_saved_settings())
    restored.send_input(load_weather())
    assert get_selected_pair(restored) == get_selected_pair(driver)

    driver.press_keys(heat_map, Qt.Key_Left, Qt.Key_Left, Qt.Key_Up)
    assert get_selected_pair(driver) != ["outlook", "play"]
    driver.select_option(widget.unit_combo, "Scaled from 0 to 1")
    rows = widget.pair_view.table_model.get_text_rows(10)
    # 0.196 is Weka's symmetrical uncertainty for this pair.
    assert ["outlook", "play", "0.196"] in [row[1:4] for row in rows]


@pytest.mark.slow
def test_interaction_table_distinguishes_synergy_redundancy_and_noise(driver):
    widget = driver.send_input(EDGE_CASE_TABLES["xor"]()).widget
    model = widget.interaction_view.table_model
    _, top_row = model.get_text_rows(1)
    assert top_row[1:4] == ["a", "b", "1.000"]
    assert top_row[-1] == "stronger together"

    driver.send_input(load_churn())
    rows = model.get_text_rows(200)
    assert next(row[-1] for row in rows if row[1:3] == ["contract", "contract_copy"]) == "overlap"
    assert {row[-1] for row in rows if "city" in row} == {"could be chance"}

    driver.select_option(widget.target_combo, "(none)")
    assert "Choose a target" in widget.interaction_label.text()
    assert "Interaction" not in driver.get_output("Pairs").domain


def test_identifiers_are_excluded_and_column_limit_is_enforced(driver, monkeypatch):
    data = EDGE_CASE_TABLES["id_nominal"]()
    driver.send_input(data.transform(Domain(data.domain.variables)))
    assert "identifier" in driver.message_text
    assert "Day" not in driver.get_output("Pairs").metas

    monkeypatch.setattr(pairwise, "MAX_COLUMNS", 5)
    driver.send_input(data)
    assert "Info Gain Ranker" in driver.message_text
    assert driver.get_output("Pairs") is None


def test_missing_stored_pair_is_reported_and_later_restored(create_driver):
    driver = create_driver(OWMutualInformation, pair_names=["play", "windy"])
    driver.send_input(drop_columns(load_weather(), "windy"))
    assert "“play” and “windy”, is not on" in driver.message_text
    driver.send_input(load_weather())
    assert get_selected_pair(driver) == ["play", "windy"]
    assert not driver.message_text


@pytest.mark.slow
def test_truncation_of_table_report_and_clipboard_is_reported(driver):
    values = np.random.default_rng(0).integers(2, size=(20, 150))
    widget = driver.send_input(make_table(values[:, 1:], values[:, 0], [2] * 149)).widget
    assert "The lists stop at the best 10,000" in widget.summary_label.text()
    assert len(driver.get_output("Pairs")) == 150 * 149 // 2
    for n_columns in (150, 149):  # With and without the target.
        assert f"and {n_columns * (n_columns - 1) // 2 - 100:,} more" in driver.create_report()
    driver.qtbot.keyClick(widget.pair_view, Qt.Key_C, Qt.ControlModifier)
    driver.qtbot.waitUntil(lambda: not widget.export_job.is_running)
    assert len(QApplication.clipboard().text().splitlines()) == 1 + 5_000
    assert "Copied only the first 5,000 of 10,000 rows" in driver.message_text

    driver.send_input(load_weather())
    driver.qtbot.keyClick(widget.pair_view, Qt.Key_C, Qt.ControlModifier)
    assert not driver.message_text
    assert "stop" not in widget.summary_label.text()


def test_group_id_is_excluded_until_rows_are_declared_unrelated(create_driver):
    driver = create_driver(OWMutualInformation).send_input(load_case("repeated-customers"))
    widget = driver.widget
    assert "150 groups by “customer_id”" in widget.notice_bar.message_label.text()
    assert not widget.state.pairs.is_significant.any()
    driver.click_control(widget.notice_bar.action_button)
    assert widget.state.pairs.is_significant.any()
