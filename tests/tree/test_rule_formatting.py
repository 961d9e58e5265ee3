"""Rules, edge labels and text exports match the model, before and after pickling."""

import pickle
import re

import numpy as np
import pytest
from Orange.data import ContinuousVariable, DiscreteVariable, Domain, Table, TimeVariable
from Orange.widgets.visualize.owtreeviewer import OWTreeGraph

from orangecontrib.infogain import ID3Learner
from orangecontrib.infogain.core.tree.predict import predict
from orangecontrib.infogain.formatting.thresholds import (
    ThresholdGap,
    compute_threshold_gaps,
    format_threshold,
)
from orangecontrib.infogain.formatting.values import format_estimate
from orangecontrib.infogain.tree.edits import apply_edit, create_edit
from orangecontrib.infogain.tree.outputs import build_predictions_table
from orangecontrib.infogain.tree.segments import build_segments_table
from tests.support import EXAMPLES_DIRECTORY, TEST_FILES_DIRECTORY
from tests.tree.test_new_data import load_table_with_target
from tests.tree.tree_factory import SplitSpec, build_model

CONTRACT = DiscreteVariable("contract", ["Month-to-month", "One year", "Two year"])
TENURE, INCOME, PRICE = map(ContinuousVariable, ["tenure", "income", "price"])
CHURN = DiscreteVariable("churn", ["no", "yes"])


@pytest.fixture(params=["fresh", "saved"])
def round_trip(request):
    """A function that returns a model unchanged ("fresh") or pickled and unpickled ("saved")."""
    if request.param == "saved":
        return lambda model: pickle.loads(pickle.dumps(model))
    return lambda model: model


def get_edge_labels(model):
    return [
        model.rule_extractor.get_edge_condition(node).format_edge_label()
        for node in range(1, model.node_count())
    ]


def test_manual_split_on_an_identifier_survives_pickling(round_trip):
    data = Table(str(EXAMPLES_DIRECTORY / "weather-days.arff"))
    fit_result = ID3Learner().fit_tree(data)
    edit = create_edit(fit_result, "split", path=[], feature="day", threshold=None)
    tree = apply_edit(fit_result, fit_result.tree, edit)
    assert tree is not None
    model = round_trip(fit_result.build_model("", tree))
    assert model(data).tolist() == data.Y.tolist()
    assert model.rules()[0].startswith(f"If day is {data.domain['day'].values[0]},")


def test_edge_labels_list_only_reachable_values(round_trip):
    subtree = SplitSpec(
        1, [[1, 1], SplitSpec(0, [[2, 1], [3, 0]], categories=[0, 1])], threshold=5.5
    )
    root = SplitSpec(0, [[0, 4], subtree], categories=[0])
    model = round_trip(build_model(root, [CONTRACT, TENURE], CHURN))
    assert get_edge_labels(model) == [
        "Month-to-month", "One year or Two year", "≤ 5.5", "> 5.5", "One year", "Two year",
    ]  # fmt: skip
    assert model.to_dot().count("Month-to-month") == 1
    assert "|   |   contract in {One year}" in model.to_text()
    assert model.root.children[1].children[1].children[1].description == "Two year"


def test_deep_edge_label_does_not_exceed_the_recursion_limit():
    variable = DiscreteVariable("x", [f"v{code}" for code in range(1501)])
    node = [1, 0]
    for code in reversed(range(1500)):
        node = SplitSpec(0, [[0, 1], node], categories=[code])
    model = build_model(node, [variable], CHURN)
    assert model.rule_extractor.get_edge_condition(3000).format_edge_label() == "v1500"


def extract_printed_thresholds(model):
    texts = [model.to_text(), model.to_dot(), *model.rules(), *get_edge_labels(model)]
    return {re.search(r"(?:<=|≤|(?<!-)>) (\d[\d.: -]*\d)", text)[1] for text in texts}


@pytest.mark.parametrize("preset", ["id3", "c45", "cart"])
def test_printed_thresholds_partition_rows_like_the_model(round_trip, preset):
    data = load_table_with_target(TEST_FILES_DIRECTORY / "cases" / "rounded-threshold.csv")
    if preset == "c45":  # J48 cuts only between values that are further apart.
        data = Table.from_numpy(data.domain, (data.X - 46) * 1000 + 123_456.000_004, data.Y)
    for text in extract_printed_thresholds(round_trip(ID3Learner(preset)(data))):
        assert (data.X[:, 0] <= float(text)).tolist() == [True] * 7 + [False] * 7


@pytest.mark.parametrize(
    ("step", "expected"), [(3_600, "2024-01-01 09:30:00"), (86_400, "2024-01-10")]
)
def test_date_threshold_includes_the_time_only_when_needed(round_trip, step, expected):
    time_variable = TimeVariable("when", have_date=1)
    x = TimeVariable("t").parse("2024-01-01") + step * np.arange(20.0)
    data = Table.from_numpy(Domain([time_variable], CHURN), x[:, None], np.arange(20) >= 10)
    assert extract_printed_thresholds(round_trip(ID3Learner(skip_identifiers=False)(data))) == {
        expected
    }


