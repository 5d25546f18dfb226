"""Claims about the simulation study."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from designpriors.studies.claims import Claim
from designpriors.studies.comparison.methods import Method
from designpriors.studies.copula.claims.judging import (
    BASELINE_PRIORS,
    Finding,
    evaluate_differences,
    evaluate_majority,
    format_difference,
    get_prior_label,
    judge_claim,
)
from designpriors.studies.copula.designs import Scenario, expand_coefficients
from designpriors.studies.copula.summaries import compare_columns, read_simulation

_PAPER_SCENARIOS = ("a", "b", "c", "d")


def judge_simulation_claims(
    record_paths: list[Path], scenarios: dict[str, Scenario], methods: list[Method]
) -> Iterator[Claim]:
    """Judge the claims from the records of the simulation's fits and the definitions of its scenarios."""
    fits = read_simulation(record_paths)

    for scenario_name, prior in product(_PAPER_SCENARIOS, ("LGC", "LTC")):
        yield _judge_accuracy_claim(fits, methods, scenario_name, prior)
    yield judge_claim(
        where="Table 2",
        statement="In scenario (d), the predictors are not correlated.",
        rule="No correlation reaches 0.1.",
        evaluate=partial(_evaluate_block_correlation, scenarios["d"]),
    )
    yield judge_claim(
        where="Table 2",
        statement="LGC and LTC yield different solutions.",
        rule="Their test MSEs differ by over 0.01% in most data sets.",
        evaluate=partial(_evaluate_copula_difference, fits, methods),
    )
    yield judge_claim(
        where="Properties",
        statement="LGC can select a subset of the features.",
        rule="In scenario (d), most tuned fits have some coefficients exactly 0 and some not.",
        evaluate=partial(_evaluate_subset_selection, fits, methods, len(expand_coefficients(scenarios["d"]))),
    )
    yield judge_claim(
        where="Properties",
        statement="Unlike the lasso, LGC selects correlated predictors as a group.",
        rule="In scenario (d), it keeps more of the grouped predictors: the 95% interval lies above 0.",
        evaluate=partial(_evaluate_group_selection, fits, methods),
    )


def _judge_accuracy_claim(fits: pd.DataFrame, methods: list[Method], scenario_name: str, prior: str) -> Claim:
    """Judge the paper's comparison of `prior` with the baselines: at least a tie in scenario (d), otherwise better."""
    if scenario_name == "d":
        relation = "does as well as"
        rule = "Neither 95% interval of a paired difference in test RMSE lies above 0."
        accepted_verdicts = {"better", "tie"}
    else:
        relation = "tends to be more accurate than"
        rule = "The 95% intervals of both paired differences in test RMSE lie below 0."
        accepted_verdicts = {"better"}

    def evaluate_accuracy() -> Finding:
        rmse = _pivot_metric(fits, "rmse", [scenario_name])
        label = get_prior_label(methods, prior)
        differences = {
            baseline: compare_columns(rmse, label, get_prior_label(methods, baseline)) for baseline in BASELINE_PRIORS
        }
        return evaluate_differences(differences, accepted_verdicts, decimals=3)

    statement = f"In scenario ({scenario_name}), {prior} {relation} the lasso and the elastic net."
    return judge_claim(where="Table 2", statement=statement, rule=rule, evaluate=evaluate_accuracy)


def _evaluate_block_correlation(scenario: Scenario) -> Finding:
    """Test whether the population correlation within every block of `scenario` is negligible."""
    correlations = [
        block["shared_variance"] / (block["shared_variance"] + block["own_variance"])
        for block in scenario["blocks"]
        if block["size"] > 1
    ]
    max_correlation = max(correlations, default=0)
    return Finding(f"Within a group the correlation is exactly {max_correlation:.3f}.", holds=max_correlation < 0.1)


def _evaluate_copula_difference(fits: pd.DataFrame, methods: list[Method]) -> Finding:
    """Test whether the test MSEs of LGC and LTC differ in most replicates."""
    mse = _pivot_metric(fits, "mse", _PAPER_SCENARIOS)
    lgc_mse = mse[get_prior_label(methods, "LGC")]
    ltc_mse = mse[get_prior_label(methods, "LTC")]
    return evaluate_majority(~np.isclose(lgc_mse, ltc_mse, rtol=1e-4), "data sets")


def _evaluate_subset_selection(fits: pd.DataFrame, methods: list[Method], feature_count: int) -> Finding:
    """Test whether LGC selects a non-empty proper subset of the features in most replicates of scenario (d)."""
    selected_counts = _pivot_metric(fits, "nonzeros", ["d"])[get_prior_label(methods, "LGC")]
    return evaluate_majority(selected_counts.between(1, feature_count - 1), "data sets")


def _evaluate_group_selection(fits: pd.DataFrame, methods: list[Method]) -> Finding:
    """Test whether LGC selects more relevant features than the lasso in scenario (d), where they are the groups."""
    selected_counts = _pivot_metric(fits, "true_kept", ["d"])
    lgc_label = get_prior_label(methods, "LGC")
    difference = compare_columns(selected_counts, lgc_label, get_prior_label(methods, "lasso"))
    mean_count = selected_counts[lgc_label].mean()
    description = f"It keeps {mean_count:.1f} on average: {format_difference(difference, 1)} against the lasso."
    return Finding(description, holds=difference.low > 0)


def _pivot_metric(fits: pd.DataFrame, metric: str, scenario_names: Sequence[str]) -> pd.DataFrame:
    """Return `metric` with one row per scenario and replicate, and one column per method."""
    selected_fits = fits[fits["scenario"].isin(scenario_names)]
    return selected_fits.pivot(index=["scenario", "replicate"], columns="method", values=metric)
