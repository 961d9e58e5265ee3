"""Explanations of features, nodes and pairs: correct equations and safe rendering."""

import re
import shutil
import subprocess
from math import log2, sqrt

import pytest
from Orange.data import Table

from orangecontrib.infogain import ID3Learner, rank
from orangecontrib.infogain.core.ranking.scoring import MEASURES, NUMERIC_METHODS
from orangecontrib.infogain.core.tree.structure import NodeStatus
from orangecontrib.infogain.explain.document import Equation, Explanation, Formula
from orangecontrib.infogain.explain.feature import explain_feature
from orangecontrib.infogain.explain.latex import render_latex
from orangecontrib.infogain.explain.node import explain_node
from orangecontrib.infogain.explain.pair import explain_pair
from orangecontrib.infogain.explain.plain_text import render_plain_text
from orangecontrib.infogain.formatting.values import format_score
from orangecontrib.infogain.pairs.pairwise import (
    Interactions,
    PairwiseInformation,
    discretize_columns,
)
from tests.edge_case_tables import EDGE_CASE_TABLES
from tests.support import WEKA_CASES, load_weather, load_weka_case, make_random_table, make_table

EVAL_NAMESPACE = {"lg": log2, "sqrt": sqrt}


def get_rounding_tolerance(number_text):
    """Return the maximum rounding error of a printed number; 0 if it has no decimals."""
    mantissa, _, exponent = number_text.partition("e")
    decimals = len(mantissa.partition(".")[2])
    return 0.5 * 10.0 ** (int(exponent or 0) - decimals) if decimals else 0.0


def evaluate_formula(formula):
    """Return the value of the printed `formula`, and the error bound from its rounded operands."""
    expression = formula.template.replace("−", "-").replace("×", "*")
    # Remove thousands separators, but keep the commas between function arguments.
    expression = expression.replace(", ", ";").replace(",", "").replace(";", ",")
    expression = expression.replace("log₂", "lg").replace("²", "**2").replace("√", "sqrt")
    value = eval(expression, EVAL_NAMESPACE)
    error_bound = 0.0
    for match in re.finditer(r"\d+\.\d+(e[-+]\d+)?|\d(e[-+]\d+)", expression):
        operand = f"({match.group()} + {get_rounding_tolerance(match.group())})"
        perturbed_expression = expression[: match.start()] + operand + expression[match.end() :]
        error_bound += abs(eval(perturbed_expression, EVAL_NAMESPACE) - value)
    return value, error_bound


def assert_equations_are_correct(explanation):
    """Assert that each equation's last step equals its result, unless it is truncated by "…"."""
    for block in explanation.blocks:
        if not isinstance(block, Equation) or not block.steps:
            continue
        formula = block.steps[-1]
        if "…" in formula.template:
            continue
        value, error_bound = evaluate_formula(formula)
        result_text = block.result.replace("−", "-").replace(",", "").removeprefix("<")
        large_value_tolerance = 1e-4 * abs(value) if value > 1e4 else 0.0
        tolerance = (
            1.1 * error_bound + get_rounding_tolerance(result_text) + 1e-9 + large_value_tolerance
        )
        assert abs(value - float(result_text)) <= tolerance, (formula.template, result_text)


def test_equation_check_rejects_an_incorrect_result():
    equation = Equation(
        left_side=Formula("Gain"), steps=[Formula("0.934 − 0.934")], result="0.0099"
    )
    with pytest.raises(AssertionError):
        assert_equations_are_correct(Explanation(title="", blocks=[equation]))


def test_gain_equation_is_rendered_as_text_and_latex():
    data = make_table([[0]] * 8 + [[1]] * 12, [0] * 7 + [1] + [0] * 6 + [1] * 6, [2])
    explanation = explain_feature(rank(data), 0)
    assert render_plain_text(explanation).splitlines()[-1] == (
        "Gain = H(S) − H(S | x0) = 0.934 − (8/20 × 0.544 + 12/20 × 1.000) = 0.117"
    )
    expected_latex = r"(\tfrac{8}{20} \times  0.544 + \tfrac{12}{20} \times  1.000) = 0.117"
    assert expected_latex in render_latex(explanation)


@pytest.mark.parametrize("name", WEKA_CASES)
@pytest.mark.parametrize("missing", ["spread", "separate"])
def test_feature_explanation_ends_with_the_score(name, missing):
    option_sets = [{"measure": measure} for measure in MEASURES]
    option_sets += [{"numeric": method} for method in NUMERIC_METHODS[1:]]
    for options in option_sets:
        data, _ = load_weka_case(name)
        ranking = rank(data, missing=missing, **options)
        for column, score in enumerate(ranking.scores):
            explanation = explain_feature(ranking, column)
            assert render_plain_text(explanation).endswith(f"= {format_score(score)}\n")
            assert_equations_are_correct(explanation)


