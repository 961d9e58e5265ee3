"""The rows of an Orange table as typed columns, and as a CSV file."""

import csv
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from Orange.data import Table, Variable

from ..core.runtime.parallel import ProgressCallback, ignore_progress
from ..data.date_variables import get_utc_offset
from ..formatting.values import escape_formula, is_date
from .number_formats import NumberFormat
from .report import Column, ValueType
from .text import replace_invalid_characters

#: The number of cells that are converted between two progress reports.
_CHUNK_CELL_COUNT = 50_000


def get_row_variables(table: Table) -> list[Variable]:
    """Return the variables of `table` in the order of export: metas, targets, then features."""
    domain = table.domain
    return [*domain.metas, *domain.class_vars, *domain.attributes]


def build_variable_column(
    title: str,
    variable: Variable,
    values: np.ndarray,
    number_type: ValueType = ValueType.NUMBER,
    is_detail: bool = False,
) -> Column:
    """Return `values`, which are in the encoding of `variable`, as a typed column.

    Categories become text and timestamps become local dates. Other numbers get `number_type`.
    """
    if variable.is_string:
        texts = (
            "" if value is None or (isinstance(value, float) and math.isnan(value)) else value
            for value in values.tolist()
        )
        return Column(title, texts, is_detail=is_detail)
    values = np.asarray(values, float)
    if variable.is_discrete:
        labels = variable.values
        texts = ("" if math.isnan(code) else labels[int(code)] for code in values.tolist())
        return Column(title, texts, is_detail=is_detail)
    if not is_date(variable):
        return Column(title, values, number_type, is_detail)
    value_type = ValueType.DATETIME if variable.have_time else ValueType.DATE
    if not variable.have_date:
        value_type = ValueType.TIME
    return Column(title, values + get_utc_offset(variable), value_type, is_detail)


def iter_row_chunks(
    table: Table, variables: Sequence[Variable], row_count: int, progress: ProgressCallback
) -> Iterator[list[Column]]:
    """Yield the first `row_count` rows of `table` in chunks, each as a column per variable."""
    domain = table.domain
    indices = {variable.name: index for index, variable in enumerate(get_row_variables(table))}
    targets = table.Y[:, None] if table.Y.ndim == 1 else table.Y
    parts = [
        (table.metas, domain.metas),
        (targets, domain.class_vars),
        (table.X, domain.attributes),
    ]
    matrices = [matrix.tocsr() if sp.issparse(matrix) else matrix for matrix, part in parts if part]
    chunk_size = max(20, _CHUNK_CELL_COUNT // max(len(indices), 1))
    for start in range(0, row_count, chunk_size):
        progress(start / row_count)
        blocks = [matrix[start : min(start + chunk_size, row_count)] for matrix in matrices]
        arrays = [
            values
            for block in blocks
            for values in (block.toarray() if sp.issparse(block) else block).T
        ]
        yield [
            build_variable_column(
                variable.name, variable, arrays[indices[variable.name]], ValueType.RAW_NUMBER
            )
            for variable in variables
        ]


def _format_csv_text(text: str) -> str:
    """Return `text`, with an apostrophe first if a spreadsheet would run it as a formula."""
    text = replace_invalid_characters(text)
    is_formula = escape_formula(text) != escape_formula(text, prefix="")
    return f"'{text}" if is_formula else text


def _format_csv_column(column: Column) -> list[str]:
    if column.value_type is ValueType.TEXT:
        texts = {text: _format_csv_text(text) for text in set(column.values)}
        return [texts[text] for text in column.values]
    if column.value_type is ValueType.RAW_NUMBER:
        return [
            "" if math.isnan(value) else repr(value).removesuffix(".0") for value in column.values
        ]
    return list(map(NumberFormat(value_type=column.value_type).format_value, column.values))


def write_csv(table: Table, path: Path, progress: ProgressCallback = ignore_progress) -> None:
    """Write all rows of `table` to `path`, in UTF-8 with the byte order mark that Excel needs."""
    variables = get_row_variables(table)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_format_csv_text(variable.name) for variable in variables)
        for columns in iter_row_chunks(table, variables, len(table), progress):
            writer.writerows(zip(*map(_format_csv_column, columns), strict=True))
