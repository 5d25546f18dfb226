"""Locate the value labels of a SAS data set. The Snakefile imports this module, so it has no heavy imports."""

from pathlib import Path


def find_sas_catalog(path: Path) -> Path | None:
    """Return the catalogue of value labels in the directory of a SAS file: named after it, or else `formats`."""
    if path.suffix.lower() not in (".sas7bdat", ".xpt"):
        return None
    candidates = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
    return next(filter(Path.is_file, candidates), None)
