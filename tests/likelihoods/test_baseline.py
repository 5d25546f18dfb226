"""Survival predictions after the last follow-up time."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support.formula_data import simulate_patients
from support.paths import RELEASE_SAMPLES

from designpriors import CopulaCoxRegressor, copula_glm, load
from designpriors.cli.batch_prediction import predict_every_row
from designpriors.likelihoods.censoring import make_survival_array

DATA = simulate_patients(100)


@pytest.fixture(scope="module")
def formula_fit():
    return copula_glm("Surv(time, died) ~ x", DATA)


@pytest.fixture
def loaded_model(formula_fit, tmp_path):
    formula_fit.save(tmp_path / "model.npz")
    return load(tmp_path / "model.npz")


def test_survival_is_nan_after_last_follow_up_of_each_stratum():
    strata = (DATA["time"] < 1).to_numpy()
    y = make_survival_array(DATA["died"].to_numpy(), DATA["time"].to_numpy())
    fit = CopulaCoxRegressor().fit(DATA[["x"]], y, strata=strata)
    with pytest.warns(UserWarning, match="last follow-up time"):
        curves = fit.predict_survival_function(DATA[["x"]][:2], [0.5, 2, 2.1], strata=[True, False])
    assert np.isnan(curves).tolist() == [[False, True, True], [False, False, True]]


def test_formula_fit_and_loaded_model_warn_after_last_follow_up(formula_fit, loaded_model):
    for model in (formula_fit, loaded_model):
        with pytest.warns(UserWarning, match="survival at 100 is unknown, since the last follow-up time is 2"):
            predictions = model.predict({"x": [0]}, times=[2, 100])
        assert predictions.isna().iloc[0].tolist() == [False, True]


def test_batch_prediction_reports_reason_for_missing_survival(loaded_model):
    table = predict_every_row(loaded_model, pd.DataFrame({"x": [0, np.nan]}), pd.Series(dtype=object), None, [2, 100])
    assert table.loc[0, ["prediction", "survival_2", "survival_100"]].isna().tolist() == [False, False, True]
    assert "last follow-up time is 2" in table["reason"][0]
    assert table["reason"][1] == "no value for x"


def test_pickle_without_last_time_predicts_stored_survival():
    stored = pickle.loads((RELEASE_SAMPLES / "cox-dfe9ab0.pickle").read_bytes())
    actual = stored["estimator"].predict_survival_function(stored["X"], stored["times"])
    np.testing.assert_allclose(actual, stored["survival"], equal_nan=False)
