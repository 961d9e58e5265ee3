"""Builds contingency tables: the weight of each class in each bin of each column."""

from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset, Features, Matrix, subtract_with_tolerance
from ..errors import DataError
from ..runtime.kernels import Kernel, unsigned
from ..runtime.parallel import (
    ProgressCallback,
    ignore_progress,
    map_parallel,
    split_range,
    split_range_by_cost,
)
from ..runtime.ragged import compute_lengths, compute_offsets
from ..stats.criteria import ENTROPY
from ..stats.measures import WEKA_EPSILON, ContingencyMeasures, compute_contingency_measures
from .bins import (
    INVALID_CODE,
    Bins,
    EncodingBatch,
    encode_batch,
    get_bin_index,
    raise_if_invalid_codes,
)

#: The maximum size of `ContingencyTables.counts` (bins times classes): 800 MB.
MAX_COUNTS = 100_000_000


class ContingencyTables(NamedTuple):
    """One contingency table per column, stacked vertically.

    Attributes
    ----------
    counts : ndarray of float64 of shape (n_table_rows, n_classes)
        Each table has one row per bin, followed by one row for missing values.
    offsets : ndarray of int64 of shape (n_tables + 1,)
        The first row of each table in `counts`.
    """

    counts: np.ndarray
    offsets: np.ndarray

    def get_table(self, index: int) -> np.ndarray:
        """Return a view of one table, shape (n_bins + 1, n_classes)."""
        return self.counts[self.offsets[index] : self.offsets[index + 1]]

    @property
    def missing_row_indices(self) -> np.ndarray:
        """The index in `counts` of each table's missing-value row."""
        return self.offsets[1:] - 1

    def compute_measures(self, impurity_type: int = ENTROPY) -> ContingencyMeasures:
        """Compute the measures of each table, treating its missing-value row as a bin."""
        return compute_contingency_measures(self.counts, self.offsets, impurity_type)

    def sum_per_table(self, values: np.ndarray) -> np.ndarray:
        """Sum `values`, whose first axis matches that of `counts`, within each table."""
        return np.add.reduceat(values, self.offsets[:-1]) if len(values) else values

    def repeat_per_row(self, values: np.ndarray) -> np.ndarray:
        """Repeat `values[i]` for each row of table `i`."""
        return values.repeat(compute_lengths(self.offsets), axis=0)

    def drop_missing(self) -> "ContingencyTables":
        """Return a copy in which the missing-value rows are zero."""
        counts = self.counts.copy()
        counts[self.missing_row_indices] = 0
        return ContingencyTables(counts=counts, offsets=self.offsets)

    def distribute_missing(self) -> "ContingencyTables":
        """Distribute each class's missing values over the bins by bin weight, as Weka does."""
        missing_counts = self.counts[self.missing_row_indices]
        if not missing_counts.any():
            return self
        counts = self.drop_missing().counts
        bin_weights = counts.sum(axis=1)
        non_missing_weights = self.sum_per_table(bin_weights)
        divisors = np.where(non_missing_weights > WEKA_EPSILON, non_missing_weights, np.inf)
        fractions = bin_weights / self.repeat_per_row(divisors)
        fractions[self.missing_row_indices] = non_missing_weights <= WEKA_EPSILON
        counts += fractions[:, None] * self.repeat_per_row(missing_counts)
        return ContingencyTables(counts=counts, offsets=self.offsets)


class _Target(NamedTuple):
    """The label and the weight of each row."""

    labels: np.ndarray
    weights: np.ndarray


class _SparseColumns(NamedTuple):
    """The CSC arrays of a matrix, and the range that each of `columns` occupies in them."""

    columns: np.ndarray
    values: np.ndarray
    row_indices: np.ndarray
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def from_features(cls, features: Features, columns: np.ndarray) -> "_SparseColumns":
        """Locate `columns` in `features.csc_matrix`."""
        csc = features.csc_matrix
        return cls(
            columns=columns,
            values=csc.data,
            row_indices=csc.indices.astype(np.int32, copy=False),
            starts=csc.indptr[columns].astype(np.int64),
            stops=csc.indptr[columns + 1].astype(np.int64),
        )


