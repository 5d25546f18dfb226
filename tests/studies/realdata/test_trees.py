"""The forest and the boosting of realdata, against scikit-learn's own estimators."""

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

from designpriors.studies.realdata.trees import (
    BoostingClassifier,
    BoostingCountRegressor,
    BoostingRegressor,
    ForestClassifier,
    ForestCountRegressor,
)

STEP_X = np.linspace(-1, 1, 80)[:, None]


def test_forest_probability_is_never_zero():
    labels = np.where(STEP_X[:, 0] > 0.5, "high", "low")
    original = RandomForestClassifier(random_state=0).fit(STEP_X, labels).predict_proba(STEP_X)
    smoothed = ForestClassifier(random_state=0).fit(STEP_X, labels).predict_proba(STEP_X)
    assert original[0].tolist() == [0, 1]
    assert smoothed[0] == pytest.approx([0.25 / 101, 100.75 / 101])
    np.testing.assert_allclose(smoothed, original, atol=1 / 101)


def test_forest_mean_count_is_never_zero():
    counts = np.where(STEP_X[:, 0] > 0.5, 8, 0)
    original = RandomForestRegressor(random_state=0).fit(STEP_X, counts).predict(STEP_X)
    smoothed = ForestCountRegressor(random_state=0).fit(STEP_X, counts).predict(STEP_X)
    assert original[0] == 0
    assert smoothed[0] == pytest.approx(2 / 101)
    np.testing.assert_allclose(smoothed, original, atol=8 / 101)


@pytest.mark.slow
def test_tuned_boosting_has_lower_error_than_the_defaults():
    X, y = make_friedman1(2300, noise=2, random_state=0)
    tuned_error, default_error = (
        mean_squared_error(y[300:], estimator(random_state=0).fit(X[:300], y[:300]).predict(X[300:]))
        for estimator in (BoostingRegressor, HistGradientBoostingRegressor)
    )
    assert tuned_error < default_error


def test_boosting_stops_early_on_noise():
    rng = np.random.default_rng(0)
    model = BoostingRegressor(random_state=0).fit(rng.normal(size=(150, 3)), rng.normal(size=150))
    assert model.predict(rng.normal(size=(500, 3))).std() < 0.2


def test_count_boosting_recovers_a_step_in_the_mean():
    means = np.where(STEP_X[:, 0] > 0, 9.0, 1.0)
    model = BoostingCountRegressor(random_state=0).fit(STEP_X, np.random.default_rng(0).poisson(means))
    assert mean_poisson_deviance(means, model.predict(STEP_X)) < 0.1 * mean_poisson_deviance(means, np.full(80, 5))


@pytest.mark.parametrize("classes", [["a", "b"], ["a", "b", "c"]])
def test_boosting_probabilities_follow_the_order_of_the_classes(classes):
    noisy_x = STEP_X[:, 0] + np.random.default_rng(0).normal(scale=0.3, size=80)
    labels = np.array(classes[::-1])[noisy_x.argsort().argsort() * len(classes) // 80]
    model = BoostingClassifier(random_state=0).fit(STEP_X, labels)
    assert model.classes_.tolist() == classes
    assert log_loss(labels, model.predict_proba(STEP_X)) < 0.7 * np.log(len(classes))
