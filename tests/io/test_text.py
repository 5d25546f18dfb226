"""Dialects, quoting and row numbers of text files, through both Arrow's parser and the csv module."""

import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.data_files import CLEAN_COLUMNS, CLEAN_CSV, CLEAN_LINES, get_columns

from designpriors.errors import InputError
from designpriors.io.reading import read_file

EUROPEAN_CSV = CLEAN_CSV.replace(",", ";").replace(".", ",")
CSV_BY_DIALECT = {
    "clean": CLEAN_CSV,
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "bars": CLEAN_CSV.replace(",", "|"),
    "semicolons": CLEAN_CSV.replace(",", ";"),
    "decimal commas": EUROPEAN_CSV,
    "thousands points": (
        EUROPEAN_CSV.replace("1200", "1.200").replace("35000", "35.000").replace("1250000", "1.250.000")
    ),
    "thousands commas": CLEAN_CSV.replace("1200", '"1,200"').replace("35000", '"35,000"'),
    "thousands spaces": EUROPEAN_CSV.replace("35000", "35\u202f000"),
    "byte-order mark and quotes": "\ufeff" + "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN_LINES),
    "CRLF": CLEAN_CSV.replace("\n", "\r\n"),
    "CR": CLEAN_CSV.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN_CSV.replace("\n", "\n\n,,,,\n  \n"),
    "title": "Trial 7\nExported on Monday, by the lab\n\n" + CLEAN_CSV,
    "padded title": "Trial 7;;;;\n;;;;\n" + EUROPEAN_CSV,
    "title with quotes": '"Trial" 7\n' + CLEAN_CSV,
    "separator line": "sep=;\n" + EUROPEAN_CSV,
    "stray spaces": CLEAN_CSV.replace(",", " , ").replace("\n", "\u00a0\n").replace("dose ", "dose  "),
    "letter case": CLEAN_CSV.replace("Süd,no", "Süd,NO"),
    "empty columns": "\n".join(f",{line},," for line in CLEAN_LINES),
    "row names": "\n".join(f"{index or ''},{line}" for index, line in enumerate(CLEAN_LINES)),
    "NA among numbers": CLEAN_CSV.replace("no,\n", "no,NA\n"),
    "signs and exponents": CLEAN_CSV.replace("-1.25", "−1.25").replace("4.5", "+45E-1").replace("0.5", ".5"),
    "decomposed accents": CLEAN_CSV.replace("é", "e\u0301").replace("ü", "u\u0308"),
}
# The dialects with one header line and four complete lines, which can be repeated to make a long file.
REPEATABLE_DIALECTS = [name for name, text in CSV_BY_DIALECT.items() if text.count("\n") == 5 and name != "row names"]


@pytest.mark.parametrize("dialect", CSV_BY_DIALECT)
def test_each_dialect_gives_the_same_table(read_content, dialect):
    assert get_columns(read_content(CSV_BY_DIALECT[dialect])) == CLEAN_COLUMNS


@pytest.mark.parametrize("dialect", REPEATABLE_DIALECTS)
def test_long_file_gives_the_same_table_and_notes(read_content, dialect):
    """Long columns with repeats are dictionary-encoded, which is another code path."""
    header, body = CSV_BY_DIALECT[dialect].split("\n", 1)
    file = read_content(f"{header}\n{body * 600}")
    assert get_columns(file) == {name: values * 600 for name, values in CLEAN_COLUMNS.items()}
    assert "(1200 rows)" in file.collect_notes(["région"])[0]


def test_long_cell_is_read_and_csv_limit_is_restored(read_content):
    limit = csv.field_size_limit()
    long_cell = "a" * 2 * limit
    assert get_columns(read_content(f'x,note\n1,{long_cell}\n3, "b"\n'))["note"] == [long_cell, "b"]
    assert csv.field_size_limit() == limit


def test_row_numbers_count_titles_and_multiline_cells(read_content):
    assert list(read_content('Title\n\ny,note\n1,"two\nlines"\n\n2,b\n3,b\n').table.index) == [4, 7, 8]


def test_row_numbers_count_blank_lines(read_content):
    assert list(read_content("y,x\n1,2\n\n,\n \t, \n,4\n\n").table.index) == [2, 6]


def test_row_numbers_count_multiline_cells_across_arrow_blocks(read_content):
    expected = pd.DataFrame({"y": np.arange(90_000), "note": ["plain", 'a "long"\nnote, too', '5" nail'] * 30_000})
    actual = read_content(expected.to_csv(index=False)).table
    assert actual["note"].tolist() == expected["note"].tolist()
    assert actual.index.tolist() == (2 + expected["y"] + (expected["y"] + 1) // 3).tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN_CSV.replace("None", '"None'), "Row 3 (has|opens)"),
        ('y,note\n1,"open\n2,b\n3,c\n', "Row 2 opens a quotation mark"),
        ('y,note,x\n1,"5 inch,2\n2,b,3\n3,"six" in,5\n4,c,7\n', "Row 2 opens a quotation mark"),
        ('y,note,x\n1,a,2\n2,"b" c,3\n', "Row 3 opens a quotation mark"),
        ('y,note\n1,a\n2,"b', "Row 3 opens a quotation mark"),
    ],
)
def test_unclosed_quote_raises_with_its_row_number(read_content, text, message):
    with pytest.raises(InputError, match=message):
        read_content(text)


@pytest.mark.slow
@settings(derandomize=True, max_examples=2000, deadline=None)
@given(st.lists(st.text('a ,"', max_size=5), min_size=1, max_size=5))
@example(['"', ',",'])
def test_reader_agrees_with_strict_csv_module_or_raises(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("quotes") / "a.csv"
    lines = [f"{index},{cell}\n" for index, cell in enumerate(cells)]
    path.write_text("".join(["y,note\n", *lines]))
    try:
        expected_rows = [next(csv.reader([line], strict=True, skipinitialspace=True)) for line in lines]
    except csv.Error:
        expected_rows = None
    try:
        actual = get_columns(read_file(path, {"separator": ",", "header_row": 1}))
    except InputError:
        assert expected_rows is None or any(len(row) != 2 for row in expected_rows)
    else:
        assert expected_rows is not None
        assert actual["y"] == list(range(len(cells)))
        assert actual["note"] == [row[1].strip() or None for row in expected_rows]
