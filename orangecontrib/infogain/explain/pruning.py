"""Explain why a node is a leaf or a subtree: the significance test and C4.5's pruning."""

import math
from typing import cast

import numpy as np

from ..core.runtime.parallel import ProgressCallback
from ..core.stats.significance import ALPHA, compute_bonferroni_p, compute_neg_log_p_values
from ..core.tree.edit import expand_leaves
from ..core.tree.greedy.grower import GreedyGrower
from ..core.tree.greedy.prune import compute_normal_quantile
from ..core.tree.greedy.splitting import CandidateArrays
from ..core.tree.methods import PruningStep
from ..core.tree.structure import EXPANDABLE_STATUSES, NodeStatus, Tree
from ..formatting.values import format_count, format_p_value, format_score, format_weighted_count
from ..tree.rules import RuleExtractor
from .document import Block, Equation, Formula, Heading, Paragraph, TableBlock
from .node_context import NodeContext

_MAX_LEAF_ROWS = 200
#: A table of more leaves than this is collapsed on screen.
_MAX_EXPANDED_LEAF_ROWS = 12


def explain_significance_test(
    context: NodeContext, column: int, candidates: CandidateArrays, n_features: int
) -> list[Block]:
    """Build the derivation of the p-value that decides whether growth stops early.

    Parameters
    ----------
    context : NodeContext
        The node under test.
    column : int
        Index of the feature whose split is tested.
    candidates : CandidateArrays
        The best split of every feature at the node.
    n_features : int
        Number of features in the Bonferroni correction.

    Returns
    -------
    list of Block
    """
    # Arrays of shape (1,), as `compute_neg_log_p_values` requires.
    chi_squared = candidates.chi_squared[[column]]
    null_mean = candidates.null_mean[[column]]
    null_variance = candidates.null_variance[[column]]
    threshold_counts = candidates.n_thresholds[[column]]
    raw_neg_log_p = compute_neg_log_p_values(chi_squared, null_mean, null_variance).item()
    adjusted_neg_log_p = compute_neg_log_p_values(
        chi_squared, null_mean, null_variance, threshold_counts
    ).item()
    raw_p_value = math.exp(-raw_neg_log_p)
    p_value = float(compute_bonferroni_p(adjusted_neg_log_p, n_features))

    test_input = "the ranks of the numbers" if context.is_regression else "the counts"
    text = (
        f"For {context.quote_column_name(column)}, χ² of {test_input} is "
        f"{format_score(chi_squared.item())}, where chance gives {format_score(null_mean.item())} "
        f"on average. It would give as much with probability {format_p_value(raw_p_value)}."
    )
    factors = [str(n_features)]
    comparisons = format_count(n_features, "feature")
    n_thresholds = threshold_counts.item()
    if n_thresholds > 1:
        threshold_factor = format_weighted_count(math.exp(raw_neg_log_p - adjusted_neg_log_p))
        factors.insert(0, threshold_factor)
        comparisons += (
            f", and for {n_thresholds:,.0f} thresholds that count as {threshold_factor} tries"
        )
    blocks: list[Block] = [
        Heading("The test for stopping early"),
        Paragraph(f"{text} That is multiplied to allow for {comparisons}."),
    ]
    if raw_p_value >= 0.0001:
        product = " × ".join([format_p_value(raw_p_value), *factors])
        formula = Formula(product if p_value < 1 else f"min(1, {product})")
        blocks.append(
            Equation(left_side=Formula("p"), steps=[formula], result=format_p_value(p_value))
        )
    is_significant = p_value <= ALPHA
    relation = "at most" if is_significant else "above"
    conclusion = "beats chance" if is_significant else "could be chance"
    return [*blocks, Paragraph(f"p is {relation} {ALPHA}, so this split {conclusion}.")]


def explain_pessimistic_pruning(context: NodeContext, progress: ProgressCallback) -> list[Block]:
    """Compare the estimated errors of the node as a leaf and of its current or pruned subtree.

    Return an empty list if the method does not prune, or if pruning does not apply to the node.
    """
    tree = context.tree
    node = context.node
    pruning_steps = context.method.pruning_steps
    is_pruned = context.status in (NodeStatus.PRUNED, NodeStatus.COLLAPSED)
    is_retained = context.status in (NodeStatus.SPLIT, NodeStatus.RAISED)
    if not pruning_steps or not (is_pruned or is_retained):
        return []
    unpruned = _fit_unpruned_subtree(context, progress) if is_pruned else None
    blocks = [] if unpruned is None else _build_removed_subtree_blocks(context, unpruned)
    if PruningStep.PESSIMISTIC not in pruning_steps or context.status == NodeStatus.COLLAPSED:
        return blocks
    if not is_pruned and (tree.is_leaf[node] or np.isin(tree.status, EXPANDABLE_STATUSES).any()):
        return []

    leaf_errors = context.estimate_leaf_errors(tree, node)
    blocks.append(Heading("Pruning: a leaf against the branch"))
    blocks += _build_leaf_error_steps(context, leaf_errors)
    if unpruned is None:
        subtree = tree
        root = node
    else:
        subtree = _prune_below_root(context, unpruned, progress)
        root = 0
    leaves = _get_non_empty_leaves(subtree, root)
    estimates = [context.estimate_leaf_errors(subtree, leaf) for leaf in leaves]
    subtree_errors = tree.pruned_subtree_errors[node] if is_pruned else sum(estimates)
    if math.isclose(sum(estimates), subtree_errors, abs_tol=1e-6):
        text = "The same for each leaf of the branch"
        text += ", after its own pruning:" if is_pruned else ":"
        blocks.append(Paragraph(text, is_note=True))
        blocks.append(_build_leaf_table(context, subtree, root, estimates))
    blocks.append(Equation(left_side=Formula("Branch"), steps=[], result=f"{subtree_errors:.2f}"))
    if is_pruned:
        return [*blocks, Paragraph("The branch does not save 0.1 errors, so the leaf replaces it.")]
    error_reduction = leaf_errors - subtree_errors
    if error_reduction > 0.1:
        blocks.append(Paragraph(f"The branch saves {error_reduction:.2f} errors, so it stays."))
    return blocks


