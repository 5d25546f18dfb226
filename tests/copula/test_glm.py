import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support.formula_data import simulate_patients

from designpriors import InputError, copula_glm, jeffreys_glm, jeffreys_select

DATA = simulate_patients(1000)
NEW_DATA = simulate_patients(40, seed=1)
TERMS = "x + site + smoker"


def encode_new_features(fit):
    """Return the features of NEW_DATA as `fit.estimator` takes them."""
    design_matrix, _ = fit.design.encode_rows(NEW_DATA)
    return pd.DataFrame(design_matrix[:, 1:], columns=fit.design.features)


def test_gaussian_posterior_matches_least_squares_on_many_rows():
    fit = copula_glm(f"level ~ {TERMS}", DATA)
    reference = smf.ols(f"level ~ {TERMS}", DATA).fit()
    assert fit.estimate == "posterior"

    summary = fit.summary().loc[reference.params.index]
    assert (np.abs(summary["mean"] - reference.params) < 1.5 * reference.bse).all()
    np.testing.assert_allclose(summary["sd"], reference.bse, rtol=0.4)

    predictions = fit.predict(NEW_DATA, interval=0.9)
    expected = reference.get_prediction(NEW_DATA).summary_frame(alpha=0.1)[["mean", "obs_ci_lower", "obs_ci_upper"]]
    np.testing.assert_allclose(predictions, expected, atol=0.1)
    estimator_limits = fit.estimator.predict_interval(encode_new_features(fit))
    np.testing.assert_allclose(predictions[["low", "high"]], estimator_limits, atol=1e-9)


def test_binomial_posterior_matches_logistic_regression():
    fit = copula_glm(f"ill ~ {TERMS}", DATA)
    reference = smf.glm(f"ill ~ {TERMS}", DATA, family=sm.families.Binomial()).fit()
    expected = reference.get_prediction(NEW_DATA).summary_frame(alpha=0.1)[["mean", "mean_ci_lower", "mean_ci_upper"]]
    np.testing.assert_allclose(fit.predict(NEW_DATA, interval=0.9), expected, atol=0.05)
    estimator_probabilities = fit.estimator.predict_proba(encode_new_features(fit))[:, 1]
    np.testing.assert_allclose(fit.predict(NEW_DATA), estimator_probabilities, atol=1e-4)


@pytest.mark.parametrize(
    ("response", "family", "reference_family"),
    [
        ("visits", "poisson", sm.families.Poisson),
        ("ill", "auto", sm.families.Binomial),
        ("level", "auto", sm.families.Gaussian),
    ],
)
def test_offset_applies_to_fit_and_predictions(response, family, reference_family):
    formula = f"{response} ~ {TERMS}"
    fit = copula_glm(formula, DATA, family, offset="log_years")
    reference = smf.glm(formula, DATA, family=reference_family(), offset=DATA["log_years"]).fit()
    expected = reference.predict(NEW_DATA, offset=NEW_DATA["log_years"])
    np.testing.assert_allclose(fit.predict(NEW_DATA), expected, rtol=0.06, atol=0.08)


def test_multinomial_probabilities_match_statsmodels_in_category_order():
    fit = copula_glm(f"kind ~ {TERMS}", DATA)
    reference = smf.mnlogit(f"code ~ {TERMS}", DATA.assign(code=DATA["kind"].cat.codes)).fit(disp=False)
    probabilities = fit.predict(NEW_DATA)
    assert list(probabilities) == list(fit.summary()) == ["low", "middle", "high"]
    np.testing.assert_allclose(probabilities, reference.predict(NEW_DATA), atol=0.05)


def test_survival_fit_matches_cox_regression():
    fit = copula_glm(f"Surv(time, died) ~ {TERMS}", DATA)
    reference = smf.phreg(f"time ~ {TERMS}", DATA, status=DATA["died"], ties="efron").fit()
    np.testing.assert_allclose(fit.coefficients[reference.model.exog_names], reference.params, atol=0.08)
    expected = fit.estimator.predict_survival_function(encode_new_features(fit), [0, 0.5, 2])
    np.testing.assert_allclose(fit.predict(NEW_DATA, times=[0, 0.5, 2]), expected, atol=1e-12)
    assert "Intercept" not in str(fit)