@pytest.mark.parametrize(
    ("values", "expected"), [([40, 50, np.nan], "46.0512"), ([46.05122, 46.05126], "46.05124")]
)
def test_threshold_uses_the_fewest_digits_that_separate_the_values(values, expected):
    low, high = compute_threshold_gaps([46.05124], np.array(values))[0]
    gap = ThresholdGap(low=low, high=high)
    assert format_threshold(TENURE, 46.05124, True, gap) == expected


def test_rules_mention_missing_only_for_columns_with_missing_training_values(round_trip):
    contract = SplitSpec(0, [[0, 3], [2, 0]], categories=[0], missing_branch=0)
    income = SplitSpec(2, [[4, 0], [0, 1]], threshold=np.inf, missing_branch=1)
    root = SplitSpec(1, [contract, income], threshold=5.5, missing_branch=0)
    columns = [CONTRACT, TENURE, INCOME]
    training_rows = [[0, 5, 1], [1, 6, np.nan], [2, np.nan, 1]]
    model = round_trip(build_model(root, columns, CHURN, training_rows))
    assert model.rules() == [
        "If tenure <= 5.5 or blank and contract is Month-to-month, then churn is yes.",
        "If tenure <= 5.5 or blank and contract is One year or Two year, then churn is no.",
        "If tenure > 5.5 and income is not blank, then churn is no.",
        "If tenure > 5.5 and income is blank, then churn is yes.",
    ]
    assert get_edge_labels(model)[:2] + get_edge_labels(model)[4:] == [
        "≤ 5.5 or blank",
        "> 5.5",
        "not blank",
        "blank",
    ]
    assert "tenure <= 5.5 or blank\n" in model.to_text()
    assert "|   income is blank: yes (1.0)" in model.to_text()
    assert model(np.array([[np.nan] * 3, [0, 9, np.nan], [0, 9, 1]])).tolist() == [1, 1, 0]


def test_conditions_on_one_column_merge_with_its_missing_condition():
    missing_split = SplitSpec(0, [[1, 0], [0, 1]], threshold=np.inf, missing_branch=1)
    root = SplitSpec(0, [missing_split, [2, 0]], categories=[0], missing_branch=0)
    model = build_model(root, [CONTRACT], CHURN)
    assert get_edge_labels(model)[0] == "Month-to-month or blank"
    assert [rule.split(",")[0] for rule in model.rules()] == [
        "If contract is Month-to-month",
        "If contract is blank",
        "If contract is One year or Two year",
    ]


def test_regression_tree_rules_exports_and_outputs_agree(round_trip, qtbot):
    low = [172_412, 192_412]
    high = [300_000, 310_000, 320_000]
    root = SplitSpec(0, [low, high], threshold=5.5)
    model = round_trip(build_model(root, [TENURE], PRICE, [[5], [6]]))
    assert model.rules()[0] == "If tenure <= 5.5, then price is about 182,400."
    assert "tenure > 5.5: about 310,000 (3.0)" in model.to_text()
    assert "about 182,400\\n2 rows" in model.to_dot()
    rules = build_segments_table(model.rule_extractor, None)
    names = "Prediction", "Rows covered", "Mean", "Spread"
    assert [rules[1][name] for name in names] == pytest.approx([182_412, 2, 182_412, 10_000])
    test = Table.from_numpy(model.domain, np.array([[1], [9], [np.nan]]), np.zeros(3))
    expected = pytest.approx([182_412, 310_000, np.mean(low + high)])
    assert model(test).tolist() == expected
    features = model.extract_features(test)
    output = build_predictions_table(model, test, features, predict(model.tree, features), None)
    assert output.get_column("Predicted price").tolist() == expected
    viewer = OWTreeGraph()
    qtbot.addWidget(viewer)
    viewer.ctree(model)
    assert any("182412.0" in node.toPlainText() for node in viewer.scene.nodes())


def test_rules_state_the_expected_value_rather_than_the_observed_one(round_trip):
    root = SplitSpec(0, [[10], [40, 40]], threshold=5.5)
    model = round_trip(build_model(root, [TENURE], PRICE, estimates_expected_values=True))
    # The split's chi-squared is 3, so the leaf keeps only 0.4 of its difference from the root's 30.
    assert model([[1]])[0] == pytest.approx(30 - 20 * 0.4)
    assert model.rules()[0] == "If tenure <= 5.5, then price is about 22."
    assert model.rules()[0].mean == 10
    root = SplitSpec(0, [[0, 1], [30, 0]], threshold=5.5)
    model = round_trip(build_model(root, [TENURE], CHURN, estimates_expected_values=True))
    assert model.rules()[0] == "If tenure <= 5.5, then churn is no."
    assert model([[1]]).tolist() == [0]


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [(46.05123, 0.02, "46.0512"), (12.345, 9e4, "12.3"), (0, 5, "0"), (-1234.56, 0, "-1,234.56")],
)
def test_estimate_precision_depends_on_the_spread(value, spread, text):
    assert format_estimate(value, spread) == text
