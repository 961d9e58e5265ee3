"""The rules of Weka's J48 that depend on the entire dataset rather than on one node."""

from dataclasses import replace

import numpy as np

from ...data.dataset import Dataset
from ...data.presort import split_column_blocks
from ...runtime.parallel import map_parallel
from ...runtime.ragged import reduce_segments
from ...stats.measures import WEKA_EPSILON
from ..structure import Tree

#: J48 places a threshold only between values that differ by more than this.
J48_MIN_GAP = 1e-5
#: The gap is not enforced in a column with a smaller range, where it could forbid every threshold.
_MIN_RANGE_FOR_GAP = 100 * J48_MIN_GAP


def find_high_cardinality_columns(dataset: Dataset) -> np.ndarray:
    """Return a mask of the columns with so many values that they would distort the mean gain.

    The mask is all False if it would cover every non-excluded column.
    """
    has_many_values = dataset.features.n_values >= 0.3 * dataset.weights.sum() - WEKA_EPSILON
    return has_many_values & (not has_many_values[~dataset.is_excluded].all())


def compute_min_gaps(dataset: Dataset) -> np.ndarray:
    """Return each column's minimum gap between the values around a threshold; 0 skips the test."""
    features = dataset.features
    numeric_columns = features.is_numeric.nonzero()[0]
    needs_gap = np.zeros(features.n_columns, bool)

    def check_columns(columns: np.ndarray) -> None:
        sorted_values = features.get_sorted_values(columns)
        lower = sorted_values[:, :-1]
        upper = sorted_values[:, 1:]
        has_close_values = ((lower + J48_MIN_GAP >= upper) & (lower < upper)).any(axis=1)
        sorted_values = sorted_values[has_close_values]
        maximum = np.fmax.reduce(sorted_values, axis=1)
        needs_gap[columns[has_close_values]] = _has_wide_range(sorted_values[:, 0], maximum)

    if features.is_sparse:
        csc = features.csc_matrix
        implicit_zero = np.where(np.diff(csc.indptr) < features.n_rows, 0.0, np.nan)
        # fmin and fmax ignore NaN without a warning.
        minimum = np.fmin(reduce_segments(np.fmin, csc.data, csc.indptr), implicit_zero)
        maximum = np.fmax(reduce_segments(np.fmax, csc.data, csc.indptr), implicit_zero)
        needs_gap = _has_wide_range(minimum, maximum)
    elif len(numeric_columns):
        map_parallel(check_columns, split_column_blocks(features, numeric_columns))
    return needs_gap * J48_MIN_GAP


def _has_wide_range(minimum: np.ndarray, maximum: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return maximum - minimum >= _MIN_RANGE_FOR_GAP


def snap_thresholds_to_data(tree: Tree, dataset: Dataset) -> Tree:
    """Lower each threshold to the largest value in `dataset` that does not exceed it."""
    features = dataset.features
    threshold_nodes = (~np.isnan(tree.splits.threshold)).nonzero()[0]
    if not len(threshold_nodes):
        return tree
    thresholds = tree.splits.threshold.copy()
    node_columns = tree.splits.feature[threshold_nodes]
    active_rows = slice(None) if dataset.weights.all() else dataset.weights > 0

    def snap_columns(columns: np.ndarray) -> None:
        for column in columns.tolist():
            nodes = threshold_nodes[node_columns == column]
            values = np.sort(features.get_column(column)[active_rows])
            snapped = values[values.searchsorted(thresholds[nodes], "right") - 1]
            thresholds[nodes] = np.where(np.isfinite(snapped), snapped, thresholds[nodes])

    split_columns = np.bincount(node_columns).nonzero()[0]
    map_parallel(snap_columns, split_column_blocks(features, split_columns))
    return replace(tree, splits=tree.splits._replace(threshold=thresholds))
