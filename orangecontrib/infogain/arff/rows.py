"""Parsing of dense and sparse row structure: the row and column of each value token."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.runtime.kernels import Kernel, jitable_inline
from ..formatting.values import format_count
from .errors import quote_excerpt
from .tokens import (
    CLOSE_BRACE,
    LINE_END,
    OPEN_BRACE,
    QUOTED,
    UNCLOSED_QUOTE,
    UNCLOSED_QUOTE_MESSAGE,
    Tokens,
)

#: Error codes of `_parse_rows`.
_NO_ERROR, _WRONG_VALUE_COUNT, _INVALID_INDEX, _INCOMPLETE_PAIR, _TRAILING_TOKEN = range(5)
_ZERO = ord("0")


class RowError(NamedTuple):
    """An error message and the index of the token that it refers to."""

    token_index: int
    message: str


@dataclass(frozen=True)
class ValueLayout:
    """The location of every explicit value in a block, in file order.

    Attributes
    ----------
    token_indices : ndarray of shape (n_values,), intp
        The token of each value.
    column_indices : ndarray of shape (n_values,), intp
        The attribute index of each value, or `n_attributes` for a row weight.
    row_offsets : ndarray of shape (n_rows + 1,), intp
        Row i has the values `row_offsets[i]:row_offsets[i + 1]`.
    n_rows : int
        The number of rows before the first malformed row.
    error : RowError or None
        The error in the first malformed row, at which parsing stopped.
    """

    token_indices: NDArray[np.intp]
    column_indices: NDArray[np.intp]
    row_offsets: NDArray[np.intp]
    n_rows: int
    error: RowError | None

    def get_row_indices(self, value_indices: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the row index of each value in `value_indices`."""
        return np.searchsorted(self.row_offsets, value_indices, side="right") - 1


class _LayoutBuffers(NamedTuple):
    """The output buffers of `_parse_rows`. See `ValueLayout` for the fields."""

    token_indices: memoryview
    column_indices: memoryview
    row_offsets: memoryview


def locate_values(tokens: Tokens, n_attributes: int) -> ValueLayout:
    """Assign the value tokens to rows and columns, stopping at the first malformed row."""
    token_indices, column_indices, row_offsets = np.empty((3, len(tokens.token_types) + 1), np.intp)
    buffers = _LayoutBuffers(
        token_indices=token_indices.data,
        column_indices=column_indices.data,
        row_offsets=row_offsets.data,
    )
    n_rows, error_code, error_index = _parse_rows(
        tokens.token_types.data,
        tokens.offsets.data,
        tokens.buffer.data,
        n_attributes,
        buffers,
        job_size=tokens.job_size,
    )
    error = None
    if error_code != _NO_ERROR:
        message = _describe_row_error(error_code, tokens, error_index, n_attributes)
        error = RowError(token_index=error_index, message=message)
    n_values = row_offsets[n_rows]
    return ValueLayout(
        token_indices=token_indices[:n_values],
        column_indices=column_indices[:n_values],
        row_offsets=row_offsets[: n_rows + 1],
        n_rows=n_rows,
        error=error,
    )


@Kernel
def _parse_rows(
    token_types: memoryview,
    offsets: memoryview,
    buffer: memoryview,
    n_attributes: int,
    output: _LayoutBuffers,
) -> tuple[int, int, int]:
    """Fill `output`. Return the number of valid rows, an error code and its token index."""
    token_indices = output.token_indices
    column_indices = output.column_indices
    row_offsets = output.row_offsets
    i = 0
    n_rows = 0
    n_values = 0
    row_offsets[0] = 0
    while i < len(token_types):
        if token_types[i] == LINE_END:
            i += 1
            continue
        if token_types[i] == OPEN_BRACE:  # A sparse row: {index value, ...}
            i += 1
            previous_column = -1
            while token_types[i] != CLOSE_BRACE:
                if token_types[i] > QUOTED or token_types[i + 1] > QUOTED:
                    return n_rows, _INCOMPLETE_PAIR, i
                column = _parse_column_index(buffer, offsets[i], offsets[i + 1], n_attributes)
                if column <= previous_column:
                    return n_rows, _INVALID_INDEX, i
                token_indices[n_values] = i + 1
                column_indices[n_values] = column
                previous_column = column
                n_values += 1
                i += 2
            i += 1
        else:
            row_start = i
            while token_types[i] <= QUOTED:
                token_indices[n_values] = i
                column_indices[n_values] = i - row_start
                n_values += 1
                i += 1
            if i - row_start != n_attributes:
                return n_rows, _WRONG_VALUE_COUNT, row_start
        # An optional row weight: {weight}
        if (
            token_types[i] == OPEN_BRACE
            and token_types[i + 1] <= QUOTED
            and token_types[i + 2] == CLOSE_BRACE
        ):
            token_indices[n_values] = i + 1
            column_indices[n_values] = n_attributes
            n_values += 1
            i += 3
        if token_types[i] != LINE_END:
            return n_rows, _TRAILING_TOKEN, i
        n_rows += 1
        row_offsets[n_rows] = n_values
    return n_rows, _NO_ERROR, i


@jitable_inline
def _parse_column_index(buffer: memoryview, start: int, stop: int, n_attributes: int) -> int:
    """Parse `buffer[start:stop]` as an index below `n_attributes`. Return -1 if it is invalid."""
    column = 0 if stop > start else -1
    for offset in range(start, stop):
        digit = buffer[offset] - _ZERO
        column = 10 * column + digit
        if digit < 0 or digit > 9 or column >= n_attributes:
            return -1
    return column


def _describe_row_error(
    error_code: int, tokens: Tokens, token_index: int, n_attributes: int
) -> str:
    remaining_types = tokens.token_types[token_index:]
    line_stop = int(np.argmax(remaining_types == LINE_END))
    if UNCLOSED_QUOTE in remaining_types[:line_stop]:
        return UNCLOSED_QUOTE_MESSAGE
    if error_code == _WRONG_VALUE_COUNT:
        n_values = int(np.argmax(remaining_types > QUOTED))
        texts = tokens.get_texts(np.arange(token_index, token_index + n_values))
        return _describe_wrong_value_count(texts, n_attributes)
    if error_code == _INCOMPLETE_PAIR:
        return (
            "the sparse row lacks a value or its closing brace. Write it on one line, as pairs "
            "of an index and a value: {0 1.5, 3 yes}"
        )
    excerpt = quote_excerpt(tokens.get_text(token_index))
    if error_code == _INVALID_INDEX:
        return (
            f"{excerpt} is not a valid index here. The indices of a sparse row must rise, "
            f"from 0 to at most {n_attributes - 1}, each followed by a space and one value."
        )
    return (
        f"{excerpt} follows the end of the row, where only a weight such as {{2}} "
        "may stand. Remove it, or put quotes round a value that has braces."
    )


def _describe_wrong_value_count(texts: list[str], n_attributes: int) -> str:
    if texts and texts[0].lower() in ("@relation", "@attribute", "@data"):
        return f"{texts[0]} stands among the rows. Keep one header, above the first @data."
    if any(";" in text for text in texts):
        hint = "Separate values with commas, not semicolons, and write decimals with a point."
    elif len(texts) > n_attributes:
        hint = (
            "Write decimals with a point, not a comma, and put quotes round values that have "
            "spaces or commas."
        )
    else:
        hint = (
            "Write ? for each missing value, put quotes round values that have % or braces, and "
            "start a note with %."
        )
    return (
        f"the row has {format_count(len(texts), 'value')}, but the header declares "
        f"{format_count(n_attributes, 'attribute')}. {hint}"
    )
