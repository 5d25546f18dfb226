"""Multiline cells are read, unless two stray quotation marks have made one out of several rows."""

import itertools

import pandas as pd
import pytest
from support.data_files import get_columns

from designpriors.errors import InputError
from designpriors.io.reading import read_file


@pytest.mark.parametrize("cell", ["1 First Row\nTown, Land", "a, b\n\nc, d\ne", 'a 5" nail\n', "x\ny,2,3,4"])
@pytest.mark.parametrize("names", [["y", "note"], ["note", "y"], ["y", "note", "x"]])
def test_quoted_multiline_cell_is_one_cell(read_content, cell, names):
    table = pd.DataFrame({"y": [1, 2, 3], "note": [cell, "b", "b"], "x": [4, 5, 6]})
    expected = table.assign(note=[cell.strip(), "b", "b"])[names].to_dict("list")
    assert get_columns(read_content(table[names].to_csv(index=False))) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('y,note,x\n1,"5 inch,2\n2,b,3\n3,6",5\n4,c,7\n', "Row 2 opens .* closes only in row 4"),
        ('y,note\n1,a\n2,"\n3,"\n4,c\n', "Row 3 opens .* closes only in row 4"),
        ('note;y\n"a;1,5\nb";2,5\nc;3\n', "Row 2 opens .* closes only in row 3"),
        ('y,note,g\nno,"a,u\nyes,b",v\nno,c,u\n', "Row 2 opens .* closes only in row 3"),
        ('y,note\n1,"a\n2,b,c"\n3,d\n', "Row 2 opens .* closes only in row 3"),
        ('y,note,x\n1,"5 inch\n2,b,3\n3,6",5\n4,c,7\n', "Row 2 opens .* closes only in row 4"),
        ('y,note,x\n1,"5 inch,2\nb",5\n4,c,7\n', "Row 2 opens .* closes only in row 3"),
        ('y,note,x\n1,"5,5 inch,2\n3,6,5",5\n4,c,7\n', "Row 2 opens .* closes only in row 3"),
        ('y,note,g\nno,"a\nyes,b,v\nno,c",u\n', "Row 2 opens .* closes only in row 4"),
    ],
)
def test_merged_rows_raise_with_their_row_numbers(read_content, text, message):
    with pytest.raises(InputError, match=message):
        read_content(text)


@pytest.mark.slow
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("column_count", [1, 2, 3])
def test_two_stray_quotes_never_merge_complete_rows(tmp_path, separator, column_count):
    """Every table of two rows of text, numbers and empty cells, with a quote before one cell and after one below."""
    path = tmp_path / "a.csv"
    header = "xyz"[:column_count]
    for cells in itertools.product(["a", "1", ""], repeat=2 * column_count):
        for column_index in range(column_count):
            first_row = list(cells[:column_count])
            second_row = list(cells[column_count:])
            if not (any(first_row) and any(second_row)):
                continue
            first_row[column_index] = '"' + first_row[column_index]
            second_row[column_index] += '"'
            path.write_text("".join(separator.join(row) + "\n" for row in (header, first_row, second_row)))
            with pytest.raises(InputError, match="quotation mark"):
                read_file(path, {"separator": separator, "header_row": 1})
