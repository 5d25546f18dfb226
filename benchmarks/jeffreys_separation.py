"""Compare posteriors under complete separation with the results of long, independent Metropolis chains.

    python -m benchmarks.jeffreys_separation CASES.jsonl

Each line of CASES.jsonl is a `SeparatedCase`. The exit status is 1 if any case fails.

The chains give no log C, so it is compared with an estimate that shares no code with the library. The region where the
first slope is below its lower quartile holds a quarter of the posterior and has no long ridge. So sequential Monte
Carlo (SMC) with random-walk moves can integrate it, by tempering from a normal distribution.
"""

import argparse
import json
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import TypedDict

import numpy as np
from scipy import special, stats
from support.jeffreys_oracle import make_separated_design

from benchmarks.jeffreys_data import make_table
from designpriors import jeffreys_glm

TEST_ROW_COUNT = 50
PROBABILITY_TOLERANCE = 0.04
MEDIAN_TOLERANCE_IN_IQRS = 0.1
MAX_Z_SCORE = 3

_REFERENCE_PROBABILITY_SE = 0.016
"""The standard error of a probability that the reference chains estimate."""

_SMC_RUN_COUNT = 6
_PARTICLE_COUNT = 1000
_STAGE_COUNT = 40
_MOVES_PER_STAGE = 15
_FIRST_EXPONENT = 1e-3
_INITIAL_STEP_SIZE = 0.3
_TARGET_ACCEPTANCE_RATE = 0.3


class SeparatedCase(TypedDict):
    """The reference chains' results for a `make_separated_design` that has `rows` + TEST_ROW_COUNT rows."""

    rows: int
    coefficients: int
    seed: int
    quartiles: list[list[float]]
    """The three quartiles of each coefficient, of shape (3, coefficients)."""
    positive: list[float]
    """The probability that each coefficient is positive."""
    predicted: list[float]
    """The predicted probability of each test row."""


class _TruncatedPosterior:
    """The logit model's L |J|^½, set to zero unless the first slope is below `max_slope`, and SMC's initial density."""

    def __init__(self, X: np.ndarray, y: np.ndarray, mode: np.ndarray, max_slope: float) -> None:
        self.X = X
        self.signs = 2 * y - 1
        self.max_slope = max_slope
        self.outer_products = np.einsum("ij,ik->ijk", X, X).reshape(len(X), -1)
        self.initial_distribution = stats.multivariate_normal(2 * mode, (max_slope / 2) ** 2)

    def compute_log_terms(self, particles: np.ndarray) -> np.ndarray:
        """Return the log initial density and the log ratio of the target to it, as the columns of (n_particles, 2)."""
        margins = self.signs * (particles @ self.X.T)
        odds = np.exp(-np.abs(margins))  # These are the less probable outcome's, so they cannot overflow.
        information = (odds / (1 + odds) ** 2 @ self.outer_products).reshape(len(particles), self.X.shape[1], -1)
        log_likelihoods = (np.minimum(margins, 0) - np.log1p(odds)).sum(axis=1)
        log_posteriors = log_likelihoods + np.linalg.slogdet(information).logabsdet / 2
        log_initial_densities = self.initial_distribution.logpdf(particles)
        log_ratios = np.where(particles[:, 1] < self.max_slope, log_posteriors - log_initial_densities, -np.inf)
        return np.column_stack([log_initial_densities, log_ratios])


