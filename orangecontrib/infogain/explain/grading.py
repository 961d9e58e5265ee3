"""Grade a student's quiz answers at one tree node."""

import math
import re
import zlib
from typing import Any

import numpy as np

from ..core.runtime.parallel import ProgressCallback
from ..core.stats.criteria import ENTROPY
from ..core.stats.measures import compute_row_impurities
from ..tree.fit_result import FitResult
from ..tree.model import ID3Model
from ..tree.node_paths import get_index_path
from .document import Block, Heading, Paragraph, TableBlock
from .node import create_split_explainer
from .node_context import NodeContext
from .quiz_question import get_quiz_measure_names

#: An attempt holds only built-in types, so that a workflow can store it. Its keys are:
#: "table", the checksum of the data; "path", the node's path; "where", that path as text;
#: and "marks", a `[name, answer, is_correct, feedback]` list for each of the three questions
#: (impurity, split and gain).
type QuizAttempt = dict[str, Any]

_MAX_CHECKSUM_ELEMENTS = 10_000


def compute_table_checksum(fit_result: FitResult) -> str:
    """Return a CRC-32 of the column names and leading values, which identifies an exercise."""
    dataset = fit_result.prepared.dataset
    name_bytes = repr([fit_result.prepared.target.name, *dataset.features.names]).encode()
    feature_bytes = dataset.features.matrix.values[:_MAX_CHECKSUM_ELEMENTS].tobytes()
    target_bytes = dataset.target[:_MAX_CHECKSUM_ELEMENTS].tobytes()
    return f"{zlib.crc32(name_bytes + feature_bytes + target_bytes):08x}"


def _create_attempt(
    fit_result: FitResult, model: ID3Model, node: int, grades: list[list[Any]]
) -> QuizAttempt:
    path_text = model.rule_extractor.format_path(node) or "the root"
    path = get_index_path(fit_result, model.tree, node)
    checksum = compute_table_checksum(fit_result)
    return {"table": checksum, "path": path, "where": path_text, "marks": grades}


def create_skipped_attempt(fit_result: FitResult, model: ID3Model, node: int) -> QuizAttempt:
    """Create a failed attempt for a node whose split was revealed before the student answered."""
    impurity_name, gain_name = get_quiz_measure_names(
        model.rule_extractor.is_regression, fit_result.grower.method.criterion
    )
    grades = [
        [name, "", False, "Shown before it was answered."]
        for name in (impurity_name, "split", gain_name)
    ]
    return _create_attempt(fit_result, model, node, grades)


def grade_attempt(
    fit_result: FitResult,
    model: ID3Model,
    node: int,
    answers: tuple[str, str],
    progress: ProgressCallback,
) -> QuizAttempt:
    """Grade a manual split and the impurity and gain that the student entered for it.

    Parameters
    ----------
    fit_result : FitResult
        The fit that `model` was built from.
    model : ID3Model
        The model with the manual split applied.
    node : int
        Index of the node that was split.
    answers : tuple of (str, str)
        The impurity and the gain, as entered.
    progress : ProgressCallback
        Called while the candidate splits are evaluated.

    Returns
    -------
    QuizAttempt
    """
    context = NodeContext(fit_result, model, node)
    explainer = create_split_explainer(context, progress)
    is_split_correct, split_feedback = explainer.grade_manual_split()
    stump, stump_root = context.build_stump(context.current_split)
    steps = context.compute_split_steps(stump, stump_root)
    assert steps is not None  # The split was applied, so it separates the rows.

    non_missing_fraction = steps.total_weight / context.dataset.total_weight
    if non_missing_fraction > 1 - 1e-9:
        expected_impurity = steps.impurity_before
    else:
        expected_impurity = _compute_node_impurity(context)
    expected_gain = non_missing_fraction * steps.gain
    unweighted_gain = steps.impurity_before - steps.impurities[steps.group_sizes > 0].mean()
    gain_mistakes = {
        "That averages the groups without weighting them by their size.": (
            non_missing_fraction * unweighted_gain
        ),
        "That is what is left after the split. Subtract it from what there was before.": (
            steps.impurity_after
        ),
    }

    impurity_name, gain_name = get_quiz_measure_names(
        context.is_regression, context.method.criterion
    )
    impurity_answer, gain_answer = answers
    is_impurity_correct, impurity_feedback = _grade_numeric_answer(
        context, impurity_answer, expected_impurity, {}
    )
    is_gain_correct, gain_feedback = _grade_numeric_answer(
        context, gain_answer, expected_gain, gain_mistakes
    )
    grades = [
        [impurity_name, impurity_answer, is_impurity_correct, impurity_feedback],
        ["split", context.attributes[context.split_column].name, is_split_correct, split_feedback],
        [gain_name, gain_answer, is_gain_correct, gain_feedback],
    ]
    return _create_attempt(fit_result, model, node, grades)


