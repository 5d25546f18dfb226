import numpy as np
import pytest
from support.copula_oracle import make_correlated_data

from designpriors import CopulaClassifierCV, CopulaRegressorCV


@pytest.mark.parametrize("settings", [{}, {"copula": "t"}, {"copula": "independent"}, {"marginal": "normal"}])
@pytest.mark.parametrize("estimator_class", [CopulaRegressorCV, CopulaClassifierCV])
def test_refined_curve_matches_solving_every_rate(estimator_class, settings):
    X, y = make_correlated_data(70, 90, 0.6, 9, estimator_class is CopulaClassifierCV)
    fit = estimator_class(cv=4, **settings).fit(X, y)
    exact_fit = estimator_class(fit.rates_, cv=4, **settings).fit(X, y)
    means = fit.cv_scores_.mean(axis=0)
    exact_means = exact_fit.cv_scores_.mean(axis=0)
    is_chosen = fit.rates_ == fit.rate_
    # Rounding error decides whether a fold takes one more step, so one fold's score is less accurate than the mean.
    assert fit.cv_scores_[:, is_chosen] == pytest.approx(exact_fit.cv_scores_[:, is_chosen], rel=1e-2)
    assert means[is_chosen] == pytest.approx(exact_means[is_chosen], rel=2e-3)
    assert exact_means[is_chosen] < 1.002 * exact_means.min()
    assert np.median(np.abs(means / exact_means - 1)) < 0.01
