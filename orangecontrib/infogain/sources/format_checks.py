"""Checks the parser's formats, and the codes for a missing value, against all cells of a source."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from ..core.runtime.parallel import ProgressCallback
from ..data.parsing.blanks import MISSING_TOKENS, get_code_candidates, is_blank_code
from ..data.parsing.cells import find_rejected_texts
from ..data.parsing.formats import TextFormat, parse_texts
from ..sql.nodes import SqlExpression
from ..sql.queries import build_column_ref, build_in_predicate, build_select, substitute_template
from .column_types import TIME
from .columns import IS_FINITE_TEMPLATE, SourceColumn, replace_blank_codes, to_float_array
from .engines.base import Engine, StorageType
from .grouping import aggregate_by_each_key
from .key_counts import get_key_counts

#: More than the number of spellings of a blank, so that a format that does not fit is noticed.
_MAX_UNPARSED_TEXTS = 300
#: PostgreSQL allows 1,664 expressions in a query.
_MAX_COLUMNS_PER_QUERY = 400
#: Unlike the next, it overlooks NaN and infinity, which show in the extremes.
_UNPARSED_COUNT_TEMPLATE = "COUNT(CASE WHEN n IS NULL THEN CASE WHEN NOT is_missing THEN x END END)"
_UNPARSED_TEXT_TEMPLATE = (
    f"CASE WHEN (n IS NULL OR NOT {IS_FINITE_TEMPLATE.replace('(x)', '(n)')}) AND NOT is_missing "
    "THEN x END"
)


class ValueRange(NamedTuple):
    """The extremes of a column, which are NaN if it has no values."""

    minimum: float
    maximum: float


class FormatCheck(NamedTuple):
    """What a format makes of all cells of a column."""

    unparsed_counts: dict[str, int]  # The row counts of texts without a value; all, if it fits.
    value_range: ValueRange


class FormatChecker:
    """Checks each pair of a column and a format once, in as few scans as possible."""

    def __init__(
        self, engine: Engine, columns: Iterable[SourceColumn], progress: ProgressCallback
    ) -> None:
        self._engine = engine
        self._columns = {column.name: column for column in columns}
        self._progress = progress
        self.checks: dict[tuple[str, TextFormat], FormatCheck] = {}

    def find_rejected_texts(self, candidates: list[tuple[str, TextFormat]]) -> list[list[str]]:
        """Implement `RejectionFinder`, and store the results in `checks`."""
        numbers = {}
        for name, text_format in candidates:
            if (name, text_format) in self.checks:
                continue
            column = self._columns[name]
            if column.key_counts is not None and self._engine.dialect == "duckdb":
                self._progress(0)
                self.checks[name, text_format] = _check_keys(column, text_format)
                continue
            number = self._engine.parse_text(text_format, column.build_text_expression())
            if number is None:  # The column will be named as unreadable.
                self.checks[name, text_format] = _check_keys(column, text_format)
            else:
                numbers[name, text_format] = number
        for batch in batched(numbers.items(), _MAX_COLUMNS_PER_QUERY):
            self._check_in_engine(dict(batch))
        return [find_rejected_texts(self.checks[key].unparsed_counts) for key in candidates]

    def _check_in_engine(self, numbers: dict[tuple[str, TextFormat], SqlExpression]) -> None:
        texts = [self._columns[name].build_text_expression() for name, _ in numbers]
        rows = build_select([*numbers.values(), *texts], self._engine.relation)
        rows = self._engine.prevent_inlining(rows)
        aggregates = []
        unparsed_texts = {}
        for index, key in enumerate(numbers):
            number = build_column_ref(f"c{index}")
            text = build_column_ref(f"c{index + len(numbers)}")
            operands = {
                "n": number,
                "x": text,
                "is_missing": build_in_predicate(text, MISSING_TOKENS),
            }
            unparsed_texts[key] = substitute_template(_UNPARSED_TEXT_TEMPLATE, None, **operands)
            aggregates += [
                exp.Min(this=number.copy()),
                exp.Max(this=number.copy()),
                substitute_template(_UNPARSED_COUNT_TEMPLATE, None, **operands),
            ]
        results = _fetch_aggregates(self._engine, aggregates, rows, self._progress).reshape(-1, 3)
        for key, (minimum, maximum, unparsed_count) in zip(numbers, results.tolist(), strict=True):
            value_range = ValueRange(minimum=minimum, maximum=maximum)
            self.checks[key] = FormatCheck(unparsed_counts={}, value_range=value_range)
            if not unparsed_count and all(map(math.isfinite, value_range)):
                del unparsed_texts[key]
        grouping_sets = [[text] for text in unparsed_texts.values()]
        frames = aggregate_by_each_key(
            self._engine, rows, grouping_sets, self._progress, max_groups=_MAX_UNPARSED_TEXTS
        )
        for key, groups in zip(unparsed_texts, frames, strict=True):
            self.checks[key].unparsed_counts.update(get_key_counts(groups))


def _check_keys(column: SourceColumn, text_format: TextFormat) -> FormatCheck:
    """Check `text_format` in memory, on the keys of `column` that are known."""
    key_counts = column.key_counts or dict.fromkeys(column.head_keys, 1)
    values = parse_texts(text_format, [*map(str, key_counts)])
    pairs = zip(key_counts.items(), np.isnan(values).tolist(), strict=True)
    return FormatCheck(
        unparsed_counts={str(key): count for (key, count), is_unparsed in pairs if is_unparsed},
        value_range=ValueRange(
            minimum=float(np.fmin.reduce(values, initial=np.nan)),
            maximum=float(np.fmax.reduce(values, initial=np.nan)),
        ),
    )


def _fetch_aggregates(
    engine: Engine,
    aggregates: Sequence[SqlExpression],
    relation: SqlExpression,
    progress: ProgressCallback,
) -> np.ndarray:
    """Return the value of each of the numeric `aggregates`, with NaN for NULL."""
    values = [np.empty(0)]
    for batch in batched(aggregates, 3 * _MAX_COLUMNS_PER_QUERY):
        frame = engine.fetch_frame(build_select(batch, relation), progress)
        values.append(to_float_array(frame.iloc[0]))
    return np.concatenate(values)


def _fetch_ranges(
    engine: Engine, columns: Sequence[SourceColumn], progress: ProgressCallback
) -> dict[str, ValueRange]:
    """Return the extremes of `columns`, which may be infinite or NaN if a cell is."""
    aggregates = []
    for column in columns:
        field = column.engine_field
        for function in (exp.Min, exp.Max):
            if field.duckdb_type == StorageType.TEXT.value:
                aggregates.append(function(this=column.build_number_expression(engine)))
            else:  # The extreme of a stored column is often in the file's statistics.
                extreme = field._replace(read_expression=function(this=field.column_ref))
                extreme_column = replace(column, engine_field=extreme)
                aggregates.append(extreme_column.build_number_expression(engine))
    extremes = _fetch_aggregates(engine, aggregates, engine.relation, progress).reshape(-1, 2)
    return {
        column.name: ValueRange(minimum=minimum, maximum=maximum)
        for column, (minimum, maximum) in zip(columns, extremes.tolist(), strict=True)
    }


def find_blank_codes(
    engine: Engine,
    columns: Sequence[SourceColumn],
    known_ranges: dict[str, ValueRange],
    progress: ProgressCallback,
) -> dict[str, dict[float, int]]:
    """Return the row count of each code for a missing value, for those `columns` that have one."""
    unranged_columns = [column for column in columns if column.name not in known_ranges]
    ranges = known_ranges | _fetch_ranges(engine, unranged_columns, progress)
    non_finite_columns = [
        column for column in columns if not all(map(math.isfinite, ranges[column.name]))
    ]
    aggregates = [
        function(this=column.build_finite_number_expression(engine))
        for column in non_finite_columns
        for function in (exp.Min, exp.Max)
    ]
    extremes = _fetch_aggregates(engine, aggregates, engine.relation, progress).reshape(-1, 2)
    for column, (minimum, maximum) in zip(non_finite_columns, extremes.tolist(), strict=True):
        ranges[column.name] = ValueRange(minimum=minimum, maximum=maximum)

    suspects = []
    aggregates = []
    for column in columns:
        candidates = get_code_candidates(*ranges[column.name], column.type == TIME)
        for code in dict.fromkeys(candidates):
            number = column.build_finite_number_expression(engine)
            others = replace_blank_codes(number, candidates)
            is_code = build_in_predicate(number, [code])
            count = substitute_template("COUNT(CASE WHEN x THEN 1 END)", x=is_code)
            aggregates += [count, exp.Min(this=others), exp.Max(this=others.copy())]
            suspects.append((column, code))
    results = _fetch_aggregates(engine, aggregates, engine.relation, progress).reshape(-1, 3)
    code_counts: dict[str, dict[float, int]] = {}
    for (column, code), (row_count, low, high) in zip(suspects, results.tolist(), strict=True):
        if is_blank_code(code, int(row_count), low, high, column.type == TIME):
            code_counts.setdefault(column.name, {})[code] = int(row_count)
    return code_counts
