"""The multinomial loss, compared with statsmodels and scikit-learn."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from support.copula_oracle import make_outcome_data
from support.solver_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import CopulaClassifier, copula_path

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


@pytest.fixture(scope="module")
def unpenalized_case():
    """X, y, and the class probabilities of the maximum-likelihood fit."""
    X, y, _ = make_outcome_data("multinomial", 150, 3, 0.5, 5)
    return X, y, sm.MNLogit(y, sm.add_constant(X)).fit(disp=0).predict()


def test_unpenalized_fit_matches_statsmodels(unpenalized_case):
    X, y, expected = unpenalized_case
    fit = CopulaClassifier(0).fit(X, y)
    assert fit.predict_proba(X) == pytest.approx(expected, abs=1e-8)
    assert fit.coef_.sum(axis=0) == pytest.approx(0, abs=1e-12)


def test_offset_linear_in_features_does_not_change_probabilities(unpenalized_case):
    X, y, expected = unpenalized_case
    offset = X @ (np.arange(9.0).reshape(3, 3) % 4).T
    fit = CopulaClassifier(0).fit(X, y, offset=offset)
    assert fit.predict_proba(X, offset) == pytest.approx(expected, abs=1e-8)


def test_ridge_estimator_and_path_match_scikit_learn():
    ridge_settings = {"copula": "independent", "marginal": "normal"}
    X, y, _ = make_outcome_data("multinomial", 30, 50, 0.5, 8)
    Z = scale(X)
    reference = LogisticRegression(alpha=4, tol=1e-10, solver="newton-cg").fit(Z, y)
    assert CopulaClassifier(2, **ridge_settings).fit(Z, y).coef_ == pytest.approx(reference.coef_, abs=1e-6)

    reversed_labels = np.array(["c", "b", "a"])[y]
    path = copula_path(Z, reversed_labels, [2], family="multinomial", **ridge_settings)
    assert path.classes.tolist() == ["a", "b", "c"]
    assert softmax(path.predict(Z)[:, 0, ::-1], axis=1) == pytest.approx(reference.predict_proba(Z), abs=1e-6)
