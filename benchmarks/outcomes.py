"""Compare the Poisson, multinomial and Cox fits with glmnet 5's, by the difference of the lasso paths and by time.

All problems have offsets. The survival times have ties, which both programs treat by Efron's approximation. For the
difference, glmnet runs at a tight tolerance, down to the lowest rate that it reaches in seconds. For the times, both
programs run at their default settings, with the same ten folds.
"""

import subprocess
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax
from sklearn.model_selection import PredefinedSplit

from benchmarks import PEER_SCRIPT_DIRECTORY
from benchmarks.cv_glmnet import RSCRIPT, make_response_arrays, write_arrays
from benchmarks.timing import REPEAT_SECONDS, measure_best_ms
from designpriors import copula_path
from designpriors.copula.cross_validated import CrossValidatedEstimator, make_cv_estimator
from designpriors.copula.path import CopulaPath
from designpriors.families import ResponseType, get_family

SHAPE_BY_SIZE = {"small": (200, 20), "large": (10_000, 50), "wide": (100, 2000)}
PATH_TOLERANCE = 1e-5

_CLASS_COUNT = 3
_FOLD_COUNT = 10
_CORRELATION = 0.5
_ACTIVE_FEATURE_COUNT = 10

# The compared paths end at a fraction of the largest rate, which depends on the number of elements of X.
_COMPARED_RATE_COUNT = 20
_MIN_LARGE_PROBLEM_SIZE = 10_000
_SMALL_PROBLEM_RATE_FRACTION = 0.005
_LARGE_PROBLEM_RATE_FRACTION = 0.1


class OutcomeRow(NamedTuple):
    """A row of outcomes.csv, for `n` rows and `p` features. `difference` is the largest between the lasso paths."""

    family: str
    size: str
    n: int
    p: int
    difference: float
    converged: bool
    path_ms: float
    glmnet_ms: float
    lasso_cv_ms: float
    lgc_cv_ms: float
    cv_glmnet_ms: float


class _Problem(NamedTuple):
    """Simulated data. `offset` has the shape (n_rows,), or (n_rows, n_classes) for a multinomial response."""

    X: np.ndarray
    y: np.ndarray
    offset: np.ndarray


class _GlmnetResult(NamedTuple):
    """glmnet's two times, and its coefficients in the order (class, rate, coefficient), flattened."""

    path_ms: float
    cv_ms: float
    coefficients: np.ndarray


def run_benchmark(seed: int, quick: bool) -> Iterator[OutcomeRow]:
    """Yield a row for each size and family, and exit if the paths disagree. `quick` runs only the small size."""
    sizes = ["small"] if quick else list(SHAPE_BY_SIZE)
    for size, family in product(sizes, _SIMULATOR_BY_FAMILY):
        row_count, feature_count = SHAPE_BY_SIZE[size]
        rng = np.random.default_rng([seed, row_count, feature_count])
        problem = _SIMULATOR_BY_FAMILY[family](rng, _simulate_features(rng, row_count, feature_count))
        row = _compare_with_glmnet(family, size, problem)
        yield row
        if not row.difference < PATH_TOLERANCE:  # This also rejects NaN.
            raise SystemExit(
                f"The {family} path differs from glmnet's by {row.difference:.1e}. The tolerance is {PATH_TOLERANCE:g}."
            )


def _simulate_features(rng: np.random.Generator, row_count: int, feature_count: int) -> np.ndarray:
    """Return standardised, equicorrelated normal features."""
    common_factor = rng.normal(size=(row_count, 1))
    noise = rng.normal(size=(row_count, feature_count))
    X = np.sqrt(_CORRELATION) * common_factor + np.sqrt(1 - _CORRELATION) * noise
    return (X - X.mean(axis=0)) / X.std(axis=0)


