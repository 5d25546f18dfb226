"""`build_design` as a whole, with formulaic and patsy as references."""

import pickle

import numpy as np
import patsy
import pytest
from formulaic import model_matrix

from designpriors import InputError, copula_glm
from designpriors.formulas.design import build_design

FORMULAS = [
    "y ~ 1",
    "y ~ x + g + z",
    "y ~ g*x + z",
    "y ~ 0 + x + g",
    "y ~ 0 + x",
    "y ~ z + x:g",
    "y ~ C(k)*g + log(x)",
    "y ~ poly(x, 2) + scale(z) + {x*z}",
    "y ~ (x + z + g)**2",
    "y ~ C(g, contr.sum) + bs(x, df=4)",
    "y ~ . - k",
    "y ~ cr(x, df=3) + cc(z, df=3) + standardize(k)",
    "y ~ hashed(g, levels=3) + np.where(x > 1.5, z, 0) + C(x > 1.5)",
    "y ~ C(g, levels=['c', 'a', 'b']) + C(k, Treatment(2)) + 2.5:x",
    "y ~ I((x > 1.5).astype(int)) + Q('z')",
]
DOSES = np.arange(10)
LARGE_COUNTS = {"x": DOSES, "n": np.full(10, 10**9), "y": np.round(1e9 / (1 + np.exp(3 - DOSES / 2)))}


@pytest.mark.parametrize("formula", FORMULAS)
def test_names_and_values_match_formulaic(data, formula):
    design = build_design(formula, data)
    expected = model_matrix(formula, data).rhs
    assert design.names == list(expected.columns)
    np.testing.assert_array_equal(design.X, expected.to_numpy(dtype=float))
    term_columns = [index for columns in design.terms.values() for index in columns]
    assert term_columns == list(range(1 if design.has_intercept else 0, len(design.names)))


def test_columns_match_patsy(data):
    expected = patsy.dmatrix("g*x + C(k) + z", data, return_type="dataframe")
    design = build_design("y ~ g*x + C(k) + z", data)
    np.testing.assert_allclose(design.X, expected[design.names])


@pytest.mark.parametrize("formula", FORMULAS)
def test_pickled_design_encodes_new_rows_like_training_rows(data, formula):
    design = pickle.loads(pickle.dumps(build_design(formula, data)))
    X, offset = design.encode_rows(data.drop(columns="y").iloc[[7, 4]])
    np.testing.assert_allclose(X, design.X[[7, 4]], atol=1e-12)
    assert offset.tolist() == [0, 0]


@pytest.mark.parametrize("formula", FORMULAS)
def test_expanded_formula_gives_the_same_design(data, formula):
    design = build_design(formula, data)
    np.testing.assert_array_equal(build_design(design.formula, data).X, design.X)


def test_dot_omits_trials_offset_response_and_excluded_columns(data):
    data = data.assign(n=3, o=0.5).rename(columns={"x": "dose (mg)"})
    design = build_design("y ~ .", data, trials="n", offset="o", exclude=["k"])
    assert design.formula == "y ~ `dose (mg)` + z + g"
    assert (design.trials == 3).all()
    assert (design.offset == 0.5).all()
    assert build_design("log(`dose (mg)`) ~ .", data, exclude=["n", "o"]).formula == "log(`dose (mg)`) ~ y + z + g + k"


def test_parents_are_the_terms_within_an_interaction(data):
    parents = build_design("y ~ x*z*g + k:z", data).parents
    assert parents["x"] == []
    assert parents["k:z"] == ["z"]
    assert set(parents["x:z:g"]) == {"x", "z", "g", "x:z", "x:g", "z:g"}


def test_factors_mark_the_categorical_variables_of_each_term(data):
    factors = build_design("y ~ z + C(k) + log(x):g", data).factors
    assert factors == {"z": {"z": False}, "C(k)": {"C(k)": True}, "log(x):g": {"log(x)": False, "g": True}}


def test_mode_uses_trials_as_weights_without_expanding_rows():
    fit = copula_glm("y ~ x", LARGE_COUNTS, estimate="mode", trials="n")
    np.testing.assert_allclose(fit.coefficients, [-3, 0.5], rtol=0.02)


def test_posterior_raises_on_too_many_trials():
    with pytest.raises(InputError, match=r"limit is 1,000,000.*mode"):
        copula_glm("y ~ x", LARGE_COUNTS, trials="n", overdispersion=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": "total"}, "`trials` names the column 'total'"),
        ({"trials": np.ones(24)}, "`trials` must be the name of a column"),
        ({"offset": "g"}, "The offset 'g' must hold numbers"),
    ],
)
def test_invalid_trials_or_offset_column_raises(data, options, message):
    with pytest.raises(InputError, match=message):
        build_design("y ~ z", data, **options)
