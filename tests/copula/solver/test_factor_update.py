"""A factor after rank-one updates, compared with a dense solve."""

import numba
import numpy as np
import pytest
from support.copula_oracle import make_correlated_data

from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.problem import Problem
from designpriors.copula.shapes import PriorShape
from designpriors.copula.solver.direction import multiply_hessian
from designpriors.copula.solver.factor_update import update_factorization
from designpriors.copula.solver.factorization import factorize_hessian, solve_with_factor
from designpriors.copula.solver.lagrangian import evaluate_point
from designpriors.copula.solver.newton import allocate_workspace
from designpriors.copula.solver.objective import allocate_point, evaluate_objective

RATE = 3.0


@numba.njit
def solve_after_updates(loss, penalty, workspace, other_point, free_sets, vector):
    """Factorise on the first of `free_sets`, and update to each of the others.

    Return the solution on the last set, the result of each update, and the dense Hessian.
    """
    precision = penalty.precision
    point = workspace.point
    all_indices = workspace.all_indices
    factorize_hessian(loss, precision, point, free_sets[0], workspace.factor)
    # In the solver, the loss has been evaluated at other points by the time that a member is added.
    evaluate_objective(loss, penalty, RATE, other_point, all_indices, all_indices)
    missing_counts = [update_factorization(loss, precision, point, free, workspace.factor) for free in free_sets[1:]]
    evaluate_objective(loss, penalty, RATE, point, all_indices, all_indices)

    solution = np.zeros(len(vector))
    solve_with_factor(workspace.factor, point, free_sets[-1], vector, solution)
    hessian = np.eye(len(vector))
    for j in range(len(vector)):
        multiply_hessian(loss, precision, point, workspace.step, all_indices, hessian[j])
        hessian[j] = workspace.step.hessian_product
    return solution, missing_counts, hessian


@pytest.mark.parametrize("copula", ["gauss", "t"])
@pytest.mark.parametrize("family", ["gaussian", "multinomial"])
@pytest.mark.parametrize(("n", "p"), [(60, 30), (9, 250)])
def test_updated_factor_solves_equations_of_new_free_set(n, p, family, copula):
    X, y = make_correlated_data(n, p, 0.5, 3)
    response = np.arange(n) % 3 if family == "multinomial" else y
    problem = Problem(FitInputs.from_arguments(X, response, family=family, shrinkage=0.6, fit_intercept=False))
    penalty = problem.make_penalty(PriorShape.from_settings(copula, 10, "normal", 0.5))
    coef_count = len(problem.penalty_factors)
    rng = np.random.default_rng(4)
    workspace = allocate_workspace(problem.loss, penalty)
    other_point = allocate_point(coef_count)
    workspace.point.coef[:], vector, other_point.coef[:] = rng.normal(size=(3, coef_count)) / 100
    evaluate_point(problem.loss, penalty, RATE, workspace.point, np.arange(coef_count))

    shuffled = rng.permutation(workspace.all_indices)
    is_woodbury = p > n
    if is_woodbury:
        # Only this form adds members: here new ones, and then one that was removed.
        free_sets = (shuffled[:-3], shuffled[3:], np.append(shuffled[4:], shuffled[0]))
        tolerance = 1e-3  # The form is damped, and its couplings are scaled down.
    else:
        free_sets = (shuffled, shuffled[2:], shuffled[4:])
        tolerance = 1e-9
    free_sets = tuple(np.sort(free) for free in free_sets)
    solution, missing_counts, hessian = solve_after_updates(
        problem.loss, penalty, workspace, other_point, free_sets, vector
    )

    assert missing_counts == [0, 0]
    assert workspace.factor.status["is_woodbury"][0] == is_woodbury
    free = free_sets[-1]
    expected = np.linalg.solve(hessian[np.ix_(free, free)], vector[free])
    assert solution[free] == pytest.approx(expected, abs=tolerance * np.abs(expected).max())
