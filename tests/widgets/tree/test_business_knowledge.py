"""Named segments, the node menu, and edits and selections that survive another table."""

import pickle

import numpy as np
import openpyxl
import pandas as pd
import pytest
from AnyQt.QtGui import QContextMenuEvent
from AnyQt.QtWidgets import QApplication, QFileDialog, QInputDialog
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable
from Orange.data.pandas_compat import table_to_frame
from Orange.preprocess import Discretize

from orangecontrib.infogain import open_source
from orangecontrib.infogain.widgets.owid3tree import OWID3Tree
from orangecontrib.infogain.widgets.tree import layouts
from tests.support import make_noise_table
from tests.widgets.tree.test_tree import split_on_feature

RISKY_PLANS = ["C", "E"]
NAME = "=At <b>risk</b> & costly"


def make_frame(seed, n_rows=3000):
    """Half of the members have a risky plan, so either side of that split may be the larger."""
    rng = np.random.default_rng(seed)
    plans = rng.choice(list("ABCDE"), n_rows, p=[0.2, 0.15, 0.25, 0.15, 0.25])
    fees = rng.integers(10, 100, n_rows) * 50
    regions = rng.choice(["north", "south"], n_rows)
    is_risky = np.isin(plans, RISKY_PLANS)
    is_costly = is_risky & (fees > 2475)
    rates = 0.04 + 0.3 * is_risky + is_costly * np.where(regions == "north", 0.6, 0.25)
    has_left = np.where(rng.random(n_rows) < rates, "yes", "no")
    columns = {"plan": plans, "fee": fees, "region": regions, "age": rng.normal(40, 9, n_rows)}
    return pd.DataFrame({**columns, "left": has_left})


def to_table(frame):
    """Convert `frame`, with only the categories that it has, as Orange reads a file."""
    variables = []
    columns = []
    for name, column in frame.items():
        if pd.api.types.is_numeric_dtype(column):
            variables.append(ContinuousVariable(name))
            columns.append(column)
        else:
            codes, values = pd.factorize(column, sort=True)
            variables.append(DiscreteVariable(name, list(values)))
            columns.append(codes)
    matrix = np.column_stack(columns).astype(float)
    return Table.from_numpy(Domain(variables[:-1], variables[-1]), matrix[:, :-1], matrix[:, -1])


def select_top_segment(frame, threshold=2475):
    return frame.query("plan in @RISKY_PLANS and fee > @threshold and region == 'north'")


def get_output_frame(driver, name="Data"):
    return table_to_frame(driver.get_output(name), include_metas=True)


def get_top_leaf(driver):
    return int(driver.widget.state.segments.leaf_indices[0])


def find_split(driver, feature_name):
    model = driver.widget.state.model
    return model.tree.splits.feature.tolist().index(model.domain.index(feature_name))


def right_click(viewport, position):
    event = QContextMenuEvent(QContextMenuEvent.Mouse, position, viewport.mapToGlobal(position))
    QApplication.sendEvent(viewport, event)


def open_menu(driver, node):
    """Right-click `node`, and return the menu's actions by caption."""
    view = driver.widget.tree_view
    item = view.graphics.node_items[node]
    view.ensureVisible(item)
    right_click(view.viewport(), view.mapFromScene(item.rect.center()))
    menu = driver.widget.node_menu
    assert menu.isVisible()
    menu.close()
    return {action.text(): action for action in menu.actions() if action.text()}


@pytest.fixture
def choose(monkeypatch):
    """A function that chooses from the menu of a node, and enters `text` in the dialog."""

    def choose_action(driver, node, caption, text=""):
        monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (text, True))
        open_menu(driver, node)[caption].trigger()
        return driver.wait_until_idle()

    return choose_action


@pytest.fixture
def driver(create_driver):
    return create_driver(OWID3Tree, builder_open=True).send_input(to_table(make_frame(0)))


@pytest.fixture
def frozen_driver(driver, choose):
    """A tree whose top segment is named, and which is frozen from the notice that follows."""
    choose(driver, get_top_leaf(driver), "Name this segment…", NAME)
    assert driver.widget.notice_bar.action_button.text() == "Freeze"
    return driver.click_control(driver.widget.notice_bar.action_button)


