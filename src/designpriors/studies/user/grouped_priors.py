"""Fit all of a small study's copula priors in one job, which then imports the solver only once.

Like the other steps that combine jobs, this has its own module so that its hash covers only the code that it calls.
"""

from pathlib import Path
from typing import Any

from designpriors.studies.comparison.methods import Method, make_file_stem
from designpriors.studies.user.fit_methods import fit_method


def fit_grouped_priors(
    *,
    prepared: Path,
    dataset: Path,
    grouped_fits: Path,
    batch: str,
    method_group: list[Method],
    protocol: dict[str, Any],
) -> None:
    """Call `fit_method` for each method of `method_group`, and write its file in the new directory `grouped_fits`."""
    grouped_fits.mkdir()
    for method in method_group:
        fits = grouped_fits / f"{make_file_stem(method)}.npz"
        fit_method(prepared=prepared, dataset=dataset, fits=fits, batch=batch, method=method, protocol=protocol)
