"""Keeps BLAS on one thread while small matrices are factorized.

Its worker threads spin while they wait. Beside our own threads or another process, that makes
such a factorization a hundred times slower.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

import scipy.linalg  # noqa: F401  (its own BLAS must be loaded before the controller is created)
from threadpoolctl import ThreadpoolController

_get_controller = cache(ThreadpoolController)
_lock = Lock()
_limits = ExitStack()
_user_count = 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is process-wide, so the last thread to leave lifts it."""
    global _user_count
    with _lock:
        if not _user_count:
            _limits.enter_context(_get_controller().limit(limits=1, user_api="blas"))
        _user_count += 1
    try:
        yield
    finally:
        with _lock:
            _user_count -= 1
            if not _user_count:
                _limits.close()
