"""The table that lists the columns of a source, with an editable type and role for each."""

from typing import Any

from AnyQt.QtCore import QAbstractTableModel, QModelIndex, Qt, pyqtSignal
from AnyQt.QtGui import QFont, QKeyEvent, QKeySequence, QPainter
from AnyQt.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QComboBox,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)
from Orange.widgets import gui

from ...data.repair_log import Repair
from ...formatting.values import escape_formula, format_list, quote_name
from ...sources.column_types import CATEGORICAL, COLUMN_ROLES, COLUMN_TYPES, FEATURE, TARGET, TEXT
from ...sources.source import Source
from ..common.controls import format_tooltip

NAME_COLUMN, TYPE_COLUMN, ROLE_COLUMN, VALUES_COLUMN = range(4)
HEADER_LABELS = ("Column", "Type", "Role", "Values")
_OPTIONS_ROLE = Qt.UserRole
_ROOT_INDEX = QModelIndex()


def _summarize_repair(repair: Repair) -> str:
    """Return the heading of `repair` and, for blanks, the words or codes."""
    cells, separator, _ = repair.item.partition(f" in {quote_name(repair.subject)}")
    return f"{repair.heading}: {cells}" if separator else repair.heading


def format_column_row(source: Source, row: int) -> tuple[str, str, str, str]:
    """Return the name, type, role and value summary of the source column at index `row`."""
    column = source.columns[row]
    values = "; ".join(example[:40] for example in column.examples)
    if len(column.examples) > 3:
        values += "; …"
    if column.type == CATEGORICAL:
        values = format_list(column.variable.values, 6) if column.variable.values else ""
    headings = "".join(
        f"{heading}. " for heading in dict.fromkeys(map(_summarize_repair, column.repairs))
    )
    summary = f"{column.type_note} {headings}{values}".strip()
    return column.name, column.type, source.get_role(column), summary or "All blank"


class ColumnTableModel(QAbstractTableModel):
    """One row per source column. An edit only emits `column_edited`; the source is immutable."""

    #: The source column's name, `TYPE_COLUMN` or `ROLE_COLUMN`, and the new value.
    column_edited = pyqtSignal(str, int, str)

    source: Source | None = None

    def set_source(self, source: Source | None) -> None:
        """Display the columns of `source`, or nothing if it is None."""
        if source and self.source and len(source.columns) == len(self.source.columns):
            # A reset would lose the selection and the scroll position.
            self.source = source
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, VALUES_COLUMN))
            return
        self.beginResetModel()
        self.source = source
        self.endResetModel()

    def rowCount(self, parent: QModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() or self.source is None else len(self.source.columns)

    def columnCount(self, parent: QModelIndex = _ROOT_INDEX) -> int:
        return 0 if parent.isValid() else len(HEADER_LABELS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int) -> str | None:
        if orientation == Qt.Horizontal and role == Qt.DisplayRole:
            return HEADER_LABELS[section]
        return None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemIsEditable if index.column() in (TYPE_COLUMN, ROLE_COLUMN) else flags

    def data(self, index: QModelIndex, role: int = Qt.DisplayRole) -> Any:
        if self.source is None:
            return None
        column = self.source.columns[index.row()]
        section = index.column()
        if role in (Qt.DisplayRole, Qt.ToolTipRole):
            text = format_column_row(self.source, index.row())[section]
            return text if role == Qt.DisplayRole else format_tooltip(text)
        if role == Qt.DecorationRole and section == TYPE_COLUMN:
            return gui.attributeIconDict[column.variable]
        if role == Qt.FontRole:
            font = QFont()
            font.setBold(column.name == self.source.target and section != VALUES_COLUMN)
            font.setItalic(section == VALUES_COLUMN and bool(column.type_note))
            return font
        if role == _OPTIONS_ROLE:
            if section == TYPE_COLUMN:
                return COLUMN_TYPES
            invalid_roles = (FEATURE, TARGET) if column.type == TEXT else ()
            return [option for option in (TARGET, *COLUMN_ROLES) if option not in invalid_roles]
        return None

    def setData(self, index: QModelIndex, value: str, role: int = Qt.EditRole) -> bool:
        if value != index.data():
            column_name = index.siblingAtColumn(NAME_COLUMN).data()
            self.column_edited.emit(column_name, index.column(), value)
        return True


class _ComboBoxDelegate(QStyledItemDelegate):
    """Draws a drop-down arrow, and edits with a combo box of the item's `_OPTIONS_ROLE` values."""

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex) -> None:
        super().paint(painter, option, index)
        arrow_option = QStyleOptionViewItem(option)
        arrow_option.rect = option.rect.adjusted(option.rect.width() - 20, 6, -10, -6)
        self.parent().style().drawPrimitive(QStyle.PE_IndicatorArrowDown, arrow_option, painter)

    def createEditor(self, parent: QWidget, _option: object, index: QModelIndex) -> QComboBox:
        box = QComboBox(parent)
        box.addItems(index.data(_OPTIONS_ROLE))

        def commit_and_close(_index: int) -> None:
            self.commitData.emit(box)
            self.closeEditor.emit(box)

        box.activated.connect(commit_and_close)
        return box

    def setEditorData(self, box: QComboBox, index: QModelIndex) -> None:
        box.setCurrentText(index.data())

    def setModelData(self, box: QComboBox, model: ColumnTableModel, index: QModelIndex) -> None:
        model.setData(index, box.currentText())


class ColumnTableView(QTableView):
    """A view of a `ColumnTableModel`, in which a click on a type or role opens its combo box."""

    def __init__(self) -> None:
        super().__init__(showGrid=False, alternatingRowColors=True, wordWrap=False)
        self.setModel(ColumnTableModel(self))
        self.setSelectionMode(QAbstractItemView.SingleSelection)
        self.setEditTriggers(QAbstractItemView.EditKeyPressed | QAbstractItemView.AnyKeyPressed)
        self.setTabKeyNavigation(False)
        self.clicked.connect(self._open_editor)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 10)
        header = self.horizontalHeader()
        character_width = self.fontMetrics().horizontalAdvance("n")
        header.setDefaultAlignment(Qt.AlignLeft)
        header.setHighlightSections(False)
        header.setSectionResizeMode(VALUES_COLUMN, QHeaderView.Stretch)
        for section, n_characters in ((NAME_COLUMN, 26), (TYPE_COLUMN, 18), (ROLE_COLUMN, 12)):
            header.resizeSection(section, n_characters * character_width)
        for section in (TYPE_COLUMN, ROLE_COLUMN):
            self.setItemDelegateForColumn(section, _ComboBoxDelegate(self))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.Copy) and self.currentIndex().isValid():
            QApplication.clipboard().setText(escape_formula(self.currentIndex().data() or ""))
        else:
            super().keyPressEvent(event)

    def _open_editor(self, index: QModelIndex) -> None:
        if index.flags() & Qt.ItemIsEditable:
            self.edit(index)
            self.indexWidget(index).showPopup()
