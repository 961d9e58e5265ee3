"""Level-wise construction of a graph of trees, with several candidate splits per node.

The graph always holds the greedy tree. Every other split competes for a fixed amount of work per
level, so a small table is searched widely and a large one costs little more than a greedy tree.
"""

import heapq
from bisect import bisect
from itertools import count
from typing import NamedTuple

import numpy as np

from ...runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..structure import NodeStatus
from .description_length import TIE_TOLERANCE_BITS, WEIGHT, compute_leaf_bits
from .frontier import GraphEdges
from .lookahead import find_split_pair
from .nodes import EncodedSplits, Nodes
from .scanner import Scan, SplitScanner

#: The number of columns that a node may try, at each of the first levels. Later levels try one.
BEAM_WIDTHS = (3, 2, 2)
#: The work per level, as in `scanner`, of the splits that are not part of the greedy tree.
LEVEL_BUDGET = 1_500_000
#: For classes, such splits hardly improve the best tree of a large dataset, but much improve its
#: smaller trees. So the first search is narrow, and a wide one runs when those are needed.
NARROW_LEVEL_BUDGET = 250_000
WIDE_LEVEL_BUDGET = 4_000_000
#: Those splits are taken in the order of their net gain times their node's priority. A child's
#: priority is its parent's, times this factor for each split that the parent ranks higher.
PRIORITY_DECAY = 0.7
#: This many levels search for a pair of splits: at the root, and below it at the node with the
#: most data bits among those without a split of positive net gain.
LOOKAHEAD_LEVELS = 3
#: A node is not expanded if its cumulative loss exceeds this many bits, about the cost of a split.
MAX_CUMULATIVE_LOSS = 8.0


def concatenate_records[Record: (EncodedSplits, GraphEdges)](records: list[Record]) -> Record:
    """Concatenate named tuples of arrays field by field."""
    record_type = type(records[0])
    return record_type._make([np.concatenate(arrays) for arrays in zip(*records, strict=True)])


class _Level(NamedTuple):
    """A set of nodes that are expanded together. Every array has shape (n_nodes,)."""

    nodes: Nodes
    node_ids: np.ndarray  # the indices in the entire graph
    depth: np.ndarray
    data_bits: np.ndarray
    status: np.ndarray
    cumulative_loss: np.ndarray  # the bits that the ancestors' splits have lost and not recovered
    priority: np.ndarray  # 1 in the greedy tree, and 0 if another node has the same rows


class _Candidates(NamedTuple):
    """The splits that a level tries. Every array has shape (n_splits,)."""

    splits: EncodedSplits
    priority: np.ndarray  # of the children
    is_paired: np.ndarray  # if True, the children start with a cumulative loss of 0


class _Extension(NamedTuple):
    """A split that can be added to a leaf."""

    loss: float  # the negated net gain
    split_index: int
    children: list[int]


