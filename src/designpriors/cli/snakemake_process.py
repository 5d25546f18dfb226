"""Locate the bundled workflow, and run Snakemake on it in the current directory."""

import errno
import re
import subprocess
import sys
from pathlib import Path

from designpriors._utils.source_hash import PACKAGE_DIRECTORY
from designpriors.cli.signal_handling import start_supervised_process
from designpriors.errors import InputError
from designpriors.studies.step import ERROR_PREFIX


def _find_workflow_directory() -> Path:
    """A wheel contains a copy of the workflow. An editable install does not, and uses the checkout's files."""
    package_directory = PACKAGE_DIRECTORY.resolve()
    bundled_directory = package_directory / "_workflow"
    return bundled_directory if bundled_directory.is_dir() else package_directory.parents[1]


WORKFLOW_DIRECTORY = _find_workflow_directory()
"""The directory of the Snakefile."""
SCHEMA_DIRECTORY = WORKFLOW_DIRECTORY / "workflow" / "schemas"
CONCURRENT_RUN_MESSAGE = "Another run is making these results."

_PROGRESS_PATTERN = re.compile(r"\d+ of \d+ steps \(\d+%\) done")
_WRITE_ERROR_CODES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)
_WRITE_ERROR_PATTERN = re.compile(rf"\[Errno (?:{'|'.join(map(str, _WRITE_ERROR_CODES))})\] (?P<reason>.*)")
_ERASE_LINE = "\033[K"


def build_snakemake_command(arguments: list[str], entry_module: str = "snakemake") -> list[str]:
    """Return the command that runs the bundled workflow with Snakemake's `arguments`."""
    return [
        sys.executable,
        "-m",
        entry_module,
        "--snakefile",
        str(WORKFLOW_DIRECTORY / "Snakefile"),
        "--workflow-profile",
        str(WORKFLOW_DIRECTORY / "profiles" / "default"),
        *map(_resolve_bundled_path, arguments),
    ]


def _resolve_bundled_path(argument: str) -> str:
    """Resolve a path such as config/smoke.yaml to the bundled file, unless it exists in the current directory."""
    bundled_path = WORKFLOW_DIRECTORY / argument
    if argument.startswith(("config/", "profiles/")) and not Path(argument).exists() and bundled_path.exists():
        return str(bundled_path)
    return argument


def run_snakemake(arguments: list[str]) -> int:
    """Run Snakemake with its output shown, and return its exit status."""
    with start_supervised_process(build_snakemake_command(arguments)) as process:
        return process.wait()


def run_snakemake_quietly(arguments: list[str]) -> int:
    """Run Snakemake with only its progress shown, and return its exit status.

    After a failure with a recognised cause, raise `InputError`. After any other failure, print Snakemake's output.
    """
    command = build_snakemake_command(arguments, entry_module="designpriors.cli.snakemake_launcher")
    shows_progress = sys.stderr.isatty()
    output_lines = []
    with start_supervised_process(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        for line in process.stdout or ():
            output_lines.append(line)
            progress = _PROGRESS_PATTERN.search(line)
            if shows_progress and progress:
                print(progress[0], end="\r", file=sys.stderr)
    if shows_progress:
        print(_ERASE_LINE, end="", file=sys.stderr)

    if process.returncode != 0:
        message = _find_failure_message(output_lines)
        if message is not None:
            raise InputError(message)
        sys.stderr.writelines(output_lines)
    return process.returncode


def _find_failure_message(output_lines: list[str]) -> str | None:
    """Describe a locked directory, a step's input error or a failed write, if Snakemake's output shows one."""
    for line in output_lines:
        if "Directory cannot be locked" in line:
            return (
                f"{CONCURRENT_RUN_MESSAGE} If there is none, a killed run left its lock: "
                "run `designpriors run --unlock`, and then this command again."
            )
        if line.startswith(ERROR_PREFIX):
            return line.removeprefix(ERROR_PREFIX).rstrip()
    write_error = _WRITE_ERROR_PATTERN.search("".join(output_lines))
    if write_error:
        return f"Cannot write the study's results: {write_error['reason']}."
    return None
