"""Multithreaded execution in short chunks, with progress reporting and cancellation."""

import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise

import numpy as np

from .ragged import compute_lengths

#: Receives the completed fraction of a job, from 0 to 1. It cancels the job by raising.
type ProgressCallback = Callable[[float], None]
type _Task = Callable[[ProgressCallback], None]


def count_usable_cpus() -> int:
    """Return the number of CPUs that this process's affinity mask allows."""
    if sys.version_info >= (3, 13):
        return os.process_cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


N_THREADS = min(count_usable_cpus(), 8)
_POLL_INTERVAL_SECONDS = 0.02


@cache
def _get_executor(_process_id: int) -> ThreadPoolExecutor:
    """Return the thread pool of a process.

    A forked child inherits no threads, so its parent's pool would retain queued tasks forever.
    """
    return ThreadPoolExecutor(N_THREADS, thread_name_prefix="infogain")


def ignore_progress(_fraction: float) -> None:
    """Do nothing. This is the default `ProgressCallback`."""


def scale_progress(progress: ProgressCallback, start: float, end: float) -> ProgressCallback:
    """Return a callback that maps a stage's range [0, 1] to [`start`, `end`] of `progress`."""
    return lambda fraction: progress(start + (end - start) * fraction)


def split_range(count: int, chunk_size: int) -> list[tuple[int, int]]:
    """Split `range(count)` into (start, stop) pairs of at most `chunk_size` items."""
    chunk_size = max(chunk_size, 1)
    return [(start, min(start + chunk_size, count)) for start in range(0, count, chunk_size)]


def map_parallel[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    progress: ProgressCallback = ignore_progress,
) -> list[Result]:
    """Apply `function` to `items` in parallel, and return the results in order.

    The calling thread also processes items and never waits for a worker that has not started, so
    calls may nest and one widget's long job cannot block another's. `progress` is called only
    from the calling thread. If several items fail, the error of the lowest index is raised.
    """
    if len(items) == 1:
        progress(0)
        return [function(items[0])]
    queue = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def drain_queue(progress_callback: ProgressCallback) -> None:
        try:
            while True:
                progress_callback(len(results) / max(len(items), 1))
                try:
                    index, item = queue.popleft()
                except IndexError:
                    return
                try:
                    results[index] = function(item)
                except Exception as error:
                    errors[index] = error
                    return
        finally:
            queue.clear()

    executor = _get_executor(os.getpid())
    n_workers = min(N_THREADS, len(items)) - 1
    futures = [executor.submit(drain_queue, ignore_progress) for _ in range(n_workers)]
    try:
        drain_queue(progress)
    finally:
        for future in futures:
            if not future.cancel():
                future.result()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


def split_range_by_cost(costs: np.ndarray, budget: float) -> list[tuple[int, int]]:
    """Split `range(len(costs))` into (start, stop) pairs of total cost about `budget`.

    A pair contains at least one item, even if that item's cost exceeds `budget`.
    """
    cumulative_costs = costs.cumsum(dtype=float)
    if not len(costs) or cumulative_costs[-1] <= budget:
        return split_range(len(costs), len(costs))
    boundaries = compute_lengths(cumulative_costs // budget).nonzero()[0] + 1
    return list(pairwise([0, *boundaries.tolist(), len(costs)]))


class WorkSharingPool:
    """Thread pool for recursive tasks, which submit subtasks while a worker is idle."""

    def __init__(self) -> None:
        self._submitted: deque[tuple[_Task, Future[None]]] = deque()
        # The unfinished tasks, and a token for the thread that calls `run`.
        self._active = {object()}
        self._is_stopped = False

    @property
    def has_idle_worker(self) -> bool:
        """Whether fewer than `N_THREADS` tasks are active."""
        return len(self._active) < N_THREADS

    def submit(self, task: _Task) -> None:
        """Schedule `task`. Its progress callback raises `CancelledError` after `run` exits."""
        self._active.add(task)
        future = _get_executor(os.getpid()).submit(task, self._raise_if_stopped)
        future.add_done_callback(lambda _: self._active.discard(task))
        self._submitted.append((task, future))

    def run(self, task: _Task, progress: ProgressCallback) -> None:
        """Run `task`, then block until every submitted task has finished.

        As in `map_parallel`, the calling thread runs tasks that have not started, so calls may
        nest.
        """
        (caller_token,) = self._active
        try:
            task(progress)
            while self._submitted:
                task, future = self._submitted.popleft()
                if future.cancel():
                    self._active.add(caller_token)
                    task(progress)
                    continue
                self._active.discard(caller_token)
                while wait([future], _POLL_INTERVAL_SECONDS).not_done:
                    progress(0)
                future.result()
        finally:
            self._is_stopped = True

    def _raise_if_stopped(self, _fraction: float) -> None:
        if self._is_stopped:
            raise CancelledError
