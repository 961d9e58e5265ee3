"""The shapes that a column's effects may have, and the evidence for each.

Effects are `factor @ z` with standard normal `z`. Averaging the likelihood over that prior gives a
code length, so the log Bayes factor is the number of nats that a column saves, net of its cost.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from .candidates import Candidate

#: The standard deviations of an effect that are equally likely: log-odds, or target deviations.
SCALES = np.geomspace(0.06, 3.84, 7)
_VARIANCES = SCALES[:, None] ** 2
#: The share of a trend's variance by which it may bend.
_TREND_CURVATURE = 0.06


class Evidence(NamedTuple):
    """How well a column explains what the model so far leaves.

    Attributes
    ----------
    log_bayes_factor : float
        Averaged over all shapes and scales.
    search_cost : float
        The amount by which the likeliest shape and scale alone would score higher.
    factor : ndarray of shape (n_levels, n_components)
        The likeliest shape, at its likeliest scale.
    """

    log_bayes_factor: float
    search_cost: float
    factor: np.ndarray


class ShapePrior:
    """The shapes of one column: independent categories; or a trend, a curve or a single step."""

    def __init__(self, candidate: Candidate, level_weights: np.ndarray) -> None:
        identity = np.eye(len(level_weights))
        self.free_factor = identity[:, level_weights > 0]
        self._factors = [self.free_factor]
        self._steps = None
        self.is_categorical = candidate.positions is None
        shares = level_weights[:-1]
        if candidate.positions is None or np.count_nonzero(shares) < 3:
            return
        shares = shares / shares.sum()
        # Column i is 1 above cut i. Its mean is removed, so that a missing value is typical.
        steps = np.tri(len(shares), len(shares) - 1, -1)
        steps -= shares @ steps
        curve = _normalize_variance(
            steps * np.sqrt(shares[1:] + shares[:-1] + 2 / len(shares)), shares
        )
        ranks = ndtri((np.cumsum(shares) - shares / 2).clip(1e-9, 1 - 1e-9))
        values = candidate.positions / np.abs(candidate.positions).max(initial=1e-300)
        lines = [
            _normalize_variance((line - shares @ line)[:, None], shares) for line in (ranks, values)
        ]
        trend = np.hstack([*lines, math.sqrt(2 * _TREND_CURVATURE) * curve]) / math.sqrt(2)
        self._missing_factor = 2 * identity[:, -1:] * (level_weights[-1] > 0)
        self._factors = [
            np.hstack([np.vstack([factor, np.zeros(factor.shape[1])]), self._missing_factor])
            for factor in (trend, curve)
        ]
        self._steps = 2 * np.vstack([steps, np.zeros(steps.shape[1])])

    def compute_evidence(self, gradient: np.ndarray, information: np.ndarray) -> Evidence:
        """Return the evidence of a log-likelihood with `gradient` and curvature `information`."""
        options = []  # Log Bayes factors of shape (n_scales, n_variants) for each shape.
        for factor in self._factors:
            eigenvalues, eigenvectors = np.linalg.eigh(factor.T @ information @ factor)
            terms = _compute_log_factors(gradient @ factor @ eigenvectors, eigenvalues)
            options.append(terms.sum(axis=1, keepdims=True))
        if self._steps is not None:
            directions = np.hstack([self._steps, self._missing_factor])
            curvatures = (directions * (information @ directions)).sum(axis=0)
            terms = _compute_log_factors(gradient @ directions, curvatures)
            options.append(terms[:, :-1] + terms[:, -1:])
        highest = max(option.max() for option in options)
        masses = [np.exp(option - highest).mean() for option in options]
        log_bayes_factor = highest + math.log(sum(masses) / len(masses))
        shape = masses.index(max(masses))
        scale, variant = divmod(int(options[shape].argmax()), options[shape].shape[1])
        if shape < len(self._factors) or self._steps is None:
            factor = self._factors[shape]
        else:
            factor = np.hstack([self._steps[:, [variant]], self._missing_factor])
        return Evidence(
            log_bayes_factor=log_bayes_factor,
            search_cost=options[shape].max() - log_bayes_factor,
            factor=factor * SCALES[scale],
        )


def _normalize_variance(factor: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Scale `factor` so that the effects have variance 1 over rows with these level `shares`."""
    return factor / math.sqrt(max(shares @ (factor**2).sum(axis=1), 1e-300))


def _compute_log_factors(gradients: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
    """Return each direction's log Bayes factor at each scale, shape (n_scales, n_directions)."""
    ratios = _VARIANCES * np.maximum(curvatures, 0)
    return (_VARIANCES * gradients**2 / (1 + ratios) - np.log1p(ratios)) / 2
