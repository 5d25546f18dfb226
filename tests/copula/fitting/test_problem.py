import numpy as np
import pytest
from support.copula_oracle import make_correlated_data

from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.problem import Problem


@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial"])
def test_converting_coefficients_to_fold_preserves_fit(family):
    X, y = make_correlated_data(40, 5, 0.5, 13, family == "binomial")
    if family == "multinomial":
        y = np.arange(40) % 3
    inputs = FitInputs.from_arguments(X * [1, 10, 0.1, 1, 1] + 3, y, family=family)
    parent = Problem(inputs)
    fold = Problem(inputs, np.arange(25), parent=parent)
    coefficients = np.random.default_rng(14).normal(size=len(parent.penalty_factors))

    expected_slopes, expected_intercepts = parent.convert_to_original_units(coefficients[None])
    slopes, intercepts = fold.convert_to_original_units(fold.convert_from_problem(parent, coefficients)[None])
    assert slopes == pytest.approx(expected_slopes)
    if family != "gaussian":  # Under squared loss, centring determines the intercept.
        assert intercepts == pytest.approx(expected_intercepts)


@pytest.mark.parametrize(
    ("complication", "fit_intercept", "is_derived"),
    [
        (None, True, True),
        (None, False, True),
        ("outlier", True, False),
        ("outlier", False, False),
        ("large mean", True, False),
        ("large mean", False, True),
        ("repeated rows", True, False),
        ("repeated rows", False, False),
    ],
)
def test_gram_matrix_of_tall_fold_matches_direct_computation(complication, fit_intercept, is_derived):
    X, y = make_correlated_data(4000, 4, 0.6, 10)
    rows = np.arange(400, 4000)
    X[:, 2] += 1e10 if complication == "large mean" else 3
    if complication == "outlier":
        X[5, 1] *= 1e9
    if complication == "repeated rows":
        rows = rows.repeat(2)
    inputs = FitInputs.from_arguments(X, y, np.resize([1, 2.5, 0, 1], 4000), fit_intercept=fit_intercept)

    gram = Problem(inputs, rows, parent=Problem(inputs)).rows.gram
    expected = Problem(inputs, rows).rows.gram
    assert gram == pytest.approx(expected, rel=1e-11)
    # A matrix that was derived from the parent's has different rounding errors.
    assert np.array_equal(gram, expected) != is_derived
