"""Products of dense and low-rank operators with sparse vectors."""

import numba
import numpy as np
import pytest

from designpriors.copula.solver.operators import make_dense_operator, make_low_rank_operator, multiply_operator


@numba.njit
def compute_product(operator, block, support, vector, indices):
    out = np.zeros(len(vector))
    multiply_operator(operator, block, support, vector, indices, out)
    return out


@pytest.mark.parametrize("nonzero_count", [0, 1, 3, 4, 9, 60, 290])
@pytest.mark.parametrize("block", [0, 1, 2])
def test_sparse_product_matches_dense_product(nonzero_count, block):
    rng = np.random.default_rng(nonzero_count)
    matrix = rng.normal(size=(100, 50))
    weights = rng.normal(size=50)
    support = np.sort(rng.choice(300, nonzero_count, replace=False))
    indices = np.sort(rng.choice(300, nonzero_count + 5, replace=False))
    vector = np.zeros(300)
    vector[support] = rng.normal(size=nonzero_count)

    dense_matrix = 2 * np.eye(100) + matrix * weights @ matrix.T
    expected = dense_matrix @ vector[100 * block : 100 * (block + 1)]
    block_indices = indices[indices // 100 == block]
    for operator in (make_dense_operator(dense_matrix), make_low_rank_operator(matrix, weights, 2)):
        actual = compute_product(operator, block, support, vector, indices)
        assert actual[block_indices] == pytest.approx(expected[block_indices % 100])
