import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from designpriors._utils.floats import convert_to_float64


@settings(derandomize=True, deadline=None)
@given(st.integers(-999_999, 999_999), st.integers(-30, 30))
def test_float32_converts_to_its_original_decimal(digits, exponent):
    expected = [float(f"{digits}e{exponent}"), np.nan, np.inf]
    np.testing.assert_array_equal(convert_to_float64(np.float32(expected)), expected)
