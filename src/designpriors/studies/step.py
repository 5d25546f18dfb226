"""Run one job of the workflow: `python -m designpriors.studies.step TOKEN`, where `encode_job` made the token.

A step is a plain function. Its keyword arguments are the rule's named inputs and outputs (paths, or lists of paths),
the rule's settings, and those of the following that its signature names:

- the job's wildcards;
- `threads`, the number of cores that the job may use;
- `method` or `method_group`, the method or the list of methods that the job fits.
"""

import atexit
import base64
import gc
import glob
import hashlib
import inspect
import json
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, TypedDict

from designpriors._utils.source_hash import PACKAGE_DIRECTORY, compute_source_hash, find_imported_modules, parse_module
from designpriors.errors import InputError

NUMERICAL_PACKAGES = ("numpy", "scipy", "numba", "llvmlite", "scikit-learn", "pandas", "statsmodels", "formulaic")
"""The distributions whose versions are part of every step's hash."""
JOB_PREFIX = "Job: "
"""Starts the first line of a job's log, which holds its `JobContext` as JSON."""
ERROR_PREFIX = "Error: "
"""Starts the message of an `InputError`, in a job's log and on standard error."""
CODE_CHANGED_MESSAGE = "The code or a numerical package changed after this run began. Start the run again."

_PLOTTING_PACKAGE = "matplotlib"
_THREAD_COUNT_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

type NamedPaths = dict[str, Path | list[Path]]


class StepCall(TypedDict):
    """The part of a job that determines its results. Snakemake reruns the job when this changes."""

    function: str
    """The step, as "module:name" relative to `designpriors.studies`."""
    code_hash: str
    """The value of `compute_step_hash` when the job was submitted."""
    methods: list[Mapping[str, Any]]
    """The config entries of the methods that the job fits, if any."""
    settings: dict[str, Any]


class JobContext(TypedDict):
    """The rest of a job: its files, and the values that cannot change its results."""

    input: dict[str, str | list[str]]
    output: dict[str, str | list[str]]
    wildcards: dict[str, str]
    threads: int
    untracked: dict[str, Any]


def compute_step_hash(function: str, methods: Sequence[Mapping[str, Any]] = ()) -> str:
    """Hash the code that the step `function` imports, the code of the `methods` that it fits, and package versions."""
    code_hash = _compute_module_hash(_get_module_name(function))
    if not methods:
        return code_hash
    # This module is part of every hash. An import statement would make an edit of method_hash rerun every step.
    compute_method_hash = import_module("designpriors.studies.comparison.method_hash").compute_method_hash
    return _hash_strings([code_hash, *map(compute_method_hash, methods)])


@cache
def _compute_module_hash(module: str) -> str:
    packages = list(NUMERICAL_PACKAGES)
    if any(map(_imports_plotting_package, find_imported_modules(module))):
        packages.append(_PLOTTING_PACKAGE)
    source_hashes = [compute_source_hash(module), compute_source_hash("designpriors.studies.step")]
    return _hash_strings([*source_hashes, *map(_get_package_version, packages)])


@cache
def _imports_plotting_package(module: str) -> bool:
    """Return whether `module`, which belongs to this package, has an import statement for matplotlib."""
    base_path = PACKAGE_DIRECTORY.parent.joinpath(*module.split("."))
    path = next(filter(Path.is_file, [base_path / "__init__.py", base_path.with_suffix(".py")]))
    # Every job runs this for all of its modules, and a text search is far cheaper than parsing.
    if _PLOTTING_PACKAGE.encode() not in path.read_bytes():
        return False
    return any(name.partition(".")[0] == _PLOTTING_PACKAGE for name in parse_module(module, path).imports)


_get_package_version = cache(metadata.version)


def _hash_strings(strings: list[str]) -> str:
    return hashlib.sha256(" ".join(strings).encode()).hexdigest()[:16]


def _get_module_name(function: str) -> str:
    return f"designpriors.studies.{function.partition(':')[0]}"


