"""Piecewise polynomials from which compiled code gets a smooth function of u ≥ 0 and two derivatives in nanoseconds.

Each interval from one power of two to the next, in 1 + u, is divided into 64 equal pieces. The exponent and the six
leading mantissa bits of the float 1 + u are then the index of its piece, so a look-up needs no search.
"""

from collections.abc import Callable

import numpy as np

from designpriors._utils.jit import jit_inline

# The layout of a float64.
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023

_PIECE_BITS = 6
_PIECES_PER_EXPONENT = 1 << _PIECE_BITS
_EXPONENT_COUNT = 56
_DEGREE = 5

MAX_ARGUMENT = 2.0**_EXPONENT_COUNT / 2


def tabulate_function(function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Interpolate an elementwise `function` by a polynomial of degree 5 on each piece.

    Returns
    -------
    ndarray of shape (n_pieces, 7)
        Each row holds the left end u₀ of a piece, and then the coefficients of 1, u − u₀, …, (u − u₀)⁵.
    """
    exponents, piece_indices = np.divmod(np.arange(_EXPONENT_COUNT * _PIECES_PER_EXPONENT + 1), _PIECES_PER_EXPONENT)
    knots = 2.0**exponents * (1 + piece_indices / _PIECES_PER_EXPONENT) - 1
    left_ends = knots[:-1, None]
    widths = np.diff(knots)[:, None]
    powers = np.arange(1, _DEGREE + 1)
    # With 0, these are the Chebyshev points of [0, 1] that include both ends, so adjacent pieces are continuous.
    nodes = (1 - np.cos(np.pi * powers / _DEGREE)) / 2
    left_values = function(left_ends)
    increments = function(left_ends + widths * nodes) - left_values
    coefficients = np.linalg.solve(nodes[:, None] ** powers, increments.T).T / widths**powers
    return np.hstack([left_ends, left_values, coefficients])


@jit_inline
def evaluate_table(table: np.ndarray, u: float) -> tuple[float, float, float]:
    """Return the value and the first two derivatives of a tabulated function. 0 ≤ u < MAX_ARGUMENT is not checked."""
    leading_bits = np.float64(1.0 + u).view(np.int64) >> (_MANTISSA_BITS - _PIECE_BITS)
    piece = leading_bits - (_EXPONENT_BIAS << _PIECE_BITS)
    t = u - table[piece, 0]
    c1 = table[piece, 2]
    c2 = table[piece, 3]
    c3 = table[piece, 4]
    c4 = table[piece, 5]
    c5 = table[piece, 6]
    c0 = table[piece, 1]
    return (
        c0 + t * (c1 + t * (c2 + t * (c3 + t * (c4 + t * c5)))),
        c1 + t * (2.0 * c2 + t * (3.0 * c3 + t * (4.0 * c4 + t * 5.0 * c5))),
        2.0 * c2 + t * (6.0 * c3 + t * (12.0 * c4 + t * 20.0 * c5)),
    )
