"""What makes a tree's rules shorter than its paths: which conditions and values come first."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from ..core.tree.structure import Tree


class RuleOrder(Protocol):
    """Selects and orders the conditions of a node's rule, and the categories in them."""

    def get_rule_nodes(self, node: int) -> list[int]:
        """Return the nodes of the path whose branches make up the rule; empty if not known."""

    def get_common_codes(self, node: int, column: int) -> list[int]:
        """Return the categories of `column` that occur at `node`, the most frequent first."""


class StoredRuleOrder(NamedTuple):
    """A `RuleOrder` that needs no training rows."""

    rule_nodes: dict[int, list[int]]
    common_codes: dict[tuple[int, int], list[int]]

    def get_rule_nodes(self, node: int) -> list[int]:
        return self.rule_nodes.get(node, [])

    def get_common_codes(self, node: int, column: int) -> list[int]:
        return self.common_codes.get((node, column), [])


class Wording(NamedTuple):
    """How rules are worded for an analyst, as opposed to the literal wording of a textbook.

    Attributes
    ----------
    thresholds : ndarray of shape (n_nodes,), dtype float64
        The printed thresholds, which route the training rows as the tree's own do.
    threshold_gaps : ndarray of shape (n_nodes, 2), dtype float64
        The `ThresholdGap` around each of them, in the whole column.
    integer_ranges : dict of int to (float, float)
        The minimum and maximum of each integer column.
    rule_order : RuleOrder
    """

    thresholds: np.ndarray
    threshold_gaps: np.ndarray
    integer_ranges: dict[int, tuple[float, float]]
    rule_order: RuleOrder


def store_rule_order(rule_order: RuleOrder, tree: Tree, nodes: Iterable[int]) -> StoredRuleOrder:
    """Evaluate `rule_order` for the rules of `nodes`."""
    splits = tree.splits
    stored = StoredRuleOrder(rule_nodes={}, common_codes={})
    for node in nodes:
        stored.rule_nodes[node] = rule_order.get_rule_nodes(node)
        ancestors = np.array(tree.get_path(node)[:-1], int)
        for column in set(splits.feature[ancestors[splits.n_categories[ancestors] > 0]].tolist()):
            for key in ((node, column), (0, column)):
                stored.common_codes[key] = rule_order.get_common_codes(*key)
    return stored


def select_largest_nodes(tree: Tree, is_candidate: np.ndarray, max_count: int) -> list[int]:
    """Return up to `max_count` of the non-empty candidates with the most rows, in preorder."""
    nodes = np.flatnonzero(is_candidate & (tree.weight > 0))
    nodes = nodes[np.argsort(-tree.row_counts[nodes], kind="stable")[:max_count]]
    return [int(node) for node in nodes[np.argsort(tree.preorder_index[nodes])]]
