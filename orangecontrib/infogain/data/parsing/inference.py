"""Decides how each text column is read, from all its cells and from the other columns.

A sample of a column's texts suggests formats. The caller checks each against all cells and returns
those that it rejects, which join the sample, until the formats fit or none is left.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from .blanks import AMBIVALENT_WORDS, is_numeric_blank
from .dates import (
    DateFormat,
    could_be_date,
    find_compact_format,
    find_date_formats,
    infer_field_order,
)
from .durations import could_be_duration, find_duration_formats
from .formats import (
    DATE_CONVENTIONS,
    DAY_FIRST,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    NUMBER_CONVENTIONS,
    TextFormat,
)
from .numbers import (
    MAX_LABELED_VALUES,
    could_be_number,
    find_number_formats,
    infer_decimal_convention,
)

#: The number of a column's distinct texts that suffices as a sample.
SAMPLE_SIZE = 300
#: A file's trait that makes "1.234" ambiguous, since such files often have decimal commas.
SEMICOLONS = "semicolons"
#: A column is described as one of numbers or dates if this fraction of its distinct texts are.
_MIN_FIT_FRACTION = 0.8
#: The number of leading texts of which one must be a number or a date.
_N_SCREENED_TEXTS = 8
_MAX_ROUNDS = 30

#: Takes (column name, format) pairs. Returns for each a few texts of that column that the format
#: rejects, apart from `NUMERIC_BLANK_WORDS`; none if it fits all cells.
type RejectionFinder = Callable[[list[tuple[str, TextFormat]]], list[list[str]]]


class Reading(NamedTuple):
    """How a column is read.

    Attributes
    ----------
    format : TextFormat or None
        None if the column is neither numbers nor dates, or if the user must choose.
    alternatives : tuple of TextFormat
        If `format` is None: the formats that fit equally well, or the one that fits nearly.
    example : str
        A text that shows the format or the ambiguity.
    rejected_text : str
        A text that `format` or the only alternative cannot read, if there is one.
    """

    format: TextFormat | None = None
    alternatives: tuple[TextFormat, ...] = ()
    example: str = ""
    rejected_text: str = ""


def could_be_parsed(text: str) -> bool:
    """Return whether `text` is a number, a date or a duration in some format."""
    return could_be_number(text) or could_be_date(text) or could_be_duration(text)


def find_formats(texts: Sequence[str]) -> dict[TextFormat, list[str]]:
    """Return each format that reads some of the distinct `texts`, with those that it rejects."""
    texts = [text for text in texts if not is_numeric_blank(text)]
    step = max(len(texts) // _N_SCREENED_TEXTS, 1)
    if not any(map(could_be_parsed, islice(texts, 0, None, step))):
        return {}
    formats: dict[TextFormat, list[str]] = {}
    formats.update(find_number_formats(texts).items())
    if all(formats.values()):
        formats.update(find_date_formats(texts).items())
        formats.update(find_duration_formats(texts).items())
    return formats


def find_closest_format(
    texts: Sequence[str], is_date: bool | None = None, convention: str = ""
) -> TextFormat | None:
    """Return the format that reads the most of the distinct `texts`, or None if none reads any.

    `is_date` restricts the formats to dates or to numbers. `convention` decides a tie; if it does
    not, required dates have no format.
    """
    filled_texts = [text for text in texts if not is_numeric_blank(text)]
    if is_date and (compact_format := find_compact_format(filled_texts)):
        return compact_format
    rejected_counts = {
        text_format: len(rejected)
        for text_format, rejected in find_formats(texts).items()
        if is_date in (None, isinstance(text_format, DateFormat))
    }
    min_count = min(rejected_counts.values(), default=0)
    closest = {
        text_format.convention: text_format
        for text_format, count in rejected_counts.items()
        if count == min_count
    }
    if is_date and len(closest) > 1:
        return closest.get(convention) or closest.get(infer_field_order(texts))
    return closest.get(convention) or next(iter(closest.values()), None)


def infer_readings(
    samples: Mapping[str, Sequence[str]],
    find_rejected_texts: RejectionFinder,
    chosen_conventions: Mapping[str, str],
    file_traits: Collection[str] = (),
) -> dict[str, Reading]:
    """Return the reading of each column of `samples`.

    Parameters
    ----------
    samples : mapping of str to sequence of str
        By column name, about `SAMPLE_SIZE` distinct texts.
    find_rejected_texts : RejectionFinder
    chosen_conventions : mapping of str to str
        The user's convention by column name. Cells that do not fit it become missing.
    file_traits : collection of str
        The conventions of the columns that are not in `samples`, and `SEMICOLONS` if it applies.
    """
    texts_by_name = {name: list(texts) for name, texts in samples.items()}
    formats_by_name: dict[str, dict[TextFormat, list[str]]] = {}
    pending_names = list(samples)
    for _ in range(_MAX_ROUNDS):
        candidates = []
        for name in pending_names:
            formats = _find_allowed_formats(texts_by_name[name], chosen_conventions.get(name))
            formats_by_name[name] = formats
            candidates += [
                (name, text_format)
                for text_format, rejected in formats.items()
                if not rejected or name in chosen_conventions
            ]
        pending_names = []
        all_rejected = find_rejected_texts(candidates) if candidates else []
        for (name, text_format), rejected in zip(candidates, all_rejected, strict=True):
            formats_by_name[name][text_format] = rejected
            new_texts = [text for text in rejected if text not in texts_by_name[name]]
            texts_by_name[name] += new_texts
            may_fit_later = name not in chosen_conventions or any(map(could_be_parsed, new_texts))
            if new_texts and may_fit_later and name not in pending_names:
                pending_names.append(name)
        if not pending_names:
            break

    traits = set(file_traits)
    for formats in formats_by_name.values():
        fitting = [text_format for text_format, rejected in formats.items() if not rejected]
        if len(fitting) == 1:
            traits.add(fitting[0].convention)
    return {
        name: _select_reading(texts_by_name[name], formats, traits, name in chosen_conventions)
        for name, formats in formats_by_name.items()
    }


def _find_allowed_formats(texts: list[str], convention: str | None) -> dict[TextFormat, list[str]]:
    if convention is not None:
        texts = [text for text in texts if not is_numeric_blank(text)]
        formats: dict[TextFormat, list[str]] = {}
        if convention in DATE_CONVENTIONS:
            formats.update(find_date_formats(texts).items())
        else:
            formats.update(find_number_formats(texts, is_required=True).items())
            formats.update(find_duration_formats(texts, is_required=True).items())
        return {key: formats[key] for key in formats if key.convention in ("", convention)}
    # Among a few numbers, "none" is an answer.
    has_few_values = len(texts) <= MAX_LABELED_VALUES
    has_answer_word = has_few_values and any(text.lower() in AMBIVALENT_WORDS for text in texts)
    return {} if has_answer_word else find_formats(texts)


def _select_reading(
    texts: list[str], formats: dict[TextFormat, list[str]], traits: set[str], is_chosen: bool
) -> Reading:
    if not formats:
        return Reading()
    texts = [text for text in texts if not is_numeric_blank(text)]
    closest = min(formats, key=lambda text_format: len(formats[text_format]))
    rejected = formats[closest]
    if closest.is_plain and not rejected and len(formats) == 1:
        return Reading(format=closest, example=next(iter(texts), ""))
    example = max(
        (text.strip() for text in texts if text not in rejected), key=_rate_example, default=""
    )
    if is_chosen:
        return Reading(format=closest, example=example, rejected_text=next(iter(rejected), ""))
    if rejected:
        if len(rejected) > (1 - _MIN_FIT_FRACTION) * len(texts):
            return Reading()
        return Reading(alternatives=(closest,), example=example, rejected_text=rejected[0])
    fitting = {text_format.convention: text_format for text_format in formats}
    fitting = {key: text_format for key, text_format in fitting.items() if not formats[text_format]}
    convention = _resolve_ambiguity(texts, fitting, traits) if len(fitting) > 1 else None
    if convention == "":
        return Reading(alternatives=tuple(fitting.values()), example=example)
    return Reading(format=closest if convention is None else fitting[convention], example=example)


def _rate_example(text: str) -> tuple[bool, int, bool]:
    """Return a sort key that prefers no brackets, many marks, and a day that is not the month."""
    mark_count = sum(not character.isalnum() for character in text.removeprefix("-"))
    fields = re.findall(r"[1-9]\d*", text)[:2]
    return "(" not in text, mark_count, bool(fields) and len(set(fields)) == len(fields)


def _resolve_ambiguity(texts: list[str], fitting: dict[str, TextFormat], traits: set[str]) -> str:
    """Return the one of the `fitting` conventions that the evidence supports, or ""."""
    is_date = fitting.keys().isdisjoint(NUMBER_CONVENTIONS)
    if not is_date and (convention := infer_decimal_convention(texts)):
        return convention
    if len(shared_conventions := traits & fitting.keys()) == 1:
        return shared_conventions.pop()
    if is_date:
        convention = infer_field_order(texts) or (DAY_FIRST if DECIMAL_COMMA in traits else "")
        return convention if convention in fitting else ""
    is_ordinary = fitting[DECIMAL_POINT].is_plain and not traits & {SEMICOLONS, DECIMAL_COMMA}
    return DECIMAL_POINT if is_ordinary else ""
