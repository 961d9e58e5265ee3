"""The display of a report's values: as Office number formats, and as the equivalent text."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..data.date_variables import SECONDS_PER_DAY
from .report import Column, ValueType

_UNIX_EPOCH_SERIAL = 25_569
#: Excel has no date after 9999, and counts a 29 February 1900 that other programs do not.
_MIN_SERIAL = 61
_MAX_SERIAL = 2_958_465
#: Later and earlier timestamps are displayed as numbers.
_MAX_SECONDS = 1e15
_MAX_DECIMALS = 6
_DATE_CODES = {
    ValueType.DATE: "yyyy-mm-dd",
    ValueType.DATETIME: "yyyy-mm-dd hh:mm:ss",
    ValueType.TIME: "hh:mm:ss",
}


class NumberFormat(NamedTuple):
    """The format of a column. `decimals` is None for Excel's General format."""

    value_type: ValueType
    decimals: int | None = None

    @classmethod
    def from_column(cls, column: Column) -> "NumberFormat":
        """Choose the decimals that give the larger values of `column` two or three digits."""
        value_type = column.value_type
        if value_type not in (ValueType.COUNT, ValueType.NUMBER, ValueType.PERCENT):
            return cls(value_type=value_type)
        magnitudes = np.abs(column.values)
        magnitudes = magnitudes[np.isfinite(magnitudes) & (magnitudes > 0)]
        if not len(magnitudes):
            return cls(value_type=value_type, decimals=0)
        largest = float(magnitudes.max())
        if value_type is ValueType.PERCENT:
            smallest = max(float(magnitudes.min()), largest / 1000)
            decimals = min(max(1, -2 - math.floor(math.log10(smallest))), _MAX_DECIMALS)
            return cls(value_type=value_type, decimals=decimals)
        if not 10**-_MAX_DECIMALS < largest < 1e15:
            return cls(value_type=value_type)
        if np.allclose(magnitudes, magnitudes.round(), rtol=0, atol=1e-9):
            return cls(value_type=value_type, decimals=0)
        if value_type is ValueType.COUNT:
            return cls(value_type=value_type, decimals=1 if magnitudes.min() < 100 else 0)
        decimals = min(max(0, 2 - math.floor(math.log10(largest))), _MAX_DECIMALS)
        return cls(value_type=value_type, decimals=decimals)

    @property
    def is_date(self) -> bool:
        return self.value_type in _DATE_CODES

    @property
    def code(self) -> str:
        """The number format code of a cell, a data label or an axis."""
        if self.decimals is None:
            return _DATE_CODES.get(self.value_type, "General")
        digits = f"0.{'0' * self.decimals}".removesuffix(".")
        return f"{digits}%" if self.value_type is ValueType.PERCENT else f"#,##{digits}"

    def format_value(self, value: Any) -> str:
        """Return `value` as a cell with this format displays it. NaN gives ""."""
        if isinstance(value, str):
            return value
        if not math.isfinite(value):
            return "" if math.isnan(value) else str(value).replace("inf", "∞")
        if self.is_date and abs(value) < _MAX_SECONDS:
            date, _, time = str(np.datetime64(round(value), "s")).partition("T")
            texts = {ValueType.DATE: date, ValueType.TIME: time}
            return texts.get(self.value_type, f"{date} {time}")
        if self.decimals is None:
            return f"{value:z.12g}"
        presentation = "%" if self.value_type is ValueType.PERCENT else "f"
        return f"{value:z,.{self.decimals}{presentation}}"

    def to_cell_value(self, value: Any) -> str | float | None:
        """Return `value` as a cell stores it: None if missing, and text if Excel cannot hold it."""
        if isinstance(value, str):
            return value or None
        if not math.isfinite(value):
            return self.format_value(value) or None
        if not self.is_date:
            return float(value)
        if self.value_type is ValueType.TIME:
            return float(value % SECONDS_PER_DAY / SECONDS_PER_DAY)
        serial = float(value / SECONDS_PER_DAY + _UNIX_EPOCH_SERIAL)
        return serial if _MIN_SERIAL <= serial < _MAX_SERIAL + 1 else self.format_value(value)
