"""Compact storage for predicted probabilities, and areas under ROC and precision-recall curves."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ..runtime.ragged import compute_offsets


class SparseProbabilities(NamedTuple):
    """A probability matrix, stored as its unique rows in CSR format.

    A tree predicts the same probabilities for many rows, and often 0 for most classes.
    """

    unique_rows: sp.csr_matrix  # Shape (n_unique, n_classes).
    inverse_indices: np.ndarray  # Shape (n_rows,): each row's index in `unique_rows`.

    @classmethod
    def from_dense(cls, probabilities: np.ndarray) -> "SparseProbabilities":
        """Compress `probabilities`, of shape (n_rows, n_classes)."""
        # Rows with the same random projection are equal up to rounding.
        keys = probabilities @ np.random.default_rng(0).random(probabilities.shape[1])
        _, first_indices, inverse_indices = np.unique(keys, return_index=True, return_inverse=True)
        return cls(
            unique_rows=sp.csr_matrix(probabilities[first_indices]), inverse_indices=inverse_indices
        )

    @classmethod
    def from_parts(cls, parts: list["SparseProbabilities"]) -> "SparseProbabilities | None":
        """Concatenate the rows of `parts`, or return None if the list is empty."""
        if not parts:
            return None
        offsets = compute_offsets([part.unique_rows.shape[0] for part in parts])
        inverse_indices = [
            part.inverse_indices + offset for part, offset in zip(parts, offsets, strict=False)
        ]
        return cls(
            unique_rows=sp.vstack([part.unique_rows for part in parts], "csr"),
            inverse_indices=np.concatenate(inverse_indices),
        )


def compute_dense_ranks(scores: np.ndarray) -> np.ndarray:
    """Return the dense rank of each score, with 0 for the highest.

    Scores are rounded to 12 decimals, so that equal fractions tie despite rounding error.
    """
    _, ranks = np.unique(-np.round(scores * 1.0, 12), return_inverse=True)
    return ranks


def compute_roc_area(positives: np.ndarray, negatives: np.ndarray) -> float:
    """Return the ROC AUC from the weights of the positives and the negatives at each rank.

    It is the probability that a positive outranks a negative, where a tie counts as one half. It
    is NaN if either total is 0.
    """
    n_pairs = positives.sum() * negatives.sum()
    if not n_pairs:
        return math.nan
    return float(negatives @ (np.cumsum(positives) - positives / 2) / n_pairs)


def compute_prc_area(positives: np.ndarray, negatives: np.ndarray) -> float:
    """Return the average precision from the weights at each rank, or NaN without positives."""
    has_positives = positives > 0
    if not has_positives.any():
        return math.nan
    true_positives = np.cumsum(positives)[has_positives]
    predicted_positives = np.cumsum(positives + negatives)[has_positives]
    return float(np.average(true_positives / predicted_positives, weights=positives[has_positives]))
