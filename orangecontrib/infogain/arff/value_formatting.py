"""Formatting of strings, numbers and dates as ARFF literals."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from Orange.data import TimeVariable

MISSING_LITERAL = "?"

_UNQUOTED_LITERAL_REGEX = re.compile(r"[A-Za-z0-9_.+-]+")
_ESCAPES = {code: f"\\{code:03o}" for code in range(ord(" "))}
_ESCAPES |= str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"})
_SECONDS_PER_DAY = 86_400
#: The range of the years 1 to 9999, as Unix timestamps.
_MIN_TIMESTAMP = -62_135_596_800
_MAX_TIMESTAMP = 253_402_300_799


def format_literal(text: str) -> str:
    """Return a name or value as an ARFF literal, quoted and escaped if necessary."""
    return text if _UNQUOTED_LITERAL_REGEX.fullmatch(text) else f"'{text.translate(_ESCAPES)}'"


def format_strings(strings: NDArray[Any]) -> NDArray[np.object_]:
    """Format `strings` as literals. The empty string, None and NaN are all missing values."""
    values = np.where(pd.isna(strings), "", strings.astype(object)).tolist()
    return _to_object_array(
        format_literal(text) if text else MISSING_LITERAL for text in map(str, values)
    )


def format_numbers(numbers: NDArray[np.float64]) -> NDArray[np.object_]:
    """Format `numbers` as the shortest literals that round-trip, once per unique value."""
    # Factorize the bit patterns, so that 0.0 and -0.0 stay distinct.
    codes, unique_bits = pd.factorize(np.ascontiguousarray(numbers).view(np.int64))
    joined_text = " ".join([*map(repr, unique_bits.view(np.float64).tolist()), ""])
    literals = joined_text.replace(".0 ", " ").replace("inf", "Infinity").split()
    return _to_object_array(literals)[codes]


def _to_object_array(texts: Iterable[str]) -> NDArray[np.object_]:
    return np.fromiter(texts, object)


@dataclass(frozen=True)
class DateFormat:
    """A Java date pattern, and the conversion to it from NumPy's ISO 8601 strings.

    Attributes
    ----------
    pattern : str
        The SimpleDateFormat pattern for the header.
    unit : {"D", "s", "ms"}
        The precision, as a `datetime64` unit.
    prefix_length : int
        The number of leading characters to remove from each ISO 8601 string.
    zone_suffix : str
        The text to append to each.
    """

    pattern: str
    unit: Literal["D", "s", "ms"]
    prefix_length: int = 0
    zone_suffix: str = ""

    def format_dates(self, seconds: NDArray[np.float64]) -> NDArray[np.object_]:
        """Format the Unix timestamps `seconds` according to `pattern`."""
        datetimes = _to_milliseconds(seconds).view("datetime64[ms]")
        texts = np.datetime_as_string(datetimes, self.unit).tolist()
        return _to_object_array(text[self.prefix_length :] + self.zone_suffix for text in texts)


def infer_date_format(variable: TimeVariable, column: NDArray[Any]) -> DateFormat | None:
    """Return the shortest format that preserves the timestamps in `column` to the millisecond.

    Return None if the column must be written as numeric: `variable` has neither a date nor a time,
    or a value is outside the years 1 to 9999.
    """
    seconds = np.asarray(column, float)
    seconds = seconds[~np.isnan(seconds)]
    is_in_range = ((seconds >= _MIN_TIMESTAMP) & (seconds <= _MAX_TIMESTAMP)).all()
    if not (variable.have_date or variable.have_time) or not is_in_range:
        return None
    milliseconds = _to_milliseconds(seconds)
    if not variable.have_time and not (milliseconds % (1000 * _SECONDS_PER_DAY)).any():
        return DateFormat(pattern="yyyy-MM-dd", unit="D")
    has_milliseconds = (milliseconds % 1000).any()
    time_pattern = "HH:mm:ss.SSS" if has_milliseconds else "HH:mm:ss"
    unit: Literal["s", "ms"] = "ms" if has_milliseconds else "s"
    if not variable.have_date and not (milliseconds // (1000 * _SECONDS_PER_DAY)).any():
        return DateFormat(pattern=time_pattern, unit=unit, prefix_length=len("1970-01-01T"))
    # Without a time zone Weka assumes local time, and rejects times in a daylight saving gap.
    return DateFormat(pattern=f"yyyy-MM-dd'T'{time_pattern}Z", unit=unit, zone_suffix="+0000")


def _to_milliseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.rint(seconds * 1000).astype(np.int64)
