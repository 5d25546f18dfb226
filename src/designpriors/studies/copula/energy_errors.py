"""The test errors of the energy study.

A prior predicts with the median of its slopes over the resamples. Any other estimator need not have slopes, so it is
fitted once to the whole training period. Errors are recorded per block of consecutive test rows, because the errors of
neighbouring rows are correlated.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from designpriors.studies.comparison.dataset import load_dataset
from designpriors.studies.comparison.fit import FitProtocol, compute_row_losses, make_split_record, tune_and_fit
from designpriors.studies.comparison.fit_records import Record, read_fits, run_fits, write_fits
from designpriors.studies.comparison.methods import Method
from designpriors.studies.records import write_records
from designpriors.studies.seeds import generator


class _ResampledSlopes(NamedTuple):
    """One method's slopes (n_resamples, n_features), and the number of its fits that did not converge."""

    slopes: np.ndarray
    unconverged_count: int = 0


def fit_once(*, dataset: Path, records: Path, method: Method, protocol: dict[str, Any], blocks: int) -> None:
    """Fit an estimator to the whole training period, and record its MSE in each block of the test period.

    Parameters
    ----------
    dataset : Path
        The prepared energy data.
    records : Path
        The output CSV file. It has one row per block, or a single row if the estimator is skipped or fails.
    method : Method
        The estimator.
    protocol : dict
        The fields of `Protocol`.
    blocks : int
        The number of blocks.
    """
    data = load_dataset(dataset)
    training_rows, test_rows = data.split(0)
    # Group labels in time order make the tuning folds blocks of time.
    data = replace(data, groups=np.arange(len(data.y)))

    def fit_and_score() -> Record:
        fit = tune_and_fit(data, training_rows, method, FitProtocol(**protocol), 0)
        nonzero_count = make_split_record(data, 0, fit)["nonzeros"]
        block_records = _make_block_records(
            method["label"],
            squared_errors=compute_row_losses(data, test_rows, fit.model),
            block_count=blocks,
            nonzero_count=nonzero_count,
            unconverged_count=0 if fit.converged else 1,
        )
        return {"blocks": block_records}

    (result,) = run_fits(method["label"], [fit_and_score])
    # The record of a skipped or failed method has no blocks, and is written as it is.
    write_fits(records, result.get("blocks", [result]))


def compute_test_errors(
    *,
    dataset: Path,
    fits: list[Path],
    once: list[Path],
    records: Path,
    redrawn: Path,
    labels: list[str],
    seed: int,
    blocks: int,
    bootstrap: int,
) -> None:
    """Record the test errors of every method, of the training mean and of least squares.

    Parameters
    ----------
    dataset : Path
        The prepared energy data.
    fits : list of Path
        The slopes of the priors on each resample.
    once : list of Path
        The test errors of the estimators that were fitted once.
    records : Path
        The output CSV file of each method's MSE in each block of the test period.
    redrawn : Path
        The output CSV file of each prior's test MSE for each bootstrap draw of its resamples.
    labels : list of str
        The methods' labels, in the order of the output.
    seed : int
        The config's seed.
    blocks : int
        The number of blocks of the test period.
    bootstrap : int
        The number of bootstrap draws.
    """
    data = load_dataset(dataset)
    training_rows, test_rows = data.split(0)
    X_train = data.X[training_rows]
    y_train = data.y[training_rows]
    # Centring on the training means accounts for the intercept.
    X_test = data.X[test_rows] - X_train.mean(axis=0)
    y_test = data.y[test_rows] - y_train.mean()

    models = _fit_reference_models(X_train, y_train)
    label_order = [*models, *labels]
    block_records = []
    if fits:
        resample_fits, problems = read_fits(fits)
        block_records += problems.to_dict("records")
        for label, method_fits in resample_fits.groupby("method", sort=False):
            models[str(label)] = _ResampledSlopes(
                slopes=method_fits[data.names].to_numpy(dtype=float),
                unconverged_count=int((~method_fits["converged"]).sum()),
            )

    bootstrap_records = []
    for label, model in models.items():
        median_slopes = np.median(model.slopes, axis=0)
        block_records += _make_block_records(
            label,
            squared_errors=(y_test - X_test @ median_slopes) ** 2,
            block_count=blocks,
            nonzero_count=int(np.count_nonzero(median_slopes)),
            unconverged_count=model.unconverged_count,
        )
        bootstrap_slopes = _draw_bootstrap_medians(model.slopes, bootstrap, seed)
        bootstrap_mses = np.mean((y_test - bootstrap_slopes @ X_test.T) ** 2, axis=1)
        bootstrap_records += [{"method": label, "draw": draw, "mse": mse} for draw, mse in enumerate(bootstrap_mses)]

    for path in once:
        estimator_errors, problems = read_fits([path])
        block_records += estimator_errors.to_dict("records")
        block_records += problems.to_dict("records")
    write_records(records, sorted(block_records, key=lambda record: label_order.index(record["method"])))
    write_records(redrawn, bootstrap_records)


def _fit_reference_models(X: np.ndarray, y: np.ndarray) -> dict[str, _ResampledSlopes]:
    """Fit the training mean and least squares. Each has one row of slopes, which is the median of every bootstrap."""
    least_squares_slopes = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
    return {
        "Training mean": _ResampledSlopes(np.zeros((1, X.shape[1]))),
        "Least squares": _ResampledSlopes(least_squares_slopes[None]),
    }


def _draw_bootstrap_medians(slopes: np.ndarray, draw_count: int, seed: int) -> np.ndarray:
    """Return the medians (draw_count, n_features) of bootstrap samples of the rows of `slopes`.

    Every method gets the same row indices, so that the differences between methods are paired.
    """
    resample_count = len(slopes)
    indices = generator(seed, "energy bootstrap").integers(resample_count, size=(draw_count, resample_count))
    return np.median(slopes[indices], axis=1)


def _make_block_records(
    label: str, *, squared_errors: np.ndarray, block_count: int, nonzero_count: float, unconverged_count: int
) -> list[Record]:
    """Split `squared_errors` (n_test_rows,) into at most `block_count` consecutive blocks, and record each MSE."""
    blocks = np.array_split(squared_errors, min(block_count, len(squared_errors)))
    return [
        {
            "method": label,
            "block": block_index,
            "rows": len(block),
            "mse": block.mean(),
            "nonzeros": nonzero_count,
            "unconverged": unconverged_count,
        }
        for block_index, block in enumerate(blocks)
    ]
