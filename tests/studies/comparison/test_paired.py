"""Paired differences and their standard errors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from designpriors.studies.comparison.paired import compare_over_splits, summarize_clustered_differences


def test_clustered_differences_match_cluster_robust_regression():
    rng = np.random.default_rng(2)
    units = rng.integers(12, size=100) ** 2
    differences = rng.normal(size=100) + np.sin(units)
    expected = sm.OLS(differences, np.ones(100)).fit(cov_type="cluster", cov_kwds={"groups": units}, use_t=True)
    result = summarize_clustered_differences(differences, units)
    np.testing.assert_allclose([result.mean, result.se], [expected.params[0], expected.bse[0]])
    np.testing.assert_allclose([result.low, result.high], expected.conf_int()[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("values", "expected_mean"), [([0.7, np.nan, 0.9], 0.3), ([np.nan] * 3, np.nan)])
def test_splits_with_undefined_metric_are_excluded(values, expected_mean):
    records = pd.DataFrame({"split": [0, 1, 2] * 2, "method": list("AAABBB"), "auc": [*values, 0.5, 0.5, 0.5]})
    result = compare_over_splits(records.assign(n_train=30, n_test=10), "A", "B", "auc")
    assert result.mean == pytest.approx(expected_mean, nan_ok=True)
