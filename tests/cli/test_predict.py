"""`designpriors predict`, on models saved from Python and by a study's steps."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.formula_data import simulate_patients
from support.paths import SCHEMAS

from designpriors import cli, copula_glm, load
from designpriors.studies.comparison import fit as fitting
from designpriors.studies.comparison.dataset import load_dataset
from designpriors.studies.user import fit_jeffreys, fit_methods, prepare, saving
from designpriors.studies.user.settings import apply_study_defaults, compute_file_checksum

TRAINING_DATA = simulate_patients(150)
NEW_DATA = TRAINING_DATA[:8].reset_index(drop=True)
INCOMPLETE_DATA = TRAINING_DATA.assign(x=TRAINING_DATA["x"].where(TRAINING_DATA.index % 3 > 0))
COPULA_METHOD = {"label": "LGC", "copula": "gauss"}
EXTERNAL_METHOD = {"label": "Logistic", "estimator": "sklearn.linear_model.LogisticRegression"}


@pytest.fixture(scope="module")
def fit():
    return copula_glm("level ~ x + log(`dose (mg)`) + site + C(stage) + smoker", TRAINING_DATA)


@pytest.fixture
def run_predict(tmp_path, monkeypatch, capsys):
    """A function that runs the command in `tmp_path`, and returns its output table or else its error message.

    Its `model` is a path or a fit to save, and its `new_data` is a path or a table to write as CSV.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONSAFEPATH", "1")  # The command sets this variable, and monkeypatch restores it.

    def run_predict(model, new_data, *options):
        if not isinstance(model, str):
            model.save("model.npz")
            model = "model.npz"
        if not isinstance(new_data, str):
            new_data.to_csv("new.csv", index=False)
            new_data = "new.csv"
        if cli.main(["predict", model, new_data, "--output", "out.csv", *options]) != 0:
            return capsys.readouterr().err
        text_dtypes = dict.fromkeys(["id", "reason", "far_outside", "imputed"], str)
        return pd.read_csv("out.csv", dtype=text_dtypes).fillna(dict.fromkeys(text_dtypes, ""))

    return run_predict


def run_study_steps(formula, data=TRAINING_DATA, methods=(COPULA_METHOD,), csv_options=None, **settings):
    """Run a study in the current directory up to its saved models, and return their index."""
    data.to_csv("train.csv", index=False, **(csv_options or {}))
    study = apply_study_defaults({"file": "train.csv", "formula": formula, "splits": 2, **settings}, SCHEMAS)
    prepared_path = Path("design.pickle")
    dataset_path = Path("data.npz")
    plan_path = Path("plan.json")
    source = {"study": study, "seed": 1, "sha256": compute_file_checksum(study)}
    prepare.prepare_study(source=source, plan=plan_path, dataset=dataset_path, prepared=prepared_path)

    protocol = {"seed": 1, "folds": 3, "n_rates": 10, "record_details": True}
    fit_paths = [Path(f"{method['label']}.npz") for method in methods]
    for method, fit_path in zip(methods, fit_paths, strict=True):
        fit_methods.fit_method(
            prepared=prepared_path, dataset=dataset_path, fits=fit_path, batch="0-1", method=method, protocol=protocol
        )
    input_paths = {"method_fits": fit_paths, "dataset": dataset_path, "plan": plan_path}
    has_binary_response = formula.startswith("ill")
    if has_binary_response:
        selection_path = Path("selection.npz")
        fit_jeffreys.select_models(prepared=prepared_path, result=selection_path, study=study, seed=1, threads=1)
        input_paths["selection"] = selection_path
    saving.save_models(methods=list(methods), models=Path("models"), **input_paths)
    return json.loads(Path("models", "index.json").read_bytes())


def assert_intervals_equal(actual, expected):
    np.testing.assert_allclose(actual[["prediction", "low", "high"]], expected, rtol=1e-9)


@pytest.mark.parametrize("file_name", ["new.txt", "new.xlsx", "new.parquet"])
def test_other_format_and_spelling_give_the_same_predictions(run_predict, fit, file_name):
    table = NEW_DATA.drop(columns="level").iloc[:, ::-1].assign(id=[f"00{index}" for index in range(8)])
    table = table.assign(smoker=table["smoker"] == "yes", site=table["site"].str.upper(), stage=table["stage"] * 1.0)
    table = table.rename(columns={"stage": "STAGE", "dose (mg)": "Dose_(mg)"})
    if file_name == "new.txt":
        Path(file_name).write_text("Patients\n\n" + table.to_csv(index=False, sep=";", decimal=","), "utf-8-sig")
    elif file_name == "new.xlsx":
        table.to_excel(file_name, index=False)
    else:
        table.to_parquet(file_name)
    actual = run_predict(fit, file_name)
    assert_intervals_equal(actual, fit.predict(NEW_DATA, interval=0.9))
    assert actual["id"].tolist() == table["id"].tolist()
    assert actual["row"].tolist() == list(range(1, 9))


