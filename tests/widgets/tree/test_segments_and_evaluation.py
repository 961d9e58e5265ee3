"""Tests of the tree widget's segments, leaf count, evaluation, threshold and test data."""

import pickle

import numpy as np
import pytest
from AnyQt.QtCore import Qt
from AnyQt.QtGui import QTextDocumentFragment
from AnyQt.QtWidgets import QApplication, QFileDialog
from Orange.data import Domain, Table
from Orange.widgets.evaluate.owpredictions import OWPredictions
from Orange.widgets.visualize.owtreeviewer import OWTreeGraph
from orangewidget.io import SvgFormat

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.tree.compact.grower import CompactGrower
from orangecontrib.infogain.formatting.values import format_percent
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.tree.segments_tab import SegmentsTab
from tests.support import (
    DATASETS_DIRECTORY,
    load_case,
    load_table,
    load_weather,
    make_table,
    requires_datasets,
    set_numeric_target,
)
from tests.tree.test_segments import load_members_table
from tests.widgets.test_notices import click_notice_action

pytestmark = pytest.mark.slow


@pytest.fixture
def driver(create_driver):
    return create_driver(OWID3Tree)


def click_row(driver, view, row, column=1, modifier=Qt.NoModifier):
    position = view.visualRect(view.model().index(row, column)).center()
    driver.click_control(view.viewport(), position, modifier)


def test_automatic_method_is_named_and_shows_only_applicable_controls(driver):
    widget = driver.widget
    controls = widget.method_controls
    driver.send_input(load_weather())
    assert widget.summary_label.text().startswith("ID3 predicts “play” with 5 leaves.")
    assert widget.target_class_combo.currentText() == "any"
    assert "Gain = " in driver.explanation_text
    assert controls.prune_check_box.isVisible()
    assert not controls.leaf_count_control.isVisible()

    driver.send_input(load_members_table())
    assert widget.summary_label.text().startswith("The rate of left = yes is highest where")
    assert "AUC" not in widget.summary_label.text()
    assert "the top fifth holds" in widget.tabs.evaluation_tab.summary_label.text()
    assert widget.target_class_combo.currentText() == "yes"
    assert "Gain" not in driver.explanation_text
    assert controls.leaf_count_control.isVisible()
    assert not controls.prune_check_box.isVisible()

    driver.send_input(Table("housing"))
    assert "always guessing the mean is off by" in widget.tabs.evaluation_tab.summary_label.text()
    assert widget.target_class_combo.currentText() == "high"


def test_leaf_count_change_updates_learner_without_refit(driver, create_driver, monkeypatch):
    data = load_members_table()
    driver.send_input(data)
    control = driver.widget.method_controls.leaf_count_control
    best_leaf_count = driver.get_output("Model").leaf_count()
    assert control.slider.value() == best_leaf_count
    assert control.curve_plot.size_curve.metric_name == "AUC"

    with monkeypatch.context() as patch:
        patch.setattr(CompactGrower, "fit_size_path", None)
        control.spin_box.setValue(3)
        driver.wait_until_idle()
    learner = driver.get_output("Learner")
    assert driver.get_output("Model").leaf_count() == 3
    assert learner(data).to_text() == driver.get_output("Model").to_text()
    assert driver.widget.state.held_out_metrics.auc == learner.cross_validate(data).auc

    restored = create_driver(OWID3Tree, **driver.get_saved_settings()).send_input(data)
    assert restored.get_output("Model").leaf_count() == 3
    control.slider.setValue(best_leaf_count)
    driver.wait_until_idle()
    assert driver.get_output("Learner").leaves is None


def test_max_leaves_limits_greedy_method(create_driver):
    driver = create_driver(OWID3Tree, method="cart").send_input(load_members_table())
    driver.widget.controls.max_leaves.setValue(5)
    driver.wait_until_idle()
    assert driver.get_output("Model").leaf_count() == 5
    assert driver.get_output("Learner").max_leaves == 5


