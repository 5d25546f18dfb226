import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from support.paper_studies import LEAST_SQUARES_METHOD, SCENARIOS

from designpriors.studies.comparison.fit import FitProtocol
from designpriors.studies.comparison.methods import LASSO
from designpriors.studies.copula.designs import draw_sample, expand_coefficients
from designpriors.studies.copula.simulation import Replicate, evaluate_replicate

TRUE_COEFFICIENTS = expand_coefficients(SCENARIOS["a"])


def draw_samples(sample_count):
    rng = np.random.default_rng(0)
    return [draw_sample(SCENARIOS["a"], 20, rng) for _ in range(sample_count)]


@pytest.mark.parametrize(
    "method", [LASSO, {"estimator": "sklearn.linear_model.Lasso", "grid": {"alpha": [0.01, 0.3, 9]}}]
)
def test_tuning_uses_only_validation_partition(method):
    train, validation, first_test, second_test = draw_samples(4)

    def count_nonzeros(validation, test):
        replicate = Replicate(TRUE_COEFFICIENTS, train, validation, test)
        return evaluate_replicate(method, FitProtocol(seed=0, folds=5, n_rates=50), replicate, "a")["nonzeros"]

    assert len({count_nonzeros(validation, test) for test in (first_test, second_test, train)}) == 1
    # Tuning on the training rows selects a weaker penalty.
    assert count_nonzeros(validation, first_test) < count_nonzeros(train, first_test)


def test_estimator_without_grid_is_fitted_to_training_partition():
    train, validation, test = draw_samples(3)
    replicate = Replicate(TRUE_COEFFICIENTS, train, validation, test)
    record = evaluate_replicate(LEAST_SQUARES_METHOD, FitProtocol(seed=0, folds=5), replicate, "a")
    expected_predictions = LinearRegression().fit(train.X, train.y).predict(test.X)
    assert record["mse"] == pytest.approx(np.mean((test.y - expected_predictions) ** 2))
