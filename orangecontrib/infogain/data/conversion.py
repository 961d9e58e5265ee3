"""Reads a column of new data as a variable of the training data was read.

A repaired variable records its repairs in its `attributes`, which Orange keeps through its widgets
and in saved files. The keys are therefore stored formats.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, TimeVariable, Variable
from Orange.preprocess.transformation import Identity, Transformation

from ..formatting.values import format_number, is_date
from .parsing.blanks import find_blank_labels, is_numeric_blank
from .parsing.cells import parse_leniently
from .parsing.dates import DateFormat
from .parsing.durations import DurationFormat
from .parsing.formats import TextFormat
from .parsing.numbers import NumberFormat
from .value_aliases import match_value_codes

#: The convention of a variable that was parsed from text such as "$1,200", or else `_EVIDENT`.
_CONVENTION_KEY = "Read as"
_EVIDENT = "text"
#: The numbers that stand for a missing value, separated by spaces.
_BLANK_CODES_KEY = "Blank codes"


def create_parsed_variable(name: str, text_format: TextFormat) -> ContinuousVariable:
    """Return the numeric or time variable of a column whose texts have `text_format`."""
    if isinstance(text_format, DateFormat):
        variable = TimeVariable(
            name, have_date=int(text_format.has_date), have_time=int(text_format.has_time)
        )
    else:
        assert isinstance(text_format, NumberFormat | DurationFormat)
        variable = ContinuousVariable(name, number_of_decimals=text_format.n_decimals)
    if not text_format.is_plain:
        variable.attributes[_CONVENTION_KEY] = text_format.convention or _EVIDENT
    return variable


def add_blank_codes(variable: Variable, codes: Sequence[float]) -> Variable:
    """Return an underived copy of `variable` for which `codes` are missing values."""
    copy = variable.copy(compute_value=None)
    copy.attributes[_BLANK_CODES_KEY] = " ".join(map(format_number, codes))
    return copy


def get_blank_codes(variable: Variable) -> list[float]:
    """Return the numbers that stand for a missing value in the source of `variable`."""
    return [*map(float, str(variable.attributes.get(_BLANK_CODES_KEY, "")).split())]


def get_convention(variable: Variable) -> str | None:
    """Return the convention by which `variable` was parsed; None if its source was plain."""
    return variable.attributes.get(_CONVENTION_KEY)


def get_unrepaired_variable(variable: Variable) -> Variable:
    """Return the variable that was repaired or renamed to give `variable`, or else itself."""
    compute_value = variable.compute_value
    return compute_value.variable if isinstance(compute_value, ReadAs | Identity) else variable


class ConvertedColumn(NamedTuple):
    """A column in the encoding of a variable."""

    values: np.ndarray
    unknown_counts: dict[str, int]  # The row count of each text that became a missing value.


def convert_column(
    values: np.ndarray, input_variable: Variable, variable: Variable
) -> ConvertedColumn:
    """Encode `values`, a column of `input_variable`, as the numeric or categorical `variable`."""
    unknown_counts = {}
    is_same_type = (
        variable.is_continuous
        and input_variable.is_continuous
        and is_date(variable) == is_date(input_variable)
    )
    if not is_same_type:
        value_indices, distinct_values = pd.factorize(values)
        labels = getattr(input_variable, "values", ())  # Orange copies them on every access.
        texts = [_format_value(input_variable, labels, value) for value in distinct_values.tolist()]
        is_missing: Callable[[str], bool] = is_numeric_blank
        if variable.is_discrete:
            encoded = np.array(match_value_codes(texts, variable.values), float)
            is_missing = set(find_blank_labels([*texts, *variable.values])).__contains__
        else:
            convention = get_convention(variable) or ""
            encoded = parse_leniently(np.array(texts, object), is_date(variable), convention)
        row_counts = np.bincount(value_indices[value_indices >= 0], minlength=len(texts))
        unknown_counts = {
            texts[index]: int(row_counts[index])
            for index in np.flatnonzero(np.isnan(encoded))
            if not is_missing(texts[index])
        }
        # `factorize` gives missing values the index -1, which selects the appended NaN.
        values = np.append(encoded, np.nan)[value_indices]
    if codes := get_blank_codes(variable):
        values = np.where(np.isin(values, codes), np.nan, values)
    return ConvertedColumn(values=values, unknown_counts=unknown_counts)


def _format_value(variable: Variable, labels: Sequence[str], value: float | str) -> str:
    if isinstance(value, str):
        return value
    if labels and 0 <= value < len(labels) and value == int(value):
        return labels[int(value)]
    return variable.str_val(value) if is_date(variable) else format_number(value)


class ReadAs(Transformation):
    """Transformation that repairs a column as Orange's File widget read it.

    The class is public only because saved models refer to it.

    Parameters
    ----------
    variable : Variable
        The column before the repair.
    template : Variable
        An underived variable with the type, the categories and the attributes of the result.
    """

    __module__ = "orangecontrib.infogain"  # The import path that is stored in pickles.

    def __init__(self, variable: Variable, template: Variable) -> None:
        super().__init__(variable)
        self.template = template

    def transform(self, c: np.ndarray) -> np.ndarray:
        return convert_column(c, self.variable, self.template).values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ReadAs) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def _key(self) -> tuple[object, ...]:
        template = self.template
        categories = getattr(template, "values", ())
        return self.variable, template, categories, get_convention(template)
