"""SPSS, Stata and SAS files."""

import datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from support.data_files import LABELED_TABLE, VALUE_LABELS, get_columns, write_labeled_file

from designpriors.errors import InputError
from designpriors.io.reading import read_file
from designpriors.studies.user.settings import compute_file_checksum

EXPECTED_COLUMNS = {
    "y": [1.5, 2.25, None, 4.0, 0.5, 3.0],
    "arm": ["Low", "Placebo", "High", None, "Placebo", "Low"],
    "ill": ["Yes", "No", "No", "Yes", "No", "Yes"],
    "pain": [1, 4, 7, None, 3, 5],
    "town": ["Zürich", None, "Bern", "Bern", "Zürich", "Bern"],
}


def write_transport_file(directory, display_format="YESNO"):
    """Write a SAS transport file whose column `ill` has `display_format`, and return its path."""
    path = directory / "a.xpt"
    pyreadstat.write_xport(LABELED_TABLE[["y", "ill"]], str(path), variable_format={"ill": display_format})
    return path


@pytest.mark.parametrize("file_name", ["a.sav", "a.ZSAV"])
def test_spss_labels_and_missing_codes_are_applied(tmp_path, file_name):
    missing_ranges = {"arm": [99], "pain": [{"lo": 90, "hi": 99}]}
    path = write_labeled_file(tmp_path / file_name, missing_ranges=missing_ranges, compress=file_name != "a.sav")
    file = read_file(path, {})
    assert get_columns(file) == EXPECTED_COLUMNS
    assert list(file.table["arm"].cat.categories) == ["Placebo", "Low", "High"]
    assert list(file.table["ill"].cat.categories) == ["No", "Yes"]
    assert "declares 99 = Refused missing (1 row)" in file.collect_notes(["arm"])[0]
    assert "labels only 1 = None, 7 = Worst" in file.collect_notes(["pain"])[0]
    assert file.collect_notes(["y", "ill"]) == [
        "Value labels make factors of 'ill'. To keep a column's numbers, use `codes`."
    ]


def test_stata_labels_and_extended_missing_values_are_applied(tmp_path):
    table = LABELED_TABLE.assign(arm=[2, 1, 3, "a", 1, 2], pain=[1, 4, 7, "b", 3, 5])
    labels = VALUE_LABELS | {"arm": VALUE_LABELS["arm"] | {"a": "Refused"}}
    path = write_labeled_file(tmp_path / "a.dta", table, labels, missing_user_values={"arm": ["a"], "pain": ["b"]})
    assert get_columns(read_file(path, {})) == EXPECTED_COLUMNS


def test_stata_file_written_by_pandas_is_read(tmp_path):
    table = pd.DataFrame({"x": np.float32([0.5, -99.9]), "n": np.int8([1, 2]), "g": pd.Categorical(["b", "a"])})
    table.assign(day=pd.to_datetime(["2024-01-31", None])).to_stata(tmp_path / "a.dta", write_index=False)
    expected = {"x": [0.5, None], "n": [1, 2], "g": ["b", "a"], "day": [datetime.datetime(2024, 1, 31), None]}
    assert get_columns(read_file(tmp_path / "a.dta", {"missing": [-99.9]})) == expected


def test_sas_file_without_catalog_keeps_its_codes(tmp_path):
    file = read_file(write_transport_file(tmp_path), {})
    assert get_columns(file) == {"y": EXPECTED_COLUMNS["y"], "ill": [1, 2, 2, 1, 2, 1]}


def test_sas_catalog_changes_the_file_checksum(tmp_path):
    path = write_transport_file(tmp_path)
    checksum_without_catalog = compute_file_checksum({"file": path})
    (tmp_path / "formats.sas7bcat").write_bytes(b"damaged")
    assert compute_file_checksum({"file": path}) != checksum_without_catalog


def test_damaged_sas_catalog_raises(tmp_path):
    (tmp_path / "formats.sas7bcat").write_bytes(b"damaged")
    with pytest.raises(InputError, match=r"formats\.sas7bcat is not a readable SAS catalogue"):
        read_file(write_transport_file(tmp_path), {})


