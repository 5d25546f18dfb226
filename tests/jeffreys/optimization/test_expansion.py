import numpy as np
import pytest
from support.jeffreys_data import make_grouped_arrays

from designpriors.families.links import LINKS
from designpriors.jeffreys.optimization.expansion import Expansion
from designpriors.jeffreys.optimization.model import build_binomial_model

STEP_SIZE = 1e-5


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("penalized", [True, False])
def test_derivatives_match_central_differences(link, penalized):
    model = build_binomial_model(*make_grouped_arrays(), link=link)
    point = np.array([0.5, -1.0, 2.0, 0.3])
    expected_gradient = []
    expected_hessian = []
    for step in STEP_SIZE * np.eye(4):
        forward = Expansion(model, point + step, penalized)
        backward = Expansion(model, point - step, penalized)
        expected_gradient.append((forward.value - backward.value) / (2 * STEP_SIZE))
        expected_hessian.append((forward.compute_gradient() - backward.compute_gradient()) / (2 * STEP_SIZE))

    expansion = Expansion(model, point, penalized)
    np.testing.assert_allclose(expansion.compute_gradient(), expected_gradient, atol=1e-7)
    np.testing.assert_allclose(-expansion.compute_precision(), expected_hessian, atol=1e-7)