def test_invalid_and_extreme_rows_stay_in_order_and_are_flagged(run_predict, fit):
    table = NEW_DATA.astype({"stage": object}).assign(reason="=1+1")
    table.loc[1, "x"] = np.nan
    table.loc[2, "site"] = "east"
    table.loc[3, "stage"] = "2b"
    table.loc[4, "dose (mg)"] = 0
    table.loc[5, "x"] = 9
    table.loc[6, "x"] = np.inf
    actual = run_predict(fit, table, "--interval", "0.5")
    assert actual["reason"].tolist() == [
        "",
        "no value for x",
        "site has the unseen level east",
        "stage has the unseen level 2b",
        "log(`dose (mg)`) is not a finite number",
        "",
        "x is not a finite number",
        "",
    ]
    assert actual["far_outside"].tolist() == [""] * 5 + ["x", "", ""]
    assert actual["prediction"].isna().equals(actual["reason"] != "")
    valid_rows = [0, 5, 7]
    assert_intervals_equal(actual.loc[valid_rows], fit.predict(table.loc[valid_rows], interval=0.5))
    assert set(actual["input_reason"]) == {"'=1+1"}


def test_unseen_level_is_averaged_on_request_and_flagged(run_predict, fit):
    table = NEW_DATA.assign(site=["east", *NEW_DATA["site"][1:]])
    actual = run_predict(fit, table, "--unseen-levels", "average")
    assert_intervals_equal(actual, fit.predict(table, interval=0.9, unseen_levels="average"))
    assert actual["averaged"].fillna("").tolist() == ["site"] + [""] * 7


@pytest.mark.slow
@pytest.mark.parametrize("unbuffered", ["1", ""])
def test_failed_write_to_standard_output_gives_one_message(fit, tmp_path, unbuffered):
    fit.save(tmp_path / "model.npz")
    TRAINING_DATA.to_csv(tmp_path / "new.csv", index=False)
    code = (
        "import resource, sys, designpriors.cli as cli; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)); "
        "sys.exit(cli.main())"
    )
    with (tmp_path / "output.csv").open("w") as output:
        process = subprocess.run(
            [sys.executable, "-B", "-c", code, "predict", "model.npz", "new.csv"],
            cwd=tmp_path,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            stdout=output,
            stderr=subprocess.PIPE,
            text=True,
        )
    assert (process.returncode, process.stderr) == (2, "Error: Cannot write to standard output: File too large.\n")


def test_file_without_valid_rows_gives_only_reasons(run_predict, fit):
    assert set(run_predict(fit, NEW_DATA.assign(x=np.nan))["reason"]) == {"no value for x"}


def test_row_beyond_spline_knots_gets_a_reason(run_predict):
    spline_fit = copula_glm("level ~ bs(x, df=4)", TRAINING_DATA, estimate="mode")
    actual = run_predict(spline_fit, pd.DataFrame({"x": [0.1, 50, 0.2, -50]}))
    assert actual["reason"].str.contains("not defined").tolist() == [False, True, False, True]
    np.testing.assert_allclose(actual["prediction"][::2], spline_fit.predict({"x": [0.1, 0.2]}))


def test_levels_with_equal_numeric_values_stay_distinct(run_predict):
    codes = TRAINING_DATA["site"].map({"north": "1.1", "south": "1.10", "west": "07"})
    factor_fit = copula_glm("level ~ C(code)", TRAINING_DATA.assign(code=codes), estimate="mode")
    actual = run_predict(factor_fit, pd.DataFrame({"code": ["1.10", "1.1", "7", "1.100"]}))
    np.testing.assert_allclose(actual["prediction"], [*factor_fit.predict({"code": ["1.10", "1.1", "07"]}), np.nan])


def test_multiclass_prediction_is_the_most_probable_class(run_predict):
    multiclass_fit = copula_glm("kind ~ x", TRAINING_DATA)
    expected = multiclass_fit.predict(NEW_DATA).idxmax(axis=1)
    assert run_predict(multiclass_fit, NEW_DATA)["prediction"].tolist() == expected.tolist()


def test_survival_model_gives_probabilities_and_median_times(run_predict):
    cox_fit = copula_glm("Surv(time, died) ~ x", TRAINING_DATA)
    actual = run_predict(cox_fit, NEW_DATA, "--times", "0.5")
    np.testing.assert_allclose(actual["survival_0.5"], cox_fit.predict(NEW_DATA, times=0.5)[0.5])
    curves = cox_fit.predict(NEW_DATA, times=cox_fit.estimator.event_times_)
    expected_medians = (curves <= 0.5).idxmax(axis=1).where(curves.min(axis=1) <= 0.5)
    np.testing.assert_allclose(actual["median_time"], expected_medians)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (NEW_DATA.rename(columns={"site": "sites"}), [], "column 'site'.*Did you mean 'sites'"),
        (NEW_DATA.rename(columns={"site": "Site"}).assign(SITE="west"), [], "column 'site'"),
        (NEW_DATA.drop(columns=["x", "site"]), [], "needs the columns 'x', 'site'"),
        (NEW_DATA.assign(x=["?", *range(7)]), [], r"row 2 has '\?'"),
        (NEW_DATA, ["--method", "LGC"], "is one model"),
        (NEW_DATA, ["--interval", "90"], "level"),
        (NEW_DATA, ["--times", "1"], "survival"),
        (NEW_DATA, ["--header-row", "top"], "header_row"),
        (NEW_DATA, ["--output", "new.csv"], "which is an input"),
        (NEW_DATA, ["--output", "out.xlsx"], "CSV"),
        (NEW_DATA, ["--output", "nowhere/out.csv"], "Cannot write"),
    ],
)
def test_invalid_input_gives_an_error_and_no_output(run_predict, fit, table, options, message):
    assert re.search(message, run_predict(fit, table, *options))
    assert sorted(path.name for path in Path().iterdir()) == ["model.npz", "new.csv"]


