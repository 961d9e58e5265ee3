"""Translates the variables of a ranking or a model into SQL on the columns of a source."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from Orange.data import Variable
from Orange.preprocess.transformation import Identity

from ..core.errors import DataError
from ..data.binned_variables import BinOf, ClassOf
from ..data.conversion import ReadAs, get_blank_codes, get_convention
from ..data.date_variables import (
    CYCLES,
    HOUR,
    MAX_SECONDS,
    MONTH,
    SECONDS_PER_DAY,
    DatePart,
    DaysBetween,
    get_utc_offset,
)
from ..data.value_aliases import match_value_codes
from ..formatting.values import SECONDS_PER_UNIT, is_date, quote_name
from ..sql.nodes import SqlExpression, build_case
from ..sql.queries import build_bin_index_expression, build_literal, substitute_template
from .column_types import CATEGORICAL, NUMERIC, TEXT, TIME
from .columns import IS_FINITE_TEMPLATE, SourceColumn, map_keys_to_codes, replace_blank_codes
from .examination import parse_column
from .schema import SourceSchema


class VariableExpression(NamedTuple):
    """The SQL form of a variable.

    Attributes
    ----------
    expression : SqlExpression
        The value of a numeric variable, or the key of a categorical one.
    key_codes : mapping or None
        The variable's code for each possible key, with NaN for missing. None if it is numeric.
    """

    expression: SqlExpression
    key_codes: Mapping[Any, float] | None = None

    def map_to_codes(self, keys: pd.Series) -> np.ndarray:
        """Return the code of each fetched key, with NaN for missing values."""
        return map_keys_to_codes(keys, self.key_codes or {})

    def get_keys(self, codes: Iterable[float]) -> list[Any]:
        """Return all keys that map to one of `codes`."""
        requested_codes = set(codes)
        return [key for key, code in (self.key_codes or {}).items() if code in requested_codes]


def build_variable_expression(
    source: SourceSchema, variable: Variable, allows_non_finite: bool = False
) -> VariableExpression:
    """Translate `variable`, which is a column of `source` or derived from columns by this add-on.

    A number is finite or NULL, unless `allows_non_finite`, which gives faster SQL.
    """
    compute_value = variable.compute_value
    if isinstance(compute_value, BinOf):
        number = build_variable_expression(source, compute_value.variable).expression
        return build_binned_expression(number, compute_value.cuts, compute_value.zero_or_not)
    if isinstance(compute_value, ClassOf):
        return _build_class_expression(source, compute_value)
    if isinstance(compute_value, DatePart):
        return _build_date_part_expression(source, compute_value)
    if isinstance(compute_value, DaysBetween):
        start, end = (
            build_variable_expression(source, date).expression for date in compute_value.variables
        )
        length = build_literal(float(SECONDS_PER_UNIT[compute_value.unit]))
        duration = substitute_template("(y - x) / unit_length", x=start, y=end, unit_length=length)
        return VariableExpression(expression=duration)
    is_renamed = isinstance(compute_value, Identity) and not compute_value.variable.compute_value
    if not (compute_value is None or is_renamed or isinstance(compute_value, ReadAs)):
        raise DataError(
            f"{quote_name(variable.name)} was worked out in Orange, so the engine lacks it. "
            "Use the plain column."
        )
    column = source.get_column(variable.name)
    if variable.is_discrete:
        return _build_category_expression(source, column, variable)
    if column.type in (TEXT, CATEGORICAL):
        column = _parse_as_variable(source, column, variable)
    build_number = (
        column.build_number_expression
        if allows_non_finite
        else column.build_finite_number_expression
    )
    codes = [code for code in get_blank_codes(variable) if code not in column.blank_codes]
    return VariableExpression(expression=replace_blank_codes(build_number(source.engine), codes))


def _create_type_error(name: str, expected_type: str) -> DataError:
    return DataError(
        f"{quote_name(name)} is not {expected_type} in this data. Change its type in Data Source."
    )


def _build_category_expression(
    source: SourceSchema, column: SourceColumn, variable: Variable
) -> VariableExpression:
    if column.type not in (CATEGORICAL, TEXT) or column.key_counts is None:
        raise _create_type_error(variable.name, CATEGORICAL)
    keys = list(column.key_counts)
    codes = match_value_codes([column.get_label(key) or "" for key in keys], variable.values)
    return VariableExpression(
        expression=column.build_key_expression(source.engine),
        key_codes=dict(zip(keys, codes, strict=True)),
    )


def _parse_as_variable(
    source: SourceSchema, column: SourceColumn, variable: Variable
) -> SourceColumn:
    """Return `column` parsed by the convention with which the model's `variable` was read."""
    column_type = TIME if is_date(variable) else NUMERIC
    convention = get_convention(variable)
    if convention is not None:
        column = parse_column(source.engine, column, column_type, convention, source.n_rows)
    if column.type != column_type:
        raise _create_type_error(variable.name, NUMERIC)
    return column


