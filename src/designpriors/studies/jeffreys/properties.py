"""The step that checks the paper's theorems and evaluates the prior, for an intercept and one covariate."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from designpriors.families.links import LINKS
from designpriors.studies.jeffreys.quadrature import compute_log_prior
from designpriors.studies.jeffreys.theorem_checks import find_prior_mode, run_checks
from designpriors.studies.records import write_records
from designpriors.studies.seeds import generator

_MAX_GRID_COEFFICIENT = 13
_MAX_INTERCEPT_OFFSET = 40


def check_properties(records: Path, shapes: Path, seed: int, covariate: list[float], points: int) -> None:
    """Run every check, and evaluate the prior on the grids that the figures show.

    Parameters
    ----------
    records : Path
        The output CSV file, with one row per check.
    shapes : Path
        The output .npz file. `_evaluate_prior_on_grids` lists its arrays.
    seed : int
        The config's seed.
    covariate : list of float
        The covariate's value in each row of the design.
    points : int
        The number of points per axis of the contour grid.
    """
    X = np.column_stack([np.ones(len(covariate)), covariate])
    checks = run_checks(X, generator(seed, "jeffreys properties"))
    write_records(records, (asdict(check) | {"holds": check.holds} for check in checks))
    with shapes.open("wb") as file:
        np.savez(file, allow_pickle=False, **_evaluate_prior_on_grids(X, points))


def _evaluate_prior_on_grids(X: np.ndarray, point_count: int) -> dict[str, np.ndarray]:
    """Return the log prior of the design `X` (n_rows, 2) under each link, relative to its value at the mode.

    Returns
    -------
    dict of str to ndarray
        `covariate` (n_rows,) is the design's second column, and `<link>_mode` (2,) is the prior's mode.
        `<link>_grid` (point_count, point_count) has the intercept and the slope at the values of `axis`.
        `<link>_line` has the intercept at the offsets `radii` from the mode. Their middle element is 0.
    """
    coordinates = np.linspace(-_MAX_GRID_COEFFICIENT, _MAX_GRID_COEFFICIENT, point_count)
    grid = np.stack(np.meshgrid(coordinates, coordinates), axis=-1)
    intercept_offsets = np.linspace(-_MAX_INTERCEPT_OFFSET, _MAX_INTERCEPT_OFFSET, 4 * point_count + 1)
    arrays = {"covariate": X[:, 1], "axis": coordinates, "radii": intercept_offsets}
    for link in LINKS:
        mode = find_prior_mode(X, link)
        log_prior_at_mode = compute_log_prior(X, link, mode)
        line = mode + np.outer(intercept_offsets, [1, 0])
        arrays[f"{link}_mode"] = mode
        arrays[f"{link}_grid"] = compute_log_prior(X, link, grid) - log_prior_at_mode
        arrays[f"{link}_line"] = compute_log_prior(X, link, line) - log_prior_at_mode
    return arrays
