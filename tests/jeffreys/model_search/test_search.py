from dataclasses import replace

import numpy as np
import pytest
from support.jeffreys_sampling import WARNINGS_AS_ERRORS, make_selection_frame

from designpriors import AccuracyWarning, InputError, jeffreys_select
from designpriors.formulas.design import build_design
from designpriors.jeffreys.model_search.evidence_scorer import SCORE_DTYPE, EvidenceScorer
from designpriors.jeffreys.model_search.search import ModelSearch, enumerate_models
from designpriors.jeffreys.model_search.space import ModelSpace

pytestmark = WARNINGS_AS_ERRORS

INTERACTION_FORMULA = "y ~ (x0 + x1 + x2 + x3 + x4)**2 + x5"
TERM_COUNT = 16
TARGET_SE = 0.014


def evaluate_quadratic_form(matrix, models):
    return ((models @ matrix) * models).sum(axis=1)


class FakeMaximizer:
    """A maximum log likelihood that is quadratic in the terms' indicators, with interactions of both signs."""

    row_count = 40
    trial_count = 1.0  # BIC's penalty is then zero.

    def __init__(self):
        self.matrix = 0.3 * np.random.default_rng(1).normal(size=(TERM_COUNT, TERM_COUNT)) - 0.5 * np.eye(TERM_COUNT)

    def maximize(self, models):
        return evaluate_quadratic_form(self.matrix, models) - 100

    def set_warm_start(self, model):
        pass

    def compute_term_similarities(self):
        return np.abs(self.matrix + self.matrix.T)


class FakeScorer(EvidenceScorer):
    """An exact log evidence: the fake likelihood plus main effects, and interactions that no surrogate can fit."""

    def __init__(self, design):
        super().__init__(design, "logit", seed=0, target_se=TARGET_SE, max_draws=1024, progress=False)
        self.maximizer = FakeMaximizer()
        self.matrix = np.random.default_rng(2).normal(0, 0.15, (TERM_COUNT, TERM_COUNT))

    def _score_models(self, models, target_ses, **settings):
        scores = np.zeros(len(models), SCORE_DTYPE)
        scores["log_evidence"] = self.maximizer.maximize(models) + evaluate_quadratic_form(self.matrix, models)
        return scores


@pytest.mark.slow
@pytest.mark.parametrize(
    ("formula", "prior", "criterion"),
    [
        ("y ~ .", "uniform", "evidence"),
        (INTERACTION_FORMULA, "beta-binomial", "evidence"),
        (INTERACTION_FORMULA, "beta-binomial", "bic"),
    ],
)
def test_search_is_unbiased_with_calibrated_errors(formula, prior, criterion):
    design = build_design(formula, make_selection_frame(40, TERM_COUNT))
    space = ModelSpace(design, ["x3"], prior)
    enumerated = enumerate_models(space, FakeScorer(design))
    if criterion == "bic":
        enumerated = replace(enumerated, log_evidence=FakeMaximizer().maximize(enumerated.models))
    expected_inclusion, _ = enumerated.estimate_inclusion()

    results = []
    for seed in range(12):
        search = ModelSearch(
            space,
            FakeMaximizer(),
            space.list_smallest_models(),
            np.random.default_rng(seed),
            target_se=TARGET_SE,
            max_models=10**5,
            progress=False,
        )
        results.append(search.run_with_bic() if criterion == "bic" else search.run_with_evidence(FakeScorer(design)))

    assert all(space.contains(result.models).all() for result in results)
    assert all(result.converged for result in results)
    inclusion, inclusion_se = np.stack([result.estimate_inclusion() for result in results], axis=1)
    errors = (inclusion - expected_inclusion)[:, space.is_free]
    standard_errors = inclusion_se[:, space.is_free]
    assert np.mean(np.abs(errors) <= 2 * standard_errors) > 0.9
    assert 0.85 < np.sqrt(np.mean(standard_errors**2) / np.mean(errors**2)) < 1.5
    best_probabilities = [result.estimate_probabilities()[0].max() for result in results]
    assert np.mean(best_probabilities) == pytest.approx(enumerated.weights.max(), rel=0.03)


@pytest.mark.slow
def test_search_matches_enumeration():
    frame = make_selection_frame(80, 7)
    enumerated = jeffreys_select("y ~ .", frame, search="auto", seed=4)
    searched = jeffreys_select("y ~ .", frame, search="sample", seed=6)
    assert enumerated.search == "enumerate"
    assert searched.search == "sample"
    assert "A search scored" in str(searched)
    np.testing.assert_allclose(searched.inclusion, enumerated.inclusion, atol=0.02)
    np.testing.assert_allclose(searched.inclusion_bic, enumerated.inclusion_bic, atol=0.02)
    np.testing.assert_allclose(searched.predict(frame[:5]), enumerated.predict(frame[:5]), atol=0.01)


def test_search_finds_two_terms_that_matter_only_jointly():
    frame = make_selection_frame(300, 20)
    noise = 30 * frame["x2"]
    frame["x2"] = noise + frame["x0"]
    frame["x3"] = noise
    selection = jeffreys_select("y ~ . - x0", frame, target_se=0.05)
    assert selection.search == "sample"
    assert selection.converged
    assert (selection.inclusion[["x2", "x3"]] > 0.99).all()


@pytest.mark.slow
def test_search_warns_when_max_models_is_too_small():
    frame = (make_selection_frame(60, 16) > 0).astype(int)
    with pytest.warns(AccuracyWarning, match="Raise `max_models`"):
        assert not jeffreys_select("y ~ .", frame, search="sample", max_models=10).converged


@pytest.mark.slow
def test_search_converges_with_the_default_max_models():
    frame = (make_selection_frame(60, 16) > 0).astype(int)
    assert jeffreys_select("y ~ .", frame, search="sample").converged


@pytest.fixture
def separated_frame():
    """A response that all 28 predictors together determine exactly."""
    frame = make_selection_frame(100, 28)
    return frame.assign(y=frame.iloc[:, :28].sum(axis=1) > 0)


@pytest.mark.slow
def test_search_raises_on_separation(separated_frame):
    with pytest.raises(InputError, match=r"separate the outcomes.*Use fewer terms"):
        jeffreys_select("y ~ .", separated_frame, target_se=0.05, max_models=5000)


def test_search_converges_with_too_few_terms_to_separate(separated_frame):
    assert jeffreys_select("y ~ .", separated_frame.iloc[:, -8:], search="sample", target_se=0.05).converged
