"""Jackknife intervals: for slopes from repeated splits, and for a metric such as the AUC from a single split."""

import numpy as np
from scipy import sparse
from scipy.special import stdtrit

from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.paired import Difference, summarize_differences
from designpriors.studies.comparison.split_details import decode_array
from designpriors.studies.comparison.summary import predict_null_model

MIN_JACKKNIFE_SPLITS = 10
"""With fewer splits, the estimate of a slope's variance is too noisy."""

_MAX_JACKKNIFE_BLOCKS = 40


def compute_slope_margins(
    encoded_slopes: list[str],
    train_test_ratio: float,
    combinations: sparse.csr_array | None = None,
    level: float | np.ndarray = 0.95,
) -> np.ndarray | None:
    """Compute the half-widths of the slopes' intervals by the delete-d jackknife.

    Each split is a fit with its d test rows deleted, so SE = √(n_train / n_test) · (SD of the slope over the splits).

    Parameters
    ----------
    encoded_slopes : list of str
        The `slopes` field of each split's record.
    train_test_ratio : float
        n_train / n_test.
    combinations : sparse array of shape (n_combinations, n_slopes), optional
        If given, the intervals are those of `combinations @ slopes`.
    level : float or ndarray of shape (n_combinations,), default=0.95
        The confidence level.

    Returns
    -------
    ndarray of shape (n_combinations,) or (n_slopes,), or None
        The half-widths, or None if there are fewer than `MIN_JACKKNIFE_SPLITS` splits or a split has no slopes.
    """
    split_count = len(encoded_slopes)
    if split_count < MIN_JACKKNIFE_SPLITS or not all(encoded_slopes):
        return None
    estimates = np.column_stack([decode_array(text) for text in encoded_slopes])
    if combinations is not None:
        estimates = combinations @ estimates
    t_quantile = stdtrit(split_count - 1, (1 + level) / 2)
    return t_quantile * np.sqrt(train_test_ratio) * np.std(estimates, axis=1, ddof=1)


def compare_with_null_model(data: Dataset, predictions: np.ndarray, units: np.ndarray, metric: str) -> Difference:
    """Estimate a method's metric minus the null model's on a single split, with a delete-one-block jackknife SE.

    This applies to a metric that is not a mean over rows, such as the AUC or the concordance.

    Parameters
    ----------
    data : Dataset
        A data set with one split.
    predictions : ndarray of shape (n_test_rows,) or (n_test_rows, n_classes)
        The method's predictions of the test rows.
    units : ndarray of shape (n_test_rows,)
        Labels of the independent sets of test rows. They are assigned to the blocks round-robin.
    metric : str
        A key of the result of `Family.compute_metrics`.

    Returns
    -------
    Difference
        Its SE and limits are NaN if the metric is defined in fewer than two replicates.
    """
    family = data.response_family
    training_rows, test_rows = data.split(0)
    y_train = data.y[training_rows]
    null_predictions = predict_null_model(data, 0)

    def compute_difference(is_included: np.ndarray) -> float:
        y = data.y[test_rows[is_included]]
        method_metrics = family.compute_metrics(y, predictions[is_included], data.classes, y_train)
        null_metrics = family.compute_metrics(y, null_predictions[is_included], data.classes, y_train)
        return float(method_metrics[metric] - null_metrics[metric])

    blocks = np.unique(units, return_inverse=True)[1] % _MAX_JACKKNIFE_BLOCKS
    replicates = np.array([compute_difference(blocks != block) for block in np.unique(blocks)])
    replicates = replicates[~np.isnan(replicates)]
    estimate = compute_difference(np.ones(len(blocks), bool))
    if len(replicates) < 2:
        return Difference(mean=estimate, se=np.nan, low=np.nan, high=np.nan)
    # The pseudo-values are centred on the estimate from all test rows.
    pseudo_values = estimate + (len(replicates) - 1) * (replicates.mean() - replicates)
    return summarize_differences(pseudo_values)