def _build_leaf_error_steps(context: NodeContext, estimated_errors: float) -> list[Block]:
    """Build the derivation of C4.5's pessimistic error count for the node as a leaf."""
    total_weight = context.tree.weight[context.node]
    errors = context.tree.errors[context.node]
    confidence = context.tree_params.confidence
    weight_text = format_weighted_count(total_weight)
    errors_text = format_weighted_count(errors)
    quantile_text = f"{compute_normal_quantile(confidence):.3f}"
    upper_rate_text = f"{estimated_errors / total_weight:.4f}"
    text = (
        f"As a leaf it gets E = {errors_text} of N = {weight_text} rows wrong. C4.5 takes the "
        f"highest rate of error, e, that is plausible at confidence {confidence:g}, for which "
        f"z = {quantile_text}."
    )
    leaf_equation = Equation(
        left_side=Formula("Leaf"),
        steps=[Formula("N × e"), Formula(f"{weight_text} × {upper_rate_text}")],
        result=f"{estimated_errors:.2f}",
    )
    if errors < 1 or errors + 0.5 >= total_weight:
        text = f"{text} With so few, it takes e from the exact case."
        return [Paragraph(text, is_note=True), leaf_equation]

    rate_text = f"{(errors + 0.5) / total_weight:.4f}"
    template = (
        "({f} + {z}²/(2 × {n}) + {z} × √({f} × (1 − {f})/{n} + {z}²/(4 × {n}²))) / (1 + {z}²/{n})"
    )
    return [
        Paragraph(text, is_note=True),
        Equation(
            left_side=Formula("f"),
            steps=[Formula("(E + 0.5) / N"), Formula(f"({errors_text} + 0.5) / {weight_text}")],
            result=rate_text,
        ),
        Equation(
            left_side=Formula("e"),
            steps=[
                Formula(template.format(f="f", z="z", n="N")),
                Formula(template.format(f=rate_text, z=quantile_text, n=weight_text)),
            ],
            result=upper_rate_text,
        ),
        leaf_equation,
    ]


def _fit_unpruned_subtree(context: NodeContext, progress: ProgressCallback) -> Tree:
    grower = cast(GreedyGrower, context.grower)
    depth = int(context.tree.depth[context.node])
    return grower.fit(context.dataset, depth, progress, prune=False)


def _prune_below_root(context: NodeContext, unpruned: Tree, progress: ProgressCallback) -> Tree:
    """Reconstruct the subtree that pruning compared with a leaf: pruned except at its root."""
    split_children = [child for child in unpruned.get_children(0) if not unpruned.is_leaf[child]]
    stump = unpruned.prune_nodes(split_children, NodeStatus.UNEXPANDED)
    depth = int(context.tree.depth[context.node])
    return expand_leaves(stump, context.grower, 0, progress, context.dataset, depth)


def _build_removed_subtree_blocks(context: NodeContext, unpruned: Tree) -> list[Block]:
    if len(unpruned) == 1:
        return []
    return [Heading("What was cut away"), _build_leaf_table(context, unpruned, 0, None)]


def _get_non_empty_leaves(tree: Tree, root: int) -> list[int]:
    nodes = tree.get_subtree_nodes(root)
    return nodes[tree.is_leaf[nodes] & (tree.weight[nodes] > 0)].tolist()


def _build_leaf_table(
    context: NodeContext, tree: Tree, root: int, estimates: list[float] | None
) -> TableBlock:
    """List the leaves under `root` with their error `estimates` or, if None, their classes."""
    rule_extractor = RuleExtractor(tree, context.model.rule_extractor.domain)
    leaves = _get_non_empty_leaves(tree, root)
    rows = []
    for index, leaf in enumerate(leaves[:_MAX_LEAF_ROWS]):
        path = tree.get_path(leaf)[tree.depth[root] + 1 :]
        conditions = " and ".join(str(rule_extractor.get_edge_condition(node)) for node in path)
        weight_text = format_weighted_count(tree.weight[leaf])
        errors_text = format_weighted_count(tree.errors[leaf])
        if estimates is None:
            result_text = rule_extractor.format_prediction(leaf)
        else:
            result_text = f"{estimates[index]:.2f}"
        rows.append([conditions, weight_text, errors_text, result_text])
    if len(leaves) > _MAX_LEAF_ROWS:
        rows.append([f"and {len(leaves) - _MAX_LEAF_ROWS:,} more", "", "", ""])
    is_collapsed = len(leaves) > _MAX_EXPANDED_LEAF_ROWS
    return TableBlock(
        header=["leaf", "rows", "wrong", "class" if estimates is None else "estimate"],
        rows=rows,
        collapsed_caption=f"Show its {len(leaves):,} leaves" if is_collapsed else "",
        word_wrap=True,
    )
