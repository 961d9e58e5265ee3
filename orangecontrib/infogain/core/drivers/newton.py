"""The likelihood of an additive model, and its maximization under the priors."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from .design import Design

#: The prior standard deviation of the intercept, which leaves it practically free.
INTERCEPT_FACTOR = np.array([[30.0]])
_MAX_ITERATIONS = 40
_MAX_STEP_HALVINGS = 30
#: The Hessian is computed again unless a step reduces the remaining gain to this fraction.
_MIN_CONVERGENCE_RATE = 0.05


class Fit(NamedTuple):
    """The likelihood at some effects. The arrays have one element per level, or per row."""

    effects: np.ndarray
    scores: np.ndarray
    loss: float  # The negative log-likelihood, in nats.
    residuals: np.ndarray  # Each row's outcome minus its prediction.
    curvatures: np.ndarray | float  # The derivative of each prediction by its score.


class Likelihood(NamedTuple):
    """A logistic likelihood of outcomes 0 and 1, or a Gaussian one.

    For a Gaussian likelihood, `weights` are divided by the variance of the noise.
    """

    outcomes: np.ndarray
    weights: np.ndarray
    is_logistic: bool

    def compute_fit(self, design: Design, effects: np.ndarray) -> Fit:
        """Return the fit of `effects`."""
        scores = design.sum_effects(effects)
        if not self.is_logistic:
            residuals = self.outcomes - scores
            return Fit(effects, scores, (self.weights * residuals) @ residuals / 2, residuals, 1.0)
        denominators = np.exp(-scores.clip(-35, 35, out=scores))
        denominators += 1
        probabilities = 1 / denominators
        losses = np.log(denominators, out=denominators)
        losses += scores * (1 - self.outcomes)
        return Fit(
            effects=effects,
            scores=scores,
            loss=float(self.weights @ losses),
            residuals=self.outcomes - probabilities,
            curvatures=probabilities * (1 - probabilities),
        )

    def compute_gradient(self, design: Design, fit: Fit) -> np.ndarray:
        """Return the derivative of the log-likelihood by the effect of each level."""
        return design.sum_by_level(self.weights * fit.residuals)

    def compute_information(self, design: Design, fit: Fit) -> np.ndarray:
        """Return the negated Hessian of the log-likelihood by the effects."""
        return design.sum_by_level_pair(self.weights * fit.curvatures)


class Optimum(NamedTuple):
    """The posterior mode, whose effects are `basis @ coefficients`."""

    fit: Fit
    basis: np.ndarray
    coefficients: np.ndarray
    information: np.ndarray  # At a point near the mode.


def build_basis(factors: list[np.ndarray]) -> np.ndarray:
    """Return the matrix that maps standard normal coefficients to the effects of all levels."""
    basis = np.zeros((sum(map(len, factors)), sum(factor.shape[1] for factor in factors)))
    row = column = 0
    for factor in factors:  # `scipy.linalg.block_diag` is ten times slower.
        basis[row : row + factor.shape[0], column : column + factor.shape[1]] = factor
        row += factor.shape[0]
        column += factor.shape[1]
    return basis


def maximize_posterior(
    likelihood: Likelihood,
    design: Design,
    basis: np.ndarray,
    start_effects: np.ndarray,
    tolerance: float,
    information: np.ndarray | None = None,
) -> Optimum:
    """Run Newton's method until less than `tolerance` nats remain to be gained.

    `start_effects` need not lie in the span of `basis`. `information` is the result of
    `compute_information` near them, if it is known.
    """
    if information is None:
        start_fit = likelihood.compute_fit(design, start_effects)
        information = likelihood.compute_information(design, start_fit)
    identity = np.eye(basis.shape[1])
    hessian = cho_factor(basis.T @ information @ basis + identity, check_finite=False)
    coefficients = cho_solve(hessian, basis.T @ information @ start_effects, check_finite=False)
    fit = likelihood.compute_fit(design, basis @ coefficients)
    previous_gain = np.inf
    for _ in range(_MAX_ITERATIONS):
        gradient = basis.T @ likelihood.compute_gradient(design, fit) - coefficients
        step = cho_solve(hessian, gradient, check_finite=False)
        if gradient @ step / 2 > max(_MIN_CONVERGENCE_RATE * previous_gain, tolerance):
            information = likelihood.compute_information(design, fit)
            hessian = cho_factor(basis.T @ information @ basis + identity, check_finite=False)
            step = cho_solve(hessian, gradient, check_finite=False)
        previous_gain = gradient @ step / 2
        if previous_gain <= tolerance:
            break
        objective = fit.loss + coefficients @ coefficients / 2
        for _ in range(_MAX_STEP_HALVINGS):
            trial = coefficients + step
            fit = likelihood.compute_fit(design, basis @ trial)
            if fit.loss + trial @ trial / 2 <= objective:
                break
            step /= 2
        coefficients = trial
    return Optimum(fit=fit, basis=basis, coefficients=coefficients, information=information)
