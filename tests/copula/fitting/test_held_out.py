import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.linear_model import Lasso, LassoCV
from sklearn.metrics import log_loss, mean_poisson_deviance
from sklearn.model_selection import GridSearchCV, LeaveOneOut, RepeatedKFold, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.datasets import grunfeld
from support.copula_oracle import compute_efron_loss, make_correlated_data, make_outcome_data
from support.estimator_cases import (
    CV_CLASSES,
    FAIL_ON_NUMERICAL_WARNINGS,
    FIXED_RATE_CLASSES,
    OUTCOME_FAMILIES,
    compute_mse,
)

from designpriors import CopulaClassifier, CopulaClassifierCV, CopulaCoxRegressorCV, CopulaRegressor, CopulaRegressorCV

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


def make_heavy_tailed_data(seed, row_count=2080):
    """Return four informative columns and 146 Cauchy noise columns, with a response."""
    rng = np.random.default_rng(seed)
    X = rng.standard_t(1, size=(row_count, 150))
    X[:, :4] = rng.normal(size=(row_count, 4))
    return X, X[:, :4].sum(axis=1) + 0.3 * rng.normal(size=row_count)


@pytest.mark.parametrize("is_binary", [False, True])
def test_screened_fold_score_matches_fit_on_training_rows(is_binary):
    X, y = make_correlated_data(40, 60, 0.3, 1, is_binary)
    train = np.arange(30)
    test = np.arange(30, 40)
    # These rows are within the training rows' range, but would change the means, Σ, δ and the screening if they leaked.
    X[test] = np.where(X[test] > 0, X[train].max(axis=0), X[train].min(axis=0))
    cv_class = CopulaClassifierCV if is_binary else CopulaRegressorCV
    fit = cv_class([3, 1], cv=[(train, test)], screen=10).fit(X, y)

    settings = {"screen": 10, "penalty_factor": X.std(axis=0) / X[train].std(axis=0)}
    for rate, score in zip(fit.rates_, fit.cv_scores_[0], strict=True):
        if is_binary:
            fold_fit = CopulaClassifier(rate, **settings).fit(X[train], y[train])
            expected = np.logaddexp(0, (1 - 2 * y[test]) * fold_fit.decision_function(X[test])).mean()
        else:
            fold_fit = CopulaRegressor(rate, noise_variance=fit.noise_variance_, **settings).fit(X[train], y[train])
            expected = compute_mse(fold_fit, X[test], y[test])
        assert score == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("family", OUTCOME_FAMILIES)
def test_fold_score_with_offset_matches_fit_on_training_rows(family):
    X, y, offset = make_outcome_data(family, 50, 8, 0.3, 0)
    train = np.arange(40)
    test = np.arange(40, 50)
    X[test] = X[test].clip(X[train].min(axis=0), X[train].max(axis=0))
    fit = CV_CLASSES[family]([2], cv=[(train, test)]).fit(X, y, offset=offset)

    fold_fit = FIXED_RATE_CLASSES[family](2, penalty_factor=X.std(axis=0) / X[train].std(axis=0))
    fold_fit.fit(X[train], y[train], offset=offset[train])
    if family == "poisson":
        expected = mean_poisson_deviance(y[test], fold_fit.predict(X[test], offset[test]))
    elif family == "multinomial":
        expected = log_loss(y[test], fold_fit.predict_proba(X[test], offset[test]), labels=[0, 1, 2])
    else:
        eta = fold_fit.predict(X, offset)
        expected = (compute_efron_loss(eta, y)[0] - compute_efron_loss(eta[train], y[train])[0]) / len(test)
    assert fit.cv_scores_[0, 0] == pytest.approx(expected, rel=1e-6)


def test_screening_does_not_leak_held_out_labels():
    X = np.random.default_rng(2).normal(size=(60, 2000))
    y = np.tile([0, 1], 30)
    fit = CopulaClassifierCV(cv=5, n_rates=30, screen=20).fit(X, y)
    screened_columns = np.argsort(-np.abs(stats.ttest_ind(X[y == 0], X[y == 1]).statistic))[:20]
    leaky_fit = CopulaClassifierCV(cv=5, n_rates=30).fit(X[:, screened_columns], y)
    null_loss = log_loss(y, np.full(60, 0.5))
    assert fit.cv_scores_.mean(axis=0).min() > 0.9 * null_loss
    assert leaky_fit.cv_scores_.mean(axis=0).min() < 0.5 * null_loss
    assert np.flatnonzero(fit.path_.scales).tolist() == sorted(screened_columns)


