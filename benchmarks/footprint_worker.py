"""Make one measurement for `benchmarks.footprint`, and print it.

    python -m benchmarks.footprint_worker start-up TASK
    python -m benchmarks.footprint_worker growth TASK ROW_COUNT FEATURE_COUNT SEED

The imports of the library are lazy, so that the start-up time includes them and the memory is that of one task.
"""

import importlib
import json
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
lazy from support.copula_oracle import make_correlated_data

lazy import designpriors
lazy from designpriors.likelihoods.censoring import make_survival_array

_CORRELATION = 0.95
_NONLINEAR_CORRELATION = 0.5
_BINARY_TASK_PREFIXES = ("Logistic", "Jeffreys")


def _fit_poisson(X: np.ndarray, y: np.ndarray) -> object:
    counts = (y - y.min()).round()
    return designpriors.CopulaPoissonRegressorCV().fit(X, counts)


def _fit_three_classes(X: np.ndarray, y: np.ndarray) -> object:
    tertiles = y.argsort().argsort() * 3 // len(y)
    return designpriors.CopulaClassifierCV().fit(X, tertiles)


def _fit_cox(X: np.ndarray, y: np.ndarray) -> object:
    response = make_survival_array(event=X[:, -1] < 1, time=y - y.min() + 1)
    return designpriors.CopulaCoxRegressorCV().fit(X, response)


def _estimate_jeffreys_evidence(X: np.ndarray, y: np.ndarray) -> object:
    columns = {f"x{index}": column for index, column in enumerate(X.T)}
    return designpriors.jeffreys_glm("y ~ .", columns | {"y": y}).log_evidence


def _fit_nonlinear_regressor(X: np.ndarray, y: np.ndarray) -> object:
    return designpriors.BayesianCopulaRegressor(nonlinear=True, progress=False).fit(X, y)


def _fit_nonlinear_classifier(X: np.ndarray, y: np.ndarray) -> object:
    return designpriors.BayesianCopulaClassifier(nonlinear=True, progress=False).fit(X, y)


FIT_BY_TASK: dict[str, Callable[[np.ndarray, np.ndarray], object]] = {
    "LGC path": lambda X, y: designpriors.copula_path(X, y),
    "LTC path": lambda X, y: designpriors.copula_path(X, y, copula="t"),
    "Logistic LGC path": lambda X, y: designpriors.copula_path(X, y, family="binomial"),
    "Logistic LGC, 10-fold CV": lambda X, y: designpriors.CopulaClassifierCV().fit(X, y),
    "Poisson LGC, 10-fold CV": _fit_poisson,
    "Three classes, LGC, 10-fold CV": _fit_three_classes,
    "Cox LGC, 10-fold CV": _fit_cox,
    "Copula posterior": lambda X, y: designpriors.BayesianCopulaRegressor(progress=False).fit(X, y),
    "Logistic copula posterior": lambda X, y: designpriors.BayesianCopulaClassifier(progress=False).fit(X, y),
    "Nonlinear posterior": _fit_nonlinear_regressor,
    "Logistic nonlinear posterior": _fit_nonlinear_classifier,
    "Jeffreys mode": lambda X, y: designpriors.JeffreysClassifier(estimate="mode").fit(X, y),
    "Jeffreys posterior": lambda X, y: designpriors.JeffreysClassifier().fit(X, y),
    "Jeffreys evidence": _estimate_jeffreys_evidence,
}
"""Each function takes X and y, which is binary if the task starts with "Logistic" or "Jeffreys", and else numeric."""


class ResourceUsage(NamedTuple):
    """The cost of one fit. The resident memory is that of the whole process."""

    seconds: float
    peak_allocated_bytes: int
    peak_resident_kilobytes: int
    has_warnings: bool


def time_first_fit(task: str) -> float:
    """Return the seconds to import designpriors and fit a small binary data set, once scikit-learn is imported."""
    importlib.import_module("sklearn.linear_model")
    X = np.random.default_rng(0).normal(size=(100, 2))
    y = (X[:, 0] + np.random.default_rng(1).normal(size=100) > 0).astype(float)
    start_time = time.perf_counter()
    FIT_BY_TASK[task](X, y)
    return time.perf_counter() - start_time


def measure_resource_usage(task: str, row_count: int, feature_count: int, seed: int) -> ResourceUsage:
    """Measure one fit to simulated data, without the loading of compiled code."""
    is_binary = task.startswith(_BINARY_TASK_PREFIXES)
    if "nonlinear" in task.lower():
        X, y = _make_nonlinear_data(row_count, feature_count, seed, is_binary)
    else:
        X, y = make_correlated_data(row_count, feature_count, _CORRELATION, seed, logistic=is_binary)
    fit = FIT_BY_TASK[task]
    fit(X[:200, :3].copy(), y[:200])  # Load the compiled code.

    tracemalloc.start()
    start_time = time.perf_counter()
    with warnings.catch_warnings(record=True, action="always") as caught_warnings:
        fit(X, y)
    seconds = time.perf_counter() - start_time
    _, peak_allocated_bytes = tracemalloc.get_traced_memory()
    return ResourceUsage(
        seconds=seconds,
        peak_allocated_bytes=peak_allocated_bytes,
        peak_resident_kilobytes=_read_peak_resident_kilobytes(),
        has_warnings=bool(caught_warnings),
    )


def _make_nonlinear_data(
    row_count: int, feature_count: int, seed: int, is_binary: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return X and y with linear, additive and interaction effects, so that the sampler needs every kind of term."""
    X, linear_y = make_correlated_data(row_count, feature_count, _NONLINEAR_CORRELATION, seed)
    y = linear_y + np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2
    return X, (y > 0).astype(float) if is_binary else y


def _read_peak_resident_kilobytes() -> int:
    """Read Linux's VmHWM. `resource.getrusage` would report the parent process's peak."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0])


def main() -> None:
    """Print the measurement that the command line names, as JSON."""
    match sys.argv[1:]:
        case ["start-up", task]:
            print(time_first_fit(task))
        case ["growth", task, row_count, feature_count, seed]:
            usage = measure_resource_usage(task, int(row_count), int(feature_count), int(seed))
            print(json.dumps(usage._asdict()))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
