"""The outputs of a complete run of the smoke config."""

import json
import os
import re
import runpy
import signal
import subprocess
import time
from contextlib import suppress

import pandas as pd
import psutil
import pytest
from support.paths import ROOT
from support.workflow_runner import (
    build_command,
    build_environment,
    load_smoke_config,
    read_paper_outputs,
    run_snakemake,
    write_yaml,
)

from designpriors.studies.comparison.methods import select_paper_methods

pytestmark = pytest.mark.slow

TABLES = ["table1_priors", "table2_simulation", "table3_diabetes", "table4_colon", "table5_energy", "stationarity"]
FIGURES = ["1_contours_t10", "2_contours_t1", "3_contours_gauss", "4_boxplots", "5_diabetes_path"]


@pytest.fixture
def results(smoke_directory):
    return smoke_directory / "results-smoke"


def test_every_copula_output_is_written(smoke_directory, results):
    expected = {f"{stem}.{suffix}" for stem in TABLES for suffix in ("csv", "md", "tex", "json")}
    expected |= {f"figure{stem}.{suffix}" for stem in FIGURES for suffix in ("pdf", "png", "json")}
    assert {path.name for path in (results / "copula").iterdir()} == expected
    assert not (smoke_directory / "results").exists()


def test_tables_of_synthetic_data_are_labelled(results):
    labelled = {path.stem for path in results.glob("copula/*.tex") if "SYNTHETIC" in path.read_text(encoding="utf-8")}
    assert labelled == {"table4_colon", "table5_energy", "stationarity"}


def test_table_1_special_cases_agree(results):
    assert pd.read_csv(results / "copula" / "table1_priors.csv")["difference"].max() < 1e-6


def test_table_2_contains_medians_of_records(results):
    records = pd.concat(map(pd.read_csv, results.glob("work/simulation/*/*.csv")))
    table = pd.read_csv(results / "copula" / "table2_simulation.csv", index_col=["scenario", "method"]).sort_index()
    assert len(table) == 4 * len(select_paper_methods(load_smoke_config()["methods"]))
    pd.testing.assert_series_equal(table["mse"], records.groupby(["scenario", "method"])["mse"].median())


@pytest.mark.parametrize("stem", ["table2_simulation", "table3_diabetes", "table4_colon", "table5_energy"])
def test_table_includes_posterior(results, stem):
    assert "| Posterior |" in (results / "copula" / f"{stem}.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("stem", ["figure4_boxplots", "figure1_contours_t10"])
def test_figure_embeds_no_type_3_font(results, stem):
    assert b"/Type3" not in (results / "copula" / f"{stem}.pdf").read_bytes()


def test_claims_about_real_data_are_unchecked(results):
    claims = pd.read_csv(results / "claims.csv")
    assert set(claims["paper"]) == {"Copula", "Jeffreys"}
    uses_real_data = (claims["paper"] == "Copula") & claims["where"].isin(["Colon", "Energy", "Table 4", "Table 5"])
    assert set(claims.loc[uses_real_data, "verdict"]) == {"cannot be checked"}


def test_report_is_self_contained_and_starts_with_claims(results):
    report = (results / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'<h2 id="(\w+)', report) == ["claims", "copula", "jeffreys", "real", "provenance"]
    assert all(target.startswith(("data:", "#")) for target in re.findall(r'(?:src|href)="([^"]*)', report))
    assert report.count("<img") == len(list(results.glob("*/*.png")))
    assert report.count("<table") == len(list(results.glob("*/*.md"))) + 3
    assert json.loads((results / "downloads" / "colon.json").read_bytes())["sha256"] in report


@pytest.fixture
def job_graph():
    """The globals of benchmarks/job_graph.py."""
    return runpy.run_path(str(ROOT / "benchmarks" / "job_graph.py"))


def test_job_graph_script_reaches_every_job_from_report(job_graph, results):
    jobs_by_output = job_graph["read_jobs"](results)
    jobs, critical_path = job_graph["find_jobs_and_critical_path"](
        jobs_by_output, jobs_by_output["results-smoke/report.html"]
    )
    assert jobs == set(jobs_by_output.values())
    assert critical_path[0].inputs == ()


def test_job_graph_script_finds_critical_path(job_graph):
    make_job = job_graph["Job"]
    jobs_by_output = {
        "a": make_job("a", 1, ()),
        "b": make_job("b", 5, ("a",)),
        "c": make_job("c", 2, ("a",)),
        "unused": make_job("unused", 9, ()),
    }
    jobs, critical_path = job_graph["find_jobs_and_critical_path"](jobs_by_output, make_job("end", 1, ("c", "b")))
    assert job_graph["sum_job_seconds"](jobs) == 9
    assert [job.name for job in critical_path] == ["a", "b", "end"]


def halve_batch_sizes(settings):
    """Halve, in place, every `batch_size` in the nested `settings`."""
    for key, value in settings.items():
        if isinstance(value, dict):
            halve_batch_sizes(value)
        elif key == "batch_size":
            settings[key] = (value + 1) // 2


def kill_run_during_fit(directory, options):
    """Start Snakemake, and send SIGKILL to it and its descendants once a job of fit_splits is writing."""
    with subprocess.Popen(
        build_command(*options),
        cwd=directory,
        env=build_environment(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        while not any(directory.glob("results-smoke/work/splits/*/*/.*.partial-*")):
            assert process.poll() is None, "the run ended before it could be killed"
            time.sleep(0.005)
        descendants = psutil.Process(process.pid).children(recursive=True)
        for pid in [process.pid, *(descendant.pid for descendant in descendants)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def test_killed_run_with_other_cores_and_batch_sizes_resumes_to_identical_tables(results, tmp_path):
    settings = load_smoke_config()
    halve_batch_sizes(settings)
    options = ("--cores=1", "--configfile", write_yaml(tmp_path / "other.yaml", settings))
    resumed_results = tmp_path / "results-smoke"

    kill_run_during_fit(tmp_path, options)
    assert not (resumed_results / "report.html").exists()
    run_snakemake(tmp_path, "--unlock", *options)
    run_snakemake(tmp_path, *options)

    table_suffixes = (".csv", ".md", ".tex")
    assert read_paper_outputs(resumed_results, table_suffixes) == read_paper_outputs(results, table_suffixes)
    assert len(list(resumed_results.glob("work/energy/resamples/lasso*/*"))) == 2
    assert list(resumed_results.rglob(".*")) == []
