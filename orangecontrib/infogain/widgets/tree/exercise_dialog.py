"""The dialog and the background task that export exercises for students."""

from collections.abc import Callable
from typing import Any

from AnyQt.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QMessageBox,
    QSpinBox,
    QWidget,
)

from ...exercises.writer import (
    MAX_EXERCISES,
    STUDENT_DIRECTORY,
    TEACHER_DIRECTORY,
    ExercisesExistError,
    write_exercises,
)
from ...formatting.values import format_count, quote_name
from ..common.controls import create_plain_label, format_tooltip
from ..common.jobs import Task, TaskState
from ..common.pdf import render_pdf

#: Runs a task in the background, and passes its result to a callback.
type TaskRunner = Callable[[Task, Callable[[Any], None]], None]


class ExercisesDialog(QDialog):
    """A dialog for the number of exercises and the random seed."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, windowTitle="Exercises for a class")
        self.exercise_count_spin = QSpinBox(minimum=1, maximum=MAX_EXERCISES, value=25)
        seed_tooltip = "The same seed gives the same tables again, and another gives others."
        self.seed_spin = QSpinBox(maximum=10**9, value=1, toolTip=format_tooltip(seed_tooltip))
        buttons = QDialogButtonBox(
            QDialogButtonBox.Cancel, accepted=self.accept, rejected=self.reject
        )
        buttons.addButton("Choose a folder…", QDialogButtonBox.AcceptRole)
        form = QFormLayout(self)
        form.addRow(
            create_plain_label("Each student gets a different small table to work by hand.")
        )
        form.addRow("Students", self.exercise_count_spin)
        form.addRow("Seed", self.seed_spin)
        form.addRow(buttons)


class ExerciseExport:
    """Prompts for the exercise options and writes the files in a background task."""

    def __init__(
        self, parent: QWidget, run_task: TaskRunner, show_message: Callable[[str], object]
    ) -> None:
        self._parent = parent
        self._run_task = run_task
        self._show_message = show_message

    def open_dialog(self) -> None:
        """Prompt for the count, the seed and the output directory, then start the export."""
        dialog = ExercisesDialog(self._parent)
        if dialog.exec():
            directory = QFileDialog.getExistingDirectory(self._parent, "Write the exercises in")
            if directory:
                n_exercises = dialog.exercise_count_spin.value()
                seed = dialog.seed_spin.value()
                self._start_export(n_exercises, directory, seed, overwrite=False)
        dialog.deleteLater()

    def _start_export(self, n_exercises: int, directory: str, seed: int, overwrite: bool) -> None:
        def write_files(task_state: TaskState) -> bool:
            task_state.start_stage("Writing the exercises")
            try:
                write_exercises(n_exercises, directory, seed, render_pdf, overwrite, task_state)
            except ExercisesExistError:
                return False
            return True

        def on_done(is_written: bool) -> None:
            prompt = "That folder holds exercises. Replace them?"
            if is_written:
                self._show_message(
                    f"Wrote {format_count(n_exercises, 'exercise')}. "
                    f"Hand out {quote_name(STUDENT_DIRECTORY)}; "
                    f"the solutions and answers are in {quote_name(TEACHER_DIRECTORY)}."
                )
            elif QMessageBox.question(self._parent, "Exercises", prompt) == QMessageBox.Yes:
                self._start_export(n_exercises, directory, seed, overwrite=True)

        self._run_task(write_files, on_done)
