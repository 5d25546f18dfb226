"""Grid search, and the extraction of coefficients from pipelines."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV
from support.comparison_data import CLASS_LABELS, PROTOCOL, ROW_COUNT, X, Y, make_single_split_dataset

from designpriors.studies.comparison.estimators import extract_intercept, extract_slopes
from designpriors.studies.comparison.fit import FitProtocol, tune_and_fit
from designpriors.studies.comparison.folds import make_inner_folds

pytestmark = pytest.mark.filterwarnings("error")

ALL_ROWS = np.arange(ROW_COUNT)


def fit_pls(component_counts):
    method = {"estimator": "sklearn.cross_decomposition.PLSRegression", "grid": {"n_components": component_counts}}
    return tune_and_fit(make_single_split_dataset(), ALL_ROWS, method, PROTOCOL, "all")


def test_grid_search_matches_scikit_learn_and_skips_invalid_points():
    rows, folds = make_inner_folds(make_single_split_dataset(), ALL_ROWS, PROTOCOL.folds, PROTOCOL.seed, "all")
    search = GridSearchCV(PLSRegression(), {"n_components": [1, 2, 3]}, scoring="neg_mean_squared_error", cv=folds)
    fit = fit_pls([99, 1, 2, 3])
    np.testing.assert_allclose(fit.model.predict(X), search.fit(X[rows], Y[rows]).predict(X))
    assert fit.warning == ""


def test_grid_search_raises_estimator_error_if_all_points_are_invalid():
    with pytest.raises(ValueError, match="upper bound is 5"):
        fit_pls([98, 99])


@pytest.mark.parametrize(
    ("class_name", "family", "y", "linear_predictor_method"),
    [
        ("sklearn.cross_decomposition.PLSRegression", "gaussian", Y, "predict"),
        ("sklearn.linear_model.LogisticRegression", "binomial", 1.0 * (CLASS_LABELS == "high"), "decision_function"),
    ],
)
def test_coefficients_undo_scaling_and_screening(class_name, family, y, linear_predictor_method):
    data = make_single_split_dataset(y, family)
    method = {"estimator": {family: class_name}, "standardize": True}
    model = tune_and_fit(data, ALL_ROWS, method, FitProtocol(seed=0, folds=4, screen=3), 0).model
    slopes = extract_slopes(model, X.shape[1])
    correlations = np.corrcoef(y, X.T)[0, 1:]
    assert np.flatnonzero(slopes).tolist() == sorted(np.argsort(-np.abs(correlations))[:3])
    intercept = extract_intercept(model, X, slopes, data.response_family)
    np.testing.assert_allclose(X @ slopes + intercept, getattr(model, linear_predictor_method)(X))
