"""Compare the path solver with the paper's augmented Lagrangian, by time and objective, in scenarios (a) to (d)."""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple, TypedDict

import numpy as np
from support.copula_oracle import Oracle, make_scenario_data

from benchmarks.timing import measure_best_ms
from designpriors import copula_path


class PathSettings(TypedDict, total=False):
    """The arguments of `copula_path` in which the paper differs from the defaults."""

    shrinkage: float
    noise_variance: float


SCENARIOS = ("a", "b", "c", "d")
COPULA_BY_PRIOR = {"LGC": "gauss", "LTC": "t"}
SETTINGS_BY_NAME = {"default": PathSettings(), "paper's": PathSettings(shrinkage=0.001, noise_variance=0.5)}
REPLICATE_COUNT = 5
TARGET_RATIO = 50
_RELATIVE_OBJECTIVE_TOLERANCE = 1e-8


class PaperMethodRow(NamedTuple):
    """A row of paper.csv, with the median times over the replicates.

    `no_worse` is the fraction of the rates at which the path solver's objective does not exceed the peer's.
    """

    work: str
    size: str
    ours_ms: float
    peer: str
    peer_ms: float
    target: float
    no_worse: float
    note: str


class _SolverComparison(NamedTuple):
    """Both solvers' results on one data set. The arrays have an element for each rate."""

    library_ms: float
    peer_ms: float
    relative_objective_gaps: np.ndarray
    peer_kkt_violations: np.ndarray


def run_benchmark(seed: int, quick: bool) -> Iterator[PaperMethodRow]:
    """Yield a row for each scenario, prior and choice of settings. `quick` runs one replicate of each."""
    replicate_count = 1 if quick else REPLICATE_COUNT
    for scenario, prior, settings_name in product(SCENARIOS, COPULA_BY_PRIOR, SETTINGS_BY_NAME):
        comparisons = []
        for replicate in range(replicate_count):
            X, y = make_scenario_data(scenario, [seed, replicate, ord(scenario)])
            comparisons.append(_compare_solvers(X, y, COPULA_BY_PRIOR[prior], SETTINGS_BY_NAME[settings_name]))
        gaps = np.concatenate([comparison.relative_objective_gaps for comparison in comparisons])
        violations = np.concatenate([comparison.peer_kkt_violations for comparison in comparisons])
        yield PaperMethodRow(
            work=f"{prior} path, {settings_name} settings",
            size=f"scenario ({scenario})",
            ours_ms=float(np.median([comparison.library_ms for comparison in comparisons])),
            peer="the paper's method",
            peer_ms=float(np.median([comparison.peer_ms for comparison in comparisons])),
            target=TARGET_RATIO,
            no_worse=float(np.mean(gaps < _RELATIVE_OBJECTIVE_TOLERANCE)),
            note=f"peer's KKT: median {np.median(violations):.0e}, largest {violations.max():.0e}",
        )


def _compare_solvers(X: np.ndarray, y: np.ndarray, copula: str, settings: PathSettings) -> _SolverComparison:
    """Time both solvers, and evaluate their solutions at the same rates with the independent `Oracle`."""
    fit_path = partial(copula_path, X, y, copula=copula, **settings)
    fit_peer_path = partial(fit_path, solver="augmented_lagrangian")
    path = fit_path()
    with warnings.catch_warnings(action="ignore"):
        peer_oracle = Oracle(X, y, fit_peer_path(path.rates), copula)
        library_ms = measure_best_ms(fit_path)
        peer_ms = measure_best_ms(fit_peer_path)
    return _SolverComparison(
        library_ms=library_ms,
        peer_ms=peer_ms,
        relative_objective_gaps=Oracle(X, y, path, copula).compute_objectives() / peer_oracle.compute_objectives() - 1,
        peer_kkt_violations=peer_oracle.compute_violations(),
    )
