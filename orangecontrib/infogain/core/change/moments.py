"""The sums per group and side from which means and their cluster-robust variances follow."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..data.dataset import Dataset
from ..data.units import Units, compute_variance_weights


class ComparedRows(NamedTuple):
    """The rows of both sides.

    Attributes
    ----------
    dataset : Dataset
        Its `target_values` are the outcome minus `center`, divided by `scale`, and 0 in the rows
        that are not active.
    sides : ndarray of shape (n_rows,), dtype int32
        0 or 1.
    units : Units or None
    center, scale : float
        They keep the sums of squares of any target accurate and finite.
    """

    dataset: Dataset
    sides: np.ndarray
    units: Units | None
    center: float
    scale: float

    @property
    def values(self) -> np.ndarray:
        return self.dataset.target

    @property
    def weights(self) -> np.ndarray:
        """The row weights, which are 0 in the rows that are not active."""
        return self.dataset.weights


class CellMoments(NamedTuple):
    """Sums over the cells of a partition. Cell `2 * group + side` is one side of one group.

    The matrices have shape (n_cells, n_cells), and sum over the independent units.

    Attributes
    ----------
    row_counts, weights, totals, squares : ndarray of shape (n_cells,)
        The number of rows, and the sums of `w`, `w * y` and `w * y * y`.
    weight_products, cross_products, total_products : ndarray
        The products of a unit's weights, of its weights and totals, and of its totals.
    null_products : ndarray
        The covariance of the cells' totals if `y` has variance 1 and the units' correlation.
    """

    row_counts: np.ndarray
    weights: np.ndarray
    totals: np.ndarray
    squares: np.ndarray
    weight_products: np.ndarray
    cross_products: np.ndarray
    total_products: np.ndarray
    null_products: np.ndarray

    @classmethod
    def from_unit_weight_sums(
        cls, row_counts: np.ndarray, totals: np.ndarray, squares: np.ndarray
    ) -> "CellMoments":
        """Create the moments of independent rows of weight 1."""
        return cls(
            row_counts=row_counts,
            weights=row_counts,
            totals=totals,
            squares=squares,
            weight_products=np.diag(row_counts),
            cross_products=np.diag(totals),
            total_products=np.diag(squares),
            null_products=np.diag(row_counts),
        )

    def merge_groups(self, membership: np.ndarray) -> "CellMoments":
        """Return the moments of the unions of groups in `membership`, shape (n_new, n_groups)."""
        matrix = np.kron(membership, np.eye(2))
        return CellMoments._make(
            matrix @ sums if sums.ndim == 1 else matrix @ sums @ matrix.T for sums in self
        )

    def merge_all_groups(self) -> "CellMoments":
        """Return the moments of the two sides."""
        return self.merge_groups(np.ones((1, len(self.weights) // 2)))

    def to_group_indicator(self) -> "CellMoments":
        """Return the moments of the two sides, for a target that is 1 in group 0 and else 0."""
        indicator = (np.arange(len(self.weights)) < 2).astype(float)
        moments = self._replace(
            totals=self.weights * indicator,
            squares=self.weights * indicator,
            cross_products=self.weight_products * indicator,
            total_products=self.weight_products * np.outer(indicator, indicator),
        )
        return moments.merge_all_groups()


def compute_cell_moments(rows: ComparedRows, groups: np.ndarray, n_groups: int) -> CellMoments:
    """Sum `rows` by side and by `groups`, which holds an index below `n_groups` for each row."""
    cells = 2 * groups.astype(np.intp) + rows.sides
    dataset = rows.dataset

    def sum_cells(values: np.ndarray) -> np.ndarray:
        return np.bincount(cells, values, 2 * n_groups)

    row_totals = rows.weights * rows.values
    moments = CellMoments.from_unit_weight_sums(
        row_counts=sum_cells(rows.weights),
        totals=sum_cells(row_totals),
        squares=sum_cells(row_totals * rows.values),
    )
    if dataset.has_importance_weights:
        variance_weights = compute_variance_weights(dataset, None)
        weight_products = np.diag(sum_cells(variance_weights))
        moments = moments._replace(
            row_counts=sum_cells(rows.weights > 0),
            weight_products=weight_products,
            cross_products=np.diag(sum_cells(variance_weights * rows.values)),
            total_products=np.diag(sum_cells(variance_weights * rows.values**2)),
            null_products=weight_products,
        )
    if rows.units is None:
        return moments

    shape = (len(cells), 2 * n_groups)
    unit_weights = sp.csr_array((rows.weights, (rows.units.indices, cells)), shape)
    unit_totals = sp.csr_array((row_totals, (rows.units.indices, cells)), shape)
    weight_products = (unit_weights.T @ unit_weights).toarray()
    correlation = rows.units.correlation
    return moments._replace(
        weight_products=weight_products,
        cross_products=(unit_weights.T @ unit_totals).toarray(),
        total_products=(unit_totals.T @ unit_totals).toarray(),
        null_products=correlation * weight_products + (1 - correlation) * moments.null_products,
    )
