"""Run the steps of a simulation study in this process, as the workflow's rules do."""

import importlib
import sys
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from snakemake.utils import update_config

from designpriors.studies.comparison import estimators, method_hash
from designpriors.studies.config import check_config, load_default_config, resolve_simulations
from designpriors.studies.simulations.collection import collect_records
from designpriors.studies.simulations.designs import store_designs
from designpriors.studies.simulations.estimates import StudyResults
from designpriors.studies.simulations.fitting import fit_datasets
from designpriors.studies.simulations.jobs import StudyProtocol
from designpriors.studies.simulations.planning import plan_study
from designpriors.studies.simulations.scoring import score_fits
from designpriors.studies.simulations.tables import summarize_results
from designpriors.studies.simulations.user_functions import check_signatures
from support.paths import ROOT

SCHEMA_DIRECTORY = ROOT / "workflow" / "schemas"
OLS = {"label": "OLS", "estimator": "designpriors.studies.simulations.least_squares.LeastSquares"}
MEAN = {"label": "Mean", "estimator": "sklearn.dummy.DummyRegressor"}
RIDGE = {"label": "Ridge", "estimator": "sklearn.linear_model.Ridge"}
SMALL_STUDY = {"params": {"n_features": 3}, "rows": {"train": 20, "test": 10}, "replicates": 3}


def resolve_study(entry, methods=(MEAN, RIDGE)):
    """Validate the config's entry of the study "trial", and return its settings."""
    config = load_default_config(ROOT)
    update_config(config, {"simulations": {"trial": entry}, "methods": [dict(method) for method in methods]})
    check_config(config, SCHEMA_DIRECTORY)
    return resolve_simulations(config, SCHEMA_DIRECTORY)["trial"]


@dataclass(frozen=True)
class StudyRun:
    results: StudyResults
    replicates_path: Path
    new_fit_count: int
    new_job_count: int

    @property
    def summary(self):
        return summarize_results(self.results)

    @property
    def replicates(self):
        """The records without their times."""
        return pd.read_csv(self.replicates_path).drop(columns="fit_seconds")


def run_study(directory, entry, methods=(MEAN, RIDGE), seed=1, core_count=1):
    """Run the jobs that have no records in `directory`, and collect the study."""
    study = resolve_study(entry, methods)
    check_signatures("trial", study)
    protocol = StudyProtocol(study["generator"], study["family"], seed, study["folds"], 8, study["level"])
    records_directory = directory / "records"
    records_directory.mkdir(parents=True, exist_ok=True)
    plan = plan_study(study, protocol, {}, records_directory, core_count)
    plan.write_job_files(directory / "jobs")
    designs = directory / "designs.npz"
    store_designs(receipts=[], designs=designs, sources={}, digests={})

    metrics = {name: metric["function"] for name, metric in study["metrics"].items()}
    new_jobs = {name: job for name, job in plan.jobs.items() if not (records_directory / f"{name}.csv").exists()}
    for name, job in plan.jobs.items():
        arguments = {"designs": designs, "simulation": "trial", "job": name, "job_directory": str(directory / "jobs")}
        arguments["results"] = records_directory / f"{name}.npz"
        if name in new_jobs:
            fit_datasets(records=records_directory / f"{name}.csv", **arguments)
        if metrics:
            code_hash = method_hash.find_import_closure(*metrics.values()).digest
            scores = directory / f"{name}.csv"
            score_fits(scores=scores, job_digest=job.digest, metrics=metrics, metric_code_hash=code_hash, **arguments)

    replicates_path = directory / "replicates.csv"
    collect_records(
        records=[records_directory / f"{name}.csv" for name in plan.jobs],
        scores=[directory / f"{name}.csv" for name in plan.jobs],
        replicates=replicates_path,
        simulation="trial",
        generator=study["generator"],
        grid=study["grid"],
        point_keys=plan.point_keys,
        method_keys=dict(zip([method["label"] for method in study["methods"]], plan.method_keys, strict=True)),
        replicate_count=study["replicates"],
        user_metrics=list(metrics),
    )
    new_fit_count = sum(len(dataset.method_keys) for job in new_jobs.values() for dataset in job.datasets)
    return StudyRun(StudyResults.read(replicates_path, study), replicates_path, new_fit_count, len(new_jobs))


def write_user_module(directory, source):
    """Write `source` to user_code.py, and forget any earlier version, as a new process would."""
    (directory / "user_code.py").write_text(source, encoding="utf-8")
    sys.modules.pop("user_code", None)
    importlib.invalidate_caches()
    method_hash.find_import_closure.cache_clear()
    estimators._resolve_cached_name.cache_clear()
