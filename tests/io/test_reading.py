"""The choice of a reader by suffix, and the errors that all formats have in common."""

import pytest
from support.data_files import CLEAN_CSV, LABELED_TABLE, write_labeled_file

from designpriors.errors import InputError
from designpriors.io import limits
from designpriors.io.reading import read_file


@pytest.mark.parametrize(
    ("file_name", "settings", "message"),
    [
        ("a.xlsx", {}, "not a readable xlsx"),
        ("a.xls", {}, "not a readable xls "),
        ("a.parquet", {}, "not readable Parquet"),
        ("a.ods", {}, "must end in"),
        ("a.csv", {"encoding": "klingon"}, "not known"),
        ("a.csv", {"header_row": 99}, "`header_row` is 99"),
    ],
)
def test_wrong_suffix_or_invalid_setting_raises(read_content, file_name, settings, message):
    with pytest.raises(InputError, match=message):
        read_content(CLEAN_CSV, file_name, **settings)


def test_file_above_size_limit_raises(read_content, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    with pytest.raises(InputError, match="the limit is"):
        read_content(CLEAN_CSV)


def test_file_without_rows_raises(tmp_path):
    LABELED_TABLE[:0].to_parquet(tmp_path / "a.parquet")
    write_labeled_file(tmp_path / "a.sav", LABELED_TABLE[:0], {})
    for file_name in ("a.parquet", "a.sav"):
        with pytest.raises(InputError, match="no rows of data"):
            read_file(tmp_path / file_name, {})
