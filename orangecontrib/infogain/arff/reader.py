"""Reading of an ARFF file into an Orange table."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from Orange.data import (
    ContinuousVariable,
    DiscreteVariable,
    Domain,
    StringVariable,
    Table,
    TimeVariable,
    Variable,
)

from ..core.errors import DataError
from ..core.runtime.parallel import map_parallel
from ..data.tables import build_table
from . import limits
from .blocks import BlockReader, ParsedBlock
from .errors import ArffParseError
from .file_io import get_line_number, load_text
from .header import NOMINAL, STRING, Attribute, Header, read_header
from .tokens import SEPARATOR_REGEX
from .values import SCIENTIFIC_NOTATION

#: Large enough to amortize NumPy's call overhead, and small enough to fit in the CPU cache.
BLOCK_BYTES = 1 << 20

_SPARSE_ROW_REGEX = re.compile(b"\n" + SEPARATOR_REGEX + rb"\{")


def read_table(filename: str) -> Table:
    """Read the ARFF file `filename`. Raises DataError if it is malformed or too large."""
    path = Path(filename)
    text = load_text(path)
    header = read_header(text)
    is_sparse = _has_sparse_row(text, header)
    _check_value_count(text, header, is_sparse)
    reader = BlockReader(text, header.attributes, is_sparse)
    blocks = map_parallel(reader.read_block, _split_into_blocks(text, header))
    table = _assemble_table(header.attributes, blocks)
    table.name = header.relation or path.name.partition(".")[0]
    return table


def _has_sparse_row(text: bytes, header: Header) -> bool:
    # `find` is much faster than the regex, and most files contain no brace after the header.
    if text.find(b"{", header.data_offset) < 0:
        return False
    return _SPARSE_ROW_REGEX.search(text, header.data_offset - 1) is not None


def _check_value_count(text: bytes, header: Header, is_sparse: bool) -> None:
    n_dense_columns = len(header.attributes)
    if is_sparse:
        n_dense_columns = 1 + sum(
            attribute.attribute_type == STRING for attribute in header.attributes
        )
    # The byte count is an upper bound on the line count, and needs no scan.
    if (len(text) - header.data_offset) * n_dense_columns <= limits.MAX_DENSE_VALUES:
        return
    n_lines = text.count(b"\n", header.data_offset)
    n_values = n_lines * n_dense_columns
    if n_values > limits.MAX_DENSE_VALUES:
        raise DataError(
            f"The file's {n_lines:,} lines of data make {n_values:,} cells, and the limit is "
            f"{limits.MAX_DENSE_VALUES:,}. Split it, or open a sample of its rows."
        )


def _split_into_blocks(text: bytes, header: Header) -> list[tuple[int, int]]:
    """Return (start, stop) byte ranges of about `BLOCK_BYTES` that end at line boundaries."""
    spans = []
    # Start at the line feed of the @data line, so that a file without rows has one block.
    start = header.data_offset - 1
    while start < len(text):
        stop = text.index(b"\n", min(start + BLOCK_BYTES, len(text) - 1)) + 1
        last_line_start = text.rfind(b"\n", 0, stop - 1) + 1
        if stop - last_line_start > limits.MAX_LINE_BYTES:
            limit = limits.format_megabytes(limits.MAX_LINE_BYTES)
            raise ArffParseError(
                get_line_number(text, last_line_start),
                f"the line is longer than {limit}, which is the "
                "limit. Put each row on a line of its own.",
            )
        spans.append((start, stop))
        start = stop
    return spans


def _assemble_table(attributes: Sequence[Attribute], blocks: Sequence[ParsedBlock]) -> Table:
    decimal_places = np.maximum.reduce([block.decimal_places for block in blocks]).tolist()
    variables = list(map(_create_variable, attributes, decimal_places))
    features = [variable for variable in variables if not variable.is_string]
    target = None if variables[-1].is_string else features.pop()
    meta_variables = [variable for variable in variables if variable.is_string]
    domain = Domain(features, target, meta_variables)

    x = _stack_rows([block.numeric_values[:, : len(features)] for block in blocks])
    y = _stack_rows([block.numeric_values[:, len(features) :] for block in blocks])
    metas = np.concatenate([block.string_values for block in blocks])
    base_table = Table.from_domain(Domain([]), len(metas))  # Allocates the row ids.
    if any(block.is_weighted for block in blocks):
        with base_table.unlocked_reference():
            base_table.W = np.concatenate([block.weights for block in blocks])
    return build_table(base_table, domain, x, y.toarray() if sp.issparse(y) else y, metas)


def _stack_rows(matrices: Sequence[Any]) -> Any:
    return (
        sp.vstack(matrices, format="csr") if sp.issparse(matrices[0]) else np.concatenate(matrices)
    )


def _create_variable(attribute: Attribute, decimal_places: int) -> Variable:
    if attribute.attribute_type == NOMINAL:
        return DiscreteVariable(attribute.name, attribute.nominal_values)
    if attribute.attribute_type == STRING:
        return StringVariable(attribute.name)
    if pattern := attribute.date_pattern:
        has_time = pattern.has_any_field("hour", "minute", "second", "millisecond")
        has_date = pattern.has_any_field("year", "month", "week", "day_of_year", "day")
        return TimeVariable(attribute.name, have_date=has_date, have_time=has_time)
    # Without `number_of_decimals`, Orange displays and exports six significant digits.
    number_of_decimals = None if decimal_places >= SCIENTIFIC_NOTATION else decimal_places
    return ContinuousVariable(attribute.name, number_of_decimals)
