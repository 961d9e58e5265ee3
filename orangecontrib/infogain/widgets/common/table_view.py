"""The view of a `LazyTableModel`: column widths, row heights, selection and copying."""

import math
import time
from collections.abc import Sequence

import numpy as np
from AnyQt.QtCore import (
    QItemSelection,
    QItemSelectionModel,
    QLineF,
    QModelIndex,
    QRect,
    QRectF,
    Qt,
    QTimer,
    pyqtSignal,
)
from AnyQt.QtGui import QKeyEvent, QKeySequence, QPainter, QPen, QResizeEvent
from AnyQt.QtWidgets import (
    QApplication,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
)

from ...core.runtime.parallel import ProgressCallback, ignore_progress
from ...formatting.values import escape_formula
from .controls import CopyShortcutFilter
from .table_model import BAR_ROLE, ColumnSpec, LazyTableModel
from .theme import Theme, blend_colors

#: The width, in digit widths, that wrapped columns leave to a stretched column.
_MIN_TEXT_WIDTH = 18
#: A wrapped column keeps this fraction of its width.
_MIN_WIDTH_FACTOR = 0.6
_MAX_MEASURED_ROWS = 50
_CELL_MARGIN = 8
_MAX_COPIED_ROWS = 5_000
#: A clipboard copy that takes longer than this continues in a background task.
_SYNCHRONOUS_COPY_TIMEOUT_SECONDS = 0.05


