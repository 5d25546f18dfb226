"""The data of a binomial regression, in the form that the optimisers and the samplers use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from designpriors._utils.duplicate_rows import find_first_duplicates
from designpriors.errors import InputError
from designpriors.families.links import Link, Tails, get_link
from designpriors.jeffreys.optimization.basis import orthonormalize

MAX_COEFFICIENTS = 200


@dataclass(frozen=True)
class BinomialModel:
    """A binomial regression with n rows and d coefficients, whose design is held in an orthonormal basis.

    A *point* is a vector of coefficients on that basis. Its linear predictors are `point @ basis + offset`.

    Attributes
    ----------
    link : Link
        The link function.
    columns : ndarray of shape (d, n)
        The transposed design.
    basis : ndarray of shape (d, n)
        Orthonormal rows with the same span as those of `columns`.
    transform : ndarray of shape (d, d)
        The design's coefficients are `transform @ point`.
    successes, failures, trials : ndarray of shape (n,)
        The counts in each row. They need not be integers.
    offset : ndarray of shape (n,)
        The known part of each linear predictor.
    log_binomial : float
        The sum of the log binomial coefficients of the rows, before any were merged.
    """

    link: Link
    columns: np.ndarray
    basis: np.ndarray
    transform: np.ndarray
    successes: np.ndarray
    failures: np.ndarray
    trials: np.ndarray
    offset: np.ndarray
    log_binomial: float

    @property
    def coefficient_count(self) -> int:
        """The number of coefficients, d."""
        return len(self.basis)

    @property
    def row_count(self) -> int:
        """The number of rows, n."""
        return len(self.trials)

    @property
    def is_saturated(self) -> bool:
        """Whether n = d. Each row's probability is then free, and both normalising constants have closed forms."""
        return self.row_count == self.coefficient_count

    def compute_saturated_log_constant(self) -> float:
        """Return log C of a saturated model, where C is Π √trials · Beta(successes + ½, failures + ½) over the rows."""
        row_terms = 0.5 * np.log(self.trials) + special.betaln(self.successes + 0.5, self.failures + 0.5)
        return self.log_binomial + float(row_terms.sum())

    def drop_outcomes(self) -> Self:
        """Return a copy whose likelihood is 1, so that its posterior is the prior."""
        zeros = np.zeros_like(self.trials)
        return replace(self, successes=zeros, failures=zeros, log_binomial=0.0)

    def select_rows(self, rows: slice | np.ndarray) -> BinomialModel:
        """Return some rows in the same basis, for partial sums. `log_binomial` remains that of all rows."""
        return BinomialModel(
            link=self.link,
            columns=self.columns[:, rows],
            basis=self.basis[:, rows],
            transform=self.transform,
            successes=self.successes[rows],
            failures=self.failures[rows],
            trials=self.trials[rows],
            offset=self.offset[rows],
            log_binomial=self.log_binomial,
        )

    def compute_log_likelihood(self, tails: Tails, rows: slice = slice(None)) -> np.ndarray:
        """Sum the log likelihood of `rows`, the last axis of `tails`, without the binomial coefficients."""
        return tails.log_cdf @ self.successes[rows] + tails.log_sf @ self.failures[rows]

    def compute_row_scores(self, tails: Tails) -> np.ndarray:
        """Return the derivative of each row's log likelihood with respect to its η, of shape (..., n)."""
        return self.successes * tails.cdf_hazard - self.failures * tails.sf_hazard

    def compute_row_curvatures(self, eta: np.ndarray, tails: Tails) -> tuple[np.ndarray, np.ndarray]:
        """Return the second derivatives of each row's log likelihood and log weight, both of shape (..., n)."""
        derivatives = self.link.compute_second_derivatives(eta, tails)
        return self.successes * derivatives.log_cdf + self.failures * derivatives.log_sf, derivatives.log_weight


