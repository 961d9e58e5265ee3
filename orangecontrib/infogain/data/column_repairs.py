"""Repairs the columns of a table in memory: numbers and dates in text, blanks and categories."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from Orange.data import DiscreteVariable, TimeVariable, Variable
from Orange.data.io_util import guess_data_type
from Orange.data.variable import MISSING_VALUES
from Orange.misc.collections import natural_sorted

from ..formatting.values import format_number, is_date
from . import repair_log
from .code_columns import are_codes, has_code_name
from .conversion import add_blank_codes, create_parsed_variable, get_convention
from .parsing.blanks import find_blank_codes, is_numeric_blank
from .parsing.categories import (
    are_binary_codes,
    get_max_category_count,
    get_plain_category_count,
    map_labels_to_categories,
)
from .parsing.cells import TextCells, find_rejected_texts, sample_texts
from .parsing.dates import MIN_COMPACT_DATE, DateFormat, find_compact_format, has_date_name
from .parsing.formats import TextFormat, parse_texts
from .parsing.inference import Reading, find_formats, infer_readings
from .parsing.rows import Column
from .repair_log import AS_IS, Question, Repair
from .value_aliases import parse_number

#: With fewer values, a column that is nearly all numbers is one of categories, such as "5 or more".
_MIN_VALUES_FOR_QUESTION = 13


class RawColumn(NamedTuple):
    """A column as Orange read it, after the rows that are not data have been left out."""

    variable: Variable
    name: str  # Differs from the variable's if the header was not the file's first row.
    cells: Column
    has_lost_texts: bool  # Whether the removed rows may have caused the variable's type.


class RepairedColumn(NamedTuple):
    """The underived variable and the values that replace a column."""

    variable: Variable
    values: np.ndarray
    repairs: list[Repair]


def repair_columns(
    columns: Sequence[RawColumn], read_as: Mapping[str, str], file_traits: Collection[str]
) -> tuple[list[RepairedColumn | None], list[Question]]:
    """Return the replacement of each of `columns`, or None, and the questions about them."""
    text_cells = {
        column.name: column.cells
        for column in columns
        if isinstance(column.cells, TextCells)
        and read_as.get(column.name) != AS_IS
        and (column.name in read_as or _is_misread(column, column.cells))
    }
    parsed_values: dict[tuple[str, TextFormat], np.ndarray] = {}

    def parse_candidates(candidates: list[tuple[str, TextFormat]]) -> list[list[str]]:
        rejected_texts = []
        for name, text_format in candidates:
            texts = text_cells[name].texts
            values = parsed_values[name, text_format] = parse_texts(text_format, texts)
            rejected_texts.append(find_rejected_texts(texts[np.isnan(values)]))
        return rejected_texts

    samples = {name: sample_texts(cells.texts) for name, cells in text_cells.items()}
    readings = infer_readings(samples, parse_candidates, read_as, file_traits)
    replacements = []
    questions = []
    for column in columns:
        reading = readings.get(column.name, Reading())
        cells = column.cells
        replacement = None
        if not isinstance(cells, TextCells):
            if read_as.get(column.name) != AS_IS:
                numbers = RepairedColumn(column.variable, cells, [])
                replacement = _reinterpret_numbers(column.name, numbers) or _blank_codes(numbers)
        elif reading.format is not None:
            replacement = _parse_column(
                column, cells, reading, parsed_values[column.name, reading.format]
            )
        else:
            has_question = needs_question(reading, len(cells.texts))
            if has_question:
                questions.append(repair_log.create_question(column.name, reading))
            is_unchanged = has_question or read_as.get(column.name) == AS_IS
            replacement = None if is_unchanged else _encode_categories(column, cells)
        replacements.append(replacement)
    return replacements, questions


def needs_question(reading: Reading, text_count: int) -> bool:
    """Return whether the user must decide on a column of `text_count` distinct texts."""
    is_ambiguous = not reading.rejected_text
    return bool(reading.alternatives) and (is_ambiguous or text_count >= _MIN_VALUES_FOR_QUESTION)


def is_flag(text_values: np.ndarray) -> bool:
    """Return whether plain numbers are categories, given the value or NaN of each distinct text."""
    numbers = set(text_values[:_MIN_VALUES_FOR_QUESTION].tolist())
    has_few_texts = len(text_values) < _MIN_VALUES_FOR_QUESTION
    return has_few_texts and are_binary_codes({value for value in numbers if not math.isnan(value)})


def create_parsing_repairs(
    name: str, reading: Reading, unparsed_counts: Mapping[str, int]
) -> list[Repair]:
    """Return the repairs of a parsed column, given the row count of each text without a value."""
    assert reading.format is not None
    repairs = []
    if not reading.format.is_plain or reading.rejected_text:
        repairs.append(repair_log.create_reading_repair(name, reading))
    if words := _get_blank_words(unparsed_counts):
        row_count = sum(unparsed_counts[word] for word in words)
        repairs.append(repair_log.create_blank_repair(name, words, row_count))
    return repairs


def create_label_repairs(
    name: str, text_counts: Mapping[str, int], labels: Sequence[str | None]
) -> list[Repair]:
    """Return the repairs of a column in which each text has the category in `labels`, or none."""
    changes = [
        (text, label)
        for text, label in zip(text_counts, labels, strict=True)
        if text != label and text.strip() not in MISSING_VALUES
    ]
    repairs = []
    if words := [text for text, label in changes if label is None]:
        row_count = sum(text_counts[word] for word in words)
        repairs.append(repair_log.create_blank_repair(name, words, row_count))
    if merges := [(text, label) for text, label in changes if label is not None]:
        repairs.append(repair_log.create_merge_repair(name, *merges[0]))
    return repairs


def _is_misread(column: RawColumn, cells: TextCells) -> bool:
    """Return whether the column may be numbers or dates that Orange could not read.

    Plain numbers or dates that are text or categories were declared so by the user.
    """
    sample = sample_texts(cells.texts)
    formats = find_formats(sample)
    if not formats:
        return False
    if column.has_lost_texts or _get_blank_words(cells.texts):
        return True
    is_plain = any(
        text_format.is_plain and not rejected for text_format, rejected in formats.items()
    )
    if is_plain and _is_unknown_to_orange(formats, sample):
        return True
    if is_plain and len(sample) < len(cells.texts):
        return not all(
            np.isfinite(parse_texts(text_format, cells.texts[cells.texts != ""])).all()
            for text_format in formats
            if text_format.is_plain
        )
    return not is_plain


def _is_unknown_to_orange(formats: Iterable[TextFormat], texts: Sequence[str]) -> bool:
    """Return whether `texts` are ISO dates that File does not detect, such as those ending in Z."""
    if not all(isinstance(text_format, DateFormat) for text_format in formats):
        return False
    _, _, variable_type = guess_data_type(np.array(texts, object))
    return variable_type is not TimeVariable


def _get_blank_words(texts: Iterable[str]) -> list[str]:
    """Return the texts that are missing values among numbers, but that Orange does not know."""
    return [text for text in texts if is_numeric_blank(text) and text.strip() not in MISSING_VALUES]


def _parse_column(
    column: RawColumn, cells: TextCells, reading: Reading, text_values: np.ndarray
) -> RepairedColumn | None:
    assert reading.format is not None
    is_parsed = ~np.isnan(text_values)
    if reading.format.is_plain and is_flag(text_values):
        labels = [
            text if has_value else None
            for text, has_value in zip(cells.texts, is_parsed, strict=True)
        ]
        return _build_categorical_column(column, cells, labels)
    unparsed_counts = dict(
        zip(cells.texts[~is_parsed], cells.text_counts[~is_parsed].tolist(), strict=True)
    )
    repairs = create_parsing_repairs(column.name, reading, unparsed_counts)
    parsed = RepairedColumn(
        variable=create_parsed_variable(column.name, reading.format),
        values=cells.expand_values(text_values, np.nan),
        repairs=repairs or [repair_log.create_reading_repair(column.name, reading)],
    )
    return (
        _reinterpret_numbers(column.name, parsed._replace(repairs=repairs))
        or _blank_codes(parsed)
        or parsed
    )


def _reinterpret_numbers(name: str, column: RepairedColumn) -> RepairedColumn | None:
    """Return the numeric `column` as dates or categories, or None if it is a quantity."""
    if column.variable.is_time or get_convention(column.variable):
        return None
    return _parse_compact_dates(name, column) or _encode_codes(name, column)


def _parse_compact_dates(name: str, column: RepairedColumn) -> RepairedColumn | None:
    """Return the numeric `column` as dates, or None unless its numbers are like 20250801."""
    if not has_date_name(name) or not np.fmin.reduce(column.values) >= MIN_COMPACT_DATE:
        return None
    indices, numbers = pd.factorize(column.values)
    texts = [*map(format_number, numbers.tolist())]
    date_format = find_compact_format(texts)
    if date_format is None or np.isnan(seconds := parse_texts(date_format, texts)).any():
        return None
    repair = repair_log.create_reading_repair(name, Reading(format=date_format, example=texts[0]))
    parsed = RepairedColumn(
        variable=create_parsed_variable(name, date_format),
        values=np.append(seconds, np.nan)[indices],
        repairs=[repair, *column.repairs],
    )
    return _blank_codes(parsed) or parsed


def _encode_codes(name: str, column: RepairedColumn) -> RepairedColumn | None:
    """Return the numeric `column` as categories, or None unless its numbers are codes."""
    if not has_code_name(name):
        return None
    is_known = ~np.isnan(column.values)
    codes = np.unique(column.values[is_known])
    if not are_codes(name, codes, int(is_known.sum()), len(is_known)):
        return None
    return RepairedColumn(
        variable=DiscreteVariable(name, [*map(format_number, codes.tolist())]),
        values=np.where(is_known, np.searchsorted(codes, column.values), np.nan),
        repairs=[repair_log.create_category_repair(name), *column.repairs],
    )


def _blank_codes(column: RepairedColumn) -> RepairedColumn | None:
    """Return `column` with its codes as missing values, or None if it has no codes."""
    variable = column.variable
    codes = find_blank_codes(column.values, is_date(variable))
    if not codes:
        return None
    is_code = np.isin(column.values, codes)
    repair = repair_log.create_code_repair(variable, codes, int(is_code.sum()))
    return RepairedColumn(
        variable=add_blank_codes(variable, codes),
        values=np.where(is_code, np.nan, column.values),
        repairs=[*column.repairs, repair],
    )


def _encode_categories(column: RawColumn, cells: TextCells) -> RepairedColumn | None:
    """Return the column as repaired categories, or None if it needs no repair or stays text."""
    row_count = len(cells.codes)
    max_count = get_max_category_count(row_count)
    if column.variable.is_string and len(cells.texts) > 4 * max_count:
        return None
    texts = cells.texts.tolist()
    labels = map_labels_to_categories(texts, cells.text_counts.tolist())
    if column.variable.is_discrete:
        # Orange makes no category of "NA" or "?", so such a one was declared.
        pairs = zip(texts, labels, strict=True)
        labels = [text if text in MISSING_VALUES else label for text, label in pairs]
        is_unchanged = labels == texts and not column.has_lost_texts
        return None if is_unchanged else _build_categorical_column(column, cells, labels)
    # Orange makes fewer values categorical by itself, unless the first cells are numbers or blank.
    first_texts = map(cells.get_text, range(min(row_count, 3)))
    is_declared = (
        len(texts) <= get_plain_category_count(row_count)
        and not column.has_lost_texts
        and any(text and math.isnan(parse_number(text)) for text in first_texts)
    )
    if is_declared or not 1 < len(set(labels) - {None}) <= max_count:
        return None
    repaired = _build_categorical_column(column, cells, labels)
    return repaired._replace(
        repairs=[repair_log.create_category_repair(column.name), *repaired.repairs]
    )


def _build_categorical_column(
    column: RawColumn, cells: TextCells, labels: list[str | None]
) -> RepairedColumn:
    """Return the column in which each of `cells.texts` has the category in `labels`, or none."""
    categories = [label for label in dict.fromkeys(labels) if label is not None]
    if column.variable.is_string:
        categories = natural_sorted(sorted(categories))
    code_by_label = {label: code for code, label in enumerate(categories)}
    codes = [np.nan if label is None else code_by_label[label] for label in labels]
    text_counts = dict(zip(cells.texts, cells.text_counts.tolist(), strict=True))
    return RepairedColumn(
        variable=DiscreteVariable(column.name, categories),
        values=cells.expand_values(codes, np.nan),
        repairs=create_label_repairs(column.name, text_counts, labels),
    )
