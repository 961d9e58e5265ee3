"""Parsing of dates with Java's SimpleDateFormat patterns. Dates without a time zone are in UTC.

`pandas.to_datetime` is unsuitable: it parses only the years 1677 to 2262, and has different rules
for time zone names, two-digit years and milliseconds.
"""

import datetime
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..core.errors import DataError
from .errors import quote_excerpt
from .time_zones import ZONE_REGEX, parse_zone_offset_minutes


class _NumericFieldSpec(NamedTuple):
    """The date component that a pattern letter denotes, and its inclusive range."""

    component: str
    min_value: int
    max_value: int


#: A pattern token is a run of one letter, a quoted literal or any other single character.
_PATTERN_TOKEN_REGEX = re.compile(r"([A-Za-z])\1*|'(?:[^']|'')*'|[^A-Za-z]", re.DOTALL)
_NUMERIC_FIELDS = {
    "y": _NumericFieldSpec(component="year", min_value=1, max_value=9999),
    "M": _NumericFieldSpec(component="month", min_value=1, max_value=12),
    "w": _NumericFieldSpec(component="week", min_value=1, max_value=53),
    "D": _NumericFieldSpec(component="day_of_year", min_value=1, max_value=366),
    "d": _NumericFieldSpec(component="day", min_value=1, max_value=31),
    "u": _NumericFieldSpec(component="weekday", min_value=1, max_value=7),
    "H": _NumericFieldSpec(component="hour", min_value=0, max_value=23),
    "K": _NumericFieldSpec(component="hour", min_value=0, max_value=11),
    "k": _NumericFieldSpec(component="hour", min_value=1, max_value=24),
    "h": _NumericFieldSpec(component="hour", min_value=1, max_value=12),
    "m": _NumericFieldSpec(component="minute", min_value=0, max_value=59),
    "s": _NumericFieldSpec(component="second", min_value=0, max_value=59),
    "S": _NumericFieldSpec(component="millisecond", min_value=0, max_value=999),
}
_MONTHS = "january february march april may june july august september october november december"
#: For each pattern letter, the date component and its names, which are numbered from 1.
_TEXT_FIELDS = {
    "M": ("month", _MONTHS),
    "E": ("weekday", "monday tuesday wednesday thursday friday saturday sunday"),
    "a": ("am_pm", "am pm"),
    "G": ("era", "ad"),  # Orange cannot display years BC.
}
_PM = 2
#: Y is the week-based year. Without a week field Java would ignore the month and the day, which
#: is never the intent, so Y is treated as y.
_LETTER_ALIASES = str.maketrans("YL", "yM")
_COMPONENT_DEFAULTS = {"year": 1970, "month": 1, "day": 1, "weekday": 7}
#: Ends each text when many are matched in one pass. Decoded UTF-8 never contains a surrogate.
_TERMINATOR = "\ud800"


class _DateField(NamedTuple):
    """One field of a date pattern, such as yyyy."""

    component: str
    regex: str
    #: Converts a match of `regex` to a number, or to NaN if it is out of range.
    parse_value: Callable[[str], float]


class DatePattern(NamedTuple):
    """A compiled SimpleDateFormat pattern.

    Attributes
    ----------
    text : str
        The pattern as written in the header.
    regex : re.Pattern
        Matches any text up to `_TERMINATOR`. Its groups participate only if the text is a date:
        first an empty marker group, then one group per field.
    fields : list of _DateField
        In pattern order.
    """

    text: str
    regex: re.Pattern[str]
    fields: list[_DateField]

    def has_any_field(self, *components: str) -> bool:
        """Return whether the pattern has a field for any of `components`, such as "hour"."""
        return any(field.component in components for field in self.fields)


@lru_cache(maxsize=64)
def compile_date_pattern(text: str) -> DatePattern:
    """Compile the SimpleDateFormat pattern `text`. Raises DataError if it is unsupported."""
    tokens = [match.group() for match in _PATTERN_TOKEN_REGEX.finditer(text)]
    tokens = [token.translate(_LETTER_ALIASES) if token.isalpha() else token for token in tokens]
    if not tokens or "'" in tokens:
        raise DataError(
            f"the date pattern {quote_excerpt(text)} is empty or has an unclosed quote. "
            'Write one such as "yyyy-MM-dd HH:mm".'
        )
    regex = ""
    fields = []
    for token, next_token in zip(tokens, [*tokens[1:], ""], strict=True):
        if token.isascii() and token.isalpha():
            field = _build_field(token, precedes_number=_is_numeric_field(next_token))
            fields.append(field)
            regex += f"((?>{field.regex}))"  # Atomic, because Java does not backtrack.
        else:
            literal = token[1:-1] if len(token) > 2 else token
            regex += re.escape(literal.replace("''", "'"))
    components = [field.component for field in fields]
    if "day_of_year" in components and "month" in components and "day" not in components:
        raise DataError(
            f"in the date pattern {quote_excerpt(text)}, D is the day of the year. "
            "Write d for the day of the month."
        )
    regex += _build_suffix_regex(components, tokens[-1])
    compiled_regex = re.compile(f"(?:(){regex}|[^{_TERMINATOR}]*){_TERMINATOR}", re.ASCII)
    return DatePattern(text=text, regex=compiled_regex, fields=fields)


