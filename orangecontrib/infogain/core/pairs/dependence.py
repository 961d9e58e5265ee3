"""Pairwise mutual information and its expected value under independence."""

import math
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import chdtri

from ..data.units import estimate_intraclass_correlation
from ..runtime.kernels import Kernel
from ..runtime.parallel import ProgressCallback, ignore_progress, scale_progress
from ..stats.significance import ALPHA
from .information_matrix import compute_information_matrix

#: Each distinct design effect costs a computation of the null means, so they are quantized.
_DESIGN_EFFECT_STEP = 1.1


class PairwiseDependence(NamedTuple):
    """The dependence between each pair of columns.

    Attributes
    ----------
    mutual_information : ndarray of shape (n_columns, n_columns)
        In bits.
    null_mean : ndarray of shape (n_columns, n_columns)
        The mean mutual information over all permutations of either column, in bits.
    total_weight : float
    effective_weights : ndarray of shape (n_columns, n_columns)
        The number of independent observations of each pair. Read-only.
    """

    mutual_information: np.ndarray
    null_mean: np.ndarray
    total_weight: float
    effective_weights: np.ndarray


def estimate_pair_design_effects(
    codes: np.ndarray, is_ordered: list[bool], unit_indices: np.ndarray, mean_unit_size: float
) -> np.ndarray:
    """Estimate the factor by which units inflate each pair's statistic (Rao and Scott, 1981).

    Parameters
    ----------
    codes : ndarray of shape (n_columns, n_rows)
    is_ordered : list of bool
        Whether each column's codes are the bins of a number.
    unit_indices : ndarray of shape (n_rows,)
    mean_unit_size : float
        The size of a row's unit, averaged over the rows.

    Returns
    -------
    ndarray of shape (n_columns, n_columns)
        Rounded to powers of `_DESIGN_EFFECT_STEP`.
    """
    correlations = [
        max(
            estimate_intraclass_correlation(column_codes, unit_indices, by_rank)
            for by_rank in {False, has_order}
        )
        for column_codes, has_order in zip(codes, is_ordered, strict=True)
    ]
    design_effects = 1 + (mean_unit_size - 1) * np.outer(correlations, correlations)
    return _DESIGN_EFFECT_STEP ** np.round(np.log(design_effects) / np.log(_DESIGN_EFFECT_STEP))


def compute_dependence(
    codes: np.ndarray,
    n_codes: np.ndarray,
    weights: np.ndarray,
    progress: ProgressCallback = ignore_progress,
    design_effects: np.ndarray | float = 1.0,
) -> PairwiseDependence:
    """Compute I(a; b) and its null mean.

    `design_effects` is the result of `estimate_pair_design_effects`, or 1 for independent rows.
    The other parameters are as in `compute_information_matrix`.
    """
    information = compute_information_matrix(
        codes, n_codes, weights, scale_progress(progress, 0, 0.9)
    )
    marginals = []
    for index, column_codes in enumerate(codes):
        progress(0.9 + 0.1 * index / len(codes))
        marginals.append(np.bincount(column_codes, weights))
    null_mean = np.zeros_like(information)
    for design_effect in np.unique(design_effects):
        progress(1)
        expected = compute_expected_information([counts / design_effect for counts in marginals])
        np.copyto(null_mean, expected, where=design_effects == design_effect)
    return PairwiseDependence(
        mutual_information=information,
        null_mean=null_mean,
        total_weight=float(weights.sum()),
        effective_weights=np.broadcast_to(weights.sum() / design_effects, information.shape),
    )


def compute_conditional_dependence(
    codes: np.ndarray,
    n_codes: np.ndarray,
    weights: np.ndarray,
    target_index: int,
    progress: ProgressCallback = ignore_progress,
    design_effects: np.ndarray | float = 1.0,
) -> PairwiseDependence:
    """Compute I(a; b | target): the weighted mean dependence within each target value.

    The target is `codes[target_index]`.
    """
    total_weight = weights.sum()
    information, null_mean = np.zeros((2, len(codes), len(codes)))
    order = np.argsort(codes[target_index], kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(codes[target_index][order])) + 1)
    for index, rows in enumerate(groups):
        group_progress = scale_progress(progress, index / len(groups), (index + 1) / len(groups))
        dependence = compute_dependence(
            codes.take(rows, axis=1), n_codes, weights[rows], group_progress, design_effects
        )
        group_fraction = dependence.total_weight / total_weight
        information += group_fraction * dependence.mutual_information
        null_mean += group_fraction * dependence.null_mean
    return PairwiseDependence(
        mutual_information=information,
        null_mean=null_mean,
        total_weight=float(total_weight),
        effective_weights=np.broadcast_to(total_weight / design_effects, information.shape),
    )


