"""Canvas scenarios that follow each lesson and compare the results with the manual."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from AnyQt.QtTest import QTest
from Orange.data import Table
from orangecanvas.application import examples
from orangecanvas.canvas.items.annotationitem import TextAnnotation
from orangecanvas.canvas.items.nodeitem import NodeItem
from orangecanvas.preview import previewmodel, scanner
from pptx import Presentation

from tests.canvas.actions import (
    DRIVERS_WIDGET,
    MUTUAL_INFORMATION_WIDGET,
    RANKER_WIDGET,
    TREE_WIDGET,
    WHAT_CHANGED_WIDGET,
    click_button,
    click_tree_node,
    export_file,
    get_accuracies,
    get_messages,
    get_output,
    select_combo_item,
    select_table_row,
    split_on_feature,
    type_value,
)
from tests.examples.test_lessons import WORKFLOW_PATHS, assert_lesson_contains, read_lesson_text


def _open_lesson(canvas, lesson_number):
    _open_example(canvas, WORKFLOW_PATHS[lesson_number])


def _open_example(canvas, path):
    """Open a workflow, and assert that it shows no message and that no annotation overlaps."""
    canvas.open_workflow(path)
    assert get_messages(canvas, "Error", "Warning") == []
    items = canvas.document.scene().items()
    annotation_rects = [
        item.sceneBoundingRect() for item in items if isinstance(item, TextAnnotation)
    ]
    node_rects = [
        part.sceneBoundingRect()
        for item in items
        if isinstance(item, NodeItem)
        for part in (item.shapeItem, item.captionTextItem)
    ]
    assert annotation_rects
    for widget in canvas.get_widgets():
        if bar := getattr(widget, "lesson_bar", None):
            assert widget.captionTitle in bar.step_label.text()
    for index, rect in enumerate(annotation_rects):
        assert not any(rect.intersects(other) for other in [*annotation_rects[:index], *node_rects])


def _get_scores(canvas):
    table = get_output(canvas, RANKER_WIDGET, "Scores")
    return [(row.metas[0], f"{row.x[0]:.3f}") for row in table]


def _get_leaf_count(canvas, title=TREE_WIDGET):
    return get_output(canvas, title, "Model").leaf_count()


def check_examples_have_thumbnails(canvas, output_directory):
    assert set(WORKFLOW_PATHS) <= {Path(example.abspath()) for example in examples.workflows()}
    for workflow in WORKFLOW_PATHS:
        item = previewmodel.PreviewItem(path=str(workflow))
        scanner.scan_update(item)
        assert item.name().startswith("Information Gain")
        assert "<svg" in item.thumbnail()


def check_weather_workflow(canvas, output_directory):
    _open_lesson(canvas, 0)
    assert [name for name, _ in _get_scores(canvas)] == [
        "outlook",
        "humidity",
        "windy",
        "temperature",
    ]
    predictions = get_output(canvas, "Predictions", "Predictions")
    expected = "no no yes yes yes no yes no yes yes yes yes yes no"
    assert " ".join(str(row[TREE_WIDGET]) for row in predictions) == expected


def check_lesson_1(canvas, output_directory):
    _open_lesson(canvas, 1)
    assert _get_scores(canvas) == [("revised", "0.117"), ("seat", "0.001")]


def check_lesson_2(canvas, output_directory):
    _open_lesson(canvas, 2)
    tree_widget = canvas.show_widget(TREE_WIDGET)
    visible_text = (
        tree_widget.explanation_panel.browser.toPlainText() + tree_widget.summary_label.text()
    )
    assert not re.search(r"0\.940|0\.247", visible_text)
    assert "−Σ p log₂ p, in bits" in visible_text
    assert tree_widget.lesson_bar.isVisible()
    for node, entropy, feature, gain in (
        (0, "0.94", "outlook", "0.247"),
        (1, "0.971", "humidity", "0.97"),
        (3, "0.971", "windy", "0.971"),
    ):
        click_tree_node(canvas, tree_widget, node)
        QTest.keyClicks(tree_widget.edit_controls.impurity_edit, entropy)
        QTest.keyClicks(tree_widget.edit_controls.gain_edit, gain)
        split_on_feature(canvas, tree_widget, feature)
    assert (_get_leaf_count(canvas), tree_widget.edit_controls.score_label.text()[:6]) == (
        5,
        "9 of 9",
    )
    for caption in ("Quiz", "All", "Start"):
        click_button(canvas, tree_widget, caption)
    split_on_feature(canvas, tree_widget, "temperature")
    click_button(canvas, tree_widget, "Finish")
    expected_text = f"takes {_get_leaf_count(canvas)} leaves"
    assert expected_text in read_lesson_text(2), expected_text


def check_lesson_3(canvas, output_directory):
    _open_lesson(canvas, 3)
    assert (_get_scores(canvas)[0], _get_leaf_count(canvas)) == (("day", "0.940"), 14)
    ranker = canvas.show_widget(RANKER_WIDGET)
    select_combo_item(canvas, ranker.measure_combo, "Gain ratio")
    assert _get_scores(canvas)[0] == ("day", "0.247")
    for title in (RANKER_WIDGET, TREE_WIDGET):
        click_button(canvas, canvas.show_widget(title), "Set identifiers aside")
    assert (_get_scores(canvas)[-1][0], _get_leaf_count(canvas)) == ("day", 5)


def check_lesson_4(canvas, output_directory):
    _open_lesson(canvas, 4)
    training_accuracies = get_accuracies(canvas, "Test and Score")
    click_button(canvas, canvas.show_widget("Test and Score"), "Cross validation")
    cv_accuracies = get_accuracies(canvas, "Test and Score")
    for title in ("Full tree", "Stopped early"):
        leaf_count = _get_leaf_count(canvas, title)
        row = f"| {title} | {leaf_count} | {training_accuracies[title]} | {cv_accuracies[title]} |"
        assert row in read_lesson_text(4), row
    tree_widget = canvas.show_widget("Full tree")
    tree_widget.tabs.setCurrentWidget(tree_widget.tabs.evaluation_tab)
    assert tree_widget.tabs.evaluation_tab.size_plot_view.isVisible()
    curve = tree_widget.state.checks.size_curve
    assert_lesson_contains(
        4,
        f"peaks at {curve.leaf_counts[curve.metric_values.argmax()]} leaves",
        f"ends at {curve.metric_values[-1]:.1%}",
    )


def check_lesson_5(canvas, output_directory):
    _open_lesson(canvas, 5)
    for title in ("Chosen first", "Chosen in each fold"):
        (accuracy,) = get_accuracies(canvas, title).values()
        assert f"**{title}** reports {accuracy}" in read_lesson_text(5), accuracy
    expected_text = f"reports {canvas.get_widget(TREE_WIDGET).state.held_out_metrics.accuracy:.1%}"
    assert expected_text in read_lesson_text(5), expected_text
    summary = canvas.get_widget(TREE_WIDGET).summary_label.text()
    low, high = map(int, re.search(r"could be (\d+)% to (\d+)%", summary).groups())
    assert low < 50 < high


def check_lesson_6(canvas, output_directory):
    _open_lesson(canvas, 6)
    interactions = {
        tuple(row.metas): round(float(row["Interaction"]), 3)
        for row in get_output(canvas, MUTUAL_INFORMATION_WIDGET, "Pairs")
    }
    assert interactions["switch_a", "switch_b"] == 1
    assert interactions["time", "curtains"] == -0.189
    assert _get_leaf_count(canvas) == 2
    tree_widget = canvas.show_widget(TREE_WIDGET)
    assert "75.0%" in tree_widget.summary_label.text()
    click_button(canvas, tree_widget, "Start")
    split_on_feature(canvas, tree_widget, "switch_a")
    click_button(canvas, tree_widget, "Finish")
    model = get_output(canvas, TREE_WIDGET, "Model")
    data = get_output(canvas, "File", "Data")
    assert model.leaf_count() == 4
    assert (model(data) == data.Y).all()
    click_button(canvas, tree_widget, "All")
    select_combo_item(canvas, tree_widget.method_controls.method_combo, "Compact")
    assert (get_output(canvas, TREE_WIDGET, "Model")(data) == data.Y).all()


def check_lesson_7(canvas, output_directory):
    _open_lesson(canvas, 7)
    for title in ("Grown", "Pruned"):
        accuracy = canvas.get_widget(title).state.held_out_metrics.accuracy
        row = f"| {title} | {_get_leaf_count(canvas, title)} | {accuracy:.1%} |"
        assert row in read_lesson_text(7), row
    compact_widget = canvas.get_widget("Compact")
    curve = compact_widget.state.checks.size_curve
    (own_auc,) = curve.metric_values[curve.leaf_counts == _get_leaf_count(canvas, "Compact")]
    assert curve.metric_values[0] + 0.3 < own_auc
    assert curve.metric_values.max() < own_auc + 0.03


def _get_explanation(widget):
    return " ".join(widget.explanation_panel.browser.toPlainText().replace("\u2060", "").split())


def check_lesson_8(canvas, output_directory):
    _open_lesson(canvas, 8)
    beach = get_output(canvas, "Beach", "Data")
    midpoints = (beach.X[1:, 0] + beach.X[:-1, 0]) / 2
    first, second = midpoints[np.diff(beach.Y) != 0]
    tree = get_output(canvas, "Busy or not", "Model").tree
    assert tree.splits.threshold[~tree.is_leaf].tolist() == [first, second]
    explanation = _get_explanation(canvas.show_widget("Busy or not"))
    gain = re.search(rf"temperature ≤ {first:g} (\S+) ← chosen", explanation)[1]

    kiosk = get_output(canvas, "Kiosk", "Data")
    half_variance = kiosk.Y[:4].var()
    assert kiosk.Y[4:].var() == half_variance
    explanation = _get_explanation(canvas.show_widget("How many cones"))
    threshold, reduction = re.search(r"temperature ≤ (\S+) (\S+) ← chosen", explanation).groups()
    assert float(reduction) == kiosk.Y.var() - half_variance
    hot_days = Table.from_numpy(kiosk.domain, [[38], [50]], [np.nan, np.nan])
    at_38, at_50 = get_output(canvas, "How many cones", "Model")(hot_days)
    assert_lesson_contains(
        8,
        f"{len(midpoints)} thresholds",
        f"changes at {first:g} and {second:g}",
        f"{first:g} gains {gain} bits",
        f"again, at {second:g}",
        f"{kiosk.Y.var():g} for all the sales and {half_variance:g} in each half",
        f"at {threshold} reduces it by {reduction}",
        f"{at_38:g} cones at 38 degrees, and {at_50:g} at 50",
    )


def check_lesson_9(canvas, output_directory):
    _open_lesson(canvas, 9)
    tree_widget = canvas.show_widget(TREE_WIDGET)
    segments = get_output(canvas, TREE_WIDGET, "Model").segments(of="yes")
    assert_lesson_contains(
        9, "{:.0%}, {:.0%}, {:.0%} and {:.0%}".format(*(s.rate for s in segments))
    )
    tab = tree_widget.tabs.evaluation_tab
    tree_widget.tabs.setCurrentWidget(tab)
    for percent in (50, 10):
        type_value(canvas, tab.cut_off_spin, percent)
        metrics = tree_widget.state.evaluation.metrics
        assert metrics.confusion.sum(axis=1).tolist() == [63, 437]
        serviced_count = metrics.confusion[:, 0].sum()
        missed_count = metrics.confusion[0, 1]
        assert f"right on {metrics.accuracy:.1%}" in tab.summary_label.text()
        assert_lesson_contains(
            9,
            f"| {percent}% | {serviced_count:g} | {missed_count:g} | {metrics.accuracy:.1%} | "
            f"{10 * serviced_count + 100 * missed_count:,g} |",
            f"guessing's {metrics.baseline_accuracy:.1%}",
        )


def check_lesson_10(canvas, output_directory):
    _open_lesson(canvas, 10)
    scores = dict(_get_scores(canvas))
    assert "2 beat chance" in canvas.get_widget(RANKER_WIDGET).summary_label.text()
    widget = canvas.show_widget(DRIVERS_WIDGET)
    view = widget.drivers_tab.table_view
    select_table_row(canvas, view, "ice cream")
    assert "adds nothing once “weather” is known" in _get_explanation(widget)
    click_button(canvas, widget, "Force it in")
    weather, ice_cream = get_output(canvas, DRIVERS_WIDGET, "Model").get_effects()
    # By the chain rule, since ice cream is independent of sunburn given the weather.
    assert f"{weather.gain:.3f}" == f"{float(scores['weather']) - float(scores['ice cream']):.3f}"
    with_ice_cream, without_ice_cream = ice_cream.levels
    (adjusted_rate,) = {f"{level.adjusted:.0%}" for level in ice_cream.levels}
    select_table_row(canvas, view, "weather")
    click_button(canvas, widget, "Leave it out")
    points = re.search(r"(\d+) points higher where “ice cream”", widget.summary_label.text())[1]
    assert_lesson_contains(
        10,
        f"gains {scores['ice cream']} bits",
        f"rounds to {ice_cream.gain:.3f}",
        f"{with_ice_cream.observed:.0%} burn with it, {without_ice_cream.observed:.0%} without",
        f"both rates are {adjusted_rate}",
        f"still gains {weather.gain:.3f}",
        f"add {points} points",
    )


def check_analyst_workflow(canvas, output_directory):
    # A copy stands for an installation in another directory.
    directory = shutil.copytree(WORKFLOW_PATHS[0].parent, output_directory / "site packages")
    _open_example(canvas, directory / "10-who-leaves.ows")
    last_year = pd.read_csv(directory / "members-last-year.csv")
    this_year = pd.read_csv(directory / "members-this-year.csv", index_col="member ID")
    assert Path(canvas.get_widget("This year").location).parent == directory

    assert get_output(canvas, DRIVERS_WIDGET, "Model").get_effects()[0].feature == "plan"
    contacts = canvas.get_widget("Members to contact").input.table
    members = this_year.loc[contacts.get_column("member ID")]
    assert len(members) == 200
    assert set(members["left"]) == {"no"}
    assert (members["plan"] == "monthly").mean() > 0.9

    segments = get_output(canvas, TREE_WIDGET, "Model").segments()
    assert sum(segment.total for segment in segments) == (this_year["left"] == "yes").sum()
    assert segments[0].lift > 2

    # The data was simulated with a lower rate in this segment last year.
    before, after = ((frame["left"] == "yes").mean() for frame in (last_year, this_year))
    summary = canvas.get_widget(WHAT_CHANGED_WIDGET).summary_label.text()
    assert f"rose from {before:.1%} to {after:.1%}" in summary
    assert "branch is Harbour and plan is monthly" in summary

    for title in (DRIVERS_WIDGET, TREE_WIDGET, WHAT_CHANGED_WIDGET):
        path = output_directory / f"{title}.pptx"
        export_file(canvas.get_widget(title), "Report as PowerPoint deck…", path)
        shapes = [shape for slide in Presentation(path).slides for shape in slide.shapes]
        assert any(shape.has_chart for shape in shapes)
        assert any("monthly" in shape.text for shape in shapes if shape.has_text_frame)
