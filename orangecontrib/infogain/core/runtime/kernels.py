"""Kernels: loops that are compiled by numba or, on small inputs, interpreted as plain Python.

Compilation takes seconds, which is longer than interpreting a small table. A kernel allocates no
memory: its caller passes in every buffer. That avoids reference counting in the hot loops and
reduces compilation time.
"""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from . import kernel_cache

#: Up to this `job_size`, interpreting is faster than importing numba.
MAX_SMALL_JOB_SIZE = 1_000
#: Up to this `job_size`, interpreting is faster than compiling.
MAX_INTERPRETED_JOB_SIZE = 200_000
#: A kernel is compiled once its cumulative interpreted time exceeds this.
MAX_INTERPRETED_SECONDS = 0.5

kernel_registry: list["Kernel"] = []
#: Callbacks that take the `compiler` module. They are deferred until numba is imported.
_pending_registrations: list[Callable[[Any], object]] = []
_compile_lock = threading.Lock()
#: The arguments of the calls of `repeat_jobs` that are in progress, on any thread.
_repeat_counts: list[int] = []


def _defer_registration[Function: Callable[..., Any]](function: Function, inline: bool) -> Function:
    _pending_registrations.append(lambda compiler: compiler.register_jitable(function, inline))
    return function


def jitable[Function: Callable[..., Any]](function: Function) -> Function:
    """Make `function` callable from kernels. Other callers run it as plain Python."""
    return _defer_registration(function, inline=False)


def jitable_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jitable`, but always inline `function` into its compiled callers."""
    return _defer_registration(function, inline=True)


def compiled_as[Function: Callable[..., Any]](loop: Function) -> Callable[[Function], Function]:
    """Make the decorated NumPy function callable from kernels, which compile `loop` in its place.

    It is for the few loops over rows that would take most of a kernel's interpreted time.
    """

    def register_function(function: Function) -> Function:
        _pending_registrations.append(lambda compiler: compiler.register_loop(function, loop))
        return function

    return register_function


def jitable_scipy[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function`, of two floats, as the `scipy.special` function of the same name."""
    _pending_registrations.append(lambda compiler: compiler.register_scipy_function(function))
    return function


def _create_integer_cast(type_name: str) -> Callable[[Any], Any]:
    """Return a function that casts an integer to `type_name` in compiled code.

    When interpreted it is the identity, which is much faster than a NumPy cast.
    """

    def cast_integer(value: Any) -> Any:
        return value

    _pending_registrations.append(
        lambda compiler: compiler.register_integer_cast(cast_integer, type_name)
    )
    return cast_integer


#: Cast for an index in a hot loop, so that compiled code skips the negative-index check.
unsigned = _create_integer_cast("uintp")
#: Casts that keep arithmetic in 32 bits, so that it vectorizes.
int32 = _create_integer_cast("int32")
uint32 = _create_integer_cast("uint32")


def prefetch(array: np.ndarray, index: int) -> None:
    """Start loading `array[index]` into the CPU cache. When interpreted, it does nothing."""


_pending_registrations.append(lambda compiler: compiler.register_prefetch(prefetch))


class Kernel:
    """Decorator for a function that is interpreted or compiled, whichever finishes sooner.

    Call the kernel with positional arguments and `job_size=`, the number of elements in the
    entire job, of which this call may process only a chunk.
    """

    _INTERPRET_BUDGET_FACTOR = 1

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._function = function
        self._interpreted_seconds = 0.0
        self._compiled: Any = None
        kernel_registry.append(self)

    def __call__(self, *args: Any, job_size: int) -> Any:
        if self._compiled is None:
            if self._should_interpret(job_size):
                return self._run_interpreted(args)
            self._compile_function(args)
        return self._compiled(*args)

    def _should_interpret(self, job_size: int) -> bool:
        budget_seconds = self._INTERPRET_BUDGET_FACTOR * MAX_INTERPRETED_SECONDS
        total_size = job_size * max(_repeat_counts, default=1)
        if total_size > MAX_INTERPRETED_JOB_SIZE or self._interpreted_seconds > budget_seconds:
            return False
        if job_size <= MAX_SMALL_JOB_SIZE and f"{__package__}.compiler" not in sys.modules:
            return True
        return not kernel_cache.has_kernel(self.name)

    def _run_interpreted(self, args: tuple[Any, ...]) -> Any:
        start_time = time.thread_time()
        with np.errstate(all="ignore"):
            result = self._function(*args)
        self._interpreted_seconds += time.thread_time() - start_time
        return result

    def _compile_function(self, args: tuple[Any, ...]) -> None:
        with _compile_lock:
            if self._compiled is None:
                # Imported lazily: numba would add a third of a second to Orange's startup.
                from . import compiler

                if compiler.is_jit_disabled():
                    self._compiled = lambda *arguments: self._run_interpreted(arguments)
                    return
                while _pending_registrations:
                    register_function = _pending_registrations.pop()
                    register_function(compiler)
                self._compiled = compiler.compile_kernel(self._function, self.name, args)


class LargeKernel(Kernel):
    """A kernel that takes several seconds to compile, and so is interpreted for longer."""

    _INTERPRET_BUDGET_FACTOR = 5


@contextmanager
def repeat_jobs(count: int) -> Iterator[None]:
    """Declare that each job will run `count` times, so that a kernel compiles without delay."""
    _repeat_counts.append(count)
    try:
        yield
    finally:
        _repeat_counts.remove(count)


@contextmanager
def extend_small_jobs(max_job_size: int) -> Iterator[None]:
    """Raise `MAX_SMALL_JOB_SIZE`, for a process that ends before importing numba would pay off."""
    global MAX_SMALL_JOB_SIZE
    previous_size, MAX_SMALL_JOB_SIZE = MAX_SMALL_JOB_SIZE, max_job_size
    try:
        yield
    finally:
        MAX_SMALL_JOB_SIZE = previous_size


def force_compilation() -> None:
    """Compile every kernel on its next call, regardless of `job_size`."""
    global MAX_INTERPRETED_JOB_SIZE
    MAX_INTERPRETED_JOB_SIZE = -1


def is_compiling() -> bool:
    """Whether any thread is compiling a kernel or loading one from the cache."""
    return _compile_lock.locked()
