"""Alternative spellings of a categorical column's values in files and databases."""

import math
from collections import Counter
from collections.abc import Sequence

from ..formatting.values import format_number
from .parsing.categories import find_words_by_abbreviation

#: The spellings of a Boolean in databases.
_TRUE_SPELLINGS = ("true", "t", "1")
_FALSE_SPELLINGS = ("false", "f", "0")


def normalize_text(text: str) -> str:
    """Return `text` in lower case, without leading or trailing whitespace."""
    return text.strip().lower()


def parse_number(text: str) -> float:
    """Return the finite number that `text` represents, or NaN."""
    try:
        number = float(text)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) and "_" not in text else math.nan


def find_value_aliases(values: Sequence[str]) -> list[list[str]]:
    """Return, for each of `values`, the normalized texts that unambiguously denote it.

    The list is empty for a value whose normalized text equals that of another value.
    """
    normalized_values = [normalize_text(value) for value in values]
    is_boolean = set(normalized_values) <= {*_TRUE_SPELLINGS, *_FALSE_SPELLINGS}
    words = find_words_by_abbreviation(set(normalized_values))
    synonyms = words | {word: abbreviation for abbreviation, word in words.items()}
    candidates_by_value = [
        _list_alias_candidates(text, is_boolean, synonyms.get(text, text))
        for text in normalized_values
    ]
    value_counts = Counter(normalized_values)
    alias_counts = Counter(alias for candidates in candidates_by_value for alias in candidates)

    aliases_by_value: list[list[str]] = []
    for text, candidates in zip(normalized_values, candidates_by_value, strict=True):
        if value_counts[text] > 1:
            aliases_by_value.append([])
            continue
        unambiguous_aliases = [
            alias for alias in candidates if alias_counts[alias] == 1 and alias not in value_counts
        ]
        aliases_by_value.append([text, *unambiguous_aliases])
    return aliases_by_value


def _list_alias_candidates(text: str, is_boolean: bool, synonym: str) -> list[str]:
    """Return the other spellings of `text`: as a number, a Boolean if `is_boolean`, `synonym`."""
    number = parse_number(text)
    spellings = [] if math.isnan(number) else [format_number(number), repr(number)]
    if is_boolean:
        spellings += ["true", "1"] if text in _TRUE_SPELLINGS else ["false", "0"]
    return [spelling for spelling in dict.fromkeys([*spellings, synonym]) if spelling != text]


def match_value_codes(texts: Sequence[str], values: Sequence[str]) -> list[float]:
    """Return the index in `values` that each of `texts` denotes; NaN if none, or if ambiguous.

    An exact match takes precedence over a match after stripping, and that over an alias.
    """
    code_by_value = {value: code for code, value in enumerate(values)}
    code_by_alias = {
        alias: code for code, aliases in enumerate(find_value_aliases(values)) for alias in aliases
    }
    codes: list[float] = []
    for text in texts:
        alias_code = code_by_alias.get(normalize_text(text), math.nan)
        stripped_code = code_by_value.get(text.strip(), alias_code)
        codes.append(code_by_value.get(text, stripped_code))
    return codes
