"""A confusion matrix table with the recall and precision of each class."""

import math
from html import escape

import numpy as np
from AnyQt.QtCore import Qt, pyqtSignal
from AnyQt.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem

from ...core.evaluation.metrics import ClassificationMetrics
from ...formatting.values import (
    format_percent,
    format_weighted_count,
    quote_name,
    round_count,
    select_largest_indices,
)
from ..common.controls import format_tooltip
from ..common.theme import Theme, blend_colors

MAX_DISPLAYED_CLASSES = 30


class ConfusionMatrixTable(QTableWidget):
    """A confusion matrix with recall in the last column and precision in the last row."""

    #: Emits the names of the actual and the predicted class, or an empty list.
    cell_selected = pyqtSignal(list)

    def __init__(self) -> None:
        super().__init__(accessibleName="Confusion matrix")
        self.setEditTriggers(QAbstractItemView.NoEditTriggers)
        self.setTabKeyNavigation(False)
        self.horizontalHeader().setMinimumSectionSize(self.fontMetrics().horizontalAdvance("0" * 7))
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.setSectionsClickable(False)
        self.class_names: list[str] = []
        self.itemSelectionChanged.connect(self._on_selection_changed)

    def show_metrics(
        self,
        metrics: ClassificationMetrics,
        class_names: list[str],
        selected_cell: list[str] | None,
    ) -> None:
        """Display the matrix for the `MAX_DISPLAYED_CLASSES` most frequent classes.

        Parameters
        ----------
        metrics : ClassificationMetrics
            The evaluation to display.
        class_names : list of str
            Names of all classes, by class index.
        selected_cell : list of str or None
            Names of the actual and the predicted class of the selected cell, or an empty list.
            None disables selection, for evaluated rows that are not in memory.
        """
        if selected_cell is None:
            self.setSelectionMode(QAbstractItemView.NoSelection)
        else:
            self.setSelectionMode(QAbstractItemView.SingleSelection)
        class_indices, _ = select_largest_indices(
            metrics.class_totals + metrics.predicted_totals, MAX_DISPLAYED_CLASSES
        )
        counts = metrics.compute_confusion_matrix(class_indices)
        n_classes = len(class_indices)
        self.blockSignals(True)
        self.clear()
        self.class_names = [class_names[class_index] for class_index in class_indices]
        short_names = [name if len(name) <= 16 else f"{name[:15]}…" for name in self.class_names]
        self.setRowCount(n_classes + 1)
        self.setColumnCount(n_classes + 1)
        self.setHorizontalHeaderLabels([*(f"Called\n{name}" for name in short_names), "Caught"])
        self.setVerticalHeaderLabels([*(f"Is {name}" for name in short_names), "Call is right"])
        self._add_count_items(counts, selected_cell)
        for index, class_index in enumerate(class_indices):
            self._add_margin_item(index, n_classes, metrics.recall[class_index])
            self._add_margin_item(n_classes, index, metrics.precision[class_index])
        self._add_item(n_classes, n_classes, "").setFlags(Qt.ItemIsEnabled)
        self.blockSignals(False)
        self._resize_to_contents(n_classes)

    def _add_count_items(self, counts: np.ndarray, selected_cell: list[str] | None) -> None:
        theme = Theme(self.palette())
        hint = "" if selected_cell is None else " Click to send them."
        for (row, column), count in np.ndenumerate(counts):
            item = self._add_item(row, column, format_weighted_count(round_count(count)))
            row_fraction = count / (counts[row].sum() or 1)
            color = theme.accent if row == column else theme.foreground
            item.setBackground(blend_colors(theme.background, color, 0.4 * row_fraction))
            actual = self.class_names[row]
            predicted = self.class_names[column]
            tooltip = (
                f"Rows that are {quote_name(actual)} and are called {quote_name(predicted)}.{hint}"
            )
            item.setToolTip(format_tooltip(tooltip))
            item.setSelected(selected_cell == [actual, predicted])

    def _add_margin_item(self, row: int, column: int, fraction: float) -> None:
        text = "" if math.isnan(fraction) else format_percent(fraction)
        self._add_item(row, column, text).setFlags(Qt.ItemIsEnabled)

    def _add_item(self, row: int, column: int, text: str) -> QTableWidgetItem:
        item = QTableWidgetItem(text)
        item.setTextAlignment(Qt.AlignCenter)
        self.setItem(row, column, item)
        return item

    def _resize_to_contents(self, n_classes: int) -> None:
        header_height = self.horizontalHeader().sizeHint().height() + 2 * self.frameWidth()
        is_narrow = n_classes <= 3
        resize_mode = QHeaderView.Stretch if is_narrow else QHeaderView.ResizeToContents
        self.horizontalHeader().setSectionResizeMode(resize_mode)
        scroll_bar_height = 0 if is_narrow else self.horizontalScrollBar().sizeHint().height()
        self.setMaximumHeight(header_height + self.verticalHeader().length() + scroll_bar_height)

    def _on_selection_changed(self) -> None:
        selected_cell = []
        if items := self.selectedItems():
            selected_cell = [self.class_names[items[0].row()], self.class_names[items[0].column()]]
        self.cell_selected.emit(selected_cell)

    def to_html(self) -> str:
        """Return the displayed matrix as an HTML table."""

        def format_header(item: QTableWidgetItem) -> str:
            return f"<th>{escape(item.text())}</th>"

        columns = range(self.columnCount())
        headers = (format_header(self.horizontalHeaderItem(column)) for column in columns)
        html_rows = ["<th></th>" + "".join(headers)]
        for row in range(self.rowCount()):
            html_cells = (
                f'<td style="text-align: right">{escape(self.item(row, column).text())}</td>'
                for column in columns
            )
            html_rows.append(format_header(self.verticalHeaderItem(row)) + "".join(html_cells))
        return f"<table><tr>{'</tr><tr>'.join(html_rows)}</tr></table>"
