import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks
from support.copula_oracle import make_correlated_data

from designpriors import (
    AccuracyWarning,
    BayesianCopulaClassifier,
    BayesianCopulaRegressor,
    InputError,
    make_regression_data,
)
from designpriors.copula.bayesian import has_posterior_estimator, make_posterior_estimator
from designpriors.copula.sampler import base

FOR_BOTH_ESTIMATORS = pytest.mark.parametrize("estimator_class", [BayesianCopulaRegressor, BayesianCopulaClassifier])
SHORT_RUN_SETTINGS = {"max_sweeps": 400, "target_se": 0.5, "chains": 2}


def make_data(estimator_class, row_count, column_count):
    return make_correlated_data(row_count, column_count, 0.5, 0, estimator_class is BayesianCopulaClassifier)


def compute_max_deviation(fit, slopes):
    """Return the largest difference between `slopes` and the fit's, in posterior SDs."""
    return (np.abs(fit.coef_ - slopes) / fit.draws().std(axis=0)).max()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::designpriors.AccuracyWarning")
@parametrize_with_checks(
    [
        BayesianCopulaRegressor(**SHORT_RUN_SETTINGS),
        BayesianCopulaRegressor("lgc", **SHORT_RUN_SETTINGS),
        BayesianCopulaClassifier(**SHORT_RUN_SETTINGS),
    ],
    expected_failed_checks=lambda _: dict.fromkeys(
        ["check_sample_weight_equivalence_on_dense_data", "check_sample_weight_equivalence_on_sparse_data"],
        "The check shuffles the rows, and the fits then agree only within Monte Carlo error.",
    ),
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@FOR_BOTH_ESTIMATORS
def test_no_public_method_accepts_offset(estimator_class):
    for name, method in inspect.getmembers(estimator_class, inspect.isfunction):
        if not name.startswith("_"):
            assert "offset" not in inspect.signature(method).parameters, name


@FOR_BOTH_ESTIMATORS
def test_seed_determines_fit_for_any_thread_count(estimator_class):
    X, y = make_data(estimator_class, 40, 6)
    fit = estimator_class().fit(X, y)
    threaded_fit = estimator_class(n_jobs=3).fit(X, y)
    reseeded_fit = estimator_class(random_state=1).fit(X, y)
    assert np.array_equal(fit.draws(), threaded_fit.draws())
    assert np.array_equal(pickle.loads(pickle.dumps(fit)).predict(X), threaded_fit.predict(X))
    assert 0 < compute_max_deviation(fit, reseeded_fit.coef_) < 0.2


@FOR_BOTH_ESTIMATORS
@pytest.mark.parametrize("column_count", [6, 50])
def test_weighted_fit_matches_repeated_rows_in_other_units(estimator_class, column_count):
    X, y = make_data(estimator_class, 40, column_count)
    weights = np.random.default_rng(0).integers(0, 3, 40)
    column_scales = np.resize([1e9, -1e-9, 3], column_count)
    y_scale = 1e-6 if estimator_class is BayesianCopulaRegressor else 1
    weighted_fit = estimator_class(max_sweeps=20_000, target_se=0.06).fit(X, y, weights)
    X_repeated = ((X + 7) * column_scales).repeat(weights, axis=0)
    repeated_fit = clone(weighted_fit).fit(X_repeated, (y * y_scale + 1).repeat(weights))
    assert compute_max_deviation(weighted_fit, repeated_fit.coef_ * column_scales / y_scale) < 0.3


@FOR_BOTH_ESTIMATORS
def test_equal_weights_that_sum_to_one_match_unweighted_fit(estimator_class):
    X, y = make_data(estimator_class, 30, 3)
    assert np.array_equal(estimator_class().fit(X, y, np.full(30, 1 / 30)).coef_, estimator_class().fit(X, y).coef_)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_unpenalized_features_match_least_squares(fit_intercept):
    X, y = make_correlated_data(60, 3, 0.6, 1)
    X = X * [1, 100, 0.01] + 2
    fit = BayesianCopulaRegressor(penalty_factor=[0, 0, 0], fit_intercept=fit_intercept).fit(X, y)
    reference = sm.OLS(y, sm.add_constant(X, prepend=False) if fit_intercept else X).fit()
    assert fit.coef_ == pytest.approx(reference.params[:3], rel=1e-5)
    assert fit.summary()["sd"].to_numpy() == pytest.approx(reference.bse[:3], rel=0.05)
    expected_limits = reference.get_prediction().conf_int(obs=True, alpha=0.1)
    assert fit.predict_interval(X) == pytest.approx(expected_limits, abs=0.03 * np.sqrt(reference.scale))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator_class", "reference_class"), [(BayesianCopulaRegressor, sm.OLS), (BayesianCopulaClassifier, sm.Logit)]
)
def test_fit_with_unpenalized_confounder_matches_maximum_likelihood(estimator_class, reference_class):
    X, _ = make_correlated_data(2000, 4, 0.5, 0)
    y = X @ [0.6, 0.1, -0.8, 0.7] + np.random.default_rng(1).logistic(size=2000)
    if estimator_class is BayesianCopulaClassifier:
        y = (y > 0).astype(float)
    fit = estimator_class(penalty_factor=[1, 0, 1, 1]).fit(X + 3, y)
    reference = reference_class(y, sm.add_constant(X + 3)).fit()
    draws = fit.draws(4000, intercept=True)
    assert np.abs((draws.mean(axis=0) - reference.params) / reference.bse).max() < 0.7
    assert draws.std(axis=0) == pytest.approx(reference.bse, rel=0.15)
    assert fit.inclusion_[1] == 1


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    row_count=st.integers(8, 45),
    column_count=st.integers(1, 50),
    unpenalized_count=st.integers(0, 2),
    fit_intercept=st.booleans(),
    seed=st.integers(0, 99),
)
@pytest.mark.filterwarnings("ignore::designpriors.AccuracyWarning")
def test_draws_agree_with_predictive_mean_and_sd(row_count, column_count, unpenalized_count, fit_intercept, seed):
    X, y = make_correlated_data(row_count + 3, column_count, 0.7, seed)
    X_new, X_train = np.split(X + 1, [3])
    is_penalized = np.arange(column_count) >= unpenalized_count
    fit = BayesianCopulaRegressor(penalty_factor=is_penalized, fit_intercept=fit_intercept, **SHORT_RUN_SETTINGS)
    fit.fit(X_train, y[3:])
    draws = fit.draws(20_000, intercept=True)
    eta_draws = draws[:, :1] + draws[:, 1:] @ X_new.T
    noise_variance = fit.posterior_.make_predictor("identity").noise_variances.mean()

    means, sds = fit.predict(X_new, return_std=True)
    assert np.abs((eta_draws.mean(axis=0) - means) / sds).max() < 0.04
    assert np.sqrt(eta_draws.var(axis=0) + noise_variance) == pytest.approx(sds, rel=0.1)
    assert fit.predict_interval(X_new[1:2]) == pytest.approx(fit.predict_interval(X_new)[1:2])


