import os
import shutil

import pytest
from filelock import FileLock
from support.workflow_runner import SMOKE_OPTIONS, run_snakemake


@pytest.fixture(scope="session")
def smoke_directory(tmp_path_factory):
    """The working directory of one finished smoke run on 2 cores, with spaces in its name. Do not modify it."""
    base_directory = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:  # All workers use the same run.
        base_directory = base_directory.parent
    directory = base_directory / "a smoke run"
    with FileLock(directory.with_suffix(".lock")):
        if not (directory / "results-smoke" / "report.html").exists():
            directory.mkdir(exist_ok=True)
            run_snakemake(directory, "--cores=2", *SMOKE_OPTIONS)
    return directory


@pytest.fixture
def smoke_copy(smoke_directory, tmp_path):
    """A copy of `smoke_directory` that the test may modify."""
    return shutil.copytree(smoke_directory, tmp_path / "a copy")
