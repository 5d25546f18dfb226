"""Write the archive: the config, the user's modules, the software, the fit records and the outputs."""

import json
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import yaml

from designpriors.studies.archive import software
from designpriors.studies.archive.manifest import (
    COMPARED_SUFFIXES,
    CONFIG_NAME,
    MANIFEST_NAME,
    RESULTS_NAME,
    ROOT_NAME,
    Manifest,
)
from designpriors.studies.comparison.method_hash import ImportClosure, find_import_closure, list_qualified_names
from designpriors.studies.config import resolve_simulations
from designpriors.studies.data.receipts import compute_checksum

_README = f"""\
# Results from designpriors, with all that regenerates them

| Path | Content |
|---|---|
| `{RESULTS_NAME}/` | The tables, the figures and each `report.html`. The fits' records are in `{RESULTS_NAME}/work/`. |
| `{CONFIG_NAME}` | Every setting |
| `requirements.txt` | The exact version of Python and of each package |
| `{software.SOURCE_NAME}/` | The source of designpriors and of its workflow |
| Other `.py` files | The authors' own generators, estimators and metrics |

In this directory and in a new virtual environment, rebuild the tables from the records, and compare them with the
archived ones. This fits nothing, and needs no data.

```bash
pip install -r requirements.txt
designpriors regenerate .
```

To repeat the fits as well:

```bash
designpriors run {{targets}} --configfile {CONFIG_NAME} --config results_dir=rerun
```
"""


def write_archive(
    *,
    pages: list[Path],
    archive: Path,
    settings: dict[str, Any],
    files: list[str],
    regenerated_files: list[str],
    regenerating_rules: list[str],
    home: str,
) -> None:
    """Write the ZIP file `archive`.

    Parameters
    ----------
    pages : list of Path
        The reports whose results are archived.
    archive : Path
        The file to write.
    settings : dict
        The config.
    files : list of str
        The files and directories under `results_dir` to include.
    regenerated_files, regenerating_rules : list of str
        The outputs that can be rebuilt from the other `files`, and the rules that do so.
    home : str
        The directory of the Snakefile.
    """
    results_directory = Path(settings["results_dir"])

    def get_archived_path(path: Path) -> str:
        return Path(RESULTS_NAME, path.relative_to(results_directory)).as_posix()

    paths_by_name = {get_archived_path(path): path for file in files for path in software.iterate_files(Path(file))}
    closure = _find_user_code(settings, Path(home))
    paths_by_name |= {_get_module_path(module, path): path for module, path in closure.local_files.items()}
    for path, wheel_path in software.iterate_source_files(Path(home)):
        paths_by_name[Path(software.SOURCE_NAME, wheel_path).as_posix()] = path

    archived_settings = deepcopy(settings)
    archived_settings["results_dir"] = RESULTS_NAME
    for source, entry in archived_settings["data"]["sources"].items():
        if "path" in entry:
            path = Path(entry["path"]).expanduser()
            entry["path"] = f"data/{source}/{path.name}"
            paths_by_name[entry["path"]] = path

    outputs = [path for file in regenerated_files for path in software.iterate_files(Path(file))]
    manifest = Manifest(
        rules=regenerating_rules,
        targets=[get_archived_path(Path(file)) for file in regenerated_files],
        checksums={
            get_archived_path(path): compute_checksum(path) for path in outputs if path.suffix in COMPARED_SUFFIXES
        },
    )
    targets = dict.fromkeys(page.relative_to(results_directory).parts[0].removesuffix(".html") for page in pages)
    texts_by_name = {
        "README.md": _README.format(targets=" ".join(targets)),
        CONFIG_NAME: yaml.safe_dump(archived_settings, sort_keys=False, default_flow_style=None, allow_unicode=True),
        MANIFEST_NAME: json.dumps(manifest, indent=1),
        "requirements.txt": software.render_requirements(closure.distributions),
        f"{software.SOURCE_NAME}/pyproject.toml": software.render_project_file(),
    }
    with ZipFile(archive, "w", ZIP_DEFLATED, strict_timestamps=False) as zip_file:
        for name, text in texts_by_name.items():
            zip_file.writestr(f"{ROOT_NAME}/{name}", text)
        for name, path in paths_by_name.items():
            zip_file.write(path, f"{ROOT_NAME}/{name}")


def _find_user_code(settings: dict[str, Any], workflow_directory: Path) -> ImportClosure:
    """Return the modules and distributions that the config's methods, generators and metrics import."""

    def iterate_names() -> Iterator[str]:
        for method in [*settings["methods"], *settings.get("realdata", {}).get("methods", ())]:
            yield from list_qualified_names(method)
        for study in resolve_simulations(settings, workflow_directory / "workflow" / "schemas").values():
            yield study["generator"]
            yield from (metric["function"] for metric in study["metrics"].values())

    # A module is archived whole, so it must be importable: all of its imports count, and not only those of one name.
    names = set(iterate_names())
    while True:
        closure = find_import_closure(*sorted(names))
        if names >= set(closure.local_files):
            return closure
        names.update(closure.local_files)


def _get_module_path(module: str, path: Path) -> str:
    """Return the path from which `module`, whose file is `path`, can be imported in the archive's root."""
    parts = module.split(".")
    return "/".join([*(parts if path.stem == "__init__" else parts[:-1]), path.name])
