"""P-values of contingency tables, under the null hypothesis that column and class are independent.

The ranker's permutation test and the tree's pruning both use them. `neg_log_p` is −ln(p).
"""

import math
from typing import Any

import numpy as np
from scipy import special

from ..runtime.kernels import Kernel, jitable, jitable_inline, jitable_scipy

#: The significance level: the accepted probability of a false positive.
ALPHA = 0.05


@jitable_scipy
def gammaincc(a: float, b: float) -> float:
    """Return the regularized upper incomplete gamma function. The name must match SciPy's."""
    return special.gammaincc(a, b)


@jitable
def compute_neg_log_p(
    statistic: float, mean: float, variance: float, n_candidates: float, n_cuts: float
) -> float:
    """Return −ln(p) of Pearson's `statistic`, from a gamma approximation of its null distribution.

    `mean` and `variance` are the null moments from `measures.compute_chi_squared`. If `n_cuts`
    cut points were selected from `n_candidates` using the class, the result is reduced to correct
    for the multiple comparisons.
    """
    if not (variance > 1e-9 and statistic > 0):
        return 0.0
    shape = mean * mean / variance
    scaled_statistic = statistic * mean / variance
    p_value = gammaincc(shape, scaled_statistic)
    if p_value > 1e-300:
        neg_log_p = -math.log(p_value)
    else:  # Where the p-value underflows, its leading asymptotic term still orders the columns.
        neg_log_p = scaled_statistic - (shape - 1) * math.log(scaled_statistic) + math.lgamma(shape)
    # Adjacent thresholds have highly correlated scores, so the effective number of tests is much
    # smaller than `n_candidates` (after Miller and Siegmund, 1982).
    n_tests = min(n_candidates, 1 + neg_log_p * math.log(n_candidates)) if n_candidates > 1 else 1.0
    return max(neg_log_p - n_cuts * math.log(n_tests), 0.0)


def compute_neg_log_p_values(
    statistic: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    n_candidates: np.ndarray | int = 0,
    n_cuts: np.ndarray | int = 1,
) -> np.ndarray:
    """Apply `compute_neg_log_p` elementwise to arrays of shape (n_tables,)."""
    arguments = np.empty((5, len(statistic)))
    for index, values in enumerate((statistic, mean, variance, n_candidates, n_cuts)):
        arguments[index] = values
    result = np.empty(len(statistic))
    _fill_neg_log_p_values(arguments, result, job_size=len(result))
    return result


@Kernel
def _fill_neg_log_p_values(arguments: np.ndarray, out: np.ndarray) -> None:
    """Set `out[i]` to `compute_neg_log_p` of the five `arguments[:, i]`."""
    for i in range(len(out)):
        out[i] = compute_neg_log_p(
            arguments[0, i], arguments[1, i], arguments[2, i], arguments[3, i], arguments[4, i]
        )


@jitable_inline
def compute_bonferroni_p(neg_log_p: Any, n_tests: Any) -> Any:
    """Convert `neg_log_p` to a p-value with the Bonferroni correction for `n_tests` tests."""
    return np.minimum(np.exp(-neg_log_p) * n_tests, 1.0)
