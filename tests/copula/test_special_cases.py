"""Settings under which the copula estimators reduce to standard methods, compared with scikit-learn."""

import numpy as np
import pytest
from sklearn.covariance import ledoit_wolf_shrinkage
from sklearn.linear_model import ElasticNet, Lasso, LassoCV, LinearRegression, LogisticRegression, Ridge, RidgeCV
from sklearn.preprocessing import scale
from support.copula_oracle import make_correlated_data

from designpriors import CopulaClassifier, CopulaRegressor, CopulaRegressorCV

HIGH_ACCURACY = {"tol": 1e-13, "max_iter": 10**6}


@pytest.mark.parametrize("p", [10, 60])
@pytest.mark.parametrize("rate", [0.3, 2, 10])
@pytest.mark.parametrize("marginal", ["laplace", "normal", "elastic_net"])
def test_independent_copula_matches_lasso_ridge_and_elastic_net(p, rate, marginal):
    X, y = make_correlated_data(40, p, 0.5, 0)
    fit = CopulaRegressor(rate, copula="independent", marginal=marginal, l1_ratio=0.3, noise_variance=0.8).fit(X, y)
    reference_by_marginal = {
        "laplace": Lasso(0.8 * rate / 40, **HIGH_ACCURACY),
        "normal": Ridge(0.8 * rate**2),
        "elastic_net": ElasticNet(
            0.8 * (0.3 * rate + 0.7 * rate**2) / 40, l1_ratio=0.3 / (0.3 + 0.7 * rate), **HIGH_ACCURACY
        ),
    }
    reference = reference_by_marginal[marginal].fit(scale(X), y)
    assert fit.coef_ * X.std(axis=0) == pytest.approx(reference.coef_, abs=1e-6)
    assert np.array_equal(fit.coef_ == 0, reference.coef_ == 0)
    assert fit.predict(X) == pytest.approx(reference.predict(scale(X)), abs=1e-6)


@pytest.mark.parametrize("g", [0.1, 5, 100])
def test_gauss_copula_with_normal_marginals_matches_g_prior(g):
    X, y = make_correlated_data(50, 6, 0.8, 1)
    inverse_gram = np.linalg.inv(scale(X).T @ scale(X))
    prior_scales = np.sqrt(inverse_gram.diagonal())
    fit = CopulaRegressor(
        (g * 2) ** -0.5,
        noise_variance=2,
        marginal="normal",
        correlation=inverse_gram / np.outer(prior_scales, prior_scales),
        penalty_factor=1 / prior_scales,
    ).fit(X, y)
    assert fit.shrinkage_ == 0
    assert fit.coef_ == pytest.approx(g / (1 + g) * LinearRegression().fit(X, y).coef_, abs=1e-6)


@pytest.mark.parametrize(("n", "p"), [(80, 6), (25, 40)])
@pytest.mark.parametrize("rate", [1, 4])
def test_independent_classifier_matches_l1_logistic_regression(n, p, rate):
    X, y = make_correlated_data(n, p, 0.3, 2, logistic=True)
    fit = CopulaClassifier(rate, copula="independent").fit(X, y)
    reference = LogisticRegression(alpha=rate, l1_ratio=1, solver="saga", random_state=0, **HIGH_ACCURACY)
    reference.fit(scale(X), y)
    assert fit.coef_.any()
    assert fit.coef_ * X.std(axis=0) == pytest.approx(reference.coef_, abs=1e-5)
    assert fit.predict_proba(X) == pytest.approx(reference.predict_proba(scale(X)), abs=1e-5)


def test_data_is_not_centered_without_intercept():
    X, y = make_correlated_data(40, 5, 0.5, 3)
    X += 2
    y += 3
    root_mean_squares = np.sqrt((X**2).mean(axis=0))
    fit = CopulaRegressor(2, copula="independent", noise_variance=1, fit_intercept=False).fit(X, y)
    reference = Lasso(2 / 40, fit_intercept=False, **HIGH_ACCURACY).fit(X / root_mean_squares, y)
    assert fit.intercept_ == 0
    assert fit.coef_ * root_mean_squares == pytest.approx(reference.coef_)


@pytest.mark.parametrize("copula", ["independent", "gauss", "t"])
def test_zero_rate_matches_least_squares(copula):
    X, y = make_correlated_data(40, 6, 0.8, 4)
    assert CopulaRegressor(0, copula=copula).fit(X, y).coef_ == pytest.approx(LinearRegression().fit(X, y).coef_)


@pytest.mark.parametrize(("n", "p"), [(60, 10), (20, 80), (1900, 6)])
def test_automatic_settings_match_ledoit_wolf_and_leave_one_out_ridge(n, p):
    X, y = make_correlated_data(n, p, 0.5, 5)
    fit = CopulaRegressor().fit(X, y)
    ridge_penalties = np.logspace(-7, 4, 23) * max(n, p)
    assert fit.shrinkage_ == pytest.approx(max(ledoit_wolf_shrinkage(scale(X)), 0.001))
    assert fit.noise_variance_ == pytest.approx(-RidgeCV(ridge_penalties).fit(scale(X), y).best_score_, rel=1e-6)


@pytest.mark.parametrize("is_rank_deficient", [False, True])
def test_noise_variance_of_tall_data_is_least_squares_residual_variance(is_rank_deficient):
    X, y = make_correlated_data(2500, 6, 0.5, 5)
    if is_rank_deficient:
        X[:, 0] = X[:, 1] + X[:, 2]
    residuals = y - LinearRegression().fit(X, y).predict(X)
    assert CopulaRegressor().fit(X, y).noise_variance_ == pytest.approx(residuals @ residuals / (2500 - 7), rel=1e-6)


def test_noise_variance_holds_out_duplicate_rows_together():
    """Otherwise each duplicate predicts the other, and the estimate for wide data is near zero."""
    rng = np.random.default_rng(6)
    X = rng.normal(size=(30, 60))
    y = rng.normal(size=30)
    duplicated_fit = CopulaRegressor().fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert duplicated_fit.noise_variance_ == pytest.approx(CopulaRegressor().fit(X, y).noise_variance_)


def test_cv_scores_match_lasso_cv_when_folds_have_equal_scales():
    rng = np.random.default_rng(7)
    X = np.vstack([scale(rng.normal(size=(20, 5))) for _ in range(4)])
    y = X @ [1, 0, 2, 0, 0] + rng.normal(size=80)
    rates = np.geomspace(100, 0.1, 12)
    fit = CopulaRegressorCV(rates, cv=4, copula="independent", noise_variance=1).fit(X, y)
    reference = LassoCV(alphas=rates / 60, cv=4, **HIGH_ACCURACY).fit(X, y)
    assert fit.cv_scores_ == pytest.approx(reference.mse_path_.T, rel=1e-6)
    assert fit.rate_ == pytest.approx(60 * reference.alpha_)
