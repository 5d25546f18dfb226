"""Thread pools for fits, and a limit of one BLAS thread during a fit.

The fits make many mid-sized BLAS calls, which threads slow down: NumPy and SciPy each have a pool, and the two compete
for the cores. With one thread, results also do not depend on the number of cores.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock
from typing import Any

import scipy.linalg  # noqa: F401 - so that its BLAS is loaded before the pools are listed
from threadpoolctl import ThreadpoolController
lazy from joblib import effective_n_jobs

ParallelMap = Callable[..., Iterator[Any]]
"""A function with the interface of `map`, which may run the calls concurrently."""

_lock = Lock()
_active_limit = ExitStack()
_active_fit_count = 0


@contextmanager
def open_parallel_map(n_jobs: int | None) -> Iterator[ParallelMap]:
    """Yield a `map` that distributes its calls over `n_jobs` threads. `n_jobs` follows scikit-learn's convention."""
    thread_count = effective_n_jobs(n_jobs)
    with ThreadPoolExecutor(thread_count) as pool:
        yield pool.map if thread_count > 1 else map


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread. The limit is process-wide, so it lasts until the last concurrent block exits."""
    global _active_fit_count
    with _lock:
        if _active_fit_count == 0:
            _active_limit.enter_context(_get_blas_controller().limit(limits=1))
        _active_fit_count += 1
    try:
        yield
    finally:
        with _lock:
            _active_fit_count -= 1
            if _active_fit_count == 0:
                _active_limit.close()


@cache
def _get_blas_controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
