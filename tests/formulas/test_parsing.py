import pytest

from designpriors import InputError
from designpriors.formulas.design import build_design


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ X", "column 'X'.*Did you mean 'x'"),
        ("y ~ . - weight", "column 'weight'"),
        ("y ~ x +", "Cannot read the formula"),
        ("y ~ log(x", "Cannot read the formula"),
        ("x + z", "response ~ terms"),
        ("", "response ~ terms"),
        ("y ~ x | g", "response ~ terms"),
        ("y + z ~ x", "one response"),
        ("y ~ x + y", "both sides"),
        ("y ~ 0", "neither a term nor an intercept"),
    ],
)
def test_invalid_formula_raises(data, formula, message):
    with pytest.raises(InputError, match=message):
        build_design(formula, data)


@pytest.mark.parametrize(
    "term",
    [
        "x**2",
        "x^3",
        "x ** 0.5",
        "x**-1",
        "x**z",
        "(x)**2",
        "log(x)**2",
        "`x`^2",
        "g:x**2",
        "g*x^2",
        "(x + 1)**2",
        "(x - 1)**2",
        "(x:z)**2",
        "(x*z)**2",
        "(x**2 + z)**2",
        "x*x",
        "x:x",
        "x:z:x",
    ],
)
def test_crossing_a_term_with_itself_raises(data, term):
    with pytest.raises(InputError, match=r"as in I\((x|log\(x\))\*\*"):
        build_design(f"y ~ z + {term}", data)


def test_power_of_a_sum_crosses_its_terms(data):
    assert list(build_design("y ~ (x + z)^3", data).terms) == ["x", "z", "x:z"]
    assert list(build_design("y ~ . ** 2", data[["y", "x"]]).terms) == ["x"]
