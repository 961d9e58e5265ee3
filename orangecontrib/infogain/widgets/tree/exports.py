"""The tree widget's Export menu."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from AnyQt.QtWidgets import QAction, QFileDialog

from ...contacts.messages import ContactTerms
from ...core.runtime.parallel import ProgressCallback
from ...explain.solution import Document, build_tree_solution
from ...export.workbook import to_xlsx
from ...formatting.values import format_count, quote_name
from ...sources.source import Source
from ...tree.segments import build_segments_table
from ..common.exports import ExportButton, MenuGroup
from ..common.jobs import TaskState
from .exercise_dialog import ExerciseExport, TaskRunner
from .report import build_tree_report
from .result import TreeResult


class _FileExport(NamedTuple):
    """A menu entry that writes `render(result)` to a file."""

    caption: str
    file_filter: str
    default_file_name: str
    render: Callable[[TreeResult], str | bytes]
    group: MenuGroup = MenuGroup.GENERAL


def _render_segments_workbook(result: TreeResult) -> bytes:
    extractor = result.model.rule_extractor
    is_ascending = result.segments.is_ascending
    return to_xlsx(
        build_segments_table(extractor, result.target_class, result.recurrence, is_ascending)
    )


def _render_dot(result: TreeResult) -> str:
    model = result.model
    target_class = result.target_class
    return model.to_dot(None if target_class is None else model.target.values[target_class])


def _render_weka_text(result: TreeResult) -> str:
    metrics = result.evaluation.metrics
    if metrics is None or not metrics.is_fair:
        return result.model.to_text()
    return f"{result.model.to_text()}\n\n{metrics.to_text()}"


def _build_solution(result: TreeResult, progress: ProgressCallback) -> Document:
    return build_tree_solution(result.fit_result, result.sample_model, progress)


_FILE_EXPORTS = [
    _FileExport(
        caption="Segments, for a spreadsheet…",
        file_filter="Excel (*.xlsx)",
        default_file_name="segments.xlsx",
        render=_render_segments_workbook,
    ),
    _FileExport(
        caption="Graphviz drawing…",
        file_filter="Graphviz (*.dot)",
        default_file_name="tree.dot",
        render=_render_dot,
        group=MenuGroup.TEACHING,
    ),
    _FileExport(
        caption="Weka text…",
        file_filter="Text (*.txt)",
        default_file_name="tree.txt",
        render=_render_weka_text,
        group=MenuGroup.TEACHING,
    ),
]


class TreeExportMenu:
    """Populates the menu of an `ExportButton` with actions that export the current result.

    Parameters
    ----------
    button : ExportButton
        The button that owns the menu.
    run_task : TaskRunner
        Runs an export in the background.
    show_message : callable
        Displays the message about a finished export.
    get_terms : callable
        Returns the contact terms of the Rows tab.
    is_busy : callable
        Returns whether the result or its checks are being computed, which a report must await.
    """

    def __init__(
        self,
        button: ExportButton,
        *,
        run_task: TaskRunner,
        show_message: Callable[[str], object],
        get_terms: Callable[[], ContactTerms],
        is_busy: Callable[[], bool],
    ) -> None:
        self._button = button
        self._is_busy = is_busy
        self._run_task = run_task
        self._show_message = show_message
        self._result: TreeResult | None = None
        self._source: Source | None = None
        self._report_actions = button.add_report_actions(
            lambda: partial(build_tree_report, self._get_result(), get_terms())
        )
        button.add_solution_actions(lambda: partial(_build_solution, self._get_result()))
        exercise_export = ExerciseExport(button, run_task, show_message)
        button.add_action("Exercises for a class…", exercise_export.open_dialog, MenuGroup.TEACHING)
        for export in _FILE_EXPORTS:
            self._add_file_action(export)
        button.add_sql_actions(lambda: self._get_result().model)
        self._all_rows_action = button.add_action(
            "All rows, scored…", partial(self._write_scores, only_selected=False)
        )
        self._selected_rows_action = button.add_action(
            "Rows of the selected segments…", partial(self._write_scores, only_selected=True)
        )
        button.menu().aboutToShow.connect(self._update_actions)

    def set_result(self, result: TreeResult | None, source: Source | None) -> None:
        """Set the result to export, and the source whose rows can be scored."""
        self._result = result
        self._source = source

    def _add_file_action(self, export: _FileExport) -> QAction:
        create_task = partial(self._create_task, export.render)
        return self._button.add_file_action(
            export.caption, export.file_filter, export.default_file_name, create_task, export.group
        )

    def _get_result(self) -> TreeResult:
        assert self._result is not None  # The menu is visible only when there is a result.
        return self._result

    def _create_task(
        self, render: Callable[[TreeResult], str | bytes]
    ) -> Callable[[TaskState], str | bytes]:
        result = self._get_result()
        return lambda _task_state: render(result)

    def _update_actions(self) -> None:
        result = self._get_result()
        for action in self._button.menu().actions():
            action.setEnabled(not result.is_preliminary)
        for action in self._report_actions:
            action.setEnabled(not result.is_preliminary and not self._is_busy())
        self._all_rows_action.setVisible(self._source is not None)
        self._selected_rows_action.setVisible(
            self._source is not None and bool(result.selected_nodes)
        )

    def _write_scores(self, only_selected: bool) -> None:
        result = self._result
        source = self._source
        path, file_filter = QFileDialog.getSaveFileName(
            self._button, "Write the rows to", "scored.parquet", "Parquet (*.parquet);;CSV (*.csv)"
        )
        if not path or result is None or source is None:
            return
        model = result.model
        leaf_indices = None
        if only_selected:
            leaf_indices = [
                leaf
                for leaf in result.segments.leaf_indices.tolist()
                if not set(result.selected_nodes).isdisjoint(model.tree.get_path(leaf))
            ]
        # The dialog's overwrite confirmation does not cover a path with an appended suffix.
        can_overwrite = bool(Path(path).suffix)
        if not can_overwrite:
            path += ".csv" if "csv" in file_filter else ".parquet"

        def write_rows(task_state: TaskState) -> int:
            task_state.start_stage("Writing the rows")
            return model.write_segments(
                source, path, result.segments, leaf_indices, can_overwrite, task_state
            )

        def show_row_count(row_count: int) -> None:
            self._show_message(
                f"Wrote {format_count(row_count, 'row')} to {quote_name(Path(path).name)}."
            )

        self._run_task(write_rows, show_row_count)