def assert_named_rows(driver, expected_rows):
    frame = get_output_frame(driver)
    assert np.flatnonzero(frame["Segment"] == NAME).tolist() == expected_rows.index.tolist()
    (segment,) = (item for item in driver.get_output("Model").segments() if item.name == NAME)
    assert segment.rows == len(expected_rows)
    assert segment.rate == pytest.approx((expected_rows["left"] == "yes").mean())


# Lost work


def test_selection_never_moves_to_the_other_branch(driver):
    sides = set()
    tree_view = driver.widget.tree_view
    tree_view.select_nodes([find_split(driver, "fee")])
    for seed in range(1, 8):
        frame = make_frame(seed)
        driver.send_input(to_table(frame))
        selected = get_output_frame(driver, "Selected Data")
        assert set(selected["plan"]) == set(RISKY_PLANS)
        assert len(selected) == frame["plan"].isin(RISKY_PLANS).sum()
        sides.add(tree_view.selected_nodes[0])
    assert sides == {1, 2}
    driver.send_input(to_table(make_frame(8)))  # This tree splits on the fee first.
    assert driver.get_output("Selected Data") is None
    assert "lacks 1 selected node" in driver.message_text


def test_selection_is_reported_when_the_values_are_grouped_otherwise(driver):
    driver.widget.tree_view.select_nodes([find_split(driver, "fee")])
    frame = make_frame(0)
    driver.send_input(to_table(frame.assign(plan=frame["plan"].replace({"A": "C", "C": "A"}))))
    assert driver.get_output("Selected Data") is None
    assert "lacks 1 selected node" in driver.message_text


def test_cut_never_moves_to_the_other_branch(driver):
    driver.widget.tree_view.select_nodes([find_split(driver, "fee")])
    driver.click_control(driver.widget.edit_controls.cut_button)
    for seed in range(1, 6):
        frame = make_frame(seed)
        driver.send_input(to_table(frame))
        top_segment = driver.get_output("Model").segments()[0]
        assert top_segment.conditions == ["plan is C or E"]
        assert top_segment.rows == frame["plan"].isin(RISKY_PLANS).sum()


def test_finished_tree_reopens_with_the_same_segments_on_another_table(driver, create_driver):
    split_on_feature(driver, "age", "35")
    driver.click_control(driver.widget.edit_controls.finish_button)
    old_model = driver.get_output("Model")
    frame = make_frame(1, 12_000)
    table = to_table(frame)
    reopened = create_driver(OWID3Tree, **driver.get_saved_settings()).send_input(table)
    model = reopened.get_output("Model")
    assert model.leaf_count() == old_model.leaf_count() > 4
    expected = (frame["left"] == "yes").groupby(old_model.leaves(table)).agg(["size", "sum"])
    assert {item.leaf: [item.rows, item.total] for item in model.segments()} == {
        leaf: row.tolist() for leaf, row in expected.iterrows()
    }
    assert "questions come from another table" in reopened.widget.notice_bar.combined_text


def test_leaves_control_is_hidden_while_it_does_not_apply(driver):
    control = driver.widget.method_controls.leaf_count_control
    assert control.isVisible() and control.curve_plot.isVisible()
    split_on_feature(driver, "age", "35")
    assert not control.isVisible() and not control.curve_plot.isVisible()
    driver.click_control(driver.widget.edit_controls.freeze_button)
    assert control.isVisible() and driver.widget.state.checks.size_curve is not None
    assert driver.get_saved_settings()["edits"] == []


@pytest.mark.parametrize("uses_menu", [True, False])
def test_changed_threshold_keeps_the_branch_below_and_its_name(driver, choose, uses_menu):
    choose(driver, get_top_leaf(driver), "Name this segment…", NAME)
    leaf_count = driver.get_output("Model").leaf_count()
    if uses_menu:
        choose(driver, find_split(driver, "fee"), "Change the threshold…", "3000")
    else:
        driver.widget.tree_view.select_nodes([find_split(driver, "fee")])
        split_on_feature(driver.wait_until_idle(), "fee", "3000")
    assert driver.get_output("Model").leaf_count() == leaf_count
    assert_named_rows(driver, select_top_segment(make_frame(0), 3000))
    driver.click_control(driver.widget.edit_controls.undo_button)
    assert_named_rows(driver, select_top_segment(make_frame(0)))


