import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support.jeffreys_data import make_binary_frame, make_quasi_separated_frame, make_two_arm_frame

from designpriors import AccuracyWarning, InputError, PaperSettings, jeffreys_glm

TWO_ARMS = make_two_arm_frame(successes=[3, 9])


@pytest.fixture
def data():
    return make_binary_frame()


@pytest.fixture
def wide_data():
    covariates = np.random.default_rng(0).normal(size=(300, 201))
    return pd.DataFrame(covariates).add_prefix("x").assign(y=np.arange(300) % 2)


def test_predictions_match_beta_posteriors():
    posteriors = stats.beta([3.5, 9.5], [7.5, 3.5])
    predictions = jeffreys_glm("y ~ arm", TWO_ARMS, trials="n").predict(TWO_ARMS.set_axis([5, 3]), interval=0.9)
    assert list(predictions.index) == [5, 3]
    np.testing.assert_allclose(predictions.T, [posteriors.mean(), *posteriors.interval(0.9)], atol=0.005)


def test_draws_follow_beta_posterior():
    intercepts = jeffreys_glm("y ~ arm", TWO_ARMS, trials="n").draws(2000)["Intercept"]
    assert stats.kstest(special.expit(intercepts), stats.beta(3.5, 7.5).cdf).pvalue > 0.001


def test_constant_offset_shifts_only_intercept(data):
    offset_data = data.assign(o=2.0)
    fit = jeffreys_glm("y ~ x", data)
    offset_fit = jeffreys_glm("y ~ x", offset_data, offset="o")
    np.testing.assert_allclose(fit.mode - offset_fit.mode, [2, 0], atol=1e-7)
    np.testing.assert_allclose(fit.predict(data), offset_fit.predict(offset_data), atol=1e-5)


def test_results_depend_on_seed_and_not_on_access_order(data):
    first_fit = jeffreys_glm("y ~ x", data)
    log_evidence = first_fit.log_evidence
    summary = first_fit.summary()

    second_fit = jeffreys_glm("y ~ x", data)
    pd.testing.assert_frame_equal(second_fit.summary(), summary)
    assert second_fit.log_evidence == log_evidence
    assert pickle.loads(pickle.dumps(first_fit)).log_evidence == log_evidence
    for seed in (1, None):
        assert jeffreys_glm("y ~ x", data, seed=seed).log_evidence != log_evidence


@pytest.mark.parametrize(
    "transform",
    [lambda x: x * 1e9, lambda x: x * 1e-9, lambda x: x + 1e9, lambda x: x.astype("float32")],
    ids=["scale_up", "scale_down", "shift", "float32"],
)
def test_predictions_and_evidence_are_invariant_to_units(data, transform):
    transformed_data = data.assign(x=transform(data["x"]))
    fit = jeffreys_glm("y ~ x + z + g", data, target_se=0.03)
    transformed_fit = jeffreys_glm("y ~ x + z + g", transformed_data, target_se=0.03)
    np.testing.assert_allclose(transformed_fit.predict(transformed_data), fit.predict(data), atol=1e-5)
    assert transformed_fit.log_evidence.value == pytest.approx(fit.log_evidence.value, abs=0.01)


def test_slope_is_invariant_to_large_shift_without_intercept_column(data):
    fit = jeffreys_glm("y ~ 0 + g + x", data)
    shifted_fit = jeffreys_glm("y ~ 0 + g + x", data.assign(x=data["x"] + 1e9))
    assert shifted_fit.mode["x"] == pytest.approx(fit.mode["x"], rel=1e-5)


@pytest.mark.parametrize(
    ("levels", "success"), [((False, True), None), (("no", "yes"), None), (("control", "case"), "case")]
)
def test_mode_is_invariant_to_response_coding(data, levels, success):
    fit = jeffreys_glm("y ~ x", data.assign(y=np.array(levels)[data["y"]]), success=success)
    pd.testing.assert_series_equal(fit.mode, jeffreys_glm("y ~ x", data).mode)
    assert f"Success is y = {levels[1]}" in str(fit)


@pytest.mark.slow
@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_complete_separation_gives_finite_posterior_and_note(data, link):
    fit = jeffreys_glm("y ~ x + z", data.assign(y=data["x"] > 0), link)
    summary = fit.summary()
    assert np.isfinite(summary.loc[:, :"hpd_high"]).all(axis=None)
    assert summary.loc["x", "hpd_low"] > 0
    assert summary[["ml", "ml_se", "ml_p"]].isna().all(axis=None)
    assert fit.diagnostics["converged"]
    assert "separated" in str(fit)
    assert fit.aic == pytest.approx(6, abs=1e-6)


def test_constant_response_gives_finite_results(data):
    fit = jeffreys_glm("y ~ x", data.assign(y=0), target_se=0.05)
    assert fit.predict(data).between(0, 0.2).all()
    assert np.isfinite(fit.log_evidence.value)


