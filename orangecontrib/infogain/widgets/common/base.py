"""Base class of the analysis widgets: input data, background jobs, messages and explanation."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any, override

from AnyQt.QtCore import QCoreApplication, QSize
from AnyQt.QtWidgets import QWidget
from Orange.data import Table
from Orange.widgets import gui
from Orange.widgets.settings import Setting
from Orange.widgets.utils.sql import check_sql_input
from Orange.widgets.widget import Input, Msg, Output, OWWidget

from ...data.diagnostics import DataDiagnostics
from ...data.notices import list_leakage_warnings
from ...data.repair_notices import REPAIR_KEYWORDS
from .controls import create_finding_label, create_hbox, create_vbox
from .explanation_panel import ExplanationPanel
from .export_scene import ExportScene
from .exports import AtomicImageWriter, ExportButton
from .input_data import load_table
from .jobs import BackgroundJob, Task
from .notice_bar import NoticeBar
from .options_widget import OptionsWidget, create_workflow_setting
from .output_dispatch import OutputDispatcher, OutputSpec
from .progress import ProgressRow, handle_task_error, update_busy_state
from .results_area import PANEL_WIDTH, ResultsArea
from .table_view import LazyTableView
from .theme import set_placeholder_color


class InfoGainWidget(OptionsWidget, openclass=True):  # type: ignore[call-arg]
    """Base class of a widget that analyzes a table in the background and explains the result.

    Subclasses implement `start_task`, `create_scene` and `build_output_specs`.

    Attributes
    ----------
    input_table : Table or None
        The Data input.
    state : object or None
        The subclass's result; None until one has been computed.
    primary_job : BackgroundJob
        Computes the results that the outputs depend on.
    secondary_job : BackgroundJob
        Computes the results that can be deferred.
    explanation_job : BackgroundJob
        Builds the explanation.
    export_job : BackgroundJob
        Runs exports and large clipboard copies.
    """

    graph_name = "export_scene"
    graph_writers = [AtomicImageWriter(image_format) for image_format in OWWidget.graph_writers]

    settings_version = 3
    auto_commit = Setting(True)
    #: None until the user toggles the calculation, which is then expanded only for small datasets.
    arithmetic_open: bool | None = create_workflow_setting(None)
    target_name = create_workflow_setting("")  # empty unless the user selected a target

    class Inputs:
        data = Input("Data", Table, default=True)

    class Error(OWWidget.Error):
        computation_failed = Msg("{}")

    class Warning(OptionsWidget.Warning):
        task_failed = Msg("{}")
        copy_truncated = Msg(
            "Copied only the first {:,} of {:,} rows. The outputs hold everything."
        )

    class Information(OWWidget.Information):
        info_messages = Msg("{}")
        export_finished = Msg("{}")

    #: Shown while there is no input data.
    placeholder_text = ""
    #: The width of the explanation panel while its calculation is collapsed.
    collapsed_panel_width = PANEL_WIDTH

    def __init__(self) -> None:
        super().__init__()
        set_placeholder_color(self)
        self.input_table: Table | None = None
        self._export_scene: ExportScene | None = None
        self.state: Any = None
        self.primary_job = BackgroundJob(self, partial(self._on_job_failed, self.show_error))
        self.secondary_job = self.create_job()
        self.explanation_job = self.create_job()
        self.export_job = self.create_job()
        self.primary_job.state_changed.connect(self._update_busy_state)
        self.explanation_panel = ExplanationPanel()
        self.summary_label = create_finding_label()
        self.export_button = ExportButton()
        self.export_button.export_requested.connect(self.run_export)
        self.export_button.add_picture_actions(self.save_graph, self.copy_to_clipboard)
        self.notice_bar = NoticeBar()
        self.notice_bar.action_triggered.connect(self._on_notice_action)
        self.explanation_panel.calculation_toggled.connect(
            partial(setattr, self, "arithmetic_open")
        )
        self.progress_row = ProgressRow(
            jobs=(self.export_job, self.primary_job, self.secondary_job),
            on_cancel=self.cancel,
            on_rerun=self.recompute_results,
        )
        self._results_area = ResultsArea(self.placeholder_text, self.collapsed_panel_width)
        self.explanation_panel.calculation_toggled.connect(self._results_area.resize_panel)
        self._output_dispatcher = OutputDispatcher(self, self.create_job())
        self._output_dispatcher.job.state_changed.connect(self._update_busy_state)
        QCoreApplication.instance().aboutToQuit.connect(self._cancel_all_jobs)

    @classmethod
    def migrate_settings(cls, settings: dict[str, Any], version: int | None) -> None:
        if version == 1:
            # Version 1 treated weights as counts, and an integer target of few values as classes.
            settings.update(weights="counts", whole_target="classes")

    def sizeHint(self) -> QSize:
        return QSize(1280, 660)

    # Actions

    def _on_notice_action(self, updates: Mapping[str, Any]) -> None:
        self.assign_settings(updates)
        if not REPAIR_KEYWORDS.isdisjoint(updates):
            self.set_current_table(None)
        self.recompute_results()

    def run_export(self, task: Task, on_done: Callable[[Any], None] = lambda _: None) -> None:
        """Run `task` in the background without canceling an export that is in progress."""
        self.Warning.task_failed.clear()
        job = self.create_job() if self.export_job.is_running else self.export_job
        job.start_task(task, on_done)

    # Layout

    def finish_layout(self, results_view: QWidget) -> None:
        """Complete the control area, and lay out `results_view` under the summary and notices."""
        header = create_hbox(self.summary_label, self.export_button)
        results_pane = create_vbox(header, self.notice_bar, results_view)
        self.notice_bar.notices_changed.connect(self._position_notice_bar)
        gui.rubber(self.controlArea)
        self.controlArea.layout().addWidget(self.progress_row)
        gui.auto_send(self.buttonsArea, self, "auto_commit")
        for view in results_pane.findChildren(LazyTableView):
            view.rows_copied.connect(
                lambda n_copied, n_rows: self.Warning.copy_truncated(
                    n_copied, n_rows, shown=n_copied < n_rows
                )
            )
            view.background_copy_requested.connect(self.run_export)
        self._results_area.set_panes(results_pane, self.explanation_panel)
        self.mainArea.layout().addWidget(self._results_area)
        # By default, Qt limits the initial window size to two thirds of the screen.
        self.resize(self.sizeHint().boundedTo(self.screen().availableSize() - QSize(20, 50)))

    def _position_notice_bar(self) -> None:
        """Put the notices above the summary while they warn that it may rest on a leak."""
        layout = self.notice_bar.parentWidget().layout()
        layout.removeWidget(self.notice_bar)
        index = 0 if list_leakage_warnings(self.notice_bar.notices) else 1
        layout.insertWidget(index, self.notice_bar)

    def show_placeholder(self, text: str) -> None:
        """Show `text` in the main area instead of the results."""
        self._results_area.show_placeholder(text)

    def show_results(self) -> None:
        """Show the results in the main area instead of the placeholder."""
        self._results_area.show_results()

    # Input data

    @Inputs.data
    @check_sql_input
    def set_data(self, data: Table | None) -> None:
        """Handle the Data input. Overriding this would disable Orange's input summary."""
        self.set_table_input(data)

    def set_table_input(self, table: Table | None) -> None:
        """Store the Data input. `update_results` repairs it in the background."""
        self.input_table = table
        self.set_current_table(None)

    def create_loading_task(self) -> Task | None:
        """Return the task that computes `data` from the input, or None if there is no input."""
        if self.input_table is None:
            return None
        return partial(load_table, self.input_table, self.data_options)

    def _on_table_loaded(self, table: Table) -> None:
        self.set_current_table(table)
        self.update_results()

    @override
    def set_current_table(self, data: Table | None) -> None:
        """Set `data`, list its columns in the combo boxes and clear the results."""
        super().set_current_table(data)
        self.clear_results()

    # Background jobs

    def create_job(self) -> BackgroundJob:
        """Create a job that reports a `DataError` as a warning and leaves the results intact."""
        return BackgroundJob(self, partial(self._on_job_failed, self.Warning.task_failed))

    def handleNewSignals(self) -> None:
        self._output_dispatcher.has_new_input = True
        self.update_results()

    def update_results(self) -> None:
        """Bring `state` up to date with the inputs and settings, then show it and send it.

        Every change goes through this method. It reuses the current results, so a change that
        invalidates them calls `clear_results` first, as `recompute_results` does.
        """
        if self.state is None:
            self.clear_results()  # Removes the messages of a failed or canceled task.
        if self.data is None and (loading_task := self.create_loading_task()):
            self.show_placeholder("Working…")
            self.primary_job.start_task(loading_task, self._on_table_loaded)
        else:
            self.start_task()

    @override
    def recompute_results(self) -> None:
        """Discard the current results and compute new ones."""
        self.clear_results()
        self.update_results()

    def start_task(self) -> None:
        """Start the subclass's background task. Only `update_results` calls this."""
        raise NotImplementedError

    def clear_results(self) -> None:
        """Cancel the running tasks, and remove the results and messages."""
        self.state = None
        self._cancel_result_jobs()
        self.progress_row.set_rerun_visible(False)
        for message in (self.Error.computation_failed, *self.Warning.active, self.Information):
            if message is not self.Warning.unknown_setting_value:
                message.clear()
        self.explanation_panel.show_explanation(None)
        self.notice_bar.show_notices([])
        self.show_placeholder(self.placeholder_text if self.data is None else "Working…")

    def cancel(self) -> None:
        """Cancel the running export or, if there is none, the primary and secondary jobs."""
        if self.export_job.is_running:
            self.export_job.cancel()
            return
        if self.primary_job.is_running:
            self._abort_computation("Cancelled. Press Run again to start over.")
        self.secondary_job.cancel()
        self.progress_row.set_rerun_visible(True)

    def show_error(self, message: str) -> None:
        """Discard the results, update the outputs and show `message` as an error."""
        self._abort_computation(message)
        self.Error.computation_failed(message)

    def _on_job_failed(self, on_user_error: Callable[[str], object], error: BaseException) -> None:
        handle_task_error(self, error, on_user_error, self.show_error)

    def _abort_computation(self, message: str) -> None:
        self.clear_results()
        self.show_placeholder(message)
        self.commit.now()

    def _update_busy_state(self) -> None:
        update_busy_state(self, self.primary_job, self._output_dispatcher.job)

    def _cancel_result_jobs(self) -> None:
        for job in (self.primary_job, self.secondary_job, self.explanation_job):
            job.cancel()

    def _cancel_all_jobs(self) -> None:
        self._cancel_result_jobs()
        self.export_job.cancel()
        self._output_dispatcher.close()

    def onDeleteWidget(self) -> None:
        self._cancel_all_jobs()
        super().onDeleteWidget()

    # Messages, outputs and the report

    def show_diagnostics(self, diagnostics: DataDiagnostics, info_messages: list[str]) -> None:
        """Show `info_messages`, then the messages of `diagnostics`, in the status bar.

        Also sets whether the explanation panel's calculation is expanded.
        """
        is_expanded = self.arithmetic_open
        if is_expanded is None:
            is_expanded = diagnostics.dataset.is_small_dataset
        self.explanation_panel.is_calculation_expanded = is_expanded
        self._results_area.resize_panel(is_expanded)

        messages = [text for text in (*info_messages, *diagnostics.info_messages) if text]
        self.Information.info_messages(" ".join(messages), shown=bool(messages))

        self.show_option_warnings(diagnostics)

    @property
    def export_scene(self) -> ExportScene | None:
        """A new scene of the result, for Orange's Save Image action and for the clipboard."""
        self._export_scene = self.create_scene(scale=2)  # Orange keeps no reference to it.
        return self._export_scene

    def create_scene(self, scale: float) -> ExportScene | None:
        """Return a picture of the result, magnified by `scale`, or None if there is no result."""
        raise NotImplementedError

    def build_output_specs(self) -> dict[Output, OutputSpec]:
        """Return the specification of each output that has a value. The others are cleared."""
        raise NotImplementedError

    def send_outputs(self) -> None:
        """Commit immediately after new input, and otherwise as `auto_commit` specifies."""
        if self._output_dispatcher.has_new_input:
            self._output_dispatcher.has_new_input = False
            self.commit.now()
        else:
            self.commit.deferred()

    @gui.deferred
    def commit(self) -> None:
        """Send the outputs that have changed."""
        self._output_dispatcher.send_changed_outputs(self.build_output_specs())

    def report_summary(self, items: dict[str, str], paragraphs: Sequence[str] = ()) -> None:
        """Add the summary, `paragraphs`, notices, `items` and status messages to the report.

        `items` maps each option's caption to its value. Empty values are omitted.
        """
        notice_texts = [notice.text for notice in self.notice_bar.notices]
        warnings = list_leakage_warnings(self.notice_bar.notices)
        texts = (*warnings, self.summary_label.text(), *paragraphs, *notice_texts[len(warnings) :])
        for text in texts:
            self.report_raw(f"<p>{escape(text)}</p>")
        self.report_items([(name, escape(text)) for name, text in items.items() if text])
        for message in (*self.Warning.active, *self.Information.active):
            self.report_paragraph(escape(str(message)).replace("\n", "<br>"))
