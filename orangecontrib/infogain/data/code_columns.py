"""Recognizes whole numbers that name an agent, a store or the like, and so have no order."""

import re

import numpy as np

from .group_columns import is_entity_name
from .identifiers import split_name_into_words
from .parsing.categories import get_max_category_count

#: Alone, each of these is a code. Its plural, such as "stores", is a count.
_ENTITY_WORDS = (
    "agent|agency|company|store|shop|branch|outlet|department|dept|vendor|supplier|merchant|"
    "carrier|dealer|retailer|distributor|reseller"
)
#: Alone, these may be quantities or ordered levels.
_AMBIGUOUS_WORDS = (
    "product|item|brand|category|campaign|channel|region|district|territory|country|state|county|"
    "city|location|site|station|warehouse|plant|office|team|school|hospital|manager|seller|"
    "machine|market"
)
_CODE_NAME_PATTERN = re.compile(
    rf"({_ENTITY_WORDS})([ _.-]?(id|code|no|nr|nbr|number))?|({_AMBIGUOUS_WORDS})[ _.-]?(id|code)"
    r"|zip|plz|(zip|post|postal|pin|area)[ _.-]?code",
    re.IGNORECASE,
)
_ID_WORD_PATTERN = re.compile(r"^id|(id|code|key)$", re.IGNORECASE)
#: The codes of these have an order.
_ORDERED_WORDS = frozenset(
    [
        *("date", "time", "day", "week", "month", "quarter", "qtr", "year", "period"),
        *("level", "grade", "score", "rank", "rating", "priority", "band", "tier", "size", "age"),
    ]
)
#: A tree can separate fewer codes by thresholds, and they may be ordered levels.
_MIN_CODES = 13
#: The minimum for a name with "ID", "code" or "key", which rules out ordered levels.
_MIN_NAMED_CODES = 3
_MIN_ROWS_PER_CODE = 10
#: Larger numbers are not exact as doubles.
_MAX_CODE = 2**53


def has_code_name(name: str) -> bool:
    """Return whether `name` is that of a party, thing or area that is often given by a number."""
    if _CODE_NAME_PATTERN.fullmatch(name):
        return True
    if not _ID_WORD_PATTERN.search(name):
        return False
    words = split_name_into_words(name)
    is_code = len(words) > 1 and (words[0] == "id" or words[-1] in ("id", "code", "key"))
    return is_code and _ORDERED_WORDS.isdisjoint(words) and not is_entity_name(name)


def are_codes(name: str, distinct_values: np.ndarray, known_count: int, row_count: int) -> bool:
    """Return whether the numbers of a column that `has_code_name` are categories.

    `distinct_values` occur in `known_count` of the `row_count` rows. A count would include 0,
    so a code may be 0 only if `name` has "ID", "code" or "key".
    """
    max_count = min(get_max_category_count(row_count), known_count / _MIN_ROWS_PER_CODE)
    has_id_word = bool(_ID_WORD_PATTERN.search(name))
    if not (_MIN_NAMED_CODES if has_id_word else _MIN_CODES) <= len(distinct_values) <= max_count:
        return False
    is_in_range = (distinct_values >= (0 if has_id_word else 1)) & (distinct_values < _MAX_CODE)
    return bool((is_in_range & (distinct_values == np.floor(distinct_values))).all())
