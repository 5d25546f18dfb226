"""Score the copula posterior on the splits of the `realdata` study: with other seeds, and against NumPyro's horseshoe.

    uv run --with numpyro python -m benchmarks.posterior seeds horseshoe

The rows are written to benchmarks/results/posterior_PART.csv.
"""

import argparse
import os
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from benchmarks.timing import limit_to_one_thread

if __name__ == "__main__":
    limit_to_one_thread()
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import gmean
from sklearn.preprocessing import StandardScaler
lazy import jax
lazy import numpyro
lazy from numpyro import distributions
lazy from numpyro.infer import MCMC, NUTS

from benchmarks import RESULTS_DIRECTORY, ROOT_DIRECTORY
from benchmarks.real_data import load_datasets
from designpriors._utils.mcmc_diagnostics import compute_bulk_ess
from designpriors.copula.bayesian import has_posterior_estimator, make_posterior_estimator
from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.predictions import predict_checked
from designpriors.studies.config import load_default_config

SEEDS = (1, 2)
HORSESHOE_SPLIT_COUNT = 2
HORSESHOE_DRAW_COUNT = 300
"""The number of NUTS's warm-up iterations, and also of its retained draws."""

_MAX_ESS_ROWS = 50

type FitFunction = Callable[[Dataset, np.ndarray, np.ndarray], tuple[np.ndarray, float]]
"""Takes a data set, its training rows and its test rows. Returns the predictions and their effective sample size."""


class PosteriorRow(NamedTuple):
    """A row of posterior_PART.csv: one method's test errors on one split, its CPU time and its effective draws."""

    family: str
    set: str
    method: str
    split: int
    loss: float
    clipped_loss: float
    seconds: float
    effective_draws: float


def score_split(name: str, dataset: Dataset, split: int, method: str, fit: FitFunction) -> PosteriorRow:
    """Time and score `fit` on one split. `name` and `method` label the data set and the fit in the row."""
    training_rows, test_rows = dataset.split(split)
    start_time = time.process_time()
    predictions, effective_draws = fit(dataset, training_rows, test_rows)
    seconds = time.process_time() - start_time
    metrics = dataset.response_family.compute_metrics(
        dataset.y[test_rows], predictions, dataset.classes, dataset.y[training_rows]
    )
    return PosteriorRow(
        family=dataset.family,
        set=name,
        method=method,
        split=split,
        loss=metrics["loss"],
        clipped_loss=metrics["clipped_loss"],
        seconds=seconds,
        effective_draws=effective_draws,
    )


def fit_copula_posterior(
    dataset: Dataset, training_rows: np.ndarray, test_rows: np.ndarray, seed: int
) -> tuple[np.ndarray, float]:
    """Return the predictions, and the minimum effective sample size over the sampler's synthetic probe rows."""
    estimator = make_posterior_estimator(dataset.family, random_state=seed, progress=False)
    estimator.fit(dataset.X[training_rows], dataset.y[training_rows])
    predictions = predict_checked(estimator, dataset.X[test_rows], dataset.family, dataset.classes)
    return predictions, estimator.diagnostics_.effective_size


@cache
def _make_horseshoe_sampler(is_binary: bool) -> MCMC:
    """Return one NUTS chain for Piironen and Vehtari's regularised horseshoe, which expects √p non-zero slopes."""

    def sample_model(Z: jax.Array, y: jax.Array) -> None:
        row_count, feature_count = Z.shape
        noise_sd = 2.0 if is_binary else numpyro.sample("noise", distributions.HalfNormal(1))
        unit_scale = numpyro.sample("overall", distributions.HalfCauchy(1))
        global_scale = unit_scale * noise_sd / (np.sqrt(feature_count) - 1) / np.sqrt(row_count)
        scales = global_scale * numpyro.sample("local", distributions.HalfCauchy(1).expand([feature_count]))
        slab_variance = numpyro.sample("slab", distributions.InverseGamma(2, 8))
        unit_slopes = numpyro.sample("z", distributions.Normal().expand([feature_count]))
        slopes = unit_slopes * scales / (1 + scales**2 / slab_variance) ** 0.5
        eta = numpyro.sample("intercept", distributions.Normal(0, 5)) + Z @ numpyro.deterministic("slopes", slopes)
        likelihood = distributions.Bernoulli(logits=eta) if is_binary else distributions.Normal(eta, noise_sd)
        numpyro.sample("y", likelihood, obs=y)

    return MCMC(
        NUTS(sample_model, target_accept_prob=0.9, max_tree_depth=8),
        num_warmup=HORSESHOE_DRAW_COUNT,
        num_samples=HORSESHOE_DRAW_COUNT,
        progress_bar=False,
        jit_model_args=True,
    )


