"""Convert an entry of the catalogue, config/data.yaml, and its file to numeric arrays that any method can fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
lazy from sklearn import datasets

from designpriors.errors import InputError
from designpriors.families import ResponseType, get_family
from designpriors.studies.data.readers import ObjectTree, read_objects, select_columns_at
from designpriors.studies.data.receipts import read_receipt
from designpriors.studies.data.synthetic import make_synthetic_entry

type Entry = Mapping[str, Any]
"""An item of `data.sources`, as workflow/schemas/data.schema.yaml describes it."""

# A feature with a larger fraction of missing values is dropped, so that its rows need not be.
_MAX_MISSING_FRACTION = 0.1
_MISSING_LEVEL = "(missing)"
_MAX_LISTED_COLUMNS = 20
# A text column with more levels than this, and than half its rows, is probably an identifier or malformed numbers.
_MAX_UNCHECKED_LEVELS = 20
_OUTCOME_KEYS = ("response", "event", "group")
_PART_PLACEHOLDER = "{part}"
_TRANSFORMS = {"log": np.log, "log10": np.log10, "log1p": np.log1p}


@dataclass(frozen=True)
class LoadedDataset:
    """A data set as arrays. X has the shape (n_rows, n_features), and `names` labels its columns."""

    X: np.ndarray
    y: np.ndarray
    """Numbers, the codes 0, 1, ... of classes, or survival times."""
    names: list[str]
    event: np.ndarray | None = None
    """For survival times: true where the event was observed, and false where the time is censored."""
    groups: np.ndarray | None = None
    """For an entry with a `group`: the code 0, 1, ... of each row's group. The group is not a column of X."""


def load_catalogue_entry(name: str, entry: Entry, receipts: list[Path]) -> LoadedDataset:
    """Prepare the data set from the file that its receipt names. Only a download has a receipt."""
    if not receipts:
        return prepare_catalogue_entry(name, entry, Path(entry["path"]).expanduser() if "path" in entry else None)
    receipt = read_receipt(receipts[0])
    return prepare_catalogue_entry(
        name, make_synthetic_entry(receipt.source, entry) if receipt.synthetic else entry, receipt.path
    )


def prepare_catalogue_entry(name: str, entry: Entry, path: Path | None = None) -> LoadedDataset:
    """Prepare the data set from its file, or from the scikit-learn loader that the entry names."""
    try:
        data = _build_dataset(entry, read_objects(path) if path else _load_from_scikit_learn(entry))
        if "shape" in entry and list(data.X.shape) != entry["shape"]:
            raise InputError(f"The rows and columns come to {list(data.X.shape)}, but `shape` is {entry['shape']}.")
    except InputError as error:
        raise InputError(f"data.sources.{name}: {error}") from None
    return data


def _load_from_scikit_learn(entry: Entry) -> ObjectTree:
    if not hasattr(datasets, entry["loader"]):
        raise InputError(f"sklearn.datasets has no {entry['loader']}.")
    return {"frame": getattr(datasets, entry["loader"])(as_frame=True, **entry.get("options", {})).frame}


def _build_dataset(entry: Entry, objects: ObjectTree) -> LoadedDataset:
    features, outcome = _extract_parts(entry, objects)
    features = features.loc[:, ~_match_columns(features, entry.get("drop", []))]
    features = _handle_missing_values(features, entry.get("missing", "columns"))
    rows = _select_rows(pd.concat([outcome, features], axis=1, ignore_index=True), entry)
    features = features.iloc[rows]
    outcome = outcome.iloc[rows]
    for transform, patterns in entry.get("transform", {}).items():
        indices = np.flatnonzero(_match_columns(features, patterns))
        features.isetitem(indices, _apply_transform(features.iloc[:, indices], transform))
    X, names = _encode_features(features, entry.get("interactions", False))
    if "max_features" in entry:
        X, names = _select_by_variance(X, names, entry["max_features"])
    event = (outcome["event"] == entry.get("event_value", 1)).to_numpy(dtype=bool) if "event" in entry else None
    groups = _convert_to_factor(outcome["group"]).cat.codes.to_numpy(dtype=int) if "group" in entry else None
    return LoadedDataset(X, _encode_response(outcome["response"], entry), names, event, groups)


