import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from designpriors._utils.weighted_statistics import (
    compute_lower_tail_quantile,
    compute_weighted_quantiles,
    normalize_log_weights,
)


def test_equal_weights_give_hazen_quantiles():
    values = np.random.default_rng(0).normal(size=101)
    levels = np.array([0.001, 0.1, 0.5, 0.975])
    quantiles = compute_weighted_quantiles(values, normalize_log_weights(np.full(101, -900.0)), levels)
    assert quantiles == pytest.approx(np.quantile(values, levels, method="hazen"))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(size=st.integers(1, 5000), level=st.floats(1e-4, 0.5), tilt=st.floats(-5, 5))
def test_tail_quantile_equals_the_quantile_of_all_values(size, level, tilt):
    values = np.random.default_rng(size).normal(size=size)
    weights = normalize_log_weights(tilt * values)
    expected = compute_weighted_quantiles(values, weights, np.asarray(level))
    assert compute_lower_tail_quantile(values, weights, level) == pytest.approx(expected, abs=1e-12)
