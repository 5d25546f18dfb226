"""The checks that a `DataFile` applies to the columns that a model uses."""

import pytest
from support.data_files import CLEAN_CSV

from designpriors.errors import InputError
from designpriors.io.reading import read_file


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN_CSV.replace("1.75", "?"), r"'dose \(mg\)' holds numbers, but row 3 has '\?'.*`missing`"),
        (CLEAN_CSV.replace("1.75", "None"), "row 3 has 'None'"),
        (CLEAN_CSV.replace("1.75", "<0.1"), "row 3 has '<0.1'"),
        (CLEAN_CSV.replace("1.75", "#DIV/0!"), "row 3 has '#DIV/0!'"),
        (CLEAN_CSV.replace("1.75", '"1,75"'), "row 3 has '1,75'"),
        (CLEAN_CSV.replace("change\n", "change\nmg,EUR,,,\n"), "row 2 has 'mg'"),
        (CLEAN_CSV + CLEAN_CSV, r"row 6 has 'dose \(mg\)'"),
    ],
)
def test_text_among_numbers_raises_with_its_row_number(read_content, text, message):
    with pytest.raises(InputError, match=message):
        read_content(text)


@pytest.mark.parametrize(
    ("variant", "message"), [("süd", r"both 'süd' and 'Süd'.*C\(région\)"), ("Süd.", "Use one spelling")]
)
def test_two_spellings_of_one_level_raise(read_content, variant, message):
    with pytest.raises(InputError, match=message):
        read_content(CLEAN_CSV.replace("None", variant))


def test_unused_column_is_not_checked(tmp_path):
    (tmp_path / "a.csv").write_text("y,gene\n1,Aa\n2,aa\n")
    file = read_file(tmp_path / "a.csv", {})
    file.check_columns(["y"])
    assert list(file.table["gene"]) == ["Aa", "aa"]
