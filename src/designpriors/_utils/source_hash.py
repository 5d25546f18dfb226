"""Hash a module's syntax tree together with those of the package modules that it imports, directly or transitively.

The numba cache and the pipeline's reruns are keyed by these hashes. Comments and docstrings do not affect them.
"""

import ast
import hashlib
import json
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

lazy from platformdirs import user_cache_path

PACKAGE_DIRECTORY = Path(__file__).parents[1]


class ParsedModule(NamedTuple):
    """The parts of a module that its hash depends on."""

    digest: str
    """The SHA-256 of the syntax tree without docstrings."""
    imports: list[str]
    """The qualified name of each imported object: "a.b" for both `import a.b` and `from a import b`."""


def compute_source_hash(module: str) -> str:
    """Hash `module`, the package modules that it imports, and their Jinja templates."""
    digest = hashlib.sha256()
    for name in sorted(find_imported_modules(module)):
        digest.update(f"{name}\n{_parse_package_module(name).digest}\n".encode())
        template = _get_source_path(name).with_suffix(".jinja")
        if template.is_file():
            digest.update(template.read_bytes())
    return digest.hexdigest()[:16]


def find_imported_modules(module: str) -> set[str]:
    """Return `module` and every package module that it reaches through import statements, lazy ones included.

    An `__init__.py` is followed when a name is imported from it, but not when only its submodule is imported.
    """
    if not is_package_module(module):
        raise ModuleNotFoundError(f"{module} is not a module of {PACKAGE_DIRECTORY.name}")
    visited = set()
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in visited:
            visited.add(name)
            pending.extend(_find_direct_imports(name))
    return visited


def is_package_module(name: str) -> bool:
    """Return whether `name` is a module or subpackage of this package."""
    return name.partition(".")[0] == PACKAGE_DIRECTORY.name and _get_source_path(name).is_file()


def get_cache_directory() -> Path:
    """Return the directory of compiled kernels and cached hashes."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("designpriors"))


def parse_module(module: str, path: Path) -> ParsedModule:
    """Parse the source file `path` of any module, inside or outside this package."""
    return summarize_syntax_tree(ast.parse(path.read_bytes()), module, path)


def summarize_syntax_tree(tree: ast.Module, module: str, path: Path) -> ParsedModule:
    """Remove the docstrings from `tree`, which is all or part of the file `path`, and return its digest and imports."""
    package_parts = module.split(".") if path.stem == "__init__" else module.split(".")[:-1]
    imports: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parents = package_parts[: len(package_parts) - node.level + 1] if node.level else []
            base = ".".join(filter(None, [*parents, node.module]))
            imports += [f"{base}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring(statement)]
    return ParsedModule(hashlib.sha256(ast.dump(tree).encode()).hexdigest(), imports)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


@cache
def _get_source_path(module: str) -> Path:
    path = PACKAGE_DIRECTORY.parent.joinpath(*module.split("."))
    return path / "__init__.py" if (path / "__init__.py").is_file() else path.with_suffix(".py")


@cache
def _find_direct_imports(module: str) -> set[str]:
    # An imported name is either a module, or an attribute of the module that precedes its last dot.
    names = _parse_package_module(module).imports
    candidates = {name if is_package_module(name) else name.rpartition(".")[0] for name in names}
    return set(filter(is_package_module, candidates))


@cache
def _parse_package_module(module: str) -> ParsedModule:
    """Parse a module, with a disk cache keyed by its text, because parsing the whole package takes half a second."""
    path = _get_source_path(module)
    key = hashlib.sha256(repr((module, sys.version, Path(__file__).read_bytes(), path.read_bytes())).encode())
    cache_path = None
    # RuntimeError: there is no home directory. ValueError: the cache file is truncated.
    with suppress(OSError, RuntimeError, ValueError, TypeError):
        cache_path = get_cache_directory() / "source_hashes" / f"{key.hexdigest()[:32]}.json"
        return ParsedModule(*json.loads(cache_path.read_bytes()))
    parsed = parse_module(module, path)
    if cache_path is not None:
        with suppress(OSError):
            cache_path.parent.mkdir(parents=True, exist_ok=True)
            cache_path.write_text(json.dumps(parsed), encoding="utf-8")
    return parsed
