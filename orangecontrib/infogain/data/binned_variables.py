"""Categorical variables that are derived from numeric ones and can transform new data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import DiscreteVariable, Variable
from Orange.preprocess.transformation import Transformation

from ..core.binning.bins import Bins
from ..formatting.thresholds import format_bin_labels
from ..formatting.values import format_number


def _to_dense_column(column: Any) -> np.ndarray:
    return column.toarray().ravel() if sp.issparse(column) else np.asarray(column, float)


class BinOf(Transformation):
    """Transformation that maps a numeric value to the index of its bin.

    A value equal to a cut point belongs to the lower bin, unlike in Orange's `Discretizer`.
    Missing values stay missing. The class is public only because saved models refer to it.

    Parameters
    ----------
    variable : Variable
        The numeric source variable.
    cuts : sequence of float
        The cut points, in ascending order.
    zero_or_not : bool, default=False
        If True, ignore `cuts`, and map zero to 0 and every other value to 1.
    """

    __module__ = "orangecontrib.infogain"  # The import path that is stored in pickles.

    def __init__(self, variable: Variable, cuts: Sequence[float], zero_or_not: bool = False):
        super().__init__(variable)
        self.cuts = tuple(map(float, cuts))
        self.zero_or_not = zero_or_not

    def transform(self, c: np.ndarray) -> np.ndarray:
        values = _to_dense_column(c)
        codes = values != 0 if self.zero_or_not else np.searchsorted(self.cuts, values)
        return np.where(np.isnan(values), np.nan, codes)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BinOf) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[object, ...]:
        return self.variable, self.cuts, self.zero_or_not


class ClassOf(Transformation):
    """Transformation that maps a numeric value to its index in `numbers`.

    Any other value becomes NaN. The class is public only because saved models refer to it.

    Parameters
    ----------
    variable : Variable
        The numeric source variable.
    numbers : sequence of float
        The value that each class represents, in ascending order.
    """

    __module__ = "orangecontrib.infogain"  # The import path that is stored in pickles.

    def __init__(self, variable: Variable, numbers: Sequence[float]):
        super().__init__(variable)
        self.numbers = tuple(map(float, numbers))

    def transform(self, c: np.ndarray) -> np.ndarray:
        values = _to_dense_column(c)
        codes = np.minimum(np.searchsorted(self.numbers, values), len(self.numbers) - 1)
        return np.where(np.take(self.numbers, codes) == values, codes, np.nan)

    # Equality ignores `numbers`, which may differ between folds. The classes of equal variables
    # are then matched by name.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClassOf) and self.variable == other.variable

    def __hash__(self) -> int:
        return hash(self.variable)


def get_bin_labels(variable: Variable, bins: Bins, column: int) -> Sequence[str]:
    """Return the labels of the bins of `column`, without the bin of missing values."""
    if variable.is_discrete:
        return variable.values
    if bins.is_binarized:
        return "0", "not 0"
    return format_bin_labels(variable, bins.get_cut_points(column).tolist())


def create_binned_variable(variable: Variable, bins: Bins, column: int) -> DiscreteVariable:
    """Return `variable` discretized into the bins of `column`, or itself if it is categorical."""
    if variable.is_discrete:
        return variable
    compute_value = BinOf(variable, bins.get_cut_points(column).tolist(), bins.is_binarized)
    labels = get_bin_labels(variable, bins, column)
    return DiscreteVariable(variable.name, labels, compute_value=compute_value)


def create_class_variable(variable: Variable, class_values: Sequence[float]) -> DiscreteVariable:
    """Return a categorical variable with one category for each of the sorted `class_values`."""
    labels = [format_number(value) for value in class_values]
    return DiscreteVariable(variable.name, labels, compute_value=ClassOf(variable, class_values))
