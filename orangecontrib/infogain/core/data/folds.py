"""Stratified folds and percentage splits that assign each row exactly as Weka does.

Cross-validated metrics therefore equal those of Weka's Explorer.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from ..errors import DataError
from ..runtime.kernels import Kernel
from .dataset import Dataset
from .units import Units

DEFAULT_N_FOLDS = 10
DEFAULT_TRAINING_PERCENT = 66
#: Frequency weights are expanded into single instances up to this total, and into groups above it.
_MAX_EXPANDED_INSTANCES = 2_000_000


class ValidationScheme(StrEnum):
    """How the test rows are kept apart from the training rows."""

    RANDOM = "random"
    GROUPED = "grouped"  # The rows of one unit are held out together.
    CHRONOLOGICAL = "chronological"  # The test rows are later than the training rows.


class Folds(NamedTuple):
    """An assignment of instances to test folds.

    Each array has an entry per row or, for frequency weights, per instance of a row.

    Attributes
    ----------
    row_indices : ndarray of int
        The dataset row of each entry.
    fold_indices : ndarray of int
        The fold in which the entry is tested, or -1 if it is never tested.
    weights : ndarray of float
    is_scored : ndarray of bool
        Whether the entry counts in the metrics.
    n_rows : int
        The number of rows in the dataset.
    ignored_weight : float
        The total weight of the held-out rows whose target is missing.
    scheme : ValidationScheme
        If it is chronological, a fold is trained only on the entries of lower fold indices.
    reserved_folds : ndarray of int, or None
        For each entry, a fold that must not train on it because it tests the entry's unit.
    """

    row_indices: np.ndarray
    fold_indices: np.ndarray
    weights: np.ndarray
    is_scored: np.ndarray
    n_rows: int
    ignored_weight: float = 0.0
    scheme: ValidationScheme = ValidationScheme.RANDOM
    reserved_folds: np.ndarray | None = None

    @classmethod
    def from_fold_indices(cls, dataset: Dataset, fold_indices: np.ndarray) -> "Folds":
        """Create folds from the test fold of each row."""
        if fold_indices.shape != dataset.labels.shape:
            raise DataError("Give a number of folds, or one fold number for each row.")
        return cls(
            row_indices=np.arange(len(fold_indices)),
            fold_indices=fold_indices,
            weights=dataset.weights,
            is_scored=dataset.labels >= 0,
            n_rows=len(fold_indices),
        )

    @classmethod
    def from_stratified_split(
        cls, dataset: Dataset, n_folds: int, seed: int, units: Units | None = None
    ) -> "Folds":
        """Create `n_folds` stratified folds, keeping the rows of each of `units` together."""
        if n_folds < 2:
            raise DataError("Cross-validation needs at least 2 folds.")
        labels = dataset.labels
        if units is not None:
            is_included = units.is_first_row & (dataset.weights > 0)
            fold_indices = assign_stratified_folds(labels, is_included, n_folds, seed)
            folds = cls.from_fold_indices(dataset, fold_indices[units.indices])
            return folds._replace(scheme=ValidationScheme.GROUPED)
        if not (dataset.weights_are_counts and dataset.is_weighted):
            fold_indices = assign_stratified_folds(labels, dataset.weights > 0, n_folds, seed)
            return cls.from_fold_indices(dataset, fold_indices)
        row_indices, weights = _expand_counts(dataset.weights)
        is_included = np.ones(len(row_indices), bool)
        return cls(
            row_indices=row_indices,
            fold_indices=assign_stratified_folds(labels[row_indices], is_included, n_folds, seed),
            weights=weights,
            is_scored=labels[row_indices] >= 0,
            n_rows=len(labels),
        )

    @classmethod
    def from_percentage_split(
        cls, dataset: Dataset, percent: float, seed: int, units: Units | None = None
    ) -> "Folds":
        """Create Weka's percentage split: train on `percent`% and test on the rest, as fold 0.

        The rows of each of `units` stay on the same side.
        """
        if not 0 < percent < 100:
            raise DataError("The percentage to learn from must be above 0 and below 100.")
        labels = dataset.labels
        if units is not None:
            unique_indices, inverse_indices = np.unique(units.indices, return_inverse=True)
            fold_indices = _assign_holdout_fold(len(unique_indices), percent, seed)
            folds = cls.from_fold_indices(dataset, fold_indices[inverse_indices])
            folds = folds._replace(scheme=ValidationScheme.GROUPED)
        elif dataset.weights_are_counts and dataset.is_weighted:
            row_indices, weights = _expand_counts(dataset.weights)
            folds = cls(
                row_indices=row_indices,
                fold_indices=_assign_holdout_fold(len(row_indices), percent, seed),
                weights=weights,
                is_scored=labels[row_indices] >= 0,
                n_rows=len(labels),
            )
        else:
            folds = cls.from_fold_indices(dataset, _assign_holdout_fold(len(labels), percent, seed))
        if len(np.unique(folds.fold_indices[folds.is_scored])) < 2:
            raise DataError(
                f"A split at {percent:g}% leaves no rows to learn from, or none to test on. "
                "Choose a percentage nearer to 50, or use more rows."
            )
        return folds

    @classmethod
    def from_times(
        cls, dataset: Dataset, times: np.ndarray, quantiles: np.ndarray, units: Units | None
    ) -> "Folds":
        """Create one fold for the period after each of the ascending `quantiles` of `times`.

        Equal times are never parted, and a row without a time is never tested. If a unit can span
        several periods, each fold tests only a share of the units, and trains on the others.
        """
        known_times = dataset.select_active_rows(times)
        known_times = known_times[~np.isnan(known_times)]
        boundaries = np.unique(np.quantile(known_times, quantiles, method="lower"))
        fold_indices = np.where(np.isnan(times), -1, np.searchsorted(boundaries, times) - 1)
        folds = cls.from_fold_indices(dataset, fold_indices)
        folds = folds._replace(scheme=ValidationScheme.CHRONOLOGICAL)
        if units is None or (fold_indices == fold_indices[units.indices]).all():
            return folds
        shares = np.random.default_rng(0).integers(max(len(boundaries), 2), size=len(times))
        return folds._replace(reserved_folds=shares[units.indices])

    @property
    def usable_folds(self) -> list[int]:
        """The indices of the folds whose training set is not empty."""
        folds = range(self.fold_indices.max() + 1)
        return [fold for fold in folds if (self._is_training(fold) & self.is_scored).any()]

    def get_training_weights(self, fold: int) -> np.ndarray:
        """Return each row's training weight when `fold` is held out, shape (n_rows,)."""
        return np.bincount(self.row_indices, self.weights * self._is_training(fold), self.n_rows)

    def _is_training(self, fold: int) -> np.ndarray:
        if self.scheme is not ValidationScheme.CHRONOLOGICAL:
            return self.fold_indices != fold
        is_earlier = self.fold_indices < fold
        if self.reserved_folds is None:
            return is_earlier
        return is_earlier & (self.reserved_folds != fold)

    def get_test_weights(self, fold: int) -> np.ndarray:
        """Return each row's test weight in `fold`, shape (n_rows,)."""
        is_test = (self.fold_indices == fold) & self.is_scored
        if self.reserved_folds is not None:
            is_test &= self.reserved_folds == fold
        return np.bincount(self.row_indices[is_test], self.weights[is_test], self.n_rows)


