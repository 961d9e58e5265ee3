"""Simplification of a tree's rules, by comparing their conditions with the training rows."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from operator import and_, attrgetter
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache, cachedmethod

from ..core.data.dataset import Features
from ..core.tree.predict import find_leaf_indices
from ..core.tree.structure import Tree
from ..formatting.thresholds import find_integer_range
from .node_rows import NodeRows
from .rounding import find_round_thresholds
from .rules import RuleExtractor
from .training_metadata import TrainingMetadata, compute_column_gaps
from .wording import StoredRuleOrder, Wording, select_largest_nodes

#: The order of a rule's conditions is estimated from about this many rows.
_MAX_ORDERING_ROWS = 20_000
#: The sizes of the caches: values of contiguous columns, and evaluated branches.
_MAX_CACHED_VALUES = 32_000_000
_MAX_CACHED_BRANCHES = 256
#: Simplifying a rule reads every row for each branch of its path. So only the rules of the largest
#: nodes are simplified: within these limits on rules, on rules times rows, and on path length.
_MAX_RULES = 5_000
_MAX_WORK = 2_000_000_000
_MAX_DEPTH = _MAX_CACHED_BRANCHES // 4


def select_simplified_nodes(tree: Tree, row_count: int) -> list[int]:
    """Return the nodes whose rules are simplified on `row_count` rows, in preorder."""
    max_count = min(_MAX_RULES, _MAX_WORK // max(row_count, 1))
    return select_largest_nodes(tree, tree.depth <= _MAX_DEPTH, max_count)


def simplify_wording(
    extractor: RuleExtractor, features: Features, is_sample: bool = False
) -> TrainingMetadata:
    """Return the metadata of `extractor`, extended for round thresholds and short rules.

    Parameters
    ----------
    extractor : RuleExtractor
        Has the literal wording.
    features : Features
        The training rows.
    is_sample : bool, default=False
        Whether the tree describes more rows than `features`. Then no threshold is moved and no
        condition is dropped, since either could change the rows that a rule selects.

    Returns
    -------
    TrainingMetadata
    """
    tree = extractor.tree
    if not is_sample:
        thresholds = find_round_thresholds(tree, features, extractor.attributes)
        return add_wording(extractor, features, thresholds)
    metadata = add_wording(extractor, features, tree.splits.threshold, tree.get_path)
    assert metadata.wording is not None
    wording = metadata.wording._replace(
        threshold_gaps=TrainingMetadata.create_default(tree, 0).threshold_gaps,
        integer_ranges=dict.fromkeys(metadata.wording.integer_ranges, (-math.inf, math.inf)),
    )
    return replace(metadata, wording=wording)


def add_wording(
    extractor: RuleExtractor,
    features: Features,
    thresholds: np.ndarray,
    get_required_nodes: Callable[[int], Collection[int]] = lambda _node: (),
) -> TrainingMetadata:
    """Return the metadata of `extractor` with a `Wording` that prints `thresholds`.

    `get_required_nodes` gives the nodes of a path whose branches its rule must keep.
    """
    tree = extractor.tree
    metadata = extractor.training_metadata
    integer_ranges = {}
    for column in np.unique(tree.splits.feature[np.isfinite(thresholds)]).tolist():
        if extremes := find_integer_range(
            extractor.attributes[column], features.get_column(column)
        ):
            integer_ranges[column] = extremes
    gaps = metadata.threshold_gaps
    if not np.array_equal(thresholds, tree.splits.threshold, equal_nan=True):
        gaps = compute_column_gaps(tree, thresholds, features)
    wording = Wording(
        thresholds=thresholds,
        threshold_gaps=gaps,
        integer_ranges=integer_ranges,
        rule_order=StoredRuleOrder(rule_nodes={}, common_codes={}),
    )
    path_extractor = RuleExtractor(tree, extractor.domain, replace(metadata, wording=wording))
    simplifier = _PathSimplifier(path_extractor, features, get_required_nodes)
    return replace(metadata, wording=wording._replace(rule_order=simplifier))


class _BranchRows(NamedTuple):
    """The rows that satisfy the condition of a branch, regardless of the branches above it."""

    bitset: int
    match_count: int
    sample_mask: np.ndarray


def _cache_in(attribute_name: str) -> Any:
    return cachedmethod(attrgetter(attribute_name), lock=attrgetter("_lock"))


class _PathSimplifier:
    """A `RuleOrder` that is computed on demand. It runs no kernel, so any thread may use it."""

    def __init__(
        self,
        extractor: RuleExtractor,
        features: Features,
        get_required_nodes: Callable[[int], Collection[int]],
    ) -> None:
        self._extractor = extractor
        self._tree = extractor.tree
        self._features = features
        self._get_required_nodes = get_required_nodes
        self._simplified_nodes = frozenset(select_simplified_nodes(self._tree, features.n_rows))
        self._stride = max(features.n_rows // _MAX_ORDERING_ROWS, 1)
        leaves = find_leaf_indices(self._tree, features)
        self._node_rows = NodeRows(self._tree, leaves)
        self._sample_leaves = leaves[:: self._stride].copy()
        self._sample_values: dict[Any, np.ndarray] = {}
        self._lock = Lock()
        max_columns = max(_MAX_CACHED_VALUES // max(features.n_rows, 1), 1)
        self._columns: LRUCache[Any, np.ndarray] = LRUCache(max_columns)
        self._branches: LRUCache[Any, _BranchRows] = LRUCache(_MAX_CACHED_BRANCHES)
        self._effects: LRUCache[Any, float] = LRUCache(_MAX_CACHED_BRANCHES)
        self._rule_nodes: dict[Any, list[int]] = {}
        self._common_codes: dict[Any, list[int]] = {}

    @_cache_in("_rule_nodes")
    def get_rule_nodes(self, node: int) -> list[int]:
        if node not in self._simplified_nodes:
            return []
        nodes = self._tree.get_path(node)[1:]
        nodes = self._drop_redundant_nodes(nodes, self._get_required_nodes(node))
        return self._sort_by_effect(nodes, node)

    @_cache_in("_common_codes")
    def get_common_codes(self, node: int, column: int) -> list[int]:
        values = self._get_column(column)[self._node_rows.get_row_indices(node)]
        counts = np.bincount(values[~np.isnan(values)].astype(int))
        codes: list[int] = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
        return codes

    def _get_column_index(self, node: int) -> int:
        return int(self._tree.splits.feature.item(self._tree.parent.item(node)))

    @_cache_in("_columns")
    def _get_column(self, column: int) -> np.ndarray:
        return np.ascontiguousarray(self._features.get_column(column))

    @_cache_in("_branches")
    def _evaluate_branch(self, node: int) -> _BranchRows:
        values = self._get_column(self._get_column_index(node))
        mask = self._extractor.get_row_condition(node).match_values(values)
        return _BranchRows(
            bitset=int.from_bytes(np.packbits(mask).tobytes()),
            match_count=int(np.count_nonzero(mask)),
            sample_mask=mask[:: self._stride].copy(),
        )

    def _drop_redundant_nodes(self, nodes: list[int], required_nodes: Collection[int]) -> list[int]:
        """Return a minimal subset of a path that selects the same rows, in the path's order."""
        branches = {node: self._evaluate_branch(node) for node in nodes}
        kept_nodes = [node for node in nodes if node in required_nodes]
        # -1 has every bit set.
        kept_rows = reduce(and_, (branches[node].bitset for node in kept_nodes), -1)
        # The branches that exclude the fewest rows are tried first.
        candidates = [node for node in nodes if node not in required_nodes]
        candidates.sort(key=lambda node: -branches[node].match_count)
        bitsets = [branches[node].bitset for node in candidates]
        later_bitsets = list(accumulate(reversed(bitsets), and_, initial=-1))
        selected_rows = kept_rows & later_bitsets.pop()
        for node, bitset in zip(candidates, bitsets, strict=True):
            if kept_rows & later_bitsets.pop() != selected_rows:
                kept_rows &= bitset
                kept_nodes.append(node)
        return sorted(kept_nodes)

    def _sort_by_effect(self, nodes: Sequence[int], end_node: int) -> list[int]:
        """Sort the columns by how far each alone moves the rate or mean towards `end_node`'s."""
        tree = self._tree
        class_index = None
        sign = 1
        if self._extractor.is_regression:
            means = self._extractor.node_means
            sign = 1 if means[end_node] >= means[0] else -1
        else:
            rates = tree.get_class_counts(end_node) / tree.weight[end_node]
            class_index = int(np.argmax(rates - tree.get_class_counts(0) / tree.weight[0]))
        nodes_by_column = defaultdict(list)
        for node in nodes:
            nodes_by_column[self._get_column_index(node)].append(node)
        groups = sorted(
            nodes_by_column.values(),
            key=lambda group: -self._compute_effect(tuple(group), class_index, sign),
        )
        return [node for group in groups for node in group]

    @_cache_in("_effects")
    def _compute_effect(self, nodes: tuple[int, ...], class_index: int | None, sign: int) -> float:
        """Return `sign` times the rate or mean of the sampled rows in the branches into `nodes`."""
        mask = reduce(and_, (self._evaluate_branch(node).sample_mask for node in nodes))
        count = np.count_nonzero(mask)
        if not count:
            return -math.inf
        return sign * float((self._get_sample_values(class_index) * mask).sum() / count)

    @_cache_in("_sample_values")
    def _get_sample_values(self, class_index: int | None) -> np.ndarray:
        """Return the rate of `class_index`, or the scaled mean, in each sampled row's leaf."""
        tree = self._tree
        if class_index is None:
            # Dividing first keeps a sum of huge values finite.
            values = np.nan_to_num(self._extractor.node_means[self._sample_leaves])
            return values / len(values)
        rates = tree.get_counts_for_class(class_index) / np.where(tree.weight > 0, tree.weight, 1)
        return rates[self._sample_leaves]


