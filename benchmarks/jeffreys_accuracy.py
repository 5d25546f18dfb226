"""Check the accuracy of the Jeffreys library at full size. The tests run smaller versions of these checks.

    python -m benchmarks.jeffreys_accuracy [CHECK ...] [--seed N]

Each result is marked ok or FAILED. The exit status is 1 if any failed.
"""

import argparse
import secrets
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from support.jeffreys_oracle import (
    integrate_factor_prior_constant,
    make_factor_design,
    make_reference_design,
    make_separated_design,
    measure_calibration,
    sample_by_subsets,
)
from threadpoolctl import threadpool_limits

from benchmarks.jeffreys_data import add_intercept, make_table, simulate_logistic_data
from benchmarks.jeffreys_peers import PEERS, compare_profile_with_logistf, fit_peer_mode
from designpriors import jeffreys_glm, jeffreys_select
from designpriors.families.links import LINKS
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.optimization.model import build_binomial_model

COVERAGE_SEED_COUNT = 200
SELECTION_SEED_COUNT = 40
SEARCH_SEED_COUNT = 5
SUBSET_DRAW_COUNT = 4_000_000

MAX_Z_SCORE = 4
"""The largest accepted difference between two estimates, in standard errors."""

# The accepted range of the ratio of the reported standard error to the standard deviation over seeds.
MIN_SE_RATIO = 0.7
MAX_SE_RATIO = 1.4


class CheckResult(NamedTuple):
    """The outcome of one case of a check, and a description that gives the measured values."""

    passed: bool
    description: str


def check_coverage(seed: int) -> Iterator[CheckResult]:
    """Check that estimate ± 2 SE covers the quadrature value for 90% of the seeds, and that the SE is calibrated."""
    for kind in ("continuous", "discrete", "separated"):
        X, y, trials, log_prior_constant, log_posterior_constant = make_reference_design(kind)
        expected_values = {"log_prior_constant": log_prior_constant, "log_posterior_constant": log_posterior_constant}
        analyses = [Analysis(build_binomial_model(X, y, trials), seed + index) for index in range(COVERAGE_SEED_COUNT)]
        for name, expected in expected_values.items():
            coverage, se_ratio = measure_calibration([getattr(analysis, name) for analysis in analyses], expected)
            yield CheckResult(
                passed=coverage >= 0.9 and MIN_SE_RATIO <= se_ratio <= MAX_SE_RATIO,
                description=f"{kind}, {name}: covered {coverage:.1%}, SE/SD {se_ratio:.2f}",
            )


def check_factor_prior_constant(seed: int) -> Iterator[CheckResult]:
    """Check log C₀ against quadrature, for a covariate and a factor with 12 levels, three of which have two rows."""
    levels, covariate, X = make_factor_design([2, 2, 2, 6, 10, 18, 30, 40, 40, 50, 50, 50], seed)
    expected = integrate_factor_prior_constant(levels, covariate)
    recoding = np.random.default_rng(seed).normal(size=(X.shape[1], X.shape[1]))
    for name, design in (("indicator columns", X), ("columns mixed at random", X @ recoding)):
        estimate = Analysis(build_binomial_model(design, np.full(len(X), 0.5)), seed).log_prior_constant
        yield CheckResult(
            passed=abs(estimate.value - expected) <= MAX_Z_SCORE * estimate.se,
            description=f"{name}: {estimate}, quadrature {expected:.4f}",
        )


def check_invariance(seed: int) -> Iterator[CheckResult]:
    """Check that both constants are invariant to a linear recoding of the columns, and to one row for each trial."""
    rng = np.random.default_rng(seed)
    features, _ = simulate_logistic_data(rng, 100, 4, correlation=0.5)
    X = add_intercept(np.column_stack([features[:, :2], features[:, 2] > 0, features[:, 3].round(1)]))
    trials = rng.integers(1, 6, len(X))
    y = rng.binomial(trials, 0.4)
    ungrouped_y = np.concatenate(
        [np.arange(trial_count) < success_count for success_count, trial_count in zip(y, trials, strict=True)]
    )
    for link in LINKS:
        original = Analysis(build_binomial_model(X, y, trials, link=link), seed)
        variant_models = {
            "recoded": build_binomial_model(X @ rng.normal(size=(X.shape[1], X.shape[1])), y, trials, link=link),
            "ungrouped": build_binomial_model(np.repeat(X, trials, axis=0), ungrouped_y, link=link),
        }
        for name, model in variant_models.items():
            variant = Analysis(model, seed + 1)
            prior_change = variant.log_prior_constant - original.log_prior_constant
            posterior_change = variant.log_posterior_constant - original.log_posterior_constant
            prior_z = prior_change.value / prior_change.se
            # C includes the binomial coefficients, which depend on the grouping.
            posterior_z = (
                posterior_change.value + original.model.log_binomial - model.log_binomial
            ) / posterior_change.se
            yield CheckResult(
                passed=abs(prior_z) <= MAX_Z_SCORE and abs(posterior_z) <= MAX_Z_SCORE,
                description=f"{link}, {name}: log C₀ moved {prior_z:+.1f} SE, log C {posterior_z:+.1f} SE",
            )


def check_selection_errors(seed: int) -> Iterator[CheckResult]:
    """Check that the inclusion probabilities' SDs over seeds are at most 0.01, and agree with their reported SEs."""
    X, y = simulate_logistic_data(np.random.default_rng(seed), 200, 6, correlation=0.8, active_count=3)
    X[:, 3:] = X[:, 3:] > 0
    table = make_table(X, y)
    selections = [
        jeffreys_select("y ~ .", table, seed=seed + index, progress=False) for index in range(SELECTION_SEED_COUNT)
    ]
    sds = np.std([selection.inclusion for selection in selections], axis=0, ddof=1)
    se_ratio = np.mean([selection.inclusion_se for selection in selections], axis=0).sum() / sds.sum()
    yield CheckResult(
        passed=sds.max() <= 0.01 and MIN_SE_RATIO <= se_ratio <= MAX_SE_RATIO,
        description=f"largest SD {sds.max():.4f}, SE/SD {se_ratio:.2f}",
    )


