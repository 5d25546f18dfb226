import pytest

from designpriors import InputError
from designpriors.formulas.names import abbreviate_formula
from designpriors.formulas.parsing import parse_formula

COLUMNS = ["y", "x", "a", "b", "my site", "p|q)"]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("y ~ x + (1 | a) + (1 | b)", "y ~ x + (1 | a) + (1 | b)"),
        ("y~(1|a)+x+(  1\n|b )", "y ~ x + (1 | a) + (1 | b)"),
        ("y ~ (1 | a)", "y ~ (1 | a)"),
        ("y ~ (1|a) + (1|b)", "y ~ (1 | a) + (1 | b)"),
        ("y ~ 1 + (1 || a)", "y ~ (1 | a)"),
        ("y ~ (1 | a) - 1 + x", "y ~ 0 + x + (1 | a)"),
        ("y ~ x + (1 | a) + 0", "y ~ 0 + x + (1 | a)"),
        ("y ~ (1 | a : b)", "y ~ (1 | a:b)"),
        ("y ~ (1 | a/b/x)", "y ~ (1 | a) + (1 | a:b) + (1 | a:b:x)"),
        ("y ~ (1 | a:b/x)", "y ~ (1 | a:b) + (1 | a:b:x)"),
        ("y ~ (1 | a/b:x)", "y ~ (1 | a) + (1 | a:b:x)"),
        ("y ~ (1 | a/b) + (1 | b:a) + (1 | a) + (1 | a:a)", "y ~ (1 | a) + (1 | a:b)"),
        ("y ~ . + (1 | `my site`/`p|q)`)", "y ~ x + a + b + (1 | `my site`) + (1 | `my site`:`p|q)`)"),
        ("log(y) ~ . + (1 | a:`p|q)`) - b", "log(y) ~ x + `my site` + (1 | a:`p|q)`)"),
        ("y ~ x + (1 | x)", "y ~ x + (1 | x)"),
        ("y ~ (x + b)**2 + (1 | a)", "y ~ x + b + x:b + (1 | a)"),
        ("y ~ I(a | b) + `p|q)`", "y ~ I(a | b) + `p|q)`"),
        ("y ~ I((1 | a) * 2) + {a | b} + (1 | b)", "y ~ I((1 | a) * 2) + {a | b} + (1 | b)"),
        ("y ~ I(a == '+ (1 | b)')", "y ~ I(a == '+ (1 | b)')"),
        ("I(~y | x) ~ (1 | a)", "I(~y | x) ~ (1 | a)"),
        ("I(~y) ~ (1 | a) + x", "I(~y) ~ x + (1 | a)"),
    ],
)
def test_formula_expands_and_parses_again_to_the_same_terms(formula, expected):
    assert str(parse_formula(formula, COLUMNS)) == expected
    assert str(parse_formula(expected, COLUMNS)) == expected


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ (x | a)", r"\(x \| a\).*Random slopes"),
        ("y ~ (1 + x | a)", "Random slopes"),
        ("y ~ (0 + log(x) || a)", "Random slopes"),
        ("y ~ ( | a)", "only 1 before"),
        ("y ~ x * (1 | a)", "only be added"),
        ("y ~ (1 | a):x", "only be added"),
        ("y ~ (1 | a)**2", "only be added"),
        ("y ~ (x + (1 | a) + b)**2", "only be added"),
        ("y ~ x - (1 | a)", "only be added"),
        ("y ~ x (1 | a)", "only be added"),
        ("y ~ (1 | a)(1 | b)", "only be added"),
        ("y + (1 | a) ~ x", "right of ~"),
        ("(1 | a)", "right of ~"),
        ("y ~ x + 1 | a", "group term in parentheses"),
        ("y ~ (1 | )", "column names after"),
        ("y ~ (1 | a + b)", "column names after"),
        ("y ~ (1 | a | b)", "column names after"),
        ("y ~ (1 | a/)", "column names after"),
        ("y ~ (1 | C(a))", r"needs no C\(\)"),
        ("y ~ (1 | my site)", "backticks.*`my site`"),
        ("y ~ (1 | A)", "column 'A'.*Did you mean 'a'"),
        ("y ~ x + (1 | a", "Cannot read the formula"),
        ("y ~ (1 | a) +", "Cannot read the formula"),
        ("y ~ (1 | y)", "response reads the column 'y'"),
        ("Surv(x, y) ~ (1 | a:x)", "response reads the column 'x'"),
        ("y ~ 0 + (1 | a)", "neither a term nor an intercept, apart from its group terms"),
    ],
)
def test_invalid_group_term_raises(formula, message):
    with pytest.raises(InputError, match=message):
        parse_formula(formula, COLUMNS)


def test_abbreviated_formula_keeps_every_group_term():
    columns = ["y", "a", "b", *(f"x{index}" for index in range(30))]
    formula = str(parse_formula("y ~ . + (1 | a) + (1 | b)", columns))
    assert abbreviate_formula(formula) == "y ~ x0 + x1 + x2 + … 26 more … + x29 + (1 | a) + (1 | b)"