@pytest.mark.parametrize(
    ("catalog_key", "display_format"),
    [("YESNO", "YESNO"), ("YESNO.", "YESNO"), ("YESNO.", "YESNO."), ("YESNO.", "YESNO8."), ("YESNO.", "yesno8.2")],
)
def test_sas_catalog_labels_apply_to_format_of_any_width(tmp_path, monkeypatch, catalog_key, display_format):
    """ReadStat ends each of a catalogue's names with a dot, and adds its width to a column's format."""
    # Only SAS can write a catalogue, so its reader is mocked.
    (tmp_path / "formats.sas7bcat").touch()
    metadata = SimpleNamespace(value_labels={catalog_key: VALUE_LABELS["ill"]})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: (None, metadata))
    file = read_file(write_transport_file(tmp_path, display_format), {})
    assert get_columns(file)["ill"] == EXPECTED_COLUMNS["ill"]


@pytest.mark.parametrize("missing", [[99, 98], ["Refused", "Don't know"]])
def test_undeclared_missing_codes_are_noted_and_match_by_code_or_label(tmp_path, missing):
    path = write_labeled_file(tmp_path / "a.sav")
    assert "98 = Don't know" in read_file(path, {}).collect_notes(["pain"])[0]
    assert get_columns(read_file(path, {"missing": missing})) == EXPECTED_COLUMNS


def test_codes_setting_keeps_the_numbers(tmp_path):
    path = write_labeled_file(tmp_path / "a.sav", missing_ranges={"arm": [99]})
    assert get_columns(read_file(path, {"codes": ["arm"]}))["arm"] == [2, 1, 3, None, 1, 2]


def test_codes_with_equal_labels_stay_distinct(tmp_path):
    labels = {"g": {1: "Other", 2: "Other", 3: "Main"}}
    path = write_labeled_file(tmp_path / "a.sav", pd.DataFrame({"g": [1.0, 2, 3]}), labels)
    assert get_columns(read_file(path, {}))["g"] == ["Other (1)", "Other (2)", "Main"]


def test_empty_string_is_missing_and_blank_label_is_ignored(tmp_path):
    table = pd.DataFrame({"sex": ["f", "", "m"], "n": [1.0, 2, 3]})
    path = write_labeled_file(tmp_path / "a.sav", table, {"sex": {"f": "Woman", "m": "Man"}, "n": {1: " "}})
    assert get_columns(read_file(path, {})) == {"sex": ["Woman", None, "Man"], "n": [1, 2, 3]}


@pytest.mark.parametrize("suffix", ["sav", "dta", "sas7bdat", "xpt"])
def test_file_of_another_format_raises(read_content, suffix):
    with pytest.raises(InputError, match="is not a readable"):
        read_content("y,x\n1,2\n" * 200, f"a.{suffix}")


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_truncated_file_raises(tmp_path, suffix):
    path = write_labeled_file(tmp_path / f"a.{suffix}", pd.DataFrame({"x": np.arange(1000.0), "y": 0.5}), {})
    path.write_bytes(path.read_bytes()[:-4000])
    with pytest.raises(InputError, match="is not a readable"):
        read_file(path, {})


def test_encoding_settings_apply_to_old_stata_files(tmp_path):
    table = pd.DataFrame({"town": ["Genève"]})
    pyreadstat.write_dta(table, str(tmp_path / "utf8.dta"), version=13)
    table.to_stata(tmp_path / "latin1.dta", write_index=False, version=114)
    table.to_stata(tmp_path / "recent.dta", write_index=False, version=118)
    for file_name, settings in [
        ("utf8.dta", {"encoding": "utf-8"}),
        ("utf8.dta", {"default_encoding": "utf-8"}),
        ("latin1.dta", {}),
        ("latin1.dta", {"encoding": "latin-1"}),
        ("recent.dta", {"default_encoding": "cp1250"}),
    ]:
        assert get_columns(read_file(tmp_path / file_name, settings)) == {"town": ["Genève"]}
