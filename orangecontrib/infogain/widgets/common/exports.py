"""The Export menu, whose files are written by background tasks."""

from collections.abc import Callable
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import Any

from AnyQt.QtCore import Qt, pyqtSignal
from AnyQt.QtWidgets import QAction, QFileDialog, QMenu, QMessageBox, QToolButton

from ...core.runtime.parallel import ProgressCallback, scale_progress
from ...data.conversion import get_convention
from ...data.files import write_atomically
from ...explain.latex_document import render_latex_document
from ...explain.solution import Document
from ...export.report import Report
from ...export.rows import write_csv
from ...export.workbook import describe_overflow, write_workbook
from ...formatting.values import quote_name
from ...models.base import MatchingModel
from .jobs import TaskState
from .pdf import render_pdf

#: Called when a menu action is triggered. Returns the task that builds the file's contents.
type ExportTaskFactory = Callable[[], Callable[[TaskState], str | bytes]]
#: Called when a menu action is triggered. Returns the function that builds the report.
type ReportFactory = Callable[[], Callable[[ProgressCallback], Report]]

#: The fraction of an export's progress bar that building the report takes.
_BUILD_FRACTION = 0.2


class MenuGroup(IntEnum):
    """The parts of the Export menu, in the order in which every widget displays them."""

    REPORT = 0
    GENERAL = 1
    SQL = 2
    TEACHING = 3


_SUBMENU_TITLES = {MenuGroup.SQL: "SQL", MenuGroup.TEACHING: "For teaching"}


class ExportButton(QToolButton):
    """Tool button with a menu of export actions, which is ordered by `MenuGroup`."""

    #: Emits the task that writes the file, and the callback for that task's result.
    export_requested = pyqtSignal(object, object)

    def __init__(self) -> None:
        super().__init__(text="Export ", autoRaise=True, popupMode=QToolButton.InstantPopup)
        self.setMenu(QMenu(self))
        # Each group ends with a separator. Qt collapses adjacent and trailing separators.
        self._separators = {group: self.menu().addSeparator() for group in MenuGroup}
        self._submenus: dict[MenuGroup, QMenu] = {}

    def add_action(
        self, caption: str, callback: Callable[[], object], group: MenuGroup = MenuGroup.GENERAL
    ) -> QAction:
        """Append an action to `group` that calls `callback` without arguments."""
        action = QAction(caption, self)
        action.triggered.connect(lambda: callback())
        if group not in _SUBMENU_TITLES:
            self.menu().insertAction(self._separators[group], action)
            return action
        if group not in self._submenus:
            self._submenus[group] = QMenu(_SUBMENU_TITLES[group], self.menu())
            self.menu().insertMenu(self._separators[group], self._submenus[group])
        self._submenus[group].addAction(action)
        return action

    def add_file_action(
        self,
        caption: str,
        file_filter: str,
        default_name: str,
        task_factory: ExportTaskFactory,
        group: MenuGroup = MenuGroup.GENERAL,
    ) -> QAction:
        """Add a menu action that prompts for a path and emits `export_requested`.

        Parameters
        ----------
        caption : str
            The text of the action.
        file_filter : str
            The file dialog's name filter, such as "PDF (*.pdf)".
        default_name : str
            The file dialog's initial file name.
        task_factory : callable
            Returns the task that builds the file's contents.
        group : MenuGroup, default=MenuGroup.GENERAL
        """
        callback = partial(self._request_export, file_filter, default_name, task_factory)
        return self.add_action(caption, callback, group)

    def add_report_actions(self, factory: ReportFactory) -> list[QAction]:
        """Add the actions that export a report as a workbook and as a deck, first in the menu.

        `factory` is called on the GUI thread when an action is triggered. It returns the function
        that builds the `Report` in the background, given a progress callback.
        """
        callbacks = {
            "Report as Excel workbook…": partial(self._request_workbook, factory),
            "Report as PowerPoint deck…": partial(self._request_deck, factory),
        }
        return [
            self.add_action(caption, callback, MenuGroup.REPORT)
            for caption, callback in callbacks.items()
        ]

    def add_picture_actions(
        self, save_image: Callable[[], object], copy_image: Callable[[], object]
    ) -> None:
        """Add the actions that save the widget's picture, and copy it to the clipboard."""
        self.add_action("Picture (SVG, PNG, PDF)…", save_image)
        self.add_action("Copy the picture", copy_image)

    def add_sql_actions(self, get_model: Callable[[], MatchingModel]) -> None:
        """Add the actions that export the result of `get_model` as a SQL expression."""

        def add_action(caption: str, dialect: str | None, clean_columns: bool) -> QAction:
            def create_task() -> Callable[[TaskState], str]:
                model = get_model()
                return lambda _task_state: model.to_sql(dialect, clean_columns)

            return self.add_file_action(
                caption, "SQL (*.sql)", "model.sql", create_task, MenuGroup.SQL
            )

        add_action("SQL expression…", None, False)
        add_action("SQL expression, PostgreSQL only…", "postgres", False)
        clean_action = add_action("SQL expression, for clean columns…", None, True)
        self.menu().aboutToShow.connect(
            lambda: clean_action.setVisible(
                any(map(get_convention, get_model().get_used_features()))
            )
        )

    def add_solution_actions(
        self, builder_factory: Callable[[], Callable[[ProgressCallback], Document]]
    ) -> None:
        """Add the actions that export a worked solution as PDF and as LaTeX.

        `builder_factory` is called when an action is triggered. It returns the function that
        builds the document in the background.
        """

        def create_pdf_task() -> Callable[[TaskState], bytes]:
            build_document = builder_factory()

            def build_pdf(task_state: TaskState) -> bytes:
                document = build_document(scale_progress(task_state, 0, 0.5))
                return render_pdf(document, scale_progress(task_state, 0.5, 1))

            return build_pdf

        def create_latex_task() -> Callable[[TaskState], str]:
            build_document = builder_factory()
            return lambda task_state: render_latex_document(build_document(task_state))

        add_action = partial(self.add_file_action, group=MenuGroup.TEACHING)
        add_action("Worked solution as PDF…", "PDF (*.pdf)", "solution.pdf", create_pdf_task)
        add_action("Worked solution as LaTeX…", "LaTeX (*.tex)", "solution.tex", create_latex_task)

    def _prompt_for_path(
        self, file_filter: str, default_name: str, requires_suffix: bool
    ) -> Path | None:
        """Return the chosen path; if `requires_suffix`, with the suffix of `default_name`."""
        name, _ = QFileDialog.getSaveFileName(self, "Export", default_name, file_filter)
        if not name:
            return None
        suffix = Path(default_name).suffix
        if not requires_suffix or name.lower().endswith(suffix):
            return Path(name)
        # The dialog's overwrite confirmation does not cover a path with an appended suffix.
        path = Path(name + suffix)
        if path.exists() and not self._confirm(f"{quote_name(path.name)} exists. Replace it?"):
            return None
        return path

    def _confirm(self, question: str) -> bool:
        buttons = QMessageBox.Yes | QMessageBox.No
        box = QMessageBox(QMessageBox.Question, "Export", question, buttons, self)
        box.setTextFormat(Qt.PlainText)
        answer = box.exec()
        box.deleteLater()
        return bool(answer == QMessageBox.Yes)

    def _request_export(
        self, file_filter: str, default_name: str, task_factory: ExportTaskFactory
    ) -> None:
        # Create the task first, because new input may arrive while the dialog is open.
        build_contents = task_factory()

        def write_contents(path: Path, task_state: TaskState) -> None:
            contents = build_contents(task_state)
            path.write_bytes(contents.encode() if isinstance(contents, str) else contents)

        self._request_file(file_filter, default_name, write_contents, requires_suffix=False)

    def _request_file[T](
        self,
        file_filter: str,
        default_name: str,
        write: Callable[[Path, TaskState], T],
        on_done: Callable[[T], None] = lambda _: None,
        requires_suffix: bool = True,
    ) -> None:
        if path := self._prompt_for_path(file_filter, default_name, requires_suffix):
            self.export_requested.emit(partial(_write_file, path, write), on_done)

    def _request_workbook(self, factory: ReportFactory) -> None:
        write = partial(_write_report, factory(), write_workbook)
        self._request_file("Excel (*.xlsx)", "report.xlsx", write, self._offer_csv)

    def _request_deck(self, factory: ReportFactory) -> None:
        write = partial(_write_report, factory(), _write_deck)
        self._request_file("PowerPoint (*.pptx)", "report.pptx", write)

    def _offer_csv(self, report: Report) -> None:
        """Offer to save the rows of `report` as CSV if its workbook could not hold them all."""
        if report.rows is None:
            return
        message = describe_overflow(report.rows)
        if message and self._confirm(f"{message} Save all the rows as a CSV file?"):
            self._request_file("CSV (*.csv)", "rows.csv", partial(write_csv, report.rows))


