"""A tree's splits as plain values that a workflow can store, and their use on another table.

A frozen tree is a dict with:

- "preset": the method that grew it;
- "nodes": in level order, each with its "status". A split also has its "feature", "first_child"
  and "missing_branch", and a "threshold" (as text if infinite) or the "group" of categories that
  take branch 0; with neither, it has a branch for each category. A pruned leaf has the "errors"
  of its subtree, and a node without a whole row has "is_empty". "threshold" is as printed; a
  "model_threshold" that differs from it applies only to the table that the tree was grown from;
- "categories": the values of each categorical feature that it splits on;
- "checksums" and "target_checksum": those of its columns, which identify the table;
- "row_count": the number of rows that it was grown from.
"""

import math
import zlib
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.runtime.parallel import ProgressCallback
from ..core.runtime.ragged import compute_offsets
from ..core.tree.edit import expand_leaves
from ..core.tree.predict import find_leaf_indices
from ..core.tree.recount import count_in_splits, prune_empty_nodes, reset_leaf_statuses
from ..core.tree.structure import NO_BRANCH, NodeStatus, Splits, Tree
from .fit_result import FitResult

type FrozenTree = dict[str, Any]
type _FrozenNode = dict[str, Any]


class RestoredTree(NamedTuple):
    """A frozen tree that has been counted on a table, and how that table differs.

    Attributes
    ----------
    tree : Tree
        On another table every split is a `MANUAL_SPLIT`, since it was not chosen from those rows.
    is_same_table : bool
        Whether the tree was frozen on this table.
    may_overlap : bool
        Whether this is another table that is large enough to hold half of that table's rows.
    missing_features : list of str
        Split features that the table lacks, or has as another type. Their nodes are leaves.
    excluded_features : list of str
        Split features that the user has left out. The method has grown their nodes anew.
    new_categories : dict of str to list of str
        The values of split features that have rows, and that are not in the frozen tree.
    empty_segment_count : int
        The number of frozen segments that have no rows.
    """

    tree: Tree
    is_same_table: bool
    may_overlap: bool
    missing_features: list[str]
    excluded_features: list[str]
    new_categories: dict[str, list[str]]
    empty_segment_count: int


def _compute_checksum(values: np.ndarray) -> int:
    """Return a checksum of the non-missing `values` that does not depend on their order."""
    values = values.astype(float)
    return zlib.crc32(np.sort(values[~np.isnan(values)]).tobytes())


def freeze_tree(fit_result: FitResult, tree: Tree) -> FrozenTree:
    """Return the splits of `tree`, with its model's thresholds and the printed ones."""
    extractor = fit_result.build_model("", tree).rule_extractor
    dataset = fit_result.prepared.dataset
    splits = tree.splits
    nodes: list[_FrozenNode] = [{"status": status} for status in tree.status.tolist()]
    is_pruned = np.isin(tree.status, (NodeStatus.PRUNED, NodeStatus.COLLAPSED))
    for node in np.flatnonzero(is_pruned).tolist():
        nodes[node]["errors"] = tree.pruned_subtree_errors.item(node)
    for node in np.flatnonzero(extractor.tree.weight == 0).tolist():
        nodes[node]["is_empty"] = True
    for node in np.flatnonzero(~tree.is_leaf).tolist():
        variable = extractor.attributes[splits.feature[node]]
        nodes[node].update(
            feature=variable.name,
            first_child=splits.first_child.item(node),
            missing_branch=splits.missing_branch.item(node),
        )
        threshold = splits.threshold.item(node)
        if math.isfinite(threshold):
            nodes[node]["threshold"] = extractor.get_printed_threshold(node)
            model_threshold = extractor.tree.splits.threshold.item(node)
            if model_threshold != nodes[node]["threshold"]:
                nodes[node]["model_threshold"] = model_threshold
        elif math.isinf(threshold):  # An infinite float is not a Python literal.
            nodes[node]["threshold"] = str(threshold)
        elif splits.n_categories[node]:
            nodes[node]["group"] = [variable.values[code] for code in splits.get_categories(node)]
    variables = extractor.get_used_features()
    return {
        "preset": fit_result.tree_params.preset,
        "nodes": nodes,
        "categories": {item.name: list(item.values) for item in variables if item.is_discrete},
        "checksums": {
            name: _compute_checksum(dataset.features.get_column(dataset.features.names.index(name)))
            for name in (variable.name for variable in variables)
        },
        "target_checksum": _compute_checksum(dataset.target),
        "row_count": dataset.features.n_rows,
    }


