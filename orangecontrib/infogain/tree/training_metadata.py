"""The summary of the training rows that a model needs in order to print its conditions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..core.data.dataset import Features
from ..core.tree.structure import Tree
from ..formatting.thresholds import ThresholdGap, compute_threshold_gaps
from .wording import Wording


@dataclass(frozen=True, eq=False)
class TrainingMetadata:
    """The properties of the training rows that determine the text of conditions.

    Attributes
    ----------
    threshold_gaps : ndarray of shape (n_nodes, 2), dtype float64
        The `ThresholdGap` around each node's threshold; NaN if the node has no threshold.
    has_missing_values : ndarray of shape (n_columns,), dtype bool
        Whether each column had missing values. Valid only for columns that the tree splits on.
    wording : Wording or None
        None gives the literal wording: whole paths, with the model's own thresholds.
    """

    threshold_gaps: np.ndarray
    has_missing_values: np.ndarray
    wording: Wording | None = None

    @classmethod
    def from_features(cls, tree: Tree, features: Features) -> Self:
        """Compute the metadata of `tree` from its training `features`."""
        has_missing_values = np.zeros(features.n_columns, bool)
        for column in np.unique(tree.splits.feature[~tree.is_leaf]).tolist():
            has_missing_values[column] = np.isnan(features.get_column(column)).any()
        return cls(
            threshold_gaps=compute_column_gaps(tree, tree.splits.threshold, features),
            has_missing_values=has_missing_values,
        )

    @classmethod
    def create_default(cls, tree: Tree, n_columns: int) -> Self:
        """Return the metadata for a tree whose training rows are unavailable.

        Thresholds are then printed in full, and every column is assumed to have had missing values.
        """
        gap = ThresholdGap.from_rounding_error(tree.splits.threshold)
        return cls(
            threshold_gaps=np.column_stack([gap.low, gap.high]),
            has_missing_values=np.ones(n_columns, bool),
        )

    def get_threshold_gap(self, node: int) -> ThresholdGap:
        """Return the training values on either side of the threshold of `node`."""
        low, high = self.threshold_gaps[node].tolist()
        return ThresholdGap(low=low, high=high)


def compute_column_gaps(tree: Tree, thresholds: np.ndarray, features: Features) -> np.ndarray:
    """Return the gap, in all rows, around each node's entry in `thresholds`; NaN if it has none."""
    gaps = np.full((len(tree), 2), np.nan)
    threshold_nodes = np.flatnonzero(np.isfinite(thresholds))
    columns = tree.splits.feature[threshold_nodes]
    for column in np.unique(columns).tolist():
        nodes = threshold_nodes[columns == column]
        gaps[nodes] = compute_threshold_gaps(thresholds[nodes], features.get_column(column))
    return gaps
