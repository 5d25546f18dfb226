"""Copy the tables and figures to the committed snapshot, if they are complete, current and from real data."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from designpriors.errors import InputError
from designpriors.studies.config import PUBLISHED_DIRECTORY, check_config, load_default_config
from designpriors.studies.data.receipts import read_receipt
from designpriors.studies.output.formatted_table import render_markdown
from designpriors.studies.report import provenance

_PUBLISHED_SUFFIXES = (".csv", ".md", ".png", ".json")
_KEYS_WITHOUT_EFFECT = {
    *("results_dir", "require_data", "studies", "simulations", "retries", "timeout", "url"),
    *("batch_size", "estimator_batch_size", "simulation_batch_size"),
}


def publish_results(
    *, files: list[str], parts: dict[str, list[str]], receipts: list[str], settings: dict[str, Any], home: str
) -> None:
    """Replace the snapshot, or raise InputError and leave it unchanged.

    Parameters
    ----------
    files : list of str
        The outputs of the papers' studies.
    parts : dict of str to list of str
        The outputs, which may be directories, of each target that has its own directory and is not in the default
        target. If none of them exists, that part of the snapshot is kept.
    receipts : list of str
        The receipts of the data files.
    settings : dict
        The run's config.
    home : str
        The directory of the Snakefile.
    """
    if settings["data"]["synthetic"]:
        raise InputError("Nothing was published: these are smoke results. Publish from a run of the default config.")
    defaults = load_default_config(Path(home))
    check_config(defaults, Path(home, "workflow", "schemas"))
    if changed := list(_find_changed_settings(defaults, settings)):
        raise InputError(
            f"Nothing was published: this is a trial run, which differs from config/config.yaml in "
            f"{', '.join(changed)}. The snapshot must follow from that file, so make the change there."
        )
    new_parts = [part for part, outputs in parts.items() if any(Path(file).exists() for file in outputs)]
    files = [*files, *(file for part in new_parts for file in parts[part])]
    if missing := list(dict.fromkeys(Path(file).stem for file in [*files, *receipts] if not Path(file).exists())):
        raise InputError(
            f"Nothing was published: the results are incomplete, without {', '.join(missing)}. "
            "Run snakemake with all the data, then publish again."
        )
    _require_current(settings, Path(home, "Snakefile"), ["papers", *new_parts])

    PUBLISHED_DIRECTORY.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".publishing-", dir=PUBLISHED_DIRECTORY.parent) as directory:
        snapshot = Path(directory, "new")
        paths = [path for file in map(Path, files) for path in (file.iterdir() if file.is_dir() else [file])]
        for file in (path for path in paths if path.suffix in _PUBLISHED_SUFFIXES):
            destination = snapshot / file.relative_to(settings["results_dir"])
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, destination)
        data = provenance.tabulate_data_sources(
            [read_receipt(Path(path)) for path in receipts], defaults["data"]["sources"]
        )
        provenance_text = "\n".join(map(render_markdown, [provenance.tabulate_software(), data]))
        (snapshot / "provenance.md").write_text(provenance_text, encoding="utf-8")
        for part in parts:
            if part in new_parts:
                software = render_markdown(provenance.tabulate_software())
                (snapshot / part / "provenance.md").write_text(software, encoding="utf-8")
            elif (PUBLISHED_DIRECTORY / part).is_dir():
                shutil.copytree(PUBLISHED_DIRECTORY / part, snapshot / part)
        if PUBLISHED_DIRECTORY.exists():
            PUBLISHED_DIRECTORY.rename(Path(directory, "old"))
        snapshot.rename(PUBLISHED_DIRECTORY)


def _find_changed_settings(defaults: dict[str, Any], settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """Yield the dotted name of each setting that can affect results and differs from its default."""
    for key in (key for key in settings if key not in _KEYS_WITHOUT_EFFECT):
        if isinstance(settings[key], dict) and isinstance(defaults.get(key), dict):
            yield from _find_changed_settings(defaults[key], settings[key], f"{prefix}{key}.")
        elif settings[key] != defaults.get(key):
            yield f"{prefix}{key}"


def _require_current(settings: dict[str, Any], snakefile: Path, targets: list[str]) -> None:
    """Raise InputError unless a dry run of Snakemake finds that `targets` are up to date."""
    with tempfile.TemporaryDirectory() as directory:
        config = Path(directory, "config.json")
        config.write_text(json.dumps(settings))
        options = ["--dry-run", "--rerun-incomplete", "--workflow-profile=none", "--profile=none"]
        command = [sys.executable, "-m", "snakemake", *targets, f"--snakefile={snakefile}", f"--configfile={config}"]
        output = subprocess.run(
            [*command, *options], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ).stdout
    if "Nothing to be done" not in output:
        raise InputError(
            "Nothing was published: the results are stale, since code, config, packages or data changed after they "
            f"were made. Run snakemake {' '.join(targets)}, then publish again."
        )
    if "provenance/metadata" in output:
        raise InputError(
            "Nothing was published: the results may be stale, since the .snakemake directory has no record of the code "
            "that made them. Run snakemake --forceall, then publish again."
        )