def test_method_option_selects_among_saved_study_models(run_predict):
    methods = (EXTERNAL_METHOD, COPULA_METHOD)
    index = run_study_steps("ill ~ x + site", methods=methods, model_prior="beta-binomial", search="sample")
    assert index["default"] == "LGC"
    assert list(index["files"]) == ["LGC", "Jeffreys averaged"]
    assert list(index["unsaved"]) == ["Logistic"]
    averaged_model = load(Path("models", index["files"]["Jeffreys averaged"]))
    assert "Every number of terms" in str(averaged_model)
    assert "A search scored" in str(averaged_model)

    actual = run_predict(".", NEW_DATA, "--method", "Jeffreys averaged")
    assert_intervals_equal(actual, averaged_model.predict(NEW_DATA, interval=0.9))
    np.testing.assert_allclose(run_predict(".", NEW_DATA)["prediction"], averaged_model.predict(NEW_DATA), atol=0.2)
    assert "did not save Logistic" in run_predict(".", NEW_DATA, "--method", "Logistic")
    assert "Its models are 'LGC'" in run_predict(".", NEW_DATA, "--method", "Lasso")


def test_study_with_unsavable_formula_finishes_and_reports_the_term(run_predict):
    assert run_study_steps("level ~ x.apply(lambda v: 2 * v)")["default"] is None
    assert "saved no model. The model cannot be saved, since the term 'x.apply" in run_predict(".", NEW_DATA)


def test_training_settings_apply_only_where_the_new_file_needs_them(run_predict):
    data = TRAINING_DATA.assign(site=TRAINING_DATA["site"].replace("west", "wést"))
    csv_options = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
    index = run_study_steps(
        "level ~ x + site", data, csv_options=csv_options, decimal=",", encoding="cp1252", missing=[-999]
    )
    table = pd.DataFrame({"x": [1.234, -999], "site": "wést"})
    expected = [load(Path("models", index["files"]["LGC"])).predict(table)[0], np.nan]
    np.testing.assert_allclose(run_predict(".", table)["prediction"], expected)
    table.to_csv("training_dialect.csv", index=False, **csv_options)
    np.testing.assert_allclose(run_predict(".", "training_dialect.csv")["prediction"], expected)


def test_study_with_missing_values_suggests_imputation(tmp_path):
    INCOMPLETE_DATA.to_csv(tmp_path / "train.csv", index=False)
    study = apply_study_defaults({"file": str(tmp_path / "train.csv"), "formula": "level ~ x"}, SCHEMAS)
    assert "--impute" in prepare.validate_study(study, 1).plan["notes"][-1]


def test_study_imputes_training_mean_of_each_split_and_saves_overall_mean(run_predict, monkeypatch):
    imputed_values = []
    tune_and_fit = fitting.tune_and_fit

    def record_imputed_value(data, *arguments):
        imputed_values.append(data.X[0, 0])
        return tune_and_fit(data, *arguments)

    monkeypatch.setattr(fitting, "tune_and_fit", record_imputed_value)
    run_study_steps("level ~ x", INCOMPLETE_DATA, impute=True)
    assert json.loads(Path("plan.json").read_bytes())["dropped_row_count"] == 0
    x = INCOMPLETE_DATA["x"]
    training_rows_by_split = [load_dataset(Path("data.npz")).split(split_index)[0] for split_index in range(2)]
    np.testing.assert_allclose(imputed_values, [x[rows].mean() for rows in training_rows_by_split])

    actual = run_predict(".", pd.DataFrame({"id": ["a", "b"], "x": [np.nan, x.mean()]}))
    assert actual["prediction"][0] == pytest.approx(actual["prediction"][1])
    assert actual["imputed"].tolist() == ["x", ""]


@pytest.mark.slow
def test_predict_imports_no_workflow_or_compiler(fit, tmp_path):
    fit.save(tmp_path / "model.npz")
    NEW_DATA.to_csv(tmp_path / "new.csv", index=False)
    code = "import sys, designpriors.cli as cli; cli.main(); print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", code, "predict", "model.npz", "new.csv"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert len(process.stdout.splitlines()) == 9
    assert not {"snakemake", "numba", "sklearn", "formulaic", "matplotlib"} & set(process.stderr.split())
