"""Hash the code of a method without importing it. The workflow refits a method when its hash changes.

The search starts from the qualified names of the method's estimators and follows import statements:

- a module of this package contributes its source hash;
- an installed distribution contributes its version, and its imports are not followed;
- any other module, such as the user's or an editable install's, contributes the part of its syntax tree that the
  imported name can depend on, and that part's imports.

A simulation's generator and metrics are hashed in the same way.
"""

import ast
import hashlib
import json
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata, util
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NamedTuple

from designpriors._utils.source_hash import (
    PACKAGE_DIRECTORY,
    ParsedModule,
    compute_source_hash,
    is_package_module,
    parse_module,
    summarize_syntax_tree,
)
from designpriors.studies.comparison.code_slice import slice_module
from designpriors.studies.comparison.methods import PRIOR_PATH_FUNCTION, Method, get_estimator_specification

# Their versions are part of every step's hash already, and listing the installed distributions is slow.
_SKIPPED_PACKAGES = {"numpy", "scipy", "numba", "sklearn", "pandas", "statsmodels"}
_INSTALL_DIRECTORY_NAMES = {"site-packages", "dist-packages"}


class ImportClosure(NamedTuple):
    """The code that some qualified names depend on."""

    digest: str
    local_files: dict[str, Path]
    """The file of each module that belongs neither to this package nor to an installed distribution."""
    distributions: set[str]
    """The installed distributions that the names or those modules import, except for the `_SKIPPED_PACKAGES`."""


def compute_method_hash(method: Method) -> str:
    """Hash the modules that the estimators of `method` import, and the versions of the installed ones."""
    return find_import_closure(*list_qualified_names(method)).digest


def list_qualified_names(method: Method) -> list[str]:
    """Return the names of the classes and functions through which `method` is fitted."""
    estimators = get_estimator_specification(method)
    qualified_names = list(estimators.values()) if isinstance(estimators, dict) else [estimators]
    if "copula" in method:
        qualified_names.append(PRIOR_PATH_FUNCTION)
    return qualified_names


@cache
def find_import_closure(*qualified_names: str) -> ImportClosure:
    """Follow the imports of the `qualified_names`, each of which is a module or one of its attributes."""
    pending = list(qualified_names)
    visited = set()
    digests: dict[str, str] = {}
    local_files = {}
    all_distributions = set()
    while pending:
        name = pending.pop()
        package = name.partition(".")[0]
        if name in visited or package in _SKIPPED_PACKAGES or package in sys.stdlib_module_names:
            continue
        visited.add(name)
        if package == PACKAGE_DIRECTORY.name:
            module = _find_defining_module(name)
            digests[module] = compute_source_hash(module)
            continue
        distributions = sorted(_get_distributions_by_package().get(package, ()))
        digests[f"version of {package}"] = " ".join(map(metadata.version, distributions))
        for module, path in _iterate_module_files(name):
            if distributions and not _INSTALL_DIRECTORY_NAMES.isdisjoint(path.parts):
                all_distributions.update(distributions)
                continue
            attribute = name.removeprefix(module).removeprefix(".").partition(".")[0]
            parsed = _parse_or_hash_file(module, path, attribute)
            digests[f"{module}:{attribute}"] = parsed.digest
            local_files[module] = path
            pending += parsed.imports
    digest = hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()[:16]
    return ImportClosure(digest, local_files, all_distributions)


_get_distributions_by_package = cache(metadata.packages_distributions)


def _find_defining_module(qualified_name: str) -> str:
    """Return the module of this package that defines `qualified_name`, or that name if it is a module.

    A public name such as `designpriors.copula_path` resolves to the module that it is re-exported from, because the
    source hash of the top-level `__init__.py` covers the whole library.
    """
    package = PACKAGE_DIRECTORY.name
    exports = parse_module(package, PACKAGE_DIRECTORY / "__init__.py").imports
    origins = {f"{package}.{export.rpartition('.')[2]}": export for export in exports}
    name = origins.get(qualified_name, qualified_name)
    while not is_package_module(name):
        name = name.rpartition(".")[0]
    return name


def _iterate_module_files(qualified_name: str) -> Iterator[tuple[str, Path]]:
    """Yield the name and file of each module that importing `qualified_name` executes. It may end in a class name."""
    module, *remaining_parts = qualified_name.split(".")
    spec = _find_top_level_spec(module)
    while spec:
        if spec.has_location and spec.origin:
            yield module, Path(spec.origin)
        if not remaining_parts or not spec.submodule_search_locations:
            return
        submodule = remaining_parts.pop(0)
        module = f"{module}.{submodule}"
        spec = PathFinder.find_spec(submodule, list(spec.submodule_search_locations))


def _find_top_level_spec(package: str) -> ModuleSpec | None:
    """Locate `package` in the working directory, which a job has on its path, or else on `sys.path`."""
    local_spec = PathFinder.find_spec(package, [str(Path.cwd())])
    if local_spec and local_spec.has_location:
        return local_spec
    # A local directory without `__init__.py` is a namespace package, which has the lowest precedence.
    return util.find_spec(package) or local_spec


def _parse_or_hash_file(module: str, path: Path, attribute: str) -> ParsedModule:
    try:
        return summarize_syntax_tree(slice_module(ast.parse(path.read_bytes()), attribute), module, path)
    except SyntaxError, ValueError:
        # An extension module, or a source file whose syntax error the fit will report.
        return ParsedModule(digest=hashlib.sha256(path.read_bytes()).hexdigest(), imports=[])
