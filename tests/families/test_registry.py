import ast
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import GammaRegressor
from sklearn.metrics import d2_tweedie_score, mean_gamma_deviance
from support.gamma_family import Gamma

from designpriors import InputError, compare, copula_glm, copula_path, load
from designpriors._utils.source_hash import PACKAGE_DIRECTORY
from designpriors.cli.predict import predict_file
from designpriors.copula.cross_validated import make_cv_estimator
from designpriors.families import get_family, get_family_names, register_family, unregister_family


@pytest.fixture
def gamma():
    register_family(family := Gamma())
    yield family
    unregister_family(family.name)


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 3)), columns=["a", "b", "c"]).assign(exposure=rng.normal(size=200) / 3)
    return table.assign(cost=rng.gamma(4, np.exp(1 + 0.8 * table["a"] - 0.4 * table["b"] + table["exposure"]) / 4))


@pytest.mark.slow
def test_new_family_fits_saves_predicts_and_compares(gamma, table, tmp_path, capsys):
    # One test, because a family from outside the package is compiled anew in each process.
    X = table[["a", "b", "c"]]
    path = copula_path(X, table["cost"], rates=[1e-8], family="gamma", offset=table["exposure"])
    statsmodels_family = sm.families.Gamma(sm.families.links.Log())
    expected = sm.GLM(table["cost"], sm.add_constant(X), statsmodels_family, offset=table["exposure"]).fit(tol=1e-12)
    assert np.append(path.intercepts, path.coefs) == pytest.approx(expected.params.to_numpy(), abs=1e-6)

    fit = copula_glm("cost ~ a + b + c", table, family="gamma", offset="exposure")
    assert (fit.family, fit.estimate, fit.converged) == ("gamma", "mode", True)
    assert fit.summary()["mean_ratio"].to_numpy() == pytest.approx(np.exp(expected.params.to_numpy()), rel=0.1)
    predictions = fit.predict(table)
    assert predictions.to_numpy() == pytest.approx(
        np.exp(sm.add_constant(X) @ fit.coefficients.to_numpy() + table["exposure"])
    )

    fit.save(tmp_path / "model.npz")
    pd.testing.assert_series_equal(load(tmp_path / "model.npz").predict(table), predictions, check_exact=True)
    table.to_csv(tmp_path / "new.csv", index=False)
    predict_file(tmp_path / "model.npz", tmp_path / "new.csv", tmp_path / "predictions.csv")
    assert pd.read_csv(tmp_path / "predictions.csv")["prediction"].to_numpy() == pytest.approx(predictions.to_numpy())
    assert "predicts the mean of cost" in capsys.readouterr().err

    methods = {"Copula": make_cv_estimator("gamma", n_rates=20), "scikit-learn": GammaRegressor(alpha=0)}
    losses = compare(methods, X, table["cost"], splits=4, family="gamma", progress=False).summary.set_index("method")[
        "loss"
    ]
    assert losses["Copula"] == pytest.approx(losses["scikit-learn"], rel=0.05)
    assert losses["Copula"] < losses["No predictors"] / 2


def test_new_family_inherits_its_loss_null_model_and_score(gamma, table):
    y = table["cost"].to_numpy()
    predictions = np.exp(1 + 0.8 * table["a"].to_numpy())
    assert gamma.compute_losses(y, predictions, np.empty(0)).mean() == pytest.approx(
        mean_gamma_deviance(y, predictions)
    )
    assert gamma.predict_null_model(y, np.empty(0), np.zeros(len(y)), np.zeros(1)) == pytest.approx(y.mean())
    assert gamma.compute_score(y, predictions, None) == pytest.approx(d2_tweedie_score(y, predictions, power=2))


ENTRY_POINTS = {
    "copula_glm": lambda table, family: copula_glm("cost ~ a + b", table, family=family),
    "copula_path": lambda table, family: copula_path(table[["a", "b"]], table["cost"], family=family),
    "compare": lambda table, family: compare({"GLM": GammaRegressor()}, table[["a"]], table["cost"], family=family),
}


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_response_outside_the_support_raises(gamma, table, entry_point):
    table.loc[7, "cost"] = 0
    with pytest.raises(InputError, match=r"must be positive.*row 7"):
        ENTRY_POINTS[entry_point](table, "gamma")


@pytest.mark.parametrize("entry_point", ENTRY_POINTS)
def test_unknown_family_raises(table, entry_point):
    with pytest.raises(InputError, match=r"family must be one of .*'poisson'.*got 'gamma'"):
        ENTRY_POINTS[entry_point](table, "gamma")


def test_posterior_of_a_new_family_raises(gamma, table):
    with pytest.raises(InputError, match="no copula posterior"):
        copula_glm("cost ~ a", table, family="gamma", estimate="posterior")


def test_registering_a_name_twice_raises():
    with pytest.raises(InputError, match="'poisson' is already in use"):
        register_family(get_family("poisson"))


def test_families_and_saved_models_do_not_import_numba():
    code = (
        "import sys; from designpriors import load; from designpriors.families import get_family, get_family_names;"
        "load, [get_family(name).labels for name in get_family_names()]; sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_no_module_outside_families_branches_on_a_family_name():
    names = set(get_family_names())
    violations = []
    for path in PACKAGE_DIRECTORY.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Compare | ast.MatchValue):
                operands = list(ast.walk(node))
            elif isinstance(node, ast.Dict):
                operands = node.keys
            else:
                continue
            if any(isinstance(operand, ast.Constant) and operand.value in names for operand in operands):
                violations.append(f"{path.relative_to(PACKAGE_DIRECTORY)}:{node.lineno}")
    assert [violation for violation in violations if not violation.startswith("families")] == []
