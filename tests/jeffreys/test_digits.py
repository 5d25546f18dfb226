import numpy as np
import pytest

from designpriors.jeffreys import digits


@pytest.mark.parametrize(
    ("value", "se", "expected"),
    [
        (1.23456, 0.004, "1.23"),
        (1.23456, 0.006, "1.2"),
        (-0.004, 0.006, "0.0"),
        (1234.5, 30, "1200"),
        (1.23456, 0, "1.235"),
        (1.2345e-9, 4e-12, "1.23e-09"),
        (np.nan, 1, ""),
    ],
)
def test_estimate_is_rounded_to_its_standard_error(value, se, expected):
    assert digits.format_estimate(value, se) == expected


@pytest.mark.parametrize(
    ("value", "expected"), [(1.0004, "1.0004"), (0.9996, "0.9996"), (2.345, "2.35"), (3073.2, "3,073")]
)
def test_odds_ratio_is_not_rounded_to_one(value, expected):
    assert digits.format_odds_ratio(value) == expected


@pytest.mark.parametrize(
    ("value", "se", "expected"), [(0.0002, 0, "<0.001"), (1.0, 0.002, ">0.99"), (0.4567, 0.002, "0.46")]
)
def test_probability_is_not_rounded_to_zero_or_one(value, se, expected):
    assert digits.format_probability(value, se) == expected
