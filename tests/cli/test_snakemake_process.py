"""The location of the workflow in an editable install and in a wheel."""

import os
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from support.paths import ROOT
from support.study_command import run_designpriors

from designpriors.cli.snakemake_process import WORKFLOW_DIRECTORY


def test_editable_install_uses_workflow_of_checkout():
    assert ROOT.resolve() == WORKFLOW_DIRECTORY


@pytest.mark.slow
def test_wheel_contains_runnable_workflow(tmp_path):
    build_command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path)]
    subprocess.run(build_command, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    # The changed results_dir shows that the wheel's files are read, and not the checkout's.
    smoke_config = tmp_path / "site/designpriors/_workflow/config/smoke.yaml"
    edited_text = smoke_config.read_text(encoding="utf-8").replace("results-smoke", "from-the-wheel")
    smoke_config.write_text(edited_text, encoding="utf-8")

    arguments = ("run", "table1", "--configfile", "config/smoke.yaml", "--cores", "1")
    process = run_designpriors(tmp_path, *arguments, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")})

    assert process.returncode == 0, process.stderr
    assert len(pd.read_csv(tmp_path / "from-the-wheel/copula/table1_priors.csv")) >= 4
