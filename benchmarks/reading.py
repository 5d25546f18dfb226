"""Time the reading of 100 MB CSV files, with all of a study's checks, against `pandas.read_csv` at its defaults.

    uv run python -m benchmarks.reading [--megabytes 100] [KIND ...]

A time is the smaller CPU time of two runs. A run of all kinds at 100 MB writes benchmarks/results/reading.csv.
"""

import argparse
import csv
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks import RESULTS_DIRECTORY
from designpriors.io.reading import read_file

DEFAULT_MEGABYTES = 100
_CELLS_PER_BLOCK = 500_000
_RUN_COUNT = 2
_IDENTIFIER_COLUMN = "id"


class ReadingRow(NamedTuple):
    """A row of reading.csv. `ratio` is `seconds / pandas_seconds`."""

    kind: str
    megabytes: float
    rows: int
    columns: int
    seconds: float
    pandas_seconds: float
    ratio: float


@dataclass(frozen=True)
class FileKind:
    """The content and the dialect of a CSV file."""

    simulate: Callable[[np.random.Generator], pd.DataFrame]
    """Returns one block of rows."""
    write_options: Mapping[str, object] = field(default_factory=dict)
    """Arguments of `DataFrame.to_csv`."""
    read_options: Mapping[str, object] = field(default_factory=dict)
    """The arguments without which `pandas.read_csv` cannot read the file."""
    has_identifiers: bool = False
    """Whether the first column holds a distinct string for each row."""


