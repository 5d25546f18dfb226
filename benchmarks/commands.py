"""Time `designpriors study` against release 0.1.0's, and time formula fits, saving, loading and prediction.

    python -m benchmarks.commands DIRECTORY --release PATH/TO/.venv/bin/designpriors

DIRECTORY holds endometrial.csv (Heinze and Schemper 2002; R package brglm2) and gasoline.csv (Kalivas 1997; R package
pls). The rows are written to benchmarks/results/commands.csv. Compilation is not timed.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.timing import limit_to_one_thread, measure_best_ms, print_row

if __name__ == "__main__":
    limit_to_one_thread()

import numpy as np
import pandas as pd

from benchmarks import RESULTS_DIRECTORY
from designpriors import copula_glm, jeffreys_glm, load
from designpriors.copula.formula_fit import CopulaFit
from designpriors.formulas.design import build_design
from designpriors.jeffreys.glm import JeffreysFit

CURRENT_EXECUTABLE = Path(sys.executable).with_name("designpriors")
FORMULA_BY_STUDY = {"endometrial": "HG ~ .", "gasoline": "octane ~ ."}
RELEASE_METHODS = ["Lasso", "Elastic net", "Ridge", "LGC (default)", "LTC (default)"]
"""The methods that release 0.1.0 compares."""

SHAPES = [(300, 10), (3000, 10), (100, 200), (100, 2000)]
_WARMUP_FORMULAS = ("HG ~ PI + EH", "EH ~ PI + NV")
"""Studies of endometrial.csv that compile all the code that the timed studies need."""


class CommandRow(NamedTuple):
    """A row of commands.csv. `rows` and `columns` give the shape of the predictors."""

    work: str
    rows: int
    columns: int
    seconds: float
    release_seconds: float | None = None


def time_command(executable: Path, *arguments: str | Path) -> float:
    """Return a command's wall time in seconds. It runs in an empty directory, so that it reuses no result."""
    with TemporaryDirectory() as directory:
        start_time = time.perf_counter()
        process = subprocess.run([executable, *arguments], cwd=directory, capture_output=True, text=True)
        if process.returncode != 0:
            sys.exit(process.stderr)
        return time.perf_counter() - start_time


def time_studies(data_directory: Path, release_executable: Path | None) -> Iterator[CommandRow]:
    """Yield a row for each study, which includes the release's time if `release_executable` is given."""
    warmup_options = ["--splits", "2", "--methods", RELEASE_METHODS[-1]]
    for executable in (CURRENT_EXECUTABLE, release_executable):
        if executable is not None:
            for formula in _WARMUP_FORMULAS:
                time_command(executable, "study", data_directory / "endometrial.csv", formula, *warmup_options)

    options = ["--cores", "2"]
    for method in RELEASE_METHODS:
        options += ["--methods", method]
    for name, formula in FORMULA_BY_STUDY.items():
        path = data_directory / f"{name}.csv"
        row_count, column_count = pd.read_csv(path).shape
        arguments = ["study", str(path), formula, *options]
        yield CommandRow(
            work=f"designpriors study, {name}",
            rows=row_count,
            columns=column_count - 1,
            seconds=time_command(CURRENT_EXECUTABLE, *arguments),
            release_seconds=None if release_executable is None else time_command(release_executable, *arguments),
        )


def simulate_table(row_count: int, predictor_count: int) -> pd.DataFrame:
    """Return correlated numeric predictors, the factor `site`, the numeric response `y` and the binary one `ill`."""
    rng = np.random.default_rng([row_count, predictor_count])
    X = rng.normal(size=(row_count, predictor_count - 1)) + rng.normal(size=(row_count, 1))
    predictors = pd.DataFrame(X).add_prefix("x")
    return predictors.assign(
        site=rng.choice(list("abc"), row_count),
        y=X[:, :3].sum(axis=1) + rng.normal(size=row_count),
        ill=X[:, 0] > rng.logistic(size=row_count),
    )


def time_formula_fits(row_count: int, predictor_count: int, output_directory: Path) -> Iterator[CommandRow]:
    """Yield a row for each operation on a simulated table. Jeffreys's prior is skipped if the table is wide."""
    table = simulate_table(row_count, predictor_count)
    table_path = output_directory / "new.csv"
    model_path = output_directory / "model.npz"
    table.to_csv(table_path, index=False)
    numeric_table = table.drop(columns="ill")
    binary_table = table.drop(columns="y")

    def make_row(task: str, seconds: float) -> CommandRow:
        return CommandRow(work=task, rows=row_count, columns=predictor_count, seconds=seconds)

    yield make_row("Formula to design", measure_best_ms(partial(build_design, "y ~ .", numeric_table)) / 1000)

    fit_functions: dict[str, Callable[[], CopulaFit | JeffreysFit]] = {
        "copula_glm": partial(copula_glm, "y ~ .", numeric_table, progress=False)
    }
    if row_count > predictor_count:
        fit_functions["jeffreys_glm"] = partial(jeffreys_glm, "ill ~ .", binary_table)
    for name, fit_function in fit_functions.items():
        start_time = time.perf_counter()
        fit = fit_function()
        fit.summary()
        yield make_row(f"{name}, with its summary", time.perf_counter() - start_time)

        operations: dict[str, Callable[[], object]] = {
            "predict, with intervals": partial(fit.predict, table, 0.9),
            "save": partial(fit.save, model_path),
            "load": partial(load, model_path),
        }
        for task, operation in operations.items():
            yield make_row(f"{name}: {task}", measure_best_ms(operation) / 1000)
        seconds = time_command(CURRENT_EXECUTABLE, "predict", model_path, table_path, "--output", "out.csv")
        yield make_row(f"{name}: designpriors predict", seconds)


def run_benchmark(data_directory: Path | None, release_executable: Path | None) -> Iterator[CommandRow]:
    """Yield the rows of the formula fits and, if `data_directory` is given, of the studies. Paths must be absolute."""
    # Load the compiled code.
    copula_glm("y ~ .", simulate_table(50, 5))
    jeffreys_glm("ill ~ x0", simulate_table(50, 5)).summary()

    with TemporaryDirectory() as output_directory:
        for row_count, predictor_count in SHAPES:
            yield from time_formula_fits(row_count, predictor_count, Path(output_directory))
    if data_directory is not None:
        yield from time_studies(data_directory, release_executable)


def _parse_absolute_path(text: str) -> Path:
    return Path(text).absolute()


def main() -> None:
    """Print the rows, and write them if the studies were timed too."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "directory", nargs="?", type=_parse_absolute_path, help="if omitted, no study is timed and no file is written"
    )
    parser.add_argument(
        "--release", type=_parse_absolute_path, help="release 0.1.0's executable, in a separate environment"
    )
    arguments = parser.parse_args()
    rows = []
    for row in run_benchmark(arguments.directory, arguments.release):
        print_row([value for value in row if value is not None], float_format=".3g")
        rows.append(row)
    if arguments.directory is not None:
        pd.DataFrame(rows).to_csv(RESULTS_DIRECTORY / "commands.csv", index=False, float_format="%.3g")


if __name__ == "__main__":
    main()
