import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.utils import estimator_checks
from support.copula_oracle import make_correlated_data, make_outcome_data
from support.estimator_cases import CV_CLASSES, FAIL_ON_NUMERICAL_WARNINGS, OUTCOME_FAMILIES

from designpriors import CopulaClassifierCV, CopulaPoissonRegressorCV, CopulaRegressorCV, InputError
from designpriors.copula.cross_validated import CopulaFamilyRegressorCV, make_cv_estimator

COPULAS = ["independent", "gauss", "t"]


@pytest.mark.slow
@estimator_checks.parametrize_with_checks(
    [CopulaPoissonRegressorCV(cv=3, n_rates=20), CopulaRegressorCV(), CopulaClassifierCV(cv=3, n_rates=20)]
)
def test_scikit_learn_conventions(estimator, check, monkeypatch):
    if isinstance(estimator, CopulaClassifierCV) and "weight_equivalence" in repr(check):
        # This check's classes are separable, so the lowest rate is chosen, where rounding moves log odds by over 1e-9.
        assert_close = partial(estimator_checks.assert_allclose_dense_sparse, atol=1e-7)
        monkeypatch.setattr(estimator_checks, "assert_allclose_dense_sparse", assert_close)
    check(estimator)


@pytest.mark.parametrize("copula", COPULAS)
@pytest.mark.parametrize("marginal", ["laplace", "elastic_net", "normal"])
@pytest.mark.parametrize(("column_count", "y_scale"), [(8, 1e9), (8, 1e-9), (60, 37.0)])
def test_fit_is_invariant_to_units(copula, marginal, column_count, y_scale):
    X, y = make_correlated_data(40, column_count, 0.7, 0)
    X_scaled = (X + 5) * np.resize([1e9, 1e-9, -3, 1], column_count)
    model = CopulaRegressorCV(cv=4, n_rates=40, copula=copula, marginal=marginal)
    fit = clone(model).fit(X, y)
    scaled_fit = clone(model).fit(X_scaled, (y - 2) * y_scale)
    assert scaled_fit.predict(X_scaled) / y_scale + 2 == pytest.approx(fit.predict(X), abs=1e-6)
    assert scaled_fit.rates_ * y_scale == pytest.approx(fit.rates_)


@pytest.mark.parametrize("column_count", [6, 50])
@pytest.mark.parametrize("estimator_class", [CopulaRegressorCV, CopulaClassifierCV])
def test_integer_weights_match_repeated_rows(estimator_class, column_count):
    X, y = make_correlated_data(36, column_count, 0.6, 3, estimator_class is CopulaClassifierCV)
    weights = np.random.default_rng(3).integers(0, 4, 36)
    groups = np.arange(36) % 3
    rows = np.arange(36).repeat(weights)
    model = estimator_class(cv=LeaveOneGroupOut(), n_rates=30)
    weighted_fit = clone(model).fit(X, y, weights, groups)
    repeated_fit = clone(model).fit(X[rows], y[rows], groups=groups[rows])
    for name in ("rates_", "cv_scores_", "coef_", "intercept_", "shrinkage_"):
        assert getattr(weighted_fit, name) == pytest.approx(getattr(repeated_fit, name), rel=1e-6, abs=1e-9)


@FAIL_ON_NUMERICAL_WARNINGS
@pytest.mark.parametrize("column_count", [5, 200])
@pytest.mark.parametrize("family", OUTCOME_FAMILIES)
def test_integer_weights_match_repeated_rows_with_offset(family, column_count):
    X, y, offset = make_outcome_data(family, 45, column_count, 0.6, 1)
    weights = np.random.default_rng(1).integers(0, 4, 45)
    groups = np.arange(45) // 3 % 3
    rows = np.arange(45).repeat(weights)
    model = CV_CLASSES[family](cv=LeaveOneGroupOut(), n_rates=30)
    weighted_fit = clone(model).fit(X, y, sample_weight=weights, groups=groups, offset=offset)
    repeated_fit = clone(model).fit(X[rows], y[rows], groups=groups[rows], offset=offset[rows])
    for name in ("rates_", "cv_scores_", "coef_"):
        assert getattr(weighted_fit, name) == pytest.approx(getattr(repeated_fit, name), rel=1e-6, abs=1e-9)


