"""Execution of widget tasks outside the GUI thread."""

import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from AnyQt.QtCore import QObject, QTimer, pyqtSignal

from ...core.runtime.parallel import ProgressCallback

_POLL_INTERVAL_MS = 10
#: While a task runs Python code, the GUI thread waits this long for the GIL after every Qt call.
#: At Python's default of 5 ms, one repaint would take a second.
_SWITCH_INTERVAL_SECONDS = 0.0001


class TaskCancelledError(Exception):
    """Raised inside a canceled task to terminate it."""


class TaskState:
    """The argument of a task: its progress, cancellation flag and partial results.

    An instance is a `ProgressCallback`. Calling it records the completed fraction, or raises
    `TaskCancelledError` if the task has been canceled.
    """

    def __init__(self) -> None:
        self.completed_fraction = 0.0
        self.status_text = ""
        self.is_cancelled = False
        self.partial_results: list[Any] = []

    def __call__(self, completed_fraction: float) -> None:
        if self.is_cancelled:
            raise TaskCancelledError
        self.completed_fraction = max(self.completed_fraction, completed_fraction)

    def start_stage(self, status_text: str) -> None:
        """Check for cancellation, then set `status_text` and reset the progress to 0."""
        self(0)
        self.completed_fraction = 0.0
        self.status_text = status_text

    def publish_partial_result(self, partial_result: object) -> None:
        """Queue `partial_result` for delivery on the GUI thread."""
        self.partial_results.append(partial_result)


type Task = Callable[[TaskState], Any]


class _TaskRunner:
    """Runs tasks, and lowers `sys.setswitchinterval` to 0.1 ms while any task is running."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._n_running = 0
        self._original_interval = 0.0

    def run_task(self, task: Task, task_state: TaskState) -> Any:
        """Run `task` on the calling thread and return its result."""
        with self._lock:
            if not self._n_running:
                self._original_interval = sys.getswitchinterval()
                sys.setswitchinterval(_SWITCH_INTERVAL_SECONDS)
            self._n_running += 1
        try:
            return task(task_state)
        finally:
            with self._lock:
                self._n_running -= 1
                if not self._n_running:
                    sys.setswitchinterval(self._original_interval)


_task_runner = _TaskRunner()


class _ActiveTask(NamedTuple):
    """The future and the callbacks of a job's current task."""

    future: Future[Any]
    on_done: Callable[[Any], None]
    on_partial_result: Callable[[Any], None]


class ForwardingTaskState(TaskState):
    """A task state that reports to `progress`, which cancels the task by raising."""

    def __init__(self, progress: ProgressCallback) -> None:
        super().__init__()
        self._progress = progress

    def __call__(self, completed_fraction: float) -> None:
        self._progress(completed_fraction)


class BackgroundJob(QObject):
    """Runs one task at a time. Starting a task cancels the previous one and discards its results.

    Orange's `ConcurrentWidgetMixin` would queue the new task behind the old one, and closing the
    widget would block too: for seconds, if the old task is compiling a kernel. So each task has
    its own thread, which accesses no Qt object, and the GUI thread polls for its results.

    Parameters
    ----------
    parent : QObject
        The Qt parent.
    on_failure : callable
        Called on the GUI thread with the exception that a task raised.
    """

    state_changed = pyqtSignal()  # on start, on every poll, and on completion or cancellation

    def __init__(self, parent: QObject, on_failure: Callable[[BaseException], None]) -> None:
        super().__init__(parent)
        self.task_state = TaskState()
        self._on_failure = on_failure
        self._active_task: _ActiveTask | None = None
        self._poll_timer = QTimer(self, interval=_POLL_INTERVAL_MS, timeout=self._poll_task)

    @property
    def is_running(self) -> bool:
        return self._active_task is not None

    def start_task(
        self,
        task: Task,
        on_done: Callable[[Any], None],
        on_partial_result: Callable[[Any], None] | None = None,
    ) -> None:
        """Cancel the current task and run `task` on a new thread.

        Parameters
        ----------
        task : callable
            Called with a `TaskState`.
        on_done : callable
            Called on the GUI thread with the task's return value.
        on_partial_result : callable, optional
            Called on the GUI thread with each partial result. Defaults to `on_done`.
        """
        self.task_state.is_cancelled = True
        self.task_state = TaskState()
        executor = ThreadPoolExecutor(1, thread_name_prefix="infogain-job")
        self._active_task = _ActiveTask(
            future=executor.submit(_task_runner.run_task, task, self.task_state),
            on_done=on_done,
            on_partial_result=on_partial_result or on_done,
        )
        executor.shutdown(wait=False)
        self._poll_timer.start()
        self.state_changed.emit()

    def cancel(self) -> None:
        """Cancel the current task, if any, without waiting for its thread to exit."""
        self.task_state.is_cancelled = True
        self._active_task = None
        self._poll_timer.stop()
        self.state_changed.emit()

    def _poll_task(self) -> None:
        task = self._active_task
        if task is None:
            return
        is_done = task.future.done()
        # A callback may cancel or replace the active task.
        while self._active_task is task and self.task_state.partial_results:
            task.on_partial_result(self.task_state.partial_results.pop(0))
        if self._active_task is task and is_done:
            self._active_task = None
            self._poll_timer.stop()
            if error := task.future.exception():
                self._on_failure(error)
            else:
                task.on_done(task.future.result())
        self.state_changed.emit()
