"""Tests of the Info Gain Ranker widget."""

import threading

import numpy as np
import pytest
from AnyQt.QtCore import QPoint, Qt, QUrl
from AnyQt.QtWidgets import QApplication
from Orange.data import Domain, Table
from Orange.widgets.data.owrank import OWRank

from orangecontrib.infogain.core.ranking import scoring
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from tests.support import TEST_FILES_DIRECTORY, drop_columns, load_churn, load_weather, make_table


@pytest.fixture
def ranker(create_driver):
    return create_driver(OWInfoGainRanker)


def get_table_rows(ranker):
    """Return the displayed rows as {feature name: {column title: text}}, in display order."""
    header, *rows = ranker.widget.feature_model.get_text_rows(100)
    return {row[1]: dict(zip(header, row, strict=True)) for row in rows}


def get_selected_names(ranker):
    """Return the feature names of Reduced Data, after checking that Features has the same."""
    names = [variable.name for variable in ranker.get_output("Reduced Data").domain.attributes]
    assert [variable.name for variable in ranker.get_output("Features")] == names
    return names


def test_default_outputs_contain_all_features_in_rank_order(ranker):
    data = load_weather()
    data = Table.from_numpy(data.domain, data.X, data.Y, W=np.full(14, 2.0))
    ranker.send_input(data)
    assert get_selected_names(ranker) == ["outlook", "humidity", "windy", "temperature"]
    outlook_row = get_table_rows(ranker)["outlook"]
    assert outlook_row["Gain (bits)"] == "0.247"
    assert outlook_row["Of target"] == "26%"
    reduced_data = ranker.get_output("Reduced Data")
    np.testing.assert_array_equal(reduced_data.X, data.X[:, [0, 2, 3, 1]])
    for attribute in ("Y", "W", "ids"):
        np.testing.assert_array_equal(getattr(reduced_data, attribute), getattr(data, attribute))
    scores = ranker.get_output("Scores")
    assert scores.metas[:, 0].tolist() == get_selected_names(ranker)
    assert scores.get_column("Information gain").round(3).tolist() == [0.247, 0.152, 0.048, 0.029]
    assert ranker.explanation_text.startswith("How outlook gets 0.247")
    assert ranker.explanation_text.endswith("= 0.247")

    ranker.send_input(None)
    for output_name in ("Reduced Data", "Scores", "Features"):
        assert ranker.get_output(output_name) is None


def test_changing_selection_does_not_recompute_scores(ranker, monkeypatch):
    widget = ranker.send_input(load_weather()).widget
    monkeypatch.setattr(scoring, "score_features", None)
    widget.controls.n_best.setValue(2)
    assert get_selected_names(ranker.wait_until_idle()) == ["outlook", "humidity"]
    widget.controls.threshold.setValue(0.04)
    assert get_selected_names(ranker.wait_until_idle()) == ["outlook", "humidity", "windy"]
    assert get_selected_names(ranker.set_selection_mode("subset")) == ["outlook", "humidity"]
    assert get_selected_names(ranker.set_selection_mode("chance")) == []
    assert "No feature is kept" in ranker.message_text

    ranker.set_selection_mode("all")
    name_rect = widget.feature_view.visualRect(widget.feature_model.index(1, 1))
    check_box_position = QPoint(name_rect.left() + 9, name_rect.center().y())
    ranker.click_control(widget.feature_view.viewport(), check_box_position)
    assert widget.keep == "by_hand"
    assert get_selected_names(ranker) == ["outlook", "windy", "temperature"]
    ranker.press_keys(widget.feature_view, Qt.Key_Down, Qt.Key_Down, Qt.Key_Right, Qt.Key_Space)
    assert get_selected_names(ranker) == ["outlook", "temperature"]


@pytest.mark.slow
def test_saved_settings_are_restored(ranker, create_driver):
    widget = ranker.send_input(load_weather()).widget
    ranker.select_option(widget.target_combo, "windy")
    ranker.select_option(widget.measure_combo, "Gain ratio")
    assert ranker.get_output("Reduced Data").domain.class_var.name == "windy"
    assert "“play”, is a feature" in ranker.message_text
    widget.controls.n_best.setValue(2)
    ranker.set_selection_mode("by_hand")

    restored = create_driver(OWInfoGainRanker, **ranker.get_saved_settings())
    restored.send_input(None).send_input(load_weather())
    assert get_table_rows(restored) == get_table_rows(ranker)
    assert get_selected_names(restored) == get_selected_names(ranker) == ["play", "temperature"]


