import numpy as np
import pandas as pd
import polars as pl
import pytest

from designpriors import InputError
from designpriors.formulas.design import build_design


@pytest.mark.parametrize("dtype", ["int8", "uint8", "Int64", "float32", "Float64", "int64[pyarrow]", object])
def test_numeric_dtypes_give_the_same_design_without_overflow(data, dtype):
    design = build_design("y ~ k + I(k**11)", data.assign(k=(data.k * 40).astype(dtype)))
    np.testing.assert_allclose(design.X[:, 2], (data.k * 40.0) ** 11)


@pytest.mark.parametrize("dtype", ["string", "string[pyarrow]", "category", object])
def test_text_dtypes_give_the_same_design(data, dtype):
    converted = data.astype({"g": dtype})
    design = build_design("y ~ g", converted)
    np.testing.assert_array_equal(design.X, build_design("y ~ g", data).X)
    X, _ = design.encode_rows(converted.iloc[[2]])
    np.testing.assert_array_equal(X, [[1, 0, 1]])


@pytest.mark.parametrize("dtype", ["float32", "float16", "Float32", "float32[pyarrow]"])
@pytest.mark.parametrize("term", ["I(x >= 0.7) + I(x == 0.1)", "C(x)", "x.isin([0.3])", "I(x.fillna(0) < 0.7)"])
def test_narrow_floats_give_the_design_of_their_decimals(dtype, term):
    data = pd.DataFrame({"y": np.arange(6.0), "x": [0.1, 0.3, 0.7] * 2})
    narrow_data = data.astype({"x": dtype})
    expected = build_design(f"y ~ {term}", data)
    actual = build_design(f"y ~ {term}", narrow_data)
    assert actual.names == expected.names
    np.testing.assert_array_equal(actual.X, expected.X)
    np.testing.assert_array_equal(expected.encode_rows(narrow_data)[0], expected.X)
    np.testing.assert_array_equal(actual.encode_rows(data)[0], expected.X)


def test_polars_frame_gives_the_same_design_as_pandas(data):
    data.loc[3, "x"] = np.nan
    pandas_frame = data[::-1]  # The levels of g then occur in an order that is not sorted.
    polars_frame = pl.from_pandas(pandas_frame).with_columns(pl.col("g").cast(pl.Categorical))
    actual = build_design("y ~ x*g + C(k)", polars_frame)
    expected = build_design("y ~ x*g + C(k)", pandas_frame)
    assert actual.names == expected.names
    assert (actual.X == expected.X).all()
    assert (expected.encode_rows(polars_frame.drop_nulls())[0] == expected.X).all()


def test_polars_int128_columns_are_converted():
    keys = pl.Series([2**100, 2**100 + 1] * 2, dtype=pl.Int128)
    data = pl.DataFrame({"key": keys, "y": [0.5, 1, 2, 3], "lists": keys.reshape((-1, 1))})
    assert build_design("y ~ C(key)", data).X[:, 1].tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("levels", [["<5ft", ">=5ft"], ["1st", "2nd", "3rd"], ["0-9", "10-19", "20+"], ["NA", "EU"]])
def test_text_that_only_resembles_numbers_is_a_factor(data, levels):
    design = build_design("y ~ g", data.assign(g=levels * (24 // len(levels))))
    assert len(design.terms["g"]) == len(levels) - 1


@pytest.mark.parametrize(
    ("formula", "columns", "message"),
    [
        ("y ~ .", {"day": pd.Timestamp("2020-01-01")}, "'day' holds dates"),
        ("y ~ .", {"day": ["01/02/2020", "02/02/2020"] * 12}, "'day' holds dates"),
        ("y ~ x", {"x": ["1", "2", "?"] * 8}, r"'x' holds numbers, but row 2 has '\?'.*C\(x\)"),
        ("y ~ log(x)", {"x": ["1", "2", "?"] * 8}, r"'x' holds numbers, but row 2 has '\?'"),
        ("y ~ x", {"x": ["1", "2"] * 12}, "stored as text"),
        ("y ~ x", {"x": ["5%", "7%"] * 12}, "row 0 has '5%'"),
        ("y ~ x", {"x": ["5 mg", "7 mg", "9 mg"] * 8}, "row 0 has '5 mg'"),
    ],
)
def test_dates_or_numbers_stored_as_text_raise(data, formula, columns, message):
    with pytest.raises(InputError, match=message):
        build_design(formula, data.assign(**columns))


def test_duplicate_column_name_raises(data):
    with pytest.raises(InputError, match="More than one column is called 'x'"):
        build_design("y ~ .", data.rename(columns={"z": "x"}))


def test_data_that_is_not_a_table_raises():
    with pytest.raises(InputError, match="DataFrame"):
        build_design("y ~ .", "file.csv")
