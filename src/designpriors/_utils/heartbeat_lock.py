"""A lock between processes that is awaited for as long as its holder runs, however slowly."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

lazy from filelock import BaseFileLock, FileLock, Timeout

_HEARTBEATS_PER_TIMEOUT = 10


@contextmanager
def hold_heartbeat_lock(path: Path, timeout_seconds: float) -> Iterator[None]:
    """Hold the lock file `path`, and keep appending to a heartbeat file next to it.

    Raises
    ------
    TimeoutError
        If another process holds the lock and writes no heartbeat for `timeout_seconds`.
    """
    heartbeat_path = path.with_suffix(".heartbeat")
    lock = FileLock(path)
    _acquire_while_heartbeat_changes(lock, heartbeat_path, timeout_seconds)
    is_released = Event()

    def write_heartbeats() -> None:
        while not is_released.wait(timeout_seconds / _HEARTBEATS_PER_TIMEOUT):
            # Rewriting would truncate the file, and a waiting process could take that for the absence of a heartbeat.
            with suppress(OSError), heartbeat_path.open("ab") as file:
                file.write(b".")

    thread = Thread(target=write_heartbeats, daemon=True)
    try:
        thread.start()
        yield
    finally:
        is_released.set()
        lock.release()


def _acquire_while_heartbeat_changes(lock: BaseFileLock, heartbeat_path: Path, timeout_seconds: float) -> None:
    # The content is compared, and not the modification time, because the clocks of a cluster's hosts can differ.
    while True:
        previous_heartbeat = _read_heartbeat(heartbeat_path)
        try:
            lock.acquire(timeout=timeout_seconds)
        except Timeout:
            if _read_heartbeat(heartbeat_path) == previous_heartbeat:
                raise
        else:
            return


def _read_heartbeat(path: Path) -> bytes:
    with suppress(FileNotFoundError):
        return path.read_bytes()
    return b""
