"""Encodings and gzip compression of text files."""

import gzip

import pytest
from support.data_files import CLEAN_COLUMNS, CLEAN_CSV, get_columns

from designpriors.errors import InputError
from designpriors.io import limits


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("file_name", ["data.csv", "data.CSV.gz"])
def test_excel_encodings_and_gzip_are_detected(read_content, encoding, file_name):
    content = CLEAN_CSV.replace("\n", "\r\n").encode(encoding)
    if file_name.endswith("gz"):
        content = gzip.compress(content)
    file = read_content(content, file_name)
    assert get_columns(file) == CLEAN_COLUMNS
    assert get_columns(read_content(content, file_name, encoding=encoding)) == CLEAN_COLUMNS
    assert ("read as cp1252" in str(file.collect_notes([]))) == (encoding == "cp1252")


@pytest.mark.parametrize(("encoding", "text"), [("utf-16-le", CLEAN_CSV), ("cp1250", CLEAN_CSV.replace("Süd", "Ťuk"))])
def test_other_encodings_require_the_setting(read_content, encoding, text):
    with pytest.raises(InputError, match="set `encoding`"):
        read_content(text.encode(encoding))
    assert get_columns(read_content(text.encode(encoding), encoding=encoding)) == get_columns(read_content(text))


def test_truncated_gzip_raises(read_content):
    with pytest.raises(InputError, match="not readable gzip"):
        read_content(gzip.compress(CLEAN_CSV.encode())[:-20], "a.csv.gz")


def test_size_limit_applies_to_decompressed_content(read_content, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10_000)
    with pytest.raises(InputError, match="the limit is"):
        read_content(gzip.compress(CLEAN_CSV.encode() * 1000), "a.csv.gz")


def test_empty_file_raises(read_content):
    with pytest.raises(InputError, match="empty"):
        read_content("")