@pytest.mark.slow
def test_default_settings_report_churn_diagnostics(ranker):
    ranker.send_input(Table(str(TEST_FILES_DIRECTORY / "churn.csv")))
    rows = get_table_rows(ranker)
    assert "“churn”, which is named like an outcome" in ranker.message_text
    assert rows["tenure"]["Highest rate"].startswith("up to ")
    assert rows["city"]["Highest rate"] == "could be chance"
    assert rows["tenure_days"]["Notes"] == "repeats tenure"
    assert rows["gender"]["Gain (bits)"] == "0.00014"  # With "f" as "F", as in pandas.
    assert rows["agent"]["Notes"] == "not scored: text"

    notice_bar = ranker.widget.notice_bar
    assert "“cancel_reason” gives the answer away" in notice_bar.message_label.text()
    ranker.click_control(notice_bar.next_button)
    ranker.click_control(notice_bar.action_button)
    assert get_table_rows(ranker)["income"]["Gain (bits)"] == "0.029"
    assert ranker.get_output("Reduced Data").metas.shape == (2000, 2)
    ranker.set_selection_mode("subset")
    assert "redundant beside" in get_table_rows(ranker)["contract_copy"]["Notes"]


@pytest.mark.slow
def test_explanation_matches_clicked_row_after_sorting_and_filtering(ranker):
    widget = ranker.send_input(load_churn()).widget
    widget.feature_view.sortByColumn(1, Qt.AscendingOrder)
    assert list(get_table_rows(ranker))[:2] == ["account_no", "agent"]
    ranker.qtbot.keyClicks(widget.filter_edit, "TEN")
    assert list(get_table_rows(ranker)) == ["tenure", "tenure_days"]
    cell_rect = widget.feature_view.visualRect(widget.feature_model.index(1, 2))
    ranker.click_control(widget.feature_view.viewport(), cell_rect.center())
    assert "by tenure_days" in ranker.explanation_text
    assert "taken" not in ranker.explanation_text
    widget.explanation_panel.browser.anchorClicked.emit(QUrl("arithmetic"))
    assert "How tenure_days gets 0.050" in ranker.explanation_text
    assert "taken" in ranker.explanation_text
    assert len(get_selected_names(ranker)) == 19


@pytest.mark.slow
def test_clipboard_exports_and_cross_validation_results(ranker):
    widget = ranker.send_input(load_weather()).widget
    ranker.trigger_export("Copy as Weka text")
    assert " 0.1518  3 humidity\n" in QApplication.clipboard().text()
    ranker.click_control(widget.more_options_section.header_button)
    ranker.click_control(widget.controls.cross_validate)
    ranker.trigger_export("Copy as Weka text")
    assert " 0.259 +- 0.058    1.1 +- 0.3    1 outlook\n" in QApplication.clipboard().text()
    assert get_table_rows(ranker)["outlook"]["Score in folds"] == "0.259 ± 0.058"
    assert ranker.get_output("Scores").get_column("Mean rank")[0] == pytest.approx(1.1)
    ranker.click_control(widget.explanation_panel.copy_latex_button)
    assert r"\tfrac{5}{14}" in QApplication.clipboard().text()


@pytest.mark.slow
def test_preprocessor_scorer_and_discretized_domain_apply_to_other_tables(create_driver):
    ranker = create_driver(OWInfoGainRanker, keep="best", n_best=1)
    iris = Table("iris")
    # Preprocessor and Scorer are available without input data.
    assert ranker.get_output("Preprocessor")(iris).domain.attributes[0].name == "petal length"
    orange_rank = create_driver(OWRank)
    orange_rank.widget.insert_learner(0, ranker.get_output("Scorer"))
    orange_rank.send_input(iris, wait=False)
    orange_rank.qtbot.waitUntil(lambda: not orange_rank.widget.isInvalidated(), timeout=60_000)
    scores = orange_rank.get_output("Scores").get_column("Information gain (Weka)")
    assert sorted(scores.round(3)) == [0.376, 0.698, 1.378, 1.418]

    domain = ranker.send_input(iris).get_output("Discretized Data").domain
    assert domain[0].values == ("≤ 2.45", "> 2.45, ≤ 4.75", "> 4.75, ≤ 5.15", "> 5.15")
    assert iris[[0, 149]].transform(domain).X.tolist() == [[0], [2]]