def fit_horseshoe(dataset: Dataset, training_rows: np.ndarray, test_rows: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the predictions, and the median effective sample size of the first test rows' linear predictors."""
    is_binary = dataset.response_family.is_classification
    X = dataset.X[training_rows]
    y = dataset.y[training_rows]
    scaler = StandardScaler().fit(X)
    y_center = 0 if is_binary else y.mean()
    y_scale = 1 if is_binary else y.std()

    sampler = _make_horseshoe_sampler(is_binary)
    sampler.run(jax.random.key(0), scaler.transform(X), (y - y_center) / y_scale)
    draws = {name: np.asarray(values, float) for name, values in sampler.get_samples().items()}

    # A feature that is constant in the training rows has no effect on the predictions.
    Z_test = np.where(scaler.var_ > 0, scaler.transform(dataset.X[test_rows]), 0)
    eta = Z_test @ draws["slopes"].T + draws["intercept"]  # (n_test_rows, n_draws)
    predictions = expit([-eta, eta]).mean(axis=2).T if is_binary else y_center + y_scale * eta.mean(axis=1)
    return predictions, float(np.median(compute_bulk_ess(eta[:_MAX_ESS_ROWS, None])))


def compare_seeds(name: str, dataset: Dataset) -> Iterator[PosteriorRow]:
    """Yield the copula posterior's row for each seed and split."""
    for seed in SEEDS:
        for split in range(dataset.split_count):
            yield score_split(name, dataset, split, f"seed {seed}", partial(fit_copula_posterior, seed=seed))


def compare_with_horseshoe(name: str, dataset: Dataset) -> Iterator[PosteriorRow]:
    """Yield the horseshoe's row and the copula posterior's for each of the first splits."""
    for split in range(HORSESHOE_SPLIT_COUNT):
        yield score_split(name, dataset, split, "horseshoe", fit_horseshoe)
        yield score_split(name, dataset, split, "posterior", partial(fit_copula_posterior, seed=0))


COMPARISON_BY_PART = {"seeds": compare_seeds, "horseshoe": compare_with_horseshoe}


def run_part(part: str, datasets: Mapping[str, Dataset]) -> pd.DataFrame:
    """Return the rows of one comparison. Its result file is rewritten after each data set."""
    rows: list[PosteriorRow] = []
    for name, dataset in datasets.items():
        if has_posterior_estimator(dataset.family):
            rows.extend(COMPARISON_BY_PART[part](name, dataset))
            pd.DataFrame(rows).to_csv(RESULTS_DIRECTORY / f"posterior_{part}.csv", index=False, float_format="%.5g")
    return pd.DataFrame(rows)


def print_summary(results: pd.DataFrame) -> None:
    """Print the ratios of the two methods' test errors, and of their effective draws per second."""
    errors = results.groupby(["method", "family", "set"])[["loss", "clipped_loss"]].mean()
    first_method, second_method = errors.index.unique("method")
    error_ratios = errors.loc[second_method] / errors.loc[first_method]
    print(f"Test error, {second_method} over {first_method}:")
    print(error_ratios.round(3))
    print(error_ratios.groupby("family").agg(gmean))

    # On the last split, each method's time excludes compilation.
    last_split = results[results["split"] == results["split"].max()].set_index(["method", "family", "set"])
    draws_per_second = last_split.effective_draws / last_split.seconds
    speed_ratios = draws_per_second.loc[second_method] / draws_per_second.loc[first_method]
    print(f"Effective draws per second, {second_method} over {first_method}:")
    print(speed_ratios.groupby("family").agg([gmean, "min"]))


def main() -> None:
    """Run the parts that the command line names."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.posterior", description=__doc__)
    parser.add_argument("parts", nargs="+", choices=COMPARISON_BY_PART)
    arguments = parser.parse_args()
    config = load_default_config(ROOT_DIRECTORY)
    datasets = dict(load_datasets(config["seed"], config["realdata"]["splits"]))
    for part in arguments.parts:
        print_summary(run_part(part, datasets))


if __name__ == "__main__":
    main()
