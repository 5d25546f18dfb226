"""The backward sweep, and the range that a default path covers."""

import numpy as np
import pytest
from support.copula_oracle import make_correlated_data
from support.solver_cases import L1_RATIO_BY_MARGINAL, PAPER_SETTINGS

from designpriors import CopulaRegressor, copula_path

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("copula", ["gauss", "t"])
def test_fit_at_single_rate_matches_path(copula):
    X, y = make_correlated_data(100, 20, 0.9, 6)
    path = copula_path(X, y, copula=copula)
    max_lasso_rate = np.abs((X - X.mean(0)).T @ y / X.std(0)).max() / path.noise_variance
    assert path.coefs[path.rates > max_lasso_rate].any(), "only the backward sweep reaches these solutions"
    for k in range(0, 100, 7):
        assert CopulaRegressor(path.rates[k], copula=copula).fit(X, y).coef_ == pytest.approx(path.coefs[k], abs=1e-5)


@pytest.mark.parametrize("copula", ["independent", "gauss", "t"])
@pytest.mark.parametrize("marginal", L1_RATIO_BY_MARGINAL)
@pytest.mark.parametrize("options", [{}, PAPER_SETTINGS])
def test_default_path_spans_null_fit_to_least_squares(copula, marginal, options):
    X, y = make_correlated_data(80, 10, 0.9, 7)
    path = copula_path(X, y, copula=copula, marginal=marginal, **options)
    null_rss = 80 * y.var()
    min_rss = np.linalg.lstsq(np.column_stack([np.ones(80), X]), y)[1][0]
    path_rss = ((path.predict(X) - y[:, None]) ** 2).sum(axis=0)
    assert np.all(np.diff(path.rates) < 0)
    assert path_rss[0] == pytest.approx(null_rss, rel=1e-12 if marginal == "laplace" else 2e-3)
    assert path_rss[15] < null_rss * (1 - 1e-4)
    assert path_rss[-1] - min_rss < 0.05 * min_rss / 80
