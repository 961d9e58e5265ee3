"""The form for entering the address of a source."""

from collections.abc import Sequence
from pathlib import Path

from AnyQt.QtCore import pyqtSignal
from AnyQt.QtWidgets import (
    QComboBox,
    QFileDialog,
    QGridLayout,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from ...core.errors import DataError
from ...sources.engines.address import (
    CSV_SUFFIXES,
    DATABASE_SUFFIXES,
    FILES,
    PARQUET_SUFFIXES,
    POSTGRES,
    WORKBOOK_SUFFIXES,
    Address,
)
from ...sources.engines.locations import split_password
from ..common.controls import create_button, format_tooltip

_FILE_PATTERNS = " ".join(
    f"*{suffix}"
    for suffix in (*CSV_SUFFIXES, *WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES, *DATABASE_SUFFIXES)
)
_FILE_FILTERS = f"CSV, Excel, Parquet, DuckDB and SQLite ({_FILE_PATTERNS});;All files (*)"
_PASSWORD_TOOLTIP = (
    "It is used for this address only, and is never saved in the workflow. It is kept in this "
    "computer's secure keyring or, without one, until Orange closes."
)


class AddressForm(QWidget):
    """Inputs for the location, password, sheet, table and query, visible where they apply.

    `submitted` is emitted when the user asks to open the address.
    """

    submitted = pyqtSignal()

    def __init__(self, address: Address) -> None:
        super().__init__()
        placeholder_text = "A file, a folder, postgresql://user@host/database or spark://host:7077"
        self.location_edit = QLineEdit(address.location, placeholderText=placeholder_text)
        self.password_edit = QLineEdit(
            echoMode=QLineEdit.Password, toolTip=format_tooltip(_PASSWORD_TOOLTIP)
        )
        self.password_edit.setPlaceholderText(
            "Leave empty if it is remembered, or if none is needed"
        )
        self.table_combo = QComboBox(editable=True, insertPolicy=QComboBox.NoInsert)
        self.sheet_combo = QComboBox(placeholderText="Choose a sheet")
        if not address.is_workbook:
            self.table_combo.setEditText(address.table or "")
        self.table_combo.lineEdit().setPlaceholderText("Leave empty and press Open to list them")
        self.query_edit = QPlainTextEdit(address.query or "", tabChangesFocus=True)
        self.query_edit.setPlaceholderText("Optional: a SELECT to use instead of a table")
        self.query_edit.setFixedHeight(4 * self.fontMetrics().lineSpacing() + 10)
        self.file_button = create_button("File…", "", self._browse_file)
        self.directory_button = create_button(
            "Folder…", "CSV or Parquet files with the same columns.", self._browse_directory
        )
        self.open_button = create_button("Open", "Read the data as it is now.", self.submitted.emit)

        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setColumnStretch(1, 1)
        captions = {
            self.location_edit: "Data",
            self.password_edit: "Password",
            self.sheet_combo: "Sheet",
            self.table_combo: "Table",
            self.query_edit: "Query",
        }
        self._labels = {field: QLabel(caption) for field, caption in captions.items()}
        for row, (field, label) in enumerate(self._labels.items()):
            label.setBuddy(field)
            layout.addWidget(label, row, 0)
            layout.addWidget(field, row, 1)
        buttons = (self.file_button, self.directory_button, self.open_button)
        for column, button in enumerate(buttons, 2):
            layout.addWidget(button, 0, column)

        self.location_edit.textChanged.connect(self.sheet_combo.clear)
        self.location_edit.textChanged.connect(self._update_field_visibility)
        # A password belongs to the address for which it was typed. `clear` could be undone.
        self.location_edit.textChanged.connect(lambda: self.password_edit.setText(""))
        self.location_edit.textEdited.connect(self.table_combo.clear)
        self.location_edit.returnPressed.connect(self.submitted)
        self.password_edit.returnPressed.connect(self.submitted)
        self.query_edit.textChanged.connect(self._update_field_visibility)
        self.sheet_combo.activated.connect(self.submitted)
        self.table_combo.activated.connect(self.submitted)
        self._update_field_visibility()

    def read_address(self) -> tuple[Address, str]:
        """Return the address and the password. A password in the URL is moved to its own field."""
        location, url_password = split_password(self.location_edit.text().strip())
        password = url_password or self.password_edit.text()
        if location != self.location_edit.text():
            self.location_edit.setText(location)
        self.password_edit.setText(password)
        if Address(location=location).source_type == FILES:
            return Address(location=location, table=self.sheet_combo.currentText() or None), ""
        query = self.query_edit.toPlainText().strip()
        table = "" if query else self.table_combo.currentText()
        address = Address(location=location, table=table or None, query=query or None)
        return address, password

    def set_sheet_names(self, names: Sequence[str], selected_name: str | None) -> None:
        """Fill the sheet combo box with `names`, and select `selected_name` or nothing."""
        self.sheet_combo.clear()
        self.sheet_combo.addItems(names)
        self.sheet_combo.setCurrentIndex(self.sheet_combo.findText(selected_name or ""))
        self._update_field_visibility()

    def set_table_names(self, names: Sequence[str]) -> None:
        """Fill the table combo box with `names`, preserving the current text."""
        selected_name = self.table_combo.currentText()
        self.table_combo.clear()
        self.table_combo.addItems(names)
        if selected_name or len(names) > 1:
            self.table_combo.setCurrentIndex(self.table_combo.findText(selected_name))
            self.table_combo.setEditText(selected_name)
        self.table_combo.lineEdit().setPlaceholderText("Choose a table")

    def _update_field_visibility(self) -> None:
        try:
            source_type = Address(self.location_edit.text().strip()).source_type
        except DataError:  # The URL scheme is incomplete or unsupported.
            source_type = FILES
        visibility = {
            self.password_edit: source_type == POSTGRES,
            self.sheet_combo: self.sheet_combo.count() > (self.sheet_combo.currentIndex() >= 0),
            self.table_combo: source_type != FILES and not self.query_edit.toPlainText().strip(),
            self.query_edit: source_type != FILES,
        }
        for field, is_visible in visibility.items():
            field.setVisible(is_visible)
            self._labels[field].setVisible(is_visible)

    def _get_initial_directory(self) -> str:
        location = self.location_edit.text()
        is_local = location and not Address(location=location).is_server
        return str(Path(location).parent if is_local else Path.home())

    def _browse_file(self) -> None:
        path, _ = QFileDialog.getOpenFileName(
            self, "Open", self._get_initial_directory(), _FILE_FILTERS
        )
        self._submit_path(path)

    def _browse_directory(self) -> None:
        self._submit_path(
            QFileDialog.getExistingDirectory(self, "Open", self._get_initial_directory())
        )

    def _submit_path(self, path: str) -> None:
        if path:
            if Path(path).name != Path(self.location_edit.text()).name:  # Else it has moved.
                self.table_combo.clear()
                self.query_edit.clear()
            self.location_edit.setText(path)
            self.submitted.emit()
