"""Tests of the tree widget's selection, manual edits, outputs, exports and node layout."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from AnyQt.QtCore import QPoint, Qt
from AnyQt.QtGui import QImage
from AnyQt.QtWidgets import QFileDialog
from Orange.data import ContinuousVariable, Domain, Table
from Orange.preprocess import Discretize
from Orange.widgets.evaluate.owpredictions import OWPredictions
from Orange.widgets.visualize.owpythagorastree import OWPythagorasTree
from Orange.widgets.visualize.owtreeviewer import OWTreeGraph
from orangewidget.io import PdfFormat, PngFormat, SvgFormat

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.tree.node_positions import (
    ExpansionState,
    compute_node_positions,
)
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import drop_columns, load_churn, load_weather, make_random_table, make_table
from tests.tree.test_simplified_rules import convert_frame

WEATHER_TREE_TEXT = ID3Learner()(load_weather()).to_text()


@pytest.fixture
def driver(create_driver):
    return create_driver(OWID3Tree, method="id3", builder_open=True, arithmetic_open=True)


def click_node(driver, *edge_labels, modifier=Qt.NoModifier, on_expander=False):
    """Click the node that is reached from the root by following `edge_labels`."""
    view = driver.widget.tree_view
    model = view.graphics.model
    node = 0
    for edge_label in edge_labels:
        node = next(
            child
            for child in model.tree.get_children(node)
            if model.rule_extractor.get_edge_condition(child).format_edge_label() == edge_label
        )
    node_item = view.graphics.node_items[node]
    geometry = node_item.geometry
    point = geometry.expander_position if on_expander else geometry.rect.center()
    view.ensureVisible(node_item)
    driver.click_control(view.viewport(), view.mapFromScene(point), modifier)


def split_on_feature(driver, feature_name, threshold=None):
    """Split the current node manually. `threshold` is the text to type, if any."""
    edit_controls = driver.widget.edit_controls
    driver.select_option(edit_controls.feature_combo, feature_name)
    if threshold is not None:
        edit_controls.threshold_edit.selectAll()
        driver.qtbot.keyClicks(edit_controls.threshold_edit, threshold)
    driver.click_control(edit_controls.split_button)


def get_model_text(driver):
    return driver.get_output("Model").to_text()


def test_weather_outputs_track_data_and_method(driver):
    widget = driver.widget
    assert driver.get_output("Learner").preset == "id3"
    assert driver.get_output("Model") is None

    driver.send_input(load_weather())
    assert get_model_text(driver) == WEATHER_TREE_TEXT
    assert "5 leaves. Right on 85.7%" in widget.summary_label.text()
    assert "64.3%" in widget.summary_label.text()
    assert "With only 14 rows, the truth could be 48% to 98%." in widget.summary_label.text()
    assert driver.get_output("Rules").metas[2, 0] == "If outlook is overcast, then play is yes."
    # The prediction, rows, correct rows, confidence, recurrence, fold count and segment number.
    assert driver.get_output("Rules").X[2].tolist() == [0, 4, 4, 1, 9, 10, 3]
    widget.tabs.setCurrentIndex(4)
    driver.wait_until_idle()
    assert widget.tabs.text_edit.toPlainText().startswith(WEATHER_TREE_TEXT)

    driver.select_option(widget.method_controls.method_combo, "C4.5 (Weka's J48)")
    assert widget.method_controls.prune_check_box.isChecked()
    assert get_model_text(driver).startswith("J48 pruned tree")
    driver.click_control(widget.method_controls.prune_check_box)
    assert get_model_text(driver).startswith("J48 unpruned tree")

    driver.send_input(None)
    for output_name in ("Model", "Rules", "Data"):
        assert driver.get_output(output_name) is None


def test_node_selection_sends_only_row_outputs(driver):
    data = load_weather()
    driver.send_input(data)
    driver.signal_manager.sent_output_names.clear()
    click_node(driver, "sunny")
    assert driver.get_output("Selected Data").ids.tolist() == data.ids[[0, 1, 7, 8, 10]].tolist()
    assert "5 rows, 0.971 bits" in driver.explanation_text
    assert "humidity 0.971 ← chosen" in driver.explanation_text
    click_node(driver, "overcast", modifier=Qt.ControlModifier)
    assert driver.get_output("Data").get_column("Selected").sum() == 9
    assert set(driver.signal_manager.sent_output_names) == {"Selected Data", "Data"}

    rules_view = driver.widget.tabs.segments_tab.table_view
    driver.widget.tabs.setCurrentIndex(1)
    position = rules_view.visualRect(rules_view.table_model.index(3, 0)).center()
    driver.click_control(rules_view.viewport(), position)
    assert len(driver.get_output("Selected Data")) == 2
    assert "windy is TRUE" in driver.explanation_text


def test_arrow_keys_follow_the_drawn_order_of_ordinal_branches(driver):
    rows = list(itertools.product(["high", "low", "medium"], "ab"))
    frame = pd.DataFrame(rows * 3, columns=["level", "group"])
    frame["target"] = frame.level + frame.group
    view = driver.send_input(convert_frame(frame.astype("category"))).widget.tree_view
    items = view.graphics.node_items
    assert view.graphics.tree_layout.is_top_down
    leaves = np.flatnonzero(view.graphics.tree.is_leaf).tolist()
    drawn_leaves = sorted(leaves, key=lambda leaf: items[leaf].rect.x())
    assert drawn_leaves != leaves

    view.select_nodes(drawn_leaves[:1])
    for key, path in ((Qt.Key_Right, drawn_leaves), (Qt.Key_Left, drawn_leaves[::-1])):
        for expected_leaf in (*path[1:], path[-1]):
            driver.press_keys(view, key)
            assert view.selected_nodes == [expected_leaf]


def test_context_menu_of_a_rule_ignores_the_shift_key(driver):
    tab = driver.send_input(load_weather()).widget.tabs.segments_tab
    driver.widget.tabs.setCurrentWidget(tab)
    view = tab.table_view
    view.selectRow(0)
    driver.wait_until_idle()
    driver.qtbot.keyPress(driver.widget.windowHandle(), Qt.Key_Shift, Qt.ShiftModifier)
    with driver.qtbot.waitSignal(tab.menu_requested) as request:
        view.customContextMenuRequested.emit(QPoint(5, view.rowViewportPosition(3) + 5))
    driver.qtbot.keyRelease(driver.widget.windowHandle(), Qt.Key_Shift)
    driver.widget.node_menu.close()
    assert request.args[0] == driver.widget.state.segments.leaf_indices[3]


def test_keyboard_navigates_collapses_and_zooms(driver):
    driver.send_input(load_weather())
    view = driver.widget.tree_view
    driver.press_keys(view, Qt.Key_Down, Qt.Key_Down, Qt.Key_Right, Qt.Key_Right)
    assert "outlook is rainy" in driver.explanation_text
    driver.press_keys(view, Qt.Key_Space)
    assert len(view.graphics.node_items) == 6
    click_node(driver, "rainy", on_expander=True)
    assert len(view.graphics.node_items) == 8

    driver.press_keys(view, Qt.Key_0)
    fit_scale = view.transform().m11()
    driver.press_keys(view, Qt.Key_Minus)
    assert view.transform().m11() < fit_scale
    driver.press_keys(view, Qt.Key_0)
    assert view.transform().m11() == pytest.approx(fit_scale)


@pytest.mark.slow
def test_manual_edits_support_undo_redo_and_persistence(driver, create_driver):
    driver.send_input(load_weather())
    edit_controls = driver.widget.edit_controls
    driver.click_control(edit_controls.start_button)
    assert get_model_text(driver) == "Id3\n\n: yes"
    split_on_feature(driver, "outlook")
    click_node(driver, "sunny")
    split_on_feature(driver, "humidity")
    click_node(driver, "rainy")
    split_on_feature(driver, "temperature")
    assert "On these rows, ID3 would split on “windy”" in driver.explanation_text
    suboptimal_text = get_model_text(driver)

    driver.click_control(edit_controls.undo_button)
    assert "temperature" not in get_model_text(driver)
    driver.click_control(edit_controls.redo_button)
    assert get_model_text(driver) == suboptimal_text
    driver.click_control(edit_controls.cut_button)
    split_on_feature(driver, "windy")
    assert get_model_text(driver) == WEATHER_TREE_TEXT
    assert "of unseen rows (10-fold cross-validation)" in driver.widget.summary_label.text()
    assert "Learner ignores hand edits" in driver.widget.notice_bar.message_label.text()

    driver.click_control(edit_controls.undo_button)
    driver.click_control(edit_controls.undo_button)
    restored = create_driver(OWID3Tree, **driver.get_saved_settings())
    restored.send_input(None)
    restored.send_input(load_weather())
    assert get_model_text(restored) == suboptimal_text
    assert restored.get_output("Learner")(load_weather()).to_text() == WEATHER_TREE_TEXT
    restored.send_input(Table("iris"))
    assert "set aside. It returns with the target “play”" in restored.message_text
    assert restored.get_output("Model").leaf_count() == 9
    restored.send_input(load_weather())
    assert get_model_text(restored) == suboptimal_text
    assert "set aside" not in restored.message_text


def test_step_buttons_change_tree_size_and_queue_clicks(driver):
    driver.send_input(load_weather())
    edit_controls = driver.widget.edit_controls
    leaf_counts = []
    for button in (
        edit_controls.start_button,
        edit_controls.next_button,
        edit_controls.next_button,
        edit_controls.back_button,
    ):
        driver.click_control(button)
        leaf_counts.append(driver.get_output("Model").leaf_count())
    assert leaf_counts == [1, 3, 4, 3]
    assert edit_controls.progress_label.text() == "1 of 3 splits made"

    for _ in range(3):
        edit_controls.next_button.click()
    driver.wait_until_idle()
    assert get_model_text(driver) == WEATHER_TREE_TEXT
    assert "85.7%" in driver.widget.summary_label.text()


@pytest.mark.slow
def test_manual_split_solves_xor_and_quiz_accepts_tied_feature(driver):
    widget = driver.widget
    driver.send_input(EDGE_CASE_TABLES["xor"]())
    assert "No single feature helps" in widget.notice_bar.message_label.text()
    split_on_feature(driver, "b")
    driver.click_control(widget.edit_controls.finish_button)
    xor_data = EDGE_CASE_TABLES["xor"]()
    assert driver.get_output("Model")(xor_data).tolist() == xor_data.Y.tolist()

    driver.send_input(EDGE_CASE_TABLES["duplicated_columns"]())
    driver.click_control(widget.controls.quiz)
    assert "Which feature" in driver.explanation_text
    assert "0.247" not in driver.explanation_text
    assert widget.edit_controls.feature_combo.currentText() == ""
    split_on_feature(driver, "Copy")
    assert "Right: it ties with ID3's choice, “Outlook”" in driver.explanation_text
    click_node(driver, "Sunny")
    split_on_feature(driver, "Outlook")
    assert "would not part" in driver.message_text


@pytest.mark.slow
def test_manual_threshold_accepts_numbers_and_dates(driver):
    driver.send_input(Table("iris"))
    split_on_feature(driver, "petal length", "3,5")
    assert "petal length <= 3.5" in get_model_text(driver)
    assert "would cut it at 2.45" in driver.explanation_text
    split_on_feature(driver, "petal length", "wide")
    assert "type a number" in driver.message_text
    driver.send_input(EDGE_CASE_TABLES["time_variable"]())
    split_on_feature(driver, "when", "2024-01-05")
    assert "when <= 2024-01-05" in get_model_text(driver)


@pytest.mark.slow
def test_notice_suggests_pruning_when_it_improves_accuracy(driver):
    driver.send_input(drop_columns(load_churn(), "cancel_reason"))
    notice_bar = driver.widget.notice_bar
    expected = "guessing gets 0.50). With Stop early, it would reach 75.1%"
    assert expected in notice_bar.message_label.text()
    driver.click_control(notice_bar.action_button)
    assert driver.get_output("Model").leaf_count() == 10
    assert driver.get_output("Learner").prune
    assert "Stop early" not in notice_bar.combined_text


def test_test_data_is_predicted_and_selected_row_highlights_path(driver):
    driver.send_input(load_weather())
    driver.signal_manager.sent_output_names.clear()
    driver.send_input(load_weather()[3:6], "test_data")
    assert driver.signal_manager.sent_output_names == ["Predictions"]
    assert driver.get_output("Predictions").metas[:, 0].tolist() == [0, 0, 1]

    rows_view = driver.widget.tabs.test_rows_view
    position = rows_view.visualRect(rows_view.table_model.index(2, 1)).center()
    driver.click_control(rows_view.viewport(), position)
    assert "outlook is rainy and windy is TRUE" in driver.explanation_text
    assert not driver.widget.tree_view.graphics._highlighted_edges.path().isEmpty()
    assert rows_view.table_model.get_text_rows(3)[3][1:3] == ["no", "no"]

    driver.send_input(drop_columns(load_weather(), "windy"), "test_data")
    assert "lacks “windy”" in driver.message_text
    driver.send_input(Table("iris"), "test_data")
    assert "none of the columns" in driver.message_text
    assert driver.get_output("Predictions") is None


@pytest.mark.slow
def test_preprocessor_applies_to_learner_and_model(driver):
    iris = Table("iris")
    driver.send_input(Discretize(), "preprocessor")
    driver.send_input(iris)
    assert driver.get_output("Model").root.attr.is_discrete
    assert driver.get_output("Learner")(iris).to_text() == get_model_text(driver)
    with pytest.raises(ValueError, match="SQL would be wrong"):
        driver.get_output("Model").to_sql()
    driver.press_keys(driver.widget.tree_view, Qt.Key_Down, Qt.Key_Down)
    assert driver.get_output("Selected Data").domain.variables == iris.domain.variables


@pytest.mark.slow
@pytest.mark.parametrize("is_pickled", [False, True])
@pytest.mark.parametrize("method", ["id3", "cart"])
def test_model_works_in_orange_widgets(create_driver, method, is_pickled):
    data = Table("zoo")
    model = create_driver(OWID3Tree, method=method).send_input(data).get_output("Model")
    if is_pickled:
        model = pickle.loads(pickle.dumps(model))

    viewer = create_driver(OWTreeGraph).send_input(model, "tree", wait=False)
    leaf = next(node for node in viewer.widget.scene.nodes() if not node.node_inst.children)
    leaf.setSelected(True)
    selected_data = viewer.get_output("Selected Data")
    if is_pickled:
        assert selected_data is None
    else:
        assert len(selected_data) == len(leaf.node_inst.subset)

    pythagoras = create_driver(OWPythagorasTree).send_input(model, "tree", wait=False)
    pythagoras.widget.redraw()

    predictions = create_driver(OWPredictions)
    predictions.widget.insert_predictor(0, model)
    predictions.send_input(data, wait=False)
    assert predictions.widget.predictors[0].results.predicted.tolist() == [data.Y.tolist()]


def test_model_predicts_target_selected_in_widget(driver):
    data = load_weather()
    driver.send_input(data)
    driver.select_option(driver.widget.target_combo, "humidity")
    model = driver.get_output("Model")
    assert model.domain.class_var.name == "humidity"
    n_correct = (model(data) == data.get_column("humidity")).sum()
    assert n_correct == model.tree.n_correct[model.tree.is_leaf].sum()
    assert "Learner predicts the target of the data it is given" in driver.message_text
    driver.send_input(data.transform(Domain(data.domain.variables)))
    assert driver.widget.target_combo.variable.name == "humidity"


@pytest.mark.slow
def test_exports_write_images_and_sql_and_report_write_errors(driver, tmp_path, monkeypatch):
    driver.send_input(load_weather())
    for writer in (PngFormat, SvgFormat, PdfFormat):
        writer.write(str(tmp_path / f"tree{writer.EXTENSIONS[0]}"), driver.widget.export_scene)
    assert QImage(str(tmp_path / "tree.png")).width() > 700
    assert "overcast" in (tmp_path / "tree.svg").read_text()
    assert (tmp_path / "tree.pdf").read_bytes().startswith(b"%PDF")

    output_path = tmp_path / "tree.sql"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(output_path), ""))
    driver.trigger_export("SQL expression…")
    driver.qtbot.waitUntil(output_path.exists)
    assert output_path.read_text() == driver.get_output("Model").to_sql()
    output_path = tmp_path / "absent" / "tree.sql"
    driver.trigger_export("SQL expression…")
    driver.qtbot.waitUntil(lambda: "was not saved" in driver.message_text)


@pytest.mark.slow
@pytest.mark.parametrize("table_name", ["values_70000", "deep_tree"])
def test_large_tree_draws_few_items_and_hidden_leaf_is_selectable(driver, table_name):
    widget = driver.widget
    driver.send_input(EDGE_CASE_TABLES[table_name](), wait=False)
    driver.qtbot.waitUntil(lambda: widget.state is not None, timeout=180_000)
    widget.secondary_job.cancel()
    assert len(widget.tree_view.graphics.node_items) < 30
    last_node = len(widget.state.model.tree) - 1
    widget.tree_view.select_nodes([last_node])
    assert last_node in widget.tree_view.graphics.node_items
    driver.wait_until_idle()
    assert len(driver.get_output("Selected Data")) <= 2


@pytest.mark.slow
def test_layout_separates_nodes_and_centers_parents():
    for seed in range(20):
        tree = ID3Learner()(make_random_table(seed)).tree
        expansion_state = ExpansionState(tree)
        for node in range(len(tree)):
            expansion_state.expand_node(node)
        children_by_item = expansion_state.get_visible_items()
        positions = compute_node_positions(children_by_item)
        for left_item, right_item in itertools.pairwise(children_by_item):
            left_x, left_depth = positions[left_item]
            right_x, right_depth = positions[right_item]
            if left_depth == right_depth:
                assert right_x - left_x >= 1 - 1e-9
        for item, children in children_by_item.items():
            if children:
                parent_x, _ = positions[item]
                first_x, _ = positions[children[0]]
                last_x, _ = positions[children[-1]]
                assert parent_x == pytest.approx(np.mean([first_x, last_x]))


@pytest.mark.slow
@pytest.mark.parametrize("class_values", [(1, 2), (-1, 1)])
def test_integer_classes_work_in_predictions_widget(driver, create_driver, class_values):
    weather = load_weather()
    domain = Domain(weather.domain.attributes, ContinuousVariable("play"))
    data = Table.from_numpy(domain, weather.X, np.take(class_values, weather.Y.astype(int)))
    predictions = create_driver(OWPredictions)
    driver.send_input(data)
    predictions.widget.insert_predictor(0, driver.get_output("Model"))
    output = predictions.send_input(data, wait=False).get_output("Predictions")
    predictions.widget.grab()
    assert output.get_column("ID3 Tree").tolist() == data.Y.tolist()
    driver.send_input(data, "test_data")
    assert "missed" not in str(driver.widget.tabs.test_rows_view.table_model.get_text_rows(14))


@pytest.mark.slow
def test_target_leakage_is_reported(driver):
    row_indices = np.arange(150)
    features = np.c_[row_indices % 7, row_indices / 7]
    driver.send_input(make_table(features, row_indices // 50, [7, 0], 3))
    assert "“x1” gives the answer away" in driver.widget.notice_bar.message_label.text()


def test_outputs_wait_for_commit_and_c45_defaults_to_pruned(create_driver):
    driver = create_driver(OWID3Tree, auto_commit=False, prune=False).send_input(load_weather())
    driver.select_option(driver.widget.method_controls.method_combo, "C4.5 (Weka's J48)")
    assert get_model_text(driver) == WEATHER_TREE_TEXT
    driver.widget.commit.now()
    assert get_model_text(driver).startswith("J48 pruned tree")


def test_invalid_split_is_not_stored(driver):
    driver.send_input(load_weather())
    click_node(driver, "sunny")
    for _ in range(2):
        split_on_feature(driver, "outlook")
        assert "would not part" in driver.message_text
        assert driver.get_saved_settings()["edits"] == []
        assert not driver.widget.edit_controls.undo_button.isEnabled()


def test_undo_history_persists_across_option_changes(driver):
    widget = driver.widget
    edit_controls = widget.edit_controls
    driver.send_input(load_weather())
    split_on_feature(driver, "windy")
    edited_text = get_model_text(driver)
    widget.controls.max_depth.setValue(5)
    driver.wait_until_idle()
    driver.click_control(edit_controls.undo_button)
    assert get_model_text(driver) == WEATHER_TREE_TEXT

    driver.select_option(widget.target_combo, "humidity")
    driver.click_control(edit_controls.redo_button)
    assert "Your frozen tree is set aside" in driver.message_text
    driver.select_option(widget.target_combo, "play")
    assert get_model_text(driver) == edited_text
    driver.click_control(edit_controls.undo_button)
    assert get_model_text(driver) == WEATHER_TREE_TEXT


def test_caption_change_renames_outputs_without_refit(driver):
    driver.send_input(load_weather())
    split_on_feature(driver, "windy")
    original_model = driver.get_output("Model")
    driver.signal_manager.sent_output_names.clear()
    driver.widget.setCaption("Mine")
    assert sorted(driver.signal_manager.sent_output_names) == ["Learner", "Model"]
    assert not driver.widget.primary_job.is_running
    assert driver.get_output("Learner").name == driver.get_output("Model").name == "Mine"
    assert driver.get_output("Model").tree is original_model.tree
    assert original_model.name == "ID3 Tree"
    driver.click_control(driver.widget.edit_controls.undo_button)
    assert get_model_text(driver) == WEATHER_TREE_TEXT
    assert driver.get_output("Model").name == "Mine"


def test_missing_selected_node_is_reported_and_restored(driver):
    driver.send_input(load_weather())
    click_node(driver, "sunny", "high")
    max_depth_spin = driver.widget.controls.max_depth
    max_depth_spin.setValue(1)
    driver.wait_until_idle()
    assert "lacks 1 selected node" in driver.message_text
    assert driver.get_output("Selected Data") is None
    max_depth_spin.setValue(0)
    driver.wait_until_idle()
    assert len(driver.get_output("Selected Data")) == 3
    assert not driver.message_text