def test_selected_segments_are_output_with_number_and_probability(driver):
    data = load_members_table()
    driver.send_input(data)
    driver.widget.tabs.setCurrentIndex(1)
    segments_tab = driver.widget.tabs.segments_tab
    view = segments_tab.table_view
    model = driver.get_output("Model")
    click_row(driver, view, 0)
    click_row(driver, view, 2, modifier=Qt.ControlModifier)
    selected_data = driver.get_output("Selected Data")
    annotated_data = driver.get_output("Data")
    segments = model.segments()
    assert len(selected_data) == segments[0].rows + segments[2].rows
    assert {str(row["Segment"]) for row in selected_data} == {"1", "3"}
    expected_note = f"one of 2 selected, which have {len(selected_data)} rows in all"
    assert expected_note in driver.explanation_text
    assert annotated_data.get_column("P(yes)").tolist() == model(data, model.Probs)[:, 1].tolist()
    header, first_row = view.table_model.get_text_rows(1)
    assert dict(zip(header, first_row, strict=True))["Rate"] == f"{segments[0].rate:.0%}"
    assert "from the training rows, but hold up" in segments_tab.caption_label.text()
    driver.select_option(driver.widget.method_controls.method_combo, "ID3")
    assert "and flatter" in segments_tab.caption_label.text()


def test_long_category_list_is_abbreviated_only_in_table(driver):
    codes = np.arange(2000) % 20
    data = make_table(np.c_[codes], codes < 8, [20])
    driver.send_input(data)
    view = driver.widget.findChild(SegmentsTab).table_view
    values = data.domain[0].values
    assert (
        view.model()
        .index(0, 1)
        .data()
        .endswith(f"is one of 8 values ({values[0]}, {values[1]}, …)")
    )
    full_condition = f"is {', '.join(values[:7])} or {values[7]}"
    view.copy_to_clipboard()
    assert full_condition in QApplication.clipboard().text()
    click_row(driver, view, 0)
    assert full_condition in driver.explanation_text


def test_threshold_updates_confusion_matrix_and_cell_selects_rows(driver):
    data = load_members_table()
    driver.send_input(data)
    driver.widget.tabs.setCurrentIndex(3)
    evaluation_tab = driver.widget.tabs.evaluation_tab
    confusion_table = evaluation_tab.confusion_table
    evaluation_tab.cut_off_spin.setValue(20)
    driver.wait_until_idle()
    learner = driver.get_output("Learner")
    expected = learner.cross_validate(data)
    assert learner.cut_off == ("yes", 0.2)
    assert expected.recall[1] > 0.7
    displayed_counts = [
        [int(confusion_table.item(row, column).text().replace(",", "")) for column in (0, 1)]
        for row in (0, 1)
    ]
    assert displayed_counts == expected.confusion.tolist()
    assert (driver.get_output("Model")(data) == learner(data)(data)).all()

    false_negatives = expected.row_indices[(expected.actual == 1) & (expected.predicted == 0)]
    click_row(driver, confusion_table, 1, 0)
    assert driver.get_output("Selected Data").ids.tolist() == sorted(data.ids[false_negatives])
    driver.select_option(evaluation_tab.evaluation_mode_combo, "Training rows")
    is_false_negative = (data.Y == 1) & (learner(data)(data) == 0)
    assert len(driver.get_output("Selected Data")) == is_false_negative.sum()
    driver.click_control(evaluation_tab.reset_button)
    assert driver.get_output("Learner").cut_off is None


def test_unpredicted_class_notice_lowers_threshold(driver):
    data = load_case("rare-class")
    driver.send_input(data)
    click_notice_action(driver, "Lower the cut-off")
    assert driver.get_output("Model")(data).sum() > 0


def test_edited_tree_is_evaluated_on_labeled_test_data(create_driver):
    data = load_members_table()
    cut_edit = {"action": "cut", "target": "left", "path": [["plan", 0]]}
    driver = create_driver(OWID3Tree, edits=[cut_edit])
    widget = driver.widget
    driver.send_input(data[:1500])
    driver.send_input(data[1500:], "test_data")
    accuracy = (driver.get_output("Model")(data[1500:]) == data.Y[1500:]).mean()
    expected = f"Right on {accuracy:.1%} of 500 test rows"
    assert expected in widget.summary_label.text()
    assert "In test" in widget.tabs.segments_tab.table_view.table_model.get_text_rows(0)[0]
    driver.send_input(data[:300], "test_data")
    assert "test rows are training rows" in widget.notice_bar.message_label.text()


