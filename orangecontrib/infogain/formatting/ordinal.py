"""Finds the natural order of categories such as agreement scales, months and labeled ranges."""

import re
from collections.abc import Callable
from functools import lru_cache

from .calendar_names import get_month_numbers, get_weekday_numbers, normalize_name

_MIN_ORDERED_LABELS = 3
_MAX_ORDERED_LABELS = 60
#: Answers such as "Don't know" that may accompany a scale. They come last.
_MAX_OTHER_LABELS = 2

#: The words of scales without a direction, from low to high. Those in one string are equal.
_GRADED_SCALES = (
    (
        "never",
        "almost never|very rarely|hardly ever",
        "rarely|seldom|yearly|once a year",
        "occasionally|monthly|once a month",
        "sometimes|a few times a month",
        "weekly|once a week|about half the time",
        "often|frequently|regularly|a few times a week|several times a week",
        "usually|very often|very frequently|most of the time",
        "almost always|daily|every day|once a day",
        "always|all the time",
    ),
    (
        "terrible|very poor|very bad",
        "poor|bad",
        "below average",
        "fair|average|ok|okay",
        "above average",
        "good",
        "very good",
        "excellent",
        "outstanding",
    ),
    ("not at all", "slightly|a little", "somewhat|moderately", "very|a lot", "extremely"),
)
_GRADES = [
    {word: float(grade) for grade, words in enumerate(scale) for word in words.split("|")}
    for scale in _GRADED_SCALES
]
_POSITIVE = (
    "agree|satisfied|likely|important|happy|easy|high|favou?rable|familiar|useful|helpful|"
    "confident|interested|comfortable|concerned|approve|support|positive|effective"
)
_NEGATIVE = rf"(?:dis|un|in)(?:{_POSITIVE})|difficult|hard|low|oppose|negative"
_NEUTRAL_PATTERN = re.compile(r"neutral|neither .*|undecided|medium|moderate|med|no opinion")
_POLAR_PATTERN = re.compile(rf"(.*?) ?\b(?:({_POSITIVE})|{_NEGATIVE})\b ?(.*)")
_INTENSITIES = {
    **dict.fromkeys(("strongly", "extremely", "completely", "totally"), 4.0),
    **dict.fromkeys(("very", "highly"), 3.0),
    "": 2.0,
    **dict.fromkeys(("quite", "mostly", "fairly", "moderately"), 1.5),
    **dict.fromkeys(("somewhat", "tend to"), 1.0),
    **dict.fromkeys(("slightly", "a little"), 0.5),
    **dict.fromkeys(("not very", "not so", "not too"), -0.7),
    "not": -2.5,
    "not at all": -5.0,
}

_NUMBER = r"(\d+(?:[,.]\d{3})+(?!\d)|\d+(?:[.,]\d+)?) ?([km]\b)?"
_BELOW_PATTERN = re.compile(r"<|≤|\b(under|less|fewer|below|up to|younger)\b")
_ABOVE_PATTERN = re.compile(r">|≥|\+|\b(over|more|above|older|greater|plus)\b")
_RANGE_PATTERN = re.compile(r"\d[^\d]{0,12}?(-|–|\bto\b|\band\b|, )[^\d]{0,12}\d")
_DAYS_PER_UNIT = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}
_MULTIPLIERS = {"": 1, "k": 1e3, "m": 1e6}


def _get_polar_key(label: str) -> float | None:
    """Return the signed intensity of a label such as "strongly disagree"."""
    if _NEUTRAL_PATTERN.fullmatch(label):
        return 0.0
    match = _POLAR_PATTERN.fullmatch(label)
    if match is None:
        return None
    intensity = _INTENSITIES.get(f"{match[1]} {match[3]}".strip())
    return intensity if intensity is None or match[2] else -intensity


def _get_range_key(label: str) -> float | None:
    """Return about the lower bound of a label such as "50k to 100k", "under 18" or "5+ years"."""
    numbers = list(re.finditer(_NUMBER, label))
    if not 0 < len(numbers) <= 2:
        return None
    bounds = [
        float(re.sub(r"[,.](?=\d{3}(?!\d))", "", number[1]).replace(",", ".")) for number in numbers
    ]
    # In "50-100k" the suffix applies to both bounds, but in "500-1k" it does not.
    suffix = numbers[0][2] or (numbers[-1][2] if bounds[0] < bounds[-1] else "")
    unit = re.search("|".join(_DAYS_PER_UNIT), label)
    bound = bounds[0] * _MULTIPLIERS[suffix or ""] * (_DAYS_PER_UNIT[unit[0]] if unit else 1)
    if re.match(r"\W?-\d", label):
        bound = -bound
    if len(numbers) == 1 and _BELOW_PATTERN.search(label):
        return bound - 1e-6
    return bound + 1e-6 * bool(_ABOVE_PATTERN.search(label))


def _has_ranges(labels: list[str]) -> bool:
    """Return whether some of `labels` are intervals, so that their numbers are not mere names."""
    bounded_count = sum(bool(_RANGE_PATTERN.search(label)) for label in labels)
    open_count = sum(
        bool(_BELOW_PATTERN.search(label) or _ABOVE_PATTERN.search(label))
        for label in labels
        if re.search(r"\d", label)
    )
    return open_count > 0 or 2 * bounded_count > len(labels)


def find_label_ranks(labels: tuple[str, ...]) -> tuple[int, ...] | None:
    """Return the position of each of `labels` in their natural order, or None if they have none."""
    if not _MIN_ORDERED_LABELS <= len(labels) <= _MAX_ORDERED_LABELS:
        return None  # Before the cache, whose lookup takes time in proportion to `labels`.
    return _rank_labels(labels)


@lru_cache(maxsize=1 << 10)
def _rank_labels(labels: tuple[str, ...]) -> tuple[int, ...] | None:
    names = [" ".join(normalize_name(label).replace("_", " ").split()) for label in labels]
    # A leading code, as in "1 - Strongly disagree", is not part of the answer.
    answers = [re.sub(r"^\d+\W+(?=[^\W\d])| ?\(.*\)$", "", name) for name in names]
    key_functions: list[Callable[[str], float | None]] = [
        _get_polar_key,
        *(grades.get for grades in _GRADES),
    ]
    if all(name.isalpha() for name in answers):
        key_functions += [get_month_numbers(True).get, get_weekday_numbers(True).get]
        if len(labels) in (5, 6, 7, 12):  # The other languages take time to load.
            key_functions += [
                lambda name: get_month_numbers(False).get(name),
                lambda name: get_weekday_numbers(False).get(name),
            ]
    for get_key in key_functions:
        if ranks := _rank_keys([*map(get_key, answers)]):
            return ranks
    return _rank_keys([*map(_get_range_key, names)]) if _has_ranges(names) else None


def _rank_keys(keys: list[float | None]) -> tuple[int, ...] | None:
    """Return the ranks of `keys`, with None last; or None if too few are known and distinct."""
    known_keys = [key for key in keys if key is not None]
    min_count = max(len(keys) - _MAX_OTHER_LABELS, _MIN_ORDERED_LABELS)
    if len(set(known_keys)) < min_count:
        return None
    order = sorted(range(len(keys)), key=lambda index: (keys[index] is None, keys[index] or 0))
    return tuple(map(order.index, range(len(keys))))


def sort_codes(labels: tuple[str, ...], codes: list[int]) -> list[int]:
    """Return the indices `codes` of `labels` in their natural order, or else ascending."""
    ranks = find_label_ranks(labels)
    return sorted(codes, key=None if ranks is None else ranks.__getitem__)
