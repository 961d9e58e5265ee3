"""The expansion state of a tree and the positions of its visible nodes.

The cost of a layout does not depend on the number of hidden nodes.
"""

import heapq
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...core.tree.structure import Tree

#: A tree with at most this many leaves is initially expanded at every level.
_MAX_SMALL_TREE_LEAVES = 16
#: A larger tree is initially expanded to about this many items without visible children.
_MAX_INITIAL_TERMINAL_ITEMS = 12
#: A node with at most this many children shows all of them when it is expanded.
_MAX_UNCOLLAPSED_CHILDREN = 10
#: A node with more children initially shows this many, those with the largest weights.
_N_INITIAL_CHILDREN = 5
#: Number of hidden children that each request for more makes visible.
_N_ADDITIONAL_CHILDREN = 40


class CollapsedChildren(NamedTuple):
    """A placeholder for the hidden children of the expanded node `node`."""

    node: int


#: A node index or a placeholder.
type LayoutItem = int | CollapsedChildren


class ExpansionState:
    """Tracks which nodes of `tree` are expanded, and which of their children are visible.

    Initially, nodes are expanded in descending order of weighted gain, up to a size limit.
    `sort_children` gives the order in which siblings are drawn.
    """

    def __init__(
        self, tree: Tree, sort_children: Callable[[list[int]], list[int]] = sorted
    ) -> None:
        self.tree = tree
        self._sort_children = sort_children
        #: The visible children of each expanded node.
        self.visible_children: dict[int, list[int]] = {}
        is_small_tree = tree.is_leaf.sum() <= _MAX_SMALL_TREE_LEAVES
        weighted_gains = tree.fitted.gain * tree.fitted.weight
        heap = [(0.0, 0)]  # (negated weighted gain, node)
        n_terminal_items = 1
        while heap:
            _, node = heapq.heappop(heap)
            n_children = len(tree.get_children(node))
            n_child_items = n_children
            if n_children > _MAX_UNCOLLAPSED_CHILDREN:
                n_child_items = _N_INITIAL_CHILDREN + 1  # including the placeholder
            is_within_limit = n_terminal_items + n_child_items - 1 <= _MAX_INITIAL_TERMINAL_ITEMS
            if n_children and (node == 0 or is_small_tree or is_within_limit):
                self.expand_node(node)
                n_terminal_items += n_child_items - 1
                for child in self.visible_children[node]:
                    heapq.heappush(heap, (-weighted_gains[child], child))

    def expand_node(self, node: int) -> None:
        """Expand `node`, unless it is a leaf or already expanded."""
        n_children = len(self.tree.get_children(node))
        if n_children and node not in self.visible_children:
            self.visible_children[node] = []
            count = n_children if n_children <= _MAX_UNCOLLAPSED_CHILDREN else _N_INITIAL_CHILDREN
            self.show_more_children(node, count)

    def show_more_children(self, node: int, count: int = _N_ADDITIONAL_CHILDREN) -> None:
        """Show the `count` hidden children of `node` that have the largest weights."""
        children = self.tree.get_children(node)
        visible_children = self.visible_children[node]
        weights = self.tree.weight[children.start : children.stop].copy()
        # Visible children sort first, so they remain visible.
        weights[np.array(visible_children, int) - children.start] = np.inf
        child_offsets = np.argsort(-weights, kind="stable")[: len(visible_children) + count]
        self.visible_children[node] = self._sort_children((child_offsets + children.start).tolist())

    def toggle_node(self, node: int) -> None:
        """Collapse `node` if it is expanded, and expand it otherwise."""
        if self.visible_children.pop(node, None) is None:
            self.expand_node(node)

    def expand_ancestors(self, node: int) -> bool:
        """Make `node` visible, and return whether the state changed."""
        is_changed = False
        for child in self.tree.get_path(node)[1:]:
            parent = int(self.tree.parent[child])
            is_changed |= child not in self.visible_children.get(parent, ())
            self.expand_node(parent)
            if child not in self.visible_children[parent]:
                children = [*self.visible_children[parent], child]
                self.visible_children[parent] = self._sort_children(children)
        return is_changed

    def get_visible_items(self) -> dict[LayoutItem, list[LayoutItem]]:
        """Return the visible children of each visible item, in breadth-first order."""
        children_by_item: dict[LayoutItem, list[LayoutItem]] = {}
        queue: deque[LayoutItem] = deque([0])
        while queue:
            item = queue.popleft()
            children: list[LayoutItem] = []
            if not isinstance(item, CollapsedChildren) and item in self.visible_children:
                children += self.visible_children[item]
                if len(children) < len(self.tree.get_children(item)):
                    children.append(CollapsedChildren(node=item))
                queue += children
            children_by_item[item] = children
        return children_by_item


