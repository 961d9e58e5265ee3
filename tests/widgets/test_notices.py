"""Notices about the validity of a result, and their action buttons."""

import numpy as np
import pytest
from Orange.data import ContinuousVariable, Domain, Table
from Orange.widgets.data.owselectcolumns import OWSelectAttributes

from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.owinfogainranker import OWInfoGainRanker
from orangecontrib.infogain.widgets.owmutualinformation import OWMutualInformation
from tests.support import (
    TEST_FILES_DIRECTORY,
    duplicate_rows,
    load_case,
    load_weather,
    make_noise_table,
)

WIDGET_CLASSES = [OWInfoGainRanker, OWID3Tree, OWMutualInformation]
parametrize_widgets = pytest.mark.parametrize("widget_class", WIDGET_CLASSES)


def click_notice_action(driver, action_label):
    """Advance to the notice whose action is `action_label` and click its button."""
    notice_bar = driver.widget.notice_bar
    for _ in notice_bar.notices:
        if notice_bar.action_button.text() == action_label:
            return driver.click_control(notice_bar.action_button)
        driver.click_control(notice_bar.next_button)
    raise AssertionError(f"No notice has action_label={action_label!r}: {notice_bar.combined_text}")


def get_held_out_accuracy(tree_driver):
    return tree_driver.widget.state.held_out_metrics.accuracy


@pytest.mark.slow
@pytest.mark.parametrize(
    "output_name", ["Reduced Data", "Discretized Data", "Features", "Preprocessor"]
)
def test_feature_selection_on_noise_does_not_bias_accuracy(create_driver, output_name):
    ranker = create_driver(OWInfoGainRanker, keep="best", numeric="best_split")
    tree = create_driver(OWID3Tree, method="id3")
    select_columns = create_driver(OWSelectAttributes)
    select_columns.widget.use_input_features = True
    accuracies = []
    for seed in range(6):
        data = make_noise_table(seed, 80, 100)
        output = ranker.send_input(data).get_output(output_name)
        if output_name == "Features":
            select_columns.send_input(data, wait=False)
            select_columns.send_input(output, "features", wait=False)
            tree_input = select_columns.get_output("Data")
            assert len(tree_input.domain.attributes) == 5
        elif output_name == "Preprocessor":
            tree.send_input(output, "preprocessor")
            tree_input = data
        else:
            tree_input = output
        tree.send_input(tree_input)
        accuracies.append(get_held_out_accuracy(tree))
        assert tree.widget.state.held_out_metrics.is_fair
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.06)


def test_manual_feature_selection_suppresses_accuracy(create_driver):
    ranker = create_driver(OWInfoGainRanker, keep="best", n_best=2).send_input(load_weather())
    ranker.set_selection_mode("by_hand")
    widget = create_driver(OWID3Tree).send_input(ranker.get_output("Reduced Data")).widget
    assert "%" not in widget.summary_label.text()
    assert "ticked by hand" in widget.notice_bar.message_label.text()


@parametrize_widgets
def test_duplicate_rows_are_reported(create_driver, widget_class):
    driver = create_driver(widget_class, method="id3")
    driver.send_input(duplicate_rows(Table("heart_disease")))
    notice_bar = driver.widget.notice_bar
    assert (
        "303 of the 606 rows are copies of others. Rates count every row"
        in notice_bar.combined_text
    )
    if widget_class is OWID3Tree:
        assert get_held_out_accuracy(driver) < 0.8
        assert "Weka, which parts them, would report 9" in notice_bar.combined_text
    click_notice_action(driver, "Count them all")
    assert "as in Weka" in notice_bar.message_label.text()


def test_notice_action_and_settings_migration_treat_weights_as_counts(create_driver):
    tree = create_driver(OWID3Tree, method="id3").send_input(load_case("weighted-counts"))
    assert "add no evidence" in tree.widget.notice_bar.combined_text
    click_notice_action(tree, "They are counts")
    assert get_held_out_accuracy(tree) == 1
    restored = create_driver(OWID3Tree, **tree.get_saved_settings())
    assert restored.get_output("Learner").weights == "counts"
    for widget_class in WIDGET_CLASSES:
        migrated = create_driver(widget_class, __version__=1)
        migrated.send_input(load_case("weighted-counts"))
        assert "4 rows stand for 100 cases" in migrated.widget.notice_bar.combined_text


