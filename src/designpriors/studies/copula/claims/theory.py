"""Claims about the priors and their equations."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from designpriors.studies.claims import Claim
from designpriors.studies.copula.claims.judging import Finding, judge_claim
from designpriors.studies.output.formatted_table import format_numerical_error
from designpriors.studies.records import read_records

_TOLERANCE = 1e-6
_STATEMENT_BY_SPECIAL_CASE = {
    "Lasso": "The product copula with Laplace marginals is the lasso.",
    "Ridge": "The product copula with normal marginals is ridge regression.",
    "Elastic net": "The product copula with elastic-net marginals is the elastic net.",
    "g-prior": "The Gauss copula with normal marginals and Σ = g(XᵀX)⁻¹ is the g-prior.",
    "LGC with Σ = I": "LGC reduces to the lasso when the correlation is 0.",
}
_UNIT_INTEGRAL_RULE = "In two dimensions (ρ = 0.5) it integrates to 1, within 1e-6."


def judge_theory_claims(special_cases_path: Path, formulas_path: Path) -> Iterator[Claim]:
    """Judge the claims from the records of the `special_cases` and `formulas` modules."""
    differences = read_records(special_cases_path).set_index("prior")["difference"]
    measurements = read_records(formulas_path).iloc[0]

    for prior, statement in _STATEMENT_BY_SPECIAL_CASE.items():
        yield judge_claim(
            where="Table 1",
            statement=statement,
            rule="Coefficients agree with the reference within 1e-6.",
            evaluate=partial(_evaluate_special_case, differences[prior]),
        )
    yield judge_claim(
        where="Equation (9)",
        statement="The formula is the LGC density.",
        rule=_UNIT_INTEGRAL_RULE,
        evaluate=partial(_evaluate_integral, measurements["lgc_mass"]),
    )
    yield judge_claim(
        where="Equation (13)",
        statement="The formula is the t copula's log density.",
        rule=_UNIT_INTEGRAL_RULE,
        evaluate=partial(_evaluate_ltc_integral, measurements),
    )
    yield judge_claim(
        where="Gradient",
        statement="The copula term of LGC has the gradient (Σ⁻¹ − I)Kq.",
        rule="It matches central differences within 1e-6, at ω = (0.3, 2) and ρ = 0.5.",
        evaluate=partial(_evaluate_gradient, measurements),
    )
    yield judge_claim(
        where="Tuning",
        statement="For a given correlation, the penalty increases with λ.",
        rule="For both copulas at ρ = 0, 0.5 and 0.95, it falls along no direction of ω.",
        evaluate=partial(_evaluate_monotonicity, measurements["penalty_falls"]),
    )
    yield judge_claim(
        where="Figure 1",
        statement="With Σ = I, the LTC prior still differs from the lasso's.",
        rule="The log copula density differs from 0 by more than 1e-6.",
        evaluate=partial(_evaluate_uncorrelated_t_copula, measurements["t_log_copula"]),
    )
    yield judge_claim(
        where="Figure 2",
        statement="The Cauchy copula's contours show a very undesirable property.",
        rule="None: the paper does not name the property.",
        evaluate=lambda: Finding("Figure 2 shows the contours.", holds=None),
    )


def _evaluate_special_case(max_difference: float) -> Finding:
    return Finding(f"Largest difference {format_numerical_error(max_difference)}.", holds=max_difference < _TOLERANCE)


def _evaluate_integral(integral: float) -> Finding:
    return Finding(f"Its integral is {integral:.6f}.", holds=abs(integral - 1) < _TOLERANCE)


def _evaluate_ltc_integral(measurements: pd.Series) -> Finding:
    """Judge equation (13) as printed, and also report the integral of its corrected form."""
    description, holds = _evaluate_integral(measurements["ltc_mass"])
    corrected_integral = measurements["ltc_mass_corrected"]
    return Finding(f"{description} With the first term's sign changed, {corrected_integral:.6f}.", holds)


def _evaluate_gradient(measurements: pd.Series) -> Finding:
    """Judge the gradient as printed, and also report the error of its corrected form."""
    printed_error = measurements["gradient_error"]
    corrected_error = format_numerical_error(measurements["gradient_error_corrected"])
    description = f"It is off by {printed_error:.2f}. K(Σ⁻¹ − I)q is off by {corrected_error}."
    return Finding(description, holds=printed_error < _TOLERANCE)


def _evaluate_monotonicity(max_decrease: float) -> Finding:
    return Finding(f"Its largest fall is {max_decrease:.3f}.", holds=max_decrease < _TOLERANCE)


def _evaluate_uncorrelated_t_copula(log_density: float) -> Finding:
    return Finding(f"It is {log_density:.4f} at the origin.", holds=abs(log_density) > _TOLERANCE)
