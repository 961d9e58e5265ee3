"""Numbers as reports print them: with a currency or unit, a percent sign, brackets or groups."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from .formats import DECIMAL_COMMA, DECIMAL_POINT, build_replacements_sql, quote_sql_string

_SPACES = " \t\u00a0\u202f\u2009"
_MINUS_SIGNS = "-−–"
_GROUP_MARKS = "'’ \u00a0\u202f\u2009"
_DECIMAL_MARKS = {DECIMAL_POINT: ".", DECIMAL_COMMA: ",", "": ""}
_PADDING = f"{_SPACES}(){_MINUS_SIGNS}+"
#: A prefix, the digits with their marks, and a suffix.
_PARTS_PATTERN = re.compile(
    rf"((?:[^0-9.,]|(?<=[^\W\d])\.){{0,12}})([.,]?[0-9](?:[0-9.,{_GROUP_MARKS}]*[0-9])?\.?"
    r"(?:[eE][-+]?[0-9]+)?)([^0-9,]{0,14})"
)
#: The signs around the digits "0", after the unit and the spaces are removed.
_SIGNS_PATTERN = re.compile(rf"[+{_MINUS_SIGNS}]?0|0[{_MINUS_SIGNS}]|\(0\)")
_PLAIN_PATTERN = re.compile(r"-?[0-9]+(?:[.][0-9]+)?")
#: The units that may follow a number without a space. A single letter may be a multiplier or part
#: of a name, as in "19M" or "12b".
_ATTACHED_UNIT_PATTERN = re.compile(
    r"[km]g|lbs?|oz|[ckm]m|(sq)?ft|m²|ml|[kmgt]b|kwh?|hp|cc|mins?|hrs?", re.IGNORECASE
)
#: The exponent of each letter that may follow an amount of money, as in "$132K".
_EXPONENTS = {"k": "e3", "K": "e3", "M": "e6", "B": "e9"}
_SYMBOL_REPLACEMENTS = dict.fromkeys("(−–", "-") | _EXPONENTS
#: With at most this many values, texts such as "36 months" are categories.
MAX_LABELED_VALUES = 12
#: This many numbers with exactly three digits after a mark cannot all be trimmed decimals.
_MIN_GROUPED_COUNT = 30


class NumberFormat(NamedTuple):
    """A `TextFormat` of numbers.

    Attributes
    ----------
    convention : str
        `DECIMAL_POINT`, `DECIMAL_COMMA`, or "" if the texts have neither mark.
    unit : str
        The currency, unit or percent sign, if any.
    symbols : str
        The other characters that occur and that a plain number lacks, such as brackets.
    has_trailing_minus : bool
    n_decimals : int
        The number of decimals to display.
    """

    convention: str
    unit: str = ""
    symbols: str = ""
    has_trailing_minus: bool = False
    n_decimals: int = 0

    @property
    def is_plain(self) -> bool:
        is_decorated = self.unit or self.symbols or self.has_trailing_minus
        return self.convention != DECIMAL_COMMA and not is_decorated

    def build_sql(self) -> str:
        if self.is_plain:
            # The cast accepts "1_000". Among integers, "1.200" calls for a convention.
            condition = "STRPOS(x, '_') = 0" + (
                "" if self.convention else " AND STRPOS(x, '.') = 0"
            )
            return f"CASE WHEN {condition} THEN TRY_CAST(x AS DOUBLE) END"
        # The cast rejects any character that is not replaced, so the pattern checks only the marks.
        replacements = [(self.unit, "")] if self.unit else []
        replacements += [(symbol, _SYMBOL_REPLACEMENTS.get(symbol, "")) for symbol in self.symbols]
        if self.convention == DECIMAL_COMMA:
            replacements.append((",", "."))
        text = build_replacements_sql(replacements)
        if self.has_trailing_minus:
            text = rf"REGEXP_REPLACE({text}, '^(.+)-\s*$', '-\1')"
        number = f"TRY_CAST({text} AS DOUBLE)"
        unit = _escape_pattern(self.unit)
        if self.unit == "%":
            # An exponent keeps 7% equal to 0.07, which a division would not.
            number = f"CASE WHEN STRPOS(x, '%') > 0 THEN TRY_CAST({text} || 'e-2' AS DOUBLE) "
            number += f"ELSE TRY_CAST({text} AS DOUBLE) END"
        affix = f"(?:[^0-9.,_]|{unit})*" if "." in self.unit else "[^0-9.,_]*"
        pattern = f"^{affix}(?:{_build_digits_pattern(self.convention)}){affix}$"
        sql = f"CASE WHEN REGEXP_MATCHES(x, {quote_sql_string(pattern)}) THEN {number}"
        if is_currency(self.unit):
            zero_pattern = quote_sql_string(f"^{_build_zero_pattern(unit)}$")
            sql += f" WHEN REGEXP_MATCHES(x, {zero_pattern}) THEN 0"
        return f"{sql} END"


class _NumberParts(NamedTuple):
    """One text, divided around its digits."""

    text: str
    digits: str  # With their marks and exponent. Empty for an accountant's zero, "$ -".
    unit: str
    signs: str  # The brackets and signs, around a "0" that stands for the digits.


def _escape_pattern(text: str) -> str:
    """Escape `text` for RE2, which rejects some of the escapes of `re.escape`."""
    return re.sub(r"([][\\.^$*+?(){}|])", r"\\\1", text)


def _build_digits_pattern(convention: str) -> str:
    decimal_mark = _DECIMAL_MARKS[convention]
    group_mark = f"[{_GROUP_MARKS}{'.,'.replace(decimal_mark, '') if decimal_mark else ''}]"
    # Groups of two digits are Indian.
    integer = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group_mark}[0-9]{{2,3}})*{group_mark}[0-9]{{3}})"
    if not decimal_mark:
        return integer
    mark = f"[{decimal_mark}]"
    return f"(?:{integer}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?"


def _build_zero_pattern(unit_pattern: str) -> str:
    space = f"[{_SPACES}]*"
    dash = f"[{_MINUS_SIGNS}]"
    return f"{space}(?:{unit_pattern}{space}{dash}|{dash}{space}{unit_pattern}){space}"


_DIGITS_PATTERNS = {
    convention: re.compile(_build_digits_pattern(convention)) for convention in _DECIMAL_MARKS
}
_ZERO_PATTERN = re.compile(_build_zero_pattern(r"[^\s\d]{1,4}?"))


@cache
def _get_currency_names() -> frozenset[str]:
    from babel.numbers import list_currencies

    return frozenset({*list_currencies(), "kr", "kr.", "zł", "Kč", "Ft", "Fr.", "Rs", "Rs.", "Rp"})


def is_currency(unit: str) -> bool:
    """Return whether `unit` is a currency's sign or code, such as "€", "R$" or "CHF"."""
    if any(unicodedata.category(character) == "Sc" for character in unit):
        return len(unit) <= 3
    return 2 <= len(unit) <= 3 and unit in _get_currency_names()


