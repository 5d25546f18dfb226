"""The fits of the simulation study: fit on the training partition, tune on the validation partition, and test."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.estimators import extract_slopes
from designpriors.studies.comparison.fit import FitProtocol, predict_rows, tune_and_fit
from designpriors.studies.comparison.fit_records import Record, run_fits, write_fits
from designpriors.studies.comparison.methods import PRIOR_PATH_FUNCTION, Method, get_prior_arguments
from designpriors.studies.copula.designs import PARTITIONS, Sample
from designpriors.studies.seeds import parse_batch_range

# An estimator with a `cv` setting tunes itself on this many folds of the training partition.
_INNER_FOLD_COUNT = 5


class Replicate(NamedTuple):
    """One simulated data set, and the coefficients (n_features,) that generated it."""

    true_coefficients: np.ndarray
    train: Sample
    validation: Sample
    test: Sample


class _TunedResult(NamedTuple):
    """The result of a tuned method on one replicate."""

    test_predictions: np.ndarray
    slopes: np.ndarray | None
    """None unless the model is linear."""
    diagnostics: Record
    """The record's `converged` field and, for a prior, its `rate`."""


def fit_scenarios(
    *, datasets: list[Path], records: Path, scenarios: list[str], batch: str, method: Method, seed: int, n_rates: int
) -> None:
    """Evaluate one method on a batch of the replicates of every scenario.

    Parameters
    ----------
    datasets : list of Path
        The replicates of each scenario, in the format of the `designs` module.
    records : Path
        The output CSV file, with one row per scenario and replicate.
    scenarios : list of str
        The names of the scenarios, in the order of `datasets`.
    batch : str
        The inclusive range of the replicates' indices, such as "0-49".
    method : Method
        The prior or estimator.
    seed : int
        The config's seed.
    n_rates : int
        The number of rates on a prior's path.
    """
    protocol = FitProtocol(seed=seed, folds=_INNER_FOLD_COUNT, n_rates=n_rates)

    def fit_replicate(scenario: str, arrays: dict[str, np.ndarray], index: int) -> Record:
        replicate = _extract_replicate(arrays, index)
        scores = evaluate_replicate(method, protocol, replicate, seed_label=f"{scenario} {index}")
        return {"scenario": scenario, "replicate": index} | scores

    def iterate_fits() -> Iterator[Callable[[], Record]]:
        for scenario, path in zip(scenarios, datasets, strict=True):
            with np.load(path) as archive:
                arrays = dict(archive)
            for index in parse_batch_range(batch):
                yield partial(fit_replicate, scenario, arrays, index)

    write_fits(records, run_fits(method["label"], iterate_fits()))


def evaluate_replicate(method: Method, protocol: FitProtocol, replicate: Replicate, seed_label: str) -> Record:
    """Tune and fit `method`, and return its test errors and its numbers of non-zero slopes.

    `model_error` is the test MSE against the noise-free mean. `true_kept` counts the non-zero slopes whose true
    coefficient is non-zero. Both counts are NaN unless the model is linear.
    """
    if "copula" in method:
        result = _tune_prior(method, protocol.n_rates, replicate)
    else:
        result = _tune_estimator(method, protocol, replicate, seed_label)
    noise_free_means = replicate.test.X @ replicate.true_coefficients
    is_relevant = replicate.true_coefficients != 0
    return {
        "mse": np.mean((replicate.test.y - result.test_predictions) ** 2),
        "model_error": np.mean((noise_free_means - result.test_predictions) ** 2),
        "nonzeros": np.nan if result.slopes is None else np.count_nonzero(result.slopes),
        "true_kept": np.nan if result.slopes is None else np.count_nonzero(result.slopes[is_relevant]),
        **result.diagnostics,
    }


def _extract_replicate(arrays: dict[str, np.ndarray], index: int) -> Replicate:
    """Return the replicate `index` from the arrays of one scenario's file."""
    train, validation, test = (
        Sample(arrays[f"X_{partition}"][index], arrays[f"y_{partition}"][index]) for partition in PARTITIONS
    )
    return Replicate(true_coefficients=arrays["truth"], train=train, validation=validation, test=test)


def _tune_prior(method: Method, rate_count: int, replicate: Replicate) -> _TunedResult:
    """Fit a path for each candidate `l1_ratio`, and select the path and the rate with the lowest validation MSE."""
    fit_path = resolve_name(PRIOR_PATH_FUNCTION)
    arguments = get_prior_arguments(method)
    if "l1_ratio" in arguments:
        candidates = [arguments | {"l1_ratio": ratio} for ratio in np.ravel(arguments["l1_ratio"]).tolist()]
    else:
        candidates = [arguments]
    paths = [fit_path(replicate.train.X, replicate.train.y, n_rates=rate_count, **settings) for settings in candidates]

    validation = replicate.validation
    validation_mses = [np.mean((path.predict(validation.X) - validation.y[:, None]) ** 2, axis=0) for path in paths]
    path_index = int(np.argmin([path_mses.min() for path_mses in validation_mses]))
    rate_index = int(np.argmin(validation_mses[path_index]))
    best_path = paths[path_index]
    slopes = best_path.coefs[rate_index]
    return _TunedResult(
        test_predictions=replicate.test.X @ slopes + best_path.intercepts[rate_index],
        slopes=slopes,
        diagnostics={"rate": best_path.rates[rate_index], "converged": bool(best_path.converged[rate_index])},
    )


def _tune_estimator(method: Method, protocol: FitProtocol, replicate: Replicate, seed_label: str) -> _TunedResult:
    """Fit an estimator to the training partition. The validation partition is used only to tune a grid."""
    X = np.concatenate([replicate.train.X, replicate.validation.X])
    y = np.concatenate([replicate.train.y, replicate.validation.y])
    data = Dataset(X, y, names=[], roles=np.empty(0))
    training_rows, validation_rows = np.split(np.arange(len(y)), [len(replicate.train.y)])
    fit = tune_and_fit(data, training_rows, method, protocol, seed_label, validation_rows=validation_rows)
    return _TunedResult(
        test_predictions=predict_rows(data, fit.model, replicate.test.X),
        slopes=extract_slopes(fit.model, X.shape[1]),
        diagnostics={"converged": fit.converged},
    )
