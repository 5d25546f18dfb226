"""Apply the user's metrics to the stored results of one job, so that editing a metric refits nothing."""

import math
import traceback
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from designpriors._utils.archive import read_archive
from designpriors.datasets.simulated_data import SimulatedData
from designpriors.errors import InputError
from designpriors.studies.comparison.fit_records import summarize_exception
from designpriors.studies.comparison.method_hash import find_import_closure
from designpriors.studies.records import write_records
from designpriors.studies.simulations.fitting import compute_data_digest, make_result_key
from designpriors.studies.simulations.generation import DatasetGenerator, select_test_rows
from designpriors.studies.simulations.jobs import Job
from designpriors.studies.simulations.metrics import FitResult
from designpriors.studies.simulations.user_functions import import_function
from designpriors.studies.step import CODE_CHANGED_MESSAGE


def score_fits(
    *,
    designs: Path,
    results: Path,
    scores: Path,
    simulation: str,
    job: str,
    job_directory: str,
    job_digest: str,
    metrics: dict[str, str],
    metric_code_hash: str,
) -> None:
    """Write a record for each fit of `job`, with the value of each of the user's metrics if the fit succeeded.

    Parameters
    ----------
    designs, results, simulation, job, job_directory
        As in `fit_datasets`, which wrote `results`.
    scores : Path
        The CSV file to write.
    job_digest : str
        Identifies the fits of the job that the study still needs.
    metrics : dict of str to str
        The qualified name of each metric's function.
    metric_code_hash : str
        The hash of those functions when the run began.
    """
    description = Job.load(Path(job_directory, f"{job}.json"))
    stored_designs = read_archive(designs)
    description.check_keys(stored_designs["digests"])
    if description.digest != job_digest or find_import_closure(*metrics.values()).digest != metric_code_hash:
        raise InputError(CODE_CHANGED_MESSAGE)
    generator = DatasetGenerator(simulation, description.protocol, stored_designs["features"])
    functions = {name: import_function(qualified_name) for name, qualified_name in metrics.items()}
    stored_results = read_archive(results)

    records = []
    for point_key, replicate, method_keys in description.datasets:
        point = description.points[point_key]
        data = generator.generate(point, replicate)
        test = select_test_rows(data, point.train_rows)
        common_fields = {"point_key": point_key, "replicate": replicate, "data_digest": compute_data_digest(data)}
        for method_key in method_keys:
            record = {"method_key": method_key, **common_fields}
            fields = stored_results.get(make_result_key(point_key, replicate, method_key), ())
            for name, function in functions.items() if fields else ():
                try:
                    record[name] = _evaluate_metric(function, FitResult(*fields), test)
                except (Exception, SystemExit) as error:
                    traceback.print_exc()
                    raise InputError(
                        f"simulations.{simulation}: The metric {metrics[name]} failed for "
                        f"{description.methods[method_key]['label']} at {point.description}, in replicate {replicate}. "
                        f"{summarize_exception(error)}"
                    ) from None
            records.append(record)
    write_records(scores, records)


def _evaluate_metric(function: Callable[..., Any], fit: FitResult, test: SimulatedData) -> float:
    """Return the metric's value, or NaN if it does not apply. It gets copies, since other metrics share the arrays."""
    value = function(deepcopy(fit), deepcopy(test))
    if value is None:
        return math.nan
    if np.ndim(value) != 0 or np.asarray(value).dtype.kind not in "biuf" or math.isinf(value):
        raise ValueError(f"A metric must return a finite number, or None if it does not apply; got {value!r}.")
    return float(value)
