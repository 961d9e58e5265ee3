"""Textbook exercises: impurity criteria, candidate tables, pruning steps and quiz grading."""

import re

import numpy as np
import pytest
from Orange.data import DiscreteVariable, Domain, Table

from orangecontrib.infogain import ID3Learner, rank
from orangecontrib.infogain.core.runtime.parallel import ignore_progress
from orangecontrib.infogain.core.tree.structure import NodeStatus
from orangecontrib.infogain.explain.document import Equation, TableBlock
from orangecontrib.infogain.explain.feature import explain_feature
from orangecontrib.infogain.explain.grading import grade_attempt
from orangecontrib.infogain.explain.node import explain_node
from orangecontrib.infogain.explain.plain_text import render_plain_text
from orangecontrib.infogain.tree.edits import apply_edit, create_edit
from tests.explain.test_explanations import assert_equations_are_correct
from tests.support import EXAMPLES_DIRECTORY, load_case, load_weather, make_random_table, make_table


def make_all_electronics_table():
    """Return table 8.1 of Han, Kamber and Pei, Data Mining."""
    columns = {
        "age": ("youth middle senior", "00122210020112"),
        "income": ("low medium high", "22210001011121"),
        "student": ("no yes", "00001110111010"),
        "credit": ("fair excellent", "01000110001101"),
        "buys": ("no yes", "00111010111110"),
    }
    *features, target = (
        DiscreteVariable(name, labels.split()) for name, (labels, _) in columns.items()
    )
    values = np.array([[float(code) for code in codes] for _, codes in columns.values()]).T
    return Table.from_numpy(Domain(features, target), values[:, :-1], values[:, -1])


def find_table_block(explanation, title):
    """Return the first table whose first column has `title`."""
    tables = (block for block in explanation.blocks if isinstance(block, TableBlock))
    return next(table for table in tables if table.header[0] == title)


def fit_and_explain_node(learner, data, node=0, column=None):
    fit_result = learner.fit_tree(data)
    return explain_node(fit_result, fit_result.build_model(""), node, column)


def build_edited_model(fit_result, edit):
    tree = apply_edit(fit_result, fit_result.tree, edit)
    assert tree is not None
    return fit_result.build_model("", tree)


def test_gini_values_match_han_kamber_pei():
    learner = ID3Learner("cart", criterion="gini")
    explanation = fit_and_explain_node(learner, make_all_electronics_table(), column=1)
    text = render_plain_text(explanation)
    assert "Gini(S) = 1 − (5/14)² − (9/14)² = 0.459" in text
    table = find_table_block(explanation, "against the rest")
    impurities = [(label, impurity) for label, _, impurity, _ in table.rows]
    assert impurities == [("high", "0.443"), ("low", "0.450"), ("medium", "0.458")]
    assert table.highlighted_rows == [0]
    assert "splits on “age”" in text
    scores = rank(make_all_electronics_table(), "gini").scores
    assert scores.round(3).tolist() == [0.116, 0.019, 0.092, 0.031]


def test_gini_thresholds_match_tan_steinbach_kumar():
    """Tan, Steinbach and Kumar, Introduction to Data Mining, figure 4.16."""
    income = np.array([[125], [100], [70], [120], [95], [60], [220], [85], [75], [90.0]])
    ranking = rank(make_table(income, [0, 0, 0, 0, 1, 0, 0, 1, 0, 1], [0]), "gini", "best_split")
    table = find_table_block(explain_feature(ranking, 0), "threshold")
    expected_impurities = "0.400 0.375 0.343 0.417 0.400 0.300 0.343 0.375 0.400"
    assert [impurity for _, _, impurity, _ in table.rows] == expected_impurities.split()
    assert ranking.cut_points == [[97.5]]


def test_entropy_and_gini_can_select_different_roots():
    root_features = [
        ID3Learner(criterion=criterion)(load_case("gini-vs-entropy")).root.attr.name
        for criterion in ("entropy", "gini")
    ]
    assert root_features == ["member", "coupon"]