def _write_deck(report: Report, path: Path, progress: ProgressCallback) -> None:
    from ...export.deck import write_deck  # python-pptx is slow to import.

    write_deck(report, path, progress)


def _write_report(
    build_report: Callable[[ProgressCallback], Report],
    write: Callable[[Report, Path, ProgressCallback], None],
    path: Path,
    task_state: TaskState,
) -> Report:
    report = build_report(scale_progress(task_state, 0, _BUILD_FRACTION))
    write(report, path, scale_progress(task_state, _BUILD_FRACTION, 1))
    return report


def _write_file[T](path: Path, write: Callable[[Path, TaskState], T], task_state: TaskState) -> T:
    """Call `write` with a temporary path, which replaces `path` unless it fails or is canceled."""
    task_state.start_stage("Exporting")
    with write_atomically(path) as temporary_path:
        result = write(temporary_path, task_state)
        task_state(1)  # Raises if the task was canceled since its last check.
    return result


class AtomicImageWriter:
    """Atomic wrapper around an Orange image format, which can otherwise fail silently."""

    def __init__(self, image_format: Any) -> None:
        self._image_format = image_format
        self.DESCRIPTION = image_format.DESCRIPTION
        self.EXTENSIONS = image_format.EXTENSIONS
        self.PRIORITY = image_format.PRIORITY

    def write(self, path: str, graph: object) -> None:
        """Write `graph`, a scene or a widget, to `path`."""
        with write_atomically(Path(path)) as temporary_path:
            self._image_format.write(str(temporary_path), graph)
