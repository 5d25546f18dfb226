"""Decimal marks and the exact parsing of numbers in text."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.data_files import get_columns

from designpriors.errors import InputError
from designpriors.io.reading import read_file


@pytest.mark.parametrize(
    ("text", "value_with_point", "value_with_comma"),
    [("a;b\n1.234;1\n5.678;2\n", 1.234, 1234), ('a,b\n"1,234",1\n"5,678",2\n', 1234, 1.234)],
)
def test_ambiguous_decimal_mark_requires_the_setting(read_content, text, value_with_point, value_with_comma):
    with pytest.raises(InputError, match=r"'a', row 2 has '1.234'.*`decimal`"):
        read_content(text)
    assert read_content(text, decimal=".").table["a"][2] == value_with_point
    assert read_content(text, decimal=",").table["a"][2] == value_with_comma


def test_decimal_comma_that_conflicts_with_another_column_raises(read_content):
    with pytest.raises(InputError, match=r"'b', row 2 has '1,2'.*`decimal`"):
        read_content('a,b\n0.5,"1,2"\n1.5,"2,3"\n')


def test_point_is_the_decimal_mark_in_comma_separated_file(read_content):
    assert get_columns(read_content("a,b\n1.234,1\n5.678,2\n"))["a"] == [1.234, 5.678]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8), st.sampled_from(".,"))
def test_floats_round_trip_exactly(tmp_path_factory, numbers, mark):
    path = tmp_path_factory.mktemp("numbers") / "a.csv"
    path.write_text("a;b\n" + "".join(f"{number!r};0.25\n" for number in numbers).replace(".", mark))
    np.testing.assert_array_equal(read_file(path, {}).table["a"].astype(float), numbers)


@pytest.mark.parametrize("has_repeats", [True, False])
def test_last_cell_of_long_column_affects_its_type(read_content, has_repeats):
    def build_csv(last_cell, separator=",", mark="."):
        """Return a column x of 3,000 numbers such as 1.250 and then `last_cell`, with a second column of text."""
        period = 7 if has_repeats else 999
        cells = [f"{1 + index % period}{mark}{250 + index // 999}" for index in range(3000)]
        return "".join(f"{cell}{separator}u\n" for cell in ["x", *cells, last_cell])

    with pytest.raises(InputError, match=r"row 3002 has '\?'"):
        read_content(build_csv("?"))
    assert "'n/a' counts as missing (1 row)" in read_content(build_csv(" n/a")).collect_notes(["x"])[0]
    assert read_content(build_csv("-9"), missing=[-9]).table["x"].isna().tolist() == [False] * 3000 + [True]
    assert read_content(build_csv("0,5", ";", ",")).table["x"][[2, 3002]].tolist() == [1.25, 0.5]
    assert read_content(build_csv("1,000,000", ";", ",")).table["x"][[2, 3002]].tolist() == [1250, 1e6]
    with pytest.raises(InputError, match=r"row 2 has '1,250'.*`decimal`"):
        read_content(build_csv("Infinity", ";", ","))
