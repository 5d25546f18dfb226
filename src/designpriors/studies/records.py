"""Tidy records, one CSV row per fit. Fits write them, and tables and figures read nothing else."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

lazy import pandas as pd

_LABEL_COLUMNS = ("method", "scenario")


def write_records(path: Path, records: Iterable[Mapping[str, Any]]) -> None:
    """Write `records` at full precision, without importing pandas. A NaN or a missing key gives an empty field."""
    rows = [{column: "" if _is_nan(value) else value for column, value in record.items()} for record in records]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _is_nan(value: object) -> bool:
    """Unlike `math.isnan`, this accepts a value of any type."""
    return value != value


def read_records(paths: Path | Iterable[Path], text_columns: Iterable[str] = ()) -> pd.DataFrame:
    """Read and concatenate files of records.

    Parameters
    ----------
    paths : Path or iterable of Path
        Files that `write_records` wrote.
    text_columns : iterable of str, default ()
        Columns to read as strings even if they look numeric, in addition to `method` and `scenario`.

    Returns
    -------
    pandas.DataFrame
        One row per record, in the order of `paths`. Only an empty field is a missing value.
    """
    if isinstance(paths, Path):
        paths = [paths]
    dtypes = dict.fromkeys([*_LABEL_COLUMNS, *text_columns], str)
    frames = [pd.read_csv(path, dtype=dtypes, keep_default_na=False, na_values=[""]) for path in paths]
    return pd.concat(frames, ignore_index=True)
