"""The quadrature of Efron's steps, compared with one step per event."""

import numpy as np
import pytest
from support.solver_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors.likelihoods.efron import compute_efron_steps

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


@pytest.mark.parametrize("event_count", [1, 2, 3, 17, 1000, 10**6])
def test_few_steps_reproduce_sums_over_all_events(event_count):
    steps = compute_efron_steps(np.array([float(event_count)]))
    remaining_counts = np.arange(1, event_count + 1)
    assert len(steps.masses) < 350
    assert steps.masses @ np.log(steps.remaining_weights) == pytest.approx(
        np.log(remaining_counts).sum(), rel=1e-10, abs=1e-12
    )
    assert steps.masses @ (1 / steps.remaining_weights) == pytest.approx((1 / remaining_counts).sum(), rel=1e-9)
