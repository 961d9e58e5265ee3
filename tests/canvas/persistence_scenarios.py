"""Canvas scenarios that save workflows and load stored ones.

This module must not import the add-on. That would register the ARFF reader, and the scenarios
check that Orange's widget discovery does so.
"""

import ast
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from tests.canvas.actions import (
    ADDON_WIDGETS,
    DATA_SOURCE_WIDGET,
    DRIVERS_WIDGET,
    MUTUAL_INFORMATION_WIDGET,
    RANKER_WIDGET,
    TREE_WIDGET,
    WHAT_CHANGED_WIDGET,
    click_button,
    click_tree_node,
    get_messages,
    get_output,
    split_on_feature,
)
from tools.build_lessons import EXAMPLES_DIRECTORY

#: Never regenerate these files. Add a new file for each new settings version.
STORED_WORKFLOWS_DIRECTORY = Path(__file__).parent / "stored"
EXPECTED_MANUAL_RULES = [
    "If humidity is high and outlook is sunny, then play is no.",
    "If humidity is high and outlook is overcast, then play is yes.",
    "If humidity is high and outlook is rainy, then play is yes.",
    "If humidity is normal, then play is yes.",
]


def _get_rules(canvas, title=TREE_WIDGET):
    return [str(rule) for rule in get_output(canvas, title, "Model").rules()]


def _get_feature_names(canvas, title):
    return [variable.name for variable in get_output(canvas, title, "Features")]


def _open_stored_workflow(canvas, version):
    """Open the workflow of a settings version, and assert that every stored setting is restored."""
    path = STORED_WORKFLOWS_DIRECTORY / f"all-widgets-v{version}.ows"
    canvas.open_workflow(path)
    root = ElementTree.parse(path)
    nodes = {node.get("id"): node for node in root.iter("node")}
    skipped_names = {"__version__", "savedWidgetGeometry"}
    if version < 3:  # Their branch indices are converted. The callers check the resulting trees.
        skipped_names |= {"edits", "selection"}
    for element in root.iter("properties"):
        node = nodes[element.get("node_id")]
        if node.get("project_name") == "Orange3-InfoGain":
            widget = canvas.get_widget(node.get("title"))
            stored_settings = ast.literal_eval(element.text)
            saved_settings = widget.settingsHandler.pack_data(widget)
            for name in stored_settings.keys() - skipped_names:
                assert saved_settings[name] == stored_settings[name], (node.get("title"), name)


def build_and_save_manual_tree(canvas, output_directory):
    """Save the workflow that `check_saved_workflow_reloads` loads in the next launch."""
    canvas.open_workflow(EXAMPLES_DIRECTORY / "00-weather.ows")
    table_path = shutil.copy(EXAMPLES_DIRECTORY / "weather.arff", output_directory / "mine.arff")
    canvas.load_table(table_path)
    canvas.wait_until_idle()
    tree_widget = canvas.show_widget(TREE_WIDGET)
    click_button(canvas, tree_widget, "Step through, or build by hand")
    click_button(canvas, tree_widget, "Start")
    split_on_feature(canvas, tree_widget, "humidity")
    click_tree_node(canvas, tree_widget, 1)
    split_on_feature(canvas, tree_widget, "outlook")
    assert _get_rules(canvas) == EXPECTED_MANUAL_RULES
    click_button(canvas, tree_widget, "Undo")
    assert len(_get_rules(canvas)) == 2
    click_button(canvas, tree_widget, "Redo")
    assert _get_rules(canvas) == EXPECTED_MANUAL_RULES
    canvas.save_workflow(output_directory / "mine.ows")


def check_saved_workflow_reloads(canvas, output_directory):
    canvas.window.load_scheme(str(output_directory / "mine.ows"))
    canvas.wait_until_idle()
    assert get_messages(canvas, "Error", "Warning") == []
    assert canvas.get_widget("File").loaded_file == str(output_directory / "mine.arff")
    assert _get_rules(canvas) == EXPECTED_MANUAL_RULES
    assert len(get_output(canvas, "Predictions", "Predictions")) == 14


def check_v1_workflow_loads(canvas, output_directory):
    _open_stored_workflow(canvas, version=1)
    assert get_messages(canvas, "Error", "Warning") == []
    assert (len(canvas.scheme.nodes), len(canvas.scheme.links)) == (5, 4)
    common_settings = {
        "auto_commit": False,
        "more_options_open": True,
        "skip_identifiers": False,
        "target_name": "exerc ind ang",
    }
    expected_settings = {
        RANKER_WIDGET: {
            **common_settings,
            "measure": "gain_ratio",
            "numeric": "equal_width",
            "bins": 4,
            "missing": "separate",
            "cross_validate": True,
            "keep": "by_hand",
            "n_best": 3,
            "threshold": 0.05,
            "subset_method": "jmi",
            "n_subset": 2,
            "kept_names": ["age", "chest pain"],
        },
        TREE_WIDGET: {
            **common_settings,
            "method": "c45",
            "prune": False,
            "max_depth": 3,
            "min_leaf": 5,
            "min_gain": 0.01,
            "confidence": 0.1,
            "builder_open": True,
            "quiz": True,
        },
        MUTUAL_INFORMATION_WIDGET: {
            **common_settings,
            "unit": "scaled",
            "bins": 4,
            "tab": "target",
        },
        "No target": {"without_target": True, "tab": "pairs"},
    }
    for title, settings in expected_settings.items():
        assert {name: getattr(canvas.get_widget(title), name) for name in settings} == settings

    assert _get_feature_names(canvas, RANKER_WIDGET) == ["chest pain", "age"]
    assert _get_feature_names(canvas, MUTUAL_INFORMATION_WIDGET) == ["age", "max HR"]
    assert "Interaction" not in get_output(canvas, "No target", "Pairs").domain
    assert get_output(canvas, TREE_WIDGET, "Model").to_text().splitlines()[3:9] == [
        "gender = female: 0 (97.0/22.0)",
        "gender = male",
        "|   age <= 54.5",
        "|   |   max HR <= 127: 1 (17.0/3.0)",
        "|   |   max HR > 127: 0 (86.0/17.0)",
        "|   age > 54.5: 0 (103.0/46.0)",
    ]
    assert len(get_output(canvas, TREE_WIDGET, "Selected Data")) == 206