@parametrize_widgets
def test_weight_column_selection_persists_across_inputs(create_driver, widget_class):
    weather = load_weather()
    domain = Domain([*weather.domain.attributes, ContinuousVariable("n")], weather.domain.class_var)
    weights = np.arange(14) % 2 * 2 + 1
    data = Table.from_numpy(domain, np.c_[weather.X, weights], weather.Y)
    driver = create_driver(widget_class, more_options_open=True).send_input(data)
    driver.select_option(driver.widget.weights_combo, "n")
    assert "14 rows count as 11.2" in driver.widget.notice_bar.combined_text
    driver.send_input(load_weather())
    assert "The weights were “n”" in driver.message_text
    driver.send_input(data)
    assert "count as 11.2" in driver.widget.notice_bar.combined_text


@parametrize_widgets
def test_target_is_inferred_and_identifier_exclusion_can_be_toggled(create_driver, widget_class):
    data = Table(str(TEST_FILES_DIRECTORY / "cases" / "tennis-day-numbered.csv"))
    driver = create_driver(widget_class).send_input(data)
    notice_bar = driver.widget.notice_bar
    assert driver.widget.target_combo.currentText() == "PlayTennis"
    assert "“Day” is set aside" in notice_bar.combined_text
    click_notice_action(driver, "Let it in")
    assert "“Day” is let in" in notice_bar.combined_text
    if widget_class is OWID3Tree:
        assert "Day <= 8.5" in driver.get_output("Model").to_text()
    click_notice_action(driver, "Set it aside")
    assert "“Day” is set aside" in notice_bar.combined_text


@parametrize_widgets
def test_unused_string_column_is_reported(create_driver, widget_class):
    driver = create_driver(widget_class).send_input(Table("zoo"))
    assert "Not used, being text: “name”" in driver.message_text


def test_notice_action_converts_integer_codes_to_categories(create_driver):
    ranker = create_driver(OWInfoGainRanker).send_input(load_case("coded-categories"))
    click_notice_action(ranker, "They are codes")
    assert ranker.explanation_text.startswith("How outlook gets 0.247")
    assert ranker.get_output("Reduced Data").domain["outlook"].values == ("1", "2", "3")
    scores = ranker.get_output("Scorer")(load_case("coded-categories"))
    assert scores[0] == pytest.approx(0.247, abs=5e-4)


def test_imbalanced_target_notices_report_auc_and_unpredicted_class(create_driver):
    tree = create_driver(OWID3Tree, method="id3").send_input(load_case("rare-class"))
    notice_bar = tree.widget.notice_bar
    assert "does tell likely rows from unlikely ones (AUC 0." in notice_bar.combined_text
    assert "better than guessing" not in notice_bar.combined_text
    tree.select_option(tree.widget.method_controls.method_combo, "C4.5 (Weka's J48)")
    assert "never predicts “yes”, which is 5% of the rows" in notice_bar.message_label.text()


def test_explanation_reports_c45_collapse_and_manual_split_gain(create_driver):
    tree = create_driver(OWID3Tree, method="c45", prune=False).send_input(load_case("collapse"))
    assert "J48 merges branches that save no errors" in tree.explanation_text
    assert "Pruned" not in tree.explanation_text
    split = {"action": "split", "target": "play", "path": [], "feature": "temp", "threshold": 66}
    tree = create_driver(OWID3Tree, edits=[split]).send_input(load_case("hand-threshold"))
    assert "temp ≤ 66 0.082 ← by hand" in tree.explanation_text


def test_selecting_all_features_does_not_affect_tree_on_same_table(create_driver):
    data = load_weather()
    create_driver(OWInfoGainRanker, keep="best", n_best=5).send_input(data)
    tree = create_driver(OWID3Tree).send_input(data)
    assert "85.7% of unseen rows" in tree.widget.summary_label.text()
