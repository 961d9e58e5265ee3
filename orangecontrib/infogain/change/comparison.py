"""Resolves the user's choices to a column and the two sides of it that are compared."""

import re
from typing import NamedTuple

import numpy as np
from Orange.data import DiscreteVariable, Table, Variable

from ..core.change.periods import PERIOD_UNITS
from ..core.errors import DataError, validate_choice
from ..data.binned_variables import BinOf
from ..data.date_variables import has_calendar_date
from ..data.tables import SOURCE_ROW_COUNT_KEY, require_rows
from ..formatting.values import format_list, quote_name
from .side_columns import find_candidates, get_period_word, has_period_word, select_side_column
from .sides import Side, list_periods, list_values, mark_partial_years
from .two_tables import SIDE_COLUMN_KEY

_YEAR_WORDS = ("year", "yr", "fy")
#: A value is a default side only with this fraction of a typical value's rows, or this many.
_MIN_PERIOD_FRACTION = 0.1
_SUFFICIENT_ROWS = 200


class ComparisonOptions(NamedTuple):
    """The user's choices, by name. An empty or unknown name stands for the default."""

    column: str = ""
    unit: str = ""
    before: str = ""
    after: str = ""


class SideEncoding(NamedTuple):
    """A categorical variable, and its two codes that are compared."""

    variable: DiscreteVariable
    codes: tuple[int, ...]

    def compute_sides(self, data: Table) -> np.ndarray:
        """Return 0, 1 or, for a row that is on neither side, -1; shape (n_rows,), dtype int32."""
        values = np.asarray(data.get_column(self.variable), float)
        return np.select([values == code for code in self.codes], [0, 1], -1).astype(np.int32)


class Comparison(NamedTuple):
    """What can be compared in a table, and what is.

    Attributes
    ----------
    candidates : list of Variable
        The columns that can be compared by.
    variable : Variable
    unit : str
        One of `PERIOD_UNITS`, or "" if `variable` is not a date.
    choices : list of Side
        The values or periods of `variable` that have rows, in order.
    indices : tuple of int
        Those of `choices` that are compared; fewer than two if there are fewer.
    is_temporal : bool
        Whether the second side is later than the first, and not just another group.
    is_of_two_tables : bool
    length_unit : str
        The unit of `Side.length`, such as "day"; "" if the lengths are unknown.
    """

    candidates: list[Variable]
    variable: Variable
    unit: str
    choices: list[Side]
    indices: tuple[int, ...]
    is_temporal: bool
    is_of_two_tables: bool = False
    length_unit: str = ""

    @property
    def sides(self) -> list[Side]:
        return [self.choices[index] for index in self.indices]

    @property
    def labels(self) -> list[str]:
        """The names of the sides. A code or a bare number follows the name of its column."""
        labels = [side.label for side in self.sides]
        are_codes = all(re.fullmatch(r"-?[\d.]{1,3}|\w|yes|no|true|false", x, re.I) for x in labels)
        is_period = self.is_temporal or self.unit or has_period_word(self.variable.name)
        are_numbers = self.variable.is_continuous or all(map(str.isdigit, labels))
        if are_codes or (are_numbers and not is_period):
            separator = " = " if self.variable.name[-1:].isdigit() else " "
            return [f"{self.variable.name}{separator}{label}" for label in labels]
        return labels

    def encode_sides(self) -> SideEncoding:
        """Return the variable that tells the sides apart. Raise unless there are two."""
        name = quote_name(self.variable.name)
        if len(self.indices) < 2:
            noun = self.unit or "value"
            raise DataError(f"{name} has fewer than two {noun}s, so there is nothing to compare.")
        if self.indices[0] == self.indices[1]:
            label = quote_name(self.sides[0].label)
            raise DataError(f"Both sides are {label} of {name}. Choose two different ones.")
        if self.variable.is_discrete:
            return SideEncoding(self.variable, codes=tuple(int(side.high) for side in self.sides))
        cuts = sorted({bound for side in self.sides for bound in (side.low, side.high)})
        labels = [str(index) for index in range(len(cuts) + 1)]
        variable = DiscreteVariable(
            f"{self.variable.name} (side)", labels, compute_value=BinOf(self.variable, cuts)
        )
        return SideEncoding(variable, codes=tuple(cuts.index(side.high) for side in self.sides))


