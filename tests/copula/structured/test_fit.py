"""Nonlinear effects and group effects through the estimators, against scikit-learn, statsmodels and quadrature."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from designpriors import BayesianCopulaClassifier, BayesianCopulaRegressor, InputError, copula_glm, load
from designpriors.copula.sampler import inputs as sampler_inputs
from designpriors.copula.sampler.hyperparameters import make_point_mass
from designpriors.copula.structured import bases, model

pytestmark = pytest.mark.slow

QUICK = {"chains": 2, "target_se": 0.2, "progress": False}


def make_nonlinear_data(row_count, seed=0, noise_sd=0.3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 5))
    mean = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3]
    return X, mean + noise_sd * rng.normal(size=row_count), mean


def make_grouped_data(group_count=40, seed=0):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(group_count), rng.integers(2, 12, group_count))
    X = np.column_stack([rng.normal(size=len(groups)), rng.normal(size=group_count)[groups]])
    y = 3 + X @ [1, 0.5] + 1.5 * rng.normal(size=group_count)[groups] + rng.normal(size=len(groups))
    return X, y, groups


def test_gaussian_process_limit_matches_scikit_learn(monkeypatch):
    noise_variance = 0.1
    kernel_ratio = 20.0
    absent = make_point_mass(-40)
    hyperpriors = np.array(
        [make_point_mass(np.log(noise_variance)), absent, [1, 1, 0, 0, 0], absent] + [[1, 1, 0, 0, 0]] * 2, float
    )
    monkeypatch.setattr(sampler_inputs, "build_hyperpriors", lambda *_: hyperpriors)
    monkeypatch.setattr(model, "build_additive_hyperpriors", lambda *_: hyperpriors)
    monkeypatch.setattr(model, "get_component_hyperprior", lambda *_: make_point_mass(np.log(kernel_ratio)))
    monkeypatch.setattr(bases, "choose_inducing_points", lambda rows, *_: rows)
    X, y, _ = make_nonlinear_data(80)
    X_new = make_nonlinear_data(30, seed=1)[0]
    fit = BayesianCopulaRegressor(nonlinear=True, target_se=0.02, progress=False).fit(X, y)

    basis = fit.posterior_.terms.smooth.basis
    matern = Matern(1 / basis.kernel.inverse_length_scales, nu=1.5)
    kernel = ConstantKernel(1e4) + kernel_ratio * noise_variance * matern + WhiteKernel(noise_variance)
    reference = GaussianProcessRegressor(kernel, optimizer=None, normalize_y=True)
    reference.fit(basis.normal_scores.transform(X), y)
    expected_means, expected_sds = reference.predict(basis.normal_scores.transform(X_new), return_std=True)
    means, sds = fit.predict(X_new, return_std=True)
    assert (np.abs(means - expected_means) < 0.06 * expected_sds).all()
    assert sds == pytest.approx(expected_sds, rel=0.05)


def test_group_effects_match_mixed_lm():
    X, y, groups = make_grouped_data(group_count=120)
    fit = BayesianCopulaRegressor(penalty_factor=[0, 0], target_se=0.02, progress=False).fit(X, y, groups=groups)
    reference = sm.MixedLM(y, sm.add_constant(X), groups).fit()

    assert (np.abs(np.append(fit.intercept_, fit.coef_) - reference.fe_params) < 0.1 * reference.bse_fe).all()
    assert fit.summary()["sd"].to_numpy() == pytest.approx(reference.bse_fe[1:], rel=0.08)
    group_sd = np.sqrt(reference.cov_re[0, 0])
    assert fit.importance().loc["(1 | group)", "importance"] == pytest.approx(group_sd, rel=0.03)
    expected_effects = [effect.iloc[0] for effect in reference.random_effects.values()]
    assert fit.group_effects()["effect"].to_numpy() == pytest.approx(expected_effects, abs=0.06)
    assert fit.predict(X, groups=groups) == pytest.approx(reference.fittedvalues, abs=0.06)

    # A new group has the population's mean, and the variance of both levels.
    means, sds = fit.predict(X[:2], return_std=True, groups=["new", None])
    assert means == pytest.approx(reference.predict(sm.add_constant(X)[:2]), abs=0.03)
    assert sds == pytest.approx(np.sqrt(group_sd**2 + reference.scale), rel=0.04)
    assert fit.predict(X[:2]) == pytest.approx(means)


@pytest.mark.parametrize("max_low_rank_levels", [300, 5])
def test_crossed_groups_match_mixed_lm(monkeypatch, max_low_rank_levels):
    monkeypatch.setattr(model, "MAX_LOW_RANK_LEVELS", max_low_rank_levels)
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=400), "a": rng.integers(50, size=400), "b": rng.integers(40, size=400)})
    data["y"] = data["x"] + rng.normal(size=50)[data["a"]] + 0.7 * rng.normal(size=40)[data["b"]] + rng.normal(size=400)
    fit = copula_glm("y ~ x + (1 | a) + (1 | b)", data, keep="x", progress=False)
    components = {"a": "0 + C(a)", "b": "0 + C(b)"}
    reference = sm.MixedLM.from_formula("y ~ x", data, groups=np.ones(400), vc_formula=components).fit()
    sds = fit.importance().loc[["(1 | a)", "(1 | b)"], "importance"].to_numpy()
    assert sds == pytest.approx(np.sqrt(reference.vcomp), rel=0.06)
    assert fit.predict(data).to_numpy() == pytest.approx(reference.fittedvalues, abs=0.12)


def test_overdispersed_trials_match_the_log_odds_of_many_trials():
    """With 10⁹ trials a row, which could never be expanded, the log odds are observed and the model is linear."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=80), "n": 10**9})
    log_odds = 0.5 * data["x"] + 0.7 * rng.normal(size=80)
    data["y"] = rng.binomial(data["n"], special.expit(log_odds))
    fit = copula_glm("y ~ x", data, trials="n", keep="x", progress=False)
    reference = sm.OLS(log_odds, sm.add_constant(data["x"])).fit()
    assert fit.summary()["mean"].to_numpy() == pytest.approx(reference.params, abs=0.02)
    assert fit.summary()["sd"].to_numpy() == pytest.approx(reference.bse, rel=0.1)
    assert fit.importance().loc["(overdispersion)", "importance"] == pytest.approx(np.sqrt(reference.scale), rel=0.06)


