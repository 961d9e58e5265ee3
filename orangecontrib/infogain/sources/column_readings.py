"""Gives each column of a source its type and its repairs, by the rules in `data/parsing`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from Orange.misc.collections import natural_sorted

from ..core.runtime.parallel import ProgressCallback, scale_progress
from ..data import repair_log
from ..data.code_columns import are_codes, has_code_name
from ..data.column_repairs import (
    create_label_repairs,
    create_parsing_repairs,
    is_flag,
    needs_question,
)
from ..data.options import DataOptions
from ..data.parsing.blanks import is_numeric_blank
from ..data.parsing.categories import (
    MAX_CATEGORIES,
    get_max_category_count,
    get_plain_category_count,
    map_labels_to_categories,
)
from ..data.parsing.cells import read_plain_numbers, sample_texts
from ..data.parsing.dates import ISO_LAYOUT, DateFormat, find_compact_format, has_date_name
from ..data.parsing.formats import DAY_FIRST, DECIMAL_POINT, parse_texts
from ..data.parsing.inference import SAMPLE_SIZE, Reading, find_closest_format, infer_readings
from ..data.parsing.numbers import NumberFormat
from ..data.repair_log import AS_IS
from ..data.value_aliases import parse_number
from ..formatting.values import format_number, quote_name
from .column_types import CATEGORICAL, NUMERIC, TEXT, TIME
from .columns import TEMPORAL_STORAGE_TYPES, SourceColumn, format_key
from .engines.base import Engine, StorageType
from .format_checks import FormatChecker, find_blank_codes

_N_EXAMPLES = 4
_N_SORTED_EXAMPLES = 20


class ColumnReader:
    """Decides how the columns of one table are read.

    Parameters
    ----------
    engine : Engine
    columns : sequence of SourceColumn
        The untyped columns, as `count_keys` returns them.
    types : mapping of str to str
        The user's types by column name.
    options : DataOptions
        The user's choice of repairs.
    row_count : int
    progress : callable
        Receives the completed fraction, and may raise to cancel.
    """

    def __init__(
        self,
        engine: Engine,
        columns: Sequence[SourceColumn],
        types: Mapping[str, str],
        options: DataOptions,
        row_count: int,
        progress: ProgressCallback,
    ) -> None:
        self._engine = engine
        self._columns = columns
        self._types = types
        self._row_count = row_count
        self._progress = progress
        read_as = dict(options.read_as)
        self._conventions = {name: value for name, value in read_as.items() if value != AS_IS}
        self._repaired_names = {
            column.name
            for column in columns
            if options.repair and read_as.get(column.name) != AS_IS
        }
        self._checker = FormatChecker(engine, columns, scale_progress(progress, 0, 0.8))

    def read_columns(self) -> list[SourceColumn]:
        """Return the columns with their types, formats, categories, codes and repairs."""
        readings = self._infer_readings()
        columns = [
            self._assign_type(_add_examples(column), readings.get(column.name, Reading()))
            for column in self._columns
        ]
        return self._add_blank_codes([*map(self._reinterpret_numbers, columns)])

    def _infer_readings(self) -> dict[str, Reading]:
        samples = {
            column.name: sample_texts(column.known_keys)
            for column in self._columns
            if column.is_stored_as_text and self._types.get(column.name) not in (CATEGORICAL, TEXT)
        }
        repaired_samples = {
            name: sample
            for name, sample in samples.items()
            if name in self._repaired_names or name in self._types
        }
        check = self._checker.find_rejected_texts
        traits = self._engine.file_traits
        readings = infer_readings(repaired_samples, check, self._conventions, traits)
        required_conventions = {
            name: convention
            for name, reading in readings.items()
            if (
                convention := _find_required_convention(
                    samples[name], reading, self._types.get(name)
                )
            )
        }
        required_samples = {name: samples[name] for name in required_conventions}
        readings |= infer_readings(required_samples, check, required_conventions)
        return readings | self._find_plain_readings(
            {name: sample for name, sample in samples.items() if name not in readings}
        )

    def _find_plain_readings(self, samples: Mapping[str, list[str]]) -> dict[str, Reading]:
        """Return the readings of those columns that Orange's File widget would parse."""
        candidates = []
        for name, sample in samples.items():
            text_format = find_closest_format(sample, convention=DECIMAL_POINT)
            if text_format is not None and text_format.is_plain:
                if isinstance(text_format, NumberFormat):
                    text_format = text_format._replace(convention=DECIMAL_POINT)
                candidates.append((name, text_format))
        self._checker.find_rejected_texts(candidates)
        return {
            name: Reading(format=text_format)
            for name, text_format in candidates
            if read_plain_numbers([*self._checker.checks[name, text_format].unparsed_counts])
            is not None
        }

    def _assign_type(self, column: SourceColumn, reading: Reading) -> SourceColumn:
        requested_type = self._types.get(column.name)
        if requested_type == TEXT:
            return column
        if requested_type == CATEGORICAL:
            if column.key_counts is None:
                note = f"It has more than {MAX_CATEGORIES:,} different values, too many."
                return replace(column, type_note=note)
            return replace(self._repair_labels(column), type=CATEGORICAL)
        if not column.is_stored_as_text:
            dates = self._parse_compact_dates(column) if requested_type == TIME else None
            return dates or _keep_stored_type(column, requested_type)
        if reading.format is not None:
            return self._apply_format(column, reading)
        if column.key_counts is not None and not any(map(format_key, column.key_counts)):
            return _assign_empty_type(column, requested_type)
        text_count = len(column.key_counts) if column.key_counts else SAMPLE_SIZE
        if needs_question(reading, text_count):
            question = repair_log.create_question(column.name, reading)
            column = replace(column, question=question, type_note=question.text)
        elif requested_type is not None:
            noun = "date" if requested_type == TIME else "number"
            column = replace(column, type_note=f"None of its cells is a {noun}.")
        return self._assign_text_type(column)

    def _apply_format(self, column: SourceColumn, reading: Reading) -> SourceColumn:
        text_format = reading.format
        assert text_format is not None
        is_date = isinstance(text_format, DateFormat)
        if self._engine.parse_text(text_format, column.build_text_expression()) is None:
            note = (
                f"{self._engine.display_name} cannot read {'dates' if is_date else 'numbers'} such "
                f"as {quote_name(reading.example)} exactly. Convert them in a query."
            )
            warning = f"{quote_name(column.name)} is left as it is. {note}"
            return self._assign_text_type(replace(column, type_note=note, warning=warning))
        unparsed_counts = self._checker.checks[column.name, text_format].unparsed_counts
        if column.key_counts is not None:
            column = replace(column, repaired_labels=dict.fromkeys(unparsed_counts))
        is_repaired = column.name in self._repaired_names
        repairs = (
            create_parsing_repairs(column.name, reading, unparsed_counts) if is_repaired else []
        )
        column = replace(column, repairs=tuple(repairs))
        if text_format.is_plain and column.name not in self._types and _is_flag(column):
            return replace(column, type=CATEGORICAL)
        note = ""
        if reading.rejected_text:
            note = f"Cells such as {quote_name(reading.rejected_text[:40])} count as blank."
        column_type = TIME if is_date else NUMERIC
        return replace(column, type=column_type, text_format=text_format, type_note=note)

    def _assign_text_type(self, column: SourceColumn) -> SourceColumn:
        """Return `column` as categories if it has few values, and otherwise as text."""
        key_counts = column.key_counts
        if key_counts is not None:
            labels = set(map(format_key, key_counts))
            if sum(key_counts.values()) < self._row_count:
                labels.add(None)
            is_open = bool(column.question or column.warning)
            repaired = column if is_open else self._repair_labels(column)
            if len(labels) <= get_plain_category_count(self._row_count):
                return replace(repaired, type=CATEGORICAL)
            category_count = len(set(map(repaired.get_label, key_counts)) - {None})
            is_repairable = column.name in self._repaired_names and not is_open
            if is_repairable and 1 < category_count <= get_max_category_count(self._row_count):
                repairs = (repair_log.create_category_repair(column.name), *repaired.repairs)
                return replace(repaired, type=CATEGORICAL, repairs=repairs)
        return replace(
            column, type_note=column.type_note or "It has too many values for categories."
        )

    def _repair_labels(self, column: SourceColumn) -> SourceColumn:
        """Return `column` with its words for a blank missing, and its spellings merged."""
        if column.name not in self._repaired_names or not column.is_stored_as_text:
            return column
        key_counts = column.key_counts or {}
        text_counts: Counter[str] = Counter()
        for key, row_count in key_counts.items():
            text_counts[key.strip()] += row_count
        labels = map_labels_to_categories(list(text_counts), list(text_counts.values()))
        label_by_text = dict(zip(text_counts, labels, strict=True))
        return replace(
            column,
            repaired_labels={key: label_by_text[key.strip()] for key in key_counts},
            repairs=tuple(create_label_repairs(column.name, text_counts, labels)),
        )

    def _reinterpret_numbers(self, column: SourceColumn) -> SourceColumn:
        """Return a `column` of plain numbers as dates or categories, if it is no quantity."""
        is_repairable = column.name in self._repaired_names and column.name not in self._types
        is_plain = column.type == NUMERIC and (
            column.text_format is None or column.text_format.is_plain
        )
        if not (is_repairable and is_plain):
            return column
        dates = self._parse_compact_dates(column) if has_date_name(column.name) else None
        return dates or self._encode_codes(column)

    def _parse_compact_dates(self, column: SourceColumn) -> SourceColumn | None:
        """Return `column` as dates, or None unless all its numbers are like 20250801."""
        keys = map(str, column.known_keys[:SAMPLE_SIZE])
        texts = [text for text in keys if not is_numeric_blank(text)]
        date_format = find_compact_format(texts)
        if (
            date_format is None
            or self._engine.parse_text(date_format, column.build_text_expression()) is None
            or any(self._checker.find_rejected_texts([(column.name, date_format)]))
        ):
            return None
        return self._apply_format(column, Reading(format=date_format, example=texts[0][:8]))

    def _encode_codes(self, column: SourceColumn) -> SourceColumn:
        """Return `column` as categories if its numbers are codes."""
        if not (column.key_counts and has_code_name(column.name)):
            return column
        numbers = {key: parse_number(column.get_label(key) or "") for key in column.key_counts}
        codes = {key: number for key, number in numbers.items() if not np.isnan(number)}
        known_count = sum(column.key_counts[key] for key in codes)
        if not are_codes(column.name, np.unique([*codes.values()]), known_count, self._row_count):
            return column
        return replace(
            column,
            type=CATEGORICAL,
            text_format=None,
            repaired_labels={
                key: format_number(codes[key]) if key in codes else None for key in numbers
            },
            repairs=(repair_log.create_category_repair(column.name), *column.repairs),
        )

    def _add_blank_codes(self, columns: list[SourceColumn]) -> list[SourceColumn]:
        measurements = [
            column
            for column in columns
            if column.type in (NUMERIC, TIME) and column.name in self._repaired_names
        ]
        ranges = {
            column.name: check.value_range
            for column in measurements
            if column.text_format
            and (check := self._checker.checks.get((column.name, column.text_format)))
        }
        progress = scale_progress(self._progress, 0.8, 1)
        code_counts = find_blank_codes(self._engine, measurements, ranges, progress)
        return [
            _apply_blank_codes(column, code_counts[column.name])
            if column.name in code_counts
            else column
            for column in columns
        ]


