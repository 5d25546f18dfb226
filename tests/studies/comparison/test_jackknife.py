"""Jackknife standard errors, checked against known or simulated sampling distributions."""

import numpy as np
import pytest
from scipy.special import expit
from support.comparison_data import evaluate_least_squares, make_linear_dataset

from designpriors.likelihoods.censoring import make_survival_array
from designpriors.studies.comparison.dataset import Dataset, make_leading_split
from designpriors.studies.comparison.jackknife import compare_with_null_model, compute_slope_margins


@pytest.fixture(scope="module")
def encoded_slopes():
    data = make_linear_dataset(row_count=600, feature_count=20, split_count=25)
    return [record["slopes"] for record in evaluate_least_squares(data)]


def test_slope_margins_match_least_squares_standard_error(encoded_slopes):
    margins = compute_slope_margins(encoded_slopes, train_test_ratio=3)
    assert margins.mean() == pytest.approx(2 / np.sqrt(600 - 20), rel=0.12)


def test_slope_margins_are_none_with_few_splits(encoded_slopes):
    assert compute_slope_margins(encoded_slopes[:5], train_test_ratio=3) is None


@pytest.mark.slow
@pytest.mark.parametrize(("family", "metric"), [("cox", "concordance"), ("binomial", "auc")])
def test_single_split_standard_error_matches_sampling_sd(family, metric):
    rng = np.random.default_rng(0)
    roles = make_leading_split(90, 10)[None]
    differences = []
    for _ in range(60):
        eta = rng.normal(size=90)
        times = rng.exponential(np.exp(-eta))
        if family == "cox":
            y = make_survival_array(times < 2, times.clip(max=2))
            predictions = eta[10:]
        else:
            y = (times < 0.7).astype(float)
            predictions = expit(np.outer(eta[10:], [-1, 1]))
        data = Dataset(X=eta[:, None], y=y, names=["x"], roles=roles, family=family)
        differences.append(compare_with_null_model(data, predictions, np.arange(80), metric))
    sampling_sd = np.std([difference.mean for difference in differences])
    assert np.mean([difference.se for difference in differences]) == pytest.approx(sampling_sd, rel=0.25)
