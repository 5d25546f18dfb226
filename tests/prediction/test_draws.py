import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from designpriors._utils.weighted_statistics import compute_weighted_quantiles
from designpriors.prediction.draws import DrawsPredictor


@settings(max_examples=30, deadline=None, derandomize=True)
@given(draw_count=st.integers(2, 5000), log_weight_sd=st.floats(0, 5), level=st.floats(0.01, 0.9999))
def test_interval_limits_equal_the_quantiles_from_a_full_sort(draw_count, log_weight_sd, level):
    draws = np.random.default_rng(draw_count).normal(size=(draw_count, 1))
    weights = np.exp(log_weight_sd * draws[:, 0])
    weights /= weights.sum()
    expected_log_odds = compute_weighted_quantiles(draws[:, 0], weights, np.array([1 - level, 1 + level]) / 2)
    predictor = DrawsPredictor(link="logit", draws=draws, log_weights=np.log(weights))
    actual = predictor.predict(np.ones((1, 1)), np.zeros(1), level)
    np.testing.assert_allclose(actual[0, 1:], 1 / (1 + np.exp(-expected_log_odds)), rtol=1e-6)
