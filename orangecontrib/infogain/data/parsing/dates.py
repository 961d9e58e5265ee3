"""Dates and times in their usual spellings, with the day, the month or the year first."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ...formatting.calendar_names import (
    ENGLISH_MONTHS,
    get_month_numbers,
    get_weekday_numbers,
    normalize_name,
)
from .formats import (
    DATE_CONVENTIONS,
    DAY_FIRST,
    MONTH_FIRST,
    YEAR_FIRST,
    build_replacements_sql,
    quote_sql_string,
)

#: The layout of ISO 8601, which is cast instead of being parsed with a `strptime` pattern.
ISO_LAYOUT = "iso"
COMPACT_LAYOUT = "%Y%m%d"
MIN_COMPACT_DATE = 19_000_101
_ISO_PATTERN = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?)?"
#: A date as a number, such as 20250801. A column of floats appends ".0".
_COMPACT_PATTERN = re.compile(r"((?:19|20|99)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01]))([.]0)?")
_DATE_NAME_PATTERN = re.compile(r"dat[eu]|fecha|period|day|(^|[^a-z])(dt|data)([^a-z]|$)", re.I)
_WORD = r"[^\W\d_]{2,12}\.?"
_TEXT_PATTERN = re.compile(
    rf"(?P<weekday>{_WORD},? )??(?:(?P<a>\d{{1,4}}|{_WORD})(?P<ab>[-/. ]|\. )"
    rf"(?:(?P<b>\d\d?|{_WORD})(?P<bc>[-/. ]|[,.] ))?(?P<c>\d{{1,4}}))?"
    r"(?:(?P<gap>^|,? +|T)\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d{1,6})?)?"
    r"(?P<period> ?[AaPp][Mm])?(?P<zone> UTC| GMT|Z)?)?"
)
#: The characters that each `strptime` directive may consume. `strptime` alone is too lenient: its
#: "%Y" reads "26" as the year 26.
_DIRECTIVE_PATTERNS = {
    **dict.fromkeys("dmHI", r"\d\d?"),
    **dict.fromkeys("yMS", r"\d\d"),
    **dict.fromkeys("ab", "[A-Za-z]{3}"),
    **dict.fromkeys("AB", "[A-Za-z]{4,9}"),
    "Y": r"\d{4}",
    "f": r"\d{1,6}",
    "p": "[AaPp][Mm]",
}
#: A two-digit year that would be this one or later is in the 20th century, like a year of birth.
_CENTURY_PIVOT = 2040
_MAX_TEXT_LENGTH = 70
#: The words of a long date that hold no value, each with its replacement. The patterns must mean
#: the same to Python and to RE2.
_FILLER_REPLACEMENTS = (
    (r"^(?:den|le|the) ", ""),
    (r"(\d)(?:st|nd|rd|th|er|º)([ ,]|$)", r"\1\2"),
    (r" (?:del?|of|at|um|om|à|às|kl[.]?|alle ore) ", " "),
    ("[ \u202f][гr][.]$", ""),
    ("\u202f", " "),
    (r"^(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]\D*$", r"\1/\2/\3"),
)
#: A weekday's name is the first or the last word of a date.
_END_WORD_PATTERN = re.compile(r"^([^\d\s,]+),? | ([^\d\s,]+)$")
#: A spreadsheet stores a date as a number of days. These are in 1927 and 2099.
MIN_SERIAL_DATE = 10_000
MAX_SERIAL_DATE = 73_000
#: The day numbers of 1 January 1990 and 2040, between which a column needs no name of a date.
RECENT_SERIAL_DATES = (32_874, 51_136)
#: The layout of such a number, which is left among dates if a spreadsheet converted only some.
_SERIAL_LAYOUT = "serial"
_SERIAL_PATTERN = r"\d{5}"
_UNIX_EPOCH_DAY = 25_569
#: Numbers count as dates only if this fraction of the distinct texts, and two, are evident dates.
_MIN_EVIDENT_FRACTION = 0.02


class DateFormat(NamedTuple):
    """A `TextFormat` of dates, times of day, or both.

    Attributes
    ----------
    convention : str
        One of `DATE_CONVENTIONS`, or "" if the order of the fields is evident in every text.
    layouts : tuple of str
        `strptime` patterns or `ISO_LAYOUT`, the most frequent first.
    month_names : tuple of (str, str)
        The month names that `strptime` does not know, each with its replacement.
    fillers : tuple of (str, str)
        The patterns of the words to remove first, such as "de" or a weekday's name in another
        language, each with its replacement.
    has_date, has_time : bool
    """

    convention: str
    layouts: tuple[str, ...]
    month_names: tuple[tuple[str, str], ...] = ()
    fillers: tuple[tuple[str, str], ...] = ()
    has_date: bool = True
    has_time: bool = False

    @property
    def is_plain(self) -> bool:
        plain_layouts = {ISO_LAYOUT, "%Y-%m", "%H:%M", "%H:%M:%S", "%H:%M:%S.%f"}
        return set(self.layouts) <= plain_layouts and not self.fillers

    def build_sql(self) -> str:
        text = "TRIM(x)" if self.fillers else "x"
        for filler in self.fillers:
            text = f"REGEXP_REPLACE({text}, {', '.join(map(quote_sql_string, filler))}, 'g')"
        text = build_replacements_sql(self.month_names, text)
        cases = []
        for layout in self.layouts:
            timestamp = f"TRY_CAST(TRIM({text}) AS TIMESTAMPTZ)"
            if layout == _SERIAL_LAYOUT:
                timestamp = f"TO_TIMESTAMP((TRY_CAST(x AS DOUBLE) - {_UNIX_EPOCH_DAY}) * 86400)"
            elif layout != ISO_LAYOUT:
                timestamp = f"TRY_STRPTIME({text}, {quote_sql_string(layout)})"
            if "%y" in layout:
                years = f"CASE WHEN YEAR({timestamp}) >= {_CENTURY_PIVOT} THEN 100 ELSE 0 END"
                timestamp = f"{timestamp} - TO_YEARS({years})"
            elif layout.startswith(("%H", "%I")):
                timestamp = f"{timestamp} + TO_YEARS(70)"  # `strptime` starts at 1900.
            condition = f"REGEXP_MATCHES({text}, {quote_sql_string(build_layout_pattern(layout))})"
            cases.append(f"WHEN {condition} THEN EPOCH_US({timestamp}) / 1e6")
        return f"CASE {' '.join(cases)} END"


def build_layout_pattern(layout: str) -> str:
    """Return the regular expression of the texts that have `layout`."""
    pattern = {ISO_LAYOUT: _ISO_PATTERN, _SERIAL_LAYOUT: _SERIAL_PATTERN}.get(layout)
    if pattern is None:
        pattern = layout.replace(".", "[.]").replace(" ", " +")
        pattern = re.sub("%(.)", lambda match: _DIRECTIVE_PATTERNS[match[1]], pattern)
    return rf"^\s*{pattern}\s*$"


class _DateParts(NamedTuple):
    """The layouts that one text may have."""

    layouts: dict[str, str]  # By convention. The only key is "" if the order is evident.
    month_name: tuple[str, str] | None = None  # A name to replace, and its replacement.
    fillers: tuple[tuple[str, str], ...] = ()


def _read_month_name(word: str) -> tuple[str, tuple[str, str] | None] | None:
    """Return the directive of the month `word` and any replacement for it; None if it is none."""
    name = normalize_name(word)
    month = get_month_numbers(True).get(name) or get_month_numbers(False).get(name)
    if month is None:
        return None
    english_name = ENGLISH_MONTHS[month - 1]
    if word.capitalize() in (english_name, english_name[:3]):
        return "%b" if len(word) == 3 else "%B", None
    return "%b", (word, english_name[:3])


def _find_date_directives(fields: list[str], separator: str) -> dict[str, str]:
    """Return the directives of two or three `fields`, such as "dmY", for each convention that fits.

    A field that is not a number is a month's name.
    """
    orders = {"": "my" if len(fields[0]) < 4 or not fields[0].isdigit() else "ym"}
    if len(fields) == 3:
        if not fields[0].isdigit():
            orders = {"": "mdy"}
        elif len(fields[0]) == 4:
            orders = {"": "ymd"}
        elif not fields[1].isdigit():
            orders = {"": "dmy"}
        else:
            orders = {DAY_FIRST: "dmy", MONTH_FIRST: "mdy", YEAR_FIRST: "ymd"}
    has_name = not all(map(str.isdigit, fields))
    directives = {}
    for convention, order in orders.items():
        parts = dict(zip(order, fields, strict=True))
        year = parts["y"]
        day = parts.get("d", "1")
        month = parts["m"]
        is_valid = (
            len(year) in (2, 4)
            and year.isdigit()
            and day.isdigit()
            and 1 <= int(day) <= 31
            and (not month.isdigit() or 1 <= int(month) <= 12)
        )
        # "3.2024" is a number, "10-12" a range, and "1.2.10" a version.
        # "May 12" may lack its year, and "lot-12" is a name.
        is_name = len(fields) == len(year) == 2 and (
            separator == " " or normalize_name(month) not in get_month_numbers(True)
        )
        is_other_text = is_name or (
            not has_name
            and (
                separator == " "
                or (len(fields) == 2 and (separator == "." or year < "19"))
                or (separator == "." and len(year) == 2 and len(day + month) < 4)
            )
        )
        if is_valid and not is_other_text:
            directives[convention] = order.replace("y", "Y") if len(year) == 4 else order
    return directives


def _split_date(text: str) -> _DateParts | None:
    """Return the layouts of `text`, or None if it cannot be a date or a time."""
    text = text.strip()
    if parts := _match_layouts(text):
        return parts
    if len(text) > _MAX_TEXT_LENGTH or not re.search(r"\d{4}", text):
        return None
    fillers = []
    for filler in (*_find_weekday_fillers(text), *_FILLER_REPLACEMENTS):
        text, count = re.subn(*filler, text)
        fillers += [filler] * bool(count)
    parts = _match_layouts(text) if fillers else None
    return parts and parts._replace(fillers=tuple(fillers))


def _find_weekday_fillers(text: str) -> list[tuple[str, str]]:
    """Return the replacement that removes a weekday's name that `strptime` does not know."""
    return [
        ((f"^{match[0]}" if match[1] else f"{match[0]}$").replace(".", "[.]"), "")
        for match in _END_WORD_PATTERN.finditer(text)
        if (name := normalize_name(match[1] or match[2])) in get_weekday_numbers(False)
        and name not in get_weekday_numbers(True)
    ]


