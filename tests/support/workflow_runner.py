"""Run the workflow in a subprocess, and parse Snakemake's output."""

import os
import re
import shutil
import subprocess
import sys

import yaml
from snakemake.utils import update_config

from designpriors.studies.config import load_default_config, read_yaml
from support.paths import ROOT

SMOKE_OPTIONS = ("--configfile", str(ROOT / "config" / "smoke.yaml"))
MAX_WINDOWS_COMMAND_LENGTH = 8191


def build_command(*arguments, workflow_directory=ROOT):
    return [sys.executable, "-m", "snakemake", f"--snakefile={workflow_directory / 'Snakefile'}", *map(str, arguments)]


def build_environment(**variables):
    """Return this process's environment with `variables`, without local data files, and with no proxy for loopback."""
    inherited = {name: value for name, value in os.environ.items() if name != "DESIGNPRIORS_DATA"}
    return inherited | {"no_proxy": "127.0.0.1"} | {name: str(value) for name, value in variables.items()}


def prepend_python_path(directory):
    """Return this process's PYTHONPATH with `directory` first."""
    return os.pathsep.join(filter(None, [str(directory), os.environ.get("PYTHONPATH")]))


def run_snakemake(directory, *arguments, workflow_directory=ROOT, expect_success=True, **variables):
    """Run Snakemake in `directory` with the environment `variables`, and return its standard output and error."""
    process = subprocess.run(
        build_command(*arguments, workflow_directory=workflow_directory),
        cwd=directory,
        env=build_environment(**variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (process.returncode == 0) == expect_success, process.stdout[-6000:]
    return process.stdout


def get_last_line(output):
    return output.splitlines()[-1]


def parse_job_counts(output):
    """Return the number of scheduled jobs of each rule, without the rules that only collect other targets."""
    table = output.partition("Job stats:")[2].partition("\ntotal")[0]
    rows = re.findall(r"^(\w+) +(\d+)$", table, re.MULTILINE)
    return {rule: int(count) for rule, count in rows if rule not in ("all", "papers", "studies")}


def parse_scheduled_rules(output):
    return set(parse_job_counts(output))


def parse_jobs(output):
    """Return the fields of each job that Snakemake lists, such as "rule", "output", "log" and "resources"."""
    blocks = re.findall(r"^ *(?:local)?rule (\w+):\n((?: +\w+: .*\n)+)", output, re.MULTILINE)
    return [{"rule": rule, **dict(re.findall(r"^ +(\w+): (.*)", body, re.MULTILINE))} for rule, body in blocks]


def parse_step_commands(output):
    """Return the shell commands that --printshellcmds printed."""
    return [line for line in output.splitlines() if "designpriors.studies.step" in line]


def list_declared_rules(file_pattern):
    """Return the names of the rules in the files of workflow/rules/ that match `file_pattern`."""
    sources = [path.read_text(encoding="utf-8") for path in (ROOT / "workflow" / "rules").glob(file_pattern)]
    return set(re.findall(r"^rule (\w+):", "\n".join(sources), re.MULTILINE))


def load_smoke_config():
    """Return the default config updated with the smoke config."""
    settings = load_default_config(ROOT)
    update_config(settings, read_yaml(ROOT / "config" / "smoke.yaml"))
    return settings


def write_yaml(path, content):
    path.write_text(yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
    return path


def copy_workflow(destination):
    """Copy the Snakefile and the directories that it reads to the new directory `destination`, and return that."""
    for name in ("config", "profiles", "workflow"):
        shutil.copytree(ROOT / name, destination / name)
    shutil.copy(ROOT / "Snakefile", destination)
    return destination


def append_statement(source):
    """Return `source` with another syntax tree and the same behaviour."""
    return f"{source}\nEDITED = True\n"


def copy_edited_package(directory, relative_path, edit=append_statement):
    """Copy the package into `directory`, apply `edit` to one file's text, and return the value for PYTHONPATH."""
    package_copy = shutil.copytree(ROOT / "src" / "designpriors", directory / "edited" / "designpriors")
    path = package_copy / relative_path
    source = path.read_text(encoding="utf-8")
    assert edit(source) != source
    path.write_text(edit(source), encoding="utf-8")
    return package_copy.parent


def read_paper_outputs(results_directory, suffixes):
    """Return the content of the claims' and both papers' files with one of `suffixes`, by relative path."""
    paths = [path for pattern in ("claims.*", "copula/*", "jeffreys/*") for path in results_directory.glob(pattern)]
    return {path.relative_to(results_directory): path.read_bytes() for path in paths if path.suffix in suffixes}