class _BarDelegate(QStyledItemDelegate):
    """Draws a cell's bar to the left of its text, with a vertical line at the marker position."""

    def initStyleOption(self, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        super().initStyleOption(option, index)
        if option.displayAlignment & Qt.AlignRight:
            option.text += "\u2002"  # Separates a number from the text in the next column.

    @staticmethod
    def _get_digit_count(index: QModelIndex) -> int:
        return int(index.model().columns[index.column()].n_digits)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        super().paint(painter, option, index)
        bar = index.data(BAR_ROLE)
        if bar is None:
            return
        bar_fraction, marker_fraction = bar
        theme = Theme(option.palette)
        cell_rect = QRectF(option.rect)
        text_width = option.fontMetrics.horizontalAdvance("0" * self._get_digit_count(index))
        inset = (cell_rect.height() - 0.7 * option.fontMetrics.height()) / 2
        track = cell_rect.adjusted(4, inset, -text_width - 4, -inset)
        if track.width() <= 0:
            return
        if option.state & QStyle.State_Selected:
            bar_color = option.palette.highlightedText().color()
        else:
            bar_color = blend_colors(theme.background, theme.accent, 0.8)
        bar_rect = QRectF(track.x(), track.y(), track.width() * bar_fraction, track.height())
        painter.fillRect(bar_rect, bar_color)
        if marker_fraction is not None and track.width() * marker_fraction >= 1:
            x = track.x() + track.width() * min(marker_fraction, 1)
            painter.save()
            painter.setPen(QPen(theme.foreground, 2))
            painter.drawLine(QLineF(x, track.top() - 2, x, track.bottom() + 2))
            painter.restore()


class LazyTableView(QTableView):
    """View of a `LazyTableModel` that preserves the selected items across sorting and filtering.

    Ctrl+C copies the table to the clipboard.
    """

    current_item_changed = pyqtSignal(int)
    selected_items_changed = pyqtSignal(list)  # all selected items, the current one last
    rows_copied = pyqtSignal(int, int)  # the copied and the total row count
    background_copy_requested = pyqtSignal(object, object)  # a task and its completion callback
    _MAX_LINES_PER_ROW = 6

    def __init__(self, model: LazyTableModel | None = None, word_wrap: bool = False) -> None:
        super().__init__(showGrid=False, wordWrap=word_wrap, alternatingRowColors=True)
        self._resize_timer = QTimer(self, singleShot=True, timeout=self._resize_visible_rows)
        self.table_model = model or LazyTableModel()
        self.current_item: int | None = None
        self._selected_items: list[int] = []
        self._is_setting_selection = False
        CopyShortcutFilter(self)
        self.setModel(self.table_model)
        self.setItemDelegate(_BarDelegate(self))
        self.setSelectionBehavior(QTableView.SelectRows)
        self.setSelectionMode(QTableView.SingleSelection)
        self.setTabKeyNavigation(False)
        self.setHorizontalScrollMode(QTableView.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setSortIndicator(-1, Qt.AscendingOrder)
        self.setSortingEnabled(True)
        self.table_model.layoutChanged.connect(
            lambda: self.set_selected_items(self._selected_items)
        )
        self.selectionModel().selectionChanged.connect(self._on_selection_changed)
        for signal in (
            self.table_model.layoutChanged,
            self.table_model.dataChanged,
            self.horizontalHeader().sectionResized,
            self.verticalScrollBar().valueChanged,
        ):
            signal.connect(self._schedule_row_resize)

    def set_contents(self, columns: Sequence[ColumnSpec], items: np.ndarray) -> None:
        """Set the model's columns and item indices, and apply the column widths."""
        self.table_model.set_contents(columns, items)
        header = self.horizontalHeader()
        for section, column in enumerate(columns):
            if column.width:
                header.setSectionResizeMode(section, QHeaderView.Interactive)
                header.resizeSection(section, self._measure_column(column, items))
            else:
                header.setSectionResizeMode(section, QHeaderView.Stretch)
        self._fit_wrapped_columns()

    def _measure_column(self, column: ColumnSpec, items: np.ndarray) -> int:
        """Return the width of `column` in pixels, enlarged to fit its title and first numbers."""
        texts = [column.title]
        if column.is_numeric and column.get_bar is None:
            texts += map(column.get_text, items[:_MAX_MEASURED_ROWS].tolist())
        metrics = self.fontMetrics()
        text_width = max((metrics.horizontalAdvance(f"{text}\u2002") for text in texts), default=0)
        width = round(column.width * metrics.horizontalAdvance("0"))
        return int(max(width, min(text_width + _CELL_MARGIN, 2 * width)))

    def _fit_wrapped_columns(self) -> None:
        """Narrow the wrapped columns to fit the viewport, beside a stretched column if any."""
        columns = self.table_model.columns
        wrapped_widths = {
            section: column.width for section, column in enumerate(columns) if column.is_wrapped
        }
        if not wrapped_widths:
            return
        has_stretched_column = not all(column.width for column in columns)
        if not has_stretched_column:  # The later columns may need scrolling.
            columns = columns[: max(wrapped_widths)]
        digit_width = self.fontMetrics().horizontalAdvance("0")
        fixed_width = sum(
            self.columnWidth(section)
            for section, column in enumerate(columns)
            if column.width and not column.is_wrapped
        )
        free_width = (self.viewport().width() - fixed_width) / digit_width
        free_width -= _MIN_TEXT_WIDTH if has_stretched_column else 0
        factor = min(max(free_width / sum(wrapped_widths.values()), _MIN_WIDTH_FACTOR), 1)
        for section, width in wrapped_widths.items():
            self.setColumnWidth(section, int(factor * width * digit_width))

    def _resize_visible_rows(self) -> None:
        """Fit the visible rows to their wrapped text. Qt's own resizing measures every cell."""
        model = self.table_model
        metrics = self.fontMetrics()
        wrapped_columns = [
            index
            for index, column in enumerate(model.columns)
            if column.is_wrapped or not column.width
        ]
        row = self.rowAt(0)
        while 0 <= row < model.rowCount():
            if self.rowViewportPosition(row) > self.viewport().height():
                break
            text_height = 0
            for column in wrapped_columns:
                has_check_box = model.index(row, column).data(Qt.CheckStateRole) is not None
                margin = 32 if has_check_box else _CELL_MARGIN
                available_rect = QRect(0, 0, self.columnWidth(column) - margin, 0)
                text = model.index(row, column).data()
                bounds = metrics.boundingRect(available_rect, Qt.TextWordWrap, text)
                text_height = max(text_height, bounds.height())
            n_lines = min(max(round(text_height / metrics.height()), 1), self._MAX_LINES_PER_ROW)
            self.setRowHeight(row, n_lines * metrics.height() + 9)
            row += 1

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if event.size().width() != event.oldSize().width():
            self._fit_wrapped_columns()
        self._schedule_row_resize()

    def _schedule_row_resize(self) -> None:
        if self.wordWrap():
            self._resize_timer.start()

    def clear_contents(self) -> None:
        """Remove all columns and items, and clear the selection."""
        self.current_item = None
        self._selected_items = []
        self.table_model.set_contents((), np.empty(0, int))

    def set_current_item(self, item: int | None) -> None:
        """Select only `item`, or nothing if it is None, without emitting the item signals."""
        self.set_selected_items([] if item is None else [item])

    def set_selected_items(self, items: list[int]) -> None:
        """Select `items`, the last as the current item, without emitting the item signals."""
        model = self.table_model
        self.current_item = items[-1] if items else None
        self._selected_items = items
        self._is_setting_selection = True
        rows = np.flatnonzero(np.isin(model.item_indices, items)).tolist()
        selection = QItemSelection()
        for row in rows:
            selection.select(model.index(row, 0), model.index(row, 0))
        if rows:
            self.setCurrentIndex(model.index(rows[-1], min(1, len(model.columns) - 1)))
        flags = QItemSelectionModel.ClearAndSelect | QItemSelectionModel.Rows
        self.selectionModel().select(selection, flags)
        self._is_setting_selection = False

    @property
    def selected_items(self) -> list[int]:
        return self._selected_items

    def select_first_match(self, mask: np.ndarray) -> None:
        """Select the first item for which the boolean `mask`, shape (n_items,), is true."""
        self.set_current_item(int(mask.argmax()) if mask.any() else None)

    def _on_selection_changed(self) -> None:
        selection = self.selectionModel().selection()
        if self._is_setting_selection:
            return
        rows = [row for span in selection for row in range(span.top(), span.bottom() + 1)]
        self._selected_items = [self.table_model.get_item_index(row) for row in rows]
        if rows:
            self.current_item = self._selected_items[-1]
            self.current_item_changed.emit(self.current_item)
        self.selected_items_changed.emit(self._selected_items)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.Copy):
            self.copy_to_clipboard()
            return
        if event.key() == Qt.Key_Space:
            # Move the current index to the name column, which contains any check box.
            self.set_current_item(self.current_item)
        super().keyPressEvent(event)

    def copy_to_clipboard(self) -> None:
        """Copy the table as tab-separated text, finishing in a background task after a timeout."""
        rows = self.table_model.iter_text_rows(_MAX_COPIED_ROWS)
        row_count = self.table_model.rowCount()
        lines: list[str] = []

        def format_rows(progress_callback: ProgressCallback, deadline: float = math.inf) -> bool:
            """Append the remaining rows to `lines`. Return False if `deadline` was exceeded."""
            for row in rows:
                lines.append("\t".join(map(escape_formula, row)))
                progress_callback(len(lines) / (min(row_count, _MAX_COPIED_ROWS) + 1))
                if time.perf_counter() > deadline:
                    return False
            return True

        def on_done(_is_complete: bool = True) -> None:
            QApplication.clipboard().setText("\n".join(lines))
            self.rows_copied.emit(len(lines) - 1, row_count)

        if format_rows(ignore_progress, time.perf_counter() + _SYNCHRONOUS_COPY_TIMEOUT_SECONDS):
            on_done()
        else:
            self.background_copy_requested.emit(format_rows, on_done)
