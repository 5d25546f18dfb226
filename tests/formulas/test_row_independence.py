import pytest

from designpriors import InputError
from designpriors.formulas.design import build_design


@pytest.mark.parametrize(
    "term",
    [
        "x.rank()",
        "I(x.rank() > 23)",
        "C(x.rank(pct=True) > 0.5)",
        "scale(x.rank())",
        "z:bs(x.rank(), df=4)",
        "np.argsort(x)",
        "np.sort(k)",
        "k.cummax()",
        "np.cumsum(x)",
        "np.arange(len(x))",
        "I(x.index * 1.0)",
        "I(x.shift(1).fillna(0))",
        "lag(x)",
        "np.gradient(x)",
        "I(x.rolling(3, min_periods=1).mean())",
        "I(g.factorize()[0])",
        "I(np.unique(g, return_inverse=True)[1])",
        "I(g.astype('category').cat.codes)",
        "I(x - x.groupby(g).transform('mean'))",
        "g.duplicated()",
        "I(x + np.random.rand(len(x)))",
        "x.pipe(lambda v: v.clip(upper=v.quantile(0.99)))",
        "x.map(lambda v: v - x.mean())",
        "np.array([v / max(x) for v in x])",
    ],
)
def test_term_that_depends_on_other_rows_raises(data, term):
    with pytest.raises(InputError, match=r"depends on the other rows.*center\(\)"):
        build_design(f"y ~ {term}", data)
