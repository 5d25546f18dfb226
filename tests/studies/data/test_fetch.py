"""The real download code, against a server on loopback."""

import hashlib

import pytest
from support.loopback_server import find_closed_port, serve_files

from designpriors.errors import InputError
from designpriors.studies.data.fetch import DownloadError, Source, fetch_source
from designpriors.studies.data.receipts import get_required_revision

BODY = bytes(range(256)) * 1000
FILES = {"data.bin": BODY}
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture(autouse=True)
def isolate_downloads(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    monkeypatch.delenv("DESIGNPRIORS_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def make_source(directory, address=None):
    address = address or f"http://127.0.0.1:{find_closed_port()}"
    return Source("trial", directory / "downloads" / "data.bin", f"{address}/data.bin", SHA256)


@pytest.mark.parametrize("faults", [[], ["cut"], ["missing", "cut"], ["blocked"]])
def test_download_is_retried_and_not_repeated(tmp_path, faults):
    with serve_files(FILES, faults) as (address, requests):
        for _ in range(2):
            make_source(tmp_path, address).obtain(retries=2, timeout=30)
    assert len(requests) == len(faults) + 1
    assert {path.name: path.read_bytes() for path in (tmp_path / "downloads").iterdir()} == FILES
    (tmp_path / "ordinary").touch()
    assert make_source(tmp_path).target.stat().st_mode == (tmp_path / "ordinary").stat().st_mode


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cut", "cut off"),
        ("silence", "no answer in time"),
        ("missing", "status 404"),
        *((fault, "another SHA-256 checksum") for fault in ("blocked", "empty", "wrong")),
    ],
)
def test_failed_download_reports_the_reason_and_leaves_no_file(tmp_path, fault, message):
    with serve_files(FILES, [fault] * 2) as (address, _):
        reason = make_source(tmp_path, address).get_download_error(retries=1, timeout=0.2 if fault == "silence" else 30)
    for part in (message, f"{address}/data.bin", str(tmp_path / "downloads" / "data.bin")):
        assert part in reason
    assert list((tmp_path / "downloads").iterdir()) == []


def test_closed_port_raises_download_error(tmp_path):
    with pytest.raises(DownloadError, match="no connection"):
        make_source(tmp_path).obtain(retries=0, timeout=30)


def test_local_copy_is_verified_and_not_modified(tmp_path, monkeypatch):
    local_copy = tmp_path / "data.bin"
    monkeypatch.setenv("DESIGNPRIORS_DATA", str(tmp_path))
    local_copy.write_bytes(b"altered")
    with pytest.raises(InputError, match=r"data\.bin has the SHA-256 checksum"):
        make_source(tmp_path).obtain(retries=0, timeout=30)
    assert local_copy.read_bytes() == b"altered"
    local_copy.write_bytes(BODY)
    make_source(tmp_path).obtain(retries=0, timeout=30)
    assert make_source(tmp_path).target.read_bytes() == local_copy.read_bytes()


def test_revision_increases_when_the_file_is_altered_or_deleted(tmp_path):
    file = tmp_path / "data.bin"
    receipt = tmp_path / "trial.json"
    file.write_bytes(BODY)
    settings = {"urls": {"trial": make_source(tmp_path).url}, "retries": 0, "timeout": 30}
    fetch_source(
        receipt=receipt,
        source="trial",
        file=str(file),
        sha256=SHA256,
        revision=get_required_revision(receipt),
        **settings,
    )
    assert get_required_revision(receipt) == 1
    file.write_bytes(b"altered")
    assert get_required_revision(receipt) == 2
    file.unlink()
    assert get_required_revision(receipt) == 2