def _compute_node_impurity(context: NodeContext) -> float:
    """Return the impurity of all rows at the node; for regression, their variance."""
    if context.is_regression:
        return context.variance
    class_counts = context.tree.get_class_counts(context.node)
    return float(compute_row_impurities(class_counts[None], context.method.criterion)[0])


def parse_numeric_answer(text: str) -> float | None:
    """Parse a number with a decimal point or comma, or a fraction. Return None if invalid."""
    normalized = text.strip().replace("−", "-").replace(",", ".")
    match = re.fullmatch(r"(-?\d*\.?\d+)\s*(?:/\s*([1-9]\d*))?\s*(?:bits?)?", normalized)
    if not match:
        return None
    numerator, denominator = match.groups()
    return float(numerator) / float(denominator or 1)


def _grade_numeric_answer(
    context: NodeContext, answer: str, expected: float, mistakes: dict[str, float]
) -> tuple[bool, str]:
    """Return whether `answer` is close enough to `expected`, and a feedback message.

    `mistakes` maps the description of each common mistake to the value that it produces.
    """
    correction = f"It is {context.format_gain(expected)}."
    actual = parse_numeric_answer(answer)
    if actual is None:
        return False, f"Not answered. {correction}"

    # Each intermediate value may have been rounded to as many decimals as the answer has.
    decimal_digits = re.split(r"[.,]", f"{answer.strip()}.")[1].rstrip(" bits")
    decimals = np.clip(len(decimal_digits), 2, 3)
    variance_tolerance = 0.002 * _compute_node_impurity(context) if context.is_regression else 0
    tolerance = max(1.5 * 10.0**-decimals, variance_tolerance)
    if abs(actual - expected) <= tolerance:
        return True, "Right."

    if not context.is_regression and context.method.criterion == ENTROPY:
        mistakes = {
            "That uses natural logarithms; bits need base 2.": expected * math.log(2),
            "That uses logarithms to base 10; bits need base 2.": expected * math.log10(2),
            **mistakes,
        }
    mistakes = {**mistakes, "The sign is wrong.": -expected}
    nearest_mistake = min(mistakes, key=lambda description: abs(actual - mistakes[description]))
    if abs(actual - mistakes[nearest_mistake]) <= tolerance:
        return False, f"{nearest_mistake} {correction}"
    return False, f"No. {correction}"


def format_quiz_score(attempts: list[QuizAttempt]) -> str:
    """Format the number of correct answers over all `attempts`."""
    outcomes = [
        bool(is_correct) for attempt in attempts for _, _, is_correct, _ in attempt["marks"]
    ]
    return f"{sum(outcomes)} of {len(outcomes)} right at the first attempt"


def build_feedback_blocks(attempt: QuizAttempt) -> list[Block]:
    """Build the feedback on the impurity and the gain. `explain_node` covers the split."""
    numeric_grades = attempt["marks"][::2]
    blocks: list[Block] = []
    for name, answer, _, feedback in numeric_grades:
        answer_suffix = f", {answer}" if answer else ""
        blocks.append(Paragraph(f"Your {name}{answer_suffix}: {feedback}"))
    return blocks


def build_attempt_history(attempts: list[QuizAttempt]) -> list[Block]:
    """Build the total score, followed by a table of grades for each attempt."""
    blocks: list[Block] = [Paragraph(f"{format_quiz_score(attempts)}.")]
    for attempt in attempts:
        rows = [
            [f"{name.capitalize()}: {answer or 'none'}. {feedback}", "1" if is_correct else "0"]
            for name, answer, is_correct, feedback in attempt["marks"]
        ]
        blocks += [
            Heading(f"At {attempt['where']}"),
            TableBlock(header=["answer", "mark"], rows=rows, word_wrap=True),
        ]
    return blocks
