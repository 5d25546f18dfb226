"""The posterior's prior, drawn with SciPy and dense linear algebra as docs/posterior.md states it."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from designpriors.copula.sampler.hyperparameters import build_hyperpriors


class WeightedSample(NamedTuple):
    """Points of the prior with their posterior weights, in the units of X and y."""

    weights: np.ndarray
    slopes: np.ndarray
    is_included: np.ndarray
    intercepts: np.ndarray
    noise_sds: np.ndarray


def scale_features(X, prior):
    centered = X - X.mean(axis=0)
    scales = X.std(axis=0) if prior == "lgc" else np.maximum(X.std(axis=0), np.abs(centered).max(axis=0) / 3)
    return centered / scales, scales


def compute_hyperparameters(prior, Z, is_binary, uniforms):
    """Transform six columns of uniforms to log σ², log h, logit δ₁, log v, logit π and logit δ₂."""
    inflation_factors = np.diag(np.linalg.pinv(Z.T @ Z, rcond=1e-10, hermitian=True)) * (Z**2).sum(axis=0)
    collinearity = 1 - 1 / max(np.median(inflation_factors), 1)
    return invert_hyperpriors(build_hyperpriors(prior, Z.shape[1], is_binary, collinearity), uniforms)


def invert_hyperpriors(hyperpriors, uniforms):
    """Apply the quantile function of each row of a table of hyperpriors to a column of uniforms."""
    columns = []
    for (a, b, location, low, high), uniform in zip(hyperpriors, uniforms.T, strict=True):
        grid = np.linspace(low, high, 20_001)
        density = np.exp(a * special.log_expit(grid - location) + b * special.log_expit(location - grid))
        cumulative = np.cumsum(density) - density / 2 - density[0] / 2
        columns.append(np.interp(uniform * cumulative[-1], cumulative, grid))
    return np.column_stack(columns)


def compute_dense_part(hyperparameters, correlation, normals):
    eigenvalues, eigenvectors = np.linalg.eigh(correlation)
    shrinkage = special.expit(hyperparameters[:, [2]])
    spectrum = shrinkage + (1 - shrinkage) * eigenvalues
    signal_variance = np.exp(hyperparameters[:, [0]] + hyperparameters[:, [1]])
    return normals * np.sqrt(signal_variance * spectrum / (spectrum @ eigenvalues)[:, None]) @ eigenvectors.T


def compute_sparse_part(hyperparameters, prior, common_scores, normals):
    shrinkage = special.expit(hyperparameters[:, [5]])
    variance = np.exp(hyperparameters[:, [3]]) / normals.shape[1]
    scores = np.sqrt(1 - shrinkage) * common_scores + np.sqrt(shrinkage) * normals
    if prior == "lgc":
        return np.sign(scores) * stats.laplace.isf(stats.norm.sf(np.abs(scores))) * np.sqrt(variance / 2)
    t = stats.norm.isf(special.expit(hyperparameters[:, [4]]) / 2)
    unit_scale_variance = 2 * ((1 + t**2) * stats.norm.sf(t) - t * stats.norm.pdf(t))
    return np.sign(scores) * (np.abs(scores) - t).clip(0) * np.sqrt(variance / unit_scale_variance)


def integrate_posterior(X, y, prior, is_binary):
    """Weight 2¹⁹ Sobol points of the prior by their likelihood."""
    n, p = X.shape
    Z, scales = scale_features(X, prior)
    correlation = Z.T @ Z / n
    uniforms = stats.qmc.Sobol(7 + 3 * p, seed=0).random_base2(19).clip(1e-12, 1 - 1e-12)
    hyperparameters = compute_hyperparameters(prior, Z, is_binary, uniforms[:, :6])
    normals = special.ndtri(uniforms[:, 6:])
    factors, score_noise, dense_noise = np.split(normals[:, 1:], 3, axis=1)
    sparse_part = compute_sparse_part(hyperparameters, prior, factors @ np.linalg.cholesky(correlation).T, score_noise)
    slopes = sparse_part + compute_dense_part(hyperparameters, correlation, dense_noise)
    log_noise_variances = hyperparameters[:, 0]
    noise_sds = y.std() * np.exp(log_noise_variances / 2)
    if is_binary:
        intercepts = normals[:, 0]  # N(0, 1) is narrower than their prior, which the weights correct for.
        margins = (intercepts[:, None] + slopes @ Z.T) * (2 * y - 1)
        log_weights = special.log_expit(margins).sum(axis=1) + intercepts**2 / 2 - intercepts**2 / 200
    else:
        sums_of_squares = (((y - y.mean()) / y.std() - slopes @ Z.T) ** 2).sum(axis=1)
        log_weights = -(n - 1) * log_noise_variances / 2 - sums_of_squares * np.exp(-log_noise_variances) / 2
        intercepts = y.mean() + noise_sds / np.sqrt(n) * normals[:, 0]
        slopes = slopes * y.std()
    slopes = slopes / scales
    intercepts = intercepts - slopes @ X.mean(axis=0)
    return WeightedSample(special.softmax(log_weights), slopes, sparse_part != 0, intercepts, noise_sds)
