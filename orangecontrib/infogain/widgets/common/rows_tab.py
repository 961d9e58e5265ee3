"""The Rows tab: ranked rows with their reasons, a search box and a contact plan."""

from functools import partial

import numpy as np
from AnyQt.QtCore import Qt, pyqtSignal
from AnyQt.QtWidgets import QDoubleSpinBox, QLabel, QLineEdit, QSpinBox, QVBoxLayout, QWidget

from ...contacts.messages import ContactTerms, describe_no_match, describe_plan, describe_row_list
from ...contacts.plan import ContactPlan
from ...contacts.row_list import RowList
from .controls import create_hbox, create_plain_label, create_vbox, format_tooltip
from .evaluation_plots import PlotView, build_plan_plot
from .jobs import BackgroundJob
from .table_model import ColumnSpec
from .table_view import LazyTableView

_MAX_AMOUNT = 1e12
#: The number of the model's columns whose values are listed.
_MAX_VALUE_COLUMNS = 30


class _AmountSpinBox(QDoubleSpinBox):
    """A spin box for money that shows no trailing zeros."""

    def __init__(self, name: str, tooltip: str) -> None:
        super().__init__(maximum=_MAX_AMOUNT, keyboardTracking=False, accessibleName=name)
        self.setToolTip(format_tooltip(tooltip))
        self.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 12))

    def textFromValue(self, value: float) -> str:
        return str(super().textFromValue(value)).rstrip("0").rstrip(".,")


class RowsTab(QWidget):
    """Displays a `RowList`. `search_job` filters it in the background."""

    terms_changed = pyqtSignal(object)  # the `ContactTerms`
    item_selected = pyqtSignal(int)

    def __init__(self, terms: ContactTerms, search_job: BackgroundJob) -> None:
        super().__init__()
        self.rows: RowList | None = None
        self.plan: ContactPlan | None = None
        self._search_job = search_job
        self.max_rows_spin = QSpinBox(
            minimum=1, maximum=10**9, keyboardTracking=False, accessibleName="Rows to contact"
        )
        self.cost_spin = _AmountSpinBox("Cost", "What one contact costs.")
        self.value_spin = _AmountSpinBox(
            "Value",
            "What it is worth to reach one case. If you can win back one in four, type a quarter "
            "of a customer's worth.",
        )
        spin_boxes = self.max_rows_spin, self.cost_spin, self.value_spin
        for spin_box, value in zip(spin_boxes, terms, strict=True):
            spin_box.setValue(value)
            spin_box.valueChanged.connect(self._on_terms_changed)
        self.plan_label = create_plain_label()
        self.plot_view = PlotView()
        self.plot_view.setFixedHeight(9 * self.fontMetrics().height())
        self.search_edit = QLineEdit(
            placeholderText="Find an ID or a value…", clearButtonEnabled=True
        )
        self.search_edit.setFixedWidth(self.fontMetrics().horizontalAdvance("0" * 24))
        self.search_edit.textChanged.connect(self._start_search)
        self.note_label = create_plain_label()
        self.table_view = LazyTableView(word_wrap=True)
        self.table_view.setSortingEnabled(False)
        self.table_view.current_item_changed.connect(self.item_selected)

        first_row = create_hbox(
            QLabel("Contact", textFormat=Qt.PlainText),
            self.max_rows_spin,
            QLabel("rows, each costing", textFormat=Qt.PlainText),
            self.cost_spin,
            QWidget(),
            stretch_index=4,
        )
        second_row = create_hbox(
            QLabel("A case reached is worth", textFormat=Qt.PlainText),
            self.value_spin,
            QWidget(),
            stretch_index=2,
        )
        self.plan_label.setAlignment(Qt.AlignTop)
        self._plan_pane = create_hbox(
            create_vbox(first_row, second_row, self.plan_label), self.plot_view, stretch_index=1
        )
        layout = QVBoxLayout(self)
        layout.addWidget(self._plan_pane)
        layout.addWidget(create_hbox(self.note_label, self.search_edit, stretch_index=0))
        layout.addWidget(self.table_view, 1)

    @property
    def terms(self) -> ContactTerms:
        return ContactTerms(
            max_rows=self.max_rows_spin.value(),
            cost=self.cost_spin.value(),
            value=self.value_spin.value(),
        )

    def show_rows(self, rows: RowList | None, placeholder_text: str = "") -> None:
        """Display `rows`, or else `placeholder_text`."""
        if rows is not None and rows is self.rows:
            return
        self.rows = rows
        self._search_job.cancel()
        self.search_edit.setEnabled(rows is not None)
        self.table_view.clear_contents()
        self.note_label.setText(placeholder_text if rows is None else describe_row_list(rows))
        self._update_plan()
        self._start_search()

    def _on_terms_changed(self) -> None:
        self._update_plan()
        self.terms_changed.emit(self.terms)

    def _update_plan(self) -> None:
        rows = self.rows
        self.plan = self.terms.build_plan(rows) if rows is not None and rows.has_classes else None
        self._plan_pane.setVisible(self.plan is not None)
        if self.plan is not None:
            self.plan_label.setText(describe_plan(self.plan, self.terms))
            title = self.terms.curve_title
            row_count = len(self.plan.row_indices)
            self.plot_view.show_plot(build_plan_plot(self.plan.profit_curve, row_count, title))

    def _start_search(self) -> None:
        if self.rows is None:
            return
        if text := self.search_edit.text().strip():
            self._search_job.start_task(partial(self.rows.find_items, text), self._show_matches)
        else:
            self._search_job.cancel()
            self.note_label.setText(describe_row_list(self.rows))
            self.table_view.set_contents(_build_columns(self.rows), np.arange(len(self.rows)))

    def _show_matches(self, items: np.ndarray) -> None:
        rows = self.rows
        assert rows is not None  # `show_rows` cancels the search.
        self.table_view.set_contents(_build_columns(rows), items)
        self.note_label.setText(describe_row_list(rows) if len(items) else describe_no_match(rows))
        if len(items) and self.isVisible():
            self.table_view.set_current_item(int(items[0]))
            self.item_selected.emit(int(items[0]))


def _build_columns(rows: RowList) -> list[ColumnSpec]:
    ranking = rows.ranking
    name_title = "Row" if rows.name_column is None else rows.name_column.name
    return [
        ColumnSpec(
            title="#",
            get_text=lambda item: f"{item + 1:,}",
            width=len(f"{len(rows):,}") + 2.5,
            is_numeric=True,
        ),
        ColumnSpec(title=name_title, get_text=rows.format_name, width=15),
        ColumnSpec(
            title=rows.title,
            get_text=lambda item: rows.format_value(ranking.expected[item]),
            width=min(max(len(rows.title) + 3, 9), 20),
            is_numeric=True,
        ),
        ColumnSpec(title="Why", get_text=rows.describe_item, width=62, is_wrapped=True),
        *(
            ColumnSpec(
                title=variable.name,
                get_text=partial(rows.format_cell, variable),
                width=min(max(len(variable.name) + 3, 12), 22),
                header_tooltip=variable.name,
                is_numeric=variable.is_continuous,
            )
            for variable in rows.shown_columns[:_MAX_VALUE_COLUMNS]
        ),
    ]
