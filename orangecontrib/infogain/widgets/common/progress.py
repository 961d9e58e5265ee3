"""Progress display and error handling for background jobs."""

import sys
import traceback
from collections.abc import Callable, Sequence

from AnyQt.QtCore import QElapsedTimer
from AnyQt.QtWidgets import QGridLayout, QProgressBar, QWidget
from Orange.widgets.widget import OWWidget

from ...core.errors import DataError
from ...core.runtime.kernels import is_compiling
from .controls import create_button, create_plain_label
from .jobs import BackgroundJob

_COMPILING_TEXT = "Getting ready. This is slow only the first time after installing."


class ProgressRow(QWidget):
    """Status text, progress bar and Cancel button for the first running job in `jobs`.

    They appear after `_SHOW_DELAY_MS`. A "Run again" button can be shown after cancellation.
    """

    _SHOW_DELAY_MS = 300

    def __init__(
        self,
        jobs: Sequence[BackgroundJob],
        on_cancel: Callable[[], object],
        on_rerun: Callable[[], object],
    ) -> None:
        super().__init__()
        self._jobs = jobs
        self._elapsed_timer = QElapsedTimer()
        self.status_label = create_plain_label()
        self.progress_bar = QProgressBar(textVisible=False)
        self.cancel_button = create_button("Cancel", "", on_cancel)
        self.rerun_button = create_button("Run again", "", on_rerun)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.status_label, 0, 0, 1, 2)
        layout.addWidget(self.progress_bar, 1, 0)
        layout.addWidget(self.cancel_button, 1, 1)
        layout.addWidget(self.rerun_button, 2, 0, 1, 2)
        self.set_rerun_visible(False)
        self._update_progress()
        for job in jobs:
            job.state_changed.connect(self._update_progress)

    def set_rerun_visible(self, is_visible: bool) -> None:
        """Show or hide the "Run again" button."""
        self.rerun_button.setVisible(is_visible)

    def _update_progress(self) -> None:
        task_state = next((job.task_state for job in self._jobs if job.is_running), None)
        if task_state is None:
            self._elapsed_timer.invalidate()
        elif not self._elapsed_timer.isValid():
            self._elapsed_timer.start()
        is_visible = task_state is not None and self._elapsed_timer.elapsed() > self._SHOW_DELAY_MS
        for widget in (self.status_label, self.progress_bar, self.cancel_button):
            widget.setVisible(is_visible)
        if task_state is not None:
            self.set_rerun_visible(False)
            self.status_label.setText(_COMPILING_TEXT if is_compiling() else task_state.status_text)
            self.progress_bar.setValue(round(100 * task_state.completed_fraction))


def update_busy_state(widget: OWWidget, *jobs: BackgroundJob) -> None:
    """Mark `widget` as invalidated while any of `jobs` runs, and show the first job's progress.

    The canvas defers the delivery of an invalidated widget's outputs.
    """
    is_busy = any(job.is_running for job in jobs)
    if is_busy != widget.isInvalidated():
        widget.setInvalidated(is_busy)
        if is_busy:
            widget.progressBarInit()
        else:
            widget.progressBarFinished()
    if is_busy:
        widget.progressBarSet(round(100 * jobs[0].task_state.completed_fraction))


def handle_task_error(
    self: OWWidget,
    error: BaseException,
    on_user_error: Callable[[str], object],
    on_internal_error: Callable[[str], object],
) -> None:
    """Convert a task's exception to a message and pass it to one of two callbacks.

    Parameters
    ----------
    self : OWWidget
        The widget. Orange's error report finds it as a local named `self` in the traceback.
    error : BaseException
        The exception that the task raised.
    on_user_error : callable
        Receives the message for a `DataError` or `MemoryError`, which the user can fix.
    on_internal_error : callable
        Receives the message for any other exception, which also goes to Orange's error report.
    """
    _clear_sensitive_frames(error)
    try:
        raise error  # Adds this frame, and so `self`, to the traceback.
    except DataError:
        on_user_error(str(error))
    except MemoryError:
        on_user_error("There is not enough memory. Use fewer rows (Data Sampler) or fewer columns.")
    except Exception:
        on_internal_error(f"The work failed, by a fault in this add-on ({type(error).__name__}).")
        sys.excepthook(*sys.exc_info())


def _clear_sensitive_frames(error: BaseException) -> None:
    """Clear the locals in the traceback of `error` if it passes through a `sources` package.

    They may hold a password, and Orange's error report lists those of the innermost frame.
    """
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    if any(".sources." in frame.f_globals.get("__name__", "") for frame in frames):
        traceback.clear_frames(error.__traceback__)