class _Tile(NamedTuple):
    """A range of rows in some columns of a dense matrix, counted by one task."""

    row_start: int
    row_stop: int
    columns: np.ndarray
    table_offsets: np.ndarray  # The first row of each column's table in the tile's counts.
    count_start: int  # The range of the tile's counts in `ContingencyTables.counts`.
    count_stop: int


def build_contingency_tables(
    dataset: Dataset,
    bins: Bins,
    columns: np.ndarray | None = None,
    progress: ProgressCallback = ignore_progress,
) -> ContingencyTables:
    """Build the bin-by-class table of each of `columns` (by default, all)."""
    features = dataset.features
    n_classes = dataset.n_classes
    column_indices = np.arange(features.n_columns) if columns is None else columns
    table_lengths = bins.n_bins[column_indices] + 1
    check_table_size(features, column_indices, table_lengths, n_classes)
    offsets = compute_offsets(table_lengths)
    counts = np.zeros((offsets[-1], n_classes))
    target = _Target(labels=dataset.labels, weights=dataset.weights)
    job_size = features.n_elements

    def count_sparse_block(column_range: tuple[int, int]) -> None:
        start, stop = column_range
        block = _SparseColumns.from_features(features, column_indices[start:stop])
        tables = ContingencyTables(counts=counts, offsets=offsets[start : stop + 1])
        invalid_column = _count_sparse_columns(
            block, bins, target, dataset.class_totals, tables, job_size=job_size
        )
        raise_if_invalid_codes(features, invalid_column)

    def count_tile(tile: _Tile) -> np.ndarray:
        tile_counts = np.zeros((tile.count_stop - tile.count_start, n_classes))
        batch = EncodingBatch.allocate_buffers()
        invalid_column = _count_dense_tile(
            features.matrix, tile, bins, target, batch, tile_counts, job_size=job_size
        )
        raise_if_invalid_codes(features, invalid_column)
        return tile_counts

    if features.is_sparse:
        costs = features.estimate_column_costs(column_indices)
        map_parallel(count_sparse_block, split_range_by_cost(costs, 1 << 19), progress)
    else:
        tiles = _split_into_tiles(features.n_rows, column_indices, offsets, n_classes)
        for tile, tile_counts in zip(tiles, map_parallel(count_tile, tiles, progress), strict=True):
            counts[tile.count_start : tile.count_stop] += tile_counts
    return ContingencyTables(counts=counts, offsets=offsets)


def build_regression_tables(
    dataset: Dataset, values: np.ndarray, bins: Bins, columns: np.ndarray | None = None
) -> tuple[ContingencyTables, float, float]:
    """Build two-class tables that encode the mean of `values`, shape (n_rows,), in each bin.

    With `values` scaled to [0, 1], a row of scaled value `f` adds the fraction `1 - f` of its
    weight to class 0, and `f` to class 1.

    Returns
    -------
    tables : ContingencyTables
    min_value, max_value : float
        The range of the finite `values` in the active rows.
    """
    is_used = (dataset.labels >= 0) & np.isfinite(values)
    half_values = np.where(is_used, values / 2, 0)  # Halved so that the range cannot overflow.
    half_min = half_values.min(where=is_used, initial=np.inf)
    half_max = half_values.max(where=is_used, initial=-np.inf)
    half_range = half_max - half_min if half_max > half_min else 1
    fractions = np.where(is_used, (half_values - half_min) / half_range, 0)
    low_weights = dataset.weights * is_used * (1 - fractions)
    high_weights = dataset.weights * fractions
    low_tables, high_tables = (
        build_contingency_tables(Dataset.from_features(dataset.features, weights), bins, columns)
        for weights in (low_weights, high_weights)
    )
    tables = ContingencyTables(
        counts=np.hstack([low_tables.counts, high_tables.counts]), offsets=low_tables.offsets
    )
    return tables, 2 * float(half_min), 2 * float(half_max)


