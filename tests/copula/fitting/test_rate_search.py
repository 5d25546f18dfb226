import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from support.copula_oracle import make_correlated_data
from support.estimator_cases import FAIL_ON_NUMERICAL_WARNINGS, PRIOR_SETTINGS, compute_mse, make_spectra

from designpriors import CopulaClassifierCV, CopulaRegressorCV
from designpriors.copula.fitting.held_out import prepare_folds
from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.problem import Problem
from designpriors.copula.fitting.rate_search import run_coarse_search
from designpriors.copula.shapes import PriorShape

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


@pytest.mark.parametrize("settings", PRIOR_SETTINGS)
@pytest.mark.parametrize(("row_count", "column_count"), [(40, 90), (120, 50)])
def test_grid_extends_beyond_lowest_held_out_error(settings, row_count, column_count):
    fit = CopulaRegressorCV(n_rates=37, cv=5, **settings).fit(*make_spectra(row_count, column_count, 0))
    means = fit.cv_scores_.mean(axis=0)
    assert fit.rates_.shape == (37,)
    assert fit.cv_scores_.shape == (5, 37)
    assert np.isfinite(fit.cv_scores_).all()
    ends_on_plateau = np.ptp(means[-2:]) < 2e-3 * means[-1]
    assert means.argmin() < 36 or ends_on_plateau


def test_plateau_in_held_out_error_does_not_end_grid():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(200, 5))
    X[:, 1] = X[:, 0] + 0.003 * rng.normal(size=200)
    y = X[:, 2] + (X[:, 1] - X[:, 0]) / 0.003 + 0.1 * rng.normal(size=200)
    least_squares_error = compute_mse(LinearRegression().fit(X, y), X, y)
    assert compute_mse(CopulaRegressorCV().fit(X, y), X, y) < 1.1 * least_squares_error


def test_search_for_interpolation_continues_through_plateau():
    """One common factor explains most of y, so both errors are constant for many halvings before they fall again."""
    X, y = make_correlated_data(3000, 100, 0.95, 16)
    problem = Problem(FitInputs.from_arguments(X, y))
    folds = prepare_folds(problem, list(KFold(5).split(X)), map)
    result = run_coarse_search(problem, folds, PriorShape("gauss", 1.0), map, for_interpolation=True)
    assert result.rates[-1] <= result.rate_range.min_rate < CopulaRegressorCV(cv=5).fit(X, y).rate_


def test_grid_ends_once_held_out_classes_are_separated():
    y = np.arange(30) % 3
    X = np.eye(3)[y] + np.random.default_rng(5).normal(size=(30, 3)) / 20
    fit = CopulaClassifierCV(cv=3).fit(X, y)
    assert fit.score(X, y) == 1
    assert fit.rates_[0] / fit.rates_[-1] < 1e8


@pytest.mark.parametrize("rule", ["min", "1se"])
@pytest.mark.parametrize("noise_sd", [0.02, 0.3, 3])
def test_skipping_highest_rates_does_not_change_choice(noise_sd, rule):
    """With little noise the folds start at a low rate. With much, the best rate is above the lasso's largest."""
    X, _ = make_correlated_data(50, 120, 0.9, 11)
    y = X[:, :10].mean(axis=1) + noise_sd * np.random.default_rng(12).normal(size=50)
    fit = CopulaRegressorCV(cv=5, rule=rule).fit(X, y)
    exact_fit = CopulaRegressorCV(fit.rates_, cv=5, rule=rule).fit(X, y)
    means = fit.cv_scores_.mean(axis=0)
    exact_means = exact_fit.cv_scores_.mean(axis=0)
    expected_error = exact_means[fit.rates_ == exact_fit.rate_]
    assert exact_means[fit.rates_ == fit.rate_] == pytest.approx(expected_error, rel=0.02)
    assert means[0] == pytest.approx(exact_means[0])
    assert np.quantile(np.abs(np.log(means / exact_means)), 0.75) < 0.15
