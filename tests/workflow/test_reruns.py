"""The jobs that each kind of change reruns. Code is edited in a copy of the package."""

import re

import pytest
from support.workflow_runner import (
    SMOKE_OPTIONS,
    copy_edited_package,
    list_declared_rules,
    parse_jobs,
    parse_scheduled_rules,
    prepend_python_path,
    run_snakemake,
    write_yaml,
)

pytestmark = pytest.mark.slow

COPULA_FIT_RULES = {"fit_scenarios", "fit_splits", "fit_resamples", "fit_diabetes_paths", "measure_special_cases"}
COPULA_DATA_RULES = {"download_source", "generate_scenario", "prepare_diabetes", "prepare_colon", "prepare_energy"}
JEFFREYS_RULES = list_declared_rules("jeffreys.smk")


def find_outdated_rules(directory, *arguments, **variables):
    output = run_snakemake(directory, "--dry-run", *SMOKE_OPTIONS, *arguments, **variables)
    assert "Job stats" in output or "Nothing to be done" in output
    return parse_scheduled_rules(output)


def test_comments_docstrings_cores_and_package_location_rerun_nothing(smoke_directory, tmp_path):
    def edit_comments(source):
        return "# A comment.\n" + source.replace('"""', '"""Reworded. ', 1) + "\n\n# Another.\n"

    python_path = copy_edited_package(tmp_path, "copula/solver/newton.py", edit_comments)
    assert find_outdated_rules(smoke_directory, "--cores=7", PYTHONPATH=python_path) == set()


def test_solver_edit_reruns_only_copula_fits(smoke_directory, tmp_path):
    rules = find_outdated_rules(smoke_directory, PYTHONPATH=copy_edited_package(tmp_path, "copula/solver/newton.py"))
    assert rules >= COPULA_FIT_RULES
    assert not rules & (JEFFREYS_RULES | COPULA_DATA_RULES | {"test_stationarity", "draw_contours"})


def test_sampler_edit_refits_only_posterior(smoke_directory, tmp_path):
    python_path = copy_edited_package(tmp_path, "copula/sampler/run.py")
    output = run_snakemake(smoke_directory, "--dry-run", *SMOKE_OPTIONS, PYTHONPATH=python_path)
    fit_jobs = [job for job in parse_jobs(output) if job["rule"].startswith("fit_")]
    assert len(fit_jobs) == 5
    assert all("/posterior_" in job["log"] for job in fit_jobs)
    assert {job["rule"] for job in fit_jobs} == {"fit_scenarios", "fit_splits", "fit_energy_estimator"}


def test_jeffreys_edit_reruns_no_copula_study(smoke_directory, tmp_path):
    rules = find_outdated_rules(
        smoke_directory, PYTHONPATH=copy_edited_package(tmp_path, "jeffreys/optimization/mode.py")
    )
    assert rules - JEFFREYS_RULES == {"tabulate_claims", "write_report"}


def test_module_edit_reruns_only_importing_jobs(smoke_directory, tmp_path):
    rules = find_outdated_rules(smoke_directory, PYTHONPATH=copy_edited_package(tmp_path, "copula/resampling.py"))
    assert rules == {"fit_resamples", "score_energy", "tabulate_energy", "write_report"}


def test_style_edit_redraws_figures_without_refitting(smoke_copy, tmp_path):
    python_path = copy_edited_package(
        tmp_path, "plotting/style.py", lambda source: source.replace("#d9d9d9", "#ff0000")
    )
    output = run_snakemake(smoke_copy, "--dry-run", *SMOKE_OPTIONS, PYTHONPATH=python_path)
    outdated_files = ", ".join(re.findall(r"^ +output: (.*)", output, re.MULTILINE)).split(", ")
    assert {file.rpartition(".")[2] for file in outdated_files} == {"pdf", "png", "json", "html"}

    figure = smoke_copy / "results-smoke" / "copula" / "figure4_boxplots.png"
    original_content = figure.read_bytes()
    output = run_snakemake(smoke_copy, "figure4", *SMOKE_OPTIONS, PYTHONPATH=python_path)
    assert parse_scheduled_rules(output) == {"draw_boxplots", "figure4"}
    assert figure.read_bytes() != original_content


@pytest.mark.parametrize(
    ("copula_settings", "expected_rules"),
    [
        (
            {"energy": {"folds": 4}},
            {"fit_resamples", "fit_energy_estimator", "score_energy", "tabulate_energy", "write_report"},
        ),
        ({"simulation": {"bootstrap": 60}}, {"tabulate_simulation", "write_report"}),
    ],
)
def test_config_change_reruns_only_its_study(smoke_directory, tmp_path, copula_settings, expected_rules):
    config_file = write_yaml(tmp_path / "change.yaml", {"copula": copula_settings})
    assert find_outdated_rules(smoke_directory, config_file) == expected_rules


def test_numerical_package_upgrade_reruns_fits(smoke_directory, tmp_path):
    (tmp_path / "scipy-99.0.dist-info").mkdir()
    (tmp_path / "scipy-99.0.dist-info" / "METADATA").write_text("Metadata-Version: 2.1\nName: scipy\nVersion: 99.0\n")
    rules = find_outdated_rules(smoke_directory, PYTHONPATH=prepend_python_path(tmp_path))
    assert rules >= COPULA_FIT_RULES
    assert rules & JEFFREYS_RULES
