"""The example workflows are portable, and the values in the manual match their datasets.

tests/canvas/lesson_scenarios.py runs the lessons' steps in Orange's canvas.
"""

import ast
import base64
import pickle
import pickletools
import pkgutil
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from Orange.data import Table

from orangecontrib.infogain import (
    ID3Learner,
    chance_test,
    conditional_entropy,
    entropy,
    mutual_information,
    open_source,
    rank,
    select_subset,
)
from orangecontrib.infogain.explain.node import explain_node
from orangecontrib.infogain.explain.plain_text import render_plain_text
from tests.support import EXAMPLES_DIRECTORY

DOC_DIRECTORY = Path(__file__).parents[2] / "doc"
WORKFLOW_PATHS = sorted(EXAMPLES_DIRECTORY.glob("*.ows"))
parametrize_workflows = pytest.mark.parametrize(
    "workflow", WORKFLOW_PATHS, ids=lambda path: path.stem
)


def read_lesson_text(number):
    """Return the manual's section for lesson `number`, with its whitespace collapsed."""
    sections = (DOC_DIRECTORY / "lessons.md").read_text(encoding="utf-8").split("\n## ")
    (section,) = (text for text in sections if text.startswith(f"{number}. "))
    return " ".join(section.split())


def assert_lesson_contains(number, *phrases):
    assert [phrase for phrase in phrases if phrase not in read_lesson_text(number)] == []


def load_example(name):
    return Table(str(EXAMPLES_DIRECTORY / f"{name}.arff"))


def compute_formatted_scores(data, **options):
    """Return each feature's score with three decimals, by name, best first."""
    ranking = rank(data, **options)
    return {ranking.names[column]: f"{ranking.scores[column]:.3f}" for column in ranking.order}


def read_stored_settings(workflow):
    """Return (qualified widget name, XML element of its settings) for each widget."""
    root = ElementTree.parse(workflow)
    names = {node.get("id"): node.get("qualified_name") for node in root.iter("node")}
    return [(names[element.get("node_id")], element) for element in root.iter("properties")]


@parametrize_workflows
def test_workflow_stores_only_relative_data_paths(workflow):
    file_names = []
    for name, element in read_stored_settings(workflow):
        if name.endswith("OWLargeData"):
            file_names.append(ast.literal_eval(element.text)["location"])
        elif element.get("format") == "pickle":
            pickle_bytes = base64.decodebytes(element.text.encode())
            opcode_arguments = [argument for _, argument, _ in pickletools.genops(pickle_bytes)]
            assert not any(re.search(r"[/\\]", str(argument)) for argument in opcode_arguments)
            (path,) = pickle.loads(pickle_bytes)["recent_paths"]
            assert path.abspath == ""
            assert path.prefix == "basedir"
            data_text = (EXAMPLES_DIRECTORY / path.relpath).read_text()
            assert data_text.startswith("% "), "an ARFF file must start with an attribution comment"
            file_names.append(path.relpath)
    assert file_names
    assert set(file_names) <= {path.name for path in EXAMPLES_DIRECTORY.iterdir()}


@parametrize_workflows
def test_workflow_overrides_every_setting_that_has_a_user_default(qapp, workflow):
    addon_widgets = [
        (name, element)
        for name, element in read_stored_settings(workflow)
        if name.startswith("orangecontrib.")
    ]
    assert addon_widgets
    for name, element in addon_widgets:
        settings = pkgutil.resolve_name(name).settingsHandler.provider.settings
        inherited_keys = {key for key, setting in settings.items() if not setting.schema_only}
        assert inherited_keys - ast.literal_eval(element.text).keys() == {"savedWidgetGeometry"}


@pytest.mark.parametrize("number", range(1, 11))
def test_manual_contains_the_question_of_the_workflow_description(number):
    description = ElementTree.parse(WORKFLOW_PATHS[number]).getroot().get("description")
    assert_lesson_contains(number, description[: description.index("?") + 1])


def test_entropy_lesson_matches_computed_values():
    data = load_example("exam")
    counts = [np.bincount(data.Y[data.X[:, 0] == code].astype(int)).tolist() for code in (0, 1)]
    assert counts == [[7, 1], [6, 6]]
    total_entropy = f"{entropy([13, 7]):.3f}"
    revised_entropy, unrevised_entropy = (f"{entropy(group):.3f}" for group in counts)
    gain = compute_formatted_scores(data)["revised"]
    assert_lesson_contains(
        1,
        f"{total_entropy} bits for all 20, {revised_entropy} for the 8 who revised and "
        f"{unrevised_entropy} for the other 12",
        f"average is {conditional_entropy(counts):.3f}",
        f"{total_entropy} − {conditional_entropy(counts):.3f} = {gain}",
        f"gains {rank(data).scores[1]:.5f}",
    )
    assert not chance_test(data).significant.any()


