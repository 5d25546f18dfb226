"""The log loss for two classes, compared with statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from support.copula_oracle import make_correlated_data
from support.solver_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import CopulaClassifier

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


def test_unpenalized_fit_with_offset_matches_statsmodels():
    X, latent = make_correlated_data(80, 3, 0.5, 7)
    y = latent > 0
    offset = 5 + np.sin(np.arange(80))
    expected = sm.GLM(y, sm.add_constant(X), sm.families.Binomial(), offset=offset).fit().fittedvalues
    fit = CopulaClassifier(0).fit(X, y, offset=offset)
    assert fit.predict_proba(X, offset)[:, 1] == pytest.approx(expected)
