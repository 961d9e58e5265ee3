"""A sortable table model whose cell values are computed on demand.

An item index identifies a record. Unlike a row index, it is unaffected by sorting and filtering.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import chain
from typing import Any

import numpy as np
from AnyQt.QtCore import (
    QModelIndex,
    Qt,
)
from Orange.widgets.utils.itemmodels import AbstractSortTableModel

from ...formatting.values import truncate_middle
from .controls import format_tooltip

BAR_ROLE = Qt.UserRole
_MAX_TEXT_LENGTH = 2000
_MAX_REPORT_ROWS = 100


@dataclass(frozen=True)
class ColumnSpec:
    """Specification of a table column. All callbacks but `get_sort_keys` take an item index.

    Attributes
    ----------
    title : str
        The header text.
    get_text : callable
        Returns the text of a cell.
    width : float
        The width in digit widths. 0 stretches the column over the remaining width.
    header_tooltip : str
        The tooltip of the header.
    is_numeric : bool
        Whether the column is right-aligned.
    get_sort_keys : callable or None
        Returns the sort keys of all items, shape (n_items,). If None, the column sorts in the
        order passed to `set_contents`.
    get_tooltip : callable or None
        Returns the tooltip of a cell. Defaults to `get_text`.
    get_bar : callable or None
        Returns the bar length and the marker position (or None) as fractions of the maximum bar
        width, or None for no bar.
    n_digits : int
        The width reserved for the text beside a bar, in digit widths.
    get_short_text : callable or None
        Returns the text to display in a cell. Copies and reports still use `get_text`.
    is_wrapped : bool
        Whether rows grow to fit the column's text. A stretched column always wraps.
    """

    title: str
    get_text: Callable[[int], str]
    width: float
    header_tooltip: str = ""
    is_numeric: bool = False
    get_sort_keys: Callable[[], np.ndarray] | None = None
    get_tooltip: Callable[[int], str] | None = None
    get_bar: Callable[[int], tuple[float, float | None] | None] | None = None
    n_digits: int = 8
    get_short_text: Callable[[int], str] | None = None
    is_wrapped: bool = False


def create_numeric_column(
    title: str,
    values: np.ndarray,
    format_value: Callable[[Any], str],
    width: float,
    tooltip: str = "",
) -> ColumnSpec:
    """Create a column of `values`, shape (n_items,), that sorts the largest value first."""
    return ColumnSpec(
        title=title,
        get_text=lambda item: format_value(values[item]),
        width=width,
        header_tooltip=tooltip,
        is_numeric=True,
        get_sort_keys=lambda: -values,
    )


class LazyTableModel(AbstractSortTableModel):
    """Table model that gets the value of a cell from its `ColumnSpec` on request."""

    def __init__(self) -> None:
        super().__init__()
        self.columns: Sequence[ColumnSpec] = ()
        self._unsorted_items = np.empty(0, int)

    def set_contents(self, columns: Sequence[ColumnSpec], items: np.ndarray) -> None:
        """Set the columns and the indices of the items to show, and reapply the sort order."""
        self.setSortIndices(None)
        self.beginResetModel()
        self.columns = columns
        self._unsorted_items = items
        self.endResetModel()
        self.sort(self.sortColumn(), self.sortOrder())

    def sortColumnData(self, column: int) -> np.ndarray:
        get_sort_keys = self.columns[column].get_sort_keys if column < len(self.columns) else None
        if get_sort_keys is None:
            return np.arange(len(self._unsorted_items))
        return get_sort_keys()[self._unsorted_items]

    @property
    def item_indices(self) -> np.ndarray:
        """The item index of each row, in display order."""
        return self._unsorted_items[self.mapToSourceRows(...)]

    def get_item_index(self, row: int) -> int:
        """Return the index of the item displayed in `row`."""
        return int(self._unsorted_items[self.mapToSourceRows(row)])

    def emit_data_changed(self) -> None:
        """Emit `dataChanged` for all cells."""
        bottom_right = self.index(self.rowCount() - 1, len(self.columns) - 1)
        self.dataChanged.emit(self.index(0, 0), bottom_right)

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self._unsorted_items)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return 0 if parent is not None and parent.isValid() else len(self.columns)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.DisplayRole
    ) -> Any:
        if orientation != Qt.Horizontal or section >= len(self.columns):
            return None
        column = self.columns[section]
        if role == Qt.TextAlignmentRole:
            return _get_alignment(column)
        if role == Qt.DisplayRole:
            return f"{column.title}\u2002" if column.is_numeric else column.title
        if role == Qt.ToolTipRole:
            return format_tooltip(column.header_tooltip)
        return None

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        column = self.columns[index.column()]
        item = self.get_item_index(index.row())
        if role == Qt.DisplayRole:
            get_text = column.get_short_text or column.get_text
            return truncate_middle(get_text(item), _MAX_TEXT_LENGTH).replace("\n", " ")
        if role == Qt.ToolTipRole:
            get_tooltip = column.get_tooltip or column.get_text
            return format_tooltip(truncate_middle(get_tooltip(item), _MAX_TEXT_LENGTH))
        if role == Qt.TextAlignmentRole:
            return _get_alignment(column)
        return column.get_bar(item) if role == BAR_ROLE and column.get_bar else None

    def get_text_rows(self, max_rows: int) -> list[list[str]]:
        """Return the header followed by the texts of the first `max_rows` rows."""
        return list(self.iter_text_rows(max_rows))

    def iter_text_rows(self, max_rows: int) -> Iterator[list[str]]:
        """Iterate lazily over `get_text_rows`, with the columns and row order at call time."""
        columns = self.columns
        items = self.item_indices[:max_rows].tolist()
        header = [column.title for column in columns]
        rows = ([column.get_text(item) for column in columns] for item in items)
        return chain([header], rows)

    def build_report_html(self, total_row_count: int = 0) -> str:
        """Return the first rows as an HTML table, followed by the number of omitted rows.

        Pass `total_row_count` if the model contains only a prefix of the full result.
        """
        header, *rows = self.get_text_rows(_MAX_REPORT_ROWS)
        alignments = ["right" if column.is_numeric else "left" for column in self.columns]

        def render_row(tag: str, texts: list[str]) -> str:
            cells = "".join(
                f'<{tag} style="text-align: {alignment}">{escape(text)}</{tag}>'
                for alignment, text in zip(alignments, texts, strict=True)
            )
            return f"<tr>{cells}</tr>"

        body = "".join(render_row("td", row) for row in rows)
        n_omitted = (total_row_count or self.rowCount()) - len(rows)
        footer = f"<p>and {n_omitted:,} more</p>" if n_omitted else ""
        return f"<table>{render_row('th', header)}{body}</table>{footer}"


def _get_alignment(column: ColumnSpec) -> Any:
    return Qt.AlignVCenter | (Qt.AlignRight if column.is_numeric else Qt.AlignLeft)
