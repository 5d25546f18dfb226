from itertools import product

import numpy as np
import pytest
from scipy import special
from support.jeffreys_sampling import WARNINGS_AS_ERRORS, make_mixed_frame, make_selection_frame

from designpriors import InputError, jeffreys_glm, jeffreys_select
from designpriors.formulas.design import build_design
from designpriors.jeffreys.model_search.space import (
    ModelSpace,
    compute_inclusion_probabilities,
    compute_model_probabilities,
)

pytestmark = WARNINGS_AS_ERRORS


def test_enumeration_and_neighbors_respect_the_hierarchy_and_keep():
    design = build_design("y ~ x0*x1*x2 + x3", make_selection_frame(40, 4))
    space = ModelSpace(design, keep=["x3"])
    terms = [set(term.split(":")) for term in design.terms]

    def is_allowed(model):
        included = [term for term, is_included in zip(terms, model, strict=True) if is_included]
        has_parents = all(parent in included for term in included for parent in terms if parent < term)
        return {"x3"} in included and has_parents

    expected = {model for model in product([False, True], repeat=len(terms)) if is_allowed(model)}
    assert set(map(tuple, space.list_all_models())) == expected
    for model in space.list_all_models():
        neighbors = space.list_neighbors(model)
        assert len(neighbors) == 7
        assert set(map(tuple, neighbors)) <= expected


@pytest.mark.parametrize(
    ("formula", "keep", "expected"),
    [
        ("y ~ x * b", (), {"1", "x", "b", "x + b", "x + b + x:b"}),
        ("y ~ x * b", "b", {"b", "x + b", "x + b + x:b"}),
        ("y ~ x * b + g", ["b : x"], {"x + b + x:b", "x + b + g + x:b"}),
        ("y ~ 0 + x + b", (), {"0 + x", "0 + b", "0 + x + b"}),
        ("y ~ 1", (), {"1"}),
    ],
)
def test_selection_scores_exactly_the_allowed_models(formula, keep, expected):
    selection = jeffreys_select(formula, make_mixed_frame(), keep=keep, target_se=0.1)
    assert set(selection.models["terms"]) == expected
    assert f"of {len(expected)} models" in str(selection)
    evidence = np.exp(selection.models["log_evidence"])
    for term, inclusion in selection.inclusion.items():
        has_term = [term in label.split(" + ") for label in selection.models["terms"]]
        assert inclusion == pytest.approx(evidence[has_term].sum() / evidence.sum())


@pytest.mark.parametrize("formula", ["y ~ 0 + g + x", "y ~ x + x:g + x:h", "y ~ g:h + x", "y ~ g * h"])
def test_submodels_match_fits_of_their_formulas(formula):
    """A factor's coding depends on the other terms, and submodels reuse the columns of the full model."""
    frame = make_mixed_frame()
    frame["h"] = np.where(frame["b"], "u", "v")
    models = jeffreys_select(formula, frame, target_se=0.1).models
    np.testing.assert_allclose(models["aic"], [jeffreys_glm(f"y ~ {terms}", frame).aic for terms in models["terms"]])


@pytest.mark.parametrize(("formula", "margin"), [("y ~ 0 + g + C(b)", "the intercept"), ("y ~ x:g + x:C(b)", "'x'")])
def test_terms_that_span_a_missing_margin_raise(formula, margin):
    with pytest.raises(InputError, match=f"Add {margin} to the formula"):
        jeffreys_select(formula, make_mixed_frame())


def test_beta_binomial_prior_does_not_count_kept_terms():
    selection = jeffreys_select("y ~ .", make_selection_frame(80, 4), keep=["x3"], model_prior="beta-binomial")
    models = selection.models
    free_term_counts = models["terms"].str.count("x") - 1
    priors = 1 / (4 * special.comb(3, free_term_counts))
    has_term = models["terms"].str.contains("x1")
    cases = [(models["log_evidence"], selection.inclusion), (-models["bic"] / 2, selection.inclusion_bic)]
    for log_evidence, inclusion in cases:
        masses = priors * np.exp(log_evidence)
        assert inclusion["x1"] == pytest.approx(masses[has_term].sum() / masses.sum())
    assert models["probability"].is_monotonic_decreasing
    assert "Every number of terms" in str(selection)


def test_delta_method_standard_errors_match_simulation():
    log_evidence = np.array([0.0, -0.5, -1.0, -3.0])
    se = np.array([0.02, 0.05, 0.01, 0.1])
    models = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], dtype=bool)
    simulated = special.softmax(np.random.default_rng(0).normal(log_evidence, se, (40_000, 4)), axis=1)

    probabilities, probability_se = compute_model_probabilities(log_evidence, se)
    _, inclusion_se = compute_inclusion_probabilities(models, probabilities, se)

    np.testing.assert_allclose(probability_se, simulated.std(axis=0), rtol=0.03)
    np.testing.assert_allclose(inclusion_se, (simulated @ models).std(axis=0), rtol=0.03)
