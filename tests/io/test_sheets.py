"""The values of a sheet's cells, and the limits on its size."""

import datetime
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from support.data_files import CLEAN_COLUMNS, get_columns
from support.workbooks import CLEAN_ROWS, build_workbook, build_xlsx, replace_sheet_xml, serialize_workbook

from designpriors.errors import InputError
from designpriors.io import limits, sheets
from designpriors.io.reading import read_file

# Written by xlwt. It has a read-me sheet, and a table below a title with a merged label, dates and an error cell.
XLS_SAMPLE = Path(__file__).parent / "samples" / "visits.xls"
LAST_ROW = 1_048_576
LAST_COLUMN = 16_384


def test_label_merged_down_a_column_applies_to_each_row(read_content):
    workbook = build_workbook(data=[["site", "y"], ["a", 1], [None, 2], ["b", 3]])
    workbook["data"].merge_cells("A2:A3")
    assert get_columns(read_content(serialize_workbook(workbook), "a.xlsx"))["site"] == ["a", "a", "b"]


def test_table_away_from_first_cell_keeps_its_coordinates(read_content):
    workbook = build_workbook(data=[["site", "y"], ["a", 1], [None, 2], ["b", 3]])
    workbook["data"].move_range("A1:B4", rows=2, cols=3)
    workbook["data"].merge_cells("D4:D5")
    file = read_content(serialize_workbook(workbook), "a.xlsx")
    assert get_columns(file) == {"site": ["a", "a", "b"], "y": [1, 2, 3]}
    assert file.table.index.tolist() == [4, 5, 6]


def test_error_cell_raises_unless_it_means_missing(read_content):
    content = build_xlsx(data=[["x", "y"], [1, "#N/A"], ["#DIV/0!", 2], [3, 4], [5, 6]])
    with pytest.raises(InputError, match="row 3 has '#DIV/0!'"):
        read_content(content, "a.xlsx")
    actual = get_columns(read_content(content, "a.xlsx", missing=["#DIV/0!"]))
    assert actual == {"x": [1, None, 3, 5], "y": [None, 2, 4, 6]}


def test_formula_gives_its_cached_value_or_is_missing(read_content):
    content = build_xlsx(data=[["x", "y"], [1, 7], [2, "=A3*2"], [3, 8]])
    content = replace_sheet_xml(content, "<v>7</v>", "<f>A2*7</f><v>7</v>")
    assert get_columns(read_content(content, "a.xlsx"))["y"] == [7, None, 8]


@pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904])
@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (datetime.date(2024, 1, 31), "2024-01-31 00:00:00"),
        (datetime.datetime(2024, 1, 31, 17, 30, 5), "2024-01-31 17:30:05"),
        (datetime.datetime(1887, 6, 5, 12), "1887-06-05 12:00:00"),
        (datetime.time(17, 30), "17:30:00"),
        (datetime.timedelta(hours=49), "2 days, 1:00:00"),
    ],
)
def test_dates_and_times_become_text(tmp_path, epoch, value, expected):
    workbook = build_workbook(data=[["x", "visit"], [1, value]])
    workbook.epoch = epoch
    workbook.save(tmp_path / "a.xlsx")
    assert get_columns(read_file(tmp_path / "a.xlsx", {}))["visit"] == [expected]


def test_integer_among_text_has_no_decimal_point(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(build_xlsx(data=[["x", "stage"], [1, 2], [2, "2b"], [3, 2.5]]))
    assert get_columns(read_file(tmp_path / "a.xlsx", {}))["stage"] == ["2", "2b", "2.5"]


def test_long_integers_stay_exact(read_content):
    content = build_xlsx(data=[["id", "y"], [101, 0.5], [102, 1.5]])
    content = replace_sheet_xml(content, "<v>10", "<v>20000000000000000")
    assert get_columns(read_content(content, "a.xlsx"))["id"] == [2 * 10**17 + 1, 2 * 10**17 + 2]


def test_final_rows_of_missing_values_are_kept_in_new_data(tmp_path):
    pd.DataFrame({"x": [None, 1.5, None, None]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert get_columns(read_file(tmp_path / "a.xlsx", {"required_columns": ["x"]})) == {"x": [None, 1.5, None, None]}
    assert get_columns(read_file(tmp_path / "a.xlsx", {})) == {"x": [1.5]}


def test_xls_file_is_read():
    file = read_file(XLS_SAMPLE, {})
    assert get_columns(file) == {
        "site": ["Süd", "Süd", "Nord"],
        "dose": [0.5, None, 2],
        "visit": ["2024-01-31 00:00:00", "2024-02-01 17:30:00", None],
    }
    assert file.table.index.tolist() == [4, 5, 6]


def test_distant_formats_and_merges_use_no_memory_and_are_not_a_table(read_content):
    workbook = build_workbook(notes=[["Read me"], ["first"]], data=CLEAN_ROWS)
    for sheet in workbook:
        sheet.cell(LAST_ROW, LAST_COLUMN).number_format = "0.00"
        sheet.merged_cells.add("H10:XFD1000000")
    content = serialize_workbook(workbook)
    tracemalloc.start()
    actual = get_columns(read_content(content, "a.xlsx"))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert actual == CLEAN_COLUMNS
    assert peak_bytes < 20e6


@pytest.mark.parametrize(
    ("row_number", "column_number"), [(LAST_ROW, LAST_COLUMN), (LAST_ROW, 60), (4000, LAST_COLUMN)]
)
def test_distant_value_raises_before_the_sheet_is_allocated(read_content, monkeypatch, row_number, column_number):
    workbook = build_workbook(data=CLEAN_ROWS)
    workbook["data"].cell(row_number, column_number, "note")
    monkeypatch.setattr(sheets.CalamineWorkbook, "get_sheet_by_name", lambda *_, **__: pytest.fail("allocated"))
    with pytest.raises(InputError, match=f"{row_number:,} rows and {column_number:,} columns.*limit is 50,000,000"):
        read_content(serialize_workbook(workbook), "a.xlsx")


def test_cell_limit_applies_if_the_declared_size_is_wrong(read_content, monkeypatch):
    content = replace_sheet_xml(build_xlsx(data=CLEAN_ROWS), 'ref="A1:E5"', 'ref="A1"')
    assert get_columns(read_content(content, "a.xlsx")) == CLEAN_COLUMNS
    monkeypatch.setattr(limits, "MAX_SHEET_CELLS", 24)
    with pytest.raises(InputError, match="limit is 24 cells"):
        read_content(content, "a.xlsx")


def test_size_limit_applies_to_decompressed_workbook(read_content, monkeypatch):
    content = build_xlsx(data=CLEAN_ROWS * 100)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2 * len(content))
    with pytest.raises(InputError, match="after decompression"):
        read_content(content, "a.xlsx")


def test_truncated_xlsx_raises(read_content):
    with pytest.raises(InputError, match="not a readable xlsx workbook"):
        read_content(build_xlsx(data=CLEAN_ROWS)[:-100], "a.xlsx")


def test_truncated_xls_raises(read_content):
    with pytest.raises(InputError, match="not a readable xls workbook"):
        read_content(XLS_SAMPLE.read_bytes()[:2000], "a.xls")
