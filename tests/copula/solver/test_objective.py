"""The objective's derivatives compared with finite differences, and its value with the public density."""

import numba
import numpy as np
import pytest
from support.copula_oracle import make_correlated_data, make_outcome_data
from support.solver_cases import L1_RATIO_BY_MARGINAL, OUTCOME_FAMILIES

from designpriors import CopulaPrior, copula_path
from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.problem import Problem
from designpriors.copula.shapes import PriorShape
from designpriors.copula.solver.direction import allocate_step, multiply_hessian
from designpriors.copula.solver.lagrangian import evaluate_point
from designpriors.copula.solver.objective import allocate_point

pytestmark = pytest.mark.filterwarnings("error")

RATE = 3.0


@numba.njit
def compute_hessian_product(loss, precision, point, step, indices, vector):
    multiply_hessian(loss, precision, point, step, indices, vector)
    return step.hessian_product.copy()


class CompiledObjective:
    """The solver's objective at RATE, as a function of the coefficients."""

    def __init__(self, inputs, copula, marginal):
        problem = Problem(inputs)
        self.loss = problem.loss
        self.penalty = problem.make_penalty(PriorShape.from_settings(copula, 4, marginal, 0.5))
        self.thresholds = RATE * L1_RATIO_BY_MARGINAL[marginal] * problem.penalty_factors
        self.coef_count = len(problem.penalty_factors)
        self.point = allocate_point(self.coef_count)
        self.indices = np.arange(self.coef_count)

    def compute_value(self, coef):
        self.point.coef[:] = coef
        _, value, _ = evaluate_point(self.loss, self.penalty, RATE, self.point, self.indices)
        return value

    def compute_smooth_gradient(self, coef):
        self.compute_value(coef)
        return self.point.gradient.copy()

    def compute_gradient(self, coef):
        return self.compute_smooth_gradient(coef) + self.thresholds * np.sign(coef)

    def multiply_hessian(self, coef, vector):
        self.compute_value(coef)
        step = allocate_step(self.coef_count)
        return compute_hessian_product(self.loss, self.penalty.precision, self.point, step, self.indices, vector)

    def approximate_gradient(self, coef, step_size):
        steps = step_size * np.eye(self.coef_count)
        return [(self.compute_value(coef + step) - self.compute_value(coef - step)) / (2 * step_size) for step in steps]

    def approximate_hessian_product(self, coef, vector):
        step = 1e-6 * vector
        return (self.compute_smooth_gradient(coef + step) - self.compute_smooth_gradient(coef - step)) / 2e-6


def make_basic_objective(family, p, copula, marginal):
    X, y = make_correlated_data(15, p, 0.6, 1, family == "binomial")
    return CompiledObjective(FitInputs.from_arguments(X, y, family=family, copula=copula), copula, marginal)


@pytest.mark.slow
@pytest.mark.parametrize("copula", ["independent", "gauss", "t"])
@pytest.mark.parametrize("marginal", L1_RATIO_BY_MARGINAL)
@pytest.mark.parametrize("p", [6, 20])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_gradient_matches_finite_differences(copula, marginal, p, family):
    objective = make_basic_objective(family, p, copula, marginal)
    coef = np.random.default_rng(2).normal(size=objective.coef_count)
    expected = objective.approximate_gradient(coef, 1e-5)
    assert objective.compute_gradient(coef) == pytest.approx(expected, rel=1e-6, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("copula", ["independent", "gauss", "t"])
@pytest.mark.parametrize("marginal", L1_RATIO_BY_MARGINAL)
@pytest.mark.parametrize("p", [6, 20])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_hessian_product_matches_finite_differences(copula, marginal, p, family):
    objective = make_basic_objective(family, p, copula, marginal)
    coef, vector = np.random.default_rng(2).normal(size=(2, objective.coef_count))
    expected = objective.approximate_hessian_product(coef, vector)
    assert objective.multiply_hessian(coef, vector) == pytest.approx(expected, rel=1e-5, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("copula", ["independent", "gauss", "t"])
@pytest.mark.parametrize("p", [5, 70])
@pytest.mark.parametrize("family", OUTCOME_FAMILIES)
def test_derivatives_with_weights_and_offsets_match_finite_differences(family, p, copula):
    X, y, offset = make_outcome_data(family, 16, p, 0.6, 1)
    weights = np.resize([1, 2.5, 0.7, 40], 16)
    strata = np.arange(16) % 2 if family == "cox" else None
    inputs = FitInputs.from_arguments(X, y, weights, family=family, copula=copula, offset=offset, strata=strata)
    objective = CompiledObjective(inputs, copula, "elastic_net")
    coef, vector = np.random.default_rng(2).normal(size=(2, objective.coef_count)) / np.sqrt(p)

    expected_gradient = objective.approximate_gradient(coef, 1e-6)
    assert objective.compute_gradient(coef) == pytest.approx(expected_gradient, rel=1e-5, abs=1e-5)
    expected_product = objective.approximate_hessian_product(coef, vector)
    assert objective.multiply_hessian(coef, vector) == pytest.approx(expected_product, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("copula", ["gauss", "t"])
def test_objective_equals_loss_minus_public_log_density(copula):
    X, y = make_correlated_data(30, 5, 0.7, 3)
    path = copula_path(X, y, n_rates=10, copula=copula, shrinkage=0.1, noise_variance=0.7)
    sigma = 0.9 * np.corrcoef(X.T) + 0.1 * np.eye(5)
    losses = ((path.predict(X) - y[:, None]) ** 2).sum(axis=0) / 1.4
    for rate, coef, loss, objective in zip(path.rates, path.coefs, losses, path.objectives, strict=True):
        prior = CopulaPrior(sigma, rate, copula)
        assert objective == pytest.approx(loss + prior.logpdf(np.zeros(5)) - prior.logpdf(coef * X.std(axis=0)))
