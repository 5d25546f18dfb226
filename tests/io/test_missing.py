"""The `missing` setting, in columns of every type."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.data_files import get_columns
from support.workbooks import build_xlsx

from designpriors.io.reading import read_file

DATETIMES = [datetime.datetime(2024, 1, 31), datetime.datetime(1900, 3, 1)]


def test_numeric_marker_matches_any_spelling(read_content):
    expected = {"a": [1, None], "b": [None, 2.5]}
    assert get_columns(read_content("a,b\n1,-999.0\n-999,2.5\n", missing=[-999])) == expected
    parquet = pd.DataFrame({"a": [1, -999], "b": [-999.0, 2.5]}).to_parquet()
    assert get_columns(read_content(parquet, "a.parquet", missing=["-999"])) == expected


@pytest.mark.parametrize(
    ("column", "marker"),
    [
        (pa.array([1, -99.9], pa.float32()), "-99.9"),
        (pa.array([1, -99.9]), "-99,9"),
        (pa.array([1, np.inf]), "Inf"),
        (pa.array([Decimal("1.234"), Decimal("-99.900")]), -99.9),
        (pa.array([1, 99], pa.uint8()), "99.0"),
        (pa.array([10**18 - 2, 10**18 - 1]), 10**18 - 1),
        (pa.array(["a", "?"]).dictionary_encode(), "?"),
        (pa.array(["a", "-999.0"]), -999),
        (pa.array([True, False]), "FALSE"),
        (pa.array(DATETIMES), "1900-03-01"),
        (pa.array(DATETIMES, pa.timestamp("s", "UTC")), "1900-03-01"),
        (pa.array([value.date() for value in DATETIMES]), "1900-03-01"),
    ],
)
def test_marker_applies_to_every_parquet_type(tmp_path, column, marker):
    pq.write_table(pa.table({"x": column, "lists": [[1], [2, 3]]}), tmp_path / "a.parquet")
    actual = read_file(tmp_path / "a.parquet", {"missing": [marker], "decimal": ","}).table["x"]
    assert list(actual.isna()) == [False, True]
    expected = column[0].as_py()
    if isinstance(expected, Decimal):
        expected = float(expected)
    elif type(expected) is datetime.date:
        expected = pd.Timestamp(expected)
    assert actual[1] == expected


def test_marker_applies_to_every_workbook_type(tmp_path):
    rows = [list("abcd"), [1, DATETIMES[0], True, "u"], [-99.9, DATETIMES[1], False, -99.9]]
    (tmp_path / "a.xlsx").write_bytes(build_xlsx(data=rows))
    table = read_file(tmp_path / "a.xlsx", {"missing": ["-99,9", "1900-03-01", "FALSE"]}).table
    assert table.loc[2].notna().all()
    assert table.loc[3].isna().all()


def test_long_integers_stay_exact_in_column_with_missing_value(read_content, tmp_path):
    identifiers = [2 * 10**17 + 1, None, 2 * 10**17 + 2]
    pq.write_table(pa.table({"id": identifiers}), tmp_path / "a.parquet")
    assert get_columns(read_file(tmp_path / "a.parquet", {}))["id"] == identifiers
    text = "id,y\n" + "".join(f"{identifier or -9},1\n" for identifier in identifiers)
    assert get_columns(read_content(text, missing=[-9]))["id"] == identifiers