def test_binary_group_variance_matches_quadrature():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 12)
    y = rng.random(720) < special.expit(-1 + 1.2 * rng.normal(size=60)[groups])
    fit = BayesianCopulaClassifier(target_se=0.02, progress=False).fit(np.zeros((720, 1)), y, groups=groups)

    nodes, node_weights = np.polynomial.hermite_e.hermegauss(60)
    intercepts, log_sds = np.meshgrid(np.linspace(-2.2, 0.3, 60), np.linspace(-0.8, 1, 60))
    probabilities = special.expit(intercepts[..., None] + np.exp(log_sds)[..., None] * nodes)
    log_posterior = sum(np.log(stats.binom.pmf(k, 12, probabilities) @ node_weights) for k in np.bincount(groups, y))
    a, b, location, _, _ = model.get_component_hyperprior(False, True)
    log_ratios = 2 * log_sds - np.log(1.213) - location
    weights = special.softmax(log_posterior + a * special.log_expit(log_ratios) + b * special.log_expit(-log_ratios))
    assert fit.intercept_[0] == pytest.approx((weights * intercepts).sum(), abs=0.025)
    assert fit.importance().loc["(1 | group)", "importance"] == pytest.approx(
        (weights * np.exp(log_sds)).sum(), abs=0.04
    )
    expected_probability = (weights * (probabilities @ node_weights)).sum() / node_weights.sum()
    assert fit.predict_proba([[0]])[0, 1] == pytest.approx(expected_probability, abs=0.006)