def test_incomplete_rows_are_dropped_and_reported(data):
    fit = jeffreys_glm("y ~ x", data.assign(x=data["x"].mask(data.index < 4)))
    pd.testing.assert_series_equal(fit.mode, jeffreys_glm("y ~ x", data[4:]).mode)
    assert "Dropped 4 of 60 rows" in str(fit)


def test_missed_targets_warn_and_are_flagged(data):
    fit = jeffreys_glm("y ~ x + z", data, target_se=1e-4, max_draws=1024)
    with pytest.warns(AccuracyWarning, match="max_draws"):
        log_evidence = fit.log_evidence
        summary = fit.summary()
    assert not log_evidence.converged
    assert "not met" in str(log_evidence)
    assert not summary["converged"].any()
    assert "missed its accuracy target" in str(fit)


def test_paper_sampler_uses_its_settings(data):
    fit = jeffreys_glm("y ~ x", data, sampler="paper", paper=PaperSettings(draws=5000))
    assert fit.diagnostics["draws"] == 5000
    assert fit.log_prior_constant.draws == 5000
    expected = jeffreys_glm("y ~ x", data).summary()
    assert ((fit.summary()["mean"] - expected["mean"]).abs() < 0.06 * expected["sd"]).all()


@pytest.mark.parametrize(
    ("formula", "make_column", "message"),
    [
        ("y ~ x + z + w", lambda d: d["x"], "'w' is a linear combination of 'x'\\."),
        ("y ~ x + z + w", lambda d: 2 * d["x"] - d["z"] + 5, "'w' is a linear combination of 'Intercept', 'x', 'z'"),
        ("y ~ x + z + w", lambda d: (d["x"] + d["z"]).astype("float32"), "'w' is a linear combination of .*'x', 'z'"),
        ("y ~ x + z + w", lambda d: d["x"] + 1e9, "'w' is a linear combination of 'Intercept'.*"),
        ("y ~ x + w", lambda d: 0.1, "'w' is a linear combination of 'Intercept'"),
        ("y ~ x + w", lambda d: 0.0, "'w' is zero in every row"),
        ("y ~ x + w", lambda d: [f"id{row}" for row in d.index], "'w'"),
        ("w ~ x", lambda d: d["y"] + 1, "success"),
        ("w ~ x", lambda d: d["g"], "'w'"),
    ],
)
def test_fit_raises_on_invalid_column(data, formula, make_column, message):
    with pytest.raises(InputError, match=message):
        jeffreys_glm(formula, data.assign(w=make_column))


def test_fit_raises_when_successes_exceed_trials():
    with pytest.raises(InputError, match="trials"):
        jeffreys_glm("y ~ arm", TWO_ARMS.assign(n=5), trials="n")


def test_fit_raises_on_extreme_offset(data):
    with pytest.raises(InputError, match="offset"):
        jeffreys_glm("y ~ x", data.assign(o=1e9 * data["z"]), offset="o")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("link", "log"),
        ("sampler", "gibbs"),
        ("paper", PaperSettings()),
        ("seed", -1),
        ("target_se", 0),
        ("max_draws", 5),
    ],
)
def test_fit_raises_on_invalid_setting(data, name, value):
    with pytest.raises(InputError, match=name):
        jeffreys_glm("y ~ x", data, **{name: value})


def test_fit_raises_above_coefficient_limit(wide_data):
    with pytest.raises(InputError, match="limit is 200"):
        jeffreys_glm("y ~ .", wide_data)


def test_fit_raises_with_more_columns_than_rows(wide_data):
    with pytest.raises(InputError, match="dependent"):
        jeffreys_glm("y ~ .", wide_data.iloc[:20, -31:])


def test_evidence_raises_above_its_coefficient_limit(wide_data):
    fit = jeffreys_glm("y ~ .", wide_data.iloc[:, -41:])
    with pytest.raises(InputError, match="is 40"):
        _ = fit.log_evidence


def test_predict_raises_on_unseen_level(data):
    with pytest.raises(InputError, match="'d'"):
        jeffreys_glm("y ~ g", data).predict(data.assign(g="d"))


def test_odds_ratios_raise_without_logit_link():
    fit = jeffreys_glm("y ~ x", make_quasi_separated_frame(), "probit", trials="n")
    with pytest.raises(InputError, match="need the logit link"):
        fit.odds_ratios()


@pytest.mark.parametrize(
    ("call_method", "message"),
    [
        (lambda fit, data: fit.odds_ratios(interval="wald"), "interval must be"),
        (lambda fit, data: fit.profile(95), "level"),
        (lambda fit, data: fit.predict(data, estimate="mean"), "estimate must be"),
    ],
    ids=["interval", "level", "estimate"],
)
def test_methods_raise_on_invalid_argument(call_method, message):
    data = make_quasi_separated_frame()
    fit = jeffreys_glm("y ~ x", data, trials="n")
    with pytest.raises(InputError, match=message):
        call_method(fit, data)