def build_binomial_model(
    X: np.ndarray,
    successes: np.ndarray,
    trials: np.ndarray | None = None,
    offset: np.ndarray | None = None,
    link: str = "logit",
    names: Sequence[str] | None = None,
    merge_equal_rows: bool = True,
    overwrite: bool = False,
) -> BinomialModel:
    """Validate the data, drop the rows without trials, and orthonormalise the design.

    Parameters
    ----------
    X : ndarray of shape (n_rows, d)
        The design, including its intercept column if it has one.
    successes : ndarray of shape (n_rows,)
        The number of successes in each row.
    trials : ndarray of shape (n_rows,), optional
        The number of trials in each row. The default is 1.
    offset : ndarray of shape (n_rows,), optional
        The known part of each linear predictor. The default is 0.
    link : str, default="logit"
        The name of the link.
    names : sequence of str, optional
        The names of the columns, for error messages.
    merge_equal_rows : bool, default=True
        Whether to pool rows with equal covariates and offset. That speeds up sampling and reveals a saturated design,
        but it costs more than finding the mode does.
    overwrite : bool, default=False
        Whether the basis may reuse the memory of a Fortran-ordered `X`. The model's `columns` are then overwritten too,
        so its prior constant cannot be estimated.

    Returns
    -------
    BinomialModel
        The model.

    Raises
    ------
    InputError
        If a count is out of range, or the design is too large, not finite or not of full column rank.
    """
    columns = np.ascontiguousarray(np.transpose(X), dtype=float)
    coefficient_count, row_count = columns.shape
    successes = np.asarray(successes, dtype=float)
    trials = np.ones(row_count) if trials is None else np.asarray(trials, dtype=float)
    offset = np.zeros(row_count) if offset is None else np.asarray(offset, dtype=float)
    if names is None:
        names = [f"x{index}" for index in range(coefficient_count)]
    _check_counts(successes, trials)
    log_binomial = _sum_log_binomial_coefficients(successes, trials)

    if not trials.all():
        has_trials = trials > 0
        columns = columns[:, has_trials]
        successes = successes[has_trials]
        trials = trials[has_trials]
        offset = offset[has_trials]
    check_design_shape(coefficient_count, len(trials))
    if merge_equal_rows:
        columns, successes, trials, offset = _merge_equal_rows(columns, successes, trials, offset)
    basis, transform = orthonormalize(columns, names, overwrite)
    return BinomialModel(
        link=get_link(link),
        columns=columns,
        basis=basis,
        transform=transform,
        successes=successes,
        failures=trials - successes,
        trials=trials,
        offset=offset,
        log_binomial=log_binomial,
    )


def check_design_shape(coefficient_count: int, row_count: int) -> None:
    """Raise InputError unless the design has from 1 to `MAX_COEFFICIENTS` columns, and no more columns than rows."""
    if coefficient_count == 0:
        raise InputError("The model has no coefficients. Add an intercept or a term.")
    if coefficient_count > row_count:
        raise InputError(
            f"The model has {coefficient_count} coefficients but n_samples = {row_count} rows with trials, so its "
            "columns are dependent. Jeffreys's prior needs independent columns: use fewer terms, or a copula prior."
        )
    if coefficient_count > MAX_COEFFICIENTS:
        raise InputError(
            f"The model has {coefficient_count} coefficients, and the limit is {MAX_COEFFICIENTS}. Use fewer terms."
        )


def _check_counts(successes: np.ndarray, trials: np.ndarray) -> None:
    """Raise InputError unless 0 ≤ successes ≤ trials in every row."""
    is_valid = np.minimum(successes, trials - successes) >= 0
    if not is_valid.all():
        row = np.argmin(is_valid)
        raise InputError(
            f"Row {row} has {successes[row]:g} successes in {trials[row]:g} trials. The successes must be between 0 "
            "and the trials, so correct that row."
        )


def _sum_log_binomial_coefficients(successes: np.ndarray, trials: np.ndarray) -> float:
    """Return Σ log(trials choose successes), through the beta function so that the counts need not be integers."""
    failures = trials - successes
    is_mixed = successes * failures > 0
    log_betas = special.betaln(successes[is_mixed] + 1, failures[is_mixed] + 1)
    return float(-np.sum(log_betas + np.log1p(trials[is_mixed])))


def _merge_equal_rows(
    columns: np.ndarray, successes: np.ndarray, trials: np.ndarray, offset: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the four arguments with the counts of equal rows summed.

    The rows are also sorted, so that no random draw depends on the order or the grouping of the input.
    """
    first_duplicates = find_first_duplicates(columns.T, offset)
    distinct_rows = np.flatnonzero(first_duplicates == np.arange(len(first_duplicates)))
    distinct_rows = distinct_rows[np.lexsort([*columns[:, distinct_rows], offset[distinct_rows]])]
    return (
        columns.take(distinct_rows, axis=1),
        np.bincount(first_duplicates, successes)[distinct_rows],
        np.bincount(first_duplicates, trials)[distinct_rows],
        offset[distinct_rows],
    )
