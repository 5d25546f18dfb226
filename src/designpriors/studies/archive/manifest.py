"""The layout of an archive, and the file that tells `designpriors regenerate` what to rebuild and compare."""

from typing import TypedDict

ROOT_NAME = "archive"
"""The directory in the ZIP file that holds everything else."""
CONFIG_NAME = "config.yaml"
MANIFEST_NAME = "manifest.json"
RESULTS_NAME = "outputs"
"""The archive's `results_dir`. The default name is reserved for results from real data."""
COMPARED_SUFFIXES = (".csv", ".md", ".tex")
"""The files that are compared after regeneration. Figures are not, since their bytes depend on the installed fonts."""


class Manifest(TypedDict):
    """The content of manifest.json. Paths are relative to the archive's root."""

    rules: list[str]
    """The rules that turn fit records into tables, figures and pages."""
    targets: list[str]
    """Their outputs."""
    checksums: dict[str, str]
    """The SHA-256 of each table among those outputs, when the archive was written."""