def test_one_se_rule_chooses_largest_rate_within_one_standard_error():
    X, y = make_correlated_data(60, 12, 0.2, 4)
    min_fit = CopulaRegressorCV(rule="min").fit(X, y)
    one_se_fit = CopulaRegressorCV(rule="1se").fit(X, y)
    means = min_fit.cv_scores_.mean(axis=0)
    threshold = means.min() + stats.sem(min_fit.cv_scores_[:, means.argmin()])
    assert min_fit.rate_ == min_fit.rates_[means.argmin()]
    assert one_se_fit.rate_ == min_fit.rates_[means <= threshold].max()
    assert one_se_fit.rate_ > min_fit.rate_


@FAIL_ON_NUMERICAL_WARNINGS
@pytest.mark.parametrize("family", OUTCOME_FAMILIES)
def test_pickled_fit_predicts_same_values(family):
    X, y, _ = make_outcome_data(family, 90, 5, 0.5, 3)
    frame = pd.DataFrame(X, columns=list("abcde"))
    fit = CV_CLASSES[family](cv=3, screen=4, n_jobs=2).fit(frame, y)
    assert np.array_equal(pickle.loads(pickle.dumps(fit)).predict(frame), fit.predict(frame))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("copula", COPULAS)
class TestDegenerateData:
    X, y = make_correlated_data(30, 4, 0.5, 5)

    @pytest.fixture
    def model(self, copula):
        return CopulaRegressorCV(cv=3, copula=copula)

    def test_constant_response_is_predicted_exactly(self, model):
        assert model.fit(self.X, np.full(30, 0.1)).predict(self.X).tolist() == [0.1] * 30

    def test_constant_features_predict_mean(self, model):
        assert model.fit(np.ones((30, 2)), self.y).predict(self.X[:, :2]) == pytest.approx(self.y.mean())

    def test_noise_free_slopes_are_recovered(self, model):
        assert model.fit(self.X, self.X @ [1, 2, 0, -1]).coef_ == pytest.approx([1, 2, 0, -1], abs=1e-3)

    def test_slope_of_single_feature_is_recovered(self, model):
        assert model.fit(self.X[:, :1], 2 * self.X[:, 0] + self.y / 100).coef_ == pytest.approx(2, abs=0.02)

    def test_slopes_of_identical_columns_sum_to_effect(self, model):
        fit = model.fit(self.X[:, [0, 0, 0]], 3 * self.X[:, 0] + self.y / 100)
        assert fit.coef_.sum() == pytest.approx(3, abs=0.02)

    def test_noise_response_is_not_interpolated_on_wide_data(self, model):
        X, _ = make_correlated_data(30, 90, 0.5, 5)
        assert model.fit(X, np.random.default_rng(0).normal(size=30)).predict(X).std() < 0.7


@pytest.mark.parametrize(
    ("family", "expected_class"),
    [("gaussian", CopulaRegressorCV), ("binomial", CopulaClassifierCV), *CV_CLASSES.items()],
)
def test_make_cv_estimator_returns_class_of_family(family, expected_class):
    estimator = make_cv_estimator(family, copula="t")
    assert type(estimator) is expected_class
    assert estimator.copula == "t"


def test_make_cv_estimator_raises_on_unknown_family():
    with pytest.raises(InputError, match="family must be one of"):
        make_cv_estimator("cauchy")


def test_family_regressor_raises_on_non_numeric_family():
    with pytest.raises(InputError, match="numeric response; got 'binomial'"):
        CopulaFamilyRegressorCV(family="binomial").fit(*make_correlated_data(20, 2, 0, 0, logistic=True))