def _compute_min_row_count(choices: list[Side]) -> float:
    """Return the rows that a default side needs, relative to the side of the median row."""
    counts = [side.row_count for side in choices] or [1]
    typical_count = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf")
    return min(_MIN_PERIOD_FRACTION * float(typical_count), _SUFFICIENT_ROWS)


def resolve_comparison(data: Table, options: ComparisonOptions) -> Comparison:
    """Apply `options` to `data`, which may be the uniform sample of a source.

    By default the sides are the last two periods or, of other groups, the two largest.
    """
    require_rows(data)
    candidates = find_candidates(data)
    if not candidates:
        raise DataError(
            "The data has no date, and no column of periods or groups to compare by. Connect a "
            "second table to Later Data."
        )
    variable, is_temporal = select_side_column(data, candidates, options.column)
    values = np.asarray(data.get_column(variable), float)
    row_scale = data.attributes.get(SOURCE_ROW_COUNT_KEY, len(data)) / len(data)
    unit = length_unit = ""
    if has_calendar_date(variable):
        unit, length_unit, choices, indices = list_periods(
            variable, values, options.unit, row_scale
        )
    else:
        choices = list_values(variable, values, row_scale)
        if get_period_word(variable, data) in _YEAR_WORDS:
            length_unit, choices = mark_partial_years(choices, values, candidates, data)
        min_row_count = _compute_min_row_count(choices)
        indices = [
            index
            for index, side in enumerate(choices)
            if side.is_whole and side.row_count >= min_row_count
        ]
        if len(indices) < 2:
            indices = list(range(len(choices)))
        if not is_temporal:
            indices.sort(key=lambda index: choices[index].row_count)
        indices = sorted(indices[-2:])
    labels = [side.label for side in choices]
    for side, label in enumerate((options.before, options.after)):
        if label in labels and len(indices) == 2:
            indices[side] = labels.index(label)
    return Comparison(
        candidates=candidates,
        variable=variable,
        unit=unit,
        choices=choices,
        indices=tuple(indices),
        is_temporal=is_temporal and indices == sorted(indices),
        length_unit=length_unit,
    )


def compare_joined_tables(data: Table) -> Comparison:
    """Return the comparison of the two tables that `join_tables` made `data` of."""
    variable = data.domain[data.attributes[SIDE_COLUMN_KEY]]
    return Comparison(
        candidates=[variable],
        variable=variable,
        unit="",
        choices=list_values(variable, np.asarray(data.get_column(variable), float), 1.0),
        indices=(0, 1),
        is_temporal=True,
        is_of_two_tables=True,
    )


def require_comparison(data: Table, options: ComparisonOptions) -> Comparison:
    """Return `resolve_comparison`, but raise `DataError` for a name that it would ignore."""
    if options.unit:
        validate_choice("period", options.unit, PERIOD_UNITS)
    comparison = resolve_comparison(data, options)
    name = quote_name(comparison.variable.name)
    if options.column not in ("", comparison.variable.name):
        names = format_list([quote_name(item.name) for item in comparison.candidates], 8, "or")
        raise DataError(
            f"The rows cannot be compared by {quote_name(options.column)}. Use {names}."
        )
    if options.unit and not comparison.unit:
        raise DataError(
            f"{name} is not a date, so it has no {options.unit}s. Leave out the period."
        )
    labels = [side.label for side in comparison.choices]
    for label in (options.before, options.after):
        if label and label not in labels:
            known = format_list([quote_name(known) for known in reversed(labels)], 6)
            raise DataError(f"No row has {quote_name(label)} in {name}. It has {known}.")
    return comparison
