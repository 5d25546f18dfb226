"""Read the tables and vectors inside a data file, and address them by paths such as Colon/X."""

import warnings
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy import rdata
lazy from rdata.conversion import DEFAULT_CLASS_MAP

from designpriors.errors import InputError

ObjectTree = dict[str, Any]
"""Objects by name. Each is a DataFrame, an array, or a nested ObjectTree."""


def read_objects(path: Path) -> ObjectTree:
    """Read an R data file, or else a plain CSV file, which holds one table."""
    try:
        return _read_r_data(path) if path.suffix.lower() in (".rda", ".rdata") else {"table": pd.read_csv(path)}
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"{path.name} cannot be read as R data or as CSV in UTF-8: {error}") from None


def _read_r_data(path: Path) -> ObjectTree:
    def construct_data_frame(columns: ObjectTree, attributes: Any) -> Any:
        # A column of an R table may itself be a matrix, which pandas cannot hold.
        is_flat = all(np.ndim(column) == 1 for column in columns.values())
        return DEFAULT_CLASS_MAP["data.frame"](columns, attributes) if is_flat else columns

    with warnings.catch_warnings():
        # A tibble's extra classes have no counterpart in pandas, so it is read as a data frame.
        warnings.filterwarnings("ignore", "Missing constructor for R class")
        constructors = {**DEFAULT_CLASS_MAP, "data.frame": construct_data_frame}
        return rdata.read_rda(path, default_encoding="ascii", constructor_dict=constructors)


def select_columns_at(objects: ObjectTree, path: str) -> pd.DataFrame:
    """Concatenate the columns of all objects that `path` matches. A component may be a pattern, such as `*`."""
    tables = [_convert_to_table(name, value) for name, value in _iterate_matches(objects, path.split("/"))]
    if not tables:
        raise InputError(f"The file has nothing at {path!r}. It holds {', '.join(_iterate_paths(objects))}.")
    return pd.concat(tables, axis=1)


def read_prostate(path: Path) -> pd.DataFrame:
    """Return the whole cohort, with NaN for missing values, because its study reports the rows that it drops."""
    return select_columns_at(read_objects(path), "blood_storage").astype(float)


def _iterate_matches(container: Any, parts: list[str]) -> Iterator[tuple[str, Any]]:
    if getattr(container, "ndim", None) == 2:
        container = _convert_to_table("", container)  # An unlabelled matrix has the columns 1, 2, ...
    for name, value in container.items() if isinstance(container, dict | pd.DataFrame) else ():
        if name == parts[0] or fnmatchcase(str(name), parts[0]):
            yield from _iterate_matches(value, parts[1:]) if parts[1:] else [(str(name), value)]


def _convert_to_table(name: str, value: Any) -> pd.DataFrame:
    if isinstance(value, dict):
        return pd.concat([_convert_to_table(str(child_name), child) for child_name, child in value.items()], axis=1)
    if isinstance(value, pd.DataFrame):
        return value.rename(columns=str).reset_index(drop=True)
    if np.ndim(value) == 1:
        return pd.Series(value).reset_index(drop=True).to_frame(name)
    has_labels = hasattr(value, "coords") and value.dims[1] in value.coords
    labels = value.coords[value.dims[1]].values if has_labels else [f"{name}{i + 1}" for i in range(value.shape[1])]
    return pd.DataFrame(np.ma.filled(np.asanyarray(value).astype(float), np.nan), columns=list(map(str, labels)))


def _iterate_paths(objects: ObjectTree) -> Iterator[str]:
    for name, value in objects.items():
        yield from (f"{name}/{child_name}" for child_name in value) if isinstance(value, dict) else [str(name)]