class _MatchedSplit(NamedTuple):
    """A frozen split in the encoding of the current table."""

    #: For each branch, the index of the frozen child, or None for the branch of a new category.
    children: list[int | None]
    missing_branch: int
    threshold: float = math.nan
    categories: tuple[int, ...] = ()


class _TreeMatcher:
    """Matches the features and categories of `frozen` to those of a table, by name."""

    def __init__(self, fit_result: FitResult, frozen: FrozenTree) -> None:
        self._frozen = frozen
        self._features = fit_result.prepared.dataset.features
        #: The index of each frozen feature that the table has with the same type.
        self.columns: dict[str, int] = {}
        self._codes: dict[str, dict[str, int]] = {}
        for column, variable in enumerate(fit_result.prepared.attributes):
            name = variable.name
            if name in frozen["checksums"] and variable.is_discrete == (
                name in frozen["categories"]
            ):
                self.columns[name] = column
                if variable.is_discrete:
                    self._codes[name] = {value: code for code, value in enumerate(variable.values)}

    def find_new_categories(self) -> dict[str, list[str]]:
        """Return `RestoredTree.new_categories`."""
        new_categories = {}
        for name, codes in self._codes.items():
            known_values = set(self._frozen["categories"][name])
            present_codes = set(np.unique(self._features.get_column(self.columns[name])).tolist())
            new_categories[name] = [
                value
                for value, code in codes.items()
                if code in present_codes and value not in known_values
            ]
        return {name: values for name, values in new_categories.items() if values}

    def _match_split(self, node: _FrozenNode) -> _MatchedSplit:
        """Encode the split of `node`. It has one child if every row would take that branch."""
        name = node["feature"]
        first_child = node["first_child"]
        missing_branch = node["missing_branch"]
        children: list[int | None] = [first_child, first_child + 1]
        if "threshold" in node:
            return _MatchedSplit(children, missing_branch, threshold=float(node["threshold"]))
        codes = self._codes[name]
        if "group" not in node:
            values = self._frozen["categories"][name]
            child_by_value = {value: child for child, value in enumerate(values, first_child)}
            if missing_branch != NO_BRANCH:
                missing_branch = codes.get(values[missing_branch], NO_BRANCH)
            return _MatchedSplit([*map(child_by_value.get, codes)], missing_branch)
        if group := sorted(codes[value] for value in node["group"] if value in codes):
            return _MatchedSplit(children, missing_branch, categories=tuple(group))
        if missing_branch == 0 and np.isnan(self._features.get_column(self.columns[name])).any():
            return _MatchedSplit(children[::-1], missing_branch=1, threshold=math.inf)
        return _MatchedSplit(children[1:], missing_branch)

    def build_splits(self) -> tuple[Splits, list[_FrozenNode]]:
        """Return the splits, and the frozen node that each of their nodes stands for."""
        frozen_nodes = self._frozen["nodes"]
        new_leaf = {"status": NodeStatus.EMPTY, "is_empty": True}
        nodes = [frozen_nodes[0]]
        matched_splits = {}
        for index, node in enumerate(nodes):  # `nodes` is a breadth-first queue that grows.
            while node.get("feature") in self.columns:
                split = self._match_split(node)
                children = [new_leaf if i is None else frozen_nodes[i] for i in split.children]
                if len(children) > 1:
                    matched_splits[index] = split
                    nodes += children
                    break
                node = nodes[index] = children[0] if children else new_leaf
        splits = Splits.create_leaves(len(nodes))
        categories: list[int] = []
        for index, split in matched_splits.items():
            splits.feature[index] = self.columns[nodes[index]["feature"]]
            splits.threshold[index] = split.threshold
            splits.n_children[index] = len(split.children)
            splits.missing_branch[index] = split.missing_branch
            splits.n_categories[index] = len(split.categories)
            categories += split.categories
        splits.first_child[:] = compute_offsets(splits.n_children)[:-1] + 1
        splits.category_start[:] = compute_offsets(splits.n_categories)[:-1]
        return splits._replace(categories=np.array(categories, np.int32)), nodes

    def count_segments(self, roots: list[_FrozenNode]) -> int:
        """Return the number of leaves at or under `roots` that had rows when they were frozen."""
        count = 0
        stack = list(roots)
        while stack:
            node = stack.pop()
            if "feature" not in node:
                count += "is_empty" not in node
                continue
            is_binary = "threshold" in node or "group" in node
            n_children = 2 if is_binary else len(self._frozen["categories"][node["feature"]])
            first_child = node["first_child"]
            stack += self._frozen["nodes"][first_child : first_child + n_children]
        return count