def _simulate_numbers(rng: np.random.Generator, column_count: int = 50, decimals: int = 5) -> pd.DataFrame:
    values = rng.normal(size=(_CELLS_PER_BLOCK // column_count, column_count))
    return pd.DataFrame(values.round(decimals)).add_prefix("x")


def _simulate_incomplete_numbers(rng: np.random.Generator) -> pd.DataFrame:
    table = _simulate_numbers(rng)
    return table.mask(rng.random(table.shape) < 0.02)


def _simulate_genotypes(rng: np.random.Generator, column_count: int = 500) -> pd.DataFrame:
    return pd.DataFrame(rng.integers(3, size=(_CELLS_PER_BLOCK // column_count, column_count))).add_prefix("snp")


def _simulate_survey(rng: np.random.Generator) -> pd.DataFrame:
    """Return measurements, counts, factors and yes/no answers, with 5% of the cells missing."""
    table = _simulate_numbers(rng, column_count=20, decimals=2).iloc[:, :8]
    for index in range(4):
        table[f"count{index}"] = pd.array(rng.poisson(40, len(table)))
        table[f"place{index}"] = rng.choice(["North", "South", "East", "West", "Far West"], len(table))
        table[f"answer{index}"] = rng.choice(["yes", "no"], len(table))
    return table.mask(rng.random(table.shape) < 0.05)


def _simulate_survey_with_notes(rng: np.random.Generator) -> pd.DataFrame:
    """Return a survey with a text column, some of whose cells contain a comma, a quote or a newline."""
    table = _simulate_survey(rng)
    notes = ["none", "left, then right", 'a 5" nail', "first line\nsecond line"]
    return table.assign(note=rng.choice(notes, len(table), p=[0.9, 0.08, 0.01, 0.01]))


_DECIMAL_COMMA_OPTIONS = {"sep": ";", "decimal": ","}
_R_OPTIONS = {"na_rep": "NA", "quoting": csv.QUOTE_NONNUMERIC, "lineterminator": "\r\n"}
FILE_KINDS = {
    "numbers": FileKind(_simulate_numbers),
    "full precision": FileKind(partial(_simulate_numbers, decimals=17)),
    "wide": FileKind(partial(_simulate_numbers, column_count=20_000)),
    "codes": FileKind(_simulate_genotypes),
    "survey": FileKind(_simulate_survey),
    "survey from R": FileKind(_simulate_survey, write_options=_R_OPTIONS),
    "decimal commas": FileKind(
        _simulate_survey, write_options=_DECIMAL_COMMA_OPTIONS, read_options=_DECIMAL_COMMA_OPTIONS
    ),
    "decimal commas, all distinct": FileKind(
        _simulate_numbers, write_options=_DECIMAL_COMMA_OPTIONS, read_options=_DECIMAL_COMMA_OPTIONS
    ),
    "numbers with gaps": FileKind(_simulate_incomplete_numbers),
    "identifiers": FileKind(_simulate_survey, write_options={"index_label": _IDENTIFIER_COLUMN}, has_identifiers=True),
    "cells of several lines": FileKind(_simulate_survey_with_notes),
}


def write_file(path: Path, kind: FileKind, megabytes: float) -> None:
    """Write a file of about `megabytes`. It repeats one block of rows, since writing is far slower than reading."""
    table = kind.simulate(np.random.default_rng(0))
    header, body = table.to_csv(index=kind.has_identifiers, **kind.write_options).encode().split(b"\n", 1)
    block_count = max(1, round(megabytes * 1e6 / len(body)))
    blocks = [b"\n" + body.removesuffix(b"\n")] * block_count
    if kind.has_identifiers:
        blocks = [block.replace(b"\n", b"\nP%d-" % index) for index, block in enumerate(blocks)]
    path.write_bytes(b"".join([header, *blocks, b"\n"]))


def _read_with_checks(path: Path, kind: FileKind) -> pd.DataFrame:
    """Read the file as a study does, and check every column except the identifiers."""
    missing_marker = kind.write_options.get("na_rep")
    data_file = read_file(path, {"missing": [missing_marker]} if missing_marker else {})
    data_file.check_columns([name for name in data_file.table if name != _IDENTIFIER_COLUMN])
    return data_file.table


def _time_reader(read_table: Callable[[], pd.DataFrame]) -> tuple[float, pd.DataFrame]:
    """Return the smallest CPU time of `read_table` in seconds, and its result."""
    durations = []
    for _ in range(_RUN_COUNT):
        start_time = time.process_time()
        table = read_table()
        durations.append(time.process_time() - start_time)
    return min(durations), table


def compare_readers(path: Path, kind_name: str) -> ReadingRow:
    """Time both readers on `path`, and assert that they agree on the numbers and on the missing cells."""
    kind = FILE_KINDS[kind_name]
    pandas_seconds, expected = _time_reader(partial(pd.read_csv, path, **kind.read_options))
    seconds, actual = _time_reader(partial(_read_with_checks, path, kind))
    expected_numbers = expected.select_dtypes("number")
    actual_numbers = actual[expected_numbers.columns].to_numpy(float, na_value=np.nan)
    np.testing.assert_allclose(actual_numbers, expected_numbers, rtol=1e-9)
    np.testing.assert_array_equal(actual.isna(), expected.isna())
    return ReadingRow(
        kind=kind_name,
        megabytes=path.stat().st_size / 1e6,
        rows=len(actual),
        columns=actual.shape[1],
        seconds=seconds,
        pandas_seconds=pandas_seconds,
        ratio=seconds / pandas_seconds,
    )


def main() -> None:
    """Time the kinds of file that the command line names."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.reading", description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"any of {', '.join(FILE_KINDS)}; all by default")
    parser.add_argument("--megabytes", type=float, default=DEFAULT_MEGABYTES)
    arguments = parser.parse_args()

    rows = []
    with TemporaryDirectory() as directory:
        path = Path(directory, "data.csv")
        for kind_name in arguments.kinds or FILE_KINDS:
            write_file(path, FILE_KINDS[kind_name], arguments.megabytes)
            rows.append(compare_readers(path, kind_name))
    results = pd.DataFrame(rows)
    print(results.to_string(index=False, float_format="{:.3g}".format))
    if not arguments.kinds and arguments.megabytes == DEFAULT_MEGABYTES:
        results.assign(pandas=pd.__version__).to_csv(
            RESULTS_DIRECTORY / "reading.csv", index=False, float_format="%.4g"
        )


if __name__ == "__main__":
    main()
