"""The values that the tree widget displays and exports agree with pandas and with each other."""

import io
from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from Orange.preprocess import Normalize

from orangecontrib.infogain.export.workbook import to_xlsx
from orangecontrib.infogain.formatting.values import format_percent
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.tree import messages
from orangecontrib.infogain.widgets.tree.value_picker import ValuePicker
from tests.support import make_table

pytestmark = pytest.mark.slow


def make_segment_table(variant="plain"):
    """Build a table whose rate is 75% where x0 > 0.5 and 20% elsewhere."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 6))
    y = rng.random(len(x)) < np.where(x[:, 0] > 0.5, 0.75, 0.2)
    weights = None
    if variant == "duplicates":
        rows = np.arange(len(x)).repeat(np.where(y & (x[:, 0] > 1), 3, 1))
        x = x[rows]
        y = y[rows]
    elif variant == "missing":
        x[::7, 0] = np.nan
    elif variant == "weights":
        weights = np.where(x[:, 1] > 1, 5.5, 0.7)
    return make_table(x, y, [0] * 6, weights=weights)


def get_table_frame(view):
    header, *rows = view.table_model.get_text_rows(100)
    return pd.DataFrame(rows, columns=header)


def get_rules_frame(driver):
    return get_table_frame(driver.widget.tabs.segments_tab.table_view)


@pytest.mark.parametrize(
    ("method", "variant", "reason"),
    [
        ("compact", "duplicates", "because copies of a row count once"),
        ("compact", "weights", "because weights are scaled"),
        ("c45", "missing", "because rows that were blank higher up count in part"),
    ],
)
def test_rows_and_rates_equal_a_pivot_table(create_driver, method, variant, reason):
    data = make_segment_table(variant)
    driver = create_driver(OWID3Tree, method=method, max_depth=2, look_for="c1").send_input(data)
    model = driver.widget.state.model
    weights = data.W if data.has_weights() else np.ones(len(data))
    frame = pd.DataFrame({"weight": weights, "cases": weights * data.Y, "rows": 1})
    leaves = driver.widget.state.segments.leaf_indices
    pivot = frame.groupby(model.leaves(data)).sum().loc[leaves]
    rates = pivot.cases / pivot.weight

    displayed = get_rules_frame(driver)
    assert displayed["Rows"].tolist() == [str(count) for count in pivot.rows]
    assert displayed["Rate"].str.removeprefix("* ").tolist() == list(map(format_percent, rates))
    rules = driver.get_output("Rules")
    np.testing.assert_array_equal(rules.get_column("Rows covered"), pivot.rows)
    np.testing.assert_allclose(rules.get_column("Rate of c1"), rates)
    np.testing.assert_allclose(rules.get_column("Cases"), pivot.cases)
    assert sum(rule.coverage for rule in model.rules()) == len(data)
    assert len(model.root.subset) == len(data)
    assert model.root.value.sum() == pytest.approx(len(data))
    assert f"its {len(data)} rows" in messages.format_export_subtitle(driver.widget.state)

    index = int(pivot.cases.argmax())
    row_count = pivot.rows.iloc[index]
    driver.widget.tree_view.select_nodes([int(leaves[index])])
    assert len(driver.wait_until_idle().get_output("Selected Data")) == row_count
    assert driver.explanation_text.startswith(f"This group: {row_count} rows")
    assert f" of {row_count} rows" in model.to_dot()
    driver.widget.explanation_panel.is_calculation_expanded = True
    assert reason in driver.create_report()


def test_probability_is_the_same_in_the_list_the_panel_and_the_rules(create_driver):
    data = make_segment_table()
    driver = create_driver(OWID3Tree, look_for="c1").send_input(data)
    driver.send_input(data[[int(data.X[:, 0].argmax())]], "test_data")
    test_rows_view = driver.widget.tabs.test_rows_view
    probability = get_table_frame(test_rows_view)["P(c1)"][0]
    test_rows_view.current_item_changed.emit(0)
    driver.wait_until_idle()
    top_segment = get_rules_frame(driver).iloc[0]
    assert top_segment["Rate"] != probability
    assert top_segment["Expected"].startswith(f"{probability} (")
    assert f"{top_segment['Rate']} of these rows are" in driver.explanation_text
    assert f"On new rows, expect {probability} (95% range" in driver.explanation_text
    assert format_percent(driver.get_output("Rules").get_column("Expected rate")[0]) == probability


def test_expected_rate_is_omitted_if_it_equals_the_observed_one(create_driver):
    driver = create_driver(OWID3Tree, method="cart", max_depth=1).send_input(make_segment_table())
    titles = set(get_rules_frame(driver))
    assert "95% range" in titles
    assert "Expected" not in titles
    assert "Expected rate" not in driver.get_output("Rules").domain


def test_recurrence_is_displayed_reported_and_exported(create_driver):
    driver = create_driver(OWID3Tree, n_folds=5).send_input(make_segment_table())
    assert get_rules_frame(driver)["Recurs"][0] == "5 of 5"
    assert "Recurs: How many" in driver.create_report()
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx(driver.get_output("Rules")))).active
    top_segment = dict(zip(*list(sheet.values)[:2], strict=True))
    assert top_segment["Segment"] == 1
    assert top_segment["Recurs in"] == top_segment["Of folds"] == 5


def test_recurrence_is_omitted_for_edited_and_preprocessed_trees(create_driver):
    driver = create_driver(OWID3Tree).send_input(make_segment_table())
    driver.widget.apply_settings(edits=[{"action": "steps", "count": 0, "target": "y"}])
    assert "Recurs" not in get_rules_frame(driver.wait_until_idle())
    driver.widget.apply_settings(edits=[])
    assert "Recurs" in get_rules_frame(driver.wait_until_idle())
    assert "Recurs" not in get_rules_frame(driver.send_input(Normalize(), "preprocessor"))


def test_summary_omits_the_folds_recall_if_the_tree_never_predicts_the_class(create_driver):
    driver = create_driver(OWID3Tree, look_for="c1", method="cart", max_depth=1)
    result = driver.send_input(make_segment_table()[:50]).widget.state
    assert "catches" in messages.format_summary(result, is_cross_validating=False)
    driver.widget.apply_settings(cut_off=["c1", 0.99])
    result = replace(
        driver.wait_until_idle().widget.state, held_out_metrics=result.held_out_metrics
    )
    assert "catches" not in messages.format_summary(result, is_cross_validating=False)


def test_narrow_table_hides_the_totals_but_reports_them(create_driver):
    driver = create_driver(OWID3Tree).send_input(make_segment_table())
    tabs = driver.widget.tabs
    tabs.setCurrentWidget(tabs.segments_tab)
    section = list(get_rules_frame(driver)).index("Cases")
    tabs.segments_tab.resize(1200, 400)
    assert not tabs.segments_tab.table_view.isColumnHidden(section)
    tabs.segments_tab.resize(500, 400)
    assert tabs.segments_tab.table_view.isColumnHidden(section)
    assert "Cases" in driver.create_report()


def test_auc_limit_is_stated_if_classes_are_left_out(create_driver, monkeypatch):
    module_name = "orangecontrib.infogain.core.evaluation.cross_validation"
    monkeypatch.setattr(f"{module_name}._MAX_PROBABILITIES", 1)
    labels = np.arange(250) % 25
    x = np.random.default_rng(0).normal(labels)[:, None]
    data = make_table(x, labels, [0], n_classes=25)
    driver = create_driver(OWID3Tree).send_input(data)
    assert "The AUC counts only the 20 commonest classes." in driver.message_text
    with pytest.warns(UserWarning, match="only the 20 commonest"):
        driver.get_output("Learner").cross_validate(data)


def test_value_picker_states_that_there_are_too_many_values(qtbot):
    picker = ValuePicker()
    qtbot.addWidget(picker)
    picker.set_values([str(value) for value in range(201)])
    assert picker.has_values
    assert not picker.isEnabled()
    assert "over 200 values" in picker.text()
