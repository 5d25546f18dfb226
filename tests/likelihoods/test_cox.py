"""Cox's model and the losses of its events, compared with statsmodels and with direct sums."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import logsumexp
from support.copula_oracle import make_outcome_data
from support.solver_cases import FAIL_ON_NUMERICAL_WARNINGS

from designpriors import CopulaCoxRegressor
from designpriors.likelihoods.cox import compute_event_losses

pytestmark = FAIL_ON_NUMERICAL_WARNINGS


@pytest.mark.parametrize("row_count", [60, 600])
def test_unpenalized_fit_with_ties_offset_and_strata_matches_statsmodels(row_count):
    X, y, offset = make_outcome_data("cox", row_count, 4, 0.5, 6)
    strata = np.arange(row_count) % 3
    reference = sm.PHReg(y.time, X, y.event, strata=strata, offset=offset, ties="efron").fit()
    fit = CopulaCoxRegressor(0).fit(X, y, offset=offset, strata=strata)
    assert fit.coef_ == pytest.approx(reference.params, abs=1e-7)


def compute_event_losses_directly(time, event, strata, eta):
    """Sum over each event's risk set, discounting the tied events by the fraction of them that are in earlier rows."""
    losses = np.zeros(len(time))
    for row in np.flatnonzero(event):
        is_at_risk = (strata == strata[row]) & (time >= time[row])
        is_tied = is_at_risk & event & (time == time[row])
        risk_weights = np.where(is_tied, 1 - is_tied[:row].sum() / is_tied.sum(), 1)
        losses[row] = logsumexp(eta[is_at_risk], b=risk_weights[is_at_risk]) - eta[row]
    return losses


@pytest.mark.parametrize("eta_scale", [1, 1000])
@pytest.mark.parametrize("stratum_count", [1, 3])
@pytest.mark.parametrize("distinct_time_count", [1, 6, 10**6])
def test_event_losses_match_direct_sums(distinct_time_count, stratum_count, eta_scale):
    rng = np.random.default_rng(0)
    time = 1.0 + rng.integers(distinct_time_count, size=60)
    event = rng.random(60) < 0.7
    strata = rng.integers(stratum_count, size=60)
    eta = eta_scale * rng.normal(size=60)
    actual = compute_event_losses(np.column_stack([time, event, strata]), eta)
    assert actual == pytest.approx(compute_event_losses_directly(time, event, strata, eta), rel=1e-12, abs=1e-11)


def test_event_losses_sum_to_statsmodels_efron_likelihood():
    X, y, _ = make_outcome_data("cox", 60, 2, 0.5, 6)
    assert len(np.unique(y.time[y.event])) < y.event.sum(), "the data must have tied events"
    strata = np.arange(60) % 2
    coef = np.array([0.7, -0.4])
    expected = -sm.PHReg(y.time, X, y.event, strata=strata, ties="efron").loglike(coef)
    assert compute_event_losses(np.column_stack([y.time, y.event, strata]), X @ coef).sum() == pytest.approx(expected)


def test_event_losses_are_zero_without_events():
    y = np.column_stack([[1.0, 2.0, 3.0], np.zeros(3), np.zeros(3)])
    assert compute_event_losses(y, np.array([0.5, -1.0, 2.0])).tolist() == [0, 0, 0]