def match_printed_rule(
    extractor: RuleExtractor, node: int, features: Features, row_indices: np.ndarray
) -> np.ndarray:
    """Return whether the printed numbers of the rule of `node` hold for each row that stops there.

    They do not if a new row lies between a printed threshold and the model's, or has a value that
    an integer column did not have.
    """
    is_match = np.ones(len(row_indices), bool)
    for condition in extractor.get_path_conditions(node):
        if condition.variable.is_continuous:
            values = features.get_column(extractor.domain.index(condition.variable))[row_indices]
            is_true = condition.match_values(values)
            if condition.integer_extremes:
                minimum, maximum = condition.integer_extremes
                is_true &= values == (minimum if minimum == maximum else np.floor(values))
            is_match &= is_true | np.isnan(values)
    return is_match


def find_rows_outside_wording(
    extractor: RuleExtractor, features: Features, node_indices: np.ndarray
) -> np.ndarray:
    """Return a mask of the rows that fail `match_printed_rule` at their entry in `node_indices`."""
    is_outside = np.zeros(features.n_rows, bool)
    rows = np.flatnonzero(_find_rows_with_new_values(extractor, features))
    if len(rows):
        rows = rows[np.argsort(node_indices[rows])]
        nodes, starts = np.unique(node_indices[rows], return_index=True)
        for node, group in zip(nodes.tolist(), np.split(rows, starts[1:]), strict=True):
            is_outside[group] = ~match_printed_rule(extractor, node, features, group)
    return is_outside


def _find_rows_with_new_values(extractor: RuleExtractor, features: Features) -> np.ndarray:
    """Return a mask of the rows with a value in a threshold's gap or not in an integer range."""
    splits = extractor.tree.splits
    wording = extractor.training_metadata.wording
    is_new = np.zeros(features.n_rows, bool)
    if wording is None:
        return is_new
    for column, (minimum, maximum) in wording.integer_ranges.items():
        values = features.get_column(column)
        is_new |= (values < minimum) | (values > maximum) | (values > np.floor(values))
    has_threshold = np.isfinite(splits.threshold)
    for column in np.unique(splits.feature[has_threshold]).tolist():
        nodes = has_threshold & (splits.feature == column)
        # Each gap is extended to the model's own threshold.
        lows, highs = wording.threshold_gaps[nodes].T
        lows = np.sort(np.minimum(lows, splits.threshold[nodes]))
        highs = np.sort(np.maximum(highs, np.nextafter(splits.threshold[nodes], np.inf)))
        values = features.get_column(column)
        is_new |= np.searchsorted(lows, values) > np.searchsorted(highs, values, "right")
    return is_new