def _expand_counts(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Expand frequency weights into instances, and return their row indices and weights."""
    max_instance_weight = max(weights.sum() / _MAX_EXPANDED_INSTANCES, 1)
    n_instances = np.ceil(weights / max_instance_weight).astype(np.int64)
    row_indices = np.repeat(np.arange(len(weights)), n_instances)
    return row_indices, weights[row_indices] / n_instances[row_indices]


def _assign_holdout_fold(n_rows: int, training_percent: float, seed: int) -> np.ndarray:
    """Return the fold index of each row: 0 for a test row and -1 for a training row."""
    order = np.arange(n_rows)
    fold_indices = np.zeros(n_rows, int)
    _validate_seed(seed)
    _shuffle_and_group_rows(order, np.zeros(n_rows, np.int32), seed, job_size=n_rows // 4)
    n_training_rows = int(n_rows * training_percent / 100 + 0.5)
    fold_indices[order[:n_training_rows]] = -1
    return fold_indices


def _validate_seed(seed: int) -> None:
    if not -(2**63) <= seed < 2**63:
        raise DataError("The seed is too long. Choose a whole number of up to 18 digits.")


def assign_stratified_folds(
    labels: np.ndarray, is_included: np.ndarray, n_folds: int, seed: int
) -> np.ndarray:
    """Return the test fold of each row, or -1 where `is_included` is false.

    `n_folds` is capped at the number of included rows.
    """
    order = np.flatnonzero(is_included)
    n_folds = min(n_folds, len(order))
    _validate_seed(seed)
    _shuffle_and_group_rows(order, labels, seed, job_size=len(order) // 4)
    stratified_order = np.concatenate([order[start::n_folds] for start in range(n_folds)])
    fold_indices = np.full(len(labels), -1)
    for fold, row_indices in enumerate(np.array_split(stratified_order, n_folds)):
        fold_indices[row_indices] = fold
    return fold_indices


@Kernel
def _shuffle_and_group_rows(order: np.ndarray, labels: np.ndarray, seed: int) -> None:
    """Shuffle the row indices `order` in place, then group them by label."""
    # The linear congruential generator that the documentation of java.util.Random specifies.
    multiplier = 0x5DEECE66D
    mask = (1 << 48) - 1
    state = (seed ^ multiplier) & mask
    for index in range(len(order) - 1, 0, -1):
        bound = index + 1
        while True:
            state = (state * multiplier + 11) & mask
            random_bits = state >> 17
            is_power_of_two = bound & index == 0
            swap_index = (bound * random_bits) >> 31 if is_power_of_two else random_bits % bound
            if is_power_of_two or random_bits - swap_index + index < 1 << 31:
                break
        order[index], order[swap_index] = order[swap_index], order[index]
    n_grouped = 0
    while n_grouped < len(order):
        label = labels[order[n_grouped]]
        n_grouped += 1
        for i in range(n_grouped, len(order)):
            if labels[order[i]] == label:
                order[n_grouped], order[i] = order[i], order[n_grouped]
                n_grouped += 1
