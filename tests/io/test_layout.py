"""Inference of a text file's separator, header row and row names."""

import pytest
from support.data_files import get_columns

from designpriors.errors import InputError


@pytest.mark.parametrize(
    "text",
    [
        '"name" "x"\n"1" "a, b" 0.5\n"2" "5\\" nail" NA\n',
        '"name" "x"\n"a, b" 0.5\n"5\\" nail" NA\n',
        '"name"\t"x"\n"Mazda RX4"\t"a, b"\t0.5\n"Valiant"\t"5\\" nail"\tNA\n',
        '"name","x"\n"7","a, b",0.5\n"3","5\\" nail",NA\n',
        '"name";"x"\n"1";"a, b";0,5\n"2";"5\\" nail";NA\n',
        '"name" "x"\n"1" "a, b" 0,5\n"2" "5\\" nail" NA\n',
        'name\tx\n1\ta, b\t0.5\n2\t5" nail\tNA\n',
    ],
)
def test_r_write_table_output_is_read(read_content, text):
    assert get_columns(read_content(text, "a.txt")) == {"name": ["a, b", '5" nail'], "x": [0.5, None]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Title\nname\tx\na\t1\n", {"name": ["a"], "x": [1]}),
        ("a;b\n1;2;\n3;4;\n", {"a": [1, 3], "b": [2, 4]}),
        ("town\nNew York\nLos Angeles\n", {"town": ["New York", "Los Angeles"]}),
    ],
)
def test_extra_cell_does_not_imply_row_names(read_content, text, expected):
    assert get_columns(read_content(text)) == expected


def test_extra_cell_from_decimal_comma_raises(read_content):
    with pytest.raises(InputError, match="Row 2 has 6 cells"):
        read_content("id,a,b,c,x\n1,0,0,0,0,5\n2,0,0,0,1,5\n")


def test_settings_override_inferred_layout(read_content):
    assert get_columns(read_content("a b:c d\nx:y\n1:2\n", separator=":", header_row=2)) == {"x": [1], "y": [2]}
    assert get_columns(read_content("x\ty,z\n1\t2,5\n", separator="tab")) == {"x": [1], "y,z": [2.5]}
