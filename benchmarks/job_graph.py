"""Estimate how many cores a pipeline run can use, from the jobs' times in Snakemake's benchmark files.

    python benchmarks/job_graph.py [RESULTS_DIR]

The estimate is the jobs' total core time divided by the wall time of the critical path, the slowest chain of
dependent jobs. Only the jobs on which report.html depends are counted, which excludes stale files from runs
with other batch sizes.
"""

import csv
import json
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from designpriors.studies.step import JOB_PREFIX

REPORT_JOB_NAME = "write_report"


@dataclass(frozen=True)
class Job:
    """A finished job, with its wall time, the paths of its input files, and the cores that it reserved."""

    name: str
    seconds: float
    inputs: tuple[str, ...]
    threads: int = 1


def read_jobs(results_directory: Path) -> dict[str, Job]:
    """Return the job that wrote each output file, by the file's path. The first line of a log lists the job's files."""
    benchmark_directory = results_directory / "benchmarks"
    jobs_by_output: dict[str, Job] = {}
    for benchmark_path in benchmark_directory.rglob("*.tsv"):
        name = benchmark_path.relative_to(benchmark_directory).as_posix().removesuffix(".tsv")
        with (results_directory / "logs" / f"{name}.log").open(encoding="utf-8") as log_file:
            context = json.loads(log_file.readline().removeprefix(JOB_PREFIX))
        with benchmark_path.open(encoding="utf-8") as benchmark_file:
            measurements = next(csv.DictReader(benchmark_file, delimiter="\t"))
        job = Job(
            name=name,
            seconds=float(measurements["s"]),
            inputs=_flatten_paths(context["input"]),
            threads=context["threads"],
        )
        jobs_by_output |= dict.fromkeys(_flatten_paths(context["output"]), job)
    return jobs_by_output


def _flatten_paths(named_paths: Mapping[str, str | list[str]]) -> tuple[str, ...]:
    paths: list[str] = []
    for value in named_paths.values():
        paths.extend([value] if isinstance(value, str) else value)
    return tuple(paths)


def find_jobs_and_critical_path(jobs_by_output: Mapping[str, Job], final_job: Job) -> tuple[set[Job], list[Job]]:
    """Return `final_job` with all the jobs on which it depends, and the critical path that ends with it."""
    required_jobs = set()

    @cache
    def find_critical_path(job: Job) -> list[Job]:
        required_jobs.add(job)
        upstream_paths = [find_critical_path(jobs_by_output[file]) for file in job.inputs if file in jobs_by_output]
        return [*max(upstream_paths, key=sum_job_seconds, default=[]), job]

    critical_path = find_critical_path(final_job)
    return required_jobs, critical_path


def analyze_run(results_directory: Path) -> tuple[set[Job], list[Job]]:
    """Return the jobs that the report requires, and their critical path. Exit if the run has not finished."""
    jobs_by_output = read_jobs(results_directory)
    for job in jobs_by_output.values():
        if job.name == REPORT_JOB_NAME:
            return find_jobs_and_critical_path(jobs_by_output, job)
    sys.exit(f"{results_directory} holds no finished run. Run snakemake first.")


def sum_job_seconds(jobs: Iterable[Job]) -> float:
    """Return the sum of the jobs' wall times."""
    return sum(job.seconds for job in jobs)


def sum_core_seconds(jobs: Iterable[Job]) -> float:
    """Return the jobs' total work: the sum of each one's wall time times its cores."""
    return sum(job.seconds * job.threads for job in jobs)


def main(results_directory: str = "results") -> None:
    """Print the total time, the critical path and the ratio of their times."""
    jobs, critical_path = analyze_run(Path(results_directory))
    print(f"Total work: {sum_core_seconds(jobs):.1f} s in {len(jobs)} jobs")
    print(f"Longest chain: {sum_job_seconds(critical_path):.1f} s")
    for job in critical_path:
        print(f"  {job.seconds:6.1f} s  {job.name}")
    print(f"Ratio: {sum_core_seconds(jobs) / sum_job_seconds(critical_path):.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
