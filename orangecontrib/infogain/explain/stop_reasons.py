"""Messages that explain why a node is a leaf."""

import numpy as np

from ..core.stats.measures import WEKA_EPSILON
from ..core.tree.structure import NodeStatus
from ..formatting.values import format_list, format_weighted_count, quote_name
from .node_context import NodeContext

_STOP_REASON_TEMPLATES = {
    NodeStatus.PURE: "All rows here are {prediction}, so growth stops.",
    NodeStatus.MIN_SAMPLES: "Growth stops: there are too few rows for two branches of {min_leaf}.",
    NodeStatus.MAX_DEPTH: "Growth stops at the depth limit of {depth:,}.",
    NodeStatus.NO_VALID_SPLIT: (
        "Growth stops: no feature parts these rows into branches of at least {min_leaf}."
    ),
    NodeStatus.NO_GAIN: (
        "Growth stops: no single feature helps here. Two together still might, as in XOR; "
        "a split by hand can show that."
    ),
    NodeStatus.BELOW_MIN_GAIN: "Growth stops: no gain reaches the limit of {min_gain:g}.",
    NodeStatus.NOT_SIGNIFICANT: (
        "Growth stops early: no split here beats chance, allowing for the features, values and "
        "thresholds that were tried."
    ),
    NodeStatus.COLLAPSED: (
        "J48 merges branches that save no errors, even unpruned. Those that grew here got no "
        "more training rows right than this leaf, which gets {errors} wrong."
    ),
    NodeStatus.PRUNED: (
        "Pruned: on new rows this leaf is estimated to make {estimate} errors, against "
        "{branch_errors} for the branch that grew here. A branch must save 0.1 to be kept."
    ),
    NodeStatus.MANUALLY_PRUNED: "The branch that grew here was cut by hand.",
    NodeStatus.UNEXPANDED: "This node has not been split yet.",
    NodeStatus.RAISED: "This branch was empty until pruning raised it, so it was never split.",
    NodeStatus.NO_MDL_GAIN: (
        "Growth stops: Compact found no question here that tells enough to be worth asking."
    ),
    NodeStatus.MAX_LEAVES: "Growth stops here to keep the tree to its number of leaves.",
}


def describe_stop_reason(context: NodeContext, status: int) -> str:
    """Return the message for the `NodeStatus` value `status`, with the node's statistics."""
    tree = context.tree
    node = context.node
    if context.is_regression:
        if status == NodeStatus.PURE:
            return "All rows here have the same number, so growth stops."
        errors = 0.0
        estimated_errors = 0.0
        majority_class = ""
    else:
        errors = tree.errors[node]
        estimated_errors = context.estimate_leaf_errors(tree, node)
        majority_class = context.model.target.values[tree.get_class_counts(node).argmax()]
    return _STOP_REASON_TEMPLATES[NodeStatus(status)].format(
        prediction=quote_name(majority_class),
        min_leaf=format_weighted_count(context.grower.min_leaf),
        depth=context.tree_params.depth_limit,
        min_gain=context.tree_params.min_gain,
        errors=format_weighted_count(errors),
        estimate=format_weighted_count(estimated_errors),
        branch_errors=format_weighted_count(tree.pruned_subtree_errors[node]),
    )


def describe_class_tie(context: NodeContext) -> list[str]:
    """Return a message on how a tie for the majority class is broken; empty if there is no tie."""
    if context.is_regression or context.tree.probability_threshold is not None:
        return []
    tree = context.model.tree
    # Expected values derive from the counts of all rows, and other predictions from the fit's.
    counted_tree = tree if context.method.estimates_expected_values else context.tree
    counts = counted_tree.get_class_counts(context.node)
    tied_indices = np.flatnonzero(counts >= counts.max() - WEKA_EPSILON)
    if len(tied_indices) < 2:
        return []
    if tree.predicted_class[context.node] == tied_indices[0]:
        tie_rule = "the first is predicted"
    else:
        tie_rule = "the one that is commoner higher up is predicted"
    tied_names = [quote_name(context.model.target.values[index]) for index in tied_indices]
    return [f"The classes {format_list(tied_names)} tie here; {tie_rule}."]
