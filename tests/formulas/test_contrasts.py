import numpy as np
import pandas as pd
from formulaic import model_matrix
from hypothesis import given, settings
from hypothesis import strategies as st

from designpriors.formulas.design import build_design

VARIABLES = ["x", "z", "g", "C(k)", "C(g, contr.helmert)", "poly(z, 2)", "I(x > 1.5)"]
TERMS = st.lists(st.sampled_from(VARIABLES), min_size=1, max_size=3, unique=True).map(":".join)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(terms=st.lists(TERMS, min_size=1, max_size=4), intercept=st.sampled_from(["1", "0"]))
def test_any_sum_of_products_matches_formulaic(terms, intercept):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.normal(size=24), "x": rng.uniform(1, 2, 24), "z": rng.normal(size=24)})
    data = data.assign(g=list("abc") * 8, k=np.repeat([1, 2, 3], 8))
    formula = f"y ~ {' + '.join([intercept, *terms])}"
    design = build_design(formula, data)
    expected = model_matrix(formula, data).rhs
    assert design.names == list(expected.columns)
    np.testing.assert_allclose(design.X, expected.to_numpy(float), atol=1e-12)


def test_factor_with_one_level_gives_a_constant_column(data):
    design = build_design("y ~ site + x", data.assign(site="here"))
    assert design.terms == {"site": [1], "x": [2]}
    assert np.ptp(design.X[:, 1]) == 0
