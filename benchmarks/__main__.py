"""Time designpriors against its peers, then regenerate the tables and the figure of docs/performance.md."""

import argparse
import secrets
from collections.abc import Callable, Iterable
from typing import NamedTuple

from benchmarks.timing import limit_to_one_thread, print_row

if __name__ == "__main__":
    limit_to_one_thread()

import pandas as pd

from benchmarks import (
    RESULTS_DIRECTORY,
    footprint,
    jeffreys_clinical,
    jeffreys_speed,
    large,
    outcomes,
    page,
    paper_method,
    pipeline_speed,
    real_data,
    simulation_overhead,
)

type Benchmark = Callable[[int, bool], Iterable[NamedTuple]]
"""Takes the seed and whether to run only the smallest sizes, and yields the rows of a result file."""

BENCHMARK_BY_PART: dict[str, Benchmark] = {
    "real": real_data.run_benchmark,
    "large": large.run_benchmark,
    "outcomes": outcomes.run_benchmark,
    "paper": paper_method.run_benchmark,
    "jeffreys": jeffreys_speed.run_benchmark,
    "clinical": jeffreys_clinical.run_benchmark,
    "start-up": footprint.run_startup_benchmark,
    "growth": footprint.run_growth_benchmark,
    "nonlinear": footprint.run_nonlinear_benchmark,
    "pipeline": pipeline_speed.run_benchmark,
    "simulation": simulation_overhead.run_benchmark,
}


def run_part(part: str, seed: int, quick: bool) -> None:
    """Print the rows of one benchmark. Unless `quick`, also write them to benchmarks/results/PART.csv."""
    rows = []
    for row in BENCHMARK_BY_PART[part](seed, quick):
        print_row(row)
        rows.append(row)
    if not quick:
        RESULTS_DIRECTORY.mkdir(exist_ok=True)
        pd.DataFrame(rows).assign(seed=seed).to_csv(RESULTS_DIRECTORY / f"{part}.csv", index=False, float_format="%.4g")


def main() -> None:
    """Run the parts that the command line names."""
    part_names = ", ".join(BENCHMARK_BY_PART)
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {part_names}; all by default")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="random by default")
    parser.add_argument("--quick", action="store_true", help="run only the smallest sizes, and write no file")
    arguments = parser.parse_args()
    if unknown_parts := set(arguments.parts) - set(BENCHMARK_BY_PART):
        parser.error(f"unknown PART: {', '.join(sorted(unknown_parts))}. The parts are {part_names}.")

    for part in arguments.parts or BENCHMARK_BY_PART:
        run_part(part, arguments.seed, arguments.quick)
    if not arguments.quick:
        page.write_page()


if __name__ == "__main__":
    main()
