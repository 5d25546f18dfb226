"""Inference from the penalised likelihood for `JeffreysFit`: the table of profile limits, and tests of terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from designpriors._utils.parallel import limit_blas_threads
from designpriors.formulas.design import Design
from designpriors.formulas.terms import find_term
from designpriors.jeffreys.optimization.mode import Maximum
from designpriors.jeffreys.optimization.profile import compute_drop_at_zero, compute_profile_limits

# This is built once, because building an index takes a tenth of the time of a small profile.
_PROFILE_COLUMNS = pd.Index(["mode", "se", "low", "high", "p"])


class TermTest(NamedTuple):
    """A penalised likelihood-ratio test that some coefficients are zero.

    Attributes
    ----------
    statistic : float
        Twice the decrease in the maximum of log L + ½ log|J|. It is NaN if the search for that maximum failed.
    df : int
        The number of coefficients tested.
    p : float
        The p-value, from the χ² distribution with `df` degrees of freedom.
    """

    statistic: float
    df: int
    p: float


def compute_profile_values(mode: Maximum, level: float) -> np.ndarray:
    """Return the columns of `JeffreysFit.profile` as an array of shape (d, 5), with NaN where a search failed."""
    with limit_blas_threads():
        lower_limits, upper_limits, drops = compute_profile_limits(mode, special.chdtri(1, 1 - level) / 2).T
    p_values = special.chdtrc(1, 2 * drops)
    return np.column_stack([mode.coefficients, mode.standard_errors, lower_limits, upper_limits, p_values])


def tabulate_profile(values: np.ndarray, coefficient_names: pd.Index) -> pd.DataFrame:
    """Return a copy of the result of `compute_profile_values` as a table."""
    return pd.DataFrame(values.copy(), index=coefficient_names, columns=_PROFILE_COLUMNS.view(), copy=False)


def find_tested_columns(design: Design, names: Sequence[str]) -> dict[str, Sequence[int]]:
    """Return the column indices of each term or coefficient in `names`, under the name that `design` gives it."""
    columns_by_name: dict[str, Sequence[int]] = {name: [index] for index, name in enumerate(design.names)}
    columns_by_name.update(design.terms)
    design_names = [name if name in columns_by_name else find_term(name, design.terms, "test()") for name in names]
    return {name: columns_by_name[name] for name in design_names}


def run_likelihood_ratio_test(mode: Maximum, column_indices: Sequence[int]) -> TermTest:
    """Test that the coefficients at the distinct `column_indices` are all zero."""
    with limit_blas_threads():
        statistic = 2 * compute_drop_at_zero(mode, column_indices)
    df = len(column_indices)
    return TermTest(statistic=statistic, df=df, p=float(special.chdtrc(df, statistic)))
