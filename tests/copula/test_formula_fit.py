import numpy as np
import pandas as pd
import pytest
from support.formula_data import simulate_patients

from designpriors import BayesianCopulaRegressor, CopulaRegressor, CopulaRegressorCV, InputError, copula_glm
from designpriors.copula.formula_fit import is_formula_estimator

DATA = simulate_patients(1000)


def test_terms_table_aggregates_columns_of_each_term():
    fit = copula_glm("level ~ x + site + C(stage) + smoker", DATA)
    terms = fit.terms()
    assert terms["columns"].tolist() == [1, 2, 2, 1]
    np.testing.assert_allclose(terms["spread"], [2, 2 * (2 / 9) ** 0.5, 0, 0], atol=0.12)
    assert terms["inclusion"]["C(stage)"] > fit.summary()["inclusion"].filter(like="stage").max()
    assert terms["inclusion"]["x"] > terms["inclusion"]["smoker"]


def test_wide_fit_prints_only_leading_terms():
    X = np.random.default_rng(0).normal(size=(60, 300))
    data = pd.DataFrame(X).add_prefix("g").assign(y=5 * X[:, 150] + X[::-1, 0])
    text = str(copula_glm("y ~ .", data))
    assert len(text.splitlines()) < 60
    assert "The 20 of 300 terms" in text
    assert "\ng150 " in text


def test_notes_mention_count_response_and_dropped_rows():
    incomplete_data = DATA[:100].assign(x=DATA["x"].where(DATA.index % 4 > 0))
    notes = " ".join(copula_glm("visits ~ x", incomplete_data).notes())
    assert 'family="poisson"' in notes
    assert "Dropped 25 of 100" in notes
    assert "impute=True" in notes


@pytest.mark.parametrize(("arguments", "message"), [({"interval": 0.9}, "no intervals"), ({"times": [1]}, "survival")])
def test_predict_of_gaussian_mode_raises_on_interval_or_times(arguments, message):
    data = simulate_patients(40, seed=1)
    fit = copula_glm("level ~ x", data, estimate="mode")
    with pytest.raises(InputError, match=message):
        fit.predict(data, **arguments)


def test_is_formula_estimator_excludes_subclasses_and_fixed_rates():
    class CustomRegressor(CopulaRegressorCV):
        pass

    assert is_formula_estimator(CopulaRegressorCV())
    assert is_formula_estimator(BayesianCopulaRegressor())
    assert not is_formula_estimator(CustomRegressor())
    assert not is_formula_estimator(CopulaRegressor())
