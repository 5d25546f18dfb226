"""Runs whose downloads fail, and the published snapshot. Every URL is on the loopback interface."""

import hashlib
import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pytest
from support.loopback_server import BLOCK_PAGE, find_closed_port, serve_files
from support.workflow_runner import (
    SMOKE_OPTIONS,
    copy_workflow,
    get_last_line,
    load_smoke_config,
    read_paper_outputs,
    run_snakemake,
    write_yaml,
)

pytestmark = pytest.mark.slow


@dataclass
class Project:
    """A finished smoke run, with a copy of the workflow that downloads the synthetic `files` from `port`."""

    directory: Path
    workflow_directory: Path
    config: dict
    files: dict[str, bytes]
    port: int

    @property
    def results(self):
        return self.directory / "results-smoke"

    @property
    def published(self):
        return self.directory / "results" / "published"

    def run(self, *arguments, **options):
        return run_snakemake(
            self.directory, *arguments, "--cores=2", workflow_directory=self.workflow_directory, **options
        )

    def get_error_message(self, *arguments):
        return get_last_line(self.run(*arguments, expect_success=False))

    def read_report(self):
        return (self.results / "report.html").read_text(encoding="utf-8")

    def write_default_config(self):
        write_yaml(self.workflow_directory / "config" / "config.yaml", self.config)


@pytest.fixture
def project(smoke_copy, tmp_path):
    """A project that lacks its downloads and Tables 4 and 5, and whose port is closed."""
    project = Project(
        directory=smoke_copy,
        workflow_directory=copy_workflow(tmp_path / "the workflow"),
        config=load_smoke_config(),
        files={},
        port=find_closed_port(),
    )
    config = project.config
    config["data"] |= {"synthetic": False, "retries": 0}
    # Each method is a job in every comparison. These are enough to make every table.
    config["methods"] = [method for method in config["methods"] if method["label"] in ("Lasso", "LGC (paper)")]
    config["realdata"] |= {"methods": [{"label": "LGC", "copula": "gauss"}], "baseline": "Lasso"}

    sources = config["data"].pop("sources")
    for entry in (entry for entry in sources.values() if "url" in entry):
        entry["url"] = f"http://127.0.0.1:{project.port}/{entry['file']}"
        synthetic_file = project.results / "downloads" / f"synthetic_{entry['file']}"
        if synthetic_file.exists():
            project.files[entry["file"]] = synthetic_file.read_bytes()
            entry["sha256"] = hashlib.sha256(synthetic_file.read_bytes()).hexdigest()
            del entry["shape"]
    write_yaml(project.workflow_directory / "config" / "data.yaml", {"data": {"sources": sources}})
    project.write_default_config()

    shutil.rmtree(project.results / "downloads")
    for table in project.results.glob("copula/table[45]*"):
        table.unlink()
    return project


def check_offline_run_omits_outputs(project):
    last_lines = "\n".join(project.run().splitlines()[-3:])
    for text in (last_lines, project.read_report()):
        for expected in ("table4_colon", "table5_energy", "prostate", f"{project.port}/Colon.rda"):
            assert expected in text
        assert "downloads/Colon.rda" in text
    assert not list(project.results.glob("copula/table[45]*"))
    assert "incomplete, without table4_colon" in project.get_error_message("publish")


def check_online_run_completes_outputs(project):
    with serve_files(project.files, port=project.port) as (_, requested_paths):
        assert "Left out" not in project.run()
    assert len(requested_paths) == 3
    assert "Left out" not in project.read_report()
    claims = pd.read_csv(project.results / "claims.csv").set_index("statement")
    assert claims.loc["The data have 19,735 rows and 27 features.", "verdict"] == "not reproduced"


def check_publish_copies_only_paper_outputs(project):
    (project.results / "studies" / "private").mkdir(parents=True)
    (project.results / "studies" / "private" / "table.csv").write_text("secret\n")
    project.run("publish")
    assert not (project.published / "realdata").exists()
    paths = [path for path in project.published.rglob("*.*") if path.stem != "provenance"]
    snapshot = {path.relative_to(project.published): path.read_bytes() for path in paths}
    assert snapshot == read_paper_outputs(project.results, (".csv", ".md", ".png", ".json"))


def check_publish_includes_and_preserves_realdata(project):
    assert "Left out of realdata: hitters." in project.run("realdata")
    assert "the results are stale" in project.get_error_message("publish")
    project.config["realdata"]["sets"] = ["wdbc"]
    project.write_default_config()
    project.run("realdata", "report")
    assert "Test error against time" in project.read_report()
    project.run("publish")
    summary = (project.results / "realdata" / "summary.md").read_bytes()
    shutil.rmtree(project.results / "realdata")
    project.run("publish")
    assert (project.published / "realdata" / "summary.md").read_bytes() == summary


def check_publish_requires_snakemake_metadata(project):
    metadata_directory = project.directory / ".snakemake"
    backup_directory = metadata_directory.rename(project.directory / "backup")
    assert "may be stale" in project.get_error_message("publish")
    shutil.rmtree(metadata_directory)
    backup_directory.rename(metadata_directory)


def check_run_lists_changed_cells(project):
    project.config["copula"]["simulation"]["scenarios"]["b"]["noise_sd"] = 4
    project.write_default_config()
    assert "the results are stale" in project.get_error_message("publish")
    assert "copula/table2_simulation: (b) Lasso | Test MSE: " in project.run("table2")
    changes = (project.results / "changes.txt").read_text(encoding="utf-8").splitlines()
    assert all(line.startswith("copula/table2_simulation: (b) ") for line in changes)


def test_offline_run_resumes_and_is_published(project):
    """Each stage starts from the results of the previous one."""
    check_offline_run_omits_outputs(project)
    check_online_run_completes_outputs(project)
    check_publish_copies_only_paper_outputs(project)
    check_publish_includes_and_preserves_realdata(project)
    check_publish_requires_snakemake_metadata(project)
    check_run_lists_changed_cells(project)


def test_failed_download_fails_run_with_require_data(project):
    message = project.get_error_message("fetch", "--config", "require_data=true")
    assert "could not be downloaded (no connection)" in message


def test_downloaded_block_page_is_discarded(project):
    with serve_files(dict.fromkeys(project.files, BLOCK_PAGE), port=project.port):
        assert project.run("fetch").count("may be a proxy's page") == len(project.files)
    assert list(project.results.glob("downloads/*")) == []


def test_local_file_with_wrong_checksum_fails_run(project):
    (project.results / "downloads").mkdir()
    (project.results / "downloads" / "Colon.rda").write_bytes(BLOCK_PAGE)
    assert "has the SHA-256 checksum" in project.get_error_message("fetch")


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (SMOKE_OPTIONS, "these are smoke results"),
        (
            ("--config", "seed=2", "data={sources: {ash: {response: CaO}}}"),
            "differs from config/config.yaml in seed, data.sources.ash.response",
        ),
    ],
    ids=["smoke", "trial"],
)
def test_publish_rejects_non_default_config(smoke_copy, options, expected_message):
    assert expected_message in get_last_line(run_snakemake(smoke_copy, "publish", *options, expect_success=False))
    assert not (smoke_copy / "results" / "published").exists()
