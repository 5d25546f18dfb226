"""`designpriors study`: turn the options into a config with one study, run the workflow, and print the findings."""

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import yaml
lazy from filelock import FileLock, Timeout
lazy from snakemake.utils import update_config

from designpriors._utils.atomic_write import open_atomic, write_standard_output
from designpriors.cli.snakemake_process import (
    CONCURRENT_RUN_MESSAGE,
    SCHEMA_DIRECTORY,
    WORKFLOW_DIRECTORY,
    run_snakemake,
    run_snakemake_quietly,
)
from designpriors.errors import InputError
from designpriors.studies.config import check_config, load_default_config, read_yaml

_STATE_DIRECTORY = Path(".snakemake", "designpriors")
_TOP_LEVEL_CONFIG_KEYS = ("results_dir", "seed")


def run_study(options: dict[str, Any], snakemake_arguments: list[str]) -> int:
    """Run the study that the parsed `options` describe, and return the exit status.

    With any `snakemake_arguments`, which may request a dry run, Snakemake's output is shown instead of the findings.
    """
    # What remains after these options are removed is the study's entry in the config.
    study = dict(options)
    study_name = study.pop("name", None) or _derive_study_name(study["file"])
    cores = study.pop("cores")
    config_file = study.pop("configfile", None)
    overrides = {key: study.pop(key) for key in _TOP_LEVEL_CONFIG_KEYS if key in study}
    config = _build_config(config_file, overrides | {"studies": {study_name: study}})

    output_directory = Path(config["results_dir"], "studies", study_name)
    arguments = ["studies", "--configfile", str(_write_config(config)), "--cores", cores]
    with lock_study(output_directory):
        if snakemake_arguments:
            return run_snakemake([*arguments, *snakemake_arguments])
        exit_status = run_snakemake_quietly(arguments)
        if exit_status != 0:
            return exit_status
        findings = (output_directory / "findings.txt").read_text(encoding="utf-8")
    _print_text(f"{findings}\nReport: {output_directory / 'report.html'}\n")
    return 0


def _derive_study_name(file: str) -> str:
    """Return the stem of `file`, with underscores for the characters that a study's name cannot contain."""
    stem = Path(re.sub(r"(?i)\.gz$", "", file)).stem
    return re.sub(r"[^\w-]+", "_", stem).lstrip("-") or "study"


def _build_config(config_file: Path | None, overrides: dict[str, Any]) -> dict[str, Any]:
    """Merge `config_file` into the default config, replace the top-level keys in `overrides`, and validate it."""
    config = load_default_config(WORKFLOW_DIRECTORY)
    if config_file is not None:
        try:
            update_config(config, dict(read_yaml(config_file) or {}))
        except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
            raise InputError(f"{config_file} cannot be read as a config: {error}") from None
    config |= overrides
    check_config(config, SCHEMA_DIRECTORY)
    return config


def _write_config(config: dict[str, Any]) -> Path:
    """Write `config` to a file, because cluster jobs read it again and `--config` would corrupt a formula."""
    content = json.dumps(config)
    path = _make_state_path(content, ".json")
    with open_atomic(path) as file:
        file.write(content.encode())
    return path


def _make_state_path(key: str, suffix: str) -> Path:
    """Return a path named by the hash of `key`, so that concurrent runs use one file only if their keys are equal."""
    try:
        _STATE_DIRECTORY.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write in the current directory ({error.strerror}). Run this command in a writable directory."
        ) from None
    return _STATE_DIRECTORY / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}{suffix}"


@contextmanager
def lock_study(output_directory: Path) -> Iterator[None]:
    """Prevent other runs from replacing the results in `output_directory` until this run has read them.

    Snakemake's lock is not enough: it ends when Snakemake exits, and two runs that start together can both acquire it.
    """
    lock_path = _make_state_path(str(output_directory.resolve()), ".lock")
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(lock_path, blocking=False))
        except Timeout:
            raise InputError(
                f"{CONCURRENT_RUN_MESSAGE} Wait for it, or choose another --name or --results-dir."
            ) from None
        except OSError, NotImplementedError:
            pass  # The file system does not support locks, so only Snakemake's applies.
        yield


def _print_text(text: str) -> None:
    """Write `text` to standard output, replacing the characters that its encoding lacks."""
    if hasattr(sys.stdout, "buffer"):
        write_standard_output(text.encode(sys.stdout.encoding, "replace"))
    else:  # A text-only stream, such as a StringIO or a notebook's.
        sys.stdout.write(text)
