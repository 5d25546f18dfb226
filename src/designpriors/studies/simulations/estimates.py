"""Means over the replicates and paired differences, with Monte Carlo standard errors.

The standard error of a mean of J independent replicates is sd/√J (Morris, White and Crowther 2019).
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from designpriors.errors import InputError
from designpriors.studies.comparison.fit_records import SKIPPED
from designpriors.studies.records import read_records
from designpriors.studies.simulations.settings import (
    BUILT_IN_METRICS,
    Simulation,
    expand_grid,
    format_grid_value,
)

SUCCEEDED: Final = "succeeded"


class Estimate(NamedTuple):
    """Means over replicates, their Monte Carlo standard errors, and the numbers of replicates, in arrays of one shape.

    A mean is NaN without replicates, and a standard error is NaN with fewer than two.
    """

    value: np.ndarray
    mc_se: np.ndarray
    replicate_count: np.ndarray

    @property
    def margin(self) -> np.ndarray:
        """Half the width of the 95% t interval."""
        return stdtrit(self.replicate_count - 1, 0.975) * self.mc_se


def estimate_mean(values: np.ndarray) -> Estimate:
    """Average `values` over the last axis, where NaN marks a replicate that has no value."""
    counts = np.count_nonzero(~np.isnan(values), axis=-1)
    with np.errstate(divide="ignore", invalid="ignore"):
        means = np.nansum(values, axis=-1) / counts
        variances = np.nansum((values - means[..., None]) ** 2, axis=-1) / (counts - 1)
        return Estimate(means, np.sqrt(variances / counts), counts)


def make_grid_frame(grid: dict[str, list[Any]]) -> pd.DataFrame:
    """Return a row per grid point, with a column of numbers or of text for each key."""
    points = expand_grid(grid)
    columns = {}
    for key, values in grid.items():
        is_numeric = is_numeric_sweep(values)
        columns[key] = [point[key] if is_numeric else format_grid_value(point[key]) for point in points]
    return pd.DataFrame(columns, index=range(len(points)))


def is_numeric_sweep(values: list[Any]) -> bool:
    """Return whether all the values of a grid key are finite numbers."""
    return all(type(value) in (int, float) and np.isfinite(float(value)) for value in values)


@dataclass(frozen=True)
class StudyResults:
    """The value of each metric in each fit.

    Attributes
    ----------
    study : Simulation
        The settings.
    methods : list of str
        The labels of the methods, without those that do not apply to any data set.
    values : dict of str to ndarray of shape (n_points, n_methods, n_replicates)
        The metrics that apply to some method. A failed fit has 1 for `failure_rate`, and otherwise NaN.
    problems : list of str
        A sentence for each method that was skipped, failed or did not converge.
    """

    study: Simulation
    methods: list[str]
    values: dict[str, np.ndarray]
    problems: list[str]

    @classmethod
    def read(cls, path: Path, study: Simulation) -> Self:
        """Read the output of `collect_records`. Raise InputError if no fit succeeded."""
        fits = read_records(path, [*study["grid"], "status", "reason", "converged"])
        labels = [method["label"] for method in study["methods"]]
        shape = (-1, len(labels), study["replicates"])
        statuses = fits["status"].to_numpy().reshape(shape)
        reasons = fits["reason"].to_numpy().reshape(shape)
        is_unconverged = (fits["converged"] == "False").to_numpy().reshape(shape)
        problems = [
            problem
            for index, label in enumerate(labels)
            for problem in _describe_problems(label, statuses[:, index], reasons[:, index], is_unconverged[:, index])
        ]
        if not (statuses == SUCCEEDED).any():
            raise InputError(" ".join(["No method could be fitted.", *problems]))

        fits["failure_rate"] = fits["status"] != SUCCEEDED
        is_applicable = ~(statuses == SKIPPED).all(axis=(0, 2))
        metrics = [name for name in (*BUILT_IN_METRICS, *study["metrics"]) if name in fits]
        return cls(
            study=study,
            methods=[label for label, applies in zip(labels, is_applicable, strict=True) if applies],
            values={name: fits[name].to_numpy(float).reshape(shape)[:, is_applicable] for name in metrics},
            problems=problems,
        )

    def select_metric(self, metric: str) -> tuple[list[str], np.ndarray]:
        """Return the methods to which `metric` applies, and their values (n_points, n_methods, n_replicates)."""
        values = self.values[metric]
        indices = np.flatnonzero(~np.isnan(values).all(axis=(0, 2)))
        return [self.methods[index] for index in indices], values[:, indices]

    def has_failures(self, method: str) -> np.ndarray:
        """Return the mask (n_points,) of the grid points at which some fit of `method` failed."""
        return self.values["failure_rate"][:, self.methods.index(method)].any(axis=1)


def _describe_problems(label: str, statuses: np.ndarray, reasons: np.ndarray, is_unconverged: np.ndarray) -> list[str]:
    """Describe one method's fits. The arrays have the shape (n_points, n_replicates)."""
    sentences = []
    has_failed = statuses != SUCCEEDED
    if has_failed.any():
        ((reason, _),) = Counter(reasons[has_failed].tolist()).most_common(1)
        reason = str(reason).rstrip(".")
        if (statuses == SKIPPED).all():
            return [f"{label} is skipped, since {reason}."]
        sentences.append(
            f"{label} failed in {has_failed.sum():,} of {statuses.size:,} fits. The most frequent reason: {reason}."
        )
    if is_unconverged.any():
        sentences.append(
            f"{label} did not converge in {is_unconverged.sum():,} of {statuses.size:,} fits. They are included."
        )
    return sentences
