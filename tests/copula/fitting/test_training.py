import numpy as np
import pytest
from support.copula_oracle import make_correlated_data, make_outcome_data
from support.estimator_cases import CV_CLASSES, FAIL_ON_NUMERICAL_WARNINGS, OUTCOME_FAMILIES

from designpriors import CopulaClassifierCV, CopulaPoissonRegressor, CopulaRegressorCV
from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.problem import Problem

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


@pytest.mark.parametrize(("row_count", "column_count"), [(30_000, 4), (2100, 60)])
def test_chunked_sums_match_sums_over_all_rows(row_count, column_count):
    X, y = make_correlated_data(row_count, column_count, 0.6, 15)
    weights = np.resize([1, 2.5, 3], row_count)
    rows = Problem(FitInputs.from_arguments(X + 5, y, weights)).rows
    assert "Z" not in vars(rows)

    Z = X - np.average(X, axis=0, weights=weights)
    Z /= np.sqrt(np.average(Z**2, axis=0, weights=weights))
    assert rows.gram == pytest.approx(Z.T * weights @ Z)
    assert rows.null_scores[0] == pytest.approx(weights * y @ Z)
    assert rows.fourth_moment == pytest.approx(weights @ (Z**2).sum(axis=1) ** 2)


def test_rows_with_different_offsets_are_not_merged():
    exposures = np.array([1, 3, 1, 1])
    fit = CopulaPoissonRegressor(0).fit([[0.0], [0.0], [1.0], [1.0]], [2, 2, 5, 5], np.log(exposures))
    assert fit.predict([[0], [1]]) == pytest.approx([1, 5])


@pytest.mark.parametrize("copula", ["gauss", "t"])
@pytest.mark.parametrize("constant", [0.1, np.resize([0.1 + 0.2, 0.3], 40)], ids=["exact", "up to rounding"])
def test_constant_column_gets_zero_slope_and_changes_no_other(copula, constant):
    X, y = make_correlated_data(40, 5, 0.5, 2)
    slopes = CopulaRegressorCV(cv=4, copula=copula).fit(np.insert(X, 2, constant, axis=1), y).coef_
    assert slopes[2] == 0
    assert np.delete(slopes, 2) == pytest.approx(CopulaRegressorCV(cv=4, copula=copula).fit(X, y).coef_)


def test_column_is_dropped_in_fold_where_it_is_constant():
    X, y = make_correlated_data(40, 5, 0.5, 3)
    model = CopulaRegressorCV([5, 1], cv=4, noise_variance=0.3)
    expected = model.fit(X, y).cv_scores_[0]
    X_extended = np.column_stack([X, np.arange(40) < 3])
    assert model.fit(X_extended, y).cv_scores_[0] == pytest.approx(expected)


@pytest.mark.parametrize("family", OUTCOME_FAMILIES)
def test_only_constant_columns_give_null_fit(family):
    _, y, offset = make_outcome_data(family, 40, 2, 0, 10)
    fit = CV_CLASSES[family](cv=2).fit(np.ones((40, 2)), y, offset=offset)
    assert not fit.coef_.any()
    assert np.isfinite(fit.cv_scores_).all()


@pytest.mark.parametrize("estimator_class", [CopulaRegressorCV, CopulaClassifierCV])
def test_large_column_means_change_no_prediction(estimator_class):
    X, y = make_correlated_data(60, 5, 0.5, 4, estimator_class is CopulaClassifierCV)
    X = (X + 1e9) - 1e9  # The shift below is then exact.
    fit = estimator_class(cv=3).fit(X, y)
    shifted_fit = estimator_class(cv=3).fit(X + 1e9, y)
    assert shifted_fit.coef_ == pytest.approx(fit.coef_, abs=1e-10)
    assert shifted_fit.path_.predict(X + 1e9) == pytest.approx(fit.path_.predict(X), abs=1e-5)
