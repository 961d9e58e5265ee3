"""The result of a Compact search, from which the best tree of any size can be built."""

from collections.abc import Callable
from functools import cached_property

from ...data.dataset import Dataset
from ...runtime.parallel import ProgressCallback, ignore_progress
from ..structure import NodeStatus, Tree
from .decoding import DecodedSplit, SplitDecoder, build_tree
from .description_length import WEIGHT
from .frontier import CostFrontier
from .ranking_loss import select_by_auc
from .search import SearchGraph

#: An extended path covers this many leaves or twice `best_size`, if the data allows.
MIN_PATH_SIZE = 32


class CompactSizePath:
    """A tree of each size.

    The tree of `best_size` has the minimum description length. A smaller one is chosen from the
    widest graph, for classes by its AUC too. A larger one adds splits to it, best first: a tree
    that was rearranged to fit more noise would do worse on new rows.

    Parameters
    ----------
    graph : SearchGraph
        A graph whose search has run.
    dataset : Dataset
        The rows of the graph's root.
    min_path_size : int or None
        As in `TreeParams`. It affects only `max_size`, not the tree of any size. `max_size` is
        smaller if the data allows no more splits.
    search_wider : callable or None
        Returns a graph with more candidate splits. It is called when a smaller tree is first built.
    progress : callable
    """

    def __init__(
        self,
        graph: SearchGraph,
        dataset: Dataset,
        min_path_size: int | None,
        search_wider: Callable[[], SearchGraph] | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> None:
        self._dataset = dataset
        self._search_wider = search_wider
        self._searched_edges = edges = graph.edges
        self._data_bits = graph.data_bits
        self._has_classes = dataset.target_values is None
        self._frontier = CostFrontier.from_edges(edges, self._data_bits)
        self.best_size = self._frontier.best_size
        #: From `best_size` up, the tree with n leaves has the first n - 1 of these splits.
        self._split_indices = self._frontier.get_split_indices(edges, self.best_size)
        if min_path_size is not None:
            n_extra = max(MIN_PATH_SIZE, 2 * self.best_size, min_path_size) - self.best_size
            leaves = edges.get_leaves(self._split_indices)
            self._split_indices += graph.extend_leaves(leaves, n_extra, progress)
        self.max_size = len(self._split_indices) + 1

        binned = graph.scanner.binned
        self._decoder = SplitDecoder(binned, graph.splits)
        self._edges = graph.edges
        self._sums = graph.sums
        self._status = graph.status
        # `build_tree` finds the pure leaves. The others are pure only in a transformed target.
        self._status[self._status == NodeStatus.NO_GAIN] = NodeStatus.NO_MDL_GAIN
        if binned.is_screened or binned.has_merged_values:  # A valid split may have been missed.
            self._status[self._status == NodeStatus.NO_VALID_SPLIT] = NodeStatus.NO_MDL_GAIN

    @cached_property
    def _wider_path(self) -> "CompactSizePath | None":
        if self._search_wider is None:
            return None
        return CompactSizePath(self._search_wider(), self._dataset, None)

    def _select_splits(self, n_leaves: int) -> list[int]:
        if n_leaves >= self.best_size:
            return self._split_indices[: n_leaves - 1]
        edges = self._searched_edges
        split_indices = self._frontier.get_split_indices(edges, n_leaves)
        if not (self._has_classes and split_indices):
            return split_indices
        best_indices = self._split_indices[: self.best_size - 1]
        class_weights = self._sums[: len(self._data_bits), 1:]
        return select_by_auc(edges, self._data_bits, class_weights, split_indices, best_indices)

    def build_tree(self, n_leaves: int) -> Tree:
        """Return the best tree with at most `n_leaves` leaves."""
        if 1 < n_leaves < self.best_size:
            path = self._wider_path
            if path is not None and n_leaves < path.best_size:
                return path.build_tree(n_leaves)
        edges = self._edges
        split_indices = self._select_splits(n_leaves)
        split_by_node = dict(zip(edges.node[split_indices].tolist(), split_indices, strict=True))
        nodes = [0]
        decoded_splits: list[DecodedSplit | None] = []
        for node in nodes:  # `nodes` is a breadth-first queue that grows during the iteration.
            decoded_split = None
            split_index = split_by_node.get(node)
            if split_index is not None:
                children = [int(edges.left[split_index]), int(edges.right[split_index])]
                decoded_split = self._decoder.decode_split(
                    split_index, self._sums[children, WEIGHT]
                )
                nodes += children[::-1] if decoded_split.left_side else children
            decoded_splits.append(decoded_split)
        status = self._status[nodes]
        if n_leaves < self.best_size:
            has_better_subtree = [self._frontier.find_best_size(node) > 1 for node in nodes]
            status[has_better_subtree] = NodeStatus.MAX_LEAVES
        is_split = [node in split_by_node for node in nodes]
        status[is_split] = NodeStatus.SPLIT
        class_weights = self._sums[nodes, 1:] if self._has_classes else None
        return build_tree(self._dataset, decoded_splits, status, class_weights)