def _simulate_linear_predictors(
    rng: np.random.Generator, X: np.ndarray, predictor_count: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return the linear predictors and the offsets that they include, both of shape (n_rows, predictor_count)."""
    signal = X[:, :_ACTIVE_FEATURE_COUNT] @ rng.normal(size=(_ACTIVE_FEATURE_COUNT, predictor_count))
    offset = rng.normal(size=(len(X), predictor_count)) / 4
    return signal / signal.std(axis=0) + offset, offset


def _simulate_counts(rng: np.random.Generator, X: np.ndarray) -> _Problem:
    eta, offset = _simulate_linear_predictors(rng, X)
    return _Problem(X=X, y=rng.poisson(np.exp(1 + eta[:, 0] / 2)), offset=offset[:, 0])


def _simulate_classes(rng: np.random.Generator, X: np.ndarray) -> _Problem:
    eta, offset = _simulate_linear_predictors(rng, X, _CLASS_COUNT)
    return _Problem(X=X, y=(1.5 * eta + rng.gumbel(size=eta.shape)).argmax(axis=1), offset=offset)


def _simulate_survival_times(rng: np.random.Generator, X: np.ndarray) -> _Problem:
    eta, offset = _simulate_linear_predictors(rng, X)
    event_time = rng.exponential(np.exp(-eta[:, 0]))
    censoring_time = rng.exponential(2, len(X))
    rounded_time = np.ceil(50 * np.minimum(event_time, censoring_time))  # The rounding creates ties.
    y = np.rec.fromarrays([event_time < censoring_time, rounded_time], dtype=[("event", bool), ("time", float)])
    return _Problem(X=X, y=y, offset=offset[:, 0])


_SIMULATOR_BY_FAMILY = {"poisson": _simulate_counts, "multinomial": _simulate_classes, "cox": _simulate_survival_times}


def _compare_with_glmnet(family: str, size: str, problem: _Problem) -> OutcomeRow:
    """Fit one problem with both programs."""
    X, y, offset = problem
    row_count, feature_count = X.shape
    fold_indices = np.arange(row_count) % _FOLD_COUNT
    fit_lasso_path = partial(copula_path, X, y, family=family, copula="independent", offset=offset)

    def fit_cv_estimator(copula: str) -> CrossValidatedEstimator:
        return make_cv_estimator(family, cv=PredefinedSplit(fold_indices), copula=copula).fit(X, y, offset=offset)

    is_large = X.size >= _MIN_LARGE_PROBLEM_SIZE
    rate_fraction = _LARGE_PROBLEM_RATE_FRACTION if is_large else _SMALL_PROBLEM_RATE_FRACTION
    largest_rate = fit_lasso_path().rates[0]
    path = fit_lasso_path(largest_rate * np.geomspace(1, rate_fraction, _COMPARED_RATE_COUNT))
    arrays = {"X": X, "offset": offset, "folds": fold_indices + 1, "lambdas": path.rates / row_count}
    glmnet = _run_glmnet(family, arrays | make_response_arrays(family, y))

    # These fits also load the compiled code, before it is timed.
    has_cv_converged = all(fit_cv_estimator(copula).converged_ for copula in ("independent", "gauss"))
    return OutcomeRow(
        family=family,
        size=size,
        n=row_count,
        p=feature_count,
        difference=_compute_path_difference(family, problem, path, glmnet.coefficients),
        converged=bool(has_cv_converged and path.converged.all()),
        path_ms=measure_best_ms(fit_lasso_path),
        glmnet_ms=glmnet.path_ms,
        lasso_cv_ms=measure_best_ms(lambda: fit_cv_estimator("independent")),
        lgc_cv_ms=measure_best_ms(lambda: fit_cv_estimator("gauss")),
        cv_glmnet_ms=glmnet.cv_ms,
    )


def _compute_path_difference(
    family_name: str, problem: _Problem, path: CopulaPath, glmnet_coefficients: np.ndarray
) -> float:
    """Return the largest absolute difference of a coefficient, or for several classes that of the fitted values."""
    family = get_family(family_name)
    if family.response_type is ResponseType.MULTICLASS:
        coefficients_by_class = glmnet_coefficients.reshape(_CLASS_COUNT, len(path.rates), -1)
        return _compute_multinomial_difference(problem, path, coefficients_by_class.swapaxes(0, 1))
    coefficients = np.column_stack([path.intercepts, path.coefs]) if family.has_intercept else path.coefs
    return float(np.abs(glmnet_coefficients.reshape(coefficients.shape) - coefficients).max())


def _compute_multinomial_difference(problem: _Problem, path: CopulaPath, glmnet_coefficients: np.ndarray) -> float:
    """Return the largest difference of a probability or of the objective per row, since coefficients are not unique.

    `glmnet_coefficients` has the shape (n_rates, n_classes, 1 + n_features), with the intercept first.
    """
    X, y, offset = problem
    intercepts = glmnet_coefficients[..., 0]
    slopes = glmnet_coefficients[..., 1:]
    eta = np.tensordot(X, slopes, (1, 2)) + intercepts + offset[:, None]  # (n_rows, n_rates, n_classes)
    log_probabilities = log_softmax(eta, axis=2)
    log_likelihoods = log_probabilities[np.arange(len(y)), :, y].sum(axis=0)
    objectives = path.rates * np.abs(slopes).sum(axis=(1, 2)) - log_likelihoods
    probability_differences = np.exp(log_probabilities) - np.exp(log_softmax(path.predict(X, offset), axis=2))
    return float(max(np.abs(probability_differences).max(), np.abs(objectives - path.objectives).max() / len(y)))


def _run_glmnet(family: str, arrays: Mapping[str, np.ndarray]) -> _GlmnetResult:
    """Run outcomes.R on `arrays`, which holds its input files by name."""
    with TemporaryDirectory() as directory:
        write_arrays(Path(directory), arrays)
        command = [RSCRIPT, str(PEER_SCRIPT_DIRECTORY / "outcomes.R"), directory, family, str(REPEAT_SECONDS)]
        path_ms, cv_ms = map(float, subprocess.check_output(command, text=True).split())
        return _GlmnetResult(path_ms=path_ms, cv_ms=cv_ms, coefficients=np.fromfile(Path(directory, "coefficients")))