def test_unlabeled_test_data_reports_predictions_and_drift(driver):
    data = load_members_table()
    test_data = data[1000:].transform(Domain(data.domain.attributes))
    driver.send_input(data[:1000])
    driver.send_input(test_data, "test_data")
    summary_label = driver.widget.tabs.evaluation_tab.summary_label
    n_positives = driver.get_output("Model")(test_data).sum()
    assert f"it calls {n_positives:.0f} (" in summary_label.text()
    assert "No column looks clearly unlike" in summary_label.text()
    header, *rows = driver.widget.tabs.test_rows_view.table_model.get_text_rows(20)
    probabilities = driver.get_output("Predictions").get_column("P(yes)")[:20]
    expected = [format_percent(probability) for probability in probabilities]
    assert [row[header.index("P(yes)")] for row in rows] == expected

    driver.send_input(test_data[test_data.X[:, 0] == 0], "test_data")
    assert "“plan” is monthly in 100% of the rows, against" in summary_label.text()
    assert "looks unlike the training data" in driver.widget.notice_bar.combined_text


def test_text_tab_shows_weka_output_for_each_evaluation_mode(create_driver):
    iris = Table("iris")
    learner = ID3Learner("c45")
    driver = create_driver(OWID3Tree, method="c45").send_input(iris)
    driver.widget.tabs.setCurrentIndex(4)
    driver.wait_until_idle()
    tab = driver.widget.tabs.text_tab
    assert learner.cross_validate(iris).to_text().strip() in tab.text_edit.toPlainText()
    driver.widget.controls.n_folds.setValue(3)
    driver.widget.controls.seed.setValue(7)
    expected = learner.cross_validate(iris, folds=3, seed=7).to_text().strip()
    driver.wait_until_idle()
    assert expected in driver.widget.tabs.text_edit.toPlainText()
    driver.select_option(tab.evaluation_mode_combo, "Percentage split")
    assert learner.percentage_split(iris, seed=7).to_text().strip() in tab.text_edit.toPlainText()
    driver.select_option(tab.evaluation_mode_combo, "Training rows")
    assert learner.evaluate(iris).to_text().strip() in tab.text_edit.toPlainText()


@requires_datasets
@pytest.mark.parametrize(
    ("file_name", "target"),
    [("telco.csv", "Churn"), ("bank.csv.gz", "y"), ("ames.csv", "SalePrice")],
)
def test_twelve_leaves_fit_laptop_viewport_at_legible_scale(create_driver, file_name, target):
    driver = create_driver(OWID3Tree, leaves=12)
    driver.widget.resize(1346, 690)
    driver.send_input(load_table(DATASETS_DIRECTORY / "business" / file_name, target))
    view = driver.widget.tree_view
    assert len(view.graphics.node_items) == 23
    assert view.transform().m11() >= 0.88
    scene_rect = view.mapFromScene(view.sceneRect()).boundingRect()
    assert view.viewport().rect().contains(scene_rect.adjusted(2, 2, -2, -2))


def test_leaf_color_is_monotonic_in_rate(driver):
    driver.send_input(load_members_table())
    formatter = driver.widget.tree_view.graphics.formatter
    segments = driver.get_output("Model").segments()
    lightness = [formatter.get_fill_color(segment.leaf).lightness() for segment in segments]
    assert lightness == sorted(lightness)
    assert lightness[-1] - lightness[0] > 50