@pytest.mark.parametrize(("text", "message"), [("1", "would not part"), ("high", "type a number")])
def test_invalid_threshold_changes_nothing(frozen_driver, choose, text, message):
    edits = frozen_driver.get_saved_settings()["edits"]
    choose(frozen_driver, find_split(frozen_driver, "fee"), "Change the threshold…", text)
    assert message in frozen_driver.message_text
    assert frozen_driver.get_saved_settings()["edits"] == edits


def test_frozen_weekday_is_derived_from_a_table_too_small_to_show_it(create_driver):
    def make_orders(row_count):
        days = pd.date_range("2024-01-01", periods=row_count)
        is_late = (days.day_of_week == 0) ^ (np.arange(row_count) % 11 == 0)
        seconds = (days - pd.Timestamp(0)).total_seconds()
        target = DiscreteVariable("late", ["no", "yes"])
        domain = Domain([TimeVariable("Ordered", have_date=1)], target)
        return Table.from_numpy(domain, np.c_[seconds], is_late)

    driver = create_driver(OWID3Tree, builder_open=True).send_input(make_orders(1_400))
    driver.click_control(driver.widget.edit_controls.freeze_button)
    segment = driver.wait_until_idle().send_input(make_orders(42)).get_output("Model").segments()[0]
    assert (segment.conditions, segment.rows) == (["Ordered: weekday is Monday"], 6)


def test_version_2_paths_are_migrated_to_conditions(create_driver, driver):
    side = find_split(driver, "fee") - 1
    path = [["plan", side]]
    cut = {"action": "cut", "target": "left", "path": path}
    old_driver = create_driver(OWID3Tree, __version__=2, edits=[cut], selection=[path])
    settings = old_driver.send_input(to_table(make_frame(0))).get_saved_settings()
    assert settings["selection"][0][0][1]["values"] == RISKY_PLANS
    assert [edit["action"] for edit in settings["edits"]] == ["restore"]
    assert old_driver.get_output("Model").segments()[0].conditions == ["plan is C or E"]


# Names


def test_name_shows_as_plain_text_wherever_the_segment_does(frozen_driver, tmp_path, monkeypatch):
    widget = frozen_driver.widget
    assert f"is highest in “{NAME}”, where" in widget.summary_label.text()
    assert frozen_driver.explanation_text.startswith(NAME)
    first_row = widget.tabs.segments_tab.table_view.table_model.get_text_rows(1)[1]
    assert first_row[1].startswith(f"{NAME}: ")
    graphics = widget.tree_view.graphics
    for layout_class in (layouts.TopDownLayout, layouts.LeftToRightLayout, layouts.IndentedLayout):
        layout = layout_class(graphics.formatter, graphics.expansion_state, widget.font())
        geometry = layout.node_geometries[get_top_leaf(frozen_driver)]
        (box,) = (box for box in geometry.text_boxes if box.text == NAME)
        assert geometry.rect.contains(box.rect)
    assert get_output_frame(frozen_driver, "Rules")["Name"].iloc[0] == NAME
    assert get_output_frame(frozen_driver, "Contacts").iloc[0].astype(str).str.contains(NAME).any()
    model = pickle.loads(pickle.dumps(frozen_driver.get_output("Model")))
    assert model.segments()[0].name == NAME
    assert "=At <b>risk</b> &amp; costly" in model.to_dot()
    html = frozen_driver.create_report()
    assert "&lt;b&gt;risk" in html and "<b>risk" not in html

    path = tmp_path / "report.xlsx"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    for caption in ("Report as Excel workbook…", "Segments, for a spreadsheet…"):
        frozen_driver.trigger_export(caption)
        cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
        assert {cell.data_type for cell in cells if cell.value == NAME} == {"s"}


