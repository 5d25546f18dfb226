"""Time copula paths and cross-validation on many rows, against each peer's lasso at its default settings."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from support.copula_oracle import make_correlated_data

from benchmarks import PEER_SCRIPT_DIRECTORY
from benchmarks.cv_glmnet import RSCRIPT, write_arrays
from benchmarks.timing import REPEAT_SECONDS, measure_best_ms
from designpriors import CopulaRegressorCV, copula_path

SHAPES = [(100_000, 50), (10_000, 500)]
CORRELATIONS = (0, 0.5, 0.95)
TARGET_RATIO_BY_TASK = {"LGC path": 1, "LGC 10-fold CV": 2}
"""The tasks, in the order in which a peer's script prints their times."""

PEER_TIMEOUT_SECONDS = 10
"""A peer that exceeds this is not the fastest. Its unfinished tasks have no row."""

_PYTHON_SCRIPT = str(PEER_SCRIPT_DIRECTORY / "lasso.py")
COMMAND_BY_PEER = {
    "glmnet": [RSCRIPT, str(PEER_SCRIPT_DIRECTORY / "lasso.R")],
    "adelie": [os.environ.get("BENCH_ADELIE_PYTHON", sys.executable), _PYTHON_SCRIPT, "adelie"],
    "scikit-learn": [sys.executable, _PYTHON_SCRIPT, "scikit-learn"],
    "LARS": [sys.executable, _PYTHON_SCRIPT, "LARS"],
}


class LargeDataRow(NamedTuple):
    """A row of large.csv. `target` is the target of `peer_ms / ours_ms`."""

    size: str
    correlation: float
    work: str
    ours_ms: float
    peer: str
    peer_ms: float
    target: float


def run_benchmark(seed: int, quick: bool) -> Iterator[LargeDataRow]:
    """Yield a row for each shape, correlation, peer and task. `quick` runs only the first shape."""
    CopulaRegressorCV().fit(*make_correlated_data(100, 20, 0.5, seed))  # Load the compiled code.
    shapes = SHAPES[:1] if quick else SHAPES
    for (row_count, feature_count), correlation in product(shapes, CORRELATIONS):
        X, y = make_correlated_data(row_count, feature_count, correlation, [seed, row_count, feature_count])
        library_times = [
            measure_best_ms(partial(copula_path, X, y)),
            measure_best_ms(partial(CopulaRegressorCV().fit, X, y)),
        ]
        with TemporaryDirectory() as directory:
            write_arrays(Path(directory), {"X": X, "y": y})
            for peer, command in COMMAND_BY_PEER.items():
                peer_times = _time_peer(command, directory)
                for task, library_ms, peer_ms in zip(TARGET_RATIO_BY_TASK, library_times, peer_times, strict=False):
                    yield LargeDataRow(
                        size=f"{row_count:,} × {feature_count:,}",
                        correlation=correlation,
                        work=task,
                        ours_ms=library_ms,
                        peer=peer,
                        peer_ms=peer_ms,
                        target=TARGET_RATIO_BY_TASK[task],
                    )


def _time_peer(command: list[str], data_directory: str) -> list[float]:
    """Run a peer's script, and return the milliseconds of each task that it finishes before the timeout."""
    try:
        output = subprocess.check_output([*command, data_directory, str(REPEAT_SECONDS)], timeout=PEER_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        output = error.output or b""
    return [float(token) for token in output.split()]
