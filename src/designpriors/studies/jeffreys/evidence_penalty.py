"""The penalty that the evidence imposes on an irrelevant covariate, and the prior's tail mass, which explains it.

The penalty is the increase in maximised log likelihood minus the increase in log evidence when the covariate is added.
BIC approximates it by ½ log n. The records and the figure call it the "charge".
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypedDict

import numpy as np

from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.studies.jeffreys.quadrature import integrate_density
from designpriors.studies.records import write_records
from designpriors.studies.seeds import derive_seed, generator

# Each coding transforms standard normal covariates.
_TRANSFORM_BY_CODING: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Continuous": lambda covariates: covariates,
    "Rounded to whole SDs": np.round,
    "Binary": np.sign,
}


class _PenaltyRecord(TypedDict):
    """The penalty and its Monte Carlo SE, for one coding and one number of rows."""

    coding: str
    rows: int
    charge: float
    se: float


class _TailMassRecord(TypedDict):
    """The prior probability, `beyond`, that ‖β‖ exceeds `radius`."""

    coding: str
    rows: int
    radius: float
    beyond: float


def measure_evidence_penalty(
    charges: Path, masses: Path, seed: int, rows: list[int], mass_rows: int, target_se: float
) -> None:
    """Record the penalties and the tail masses under each coding of the covariates.

    Parameters
    ----------
    charges, masses : Path
        The output CSV files of the penalties and of the tail masses.
    seed : int
        The config's seed.
    rows : list of int
        The sample sizes at which to estimate the penalty.
    mass_rows : int
        The sample size at which to compute the tail masses.
    target_se : float
        The target Monte Carlo SE of each log evidence.
    """
    penalty_records: list[_PenaltyRecord] = []
    for row_count in rows:
        penalty_records += _estimate_penalties(row_count, seed, target_se)
    write_records(charges, penalty_records)
    write_records(masses, _compute_tail_masses(mass_rows, seed))


def _estimate_penalties(row_count: int, seed: int, target_se: float) -> Iterator[_PenaltyRecord]:
    """Yield the penalty for adding a third covariate to two, all independent of the response, under each coding."""
    rng = generator(seed, "jeffreys charge", row_count)
    covariates = rng.normal(size=(row_count, 3))
    y = rng.random(row_count) < 0.5
    for coding, transform in _TRANSFORM_BY_CODING.items():
        X = np.column_stack([np.ones(row_count), transform(covariates)])
        analyses = []
        for column_count in (3, 4):
            model = build_binomial_model(X[:, :column_count], y)
            analyses.append(Analysis(model, derive_seed(seed, "charge", row_count, coding, column_count), target_se))
        reduced, full = analyses
        log_bayes_factor = full.log_evidence - reduced.log_evidence
        log_likelihood_ratio = (reduced.likelihood.deviance - full.likelihood.deviance) / 2
        penalty = log_likelihood_ratio - log_bayes_factor.value
        yield _PenaltyRecord(coding=coding, rows=row_count, charge=penalty, se=log_bayes_factor.se)


def _compute_tail_masses(row_count: int, seed: int) -> Iterator[_TailMassRecord]:
    """Yield the prior's tail mass at each quadrature radius, for an intercept and one covariate under each coding."""
    covariate = generator(seed, "jeffreys masses").normal(size=row_count)
    for coding, transform in _TRANSFORM_BY_CODING.items():
        X = np.column_stack([np.ones(row_count), transform(covariate)])
        prior = integrate_density(X, node_count=8)
        # Each radius is the midpoint of an annulus, so half of that annulus's mass lies beyond it.
        tail_masses = 1 - np.cumsum(prior.mass_fractions) + prior.mass_fractions / 2
        for radius, tail_mass in zip(prior.radii, tail_masses, strict=True):
            yield _TailMassRecord(coding=coding, rows=row_count, radius=radius, beyond=tail_mass)
