"""The testable statements of Chen, Ibrahim and Kim, each judged from the results by a stated rule.

A `constant` is "prior" for log C₀ or "posterior" for log C. It also prefixes that constant's columns in Table 1.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from designpriors.studies.claims import Claim, write_claims
from designpriors.studies.jeffreys.paper_values import TABLE2_INTERVALS, TRUE_LOG_CONSTANTS
from designpriors.studies.jeffreys.tables import read_constants_table, read_models_table
from designpriors.studies.output.formatted_table import format_numerical_error
from designpriors.studies.records import read_records

_PAPER_NAME = "Jeffreys"
_SYMBOL_BY_CONSTANT = {"prior": "log C₀", "posterior": "log C"}
_MODELS_COLUMN_BY_CONSTANT = {"prior": "log_c0", "posterior": "log_c"}


def judge_all_claims(constants: list[Path], checks: Path, scores: list[Path], coefficients: Path, claims: Path) -> None:
    """Judge every claim. The prostate results are those of the simulated cohort, so no download is needed.

    Parameters
    ----------
    constants : list of Path
        The records of Table 1.
    checks : Path
        The numerical checks of the theorems.
    scores : list of Path
        The constants and information criteria of every model.
    coefficients : Path
        The estimates of the best and the full model.
    claims : Path
        The output JSON file.
    """
    models = read_models_table(scores)
    estimates = read_records(coefficients, text_columns=["terms"])
    all_claims = [
        *judge_theory_claims(read_records(checks)),
        *judge_table1_claims(read_constants_table(constants)),
        *judge_sampler_claims(models),
        *judge_prostate_claims(models, estimates),
    ]
    write_claims(claims, all_claims)


def judge_theory_claims(checks: pd.DataFrame) -> Iterator[Claim]:
    """Convert the record of each numerical check of a theorem to a claim."""
    for check in checks.to_dict("records"):
        yield Claim(
            paper=_PAPER_NAME,
            where=check["where"],
            statement=check["statement"],
            ours=f"{format_numerical_error(check['value'], '.3g')}: the {check['quantity']}.",
            rule=f"That is {check['side']} {check['limit']:.3g}.".replace("-", "−"),
            holds=check["holds"],
        )


def judge_table1_claims(table: pd.DataFrame) -> Iterator[Claim]:
    """Judge the claims about the example with one binary covariate, from the result of `read_constants_table`."""
    for constant in _SYMBOL_BY_CONSTANT:
        yield _report_true_constant(table, constant)
        yield _judge_constant_estimates(table, constant)
    yield _judge_standard_error_bound(table)
    for constant in _SYMBOL_BY_CONSTANT:
        yield _judge_optimal_df(table, constant)


def _report_true_constant(table: pd.DataFrame, constant: str) -> Claim:
    """Report the closed form of `constant`, without a verdict."""
    exact_value = _format_number(table[f"{constant}_exact"][0], decimals=5)
    return Claim(
        paper=_PAPER_NAME,
        where="Table 1",
        statement=f"The true {_SYMBOL_BY_CONSTANT[constant]} is {_format_number(TRUE_LOG_CONSTANTS[constant])}.",
        ours=f"{exact_value} in closed form, on counts that were inferred from the paper's two true values.",
        rule="None: the paper does not print its data, and counts chosen to give this value cannot test it.",
        holds=None,
    )


def _judge_constant_estimates(table: pd.DataFrame, constant: str) -> Claim:
    """Compare the estimates of `constant` with the paper's, under the settings that both have."""
    common_rows = table.dropna(subset=f"{constant}_paper")
    if common_rows.empty:
        description = "The config has none of the paper's settings."
        holds = None
    else:
        exact_value = table[f"{constant}_exact"][0]
        estimates = common_rows[constant]
        ses = common_rows[f"{constant}_se"]
        paper_estimates = common_rows[f"{constant}_paper"]
        paper_ses = common_rows[f"{constant}_paper_se"]
        max_difference_in_ses = ((estimates - paper_estimates).abs() / np.hypot(ses, paper_ses)).max()
        max_error_in_ses = ((estimates - exact_value).abs() / ses).max()
        max_paper_error_in_ses = ((paper_estimates - exact_value).abs() / paper_ses).max()
        description = (
            f"{_format_range(estimates)}, at most {max_difference_in_ses:.2f} combined SEs from the paper's. "
            f"Ours are within {max_error_in_ses:.1f} of their SEs of the closed form, "
            f"and the paper's within {max_paper_error_in_ses:.1f} of theirs."
        )
        holds = max_difference_in_ses <= 3
    return Claim(
        paper=_PAPER_NAME,
        where="Table 1",
        statement=f"The sampler's estimates of {_SYMBOL_BY_CONSTANT[constant]} under eight settings of ν and κ.",
        ours=description,
        rule="Each of ours is within 3 combined SEs of the paper's.",
        holds=holds,
    )


