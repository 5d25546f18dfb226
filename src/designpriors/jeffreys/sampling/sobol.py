"""Randomised quasi-Monte Carlo points: independent digital shifts of one scrambled Sobol sequence."""

from functools import lru_cache

import numpy as np
lazy from scipy.stats import qmc

_BIT_COUNT = 30


class ShiftedSobol:
    """Replicates of a Sobol sequence, each XORed with an independent random bit pattern.

    Every point is uniform on the unit cube and the replicates are independent, so the variance between them gives a
    valid standard error.
    """

    def __init__(self, dimension: int, replicate_count: int, rng: np.random.Generator) -> None:
        self._dimension = dimension
        self._shifts = rng.integers(2**_BIT_COUNT, size=(replicate_count, dimension))

    def generate_points(self, start: int, stop: int) -> np.ndarray:
        """Return points `start` to `stop` of every replicate, where `stop` is a power of 2.

        The result has shape ((stop − start) · replicate_count, dimension), with the replicate varying fastest.
        """
        integers = _generate_sobol_integers(self._dimension, stop)[start:, None, :] ^ self._shifts
        return (integers.reshape(-1, self._dimension) + 0.5) / 2**_BIT_COUNT


@lru_cache(maxsize=128)
def _generate_sobol_integers(dimension: int, count: int) -> np.ndarray:
    """Return the first `count` points as fixed-point integers, of shape (count, dimension)."""
    # The scramble can be fixed, because the shifts supply the randomness.
    points = qmc.Sobol(dimension, bits=_BIT_COUNT, rng=0).random(count)
    return (points * 2**_BIT_COUNT).astype(np.int32)
