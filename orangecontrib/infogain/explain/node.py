"""Explain a tree node: its rows, the reason for its split or for stopping, and the equations."""

import math
from dataclasses import dataclass

import numpy as np

from ..core.evaluation.segments import compute_node_estimates
from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..core.stats.confidence_intervals import GroupEstimates
from ..core.stats.measures import entropy
from ..core.tree.compact.grower import CompactGrower
from ..core.tree.methods import CategoricalSplit
from ..core.tree.structure import EXPANDABLE_STATUSES, LEAF, NodeStatus
from ..formatting.values import (
    format_count,
    format_rate_or_mean,
    format_score,
    quote_name,
    select_largest_indices,
)
from ..tree.fit_result import FitResult
from ..tree.model import ID3Model
from .compact_candidates import CompactSplitExplainer
from .document import Block, CollapseMarker, Explanation, GroupChart, Heading, Paragraph, TableBlock
from .greedy_candidates import GreedySplitExplainer
from .impurity_steps import MAX_GROUPS, ImpuritySteps, build_weight_notes
from .node_context import NodeContext
from .node_statistics import describe_fitted_counts, describe_statistics
from .quiz_question import build_quiz_question
from .split_tables import build_grouping_blocks, build_threshold_blocks
from .stop_reasons import describe_class_tie, describe_stop_reason

_ROOT_HINT = "Click any node to see why it is there. Right-click to name, change or freeze."
_MAX_CANDIDATES = 100
#: Further candidates are listed after the equations, so that the equations stay in view.
_MAX_LEADING_CANDIDATES = 8

type SplitExplainer = GreedySplitExplainer | CompactSplitExplainer


@dataclass
class NodeExplanation(Explanation):
    """An explanation of a node, with the values that initialize the manual split controls.

    Attributes
    ----------
    column : int or None
        Index of the feature whose equations are shown.
    thresholds : ndarray of shape (n_features,) or None
        Best threshold of each feature at the node, or NaN if the feature has none.
    categories : tuple of int
        Indices of the values on one side of the split on `column`.
    """

    column: int | None = None
    thresholds: np.ndarray | None = None
    categories: tuple[int, ...] = ()


def create_split_explainer(context: NodeContext, progress: ProgressCallback) -> SplitExplainer:
    """Evaluate the node's candidate splits with the explainer for the tree's growth algorithm."""
    if isinstance(context.grower, CompactGrower):
        return CompactSplitExplainer(context, context.grower, progress)
    return GreedySplitExplainer(context, context.grower, progress)


def explain_node(
    fit_result: FitResult,
    model: ID3Model,
    node: int,
    column: int | None = None,
    quiz: bool = False,
    progress: ProgressCallback = ignore_progress,
    target_class: int | None = None,
    full_data_model: ID3Model | None = None,
) -> NodeExplanation:
    """Build the explanation of one node of a tree.

    Parameters
    ----------
    fit_result : FitResult
        The fit that `model` was built from.
    model : ID3Model
        The model whose tree contains `node`.
    node : int
        Index of the node.
    column : int or None
        Index of the feature whose equations are shown. The default is the node's split feature
        or, at a leaf, the best candidate that is not excluded.
    quiz : bool
        If true and the node is expandable, show the quiz question instead of the scores.
    progress : ProgressCallback
        Called while splits are evaluated.
    target_class : int or None
        Index of the class whose rates are shown.
    full_data_model : ID3Model or None
        If `model` was fitted on a sample, the same tree with statistics of the full data. The
        row counts and rates then come from it.

    Returns
    -------
    NodeExplanation
    """
    context = NodeContext(fit_result, model, node)
    full_context = NodeContext(fit_result, full_data_model or model, node)
    is_quiz_node = quiz and context.status in EXPANDABLE_STATUSES
    explanation = NodeExplanation(title=_format_title(full_context, target_class, is_quiz_node))
    path_text = full_context.model.rule_extractor.format_path(node)
    hint = "" if node or is_quiz_node else _ROOT_HINT
    explanation.add_blocks(
        Paragraph(f"Rows where {path_text}." if node else "", is_note=True, hint=hint)
    )
    if context.tree.weight[node] == 0:
        if full_context.model.tree.weight[node] > 0:
            sentences = describe_statistics(full_context, target_class)
            sentences.append("The sample has no row here.")
        else:
            prediction = quote_name(model.rule_extractor.format_prediction(node))
            sentences = [f"No training row comes here. It predicts {prediction}, like its parent."]
        explanation.add_blocks(*map(Paragraph, sentences))
        return explanation

    explainer = create_split_explainer(context, progress)
    explanation.thresholds = explainer.thresholds
    if is_quiz_node:
        explanation.add_blocks(*build_quiz_question(context, np.flatnonzero(explainer.can_split)))
        explanation.add_blocks(*_build_count_notes(context))
        return explanation
    reasons = _describe_status(explainer, quiz)
    if full_data_model is not None:
        reasons.append("That is judged on the sample, as is the arithmetic.")
    sentences = describe_statistics(full_context, target_class) + reasons
    explanation.add_blocks(*map(Paragraph, sentences))
    explanation.add_blocks(*_build_branch_chart(full_context, target_class))
    if context.status != NodeStatus.PURE or column is not None:
        _add_calculation_blocks(explanation, explainer, column)
    return explanation


