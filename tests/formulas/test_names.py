"""Column names that are not identifiers, or that collide with the syntax of formulas."""

import numpy as np
import pandas as pd
import pytest
from formulaic import model_matrix
from hypothesis import given, settings
from hypothesis import strategies as st

from designpriors import InputError
from designpriors.formulas.design import build_design


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.text("aC2 .:`'\"(~+{\\é", min_size=1, max_size=6), min_size=2, max_size=2, unique=True))
def test_dot_accepts_any_column_name(names):
    numeric_name, factor_name = names
    table = pd.DataFrame({"y": [1.5, 2, 3, 4], numeric_name: [3.0, 1, 4, 1], factor_name: list("uvuv")})
    design = build_design("y ~ .", table)
    assert design.names == ["Intercept", numeric_name, f"{factor_name}[T.v]"]
    np.testing.assert_array_equal(design.X[:, 1:], [[3, 0], [1, 1], [4, 0], [1, 1]])


@pytest.mark.parametrize("name", ["1", "C", "log", "class", "sqrt"])
def test_column_may_be_named_like_a_function_or_keyword(data, name):
    design = build_design("y ~ . + log(x)", data[["y", "x", "z"]].rename(columns={"z": name}))
    assert design.names == ["Intercept", "x", name, "log(x)"]
    np.testing.assert_array_equal(design.X[:, 2], data.z)


def test_column_named_1_is_not_the_intercept(data):
    assert (build_design("y ~ x:`1`", data.assign(**{"1": 2.0})).X[:, 1] == 2 * data["x"]).all()
    assert build_design("y ~ `1`", data.assign(**{"1": data["g"]})).names == ["Intercept", "1[T.b]", "1[T.c]"]


@pytest.mark.parametrize(
    ("first_name", "second_name"),
    [
        ("CD4+", "CD4-"),
        ("a b", "a_b"),
        ("a b", "a b c"),
        ("class", "None"),
        ("µg", "μg"),
        ("m²", "m2"),
        ("it's", "o'clock"),
        ('5"', "a\\"),
        ("a)", "{b"),
        ("scale", "C"),
        ("1", "2020"),
        ("a.b", "_hex_612e62_"),
    ],
)
def test_quoted_names_stay_distinct_within_calls(data, first_name, second_name):
    template = "y ~ scale({0}) + scale({1}) + I(center({0}) * center({1})) + C({0} > 1.5):{{{1} + 1}}"
    renamed = data.rename(columns={"x": first_name, "z": second_name})
    design = build_design(template.format(f"`{first_name}`", f"`{second_name}`"), renamed)
    expected = model_matrix(template.format("x", "z"), data).rhs.to_numpy()
    np.testing.assert_allclose(design.X, expected)
    np.testing.assert_allclose(design.encode_rows(renamed.iloc[:2])[0], expected[:2])
    np.testing.assert_allclose(build_design(design.formula, renamed).X, expected)
    assert first_name in design.names[1]
    assert second_name in design.names[2]


def test_expanded_formula_quotes_only_the_names_that_need_it(data):
    data = data.rename(columns={"x": "µg", "z": "Sépal.Length", "g": "class", "y": "in"})
    design = build_design("I(`in` > 0) ~ . + log(µg) + Sépal.Length + C(`class`) - class - k", data)
    assert design.formula == "I(`in` > 0) ~ µg + `Sépal.Length` + log(µg) + C(`class`)"


@pytest.mark.parametrize(
    ("formula", "column_name", "message"),
    [
        ("y ~ dose (mg)", "dose (mg)", r"backticks.*`dose \(mg\)`"),
        ("y ~ . + log(x)", "log(x)", r"Both a column and a term are called 'log\(x\)'"),
        ("y ~ .", "Intercept", "called 'Intercept'"),
    ],
)
def test_ambiguous_column_name_raises(data, formula, column_name, message):
    with pytest.raises(InputError, match=message):
        build_design(formula, data.assign(**{column_name: 2.0}))
