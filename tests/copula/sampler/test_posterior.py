import numpy as np
import pytest
from scipy import special
from support.copula_oracle import make_correlated_data
from support.posterior_oracle import integrate_posterior

from designpriors import BayesianCopulaClassifier, BayesianCopulaRegressor

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("prior", ["adaptive", "lgc"])
@pytest.mark.parametrize("feature_count", [2, 3])
@pytest.mark.parametrize("is_binary", [False, True])
def test_posterior_matches_quadrature(prior, is_binary, feature_count):
    X, _ = make_correlated_data(24 if is_binary else 14, feature_count, 0.5, 3)
    y = X[:, 0] + np.random.default_rng(4).normal(size=len(X))
    y = (y > 0).astype(float) if is_binary else y
    X = X * [1, 30, 0.1][:feature_count] + 5
    weights, slopes, is_included, intercepts, noise_sds = integrate_posterior(X, y, prior, is_binary)
    assert 1 / (weights @ weights) > 1500
    estimator_class = BayesianCopulaClassifier if is_binary else BayesianCopulaRegressor
    fit = estimator_class(prior, target_se=0.02, chains=32).fit(X, y)

    summary = fit.summary(0.8)
    expected_mean = weights @ slopes
    expected_sd = np.sqrt(weights @ (slopes - expected_mean) ** 2)
    assert np.abs((summary["mean"] - expected_mean) / expected_sd).max() < 0.08
    assert summary["sd"].to_numpy() == pytest.approx(expected_sd, rel=0.08)
    assert summary["p_positive"].to_numpy() == pytest.approx(weights @ (slopes > 0), abs=0.03)
    assert weights @ (slopes < summary["low"].to_numpy()) == pytest.approx(0.1, abs=0.025)
    assert weights @ (slopes > summary["high"].to_numpy()) == pytest.approx(0.1, abs=0.025)
    if prior == "adaptive":
        assert fit.inclusion_ == pytest.approx(weights @ is_included, abs=0.04)

    new_rows = X[:3] + X.std(axis=0)
    eta = intercepts[:, None] + slopes @ new_rows.T
    if is_binary:
        assert fit.predict_proba(new_rows)[:, 1] == pytest.approx(weights @ special.expit(eta), abs=0.015)
    else:
        for limit, level in zip(fit.predict_interval(new_rows, 0.9).T, (0.05, 0.95), strict=True):
            # Between seeds these probabilities have an SD of up to 0.003.
            assert weights @ special.ndtr((limit - eta) / noise_sds[:, None]) == pytest.approx(level, abs=0.01)
        predictive_sd = np.sqrt(weights @ (eta - weights @ eta) ** 2 + weights @ noise_sds**2)
        assert fit.predict(new_rows, return_std=True)[1] == pytest.approx(predictive_sd, rel=0.03)
