"""Per-node statistics of the training rows: class counts, or moments of a numeric target."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp

from ..runtime.ragged import compute_lengths, compute_offsets, concatenate_ranges, reduce_segments
from ..stats.criteria import Criterion, compute_weighted_impurities


@dataclass(frozen=True, eq=False)
class ClassCounts:
    """The weight of each class at each node, as a CSR matrix of shape (n_nodes, n_classes).

    Attributes
    ----------
    counts : ndarray of shape (n_entries,), dtype float64
        The non-zero weights, including those of fractional rows.
    classes : ndarray of shape (n_entries,)
        The class index of each entry.
    indptr : ndarray of shape (n_nodes + 1,)
        The offset of each node's first entry.
    n_classes : int
        The number of declared classes.
    """

    counts: np.ndarray
    classes: np.ndarray
    indptr: np.ndarray
    n_classes: int

    @classmethod
    def from_dense(cls, dense_counts: np.ndarray) -> Self:
        """Convert an array of shape (n_nodes, n_classes)."""
        flat_counts = dense_counts.ravel()
        n_classes = dense_counts.shape[1]
        nonzero_indices = (flat_counts != 0).nonzero()[0]
        return cls(
            counts=flat_counts[nonzero_indices].astype(float),
            classes=nonzero_indices % n_classes,
            indptr=nonzero_indices.searchsorted(np.arange(0, len(flat_counts) + 1, n_classes)),
            n_classes=n_classes,
        )

    @cached_property
    def sums(self) -> sp.csr_matrix:
        """The counts as a SciPy matrix. Lazy, as building it costs as much as a small fit."""
        shape = len(self.indptr) - 1, self.n_classes
        return sp.csr_matrix((self.counts, self.classes, self.indptr), shape)

    def to_dense(self) -> np.ndarray:
        """Return the counts as an array of shape (n_nodes, n_classes)."""
        n_nodes = len(self.indptr) - 1
        dense_counts = np.zeros((n_nodes, self.n_classes))
        entry_nodes = np.arange(n_nodes).repeat(compute_lengths(self.indptr))
        dense_counts[entry_nodes, self.classes] = self.counts
        return dense_counts

    @cached_property
    def weight(self) -> np.ndarray:
        """The total weight at each node."""
        return reduce_segments(np.add, self.counts, self.indptr)

    @cached_property
    def errors(self) -> np.ndarray:
        """The weight at each node that is not in its majority class."""
        return self.weight - reduce_segments(np.maximum, self.counts, self.indptr)

    @property
    def impurity_sums(self) -> np.ndarray:
        """Each node's weight times its entropy."""
        return compute_weighted_impurities(Criterion.from_max_count(0), self.counts, self.indptr)

    @property
    def root_value(self) -> np.ndarray:
        """The class counts of the root."""
        return self.get_node_counts(0)

    def get_node_counts(self, node: int) -> np.ndarray:
        """Return the class counts of `node`, shape (n_classes,)."""
        entries = slice(self.indptr[node], self.indptr[node + 1])
        counts = np.zeros(self.n_classes)
        counts[self.classes[entries]] = self.counts[entries]
        return counts

    def take_nodes(self, nodes: np.ndarray) -> Self:
        """Return the counts of `nodes`, in that order."""
        starts = self.indptr[nodes]
        lengths = self.indptr[1:][nodes] - starts
        entry_indices = concatenate_ranges(starts, lengths)
        return type(self)(
            counts=self.counts[entry_indices],
            classes=self.classes[entry_indices],
            indptr=compute_offsets(lengths),
            n_classes=self.n_classes,
        )

    def concatenate_nodes(self, other: Self) -> Self:
        """Return these counts with the nodes of `other` appended."""
        return type(self)(
            counts=np.append(self.counts, other.counts),
            classes=np.append(self.classes, other.classes),
            indptr=np.append(self.indptr, self.indptr[-1] + other.indptr[1:]),
            n_classes=self.n_classes,
        )


@dataclass(frozen=True, eq=False)
class RegressionStatistics:
    """The moments of a numeric target at each node.

    Attributes
    ----------
    weight : ndarray of shape (n_nodes,), dtype float64
        The total weight of the node's rows.
    mean : ndarray of shape (n_nodes,), dtype float64
        The weighted mean of the target; 0 at an empty node.
    impurity_sums : ndarray of shape (n_nodes,), dtype float64
        The weighted sum of squared deviations from `mean`.
    """

    weight: np.ndarray
    mean: np.ndarray
    impurity_sums: np.ndarray

    @classmethod
    def from_groups(cls, values: np.ndarray, weights: np.ndarray, offsets: np.ndarray) -> Self:
        """Compute the statistics of each group `values[offsets[i]:offsets[i + 1]]`."""
        scale = compute_scale(values)
        weight = reduce_segments(np.add, weights, offsets)
        values = values / scale
        mean = reduce_segments(np.add, weights * values, offsets) / np.where(weight > 0, weight, 1)
        deviations = values - np.repeat(mean, np.diff(offsets))
        sum_squares = reduce_segments(np.add, weights * deviations * deviations, offsets)
        with np.errstate(over="ignore"):
            return cls(weight=weight, mean=mean * scale, impurity_sums=sum_squares * scale * scale)

    @property
    def variance(self) -> np.ndarray:
        """The variance at each node; NaN at an empty node."""
        return np.maximum(self.impurity_sums, 0) / np.where(self.weight > 0, self.weight, np.nan)

    @cached_property
    def sums(self) -> sp.csr_matrix:
        """The target sums, shape (n_nodes, 1), with an entry per node; cf. `ClassCounts.sums`."""
        n_nodes = len(self.mean)
        indptr = np.arange(n_nodes + 1)
        column_indices = np.zeros(n_nodes, int)
        return sp.csr_matrix((self.weight * self.mean, column_indices, indptr), shape=(n_nodes, 1))

    @property
    def root_value(self) -> np.ndarray:
        """The mean at the root, shape (1,)."""
        return self.mean[:1]

    def take_nodes(self, nodes: np.ndarray) -> Self:
        """Return the statistics of `nodes`, in that order."""
        return type(self)(
            weight=self.weight[nodes],
            mean=self.mean[nodes],
            impurity_sums=self.impurity_sums[nodes],
        )

    def concatenate_nodes(self, other: Self) -> Self:
        """Return these statistics with the nodes of `other` appended."""
        return type(self)(
            weight=np.append(self.weight, other.weight),
            mean=np.append(self.mean, other.mean),
            impurity_sums=np.append(self.impurity_sums, other.impurity_sums),
        )


type NodeStatistics = ClassCounts | RegressionStatistics


def compute_scale(values: np.ndarray) -> float:
    """Return a power of two near the largest magnitude in `values`.

    Dividing by it is exact, and prevents overflow and underflow in the squares.
    """
    _, exponent = np.frexp(np.abs(values).max(initial=0))
    return float(np.ldexp(0.5, exponent))
