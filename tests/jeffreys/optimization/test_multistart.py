import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.jeffreys_oracle import compute_log_posterior, find_global_maximum, make_separated_design

from designpriors import jeffreys_glm

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.mark.slow
@pytest.mark.parametrize(("link", "seed"), [("logit", 11), ("probit", 1), ("cloglog", 11)])
def test_mode_limits_and_tests_use_global_maximum_under_separation(link, seed):
    X, y = make_separated_design(12, 4, seed)
    fit = jeffreys_glm("y ~ .", pd.DataFrame(X[:, 1:]).add_prefix("x").assign(y=y), link)
    mode_value = compute_log_posterior(fit.mode.to_numpy(), X, y, link=link)
    assert find_global_maximum(X, y, link) == pytest.approx(mode_value, abs=1e-3)
    for index, row in enumerate(fit.profile().itertuples()):
        drops = [mode_value - find_global_maximum(X, y, link, index, value) for value in (row.low, row.high, 0.0)]
        np.testing.assert_allclose(drops, stats.chi2.isf([0.05, 0.05, row.p], 1) / 2, atol=2e-3)
