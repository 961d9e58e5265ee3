"""A source column: the SQL expressions that read it, and the Orange variable that it maps to.

A key is a distinct value of a column as the engine returns it. Several keys can map to one
category, for example if they differ only in surrounding whitespace.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, DiscreteVariable, StringVariable, TimeVariable, Variable
from Orange.misc.collections import natural_sorted

from ..data.conversion import add_blank_codes, create_parsed_variable
from ..data.parsing.blanks import MISSING_TOKENS
from ..data.parsing.formats import TextFormat
from ..data.repair_log import Question, Repair
from ..formatting.values import format_number
from ..sql.nodes import SqlExpression
from ..sql.queries import build_in_predicate, substitute_template
from .column_types import CATEGORICAL, NUMERIC, TEXT, TIME
from .engines.base import (
    WIDE_INTEGER_TYPES,
    Engine,
    EngineField,
    StorageType,
    create_data_changed_error,
)

NUMERIC_STORAGE_TYPES = (StorageType.INTEGER, StorageType.FLOAT, StorageType.DECIMAL)
TEMPORAL_STORAGE_TYPES = (StorageType.DATE, StorageType.TIMESTAMP, StorageType.TIMESTAMP_TZ)

#: DuckDB, PostgreSQL and Spark all order NaN above infinity. Orange treats both as missing.
IS_FINITE_TEMPLATE = "ABS(x) <= 1.7976931348623157e308"

_VARIABLE_CLASSES = {NUMERIC: ContinuousVariable, TIME: TimeVariable, TEXT: StringVariable}


def format_key(key: Any) -> str | None:
    """Return the trimmed text of `key`, or None if Orange takes that for a missing value."""
    label = format_number(key) if isinstance(key, float) else str(key).strip()
    return None if label in MISSING_TOKENS else label


def map_keys_to_codes(keys: pd.Series, codes: Mapping[Any, float]) -> np.ndarray:
    """Look up each of `keys` in `codes`; NULL maps to NaN.

    A key that is not in `codes` means that the data has changed, and raises `DataError`.
    """
    indices, unique_keys = pd.factorize(keys)
    try:
        unique_codes = [codes[key] for key in unique_keys.tolist()]
    except KeyError:
        raise create_data_changed_error() from None
    # `factorize` gives NULL the index -1, which selects the appended NaN.
    return np.array([*unique_codes, np.nan])[indices]


def replace_blank_codes(number: SqlExpression, codes: Sequence[float]) -> SqlExpression:
    """Return `number`, or NULL where it is one of `codes`."""
    if not codes:
        return number
    is_code = build_in_predicate(number, codes)
    return substitute_template("CASE WHEN NOT is_code THEN x END", x=number, is_code=is_code)


def _replace_non_finite(number: SqlExpression) -> SqlExpression:
    return substitute_template(f"CASE WHEN {IS_FINITE_TEMPLATE} THEN x END", x=number)


def to_float_array(values: pd.Series) -> np.ndarray:
    """Convert `values` to float64, with NaN for NULL."""
    return values.to_numpy(float, na_value=np.nan)


@dataclass(frozen=True, eq=False)
class SourceColumn:
    """A column of a source, with its inferred or user-selected type.

    Attributes
    ----------
    name : str
        The unique display name.
    engine_field : EngineField
        The column in the engine.
    type : str
        One of `COLUMN_TYPES`.
    text_format : TextFormat or None
        The format of numbers or times that are stored as text, or of dates stored as numbers.
    blank_codes : tuple of float
        The numbers or times that stand for a missing value.
    head_keys : sequence
        Some distinct non-null keys, mostly those of the leading rows.
    key_counts : mapping or None
        The row count of every non-null key, or None if there are too many keys. Never partial.
    repaired_labels : mapping
        The category, or None for a missing value, of each key that `format_key` does not give.
    variable_kwargs : mapping
        Additional arguments for the constructor of `variable`.
    examples : tuple of str
        A few values, for display.
    type_note : str
        The reason for the type, if it may be unexpected.
    repairs : tuple of Repair
    question : Question or None
        The choice that would make the column numbers or dates.
    warning : str
        The reason why the engine cannot read the column's numbers or dates, if that is so.
    """

    name: str
    engine_field: EngineField
    type: str = TEXT
    text_format: TextFormat | None = None
    blank_codes: tuple[float, ...] = ()
    head_keys: Sequence[Any] = ()
    key_counts: Mapping[Any, int] | None = None
    repaired_labels: Mapping[Any, str | None] = field(default_factory=dict)
    variable_kwargs: Mapping[str, Any] = field(default_factory=dict)
    examples: tuple[str, ...] = ()
    type_note: str = ""
    repairs: tuple[Repair, ...] = ()
    question: Question | None = None
    warning: str = ""

    @property
    def is_stored_as_text(self) -> bool:
        """Whether the engine's type is neither a number nor a time."""
        storage_type = self.engine_field.storage_type
        return storage_type not in (*NUMERIC_STORAGE_TYPES, *TEMPORAL_STORAGE_TYPES)

    @cached_property
    def known_keys(self) -> list[Any]:
        """All keys if they were counted, and otherwise those of the leading rows."""
        return list(self.head_keys if self.key_counts is None else self.key_counts)

    def get_label(self, key: Any) -> str | None:
        """Return the category name for `key`, or None if it denotes a missing value."""
        return self.repaired_labels[key] if key in self.repaired_labels else format_key(key)

    @cached_property
    def variable(self) -> Variable:
        """The Orange variable of the column."""
        if self.type == CATEGORICAL:
            labels = {self.get_label(key) for key in self.key_counts or ()} - {None}
            return DiscreteVariable(self.name, natural_sorted(sorted(map(str, labels))))
        if self.text_format is None:
            variable = _VARIABLE_CLASSES[self.type](self.name, **self.variable_kwargs)
        else:
            variable = create_parsed_variable(self.name, self.text_format)
        return add_blank_codes(variable, self.blank_codes) if self.blank_codes else variable

    @cached_property
    def key_codes(self) -> dict[Any, float]:
        """For a categorical column, each key's index in `variable.values`, or NaN if missing."""
        codes = {label: code for code, label in enumerate(self.variable.values)}
        return {key: codes.get(self.get_label(key), np.nan) for key in self.key_counts or ()}

    def build_text_expression(self) -> SqlExpression:
        """Return the value as text."""
        column_ref = self.engine_field.column_ref
        if self.engine_field.storage_type is StorageType.TEXT:
            return column_ref
        return substitute_template("CAST(x AS TEXT)", x=column_ref)

    def build_cell_expression(self, engine: Engine) -> SqlExpression:
        """Return the unparsed value: text, or a double if the engine stores numbers or times."""
        if self.is_stored_as_text:
            return self.build_text_expression()
        return self._build_stored_number(engine)

    def build_key_expression(self, engine: Engine) -> SqlExpression:
        """Return the GROUP BY key. Python trims and formats it later, once per distinct key."""
        storage_type = self.engine_field.storage_type
        column_ref = self.engine_field.column_ref
        if self.engine_field.duckdb_type in WIDE_INTEGER_TYPES:
            return self.build_text_expression()
        if storage_type is StorageType.INTEGER:
            return column_ref
        if self.engine_field.duckdb_type == "FLOAT":
            # The text is the shortest decimal, 0.1. A direct cast would give 0.10000000149011612.
            template = f"CASE WHEN {IS_FINITE_TEMPLATE} THEN CAST(text_value AS DOUBLE) END"
            number = self._build_stored_number(engine)
            return substitute_template(template, x=number, text_value=self.build_text_expression())
        if storage_type in NUMERIC_STORAGE_TYPES:
            return _replace_non_finite(self._build_stored_number(engine))
        return self.build_text_expression()

    def build_finite_number_expression(self, engine: Engine) -> SqlExpression:
        """Return the value as a finite number or NULL. A time is in seconds since the epoch."""
        number = self.build_number_expression(engine)
        if self.engine_field.storage_type in (StorageType.INTEGER, StorageType.BOOLEAN):
            return number
        return _replace_non_finite(number)

    def build_number_expression(self, engine: Engine) -> SqlExpression:
        """Return the value as a double, which may be infinite or NaN."""
        return replace_blank_codes(self._build_stored_number(engine), self.blank_codes)

    def _build_stored_number(self, engine: Engine) -> SqlExpression:
        storage_type = self.engine_field.storage_type
        column_ref = self.engine_field.column_ref
        if storage_type is StorageType.BOOLEAN:
            return substitute_template("CAST(CAST(x AS INT) AS DOUBLE)", x=column_ref)
        if self.text_format is not None:
            number = engine.parse_text(self.text_format, self.build_text_expression())
            assert number is not None
            return number
        if storage_type is StorageType.DECIMAL:
            return engine.apply_template(engine.decimal_to_number_template, column_ref)
        if storage_type in NUMERIC_STORAGE_TYPES:
            return substitute_template("CAST(x AS DOUBLE)", x=column_ref)
        assert storage_type in TEMPORAL_STORAGE_TYPES
        return engine.apply_template(engine.time_to_seconds_template, column_ref)

    def build_fetch_expression(self, engine: Engine) -> SqlExpression:
        """Return the expression to select when loading the column into memory."""
        if self.type == CATEGORICAL:
            return engine.encode_for_transfer(self.build_key_expression(engine), self.key_codes)
        if self.type == TEXT:
            return self.build_text_expression()
        return self.build_number_expression(engine)

    def convert_values(self, values: pd.Series) -> np.ndarray:
        """Convert the result of `build_fetch_expression` to a column of an Orange table."""
        if self.type == CATEGORICAL:
            return map_keys_to_codes(values, self.key_codes)
        if self.type == TEXT:
            return np.array([value.strip() for value in values.fillna("").tolist()], object)
        numbers = to_float_array(values)
        return np.where(np.isfinite(numbers), numbers, np.nan)
