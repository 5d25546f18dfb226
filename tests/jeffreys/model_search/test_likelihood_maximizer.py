import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special
from support.jeffreys_sampling import WARNINGS_AS_ERRORS, make_selection_frame

from designpriors.families.links import LINKS
from designpriors.formulas.design import build_design
from designpriors.jeffreys.model_search.likelihood_maximizer import LikelihoodMaximizer
from designpriors.jeffreys.model_search.space import ModelSpace, list_model_columns

pytestmark = WARNINGS_AS_ERRORS

STATSMODELS_LINKS = {
    "logit": sm.families.links.Logit,
    "probit": sm.families.links.Probit,
    "cloglog": sm.families.links.CLogLog,
}


@pytest.fixture(scope="module")
def design():
    """Grouped responses with an offset, a factor, and two nearly collinear columns."""
    rng = np.random.default_rng(0)
    frame = make_selection_frame(60, 5)
    frame["year"] = 2000 + rng.integers(20, size=60)
    frame["offset"] = rng.normal(size=60)
    frame["trials"] = rng.integers(1, 4, 60)
    frame["y"] = rng.binomial(frame["trials"], special.expit(frame["x0"]))
    frame["g"] = rng.choice(list("abc"), 60)
    return build_design("y ~ x0 + x1 + g + year + I(year**2)", frame, trials="trials", offset="offset", binomial=True)


@pytest.mark.slow
@pytest.mark.parametrize("link", LINKS)
def test_maxima_match_statsmodels(design, link):
    models = ModelSpace(design).list_all_models()
    counts = np.column_stack([design.y, design.trials - design.y])
    log_binomial_coefficients = np.log(special.comb(design.trials, design.y)).sum()
    family = sm.families.Binomial(STATSMODELS_LINKS[link]())

    maxima = LikelihoodMaximizer(design, link).maximize(models)

    for model, maximum in zip(models, maxima, strict=True):
        X = np.linalg.qr(design.X[:, list_model_columns(design, model)]).Q
        reference = sm.GLM(counts, X, family, offset=design.offset).fit()
        assert maximum == pytest.approx(reference.llf - log_binomial_coefficients, abs=1e-3)


@pytest.mark.parametrize("link", LINKS)
def test_warm_start_does_not_change_the_maxima(design, link):
    models = ModelSpace(design).list_all_models()
    maximizer = LikelihoodMaximizer(design, link)
    expected = maximizer.maximize(models)
    maximizer.set_warm_start(models[-1])
    np.testing.assert_allclose(maximizer.maximize(models), expected, atol=1e-3)


@pytest.mark.parametrize("link", LINKS)
def test_maximum_under_separation_is_the_supremum(link):
    frame = make_selection_frame(60, 5)
    separated_design = build_design("y ~ x0 + x1", frame.assign(y=frame["x0"] > frame["x1"]), binomial=True)
    full_model = np.ones((1, 2), dtype=bool)
    assert LikelihoodMaximizer(separated_design, link).maximize(full_model) == pytest.approx(0, abs=5e-3)
