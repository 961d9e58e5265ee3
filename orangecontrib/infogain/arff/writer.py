"""Writing of an Orange table as an ARFF file that Weka reads with identical values."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from Orange.data import Table

from ..core.errors import DataError
from ..core.runtime.parallel import split_range
from .errors import quote_excerpt
from .file_io import save_text
from .value_formatting import (
    MISSING_LITERAL,
    DateFormat,
    format_literal,
    format_numbers,
    format_strings,
    infer_date_format,
)
from .values import is_valid_weight

#: The approximate number of values that are formatted at a time, which bounds memory use.
BLOCK_VALUE_COUNT = 200_000


def write_table(filename: str, table: Table) -> None:
    """Write `table` to `filename` atomically. Raises DataError if ARFF cannot represent it."""
    save_text(Path(filename), _TableFormatter(table).generate_chunks())


class _TableFormatter:
    """Formatter of one table as ARFF text. The column order is features, metas, targets."""

    def __init__(self, table: Table) -> None:
        domain = table.domain
        # Readers take the last attribute as the target, unless it is a string.
        metas = sorted(domain.metas, key=lambda variable: variable.is_string)
        variables = [*domain.attributes, *metas, *domain.class_vars]
        if not variables:
            raise DataError("The table has no columns, and an ARFF file needs at least one.")
        self._table = table
        self._variables = variables
        self._weights = _get_validated_weights(table)
        self._is_sparse = sp.issparse(table.X)
        self._x = table.X.tocsr() if self._is_sparse else table.X
        self._non_feature_columns = [
            table.get_column(variable) for variable in variables[len(domain.attributes) :]
        ]
        self._date_formats: dict[int, DateFormat] = {}
        for column, variable in enumerate(variables):
            if variable.is_time:
                date_format = infer_date_format(variable, table.get_column(variable))
                if date_format is not None:
                    self._date_formats[column] = date_format
        labels_by_column = [
            variable.values if variable.is_discrete else () for variable in variables
        ]
        # Column i has the labels `_label_literals[_label_offsets[i]:_label_offsets[i + 1]]`.
        self._label_literals = np.array(
            [format_literal(label) for labels in labels_by_column for label in labels], object
        )
        self._label_offsets = np.cumsum([0, *map(len, labels_by_column)])
        self._is_nominal = np.array([variable.is_discrete for variable in variables])
        self._is_numeric = np.array([variable.is_continuous for variable in variables])
        self._is_numeric[list(self._date_formats)] = False
        self._sparse_index_prefixes = np.array(
            [f"{column} " for column in range(len(variables))], object
        )

    def generate_chunks(self) -> Iterator[str]:
        """Yield the text of the header, and then of each block of rows."""
        yield f"@relation {format_literal(self._table.name or 'untitled')}\n\n"
        yield "".join(
            f"@attribute {format_literal(variable.name)} {self._format_type(column)}\n"
            for column, variable in enumerate(self._variables)
        )
        yield "\n@data\n"
        row_count = len(self._table)
        values_per_row = 1 + self._x.size // max(row_count, 1) + len(self._non_feature_columns)
        for start, stop in split_range(row_count, BLOCK_VALUE_COUNT // values_per_row):
            block = slice(start, stop)
            format_rows = self._format_sparse_rows if self._is_sparse else self._format_dense_rows
            rows = format_rows(block)
            if self._weights is not None:
                weights = format_numbers(self._weights[block])
                rows = [f"{row},{{{weight}}}" for row, weight in zip(rows, weights, strict=True)]
            yield "\n".join(rows) + "\n"

    def _format_type(self, column: int) -> str:
        if self._is_nominal[column]:
            start, stop = self._label_offsets[column : column + 2]
            return "{" + ",".join(self._label_literals[start:stop]) + "}"
        if column in self._date_formats:
            return f'date "{self._date_formats[column].pattern}"'
        return "numeric" if self._is_numeric[column] else "string"

    def _format_dense_rows(self, block: slice) -> list[str]:
        matrix = np.hstack([self._x[block], self._build_non_feature_matrix(block)])
        columns = np.tile(np.arange(matrix.shape[1]), len(matrix))
        texts = self._format_values(block, matrix.ravel(), columns)
        return list(map(",".join, texts.reshape(matrix.shape).tolist()))

    def _format_sparse_rows(self, block: slice) -> list[str]:
        parts = [self._x[block], sp.csr_matrix(self._build_non_feature_matrix(block))]
        matrix = sp.hstack(parts, format="csr", dtype=float)
        matrix.sum_duplicates()  # Also sorts the column indices.
        matrix.eliminate_zeros()
        texts = self._format_values(block, matrix.data, matrix.indices)
        pairs = (self._sparse_index_prefixes[matrix.indices] + texts).tolist()
        row_spans = pairwise(matrix.indptr.tolist())
        return ["{" + ",".join(pairs[start:stop]) + "}" for start, stop in row_spans]

    def _build_non_feature_matrix(self, block: slice) -> NDArray[np.float64]:
        """Return the metas and targets as floats. Strings are 1, so sparse rows include them."""
        matrix = np.ones((block.stop - block.start, len(self._non_feature_columns)))
        for index, values in enumerate(self._non_feature_columns):
            if not self._variables[self._x.shape[1] + index].is_string:
                matrix[:, index] = values[block]
        return matrix

    def _format_values(
        self, block: slice, values: NDArray[np.float64], columns: NDArray[Any]
    ) -> NDArray[np.object_]:
        """Format the `values` of `block`, in row-major order. `columns` has the column of each."""
        texts = np.empty(len(values), object)
        is_present = ~np.isnan(values)
        texts[~is_present] = MISSING_LITERAL
        indices = np.flatnonzero(is_present & self._is_numeric[columns])
        texts[indices] = format_numbers(values[indices])
        indices = np.flatnonzero(is_present & self._is_nominal[columns])
        texts[indices] = self._format_labels(values[indices], columns[indices])

        # Dates and strings are formatted one column at a time.
        indices = np.flatnonzero(is_present & ~(self._is_numeric | self._is_nominal)[columns])
        indices = indices[np.argsort(columns[indices], kind="stable")]
        unique_columns, starts = np.unique(columns[indices], return_index=True)
        for column, group in zip(unique_columns, np.split(indices, starts)[1:], strict=True):
            if column in self._date_formats:
                texts[group] = self._date_formats[column].format_dates(values[group])
            else:
                strings = self._non_feature_columns[column - self._x.shape[1]]
                texts[group] = format_strings(strings[block])
        return texts

    def _format_labels(
        self, codes: NDArray[np.float64], columns: NDArray[Any]
    ) -> NDArray[np.object_]:
        # Orange does not validate codes, and an invalid one would select another column's label.
        is_invalid = (codes < 0) | (codes >= np.diff(self._label_offsets)[columns])
        is_invalid |= codes != np.floor(codes)
        if is_invalid.any():
            index = is_invalid.argmax()
            raise DataError(
                f"Column {quote_excerpt(self._variables[columns[index]].name)} holds the code "
                f"{codes[index]:g}, which stands for none of its values. Correct or remove it."
            )
        return self._label_literals[self._label_offsets[columns] + codes.astype(np.intp)]


def _get_validated_weights(table: Table) -> NDArray[np.float64] | None:
    if not table.has_weights():
        return None
    weights = np.asarray(table.W, float).ravel()
    if not is_valid_weight(weights).all():
        raise DataError(
            "Some row weights are missing, infinite or negative. Correct them, or remove the rows."
        )
    return weights
