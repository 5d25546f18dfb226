"""The squared loss, compared with statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from support.copula_oracle import make_correlated_data
from support.solver_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import CopulaRegressor

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


def test_unpenalized_fit_with_offset_matches_statsmodels():
    X, y = make_correlated_data(80, 3, 0.5, 7)
    offset = 5 + np.sin(np.arange(80))
    expected = sm.GLM(y, sm.add_constant(X), offset=offset).fit().fittedvalues
    fit = CopulaRegressor(0).fit(X, y, offset=offset)
    assert fit.predict(X, offset) == pytest.approx(expected)
