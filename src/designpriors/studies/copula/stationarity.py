"""Augmented Dickey–Fuller tests of the series in the energy data."""

from pathlib import Path

import numpy as np
from scipy import linalg
from statsmodels.tsa.stattools import adfuller
from statsmodels.tsa.tsatools import lagmat

from designpriors.studies.comparison.dataset import load_dataset
from designpriors.studies.copula.prepare import ENERGY_RESPONSE_NAME
from designpriors.studies.records import write_records


def run_dickey_fuller_tests(*, dataset: Path, records: Path, max_lag: int) -> None:
    """Test the response and each feature of `dataset` for a unit root, with a constant and at most `max_lag` lags."""
    data = load_dataset(dataset)
    test_records = []
    for name, series in zip([ENERGY_RESPONSE_NAME, *data.names], [data.y, *data.X.T], strict=True):
        lag_count = select_lag_count(series, max_lag)
        result = adfuller(series, maxlag=lag_count, regression="c", autolag=None, result_object=True)
        test_records.append(
            {"series": name, "statistic": result.statistic, "lags": result.lags, "p_value": result.pvalue}
        )
    write_records(records, test_records)


def select_lag_count(series: np.ndarray, max_lag: int) -> int:
    """Return the number of lagged differences that `adfuller` selects with autolag="AIC", at a lower cost.

    The candidate regressions are nested, so one QR factorisation gives all their residual sums of squares. With the
    response as the last column, the RSS on the first k regressors is the sum of squares of R[k:, -1].
    """
    # Column 0 holds the differences, and column j holds them lagged by j.
    differences = lagmat(np.diff(series), max_lag, trim="both", original="in")
    row_count = len(differences)
    lagged_levels = series[-row_count - 1 : -1]
    augmented_design = np.column_stack([np.ones(row_count), lagged_levels, differences[:, 1:], differences[:, 0]])
    (R,) = linalg.qr(augmented_design, mode="r")
    squared_projections = R[: augmented_design.shape[1], -1] ** 2
    rss_by_regressor_count = np.cumsum(squared_projections[::-1])[::-1]
    # Every candidate has two regressors besides the lagged differences: the constant and the lagged level.
    rss_by_lag_count = rss_by_regressor_count[2:]
    aic = row_count * np.log(rss_by_lag_count) + 2 * np.arange(max_lag + 1)
    return int(np.argmin(aic))