def _build_date_part_expression(source: SourceSchema, date_part: DatePart) -> VariableExpression:
    seconds = build_variable_expression(
        source, date_part.variable, allows_non_finite=True
    ).expression
    if offset := get_utc_offset(date_part.variable):
        seconds = substitute_template("x + y", x=seconds, y=build_literal(offset))
    length, epoch_position = CYCLES[date_part.part]
    if date_part.part == MONTH:
        whole_seconds = substitute_template("CAST(FLOOR(x) AS BIGINT)", x=seconds)
        month = source.engine.apply_template(source.engine.seconds_to_month_template, whole_seconds)
        position = substitute_template("x - 1", x=month)
    else:
        period = build_literal(3_600.0 if date_part.part == HOUR else float(SECONDS_PER_DAY))
        # SQL's remainder has the sign of the dividend, which is negative before 1970.
        position = substitute_template(
            f"(CAST(FLOOR(x / y) AS BIGINT) % {length} + {length + epoch_position}) % {length}",
            x=seconds,
            y=period,
        )
    is_valid = substitute_template("ABS(x) < y", x=seconds, y=build_literal(MAX_SECONDS))
    expression = build_case([(is_valid, position)])
    if date_part.part == HOUR:
        return VariableExpression(expression=substitute_template("CAST(x AS DOUBLE)", x=expression))
    return VariableExpression(
        expression=expression, key_codes={code: code for code in range(length)}
    )


def build_binned_expression(
    number: SqlExpression, cut_points: Sequence[float], is_binarized: bool = False
) -> VariableExpression:
    """Discretize `number` at `cut_points`, or into zero and nonzero if `is_binarized`.

    A non-finite number is missing.
    """
    is_finite = substitute_template(IS_FINITE_TEMPLATE, x=number)
    # Fast path for a single bin, which is the most common case in a wide table.
    if not (len(cut_points) or is_binarized):
        return VariableExpression(expression=is_finite, key_codes={True: 0, False: np.nan})
    if is_binarized:
        bin_index = substitute_template("CASE WHEN x = 0 THEN 0 ELSE 1 END", x=number)
        n_bins = 2
    else:
        bin_index = build_bin_index_expression(number, cut_points)
        n_bins = len(cut_points) + 1
    return VariableExpression(
        expression=build_case([(is_finite, bin_index)]),
        key_codes={code: code for code in range(n_bins)},
    )


def _build_class_expression(source: SourceSchema, compute_value: ClassOf) -> VariableExpression:
    """Map each number to its class. One that is not in the sample gets the code `n_classes`."""
    number = build_variable_expression(source, compute_value.variable).expression
    whens = [
        (substitute_template("x = y", x=number, y=build_literal(value)), build_literal(code))
        for code, value in enumerate(compute_value.numbers)
    ]
    n_classes = len(whens)
    whens.append((substitute_template("x IS NOT NULL", x=number), build_literal(n_classes)))
    return VariableExpression(
        expression=build_case(whens), key_codes={code: code for code in range(n_classes + 1)}
    )


def check_code_range(variable: Variable, codes: np.ndarray) -> None:
    """Raise `DataError` if one of `codes` is beyond the end of `variable.values`."""
    if (codes >= len(variable.values)).any():
        raise DataError(
            f"{quote_name(variable.name)} has rare numbers that the sample missed, so they cannot "
            "count as categories. Make it categorical in Data Source."
        )
