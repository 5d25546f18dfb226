"""Tables of the code, packages and data that produced a set of results."""

import json
import platform
import shutil
import subprocess
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from designpriors._utils.source_hash import PACKAGE_DIRECTORY
from designpriors.studies.data.receipts import Receipt
from designpriors.studies.output.formatted_table import FormattedTable
from designpriors.studies.step import NUMERICAL_PACKAGES


def tabulate_software() -> FormattedTable:
    """Return the commit and the versions of Python and of the packages that affect results."""
    packages = ("designpriors", "snakemake", *NUMERICAL_PACKAGES, "matplotlib")
    rows = [["commit", _describe_commit()], ["Python", platform.python_version()]]
    rows += [[name, metadata.version(name)] for name in packages]
    return FormattedTable("Software", ["Part", "Version"], rows, [])


def tabulate_data_sources(receipts: list[Receipt], sources: Mapping[str, Any]) -> FormattedTable:
    """Return each data file's checksum, and its credit from the catalogue `sources`."""
    rows = []
    for receipt in receipts:
        credit = "generated" if receipt.synthetic else sources[receipt.source]["credit"]
        rows.append([receipt.source, receipt.path.name, receipt.sha256, credit])
    rows.append(["diabetes", "in scikit-learn", "–", sources["diabetes"]["credit"]])
    return FormattedTable("Data", ["Data set", "File", "SHA-256", "Credit"], rows, [])


def _describe_commit() -> str:
    checkout = PACKAGE_DIRECTORY.parents[1]
    if (checkout / ".git").exists() and shutil.which("git") and (commit := _run_git(checkout, "rev-parse", "HEAD")):
        changed = _run_git(checkout, "status", "--porcelain", "--", "Snakefile", "config", "src", "workflow")
        return f"{commit}, with uncommitted changes" if changed else commit
    origin = json.loads(metadata.distribution("designpriors").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id", "not installed from git")


def _run_git(checkout: Path, *arguments: str) -> str:
    return subprocess.run(["git", "-C", checkout, *arguments], capture_output=True, text=True).stdout.strip()
