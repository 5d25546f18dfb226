"""The interface between a response family and the copula solver.

A new family subclasses `Likelihood`, which works with NumPy arrays, and defines a named tuple that implements
`LossTerms`, which numba compiles into the solver. Both see only the linear predictors η and the encoded response, and
never X or the prior. `likelihoods.poisson` is a short example.

A model has one or more linear predictors, called *blocks*. The encoded response `y` has shape (n_rows,) or
(n_rows, n_response_columns). Weights count rows: a weight of 2 is equivalent to a duplicated row.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np


class NullFit(NamedTuple):
    """The fit with offsets and intercepts but without features.

    Attributes
    ----------
    intercepts : ndarray of shape (n_blocks,)
        The intercepts from which the solver starts.
    residuals : ndarray of shape (n_blocks, n_rows)
        Minus the gradient of the weighted loss in η.
    loss : float
        The weighted loss.
    curvature : float
        The typical second derivative of the loss along a standardised feature.
    magnitude : float, default 0
        The size of the terms that cancel in the gradient, which determines its rounding error. It is needed only if
        they can be large while the loss is small.
    """

    intercepts: np.ndarray
    residuals: np.ndarray
    loss: float
    curvature: float
    magnitude: float = 0.0


class LossTerms(Protocol):
    """The weighted loss of fixed rows, as a function of η, for compiled code.

    An implementation is a `NamedTuple` of arrays and numbers. numba compiles its methods on first use, so they must be
    valid in nopython mode, and they must not allocate arrays. They may keep state in the tuple's arrays.

    Vectors over η have shape (n_blocks·n_rows,), with the blocks concatenated. The Hessian in η must have the form

        diag(curvature) − C·Cᵀ,

    where the columns of C are called *couplings*. They connect the classes of a row, or the rows of a risk set. A loss
    without couplings defines only `differentiate`, and is decorated with `add_diagonal_hessian`.
    """

    def differentiate(self, eta: np.ndarray, curvature: np.ndarray) -> float:
        """Compute the loss and its derivatives.

        Parameters
        ----------
        eta : ndarray of shape (n_blocks·n_rows,)
            The linear predictors, including offsets. It is overwritten with the gradient of the loss.
        curvature : ndarray of shape (n_blocks·n_rows,)
            Receives the diagonal term of the Hessian, which must be non-negative.

        Returns
        -------
        float
            The weighted loss, summed over the rows.
        """

    def multiply_hessian(self, vector: np.ndarray, curvature: np.ndarray) -> None:
        """Multiply a vector by the Hessian at the η of the latest call of `differentiate`.

        Parameters
        ----------
        vector : ndarray of shape (n_blocks·n_rows,)
            The operand. It is overwritten with the product.
        curvature : ndarray of shape (n_blocks·n_rows,)
            The values that `differentiate` wrote.
        """

    def compute_couplings(self, feature: tuple[np.ndarray, np.ndarray], out: np.ndarray) -> None:
        """Compute Cᵀv, where v equals a feature's column in one block and is zero in the others.

        Parameters
        ----------
        feature : tuple of two ndarrays
            The feature's column, of shape (n_rows,), and an array whose first n_rows entries are the square roots of
            that block's curvature at the latest factorisation. The loss may have been evaluated elsewhere since then,
            so derive C from these roots if possible, to keep an updated factor consistent.
        out : ndarray of shape (n_couplings,)
            Receives the product.
        """


class Likelihood(ABC):
    """A loss: minus a log likelihood, shifted so that its lower bound is 0.

    A subclass implements `fit_null` and `make_terms`, and either `compute_row_losses` or `make_joint_loss`.

    Attributes
    ----------
    is_quadratic : bool, default False
        Whether the loss is a sum of squares. It then has a noise variance and a Gram matrix, and centring fits the
        intercept. Any other loss may have no minimum.
    allows_separation : bool, default True
        Whether the loss approaches 0 only as coefficients grow without bound, as with separable classes.
    has_row_losses : bool, default True
        Whether the loss is a sum of terms that each depend on one row.
    score_scale : float, default 1
        The ratio of the held-out score to the loss. It is 2 if the score is a deviance or a squared error.
    """

    is_quadratic = False
    allows_separation = True
    has_row_losses = True
    score_scale = 1.0

    def count_blocks(self, y: np.ndarray) -> int:
        """Count the linear predictors.

        Parameters
        ----------
        y : ndarray of shape (n_rows,) or (n_rows, n_response_columns)
            The encoded response.

        Returns
        -------
        int
            n_blocks, which is 1 by default.
        """
        return 1

    @abstractmethod
    def fit_null(self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray, intercept: bool) -> NullFit:
        """Fit the model without features.

        Parameters
        ----------
        y : ndarray of shape (n_rows,) or (n_rows, n_response_columns)
            The encoded response.
        weights : ndarray of shape (n_rows,)
            The positive weights of the rows.
        offset : ndarray of shape (n_blocks, n_rows)
            The fixed term of η.
        intercept : bool
            Whether to fit intercepts. Otherwise they are 0.

        Returns
        -------
        NullFit
            The fit, from which the solver derives its initial values, its rates and its tolerances.
        """

    @abstractmethod
    def make_terms(self, y: np.ndarray, weights: np.ndarray, null_fit: NullFit) -> Any:
        """Build the loss for compiled code.

        Parameters
        ----------
        y : ndarray of shape (n_rows,) or (n_rows, n_response_columns)
            The encoded response.
        weights : ndarray of shape (n_rows,)
            The positive weights of the rows.
        null_fit : NullFit
            The result of `fit_null` on the same rows.

        Returns
        -------
        LossTerms
            A named tuple. Its fields should have the same types on every call, since other types are compiled again.
        """

    def count_couplings(self, terms: Any) -> int:
        """Count the columns of C in the Hessian that `LossTerms` describes.

        Parameters
        ----------
        terms : LossTerms
            The result of `make_terms`.

        Returns
        -------
        int
            n_couplings, which is 0 by default.
        """
        return 0

    def compute_row_losses(self, eta: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Score held-out rows under several fits. This is required if `has_row_losses`.

        Parameters
        ----------
        eta : ndarray of shape (n_fits, n_blocks, n_rows)
            The linear predictors, including offsets.
        y : ndarray of shape (n_rows,) or (n_rows, n_response_columns)
            The encoded response.

        Returns
        -------
        ndarray of shape (n_fits, n_rows)
            The unweighted loss of each row, multiplied by `score_scale`.
        """
        raise NotImplementedError

    def make_joint_loss(self, y: np.ndarray, weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """Build a function that scores a set of rows jointly. This is required unless `has_row_losses`.

        Parameters
        ----------
        y : ndarray of shape (n_rows,) or (n_rows, n_response_columns)
            The encoded response.
        weights : ndarray of shape (n_rows,)
            The positive weights of the rows.

        Returns
        -------
        callable
            Maps η of shape (n_fits, n_blocks, n_rows) to the weighted loss of each fit, of shape (n_fits,).
        """
        raise NotImplementedError


def add_diagonal_hessian[Terms](terms_class: type[Terms]) -> type[Terms]:
    """Complete the `LossTerms` of a loss without couplings. A decorator is needed because named tuples cannot inherit.

    Parameters
    ----------
    terms_class : type
        A `NamedTuple` class that defines `differentiate`.

    Returns
    -------
    type
        The same class, with `multiply_hessian` and `compute_couplings`.
    """
    setattr(terms_class, "multiply_hessian", _multiply_diagonal_hessian)  # noqa: B010
    setattr(terms_class, "compute_couplings", _skip_couplings)  # noqa: B010
    return terms_class


def _multiply_diagonal_hessian(terms: LossTerms, vector: np.ndarray, curvature: np.ndarray) -> None:
    """Overwrite `vector` with diag(curvature)·vector."""
    for i in range(len(vector)):
        vector[i] *= curvature[i]


def _skip_couplings(terms: LossTerms, feature: tuple[np.ndarray, np.ndarray], out: np.ndarray) -> None:
    """Do nothing, because `out` is empty."""