def _format_title(context: NodeContext, target_class: int | None, is_quiz_node: bool) -> str:
    """Format the node's row count and, for a small classification dataset, its entropy."""
    node = context.node
    summary = format_count(context.model.tree.row_counts[node], "row")
    if node in context.model.segment_names:
        return f"{context.model.segment_names[node]}: {summary}"
    is_small_dataset = context.grower.dataset.is_small_dataset
    if target_class is not None or context.is_regression or not is_small_dataset:
        return f"This group: {summary}" if node else f"All {summary}"
    if not is_quiz_node:
        summary += f", {format_score(entropy(context.tree.get_class_counts(node)))} bits"
    return f"This node: {summary}" if node else f"The root: {summary}"


def _describe_status(explainer: SplitExplainer, is_quiz: bool) -> list[str]:
    """Explain why the node has its split, or why it is a leaf."""
    context = explainer.node_context
    if context.is_manual_split:
        _, feedback = explainer.grade_manual_split(is_quiz)
        prefix = "Split by hand on" if is_quiz else "You chose to ask about"
        return [f"{prefix} {context.quote_column_name(context.split_column)}. {feedback}"]
    if context.split_column != LEAF:
        # A changed threshold keeps the splits under it, which were chosen on other rows.
        if NodeStatus.MANUAL_SPLIT in context.tree.status[context.tree.get_path(context.node)]:
            is_method_choice, feedback = explainer.grade_manual_split(is_quiz=False)
            if not is_method_choice:
                name = context.quote_column_name(context.split_column)
                return [f"The tree asks about {name}. {feedback}"]
        return [explainer.describe_split_reason()]
    return [describe_stop_reason(context, context.status), *describe_class_tie(context)]


def _build_branch_chart(context: NodeContext, target_class: int | None) -> list[Block]:
    """Build the chart of the target mean, or the rate of `target_class`, in each child."""
    if context.split_column == LEAF or (target_class is None and not context.is_regression):
        return []
    tree = context.model.tree
    if tree.weight[context.node] == 0:  # Only fractions of rows with missing values reach it.
        return []
    rule_extractor = context.model.rule_extractor
    children = np.array(tree.get_children(context.node))
    visible_indices, hidden_indices = select_largest_indices(tree.weight[children], MAX_GROUPS)
    children = np.array(rule_extractor.sort_children(children[visible_indices].tolist()))
    estimates = compute_node_estimates(tree, target_class)
    target_std = rule_extractor.node_stds[0] if context.is_regression else 0.0
    value_labels = [
        format_rate_or_mean(rule_extractor.target, value, target_std)
        for value in estimates.estimate[children]
    ]
    bar_labels = [rule_extractor.format_edge_label(child) for child in children.tolist()]
    node_value = estimates.estimate[context.node]
    node_label = format_rate_or_mean(rule_extractor.target, node_value, target_std)
    interval_legend = "Bars: 95% range." if context.is_regression else "Whiskers: 95% range."
    child_estimates = estimates.take(children)
    chart = GroupChart(
        bar_labels=bar_labels,
        estimates=GroupEstimates(
            weight=child_estimates.row_count,
            estimate=child_estimates.estimate,
            lower_bound=child_estimates.lower_bound,
            upper_bound=child_estimates.upper_bound,
        ),
        value_labels=value_labels,
        overall_value=node_value,
        caption=f"Together: {node_label}. {interval_legend}",
        is_rate=not context.is_regression,
    )
    if not len(hidden_indices):
        return [chart]
    hidden_branches = format_count(len(hidden_indices), "smaller branch", "smaller branches")
    return [chart, Paragraph(f"The chart leaves out {hidden_branches}.", is_note=True)]


