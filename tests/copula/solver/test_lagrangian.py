"""The paper's augmented Lagrangian solver, compared with the Newton solver."""

import warnings

import numpy as np
import pytest
from support.copula_oracle import Oracle, make_outcome_data, make_scenario_data
from support.solver_cases import OUTCOME_FAMILIES, PAPER_SETTINGS

from designpriors import copula_path

pytestmark = pytest.mark.filterwarnings("error")


def compute_relative_gaps(X, y, copula, options):
    """Return, at each rate, the Newton solver's objective divided by the augmented Lagrangian's, minus 1."""
    newton = copula_path(X, y, copula=copula, **options)
    with warnings.catch_warnings(action="ignore"):  # The paper's method occasionally fails to converge.
        lagrangian = copula_path(X, y, newton.rates, copula=copula, solver="augmented_lagrangian", **options)
    return Oracle(X, y, newton, copula).compute_objectives() / Oracle(X, y, lagrangian, copula).compute_objectives() - 1


@pytest.mark.slow
def test_newton_objective_is_no_higher_at_99_percent_of_rates():
    gaps = []
    for scenario in "abcd":
        X, y = make_scenario_data(scenario, 0)
        for copula in ("gauss", "t"):
            for options in ({}, PAPER_SETTINGS):
                gaps.extend(compute_relative_gaps(X, y, copula, options))
    assert np.mean(np.array(gaps) < 1e-8) >= 0.99
    assert np.mean(np.abs(gaps) < 1e-6) > 0.5, "the comparison is valid only if the paper's method usually converges"


@pytest.mark.slow
@pytest.mark.parametrize("family", OUTCOME_FAMILIES)
def test_solvers_agree_with_unpenalized_feature(family):
    X, y, _ = make_outcome_data(family, 60, 4, 0.3, 9)
    options = {"family": family, "copula": "independent", "penalty_factor": [0, 1, 1, 2], "rates": [300, 2]}
    newton = copula_path(X, y, solver="newton", **options)
    lagrangian = copula_path(X, y, solver="augmented_lagrangian", **options)
    assert newton.objectives == pytest.approx(lagrangian.objectives, rel=1e-6)
    assert newton.coefs[0, ..., 0].all()
    assert not newton.coefs[0, ..., 1:].any()