def test_rejected_mdl_cut_is_listed_with_its_gain_and_cost():
    text = render_plain_text(explain_feature(rank(EDGE_CASE_TABLES["id_numeric"]()), 4))
    assert re.search(r"2\.5 +14 +0\.245 +0\.4\d\d +refused", text)


@pytest.mark.parametrize("preset", ["id3", "c45", "cart"])
@pytest.mark.parametrize("prune", [False, True])
def test_node_explanation_states_the_split_or_the_stop_reason(preset, prune):
    for seed in range(6):
        data = make_random_table(seed, with_weights=seed % 2)
        fit_result = ID3Learner(preset, prune, max_depth=4).fit_tree(data)
        tree = fit_result.tree
        model = fit_result.build_model("")
        for node in range(min(len(tree), 25)):
            explanation = explain_node(fit_result, model, node)
            text = render_plain_text(explanation)
            assert_equations_are_correct(explanation)
            if tree.is_leaf[node]:
                assert re.search(
                    "Growth stops|growth stops|Pruned|J48 merges|No training row|was empty", text
                )
            elif NodeStatus.RAISED not in tree.status[tree.get_path(node)]:
                feature_name = model.domain.attributes[tree.splits.feature[node]].name
                assert f"splits on “{feature_name}”" in text
            for column in range(len(model.domain.attributes)):
                assert_equations_are_correct(explain_node(fit_result, model, node, column))


def test_feature_ties_and_class_ties_are_reported():
    fit_result = ID3Learner().fit_tree(EDGE_CASE_TABLES["duplicated_columns"]())
    text = render_plain_text(explain_node(fit_result, fit_result.build_model(""), 0))
    assert "It ties with “Copy” and “A reversed copy”; the earlier column wins." in text
    fit_result = ID3Learner().fit_tree(EDGE_CASE_TABLES["xor"]())
    text = render_plain_text(explain_node(fit_result, fit_result.build_model(""), 0))
    assert "no single feature helps" in text
    assert "The classes “no” and “yes” tie" in text


def test_three_mutual_information_formulas_agree():
    pairwise = PairwiseInformation.from_discretized(discretize_columns(load_weather()))
    explanation = explain_pair(pairwise, 0, 4, Interactions.from_pairwise(pairwise, 1))
    equations = [block for block in explanation.blocks if isinstance(block, Equation)]
    assert [equation.result for equation in equations if equation.is_final_result] == ["0.247"] * 3
    assert_equations_are_correct(explanation)


def test_explanation_is_truncated_for_many_values_or_classes():
    for name in ("values_300", "classes_1000"):
        text = render_plain_text(explain_feature(rank(EDGE_CASE_TABLES[name]()), 0))
        assert len(text.splitlines()) < 40


def test_names_are_escaped_in_plain_text_and_latex():
    ranking = rank(EDGE_CASE_TABLES["awkward_names"]())
    lines = render_plain_text(explain_feature(ranking, 1)).splitlines()
    assert any(line.startswith("'=1+1") for line in lines)
    assert not any(line.startswith("=") for line in lines)
    latex = render_latex(explain_feature(ranking, 1)) + render_latex(explain_feature(ranking, 2))
    assert r"50\%, \{x\}" in latex
    assert r"back\textbackslash{}slash" in latex
    assert r"yes \&amp;" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_compiles(tmp_path):
    data = EDGE_CASE_TABLES["awkward_names"]()
    fit_result = ID3Learner("c45").fit_tree(Table("heart_disease"))
    pairwise = PairwiseInformation.from_discretized(discretize_columns(Table("iris")))
    explanations = []
    for measure in MEASURES:
        explanations += [explain_feature(rank(data, measure), column) for column in range(3)]
    for method in NUMERIC_METHODS:
        explanations.append(explain_feature(rank(Table("iris"), numeric=method), 0))
    for node in range(6):
        explanations.append(explain_node(fit_result, fit_result.build_model(""), node))
    explanations.append(explain_pair(pairwise, 0, 1, Interactions.from_pairwise(pairwise, 4)))
    body = "\n".join(map(render_latex, explanations))
    source = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "a.tex").write_text(source, "utf-8")
    process = subprocess.run(
        ["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True
    )
    assert process.returncode == 0, process.stdout.decode(errors="replace")[-1500:]