def _split_into_tiles(
    n_rows: int, columns: np.ndarray, offsets: np.ndarray, n_classes: int
) -> list[_Tile]:
    """Split a dense matrix into tiles, each with many more elements than its tables have."""
    tiles = []
    for start, stop in split_range(len(columns), max(64, (1 << 17) // max(n_rows, 1))):
        n_columns = stop - start
        n_counts = int(offsets[stop] - offsets[start]) * n_classes
        default_size = min(max(n_rows * n_columns // 4 + 64, 1 << 17), 1 << 21)
        tile_size = max(default_size, 16 * n_counts)
        table_offsets = offsets[start:stop] - offsets[start]
        for row_start, row_stop in split_range(n_rows, tile_size // n_columns):
            tile = _Tile(
                row_start=row_start,
                row_stop=row_stop,
                columns=columns[start:stop],
                table_offsets=table_offsets,
                count_start=offsets[start],
                count_stop=offsets[stop],
            )
            tiles.append(tile)
    return tiles


def check_table_size(
    features: Features, columns: np.ndarray, table_lengths: np.ndarray, n_classes: int
) -> None:
    """Raise `DataError` if tables with `table_lengths` rows would exceed `MAX_COUNTS` in total."""
    n_table_rows = table_lengths.sum()
    if n_table_rows * n_classes > MAX_COUNTS:
        raise DataError(
            f"There are too many values to count: {n_table_rows:,} values times {n_classes:,} "
            f"classes is past the limit of {MAX_COUNTS:,}. Remove columns such as "
            f"“{features.names[columns[table_lengths.argmax()]]}”, or merge classes."
        )


@Kernel
def _count_dense_tile(
    matrix: Matrix,
    tile: _Tile,
    bins: Bins,
    target: _Target,
    batch: EncodingBatch,
    counts: np.ndarray,
) -> int:
    """Add the active rows of `tile` to `counts`. Return a column with an invalid code, or -1."""
    row_indices = batch.row_indices
    codes = batch.codes
    for batch_start in range(tile.row_start, tile.row_stop, len(row_indices)):
        n_rows = 0
        for row in range(batch_start, min(batch_start + len(row_indices), tile.row_stop)):
            row_indices[unsigned(n_rows)] = row
            n_rows += int(target.labels[unsigned(row)] >= 0)
        for column_offset in range(0, len(tile.columns), len(codes)):
            batch_columns = tile.columns[column_offset : column_offset + len(codes)]
            table_offsets = tile.table_offsets[column_offset:]
            invalid_column = encode_batch(matrix, batch_columns, bins, batch, n_rows)
            if invalid_column >= 0:
                return invalid_column
            # The inner loop is over columns: within one column, consecutive additions would
            # form a dependency chain.
            for i in range(n_rows):
                label = target.labels[unsigned(row_indices[i])]
                weight = target.weights[unsigned(row_indices[i])]
                for j in range(len(batch_columns)):
                    counts[unsigned(table_offsets[j] + codes[j, i]), unsigned(label)] += weight
    return -1


@Kernel
def _count_sparse_columns(
    block: _SparseColumns,
    bins: Bins,
    target: _Target,
    class_totals: np.ndarray,
    tables: ContingencyTables,
) -> int:
    """Count the stored values, and add the rest of `class_totals` to the bin of 0.

    Returns a column with an invalid code, or -1.
    """
    labels = target.labels
    weights = target.weights
    for index, column in enumerate(block.columns):
        table = tables.counts[tables.offsets[index] : tables.offsets[index + 1]]
        for i in range(block.starts[index], block.stops[index]):
            row = block.row_indices[i]
            if labels[row] >= 0:
                code = get_bin_index(block.values[i], column, bins)
                if code == INVALID_CODE:
                    return column
                table[code, labels[row]] += weights[row]
        # In a column without categories this is -1, which indexes the missing-value row.
        zero_bin = get_bin_index(0.0, column, bins)
        for label in range(len(class_totals)):
            stored_weight = 0.0
            for code in range(len(table)):
                stored_weight += table[code, label]
            table[zero_bin, label] += subtract_with_tolerance(class_totals[label], stored_weight)
    return -1
