"""Condenses a table that is too large to load into rows that have the same totals."""

from collections.abc import Sequence
from uuid import uuid4

import numpy as np
import pandas as pd
from sqlglot import exp

from ..core.runtime.parallel import ProgressCallback
from ..data.parsing.cells import sample_texts
from ..data.parsing.formats import DECIMAL_COMMA, TextFormat
from ..data.parsing.inference import find_closest_format
from ..data.parsing.numbers import could_be_number
from ..data.parsing.rows import TOTAL_STEMS, has_row_labels
from ..sql.nodes import SqlExpression
from ..sql.queries import (
    build_column_ref,
    build_in_predicate,
    build_literal,
    build_select,
    substitute_template,
)
from .columns import SourceColumn, to_float_array
from .engines.base import Engine

_N_END_ROWS = 1_000
#: A label that more rows than this have is an ordinary value.
_MAX_LABELED_ROWS = 50_000
#: Each run of ordinary rows becomes this many rows, since a total has several terms.
_N_RUN_ROWS = 2
#: It skips NaN, and values whose sum could overflow, which PostgreSQL reports as an error.
_SUM_TEMPLATE = f"SUM(CASE WHEN ABS(x) < 1e290 THEN x END) / {_N_RUN_ROWS}"
#: Identifies a run by the position `p` of the last row before it whose flag `x` is 1. Runs also end
#: with Spark's partitions, which start at multiples of 2**33, so that no executor sorts all rows.
_RUN_TEMPLATE = (
    f"GREATEST(p - p % {2**33} - 1, MAX(CASE WHEN x = 1 THEN p ELSE -1 END) "
    f"OVER (PARTITION BY p - p % {2**33} ORDER BY p ROWS UNBOUNDED PRECEDING))"
)


def find_row_labels(column: SourceColumn, name: str) -> list[str]:
    """Return the counted keys of `column` that may label a total or repeat its header `name`."""
    key_counts = column.key_counts if column.is_stored_as_text else None
    return [
        key
        for key, row_count in (key_counts or {}).items()
        if row_count < _MAX_LABELED_ROWS and has_row_labels([key], name)
    ]


