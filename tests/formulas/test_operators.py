import pytest
from formulaic import Formula

from designpriors.formulas.parsing import parse_formula


@pytest.mark.parametrize(
    "terms", ["(a + b + c + d)**3", "(d + a:b + c)^2", "(a*b + c + d)**4", "(a + b)**2*c", "(c:a + b + a + d:b)**3"]
)
def test_power_expands_as_in_formulaic(terms):
    actual = parse_formula(f"y ~ {terms}", list("abcdy")).terms
    _intercept, *expected = Formula(terms)
    assert list(map(str, actual)) == list(map(str, expected))


def test_high_power_gives_every_subset():
    names = [f"x{index}" for index in range(9)]
    parsed = parse_formula(f"y ~ ({' + '.join(names)})**1000000000", [*names, "y"])
    assert len(parsed.terms) == 2**9 - 1
