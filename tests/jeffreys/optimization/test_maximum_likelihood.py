import numpy as np
import pytest
import statsmodels.api as sm
from support.jeffreys_data import make_grouped_arrays

from designpriors.families.links import LINKS
from designpriors.jeffreys.optimization.expansion import Expansion
from designpriors.jeffreys.optimization.maximum_likelihood import LikelihoodFit, fit_likelihood
from designpriors.jeffreys.optimization.mode import Maximum, find_maximum
from designpriors.jeffreys.optimization.model import build_binomial_model

STATSMODELS_LINKS = {
    "logit": sm.families.links.Logit,
    "probit": sm.families.links.Probit,
    "cloglog": sm.families.links.CLogLog,
}


@pytest.mark.parametrize("link", LINKS)
def test_likelihood_fit_matches_statsmodels(link):
    X, y, trials, offset = make_grouped_arrays()
    model = build_binomial_model(X, y, trials, offset, link)
    fit = fit_likelihood(model, find_maximum(model))
    family = sm.families.Binomial(STATSMODELS_LINKS[link]())
    expected = sm.GLM(np.column_stack([y, trials - y]), X, family, offset).fit(tol=1e-13)
    np.testing.assert_allclose(fit.compute_wald_table().T, [expected.params, expected.bse, expected.pvalues], atol=1e-5)
    assert fit.aic == pytest.approx(expected.aic)
    assert fit.bic == pytest.approx(-2 * expected.llf + 4 * np.log(trials.sum()))


def test_separation_is_detected_when_information_underflows():
    model = build_binomial_model(
        np.array([[1.0, 0], [1, 1], [1, 1]]),
        successes=np.array([400, 1000, 1000]),
        trials=np.full(3, 1000),
        offset=np.array([0, 0, 0.1]),
        link="cloglog",
    )
    point = np.linalg.solve(model.transform, [np.log(-np.log(0.6)), 4.0])
    stalled = Maximum(point, Expansion(model, point, penalized=False), iteration_count=1, converged=True)
    assert not LikelihoodFit(model, stalled).exists
