import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support.jeffreys_data import make_quasi_separated_frame, make_two_arm_frame

from designpriors import InputError, jeffreys_glm
from designpriors.families.links import LINKS

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

# One cell of this 2 × 2 table is empty. The penalised likelihood is the likelihood after adding ½ to every cell.
TWO_ARMS = make_two_arm_frame(successes=[0, 7])
ADJUSTED_COUNTS = np.array([[0.5, 10.5], [7.5, 5.5]])
PROBABILITIES = ADJUSTED_COUNTS[:, 0] / ADJUSTED_COUNTS.sum(axis=1)
LOGIT_VARIANCES = 1 / (TWO_ARMS["n"] * PROBABILITIES * (1 - PROBABILITIES))


def test_odds_ratio_with_empty_cell_matches_adjusted_table():
    fit = jeffreys_glm("y ~ arm", TWO_ARMS, trials="n")
    g_test = stats.chi2_contingency(ADJUSTED_COUNTS, correction=False, lambda_="log-likelihood")
    row = fit.odds_ratios().loc["arm[T.b]"]
    assert row["odds_ratio"] == pytest.approx(7.5 * 10.5 / 5.5 / 0.5)
    assert row["p"] == pytest.approx(g_test.pvalue)
    np.testing.assert_allclose(np.log(row[["low", "high"]]), fit.profile().loc["arm[T.b]", ["low", "high"]])
    assert fit.profile().loc["arm[T.b]", "se"] == pytest.approx(LOGIT_VARIANCES.sum() ** 0.5)


def test_mode_predictions_with_empty_cell_match_adjusted_table():
    fit = jeffreys_glm("y ~ arm", TWO_ARMS, trials="n")
    predictions = fit.predict(TWO_ARMS, 0.9, estimate="mode")
    wald_limits = special.expit(stats.norm.interval(0.9, special.logit(PROBABILITIES), LOGIT_VARIANCES**0.5))
    np.testing.assert_allclose(predictions.T, [PROBABILITIES, *wald_limits], rtol=1e-6)
    pd.testing.assert_series_equal(fit.predict(TWO_ARMS, estimate="mode"), predictions["mode"])


@pytest.mark.parametrize("link", LINKS)
def test_term_test_accepts_equivalent_spellings(link):
    fit = jeffreys_glm("y ~ x + C(stage)", make_quasi_separated_frame(), link, trials="n", offset="o")
    assert fit.test("stage") == fit.test("C( stage )") == fit.test("C(stage)")


def test_term_test_raises_on_unknown_term():
    fit = jeffreys_glm("y ~ x", make_quasi_separated_frame(), trials="n")
    with pytest.raises(InputError, match="'age', which is not a term"):
        fit.test("age")