def _split_number(text: str) -> _NumberParts | None:
    """Return the parts of `text`, or None if it cannot be a number."""
    match = _PARTS_PATTERN.fullmatch(text.strip())
    if match is None:
        unit = text.strip(_PADDING)
        if _ZERO_PATTERN.fullmatch(text) and is_currency(unit):
            return _NumberParts(text=text, digits="", unit=unit, signs="0")
        return None
    prefix, digits, suffix = match.groups()
    leading_unit = prefix.strip(_PADDING)
    trailing_unit = suffix.strip(_PADDING)
    if trailing_unit in _EXPONENTS and is_currency(leading_unit):
        suffix = suffix.replace(trailing_unit, "")
        trailing_unit = ""
    if leading_unit:
        # "CAD-001" and "TOP10" are names.
        is_name = re.fullmatch(r"[A-Z]+-?", prefix) and digits.isdigit()
        if trailing_unit or is_name or not is_currency(leading_unit):
            return None
    elif trailing_unit not in ("", "%") and not is_currency(trailing_unit):
        is_word = suffix[0] in _SPACES and re.fullmatch(r"[^\W\d][\w/]*", trailing_unit)
        if not (is_word or _ATTACHED_UNIT_PATTERN.fullmatch(trailing_unit)):
            return None
    unit = leading_unit or trailing_unit
    signs = "".join(f"{prefix}0{suffix}".replace(unit, "").split())
    if not _SIGNS_PATTERN.fullmatch(signs):
        return None
    return _NumberParts(text=text, digits=digits, unit=unit, signs=signs)


