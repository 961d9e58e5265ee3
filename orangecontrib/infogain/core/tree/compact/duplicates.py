"""The size path of a dataset whose duplicate rows count once as evidence.

Counting them once decides how many leaves the data supports. But a tree that must be much smaller
is far from that limit, and serves best if it describes the rows as they occur: a segment of a
thousand bookings matters even if they were made by fifty groups.
"""

from collections.abc import Callable
from dataclasses import replace

from ...data.dataset import Dataset
from ...runtime.parallel import ProgressCallback, ignore_progress
from ..predict import find_terminal_nodes
from ..size_path import SizePath
from ..structure import Tree
from ..summary import compute_node_statistics

#: Trees of up to this fraction of the best size are fitted to every row.
MAX_SIZE_FRACTION = 1 / 2


class DuplicateRowsPath:
    """A size path whose small trees are fitted to every row, and the others to the distinct rows.

    Parameters
    ----------
    distinct_path : SizePath
        The result of fitting `distinct_dataset`.
    distinct_dataset : Dataset
        The dataset without its duplicate rows. Every tree has its statistics.
    fit_all_rows : callable
        Takes a progress callback, and returns the size path of every row. It is called on demand.
    """

    def __init__(
        self,
        distinct_path: SizePath,
        distinct_dataset: Dataset,
        fit_all_rows: Callable[[ProgressCallback], SizePath],
    ) -> None:
        self.best_size = distinct_path.best_size
        self.max_size = distinct_path.max_size
        self._distinct_path = distinct_path
        self._distinct_dataset = distinct_dataset
        self._fit_all_rows = fit_all_rows
        self._all_rows_path: SizePath | None = None

    def counts_all_rows(self, n_leaves: int) -> bool:
        """Return whether the tree with `n_leaves` leaves is fitted to every row."""
        return 1 < n_leaves <= MAX_SIZE_FRACTION * self.best_size

    def get_all_rows_path(self, progress: ProgressCallback = ignore_progress) -> SizePath:
        """Return the size path of every row, which is fitted on first use."""
        if self._all_rows_path is None:
            self._all_rows_path = self._fit_all_rows(progress)
        return self._all_rows_path

    def build_tree(self, n_leaves: int) -> Tree:
        """Return the best tree with at most `n_leaves` leaves."""
        if not self.counts_all_rows(n_leaves) or self.get_all_rows_path().max_size < n_leaves:
            return self._distinct_path.build_tree(n_leaves)
        tree = self.get_all_rows_path().build_tree(n_leaves)
        dataset = self._distinct_dataset
        leaves = dataset.select_active_rows(find_terminal_nodes(tree, dataset.features))
        statistics = compute_node_statistics(tree, dataset, dataset.row_indices, leaves)
        return replace(tree, statistics=statistics)
