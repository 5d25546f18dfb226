import numpy as np
import pytest
from support.jeffreys_data import make_quasi_separated_frame

from designpriors import jeffreys_glm

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def test_printout_starts_with_odds_ratios():
    fit = jeffreys_glm("y ~ x + C(stage)", make_quasi_separated_frame(), trials="n")
    text = str(fit)
    assert text.index("Odds ratio") < text.index("Whole terms") < text.index("HPD")
    first_slope_line = next(line for line in text.splitlines() if line.startswith("x "))
    printed_values = [float(cell) for cell in first_slope_line.split()[3:6]]
    np.testing.assert_allclose(printed_values, fit.odds_ratios().loc["x", ["odds_ratio", "low", "high"]], rtol=0.005)
