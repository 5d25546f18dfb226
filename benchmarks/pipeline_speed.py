"""Time the default pipeline on 2 cores with an empty numba cache, and scikit-learn's equivalent of Tables 2 to 5.

scikit-learn fits only the lasso and the elastic net. It keeps its default tolerances, which favours it.
The environment variable BENCH_RESULTS names a results directory to use instead of a temporary one.
"""

import os
import re
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import ElasticNetCV, LogisticRegressionCV, enet_path
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from support.copula_oracle import make_scenario_data

from benchmarks import ROOT_DIRECTORY
from benchmarks.job_graph import analyze_run, read_jobs, sum_core_seconds, sum_job_seconds
from designpriors.studies.comparison.dataset import Dataset, load_dataset
from designpriors.studies.config import load_default_config

STUDY_TIME_LIMIT_SECONDS = 10
"""scikit-learn starts no replicate of a study after this time. The time of the remaining ones is extrapolated."""

_LASSO_L1_RATIOS = [1.0]


class PipelineRow(NamedTuple):
    """A row of pipeline.csv."""

    part: str
    seconds: float


@dataclass(frozen=True)
class ScikitLearnStudies:
    """scikit-learn's fits for the copula paper's studies. Each public method fits the replicate of a given index."""

    config: Mapping[str, Any]
    datasets: Mapping[str, Dataset]
    """The pipeline's data sets "diabetes", "colon" and "energy"."""

    def fit_simulation(self, index: int) -> None:
        """Fit a path for each scenario and ℓ₁ ratio."""
        for scenario in self.config["copula"]["simulation"]["scenarios"]:
            X, y = make_scenario_data(scenario, index)
            for l1_ratio in _LASSO_L1_RATIOS + self._elastic_net_l1_ratios:
                enet_path(scale(X), y - y.mean(), l1_ratio=l1_ratio)

    def fit_diabetes(self, index: int) -> None:
        """Cross-validate both regressions on the training rows of a split."""
        training_rows, _ = self.datasets["diabetes"].split(index)
        self._fit_regressions("diabetes", training_rows)

    def fit_colon(self, index: int) -> None:
        """Select genes and cross-validate both logistic regressions on the training rows of a split."""
        settings = self.config["copula"]["colon"]
        dataset = self.datasets["colon"]
        training_rows, _ = dataset.split(index)
        for l1_ratios, solver in [(_LASSO_L1_RATIOS, "liblinear"), (self._elastic_net_l1_ratios, "saga")]:
            classifier = LogisticRegressionCV(
                l1_ratios=l1_ratios,
                solver=solver,
                alphas=self.config["n_rates"],
                cv=settings["folds"],
                scoring="neg_log_loss",
            )
            pipeline = make_pipeline(SelectKBest(k=settings["genes"]), StandardScaler(), classifier)
            pipeline.fit(dataset.X[training_rows], dataset.y[training_rows])

    def fit_energy(self, index: int) -> None:
        """Cross-validate both regressions on a resample of the training rows."""
        training_rows, _ = self.datasets["energy"].split(0)
        resampled_rows = np.random.default_rng(index).choice(
            training_rows, self.config["copula"]["energy"]["resample_rows"]
        )
        self._fit_regressions("energy", np.sort(resampled_rows))

    @property
    def _elastic_net_l1_ratios(self) -> list[float]:
        return next(method["l1_ratio"] for method in self.config["methods"] if "l1_ratio" in method)

    def _fit_regressions(self, study: str, rows: np.ndarray) -> None:
        X = self.datasets[study].X[rows]
        y = self.datasets[study].y[rows]
        for l1_ratios in (_LASSO_L1_RATIOS, self._elastic_net_l1_ratios):
            ElasticNetCV(l1_ratio=l1_ratios, cv=self.config["copula"][study]["folds"]).fit(scale(X), y)


