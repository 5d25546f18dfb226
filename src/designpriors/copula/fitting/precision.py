"""The copula's precision matrix Σ⁻¹, where Σ = (1 − δ)R + δI and R is the penalised columns' correlation matrix.

Let A = √W·Z hold the weighted, standardised, penalised columns, and let c = (1 − δ) / total weight. Then
Σ = c·AᵀA + δI. With few columns, Σ is inverted through its Cholesky factor. With many, Woodbury's identity needs only
the Cholesky factor L of the smaller matrix c·AAᵀ + δI:

    Σ⁻¹ = (I − BBᵀ) / δ,  where B = √c·Aᵀ·L⁻ᵀ.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from designpriors.copula.fitting.automatic_settings import estimate_shrinkage
from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.training import TrainingRows, compute_fourth_moment
from designpriors.copula.solver.operators import SymmetricOperator, make_dense_operator, make_low_rank_operator
from designpriors.errors import InputError

# Σ counts as singular if its Cholesky factor has a smaller diagonal entry.
_MIN_CHOLESKY_DIAGONAL = 1e-6


class CopulaPrecision(NamedTuple):
    """δ, and Σ⁻¹ for one block of coefficients. The entries of unpenalised coefficients have no effect."""

    shrinkage: float
    operator: SymmetricOperator


def compute_precision(
    inputs: FitInputs, rows: TrainingRows, penalty_factors: np.ndarray, use_low_rank: bool
) -> CopulaPrecision:
    """Choose δ and invert Σ.

    Parameters
    ----------
    inputs : FitInputs
        The settings.
    rows : TrainingRows
        The rows from which R and δ are estimated.
    penalty_factors : ndarray of shape (block_size,)
        The factors of `rows.columns`, followed by a zero if the intercept is a coefficient.
    use_low_rank : bool
        Whether to keep an estimated Σ⁻¹ in Woodbury's form, instead of multiplying it out.

    Returns
    -------
    CopulaPrecision
        δ, and an operator of shape (block_size, block_size).

    Raises
    ------
    InputError
        If Σ is not positive definite.
    """
    block_size = len(penalty_factors)
    penalized = np.flatnonzero(penalty_factors)
    if inputs.has_independent_copula or len(penalized) == 0:
        return _make_identity_precision(block_size)
    if inputs.correlation is not None:
        features = rows.columns[penalized]
        gram = inputs.correlation[np.ix_(features, features)] * rows.total_weight
        return _invert_directly(gram, inputs.shrinkage or 0.0, rows.total_weight, penalized, block_size)
    if use_low_rank or len(penalized) > len(rows.y):
        return _invert_by_woodbury(inputs, rows, penalized, block_size, use_low_rank)
    gram = rows.gram if len(penalized) == len(rows.columns) else rows.gram[np.ix_(penalized, penalized)]
    shrinkage = _choose_shrinkage(inputs, rows, gram, penalized)
    return _invert_directly(gram, shrinkage, rows.total_weight, penalized, block_size)


def _make_identity_precision(block_size: int) -> CopulaPrecision:
    return CopulaPrecision(1.0, make_low_rank_operator(np.empty((block_size, 0)), np.empty(0), 1.0))


def _choose_shrinkage(inputs: FitInputs, rows: TrainingRows, gram: np.ndarray, penalized: np.ndarray) -> float:
    """Return the user's δ, or else estimate it for the `penalized` columns of Z. `gram` is AᵀA or AAᵀ."""
    if inputs.shrinkage is not None:
        return inputs.shrinkage
    if len(penalized) == len(rows.columns):
        fourth_moment = rows.fourth_moment
    else:
        fourth_moment = compute_fourth_moment(rows.Z[:, penalized], rows.weights)
    return estimate_shrinkage(gram, len(penalized), rows.total_weight, fourth_moment)


def _invert_directly(
    gram: np.ndarray, shrinkage: float, total_weight: float, penalized: np.ndarray, block_size: int
) -> CopulaPrecision:
    """Return Σ⁻¹ as a dense matrix, from `gram` = AᵀA. Only the `penalized` rows and columns are non-zero."""
    if shrinkage == 1:
        return _make_identity_precision(block_size)
    root = np.zeros((block_size, len(gram)))
    root[penalized] = _invert_cholesky_factor(gram, (1 - shrinkage) / total_weight, shrinkage).T
    return CopulaPrecision(shrinkage, make_dense_operator(root @ root.T))


def _invert_by_woodbury(
    inputs: FitInputs, rows: TrainingRows, penalized: np.ndarray, block_size: int, use_low_rank: bool
) -> CopulaPrecision:
    """Return Σ⁻¹ = (I − BBᵀ) / δ, with A, B and c as in the module's docstring."""
    if len(penalized) == len(rows.columns):
        A = rows.weighted_Z
        row_gram = rows.row_gram
    else:
        A = rows.weighted_Z[:, penalized]
        row_gram = A @ A.T
    shrinkage = _choose_shrinkage(inputs, rows, row_gram, penalized)
    if shrinkage == 1:
        return _make_identity_precision(block_size)
    if shrinkage == 0:
        raise _make_singular_matrix_error(shrinkage)

    c = (1 - shrinkage) / rows.total_weight
    inverse_factor = _invert_cholesky_factor(row_gram, c, shrinkage)
    B = np.zeros((block_size, len(row_gram)))
    B[penalized] = blas.dtrmm(sqrt(c), inverse_factor, A.T, side=1, lower=True, trans_a=True)
    if use_low_rank:
        operator = make_low_rank_operator(B, np.full(len(row_gram), -1 / shrinkage), 1 / shrinkage)
        return CopulaPrecision(shrinkage, operator)
    precision = B @ B.T
    precision[penalized, penalized] -= 1
    precision /= -shrinkage
    return CopulaPrecision(shrinkage, make_dense_operator(precision))


def _invert_cholesky_factor(gram: np.ndarray, multiplier: float, shrinkage: float) -> np.ndarray:
    """Return L⁻¹, where L is lower triangular and LLᵀ = multiplier·gram + shrinkage·I."""
    factor, error_code = lapack.dpotrf(multiplier * gram + shrinkage * np.eye(len(gram)), lower=True)
    if error_code != 0 or factor.diagonal().min() < _MIN_CHOLESKY_DIAGONAL:
        raise _make_singular_matrix_error(shrinkage)
    return lapack.dtrtri(factor, lower=True)[0]


def _make_singular_matrix_error(shrinkage: float) -> InputError:
    return InputError(
        f"With shrinkage={shrinkage:g}, the correlation matrix is singular or not positive definite, as it is when "
        "columns are linearly dependent or outnumber the rows. Set shrinkage to a larger number, such as 0.001, or to "
        '"auto" if the correlation is estimated from X.'
    )