def test_id3_lesson_matches_computed_values():
    data = load_example("weather")
    sunny_gains = compute_formatted_scores(data[data.X[:, 0] == 0])
    rainy_gains = compute_formatted_scores(data[data.X[:, 0] == 2])
    assert_lesson_contains(
        2,
        *(f"*{name}* {gain}" for name, gain in compute_formatted_scores(data).items()),
        f"*humidity* gains all {sunny_gains['humidity']} bits",
        f"*windy* gains all {rainy_gains['windy']}",
    )
    used_features = ID3Learner()(data).get_used_features()
    assert [feature.name for feature in used_features] == ["outlook", "humidity", "windy"]


def test_identifier_lesson_matches_computed_values():
    data = load_example("weather-days")
    gain_ratios = compute_formatted_scores(data, measure="gain_ratio", skip_identifiers=False)
    result_with_identifier = ID3Learner(skip_identifiers=False).cross_validate(data)
    assert result_with_identifier.accuracy == result_with_identifier.baseline_accuracy
    assert_lesson_contains(
        3,
        f"*day* gains {compute_formatted_scores(data)['day']}",
        f"right on {result_with_identifier.accuracy:.1%}",
        f"{entropy([1] * 14):.3f} bits",
        f"falls to {gain_ratios['day']}",
        f"*outlook* at {gain_ratios['outlook']}",
        f"right on {ID3Learner().cross_validate(data).accuracy:.1%}",
    )


def test_overfitting_lesson_matches_computed_values():
    data = load_example("seedlings")
    pruned_model = ID3Learner(prune=True)(data)
    noise_free_labels = np.where((data.X[:, :2] == 0).all(axis=1), 0, 1)
    assert (pruned_model(data) == noise_free_labels).all()
    assert (pruned_model(data) != data.Y).mean() == 0.15
    assert_lesson_contains(4, f"ends at {ID3Learner().cross_validate(data).accuracy:.1%}")


def test_no_feature_of_the_coins_dataset_is_significant():
    data = load_example("coins")
    assert data.X.shape == (60, 500)
    assert data.Y.mean() == 0.5
    assert not chance_test(data).significant.any()


def test_redundancy_and_xor_lesson_matches_computed_values():
    data = load_example("lamp")
    gains = compute_formatted_scores(data)
    information_matrix = mutual_information(data)
    assert list(gains)[:2] == ["time", "curtains"]
    assert gains["time"] == gains["curtains"]
    assert np.allclose(information_matrix[-1, :-1], rank(data).scores)
    assert rank(data).scores[:2].tolist() == [0, 0]
    assert select_subset(data, "cfs") == [2]
    assert_lesson_contains(
        6,
        f"with {gains['time']} bits each",
        f"share {information_matrix[2, 3]:.3f} bits",
        f"right on {ID3Learner(prune=True).cross_validate(data).accuracy:.1%}",
    )


def test_pruning_lesson_matches_node_explanations():
    data = load_example("seedlings")

    def render_node_explanation(preset, row_count):
        fit_result = ID3Learner(preset).fit_tree(data)
        (node,) = np.flatnonzero(fit_result.tree.weight == row_count)
        return render_plain_text(explain_node(fit_result, fit_result.build_model(""), node))

    expected_values = {
        ("c45", 63): ["16.87", "19.6"],
        ("c45", 300): ["155.34", "54.15"],
    }
    for (preset, row_count), values in expected_values.items():
        text = render_node_explanation(preset, row_count)
        assert [value for value in values if value not in text] == []
        assert_lesson_contains(7, *values)


def test_start_page_matches_the_members_dataset():
    data = open_source(str(EXAMPLES_DIRECTORY / "members-this-year.csv"), target="left").table()
    page = " ".join((DOC_DIRECTORY / "start.md").read_text(encoding="utf-8").split())
    best = ID3Learner("auto")(data).segments()[0]
    frame = pd.read_csv(EXAMPLES_DIRECTORY / "members-this-year.csv")
    rates = (frame["left"] == "yes").groupby(frame["plan"]).mean()
    monthly_rate, family_rate = rates[["monthly", "family"]]
    assert (
        f"{monthly_rate:.0%} of the members on a monthly plan leave, against {family_rate:.0%}"
    ) in page
    assert f"{best.rate:.0%} of {best.rows:.0f} members left. That is {best.lift:.1f} times" in page
