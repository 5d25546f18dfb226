"""The built-in generator against closed forms, and against statsmodels' fits to large samples."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, special, stats

from designpriors import InputError, make_regression_data
from designpriors.datasets.features import STRUCTURES
from designpriors.families import get_family, get_family_names

LARGE_SAMPLE = 100_000


def make_large_sample(n_features=6, n_samples=LARGE_SAMPLE, **arguments):
    return make_regression_data(n_samples, n_features, random_state=0, **arguments)


@pytest.mark.parametrize(
    ("structure", "correlation", "expected"),
    [
        ("independent", 0.6, np.eye(6)),
        ("equicorrelated", 0.6, 0.4 * np.eye(6) + 0.6),
        ("ar1", 0.6, linalg.toeplitz(0.6 ** np.arange(6))),
        ("ar1", -0.6, linalg.toeplitz((-0.6) ** np.arange(6))),
        ("block", 0.6, 0.4 * np.eye(6) + linalg.block_diag(np.full((4, 4), 0.6), np.full((2, 2), 0.6))),
    ],
)
def test_covariance_matches_structure(structure, correlation, expected):
    X = make_large_sample(structure=structure, correlation=correlation, block_size=4).X
    np.testing.assert_allclose(np.cov(X.T), expected, atol=0.02)


def test_factors_explain_given_fraction_of_unit_variance():
    covariance = np.cov(make_large_sample(structure="factor", correlation=0.7, n_factors=2).X.T)
    np.testing.assert_allclose(covariance.diagonal(), 1, atol=0.02)
    np.testing.assert_allclose(linalg.eigvalsh(covariance)[:4], 0.3, atol=0.02)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"n_informative": 3}, [1, 0, 1, 0, 1, 0]),
        ({"n_informative": 0}, [0, 0, 0, 0, 0, 0]),
        ({"coefficients": "grouped", "n_informative": 3, "signs": "mixed"}, [1, -1, 1, 0, 0, 0]),
        ({"coefficients": "dense", "signs": "mixed"}, [1, -1, 1, -1, 1, -1]),
        ({"coefficients": [3, 0, 0, 0, 0, -2]}, [3, 0, 0, 0, 0, -2]),
    ],
)
def test_coefficient_patterns(arguments, expected):
    assert make_regression_data(5, 6, **arguments).coef.tolist() == expected


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize(("signs", "nonlinear", "interaction"), [("equal", 0, 0), ("mixed", 0, 0), ("equal", 0.3, 0.4)])
def test_signal_to_noise_ratio_is_reached(structure, signs, nonlinear, interaction):
    arguments = {"structure": structure, "signs": signs, "nonlinear": nonlinear, "interaction": interaction}
    data = make_large_sample(correlation=0.7, block_size=4, snr=3, noise_sd=2, **arguments)
    assert np.var(data.y - data.mean) == pytest.approx(4, rel=0.02)
    assert np.var(data.mean) == pytest.approx(12, rel=0.03)
    assert np.var(data.X @ data.coef) == pytest.approx(12 * (1 - nonlinear - interaction), rel=0.03)
    np.testing.assert_allclose(sm.OLS(data.y, data.X).fit().params, data.coef, atol=0.1)


def test_heavy_tailed_noise_has_scaled_t_distribution():
    data = make_large_sample(noise="t", noise_df=4, noise_sd=3)
    assert stats.kstest(data.y - data.mean, stats.t(4, scale=3 / np.sqrt(2)).cdf).pvalue > 0.01


def test_heteroscedastic_log_variance_is_linear_in_first_feature():
    data = make_large_sample(noise="heteroscedastic")
    noise = data.y - data.mean
    assert noise.var() == pytest.approx(1, rel=0.03)
    assert stats.linregress(data.X[:, 0], np.log(noise**2)).slope == pytest.approx(1, abs=0.03)


def test_group_variances_match_arguments():
    data = make_large_sample(n_groups=2000, group_sd=2, feature_icc=0.4)

    def compute_between_variance(values):
        return np.var(np.bincount(data.groups, values) / np.bincount(data.groups))

    assert compute_between_variance(data.mean - data.X @ data.coef) == pytest.approx(4, rel=0.1)
    assert compute_between_variance(data.X[:, 0]) == pytest.approx(0.4, rel=0.12)
    assert data.X[:, 0].var() == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize(
    ("family", "glm_family"), [("binomial", sm.families.Binomial), ("poisson", sm.families.Poisson)]
)
def test_glm_recovers_coefficients(family, glm_family):
    data = make_large_sample(family=family, snr=0.5, intercept=-0.5, signs="mixed")
    fit = sm.GLM(data.y, sm.add_constant(data.X), glm_family()).fit()
    assert (np.abs(fit.params - [-0.5, *data.coef]) < 4 * fit.bse).all()
    np.testing.assert_allclose(fit.fittedvalues, data.mean, rtol=0.15)
    assert np.var(data.X @ data.coef) == pytest.approx(0.5 * get_family(family).latent_noise_variance, rel=0.02)


def test_multinomial_fit_recovers_contrasts():
    data = make_large_sample(n_samples=20_000, family="multinomial", n_classes=4, snr=0.5)
    fit = sm.MNLogit(data.y, data.X).fit(disp=False)
    assert (np.abs(fit.params - (data.coef[1:] - data.coef[0]).T) < 4 * fit.bse).all()
    np.testing.assert_allclose(data.mean, special.softmax(data.X @ data.coef.T, axis=1))


def test_cox_fit_recovers_coefficients_under_censoring():
    data = make_large_sample(n_samples=4000, family="cox", snr=0.5, censoring=0.4)
    fit = sm.PHReg(data.y["time"], data.X, data.y["event"]).fit()
    assert (np.abs(fit.params - data.coef) < 4 * fit.bse).all()
    assert data.y["event"].mean() == pytest.approx(0.6, abs=0.025)


def test_real_design_is_standardised_and_drawn_without_replacement():
    design = np.random.default_rng(1).lognormal(size=(50, 4))
    design[:, 3] = 0.1
    data = make_regression_data(50, design=design, n_informative=2, snr=2, random_state=0)
    np.testing.assert_allclose(np.sort(data.X[:, :3], axis=0), np.sort(stats.zscore(design[:, :3]), axis=0))
    assert not data.X[:, 3].any()
    assert np.var(data.mean) == pytest.approx(2)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    family=st.sampled_from(get_family_names()),
    structure=st.sampled_from(STRUCTURES),
    n_samples=st.integers(1, 12),
    n_features=st.integers(1, 9),
    correlation=st.floats(0, 0.99),
    snr=st.floats(0, 5),
    nonlinear=st.floats(0, 1),
    n_groups=st.none() | st.integers(1, 20),
    random_state=st.integers(0, 2**32 - 1),
)
def test_any_valid_arguments_give_finite_reproducible_data(**arguments):
    data = make_regression_data(**arguments)
    assert data.X.shape == (arguments["n_samples"], arguments["n_features"])
    assert len(data.y) == len(data.mean) == arguments["n_samples"]
    assert np.isfinite(data.X).all()
    assert np.isfinite(data.mean).all()
    for values, repeated in zip(data, make_regression_data(**arguments), strict=True):
        np.testing.assert_array_equal(values, repeated)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"structure": "ar2"}, "structure must be one of"),
        ({"correlation": -0.5}, "correlation must be a number from 0 to 1"),
        ({"n_features": 3, "n_informative": 4}, "n_informative must be at most n_features, 3; got 4"),
        ({"n_features": 3, "coefficients": [1, 2]}, "coefficients has 2 values, but n_features is 3"),
        ({"n_informative": 0, "snr": 1}, "snr cannot be reached"),
        ({"nonlinear": 0.6, "interaction": 0.6}, r"nonlinear \+ interaction must be"),
        ({"n_informative": 1, "interaction": 0.5}, "at least 2 informative features"),
        ({"noise": "t", "noise_df": 2}, "noise_df must be a number above 2"),
        ({"family": "binomial", "noise": "t"}, "apply to a numeric response"),
        ({"family": "poisson", "intercept": 50}, "too large to draw"),
        ({"censoring": 0.3}, "censoring applies to survival times"),
        ({"feature_icc": 0.3}, "requires n_groups"),
        ({"design": np.eye(30)}, "n_samples is 100, but design has only 30 rows"),
        ({"blocks": [{"size": 2}], "structure": "block"}, "Each of blocks must have"),
        ({"n_samples": 10**6, "n_features": 10**4}, "is limited to"),
    ],
)
def test_invalid_argument_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        make_regression_data(**arguments)
