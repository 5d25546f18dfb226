"""The numerical range of the compiled partial likelihood."""

import numpy as np
import pytest
from support.copula_oracle import compute_efron_loss, make_outcome_data
from support.solver_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors.likelihoods.censoring import encode_survival_response
from designpriors.likelihoods.risk_sets import compute_partial_losses, make_risk_sets

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


def test_loss_and_gradient_are_accurate_for_extreme_eta():
    _, y, offset = make_outcome_data("cox", 40, 2, 0, 11)
    eta = 3000 * offset
    expected_loss, expected_gradient = compute_efron_loss(eta, y)
    gradients = eta[None].copy()
    losses = compute_partial_losses(make_risk_sets(encode_survival_response(y), np.ones(40)), gradients)
    assert losses[0] == pytest.approx(expected_loss)
    assert gradients[0] == pytest.approx(expected_gradient, abs=1e-9)
