"""Find the fits that a study still needs, and divide them into jobs.

Starting a job costs as much as thousands of cheap fits, so a job covers many grid points and methods. With a fixed
division, extending the grid would change every job. Instead, each finished file of records stays a job for as long as
it holds a fit that the study needs, and only the remaining fits are divided into new jobs.
"""

import csv
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from designpriors._utils.atomic_write import open_atomic
from designpriors.studies.simulations.jobs import (
    DatasetFits,
    Job,
    StudyProtocol,
    compute_method_key,
    compute_point_key,
)
from designpriors.studies.simulations.settings import Simulation, list_grid_points

MAX_NEW_JOBS = 2000
"""Beyond this many jobs, batches grow past `batch_size`: the command that collects them names each one."""

# The default division. Several jobs per core even out their run times, and a killed job loses a bounded amount of work.
_JOBS_PER_CORE = 4
_MIN_BALANCED_BATCH_SIZE = 500
_MAX_DEFAULT_BATCH_SIZE = 2500

type _MethodsByDataset = dict[tuple[str, int], list[str]]
"""The keys of some methods, by the key of a grid point and the index of a replicate."""


@dataclass(frozen=True)
class Plan:
    """The keys of a study's grid points and methods, in the config's order, and its jobs by name."""

    point_keys: list[str]
    method_keys: list[str]
    jobs: dict[str, Job]

    def write_job_files(self, directory: Path) -> None:
        """Write NAME.json for each job into `directory`, unless that file is current."""
        directory.mkdir(parents=True, exist_ok=True)
        for name, job in self.jobs.items():
            path = directory / f"{name}.json"
            content = job.encode()
            if not path.exists() or path.read_bytes() != content:
                with open_atomic(path) as file:
                    file.write(content)


def plan_study(
    study: Simulation,
    protocol: StudyProtocol,
    design_digests: Mapping[str, str],
    records_directory: Path,
    core_count: int,
) -> Plan:
    """Return the finished jobs whose records are in `records_directory` and still needed, and then the new jobs."""
    grid_points = list_grid_points(study)
    point_keys = [compute_point_key(point, protocol, design_digests) for point in grid_points]
    method_keys = list(map(compute_method_key, study["methods"]))
    points = dict(zip(point_keys, grid_points, strict=True))
    methods = dict(zip(method_keys, study["methods"], strict=True))
    stores_results = bool(study["metrics"])

    def make_job(items: Iterable[tuple[tuple[str, int], list[str]]]) -> Job:
        datasets = [DatasetFits(*dataset, sorted(keys)) for dataset, keys in sorted(items)]
        used_method_keys = {key for dataset in datasets for key in dataset.method_keys}
        return Job(
            protocol=protocol,
            points={dataset.point_key: points[dataset.point_key] for dataset in datasets},
            methods={key: method for key, method in methods.items() if key in used_method_keys},
            datasets=datasets,
            stores_results=stores_results,
        )

    jobs = {}
    finished: _MethodsByDataset = defaultdict(list)
    for path in sorted(records_directory.glob("*.csv")):
        needed: _MethodsByDataset = defaultdict(list)
        for point_key, replicate, method_key in _read_fit_keys(path, requires_result=stores_results):
            if point_key in points and method_key in methods and replicate < study["replicates"]:
                needed[point_key, replicate].append(method_key)
                finished[point_key, replicate].append(method_key)
        if needed:
            jobs[path.stem] = make_job(needed.items())

    # With the grid points varying fastest, each job gets a similar mix of cheap and expensive ones.
    missing = [
        ((point_key, replicate), keys)
        for replicate in range(study["replicates"])
        for point_key in points
        if (keys := [key for key in methods if key not in finished.get((point_key, replicate), ())])
    ]
    job_count = _choose_job_count(len(missing), study["batch_size"], core_count)
    for index in range(job_count):
        job = make_job(missing[index * len(missing) // job_count : (index + 1) * len(missing) // job_count])
        name = job.digest
        # A forced rerun can have replaced the content of a file with this name, which Snakemake would take as finished.
        while (records_directory / f"{name}.csv").exists():
            name += "0"
        jobs[name] = job
    return Plan(point_keys, method_keys, dict(sorted(jobs.items())))


def _read_fit_keys(path: Path, requires_result: bool) -> Iterator[tuple[str, int, str]]:
    """Yield the point key, the replicate and the method key of each usable record of a job."""
    with path.open(encoding="utf-8", newline="") as file:
        for record in csv.DictReader(file):
            if record["has_result"] == "True" or not requires_result:
                yield record["point_key"], int(record["replicate"]), record["method_key"]


def _choose_job_count(dataset_count: int, batch_size: int | None, core_count: int) -> int:
    if batch_size is not None:
        job_count = math.ceil(dataset_count / batch_size)
    else:
        jobs_per_core = max(
            min(_JOBS_PER_CORE, dataset_count // (core_count * _MIN_BALANCED_BATCH_SIZE)),
            math.ceil(dataset_count / (core_count * _MAX_DEFAULT_BATCH_SIZE)),
        )
        job_count = jobs_per_core * core_count
    return min(job_count, dataset_count, MAX_NEW_JOBS)
