import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import special, stats
from support.jeffreys_data import make_quasi_separated_frame
from support.jeffreys_oracle import compute_log_posterior, maximize_with_fixed_coefficients

from designpriors import AccuracyWarning, jeffreys_glm
from designpriors.families.links import LINKS
from designpriors.jeffreys.optimization import profile as profile_module
from designpriors.jeffreys.optimization import venzon_moolgavkar

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


@pytest.fixture(params=LINKS)
def fit(request):
    return jeffreys_glm("y ~ x + C(stage)", make_quasi_separated_frame(), request.param, trials="n", offset="o")


def compute_reference_statistic(fit, fixed_indices, fixed_value):
    """Return the likelihood-ratio statistic for some coefficients being `fixed_value`, from a general optimiser."""
    design = fit.design
    mode = fit.mode.to_numpy()
    options = {"trials": design.trials, "offset": design.offset, "link": fit.link}
    maximum = maximize_with_fixed_coefficients(design.X, design.y, [mode], fixed_indices, fixed_value, **options)
    return 2 * (compute_log_posterior(mode, design.X, design.y, **options) - maximum)


def test_profile_table_matches_general_optimizer(fit):
    table = fit.profile(0.9)
    assert list(table) == ["mode", "se", "low", "high", "p"]
    for index, (name, row) in enumerate(table.iterrows()):
        assert row["low"] < row["mode"] < row["high"]
        for limit in (row["low"], row["high"]):
            assert compute_reference_statistic(fit, [index], limit) == pytest.approx(stats.chi2.ppf(0.9, 1), abs=1e-5)
        assert row["p"] == pytest.approx(stats.chi2.sf(compute_reference_statistic(fit, [index], 0), 1), rel=1e-4)
        assert fit.test(name).p == pytest.approx(row["p"], rel=1e-5)


def test_term_tests_match_general_optimizer(fit):
    statistic = compute_reference_statistic(fit, [2, 3], 0)
    assert fit.test("C(stage)") == pytest.approx((statistic, 2, stats.chi2.sf(statistic, 2)), rel=1e-5)
    joint_statistic = compute_reference_statistic(fit, [0, 1, 2, 3], 0)
    assert fit.test("Intercept", "x", "stage").statistic == pytest.approx(joint_statistic)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    slope_count=st.integers(1, 4),
    extra_row_count=st.integers(1, 60),
    link=st.sampled_from(list(LINKS)),
)
def test_limits_are_finite_and_equivariant_under_scaling(seed, slope_count, extra_row_count, link):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(rng.choice([2, 30]), (slope_count + extra_row_count, slope_count))
    if seed % 3 == 0:
        X = (X > 0.5).astype(float)
    assume(np.linalg.matrix_rank(np.column_stack([np.ones(len(X)), X])) > slope_count)
    trials = rng.choice([1, 5, 1000])
    y = rng.binomial(trials, special.expit(X @ rng.normal(size=slope_count) * rng.choice([0.3, 3, 50])))

    def compute_profile(covariates):
        data = pd.DataFrame(covariates).add_prefix("x").assign(y=y, n=trials)
        return jeffreys_glm("y ~ .", data, link, trials="n").profile()

    table = compute_profile(X)
    assert np.isfinite(table).all(axis=None)
    assert (table["low"] < table["mode"]).all()
    assert (table["mode"] < table["high"]).all()
    scaled_limits = compute_profile(1024 * X)[["low", "high"]][1:]
    np.testing.assert_allclose(1024 * scaled_limits, table[["low", "high"]][1:], rtol=1e-4, atol=1e-6)


def test_unconverged_limit_warns_and_is_nan(monkeypatch):
    monkeypatch.setattr(venzon_moolgavkar, "_MAX_ITERATIONS", 1)
    monkeypatch.setattr(profile_module, "_MAX_TRACING_STEPS", 1)
    with pytest.warns(AccuracyWarning, match="left empty"):
        assert jeffreys_glm("y ~ x", make_quasi_separated_frame(), trials="n").profile()["low"].isna().all()
