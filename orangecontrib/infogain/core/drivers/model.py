"""The fitted additive model."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..binning.bins import Bins, encode_column
from ..data.dataset import Features


class StepFunction(NamedTuple):
    """The effect of one column.

    Attributes
    ----------
    column : int
    cut_points : ndarray of float64
        Empty for a categorical column. A value equal to a cut point belongs to the lower bin.
    levels : ndarray of int of shape (n_bins + 1,)
        The level of each bin or category, and last that of a missing value. It is `len(effects)`,
        which stands for no effect, where no training row had that value.
    effects : ndarray of float64 of shape (n_levels,)
        In log-odds or in the target's units. Their mean over the training rows is 0.
    """

    column: int
    cut_points: np.ndarray
    levels: np.ndarray
    effects: np.ndarray

    @property
    def padded_effects(self) -> np.ndarray:
        """`effects` followed by 0, so that every element of `levels` is a valid index."""
        return np.append(self.effects, 0.0)

    def build_bins(self, features: Features) -> Bins:
        """Return bins of `features` in which the column has `cut_points`."""
        return Bins.from_column_cuts(features, self.column, self.cut_points)

    def find_levels(self, features: Features) -> np.ndarray:
        """Return the level of each row."""
        return self.levels[encode_column(features, self.build_bins(features), self.column)]

    def compute_effects(self, features: Features) -> np.ndarray:
        """Return the effect for each row."""
        return self.padded_effects[self.find_levels(features)]


class AdditiveModel(NamedTuple):
    """A score that is `intercept` plus the effects of `functions`.

    Attributes
    ----------
    intercept : float
    functions : tuple of StepFunction
    target_class : int or None
        The class whose log-odds the score is. None if the score is a numeric target.
    prior : ndarray of shape (n_classes,) or (1,)
        The class weights or the target mean of the training rows.
    """

    intercept: float
    functions: tuple[StepFunction, ...]
    target_class: int | None
    prior: np.ndarray

    def compute_contributions(self, features: Features) -> np.ndarray:
        """Return the effect of each function in each row, shape (n_rows, n_functions)."""
        contributions = np.empty((len(self.functions), features.n_rows))
        for row, function in zip(contributions, self.functions, strict=True):
            row[:] = function.compute_effects(features)
        return contributions.T

    def compute_scores(self, features: Features) -> np.ndarray:
        """Return each row's score."""
        scores = np.full(features.n_rows, self.intercept)
        for function in self.functions:
            scores += function.compute_effects(features)
        return scores

    def convert_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return `scores` as probabilities of the target class, or as they are."""
        return scores if self.target_class is None else expit(scores)

    def predict(self, features: Features) -> np.ndarray:
        """Return probabilities, shape (n_rows, n_classes), or numbers, shape (n_rows, 1).

        The other classes share the rest of the probability as they share the training rows.
        """
        values = self.convert_scores(self.compute_scores(features))
        if self.target_class is None:
            return values[:, None]
        shares = np.where(np.arange(len(self.prior)) == self.target_class, 0, self.prior)
        if not shares.any():  # A fold may have only the target class.
            shares = np.arange(len(self.prior)) != self.target_class
        probabilities = np.outer(1 - values, shares / shares.sum())
        probabilities[:, self.target_class] = values
        return probabilities
