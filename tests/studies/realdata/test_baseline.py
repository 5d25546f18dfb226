"""The baseline of realdata, against scikit-learn's solvers. benchmarks/against_glmnet.py compares it with R's."""

import numpy as np
import pytest
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from designpriors.studies.realdata.baseline import NetClassifier, NetRegressor


def make_problem(feature_count):
    """Correlated features in any units, of which the last is constant."""
    rng = np.random.default_rng(feature_count)
    X = rng.normal(size=(60, feature_count)) + 0.5 * rng.normal(size=(60, 1))
    y = X[:, 0] - X[:, 1] + X[:, 2] / 2 + rng.normal(size=60)
    return X * np.append(np.geomspace(0.01, 100, feature_count - 1), 0) + 7, 30 * y + 5


@pytest.mark.slow
@pytest.mark.parametrize("feature_count", [6, 90])
@pytest.mark.parametrize("mixing", [1, 0.5, 0.01])
def test_fit_matches_scikit_learn_at_the_chosen_rate(feature_count, mixing):
    X, y = make_problem(feature_count)
    net = NetRegressor((mixing,), cv=4).fit(X, y)
    reference = make_pipeline(StandardScaler(), ElasticNet(net.rate_ / y.std(), l1_ratio=mixing, tol=1e-10))
    np.testing.assert_allclose(net.predict(X) / y.std(), reference.fit(X, y / y.std()).predict(X), atol=0.005)

    labels = np.where(y > 20, "high", "low")
    net = NetClassifier((mixing,), cv=4).fit(X, labels)
    options = {"solver": "saga", "tol": 1e-7, "max_iter": 10**5, "random_state": 0}
    reference = make_pipeline(StandardScaler(), LogisticRegression(alpha=60 * net.rate_, l1_ratio=mixing, **options))
    np.testing.assert_allclose(net.predict_proba(X), reference.fit(X, labels).predict_proba(X), atol=0.005)
    assert net.converged_
    assert net.coef_.any()


def test_chosen_rate_and_mixing_minimize_the_held_out_error():
    X, y = make_problem(90)
    folds = KFold(4)

    def compute_cv_error(rate):
        lasso = make_pipeline(StandardScaler(), ElasticNet(rate, l1_ratio=1))
        return np.mean((y - cross_val_predict(lasso, X, y, cv=folds)) ** 2)

    net = NetRegressor((0.01, 1), cv=folds).fit(X, y)
    assert net.mixing_ == 1
    assert compute_cv_error(net.rate_) < min(
        compute_cv_error(net.rate_ * factor) for factor in (0.25, 0.5, 0.8, 1.25, 2)
    )
