"""A study whose methods include estimators, against `compare` on the same data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from support.study_command import read_study_file, read_study_table
from support.workflow_runner import copy_edited_package, parse_job_counts, run_snakemake, write_yaml

from designpriors import CopulaRegressorCV, compare

pytestmark = pytest.mark.slow

METHODS = [
    {"label": "LGC", "copula": "gauss"},
    {"label": "OLS", "estimator": "sklearn.linear_model.LinearRegression", "standardize": True},
    {"label": "Trees", "estimator": "sklearn.ensemble.ExtraTreesRegressor", "params": {"n_estimators": 3}},
    {"label": "Logistic", "estimator": "sklearn.linear_model.LogisticRegression"},
    {"label": "Misspelt", "estimator": "sklearn.linear_model.Ridge", "params": {"alhpa": 1}},
]
ARGUMENTS = ("studies", "--cores=2", "--configfile", "config.yaml")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(50, 3)) * [1, 10, 100] + 5, columns=list("abc"))
    y = X["a"] + X["b"] / 10 + rng.normal(size=50)
    return X, y


@pytest.fixture(scope="module")
def directory(tmp_path_factory, data):
    """The working directory of the finished study "mixed", whose splits form two batches."""
    X, y = data
    directory = tmp_path_factory.mktemp("study")
    X.assign(y=y).to_parquet(directory / "data.parquet")
    study = {"file": "data.parquet", "formula": "y ~ .", "splits": 4, "batch_size": 3}
    write_yaml(directory / "config.yaml", {"methods": METHODS, "n_rates": 8, "seed": 5, "studies": {"mixed": study}})
    run_snakemake(directory, *ARGUMENTS)
    return directory


def test_tables_match_compare(directory, data):
    estimators = {"LGC": CopulaRegressorCV(n_rates=8), "OLS": LinearRegression(), "Trees": ExtraTreesRegressor(3)}
    expected = compare(estimators, *data, splits=4, seed=5, progress=False)
    pd.testing.assert_frame_equal(read_study_table(directory, "mixed", "differences"), expected.differences)
    errors = read_study_table(directory, "mixed", "test_error")
    pd.testing.assert_frame_equal(errors, expected.summary.drop(columns="seconds"))


def test_coefficients_are_reported_for_linear_models(directory, data):
    coefficients = read_study_table(directory, "mixed", "coefficients")
    expected = LinearRegression().fit(*data)
    assert list(coefficients.columns) == ["coefficient", "LGC", "OLS"]
    assert coefficients["OLS"].tolist() == pytest.approx([expected.intercept_, *expected.coef_])


def test_findings_name_skipped_and_failed_methods(directory):
    findings = read_study_file(directory, "mixed", "findings.txt")
    assert "Logistic is skipped, since a classifier cannot" in findings
    assert "Misspelt failed" in findings
    assert "'alhpa'" in findings


def test_solver_edit_refits_grouped_priors(directory, tmp_path):
    python_path = copy_edited_package(tmp_path, "copula/solver/newton.py")
    job_counts = parse_job_counts(run_snakemake(directory, "--dry-run", *ARGUMENTS, PYTHONPATH=python_path))
    assert job_counts["fit_small_study_priors"] == 1
    assert "prepare_study" not in job_counts


@pytest.mark.parametrize(
    ("index", "change", "expected_rule"),
    [(0, {"shrinkage": 0.5}, "fit_small_study_priors"), (1, {"standardize": False}, "fit_study_method")],
    ids=["prior", "estimator"],
)
def test_changed_method_reruns_only_its_jobs(directory, tmp_path, index, change, expected_rule):
    methods = list(METHODS)
    methods[index] = methods[index] | change
    config_file = write_yaml(tmp_path / "change.yaml", {"methods": methods})
    job_counts = parse_job_counts(run_snakemake(directory, "--dry-run", *ARGUMENTS, config_file))
    assert job_counts == {expected_rule: 1, "fit_splits": 1, "report_study": 1}
