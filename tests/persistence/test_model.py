"""Saving and loading fits. tests/compatibility/test_saved_models.py covers stored files and damaged copies of them."""

from functools import partial

import numpy as np
import pytest
from support.formula_data import simulate_patients

from designpriors import InputError, copula_glm, jeffreys_glm, jeffreys_select, load

PATIENTS = simulate_patients(120)
NEW_DATA = PATIENTS[::7].assign(x=lambda rows: rows["x"] / 2, **{"dose (mg)": 3.0})
TERMS = "x*smoker + log(`dose (mg)`) + site + C(stage)"


@pytest.mark.parametrize(
    ("fit_model", "formula", "predict_options"),
    [
        pytest.param(partial(copula_glm, keep="site"), f"level ~ {TERMS}", {"interval": 0.9}, id="gaussian"),
        pytest.param(partial(copula_glm, prior="lgc"), f"ill ~ {TERMS}", {"interval": 0.8}, id="binomial"),
        pytest.param(partial(copula_glm, estimate="mode"), f"ill ~ {TERMS}", {}, id="mode"),
        pytest.param(partial(copula_glm, family="poisson", offset="log_years"), f"visits ~ {TERMS}", {}, id="poisson"),
        pytest.param(partial(copula_glm, impute=True), f"kind ~ {TERMS}", {}, id="multinomial"),
        pytest.param(copula_glm, f"Surv(time, died) ~ {TERMS}", {"times": [0.1, 1]}, id="cox"),
        pytest.param(
            partial(jeffreys_glm, link="probit"), "ill ~ x + site", {"interval": 0.9, "estimate": "mode"}, id="jeffreys"
        ),
        pytest.param(jeffreys_select, "ill ~ x + site", {"interval": 0.9}, id="selection"),
    ],
)
def test_loaded_model_has_exactly_the_predictions_and_summary_of_the_fit(fit_model, formula, predict_options, tmp_path):
    path = tmp_path / "model.npz"
    fit = fit_model(formula, PATIENTS)
    fit.save(path)
    load(path).save(path)
    model = load(str(path))
    assert model.predict(NEW_DATA).equals(fit.predict(NEW_DATA))
    assert model.predict(NEW_DATA, **predict_options).equals(fit.predict(NEW_DATA, **predict_options))
    assert model.summary().equals(fit.summary())
    assert fit.summary().index[-1] in str(model)


@pytest.mark.parametrize("term", ["x.apply(lambda v: v + 1)", "I([v for v in x])", "np.i0(x)", "I(x.values)"])
def test_term_outside_the_allowlist_is_fitted_but_not_saved(term, tmp_path):
    fit = copula_glm(f"level ~ {term}", PATIENTS, estimate="mode")
    with pytest.raises(InputError, match=r"cannot be saved.*as a column"):
        fit.save(tmp_path / "model.npz")
    assert list(tmp_path.iterdir()) == []


def test_load_raises_on_an_archive_that_needs_pickle(tmp_path):
    np.savez(tmp_path / "model.npz", record=np.array([{}]))
    with pytest.raises(InputError, match="damaged, or is not a model"):
        load(tmp_path / "model.npz")


def test_load_raises_on_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="cannot be opened"):
        load(tmp_path / "model.npz")
