"""Lengths of time with units, such as "2h 50m" or "1 day 3 hours", read as minutes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...formatting.values import SECONDS_PER_UNIT
from .formats import quote_sql_string
from .numbers import MAX_LABELED_VALUES

#: The pattern of each unit of `SECONDS_PER_UNIT`, in its order.
_UNIT_PATTERNS = ("d(?:ays?)?", "h(?:(?:ou)?rs?)?", "m(?:in(?:ute)?s?)?", "s(?:ec(?:ond)?s?)?")
#: It has one group for each unit, and means the same to Python and to RE2.
_PATTERN = "(?i)^ *" + "".join(f"(?:([0-9]+) ?{unit},? *)?" for unit in _UNIT_PATTERNS) + "$"


class DurationFormat(NamedTuple):
    """A `TextFormat` of durations. Its values are minutes."""

    n_decimals: int = 0
    convention: str = ""
    is_plain: bool = False

    def build_sql(self) -> str:
        pattern = quote_sql_string(_PATTERN)
        terms = (
            f"COALESCE(TRY_CAST(REGEXP_EXTRACT(x, {pattern}, {group}) AS DOUBLE), 0) * {seconds}"
            for group, seconds in enumerate(SECONDS_PER_UNIT.values(), 1)
        )
        condition = f"REGEXP_MATCHES(x, {pattern}) AND TRIM(x) <> ''"
        return f"CASE WHEN {condition} THEN ({' + '.join(terms)}) / 60 END"


def _count_units(text: str) -> int:
    """Return the number of units in `text`, or 0 if it is no duration."""
    match = re.match(_PATTERN, text)
    return sum(map(bool, match.groups())) if match else 0


def could_be_duration(text: str) -> bool:
    """Return whether `text` has two units of time. One, as in "5m", may be another quantity."""
    return _count_units(text) > 1


def find_duration_formats(
    texts: Sequence[str], is_required: bool = False
) -> dict[DurationFormat, list[str]]:
    """Return the format, with those of the distinct `texts` that it rejects; nothing if none fits.

    Unless numbers are required, a few texts are categories.
    """
    may_be_labels = len(texts) <= MAX_LABELED_VALUES and not is_required
    if may_be_labels or not any(map(could_be_duration, texts)):
        return {}
    has_seconds = any(re.search(r"(?i)\d ?s", text) for text in texts)
    rejected_texts = [text for text in texts if not _count_units(text)]
    return {DurationFormat(n_decimals=2 * has_seconds): rejected_texts}
