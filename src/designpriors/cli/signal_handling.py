"""Run Snakemake as a child process that exits with this one, leaving no job running and no directory locked."""

import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from types import FrameType
from typing import Any

import psutil

from designpriors.studies import step

_CLEANUP_TIMEOUT_SECONDS = 5
_POLL_INTERVAL_SECONDS = 0.1


class SignalInterrupt(KeyboardInterrupt):
    """The run was interrupted by the signal `signal_number`."""

    def __init__(self, signal_number: int) -> None:
        self.signal_number = signal_number


@contextmanager
def start_supervised_process(command: list[str], **popen_options: Any) -> Iterator[subprocess.Popen]:
    """Start Snakemake and yield its process. On SIGINT, SIGTERM or SIGHUP, stop it and then raise `SignalInterrupt`."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        # Windows sends Ctrl-C to every process of the console, and only the main thread can install handlers.
        with subprocess.Popen(command, **popen_options) as process:
            yield process
        return

    received_signals: list[int] = []
    wakeup_queue: SimpleQueue[None] = SimpleQueue()  # Unlike an Event, it is reentrant and so safe in a signal handler.

    def record_signal(signal_number: int, _frame: FrameType | None) -> None:
        received_signals.append(signal_number)
        wakeup_queue.put(None)

    def stop_on_signal() -> None:
        wakeup_queue.get()
        if received_signals:
            _stop_snakemake(process, received_signals[0])

    previous_handlers = {
        signal_number: signal.signal(signal_number, record_signal)
        for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        # A signal that the caller ignores, as nohup does with SIGHUP, stays ignored.
        if signal.getsignal(signal_number) != signal.SIG_IGN
    }
    try:
        with subprocess.Popen(command, preexec_fn=_set_child_signal_handlers, **popen_options) as process:
            # This needs a thread, because the caller must keep reading Snakemake's output.
            threading.Thread(target=stop_on_signal, daemon=True).start()
            yield process
    finally:
        wakeup_queue.put(None)
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)
    if received_signals:
        raise SignalInterrupt(received_signals[0])


def _set_child_signal_handlers() -> None:
    # Closing the terminal also sends SIGHUP to Snakemake, which would exit without releasing its lock.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _stop_snakemake(process: subprocess.Popen, signal_number: int) -> None:
    """Interrupt Snakemake, which cancels cluster jobs and releases its lock, and terminate the steps it waits for."""
    # Ctrl-C has already reached Snakemake, and a second interrupt would abort its cleanup.
    if signal_number == signal.SIGINT and _wait_for_exit(process, _CLEANUP_TIMEOUT_SECONDS):
        return
    process.send_signal(signal.SIGINT)
    while not _wait_for_exit(process, _POLL_INTERVAL_SECONDS):
        _terminate_steps(process.pid)


def _terminate_steps(snakemake_pid: int) -> None:
    """Terminate each step that descends from `snakemake_pid`, with its workers. Any of them may exit meanwhile."""
    with suppress(psutil.Error):
        for descendant in psutil.Process(snakemake_pid).children(recursive=True):
            with suppress(psutil.Error):
                if step.__name__ in descendant.cmdline():
                    for step_process in (*descendant.children(recursive=True), descendant):
                        step_process.terminate()


def _wait_for_exit(process: subprocess.Popen, timeout_seconds: float) -> bool:
    """Return whether `process` exits within `timeout_seconds`."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(timeout_seconds)
    return process.returncode is not None
