"""The second-order Taylor expansion of log L + ½ log|J| at one point.

For row i, let ℓᵢ be its log likelihood, uᵢ the log of its weight wᵢ, and hᵢ = wᵢ bᵢᵀ J⁻¹ bᵢ its leverage. Primes are
derivatives with respect to the linear predictor ηᵢ. Then

    gradient = Σ bᵢ (ℓᵢ′ + ½ hᵢ uᵢ′),
    −Hessian = Σ bᵢ bᵢᵀ (−ℓᵢ″ − ½ hᵢ (uᵢ″ + uᵢ′²)) + ½ [tr(J⁻¹ Jₖ J⁻¹ Jₗ)]ₖₗ,

where Jₖ = ∂J/∂θₖ = Σ wᵢ uᵢ′ bᵢₖ bᵢ bᵢᵀ. The value and the gradient cost O(n d²), and the Hessian O(n d³).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from designpriors.jeffreys.optimization.basis import make_row_blocks
from designpriors.jeffreys.optimization.model import BinomialModel

# The floor of the precision's eigenvalues, relative to J.
_MIN_RELATIVE_CURVATURE = 1e-6


class PrecisionFactorization(NamedTuple):
    """The result of `Expansion.factorize_precision`.

    Attributes
    ----------
    covariance_root : ndarray of shape (d - n_constraints, d)
        R such that RᵀR is the inverse of the precision.
    convex_direction : ndarray of shape (d,) or None
        The direction within the constraints in which the objective has the largest positive curvature, with a length
        of one standard error. It is None if there is no such direction, or if the exact Hessian was not used.
    """

    covariance_root: np.ndarray
    convex_direction: np.ndarray | None


class Expansion:
    """The objective at one point, with its derivatives on demand.

    Parameters
    ----------
    model : BinomialModel
        The data.
    point : ndarray of shape (d,)
        The coefficients on the model's basis.
    penalized : bool, default=True
        Whether the objective includes ½ log|J|. Otherwise it is log L alone.

    Attributes
    ----------
    value : float
        The objective, without the binomial coefficients. It is −∞ if J is singular, and no derivative then exists.
    eta : ndarray of shape (n,)
        The linear predictors.
    tails : Tails
        The link's tails at `eta`.
    weights : ndarray of shape (n,)
        The Fisher information of each row about its linear predictor.
    whitener : ndarray of shape (d, d)
        The inverse of J's lower Cholesky factor, so that J⁻¹ = whitenerᵀ whitener. It is unset if J is singular.
    """

    def __init__(self, model: BinomialModel, point: np.ndarray, penalized: bool = True) -> None:
        self.model = model
        self.point = point
        self.penalized = penalized
        self.eta = point @ model.basis + model.offset
        self.tails = model.link.tails(self.eta)
        self.weights = model.trials * self.tails.weight
        self._row_blocks = make_row_blocks(model.basis)
        self.value = -np.inf
        cholesky_factor, error_code = lapack.dpotrf(self._compute_information(), lower=True)
        if not error_code:
            self.whitener = lapack.dtrtri(cholesky_factor, lower=True)[0]
            self.value = float(model.compute_log_likelihood(self.tails))
            if penalized:
                self.value += float(np.log(cholesky_factor.diagonal()).sum())

    @property
    def is_regular(self) -> bool:
        """Whether the objective is finite, which requires that J be positive definite to working precision."""
        return self.value > -np.inf

    @cached_property
    def predictor_variances(self) -> np.ndarray:
        """The asymptotic variance bᵢᵀ J⁻¹ bᵢ of each linear predictor, of shape (n,). Times wᵢ, it is the leverage."""
        variances = np.empty_like(self.eta)
        for rows in self._row_blocks:
            whitened_basis = self.whitener @ self.model.basis[:, rows]
            np.einsum("ij,ij->j", whitened_basis, whitened_basis, out=variances[rows])
        return variances

    def compute_gradient(self) -> np.ndarray:
        """Return the gradient of the objective, of shape (d,)."""
        row_scores = self.model.compute_row_scores(self.tails)
        if self.penalized:
            log_weight_slopes = self.model.link.compute_log_weight_slope(self.eta, self.tails)
            row_scores += 0.5 * self.weights * self.predictor_variances * log_weight_slopes
        return self.model.basis @ row_scores

    def compute_precision(self) -> np.ndarray:
        """Return minus the Hessian of the objective, of shape (d, d). It need not be positive definite."""
        basis = self.model.basis
        likelihood_curvatures, log_weight_curvatures = self.model.compute_row_curvatures(self.eta, self.tails)
        row_precisions = -likelihood_curvatures
        if not self.penalized:
            return (basis * row_precisions) @ basis.T
        log_weight_slopes = self.model.link.compute_log_weight_slope(self.eta, self.tails)
        half_leverages = 0.5 * self.weights * self.predictor_variances
        row_precisions -= half_leverages * (log_weight_curvatures + log_weight_slopes**2)
        # tr(J⁻¹ Jₖ J⁻¹ Jₗ) is the inner product of the whitened Jₖ and Jₗ, so no n × n hat matrix is needed.
        derivatives = self._differentiate_information(log_weight_slopes).reshape(len(basis), -1)
        return (basis * row_precisions) @ basis.T + 0.5 * derivatives @ derivatives.T

    def compute_covariance_root(
        self, use_exact_hessian: bool = True, constraints: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the `covariance_root` of `factorize_precision`, which has the same parameters."""
        return self.factorize_precision(use_exact_hessian, constraints).covariance_root

    def factorize_precision(
        self, use_exact_hessian: bool = True, constraints: np.ndarray | None = None
    ) -> PrecisionFactorization:
        """Factorise the inverse of the precision, which gives a Newton step or the scale of a proposal.

        Parameters
        ----------
        use_exact_hessian : bool, default=True
            Whether the precision is minus the Hessian, made positive definite. Otherwise it is J.
        constraints : ndarray of shape (n_constraints, d), optional
            The inverse is taken within the subspace orthogonal to these rows.

        Returns
        -------
        PrecisionFactorization
            A square root of the inverse, and a direction of positive curvature if the exact Hessian has one.
        """
        root = self.whitener
        if constraints is not None:
            orthogonal_factor = np.linalg.qr(root @ constraints.T, mode="complete")[0]
            root = orthogonal_factor[:, len(constraints) :].T @ root
        if not use_exact_hessian:
            return PrecisionFactorization(root, convex_direction=None)
        eigenvalues, eigenvectors = np.linalg.eigh(root @ self.compute_precision() @ root.T)
        convex_direction = None
        if len(eigenvalues) > 0 and eigenvalues[0] < -_MIN_RELATIVE_CURVATURE:
            convex_direction = eigenvectors[:, 0] @ root
        # The penalised objective is not concave everywhere. Absolute eigenvalues still give an ascent direction.
        eigenvalues = np.maximum(np.abs(eigenvalues), _MIN_RELATIVE_CURVATURE)
        # The symmetric square root, unlike the eigenvectors, is continuous in the data.
        covariance_root = (eigenvectors / np.sqrt(eigenvalues)) @ eigenvectors.T @ root
        return PrecisionFactorization(covariance_root, convex_direction)

    def _compute_information(self) -> np.ndarray:
        """Return J, of shape (d, d)."""
        basis = self.model.basis
        root_weights = np.sqrt(self.weights)
        information = np.zeros((len(basis), len(basis)))
        for rows in self._row_blocks:
            weighted_basis = basis[:, rows] * root_weights[rows]
            information += weighted_basis @ weighted_basis.T
        return information

    def _differentiate_information(self, log_weight_slopes: np.ndarray) -> np.ndarray:
        """Return whitener · Jₖ · whitenerᵀ for each coordinate k, as an array of shape (d, d, d)."""
        basis = self.model.basis
        derivatives = np.zeros((len(basis), len(basis), len(basis)))
        for rows in self._row_blocks:
            whitened_basis = self.whitener @ basis[:, rows]
            weight_gradients = basis[:, rows] * (log_weight_slopes[rows] * self.weights[rows])
            for derivative, weight_derivatives in zip(derivatives, weight_gradients, strict=True):
                derivative += (whitened_basis * weight_derivatives) @ whitened_basis.T
        return derivatives
