"""Harrell's concordance index, in O(n log n) time."""

import numpy as np

from designpriors._utils.jit import jit_kernel
from designpriors.likelihoods.censoring import EVENT, STRATUM, TIME, sort_by_risk_set


def compute_concordance(y: np.ndarray, risks: np.ndarray, weights: np.ndarray) -> float:
    """Compute the weighted fraction of comparable pairs in which the row that fails first has the higher risk.

    An event is comparable with the rows of its stratum that have a later time, or are censored at the same time. A pair
    with equal risks counts as half concordant.

    Parameters
    ----------
    y : ndarray of shape (n_rows, 3)
        The encoded response.
    risks : ndarray of shape (n_rows,)
        The predicted risks, on any increasing scale.
    weights : ndarray of shape (n_rows,)
        The weights of the rows. A pair's weight is their product.

    Returns
    -------
    float
        Harrell's C, or NaN if no pair is comparable.
    """
    row_order = sort_by_risk_set(y)
    # Each stratum's ranks exceed those of the preceding strata, so that one Fenwick tree serves all strata.
    ranks = np.unique(np.column_stack([y[:, STRATUM], risks]), axis=0, return_inverse=True)[1].ravel() + 1
    concordant_weight, pair_weight = _count_pairs(
        np.ascontiguousarray(y[row_order]), ranks[row_order], weights[row_order]
    )
    return concordant_weight / pair_weight if pair_weight else float("nan")


@jit_kernel
def _count_pairs(y: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the total weights of the concordant pairs and of all comparable pairs.

    The rows are in the order of `sort_by_risk_set`, and their `ranks` start from 1. Each group of identical responses
    is inserted into the tree after it has been scored, so an event is compared with exactly the rows in the tree,
    apart from those of earlier strata.
    """
    fenwick_tree = np.zeros(len(y) + 1)
    weight_by_rank = np.zeros(len(y) + 1)
    concordant_weight = 0.0
    pair_weight = 0.0
    inserted_count = 0
    inserted_weight = 0.0
    earlier_strata_weight = 0.0
    for i in range(len(y)):
        starts_stratum = i > 0 and y[i, STRATUM] != y[i - 1, STRATUM]
        if starts_stratum or y[i, TIME] != y[i - 1, TIME] or y[i, EVENT] != y[i - 1, EVENT]:
            for k in range(inserted_count, i):
                node = ranks[k]
                inserted_weight += weights[k]
                weight_by_rank[node] += weights[k]
                while node < len(fenwick_tree):
                    fenwick_tree[node] += weights[k]
                    node += node & -node
            inserted_count = i
            if starts_stratum:
                earlier_strata_weight = inserted_weight
        if y[i, EVENT]:
            node = ranks[i] - 1
            lower_rank_weight = 0.0
            while node:
                lower_rank_weight += fenwick_tree[node]
                node -= node & -node
            concordant_weight += weights[i] * (
                lower_rank_weight - earlier_strata_weight + weight_by_rank[ranks[i]] / 2.0
            )
            pair_weight += weights[i] * (inserted_weight - earlier_strata_weight)
    return concordant_weight, pair_weight
