"""The colon study's protocol: stratified splits, and gene screening that leaks nothing from the held-out rows."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import log_loss
from support.paper_studies import LGC_METHOD

from designpriors.studies.comparison.dataset import TRAIN, Dataset, random_split
from designpriors.studies.comparison.fit import FitProtocol, evaluate_split, tune_and_fit

SCREENING_PROTOCOL = FitProtocol(seed=0, n_rates=10, folds=5, screen=20)


def make_noise_dataset(seed):
    """Return data of the colon study's shape, whose features are independent of the classes."""
    rng = np.random.default_rng(seed)
    y = np.arange(62) % 2.0
    roles = random_split(rng, y, 40)[None]
    return Dataset(rng.normal(size=(62, 2000)), y, [""] * 2000, roles, family="binomial")


def evaluate_lgc(data):
    return evaluate_split(data, 0, LGC_METHOD, SCREENING_PROTOCOL)


def fit_lgc(data):
    training_rows, _ = data.split(0)
    return tune_and_fit(data, training_rows, LGC_METHOD, SCREENING_PROTOCOL, 0).model


def test_screening_does_not_predict_noise():
    """The positive control screens on all rows first, which shows that the test would detect leakage."""
    error_rates = []
    tuning_losses = []
    leaked_error_rates = []
    for seed in range(12):
        data = make_noise_dataset(seed)
        error_rates.append(evaluate_lgc(data)["error_rate"])
        tuning_losses.append(fit_lgc(data).cv_scores_.mean(axis=0).min())
        top_columns = np.argsort(stats.ttest_ind(data.X[data.y == 1], data.X[data.y == 0]).pvalue)[:20]
        leaked_data = Dataset(data.X[:, top_columns], data.y, [""] * 20, data.roles, family="binomial")
        leaked_error_rates.append(evaluate_lgc(leaked_data)["error_rate"])
    assert np.mean(error_rates) == pytest.approx(0.5, abs=0.1)
    assert np.mean(tuning_losses) > 0.6
    assert np.mean(leaked_error_rates) < 0.2


def test_test_rows_affect_scores_but_not_fit():
    data = make_noise_dataset(0)
    _, test_rows = data.split(0)
    data.X[:, :5] += data.y[:, None]
    original_record = evaluate_lgc(data)
    model = fit_lgc(data)
    assert original_record["loss"] == pytest.approx(log_loss(data.y[test_rows], model.predict_proba(data.X[test_rows])))
    assert original_record["errors"] == np.sum(model.predict(data.X[test_rows]) != data.y[test_rows])

    data.X[test_rows] = 100 * data.X[test_rows] + 7
    data.y[test_rows] = 1 - data.y[test_rows]
    modified_record = evaluate_lgc(data)
    assert modified_record["rate"] == original_record["rate"]
    assert modified_record["nonzeros"] == original_record["nonzeros"]
    assert modified_record["loss"] != original_record["loss"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 2), min_size=2, max_size=60), st.floats(0.01, 0.99))
def test_stratified_split_is_proportional(strata, training_fraction):
    strata = np.array(strata)
    training_count = max(1, int(training_fraction * len(strata)))
    is_training = random_split(np.random.default_rng(0), strata, training_count) == TRAIN
    expected_counts = np.bincount(strata) * training_count / len(strata)
    assert is_training.sum() == training_count
    assert np.abs(np.bincount(strata, is_training) - expected_counts).max() <= 1
