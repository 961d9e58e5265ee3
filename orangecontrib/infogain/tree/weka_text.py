"""Formatting of a tree in the text layout of Weka's Id3 or J48."""

import math

from Orange.data import Variable

from ..core.stats.measures import WEKA_EPSILON
from ..core.tree.methods import TextFormat, TreeMethod, TreeParams
from ..formatting.thresholds import ThresholdGap, format_threshold
from ..formatting.values import is_date
from ..formatting.weka import format_rounded
from .rules import RuleExtractor


def format_tree(
    extractor: RuleExtractor, tree_params: TreeParams, max_lines: int | None = None
) -> str:
    """Format the tree in the layout of `tree_params.method`, with at most `max_lines` branches."""
    method = tree_params.method
    is_id3 = method.text_format is TextFormat.ID3
    tree = extractor.tree
    indent = "|  " if is_id3 else "|   "
    nodes = tree.preorder[1:][:max_lines]
    lines = [_format_leaf(extractor, 0, method) if len(tree) == 1 else ""]
    for node, depth, is_leaf in zip(
        nodes.tolist(), tree.depth[nodes].tolist(), tree.is_leaf[nodes].tolist(), strict=True
    ):
        branch_text = _format_branch(extractor, node)
        leaf_text = _format_leaf(extractor, node, method) if is_leaf else ""
        lines.append(f"{indent * (depth - 1)}{branch_text}{leaf_text}")
    if len(lines) < len(tree):
        lines.append(f"... and {len(tree) - len(lines):,} more lines")
    body = "\n".join(lines)
    if is_id3:
        return f"{method.heading}\n\n{body}"
    footer = f"Number of Leaves  : \t{tree.is_leaf.sum()}\n\nSize of the tree : \t{len(tree)}"
    return f"{method.heading}\n{'-' * 18}\n{body}\n\n{footer}\n"


def _format_leaf(extractor: RuleExtractor, node: int, method: TreeMethod) -> str:
    """Format the suffix of a leaf's line, such as ": yes (4.0/1.0)".

    A method that Weka has prints Weka's counts, which include fractions of rows.
    """
    tree = extractor.tree
    prediction = extractor.format_prediction(node)
    weight = (tree.row_counts if method.counts_units else tree.fitted.weight)[node]
    if extractor.is_regression:
        return f": {prediction} ({_format_weight(weight)})"
    if method.text_format is TextFormat.ID3:
        return f": {prediction}" if weight > 0 else f": {prediction} (empty)"
    correct_counts = extractor.correct_counts if method.counts_units else tree.fitted.n_correct
    n_errors = weight - correct_counts[node]
    errors_text = f"/{_format_weight(n_errors)}" if n_errors > WEKA_EPSILON else ""
    return f": {prediction} ({_format_weight(weight)}{errors_text})"


def _format_branch(extractor: RuleExtractor, node: int) -> str:
    """Format the condition of the branch into `node`, such as "outlook = sunny"."""
    condition = extractor.get_edge_condition(node)
    variable = condition.variable
    splits = extractor.tree.splits
    parent = extractor.tree.parent.item(node)
    threshold = splits.threshold.item(parent)
    if math.isinf(threshold):
        return str(condition)
    first_child = splits.first_child.item(parent)
    if not variable.is_discrete:
        gap = extractor.training_metadata.get_threshold_gap(parent)
        operator = "<=" if node == first_child else ">"
        test = f"{operator} {_format_weka_threshold(variable, threshold, gap)}"
    elif splits.n_categories.item(parent):
        codes = extractor.get_edge_condition(first_child).get_allowed_codes()
        categories = ", ".join(variable.values[code] for code in codes)
        operator = "in" if node == first_child else "not in"
        test = f"{operator} {{{categories}}}"
    else:
        test = f"= {variable.values[node - first_child]}"
    return f"{variable.name} {test}{' or blank' if condition.includes_missing else ''}"


def _format_weight(weight: float) -> str:
    """Round `weight` half up to two decimals, as Weka does."""
    return repr(math.floor(100 * weight + 0.5) / 100)


def _format_weka_threshold(variable: Variable, threshold: float, gap: ThresholdGap) -> str:
    """Format `threshold` to Weka's six decimals.

    `format_threshold` is used instead for a date, a tiny value, or if rounding would leave `gap`.
    """
    text = format_rounded(threshold + 0.0, 6)
    if is_date(variable) or 0 < abs(threshold) < 1e-4 or not gap.contains_value(float(text)):
        return format_threshold(variable, threshold, True, gap)
    return text
