"""Dynamic programming for the minimum-cost tree of each size in a graph of candidate splits."""

import math
from typing import NamedTuple

import numpy as np

from ...runtime.kernels import Kernel
from ...runtime.ragged import compute_offsets
from .description_length import TIE_TOLERANCE_BITS


class GraphEdges(NamedTuple):
    """One entry per candidate split. A node's splits come after every split that leads to it."""

    node: np.ndarray
    left: np.ndarray  # the child on side 0
    right: np.ndarray  # the child on side 1
    cost: np.ndarray  # in bits

    def get_leaves(self, split_indices: list[int]) -> np.ndarray:
        """Return the leaves of the tree that consists of the splits `split_indices`."""
        tree_nodes = {0, *self.left[split_indices].tolist(), *self.right[split_indices].tolist()}
        return np.array(sorted(tree_nodes.difference(self.node[split_indices].tolist())))


class CostFrontier(NamedTuple):
    """The minimum-cost subtree of each node, for each leaf count.

    The subtree of `node` with `n` leaves is entry `offsets[node] + n - 1` of the other arrays.

    Attributes
    ----------
    offsets : ndarray of shape (n_nodes + 1,), dtype int64
        The first entry of each node.
    cost_bits : ndarray of shape (n_entries,), dtype float64
        The description length of the subtree's splits and data.
    split_index : ndarray of shape (n_entries,), dtype int64
        The index in `GraphEdges` of the subtree's first split.
    n_left_leaves : ndarray of shape (n_entries,), dtype int64
        The leaf count on side 0 of that split.
    """

    offsets: np.ndarray
    cost_bits: np.ndarray
    split_index: np.ndarray
    n_left_leaves: np.ndarray

    @classmethod
    def from_edges(
        cls, edges: GraphEdges, leaf_bits: np.ndarray, max_size: int | None = None
    ) -> "CostFrontier":
        """Compute the frontier, given the cost `leaf_bits` of each node as a leaf.

        It covers the trees of up to `max_size` leaves, or by default of any size.
        """
        max_leaves = np.ones(len(leaf_bits), np.int64)
        _count_max_leaves(edges, max_leaves, job_size=len(edges.node))
        offsets = compute_offsets(max_leaves if max_size is None else max_leaves.clip(max=max_size))
        n_entries = offsets[-1]
        split_index, n_left_leaves = np.zeros((2, n_entries), np.int64)
        frontier = cls(
            offsets=offsets,
            cost_bits=np.full(n_entries, math.inf),
            split_index=split_index,
            n_left_leaves=n_left_leaves,
        )
        frontier.cost_bits[offsets[:-1]] = leaf_bits
        _fill_frontier(edges, frontier, job_size=int(n_entries))
        return frontier

    @property
    def best_size(self) -> int:
        """The leaf count of the minimum-cost tree."""
        return self.find_best_size(0)

    def find_best_size(self, node: int) -> int:
        """Return the leaf count of the minimum-cost subtree of `node`; the smallest in a tie."""
        cost_bits = self.cost_bits[self.offsets[node] : self.offsets[node + 1]]
        return int(np.argmax(cost_bits <= cost_bits.min() + TIE_TOLERANCE_BITS)) + 1

    def get_split_indices(self, edges: GraphEdges, n_leaves: int) -> list[int]:
        """Return the indices in `edges` of the splits of the best tree with `n_leaves` leaves."""
        split_indices = []
        stack = [(0, n_leaves)]
        while stack:
            node, subtree_size = stack.pop()
            if subtree_size > 1:
                entry = self.offsets[node] + subtree_size - 1
                split_index = int(self.split_index[entry])
                n_left_leaves = self.n_left_leaves[entry]
                split_indices.append(split_index)
                stack.append((edges.left[split_index], n_left_leaves))
                stack.append((edges.right[split_index], subtree_size - n_left_leaves))
        return split_indices


@Kernel
def _count_max_leaves(edges: GraphEdges, max_leaves: np.ndarray) -> None:
    for i in range(len(edges.node) - 1, -1, -1):
        node = edges.node[i]
        n_leaves = max_leaves[edges.left[i]] + max_leaves[edges.right[i]]
        max_leaves[node] = max(max_leaves[node], n_leaves)


@Kernel
def _fill_frontier(edges: GraphEdges, frontier: CostFrontier) -> None:
    """Visit `edges` in reverse, so that children precede parents and ties go to earlier splits."""
    offsets = frontier.offsets
    cost_bits = frontier.cost_bits
    for i in range(len(edges.node) - 1, -1, -1):
        left_costs = cost_bits[offsets[edges.left[i]] : offsets[edges.left[i] + 1]]
        right_costs = cost_bits[offsets[edges.right[i]] : offsets[edges.right[i] + 1]]
        for left_index in range(len(left_costs)):
            first_entry = offsets[edges.node[i]] + left_index + 1
            n_entries = offsets[edges.node[i] + 1] - first_entry
            for right_index in range(min(len(right_costs), n_entries)):
                total_bits = edges.cost[i] + left_costs[left_index] + right_costs[right_index]
                entry = first_entry + right_index
                if total_bits <= cost_bits[entry] + TIE_TOLERANCE_BITS:
                    cost_bits[entry] = total_bits
                    frontier.split_index[entry] = i
                    frontier.n_left_leaves[entry] = left_index + 1
