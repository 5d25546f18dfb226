import numpy as np
import pytest

from designpriors import InputError
from designpriors.formulas.design import build_design


def test_continuous_or_constant_numbers_are_not_binary(data):
    assert not build_design("x ~ z", data).is_binary
    assert not build_design("x ~ z", data.assign(x=5.0)).is_binary


def test_two_numbers_keep_their_values_in_a_numeric_family(data):
    assert build_design("I(y + 1) ~ z", data, binomial=False).y.max() == 2


def test_comparison_gives_a_binary_response(data):
    np.testing.assert_array_equal(build_design("I(g == 'a') ~ z", data).y, data.g == "a")


def test_computed_response_compares_large_integers_in_a_column_named_like_a_function(data):
    design = build_design(f"I(I == {10**17 + 1}) ~ x", data.assign(I=10**17 + data.y))
    np.testing.assert_array_equal(design.y, data.y)


@pytest.mark.parametrize(
    ("formula", "columns", "options", "message"),
    [
        ("g ~ x", {}, {"binomial": False}, "'g' must hold numbers"),
        ("x ~ z", {"x": ["1", "2", "3", "?"] * 6}, {}, r"'x' holds numbers, but row 3 has '\?'"),
        ("log(y) ~ x", {}, {}, r"'log\(y\)' must be finite"),
        ("k ~ x", {"n": 2}, {"trials": "n"}, "Row 16 has 3 successes in 'k' but only 2 trials in 'n'"),
        ("x ~ z", {"n": 2}, {"trials": "n"}, "non-negative integers.*row 0.*fraction"),
        ("y ~ z", {"n": -2}, {"trials": "n"}, "'n' must hold non-negative integers"),
        ("y ~ z", {"y": 0, "n": 0}, {"trials": "n"}, "0 in every row"),
        ("y ~ z", {}, {"trials": "k", "success": 1}, "no level"),
    ],
)
def test_invalid_response_raises(data, formula, columns, options, message):
    with pytest.raises(InputError, match=message):
        build_design(formula, data.assign(**columns), **options)
