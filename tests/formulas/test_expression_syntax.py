import pytest

from designpriors import InputError
from designpriors.formulas.design import build_design


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("log(weight)", "column 'weight'"),
        ("ln(x)", r"calls ln\(\)"),
        ("C(pd.qcut(x, 3))", r"pd\.qcut.*np\.digitize"),
        ("I(x^2)", r"not a power.*I\(x\*\*2\)"),
    ],
)
def test_unknown_name_or_unsupported_syntax_raises(data, term, message):
    with pytest.raises(InputError, match=message):
        build_design(f"y ~ {term}", data)
