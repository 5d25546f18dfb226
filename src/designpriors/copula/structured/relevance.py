"""Estimate from a pilot fit how much each feature matters, which sets the length scales of the Gaussian process."""

import numpy as np

from designpriors.copula.sampler.posterior import Posterior
from designpriors.prediction.smooth_basis import KernelBasis, compute_squared_distances

_MAX_ROWS = 2048
_MAX_POWER = 0.75
_ROWS_PER_FEATURE = 2  # With this many, the power is half of its maximum.
_MIN_RELATIVE_RELEVANCE = 1e-3


def estimate_relevances(pilot: Posterior, X: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Return the relevances (n_features,) that `fit_kernel_basis` takes, from the `pilot` fit to the distinct rows X.

    A feature's relevance is a power of the fit's mean squared slope in its normal score. Main effects count too,
    because a process with equal length scales cannot find an interaction among many features. The fit and the length
    scales come from the same rows, so with few rows per feature the power is small. Otherwise they would fit the noise.
    A row counts as its entry of `precisions` (n_rows,), which is about 0.1 for a binary response.
    """
    smooth = pilot.terms.smooth
    assert smooth is not None
    basis = smooth.basis
    columns = basis.normal_scores.columns
    rows = X[:: -(-len(X) // _MAX_ROWS)]
    U = basis.normal_scores.transform(rows)
    additive_means, kernel_means = np.split(smooth.mean_coefficients, [len(basis.additive.orders)])

    main_effects = rows[:, columns] * pilot.slopes[columns] / (pilot.response_scale or 1)
    np.add.at(main_effects.T, basis.additive.score_indices, (basis.additive.transform(U) * additive_means).T)
    squared_slopes = main_effects.var(axis=0) / (U.var(axis=0) + 1e-12)
    squared_slopes += (_differentiate_process(basis.kernel, kernel_means, U) ** 2).mean(axis=0)

    effective_row_count = min(len(X), precisions.sum())
    power = _MAX_POWER / (1 + _ROWS_PER_FEATURE * len(columns) / effective_row_count)
    relevances = np.zeros(X.shape[1])
    relevances[columns] = (squared_slopes + 1e-300) ** power
    return relevances / relevances.mean() + _MIN_RELATIVE_RELEVANCE


def _differentiate_process(kernel: KernelBasis, coefficients: np.ndarray, U: np.ndarray) -> np.ndarray:
    """Return the gradient (n_rows, n_scores) of the function that has these `coefficients`, at the scores U."""
    scaled = U * kernel.inverse_length_scales
    # The gradient of the kernel k(u, v) in u is 3·exp(−√3·‖u − v‖)·(v − u).
    distances = np.sqrt(3 * compute_squared_distances(scaled, kernel.inducing_points))
    point_weights = 3 * np.exp(-distances) * (kernel.projection @ coefficients)
    gradients = point_weights @ kernel.inducing_points - point_weights.sum(axis=1)[:, None] * scaled
    return gradients * kernel.inverse_length_scales
