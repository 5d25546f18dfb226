"""Run a small study's posterior and model selection under Jeffreys's prior in one job."""

from pathlib import Path

from designpriors.studies.user.fit_jeffreys import fit_posterior, select_models
from designpriors.studies.user.settings import StudySettings


def fit_grouped_jeffreys(
    *, prepared: Path, posterior: Path, selection: Path, study: StudySettings, seed: int, threads: int
) -> None:
    """Write the result of `fit_posterior` to `posterior`, and that of `select_models` to `selection`."""
    fit_posterior(prepared=prepared, result=posterior, study=study, seed=seed)
    select_models(prepared=prepared, result=selection, study=study, seed=seed, threads=threads)