def _get_default_column(explainer: SplitExplainer) -> int | None:
    """Return the node's split column or, at a leaf, the best column that is not excluded."""
    context = explainer.node_context
    if context.split_column != LEAF:
        return context.split_column
    ranked_columns = explainer.ranked_columns
    included_columns = ranked_columns[~context.grower.is_excluded[ranked_columns]]
    return int(included_columns[0]) if len(included_columns) else None


def _add_calculation_blocks(
    explanation: NodeExplanation, explainer: SplitExplainer, column: int | None
) -> None:
    """Append the candidate tables, the equations for `column` and the stopping decision."""
    split_column = explainer.node_context.split_column
    if column is None:
        column = _get_default_column(explainer)
    visible_columns = explainer.ranked_columns[:_MAX_CANDIDATES].tolist()
    if split_column in visible_columns[_MAX_LEADING_CANDIDATES:]:
        visible_columns.remove(split_column)
        visible_columns.insert(_MAX_LEADING_CANDIDATES - 1, split_column)
    leading_columns = visible_columns[:_MAX_LEADING_CANDIDATES]
    trailing_columns = visible_columns[_MAX_LEADING_CANDIDATES:]

    blocks: list[Block] = []
    if leading_columns:
        notes = explainer.build_legend()
        if trailing_columns:
            notes.append("The others are listed below.")
        legend = Paragraph(" ".join(notes), is_note=True, hint="Click a feature for its sums.")
        blocks += [Heading("Candidates"), _build_linked_table(explainer, leading_columns), legend]
    if column is not None and (explainer.can_split[column] or column == split_column):
        blocks += _build_split_blocks(explanation, explainer, column)
    blocks += explainer.build_stopping_blocks(column)
    if trailing_columns:
        blocks.append(Heading("The other candidates"))
        blocks.append(_build_linked_table(explainer, trailing_columns))
    n_hidden = len(explainer.ranked_columns) - len(visible_columns)
    if n_hidden:
        blocks.append(Paragraph(f"{n_hidden:,} more score lower.", is_note=True))
    explanation.column = column
    if blocks:
        count_notes = _build_count_notes(explainer.node_context)
        explanation.add_blocks(CollapseMarker(), *count_notes, *blocks)


def _build_count_notes(context: NodeContext) -> list[Block]:
    text = describe_fitted_counts(context)
    return [Paragraph(text, is_note=True)] if text else []


def _build_linked_table(explainer: SplitExplainer, columns: list[int]) -> TableBlock:
    """Build the candidate table with a link on each row, and the node's split highlighted."""
    split_column = explainer.node_context.split_column
    highlighted_rows = [index for index, column in enumerate(columns) if column == split_column]
    links = [f"column:{column}" for column in columns]
    table = explainer.build_candidate_table(columns)
    return table._replace(highlighted_rows=highlighted_rows, links=links)


def _build_split_blocks(
    explanation: NodeExplanation, explainer: SplitExplainer, column: int
) -> list[Block]:
    """Build the section on the split on `column`, and set `explanation.categories`."""
    context = explainer.node_context
    variable = context.attributes[column]
    if column == context.split_column:
        split = context.current_split
    else:
        split = explainer.get_best_split(column)
    stump, stump_root = context.build_stump(split)
    steps = context.compute_split_steps(stump, stump_root)
    if steps is None:
        return []
    categories = tuple(stump.splits.get_categories(stump_root).tolist())
    explanation.categories = categories

    dataset = context.dataset
    criterion = context.method.criterion
    blocks: list[Block] = [Heading(f"Splitting on {variable.name}")]
    if isinstance(steps, ImpuritySteps):
        blocks.append(steps.build_chart(context.model.target))
    if variable.is_continuous and math.isfinite(split.threshold):
        blocks += build_threshold_blocks(dataset, variable, column, [split.threshold], criterion)
    elif categories and context.method.categorical_split is CategoricalSplit.BINARY:
        blocks += build_grouping_blocks(dataset, variable, column, categories, criterion)
    if not describe_fitted_counts(context):
        blocks += build_weight_notes(dataset, context.has_fractional_rows)
    missing_weight = dataset.total_weight - steps.total_weight
    if missing_weight > 1e-9 * dataset.total_weight:
        text = (
            f"The counts leave out {format_count(missing_weight, 'row')} where "
            f"{quote_name(steps.feature_name)} is blank. Blanks go down every branch in proportion."
        )
        blocks.append(Paragraph(text, is_note=True))
    return [*blocks, steps.build_table_block(), *explainer.build_score_steps(column, steps)]