def test_nonlinear_regressor_learns_curves_and_interactions_with_calibrated_intervals():
    X, y, _ = make_nonlinear_data(400)
    X_new, y_new, mean_new = make_nonlinear_data(2000, seed=1)
    fit = BayesianCopulaRegressor(nonlinear=True, **QUICK).fit(X, y)
    boosting = GradientBoostingRegressor(n_estimators=300, random_state=0).fit(X, y)
    assert np.mean((fit.predict(X_new) - mean_new) ** 2) < 0.6 * np.mean((boosting.predict(X_new) - mean_new) ** 2)
    low, high = fit.predict_interval(X_new, level=0.9).T
    assert np.mean((low < y_new) & (y_new < high)) == pytest.approx(0.9, abs=0.04)


def test_nonlinear_classifier_learns_a_circle():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1300, 3))
    y = rng.random(1300) < special.expit(3 * (X[:, 0] ** 2 + X[:, 1] ** 2 - 1.4))
    fit = BayesianCopulaClassifier(nonlinear=True, **QUICK).fit(X[:300], y[:300])
    assert fit.score(X[300:], y[300:]) > 0.82


def test_nonlinear_fit_reduces_to_the_linear_fit_on_linear_data():
    """The noise has variance 1. In some data sets it looks slightly curved, so the difference is averaged."""
    squared_differences = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(800, 8))
        y = X @ np.linspace(-1, 1, 8) + rng.normal(size=800)
        linear = BayesianCopulaRegressor().fit(X[:300], y[:300])
        nonlinear = BayesianCopulaRegressor(nonlinear=True, **QUICK).fit(X[:300], y[:300])
        squared_differences.append((nonlinear.predict(X[300:]) - linear.predict(X[300:])) ** 2)
        assert nonlinear.signal_fractions().loc["linear", "fraction"] > 0.98
    assert np.mean(squared_differences) < 0.01


@pytest.mark.parametrize("estimator_class", [BayesianCopulaRegressor, BayesianCopulaClassifier])
def test_weights_count_rows_and_threads_change_nothing(estimator_class):
    X, y, _ = make_nonlinear_data(40)
    y = (y > 0).astype(int)
    groups = np.arange(40) % 5
    counts = np.arange(40) % 3
    repeated = np.repeat(np.arange(40), counts)
    weighted = estimator_class(nonlinear=True, **QUICK).fit(X, y, counts, groups=groups)
    expanded = estimator_class(nonlinear=True, n_jobs=2, **QUICK).fit(X[repeated], y[repeated], groups=groups[repeated])
    assert weighted.posterior_.slopes == pytest.approx(expanded.posterior_.slopes, rel=1e-6)


@pytest.mark.parametrize("repeated_count", [10, 150])
def test_repeated_rows_do_not_make_the_fit_interpolate_the_noise(repeated_count):
    X, y, _ = make_nonlinear_data(150, noise_sd=1)
    X_new, y_new, _ = make_nonlinear_data(1000, seed=1, noise_sd=1)
    rows = np.r_[:150, :repeated_count]
    errors = [
        np.mean(
            (BayesianCopulaRegressor(nonlinear=True, **QUICK).fit(X[selected], y[selected]).predict(X_new) - y_new) ** 2
        )
        for selected in (rows, slice(None))
    ]
    assert errors[0] < 1.05 * errors[1]


def test_nonlinear_fit_has_no_slopes_even_after_a_linear_fit():
    X, y, _ = make_nonlinear_data(40)
    fit = BayesianCopulaRegressor(**QUICK).fit(X, y).set_params(nonlinear=True).fit(X, y)
    assert not any(hasattr(fit, name) for name in ("coef_", "intercept_", "inclusion_", "coef_interval"))
    with pytest.raises(InputError, match="nonlinear=True has none"):
        fit.draws()
    assert pickle.loads(pickle.dumps(fit)).predict(X).tolist() == fit.predict(X).tolist()


