"""Parsing of a block of complete rows into arrays. Blocks are parsed in parallel threads."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.typing import NDArray

from ..data.import_checks import normalize_category_label
from .dates import compile_date_pattern, parse_dates
from .errors import ArffParseError, quote_excerpt
from .file_io import get_line_number
from .header import DATE, NOMINAL, NUMERIC, STRING, Attribute
from .rows import RowError, ValueLayout, locate_values
from .tokens import LINE_END, MISSING, Tokens, tokenize_text
from .values import NominalEncoder, is_valid_weight, parse_numbers

#: Replaces the attribute type of a missing value, so that no converter selects it.
_MISSING_TYPE = 255


@dataclass(frozen=True)
class ParsedBlock:
    """The parsed rows of one block.

    Attributes
    ----------
    numeric_values : ndarray or CSR matrix of shape (n_rows, n_non_string_attributes), float64
        Numbers, nominal codes and timestamps. NaN where missing.
    string_values : ndarray of shape (n_rows, n_string_attributes), object
        Empty where missing.
    weights : ndarray of shape (n_rows,), float64
        1 for a row without an explicit weight.
    is_weighted : bool
        Whether any row has an explicit weight.
    decimal_places : ndarray of shape (n_attributes,), intp
        The maximum number of decimal places among each attribute's values.
    """

    numeric_values: Any
    string_values: NDArray[np.object_]
    weights: NDArray[np.float64]
    is_weighted: bool
    decimal_places: NDArray[np.intp]


class BlockReader:
    """Parser for blocks of the data section of `text`. Threads can share one instance."""

    def __init__(self, text: bytes, attributes: Sequence[Attribute], is_sparse: bool) -> None:
        self._text = text
        self._attributes = attributes
        self._is_sparse = is_sparse
        self._n_attributes = len(attributes)
        self._nominal_encoder = NominalEncoder(attributes)
        attribute_types = [attribute.attribute_type for attribute in attributes]
        # The extra last column is the row weight.
        self._column_types = np.array([*attribute_types, NUMERIC], np.uint8)
        self._non_string_columns = np.flatnonzero(self._column_types[:-1] != STRING)
        self._string_columns = np.flatnonzero(self._column_types == STRING)
        patterns = [attribute.date_pattern for attribute in attributes]
        pattern_texts = np.array(
            [pattern.text if pattern else None for pattern in patterns], object
        )
        self._pattern_codes, self._pattern_texts = pd.factorize(pattern_texts)

    def read_block(self, span: tuple[int, int]) -> ParsedBlock:
        """Parse the rows in `span`, a (start, stop) byte range that ends with a line feed.

        Raises ArffParseError for the first malformed row or invalid value.
        """
        start, stop = span
        tokens = tokenize_text(self._text, start, stop)
        layout = locate_values(tokens, self._n_attributes)
        value_types = self._column_types[layout.column_indices]
        value_types[tokens.token_types[layout.token_indices] == MISSING] = _MISSING_TYPE
        values, is_valid, decimal_places = self._convert_values(tokens, layout, value_types)
        weight_indices = np.flatnonzero(layout.column_indices == self._n_attributes)
        is_valid[weight_indices] &= is_valid_weight(values[weight_indices])

        error = layout.error
        if not is_valid.all():  # The layout ends at a malformed row, so this error is earlier.
            error = self._build_value_error(tokens, layout, int(is_valid.argmin()))
        if error is not None:
            preceding_types = tokens.token_types[: error.token_index]
            line_offset = int(np.count_nonzero(preceding_types == LINE_END))
            raise ArffParseError(get_line_number(self._text, start) + line_offset, error.message)

        weights = np.ones(layout.n_rows)
        weights[layout.get_row_indices(weight_indices)] = values[weight_indices]
        return ParsedBlock(
            numeric_values=self._build_numeric_matrix(layout, values),
            string_values=self._build_string_matrix(
                tokens, layout, np.flatnonzero(value_types == STRING)
            ),
            weights=weights,
            is_weighted=len(weight_indices) > 0,
            decimal_places=decimal_places[:-1],
        )

    def _convert_values(
        self, tokens: Tokens, layout: ValueLayout, value_types: NDArray[np.uint8]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_], NDArray[np.intp]]:
        """Return each value as a float, its validity, and each column's maximum decimal places."""
        values = np.full(len(value_types), np.nan)
        is_valid = np.ones(len(value_types), bool)
        decimal_places = np.zeros(self._n_attributes + 1, np.intp)

        numeric_indices = np.flatnonzero(value_types == NUMERIC)
        for _, positions, texts in tokens.group_by_length(layout.token_indices[numeric_indices]):
            indices = numeric_indices[positions]
            values[indices], is_valid[indices], decimal_counts = parse_numbers(texts)
            np.maximum.at(decimal_places, layout.column_indices[indices], decimal_counts)

        nominal_indices = np.flatnonzero(value_types == NOMINAL)
        nominal_tokens = layout.token_indices[nominal_indices]
        for length, positions, texts in tokens.group_by_length(nominal_tokens):
            indices = nominal_indices[positions]
            columns = layout.column_indices[indices]
            values[indices] = self._nominal_encoder.encode_values(length, texts, columns)

        date_indices = np.flatnonzero(value_types == DATE)
        pattern_codes = self._pattern_codes[layout.column_indices[date_indices]]
        for pattern_code in pd.unique(pattern_codes):
            indices = date_indices[pattern_codes == pattern_code]
            pattern = compile_date_pattern(self._pattern_texts[pattern_code])
            values[indices] = parse_dates(tokens.get_texts(layout.token_indices[indices]), pattern)

        # The nominal and date converters return NaN for invalid text.
        is_valid &= (value_types != NOMINAL) & (value_types != DATE) | ~np.isnan(values)
        return values, is_valid, decimal_places

    def _build_numeric_matrix(self, layout: ValueLayout, values: NDArray[np.float64]) -> Any:
        if self._is_sparse:
            shape = (layout.n_rows, self._n_attributes + 1)
            matrix = sp.csr_matrix((values, layout.column_indices, layout.row_offsets), shape)
            matrix = matrix[:, self._non_string_columns]
            matrix.eliminate_zeros()
            return matrix
        if len(values) > layout.n_rows * self._n_attributes:
            values = values[layout.column_indices < self._n_attributes]  # Drop the weights.
        matrix = values.reshape(layout.n_rows, self._n_attributes)
        if len(self._string_columns):
            return matrix.take(self._non_string_columns, axis=1)
        return matrix

    def _build_string_matrix(
        self, tokens: Tokens, layout: ValueLayout, string_indices: NDArray[np.intp]
    ) -> NDArray[Any]:
        strings = np.full((layout.n_rows, len(self._string_columns)), "", object)
        rows = layout.get_row_indices(string_indices)
        columns = np.searchsorted(self._string_columns, layout.column_indices[string_indices])
        texts = tokens.get_texts(layout.token_indices[string_indices])
        strings[rows, columns] = np.fromiter(texts, object, len(texts))
        return strings

    def _build_value_error(self, tokens: Tokens, layout: ValueLayout, value_index: int) -> RowError:
        token_index = int(layout.token_indices[value_index])
        column = layout.column_indices[value_index]
        text = tokens.get_text(token_index)
        if column == self._n_attributes:
            message = (
                f"{quote_excerpt(text)} is not a weight. Write a number from 0 up, such as {{2}}."
            )
        else:
            message = _describe_invalid_value(text, self._attributes[column])
        return RowError(token_index=token_index, message=message)


def _describe_invalid_value(text: str, attribute: Attribute) -> str:
    value = quote_excerpt(text)
    name = quote_excerpt(attribute.name)
    if attribute.date_pattern:
        pattern = quote_excerpt(attribute.date_pattern.text)
        return (
            f"{value} is not a date of the form {pattern}, which {name} "
            "needs. Correct the date or the pattern, or write ? if the date is missing."
        )
    if attribute.attribute_type == NUMERIC:
        return (
            f"{value} is not a number, which {name} needs. Write digits with a decimal point and "
            "no units or thousands separators, or ? if the value is missing."
        )
    cause = f"{value} is not among the values declared for {name}."
    for label in attribute.nominal_values:
        if normalize_category_label(label) == normalize_category_label(text):
            return (
                f"{cause} Letter case, character forms and spaces count: "
                f"write {quote_excerpt(label)}."
            )
    return f"{cause} Correct it, add it to the @attribute line, or write ? if it is missing."
