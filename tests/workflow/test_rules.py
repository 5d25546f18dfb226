"""The rules' directives and the job graph, checked by dry runs."""

import re
import tomllib

import pytest
from support.paths import ROOT
from support.workflow_runner import (
    SMOKE_OPTIONS,
    copy_workflow,
    list_declared_rules,
    parse_job_counts,
    parse_jobs,
    parse_scheduled_rules,
    parse_step_commands,
    run_snakemake,
    write_yaml,
)

pytestmark = pytest.mark.slow

TARGET_RULES = {"archive", "fetch", "realdata", "simulations", "studies"}
SITE_RESOURCES = {"mem_mb": 7, "runtime": 7, "slurm_account": "site"}


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    """The jobs of every rule that runs a step, under a site's profile that has its own default resources."""
    directory = tmp_path_factory.mktemp("all rules")
    (directory / "site").mkdir()
    write_yaml(directory / "site" / "config.yaml", {"default-resources": SITE_RESOURCES})
    rows = [f"{index},{index % 2},{index % 5},1000\n" for index in range(40)]
    (directory / "data.csv").write_text("".join(["x,ill,successes,trials\n", *rows]))
    studies = {
        "small": {"file": "data.csv", "formula": "ill ~ x"},
        "large": {"file": "data.csv", "formula": "successes ~ x", "trials": "trials"},
    }
    options = ["--dry-run", "--profile", "site", "--set-resources", "tabulate_simulation:mem_mb=8000"]
    (directory / "mine.py").write_text("def score(fit, data): ...")
    simulations = {"smoke": {"metrics": {"mine": "mine.score"}}}
    config_file = write_yaml(directory / "studies.yaml", {"studies": studies, "simulations": simulations})
    output = run_snakemake(directory, "all", "realdata", "archive", "publish", *options, *SMOKE_OPTIONS, config_file)
    step_rules = list_declared_rules("**/*.smk") - TARGET_RULES
    step_jobs = [job for job in parse_jobs(output) if job["rule"] in step_rules]
    assert {job["rule"] for job in step_jobs} == step_rules
    return step_jobs


def parse_assignments(field):
    """Parse a job's "wildcards" or "resources"."""
    return dict(assignment.split("=") for assignment in field.split(", "))


def test_log_and_benchmark_are_named_by_rule_and_wildcards(jobs):
    for job in jobs:
        wildcards = parse_assignments(job["wildcards"]) if "wildcards" in job else {}
        job_name = "/".join([job["rule"], *wildcards.values()])
        assert job["log"] == f"results-smoke/logs/{job_name}.log"
        expected_benchmark = f"results-smoke/benchmarks/{job_name}.tsv" if "output" in job else None
        assert job.get("benchmark") == expected_benchmark


def test_rule_resources_override_site_defaults(jobs):
    for job in jobs:
        resources = parse_assignments(job["resources"])
        assert resources["slurm_account"] == "site"
        assert resources["mem_mb"] != str(SITE_RESOURCES["mem_mb"]), job["rule"]
        assert resources["runtime"] != str(SITE_RESOURCES["runtime"]), job["rule"]


@pytest.mark.parametrize(
    ("job_name", "memory", "minutes"),
    [
        ("generate_scenario/a", "1000", "10"),
        ("fit_scenarios/lasso_eeed3d/0-3", "1000", "30"),
        ("tabulate_simulation", "8000", "10"),
    ],
    ids=["default", "set by rule", "set by option"],
)
def test_resource_precedence(jobs, job_name, memory, minutes):
    job = next(job for job in jobs if job["log"] == f"results-smoke/logs/{job_name}.log")
    resources = parse_assignments(job["resources"])
    assert resources["mem_mb"] == memory
    assert resources["runtime"] == minutes


@pytest.mark.parametrize(
    ("study_name", "expected_rules"),
    [
        ("small", ["fit_small_study_jeffreys", "fit_small_study_priors", *["fit_study_method"] * 2]),
        ("large", [*["fit_study_method"] * 7, "fit_study_posterior", "select_study_models"]),
    ],
)
def test_only_small_study_combines_fits(jobs, study_name, expected_rules):
    rules = [job["rule"] for job in jobs if f"study_name={study_name}" in job.get("wildcards", "")]
    assert sorted(rules) == sorted(["prepare_study", *expected_rules, "report_study"])


def test_named_target_schedules_only_its_dependencies(tmp_path):
    output = run_snakemake(tmp_path, "table2", "--dry-run", *SMOKE_OPTIONS)
    assert parse_scheduled_rules(output) == {"generate_scenario", "fit_scenarios", "tabulate_simulation", "table2"}


