import numpy as np
import pytest
from sklearn.base import clone
from support.copula_oracle import make_correlated_data
from support.estimator_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import CopulaRegressorCV

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


def test_every_given_rate_is_scored():
    rates = np.geomspace(100, 1e-3, 9)
    fit = CopulaRegressorCV(rates, cv=3).fit(*make_correlated_data(30, 50, 0.3, 4))
    assert fit.rates_ == pytest.approx(rates)
    assert len(np.unique(fit.cv_scores_[0, -5:])) == 5


def test_l1_ratio_with_lowest_error_is_chosen_from_list():
    X, y = make_correlated_data(40, 12, 0.8, 5)
    model = CopulaRegressorCV(cv=4, copula="independent", marginal="elastic_net")
    fit_by_ratio = {ratio: clone(model).set_params(l1_ratio=ratio).fit(X, y) for ratio in (0.05, 0.5, 1)}
    expected_ratio = min(fit_by_ratio, key=lambda ratio: fit_by_ratio[ratio].cv_scores_.mean(axis=0).min())
    fit = model.set_params(l1_ratio=list(fit_by_ratio)).fit(X, y)
    assert fit.l1_ratio_ == expected_ratio
    assert np.array_equal(fit.coef_, fit_by_ratio[expected_ratio].coef_)


@pytest.mark.parametrize(
    ("noise_sd", "extreme_row_count", "is_truncated"), [(0.6, 3, True), (0.6, 2, False), (0.001, 3, False)]
)
def test_lasso_grid_is_truncated_if_tails_are_heavy_and_gain_is_small(noise_sd, extreme_row_count, is_truncated):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(80, 150))
    y = X[:, :4] @ [8, 4, 2, 1] + noise_sd * rng.normal(size=80)
    X[range(extreme_row_count), range(10, 10 + extreme_row_count)] = 100
    fit = CopulaRegressorCV(copula="independent", n_rates=40).fit(X, y)
    assert fit.cv_scores_.shape == (10, 40)
    assert fit.rate_ == fit.rates_[fit.cv_scores_.mean(axis=0).argmin()]
    assert (fit.rates_[0] / fit.rates_[-1] == pytest.approx(64, rel=0.02)) == is_truncated
    assert (fit.rates_[0] / fit.rate_ < 66) == is_truncated
