"""Proposal distributions: the multivariate t, and mixtures of it.

Points are the rows of an array of shape (n_points, d). Every method that generates points returns them together with
their log densities, of shape (n_points,).
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from designpriors.jeffreys.weighted import WeightedDraws

# A mixture component's scale matrix, relative to the covariance of the draws assigned to it.
_COMPONENT_COVARIANCE_FACTOR = 0.7
# Mixture weights are a weighted average of the fitted and the uniform ones, so that no component vanishes.
_FITTED_WEIGHT_FRACTION = 0.8
_UNIFORM_WEIGHT_FRACTION = 0.2


@dataclass(frozen=True)
class StudentProposal:
    """The distribution of `center + z @ root`, where z is a standard multivariate t.

    Attributes
    ----------
    center : ndarray of shape (d,)
        The location.
    root : ndarray of shape (d, d)
        A matrix R for which RᵀR is the scale matrix.
    df : float
        The degrees of freedom, ν.
    """

    center: np.ndarray
    root: np.ndarray
    df: float

    @property
    def dimension(self) -> int:
        """The length of a point, d."""
        return len(self.center)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return `count` independent points and their log densities."""
        precisions = rng.chisquare(self.df, (count, 1)) / self.df
        standardized = rng.standard_normal((count, self.dimension)) / np.sqrt(precisions)
        return self._transform_standardized(standardized)

    def make_antithetic_pairs(self, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map each row of `uniforms` (n_pairs, d + 1) to a point followed by its reflection through the centre.

        Averaging over a pair cancels the error that the target's skewness causes.
        """
        # The radius r is a function of the first uniform alone, so that Sobol points stratify it in any dimension.
        # ν / (ν + r²) has the distribution Beta(ν/2, d/2).
        beta_variates = special.betaincinv(self.df / 2, self.dimension / 2, uniforms[:, :1])
        squared_radii = self.df * (1 / beta_variates - 1)
        directions = special.ndtri(uniforms[:, 1:])
        standardized = directions * np.sqrt(squared_radii / (directions**2).sum(axis=1, keepdims=True))
        return self._transform_standardized(np.hstack([standardized, -standardized]).reshape(-1, self.dimension))

    def compute_log_density(self, points: np.ndarray) -> np.ndarray:
        """Return the normalised log density at each point."""
        return self._compute_log_density_from_standardized(self.standardize(points))

    def standardize(self, points: np.ndarray) -> np.ndarray:
        """Return the z for which `points` equals `center + z @ root`."""
        return (points - self.center) @ np.linalg.inv(self.root)

    def refit(
        self, points: np.ndarray, weights: np.ndarray, *, covariance_factor: float, shrinkage: float
    ) -> StudentProposal:
        """Return a t with the same `df`, centred on the weighted mean of `points`.

        Its scale matrix is (1 − shrinkage) · covariance_factor · S + shrinkage · RᵀR, where S is the weighted
        covariance of the points and RᵀR is the current scale matrix. `weights` (n_points,) must sum to 1.
        """
        # In standardised coordinates the covariance is well conditioned, however thin the posterior is.
        standardized = self.standardize(points)
        mean = weights @ standardized
        covariance = ((standardized - mean).T * weights) @ (standardized - mean)
        scale_matrix = (1 - shrinkage) * covariance_factor * covariance + shrinkage * np.eye(self.dimension)
        return StudentProposal(
            center=self.center + mean @ self.root, root=np.linalg.cholesky(scale_matrix).T @ self.root, df=self.df
        )

    def _transform_standardized(self, standardized: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map standard t vectors to points, and return the points and their log densities."""
        return self.center + standardized @ self.root, self._compute_log_density_from_standardized(standardized)

    def _compute_log_density_from_standardized(self, standardized: np.ndarray) -> np.ndarray:
        d = self.dimension
        df = self.df
        log_constant = math.lgamma((df + d) / 2) - math.lgamma(df / 2) - d / 2 * math.log(df * math.pi)
        squared_radii = np.einsum("ij,ij->i", standardized, standardized)
        return log_constant - np.linalg.slogdet(self.root).logabsdet - (df + d) / 2 * np.log1p(squared_radii / df)


@dataclass(frozen=True)
class MixtureProposal:
    """A mixture of multivariate t distributions, for a posterior that a single one does not cover.

    Attributes
    ----------
    components : list of StudentProposal
        The t distributions.
    weights : ndarray of shape (n_components,)
        Their probabilities.
    """

    components: list[StudentProposal]
    weights: np.ndarray

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return `count` independent points, sorted by component, and their log densities."""
        sizes = rng.multinomial(count, self.weights)
        blocks = [component.sample(size, rng)[0] for component, size in zip(self.components, sizes, strict=True)]
        points = np.vstack(blocks)
        return points, self.compute_log_density(points)

    def make_antithetic_pairs(self, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map each row of `uniforms` (n_pairs, d + 1) to an antithetic pair of points from one component."""
        # The first uniform selects the component. Its position within that component's interval is again uniform.
        interval_starts = np.cumsum(self.weights) - self.weights
        assignments = np.searchsorted(interval_starts, uniforms[:, 0], side="right") - 1
        positions = (uniforms[:, 0] - interval_starts[assignments]) / self.weights[assignments]
        uniforms = np.column_stack([positions.clip(1e-12, 1 - 1e-12), uniforms[:, 1:]])
        points = np.empty((2 * len(uniforms), uniforms.shape[1] - 1))
        for index, component in enumerate(self.components):
            is_assigned = assignments == index
            points[np.repeat(is_assigned, 2)] = component.make_antithetic_pairs(uniforms[is_assigned])[0]
        return points, self.compute_log_density(points)

    def compute_log_density(self, points: np.ndarray) -> np.ndarray:
        """Return the normalised log density at each point."""
        return special.logsumexp(self._compute_joint_log_densities(points), axis=0)

    def compute_responsibilities(self, points: np.ndarray) -> np.ndarray:
        """Return P(component | point), of shape (n_components, n_points). This is the E step of EM."""
        return special.softmax(self._compute_joint_log_densities(points), axis=0)

    def _compute_joint_log_densities(self, points: np.ndarray) -> np.ndarray:
        """Return log(weight × density) of each component at each point, of shape (n_components, n_points)."""
        log_densities = np.array([component.compute_log_density(points) for component in self.components])
        return log_densities + np.log(self.weights)[:, None]


type Proposal = StudentProposal | MixtureProposal


def refit_mixture(
    components: list[StudentProposal], draws: WeightedDraws, responsibilities: np.ndarray
) -> MixtureProposal:
    """Refit each component to the draws, weighted by `responsibilities` (n_components, n_draws).

    This is a regularised M step of EM: a component with a small effective sample size keeps most of its scale matrix.
    """
    masses = responsibilities * draws.weights + 1e-100
    component_masses = masses.sum(axis=1)
    dimension = draws.values.shape[1]
    refitted = []
    for component, weights in zip(components, masses / component_masses[:, None], strict=True):
        effective_draws = 1 / (weights @ weights)
        shrinkage = dimension / (dimension + effective_draws)
        refitted.append(
            component.refit(draws.values, weights, covariance_factor=_COMPONENT_COVARIANCE_FACTOR, shrinkage=shrinkage)
        )
    fitted_weights = _FITTED_WEIGHT_FRACTION * component_masses / component_masses.sum()
    return MixtureProposal(refitted, fitted_weights + _UNIFORM_WEIGHT_FRACTION / len(components))
