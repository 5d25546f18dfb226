"""Small simulated data sets for the tests of single fits under Jeffreys's prior."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special


class BinomialData(NamedTuple):
    """The first four arguments of `build_binomial_model`."""

    X: np.ndarray
    successes: np.ndarray
    trials: np.ndarray
    offset: np.ndarray


def make_grouped_arrays(row_count=25, coefficient_count=4):
    """Return an intercept and normal covariates, with one to four trials per row and an offset."""
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(row_count), rng.normal(size=(row_count, coefficient_count - 1))])
    trials = rng.integers(1, 5, row_count)
    successes = rng.binomial(trials, 0.4)
    offset = 0.3 * rng.normal(size=row_count)
    return BinomialData(X=X, successes=successes.astype(float), trials=trials.astype(float), offset=offset)


def make_binary_frame():
    """Return 60 rows with the covariates `x` and `z`, the factor `g`, and a binary `y` that depends on `x`."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=60), "z": rng.normal(size=60), "g": rng.choice(list("abc"), 60)})
    return frame.assign(y=(rng.random(60) < special.expit(frame["x"])).astype(int))


def make_quasi_separated_frame():
    """Return 40 rows with `y` successes in `n` trials, the covariate `x` and the offset `o`. `stage` 3 has no event."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=40), "stage": rng.integers(1, 4, 40), "n": rng.integers(1, 4, 40)})
    frame = frame.assign(o=0.3 * rng.normal(size=40), y=rng.binomial(frame["n"], special.expit(frame["x"])))
    return frame.assign(y=frame["y"].where(frame["stage"] < 3, 0))


def make_two_arm_frame(successes):
    """Return the `y` successes in `n` = 10 and 12 trials of the arms "a" and "b". `y ~ arm` is a saturated model."""
    return pd.DataFrame({"arm": ["a", "b"], "y": successes, "n": [10, 12]})