def test_method_excluded_from_papers_changes_none_of_their_commands(tmp_path):
    kept_method = {"label": "Lasso", "copula": "independent"}
    excluded_method = {"label": "Excluded", "estimator": "sklearn.linear_model.Ridge", "exclude_from": ["papers"]}

    def list_commands(methods):
        config_file = write_yaml(tmp_path / "methods.yaml", {"methods": methods})
        output = run_snakemake(tmp_path, "papers", "--dry-run", "--printshellcmds", *SMOKE_OPTIONS, config_file)
        return sorted(parse_step_commands(output))

    expected = list_commands([kept_method])
    assert len(expected) > 30
    assert list_commands([excluded_method, kept_method]) == expected


def test_batch_size_one_gives_job_per_prior_and_resample(tmp_path):
    output = run_snakemake(tmp_path, "table5", "--dry-run", "--config", "copula={energy: {batch_size: 1}}")
    assert parse_job_counts(output)["fit_resamples"] == 7 * 200


def test_slurm_profile_batch_sizes_yield_to_config_file(tmp_path):
    config_file = write_yaml(tmp_path / "mine.yaml", {"simulations": {"a": {"replicates": 1000}}})
    own_sizes = write_yaml(tmp_path / "sizes.yaml", {"copula": {"energy": {"batch_size": 200}}})
    arguments = ("table5", "simulations", "--dry-run", "--profile", ROOT / "profiles" / "slurm")
    counts = parse_job_counts(run_snakemake(tmp_path, *arguments, "--configfile", config_file))
    assert (counts["fit_resamples"], counts["fit_simulation"]) == (7 * 4, 5)
    counts = parse_job_counts(run_snakemake(tmp_path, *arguments, "--configfile", config_file, own_sizes))
    assert counts["fit_resamples"] == 7


def test_commands_do_not_depend_on_rule_file_order(tmp_path):
    reversed_workflow = copy_workflow(tmp_path / "reversed")
    source = (ROOT / "Snakefile").read_text(encoding="utf-8")
    assert source.count('rglob("*.smk"))') == 1
    reversed_source = source.replace('rglob("*.smk"))', 'rglob("*.smk"), reverse=True)')
    (reversed_workflow / "Snakefile").write_text(reversed_source, encoding="utf-8")

    def list_commands(workflow_directory):
        arguments = ("papers", "report", "--dry-run", "--printshellcmds")
        return sorted(parse_step_commands(run_snakemake(tmp_path, *arguments, workflow_directory=workflow_directory)))

    expected = list_commands(ROOT)
    assert len(expected) > 30
    assert list_commands(reversed_workflow) == expected


def test_lint_reports_only_missing_environments(tmp_path):
    """docs/pipeline.md explains that exception."""
    output = run_snakemake(tmp_path, "--lint", *SMOKE_OPTIONS, expect_success=False)
    titles = set(re.findall(r"^ +\* (.*):$", output, re.MULTILINE))
    assert titles == {"Specify a conda environment or container for each rule."}


def test_misspelt_config_key_fails_before_any_job(tmp_path):
    output = run_snakemake(tmp_path, *SMOKE_OPTIONS, "--config", "copula={colon: {split: 5}}", expect_success=False)
    assert "copula.colon.split is not a setting. Did you mean splits?" in output
    assert "Traceback" not in output
    assert not (tmp_path / "results-smoke").exists()


def test_parsing_workflow_imports_no_fitting_or_plotting_library(tmp_path):
    output = run_snakemake(tmp_path, "--list-rules", PYTHONPROFILEIMPORTTIME=1)
    imported_modules = set(re.findall(r"^import time:.*\| +(\S+)$", output, re.MULTILINE))
    assert "designpriors.studies.config" in imported_modules
    assert not imported_modules & {"numba", "sklearn", "matplotlib", "formulaic"}


def test_minimum_snakemake_version_matches_pyproject():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["dependencies"]
    required_versions = re.findall(r"^snakemake>=([\d.]+)", "\n".join(dependencies), re.MULTILINE)
    checked_versions = re.findall(r'min_version\("(.*)"\)', (ROOT / "Snakefile").read_text(encoding="utf-8"))
    assert len(required_versions) == 1
    assert checked_versions == required_versions


def test_undocumented_workflow_attributes_are_used_in_one_file():
    paths = [ROOT / "Snakefile", *(ROOT / "workflow").rglob("*.smk")]
    pattern = re.compile(r"\bworkflow\.(?!basedir\b)\w")
    assert [path.name for path in paths if pattern.search(path.read_text(encoding="utf-8"))] == ["run_state.smk"]
