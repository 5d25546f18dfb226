import numpy as np
import pytest
from statsmodels.tsa.stattools import adfuller

from designpriors.studies.copula.stationarity import select_lag_count


@pytest.mark.parametrize("seed", range(6))
def test_lag_count_matches_statsmodels(seed):
    innovations = np.random.default_rng(seed).normal(size=400)
    series = np.convolve(innovations, np.linspace(1, 0.2, seed + 1)).cumsum()
    assert select_lag_count(series, 12) == adfuller(series, maxlag=12, autolag="AIC", result_object=True).lags