def _extract_parts(entry: Entry, objects: ObjectTree) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tables of `_extract_tables`, with the rows of all `parts` of the entry stacked in order."""
    if "parts" not in entry:
        return _extract_tables(entry, objects)
    features, outcomes = zip(
        *(_extract_tables(_substitute_part(entry, part), objects) for part in entry["parts"]), strict=True
    )
    if len(column_counts := {table.shape[1] for table in features}) > 1:
        raise InputError(f"The `parts` must have the same number of features, and have {sorted(column_counts)}.")
    # The columns of an unlabelled matrix are named after its part, so the parts are aligned by column index.
    aligned_features = [table.set_axis(features[0].columns, axis=1) for table in features]
    return pd.concat(aligned_features, ignore_index=True), pd.concat(outcomes, ignore_index=True)


def _substitute_part(entry: Entry, part: str) -> Entry:
    """Return `entry` with `part` instead of the placeholder in each of its paths."""
    if not any(_PART_PLACEHOLDER in path for path in _get_paths(entry, "features")):
        raise InputError(f"With `parts`, the path in `features` must contain {_PART_PLACEHOLDER}.")
    keys = [key for key in ("features", *_OUTCOME_KEYS) if key in entry]
    return {
        **entry,
        **{key: [path.replace(_PART_PLACEHOLDER, part) for path in _get_paths(entry, key)] for key in keys},
    }


def _get_paths(entry: Entry, key: str) -> list[str]:
    """Return the value of `key`, which is one path or a list of paths, as a list. The default matches any object."""
    paths = entry.get(key, "*")
    return [paths] if isinstance(paths, str) else list(paths)


def _extract_tables(entry: Entry, objects: ObjectTree) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the features and a table with a column for each of `_OUTCOME_KEYS` in `entry`, without `drop_rows`."""
    features = pd.concat([select_columns_at(objects, path) for path in _get_paths(entry, "features")], axis=1)
    if "names" in entry:
        features.columns = select_columns_at(objects, entry["names"]).iloc[:, 0].str.strip()
    is_dropped = _match_rows(features, entry.get("drop_rows", {}))
    outcome = pd.DataFrame(
        {key: _extract_mean_column(_get_paths(entry, key), features, objects) for key in _OUTCOME_KEYS if key in entry}
    )
    if len(outcome) != len(features):
        raise InputError(f"The response has {len(outcome)} rows, but the features have {len(features)}.")
    return features[~is_dropped].reset_index(drop=True), outcome[~is_dropped].reset_index(drop=True)


def _match_rows(table: pd.DataFrame, value_by_pattern: Mapping[str, Any]) -> np.ndarray:
    """Return the mask of the rows in which a column that matches a pattern has that pattern's value."""
    is_selected = np.zeros(len(table), dtype=bool)
    for pattern, value in value_by_pattern.items():
        is_match = table.loc[:, _match_columns(table, [pattern])].isin([value]).any(axis=1).to_numpy(dtype=bool)
        if not is_match.any():
            raise InputError(f"`drop_rows` matches no row: {pattern} never has the value {value!r}.")
        is_selected |= is_match
    return is_selected


def _extract_mean_column(names: list[str], features: pd.DataFrame, objects: ObjectTree) -> pd.Series:
    """Return the only column of `names`, or the row means of several, and remove the columns from `features`."""
    columns = [_extract_column(name, features, objects) for name in names]
    if len(columns) == 1:
        return columns[0]
    if not all(map(_is_numeric, columns)):
        raise InputError(f"The response is the mean of {', '.join(names)}, so all of them must be numeric.")
    return pd.concat(columns, axis=1).astype(float).mean(axis=1, skipna=False)


def _extract_column(name: str, features: pd.DataFrame, objects: ObjectTree) -> pd.Series:
    """Return the column `name` of `features` or of the file, and remove it from `features`."""
    if name not in features and "/" not in name and name not in objects:
        raise InputError(
            f"No column is called {name!r}. The first are {', '.join(features.columns[:_MAX_LISTED_COLUMNS])}."
        )
    matches = features[[name]] if name in features else select_columns_at(objects, name)
    if matches.shape[1] != 1:
        raise InputError(f"{name!r} must be one column, and is {matches.shape[1]}.")
    # However the entry names it, the response must not stay among the features.
    column = matches.iloc[:, 0]
    if column.name in features and features[column.name].equals(column):
        del features[column.name]
    return column


def _match_columns(features: pd.DataFrame, patterns: list[str]) -> np.ndarray:
    """Return the mask of the columns that match any of `patterns`. Each pattern must match some column."""
    is_selected = np.zeros(features.shape[1], dtype=bool)
    for pattern in patterns:
        is_match = [column == pattern or fnmatchcase(column, pattern) for column in features.columns]
        if not any(is_match):
            raise InputError(
                f"No feature is called {pattern!r}. The first are {', '.join(features.columns[:_MAX_LISTED_COLUMNS])}."
            )
        is_selected |= is_match
    return is_selected


