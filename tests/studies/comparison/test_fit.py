"""Fitting and scoring one split, and that no information leaks from its test rows."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error
from support.comparison_data import LGC, PROTOCOL, X, Y, make_random_roles, make_single_split_dataset

from designpriors.studies.comparison.dataset import TRAIN, Dataset
from designpriors.studies.comparison.fit import FitProtocol, evaluate_split, tune_and_fit

pytestmark = pytest.mark.filterwarnings("error")

METHODS = [
    LGC,
    {"label": "PLS", "estimator": "sklearn.cross_decomposition.PLSRegression", "grid": {"n_components": [1, 2]}},
    {"label": "Lasso", "estimator": "sklearn.linear_model.LassoLarsCV", "standardize": True},
    {"label": "Tree", "estimator": "sklearn.tree.DecisionTreeRegressor"},
]
parametrize_methods = pytest.mark.parametrize("method", METHODS, ids=lambda method: method["label"])


class UnitVarianceRegressor(LinearRegression):
    def predict_interval(self, X, level):
        return self.predict(X)[:, None] + stats.norm.interval(level)


@parametrize_methods
def test_pure_noise_is_predictable_only_with_leakage(method):
    """The two positive controls screen the features on all rows, and add a copy of every row to the training rows."""
    protocol = FitProtocol(seed=0, folds=3, n_rates=10, screen=20)
    roles = make_random_roles(60, 1, test_fraction=1 / 3)
    roles_with_copies = np.column_stack([roles, np.full((1, 60), TRAIN)])
    relative_losses = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        features = rng.normal(size=(60, 2000))
        y = rng.normal(size=60)
        screened_columns = np.argsort(-np.abs((y - y.mean()) @ features))[:20]
        datasets = [
            Dataset(X=features, y=y, names=[], roles=roles),
            Dataset(X=features[:, screened_columns], y=y, names=[], roles=roles),
            Dataset(X=np.tile(features, (2, 1)), y=np.tile(y, 2), names=[], roles=roles_with_copies),
        ]
        losses = [evaluate_split(data, 0, method, protocol)["loss"] for data in datasets]
        relative_losses.append(np.array(losses) / y[roles[0] != TRAIN].var())
    loss_without_leakage, *losses_with_leakage = np.mean(relative_losses, axis=0)
    assert loss_without_leakage > 0.98
    assert min(losses_with_leakage) < 0.6


@parametrize_methods
def test_fit_does_not_depend_on_test_rows(method):
    data = make_single_split_dataset()
    training_rows, test_rows = data.split(0)
    modified_data = make_single_split_dataset()
    modified_data.X[test_rows] *= 100
    modified_data.y[test_rows] *= -1
    protocol = FitProtocol(seed=0, folds=3, n_rates=10, screen=3)
    model = tune_and_fit(data, training_rows, method, protocol, 0).model
    modified_model = tune_and_fit(modified_data, training_rows, method, protocol, 0).model
    np.testing.assert_array_equal(model.predict(X), modified_model.predict(X))


@pytest.fixture
def outlier_evaluation():
    """The record, the expected predictions and the split, when one test row has an extreme feature."""
    data = make_single_split_dataset()
    training_rows, test_rows = data.split(0)
    data.X[test_rows[0], 0] = 1e4
    record = evaluate_split(data, 0, {"estimator": UnitVarianceRegressor(), "standardize": True}, PROTOCOL)
    predictions = LinearRegression().fit(X[training_rows], Y[training_rows]).predict(data.X[test_rows])
    return record, predictions, training_rows, test_rows


def test_record_has_interval_coverage(outlier_evaluation):
    record, predictions, _, test_rows = outlier_evaluation
    assert record["coverage"] == np.mean(np.abs(predictions - Y[test_rows]) < stats.norm.ppf(0.95))


def test_record_has_loss_of_clipped_predictions(outlier_evaluation):
    record, predictions, training_rows, test_rows = outlier_evaluation
    clipped_predictions = predictions.clip(Y[training_rows].min(), Y[training_rows].max())
    assert record["clipped_loss"] == pytest.approx(mean_squared_error(Y[test_rows], clipped_predictions))
    assert record["loss"] > 1e6