def _judge_standard_error_bound(table: pd.DataFrame) -> Claim:
    """Check the paper's bound on the SEs. It applies only to its recommended ν and its number of draws."""
    ses = table.loc[table["df"].isin([3.37, 5]), ["prior_se", "posterior_se"]].to_numpy().ravel()
    if len(ses) == 0:
        description = "The config has neither ν."
        holds = None
    else:
        draw_count = table["draws"][0]
        description = f"{_format_range(ses, decimals=4)} at Q = {draw_count:,}."
        holds = ses.max() < 0.01 if draw_count == 10_000 else None
    return Claim(
        paper=_PAPER_NAME,
        where="Section 3",
        statement="With ν = 3.37 or 5 and Q = 10,000, the Monte Carlo SEs are all below 0.01.",
        ours=description,
        rule="Every SE with those ν is below 0.01.",
        holds=holds,
    )


def _judge_optimal_df(table: pd.DataFrame, constant: str) -> Claim:
    """Check that ν = 3.37 minimises the SE of `constant`, among the settings with κ₀ = 1 and κ₁ = 2."""
    has_default_kappas = (table["prior_kappa"] == 1) & (table["posterior_kappa"] == 2)
    se_by_df = table[has_default_kappas].set_index("df")[f"{constant}_se"]
    if 3.37 in se_by_df.index and len(se_by_df) > 1:
        description = "; ".join(f"ν = {df:g}: {se:.4f}" for df, se in se_by_df.items()) + "."
        rounded_ses = se_by_df.round(3)
        holds = rounded_ses[3.37] <= rounded_ses.min()
    else:
        description = "Not run."
        holds = None
    return Claim(
        paper=_PAPER_NAME,
        where="Section 3",
        statement=f"The SE of {_SYMBOL_BY_CONSTANT[constant]} is smallest at ν = 3.37.",
        ours=description,
        rule="At κ₀ = 1 and κ₁ = 2, no other ν gives a smaller SE at the paper's three decimals.",
        holds=holds,
    )


def judge_sampler_claims(models: pd.DataFrame) -> Iterator[Claim]:
    """Compare each constant by the paper's sampler with the library's, over the result of `read_models_table`."""
    for constant, symbol in _SYMBOL_BY_CONSTANT.items():
        column = _MODELS_COLUMN_BY_CONSTANT[constant]
        errors = models[f"paper_{column}"] - models[column]
        combined_ses = np.hypot(models[f"paper_{column}_se"], models[f"{column}_se"])
        is_discrepant = errors.abs() > 4 * combined_ses
        worst_index = errors.abs().idxmax()
        description = (
            f"On the simulated cohort its {symbol} is over 4 combined SEs from ours in {is_discrepant.sum()} of "
            f"{len(models)} models. The largest error is {_format_number(errors[worst_index])} "
            f"(SE {combined_ses[worst_index]:.3f})."
        )
        yield Claim(
            paper=_PAPER_NAME,
            where="Section 3",
            statement=f"The t sampler computes the {constant} constant, and its SE measures the error.",
            ours=description,
            rule="With the settings of Section 4, every model is within 4 combined SEs.",
            holds=not is_discrepant.any(),
        )