@pytest.mark.slow
def test_incompatible_options_show_error(ranker):
    widget = ranker.send_input(Table("iris")).widget
    ranker.select_option(widget.discretization_combo, "Nearest neighbours")
    ranker.select_option(widget.measure_combo, "Gain ratio")
    assert "only information gain" in ranker.message_text
    assert ranker.get_output("Reduced Data") is ranker.get_output("Scorer") is None
    ranker.select_option(widget.measure_combo, "Information gain")
    assert len(get_selected_names(ranker)) == 4
    assert not ranker.message_text


@pytest.mark.slow
def test_running_task_can_be_superseded_or_canceled(ranker, monkeypatch):
    resume_event = threading.Event()
    original_score_features = scoring.score_features

    def block_on_iris(dataset, *args):
        if dataset.features.n_rows == 150:
            resume_event.wait(60)
        return original_score_features(dataset, *args)

    monkeypatch.setattr(scoring, "score_features", block_on_iris)
    widget = ranker.send_input(Table("iris"), wait=False).widget
    assert widget.isInvalidated()
    ranker.send_input(load_weather())
    assert get_selected_names(ranker)[0] == "outlook"

    ranker.send_input(Table("iris"), wait=False)
    ranker.qtbot.waitUntil(widget.progress_row.cancel_button.isVisible)
    ranker.click_control(widget.progress_row.cancel_button)
    resume_event.set()
    ranker.qtbot.wait(100)
    assert ranker.get_output("Reduced Data") is None
    assert not widget.isInvalidated()
    ranker.click_control(widget.progress_row.rerun_button)
    assert get_selected_names(ranker)[0] == "petal length"


def test_setting_change_is_not_sent_until_manual_commit(create_driver):
    ranker = create_driver(OWInfoGainRanker, auto_commit=False).send_input(load_weather())
    ranker.widget.controls.n_best.setValue(1)
    assert len(get_selected_names(ranker.wait_until_idle())) == 4
    ranker.widget.commit.now()
    assert get_selected_names(ranker) == ["outlook"]


@pytest.mark.slow
def test_meta_variable_can_be_target(ranker):
    data = load_weather()
    data = data.transform(Domain(data.domain.attributes, None, data.domain.class_vars))
    ranker.send_input(data).select_option(ranker.widget.target_combo, "play")
    assert get_table_rows(ranker)["outlook"]["Gain (bits)"] == "0.247"


@pytest.mark.slow
def test_widget_scales_to_50000_features(ranker):
    informative_column = 43_210
    x = np.zeros((12, 50_000))
    x[0] = 1
    x[6:, informative_column] = 1
    x[0, informative_column] = 0
    data = make_table(x, x[:, informative_column], [2] * 50_000)
    widget = ranker.send_input(data, wait=False).widget
    ranker.qtbot.waitUntil(lambda: widget.selected_columns is not None, timeout=120_000)
    assert next(iter(get_table_rows(ranker))) == "x43210"
    widget.filter_edit.setText("x4321")
    assert widget.feature_model.rowCount() == 11
    widget.controls.n_best.setValue(2000)
    assert len(get_selected_names(ranker)) == 2000


def test_manual_selection_persists_across_inputs_and_modes(create_driver):
    ranker = create_driver(OWInfoGainRanker, keep="by_hand", kept_names=["windy", "outlook"])
    ranker.send_input(drop_columns(load_weather(), "windy"))
    assert get_selected_names(ranker) == ["outlook"]
    assert "not among this data's features: “windy”." in ranker.message_text

    ranker.send_input(make_table(np.eye(2), [0, 1], [2, 2]))
    ranker.set_selection_mode("all")
    assert not ranker.widget.Warning.active
    ranker.set_selection_mode("by_hand")
    assert "“outlook” and “windy”" in ranker.message_text

    ranker.send_input(load_weather())
    assert get_selected_names(ranker) == ["outlook", "windy"]
    assert not ranker.message_text


def test_sort_order_preserves_current_item_and_persists_across_inputs(ranker):
    view = ranker.send_input(load_weather()).widget.feature_view
    view.sortByColumn(2, Qt.DescendingOrder)
    expected_order = ["temperature", "windy", "humidity", "outlook"]
    assert list(get_table_rows(ranker)) == expected_order
    assert view.currentIndex().data() == "outlook"
    ranker.send_input(None).send_input(load_weather())
    assert list(get_table_rows(ranker)) == expected_order
    ranker.press_keys(view, Qt.Key_Up)
    assert "How humidity" in ranker.explanation_text