def _handle_missing_values(features: pd.DataFrame, missing: str) -> pd.DataFrame:
    """Drop sparse columns (`missing="columns"`), leave the rows to be dropped ("rows"), or impute ("fill")."""
    if missing == "columns":
        return features.loc[:, (features.isna().mean() <= _MAX_MISSING_FRACTION).to_numpy()]
    if missing == "rows":
        return features
    filled_columns = [
        column.astype(float).fillna(column.mean()) if _is_numeric(column) else _add_missing_level(column)
        for _, column in features.items()
    ]
    return pd.concat(filled_columns, axis=1)


def _add_missing_level(column: pd.Series) -> pd.Series:
    return column.astype("category").cat.add_categories(_MISSING_LEVEL).fillna(_MISSING_LEVEL)


def _select_rows(table: pd.DataFrame, entry: Entry) -> np.ndarray:
    """Return the sorted indices of the complete rows, after any deduplication and subsampling."""
    table = table.dropna().drop_duplicates() if entry.get("distinct") else table.dropna()
    if table.empty:
        raise InputError("No row is complete. Drop the columns that lack values, or set `missing: fill`.")
    # The sample is part of what the data set is, so it does not depend on the config's seed.
    return np.sort(table.sample(min(len(table), entry.get("sample", len(table))), random_state=0).index)


def _apply_transform(columns: pd.DataFrame, transform: str) -> np.ndarray:
    for name, column in columns.items():
        if not _is_numeric(column) or column.min() <= (-1 if transform == "log1p" else 0):
            raise InputError(f"{name} holds values that have no {transform}.")
    return _TRANSFORMS[transform](columns.to_numpy(dtype=float))


def _encode_features(features: pd.DataFrame, interactions: bool) -> tuple[np.ndarray, list[str]]:
    """Return X and its column names. Factors get treatment contrasts, and constant columns are dropped."""
    columns: list[tuple[str, np.ndarray]] = []
    for name, column in features.items():
        if _is_numeric(column):
            columns.append((str(name), column.to_numpy(dtype=float)))
        else:
            levels = _convert_to_factor(column).cat.categories[1:]
            if len(levels) > max(_MAX_UNCHECKED_LEVELS, len(column) / 2):
                raise InputError(
                    f"{name} is text with {len(levels) + 1} values. Correct it if it should be numeric, or `drop` it."
                )
            columns += [(f"{name}[{level}]", (column == level).to_numpy(dtype=float)) for level in levels]
    if interactions:
        columns += [
            (f"{left_name}:{right_name}", left * right)
            for (left_name, left), (right_name, right) in combinations(columns, 2)
        ]
    for name, values in columns:
        if not np.isfinite(values).all():
            raise InputError(f"{name} holds an infinite value.")
    varying = [(name, values) for name, values in columns if np.ptp(values) > 0]
    if not varying:
        raise InputError("No feature varies.")
    return np.column_stack([values for _, values in varying]), [name for name, _ in varying]


def _select_by_variance(X: np.ndarray, names: list[str], column_count: int) -> tuple[np.ndarray, list[str]]:
    """Return the `column_count` columns of X with the largest variances, in their original order, and their names."""
    indices = np.sort(np.argsort(-X.var(axis=0), kind="stable")[:column_count])
    return X[:, indices], [names[index] for index in indices]


def _encode_response(column: pd.Series, entry: Entry) -> np.ndarray:
    family = get_family(entry["family"])
    name = entry["response"]
    if family.is_classification:
        classes = _convert_to_factor(column)
        if family.response_type is ResponseType.BINARY and len(classes.cat.categories) != 2:
            raise InputError(f"A {family.name} response has two values, and {name} has {len(classes.cat.categories)}.")
        return classes.cat.codes.to_numpy(dtype=float)
    if not _is_numeric(column) or not np.isfinite(column.to_numpy(dtype=float)).all():
        raise InputError(f"A {family.name} response must be finite numbers, and {name} is not.")
    if "response_transform" in entry:
        return _apply_transform(column.to_frame(name), entry["response_transform"])[:, 0]
    return column.to_numpy(dtype=float)


def _convert_to_factor(column: pd.Series) -> pd.Series:
    return column.astype("category").cat.remove_unused_categories()


def _is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column)
