"""The entry point of the `designpriors` command, which dispatches to `run`, `study`, `predict` and `regenerate`."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

from designpriors.cli.arguments import build_parser
from designpriors.cli.regenerate import regenerate_archive
from designpriors.cli.signal_handling import SignalInterrupt
from designpriors.cli.snakemake_process import SCHEMA_DIRECTORY, build_snakemake_command
from designpriors.cli.study import run_study
from designpriors.errors import InputError
from designpriors.studies.schema_validation import validate_settings
from designpriors.studies.step import ERROR_PREFIX
from designpriors.studies.user.settings import READER_SETTINGS, load_study_options
lazy from designpriors.cli.predict import predict_file

_INPUT_ERROR_STATUS = 2
# A shell reports this plus the signal number for a process that a signal has ended.
_SIGNAL_STATUS_OFFSET = 128


def main(arguments: list[str] | None = None) -> int:
    """Run the `designpriors` command.

    Parameters
    ----------
    arguments : list of str, optional
        The command-line arguments after the program name. The default is `sys.argv[1:]`.

    Returns
    -------
    int
        The exit status: 0 on success, 2 for invalid input, 128 + the signal number after an interrupt, and otherwise
        that of Snakemake. On POSIX systems `run` does not return, because Snakemake replaces the process.
    """
    if arguments is None:
        arguments = sys.argv[1:]
    # Otherwise `python -m` would let a script in the working directory, such as select.py, shadow a library module.
    os.environ["PYTHONSAFEPATH"] = "1"
    try:
        return _dispatch_command(arguments)
    except InputError as error:
        print(f"{ERROR_PREFIX}{error}", file=sys.stderr)
        return _INPUT_ERROR_STATUS
    except KeyboardInterrupt as interrupt:
        with suppress(OSError):  # After SIGHUP there is no terminal.
            print("Interrupted. Run the same command to resume.", file=sys.stderr)
        signal_number = interrupt.signal_number if isinstance(interrupt, SignalInterrupt) else signal.SIGINT
        return _SIGNAL_STATUS_OFFSET + signal_number


def _dispatch_command(arguments: list[str]) -> int:
    command_name = arguments[0] if arguments else None
    if command_name == "run":
        return _run_workflow(arguments[1:])
    if command_name == "predict":
        return _run_predict(vars(build_parser().parse_args(arguments)))
    if command_name == "regenerate":
        return regenerate_archive(build_parser().parse_args(arguments).archive)
    # The parser exits on anything but `study`.
    separator_index = arguments.index("--") if "--" in arguments else len(arguments)
    options = vars(build_parser().parse_args(arguments[:separator_index]))
    return run_study(options, snakemake_arguments=arguments[separator_index + 1 :])


def _run_workflow(snakemake_arguments: list[str]) -> int:
    command = build_snakemake_command(snakemake_arguments)
    if os.name == "nt":  # Windows cannot replace a process.
        return subprocess.call(command)
    # Snakemake replaces this process, so that it receives signals directly.
    os.execv(command[0], command)


def _run_predict(options: dict[str, Any]) -> int:
    reader_settings: dict[str, Any] = {name: options.pop(name) for name in READER_SETTINGS if name in options}
    if reader_settings:
        validate_settings(reader_settings, {"properties": load_study_options(SCHEMA_DIRECTORY)})
    predict_file(**options, **reader_settings)
    return 0
