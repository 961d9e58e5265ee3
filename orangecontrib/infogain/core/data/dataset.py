"""The feature matrix and the dataset. The caller's arrays are never modified."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from ..runtime.kernels import jitable_inline, unsigned

#: The value of `Features.n_values` for a numeric column.
NUMERIC = -1
#: The value of `Dataset.labels` for a row that is not used. The other rows are called active.
EXCLUDED_LABEL = -1
#: A dataset of up to this many instances is small enough for a student to compute manually.
MAX_SMALL_DATASET_ROWS = 50
#: A difference below this fraction of the minuend is treated as rounding error.
ROUNDING_TOLERANCE = 1e-10


class Matrix(NamedTuple):
    """A dense or sparse matrix as a single type, so that each kernel is compiled only once.

    Attributes
    ----------
    values : ndarray of float64
        Flat and read-only. NaN is a missing value.
    row_stride, column_stride : int
        The strides of a dense matrix, in elements. 0 if sparse.
    row_offsets : ndarray of int64
        The CSR `indptr` array. Empty if dense.
    column_indices : ndarray of int32
        The CSR `indices` array. Empty if dense.
    """

    values: np.ndarray
    row_stride: int
    column_stride: int
    row_offsets: np.ndarray
    column_indices: np.ndarray


@jitable_inline
def get_dense_value(matrix: Matrix, row: int, column: int) -> Any:
    """Return one element of a dense matrix."""
    index = unsigned(int(row) * matrix.row_stride + int(column) * matrix.column_stride)
    return matrix.values[index]


@jitable_inline
def get_matrix_value(matrix: Matrix, row: int, column: int) -> float:
    """Return one element of a dense or sparse matrix."""
    if len(matrix.row_offsets) == 0:
        return get_dense_value(matrix, row, column)
    stop = matrix.row_offsets[row + 1]
    index = find_lower_bound(matrix.column_indices, matrix.row_offsets[row], stop, column)
    return matrix.values[index] if index < stop and matrix.column_indices[index] == column else 0.0


@jitable_inline
def find_lower_bound(sorted_values: np.ndarray, low: int, high: int, value: float) -> int:
    """Return the first index in [`low`, `high`) whose element is >= `value`, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if sorted_values[unsigned(middle)] < value:
            low = middle + 1
        else:
            high = middle
    return low


def _convert_to_matrix(x: Any) -> tuple[Any, Matrix]:
    """Return `x` as a contiguous or canonical CSR float array, and a `Matrix` view of it."""
    if sp.issparse(x):
        x = sp.csr_matrix(x, dtype=float)
        if not x.has_canonical_format:
            x = x.copy()
            x.sum_duplicates()
        matrix = Matrix(
            values=np.ascontiguousarray(x.data).view(),
            row_stride=0,
            column_stride=0,
            row_offsets=x.indptr.astype(np.int64),
            column_indices=np.require(x.indices, np.int32, ["C", "W"]),
        )
    else:
        x = np.asarray(x, dtype=float)
        if not x.flags.f_contiguous:
            x = np.ascontiguousarray(x)
        matrix = Matrix(
            values=x.ravel(order="K").view(),
            row_stride=x.shape[1] if x.flags.c_contiguous else 1,
            column_stride=1 if x.flags.c_contiguous else x.shape[0],
            row_offsets=np.empty(0, np.int64),
            column_indices=np.empty(0, np.int32),
        )
    matrix.values.flags.writeable = False
    return x, matrix


