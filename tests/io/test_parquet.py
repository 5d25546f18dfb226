"""Parquet files."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from support.data_files import CLEAN_COLUMNS, get_columns

from designpriors.io.reading import read_file


def test_parquet_gives_the_stored_table(read_content):
    assert get_columns(read_content(pd.DataFrame(CLEAN_COLUMNS).to_parquet(), "a.parquet")) == CLEAN_COLUMNS


def test_named_index_and_numeric_strings_become_numeric_columns(read_content):
    table = pd.DataFrame(CLEAN_COLUMNS).astype({"income": str}).set_index("dose (mg)")
    assert get_columns(read_content(table.to_parquet(), "a.parquet")) == CLEAN_COLUMNS


def test_categories_are_sorted_unless_pandas_or_an_enum_orders_them(tmp_path):
    levels = ["south", "north", "east"]
    columns = {"plain": pl.Series(levels, dtype=pl.Categorical), "enum": pl.Series(levels, dtype=pl.Enum(levels))}
    pl.DataFrame(columns).write_parquet(tmp_path / "polars.parquet")
    pd.DataFrame({"plain": pd.Categorical(levels, levels)}).to_parquet(tmp_path / "pandas.parquet")
    table = read_file(tmp_path / "polars.parquet", {}).table
    assert list(table["plain"].cat.categories) == sorted(levels)
    assert list(table["enum"].cat.categories) == levels
    assert list(read_file(tmp_path / "pandas.parquet", {}).table["plain"].cat.categories) == levels


def test_date_after_year_9999_is_read(tmp_path):
    days = pa.array([0, 9_000_000], pa.int32()).cast(pa.date32())
    pq.write_table(pa.table({"x": [1, 2], "day": days}), tmp_path / "a.parquet")
    assert read_file(tmp_path / "a.parquet", {}).table["day"].dt.year.tolist() == [1970, 26611]
