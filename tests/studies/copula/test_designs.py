import numpy as np
import pytest
from support.paper_studies import SCENARIOS

from designpriors.studies.copula.designs import draw_sample


def test_scenarios_have_paper_moments():
    rng = np.random.default_rng(0)
    X, y = draw_sample(SCENARIOS["a"], 100_000, rng)
    np.testing.assert_allclose(np.cov(X.T), 0.95 + 0.05 * np.eye(8), atol=0.02)
    assert np.std(y - X @ [3, 1.5, 0, 0, 2, 0, 0, 0]) == pytest.approx(3, rel=0.01)

    X, y = draw_sample(SCENARIOS["d"], 100_000, rng)
    expected_covariance = np.eye(40)
    expected_covariance[:15, :15] = np.kron(np.eye(3), np.ones((5, 5))) + 0.16 * np.eye(15)
    np.testing.assert_allclose(np.cov(X.T), expected_covariance, atol=0.03)
    assert np.std(y - 3 * X[:, :15].sum(axis=1)) == pytest.approx(15, rel=0.01)
