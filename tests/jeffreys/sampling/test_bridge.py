import numpy as np
import pytest
from support.jeffreys_oracle import make_reference_design, make_separated_design, measure_calibration
from support.jeffreys_sampling import WARNINGS_AS_ERRORS, convert_design_to_frame

from designpriors import AccuracyWarning, jeffreys_glm
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.jeffreys.sampling import bridge
from designpriors.jeffreys.sampling.target import AccuracyTarget

pytestmark = WARNINGS_AS_ERRORS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("min_overlap", "seed_count"), [(0.01, 100), (0.75, 30)], ids=["one bridge", "intermediate densities"]
)
def test_bridge_sampling_matches_quadrature_with_calibrated_errors(min_overlap, seed_count, monkeypatch):
    monkeypatch.setattr(bridge, "_MIN_OVERLAP", min_overlap)
    monkeypatch.setattr(bridge, "_MAX_DENSITY_COUNT", 3)
    X, y, _, _, expected = make_reference_design("separated")
    mode = Analysis(build_binomial_model(X, y)).mode
    estimates = [
        bridge.estimate_constant_by_bridge_sampling(mode, np.random.default_rng(seed), AccuracyTarget(constant_se=0.08))
        for seed in range(seed_count)
    ]
    coverage, se_to_sd_ratio = measure_calibration(estimates, expected)
    assert coverage >= 0.85
    assert 0.7 < se_to_sd_ratio < 1.4


def test_raising_max_draws_or_target_se_resolves_the_accuracy_warning():
    frame = convert_design_to_frame(*make_separated_design(20, 7))
    with pytest.warns(AccuracyWarning, match="Raise `max_draws` or `target_se`"):
        assert not jeffreys_glm("y ~ .", frame, target_se=0.02, max_draws=2048).log_posterior_constant.converged
    assert jeffreys_glm("y ~ .", frame, target_se=0.02, max_draws=2**17).log_posterior_constant.converged
    assert jeffreys_glm("y ~ .", frame, target_se=0.2, max_draws=2048).log_posterior_constant.converged
