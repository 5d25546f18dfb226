"""A user's simulation study through the workflow: incremental runs, errors, Snakemake's report and the archive."""

import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from support.workflow_runner import (
    SMOKE_OPTIONS,
    build_environment,
    get_last_line,
    parse_job_counts,
    parse_scheduled_rules,
    run_snakemake,
    write_yaml,
)

pytestmark = pytest.mark.slow

MODULE = """
import numpy as np
from sklearn.linear_model import Ridge
from helpers.noise import draw_noise

def generate(n_samples, random_state, design, scale):
    rng = np.random.default_rng(random_state)
    X = rng.choice(design, n_samples, replace=False)
    return X, X[:, 0] + scale * draw_noise(rng, n_samples)

class Counting(Ridge):
    def fit(self, X, y):
        with open("fits.log", "a") as file:
            file.write("x")
        return super().fit(X, y)

def compute_mae(fit, data):
    return np.abs(data.y - fit.predictions).mean()
"""
OUTPUT_RULES = {"collect_simulation", "tabulate_simulation_metrics", "draw_simulation_metrics", "report_simulation"}


def write_config(directory, scales, **settings):
    study = {
        "generator": "mine.generate",
        "params": {"design": {"catalogue": "diabetes"}},
        "grid": {"scale": scales},
        "rows": {"train": 30, "test": 20},
        "replicates": 3,
        "metrics": {"mae": "mine.compute_mae"},
    }
    methods = [{"label": "Counting", "estimator": "mine.Counting"}]
    config = {"results_dir": "my results", "methods": methods, "simulations": {"trial": study | settings}}
    return "--cores=1", "--configfile", write_yaml(directory / "mine.yaml", config)


@pytest.fixture
def project(tmp_path):
    directory = tmp_path / "project"
    (directory / "helpers").mkdir(parents=True)
    (directory / "helpers" / "noise.py").write_text("def draw_noise(rng, count): return rng.normal(size=count)")
    (directory / "mine.py").write_text(MODULE)
    return directory


def count_fits(directory):
    return (directory / "fits.log").stat().st_size


def run_command(directory, *arguments):
    command = [sys.executable, "-c", "import sys, designpriors.cli; sys.exit(designpriors.cli.main())", *arguments]
    return subprocess.run(command, cwd=directory, env=build_environment(), capture_output=True, text=True)


def check_archive_regenerates_tables(project, options):
    (project / "private.csv").write_text("x,y\n1,2\n")
    studies = write_yaml(
        project / "private.yaml", {"studies": {"private": {"file": "private.csv", "formula": "y ~ x"}}}
    )
    assert parse_scheduled_rules(run_snakemake(project, "archive", *options, studies)) == {"write_archive", "archive"}
    reviewer = project.with_name("reviewer")
    reviewer.mkdir()
    with zipfile.ZipFile(shutil.copy(project / "my results" / "archive.zip", reviewer)) as archive:
        assert {"archive/mine.py", "archive/helpers/noise.py"} <= set(archive.namelist())
        assert f"pandas=={pd.__version__}\n" in archive.read("archive/requirements.txt").decode()
        assert b"private" not in archive.read("archive/config.yaml")

    process = run_command(reviewer, "regenerate", "archive.zip")
    assert process.returncode == 0, process.stderr
    assert "identical to the archived ones" in process.stdout
    assert not (reviewer / "archive" / "fits.log").exists()

    replicates_path = reviewer / "archive" / "outputs" / "simulations" / "trial" / "replicates.csv"
    pd.read_csv(replicates_path).assign(mae=7).to_csv(replicates_path, index=False)
    process = run_command(reviewer, "regenerate", "archive")
    assert process.returncode == 1
    assert "mae.tex" in process.stdout


def test_study_is_extended_edited_and_archived(project):
    output = run_snakemake(project, "simulations", *write_config(project, [1]))
    job_rules = {"store_simulation_designs", "fit_simulation", "score_simulation", "simulations"}
    assert parse_scheduled_rules(output) == OUTPUT_RULES | job_rules
    assert count_fits(project) == 3

    options = write_config(project, [0.5, 1], replicates=4)
    (project / "mine.py").write_text(MODULE.replace("return np.abs(", "return -np.abs("))
    run_snakemake(project, "simulations", *options)
    assert count_fits(project) == 8
    summary = pd.read_csv(project / "my results" / "simulations" / "trial" / "summary.csv")
    assert (summary.query("metric == 'mae'")["value"] < 0).tolist() == [True, True]
    assert "Nothing to be done" in run_snakemake(project, "simulations", *options)
    assert parse_job_counts(run_snakemake(project, "simulations", "-n", "--forceall", *options))["fit_simulation"] == 2

    run_snakemake(project, "simulations", "--report", "snakemake.zip", *options)
    with zipfile.ZipFile(project / "snakemake.zip") as report:
        assert {"mae.png", "mae.csv", "summary.csv"} <= {name.rpartition("/")[2] for name in report.namelist()}
    check_archive_regenerates_tables(project, options)


@pytest.mark.parametrize(
    ("settings", "message", "starts_jobs"),
    [
        ({"grid": {"scael": [1]}}, "has no parameter scael. Did you mean scale?", False),
        ({"grid": {"scale": ["wide"]}}, "The generator mine.generate failed at the grid point scale=wide", True),
    ],
)
def test_error_is_last_line(project, settings, message, starts_jobs):
    output = run_snakemake(project, "simulations", *write_config(project, [1], **settings), expect_success=False)
    assert message in get_last_line(output)
    assert (project / "my results").exists() == starts_jobs


def test_archive_of_papers_regenerates_tables(smoke_copy, tmp_path):
    options = (*SMOKE_OPTIONS, write_yaml(tmp_path / "papers.yaml", {"simulations": None}))
    run_snakemake(smoke_copy, "archive", *options)
    process = run_command(tmp_path, "regenerate", smoke_copy / "results-smoke" / "archive.zip")
    assert process.returncode == 0, process.stdout + process.stderr
    assert (tmp_path / "archive" / "outputs" / "logs" / "tabulate_colon.log").exists()
    assert not (tmp_path / "archive" / "outputs" / "logs" / "fit_splits").exists()


def test_snakemake_report_has_every_table_and_figure_with_caption(smoke_copy):
    run_snakemake(smoke_copy, "--report", "snakemake.zip", *SMOKE_OPTIONS)
    results = smoke_copy / "results-smoke"
    expected = {path.name for pattern in ("*.csv", "[cj]*/*.csv", "*/*.png") for path in results.glob(pattern)}
    with zipfile.ZipFile(smoke_copy / "snakemake.zip") as report:
        assert expected <= {name.rpartition("/")[2] for name in report.namelist()}
        page = report.read("snakemake/report.html").decode()
    assert "Misclassifications and genes kept" in page
    assert '"caption": ""' not in page


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"other.txt": ""}, "has no manifest.json"),
        ({"archive/manifest.json": '{"targets": ["-h"]}'}, "outside outputs"),
    ],
)
def test_regenerate_refuses_other_zip_files(tmp_path, files, message):
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    process = run_command(tmp_path, "regenerate", "other.zip")
    assert process.returncode == 2
    assert message in process.stderr
