"""Clusters of correlated features, whose members divide one inclusion probability among themselves."""

from collections.abc import Iterator

import numpy as np

from designpriors.copula.sampler.posterior import Posterior

_LEADERS_PER_BLOCK = 128


def iterate_correlated_clusters(posterior: Posterior, min_correlation: float) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each cluster's columns of X, most probable first, and the probability that any of them is included.

    Clustering is greedy. The most probable unassigned feature is the next *leader*, and its cluster is every
    unassigned feature whose absolute correlation with it is at least `min_correlation`.
    """
    axes = posterior.axes
    is_nonzero = (posterior.draws.sparse_coefficients != 0).tocsc()
    inclusion = posterior.inclusion[axes.penalized_columns]
    unit_loadings = axes.loadings / np.linalg.norm(axes.loadings, axis=1, keepdims=True)
    candidates = np.argsort(-inclusion, kind="stable")
    while len(candidates):
        correlations = unit_loadings[candidates[:_LEADERS_PER_BLOCK]] @ unit_loadings[candidates].T
        is_unassigned = np.ones(len(candidates), bool)
        for leader, is_correlated in enumerate(np.abs(correlations) >= min_correlation - 1e-6):
            if not is_unassigned[leader]:
                continue
            members = candidates[is_unassigned & is_correlated]
            is_unassigned &= ~is_correlated
            draw_indices = [is_nonzero.indices[is_nonzero.indptr[j] : is_nonzero.indptr[j + 1]] for j in members]
            probability = len(np.unique(np.concatenate(draw_indices))) / is_nonzero.shape[0]
            # The members' own probabilities come from all draws and not only the stored ones, so they bound it.
            probability = float(np.clip(probability, inclusion[members].max(), inclusion[members].sum()))
            yield axes.penalized_columns[members], probability
        candidates = candidates[is_unassigned]