def check_model_search(seed: int) -> Iterator[CheckResult]:
    """Check that stochastic searches among 14 terms give inclusion probabilities within 0.02 of enumeration's."""
    X, y = simulate_logistic_data(np.random.default_rng(seed), 300, 14, correlation=0.5, active_count=4)
    X[:, 8:] = X[:, 8:] > 0
    table = make_table(X, y)
    enumeration = jeffreys_select("y ~ .", table, seed=seed, search="enumerate")
    searches = [
        jeffreys_select("y ~ .", table, seed=seed + index, search="sample") for index in range(1, SEARCH_SEED_COUNT + 1)
    ]
    for name in ("inclusion", "inclusion_bic"):
        differences = np.abs([getattr(search, name) - getattr(enumeration, name) for search in searches])
        search_se = [getattr(search, f"{name}_se") for search in searches]
        combined_se = np.hypot(search_se, getattr(enumeration, f"{name}_se").to_numpy())
        coverage = np.mean(differences <= 2 * combined_se + 1e-4)
        yield CheckResult(
            passed=differences.max() <= 0.02,
            description=f"{name}: largest difference {differences.max():.4f}, within 2 SE {coverage:.0%}",
        )


def check_separated_posterior(seed: int) -> Iterator[CheckResult]:
    """Check the chains against independent draws by subsets, on 18 separated rows with 7 coefficients."""
    X, y = make_separated_design(18, 7, seed)
    levels = [0.25, 0.5, 0.75]
    for link in LINKS:
        reference_constant, reference_draws = sample_by_subsets(X, y, link, SUBSET_DRAW_COUNT, seed)
        analysis = Analysis(build_binomial_model(X, y, link=link), seed)
        draws = analysis.posterior.draws
        fractions_below = [
            draws.weights @ (draws.values < quartiles) for quartiles in reference_draws.compute_quantiles(levels).T
        ]
        fraction_error = np.abs(np.transpose(fractions_below) - levels).max()
        constant_error = analysis.log_posterior_constant - reference_constant
        yield CheckResult(
            passed=fraction_error <= 0.04 and abs(constant_error.value) <= MAX_Z_SCORE * constant_error.se,
            description=(
                f"{link}: fractions below the quartiles within {fraction_error:.3f}, log C differs by {constant_error}"
            ),
        )


def check_profiles(seed: int) -> Iterator[CheckResult]:
    """Check the profile table and a factor's test against logistf's, also when one level has no event."""
    rng = np.random.default_rng(seed)
    regular_table = make_table(*simulate_logistic_data(rng, 120, 3, correlation=0.5))
    regular_table["site"] = rng.choice(list("abcd"), len(regular_table))
    separated_table = regular_table.assign(y=regular_table["y"].mask(regular_table["site"] == "d", 0))
    for name, table in (("regular", regular_table), ("separated", separated_table)):
        comparison = compare_profile_with_logistf(jeffreys_glm("y ~ .", table), table, "site")
        if comparison is None:
            print("missing  profiles: logistf")
            continue
        yield CheckResult(
            passed=max(comparison.table_difference, comparison.statistic_difference) <= 1e-5,
            description=(
                f"{name}: limits and p within {comparison.table_difference:.0e}, "
                f"the factor's χ² {comparison.statistic_difference:.0e}"
            ),
        )


def check_peer_modes(seed: int) -> Iterator[CheckResult]:
    """Check that the peers converge to the same mode, on regular and on separated data."""
    X, y = simulate_logistic_data(np.random.default_rng(seed), 100, 4, correlation=0.5)
    separating_column = np.where(np.arange(len(y)) < 20, y, 0)
    # Only brglm2 supports links other than the logit.
    cases = [(peer, "logit") for peer in PEERS] + [("brglm2", "probit"), ("brglm2", "cloglog")]
    for name, features in (("regular", X), ("separated", np.column_stack([X, separating_column]))):
        for peer, link in cases:
            mode = Analysis(build_binomial_model(add_intercept(features), y, link=link)).mode.coefficients
            fits = fit_peer_mode(peer, features, y, mode, max_error=1e-7, link=link)
            if fits is None:
                print(f"missing  peers: {peer}")
                continue
            yield CheckResult(
                passed=fits.matched.error <= 1e-6,
                description=f"{name}, {link}: {peer} is within {fits.matched.error:.0e}",
            )


CHECKS: dict[str, Callable[[int], Iterator[CheckResult]]] = {
    "coverage": check_coverage,
    "factor": check_factor_prior_constant,
    "invariance": check_invariance,
    "selection": check_selection_errors,
    "search": check_model_search,
    "separation": check_separated_posterior,
    "profiles": check_profiles,
    "peers": check_peer_modes,
}


def main() -> int:
    """Run the checks that the command line names, and return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=list(CHECKS), help=", ".join(CHECKS))
    parser.add_argument("--seed", type=int, default=secrets.randbits(31))
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}")
    exit_status = 0
    with threadpool_limits(1):
        for name in arguments.checks:
            for result in CHECKS[name](arguments.seed):
                status = "ok" if result.passed else "FAILED"
                print(f"{status:8} {name}: {result.description}", flush=True)
                if not result.passed:
                    exit_status = 1
    return exit_status


if __name__ == "__main__":
    sys.exit(main())