def _add_examples(column: SourceColumn) -> SourceColumn:
    keys = column.known_keys if len(column.known_keys) <= SAMPLE_SIZE else column.head_keys
    labels = list(islice(filter(None, map(format_key, keys)), _N_SORTED_EXAMPLES))
    if column.key_counts:
        labels = natural_sorted(labels)
    return replace(column, examples=tuple(dict.fromkeys(labels))[:_N_EXAMPLES])


def _find_required_convention(
    sample: list[str], reading: Reading, requested_type: str | None
) -> str:
    """Return the convention that gives a column its `requested_type`; "" if it needs none.

    A column that has two readings gets none, because the user must choose.
    """
    if requested_type is None:
        return ""
    is_date = requested_type == TIME
    formats = [
        text_format
        for text_format in (reading.format, *reading.alternatives)
        if text_format is not None and isinstance(text_format, DateFormat) == is_date
    ]
    if reading.format in formats or len(formats) > 1:
        return ""
    closest = formats[0] if formats else find_closest_format(sample, is_date)
    if closest is None and is_date:
        return ""
    return (closest and closest.convention) or (DAY_FIRST if is_date else DECIMAL_POINT)


def _is_flag(column: SourceColumn) -> bool:
    """Return whether a column of plain numbers has only the codes of two categories."""
    keys = column.key_counts or {}
    labels = [column.get_label(key) or "" for key in keys] if len(keys) < SAMPLE_SIZE else []
    if not any(labels):
        return False
    values = np.array([*map(parse_number, filter(None, labels))])
    return not np.isnan(values).any() and is_flag(values)


