"""`designpriors study`, through the real workflow, on small generated data."""

import io
import os
import re
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support.comparison_data import POSTERIOR
from support.study_command import make_study_data, read_study_table, run_designpriors
from support.workflow_runner import write_yaml

from designpriors.cli import main, study

pytestmark = pytest.mark.slow

DATA = make_study_data()
FAST_OPTIONS = ("--cores", "1", "--splits", "2")
RIDGE_OPTIONS = (*FAST_OPTIONS, "--methods", "Ridge")


@pytest.fixture
def directory(tmp_path, monkeypatch):
    """The current directory, which contains data.csv."""
    DATA.to_csv(tmp_path / "data.csv", index=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONSAFEPATH", "")  # `main` sets it, and the fixture restores it.
    return tmp_path


def test_study_reruns_on_changed_content_and_not_on_changed_date(tmp_path):
    data_file = tmp_path / "my data.csv"
    report_file = tmp_path / "results/studies/my_data/report.html"
    (tmp_path / "fast.yaml").write_text("n_rates: 12")
    (tmp_path / "select.py").write_text("raise SystemExit('the standard library is shadowed')")
    options = [*FAST_OPTIONS, "--methods", "Lasso", "--methods", "LGC (default)", "--configfile", "fast.yaml"]

    def estimate_slope():
        process = run_designpriors(tmp_path, "study", data_file.name, "y ~ {x * 1}", *options)
        assert process.stderr == ""
        assert process.returncode == 0
        assert process.stdout.startswith("my data.csv: 60 rows.")
        assert process.stdout.endswith("report.html\n")
        return read_study_table(tmp_path, "my_data", "coefficients")["Lasso"][1]

    DATA.to_csv(data_file, sep=";", decimal=",", index=False)
    original_slope = estimate_slope()
    original_mtime = report_file.stat().st_mtime_ns

    data_file.touch()
    estimate_slope()
    assert report_file.stat().st_mtime_ns == original_mtime

    DATA.assign(y=-DATA["y"]).to_csv(data_file, index=False)
    os.utime(data_file, (0, 0))
    assert estimate_slope() == pytest.approx(-original_slope)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["absent.csv", "y ~ x"], "absent.csv: The file cannot be opened"),
        (["data.csv", "y ~ X"], "data.csv: The formula names the column 'X'"),
        (["data.csv", "y ~ x", "--splits", "many"], "splits"),
        (["data.csv", "y ~ x", "--test-share", "25"], "test_share"),
        (["data.csv", "y ~ x", "--name", "../up"], "name consists of letters"),
        (["data.csv", "y ~ x", "--methods", "OLS"], "'OLS'"),
        (["data.csv", "y ~ x", "--link", "probit"], "'y' is fitted as a numeric response"),
        (["data.csv", "ill ~ x", "--keep", "age"], "`keep` names 'age'"),
        (["data.csv", "y ~ x", "--configfile", "absent.yaml"], "absent.yaml cannot be read"),
    ],
)
def test_invalid_input_gives_one_message_before_any_job(directory, capsys, arguments, expected_message):
    assert main(["study", *arguments]) == 2
    stderr = capsys.readouterr().err
    assert stderr.startswith("Error: ")
    assert expected_message in stderr
    assert not (directory / "results").exists()


def test_findings_are_printed_to_text_only_stream(directory, monkeypatch):
    output_directory = Path("results", "studies", "data")
    output_directory.mkdir(parents=True)
    (output_directory / "findings.txt").write_text("R² is 0.9.\n", encoding="utf-8")
    monkeypatch.setattr(study, "run_snakemake_quietly", lambda arguments: 0)
    with redirect_stdout(io.StringIO()) as stdout:
        assert main(["study", "data.csv", "y ~ x"]) == 0
    assert stdout.getvalue() == f"R² is 0.9.\n\nReport: {output_directory / 'report.html'}\n"


def test_stale_lock_error_gives_unlock_command(directory):
    lock_directory = directory / ".snakemake" / "locks"
    lock_directory.mkdir(parents=True)
    (lock_directory / "0.output.lock").write_text("results/studies/data/report.html\n")
    process = run_designpriors(directory, "study", "data.csv", "y ~ x")
    assert process.returncode == 2
    assert "`designpriors run --unlock`" in process.stderr


def test_concurrent_studies_use_separate_configs(directory):
    def run_study(predictor):
        arguments = ("data.csv", f"y ~ {predictor}", "--results-dir", predictor, *RIDGE_OPTIONS)
        return run_designpriors(directory, "study", *arguments)

    predictors = ("x", "k")
    with ThreadPoolExecutor() as pool:
        for predictor, process in zip(predictors, pool.map(run_study, predictors), strict=True):
            assert f"Predictors: {predictor}." in process.stdout, process.stderr


def test_concurrent_run_with_same_output_directory_is_rejected(directory):
    DATA.to_csv(directory / "data.csv.gz", index=False)
    with study.lock_study(Path("results", "studies", "data")):
        process = run_designpriors(directory, "study", "data.csv.gz", "y ~ x", *RIDGE_OPTIONS)
    assert process.returncode == 2
    assert "Another run is making these results" in process.stderr


def test_failed_write_gives_one_message(directory):
    limit_file_size = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (50_000, 50_000))
    process = run_designpriors(directory, "study", "data.csv", "y ~ x", *RIDGE_OPTIONS, preexec_fn=limit_file_size)
    assert process.returncode == 2
    assert re.fullmatch(r"Error: Cannot write .*File too large.*", process.stderr.strip())


def test_study_ranks_terms_and_reports_overdispersion(tmp_path):
    """The reference level has one extreme row, so that every contrast of `arm` is large although few rows differ."""
    rng = np.random.default_rng(0)
    trials = pd.DataFrame({"arm": ["a", *rng.choice(list("bcde"), 79)], "x": rng.normal(size=80), "n": 20})
    log_odds = 1.5 * trials["x"] - 4 * (trials["arm"] == "a") + rng.normal(size=80)
    trials.assign(y=rng.binomial(20, expit(log_odds))).to_csv(tmp_path / "data.csv", index=False)

    write_yaml(tmp_path / "fast.yaml", {"methods": [POSTERIOR]})
    options = ("--trials", "n", *FAST_OPTIONS, "--configfile", "fast.yaml")
    process = run_designpriors(tmp_path, "study", "data.csv", "y ~ arm + x", *options)

    findings = " ".join(process.stdout.split())
    assert findings.startswith("The trials are overdispersed"), process.stderr
    assert re.search(r"of 2 terms: x \(\+\)", findings)
    assert "show an effect of x (" in findings
    assert read_study_table(tmp_path, "data", "leading_terms")["term"].tolist() == ["x", "arm"]
    slopes = read_study_table(tmp_path, "data", "predictors")
    assert slopes["coefficient"].tolist() == ["arm[T.b]", "arm[T.c]", "arm[T.d]", "arm[T.e]", "x"]
    np.testing.assert_allclose(slopes["estimate"], read_study_table(tmp_path, "data", "coefficients")["Posterior"][1:])
