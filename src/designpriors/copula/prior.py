"""The copula prior as a distribution, with its normalised density and a sampler."""

from collections.abc import Mapping
from math import log
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, special

from designpriors._utils.pickling import RenamedAttributesMixin
from designpriors._utils.validation import check_correlation, check_count, check_number
from designpriors.copula.shapes import PriorShape
from designpriors.errors import InputError


class CopulaPrior(RenamedAttributesMixin):
    """A joint prior on p coefficients, made of one copula and one marginal.

    Its density is c(F(ω₁), …, F(ω_p); Σ)·Π f(ω_j), where c is the density of the copula, and f and F are the density
    and the distribution function of the marginal.

    Parameters
    ----------
    correlation : array-like of shape (p, p)
        The copula's positive definite correlation matrix Σ. The independent copula uses only its size.
    rate : float
        λ > 0. The Laplace marginal is (λ/2)·exp(−λ|ω|), and the normal marginal has standard deviation 1/λ.
    copula : {"gauss", "t", "independent"}, default "gauss"
        The dependence between the coefficients.
    df : float, default 10
        The degrees of freedom of the t copula, from 0.1 to 1000.
    marginal : {"laplace", "normal", "elastic_net"}, default "laplace"
        The distribution of each coefficient.
    l1_ratio : float, default 0.5
        α, from 0 to 1, in the elastic-net marginal: −log f = αu + (1 − α)u²/2 + constant, with u = λ|ω|.

    Attributes
    ----------
    correlation : ndarray of shape (p, p)
        The validated correlation matrix.
    rate, copula, df, marginal, l1_ratio
        The other parameters.

    Raises
    ------
    InputError
        If a parameter is outside its range, or `correlation` is not a positive definite correlation matrix.

    Examples
    --------
    >>> CopulaPrior([[1, 0], [0, 1]], rate=2.0).logpdf([0.5, -0.5]).round(6).item()
    -2.0
    """

    _RENAMED_ATTRIBUTES: ClassVar[Mapping[str, str]] = {"_root": "_cholesky_factor"}

    def __init__(
        self,
        correlation: ArrayLike,
        rate: float,
        copula: str = "gauss",
        df: float = 10,
        marginal: str = "laplace",
        l1_ratio: float = 0.5,
    ) -> None:
        self.correlation = check_correlation(correlation)
        self.rate = check_number("rate", rate, 0, above=True)
        self.copula = copula
        self.df = df
        self.marginal = marginal
        self.l1_ratio = l1_ratio
        self._shape = PriorShape.from_settings(copula, df, marginal, l1_ratio)
        copula_correlation = np.eye(len(self.correlation)) if copula == "independent" else self.correlation
        try:
            self._cholesky_factor = np.linalg.cholesky(copula_correlation)
        except np.linalg.LinAlgError:
            raise InputError("correlation must be positive definite. Shrink it towards the identity.") from None

    def logpdf(self, w: ArrayLike) -> np.ndarray:
        """Compute the normalised log density.

        Parameters
        ----------
        w : array-like of shape (..., p)
            The coefficient vectors, along the last axis.

        Returns
        -------
        ndarray of shape (...)
            The log density at each vector. It is a NumPy scalar if `w` has shape (p,).

        Raises
        ------
        InputError
            If `w` is not finite, or its last axis does not have length p.
        """
        points = np.asarray(w, dtype=float)
        dimension = len(self._cholesky_factor)
        if points.shape[-1:] != (dimension,) or not np.isfinite(points).all():
            raise InputError(
                f"w must be finite, with {dimension} coefficients on its last axis; got shape {points.shape}."
            )
        rows = points.reshape(-1, dimension)
        u = self.rate * np.abs(rows)
        log_density = self._shape.compute_log_marginal(u).sum(axis=1) + dimension * log(self.rate)
        if self.copula == "gauss":
            log_density += self._compute_log_gauss_copula(np.sign(rows), self._shape.compute_scores(u))
        elif self.copula == "t":
            log_density += self._compute_log_t_copula(np.sign(rows), self._shape.compute_scores(u))
        return log_density.reshape(points.shape[:-1])[()]

    def sample(self, size: int, seed: int | np.random.Generator | None = None) -> np.ndarray:
        """Draw independent coefficient vectors.

        Parameters
        ----------
        size : int
            The number of draws.
        seed : int or numpy.random.Generator, optional
            The source of randomness. By default the draws differ between calls.

        Returns
        -------
        ndarray of shape (size, p)
            One draw per row.

        Raises
        ------
        InputError
            If `size` is not a non-negative integer.
        """
        rng = np.random.default_rng(seed)
        df = self._shape.df
        dimension = len(self._cholesky_factor)
        # Draw from the multivariate normal or t distribution, and match each entry's tail probability in the marginal.
        quantiles = rng.standard_normal((check_count("size", size, 0), dimension)) @ self._cholesky_factor.T
        if self.copula == "t":
            quantiles *= np.sqrt(df / rng.chisquare(df, (size, 1)))
            log_upper_tails = np.log(special.stdtr(df, -np.abs(quantiles)))
        else:
            log_upper_tails = special.log_ndtr(-np.abs(quantiles))
        return np.sign(quantiles) * self._shape.invert_log_tails(log_upper_tails + log(2)) / self.rate

    def _compute_log_gauss_copula(self, signs: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return log c = (xᵀx − xᵀΣ⁻¹x − log|Σ|)/2 for each row of x = signs·scores (n_points, p)."""
        squared_distances = self._compute_squared_distances(signs * scores)
        return ((scores**2).sum(axis=1) - squared_distances) / 2 - self._compute_half_log_determinant()

    def _compute_log_t_copula(self, signs: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Return log c for each row of x = signs·sinh(scores) (n_points, p).

        log c = constant − (ν + p)/2·log(1 + xᵀΣ⁻¹x) + (ν + 1)·Σ log cosh(scores). Each row of x is scaled by
        exp(−max score), so that it cannot overflow.
        """
        df = self._shape.df
        dimension = len(self._cholesky_factor)
        max_scores = scores.max(axis=1)
        scaled_x = -signs * np.exp(scores - max_scores[:, None]) * np.expm1(-2 * scores) / 2
        log_joint = 2 * max_scores + np.log(np.exp(-2 * max_scores) + self._compute_squared_distances(scaled_x))
        log_cosh = np.logaddexp(scores, -scores) - log(2)
        log_gamma_ratio = special.gammaln([(df + dimension) / 2, df / 2, (df + 1) / 2]) @ [1, dimension - 1, -dimension]
        constant = log_gamma_ratio - self._compute_half_log_determinant()
        return constant - (df + dimension) / 2 * log_joint + (df + 1) * log_cosh.sum(axis=1)

    def _compute_half_log_determinant(self) -> float:
        return np.log(self._cholesky_factor.diagonal()).sum()

    def _compute_squared_distances(self, rows: np.ndarray) -> np.ndarray:
        """Return the squared Mahalanobis distance xᵀΣ⁻¹x for each x in `rows` (n_points, p)."""
        return (linalg.solve_triangular(self._cholesky_factor, rows.T, lower=True) ** 2).sum(axis=0)
