import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from support.copula_oracle import make_correlated_data, make_outcome_data
from support.estimator_cases import FAIL_ON_NUMERICAL_WARNINGS, FIXED_RATE_CLASSES, OUTCOME_FAMILIES

from designpriors import (
    CopulaClassifier,
    CopulaCoxRegressor,
    CopulaCoxRegressorCV,
    CopulaPoissonRegressor,
    CopulaRegressor,
)

COPULAS = ["independent", "gauss", "t"]


@estimator_checks.parametrize_with_checks(
    [CopulaRegressor(), CopulaRegressor(copula="t"), CopulaClassifier(), CopulaPoissonRegressor()]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@FAIL_ON_NUMERICAL_WARNINGS
@pytest.mark.parametrize("estimator_class", [CopulaCoxRegressor, CopulaCoxRegressorCV])
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_estimators_unfitted,
    ],
)
def test_cox_passes_scikit_learn_checks_that_need_no_response(estimator_class, check):
    check(estimator_class.__name__, estimator_class())


@pytest.mark.parametrize("estimator_class", [CopulaCoxRegressor, CopulaCoxRegressorCV])
def test_cox_has_no_intercept_setting(estimator_class):
    assert "fit_intercept" not in estimator_class().get_params()


@FAIL_ON_NUMERICAL_WARNINGS
@pytest.mark.parametrize("family", OUTCOME_FAMILIES)
def test_grid_search_over_pipeline_selects_better_rate(family):
    X, y, _ = make_outcome_data(family, 90, 5, 0.5, 3)
    pipeline = make_pipeline(StandardScaler(), FIXED_RATE_CLASSES[family]())
    parameter_name = f"{pipeline.steps[-1][0]}__rate"
    search = GridSearchCV(pipeline, {parameter_name: [1e5, 1]}, cv=3, error_score="raise")
    assert search.fit(pd.DataFrame(X, columns=list("abcde")), y).best_params_ == {parameter_name: 1}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("copula", COPULAS)
def test_zero_rate_interpolates_wide_data(copula):
    _, y = make_correlated_data(30, 4, 0.5, 5)
    X, _ = make_correlated_data(30, 90, 0.5, 5)
    assert CopulaRegressor(0, copula=copula).fit(X, y).predict(X) == pytest.approx(y, abs=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("copula", COPULAS)
def test_zero_rate_warns_on_separated_classes(copula):
    X, _ = make_correlated_data(30, 4, 0.5, 5)
    y = X[:, 0] > 0
    with pytest.warns(ConvergenceWarning, match="separated") as warning_records:
        fit = CopulaClassifier(0, copula=copula).fit(X, y)
    assert warning_records[0].filename == __file__
    assert fit.score(X, y) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("copula", COPULAS)
def test_classifier_with_constant_feature_predicts_class_fraction(copula):
    _, y = make_correlated_data(30, 4, 0.5, 5)
    fit = CopulaClassifier(copula=copula).fit(np.ones((30, 1)), y > 1)
    assert fit.predict_proba([[1]])[0, 1] == pytest.approx(np.mean(y > 1))