class SearchGraph:
    """Every node and split that the search has evaluated. Node 0 is the root.

    Parameters
    ----------
    scanner : SplitScanner
        The data and the cost parameters.
    root : Nodes
        One node.
    root_scan : Scan
        The scan of `root`.
    depth, max_depth : int
        The depth of the root, and the maximum depth of a leaf.
    level_budget : int
        As `LEVEL_BUDGET`.
    """

    def __init__(
        self,
        scanner: SplitScanner,
        root: Nodes,
        root_scan: Scan,
        depth: int,
        max_depth: int,
        level_budget: int,
    ) -> None:
        self.scanner = scanner
        #: Whether the search has left out a split for lack of budget.
        self.has_exceeded_budget = False
        self._level_budget = level_budget
        self._root_scan = root_scan
        self._max_depth = max_depth
        self._levels: list[_Level] = []
        self._level_offsets = [0]
        # Empty records, so that there is always something to concatenate.
        empty = np.empty(0, np.int64)
        self._level_splits = [scanner.select_splits(root_scan, empty, empty)]
        self._level_edges = [GraphEdges(node=empty, left=empty, right=empty, cost=np.empty(0))]
        self._add_nodes(root, np.array([depth])).priority.fill(1)

    @property
    def sums(self) -> np.ndarray:
        """The sums of each node, shape (n_nodes, n_sums)."""
        return np.concatenate([level.nodes.sums for level in self._levels])

    @property
    def data_bits(self) -> np.ndarray:
        """The data bits of each node as a leaf."""
        return np.concatenate([level.data_bits for level in self._levels])

    @property
    def status(self) -> np.ndarray:
        """The `NodeStatus` of each node as a leaf. Only `NO_MDL_GAIN` nodes can be expanded."""
        return np.concatenate([level.status for level in self._levels])

    @property
    def splits(self) -> EncodedSplits:
        return concatenate_records(self._level_splits)

    @property
    def edges(self) -> GraphEdges:
        return concatenate_records(self._level_edges)

    def run_search(
        self, is_sampled: np.ndarray | None, progress: ProgressCallback = ignore_progress
    ) -> None:
        """Expand the nodes whose subtrees could have a positive net gain.

        `is_sampled` masks the rows on which a large node looks for pairs of splits. If it is None,
        only the greedy tree is grown.
        """
        scanner = self.scanner
        min_split_cost = scanner.leaf_bits + scanner.column_bits.min()
        level = self._levels[0]
        scan = self._root_scan
        parents = None
        for step in range(self._max_depth):
            # The final depth is unknown, so each level counts as 20% of the remaining work.
            fraction = 1 - 0.8**step
            level_progress = scale_progress(progress, fraction, fraction)
            is_expanded = (
                (level.data_bits > min_split_cost)
                & (level.cumulative_loss <= MAX_CUMULATIVE_LOSS)
                & (level.status == NodeStatus.NO_MDL_GAIN)
            )
            if not is_expanded.any():
                break
            if parents is not None:
                scan = scanner.scan_nodes(level.nodes, is_expanded, parents, level_progress)
            net_gains = scanner.compute_net_gains(scan)
            level.status[is_expanded & np.isinf(net_gains).all(axis=1)] = NodeStatus.NO_VALID_SPLIT
            is_wide = is_sampled is not None and step < len(BEAM_WIDTHS)
            width = BEAM_WIDTHS[step] if is_wide else 1
            candidates = self._select_candidates(level, scan, net_gains, width)
            if is_sampled is not None and step < LOOKAHEAD_LEVELS:
                is_stalled = is_expanded & (net_gains.max(axis=1, initial=0) <= scanner.leaf_bits)
                is_eligible = is_stalled if step else is_expanded
                if is_eligible.any():
                    node = int(np.where(is_eligible, level.data_bits.round(6), -1).argmax())
                    candidates = self._add_split_pair(
                        candidates, level, scan, node, is_sampled, level_progress
                    )
            parents = scan, candidates.splits.node
            level = self._add_splits(level, candidates, level_progress)

    def compute_residuals(self, leaves: np.ndarray) -> np.ndarray:
        """Return each row's numeric target minus the mean of its leaf, one of `leaves`."""
        target = self.scanner.target
        residuals = target.target_values.copy()
        for leaf in leaves.tolist():
            rows = self._get_rows(leaf)
            weights = target.weights[rows]
            residuals[rows] -= (residuals[rows] * weights).sum() / weights.sum()
        return residuals

    def extend_leaves(
        self, leaves: np.ndarray, n_splits: int, progress: ProgressCallback
    ) -> list[int]:
        """Grow `leaves` best first by `n_splits` splits, even if their net gain is negative.

        Returns the indices of the splits, in the order of growth. There are fewer than `n_splits`
        only if no leaf can be split.
        """
        split_indices: list[int] = []
        heap: list[tuple[float, int, _Extension]] = []
        counter = count()  # Ties go to the older leaf, however the splits were batched.
        # Children are split ahead of need, so that few batches are scanned.
        prefetched: dict[int, _Extension | None] = {}
        new_leaves = leaves.tolist()
        while len(split_indices) < n_splits:
            if any(leaf not in prefetched for leaf in new_leaves):
                upcoming = heapq.nsmallest(n_splits - len(split_indices) - 1, heap)
                batch = new_leaves + [child for *_, entry in upcoming for child in entry.children]
                batch = [leaf for leaf in batch if leaf not in prefetched]
                prefetched |= self._split_leaves(np.array(batch), progress)
            for leaf in new_leaves:
                if extension := prefetched[leaf]:
                    heapq.heappush(heap, (extension.loss, next(counter), extension))
            if not heap:
                break
            *_, extension = heapq.heappop(heap)
            split_indices.append(extension.split_index)
            new_leaves = extension.children
        return split_indices

    def _split_leaves(
        self, leaves: np.ndarray, progress: ProgressCallback
    ) -> dict[int, _Extension | None]:
        """Add the best split of each of `leaves` to the graph. A leaf without one maps to None."""
        extensions: dict[int, _Extension | None] = dict.fromkeys(leaves.tolist())
        leaves = leaves[self.status[leaves] == NodeStatus.NO_MDL_GAIN]
        if not len(leaves):
            return extensions
        level = _Level(
            nodes=self.scanner.create_nodes([self._get_rows(leaf) for leaf in leaves.tolist()]),
            node_ids=leaves,
            depth=np.concatenate([level.depth for level in self._levels])[leaves],
            data_bits=self.data_bits[leaves],
            status=self.status[leaves],
            cumulative_loss=np.zeros(len(leaves)),
            priority=np.ones(len(leaves)),
        )
        scan = self.scanner.scan_nodes(level.nodes, progress=progress)
        net_gains = self.scanner.compute_net_gains(scan)
        candidates = self._select_candidates(level, scan, net_gains, width=1)
        first_index = sum(len(edges.node) for edges in self._level_edges)
        child_ids = self._add_splits(level, candidates, progress).node_ids.reshape(-1, 2)
        for i, node in enumerate(candidates.splits.node.tolist()):
            extensions[int(leaves[node])] = _Extension(
                loss=-float(net_gains[node].max()),
                split_index=first_index + i,
                children=child_ids[i].tolist(),
            )
        return extensions

    def _get_rows(self, node_id: int) -> np.ndarray:
        level_index = bisect(self._level_offsets, node_id) - 1
        return self._levels[level_index].nodes.get_rows(node_id - self._level_offsets[level_index])

    def _select_candidates(
        self, level: _Level, scan: Scan, net_gains: np.ndarray, width: int
    ) -> _Candidates:
        """Return those of each node's `width` best splits that fit in the level budget."""
        if width > 1 or not net_gains.size:
            best_columns = np.argsort(-net_gains, axis=1, kind="stable")[:, :width]
        else:
            best_columns = net_gains.argmax(axis=1, keepdims=True)
        best_gains = net_gains[np.arange(len(net_gains))[:, None], best_columns]
        nodes, ranks = np.isfinite(best_gains).nonzero()
        priority = level.priority[nodes] * PRIORITY_DECAY**ranks
        is_optional = priority < 1
        if is_optional.any():
            n_rows = (level.nodes.stop - level.nodes.start)[nodes]
            costs = self.scanner.estimate_split_costs(n_rows)
            order = np.argsort(-priority * best_gains[nodes, ranks], kind="stable")
            is_optional[order] &= (costs * is_optional)[order].cumsum() > self._level_budget
            self.has_exceeded_budget |= bool(is_optional.any())
            nodes = nodes[~is_optional]
            ranks = ranks[~is_optional]
            priority = priority[~is_optional]
        return _Candidates(
            splits=self.scanner.select_splits(scan, nodes, best_columns[nodes, ranks]),
            priority=priority,
            is_paired=np.zeros(len(nodes), bool),
        )

    def _add_split_pair(
        self,
        candidates: _Candidates,
        level: _Level,
        scan: Scan,
        node: int,
        is_sampled: np.ndarray,
        progress: ProgressCallback,
    ) -> _Candidates:
        """Return `candidates` with the splits that `find_split_pair` finds for `node`."""
        rows = level.nodes.get_rows(node)
        sample_rows = rows[is_sampled[rows]]
        if not len(sample_rows):
            return candidates
        pair = find_split_pair(self.scanner, level.nodes, scan, node, sample_rows, progress)
        if pair is None or not pair.splits:
            return candidates
        priority = np.full(len(pair.splits), level.priority[node] * PRIORITY_DECAY)
        # A strong interaction is followed to the end, as the greedy split is.
        if pair.synergy > scan.splits.gain_bits[node].max():
            priority[-1] = level.priority[node]
        return _Candidates(
            splits=concatenate_records([candidates.splits, *pair.splits]),
            priority=np.append(candidates.priority, priority),
            is_paired=np.append(candidates.is_paired, np.ones(len(priority), bool)),
        )

    def _add_splits(
        self, level: _Level, candidates: _Candidates, progress: ProgressCallback
    ) -> _Level:
        """Add `candidates`, and return their children.

        Of several children with the same rows, the first stands for all.
        """
        splits = candidates.splits
        children = self.scanner.partition_nodes(level.nodes, splits, progress)
        parent_depth = level.depth[splits.node]
        child_level = self._add_nodes(children, parent_depth.repeat(2) + 1)
        _, first_indices, inverse = np.unique(children.keys, return_index=True, return_inverse=True)
        representatives = first_indices[inverse]

        cost = self.scanner.compute_split_costs(splits, children, parent_depth == 0)
        total_cost = cost.total
        child_bits = child_level.data_bits
        gain_bits = level.data_bits[splits.node] - child_bits[::2] - child_bits[1::2]
        loss = level.cumulative_loss[splits.node] + total_cost - cost.null_penalty - gain_bits
        loss = np.maximum(loss, 0) * ~candidates.is_paired
        child_level.cumulative_loss.fill(np.inf)
        np.minimum.at(child_level.cumulative_loss, representatives, loss.repeat(2))
        np.maximum.at(child_level.priority, representatives, candidates.priority.repeat(2))

        child_ids = child_level.node_ids[representatives]
        self._level_splits.append(splits)
        self._level_edges.append(
            GraphEdges(
                node=level.node_ids[splits.node],
                left=child_ids[::2],
                right=child_ids[1::2],
                cost=total_cost,
            )
        )
        return child_level

    def _add_nodes(self, nodes: Nodes, depth: np.ndarray) -> _Level:
        n_nodes = len(depth)
        weight = nodes.sums[:, WEIGHT]
        data_bits = compute_leaf_bits(self.scanner.target, nodes.sums)
        # Later assignments take precedence.
        status = np.full(n_nodes, NodeStatus.NO_MDL_GAIN, np.int8)
        status[data_bits <= TIE_TOLERANCE_BITS] = NodeStatus.NO_GAIN
        status[depth >= self._max_depth] = NodeStatus.MAX_DEPTH
        status[weight < 2 * self.scanner.target.min_leaf * (1 - 1e-9)] = NodeStatus.MIN_SAMPLES
        status[weight == 0] = NodeStatus.EMPTY
        first_id = self._level_offsets[-1]
        level = _Level(
            nodes=nodes,
            node_ids=np.arange(first_id, first_id + n_nodes),
            depth=depth,
            data_bits=data_bits,
            status=status,
            cumulative_loss=np.zeros(n_nodes),
            priority=np.zeros(n_nodes),
        )
        self._level_offsets.append(first_id + n_nodes)
        self._levels.append(level)
        return level
