"""Time the profile table, the posteriors of large and of separated data, and the model search, under Jeffreys's prior.

Run it with `python -m benchmarks clinical`.
"""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.datasets import load_breast_cancer
from support.jeffreys_oracle import make_separated_design

from benchmarks.jeffreys_data import add_intercept, make_table, simulate_logistic_data
from benchmarks.jeffreys_peers import (
    compare_profile_with_logistf,
    compute_firthmodels_limits,
    has_firthmodels,
    load_clinical_datasets,
)
from benchmarks.timing import measure_best_ms
from designpriors import jeffreys_glm, jeffreys_select
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.glm import JeffreysFit
from designpriors.jeffreys.optimization.density import compute_log_density
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.jeffreys.optimization.profile import compute_profile_limits

_CORRELATION = 0.5

# The exact density is timed on a subset of the draws, which these two limits bound.
_MAX_TIMED_DRAWS = 1024
_MAX_TIMED_ROWS_TIMES_DRAWS = 2**25

# The tasks without a peer have a time limit, except on their largest data.
_SEPARATED_TIME_LIMIT_MS = 30_000
_MAX_SEPARATED_ROWS_WITH_LIMIT = 40
_SEARCH_TIME_LIMIT_MS = 60_000
_MIN_SEARCH_ROWS_WITHOUT_LIMIT = 1_000


class ClinicalRow(NamedTuple):
    """A row of clinical.csv.

    `peer_ms` is the peer's time or the time limit, or None if there is neither. `target` is the target of
    `peer_ms / ours_ms`, and `note` describes the accuracy.
    """

    work: str
    size: str
    ours_ms: float
    peer: str
    peer_ms: float | None
    target: float
    note: str


def run_benchmark(seed: int, quick: bool) -> Iterator[ClinicalRow]:
    """Yield a row for each task, data set and peer. `quick` runs the smallest size of each task, and no real data."""
    _load_compiled_code(seed)
    if not quick:
        yield from time_real_datasets()
    for time_task, shapes in SIMULATED_TASKS:
        for row_count, column_count in shapes[:1] if quick else shapes:
            yield from time_task(np.random.default_rng([seed, row_count, column_count]), row_count, column_count)


def _load_compiled_code(seed: int) -> None:
    table = make_table(*simulate_logistic_data(np.random.default_rng(seed), 50, 2, _CORRELATION))
    jeffreys_select("y ~ .", table, search="sample", progress=False)
    separated_table = _simulate_separated_table(np.random.default_rng(seed), 14, 7)
    jeffreys_glm("y ~ .", separated_table, max_draws=2**16).summary()


def _format_size(row_count: int, column_count: int, dataset_name: str = "") -> str:
    size = f"{row_count:,} × {column_count}"
    return f"{dataset_name}, {size}" if dataset_name else size


def _make_time_limit_row(task: str, size: str, library_ms: float, limit_ms: int | None, note: str) -> ClinicalRow:
    """Return a row that has a time limit, or None for no limit, as the peer's time."""
    peer = "no limit" if limit_ms is None else "limit"
    return ClinicalRow(work=task, size=size, ours_ms=library_ms, peer=peer, peer_ms=limit_ms, target=1, note=note)


def time_real_datasets() -> Iterator[ClinicalRow]:
    """Time the profile table of each real data set, and the search among the Pima data's pairwise interactions."""
    X, y = load_breast_cancer(return_X_y=True)
    tables = load_clinical_datasets() | {"wdbc": make_table(X[:, :10], y)}
    for name, table in tables.items():
        yield from _time_profiles(table, name)
        if name == "Pima":
            main_effects = " + ".join(table.columns.drop("y"))
            yield _time_search(table, f"y ~ ({main_effects})**2", "Pima with interactions")


def time_simulated_profiles(rng: np.random.Generator, row_count: int, feature_count: int) -> Iterator[ClinicalRow]:
    """Time the profile table for `feature_count` numeric features and a factor with three levels."""
    table = make_table(*simulate_logistic_data(rng, row_count, feature_count, _CORRELATION))
    yield from _time_profiles(table.assign(site=rng.choice(list("abc"), row_count)))


def _time_profiles(table: pd.DataFrame, dataset_name: str = "") -> Iterator[ClinicalRow]:
    """Time the mode with its profile table. designpriors starts from the same input as each peer."""
    fit = jeffreys_glm("y ~ .", table)
    fit.profile()  # The first call is not timed.
    row_count, coefficient_count = fit.design.X.shape
    size = _format_size(row_count, coefficient_count - 1, dataset_name)
    yield _time_profile_from_formula(fit, table, size)
    yield _time_profile_from_arrays(fit, size)


def _time_profile_from_formula(fit: JeffreysFit, table: pd.DataFrame, size: str) -> ClinicalRow:
    """Time a repetition of `fit` against logistf, which takes a formula."""
    row = ClinicalRow(
        work="Profile table, from a formula",
        size=size,
        ours_ms=measure_best_ms(lambda: jeffreys_glm("y ~ .", table).profile()),
        peer="logistf",
        peer_ms=None,
        target=5,
        note="missing",
    )
    comparison = compare_profile_with_logistf(fit, table, term=list(fit.design.terms)[-1])
    if comparison is None:
        return row
    note = (
        f"limits and p within {comparison.table_difference:.0e}, "
        f"the last term's χ² within {comparison.statistic_difference:.0e}"
    )
    return row._replace(peer_ms=comparison.peer_ms, note=note)


