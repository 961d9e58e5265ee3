"""Dispatch of a tree method to the grower that implements it."""

from dataclasses import replace

from ..core.data.dataset import Dataset
from ..core.data.units import Units, weight_by_evidence
from ..core.errors import DataError
from ..core.runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..core.tree.compact.duplicates import DuplicateRowsPath
from ..core.tree.compact.grower import CompactGrower
from ..core.tree.edit import TreeGrower
from ..core.tree.greedy.grower import GreedyGrower
from ..core.tree.methods import SearchStrategy, TreeParams
from ..core.tree.size_path import SizePath


def fit_tree(
    dataset: Dataset,
    units: Units | None,
    tree_params: TreeParams,
    progress: ProgressCallback = ignore_progress,
) -> tuple[TreeGrower, SizePath]:
    """Fit the trees of every size. Also return the grower, which explaining and editing use."""
    method = tree_params.method
    if dataset.target_values is not None and not method.supports_regression:
        raise DataError(
            f"{method.name} predicts only classes, and the target is a number. Choose another "
            "method, or turn the target into ranges with the Discretize widget."
        )
    evidence = weight_by_evidence(dataset, units) if method.counts_units else dataset
    if method.search_strategy is SearchStrategy.GREEDY:
        grower = GreedyGrower(evidence, tree_params)
        return grower, grower.fit_size_path(progress=progress)
    if units is None or not units.are_duplicates:
        return _fit_compact(evidence, tree_params, progress)

    compact_grower, distinct_path = _fit_compact(
        evidence, tree_params, scale_progress(progress, 0, 0.5)
    )
    all_rows_params = replace(tree_params, leaves=None, extend_size_path=False)
    size_path = DuplicateRowsPath(
        distinct_path,
        evidence,
        lambda callback: _fit_compact(dataset, all_rows_params, callback)[1],
    )
    n_leaves = tree_params.select_leaf_count(size_path.best_size, size_path.max_size)
    # A fit that will be needed is made now, while it can be canceled.
    if size_path.counts_all_rows(2 if tree_params.extend_size_path else n_leaves):
        size_path.get_all_rows_path(scale_progress(progress, 0.5, 1))
    return compact_grower, size_path


def _fit_compact(
    dataset: Dataset, tree_params: TreeParams, progress: ProgressCallback
) -> tuple[CompactGrower, SizePath]:
    grower = CompactGrower(dataset, tree_params, scale_progress(progress, 0, 0.4))
    return grower, grower.fit_size_path(progress=scale_progress(progress, 0.4, 1))
