"""Timing and progress output for all benchmarks. This module must not import NumPy: see `limit_to_one_thread`."""

import os
import time
from collections.abc import Callable, Iterable

REPEAT_SECONDS = 0.2
"""A timed call is repeated until its runs add up to this duration."""

THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def limit_to_one_thread() -> None:
    """Make BLAS and OpenMP single-threaded, here and in child processes. Call this before NumPy is imported."""
    os.environ.update(dict.fromkeys(THREAD_COUNT_VARIABLES, "1"))


def measure_best_ms(function: Callable[[], object]) -> float:
    """Call `function` repeatedly for REPEAT_SECONDS, and return the shortest wall time in milliseconds."""
    durations: list[float] = []
    while sum(durations) < REPEAT_SECONDS:
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return 1000 * min(durations)


def print_row(values: Iterable[object], float_format: str = ".4g") -> None:
    """Print one result row immediately, with `float_format` applied to its floats."""
    cells = [format(value, float_format) if isinstance(value, float) else value for value in values]
    print(*cells, sep=" | ", flush=True)