def _get_filler_order(filler: tuple[str, str]) -> tuple[int, str]:
    """Return a sort key for the order in which `_split_date` applies `filler`."""
    return _FILLER_REPLACEMENTS.index(filler) if filler in _FILLER_REPLACEMENTS else -1, filler[0]


def _match_layouts(text: str) -> _DateParts | None:
    """Return the layouts of a `text` without filler words, or None if it has none."""
    if re.fullmatch(_ISO_PATTERN, text):
        return _DateParts(layouts={"": ISO_LAYOUT})
    if match := _COMPACT_PATTERN.fullmatch(text):
        return _DateParts(layouts={"": COMPACT_LAYOUT}, fillers=(("[.]0$", ""),) * bool(match[2]))
    if re.fullmatch(r"\d{8}T\d{6}Z?", text):  # ISO 8601's basic format.
        return _DateParts(layouts={"": "%Y%m%dT%H%M%S" + "Z" * text.endswith("Z")})
    match = _TEXT_PATTERN.fullmatch(text) if 0 < len(text) <= _MAX_TEXT_LENGTH else None
    if match is None:
        return None
    time_layout = ""
    if match["gap"] is not None:
        time_layout = re.sub(" +", " ", match["gap"]) + ("%I:%M" if match["period"] else "%H:%M")
        time_layout += ":%S" * bool(match["seconds"]) + ".%f" * bool(match["fraction"])
        time_layout += re.sub(r"\w+", "%p", match["period"] or "") + (match["zone"] or "")
    if not match["a"]:
        hour, minute = re.findall(r"\d+", text)[:2] if time_layout else ("", "")
        is_time = not match["weekday"] and int(hour) < 24 and int(minute) < 60
        return _DateParts(layouts={"": time_layout}) if is_time else None
    prefix = ""
    if match["weekday"]:
        weekday = match["weekday"].rstrip(", ")
        if weekday.lower() not in get_weekday_numbers(True):
            return None
        prefix = match["weekday"].replace(weekday, "%a" if len(weekday) == 3 else "%A")
    fields = [field for field in match.group("a", "b", "c") if field]
    separators = [match["ab"], *filter(None, [match["bc"]]), time_layout]
    directives = _find_date_directives(fields, match["ab"])
    month_directive = "%m"
    month_name = None
    if directives and (word := next((field for field in fields if not field.isdigit()), "")):
        if (month := _read_month_name(word)) is None:
            return None
        month_directive, month_name = month
    layouts = {}
    for convention, order in directives.items():
        parts = zip(order, separators, strict=True)
        layout = "".join(f"%{directive}{separator}" for directive, separator in parts)
        layouts[convention] = prefix + layout.replace("%m", month_directive)
    return _DateParts(layouts=layouts, month_name=month_name) if layouts else None