def encode_job(call: StepCall, context: JobContext) -> str:
    """Encode a job as one alphanumeric token, which no shell alters.

    The JSON is compressed because cmd.exe limits a command to 8,191 characters. The base 32 alphabet has no "0", which
    therefore replaces the padding character "=".
    """
    compressed = zlib.compress(json.dumps([call, context]).encode())
    return base64.b32encode(compressed).decode().replace("=", "0")


def decode_job(token: str) -> tuple[StepCall, JobContext]:
    """Invert `encode_job`."""
    call, context = json.loads(zlib.decompress(base64.b32decode(token.replace("0", "="))))
    return call, context


def run_step(call: StepCall, context: JobContext) -> None:
    """Call the step with temporary output paths, and rename the outputs once it has returned."""
    function = _import_step(call["function"])
    methods = call["methods"]
    if compute_step_hash(call["function"], methods) != call["code_hash"]:
        raise InputError(CODE_CHANGED_MESSAGE)

    optional_arguments = {
        **context["wildcards"],
        "threads": context["threads"],
        "method": methods[0] if methods else None,
        "method_group": methods,
    }
    parameters = inspect.signature(function).parameters
    arguments = {name: value for name, value in optional_arguments.items() if name in parameters}
    arguments |= call["settings"] | context["untracked"]
    with _stage_outputs(_convert_to_paths(context["output"])) as outputs:
        function(**arguments, **_convert_to_paths(context["input"]), **outputs)


def _import_step(function: str) -> Callable[..., None]:
    """Import a step with the garbage collector paused: imports create no garbage, but trigger many collections."""
    gc.disable()
    try:
        module = import_module(_get_module_name(function))
        gc.freeze()
    finally:
        gc.enable()
    return getattr(module, function.partition(":")[2])


def _convert_to_paths(named_files: dict[str, str | list[str]]) -> NamedPaths:
    return {
        name: Path(files) if isinstance(files, str) else [Path(file) for file in files]
        for name, files in named_files.items()
    }


@contextmanager
def _stage_outputs(outputs: NamedPaths) -> Iterator[NamedPaths]:
    """Yield temporary paths for `outputs`, and rename them to the final paths unless the block raises.

    The temporary paths are in a hidden directory next to the first output, and so on the same file system.
    """
    final_paths = [path for paths in outputs.values() for path in (paths if isinstance(paths, list) else [paths])]
    if not final_paths:
        yield {}
        return

    parent = final_paths[0].parent
    prefix = f".{final_paths[0].name}.partial-"
    # A killed job leaves its staging directory behind.
    for stale_directory in parent.glob(f"{glob.escape(prefix)}*"):
        shutil.rmtree(stale_directory, ignore_errors=True)

    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as staging_directory:
        # Outputs with a common parent keep one, because a step may derive one output's path from another's.
        parents = list(dict.fromkeys(path.parent for path in final_paths))
        staged = {path: Path(staging_directory, str(parents.index(path.parent)), path.name) for path in final_paths}
        for staged_path in staged.values():
            staged_path.parent.mkdir(exist_ok=True)
        yield {
            name: [staged[path] for path in paths] if isinstance(paths, list) else staged[paths]
            for name, paths in outputs.items()
        }
        for final_path, staged_path in staged.items():
            staged_path.replace(final_path)


def main() -> None:
    """Run the job that the first command-line argument encodes."""
    # A multithreaded sum rounds differently, so results would depend on the cores. NumPy reads these on import.
    os.environ.update(dict.fromkeys(_THREAD_COUNT_VARIABLES, "1"))
    # The user's estimators are in the working directory. It comes last, so that no script there shadows a library.
    sys.path.append(str(Path.cwd()))
    # Skip the interpreter's final collection, which would traverse every object of every library.
    atexit.register(gc.freeze)

    call, context = decode_job(sys.argv[1])
    print(f"{JOB_PREFIX}{json.dumps(context)}", f"Call: {json.dumps(call)}", sep="\n", flush=True)
    try:
        run_step(call, context)
    except InputError as error:
        sys.exit(f"{ERROR_PREFIX}{error}")


if __name__ == "__main__":
    main()
