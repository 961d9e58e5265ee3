"""The words and numeric codes that stand for a missing value."""

from collections.abc import Collection
from datetime import UTC, datetime

import numpy as np
from Orange.data.variable import MISSING_VALUES

#: The texts that Orange reads as a missing value.
MISSING_TOKENS = sorted(value for value in MISSING_VALUES if isinstance(value, str))
#: These are missing values only as they are spelled here. "Nan" is a name.
CASE_SENSITIVE_BLANKS = (*MISSING_TOKENS, "NaN")
_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv")
_DASHES = frozenset({"-", "--", "---", "–", "—"})
#: Lower-case words that are missing values in any column.
_BLANK_WORDS = frozenset(
    {"null", "(null)", "<null>", "n/a", "<na>", "\\n", "(blank)", *_SPREADSHEET_ERRORS}
)
#: Lower-case words that may be answers, and are missing values only among many numbers or dates.
AMBIVALENT_WORDS = frozenset({"none", "nil", "unknown", "missing", "not available", "tbd"})
#: All lower-case words that are missing values in a column of numbers or dates.
NUMERIC_BLANK_WORDS = frozenset(
    {
        *map(str.lower, MISSING_TOKENS),
        *(sign + word for word in ("nan", "inf", "infinity") for sign in ("", "-", "+")),
        *("n.a.", "nat", "..", "...", "0000-00-00", "0000-00-00 00:00:00"),
        *_BLANK_WORDS,
        *_DASHES,
        *AMBIVALENT_WORDS,
    }
)
#: Beside one of these, "NA" is North America.
REGION_CODES = frozenset({"EMEA", "APAC", "APJ", "LATAM", "EU"})

_NINES = [10.0**digits - 1 for digits in range(1, 11)]
#: Codes below and above the range of a measurement.
LOW_CODES = frozenset({*(-number for number in _NINES), -99.9, -99.99, -999.9, -999.99, -9999.9})
HIGH_CODES = frozenset({*_NINES[1:], 999.9, 9999.9})
#: The first and last dates of common databases and spreadsheets, as seconds since the epoch.
DATE_CODES = frozenset(
    datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()
    for text in (
        *("0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"),
        *("2099-12-31", "2999-12-31", "4712-12-31", "9999-01-01", "9999-09-09", "9999-12-31"),
        "9999-12-31 23:59:59",
    )
)
_SECONDS_PER_YEAR = 365.25 * 86_400
#: A date code is at least this far from all other dates.
_MIN_DATE_GAP = 20 * _SECONDS_PER_YEAR
#: A positive code may be a real amount, so it must occur this often.
_MIN_HIGH_CODE_COUNT = 3
#: A positive code exceeds the other values by at least this many times their range.
_MIN_HIGH_CODE_GAP_RATIO = 3


def is_numeric_blank(text: str) -> bool:
    """Return whether `text` is a missing value in a column of numbers or dates."""
    return text.strip().lower() in NUMERIC_BLANK_WORDS


def is_blank(text: str) -> bool:
    """Return whether `text` is a missing value in any column."""
    text = text.strip()
    return text in CASE_SENSITIVE_BLANKS or text.lower() in _BLANK_WORDS


def find_blank_labels(labels: Collection[str]) -> list[str]:
    """Return those of a categorical column's `labels` that are missing values.

    A dash is one too, unless it is a minus sign or one of only two answers. "NA" is not one
    among `REGION_CODES`.
    """
    blank_labels = [label for label in labels if is_blank(label)]
    if not REGION_CODES.isdisjoint(labels):
        blank_labels = [label for label in blank_labels if label != "NA"]
    answers = {label.strip() for label in labels}.difference(blank_labels)
    if len(answers - _DASHES) > 1 and not any(label.startswith("+") for label in answers):
        blank_labels += [label for label in labels if label.strip() in _DASHES]
    return blank_labels


def get_code_candidates(minimum: float, maximum: float, is_date: bool) -> list[float]:
    """Return those of a column's extreme values that are customary codes for a missing value."""
    if is_date:
        return [value for value in (minimum, maximum) if value in DATE_CODES]
    return [*LOW_CODES.intersection([minimum]), *HIGH_CODES.intersection([maximum])]


def is_blank_code(code: float, count: int, low: float, high: float, is_date: bool) -> bool:
    """Return whether the candidate `code` is too isolated to be a real value.

    `count` is its number of rows. `low` and `high` are the extremes of the values that are not
    candidates, or NaN if there are none.
    """
    gap = max(low - code, code - high)
    if not low < high:  # With one other value, the code may be one of two answers.
        return False
    if is_date:
        return gap >= _MIN_DATE_GAP
    if code > 0:
        return count >= _MIN_HIGH_CODE_COUNT and gap > _MIN_HIGH_CODE_GAP_RATIO * (high - low)
    is_isolated = low >= 0 or gap > high - low
    return is_isolated and (code <= -999 or (count >= _MIN_HIGH_CODE_COUNT and low > code / 2))


def find_blank_codes(values: np.ndarray, is_date: bool) -> list[float]:
    """Return the values, such as -999 or 9999-12-31, that stand for a missing value."""
    minimum = np.fmin.reduce(values, initial=np.nan)
    maximum = np.fmax.reduce(values, initial=np.nan)
    candidates = get_code_candidates(float(minimum), float(maximum), is_date)
    if not candidates:
        return []
    others = values[~np.isin(values, candidates)]
    low = float(np.fmin.reduce(others, initial=np.nan))
    high = float(np.fmax.reduce(others, initial=np.nan))
    return [
        code
        for code in candidates
        if is_blank_code(code, int((values == code).sum()), low, high, is_date)
    ]
