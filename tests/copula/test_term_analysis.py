"""Importance, partial effects and signal fractions, against closed forms and scikit-learn's partial dependence."""

import numpy as np
import pandas as pd
import pytest
from sklearn.inspection import partial_dependence

from designpriors import BayesianCopulaRegressor, copula_glm
from designpriors.copula.term_analysis import select_reference_rows


@pytest.fixture(scope="module")
def nonlinear_fit():
    """Independent uniform features, for which each part's variance is known: 4/3, 4/5 and 1."""
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(1000, 5))
    y = 2 * X[:, 0] + 3 * X[:, 1] ** 2 + 3 * X[:, 2] * X[:, 3] + 0.2 * rng.normal(size=1000)
    return BayesianCopulaRegressor(nonlinear=True, chains=2, target_se=0.2, progress=False).fit(X, y), X


@pytest.mark.slow
def test_importance_is_each_terms_total_effect(nonlinear_fit):
    importance = nonlinear_fit[0].importance().sort_index()
    assert importance["importance"].to_numpy() == pytest.approx(np.sqrt([4 / 3, 4 / 5, 1, 1, 0]), abs=0.08)
    assert ((importance["low"] < importance["importance"]) & (importance["importance"] < importance["high"])).all()


@pytest.mark.slow
def test_signal_fractions_match_the_true_variances(nonlinear_fit):
    variances = np.array([4 / 3, 4 / 5, 1])
    assert nonlinear_fit[0].signal_fractions()["fraction"].to_numpy() == pytest.approx(
        variances / variances.sum(), abs=0.06
    )


@pytest.mark.slow
def test_effect_matches_scikit_learns_partial_dependence(nonlinear_fit):
    fit, X = nonlinear_fit
    reference = partial_dependence(fit, X, [1], grid_resolution=7)
    effect = fit.analyze_terms().tabulate_effect(np.array([1]), reference["grid_values"][0][:, None], 0.95)["effect"]
    assert effect.to_numpy() == pytest.approx(reference["average"][0] - fit.predict(X).mean(), abs=0.03)


def test_linear_importance_is_the_sd_of_the_terms_contribution():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": 10 * rng.normal(size=3000), "arm": rng.choice(list("abc"), 3000, p=[0.6, 0.38, 0.02])})
    level_effects = data["arm"].map({"a": 0, "b": 1, "c": -5})
    data["y"] = -0.2 * data["x"] + level_effects + 0.1 * rng.normal(size=3000)
    importance = copula_glm("y ~ x + arm", data).importance()["importance"]
    assert importance.to_dict() == pytest.approx({"x": 0.2 * data["x"].std(), "arm": level_effects.std()}, rel=0.01)
    estimator = BayesianCopulaRegressor().fit(data[["x"]], data["y"])
    assert estimator.importance().loc["x", "importance"] == pytest.approx(
        -estimator.coef_[0] * data["x"].std(), rel=0.01
    )


@pytest.mark.parametrize("weights", [[1, 0, 3, 4], [0.1, 0, 0.3, 0.4], [1e6, 0, 3e6, 4e6]])
def test_reference_rows_follow_the_weights(weights):
    rows = select_reference_rows(np.arange(4)[:, None], np.array(weights, float), seed=0)
    assert np.bincount(rows[:, 0]) / len(rows) == pytest.approx([1 / 8, 0, 3 / 8, 1 / 2], abs=0.01)