def is_significant(
    excess: np.ndarray, null_mean: np.ndarray, effective_weights: np.ndarray, n_pairs: int
) -> np.ndarray:
    """Whether `excess` bits above `null_mean` are significant, corrected for `n_pairs` tests."""
    # Under independence, 2·N·ln 2 times the information is approximately chi-squared, with its
    # mean as the degrees of freedom.
    scale = 2 * effective_weights * math.log(2)
    degrees_of_freedom = np.geomspace(1, 1e9, 400)
    critical_excess = chdtri(degrees_of_freedom, ALPHA / max(n_pairs, 1)) - degrees_of_freedom
    return excess * scale > np.interp(null_mean * scale, degrees_of_freedom, critical_excess)


def correct_interaction_bias(interaction: np.ndarray, null_mean: np.ndarray) -> np.ndarray:
    """Subtract `null_mean` from `interaction`, and clip the result between 0 and `interaction`."""
    return np.clip(interaction - null_mean, np.minimum(interaction, 0), np.maximum(interaction, 0))


def compute_expected_information(marginals: list[np.ndarray]) -> np.ndarray:
    """Compute the mean mutual information of each pair of columns over all permutations.

    Parameters
    ----------
    marginals : list of ndarray
        For each column, the count of each of its values.

    Returns
    -------
    ndarray of shape (n_columns, n_columns)
        In bits.
    """
    total = max(round(float(marginals[0].sum())), 1)
    counts = np.concatenate(marginals)
    lengths = [len(marginal) for marginal in marginals]
    column_indices = np.repeat(np.arange(len(marginals)), lengths)
    # A term varies slowly with its marginal counts, so large counts are rounded in steps of 3%.
    minority_counts = np.maximum(np.minimum(counts, total - counts), 1)
    quantized_counts = 1.03 ** np.round(np.log(minority_counts) / np.log(1.03))
    minority_counts = np.round(np.where(minority_counts < 64, minority_counts, quantized_counts))
    rounded_counts = np.where(counts <= total / 2, minority_counts, total - minority_counts)
    is_informative = (counts >= 0.5) & (counts <= total - 0.5)
    unique_counts, inverse_indices = np.unique(rounded_counts[is_informative], return_inverse=True)
    terms = np.empty((len(unique_counts), len(unique_counts)))
    _compute_expected_terms(unique_counts, float(total), terms, job_size=4 * terms.size)
    # The number of values of each column that have each of `unique_counts`.
    multiplicities = sp.csr_matrix(
        (np.ones(len(inverse_indices)), (column_indices[is_informative], inverse_indices)),
        shape=(len(marginals), len(unique_counts)),
    )
    return np.maximum(multiplicities @ (multiplicities @ terms).T / (total * math.log(2)), 0)


@Kernel
def _compute_expected_terms(marginal_counts: np.ndarray, total: float, out: np.ndarray) -> None:
    """Write the mean of n·ln(n / E[n]) for each pair of marginal counts; n is hypergeometric."""
    for i in range(len(marginal_counts)):
        for j in range(i + 1):
            a = marginal_counts[i]
            b = marginal_counts[j]
            expected = a * b / total
            term = 0.0
            if expected > 50:
                term = (1 - a / total) * (1 - b / total) * total / (total - 1) / 2
            else:
                # The probability masses follow a recurrence, and are normalized at the end.
                count = max(0.0, a + b - total)
                mass = 1.0
                total_mass = 0.0
                while count <= min(a, b, 4 * expected + 20):
                    total_mass += mass
                    if count > 0:
                        term += mass * count * math.log(count / expected)
                    mass *= (a - count) * (b - count) / (count + 1) / (total - a - b + count + 1)
                    count += 1
                term /= total_mass
            out[i, j] = term
            out[j, i] = term