class _Contour:
    """The left or right contour of a subtree.

    `xs` has one x coordinate per level, the deepest level first, relative to `offset`.
    """

    def __init__(self) -> None:
        self.xs: list[float] = []
        self.offset = 0.0

    def get_x(self, level: int) -> float:
        """Return the x coordinate at `level`, where 0 is the top level."""
        return self.xs[-1 - level] + self.offset

    def merge_contour(self, other: "_Contour") -> "_Contour":
        """Return this contour, extended with the levels of `other` that are deeper.

        May modify and return `other`. The cost is linear in the length of the shorter contour.
        """
        if len(self.xs) >= len(other.xs):
            return self
        for level in range(len(self.xs)):
            other.xs[-1 - level] = self.get_x(level) - other.offset
        return other


def compute_node_positions[Item: Hashable](
    children_by_item: dict[Item, list[Item]],
) -> dict[Item, tuple[float, int]]:
    """Compute a top-down layout with the Reingold-Tilford algorithm.

    Subtrees are as close as their contours allow, and a parent is centered above its children.

    Parameters
    ----------
    children_by_item : dict
        The children of each item. A parent must precede its children.

    Returns
    -------
    positions : dict
        (x, depth) of each item. The root is at (0, 0), and items of equal depth are at least 1
        apart in x.
    """
    contours: dict[Item, tuple[_Contour, _Contour]] = {}
    offsets_from_parent: dict[Item, float] = {}
    for item, children in reversed(children_by_item.items()):
        left = _Contour()
        right = _Contour()
        child_xs = []
        for child in children:
            child_left, child_right = contours.pop(child)
            levels = range(min(len(right.xs), len(child_left.xs)))
            shift = max(
                (right.get_x(level) - child_left.get_x(level) + 1 for level in levels), default=0.0
            )
            child_left.offset += shift
            child_right.offset += shift
            left = left.merge_contour(child_left)
            right = child_right.merge_contour(right)
            child_xs.append(shift)
        _distribute_leaves(child_xs, [not children_by_item[child] for child in children])
        center_x = (child_xs[0] + child_xs[-1]) / 2 if child_xs else 0.0
        for child, x in zip(children, child_xs, strict=True):
            offsets_from_parent[child] = x - center_x
        for contour in (left, right):
            contour.offset -= center_x
            contour.xs.append(-contour.offset)
        contours[item] = (left, right)
    root = next(iter(children_by_item))
    positions = {root: (0.0, 0)}
    for item, children in children_by_item.items():
        x, depth = positions[item]
        for child in children:
            positions[child] = (x + offsets_from_parent[child], depth + 1)
    return positions


def _distribute_leaves(xs: list[float], is_leaf: Sequence[bool]) -> None:
    """Space leaves evenly between their siblings instead of left-aligned. Modifies `xs`."""
    if not xs:
        return
    fixed_indices = [i for i in range(len(xs)) if not is_leaf[i] or i in (0, len(xs) - 1)]
    xs[:] = np.interp(range(len(xs)), fixed_indices, [xs[i] for i in fixed_indices]).tolist()
