import numpy as np
import pytest
from sklearn.datasets import load_iris
from support.copula_oracle import make_correlated_data
from support.estimator_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import CopulaClassifier, CopulaClassifierCV

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


@pytest.mark.parametrize("labels", [(False, True), ("no", "yes"), (1, 2), ("case", "control")])
def test_binary_fit_does_not_depend_on_labels(labels):
    X, y = make_correlated_data(40, 4, 0.5, 6, logistic=True)
    fit = CopulaClassifier().fit(X, np.array(labels)[y.astype(int)])
    assert tuple(fit.classes_) == labels
    assert np.array_equal(fit.coef_, CopulaClassifier().fit(X, y).coef_)


def test_multiclass_fit_is_accurate_for_any_order_of_labels():
    X, y = load_iris(return_X_y=True)
    fit = CopulaClassifierCV().fit(X, y)
    relabeled_fit = CopulaClassifierCV().fit(X, np.array(list("cab"))[y])
    assert fit.score(X, y) > 0.95
    assert relabeled_fit.predict_proba(X)[:, [2, 0, 1]] == pytest.approx(fit.predict_proba(X), abs=1e-5)


def test_family_follows_class_count_of_latest_fit():
    X, _ = make_correlated_data(30, 2, 0.5, 0)
    model = CopulaClassifier()
    assert model.fit(X, np.arange(30) % 3).get_family().name == "multinomial"
    assert model.fit(X, np.arange(30) % 2).get_family().name == "binomial"