def could_be_number(text: str) -> bool:
    """Return whether `text` is a number in some format."""
    return _split_number(text) is not None


def find_number_formats(
    texts: Sequence[str], is_required: bool = False
) -> dict[NumberFormat, list[str]]:
    """Return the best format of each convention, and those of the distinct `texts` that it rejects.

    If no text has a point or a comma, there is one format, without a convention. Unless numbers
    are required, a few texts such as "36 months" have no format.
    """
    if plain_format := _find_evident_format(texts):
        return {plain_format: []}
    numbers = [parts for parts in map(_split_number, texts) if parts]
    unit_counts = Counter(parts.unit for parts in numbers if parts.unit)
    unit = max(unit_counts, key=unit_counts.__getitem__, default="")
    may_be_labels = len(texts) <= MAX_LABELED_VALUES and not is_required
    if may_be_labels and unit not in ("", "%") and not is_currency(unit):
        return {}
    numbers = [parts for parts in numbers if parts.unit in ("", unit)]
    if not numbers or (not unit and all(parts.signs == "(0)" for parts in numbers)):
        return {}
    is_integer = all(_DIGITS_PATTERNS[""].fullmatch(parts.digits or "0") for parts in numbers)
    formats = {}
    for convention in ("",) if is_integer else (DECIMAL_POINT, DECIMAL_COMMA):
        pattern = _DIGITS_PATTERNS[convention]
        matches = [parts for parts in numbers if pattern.fullmatch(parts.digits or "0")]
        if matches:
            matched_texts = {parts.text for parts in matches}
            rejected_texts = [text for text in texts if text not in matched_texts]
            formats[_build_format(matches, convention, unit)] = rejected_texts
    return formats


def _find_evident_format(texts: Sequence[str]) -> NumberFormat | None:
    """Return the format of plain numbers that no other convention reads. This is a fast path."""
    if not texts or not all(map(_PLAIN_PATTERN.fullmatch, texts)):
        return None
    decimal_counts = {len(text.partition(".")[2]) for text in texts}
    if max(decimal_counts) == 3 and decimal_counts <= {0, 3}:
        return None
    n_decimals = max(decimal_counts)
    return NumberFormat(convention=DECIMAL_POINT if n_decimals else "", n_decimals=n_decimals)


def _build_format(numbers: list[_NumberParts], convention: str, unit: str) -> NumberFormat:
    decimal_mark = _DECIMAL_MARKS[convention]
    # The cast itself ignores spaces at the ends, but not those next to a unit.
    texts = (parts.text if unit else parts.text.strip(" ") for parts in numbers)
    symbols = set("".join(texts).replace(unit, "")) - set(f"0123456789eE+-{decimal_mark}")
    n_decimals = 2 * (unit == "%")
    if decimal_mark:
        n_decimals += max(len(parts.digits.partition(decimal_mark)[2]) for parts in numbers)
    return NumberFormat(
        convention=convention,
        unit=unit,
        symbols="".join(sorted(symbols)),
        has_trailing_minus=any(parts.signs[-1] in _MINUS_SIGNS for parts in numbers),
        n_decimals=n_decimals,
    )


def infer_decimal_convention(texts: Sequence[str]) -> str:
    """Return the convention that `texts` such as "1,234" suggest although both fit, or "".

    Money has no three decimals. And a program that prints 1.2 as "1.200" prints 950 as "950.000".
    """
    numbers = [parts for parts in map(_split_number, texts) if parts and parts.digits]
    marked = [parts.digits for parts in numbers if re.search("[.,]", parts.digits)]
    last_characters = (parts.text.replace(parts.unit, "").rstrip(_PADDING)[-1] for parts in numbers)
    if not marked or not _EXPONENTS.keys().isdisjoint(last_characters):  # As in "$1.234M".
        return ""
    has_bare_hundreds = any(len(parts.digits) == 3 for parts in numbers)
    is_untrimmed = len(marked) >= _MIN_GROUPED_COUNT or any(text[-1] == "0" for text in marked)
    if (has_bare_hundreds and is_untrimmed) or any(is_currency(parts.unit) for parts in numbers):
        return DECIMAL_POINT if "," in marked[0] else DECIMAL_COMMA
    return ""
