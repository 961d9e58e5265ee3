"""The names that a user gives to segments, stored with the segments' conditions."""

from ..core.tree.structure import Tree
from .fit_result import FitResult
from .node_paths import NodePath, find_node, get_index_path, get_node_path

#: The paths of each name. It has several if a threshold was changed, so that undoing that keeps it.
type SegmentNames = dict[str, list[NodePath]]


def find_named_leaves(fit_result: FitResult, tree: Tree, names: SegmentNames) -> dict[int, str]:
    """Return the name of each leaf of `tree` that has the conditions of one of `names`."""
    name_by_leaf = {}
    for name, paths in names.items():
        nodes = (find_node(fit_result, tree, path) for path in paths)
        leaf = next((node for node in nodes if node is not None and tree.is_leaf[node]), None)
        if leaf is not None:
            name_by_leaf[leaf] = name
    return name_by_leaf


def transfer_names(
    fit_result: FitResult, old_tree: Tree, new_tree: Tree, names: SegmentNames
) -> SegmentNames:
    """Return `names` with their paths in `new_tree`, which is `old_tree` with other thresholds."""
    new_names = dict(names)
    for leaf, name in find_named_leaves(fit_result, old_tree, names).items():
        node = find_node(fit_result, new_tree, get_index_path(fit_result, old_tree, leaf))
        if node is not None:
            path = get_node_path(fit_result, new_tree, node)
            new_names[name] = [path, *(other for other in names[name] if other != path)]
    return new_names