def _is_serial_date(text: str) -> bool:
    low, high = RECENT_SERIAL_DATES
    return bool(re.fullmatch(_SERIAL_PATTERN, text.strip())) and low <= int(text) <= high


def could_be_date(text: str) -> bool:
    """Return whether `text` is a date or a time of day in some format."""
    return _split_date(text) is not None


def find_date_formats(texts: Sequence[str]) -> dict[DateFormat, list[str]]:
    """Return the format of each convention, and those of the distinct `texts` that it rejects.

    If the order of the fields is evident in every text, there is one format, without a convention.
    """
    dates = {text: parts for text in texts if (parts := _split_date(text))}
    if len(dates) >= max(2, _MIN_EVIDENT_FRACTION * len(texts)):
        dates |= dict.fromkeys(filter(_is_serial_date, texts), _DateParts({"": _SERIAL_LAYOUT}))
    conventions = [
        convention
        for convention in DATE_CONVENTIONS
        if any(convention in parts.layouts for parts in dates.values())
    ]
    if YEAR_FIRST in conventions and len(conventions) > 1 and not _starts_with_year(list(dates)):
        conventions.remove(YEAR_FIRST)
    names = {parts.month_name for parts in dates.values() if parts.month_name}
    fillers = {filler for parts in dates.values() for filler in parts.fillers}
    formats = {}
    for convention in conventions or [""] * bool(dates):
        layouts = {
            text: layout
            for text, parts in dates.items()
            if (layout := parts.layouts.get(convention) or parts.layouts.get(""))
        }
        date_format = DateFormat(
            convention=convention,
            layouts=tuple(layout for layout, _ in Counter(layouts.values()).most_common()),
            month_names=tuple(sorted(names, key=lambda pair: (-len(pair[0]), pair))),
            fillers=tuple(sorted(fillers, key=_get_filler_order)),
            has_date=not all(layout.startswith(("%H", "%I")) for layout in layouts.values()),
            has_time=any(re.search(r":|\dT(?!0{6})", text) for text in layouts),
        )
        formats[date_format] = [text for text in texts if text not in layouts]
    return formats