@pytest.mark.parametrize("cv", [LeaveOneOut(), StratifiedKFold(4), 30])
def test_cox_is_tuned_in_folds_with_one_event_or_none(cv):
    rng = np.random.default_rng(6)
    X = rng.normal(size=(540, 6))
    y = np.column_stack([np.arange(540) % 3 > 0, rng.exponential(np.exp(-2 * X[:, 0]))])
    fit = CopulaCoxRegressorCV(cv=cv, n_rates=20).fit(X[:40], y[:40])
    assert fit.score(X[40:], y[40:]) > 0.75


@pytest.mark.parametrize("multiplier", [10, 1000, -1e6])
@pytest.mark.parametrize("cv", [10, 5, LeaveOneOut()])
def test_mistyped_cell_costs_no_more_than_dropping_its_column(multiplier, cv):
    X, y = load_diabetes(return_X_y=True, scaled=False)
    model = CopulaRegressorCV(cv=cv, n_rates=30)
    X_reduced = np.delete(X, 8, axis=1)
    reduced_error = compute_mse(clone(model).fit(X_reduced[:100], y[:100]), X_reduced[100:], y[100:])
    X[17, 8] *= multiplier
    assert compute_mse(model.fit(X[:100], y[:100]), X[100:], y[100:]) < 1.1 * reduced_error


def test_mistyped_cell_hardly_increases_binary_log_loss():
    X, y = load_breast_cancer(return_X_y=True)
    train = slice(0, None, 2)
    test = slice(1, None, 2)
    clean_loss = log_loss(y[test], CopulaClassifierCV().fit(X[train], y[train]).predict_proba(X[test]))
    X[2 * np.argmax(y[train]), 20] *= 1e4
    corrupted_loss = log_loss(y[test], CopulaClassifierCV().fit(X[train], y[train]).predict_proba(X[test]))
    assert corrupted_loss < 1.3 * clean_loss


@pytest.mark.parametrize("family", OUTCOME_FAMILIES)
def test_mistyped_cell_hardly_lowers_score(family):
    X, y, _ = make_outcome_data(family, 900, 6, 0.5, 2)
    clean_fit = CV_CLASSES[family]().fit(X[:150], y[:150])
    third_strongest_column = np.abs(np.atleast_2d(clean_fit.coef_)).max(axis=0).argsort()[-3]
    X[17, third_strongest_column] = 1e4
    corrupted_fit = CV_CLASSES[family]().fit(X[:150], y[:150])
    assert corrupted_fit.score(X[150:], y[150:]) > 0.85 * clean_fit.score(X[150:], y[150:])


@pytest.mark.parametrize("has_heavy_tails", [False, True])
def test_mistyped_cell_does_not_zero_other_slopes_of_wide_fit(has_heavy_tails):
    X, y = make_heavy_tailed_data(0, 80)
    if not has_heavy_tails:
        X = X.clip(-3, 3)
    X[5, 0] *= 1e6
    assert (CopulaRegressorCV(copula="independent").fit(X, y).coef_[1:4] > 0.4).all()


def test_outlier_that_follows_model_does_not_bias_fit():
    X, _ = make_correlated_data(60, 3, 0, 5)
    X[0] *= 30
    assert CopulaRegressorCV().fit(X, X @ [1, 2, 3]).coef_ == pytest.approx([1, 2, 3], abs=1e-4)


def test_panel_sorted_by_firm_is_fitted_about_as_well_as_by_scikit_learn():
    data = grunfeld.load_pandas()
    X = pd.get_dummies(data.exog).to_numpy(float)
    y = data.endog.to_numpy()
    options = {"cv": RepeatedKFold(n_splits=4, n_repeats=3, random_state=0), "scoring": "neg_mean_squared_error"}
    reference_model = make_pipeline(StandardScaler(), LassoCV(cv=10, max_iter=10**5))
    errors = -cross_val_score(CopulaRegressorCV(), X, y, **options)
    reference_errors = -cross_val_score(reference_model, X, y, **options)
    assert (errors / reference_errors).max() < 2.5


@pytest.mark.slow
def test_heavy_tailed_wide_data_is_fitted_about_as_well_as_by_scikit_learn():
    """The reference standardises within each fold, so its held-out error includes the cost of an extreme value."""
    reference_model = GridSearchCV(
        make_pipeline(StandardScaler(), Lasso()),
        {"lasso__alpha": np.geomspace(1, 0.01, 15)},
        cv=10,
        scoring="neg_mean_squared_error",
    )
    error_ratios = []
    for seed in range(8):
        X, y = make_heavy_tailed_data(seed)
        error = compute_mse(CopulaRegressorCV(copula="independent").fit(X[:80], y[:80]), X[80:], y[80:])
        reference_error = compute_mse(reference_model.fit(X[:80], y[:80]), X[80:], y[80:])
        error_ratios.append(error / reference_error)
    assert np.median(error_ratios) < 1.5