def _assign_empty_type(column: SourceColumn, requested_type: str | None) -> SourceColumn:
    """Return a text column without any value as numbers, as Orange does, or as times."""
    if requested_type == TIME:
        return replace(
            column, type=TIME, text_format=DateFormat(convention="", layouts=(ISO_LAYOUT,))
        )
    return replace(column, type=NUMERIC, text_format=NumberFormat(convention=DECIMAL_POINT))


def _keep_stored_type(column: SourceColumn, requested_type: str | None) -> SourceColumn:
    """Return a column of stored numbers or times with that type or the requested one."""
    storage_type = column.engine_field.storage_type
    if requested_type is None and _is_flag(column):
        return replace(column, type=CATEGORICAL)
    is_temporal = storage_type in TEMPORAL_STORAGE_TYPES
    if (requested_type or (TIME if is_temporal else NUMERIC)) == TIME:
        has_time = storage_type is not StorageType.DATE
        return replace(
            column, type=TIME, variable_kwargs={"have_date": 1, "have_time": int(has_time)}
        )
    if is_temporal:
        return replace(column, type=NUMERIC)
    labels = filter(None, map(format_key, column.known_keys[:SAMPLE_SIZE]))
    decimal_count = max((len(label.partition(".")[2]) for label in labels), default=0)
    return replace(column, type=NUMERIC, variable_kwargs={"number_of_decimals": decimal_count})


def _apply_blank_codes(column: SourceColumn, code_counts: dict[float, int]) -> SourceColumn:
    codes = tuple(code_counts)
    repair = repair_log.create_code_repair(column.variable, codes, sum(code_counts.values()))
    keys = list(column.key_counts or ())
    text_format = column.text_format
    values = parse_texts(text_format, [*map(str, keys)]) if text_format else map(float, keys)
    code_labels = {key: None for key, value in zip(keys, values, strict=True) if value in codes}
    return replace(
        column,
        blank_codes=codes,
        repaired_labels={**column.repaired_labels, **code_labels},
        repairs=(*column.repairs, repair),
    )