def test_name_is_in_the_scored_file_of_a_source(frozen_driver, tmp_path):
    frame = make_frame(1)
    frame.to_csv(tmp_path / "next.csv", index=False)
    source = open_source(tmp_path / "next.csv", target="left")
    frozen_driver.get_output("Model").write_scores(source, tmp_path / "scored.parquet")
    scored = open_source(tmp_path / "scored.parquet").table()
    segments = table_to_frame(scored, include_metas=True)["Segment"]
    assert (segments == NAME).sum() == len(select_top_segment(frame))


def test_segment_is_renamed_from_the_rules_tab(frozen_driver, monkeypatch):
    widget = frozen_driver.widget
    widget.tabs.setCurrentWidget(widget.tabs.segments_tab)
    view = widget.tabs.segments_tab.table_view

    def rename_row(row, *texts):
        answers = iter(texts)
        monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (next(answers), True))
        right_click(view.viewport(), view.visualRect(view.model().index(row, 1)).center())
        widget.node_menu.close()
        widget.node_menu.actions()[0].trigger()
        frozen_driver.wait_until_idle()
        return [segment.name for segment in frozen_driver.get_output("Model").segments()[:2]]

    # The dialog reopens after each invalid name.
    assert rename_row(1, NAME, "3", "x" * 61, " Second\tbest ") == [NAME, "Second best"]
    assert rename_row(0, "") == ["", "Second best"]


def test_left_out_column_is_put_back_with_its_named_segment(driver, choose):
    choose(driver, get_top_leaf(driver), "Name this segment…", NAME)
    choose(driver, find_split(driver, "fee"), "Leave out “fee”")
    assert "fee" not in driver.get_output("Model").to_text()
    notice_bar = driver.widget.notice_bar
    assert f"by the same questions as “{NAME}”" in notice_bar.message_label.text()
    while notice_bar.action_button.text() != "Put it back":
        notice_bar.next_button.click()
    driver.click_control(notice_bar.action_button)
    assert_named_rows(driver, select_top_segment(make_frame(0)))


def test_menu_has_only_the_actions_that_apply(driver):
    assert [*open_menu(driver, 0)] == ["Split by hand…", "Leave out “plan”", "Freeze the tree"]
    assert "Change the threshold…" in open_menu(driver, find_split(driver, "fee"))
    assert "Name this segment…" in open_menu(driver, get_top_leaf(driver))


# Frozen trees


def test_freezing_changes_no_statistic(driver, choose):
    rules = get_output_frame(driver, "Rules")
    auc = driver.widget.state.held_out_metrics.auc
    choose(driver, 0, "Freeze the tree")
    frozen_rules = get_output_frame(driver, "Rules")
    pd.testing.assert_frame_equal(
        frozen_rules, rules[frozen_rules.columns].set_axis(frozen_rules.index)
    )
    assert driver.widget.state.held_out_metrics.auc == auc


@pytest.mark.parametrize("n_rows", [45, 5000])
def test_next_table_is_counted_in_the_named_segments(frozen_driver, create_driver, n_rows):
    frame = make_frame(7, n_rows)
    reopened = create_driver(OWID3Tree, **{**frozen_driver.get_saved_settings(), "look_for": "yes"})
    assert_named_rows(reopened.send_input(to_table(frame)), select_top_segment(frame))
    assert reopened.widget.state.held_out_metrics is not None


def test_new_category_is_reported(frozen_driver):
    frame = make_frame(1)
    frame.loc[frame["plan"] == "A", "plan"] = "F"
    frozen_driver.send_input(to_table(frame))
    text = frozen_driver.widget.notice_bar.message_label.text()
    assert "“plan” has a value that the frozen tree has not seen: “F”" in text
    assert NAME in set(get_output_frame(frozen_driver)["Segment"])


def test_missing_column_is_reported_and_loses_nothing(frozen_driver):
    frame = make_frame(1)
    frozen_driver.send_input(to_table(frame.drop(columns="region")))
    text = frozen_driver.widget.notice_bar.combined_text
    assert "asks about “region”, which this table lacks" in text and "no rows" not in text
    top_segment = frozen_driver.get_output("Model").segments()[0]
    assert top_segment.rows == len(frame.query("plan in @RISKY_PLANS and fee > 2475"))
    assert_named_rows(frozen_driver.send_input(to_table(frame)), select_top_segment(frame))