@pytest.mark.parametrize("estimate", ["posterior", "mode"])
def test_success_counts_are_weighted_by_trials(estimate):
    table = DATA.groupby(["site", "stage", "smoker"], as_index=False)["ill"].agg(ill="sum", n="size")
    fit = copula_glm("ill ~ site", table, estimate=estimate, trials="n")
    success_fractions = DATA.groupby("site")["ill"].mean()
    np.testing.assert_allclose(fit.predict({"site": success_fractions.index}), success_fractions, atol=0.04)


def test_kept_term_is_not_shrunk():
    fit = copula_glm("level ~ site + x", DATA, estimate="mode", keep="site", rates=[1e6])
    np.testing.assert_allclose(fit.coefficients, [*smf.ols("level ~ site", DATA).fit().params, 0], atol=1e-6)
    assert fit.terms()["kept"].tolist() == [2, 0]


@pytest.mark.parametrize("estimate", ["posterior", "mode"])
def test_formula_without_intercept_predicts_zero_at_origin(estimate):
    fit = copula_glm("level ~ 0 + x", DATA, estimate=estimate)
    assert fit.predict({"x": [0.0]}).item() == 0
    assert fit.summary().index.tolist() == fit.terms().index.tolist() == ["x"]


def test_sorted_rows_are_shuffled_into_folds_by_seed():
    sorted_data = DATA.sort_values("level")[::5]
    fits = [copula_glm("level ~ x + stage", sorted_data, estimate="mode", seed=seed) for seed in (1, 1, 2)]
    errors = [fit.estimator.cv_scores_.mean(axis=0).min() for fit in fits]
    assert errors[0] == errors[1] != errors[2]
    assert errors[0] < 1.1 * smf.ols("level ~ x", sorted_data).fit().scale


class TestFormulaFunctionsOnIncompletePolarsFrame:
    data = DATA[:80].assign(x=DATA["x"].where(DATA.index % 4 > 0)).rename(columns={"smoker": "<b>"})

    @pytest.fixture(scope="class", params=[copula_glm, jeffreys_glm, jeffreys_select])
    @classmethod
    def fit(cls, request):
        return request.param("ill ~ x + `<b>`", pl.from_pandas(cls.data), impute=True)

    def test_missing_predictor_is_imputed_with_training_mean(self, fit):
        predictions = fit.predict(pl.DataFrame({"x": [None, self.data["x"].mean()], "<b>": ["no", "no"]}))
        assert predictions[0] == pytest.approx(predictions[1])
        assert "in 20 of 80 rows" in str(fit)

    def test_html_has_tables_with_escaped_names(self, fit):
        assert "<table" in fit._repr_html_()
        assert "<b>" not in fit._repr_html_()

    def test_predict_accepts_empty_frame(self, fit):
        assert len(fit.predict(self.data[:0], interval=0.9)) == 0


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("level ~ 1", {}, "no predictor"),
        ("kind ~ x", {"estimate": "posterior"}, "no copula posterior for a multinomial"),
        ("ill ~ x", {"estimate": "posterior", "offset": "log_years"}, "with an offset"),
        ("level ~ x", {"copula": "t"}, 'estimate="mode"'),
        ("level ~ x", {"colour": 1}, "not a setting.*prior"),
        ("kind ~ x", {"prior": "lgc"}, "not a setting of the mode. Its settings are"),
        ("level ~ x", {"random_state": 1}, "`seed` sets it"),
        ("level ~ x", {"keep": ["z"]}, "not a term"),
        ("level ~ x", {"seed": -1}, "seed"),
        ("I(x == x.max()) ~ site", {"estimate": "mode"}, "two rows with the event"),
    ],
)
def test_error_names_invalid_argument(formula, arguments, message):
    with pytest.raises(InputError, match=message):
        copula_glm(formula, DATA, **arguments)
