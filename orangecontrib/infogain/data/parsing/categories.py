"""Decides which text columns are categories, and which of their spellings are one category."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from Orange.data.variable import DISCRETE_MAX_ALLOWED_VALUES

from ...formatting.calendar_names import ENGLISH_MONTHS, ENGLISH_WEEKDAYS
from .blanks import find_blank_labels, is_blank

#: The maximum number of categories in a column.
MAX_CATEGORIES = 10_000
#: Up to this many values are categories if they average `_MIN_ROWS_PER_CATEGORY` rows.
_MAX_SPARSE_CATEGORIES = 300
_MIN_ROWS_PER_CATEGORY = 5
#: Single letters that are answers. In other columns "a" and "A" may be different codes.
_ANSWER_LETTERS = frozenset("ynmftjw")
#: The pairs of answers that are also written as their initials.
_ABBREVIATED_ANSWERS = (("female", "male"), ("yes", "no"), ("true", "false"))
#: For weekdays and for months, the full name of each abbreviation, in lower case.
_CALENDAR_NAMES = [
    {name.lower()[:3]: name.lower() for name in names}
    for names in (ENGLISH_WEEKDAYS, ENGLISH_MONTHS)
]
#: A column with more labels is not one of those answers.
_MAX_ANSWER_LABELS = 12
#: A spelling that is rarer than this, relative to the commonest, is a typing error.
_MIN_CODE_FREQUENCY_RATIO = 0.25


def get_plain_category_count(row_count: int) -> int:
    """Return the number of distinct texts up to which Orange's File widget makes categories."""
    return min(DISCRETE_MAX_ALLOWED_VALUES, round(row_count**0.7))


def get_max_category_count(row_count: int) -> int:
    """Return the number of distinct texts up to which a column is categorical.

    The power is that of Orange's File widget, which however stops at 100 values.
    """
    sparse_count = min(row_count // _MIN_ROWS_PER_CATEGORY, _MAX_SPARSE_CATEGORIES)
    return min(max(round(row_count**0.7), sparse_count), MAX_CATEGORIES)


def _is_case_significant(labels: Sequence[str], counts: Sequence[int]) -> bool:
    """Return whether case tells codes apart, as in "hid" and "hId", or "Mb" and "mB".

    That is so if a word that starts in lower case but has a capital is about as frequent as
    another spelling of it.
    """
    counts_by_key: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in zip(labels, counts, strict=True):
        counts_by_key[label.casefold()][label] += count
    for spellings in counts_by_key.values():
        min_count = _MIN_CODE_FREQUENCY_RATIO * max(spellings.values())
        frequent = [label for label, count in spellings.items() if count >= min_count]
        if len(frequent) > 1 and any(
            label[0].islower() and not label.islower() and " " not in label for label in frequent
        ):
            return True
    return False


def _find_words_by_initial(labels: Collection[str]) -> dict[str, str]:
    """Return the word, such as "female", that each initial unambiguously denotes among `labels`.

    `labels` must be stripped and in lower case. They must hold both answers of a pair, or nothing
    else, so that "m" is not "male" among "s", "m" and "l". No other label may have the initial.
    """
    if len(labels) > _MAX_ANSWER_LABELS:
        return {}
    answers = {label for label in labels if not (is_blank(label) or label == "na")}
    for words in _ABBREVIATED_ANSWERS:
        spelling_sets = [{word, word[0]} for word in words]
        other_initials = {answer[0] for answer in answers.difference(*spelling_sets)}
        has_both = all(spellings & answers for spellings in spelling_sets)
        if has_both or not other_initials:
            return {word[0]: word for word in words if word[0] not in other_initials}
    return {}


def find_words_by_abbreviation(labels: Collection[str]) -> dict[str, str]:
    """Return the word of each initial or, among weekdays or months, of each name such as "sat".

    `labels` must be stripped and in lower case.
    """
    for full_names in _CALENDAR_NAMES:
        if all(label in full_names or label in full_names.values() for label in labels):
            return full_names
    return _find_words_by_initial(labels)


def map_labels_to_categories(labels: Sequence[str], counts: Sequence[int]) -> list[str | None]:
    """Return the category of each of the distinct `labels`, or None if it is a missing value.

    Labels that differ only in case, whitespace or the encoding of accents take the spelling with
    the highest of `counts`. An initial such as "F" takes the spelling of its word, "Female", and
    "Sat" that of "Saturday".
    """
    blank_labels = set(find_blank_labels(labels))
    keys = [" ".join(unicodedata.normalize("NFC", label).split()) for label in labels]
    if not _is_case_significant(keys, counts):
        letters = {key.lower() for key in keys if len(key) == 1 and key.isalpha()}
        min_length = 1 if letters <= _ANSWER_LETTERS else 2
        keys = [key.casefold() if len(key) >= min_length else key for key in keys]
    spelling_by_key: dict[str, str] = {}
    for index in sorted(range(len(labels)), key=lambda index: (-counts[index], labels[index])):
        if labels[index] not in blank_labels:
            spelling_by_key.setdefault(keys[index], labels[index].strip())
    words = find_words_by_abbreviation({key.lower() for key in spelling_by_key})
    for abbreviation, word in words.items():
        if word in spelling_by_key:
            spellings = [abbreviation, abbreviation.upper()]
            spelling_by_key |= dict.fromkeys(spellings, spelling_by_key[word])
    return [
        None if label in blank_labels else spelling_by_key[key]
        for label, key in zip(labels, keys, strict=True)
    ]


def are_binary_codes(numbers: set[float]) -> bool:
    """Return whether Orange's File widget takes a column of these `numbers` as categorical."""
    return numbers <= {0, 1} or numbers <= {1, 2}
