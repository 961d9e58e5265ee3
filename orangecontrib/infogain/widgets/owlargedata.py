"""The Data Source widget."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from html import escape
from pathlib import PureWindowsPath
from typing import Any

from AnyQt.QtCore import QCoreApplication, QSize, Qt
from AnyQt.QtWidgets import QStackedWidget
from Orange.data import Table
from Orange.widgets.widget import Msg, Output, OWWidget

from ..core.errors import DataError
from ..data.notices import Notice, Severity
from ..data.options import READINGS, DataOptions
from ..data.repair_log import AS_IS, ROW_TYPE_NAMES, RepairLog
from ..data.repair_notices import build_repair_notices
from ..formatting.values import format_count, format_list, quote_name
from ..sources.column_types import TARGET
from ..sources.engines.address import Address, TableNotSelectedError
from ..sources.engines.locations import sanitize_stored_location
from ..sources.source import Source
from .common.controls import create_finding_label, create_plain_label
from .common.input_data import format_source_size
from .common.jobs import BackgroundJob, Task
from .common.notice_bar import NoticeBar
from .common.options_widget import create_workflow_setting
from .common.progress import ProgressRow, handle_task_error, update_busy_state
from .common.theme import set_placeholder_color
from .resources import get_icon_path
from .sources import tasks
from .sources.address_form import AddressForm
from .sources.column_table import HEADER_LABELS, TYPE_COLUMN, ColumnTableView, format_column_row

_PLACEHOLDER_TEXT = (
    "Choose a CSV, Excel, Parquet, DuckDB or SQLite file, or a folder of CSV or Parquet files; or "
    "type the address of a server. Files are only read. For a server, use an account that can "
    "only read."
)
_NO_TARGET_TEXT = "Set the target under Role, or in each widget."
_CONSENT_TEXT = (
    "Nothing has been opened yet, because that may contact a server or run a query. Check what is "
    "written above, and press Open if you trust it."
)
_ADDRESS_REMOVED_TEXT = (
    "The saved address was not valid and may have held a password, so it was removed. Type "
    "it again, and save the workflow. If it did hold a password, change that password."
)


class OWLargeData(OWWidget):
    """Opens a file or a database table as a `Source`, and outputs its rows or a sample."""

    name = "Data Source"
    description = "Open a CSV or Excel file as it was saved, or a table of any size in a database."
    icon = get_icon_path("LargeData")
    priority = 5
    keywords = (
        "data source, large data, big, file, excel, xlsx, csv, parquet, duckdb, sqlite, "
        "postgresql, spark, sql, database"
    )
    want_main_area = False

    class Outputs:
        source = Output("Source", Source, default=True)
        data = Output("Data", Table)

    class Error(OWWidget.Error):
        computation_failed = Msg("{}")

    class Warning(OWWidget.Warning):
        input_required = Msg("{}")

    class Information(OWWidget.Information):
        data_sampled = Msg("Data is a sample of {:,} from {:,} rows.")

    settings_version = 1
    location = create_workflow_setting("")
    table = create_workflow_setting("")
    query = create_workflow_setting("")
    target_name = create_workflow_setting("")
    types: dict[str, str] = create_workflow_setting({})
    roles: dict[str, str] = create_workflow_setting({})
    repair = create_workflow_setting(True)
    read_as: dict[str, str] = create_workflow_setting({})
    keep_rows: list[str] = create_workflow_setting([])

    def __init__(self) -> None:
        super().__init__()
        set_placeholder_color(self)
        self.source: Source | None = None
        self._has_pending_type_change = False
        self.primary_job = BackgroundJob(self, self._on_failure)
        self.primary_job.state_changed.connect(self._update_busy_state)
        QCoreApplication.instance().aboutToQuit.connect(self.primary_job.cancel)

        # Version 0.2 saved a mistyped address with its password.
        had_location = bool(self.location)
        self.location = self._resolve_location(sanitize_stored_location(self.location))
        self.address_form = AddressForm(self.address)
        self.column_view = ColumnTableView()
        self.summary_label = create_finding_label()
        self.notice_bar = NoticeBar()
        self.placeholder_label = create_plain_label()
        self.placeholder_label.setAlignment(Qt.AlignCenter)
        self.placeholder_label.setMargin(60)
        self.progress_row = ProgressRow([self.primary_job], self.cancel, self.open_address)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.placeholder_label)
        self._pages.addWidget(self.column_view)
        layout = self.controlArea.layout()
        layout.setSpacing(8)
        for widget in (
            self.address_form,
            self.summary_label,
            self.notice_bar,
            self._pages,
            self.progress_row,
        ):
            stretch = int(widget is self._pages)
            layout.addWidget(widget, stretch)
        self.address_form.submitted.connect(self.open_address)
        self.notice_bar.action_triggered.connect(self._on_notice_action)
        self.column_view.model().column_edited.connect(self._on_column_edited)
        if had_location and not self.location:
            self._clear_source(_ADDRESS_REMOVED_TEXT)
            self.Warning.input_required("Type the address again.")
        else:
            self._restore_source()

    def sizeHint(self) -> QSize:
        return QSize(860, 580)

    @property
    def address(self) -> Address:
        """The address in the widget's settings."""
        return Address(location=self.location, table=self.table or None, query=self.query or None)

    @property
    def _column_overrides(self) -> tasks.ColumnOverrides:
        return tasks.ColumnOverrides(
            types=dict(self.types),
            roles=dict(self.roles),
            target=self.target_name,
            options=self._repair_options,
        )

    @property
    def _repair_options(self) -> DataOptions:
        return DataOptions(
            repair=self.repair,
            read_as=tuple(item for item in self.read_as.items() if item[1] in READINGS),
            keep_rows=tuple(item for item in self.keep_rows if item in ROW_TYPE_NAMES),
        )

    def _resolve_location(self, location: str) -> str:
        """Return the absolute path of a relative `location` that exists beside the workflow."""
        directory = self.workflowEnv().get("basedir")
        # A Windows anchor includes a POSIX root, and a UNC path, whose server must not be asked.
        is_relative = not (PureWindowsPath(location).anchor or Address(location).is_server)
        if not (directory and location and is_relative):
            return location
        path = os.path.abspath(os.path.join(directory, location))
        return path if os.path.exists(path) else location

    def _restore_source(self) -> None:
        """Open the saved address, unless it requires consent: the workflow may be untrusted."""
        if self.address.requires_consent:
            self._clear_source(_CONSENT_TEXT)
            self.Warning.input_required("Waiting for you to check the source and press Open.")
        elif self.location:
            self.open_address()
        else:
            self._clear_source(_PLACEHOLDER_TEXT)

    def open_address(self) -> None:
        """Store the address from the form in the settings, and open it in the background."""
        try:
            address, password = self.address_form.read_address()
        except DataError as error:
            self._clear_source("")
            self._show_error(str(error))
            return
        if not self._is_same_data(address):  # Types and roles apply wherever their names do.
            self.repair = True
            self.read_as = {}
            self.keep_rows = []
        elif address.is_workbook and self.address.is_workbook and not address.table:
            address = replace(address, table=self.address.table)
        self.location = address.location
        self.table = address.table or ""
        self.query = address.query or ""
        self._clear_source("Opening…" if self.location else _PLACEHOLDER_TEXT)
        if self.location:
            self._start_task(
                partial(tasks.open_and_load_source, address, password, self._column_overrides)
            )

    def _is_same_data(self, address: Address) -> bool:
        """Return whether `address` is the stored one, or seems to be its file after a move."""
        # A Windows path splits at either separator, and the workflow may be from another system.
        if PureWindowsPath(address.location).name == PureWindowsPath(self.location).name:
            return True
        return not (self.address.requires_consent or os.path.exists(self.location))

    def cancel(self) -> None:
        """Cancel the running task and clear the outputs."""
        self._clear_source("Cancelled. Press Open to start over.")

    def _on_column_edited(self, name: str, section: int, value: str) -> None:
        if section == TYPE_COLUMN:
            self.types = {**self.types, name: value}
            self._has_pending_type_change = True
        elif value == TARGET:
            self.target_name = name
        else:
            self.roles = {**self.roles, name: value}
            if name == self.target_name:
                self.target_name = ""
        if self.source is not None:
            if self._has_pending_type_change:
                task = tasks.apply_types_and_load
            else:
                task = tasks.apply_roles_and_load
            self._start_task(partial(task, self.source, self._column_overrides))

    def _on_notice_action(self, updates: Mapping[str, Any]) -> None:
        new_choices = updates.get("read_as", {}).items() - self.read_as.items()
        for setting, value in updates.items():
            setattr(self, setting, value)
        # A type that the user chose would keep the repair.
        undone_names = {name for name, reading in new_choices if reading == AS_IS}
        self.types = {name: value for name, value in self.types.items() if name not in undone_names}
        if self.source is None:
            self.open_address()
        else:
            self._has_pending_type_change = True
            self._start_task(
                partial(tasks.apply_types_and_load, self.source, self._column_overrides)
            )

    def _start_task(self, task: Task) -> None:
        self.clear_messages()
        self.primary_job.start_task(task, self._on_source_opened, self._show_columns)

    def _show_columns(self, source: Source) -> None:
        self.source = source
        self._has_pending_type_change = False
        self.column_view.model().set_source(source)
        self._pages.setCurrentWidget(self.column_view)
        self.summary_label.setText(f"{format_source_size(source)}.")
        self.summary_label.show()
        if source.address.is_workbook:
            self.table = source.address.table or ""
            self.address_form.set_sheet_names(
                [name for (name,) in source.engine.tables], self.table
            )
        elif source.engine.tables:
            self.address_form.set_table_names(
                sorted(".".join(parts) for parts in source.engine.tables)
            )

    def _on_source_opened(self, result: tasks.OpenResult) -> None:
        source = result.source
        table = result.table
        warnings = list(result.warnings)
        sentences = [f"{format_source_size(source)}."]
        if not source.fits:
            sentences.append(
                "That is too many to load. The Source output stands for them all; the Data output "
                f"is a random sample of {format_count(len(table), 'row')}."
            )
            self.Information.data_sampled(len(table), source.n_rows)
        target_text = _NO_TARGET_TEXT
        if source.target:
            target_text = f"The target is {quote_name(source.target)}."
        self.summary_label.setText(" ".join([*sentences, target_text]))
        if self.target_name and source.target is None and self._has_column(self.target_name):
            warnings.append(f"{quote_name(self.target_name)} is text, so it is not the target.")
        column_warnings = [column.warning for column in source.used_columns if column.warning]
        repair_log = source.repair_log
        self.notice_bar.show_notices(
            [
                *(Notice(severity=Severity.WARNING, text=text) for text in column_warnings),
                *(Notice(severity=Severity.ASSUMPTION, text=text) for text in warnings),
                *build_repair_notices(repair_log, source.options),
                *(Notice(severity=Severity.ASSUMPTION, text=text) for text in source.info_messages),
            ]
        )
        if names := [quote_name(question.column_name) for question in repair_log.questions]:
            self.Warning.input_required(f"Choose how to read {format_list(names)}.")
        self.Outputs.source.send(source)
        self.Outputs.data.send(table)

    def _has_column(self, name: str) -> bool:
        if self.source is None:
            return False
        return any(column.name == name for column in self.source.columns)

    def _clear_source(self, placeholder_text: str) -> None:
        self.primary_job.cancel()
        self.clear_messages()
        self.source = None
        self.column_view.model().set_source(None)
        self.summary_label.hide()
        self.notice_bar.show_notices([])
        self.placeholder_label.setText(placeholder_text)
        self._pages.setCurrentWidget(self.placeholder_label)
        self._clear_outputs()

    def _clear_outputs(self) -> None:
        self.Outputs.source.send(None)
        self.Outputs.data.send(None)

    def _show_error(self, message: str) -> None:
        """Show `message`. The column table stays visible, as a type or role may be the cause."""
        # An undone repair may be the cause too.
        notices = build_repair_notices(RepairLog(), self._repair_options)
        if self.source is None:
            self._clear_source(message)
        else:
            notices.append(Notice(severity=Severity.WARNING, text=message))
            self.summary_label.hide()
            self._clear_outputs()
        self.notice_bar.show_notices(notices)
        self.Error.computation_failed(message)

    def _on_failure(self, error: BaseException) -> None:
        if isinstance(error, TableNotSelectedError) and self.address.is_workbook:
            self._clear_source(str(error))
            self.address_form.set_sheet_names(error.tables, None)
            self.Warning.input_required("Choose a sheet.")
        elif isinstance(error, TableNotSelectedError):
            self._clear_source(str(error))
            self.address_form.set_table_names(error.tables)
            self.Warning.input_required("Choose a table.")
        else:
            handle_task_error(self, error, self._show_error, self._show_error)

    def _update_busy_state(self) -> None:
        update_busy_state(self, self.primary_job)

    def send_report(self) -> None:
        if self.source is None:
            return
        items = {
            "Data": self.location,
            "Sheet" if self.address.is_workbook else "Table": self.table,
            "Query": self.query,
            "Size": self.summary_label.text(),
            "Notes": self.notice_bar.combined_text,
        }
        self.report_items([(name, escape(text)) for name, text in items.items() if text])
        rows = [format_column_row(self.source, index) for index in range(len(self.source.columns))]
        escaped_rows = [list(map(escape, row)) for row in rows]
        self.report_table("Columns", [HEADER_LABELS, *escaped_rows], header_rows=1)

    def onDeleteWidget(self) -> None:
        self.primary_job.cancel()
        super().onDeleteWidget()
