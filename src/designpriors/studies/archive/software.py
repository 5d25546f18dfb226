"""The code that produced the results: exact versions of the installed packages, and the source of this one."""

import json
import platform
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from designpriors._utils.source_hash import PACKAGE_DIRECTORY

SOURCE_NAME = "software"
"""The archive's directory with an installable copy of this package."""

_WORKFLOW_ENTRIES = ("Snakefile", "config", "profiles", "workflow")
_BUNDLED_WORKFLOW_NAME = "_workflow"


def render_requirements(other_distributions: Iterable[str]) -> str:
    """Return a requirements file that pins this package's dependencies, `other_distributions`, and all of theirs."""
    versions: dict[str, str] = {}
    pending = [Requirement(name) for name in (PACKAGE_DIRECTORY.name, *other_distributions)]
    visited = set()
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        if (name, frozenset(requirement.extras)) in visited:
            continue
        visited.add((name, frozenset(requirement.extras)))
        versions[name] = metadata.version(name)
        for dependency in map(Requirement, metadata.requires(name) or ()):
            extras = ("", *requirement.extras)
            if dependency.marker is None or any(dependency.marker.evaluate({"extra": extra}) for extra in extras):
                pending.append(dependency)
    del versions[PACKAGE_DIRECTORY.name]
    lines = [f"{name}=={version}" for name, version in sorted(versions.items())]
    header = f"# Python {platform.python_version()} on {platform.system()} {platform.machine()}"
    return "\n".join([header, *lines, f"./{SOURCE_NAME}", ""])


def render_project_file() -> str:
    """Return a pyproject.toml that installs the files of `iterate_source_files`."""
    distribution = metadata.distribution(PACKAGE_DIRECTORY.name)
    project = {
        "name": distribution.name,
        "version": distribution.version,
        "description": distribution.metadata["Summary"],
        "license": distribution.metadata["License-Expression"],
        "requires-python": distribution.metadata["Requires-Python"],
    }
    lines = ["[build-system]", 'requires = ["hatchling"]', 'build-backend = "hatchling.build"', "", "[project]"]
    lines += [f"{key} = {json.dumps(value)}" for key, value in project.items()]
    dependencies = [text for text in distribution.requires or () if Requirement(text).marker is None]
    lines += [f"dependencies = {json.dumps(dependencies)}", "", "[project.scripts]"]
    lines += [f"{script.name} = {json.dumps(script.value)}" for script in distribution.entry_points]
    return "\n".join([*lines, ""])


def iterate_source_files(workflow_directory: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each file of this package and of the workflow, with its path in a wheel."""
    package_name = PACKAGE_DIRECTORY.name
    for path in iterate_files(PACKAGE_DIRECTORY):
        relative_path = path.relative_to(PACKAGE_DIRECTORY)
        if relative_path.parts[0] != _BUNDLED_WORKFLOW_NAME:
            yield path, package_name / relative_path
    for entry in _WORKFLOW_ENTRIES:
        for path in iterate_files(workflow_directory / entry):
            yield path, Path(package_name, _BUNDLED_WORKFLOW_NAME, path.relative_to(workflow_directory))


def iterate_files(path: Path) -> Iterator[Path]:
    """Yield `path` if it is a file, and otherwise the files within it that are neither hidden nor bytecode."""
    if path.is_file():
        yield path
    for file in sorted(path.rglob("*")):
        if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in file.relative_to(path).parts):
            yield file
