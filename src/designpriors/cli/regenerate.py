"""`designpriors regenerate`: rebuild an archive's tables from its fit records, and compare them with the originals."""

import json
from contextlib import chdir
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from designpriors.cli.snakemake_process import run_snakemake_quietly
from designpriors.errors import InputError
from designpriors.studies.archive.manifest import CONFIG_NAME, MANIFEST_NAME, RESULTS_NAME, ROOT_NAME, Manifest
from designpriors.studies.data.receipts import compute_checksum

_DIFFERENCE_STATUS = 1


def regenerate_archive(archive: Path) -> int:
    """Regenerate `archive`, a ZIP file or the directory extracted from one, and return the exit status."""
    directory = archive if archive.is_dir() else _extract_archive(archive)
    manifest = _read_manifest(directory)
    with chdir(directory):
        # With no other rule allowed, the records are sources: Snakemake cannot decide to refit them.
        options = ["--configfile", CONFIG_NAME, "--forceall", "--allowed-rules", *manifest["rules"]]
        # Otherwise the workflow would try the downloads, to find out which outputs it must omit.
        options += ["--config", "require_data=true"]
        status = run_snakemake_quietly([*manifest["targets"], *options])
    if status != 0:
        return status

    checksums = manifest["checksums"]
    changed_paths = [
        path
        for name, checksum in checksums.items()
        if not (path := directory / name).is_file() or compute_checksum(path) != checksum
    ]
    print(f"Regenerated the tables and figures in {directory / RESULTS_NAME}.")
    if changed_paths:
        print(f"{len(changed_paths)} of {len(checksums)} table files differ from the archived ones:")
        print(*(f"  {path}" for path in changed_paths), sep="\n")
        return _DIFFERENCE_STATUS
    print(f"All {len(checksums)} table files are identical to the archived ones.")
    return 0


def _extract_archive(archive: Path) -> Path:
    """Extract `archive` into the working directory, and return its root directory, which must not exist yet."""
    directory = Path(ROOT_NAME)
    if directory.exists():
        raise InputError(f"{directory} exists already. Regenerate that directory, or move it and extract again.")
    try:
        with ZipFile(archive) as zip_file:
            names = [name for name in zip_file.namelist() if name.startswith(f"{ROOT_NAME}/")]
            if f"{ROOT_NAME}/{MANIFEST_NAME}" not in names:
                raise InputError(f"{archive} has no {MANIFEST_NAME}, so `snakemake archive` did not write it.")
            zip_file.extractall(members=names)
    except (OSError, BadZipFile) as error:
        raise InputError(f"Cannot extract {archive}: {error}.") from None
    return directory


def _read_manifest(directory: Path) -> Manifest:
    path = directory / MANIFEST_NAME
    try:
        manifest = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{directory} is not an extracted archive, since {path} cannot be read: {error}.") from None
    # These become arguments of Snakemake, which would take any other text for an option or for a path elsewhere.
    has_valid_targets = all(
        Path(name).parts[:1] == (RESULTS_NAME,) and ".." not in Path(name).parts for name in manifest["targets"]
    )
    if not (has_valid_targets and all(map(str.isidentifier, manifest["rules"]))):
        raise InputError(f"{path} has an invalid rule name, or a target outside {RESULTS_NAME}/.")
    return manifest
