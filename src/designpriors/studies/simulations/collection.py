"""Join the records of a study's jobs into one table with a row per fit."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from designpriors.errors import InputError
from designpriors.studies.output.tables import render_csv
from designpriors.studies.records import read_records
from designpriors.studies.simulations.estimates import SUCCEEDED, make_grid_frame
from designpriors.studies.simulations.settings import BUILT_IN_METRICS, describe_grid_values, expand_grid

_KEY_COLUMNS = ["point_key", "method_key", "replicate"]
_TEXT_COLUMNS = ("point_key", "method_key", "status", "reason")
# Hosts with different processors round a generator's arithmetic differently.
_DATA_DIGEST_TOLERANCE = 1e-9


def collect_records(
    *,
    records: list[Path],
    scores: list[Path],
    replicates: Path,
    simulation: str,
    generator: str,
    grid: dict[str, list[Any]],
    point_keys: list[str],
    method_keys: dict[str, str],
    replicate_count: int,
    user_metrics: list[str],
) -> None:
    """Write `replicates`, with a row for each grid point, method and replicate, in that order.

    Parameters
    ----------
    records, scores : list of Path
        The outputs of `fit_datasets` and of `score_fits`. They can hold fits that the study no longer needs.
    replicates : Path
        The CSV file to write.
    simulation, generator, grid
        The study's name and its settings.
    point_keys : list of str
        The keys of the grid points, in the order of `expand_grid`.
    method_keys : dict of str to str
        The key of each method, by label.
    replicate_count : int
        The number of replicates.
    user_metrics : list of str
        The names of the user's metrics.
    """
    index = pd.MultiIndex.from_product([point_keys, list(method_keys.values()), range(replicate_count)])
    fits = _read_by_key(records, index, ["status", "reason", "converged", "data_digest", *BUILT_IN_METRICS])
    shape = (len(point_keys), len(method_keys), replicate_count)
    data_digests = fits["data_digest"].to_numpy().reshape(shape)
    if user_metrics:
        user_scores = _read_by_key(scores, index, ["data_digest", *user_metrics])
        data_digests = np.hstack([data_digests, user_scores.pop("data_digest").to_numpy().reshape(shape)])
        fits = fits.join(user_scores)
    _check_shared_data(data_digests, simulation, generator, grid)

    point_indices, method_indices, replicate_indices = np.indices(shape).reshape(3, -1)
    table = make_grid_frame(grid).iloc[point_indices].reset_index(drop=True)
    table["method"] = np.array(list(method_keys), dtype=object)[method_indices]
    table["replicate"] = replicate_indices
    table["status"] = fits["status"].astype(object).fillna(SUCCEEDED)
    table["converged"] = fits["converged"]
    table = table.join(fits[[*BUILT_IN_METRICS, *user_metrics]].dropna(axis="columns", how="all"))
    table["reason"] = fits["reason"]
    replicates.write_text(render_csv(table), encoding="utf-8", newline="\n")


def _read_by_key(paths: list[Path], index: pd.MultiIndex, columns: list[str]) -> pd.DataFrame:
    """Return the `columns` of the records with the keys in `index`, in that order."""
    records = read_records(paths, _TEXT_COLUMNS).drop_duplicates(_KEY_COLUMNS).set_index(_KEY_COLUMNS)
    return records.loc[index].reindex(columns=columns).reset_index(drop=True)


def _check_shared_data(data_digests: np.ndarray, study_name: str, generator: str, grid: dict[str, list[Any]]) -> None:
    """Raise InputError unless the `data_digests` (n_points, n_calls, n_replicates) agree over the generator's calls."""
    is_equal = np.isclose(data_digests, data_digests[:, :1], rtol=_DATA_DIGEST_TOLERANCE, atol=0)
    if not is_equal.all():
        point_index, _, replicate = np.argwhere(~is_equal)[0]
        grid_point = describe_grid_values(expand_grid(grid)[point_index])
        raise InputError(
            f"simulations.{study_name}: The generator {generator} returned different data for the same random_state at "
            f"{grid_point}, in replicate {replicate}. Draw every random number from random_state."
        )
