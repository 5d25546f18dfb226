"""Fit the coefficient paths that Figure 5 shows."""

from pathlib import Path
from typing import Any

from designpriors.copula.cross_validated import CopulaRegressorCV
from designpriors.studies.comparison.dataset import load_dataset
from designpriors.studies.comparison.fit import FitProtocol, tune_and_fit
from designpriors.studies.comparison.methods import LASSO, Method
from designpriors.studies.records import write_records


def fit_paths(*, dataset: Path, records: Path, priors: list[Method], protocol: dict[str, Any]) -> None:
    """Fit priors to the training rows of split 0, and record the coefficients per SD of each feature at every rate.

    Parameters
    ----------
    dataset : Path
        The prepared diabetes data.
    records : Path
        The output CSV file, with one row per prior and rate.
    priors : list of Method
        The config's priors. `_select_plotted_priors` chooses among them.
    protocol : dict
        The fields of `Protocol`.
    """
    data = load_dataset(dataset)
    fit_protocol = FitProtocol(**protocol)
    training_rows, _ = data.split(0)
    feature_sds = data.X[training_rows].std(axis=0)
    path_records = []
    for method in _select_plotted_priors(priors):
        model: CopulaRegressorCV = tune_and_fit(data, training_rows, method, fit_protocol, 0).model
        for rate, coefficients in zip(model.path_.rates, model.path_.coefs, strict=True):
            slopes = dict(zip(data.names, coefficients * feature_sds, strict=True))
            path_records.append({"method": method["label"], "rate": rate, "chosen_rate": model.rate_, **slopes})
    write_records(records, path_records)


def _select_plotted_priors(priors: list[Method]) -> list[Method]:
    """Return the lasso and LGC priors among `priors`. Fall back to all of `priors`, and then to the lasso."""
    lasso_and_lgc_priors = [
        prior for prior in priors if prior.get("marginal", "laplace") == "laplace" and prior["copula"] != "t"
    ]
    return lasso_and_lgc_priors or priors or [LASSO | {"label": "Lasso"}]
