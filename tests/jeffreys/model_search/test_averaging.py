import numpy as np
import pandas as pd
from scipy import special
from support.jeffreys_sampling import WARNINGS_AS_ERRORS

from designpriors import jeffreys_select

pytestmark = WARNINGS_AS_ERRORS


def test_averaged_coefficients_and_predictions_match_a_mixture_of_beta_posteriors():
    cells = pd.DataFrame({"g": ["a", "b"], "y": [3, 7], "n": 10})
    selection = jeffreys_select("y ~ g", cells, trials="n")

    rng = np.random.default_rng(0)
    draw_count = 10**6
    is_included = rng.random((draw_count, 1)) < selection.inclusion["g"]
    separate_probabilities = rng.beta([3.5, 7.5], [7.5, 3.5], (draw_count, 2))
    common_probabilities = rng.beta(10.5, 10.5, (draw_count, 1))
    probabilities = np.where(is_included, separate_probabilities, common_probabilities)
    slopes = np.diff(special.logit(probabilities))[:, 0]

    expected_summary = [
        slopes.mean(),
        slopes.std(),
        *np.quantile(slopes, [0.5, 0.05, 0.95]),
        np.mean(slopes > 0),
        is_included.mean(),
    ]
    np.testing.assert_allclose(selection.summary(0.9).loc["g[T.b]"], expected_summary, atol=0.03)
    expected_predictions = [probabilities.mean(axis=0), *np.quantile(probabilities, [0.05, 0.95], axis=0)]
    np.testing.assert_allclose(selection.predict(cells, interval=0.9).T, expected_predictions, atol=0.005)
