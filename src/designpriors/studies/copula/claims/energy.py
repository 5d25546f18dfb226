"""Claims about the energy study. They are unchecked in a run that lacks the real data."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from designpriors.studies.claims import Claim
from designpriors.studies.comparison.dataset import load_dataset
from designpriors.studies.comparison.methods import Method
from designpriors.studies.copula.claims.judging import (
    BASELINE_PRIORS,
    Finding,
    compute_absolute_correlations,
    describe_differences,
    get_prior_label,
    judge_claim,
    require_real_data,
)
from designpriors.studies.copula.summaries import EnergyErrors
from designpriors.studies.records import read_records


class EnergyFiles(NamedTuple):
    """The prepared energy data, the two inputs of `EnergyErrors`, and the records of the Dickey–Fuller tests."""

    dataset: Path
    block_errors: Path
    bootstrap_errors: Path
    stationarity_tests: Path


def judge_energy_claims(files: EnergyFiles | None, methods: list[Method]) -> Iterator[Claim]:
    """Judge the claims. `files` is None if the run lacks the real data."""
    yield judge_claim(
        where="Energy",
        statement="The data have 19,735 rows and 27 features.",
        rule="The counts agree.",
        evaluate=partial(_evaluate_dimensions, files),
    )
    yield judge_claim(
        where="Energy",
        statement="The augmented Dickey–Fuller test finds every variable stationary.",
        rule="It rejects a unit root at 5% in every series.",
        evaluate=partial(_evaluate_stationarity, files),
    )
    yield judge_claim(
        where="Table 5",
        statement="The lasso, the elastic net and LGC have similar test MSEs.",
        rule="The 95% intervals of both differences lie within 5% of LGC's MSE.",
        evaluate=partial(_evaluate_mse_equivalence, files, methods),
    )
    yield judge_claim(
        where="Table 5",
        statement="The predictors are only slightly correlated.",
        rule="No |r| exceeds 0.5.",
        evaluate=partial(_evaluate_correlations, files),
    )


def _load_features(files: EnergyFiles | None) -> np.ndarray:
    return load_dataset(require_real_data(files, "energy").dataset).X


def _evaluate_dimensions(files: EnergyFiles | None) -> Finding:
    row_count, feature_count = _load_features(files).shape
    return Finding(f"{row_count:,} rows and {feature_count} features.", holds=(row_count, feature_count) == (19735, 27))


def _evaluate_stationarity(files: EnergyFiles | None) -> Finding:
    p_values = read_records(require_real_data(files, "energy").stationarity_tests)["p_value"]
    is_rejected = p_values < 0.05
    description = f"{is_rejected.sum()} of {len(is_rejected)} series. The largest p is {p_values.max():.3f}."
    return Finding(description, holds=is_rejected.all())


def _evaluate_mse_equivalence(files: EnergyFiles | None, methods: list[Method]) -> Finding:
    """Test whether the interval of LGC's difference from each baseline lies within ±5% of LGC's test MSE."""
    files = require_real_data(files, "energy")
    errors = EnergyErrors(files.block_errors, files.bootstrap_errors)
    lgc_label = get_prior_label(methods, "LGC")
    differences = {
        baseline: errors.compare_methods(lgc_label, get_prior_label(methods, baseline)) for baseline in BASELINE_PRIORS
    }
    lgc_mse = errors.block_losses[lgc_label].mean()
    margin = 0.05 * lgc_mse
    holds = all(max(-difference.low, difference.high) < margin for difference in differences.values())
    return Finding(f"LGC's is {lgc_mse:.0f}: {describe_differences(differences, decimals=0)}", holds)


def _evaluate_correlations(files: EnergyFiles | None) -> Finding:
    correlations = compute_absolute_correlations(_load_features(files))
    strong_count = int(np.count_nonzero(correlations > 0.5))
    very_strong_count = np.count_nonzero(correlations > 0.9)
    description = f"{strong_count} of {len(correlations)} pairs exceed 0.5, and {very_strong_count} exceed 0.9."
    return Finding(description, holds=strong_count == 0)