@pytest.mark.usefixtures("kernel_mode")
@pytest.mark.parametrize("seed", range(4))
def test_error_criterion_minimizes_training_errors(seed):
    data = make_random_table(seed, with_missing=False, numeric_only=True, n_rows=40)

    def count_errors(row_mask):
        return row_mask.sum() - np.bincount(data.Y[row_mask].astype(int), minlength=1).max()

    min_errors = min(
        count_errors(values <= threshold) + count_errors(values > threshold)
        for values in data.X.T
        for threshold in values
    )
    model = ID3Learner("cart", criterion="error", max_depth=1)(data)
    assert (model(data) != data.Y).sum() == min_errors
    gain = rank(data, "error", "best_split").scores.max()
    assert gain * 40 == pytest.approx(count_errors(np.ones(40, bool)) - min_errors)
    assert_equations_are_correct(fit_and_explain_node(ID3Learner(criterion="error"), data))


def test_every_threshold_is_listed():
    explanation = fit_and_explain_node(ID3Learner(), load_case("split-points"))
    table = find_table_block(explanation, "threshold")
    expected_labels = [f"≤ {threshold}" for threshold in (25.5, 30.5, 34.5, 40, 45.5, 49.5, 55)]
    assert [label for label, *_ in table.rows] == expected_labels
    _, _, _, gain = table.rows[table.highlighted_rows[0]]
    assert gain == "0.311"


def test_equations_use_the_manual_grouping():
    fit_result = ID3Learner("cart", criterion="gini").fit_tree(make_all_electronics_table())
    edit = create_edit(fit_result, "split", path=[], feature="age", threshold=None, group=["youth"])
    text = render_plain_text(explain_node(fit_result, build_edited_model(fit_result, edit), 0))
    assert "would group its values otherwise" in text
    assert "Gini(youth) = 1 − (3/5)² − (2/5)²" in text


@pytest.mark.parametrize(
    "name", ["iris", "heart_disease", str(EXAMPLES_DIRECTORY / "seedlings.arff")]
)
def test_pruning_estimates_match_the_decision_and_removed_leaves_are_listed(name):
    fit_result = ID3Learner("c45").fit_tree(Table(name))
    tree = fit_result.tree
    model = fit_result.build_model("")
    nodes = np.flatnonzero(np.isin(tree.status, [NodeStatus.PRUNED, NodeStatus.SPLIT]))
    for node in nodes.tolist():
        explanation = explain_node(fit_result, model, node)
        assert_equations_are_correct(explanation)
        estimates = {
            block.left_side.template: float(block.result)
            for block in explanation.blocks
            if isinstance(block, Equation) and block.left_side.template in ("Leaf", "Branch")
        }
        is_pruned = tree.status[node] == NodeStatus.PRUNED
        assert (estimates["Leaf"] - estimates["Branch"] < 0.105) == is_pruned
        if is_pruned:
            rows = find_table_block(explanation, "leaf").rows
            total_weight = sum(float(weight) for _, weight, _, _ in rows)
            assert total_weight == pytest.approx(tree.weight[node], abs=0.05)


def test_early_stopping_shows_the_significance_test():
    text = render_plain_text(fit_and_explain_node(ID3Learner(prune=True), load_weather()))
    assert "Growth stops early" in text
    assert "Pruned" not in text
    assert re.search(r"χ² of the counts is 2\.800.*\n.*p = 0\.\d+ × 4 = ", text)


@pytest.mark.parametrize(
    ("answers", "expected_outcomes", "expected_feedback"),
    [
        (("0.940", "0.247"), [True, True], ""),
        (("0,94", "0.246"), [True, True], ""),
        ((".94 bits", "0.25"), [True, True], ""),
        (("0.9", "0.2"), [False, False], "It is 0.247"),
        (("0.652", "0.171"), [False, False], "natural logarithms"),
        (("0.283", "0.247"), [False, True], "base 10"),
        (("0.94", "0.293"), [True, False], "without weighting"),
        (("-0.94", "0.694"), [False, False], "what is left"),
        (("", "a lot"), [False, False], "Not answered"),
    ],
)
def test_numeric_answers_are_graded(answers, expected_outcomes, expected_feedback):
    fit_result = ID3Learner().fit_tree(load_weather())
    edit = create_edit(fit_result, "split", path=[], feature="outlook", threshold=None)
    model = build_edited_model(fit_result, edit)
    attempt = grade_attempt(fit_result, model, 0, answers, ignore_progress)
    entropy_grade, split_grade, gain_grade = attempt["marks"]
    _, _, is_entropy_correct, entropy_feedback = entropy_grade
    _, _, is_split_correct, _ = split_grade
    _, _, is_gain_correct, gain_feedback = gain_grade
    assert [is_entropy_correct, is_gain_correct] == expected_outcomes
    assert is_split_correct
    assert expected_feedback in entropy_feedback + gain_feedback
