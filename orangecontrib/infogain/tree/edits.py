"""Manual edits to a tree, as plain values that a workflow can store and replay.

An edit is a dict with an "action":

- "steps": keep only the first "count" splits of the fitted tree;
- "split": split the node at "path" on "feature", at "threshold" if that is numeric, and with
  the values named in "group", if any, on one side;
- "threshold": move the threshold of the node at "path" to "threshold", keeping its subtree;
- "cut": make the node at "path" a leaf;
- "finish": let the method expand the unfinished leaves at or under "path";
- "freeze": change nothing;
- "restore": replace the tree with the frozen "tree" (see `frozen`).

A "path" is a `NodePath`. Every edit also names the "target" that it was made for. Once applied,
edits other than "steps" are stored as one "restore" edit, so that the tree keeps its splits
when the table changes.
"""

import math
from typing import Any

import numpy as np

from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..core.tree.edit import apply_manual_split, expand_leaves, keep_first_splits
from ..core.tree.methods import CategoricalSplit
from ..core.tree.recount import count_in_splits, prune_empty_nodes, reset_leaf_statuses
from ..core.tree.structure import ManualSplit, NodeStatus, Tree
from .fit_result import FitResult
from .frozen import RestoredTree, restore_tree
from .node_paths import find_node

type Edit = dict[str, Any]


def create_edit(fit_result: FitResult, action: str, **parameters: Any) -> Edit:
    """Return an edit for the target of `fit_result`, with `parameters` as its other keys."""
    return {"action": action, "target": fit_result.prepared.target.name, **parameters}


def has_only_step_edits(edits: list[Edit]) -> bool:
    """Return whether `edits` yield the fitted tree, or a prefix of its sequence of splits."""
    return all(edit["action"] == "steps" for edit in edits)


def get_restore_edit(edits: list[Edit]) -> Edit | None:
    """Return the "restore" edit that `edits` start with, or None."""
    return edits[0] if edits and edits[0]["action"] == "restore" else None


def apply_restore_edit(
    fit_result: FitResult, edit: Edit, progress: ProgressCallback
) -> RestoredTree | None:
    """Return the frozen tree of `edit`, or None if it is for another target or method."""
    if (
        edit["target"] != fit_result.prepared.target.name
        or edit["tree"]["preset"] != fit_result.tree_params.preset
    ):
        return None
    return restore_tree(fit_result, edit["tree"], progress)


def apply_edit(
    fit_result: FitResult, tree: Tree, edit: Edit, progress: ProgressCallback = ignore_progress
) -> Tree | None:
    """Return `tree` after `edit`, which is not a "restore", or None if it is not applicable."""
    if edit["target"] != fit_result.prepared.target.name:
        return None
    if edit["action"] == "freeze":
        return tree
    if edit["action"] == "steps":
        return keep_first_splits(fit_result.tree, edit["count"])
    node = find_node(fit_result, tree, edit["path"])
    if node is None or tree.weight[node] == 0:
        return None
    if edit["action"] == "cut":
        return None if tree.is_leaf[node] else tree.prune_nodes([node], NodeStatus.MANUALLY_PRUNED)
    if edit["action"] == "finish":
        return expand_leaves(tree, fit_result.grower, node, progress)
    if edit["action"] == "threshold":
        return _move_threshold(fit_result, tree, node, edit["threshold"], progress)
    split = _parse_manual_split(fit_result, edit) if edit["action"] == "split" else None
    if split is None:
        return None
    return apply_manual_split(tree, fit_result.grower, node, split)


def _move_threshold(
    fit_result: FitResult, tree: Tree, node: int, threshold: float, progress: ProgressCallback
) -> Tree | None:
    """Return `tree` with `threshold` at `node`, or None if that leaves a branch without rows."""
    if not math.isfinite(tree.splits.threshold[node]):
        return None
    splits = tree.splits.copy()
    splits.threshold[node] = threshold
    tree = count_in_splits(
        splits, tree.status, tree.pruned_subtree_errors, fit_result.grower.dataset, progress
    )
    if not np.all(tree.weight[tree.get_children(node)]):
        return None
    tree.status[node] = NodeStatus.MANUAL_SPLIT
    return prune_empty_nodes(reset_leaf_statuses(tree, tree.get_subtree_nodes(node)))


def _parse_manual_split(fit_result: FitResult, edit: Edit) -> ManualSplit | None:
    """Return the split of a "split" edit, or None if the data or the method does not allow it."""
    features = fit_result.grower.features
    if edit["feature"] not in features.names:
        return None
    column = features.names.index(edit["feature"])
    threshold = edit["threshold"]
    if features.is_numeric[column] == (threshold is None):  # The column's type has changed.
        return None
    if threshold is not None:
        return ManualSplit(column=column, threshold=threshold)
    values = fit_result.prepared.attributes[column].values
    group = edit.get("group", ())
    if group and fit_result.grower.method.categorical_split is not CategoricalSplit.BINARY:
        return None
    categories = tuple(values.index(value) for value in group if value in values)
    if group and not categories:
        return None
    return ManualSplit(column=column, categories=categories)