def judge_prostate_claims(models: pd.DataFrame, estimates: pd.DataFrame) -> Iterator[Claim]:
    """Judge the claims of Section 4. Most need the paper's data, so the simulated cohort's result is only reported."""
    best_estimates = estimates[estimates["model"] == "best"]
    full_estimates = estimates[estimates["model"] == "full"]

    top_model = models.loc[models["paper_probability"].idxmax()]
    yield _report_simulated_result(
        statement="The most probable model has LogPSA, ppb and Gleason score (0.871), and the next adds age (0.119).",
        result=(
            f"{top_model['terms']} has {top_model['paper_probability']:.3f} by the paper's sampler and "
            f"{top_model['probability']:.3f} (SE {top_model['probability_se']:.3f}) by the right constants"
        ),
    )
    bic_terms = models["terms"][models["bic"].idxmin()]
    aic_terms = models["terms"][models["aic"].idxmin()]
    yield _report_simulated_result(
        statement="BIC picks that model too (925.627), and AIC the full one (899.168).",
        result=f"BIC picks {bic_terms}, and AIC {aic_terms}",
    )
    differences_in_sds = (best_estimates["mean"] - best_estimates["ml"]).abs() / best_estimates["sd"]
    yield _report_simulated_result(
        statement="The estimates of Table 2, in which the posterior means are very close to the ML estimates.",
        result=f"the two differ by at most {differences_in_sds.max():.3f} SD",
    )
    contains_zero = (full_estimates["hpd_low"] < 0) & (full_estimates["hpd_high"] > 0)
    coefficient_names = ", ".join(full_estimates["coefficient"][contains_zero]) or "no coefficient"
    yield _report_simulated_result(
        statement="In the full model the 95% HPD intervals of age, T2b and T2c contain 0.",
        result=f"0 is in the intervals of {coefficient_names}",
    )
    yield _judge_interval_widths(best_estimates)


def _report_simulated_result(statement: str, result: str) -> Claim:
    """Create an unchecked claim. `result` completes the sentence "On the simulated cohort …"."""
    return Claim(
        paper=_PAPER_NAME,
        where="Section 4",
        statement=statement,
        ours=f"On the simulated cohort {result}.",
        rule="It needs the paper's 968 men, whose data are not public.",
        holds=None,
    )


def _judge_interval_widths(estimates: pd.DataFrame) -> Claim:
    """Compare the half-widths of the HPD intervals with the paper's, in posterior SDs, which needs no common data."""
    paper_half_widths = np.array(
        [(interval.hpd_high - interval.hpd_low) / (2 * interval.sd) for interval in TABLE2_INTERVALS.values()]
    )
    half_widths = (estimates["hpd_high"] - estimates["hpd_low"]) / (2 * estimates["sd"])
    paper_range = _format_range(paper_half_widths, decimals=2)
    simulated_range = _format_range(half_widths, decimals=2)
    return Claim(
        paper=_PAPER_NAME,
        where="Table 2",
        statement=f"The HPD intervals hold 95%. As printed, their half-widths are {paper_range} SD.",
        ours=f"{simulated_range} SD on the simulated cohort. Under normality 1.96 SD is 95%, and 2.24 SD is 97.5%.",
        rule="The paper's mean half-width is within 0.1 SD of ours.",
        holds=abs(paper_half_widths.mean() - half_widths.mean()) <= 0.1,
    )


def _format_number(value: float, decimals: int = 3) -> str:
    """Format `value` with a typographic minus sign."""
    return f"{value:.{decimals}f}".replace("-", "−")


def _format_range(values: Sequence[float] | np.ndarray, decimals: int = 3) -> str:
    """Format the range of `values` as "MIN to MAX", or as one number if both round to it."""
    minimum = _format_number(min(values), decimals)
    maximum = _format_number(max(values), decimals)
    return minimum if minimum == maximum else f"{minimum} to {maximum}"
