"""Partial effects against the predictions and the coefficients of the same fit, and against the true functions."""

import numpy as np
import pandas as pd
import pytest
from support.comparison_data import FAST_SAMPLING

from designpriors import BayesianCopulaRegressor, InputError, copula_glm

pytestmark = pytest.mark.filterwarnings("ignore::designpriors.AccuracyWarning")

ROW_COUNT = 120


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.lognormal(size=ROW_COUNT), "z": rng.normal(size=ROW_COUNT)})
    table["arm"] = rng.choice(["a", "b", "c"], ROW_COUNT, p=[0.2, 0.5, 0.3])
    table["flag"] = rng.integers(2, size=ROW_COUNT)
    table["site"] = np.arange(ROW_COUNT) % 8
    signal = 2 * np.log(table["x"]) + table["z"] * (table["arm"] == "a") + table["flag"]
    return table.assign(y=signal + 0.1 * rng.normal(size=ROW_COUNT))


def compute_partial_dependence(fit, data, **values):
    return fit.predict(data.assign(**values)).mean() - fit.predict(data).mean()


@pytest.mark.parametrize(
    ("term", "column"),
    [("log(x)", "x"), ("bs(x, df=4)", "x"), ("poly(x, 2)", "x"), ("arm", "arm"), ("flag", "flag"), ("C(site)", "site")],
)
def test_effect_is_partial_dependence_on_input_column(data, term, column):
    fit = copula_glm(f"y ~ z + {term}", data, **FAST_SAMPLING)
    table = fit.effects(term)
    assert list(table.columns) == ["term", "value", "effect", "low", "high"]
    assert table["value"].isin(data[column]).all()
    expected = [compute_partial_dependence(fit, data, **{column: value}) for value in table["value"]]
    assert (np.abs(table["effect"] - expected) < 0.15 * (table["high"] - table["low"])).all()


@pytest.mark.parametrize(("other", "parse_value"), [("arm", str), ("flag", int), ("x", float)])
def test_interaction_includes_main_effects(data, other, parse_value):
    fit = copula_glm(f"y ~ z * {other}", data, **FAST_SAMPLING)
    table = fit.effects(f"{other}:z")
    assert table["given"].nunique() == min(data[other].nunique(), 3)
    for row in table[::7].itertuples():
        values = {"z": row.value, other: parse_value(row.given.removeprefix(f"{other} = "))}
        expected = compute_partial_dependence(fit, data, **values)
        assert row.effect == pytest.approx(expected, abs=0.15 * (row.high - row.low))


@pytest.mark.parametrize(
    "term",
    ["I(x / (1 + z**2))", "I(x > 1)", "x:log(x)", "2.5:x", "arm:C(flag)", "I(1.0 * (arm == 'a'))", "x.fillna(0)"],
)
def test_term_with_missing_inputs_and_no_intercept_has_finite_effects(data, term):
    incomplete = data.assign(x=data["x"].where(data.index % 9 > 0), arm=data["arm"].where(data.index % 11 > 0))
    table = copula_glm(f"y ~ 0 + {term}", incomplete, impute=True, **FAST_SAMPLING).effects()
    assert len(table) >= 2
    assert np.isfinite(table[["effect", "low", "high"]]).all(axis=None)


def test_linear_estimator_has_lines_through_the_means(data):
    X = data[["z", "flag"]].assign(constant=3.0)
    estimator = BayesianCopulaRegressor(**FAST_SAMPLING).fit(X, data["y"])
    table = estimator.effects()
    assert table["term"].unique().tolist() == estimator.importance().index.tolist()
    assert table.query("term == 'flag'")["value"].tolist() == [0, 1]
    slopes = table["term"].map(dict(zip(X, estimator.coef_, strict=True)))
    np.testing.assert_allclose(table["effect"], slopes * (table["value"] - table["term"].map(X.mean())), atol=0.06)


@pytest.mark.slow
def test_nonlinear_fit_recovers_curve_and_group_effects(data):
    y = data["z"] ** 2 + data["site"] / 2 + 0.1 * np.random.default_rng(1).normal(size=ROW_COUNT)
    estimator = BayesianCopulaRegressor(nonlinear=True, **FAST_SAMPLING).fit(data[["z"]], y, groups=data["site"])
    curve = estimator.effects("z").query("abs(value) < 1.5")
    np.testing.assert_allclose(curve["effect"], curve["value"] ** 2 - (data["z"] ** 2).mean(), atol=0.35)
    groups = estimator.effects("site")
    assert set(groups["term"]) == {"(1 | site)"}
    np.testing.assert_allclose(groups["effect"] - groups["effect"].mean(), (groups["value"] - 3.5) / 2, atol=0.2)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [({"terms": ["w"]}, "`terms` names 'w'"), ({"terms": []}, "`terms` is empty"), ({"level": 95}, "level")],
)
def test_invalid_argument_is_named(data, arguments, expected_message):
    with pytest.raises(InputError, match=expected_message):
        copula_glm("y ~ z", data, **FAST_SAMPLING).effects(**arguments)


def test_integer_levels_stay_exact_beside_floats(data):
    table = copula_glm("y ~ z + C(code)", data.assign(code=10**17 + data["flag"]), **FAST_SAMPLING).effects()
    assert table.query("term == 'C(code)'")["value"].tolist() == [10**17, 10**17 + 1]


def test_mode_has_no_effects(data):
    with pytest.raises(InputError, match="the fit is a mode"):
        copula_glm("y ~ z", data, estimate="mode", folds=3).effects()
