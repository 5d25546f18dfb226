"""Run one job of a simulation study: generate its data sets, fit the methods, and write a record per fit."""

import traceback
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from designpriors._utils.archive import read_archive, write_archive
from designpriors._utils.unwrapping import unwrap_estimator
from designpriors.datasets.simulated_data import SimulatedData
from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.estimators import extract_slope_intervals, extract_slopes
from designpriors.studies.comparison.fit import FitProtocol, predict_rows, tune_and_fit
from designpriors.studies.comparison.fit_records import (
    FAILED,
    FAILURE_PREFIX,
    SKIPPED,
    NotApplicable,
    Record,
    summarize_exception,
)
from designpriors.studies.comparison.methods import Method, is_built_in
from designpriors.studies.comparison.predictions import predict_intervals
from designpriors.studies.comparison.row_arguments import select_row_arguments
from designpriors.studies.records import write_records
from designpriors.studies.simulations.generation import DatasetGenerator, select_test_rows
from designpriors.studies.simulations.jobs import Job, StudyProtocol
from designpriors.studies.simulations.metrics import FitResult, compute_built_in_metrics

_WARM_UP_ROWS = 40
_WARM_UP_FEATURES = 3


class _Replicate(NamedTuple):
    """A data set in the forms that its fits need."""

    dataset: Dataset
    train_rows: int
    test: SimulatedData
    seed_label: str


def fit_datasets(*, designs: Path, records: Path, results: Path, simulation: str, job: str, job_directory: str) -> None:
    """Run the fits that the planner assigned to `job`. A fit that fails has a record with its `status` and `reason`.

    Parameters
    ----------
    designs : Path
        The output of `store_designs`.
    records : Path
        The CSV file to write.
    results : Path
        The .npz file to write. If the job stores results, it has each successful fit's `FitResult`.
    simulation, job : str
        The names of the study and of the job.
    job_directory : str
        The directory of the planner's job files.
    """
    description = Job.load(Path(job_directory, f"{job}.json"))
    stored_designs = read_archive(designs)
    description.check_keys(stored_designs["digests"])
    generator = DatasetGenerator(simulation, description.protocol, stored_designs["features"])
    runner = _FitRunner(description.protocol)

    all_records = []
    stored_results = {}
    for point_key, replicate_index, method_keys in description.datasets:
        point = description.points[point_key]
        data = generator.generate(point, replicate_index)
        seed_label = f"{point.seed_label} {replicate_index}"
        replicate = _prepare_replicate(data, point.train_rows, description.protocol, seed_label)
        common_fields = {
            "point_key": point_key,
            "replicate": replicate_index,
            "has_result": description.stores_results,
            "data_digest": compute_data_digest(data),
        }
        for method_key in method_keys:
            record, result = runner.run(description.methods[method_key], replicate)
            all_records.append({"method_key": method_key, **common_fields, **record})
            if description.stores_results and result is not None:
                stored_results[make_result_key(point_key, replicate_index, method_key)] = result
    write_records(records, all_records)
    write_archive(results, stored_results)
    runner.log_failures(simulation)


def make_result_key(point_key: str, replicate: int, method_key: str) -> str:
    """Return the key of a fit in a job's file of results."""
    return f"{point_key}/{replicate}/{method_key}"


def compute_data_digest(data: SimulatedData) -> float:
    """Return a number that differs between data sets. Unlike a hash, it changes little with rounding."""
    y = data.y["time"] if data.y.dtype.names else data.y
    response = np.abs(y) if y.dtype.kind in "biuf" else y == y[0]
    return float(np.abs(data.X[0]).sum() + response @ np.linspace(0, 1, len(y)))


def _prepare_replicate(data: SimulatedData, train_rows: int, protocol: StudyProtocol, seed_label: str) -> _Replicate:
    groups = None if data.groups is None else np.unique(data.groups, return_inverse=True)[1]
    dataset = Dataset(data.X, data.y, names=[], roles=np.empty(0), family=protocol.family, groups=groups)
    return _Replicate(dataset, train_rows, select_test_rows(data, train_rows), seed_label)


class _FitRunner:
    """Fits and scores methods, and keeps the first traceback of each method that fails."""

    def __init__(self, protocol: StudyProtocol) -> None:
        self._fit_protocol = FitProtocol(seed=protocol.seed, folds=protocol.folds, n_rates=protocol.n_rates)
        self._level = protocol.level
        self._started_labels: set[str] = set()
        self._first_failures: dict[str, Exception | SystemExit] = {}

    def run(self, method: Method, replicate: _Replicate) -> tuple[Record, FitResult | None]:
        """Return the fit's record, and its result unless the method failed or does not apply."""
        if method["label"] not in self._started_labels:
            self._started_labels.add(method["label"])
            self._warm_up(method, replicate)
        dataset = replicate.dataset
        try:
            fit = tune_and_fit(
                dataset, np.arange(replicate.train_rows), method, self._fit_protocol, replicate.seed_label
            )
            result = self._extract_result(fit.model, replicate)
            metrics = compute_built_in_metrics(result, replicate.test, dataset.response_family)
        except NotApplicable as error:
            return {"status": SKIPPED, "reason": str(error)}, None
        except (Exception, SystemExit) as error:
            self._first_failures.setdefault(method["label"], error)
            return {"status": FAILED, "reason": summarize_exception(error)}, None
        return {"converged": fit.converged, "fit_seconds": fit.seconds, **metrics}, result

    def log_failures(self, study_name: str) -> None:
        """Print each method's first failure. The run's closing summary repeats the last line."""
        for label, error in self._first_failures.items():
            print("".join(traceback.format_exception(error)))
            print(f"{FAILURE_PREFIX}{label} has failed fits in {study_name}. {summarize_exception(error)}")

    def _warm_up(self, method: Method, replicate: _Replicate) -> None:
        """Fit one of this package's methods to a few cells, so that loading its kernels is not timed as a fit."""
        if is_built_in(method):
            dataset = replace(replicate.dataset, X=replicate.dataset.X[:, :_WARM_UP_FEATURES])
            with suppress(Exception):
                tune_and_fit(
                    dataset, np.arange(min(replicate.train_rows, _WARM_UP_ROWS)), method, self._fit_protocol, 0
                )

    def _extract_result(self, model: Any, replicate: _Replicate) -> FitResult:
        family = replicate.dataset.response_family
        feature_count = replicate.test.X.shape[1]
        test_rows = np.arange(replicate.train_rows, len(replicate.dataset.y))
        row_arguments = select_row_arguments(replicate.dataset, test_rows, model)
        # An estimator may overwrite its input, as scikit-learn's do with copy=False, and other methods share the rows.
        predictions = predict_rows(replicate.dataset, model, replicate.test.X.copy(), **row_arguments)
        _, estimator = unwrap_estimator(model)
        prediction_interval = None
        if family.is_additive and hasattr(estimator, "predict_interval"):
            prediction_interval = predict_intervals(
                model, replicate.test.X.copy(), self._level, row_arguments.get("groups")
            )
        return FitResult(
            predictions=predictions,
            classes=np.array(replicate.dataset.classes.tolist()) if family.is_classification else None,
            coef=extract_slopes(model, feature_count),
            coef_interval=extract_slope_intervals(model, feature_count, self._level),
            prediction_interval=prediction_interval,
            attributes={
                name: float(value)
                for name, value in vars(estimator).items()
                if name.endswith("_") and isinstance(value, Real)
            },
        )
