"""Format numbers with no more digits than their accuracy supports. NaN becomes the empty string."""

import math

_MAX_SIGNIFICANT_DIGITS = 4
_MAX_ODDS_RATIO_DECIMALS = 12


def format_estimate(value: float, se: float) -> str:
    """Format a Monte Carlo estimate with at most four significant digits, whose last unit is at least 2 `se`."""
    if not math.isfinite(value):
        return ""
    exponent = _get_decimal_exponent(value) if value else 0
    decimals = _MAX_SIGNIFICANT_DIGITS - 1 - exponent
    if se > 0:
        decimals = min(decimals, math.floor(-math.log10(2 * se)))
    rounded = round(value, decimals) + 0.0  # The sum turns −0.0 into 0.0.
    if rounded and not 1e-4 <= abs(rounded) < 1e6:
        mantissa_decimals = max(decimals + _get_decimal_exponent(rounded), 0)
        return f"{rounded:.{mantissa_decimals}e}"
    return f"{rounded:.{max(decimals, 0)}f}"


def format_probability(value: float, se: float = 0.0) -> str:
    """Format a probability with three decimals, or two if `se` is too large, and as a bound if it is near 0 or 1."""
    if math.isnan(value):
        return ""
    decimals = 3 if se < 0.0005 else 2
    resolution = 10.0**-decimals
    if value < resolution:
        return f"<{resolution}"
    if value > 1 - resolution:
        return f">{1 - resolution}"
    return f"{value:.{decimals}f}"


def format_exact_value(value: float) -> str:
    """Format a value without Monte Carlo error: with three significant digits, or as an integer from 100 to 10⁶."""
    if math.isnan(value):
        return ""
    if 99.95 <= abs(value) < 1e6:
        return f"{value:,.0f}"
    return f"{value:#.3g}"


def format_odds_ratio(value: float) -> str:
    """Format a ratio like an exact value, with more decimals if they are needed to show on which side of 1 it is."""
    if 0 < abs(value - 1) < 0.01:
        decimals = min(-_get_decimal_exponent(value - 1), _MAX_ODDS_RATIO_DECIMALS)
        return f"{value:.{decimals}f}"
    return format_exact_value(value)


def _get_decimal_exponent(value: float) -> int:
    """Return the exponent of a non-zero `value` in scientific notation."""
    return math.floor(math.log10(abs(value)))
