"""The dense and Woodbury forms of the factor, and the damping."""

import numpy as np
import pytest
from support.copula_oracle import make_correlated_data, make_outcome_data
from support.solver_cases import OUTCOME_FAMILIES, PAPER_SETTINGS

from designpriors import copula_path
from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.problem import Problem
from designpriors.copula.path import Solver, trace_path
from designpriors.copula.shapes import PriorShape

pytestmark = pytest.mark.filterwarnings("error")


def fit_both_forms(inputs, prior, rates):
    """Return the paths with low-rank and with dense operators."""
    return [trace_path(Problem(inputs, use_low_rank=is_wide), prior, Solver(), rates).path for is_wide in (True, False)]


@pytest.mark.parametrize("copula", ["independent", "gauss", "t"])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("shape", [(40, 12), (15, 70)])
def test_low_rank_and_dense_forms_agree(copula, family, shape):
    X, y = make_correlated_data(*shape, 0.5, 8, family == "binomial")
    inputs = FitInputs.from_arguments(X, y, 1 + np.arange(len(y)) % 3, family=family, copula=copula)
    low_rank, dense = fit_both_forms(inputs, PriorShape.from_settings(copula, 10, "laplace", 1), [2, 1, 0.5, 0.2])
    assert low_rank.coefs.any()
    assert low_rank.coefs == pytest.approx(dense.coefs, abs=1e-6)
    assert (low_rank.shrinkage, low_rank.noise_variance) == pytest.approx((dense.shrinkage, dense.noise_variance))


@pytest.mark.parametrize("copula", ["gauss", "t"])
@pytest.mark.parametrize("family", OUTCOME_FAMILIES)
def test_both_forms_reach_same_solution_in_few_newton_steps(family, copula):
    X, y, _ = make_outcome_data(family, 15, 90, 0.3, 3)
    inputs = FitInputs.from_arguments(X, y, family=family)
    low_rank, dense = fit_both_forms(inputs, PriorShape.from_settings(copula, 10, "normal", 0), [3.0])
    assert low_rank.coefs == pytest.approx(dense.coefs, abs=1e-6)
    assert max(low_rank.iterations[0], dense.iterations[0]) < 8


def test_damping_decays_on_nearly_flat_objective():
    X, y = make_correlated_data(13, 18, 0.999, 2106)
    y[:2] = [0, 1]
    assert copula_path(X, 30 * y, copula="t", df=3, **PAPER_SETTINGS).iterations.max() < 300
