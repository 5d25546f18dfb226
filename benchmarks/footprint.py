"""Measure the start-up time, and how time and peak memory grow with the data.

Each measurement runs `footprint_worker` in a new process.
"""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import ROOT_DIRECTORY
from benchmarks.footprint_worker import ResourceUsage

STARTUP_TASKS = ("Logistic LGC, 10-fold CV", "Logistic copula posterior", "Jeffreys posterior", "Jeffreys evidence")
GROWTH_SERIES = [
    ("LGC path", [(100_000, 50), (1_000_000, 50)]),
    ("LGC path", [(200, 2000), (200, 20_000)]),
    ("LTC path", [(200, 2000), (200, 20_000)]),
    ("Logistic LGC path", [(5000, 50), (50_000, 50)]),
    ("Poisson LGC, 10-fold CV", [(1000, 50), (10_000, 50)]),
    ("Three classes, LGC, 10-fold CV", [(1000, 50), (10_000, 50)]),
    ("Cox LGC, 10-fold CV", [(1000, 50), (10_000, 50)]),
    ("Copula posterior", [(100_000, 50), (1_000_000, 50), (200, 2000), (200, 20_000)]),
    ("Logistic copula posterior", [(1000, 50), (10_000, 50)]),
    ("Jeffreys mode", [(100_000, 20), (1_000_000, 20)]),
    ("Jeffreys posterior", [(1000, 8), (10_000, 8)]),
    ("Jeffreys evidence", [(1000, 3), (10_000, 3)]),
]
"""Each task with the shapes of X at which it is measured."""

NONLINEAR_SERIES = [
    ("Nonlinear posterior", [(10_000, 50), (100_000, 50)]),
    ("Logistic nonlinear posterior", [(10_000, 50), (100_000, 50)]),
]

_CACHED_RUN_COUNT = 3


class StartupRow(NamedTuple):
    """A row of start-up.csv: the time to a first result with an empty numba cache, and the median with a full one."""

    work: str
    first_process_s: float
    later_process_s: float


class GrowthRow(NamedTuple):
    """A row of growth.csv or nonlinear.csv. The peaks are the fit's allocation and the process's resident memory."""

    work: str
    size: str
    seconds: float
    allocated_mb: float
    process_mb: float


def run_startup_benchmark(seed: int, quick: bool) -> Iterator[StartupRow]:
    """Yield a row for each task. The data are fixed and small, so `seed` and `quick` have no effect."""
    for task in STARTUP_TASKS:
        with TemporaryDirectory() as cache_directory:
            first_seconds, *cached_seconds = [
                float(_run_worker(["start-up", task], NUMBA_CACHE_DIR=cache_directory))
                for _ in range(1 + _CACHED_RUN_COUNT)
            ]
        yield StartupRow(work=task, first_process_s=first_seconds, later_process_s=statistics.median(cached_seconds))


def run_growth_benchmark(seed: int, quick: bool) -> Iterator[GrowthRow]:
    """Yield a row for each task and shape. `quick` runs only the first series."""
    return _measure_series(GROWTH_SERIES[:1] if quick else GROWTH_SERIES, seed)


def run_nonlinear_benchmark(seed: int, quick: bool) -> Iterator[GrowthRow]:
    """Yield a row for each response and shape, with `nonlinear=True`. `quick` runs only the smallest shape."""
    return _measure_series([(task, shapes[:1] if quick else shapes) for task, shapes in NONLINEAR_SERIES], seed)


def _measure_series(series: list[tuple[str, list[tuple[int, int]]]], seed: int) -> Iterator[GrowthRow]:
    for task, shapes in series:
        for row_count, feature_count in shapes:
            output = _run_worker(["growth", task, str(row_count), str(feature_count), str(seed)])
            usage = ResourceUsage(**json.loads(output))
            yield GrowthRow(
                work=f"{task} (missed its accuracy)" if usage.has_warnings else task,
                size=f"{row_count:,} × {feature_count:,}",
                seconds=usage.seconds,
                allocated_mb=usage.peak_allocated_bytes / 1e6,
                process_mb=usage.peak_resident_kilobytes / 1e3,
            )


def _run_worker(arguments: list[str], **environment: str) -> str:
    """Run `footprint_worker` with additional `environment` variables, and return its standard output."""
    command = [sys.executable, "-m", "benchmarks.footprint_worker", *arguments]
    return subprocess.check_output(command, cwd=ROOT_DIRECTORY, env=os.environ | environment, text=True)
