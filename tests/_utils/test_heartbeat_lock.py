import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
from filelock import FileLock

from designpriors._utils.heartbeat_lock import hold_heartbeat_lock

TIMEOUT_SECONDS = 0.5


def acquire_and_get_time(path):
    with hold_heartbeat_lock(path, TIMEOUT_SECONDS):
        return time.monotonic()


@pytest.mark.slow
def test_running_holder_is_awaited_beyond_timeout(tmp_path):
    with ThreadPoolExecutor() as pool:
        with hold_heartbeat_lock(tmp_path / "a.lock", TIMEOUT_SECONDS):
            future = pool.submit(acquire_and_get_time, tmp_path / "a.lock")
            time.sleep(4 * TIMEOUT_SECONDS)
            release_time = time.monotonic()
        assert future.result() >= release_time


def test_holder_without_heartbeat_causes_timeout(tmp_path):
    with FileLock(tmp_path / "a.lock"), ThreadPoolExecutor() as pool, pytest.raises(TimeoutError):
        pool.submit(acquire_and_get_time, tmp_path / "a.lock").result()


def test_heartbeat_never_returns_to_an_earlier_content(tmp_path):
    """A waiting process that reads the same content twice concludes that the holder has stopped."""
    heartbeat_path = tmp_path / "kernel.heartbeat"
    heartbeat_path.touch()
    contents = []
    with hold_heartbeat_lock(tmp_path / "kernel.lock", timeout_seconds=0.01):
        while len(set(contents)) < 20:
            contents.append(heartbeat_path.read_bytes())
            time.sleep(0.0005)
    assert all(later.startswith(earlier) for earlier, later in pairwise(contents))
