"""The interpretation of NA, yes and no."""

from support.data_files import CLEAN_CSV, get_columns


def test_na_in_text_column_is_a_level_unless_declared_missing(read_content):
    assert "'NA' counts as a level (2 rows)" in read_content(CLEAN_CSV).collect_notes(["région"])[0]
    assert get_columns(read_content(CLEAN_CSV, missing=["NA"]))["région"] == [None, "None", "Süd", None]


def test_na_in_numeric_column_is_missing(read_content):
    file = read_content(CLEAN_CSV.replace("no,\n", "no,NA\n"))
    assert "'NA' counts as missing (1 row)" in file.collect_notes(["change"])[0]


def test_no_is_the_reference_level_in_any_letter_case(read_content):
    file = read_content("a,b\nYes,1\nno,2\nYES,3\nYes,4\n")
    assert list(file.table["a"].cat.categories) == ["no", "Yes"]
