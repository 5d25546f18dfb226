"""The fits of the energy study. As in the paper, each prior is tuned and fitted on resamples of the training period."""

from functools import partial
from pathlib import Path
from typing import Any

from designpriors.copula.resampling import MedianOfResamples
from designpriors.studies.comparison.dataset import load_dataset
from designpriors.studies.comparison.fit import FitProtocol, make_seeded_estimator
from designpriors.studies.comparison.fit_records import Record, run_fits, write_fits
from designpriors.studies.comparison.methods import Method
from designpriors.studies.seeds import derive_seed, parse_batch_range


def fit_resamples(
    *, dataset: Path, records: Path, batch: str, method: Method, protocol: dict[str, Any], size: int
) -> None:
    """Fit one prior to a batch of resamples, and record the selected rate and the slopes of each fit.

    Parameters
    ----------
    dataset : Path
        The prepared energy data.
    records : Path
        The output CSV file, with one row per resample.
    batch : str
        The inclusive range of the resamples' indices, such as "0-49".
    method : Method
        The prior.
    protocol : dict
        The fields of `Protocol`.
    size : int
        The number of rows in a resample.
    """
    data = load_dataset(dataset)
    fit_protocol = FitProtocol(**protocol)
    training_rows, _ = data.split(0)
    X = data.X[training_rows]
    y = data.y[training_rows]
    # The seed does not depend on the method, so all methods get the same resamples.
    resampling_seed = derive_seed(fit_protocol.seed, "energy")

    def fit_one_resample(resample_index: int) -> Record:
        estimator = make_seeded_estimator(data, method, fit_protocol, resample_index)
        # An integer `cv` gives contiguous folds, which are blocks of time.
        estimator.set_params(cv=fit_protocol.folds)
        resampler = MedianOfResamples(estimator, size=size, random_state=resampling_seed)
        model = resampler.fit_resample(X, y, resample_index)
        slopes = dict(zip(data.names, model.coef_, strict=True))
        return {"resample": resample_index, "rate": model.rate_, "converged": model.converged_} | slopes

    fits = [partial(fit_one_resample, resample_index) for resample_index in parse_batch_range(batch)]
    write_fits(records, run_fits(method["label"], fits))
