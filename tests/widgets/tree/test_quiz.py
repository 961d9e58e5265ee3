"""Tests of the tree widget's quiz mode, manual category splits and exercise export."""

import pytest
from AnyQt.QtCore import Qt
from AnyQt.QtWidgets import QFileDialog, QMessageBox
from Orange.data import Table

from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.tree.exercise_dialog import ExercisesDialog
from tests.support import load_case, load_weather
from tests.widgets.tree.test_tree import click_node, get_model_text, split_on_feature


@pytest.fixture
def driver(create_driver):
    """A driver of the tree widget in quiz mode, with the weather data."""
    driver = create_driver(OWID3Tree, builder_open=True).send_input(load_weather())
    return driver.click_control(driver.widget.controls.quiz)


def submit_answers(driver, entropy, feature, gain):
    edit_controls = driver.widget.edit_controls
    driver.qtbot.keyClicks(edit_controls.impurity_edit, entropy)
    driver.qtbot.keyClicks(edit_controls.gain_edit, gain)
    split_on_feature(driver, feature)


def test_only_first_attempt_is_scored_and_persisted(driver, create_driver):
    edit_controls = driver.widget.edit_controls
    assert "0.940" not in driver.explanation_text
    assert "0.247" not in driver.explanation_text
    submit_answers(driver, "0.652", "humidity", "0.152")
    assert "natural logarithms" in driver.explanation_text
    assert edit_controls.score_label.text() == "1 of 3 right at the first attempt."

    driver.click_control(edit_controls.undo_button)
    submit_answers(driver, "0.94", "outlook", "0.247")
    assert "Your entropy, 0.94: Right." in driver.explanation_text
    assert edit_controls.score_label.text().startswith("1 of 3")

    click_node(driver, "sunny")
    submit_answers(driver, "0.97", "humidity", "0.97")
    restored = create_driver(OWID3Tree, **driver.get_saved_settings()).send_input(load_weather())
    assert "4 of 6 right at the first attempt" in restored.create_report()
    assert "0.652" in restored.create_report()
    restored.send_input(Table("zoo")[:20])
    assert restored.widget.edit_controls.score_label.text() == ""


def test_revealed_split_scores_zero(driver):
    edit_controls = driver.widget.edit_controls
    driver.click_control(edit_controls.next_button)
    driver.click_control(edit_controls.back_button)
    submit_answers(driver, "0.94", "outlook", "0.247")
    assert edit_controls.score_label.text().startswith("0 of 3")
    assert "Shown before it was answered" in driver.create_report()


def test_quiz_question_lists_numeric_feature_values(driver):
    driver.send_input(load_case("split-points"))
    driver.click_control(driver.widget.edit_controls.start_button)
    assert "23 1 0 1 28 1 0 1 33 0 1 1" in driver.explanation_text


def test_binary_split_uses_checked_categories(create_driver):
    driver = create_driver(OWID3Tree, method="cart", builder_open=True).send_input(load_weather())
    edit_controls = driver.widget.edit_controls
    assert edit_controls.value_picker.checked_values == ["overcast"]
    assert not edit_controls.threshold_edit.isVisible()
    value_list = edit_controls.value_picker.value_list
    value_list.item(0).setCheckState(Qt.Checked)
    value_list.item(1).setCheckState(Qt.Unchecked)
    driver.click_control(edit_controls.split_button)
    assert "outlook in {sunny}" in get_model_text(driver)


@pytest.mark.slow
def test_exercise_export_overwrites_only_after_confirmation(driver, tmp_path, monkeypatch):
    def accept_dialog(dialog):
        dialog.exercise_count_spin.setValue(2)
        return 1

    monkeypatch.setattr(ExercisesDialog, "exec", accept_dialog)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    driver.trigger_export("Exercises for a class…")
    assert "Wrote 2 exercises" in driver.message_text
    exercise_path = next(tmp_path.glob("for-students/*.tab"))
    exercise_path.write_text("mine")
    for reply, is_preserved in ((QMessageBox.No, True), (QMessageBox.Yes, False)):
        monkeypatch.setattr(QMessageBox, "question", lambda *_, reply=reply: reply)
        driver.trigger_export("Exercises for a class…")
        assert (exercise_path.read_text() == "mine") == is_preserved


@pytest.mark.parametrize(
    ("criterion", "definition"),
    [("entropy", "−Σ p log₂ p, in bits"), ("gini", "1 − Σ p²"), ("error", "1 minus the share")],
)
def test_question_defines_the_impurity(create_driver, criterion, definition):
    edits = [{"action": "steps", "target": "play", "count": 0}]
    driver = create_driver(OWID3Tree, method="id3", criterion=criterion, quiz=True, edits=edits)
    assert definition in driver.send_input(load_weather()).explanation_text