def check_v2_workflow_loads(canvas, output_directory):
    # The path stored in Data Source is relative to the project root.
    _open_stored_workflow(canvas, version=2)
    assert get_messages(canvas, "Error", "Warning") == []
    assert (len(canvas.scheme.nodes), len(canvas.scheme.links)) == (9, 7)

    ranker = canvas.get_widget(RANKER_WIDGET)
    assert (ranker.target_class_combo.currentText(), ranker.measure) == ("0", "gini")
    selected_names = _get_feature_names(canvas, RANKER_WIDGET)
    assert selected_names == ["thal", "chest pain", "major vessels colored"]
    assert _get_feature_names(canvas, MUTUAL_INFORMATION_WIDGET) == ["age", "max HR"]

    assert get_output(canvas, "Compact", "Learner").cut_off == ("1", 0.25)
    assert [rule[-2] for rule in _get_rules(canvas, "Compact")] == [*"11110"]
    assert len(get_output(canvas, "Compact", "Selected Data")) == 106

    assert get_output(canvas, "Edited", "Learner").criterion == "gini"
    assert [rule.partition(", then")[0] for rule in _get_rules(canvas, "Edited")] == [
        "If chest pain is asymptomatic or typical ang and age <= 50",
        "If chest pain is asymptomatic or typical ang and age > 50",
        "If chest pain is atypical ang or non-anginal",
    ]
    assert [rule.partition(", then ")[2] for rule in _get_rules(canvas, "Number")] == [
        f"max HR is about {mean}." for mean in (158.9, 150.3, 135)
    ]
    assert (
        canvas.get_widget("Quiz").edit_controls.score_label.text()
        == "2 of 3 right at the first attempt."
    )

    source = get_output(canvas, "Large Data", "Source")  # The title that the workflow stores.
    assert (source.n_rows, source.target) == (2000, "churn")
    assert source.domain["zip"].is_discrete and "cancel_reason" not in source.domain
    assert "27% in all 2,000 rows." in canvas.get_widget("Of the source").summary_label.text()


def check_v3_workflow_loads(canvas, output_directory):
    _open_stored_workflow(canvas, version=3)
    assert get_messages(canvas, "Error") == []
    assert {node.title for node in canvas.scheme.nodes} == set(ADDON_WIDGETS)
    assert len(canvas.scheme.links) == 5
    frame = pd.read_csv(STORED_WORKFLOWS_DIRECTORY.parents[1] / "files" / "churn.csv")

    domain = get_output(canvas, DATA_SOURCE_WIDGET, "Source").domain
    assert domain["total"].is_continuous
    assert "cancel_reason" not in domain
    assert {"F", "f"} <= set(domain["gender"].values)  # The repair that was undone.

    assert len(_get_feature_names(canvas, RANKER_WIDGET)) == 3
    assert canvas.get_widget(MUTUAL_INFORMATION_WIDGET).tabs.currentIndex() == 1

    model = get_output(canvas, TREE_WIDGET, "Model")
    assert canvas.get_widget(TREE_WIDGET).state.manual_tree is not None
    assert model.leaf_count() == 4
    assert get_output(canvas, TREE_WIDGET, "Learner").cut_off == ("1", 0.3)
    (segment,) = (item for item in model.segments() if item.leaf in model.segment_names)
    assert model.segment_names[segment.leaf] == "New and monthly"
    expected_rows = frame.query("contract == 'monthly' and tenure <= 31")
    assert (segment.rows, segment.total) == (len(expected_rows), expected_rows["churn"].sum())
    selected_ids = get_output(canvas, TREE_WIDGET, "Selected Data").get_column("customer_id")
    assert set(selected_ids) == set(expected_rows["customer_id"])

    effects = get_output(canvas, DRIVERS_WIDGET, "Model").get_effects()
    (tenure,) = (effect for effect in effects if effect.feature == "tenure")
    expected_counts = pd.cut(frame["tenure"], [-1, 12, 24, 48, 1000]).value_counts(sort=False)
    assert [level.row_count for level in tenure.levels] == expected_counts.tolist()
    assert len(get_output(canvas, DRIVERS_WIDGET, "Contacts")) == 50

    before, after = frame.groupby("contract")["churn"].mean()[["2yr", "monthly"]]
    summary = canvas.get_widget(WHAT_CHANGED_WIDGET).summary_label.text()
    assert f"{before:.1%}" in summary
    assert f"{after:.1%}" in summary
    selected_rows = get_output(canvas, WHAT_CHANGED_WIDGET, "Selected Data")
    assert len(selected_rows) == (frame["contract"] != "1yr").sum()
