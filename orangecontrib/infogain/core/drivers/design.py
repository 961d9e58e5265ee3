"""A matrix of level indicators, stored as one code per row and column."""

from typing import NamedTuple, Self

import numpy as np

from ..runtime.kernels import Kernel, unsigned
from ..runtime.parallel import N_THREADS, map_parallel, split_range
from ..runtime.ragged import compute_offsets

#: The largest number of levels of a column, so that a code fits a byte.
MAX_LEVELS = 256
#: The number of elementary steps below which a second thread gives no speedup.
_MIN_PARALLEL_COST = 1_000_000


class Design(NamedTuple):
    """The levels of each row. Column 0 has one level, which is the intercept.

    Attributes
    ----------
    codes : ndarray of uint8 of shape (n_rows, n_columns)
    offsets : ndarray of int64 of shape (n_columns + 1,)
        Where each column starts in a vector that has one element per level.
    """

    codes: np.ndarray
    offsets: np.ndarray

    @property
    def n_levels(self) -> int:
        return int(self.offsets[-1])

    def get_slice(self, column: int) -> slice:
        """Return the range of `column` in a vector that has one element per level."""
        return slice(int(self.offsets[column]), int(self.offsets[column + 1]))

    def take_rows(self, rows: np.ndarray) -> Self:
        """Return the design of the rows at the indices `rows`."""
        return self._replace(codes=self.codes[rows])

    def recode_columns(self, columns: list[int], lookups: list[np.ndarray]) -> "Design":
        """Return the design of `columns`, in which `lookups[i][code]` replaces each code."""
        offsets = compute_offsets(np.array([lookup.max() + 1 for lookup in lookups], np.int64))
        table = np.zeros((len(columns), MAX_LEVELS), np.uint8)
        for row, lookup in zip(table, lookups, strict=True):
            row[: len(lookup)] = lookup
        codes = np.empty((len(self.codes), len(columns)), np.uint8)
        _recode_rows(self.codes, np.array(columns, np.int64), table, codes, job_size=codes.size)
        return Design(codes=codes, offsets=offsets)

    def sum_effects(self, effects: np.ndarray) -> np.ndarray:
        """Return each row's sum of `effects`, which has one element per level."""
        scores = np.empty(len(self.codes))

        def sum_rows(rows: slice) -> None:
            _sum_effects(
                self.codes[rows], self.offsets, effects, scores[rows], job_size=self.codes.size
            )

        map_parallel(sum_rows, self._split_rows(self.codes.size))
        return scores

    def sum_by_level(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of `values`, one per row, in each level."""

        def sum_rows(rows: slice) -> np.ndarray:
            sums = np.zeros(self.n_levels)
            _sum_by_level(
                self.codes[rows], self.offsets, values[rows], sums, job_size=self.codes.size
            )
            return sums

        return np.sum(map_parallel(sum_rows, self._split_rows(self.codes.size)), axis=0)

    def sum_by_level_pair(self, values: np.ndarray) -> np.ndarray:
        """Return the symmetric matrix of the sums of `values` in each pair of levels."""
        cost = self.codes.size * self.codes.shape[1] // 2

        def sum_rows(rows: slice) -> np.ndarray:
            sums = np.zeros((self.n_levels, self.n_levels))
            _sum_by_level_pair(self.codes[rows], self.offsets, values[rows], sums, job_size=cost)
            return sums

        upper, *others = map_parallel(sum_rows, self._split_rows(cost))
        for other in others:
            upper += other
        sums = upper + upper.T
        np.fill_diagonal(sums, upper[0])  # The intercept's row has each level's own sum.
        sums[0, 0] = values.sum()
        return sums

    def _split_rows(self, cost: int) -> list[slice]:
        chunk_count = 1 if cost < _MIN_PARALLEL_COST else N_THREADS
        chunk_size = -(-len(self.codes) // chunk_count)
        return [slice(start, stop) for start, stop in split_range(len(self.codes), chunk_size)]


@Kernel
def _recode_rows(
    codes: np.ndarray, columns: np.ndarray, table: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(codes)):
        for index in range(len(columns)):
            out[row, index] = table[index, codes[row, unsigned(columns[index])]]


@Kernel
def _sum_effects(
    codes: np.ndarray, offsets: np.ndarray, effects: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(codes)):
        total = 0.0
        for column in range(codes.shape[1]):
            total += effects[unsigned(offsets[column] + codes[row, column])]
        out[row] = total


@Kernel
def _sum_by_level(
    codes: np.ndarray, offsets: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    for row in range(len(codes)):
        value = values[row]
        for column in range(codes.shape[1]):
            sums[unsigned(offsets[column] + codes[row, column])] += value


@Kernel
def _sum_by_level_pair(
    codes: np.ndarray, offsets: np.ndarray, values: np.ndarray, sums: np.ndarray
) -> None:
    """Fill the blocks of `sums` above its diagonal."""
    n_rows, n_columns = codes.shape
    # Within a block of rows, one column's part of `sums` stays in the CPU cache.
    for start in range(0, n_rows, 4096):
        for first in range(n_columns - 1):
            for row in range(start, min(start + 4096, n_rows)):
                value = values[row]
                line = sums[unsigned(offsets[first] + codes[row, first])]
                row_codes = codes[row]
                for second in range(first + 1, n_columns):
                    index = unsigned(second)
                    line[unsigned(offsets[index] + row_codes[index])] += value
