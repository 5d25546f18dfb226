import numpy as np
import pandas as pd
import pytest

from designpriors import InputError
from designpriors.formulas.design import build_design

INCOMPLETE_DATA = pd.DataFrame(
    {
        "y": np.arange(6.0),
        "z": [1, np.nan, 3, np.nan, 8, 2],
        "w": [1, 2, np.nan, 4, 5, 6],
        "g": pd.Categorical(["a", "b", None, "a", "b", "a"]),
        "flag": [True, None, False, True, False, True],
    }
)


def test_wide_table_of_mixed_dtypes_matches_its_separate_columns(data):
    dtypes = ["float32", "int8", "Int64", "float64"] * 5
    wide_data = data.assign(**{f"w{index}": (data["k"] * index).astype(dtype) for index, dtype in enumerate(dtypes)})
    design = build_design("y ~ .", wide_data)
    expected = np.column_stack([build_design("y ~ .", data).X, np.outer(data["k"], range(20))])
    assert (expected == design.X).all()
    X, _ = design.encode_rows(wide_data.iloc[:, ::-1])
    assert (expected == X).all()


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("z.isna()", [0, 1, 0, 1, 0, 0]),
        ("I(~np.isnan(z))", [1, 0, 1, 0, 1, 1]),
        ("z.fillna(z.median())", [1, 2.5, 3, 2.5, 8, 2.0]),
        ("np.where(z.notna(), 2 * z, -1)", [2, -1, 6, -1, 16, 4]),
        ("I(g.fillna('none') == 'none')", [0, 0, 1, 0, 0, 0]),
        ("I(~flag.fillna(False))", [0, 1, 1, 0, 1, 0]),
    ],
)
@pytest.mark.parametrize("impute", [False, True])
def test_null_aware_term_receives_missing_values(term, expected, impute):
    design = build_design(f"y ~ {term}", INCOMPLETE_DATA, impute=impute)
    assert design.X[:, 1].tolist() == expected
    assert design.imputed is None
    for index, expected_value in enumerate(expected):
        X, _ = design.encode_rows(INCOMPLETE_DATA[index : index + 1])
        assert X[0, 1] == expected_value


def test_null_aware_term_requires_its_other_inputs():
    design = build_design("y ~ I(z.isna() & (w > 1))", INCOMPLETE_DATA)
    assert design.row_indices.tolist() == [0, 1, 3, 4, 5]
    with pytest.raises(InputError, match="no value for 'w'"):
        design.encode_rows(INCOMPLETE_DATA)


def test_missing_indicator_is_computed_before_imputation():
    assert build_design("y ~ z + z.isna()", INCOMPLETE_DATA, impute=True).X[1].tolist() == [1, 3.5, 1]


def test_missing_indicator_can_be_the_response():
    assert build_design("I(z.isna()) ~ y", INCOMPLETE_DATA).y.tolist() == [0, 1, 0, 1, 0, 0]
