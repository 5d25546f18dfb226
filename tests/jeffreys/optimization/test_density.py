import numpy as np
import pytest
from support.jeffreys_data import make_grouped_arrays
from support.jeffreys_oracle import compute_log_posterior

from designpriors.families.links import LINKS
from designpriors.jeffreys.optimization.density import compute_log_density
from designpriors.jeffreys.optimization.expansion import Expansion
from designpriors.jeffreys.optimization.model import build_binomial_model


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("row_count", [25, 9000])
def test_log_density_matches_direct_formula(link, row_count):
    data = make_grouped_arrays(row_count)
    model = build_binomial_model(*data, link=link)
    points = np.random.default_rng(1).normal(size=(40, 4))
    log_jacobian = np.linalg.slogdet(model.transform)[1]
    expected = compute_log_posterior(points @ model.transform.T, *data, link) + log_jacobian
    np.testing.assert_allclose(compute_log_density(model, points) - model.log_binomial, expected)
    assert Expansion(model, points[0]).value == pytest.approx(expected[0])