def _build_suffix_regex(components: list[str], last_token: str) -> str:
    """Return a regex for the text after a date.

    Java ignores that text. This regex accepts it too, unless it shows that the date was misparsed.
    """
    any_text = f"[^{_TERMINATOR}]*"
    if last_token[0] in "zZX":  # "West Indonesia Time" must not match the zone WEST.
        return rf"(?: ?[(\[]{any_text})?"
    pm_lookahead = ""
    if "hour" in components and "am_pm" not in components:
        pm_lookahead = r"(?![0-9:. ]*(?i:p\.?m))"
    return f"(?![0-9_]){pm_lookahead}{any_text}"


def _is_numeric_field(token: str) -> bool:
    return token[:1] in _NUMERIC_FIELDS and not token.startswith("MMM")


def _build_field(token: str, precedes_number: bool) -> _DateField:
    letter = token[0]
    if _is_numeric_field(token):
        # The token's length matters only if no delimiter follows the number, as in yyyyMMdd.
        max_digits = min(len(token), 9) if precedes_number else 9
        return _DateField(
            component=_NUMERIC_FIELDS[letter].component,
            regex=f" *[0-9]{{1,{max_digits}}}",
            parse_value=lambda text: _normalize_field_value(token, int(text)),
        )
    if letter in "zZX":
        return _DateField(component="zone", regex=ZONE_REGEX, parse_value=parse_zone_offset_minutes)
    if letter not in _TEXT_FIELDS:
        raise DataError(
            f"the letter {letter} in the date pattern is not supported. Use y for the year, M for "
            "the month, d for the day, H, m and s for the time, and quotes round other letters."
        )
    component, names = _TEXT_FIELDS[letter]
    # Full names precede three-letter abbreviations, so that the regex prefers them.
    value_by_name = {
        name[:length]: value for length in (None, 3) for value, name in enumerate(names.split(), 1)
    }
    return _DateField(
        component=component,
        regex=f"(?i:{'|'.join(value_by_name)})",
        parse_value=lambda text: value_by_name[text.lower()],
    )


def _normalize_field_value(token: str, value: int) -> float:
    """Expand a two-digit year and wrap a 1-based hour. Return NaN if `value` is out of range."""
    if token in ("y", "yy") and value < 100:
        min_year = datetime.date.today().year - 80  # The start of Java's 100-year window.
        return min_year + (value - min_year) % 100
    spec = _NUMERIC_FIELDS[token[0]]
    if not spec.min_value <= value <= spec.max_value:
        return np.nan
    return value % spec.max_value if token[0] in "kh" else value


def parse_dates(texts: Sequence[str], pattern: DatePattern) -> NDArray[np.float64]:
    """Convert `texts` to Unix timestamps in seconds, with NaN for invalid dates."""
    # For each text, `split` returns the empty string before the match and then the groups.
    joined_text = _TERMINATOR.join([*texts, ""])
    groups = np.array(pattern.regex.split(joined_text)[:-1], object)
    _, match_markers, *field_columns = groups.reshape(len(texts), -1).T
    is_valid = pd.notna(match_markers)
    components: dict[str, Any] = defaultdict(int, _COMPONENT_DEFAULTS)
    for field, column in zip(pattern.fields, field_columns, strict=True):
        codes, unique_texts = pd.factorize(column)
        values = np.array([*map(field.parse_value, unique_texts), np.nan])[codes]
        is_valid &= ~np.isnan(values)
        components[field.component] = np.nan_to_num(values).astype(np.int64)
    days, is_valid_day = _compute_epoch_days(components, pattern)
    hours = np.where(components["am_pm"] == _PM, components["hour"] % 12 + 12, components["hour"])
    minutes = 60 * (24 * days + hours) + components["minute"] - components["zone"]
    milliseconds = 1000 * (60 * minutes + components["second"]) + components["millisecond"]
    return np.where(is_valid & is_valid_day, milliseconds / 1000, np.nan)


def _compute_epoch_days(components: dict[str, Any], pattern: DatePattern) -> tuple[Any, Any]:
    """Return the days since 1970, and whether each day exists in its month or year."""
    january = 12 * (components["year"] - 1970)
    if pattern.has_any_field("day") or not pattern.has_any_field("day_of_year", "week"):
        month = january + components["month"] - 1
        days = _compute_month_start(month) + components["day"] - 1
        stop = _compute_month_start(month + 1)
    elif pattern.has_any_field("day_of_year"):
        days = _compute_month_start(january) + components["day_of_year"] - 1
        stop = _compute_month_start(january + 12)
    else:
        # As in Java's US locale, weeks start on Sunday and week 1 contains 1 January.
        start = _floor_to_sunday(_compute_month_start(january))
        stop = _floor_to_sunday(_compute_month_start(january + 12))
        days = start + 7 * (components["week"] - 1) + components["weekday"] % 7
    return days, days < stop


def _compute_month_start(months_since_1970: Any) -> Any:
    """Return the first day of each month, in days since 1970."""
    return np.asarray(months_since_1970, np.int64).astype("M8[M]").astype("M8[D]").view(np.int64)


def _floor_to_sunday(days_since_1970: Any) -> Any:
    return days_since_1970 - (days_since_1970 + 4) % 7  # Day 0 is a Thursday.