def _integrate_by_smc(target: _TruncatedPosterior, rng: np.random.Generator) -> float:
    """Estimate the integral of `target` by one SMC run, whose stages have the densities initial × ratio^exponent."""
    particles = target.initial_distribution.rvs(_PARTICLE_COUNT, rng)
    log_terms = target.compute_log_terms(particles)
    log_integral = 0.0
    step_size = _INITIAL_STEP_SIZE
    for previous_exponent, exponent in pairwise([0, *np.geomspace(_FIRST_EXPONENT, 1, _STAGE_COUNT)]):
        log_weights = (exponent - previous_exponent) * log_terms[:, 1]
        log_integral += special.logsumexp(log_weights) - np.log(_PARTICLE_COUNT)
        ancestors = rng.choice(_PARTICLE_COUNT, _PARTICLE_COUNT, p=special.softmax(log_weights))
        particles = particles[ancestors]
        log_terms = log_terms[ancestors]

        # Each Metropolis proposal moves along the difference of two random particles.
        for _ in range(_MOVES_PER_STAGE):
            step_lengths = step_size * rng.exponential(size=(_PARTICLE_COUNT, 1))
            first_particles, second_particles = rng.choice(particles, (2, _PARTICLE_COUNT))
            proposals = particles + step_lengths * (first_particles - second_particles)
            proposal_log_terms = target.compute_log_terms(proposals)
            is_accepted = np.log(rng.random(_PARTICLE_COUNT)) < (proposal_log_terms - log_terms) @ [1, exponent]
            particles[is_accepted] = proposals[is_accepted]
            log_terms[is_accepted] = proposal_log_terms[is_accepted]
            step_size *= np.exp(is_accepted.mean() - _TARGET_ACCEPTANCE_RATE)
    return np.exp(log_integral)


def estimate_log_constant(X: np.ndarray, y: np.ndarray, mode: np.ndarray, lower_quartile: float) -> tuple[float, float]:
    """Return log C and its standard error by SMC. X has an intercept, and `lower_quartile` is the first slope's."""
    rng = np.random.default_rng(0)
    target = _TruncatedPosterior(X, y, mode, max_slope=lower_quartile)
    integrals = [_integrate_by_smc(target, rng) for _ in range(_SMC_RUN_COUNT)]
    smc_relative_se = stats.sem(integrals) / np.mean(integrals)
    # The region's probability is ¼, up to the error of the reference quartile.
    return np.log(4 * np.mean(integrals)), np.hypot(smc_relative_se, 4 * _REFERENCE_PROBABILITY_SE)


def check_case(case: SeparatedCase) -> bool:
    """Print the errors and the CPU times of one case, and return whether it converged within the tolerances."""
    row_count = case["rows"]
    X, y = make_separated_design(row_count + TEST_ROW_COUNT, case["coefficients"], case["seed"])
    table = make_table(X[:, 1:], y)

    start_time = time.process_time()
    fit = jeffreys_glm("y ~ .", table[:row_count])
    summary = fit.summary()
    summary_seconds = time.process_time() - start_time

    start_time = time.process_time()
    log_constant = fit.log_posterior_constant
    constant_seconds = time.process_time() - start_time

    lower_quartiles, medians, upper_quartiles = np.array(case["quartiles"])
    prediction_error = np.abs(fit.predict(table[row_count:]) - case["predicted"]).max()
    sign_probability_error = np.abs(summary["p_positive"] - case["positive"]).max()
    median_error = np.abs((summary["median"] - medians) / (upper_quartiles - lower_quartiles)).max()
    smc_value, smc_se = estimate_log_constant(X[:row_count], y[:row_count], fit.mode.to_numpy(), lower_quartiles[1])
    print(
        f"{row_count} × {case['coefficients']}: predictions within {prediction_error:.3f}, "
        f"P(β > 0) {sign_probability_error:.3f}, medians {median_error:.3f} of the interquartile range, "
        f"in {summary_seconds:.1f} s. "
        f"log C {log_constant} in {constant_seconds:.1f} s, against {smc_value:.3f} (SE {smc_se:.3f})."
    )
    return bool(
        max(prediction_error, sign_probability_error) <= PROBABILITY_TOLERANCE
        and median_error <= MEDIAN_TOLERANCE_IN_IQRS
        and abs(log_constant.value - smc_value) <= MAX_Z_SCORE * smc_se
        and fit.diagnostics["converged"]
        and log_constant.converged
    )


def main() -> int:
    """Check every case, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    lines = parser.parse_args().cases.read_text(encoding="utf-8").splitlines()
    passed = [check_case(json.loads(line)) for line in lines]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
