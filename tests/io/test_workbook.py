"""The choice of a workbook's sheet and header, and the types of its columns."""

import pytest
from support.data_files import CLEAN_COLUMNS, get_columns
from support.workbooks import CLEAN_ROWS, build_workbook, build_xlsx, serialize_workbook

from designpriors.errors import InputError


def test_workbook_gives_the_stored_table(read_content):
    assert get_columns(read_content(build_xlsx(data=CLEAN_ROWS), "a.xlsx")) == CLEAN_COLUMNS


def test_readme_sheet_and_title_are_skipped_and_text_is_parsed(read_content):
    text_rows = [["" if cell is None else str(cell) for cell in row] for row in CLEAN_ROWS]
    content = build_xlsx(notes=[["Read me"], ["first"]], data=[["Title"], [], *text_rows])
    assert get_columns(read_content(content, "a.XLSX")) == CLEAN_COLUMNS


def test_several_tables_require_the_sheet_setting(read_content):
    content = build_xlsx(pilot=CLEAN_ROWS[:2], main=CLEAN_ROWS)
    with pytest.raises(InputError, match=r"'pilot', 'main'.*`sheet`"):
        read_content(content, "a.xlsx")
    with pytest.raises(InputError, match="`sheet` is 'other'"):
        read_content(content, "a.xlsx", sheet="other")
    assert get_columns(read_content(content, "a.xlsx", sheet="main")) == CLEAN_COLUMNS


def test_hidden_and_empty_sheets_are_skipped(read_content):
    workbook = build_workbook(empty=[], pilot=CLEAN_ROWS[:2], main=CLEAN_ROWS)
    workbook["pilot"].sheet_state = "hidden"
    assert get_columns(read_content(serialize_workbook(workbook), "a.xlsx")) == CLEAN_COLUMNS


def test_empty_workbook_raises(read_content):
    with pytest.raises(InputError, match="empty"):
        read_content(build_xlsx(data=[]), "a.xlsx")


@pytest.mark.parametrize("decimal", [None, ",", "."])
def test_stored_numbers_ignore_the_decimal_setting(read_content, decimal):
    rows = [["typed", "mixed", "text"], [1.234, 1.234, "0,5"], [2.345, "2,5", "1.000"], [1e-7, 1000, "3"]]
    actual = get_columns(read_content(build_xlsx(data=rows), "a.xlsx", decimal=decimal))
    assert actual == {"typed": [1.234, 2.345, 1e-7], "mixed": [1.234, 2.5, 1000], "text": [0.5, 1000, 3]}


def test_stored_numbers_do_not_determine_the_decimal_mark_of_text(read_content):
    with pytest.raises(InputError, match=r"row 3 has '1,234'.*`decimal`"):
        read_content(build_xlsx(data=[["a", "b"], [0.5, 0.5], [1.5, "1,234"]]), "a.xlsx")
