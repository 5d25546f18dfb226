"""Time `snakemake simulations` against a plain loop over the same fits, on the same cores.

The methods are trivial, so that the workflow's overhead is as large a part of the time as it can be. The loop generates
each data set once, fits the methods, and computes only the test error.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import yaml

from designpriors import make_regression_data

CORE_COUNT = 2
ESTIMATORS = ("sklearn.dummy.DummyRegressor", "sklearn.linear_model.LinearRegression", "sklearn.linear_model.Ridge")
GRID = {"correlation": [index / 10 for index in range(10)], "snr": [index / 2 for index in range(1, 11)]}
REPLICATE_COUNT = 200


class DataSize(NamedTuple):
    """The shape of a data set."""

    train_rows: int
    test_rows: int
    feature_count: int


SIZES = (DataSize(100, 1000, 20), DataSize(30, 30, 5))


class SimulationRow(NamedTuple):
    """A row of simulation.csv."""

    data: str
    workflow_seconds: float
    loop_seconds: float
    limit_seconds: float
    """The target: twice the loop's time, plus 30 s."""


def run_benchmark(seed: int, quick: bool) -> Iterator[SimulationRow]:
    """Yield a row for each size of data set, or nothing if `quick`."""
    for size in () if quick else SIZES:
        workflow_seconds = time_workflow(size, seed)
        loop_seconds = time_loop(size, seed)
        description = f"{size.train_rows} + {size.test_rows:,} rows × {size.feature_count}"
        yield SimulationRow(description, workflow_seconds, loop_seconds, 2 * loop_seconds + 30)


def time_workflow(size: DataSize, seed: int) -> float:
    """Return the wall time from an empty directory to the tables, the figures and the page."""
    study = {
        "params": {"n_features": size.feature_count},
        "grid": GRID,
        "rows": {"train": size.train_rows, "test": size.test_rows},
        "replicates": REPLICATE_COUNT,
    }
    methods = [{"label": name, "estimator": name} for name in ESTIMATORS]
    with TemporaryDirectory() as directory:
        config_path = Path(directory, "config.yaml")
        config_path.write_text(yaml.safe_dump({"seed": seed, "methods": methods, "simulations": {"trivial": study}}))
        command = [Path(sys.executable).with_name("designpriors"), "run", "simulations", f"--cores={CORE_COUNT}"]
        start_time = time.perf_counter()
        subprocess.run([*command, "--configfile", config_path], cwd=directory, check=True, capture_output=True)
        return time.perf_counter() - start_time


def time_loop(size: DataSize, seed: int) -> float:
    """Return the wall time of a pool of forked processes, which need import nothing."""
    estimator_classes = list(map(resolve_name, ESTIMATORS))
    tasks = [(estimator_classes, size, *point, seed) for point in product(*GRID.values())]
    start_time = time.perf_counter()
    with get_context("fork").Pool(CORE_COUNT) as pool:
        pool.starmap(fit_grid_point, tasks, chunksize=1)
    return time.perf_counter() - start_time


def fit_grid_point(
    estimator_classes: list[type], size: DataSize, correlation: float, snr: float, seed: int
) -> list[float]:
    """Return the test error of each estimator in each replicate."""
    errors = []
    for replicate in range(REPLICATE_COUNT):
        X, y, *_ = make_regression_data(
            size.train_rows + size.test_rows,
            size.feature_count,
            correlation=correlation,
            snr=snr,
            random_state=seed + replicate,
        )
        for estimator_class in estimator_classes:
            model = estimator_class().fit(X[: size.train_rows], y[: size.train_rows])
            errors.append(np.mean((y[size.train_rows :] - model.predict(X[size.train_rows :])) ** 2))
    return errors