def run_benchmark(seed: int, quick: bool) -> Iterator[PipelineRow]:
    """Yield the pipeline's times and then scikit-learn's, or nothing if `quick`. The config's seed replaces `seed`."""
    if quick:
        return
    with TemporaryDirectory() as temporary_directory:
        results_directory = Path(os.environ.get("BENCH_RESULTS", Path(temporary_directory, "results")))
        yield _time_pipeline(results_directory, numba_cache_directory=temporary_directory)
        _rerun_compiling_jobs(results_directory, numba_cache_directory=temporary_directory)
        yield from summarize_jobs(results_directory)
        yield from time_scikit_learn(results_directory)


def _run_pipeline(results_directory: Path, numba_cache_directory: str, *options: str) -> None:
    command = [sys.executable, "-m", "snakemake", "--cores", "2", *options]
    command += ["--config", f"results_dir={results_directory}", "require_data=true"]
    subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": numba_cache_directory}, check=True)


def _time_pipeline(results_directory: Path, numba_cache_directory: str) -> PipelineRow:
    """Rerun every job of the default pipeline."""
    start_time = time.perf_counter()
    _run_pipeline(results_directory, numba_cache_directory, "--forceall")
    return PipelineRow(part="Our whole pipeline, 2 cores, compiling included", seconds=time.perf_counter() - start_time)


def _rerun_compiling_jobs(results_directory: Path, numba_cache_directory: str) -> None:
    """Rerun the jobs that compiled or waited for a kernel, so that all times are those of any later run."""
    outputs = [
        output
        for output, job in read_jobs(results_directory).items()
        if re.search("is (compiling|waiting)", (results_directory / "logs" / f"{job.name}.log").read_text("utf-8"))
    ]
    _run_pipeline(results_directory, numba_cache_directory, "--forcerun", *outputs)


def summarize_jobs(results_directory: Path) -> Iterator[PipelineRow]:
    """Yield the total time of a finished run's jobs, and the time of their critical path."""
    jobs, critical_path = analyze_run(results_directory)
    total_seconds = sum_core_seconds(jobs)
    critical_seconds = sum_job_seconds(critical_path)
    yield PipelineRow(part=f"Its {len(jobs)} jobs once compiled, added up", seconds=total_seconds)
    yield PipelineRow(
        part=f"Its longest chain (total work over this: {total_seconds / critical_seconds:.1f})",
        seconds=critical_seconds,
    )


def time_scikit_learn(results_directory: Path) -> Iterator[PipelineRow]:
    """Yield scikit-learn's extrapolated time for each table, on the data sets of a finished run."""
    config = load_default_config(ROOT_DIRECTORY)
    dataset_directory = results_directory / "work" / "datasets"
    datasets = {name: load_dataset(dataset_directory / f"{name}.npz") for name in ("diabetes", "colon", "energy")}
    studies = ScikitLearnStudies(config, datasets)
    settings = config["copula"]
    yield _time_replicates("Table 2", studies.fit_simulation, settings["simulation"]["replicates"])
    yield _time_replicates("Table 3", studies.fit_diabetes, settings["diabetes"]["splits"] + 1)
    yield _time_replicates("Table 4", studies.fit_colon, settings["colon"]["splits"] + 1)
    yield _time_replicates("Table 5", studies.fit_energy, settings["energy"]["resamples"])


def _time_replicates(table: str, fit_replicate: Callable[[int], None], replicate_count: int) -> PipelineRow:
    """Fit replicates until the time limit, and extrapolate their time to `replicate_count`."""
    completed_count = 0
    start_time = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        while completed_count < replicate_count and time.perf_counter() - start_time < STUDY_TIME_LIMIT_SECONDS:
            fit_replicate(completed_count)
            completed_count += 1
    elapsed_seconds = time.perf_counter() - start_time
    return PipelineRow(
        part=f"scikit-learn, {table}, one core, from {completed_count} of {replicate_count} replicates",
        seconds=elapsed_seconds * replicate_count / completed_count,
    )
