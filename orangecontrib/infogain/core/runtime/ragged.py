"""Ragged arrays: variable-length segments, stored as one flat array and an array of offsets.

Segment `i` is `values[offsets[i]:offsets[i + 1]]`.
"""

import numpy as np
from numpy.typing import ArrayLike


def compute_offsets(lengths: ArrayLike) -> np.ndarray:
    """Return the int64 offsets, shape (n_segments + 1,), of segments with these `lengths`."""
    lengths = np.asarray(lengths)
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def compute_lengths(offsets: np.ndarray) -> np.ndarray:
    """Return the length of each segment. This is the inverse of `compute_offsets`."""
    return offsets[1:] - offsets[:-1]


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `arange(starts[i], starts[i] + lengths[i])` over all `i`."""
    offsets = compute_offsets(lengths)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)


def reduce_segments(operation: np.ufunc, values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Reduce each segment with a ufunc such as `np.add`. An empty segment gives 0."""
    result = np.zeros(len(offsets) - 1, values.dtype)
    non_empty = (offsets[1:] > offsets[:-1]).nonzero()[0]
    result[non_empty] = operation.reduceat(values[: offsets[-1]], offsets[non_empty])
    return result
