"""Size paths: the trees of every leaf count that a single fit provides."""

import heapq
from functools import cached_property
from typing import Protocol

import numpy as np

from ..stats.criteria import Criterion, compute_weighted_impurities
from .statistics import ClassCounts
from .structure import NodeStatus, Tree


class SizePath(Protocol):
    """The result of a fit, from which a tree with up to `max_size` leaves can be built."""

    best_size: int  # the leaf count that the method selects
    max_size: int

    def build_tree(self, n_leaves: int) -> Tree:
        """Return the best tree with at most `n_leaves` leaves."""


class BestFirstPath:
    """The size path of one tree, which adds the splits with the largest impurity decrease first."""

    def __init__(self, full_tree: Tree, criterion: int) -> None:
        self._full_tree = full_tree
        self._criterion = criterion
        self.best_size = self.max_size = int(full_tree.is_leaf.sum())

    @cached_property
    def _impurity_decreases(self) -> list[float]:
        tree = self._full_tree
        impurity_sums = tree.statistics.impurity_sums
        if isinstance(tree.statistics, ClassCounts):
            criterion = Criterion.from_max_count(0, self._criterion)
            counts = tree.counts
            impurity_sums = compute_weighted_impurities(criterion, counts.data, counts.indptr)
        return (tree.compute_gain(impurity_sums) * tree.weight).tolist()

    def build_tree(self, n_leaves: int) -> Tree:
        """Return the full tree pruned to at most `n_leaves` leaves."""
        tree = self._full_tree
        if n_leaves >= self.max_size:
            return tree
        heap = [(0.0, 0)]  # (negated impurity decrease, node)
        n_remaining_leaves = n_leaves - 1
        is_pruned = ~tree.is_leaf
        while heap and n_remaining_leaves:
            _, node = heapq.heappop(heap)
            children = tree.get_children(node)
            n_added_leaves = len(children) - 1
            if n_added_leaves <= n_remaining_leaves:
                n_remaining_leaves -= n_added_leaves
                is_pruned[node] = False
                for child in children:
                    if is_pruned[child]:
                        heapq.heappush(heap, (-self._impurity_decreases[child], child))
        return tree.prune_nodes(np.flatnonzero(is_pruned), NodeStatus.MAX_LEAVES)