@pytest.mark.filterwarnings("error")
class TestDegenerateData:
    X, y = make_correlated_data(30, 4, 0.5, 5)

    def test_constant_response_gives_point_intervals(self):
        fit = BayesianCopulaRegressor().fit(self.X, np.full(30, 0.1))
        assert fit.predict_interval(self.X) == pytest.approx(0.1)

    def test_constant_features_predict_mean(self):
        fit = BayesianCopulaRegressor().fit(np.ones((30, 2)), self.y)
        assert fit.predict(self.X[:, :2]) == pytest.approx(self.y.mean())

    def test_noise_free_slopes_are_recovered(self):
        fit = BayesianCopulaRegressor().fit(self.X, self.X @ [1, 2, 0, -1])
        assert fit.coef_ == pytest.approx([1, 2, 0, -1], abs=1e-3)

    def test_slopes_of_identical_columns_sum_to_effect(self):
        fit = BayesianCopulaRegressor().fit(self.X[:, [0, 0, 0]], 3 * self.X[:, 0] + self.y / 100)
        assert fit.coef_.sum() == pytest.approx(3, abs=0.02)

    def test_summary_of_constant_column_is_undefined(self):
        fit = BayesianCopulaRegressor().fit(np.insert(self.X, 1, 5, axis=1), self.y)
        np.testing.assert_equal(fit.summary().iloc[1].tolist(), [0, np.nan, np.nan, np.nan, np.nan, 0])

    def test_classifier_with_constant_feature_predicts_class_fraction(self):
        fit = BayesianCopulaClassifier().fit(np.ones((30, 1)), self.y > 1)
        assert fit.predict_proba([[1]])[0, 1] == pytest.approx(np.mean(self.y > 1), abs=0.02)


def test_cluster_of_near_duplicates_has_higher_inclusion_than_its_members():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 60))
    X[:, 1:8] = X[:, :1] * np.resize([1, -1], 7) + 0.01 * rng.normal(size=(150, 7))
    y = X[:, 0] + X[:, 20] + rng.normal(size=150)
    fit = BayesianCopulaRegressor().fit(pd.DataFrame(X).add_prefix("g"), y)
    clusters = fit.cluster_inclusion()
    duplicate_cluster = clusters[clusters["size"] > 1].iloc[0]
    assert sorted(duplicate_cluster["members"]) == [f"g{j}" for j in range(8)]
    assert duplicate_cluster["inclusion"] > fit.inclusion_[:8].max() + 0.1
    assert clusters["size"].sum() == 60
    assert clusters.loc["g20", "inclusion"] == fit.inclusion_[20] > 0.95


def test_fit_warns_if_max_sweeps_is_too_low_for_target():
    X, y = make_correlated_data(30, 60, 0.5, 2)
    with pytest.warns(AccuracyWarning, match="After 400 sweeps") as warning_records:
        fit = BayesianCopulaRegressor(target_se=0.02, max_sweeps=400).fit(X, y)
    assert warning_records[0].filename == __file__
    assert not fit.converged_


def test_fit_meets_strict_target_with_enough_sweeps():
    X, y = make_correlated_data(30, 60, 0.5, 2)
    assert BayesianCopulaRegressor(target_se=0.02, max_sweeps=100_000).fit(X, y).converged_