def _time_profile_from_arrays(fit: JeffreysFit, size: str) -> ClinicalRow:
    """Time a repetition of `fit` against firthmodels, which takes arrays."""
    X = fit.design.X[:, 1:]
    y = fit.design.y
    target_drop = stats.chi2.ppf(0.95, 1) / 2

    def compute_limits() -> np.ndarray:
        model = build_binomial_model(add_intercept(X), y, merge_equal_rows=False)
        return compute_profile_limits(Analysis(model).mode, target_drop)

    row = ClinicalRow(
        work="Profile table, from arrays",
        size=size,
        ours_ms=measure_best_ms(compute_limits),
        peer="firthmodels",
        peer_ms=None,
        target=2,
        note="missing",
    )
    if not has_firthmodels():
        return row
    peer_limits = np.roll(compute_firthmodels_limits(X, y), 1, axis=0)  # Move the intercept from last to first.
    difference = np.abs(peer_limits - fit.profile()[["low", "high"]].to_numpy()).max()
    peer_ms = measure_best_ms(lambda: compute_firthmodels_limits(X, y))
    return row._replace(peer_ms=peer_ms, note=f"limits within {difference:.0e}")


def time_large_posterior(rng: np.random.Generator, row_count: int, feature_count: int) -> Iterator[ClinicalRow]:
    """Time `summary()` against evaluating the exact density at as many draws, extrapolated from a subset of them."""
    table = make_table(*simulate_logistic_data(rng, row_count, feature_count, _CORRELATION))
    fits = []

    def fit_and_summarize() -> None:
        fits.append(jeffreys_glm("y ~ .", table))
        fits[-1].summary()

    library_ms = measure_best_ms(fit_and_summarize)
    fit = fits[-1]
    model = fit.analysis.model
    draws = fit.analysis.posterior.draws.values
    timed_draws = draws[: min(_MAX_TIMED_ROWS_TIMES_DRAWS // row_count, _MAX_TIMED_DRAWS)]
    points = np.linalg.solve(model.transform, timed_draws.T).T
    yield ClinicalRow(
        work="`summary()`",
        size=_format_size(row_count, feature_count),
        ours_ms=library_ms,
        peer="exact density",
        peer_ms=measure_best_ms(lambda: compute_log_density(model, points)) * len(draws) / len(points),
        target=20,
        note=f"{fit.diagnostics['effective_draws']:,.0f} effective draws",
    )


def _simulate_separated_table(rng: np.random.Generator, row_count: int, coefficient_count: int) -> pd.DataFrame:
    X, y = make_separated_design(row_count, coefficient_count, rng)
    return make_table(X[:, 1:], y)


def time_separated_posterior(rng: np.random.Generator, row_count: int, coefficient_count: int) -> Iterator[ClinicalRow]:
    """Time one `summary()` of completely separated data. At the largest size with a time limit, also time log C."""
    size = _format_size(row_count, coefficient_count - 1)
    limit_ms = _SEPARATED_TIME_LIMIT_MS if row_count <= _MAX_SEPARATED_ROWS_WITH_LIMIT else None

    start_time = time.perf_counter()
    fit = jeffreys_glm("y ~ .", _simulate_separated_table(rng, row_count, coefficient_count))
    fit.summary()
    library_ms = 1000 * (time.perf_counter() - start_time)
    note = f"converged: {fit.diagnostics['converged']}"
    yield _make_time_limit_row("`summary()`, separated", size, library_ms, limit_ms, note)

    if row_count == _MAX_SEPARATED_ROWS_WITH_LIMIT:
        start_time = time.perf_counter()
        log_constant = fit.log_posterior_constant
        library_ms = 1000 * (time.perf_counter() - start_time)
        yield _make_time_limit_row("log C, separated", size, library_ms, limit_ms, str(log_constant))


def time_simulated_search(rng: np.random.Generator, row_count: int, term_count: int) -> Iterator[ClinicalRow]:
    """Time the model search among `term_count` terms, five of which have an effect."""
    yield _time_search(make_table(*simulate_logistic_data(rng, row_count, term_count, _CORRELATION, active_count=5)))


def _time_search(table: pd.DataFrame, formula: str = "y ~ .", dataset_name: str = "") -> ClinicalRow:
    """Time one call of `jeffreys_select`."""
    start_time = time.perf_counter()
    selection = jeffreys_select(formula, table, progress=False)
    library_ms = 1000 * (time.perf_counter() - start_time)
    size = _format_size(len(table), len(selection.inclusion), dataset_name)
    limit_ms = _SEARCH_TIME_LIMIT_MS if len(table) < _MIN_SEARCH_ROWS_WITHOUT_LIMIT else None
    note = (
        f"{len(selection.models):,} evidences, largest SE {selection.inclusion_se.max():.3f}, "
        f"converged: {selection.converged}"
    )
    return _make_time_limit_row("Search", size, library_ms, limit_ms, note)


type SimulatedTask = Callable[[np.random.Generator, int, int], Iterator[ClinicalRow]]

SIMULATED_TASKS: list[tuple[SimulatedTask, list[tuple[int, int]]]] = [
    (time_simulated_profiles, [(100, 3), (1_000, 6), (10_000, 6)]),
    (time_large_posterior, [(10_000, 8), (100_000, 8), (1_000_000, 8)]),
    (time_separated_posterior, [(30, 8), (40, 11), (300, 8)]),
    (time_simulated_search, [(500, 40), (5_000, 40)]),
]
"""Each task with the shapes of its data. The last shape has ten times the rows of an earlier one."""