def fetch_end_rows(
    engine: Engine, query: exp.Select, limit: int, row_count: int, progress: ProgressCallback
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the first and the last `limit` of the `row_count` rows of `query`."""
    return engine.run_cancelable(
        lambda connection: (
            engine.execute_query(connection, query.limit(limit)),
            engine.execute_tail_query(connection, query, row_count - limit, limit),
        ),
        progress,
    )


def fetch_condensed_rows(
    engine: Engine,
    columns: Sequence[SourceColumn],
    header: Sequence[str],
    row_count: int,
    progress: ProgressCallback,
) -> pd.DataFrame:
    """Return the cells and, last, the row key of the rows that may not be data.

    These are the rows at both ends, and those with a label such as "Total". The rows between them
    are replaced by rows that have their sums and no key.
    """
    position_name = f"position_{uuid4().hex}"
    position = build_column_ref(position_name)
    rows = build_select([engine.build_row_position()], engine.relation, [position_name]).select("*")
    cells = [column.build_cell_expression(engine) for column in columns]
    names = [f"c{index}" for index in range(len(columns))]
    query = build_select(
        [*cells, position, engine.build_row_key(position)], rows, [*names, "position", "key"]
    )
    head, tail = fetch_end_rows(engine, query, _N_END_ROWS, row_count, progress)
    is_interior = substitute_template(
        "x > head_end AND x < tail_start",
        x=position,
        head_end=build_literal(int(head["position"].max())),
        tail_start=build_literal(int(tail["position"].min())),
    )
    formats = [_find_number_format(engine, column) for column in columns]
    text_columns = [
        (column, name)
        for column, name, text_format in zip(columns, header, formats, strict=True)
        if column.is_stored_as_text and text_format is None
    ]
    frames = [head, tail]
    is_labeled = None
    # A search of the uncounted columns may match too many ordinary texts.
    counted_columns = [item for item in text_columns if item[0].key_counts is not None]
    for searched_columns in (text_columns, counted_columns):
        predicate = _build_label_predicate(engine, searched_columns)
        labeled_query = query.where(is_interior, predicate).limit(_MAX_LABELED_ROWS)
        labeled_rows = engine.fetch_frame(labeled_query, progress)
        if len(labeled_rows) < _MAX_LABELED_ROWS:
            if len(labeled_rows):
                frames.append(labeled_rows)
                is_labeled = predicate
            break
    interior_rows = build_select([], rows).select("*").where(is_interior)
    runs = _fetch_runs(engine, interior_rows, position, is_labeled, columns, formats, progress)
    frame = pd.concat([*(item.astype({"key": object}) for item in frames), *[runs] * _N_RUN_ROWS])
    return frame.sort_values("position").drop(columns="position")


def _build_label_predicate(
    engine: Engine, named_columns: Sequence[tuple[SourceColumn, str]]
) -> SqlExpression:
    """Return whether a row may have a total's label or a column's name in one of the columns."""
    # A server's encoding may lack the other letters.
    stems = [stem for stem in TOTAL_STEMS if stem.isascii() or engine.dialect == "duckdb"]
    predicates = []
    for column, name in named_columns:
        text = column.build_text_expression()
        if column.key_counts is None:
            template = f"REGEXP_LIKE(LOWER(x), '{'|'.join(stems)}') OR x = name"
            predicates.append(substitute_template(template, x=text, name=build_literal(name)))
        elif labels := find_row_labels(column, name):
            predicates.append(build_in_predicate(text, labels))
    return exp.or_(*predicates) if predicates else exp.false()


def _fetch_runs(
    engine: Engine,
    rows: SqlExpression,
    position: SqlExpression,
    is_labeled: SqlExpression | None,
    columns: Sequence[SourceColumn],
    formats: Sequence[TextFormat | None],
    progress: ProgressCallback,
) -> pd.DataFrame:
    """Return the cells and the position of one row for each run of unlabeled `rows`."""
    names = [f"c{index}" for index in range(len(columns))]
    terms = []
    aggregates = []
    for name, column, text_format in zip(names, columns, formats, strict=True):
        cell = column.build_cell_expression(engine)
        number = text_format and engine.parse_text(text_format, cell)
        terms.append(number or cell)
        template = _SUM_TEMPLATE if text_format or not column.is_stored_as_text else "MIN(x)"
        aggregates.append(substitute_template(template, x=build_column_ref(name)))
    label_flag = substitute_template("CASE WHEN x THEN 1 ELSE 0 END", x=is_labeled or exp.false())
    # Without labels there is one run, which needs no sorting.
    run_index = substitute_template(_RUN_TEMPLATE if is_labeled else "0", x=label_flag, p=position)
    term_rows = build_select(
        [*terms, position, label_flag, run_index], rows, [*names, "position", "label_flag", "run"]
    )
    aggregates.append(exp.Min(this=build_column_ref("position")))
    query = build_select(aggregates, engine.prevent_inlining(term_rows), [*names, "position"])
    query = query.where(build_column_ref("label_flag").eq(0)).group_by(build_column_ref("run"))
    runs = engine.fetch_frame(query, progress)
    for name, text_format in zip(names, formats, strict=True):
        if text_format is not None:
            runs[name] = [_format_sum(value, text_format) for value in to_float_array(runs[name])]
    return runs


def _find_number_format(engine: Engine, column: SourceColumn) -> TextFormat | None:
    """Return the format of most of the column's leading texts, if they are readable numbers."""
    if not column.is_stored_as_text:
        return None
    texts = sample_texts(column.head_keys)
    is_mostly_numbers = 2 * sum(map(could_be_number, texts)) > len(texts)
    text_format = find_closest_format(texts, is_date=False) if is_mostly_numbers else None
    if text_format is None or engine.parse_text(text_format, exp.null()) is None:
        return None
    return text_format


def _format_sum(value: float, text_format: TextFormat) -> str | None:
    """Return `value` as a text that the column's format reads."""
    if not np.isfinite(value):
        return None
    text = np.format_float_positional(value, trim="-")
    return text.replace(".", ",") if text_format.convention == DECIMAL_COMMA else text