@pytest.mark.parametrize("region", ["north", "south"])
def test_empty_segment_is_reported(frozen_driver, region):
    frame = make_frame(1).query("region == @region").reset_index(drop=True)
    frozen_driver.send_input(to_table(frame))
    text = frozen_driver.widget.notice_bar.combined_text
    assert "1 frozen segment has no rows in this table" in text
    if region == "north":
        assert_named_rows(frozen_driver, select_top_segment(frame))
    else:
        assert NAME in text and NAME not in set(get_output_frame(frozen_driver)["Segment"])


def test_left_out_column_of_a_frozen_tree_changes_only_its_nodes(frozen_driver, choose):
    choose(frozen_driver, find_split(frozen_driver, "region"), "Leave out “region”")
    model = frozen_driver.get_output("Model")
    assert [variable.name for variable in model.get_used_features()][:2] == ["plan", "fee"]
    assert "region" not in model.to_text()
    assert "which you left out, it is grown anew" in frozen_driver.widget.notice_bar.combined_text


def test_other_method_sets_the_frozen_tree_aside(frozen_driver):
    combo = frozen_driver.widget.method_controls.method_combo
    frozen_driver.select_option(combo, "C4.5 (Weka's J48)")
    assert "It returns with the method Compact" in frozen_driver.message_text
    frozen_driver.select_option(combo, "Compact")
    assert frozen_driver.widget.state.restored is not None


def test_large_source_is_counted_whole_in_a_frozen_tree(frozen_driver, tmp_path):
    frame = make_frame(1, 9000)
    frame.to_csv(tmp_path / "next.csv", index=False)
    source = open_source(tmp_path / "next.csv", target="left", most_cells=15_000)
    frozen_driver.send_input(None).send_input(source, "source")
    assert frozen_driver.widget.state.has_sampled_shape
    top_segment = frozen_driver.get_output("Model").segments()[0]
    assert (top_segment.name, top_segment.rows) == (NAME, len(select_top_segment(frame)))


# Forced splits


@pytest.mark.parametrize("mode", ["folds", "split"])
def test_forced_split_on_a_preprocessed_column_is_kept_in_each_test(create_driver, mode):
    driver = create_driver(OWID3Tree, builder_open=True, tested_on=mode)
    driver.send_input(Discretize(), "preprocessor").send_input(to_table(make_frame(0)))
    assert driver.widget.state.evaluation.metrics.auc > 0.8
    split_on_feature(driver, "fee")
    assert 0.55 < driver.widget.state.evaluation.metrics.auc < 0.7


def test_forced_split_is_cross_validated_without_quiz_wording(driver):
    split_on_feature(driver, "age", "35")
    assert "On these rows, Compact would ask about “plan”" in driver.explanation_text
    assert "choice" not in driver.explanation_text
    assert driver.widget.state.held_out_metrics.auc == pytest.approx(0.5, abs=0.05)
    driver.click_control(driver.widget.edit_controls.finish_button)
    new_table = to_table(make_frame(1, 20_000))
    state = driver.send_input(new_table, "test_data").widget.state
    assert state.held_out_metrics.auc == pytest.approx(state.test_predictions.metrics.auc, abs=0.02)


def test_edited_tree_of_noise_scores_as_chance(create_driver):
    driver = create_driver(OWID3Tree, method="id3", builder_open=True)
    data = make_noise_table(0, n_rows=600, n_columns=20)
    split_on_feature(driver.send_input(data), "x0", "0.3")
    driver.click_control(driver.widget.edit_controls.finish_button)
    assert (driver.get_output("Model")(data) == data.Y).mean() > 0.95
    assert driver.widget.state.held_out_metrics.accuracy == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("mode", ["folds", "split"])
def test_frozen_tree_of_noise_scores_as_chance_on_mostly_the_same_rows(create_driver, mode):
    driver = create_driver(OWID3Tree, method="id3", builder_open=True, tested_on=mode)
    data = make_noise_table(0, n_rows=660, n_columns=20)
    driver.send_input(data[:600]).click_control(driver.widget.edit_controls.freeze_button)
    state = driver.send_input(data[60:]).widget.state
    assert state.has_foreign_splits
    assert state.evaluation.metrics.auc == pytest.approx(0.5, abs=0.1)
