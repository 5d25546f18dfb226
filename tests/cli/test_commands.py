"""`designpriors run studies`: complete studies from a config file, on small generated data."""

import numpy as np
import pytest
from support.paths import ROOT
from support.study_command import (
    SPECIAL_COLUMN_NAME,
    make_study_data,
    read_study_file,
    read_study_table,
    run_designpriors,
)
from support.workflow_runner import write_yaml

from designpriors import jeffreys_glm
from designpriors.studies.config import load_default_config

pytestmark = pytest.mark.slow

DATA = make_study_data()
# Each trial counts as a row, so this study is too large for its fits to be combined into one job.
MANY_TRIALS = DATA[["x", "n", "k"]].assign(n=50 * DATA["n"], k=50 * DATA["k"])


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """The working directory of one finished run of several studies."""
    directory = tmp_path_factory.mktemp("user data")
    DATA.to_parquet(directory / "data.parquet")
    DATA.drop(columns=SPECIAL_COLUMN_NAME).to_excel(directory / "data.xlsx", index=False)
    MANY_TRIALS.to_csv(directory / "trials.csv", index=False)
    studies = {
        "fixed": {"file": "data.xlsx", "formula": "y ~ x", "split": "train"},
        "separated": {"file": "data.parquet", "formula": "ill ~ . - y - train - n - k", "splits": 3, "link": "probit"},
        "collinear": {"file": "data.parquet", "formula": "k ~ x + I(2*x)", "trials": "n", "splits": 2},
        "large": {"file": "trials.csv", "formula": "k ~ x", "trials": "n", "splits": 2, "methods": ["Ridge"]},
    }
    methods = load_default_config(ROOT)["methods"]
    for method in methods:
        if "estimator" in method:
            method["params"] |= {"chains": 1, "target_se": 0.3}
    write_yaml(directory / "studies.yaml", {"n_rates": 12, "methods": methods, "studies": studies})
    process = run_designpriors(directory, "run", "studies", "--configfile", "studies.yaml", "--cores", "2")
    assert process.returncode == 0, process.stderr
    return directory


def test_fixed_split_is_scored_on_test_rows(directory):
    training_rows = DATA[DATA["train"]]
    test_rows = DATA[~DATA["train"]]
    losses = read_study_table(directory, "fixed", "test_error").set_index("method")["loss"]
    assert losses["No predictors"] == pytest.approx(((test_rows["y"] - training_rows["y"].mean()) ** 2).mean())
    least_squares_predictions = np.polyval(np.polyfit(training_rows["x"], training_rows["y"], 1), test_rows["x"])
    least_squares_loss = ((test_rows["y"] - least_squares_predictions) ** 2).mean()
    np.testing.assert_allclose(losses.drop("No predictors"), least_squares_loss, rtol=0.3)

    differences = read_study_table(directory, "fixed", "differences")
    expected = losses[differences["method"]].to_numpy() - losses[differences["baseline"]].to_numpy()
    np.testing.assert_allclose(differences["mean"], expected, atol=1e-12)


def test_continuous_study_reports_slope_and_omits_jeffreys(directory):
    slopes = read_study_table(directory, "fixed", "coefficients").iloc[1, 1:].astype(float)
    np.testing.assert_allclose(slopes, 3, atol=0.15)
    report = read_study_file(directory, "fixed", "report.html")
    assert "Every method predicts clearly better" in report
    assert "Jeffreys" not in report


def test_binary_study_has_every_section(directory):
    expected_mode = jeffreys_glm("ill ~ .", DATA[["x", SPECIAL_COLUMN_NAME, "ill"]], link="probit").mode
    np.testing.assert_allclose(read_study_table(directory, "separated", "posterior")["mode"], expected_mode, rtol=1e-6)
    models = read_study_table(directory, "separated", "models")
    assert len(models) == 4
    assert models["probability"].sum() == pytest.approx(1)
    report = read_study_file(directory, "separated", "report.html")
    assert "The level Yes counts as success" in report
    assert "The data are separated" in report
    assert report.count("<img ") == 11
    assert report.index("<table>") < report.index("95% profile interval") < report.index("How well can it be predicted")


def test_large_study_is_fitted_in_separate_jobs(directory):
    assert not (directory / "results" / "work" / "studies" / "large" / "grouped").exists()
    expected_mode = jeffreys_glm("k ~ x", MANY_TRIALS, trials="n").mode
    np.testing.assert_allclose(read_study_table(directory, "large", "posterior")["mode"], expected_mode, rtol=1e-6)
    assert len(read_study_table(directory, "large", "models")) == 2
    assert read_study_table(directory, "large", "test_error")["method"].tolist() == ["Ridge", "No predictors"]


def test_inapplicable_section_is_explained_and_others_run(directory):
    assert "Jeffreys posterior: does not apply." in read_study_file(directory, "collinear", "report.html")
    assert "I(2 * x)" in read_study_file(directory, "collinear", "findings.txt").split("does not apply")[1]
    methods = read_study_table(directory, "collinear", "test_error")["method"].tolist()
    assert methods[5:] == ["Posterior", "Nonlinear posterior", "No predictors"]


def test_column_names_are_escaped_in_every_format(directory):
    report = read_study_file(directory, "separated", "report.html")
    assert "<b>dose" not in report
    assert "&lt;b&gt;dose" in report
    for table_name in ("coefficients", "posterior"):
        assert read_study_table(directory, "separated", table_name)["coefficient"][2] == f"'{SPECIAL_COLUMN_NAME}"
        assert r"\{x\} \$\_1" in read_study_file(directory, "separated", f"tables/{table_name}.tex")


@pytest.mark.parametrize(
    ("study", "expected_message"),
    [
        ({"file": "data.csv", "formula": "y ~ x", "trails": "n"}, "Did you mean trials?"),
        ({"file": "absent.csv", "formula": "y ~ x"}, "absent.csv: The file cannot be opened"),
        ({"file": "data.csv", "formula": "y ~ X"}, "Did you mean 'x'?"),
    ],
)
def test_invalid_study_fails_without_traceback(tmp_path, study, expected_message):
    DATA.to_csv(tmp_path / "data.csv", index=False)
    write_yaml(tmp_path / "studies.yaml", {"studies": {"invalid": study}})
    process = run_designpriors(tmp_path, "run", "studies", "--configfile", "studies.yaml", "--cores", "1")
    assert process.returncode != 0
    assert expected_message in process.stderr
    assert "Traceback" not in process.stderr