def has_date_name(name: str) -> bool:
    """Return whether a numeric column of this `name` is worth `find_compact_format`."""
    return bool(_DATE_NAME_PATTERN.search(name))


def find_compact_format(texts: Sequence[str]) -> DateFormat | None:
    """Return the format of `texts` if they are all numbers such as 20250801, and else None."""
    if not (texts and all(map(_COMPACT_PATTERN.fullmatch, texts))):
        return None
    return next(iter(find_date_formats(texts)))


def _get_numeric_fields(texts: Sequence[str]) -> list[set[int]]:
    """Return the distinct values of each of the three fields of dates such as "01/02/24"."""
    matches = [re.match(r"\s*(\d\d?)\D+(\d\d?)\D+(\d+)", text) for text in texts]
    return [{int(match[index]) for match in matches if match} for index in (1, 2, 3)]


def _starts_with_year(texts: Sequence[str]) -> bool:
    """Return whether the first field varies much less than the last, as a year and a day do."""
    first_values, _, last_values = _get_numeric_fields(texts)
    return first_values != {1} and 2 * len(first_values) < len(last_values)


def infer_field_order(texts: Sequence[str]) -> str:
    """Return the convention that `texts` such as "01/02/2024" suggest although two fit, or "".

    No country writes the month first with points. A field that is always 1 is the day of a month.
    """
    first_values, second_values, _ = _get_numeric_fields(texts)
    if _starts_with_year(texts):
        return ""
    if all(re.match(r"\s*\d\d?\.", text) for text in texts):
        return DAY_FIRST
    if first_values == {1} and len(second_values) > 2:
        return DAY_FIRST
    return MONTH_FIRST if second_values == {1} and len(first_values) > 2 else ""
