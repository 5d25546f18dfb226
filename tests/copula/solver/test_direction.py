"""Steps in which hundreds of coefficients cross zero."""

import numpy as np
import pytest
from support.copula_oracle import make_correlated_data

from designpriors import copula_path
from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.problem import Problem
from designpriors.copula.path import Solver
from designpriors.copula.shapes import PriorShape
from designpriors.copula.solver.path_solver import solve_path

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.slow
def test_coarse_path_with_hundreds_of_sign_changes_reaches_minimum():
    X, y = make_correlated_data(40, 6000, 0.95, 5)
    fine_path = copula_path(X, y, copula="t")
    problem = Problem(FitInputs.from_arguments(X, y))
    penalty = problem.make_penalty(PriorShape.from_settings("t", 10, "laplace", 0.5))
    coarse_rates = fine_path.rates[::11].copy()
    solutions = solve_path(problem.loss, penalty, coarse_rates, problem.compute_tolerances(coarse_rates, 1e-7), 1000)
    slopes, _ = problem.convert_to_original_units(solutions.coefs)
    assert slopes[:, 0] == pytest.approx(fine_path.coefs[::11], abs=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_solver_converges_from_hundreds_of_tiny_coefficients(seed):
    """On smooth spectra, each step could exhaust its rounds by pinning them one at a time."""
    rng = np.random.default_rng(seed)
    cosine_basis = np.cos(np.pi * np.outer(np.arange(40), np.linspace(0, 1, 500)))
    X = rng.normal(size=(120, 40)) * 0.8 ** np.arange(40) @ cosine_basis + 1e-4 * rng.normal(size=(120, 500))
    signal = X[:, 100] - 2 * X[:, 110] + X[:, 120]
    y = signal / signal.std() + 0.3 * rng.normal(size=120)
    problem = Problem(FitInputs.from_arguments(X, y, copula="independent"))
    penalty = problem.make_penalty(PriorShape("independent", 0.9))
    solutions, _ = Solver().solve(problem, penalty, 0.03 * 2.0 ** np.arange(8, -1, -1))
    initial_coef = 1.01 * solutions.coefs[-1] + 1e-12 * rng.normal(size=500)
    _, converged = Solver(max_iter=46).solve(problem, penalty, np.array([0.027]), initial_coef)
    assert converged.all()
