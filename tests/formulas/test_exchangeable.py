"""Factors under a shrinkage prior: exchangeable levels, and the contrasts that summaries report."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from formulaic import model_matrix
from hypothesis import given, settings
from hypothesis import strategies as st
from support.formula_data import simulate_patients

from designpriors import BayesianCopulaRegressor, copula_glm
from designpriors.formulas.design import build_design

PATIENTS = simulate_patients(150)
VARIABLES = [
    "x",
    "site",
    "smoker",
    "C(stage)",
    "C(stage > 1, levels=[True, False])",
    "C(kind, contr.sum)",
    "poly(x, 2)",
    "bs(log_years, df=4, include_intercept=True)",
    "C(ill, contr.helmert)",
    "C(died, [[1], [3]])",
    "country",
]
TERMS = st.lists(st.sampled_from(VARIABLES), min_size=1, max_size=3, unique=True).map(":".join)


@pytest.mark.slow
@settings(max_examples=150, deadline=None, derandomize=True)
@given(terms=st.lists(TERMS, min_size=1, max_size=4), intercept=st.sampled_from(["1", "0"]))
def test_level_columns_equal_the_contrast_columns_times_the_contrast_matrix(terms, intercept):
    formula = f"level ~ {' + '.join([intercept, *terms])}"
    data = PATIENTS.assign(country="one")
    contrast_design = build_design(formula, data)
    design = build_design(formula, data, exchangeable=True)
    assert design.reported_contrasts.names == contrast_design.names
    assert design.reported_contrasts.terms == contrast_design.terms
    np.testing.assert_allclose(contrast_design.X @ design.reported_contrasts.matrix, design.X, atol=1e-9)
    assert np.linalg.matrix_rank(design.X) == np.linalg.matrix_rank(contrast_design.X)


@pytest.mark.slow
@pytest.mark.parametrize("terms", ["site*x + smoker", "site*smoker", "0 + site + x:smoker", "x + C(site):C(stage)"])
@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("level", {}),
        ("level", {"prior": "lgc"}),
        ("ill", {}),
        ("level", {"estimate": "mode", "copula": "t"}),
        ("level", {"estimate": "mode", "copula": "independent"}),
        ("visits", {"family": "poisson"}),
        ("kind", {}),
        ("Surv(time, died)", {}),
    ],
)
def test_renaming_or_reordering_levels_changes_no_prediction(terms, response, options):
    def fit_and_predict(data):
        return copula_glm(f"{response} ~ {terms}", data, **options).predict(data)

    renamed = PATIENTS.replace(
        {"site": {"north": "z", "south": "a", "west": "m"}, "smoker": {"no": "never", "yes": "daily"}}
    )
    reordered = PATIENTS.assign(
        site=pd.Categorical(PATIENTS["site"], ["west", "north", "south"]), stage=4 - PATIENTS["stage"]
    )
    expected = fit_and_predict(PATIENTS)
    np.testing.assert_allclose(fit_and_predict(renamed), expected, rtol=1e-12)
    np.testing.assert_allclose(fit_and_predict(reordered), expected, rtol=1e-12)


@pytest.mark.parametrize("row_shift", [0, 100])
def test_outlying_reference_level_is_estimated_and_its_contrasts_are_covered(row_shift):
    arms = np.repeat(["control", *(f"drug{index:02}" for index in range(19))], 20)
    control_effect = 1.5
    y = np.where(arms == "control", control_effect, 0) + np.random.default_rng(0).normal(size=400)
    data = pd.DataFrame({"arm": arms, "y": y})
    fit = copula_glm("y ~ arm", data.iloc[np.roll(np.arange(400), row_shift)])
    contrasts = fit.summary().iloc[1:]
    assert contrasts.index[0] == "arm[T.drug00]"
    assert fit.predict({"arm": ["control"]}).item() == pytest.approx(data["y"][:20].mean(), abs=0.25)
    is_covered = (contrasts["low"] < -control_effect) & (contrasts["high"] > -control_effect)
    assert is_covered.mean() > 0.8


@pytest.mark.parametrize("estimate", ["posterior", "mode"])
def test_summary_contrasts_reproduce_the_predictions(estimate):
    fit = copula_glm("level ~ site*x + smoker*C(stage)", PATIENTS, estimate=estimate)
    X = model_matrix("site*x + smoker*C(stage)", PATIENTS)
    assert fit.coefficients.index.tolist() == X.columns.tolist()
    np.testing.assert_allclose(X @ fit.coefficients, fit.predict(PATIENTS))


def test_unpenalized_factor_has_least_squares_contrasts_and_limits():
    summary = copula_glm("level ~ site*smoker + x", PATIENTS, keep=["site", "smoker", "site:smoker", "x"]).summary()
    reference = smf.ols("level ~ site*smoker + x", PATIENTS).fit()
    np.testing.assert_allclose(summary["mean"][reference.params.index], reference.params, atol=1e-4)
    np.testing.assert_allclose(summary.loc[reference.params.index, ["low", "high"]], reference.conf_int(), atol=0.05)


@pytest.mark.parametrize("term", ["C(site, Treatment('west'))", "C(site, contrasts=contr.sum)"])
def test_explicit_contrasts_are_not_recoded(term):
    fit = copula_glm(f"level ~ {term}", PATIENTS, estimate="mode")
    np.testing.assert_array_equal(fit.design.X, model_matrix(term, PATIENTS))


def test_given_correlation_applies_to_the_contrasts():
    fit = copula_glm("level ~ site", PATIENTS, estimate="mode", correlation=np.eye(2))
    assert fit.estimator.feature_names_in_.tolist() == ["site[T.south]", "site[T.west]"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("z", "keep", "undefined_names"),
    [
        (1.0, [], ["z"]),
        ("one level", [], ["z"]),
        (2 * PATIENTS["x"], ["x"], ["z"]),
        (-2 * PATIENTS["x"], ["x", "z"], ["x", "z"]),
    ],
)
def test_constant_or_aliased_column_has_no_sign_probability(z, keep, undefined_names):
    summary = copula_glm("level ~ x + z + site", PATIENTS.assign(z=z), keep=keep).summary()
    for column in ("sd", "low", "high", "p_positive"):
        assert summary.index[summary[column].isna()].tolist() == undefined_names


def test_estimator_summary_has_no_sign_probability_for_a_constant():
    summary = BayesianCopulaRegressor().fit(PATIENTS[["x"]].assign(one=1.0), PATIENTS["level"]).summary()
    assert summary["p_positive"].isna().tolist() == [False, True]