def test_reported_error_matches_variation_between_seeds():
    X, y = make_correlated_data(140, 60, 0.5, 2)
    X_train, X_new = np.split(X, [40])
    fits = [BayesianCopulaRegressor(random_state=seed).fit(X_train, y[:40]) for seed in range(12)]
    between_seed_variance = np.var([fit.predict(X_new) for fit in fits], axis=0, ddof=1).mean()
    posterior_variance = (fits[0].draws() @ (X_new - X_train.mean(axis=0)).T).var(axis=0).mean()
    reported_error = np.mean([fit.diagnostics_.error for fit in fits])
    assert np.sqrt(between_seed_variance / posterior_variance) == pytest.approx(reported_error, rel=0.4)


def test_repeated_rows_of_wide_data_do_not_remove_the_noise():
    X, y = make_data(BayesianCopulaRegressor, 30, 50)
    rows = np.r_[:30, :5]
    repeated_sds = BayesianCopulaRegressor().fit(X[rows], y[rows]).predict(X, return_std=True)[1]
    sds = BayesianCopulaRegressor().fit(X, y).predict(X, return_std=True)[1]
    assert repeated_sds.mean() == pytest.approx(sds.mean(), rel=0.25)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::designpriors.AccuracyWarning")
def test_interval_covers_an_isolated_effect_among_correlated_features():
    is_covered = []
    for seed in range(200):
        data = make_regression_data(n_samples=50, n_features=10, n_informative=1, correlation=0.9, random_state=seed)
        low, high = BayesianCopulaRegressor(chains=2).fit(data.X, data.y).coef_interval().T
        is_covered.extend(((low <= data.coef) & (data.coef <= high))[data.coef != 0])
    assert np.mean(is_covered) >= 0.8


def test_large_fit_returns_from_compiled_code_often_enough_to_interrupt(monkeypatch):
    sweep_counts = []
    original_advance = base.advance_chain

    def interrupt_third_call(*arguments):
        sweeps_per_draw = arguments[3]
        draw_indices = arguments[-1]
        sweep_counts.append(len(draw_indices) * sweeps_per_draw)
        if len(sweep_counts) == 3:
            raise KeyboardInterrupt
        original_advance(*arguments)

    monkeypatch.setattr(base, "advance_chain", interrupt_third_call)
    with pytest.raises(KeyboardInterrupt):
        BayesianCopulaRegressor().fit(*make_correlated_data(60, 40_000, 0, 0))
    assert max(sweep_counts) < 100


@pytest.mark.parametrize(
    ("invalid_settings", "message"),
    [
        ({"prior": "lasso"}, "prior must be one of"),
        ({"chains": 0}, "chains"),
        ({"target_se": 0}, "target_se"),
        ({"max_sweeps": 10}, "max_sweeps must be a whole number of at least 400"),
        ({"penalty_factor": [1, 2]}, "penalty_factor must be 1, or 0"),
    ],
)
def test_error_names_invalid_setting(invalid_settings, message):
    with pytest.raises(InputError, match=message):
        BayesianCopulaRegressor(**invalid_settings).fit(*make_correlated_data(20, 2, 0, 0))


@pytest.mark.parametrize(
    ("weight", "message"), [(1.5, r"whole numbers .* 1\.5 at position 0"), (1e9, "limit is 1,000,000")]
)
def test_classifier_raises_on_unsupported_weights(weight, message):
    X, y = make_correlated_data(20, 2, 0, 0, logistic=True)
    with pytest.raises(InputError, match=message):
        BayesianCopulaClassifier().fit(X, y, np.full(20, weight))


def test_classifier_raises_on_three_classes():
    X, _ = make_correlated_data(20, 2, 0, 0)
    with pytest.raises(InputError, match="3 classes"):
        BayesianCopulaClassifier().fit(X, np.arange(20) % 3)


def test_cluster_inclusion_raises_under_lgc_prior():
    fit = BayesianCopulaRegressor("lgc").fit(*make_correlated_data(20, 2, 0, 0, logistic=True))
    with pytest.raises(InputError, match="no inclusion"):
        fit.cluster_inclusion()


def test_predict_interval_raises_on_level_above_one():
    X, y = make_correlated_data(20, 2, 0, 0, logistic=True)
    fit = BayesianCopulaRegressor().fit(X, y)
    with pytest.raises(InputError, match="level"):
        fit.predict_interval(X, 90)


@pytest.mark.parametrize(
    ("family", "expected_class"), [("gaussian", BayesianCopulaRegressor), ("binomial", BayesianCopulaClassifier)]
)
def test_make_posterior_estimator_returns_class_of_family(family, expected_class):
    assert has_posterior_estimator(family)
    estimator = make_posterior_estimator(family, prior="lgc")
    assert type(estimator) is expected_class
    assert estimator.prior == "lgc"


def test_make_posterior_estimator_raises_on_unsupported_family():
    assert not has_posterior_estimator("cox")
    with pytest.raises(InputError, match="no copula posterior for family='cox'"):
        make_posterior_estimator("cox")
