"""Signals that reach `designpriors study` while a step is running."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from support.study_command import make_study_data
from support.workflow_runner import prepend_python_path

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")]

# Simulates a long fit: each step creates the file "started", waits for the file "continue", and then fails.
BLOCKING_SITECUSTOMIZE = """
import os, sys, time
if "designpriors.studies.step" in sys.orig_argv:
    open("started", "w").close()
    while not os.path.exists("continue"):
        time.sleep(0.05)
    os._exit(1)
"""


@contextmanager
def start_blocked_study(directory, *options, ignored_signals=()):
    """Start a study in a new session. Once its first step blocks, yield its process and that process's descendants."""
    make_study_data().to_csv(directory / "data.csv", index=False)
    (directory / "site").mkdir()
    (directory / "site" / "sitecustomize.py").write_text(BLOCKING_SITECUSTOMIZE)
    statements = ["import signal, sys", "from designpriors.cli import main"]
    for signal_number in (signal.SIGINT, signal.SIGHUP):
        disposition = "SIG_IGN" if signal_number in ignored_signals else "SIG_DFL"
        statements.append(f"signal.signal({signal_number}, signal.{disposition})")
    statements.append("sys.exit(main())")
    with subprocess.Popen(
        [sys.executable, "-c", "; ".join(statements), "study", "data.csv", "y ~ x", *options],
        cwd=directory,
        env=os.environ | {"PYTHONPATH": prepend_python_path(directory / "site")},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            while not (directory / "started").exists():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            assert any((directory / ".snakemake" / "locks").iterdir())
            yield process, psutil.Process(process.pid).children(recursive=True)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("signal_name", "kill_function", "options"),
    [
        ("SIGTERM", "kill", []),
        ("SIGTERM", "killpg", []),
        ("SIGHUP", "killpg", []),
        ("SIGINT", "killpg", []),
        ("SIGHUP", "kill", ["--", "--keep-going"]),
    ],
)
def test_signal_leaves_no_process_or_lock(tmp_path, signal_name, kill_function, options):
    signal_number = signal.Signals[signal_name]
    with start_blocked_study(tmp_path, *options) as (process, descendants):
        assert len(descendants) >= 2
        getattr(os, kill_function)(process.pid, signal_number)
        _, stderr = process.communicate(timeout=120)
        # A terminated process takes a moment to exit.
        _, surviving_processes = psutil.wait_procs(descendants, timeout=3)
        assert surviving_processes == []
    assert process.returncode == 128 + signal_number
    assert stderr.endswith("Run the same command to resume.\n")
    assert list(tmp_path.glob(".snakemake/locks/*")) == []


def test_study_survives_sighup_under_nohup(tmp_path):
    with start_blocked_study(tmp_path, ignored_signals=[signal.SIGHUP]) as (process, _):
        os.killpg(process.pid, signal.SIGHUP)
        (tmp_path / "continue").touch()
        _, stderr = process.communicate(timeout=120)
        assert "Error in rule prepare_study" in stderr
    assert process.returncode == 1