class Features:
    """A matrix of numeric and categorical columns.

    Parameters
    ----------
    x : array-like or sparse matrix of shape (n_rows, n_columns)
        Numbers or category codes 0, 1, ... NaN is missing. An unstored sparse element is 0.
    n_values : array-like of int of shape (n_columns,)
        The number of categories of each column, or `NUMERIC`.
    names : sequence of str
        The column names.
    """

    def __init__(self, x: Any, n_values: Sequence[int] | np.ndarray, names: Sequence[str]) -> None:
        self.x, self.matrix = _convert_to_matrix(x)
        self.n_values = np.array(n_values, np.int64)
        self.names = names
        self.n_rows, self.n_columns = self.x.shape
        self.is_sparse = sp.issparse(self.x)
        self.is_numeric = self.n_values == NUMERIC
        self.n_elements = self.n_rows * self.n_columns

    @cached_property
    def csc_matrix(self) -> sp.csc_matrix:
        """The sparse matrix in CSC format, without explicit zeros."""
        csc = self.x.tocsc()
        csc.eliminate_zeros()
        return csc

    def take_rows(self, row_indices: np.ndarray) -> "Features":
        """Return a copy that contains the rows at `row_indices`."""
        return Features(self.x[row_indices], self.n_values, self.names)

    def get_column(self, index: int) -> np.ndarray:
        """Return a column as a dense array. It may be a view, so do not modify it."""
        if not self.is_sparse:
            return self.x[:, index]
        row_indices, values = self.get_nonzero_entries(index)
        column = np.zeros(self.n_rows)
        column[row_indices] = values
        return column

    def get_sorted_values(self, columns: np.ndarray, n_rows: int | None = None) -> np.ndarray:
        """Sort the first `n_rows` values (by default, all) of each of the dense `columns`.

        The result has shape (len(columns), n_rows), in ascending order with NaN last.
        """
        values = self.x.T[columns, :n_rows]
        values.sort()
        return values

    def get_nonzero_entries(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the row indices and the values of a sparse column's nonzero elements."""
        csc = self.csc_matrix
        span = slice(csc.indptr[index], csc.indptr[index + 1])
        return csc.indices[span], csc.data[span]

    def estimate_column_costs(self, columns: np.ndarray) -> np.ndarray:
        """Return the cost of one pass over each of `columns`, in elements read."""
        if self.is_sparse:
            return np.diff(self.csc_matrix.indptr)[columns].astype(np.int64) + 16
        return np.full(len(columns), self.n_rows, np.int64)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Features, with a target and a weight for each row.

    Attributes
    ----------
    features : Features
    labels : ndarray of int32 of shape (n_rows,)
        The class index, or `EXCLUDED_LABEL` if the target is missing or the weight is 0.
    weights : ndarray of float64 of shape (n_rows,)
    n_classes : int
    target_values : ndarray of shape (n_rows,) or None
        The regression target. If it is set, all active rows have the same label.
    weights_are_counts : bool
        Whether `weights` are frequency weights, of which each unit is an independent instance.
        Otherwise they are only relative.
    identifier_mask : ndarray of bool of shape (n_columns,) or None
        The columns that identify rows instead of describing them.
    included_identifiers : bool or ndarray of bool of shape (n_columns,)
        The identifier columns that are nevertheless used as features.
    ignored_columns : bool or ndarray of bool of shape (n_columns,)
        The columns other than identifiers that must not be split on.
    weight_scale : float
        The factor that converts `weights` to the weights in the user's table.
    """

    features: Features
    labels: np.ndarray
    weights: np.ndarray
    n_classes: int
    target_values: np.ndarray | None = None
    weights_are_counts: bool = True
    identifier_mask: np.ndarray | None = None
    included_identifiers: np.ndarray | bool = False
    ignored_columns: np.ndarray | bool = False
    weight_scale: float = 1.0

    @classmethod
    def from_features(cls, features: Features, weights: np.ndarray) -> "Dataset":
        """Create a dataset without a target: every row of positive weight has label 0."""
        labels = np.where(weights > 0, 0, EXCLUDED_LABEL).astype(np.int32)
        return cls(features=features, labels=labels, weights=weights, n_classes=1)

    @cached_property
    def is_identifier(self) -> np.ndarray:
        """Mask of the identifier columns."""
        if self.identifier_mask is None:
            return np.zeros(self.features.n_columns, bool)
        return self.identifier_mask

    @cached_property
    def is_excluded(self) -> np.ndarray:
        """Mask of the columns that must not be selected or split on."""
        return self.is_identifier & ~np.asarray(self.included_identifiers) | self.ignored_columns

    @cached_property
    def row_indices(self) -> np.ndarray:
        """The int32 indices of the active rows, in ascending order."""
        return (self.labels >= 0).nonzero()[0].astype(np.int32)

    def select_active_rows(self, values: np.ndarray) -> np.ndarray:
        """Return `values[row_indices]`. It may be `values` itself, so do not modify it."""
        return values if len(self.row_indices) == len(values) else values[self.row_indices]

    @cached_property
    def class_totals(self) -> np.ndarray:
        """The total weight of each class."""
        return np.bincount(self.labels + 1, self.weights, self.n_classes + 1)[1:]

    @property
    def total_weight(self) -> float:
        """The total weight of the active rows."""
        return float(self.class_totals.sum())

    @property
    def target(self) -> np.ndarray:
        """`target_values` for regression, otherwise `labels`."""
        return self.labels if self.target_values is None else self.target_values

    @property
    def n_instances(self) -> float:
        """The total weight if `weights_are_counts`, otherwise the number of active rows."""
        return self.total_weight if self.weights_are_counts else len(self.row_indices)

    @property
    def is_small_dataset(self) -> bool:
        return self.n_instances <= MAX_SMALL_DATASET_ROWS

    @cached_property
    def is_weighted(self) -> bool:
        """Whether any active row has a weight other than 1."""
        return bool(((self.weights != 1) & (self.labels >= 0)).any())

    @property
    def has_importance_weights(self) -> bool:
        """Whether the rows have unequal weights that are not counts."""
        return self.is_weighted and not self.weights_are_counts

    def replace_weights(self, weights: np.ndarray) -> "Dataset":
        """Return a dataset with new `weights`. A weight of 0 excludes the row."""
        labels = np.where(weights > 0, self.labels, np.int32(EXCLUDED_LABEL))
        return replace(self, labels=labels, weights=np.require(weights, float, ["C", "W"]))

    def take_rows(self, row_indices: np.ndarray, weights: np.ndarray) -> "Dataset":
        """Return a dataset of only the features and labels at `row_indices`, with `weights`."""
        return Dataset(
            features=self.features.take_rows(row_indices),
            labels=self.labels[row_indices],
            weights=weights,
            n_classes=self.n_classes,
        )

    def ignore_columns(self, names: Collection[str]) -> "Dataset":
        """Return the dataset with the features in `names` as its `ignored_columns`."""
        is_ignored = [name in names for name in self.features.names]
        return replace(self, ignored_columns=np.array(is_ignored, bool))

    def drop_duplicate_rows(self, original_indices: np.ndarray | None) -> "Dataset":
        """Set the weight of each duplicate row to 0.

        `original_indices[i]` is the index of the first row that equals row `i`. If it is None,
        the dataset is returned unchanged.
        """
        if original_indices is None:
            return self
        is_original = original_indices == np.arange(len(original_indices))
        return self.replace_weights(self.weights * is_original)

    def replace_labels(self, labels: np.ndarray, n_classes: int) -> "Dataset":
        """Return a dataset with new `labels`. Excluded rows stay excluded."""
        labels = np.where(self.labels >= 0, labels, EXCLUDED_LABEL).astype(np.int32)
        return replace(self, labels=labels, n_classes=n_classes)

    def get_non_missing_samples(self, column: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the values, labels and weights of the active rows where `column` is not missing.

        The order is unspecified. The zeros of a sparse column are merged into one weighted sample
        per class.
        """
        if self.features.is_sparse:
            row_indices, values = self.features.get_nonzero_entries(column)
            labels = self.labels[row_indices]
            weights = self.weights[row_indices]
            nonzero_totals = np.bincount(labels + 1, weights, self.n_classes + 1)[1:]
            zero_totals = self.class_totals - nonzero_totals
            zero_labels = np.flatnonzero(zero_totals > ROUNDING_TOLERANCE * self.class_totals)
            values = np.append(values, np.zeros(len(zero_labels)))
            labels = np.append(labels, zero_labels)
            weights = np.append(weights, zero_totals[zero_labels])
        else:
            values = self.features.get_column(column)
            labels = self.labels
            weights = self.weights
        is_valid = (labels >= 0) & ~np.isnan(values)
        return values[is_valid], labels[is_valid], weights[is_valid]


@jitable_inline
def subtract_with_tolerance(total: float, part: float) -> float:
    """Return `total - part`, or 0 if that is at most `ROUNDING_TOLERANCE * total`."""
    remainder = total - part
    return remainder if remainder > ROUNDING_TOLERANCE * total else 0.0
