"""Paired differences between methods, with standard errors that account for overlapping splits or dependent rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit


@dataclass(frozen=True)
class Difference:
    """A mean difference with its standard error and 95% limits. For a loss, below zero favours the first method."""

    mean: float
    se: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """Whether the first method's loss is "better" or "worse", or a "tie" because the interval contains zero."""
        if self.high < 0:
            return "better"
        if self.low > 0:
            return "worse"
        return "tie"

    def negate(self) -> Difference:
        """Return the difference with the two methods exchanged."""
        return Difference(mean=-self.mean, se=self.se, low=-self.high, high=-self.low)


def summarize_differences(differences: np.ndarray, overlap: float = 0.0, other_variance: float = 0.0) -> Difference:
    """Summarise J paired differences by their mean and a t interval, with SE² = sd²·(1/J + overlap) + other_variance.

    Parameters
    ----------
    differences : ndarray of shape (J,)
        The differences. If J is 1, the SE and the limits are NaN.
    overlap : float, default=0
        n_test / n_train for repeated splits of one data set (Nadeau and Bengio 2003), and 0 for independent replicates.
    other_variance : float, default=0
        The variance of a further error that is common to all of the differences.

    Returns
    -------
    Difference
        The mean, its SE and its 95% limits.
    """
    count = len(differences)
    mean = float(np.mean(differences))
    se = np.nan
    if count > 1:
        se = float(np.sqrt(np.var(differences, ddof=1) * (1 / count + overlap) + other_variance))
    margin = float(stdtrit(count - 1, 0.975)) * se
    return Difference(mean=mean, se=se, low=mean - margin, high=mean + margin)


def compute_split_overlap(records: pd.DataFrame) -> float:
    """Return n_test / n_train of the splits in `records`, which is the `overlap` of `summarise_differences`."""
    return records["n_test"].mean() / records["n_train"].mean()


def compare_over_splits(records: pd.DataFrame, method: str, baseline: str, metric: str = "loss") -> Difference:
    """Estimate the difference between two methods from repeated splits.

    Parameters
    ----------
    records : DataFrame
        One `SplitRecord` per method and split.
    method, baseline : str
        The labels of the two methods.
    metric : str, default="loss"
        The column to compare. Splits in which it is undefined, as the AUC is with one test class, are excluded.

    Returns
    -------
    Difference
        The metric of `method` minus that of `baseline`. It is NaN if the metric is undefined in every split.
    """
    values = records.pivot(index="split", columns="method", values=metric).dropna(subset=[method, baseline])
    if values.empty:
        return Difference(mean=np.nan, se=np.nan, low=np.nan, high=np.nan)
    differences = (values[method] - values[baseline]).to_numpy(dtype=float)
    return summarize_differences(differences, compute_split_overlap(records))


def summarize_clustered_differences(differences: np.ndarray, units: np.ndarray) -> Difference:
    """Return the mean of the rows' `differences` with its cluster-robust SE. Both arguments have shape (n_rows,).

    Rows with the same label in `units` may be dependent, and units may differ in size.
    """
    unit_indices = np.unique(units, return_inverse=True)[1]
    mean = differences.mean()
    residual_sums = np.bincount(unit_indices, differences - mean)
    # One pseudo-value per unit, whose mean is `mean` and whose ordinary SE is the cluster-robust one.
    pseudo_values = mean + residual_sums * len(residual_sums) / len(differences)
    return summarize_differences(pseudo_values)


def summarise_splits(records: pd.DataFrame, baseline: str, metric: str = "loss") -> pd.DataFrame:
    """Tabulate each method's mean over the splits, and its paired difference from a baseline.

    Parameters
    ----------
    records : DataFrame
        The records that `fit_splits` wrote, with one row per method and split.
    baseline : str
        The label of the method with which the others are compared.
    metric : str, default="loss"
        The column of `records` to summarise.

    Returns
    -------
    DataFrame
        One row per `method`, with the number of `splits`, the `mean` of the metric, the `difference` from the baseline
        with its `se`, 95% limits `low` and `high` and `verdict`, the median of `nonzeros`, and the number of
        `unconverged` fits. The baseline, and a method with one split, have no difference.
    """
    rows = []
    for method, method_records in records.groupby("method", sort=False):
        difference = Difference(mean=np.nan, se=np.nan, low=np.nan, high=np.nan)
        verdict = None
        if method != baseline and len(method_records) > 1:
            difference = compare_over_splits(records, str(method), baseline, metric)
            verdict = difference.verdict
        rows.append(
            {
                "method": method,
                "splits": len(method_records),
                "mean": method_records[metric].mean(),
                "difference": difference.mean,
                "se": difference.se,
                "low": difference.low,
                "high": difference.high,
                "verdict": verdict,
                "nonzeros": method_records["nonzeros"].median(),
                "unconverged": int((~method_records["converged"]).sum()),
            }
        )
    return pd.DataFrame(rows)