@pytest.mark.parametrize(
    ("widget_class", "title", "summary"),
    [
        (OWID3Tree, "Rate of left = yes, by segment", "The rate of left = yes is highest"),
        (
            OWInfoGainRanker,
            "What tells most about left = yes",
            "tells most about left = yes: from ",
        ),
    ],
)
def test_image_has_title_and_report_starts_with_summary(
    create_driver, tmp_path, widget_class, title, summary
):
    driver = create_driver(widget_class).send_input(load_members_table())
    SvgFormat.write(str(tmp_path / "a.svg"), driver.widget.export_scene)
    assert title in (tmp_path / "a.svg").read_text()
    report = QTextDocumentFragment.fromHtml(driver.create_report()).toPlainText()
    assert summary in report[:200]
    settings_caption = "Target:" if widget_class is OWID3Tree else "Score:"
    assert report.index("monthly") < report.index(settings_caption)


def test_ranker_changes_target_class_and_copies_feature_chart(create_driver):
    driver = create_driver(OWInfoGainRanker).send_input(load_members_table())
    widget = driver.widget
    assert widget.feature_model.get_text_rows(1)[1][3].startswith("monthly: ")
    driver.signal_manager.sent_output_names.clear()
    driver.select_option(widget.target_class_combo, "no")
    assert "Rate of left = no, by plan" in driver.explanation_text
    assert not driver.signal_manager.sent_output_names
    QApplication.clipboard().clear()
    widget.explanation_panel.link_clicked.emit("copy")
    assert QApplication.clipboard().image().width() > 1000
    driver.select_option(widget.target_class_combo, "any")
    assert "Of target" in widget.feature_model.get_text_rows(0)[0]


@pytest.mark.parametrize("is_integer_target", [False, True])
def test_numeric_target_model_works_in_orange_widgets(driver, create_driver, is_integer_target):
    iris = Table("iris")
    data = set_numeric_target(iris, iris.Y + 1) if is_integer_target else Table("housing")
    driver.send_input(data)
    model = pickle.loads(pickle.dumps(driver.get_output("Model")))
    viewer = create_driver(OWTreeGraph).send_input(model, "tree", wait=False)
    assert len(viewer.widget.scene.nodes()) == model.node_count()
    predictions = create_driver(OWPredictions)
    predictions.widget.insert_predictor(0, model)
    output = predictions.send_input(data, wait=False).get_output("Predictions")
    assert np.corrcoef(output.get_column("ID3 Tree"), data.Y)[0, 1] > 0.9
    if is_integer_target:
        click_notice_action(driver, "It is a quantity")
        assert driver.get_output("Model").target.is_continuous


@pytest.mark.parametrize(
    ("widget_class", "caption", "signature"),
    [
        (OWID3Tree, "Segments, for a spreadsheet…", b"PK"),
        (OWID3Tree, "Worked solution as PDF…", b"%PDF"),
        (OWID3Tree, "Worked solution as LaTeX…", b"\\documentclass"),
        (OWInfoGainRanker, "Worked solution as PDF…", b"%PDF"),
    ],
)
def test_exported_file_has_format_signature(
    create_driver, tmp_path, monkeypatch, widget_class, caption, signature
):
    output_path = tmp_path / "out"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(output_path), ""))
    for data in (load_members_table(), Table("housing")):
        create_driver(widget_class).send_input(data).trigger_export(caption)
        assert output_path.read_bytes().startswith(signature)
        output_path.unlink()


def test_multiclass_segment_numbers_match_scripting_api(create_driver):
    iris = Table("iris")
    driver = create_driver(OWID3Tree, method="c45").send_input(iris)
    model = ID3Learner("c45")(iris)
    segments = model.segments()
    assert [segment.leaf for segment in segments] == [1, 7, 5, 4, 8]
    rules = driver.get_output("Rules").get_column("Rule")
    assert rules.tolist() == [segment.rule for segment in segments]
    number_by_leaf = {segment.leaf: number for number, segment in enumerate(segments, 1)}
    segment_numbers = driver.get_output("Data").get_column("Segment") + 1
    assert segment_numbers.tolist() == [number_by_leaf[leaf] for leaf in model.leaves(iris)]


def test_compact_ignores_stored_min_gain(create_driver):
    driver = create_driver(OWID3Tree, method="compact", min_gain=0.5).send_input(Table("iris"))
    assert driver.get_output("Model").to_text() == ID3Learner("compact")(Table("iris")).to_text()
