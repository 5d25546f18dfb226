"""Rows and columns that do not match the header."""

import pytest
from support.data_files import CLEAN_CSV, CLEAN_LINES

from designpriors.errors import InputError


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN_CSV + "Source: the lab\n", "Row 6 has 1 cell"),
        (CLEAN_CSV.replace("1.75", "1,75"), "Row 3 has 6 cells"),
        (CLEAN_CSV.replace("1.75", "1,75").replace("no,\n", "no,7\n"), "Row 3 has 6 cells"),
    ],
)
def test_row_of_wrong_length_raises(read_content, text, message):
    with pytest.raises(InputError, match=message):
        read_content(text)


def test_summary_row_raises(read_content):
    with pytest.raises(InputError, match="last row, 4, is labelled 'Total'"):
        read_content("site,y\na,1\nb,2\nTotal,3\n")


def test_unnamed_column_with_values_raises(read_content):
    with pytest.raises(InputError, match="Column 2 has values but no name"):
        read_content(CLEAN_CSV.replace("income", ""))


def test_header_without_rows_raises(read_content):
    with pytest.raises(InputError, match="no rows of data"):
        read_content(CLEAN_LINES[0])