def restore_tree(
    fit_result: FitResult, frozen: FrozenTree, progress: ProgressCallback
) -> RestoredTree:
    """Count the training rows of `fit_result` in the splits of `frozen`."""
    dataset = fit_result.prepared.dataset
    matcher = _TreeMatcher(fit_result, frozen)
    splits, nodes = matcher.build_splits()
    is_same_table = frozen["target_checksum"] == _compute_checksum(dataset.target) and all(
        frozen["checksums"][name] == _compute_checksum(dataset.features.get_column(column))
        for name, column in matcher.columns.items()
    )
    if is_same_table:
        for index in np.flatnonzero(np.isfinite(splits.threshold)).tolist():
            splits.threshold[index] = nodes[index].get("model_threshold", splits.threshold[index])
    status = np.array([node["status"] for node in nodes])
    is_cut = np.array(["feature" in node for node in nodes]) & (splits.n_children == 0)
    status[is_cut] = NodeStatus.MAX_LEAVES
    errors = np.array([node.get("errors", 0.0) for node in nodes])
    tree = count_in_splits(splits, status, errors, fit_result.grower.dataset, progress)
    non_empty_leaves = np.unique(find_leaf_indices(tree, dataset.features)[dataset.row_indices])
    n_non_empty_segments = matcher.count_segments([nodes[leaf] for leaf in non_empty_leaves])
    if not is_same_table:
        tree = reset_leaf_statuses(tree, np.arange(len(tree)))
        tree.status[~tree.is_leaf] = NodeStatus.MANUAL_SPLIT

    absent_names = [name for name in frozen["checksums"] if name not in matcher.columns]
    excluded_columns = fit_result.prepared.options.excluded_columns
    # Expanding a leaf renumbers only nodes with a higher index.
    for leaf in np.flatnonzero(is_cut & (tree.weight > 0))[::-1].tolist():
        if nodes[leaf]["feature"] in excluded_columns:
            tree = replace(tree, status=tree.status.copy())
            tree.status[leaf] = NodeStatus.UNEXPANDED
            tree = expand_leaves(tree, fit_result.grower, leaf, progress)
    return RestoredTree(
        tree=prune_empty_nodes(tree),
        is_same_table=is_same_table,
        may_overlap=not is_same_table and 2 * dataset.features.n_rows >= frozen["row_count"],
        missing_features=[name for name in absent_names if name not in excluded_columns],
        excluded_features=[name for name in absent_names if name in excluded_columns],
        new_categories=matcher.find_new_categories(),
        empty_segment_count=matcher.count_segments(frozen["nodes"][:1]) - n_non_empty_segments,
    )