@pytest.mark.filterwarnings("ignore::designpriors.AccuracyWarning")
@pytest.mark.parametrize("settings", [{}, {"prior": "lgc"}, {"fit_intercept": False}, {"penalty_factor": [0, 0, 0]}])
@pytest.mark.parametrize(
    "X",
    [
        np.ones((12, 3)),
        np.eye(3)[np.arange(12) % 3],
        np.arange(6.0).reshape(2, 3),
        np.column_stack([np.arange(12.0) * 1e-12, np.arange(12.0) ** 8, np.zeros(12)]),
    ],
    ids=["constant", "indicators", "two_rows", "extreme_units"],
)
@pytest.mark.parametrize("estimator_class", [BayesianCopulaRegressor, BayesianCopulaClassifier])
def test_degenerate_data_give_finite_results(estimator_class, X, settings):
    y = np.arange(len(X)) % 2
    for groups in (None, np.arange(len(X)) % 4):
        fit = estimator_class(nonlinear=True, chains=1, max_sweeps=400, target_se=1, **settings).fit(
            X, y, groups=groups
        )
        predict = getattr(fit, "predict_proba", fit.predict)
        assert np.isfinite(predict(X + 1)).all()
        assert np.isfinite(fit.importance()).all(axis=None)
        assert np.isfinite(fit.signal_fractions()).all(axis=None)


@pytest.mark.parametrize("noise_sd", [0, 1e-8])
def test_noise_free_line_is_interpolated(noise_sd):
    X, noise, _ = make_nonlinear_data(60)
    fit = BayesianCopulaRegressor(nonlinear=True, **QUICK).fit(X, 2 * X[:, 0] + noise_sd * noise)
    assert fit.predict(X / 2) == pytest.approx(X[:, 0], abs=1e-3)


def test_saved_model_predicts_as_the_fit_and_holds_no_row(tmp_path):
    X, y, _ = make_nonlinear_data(90)
    data = pd.DataFrame(X, columns=list("abcde")).assign(y=y, site=[f"s{index % 9}" for index in range(90)])
    fit = copula_glm("y ~ . + (1 | site)", data, nonlinear=True, **QUICK)
    fit.save(tmp_path / "model.npz")
    saved = load(tmp_path / "model.npz")
    pd.testing.assert_frame_equal(saved.predict(data, 0.9), fit.predict(data, 0.9), check_exact=True)

    basis = saved.default_predictor.terms.smooth.basis
    scaled_rows = basis.normal_scores.transform(X) * basis.kernel.inverse_length_scales
    assert np.linalg.norm(scaled_rows[:, None] - basis.kernel.inducing_points, axis=2).min() > 1e-3
    with np.load(tmp_path / "model.npz") as archive:
        assert not any(len(X) in array.shape for array in archive.values())


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["a", "b"], "X has 6 rows, but groups has 2"),
        (["a", "b", None, "a", "b", "a"], "missing value in row 2"),
        (["a"] * 6, "at least 2 groups"),
        ("site", "a label, or a row of labels"),
    ],
)
def test_invalid_groups_are_refused(groups, message):
    with pytest.raises(InputError, match=message):
        BayesianCopulaRegressor().fit(np.arange(6.0)[:, None], np.arange(6.0), groups=groups)


def test_new_groups_are_matched_by_column_name():
    X, y, groups = make_grouped_data()
    table = pd.DataFrame({"patient": groups, "site": [f"s{group % 4}" for group in groups]})
    fit = BayesianCopulaRegressor(**QUICK).fit(X, y, groups=table)
    expected = fit.predict(X, groups=table)
    assert fit.predict(X, groups=table[["site", "patient"]]).tolist() == expected.tolist()
    assert fit.predict(X, groups=table.to_numpy()).tolist() == expected.tolist()
    assert fit.predict(X, groups=table[["site"]]).tolist() == fit.predict(X, groups=table.assign(patient=-5)).tolist()
    with pytest.raises(InputError, match="grouping columns of the fit, patient, site"):
        fit.predict(X, groups=groups)
    with pytest.raises(InputError, match="fitted without groups"):
        BayesianCopulaRegressor(**QUICK).fit(X, y).predict(X, groups=groups)


def test_mode_refuses_group_terms():
    X, y, groups = make_grouped_data()
    with pytest.raises(InputError, match=r"mode has no group effects.*\(1 \| g\)"):
        copula_glm("y ~ x + (1 | g)", {"x": X[:, 0], "y": y, "g": groups}, estimate="mode")
