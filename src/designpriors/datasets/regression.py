"""The built-in generator of simulation studies."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from designpriors._utils.validation import MAX_DENSE_CELLS, check_array, check_count, check_number
from designpriors.datasets.effects import assign_slopes_to_classes, compute_nonlinear_terms, make_slopes
from designpriors.datasets.features import EmpiricalFeatures, FeatureBlock, FeatureDistribution, make_normal_features
from designpriors.datasets.responses import censor_times, draw_unit_noise
from designpriors.datasets.simulated_data import SimulatedData
from designpriors.errors import InputError
from designpriors.families import Family, ResponseType, get_family

_DEFAULT_FEATURE_COUNT = 20
_DEFAULT_INFORMATIVE_COUNT = 5
_MAX_CENSORED_FRACTION = 0.99


def make_regression_data(
    n_samples: int = 100,
    n_features: int | None = None,
    *,
    family: str = "gaussian",
    structure: str = "equicorrelated",
    correlation: float = 0.0,
    block_size: int = 5,
    blocks: Sequence[FeatureBlock] | None = None,
    n_factors: int = 3,
    design: ArrayLike | None = None,
    coefficients: str | ArrayLike = "sparse",
    n_informative: int | None = None,
    signs: str = "equal",
    intercept: float = 0.0,
    snr: float | None = None,
    nonlinear: float = 0.0,
    interaction: float = 0.0,
    n_groups: int | None = None,
    group_sd: float = 1.0,
    feature_icc: float = 0.0,
    noise: str = "normal",
    noise_sd: float = 1.0,
    noise_df: float = 3.0,
    n_classes: int = 3,
    censoring: float = 0.0,
    random_state: int | np.random.Generator | None = None,
) -> SimulatedData:
    """Simulate a regression problem with correlated features, for any family.

    Parameters
    ----------
    n_samples : int, default=100
        The number of rows.
    n_features : int, optional
        The number of features. The default is that of `design` or of explicit `coefficients`, and otherwise 20.
    family : {"gaussian", "binomial", "poisson", "multinomial", "cox"}, default="gaussian"
        The distribution of the response, given the linear predictor. Survival times are exponential.
    structure : {"equicorrelated", "independent", "ar1", "block", "factor"}, default="equicorrelated"
        The correlation structure of the standard normal features.
    correlation : float, default=0
        The correlation of all pairs, of neighbours ("ar1") or within a block. Under "factor" it is the fraction of each
        feature's variance that the factors explain. "independent" ignores it.
    block_size : int, default=5
        The number of features in a block.
    blocks : list of dict, optional
        Unequal blocks, in place of `block_size` and `correlation`. Each has a `size`, the `shared_variance` of a common
        term, and the `own_variance` of each feature's independent term. Any further features are independent.
    n_factors : int, default=3
        The number of factors. Each feature's loadings point in a random direction.
    design : array-like of shape (n_rows, n_columns), optional
        Real features, in place of `structure`. The first `n_features` columns are standardised, and rows are drawn
        without replacement.
    coefficients : {"sparse", "grouped", "dense"} or array-like of shape (n_features,), default="sparse"
        The slopes, or which of them are ±1: `n_informative` equally spaced ones, the first `n_informative`, or all.
    n_informative : int, optional
        The number of non-zero slopes. The default is 5, or `n_features` if that is less.
    signs : {"equal", "mixed"}, default="equal"
        Whether the non-zero slopes are positive, or alternate in sign.
    intercept : float, default=0
        The constant in the linear predictor. It has no effect on several classes.
    snr : float, optional
        Rescales the slopes so that the signal's population variance is `snr` times that of the noise. The noise's is
        `noise_sd`², or on the scale of the linear predictor π²/3 for two classes, π²/6 for several classes and for
        survival, and log 2 for counts.
    nonlinear, interaction : float, default=0
        The fractions of the signal's variance that move from the slopes to cosines of the informative features, and to
        products of consecutive informative features.
    n_groups : int, optional
        The number of groups, to which rows are assigned at random.
    group_sd : float, default=1
        The SD of the groups' normal effects on the linear predictor. They are not part of the signal.
    feature_icc : float, default=0
        The fraction of each feature's variance that is between groups.
    noise : {"normal", "t", "heteroscedastic"}, default="normal"
        The noise of a numeric response. Under "heteroscedastic" its log variance rises with the first feature.
    noise_sd : float, default=1
        The SD of that noise.
    noise_df : float, default=3
        The degrees of freedom of "t" noise, above 2.
    n_classes : int, default=3
        The number of classes of a multinomial response. The informative features favour the classes in turn.
    censoring : float, default=0
        The expected fraction of survival times that are censored.
    random_state : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    SimulatedData
        `X`, `y`, the true `coef` and `mean`, and any `groups`.

    Raises
    ------
    InputError
        If an argument is invalid, or does not apply to the family.

    Examples
    --------
    >>> data = make_regression_data(50, 6, structure="ar1", correlation=0.8, n_informative=3, signs="mixed")
    >>> data.X.shape, data.coef.tolist()
    ((50, 6), [1.0, 0.0, -1.0, 0.0, 1.0, 0.0])
    """
    rng = np.random.default_rng(random_state)
    response_family = get_family(family)
    _check_response_arguments(response_family, noise, noise_sd, censoring)
    real_features = None if design is None else check_array("design", design, 2)
    slopes = _choose_slopes(coefficients, signs, n_features, n_informative, real_features)
    feature_count = len(slopes)
    if check_count("n_samples", n_samples) * feature_count > MAX_DENSE_CELLS:
        raise InputError(
            f"n_samples × n_features is limited to {MAX_DENSE_CELLS:,}; got {n_samples} × {feature_count}."
        )

    distribution: FeatureDistribution
    if real_features is None:
        distribution = make_normal_features(
            structure,
            feature_count,
            correlation=correlation,
            block_size=block_size,
            blocks=blocks,
            factor_count=n_factors,
            rng=rng,
        )
    else:
        distribution = EmpiricalFeatures(real_features[:, :feature_count])
    X = distribution.draw_rows(n_samples, rng)

    is_multiclass = response_family.response_type is ResponseType.MULTICLASS
    coef = assign_slopes_to_classes(slopes, check_count("n_classes", n_classes, 2)) if is_multiclass else slopes[None]
    if snr is not None:
        noise_variance = noise_sd**2 if response_family.is_additive else response_family.latent_noise_variance
        coef = _scale_coefficients(coef, distribution, check_number("snr", snr, 0) * noise_variance)

    eta = np.full((n_samples, len(coef)), check_number("intercept", intercept, -np.inf))
    groups = None
    if n_groups is not None:
        groups = rng.integers(check_count("n_groups", n_groups), size=n_samples)
        eta += rng.normal(0, check_number("group_sd", group_sd, 0), (n_groups, len(coef)))[groups]
        if check_number("feature_icc", feature_icc, 0, 1):
            X = np.sqrt(1 - feature_icc) * X + np.sqrt(feature_icc) * distribution.draw_rows(n_groups, rng)[groups]
    elif feature_icc:
        raise InputError(f"feature_icc={feature_icc!r} requires n_groups.")

    nonlinear_fraction = check_number("nonlinear", nonlinear, 0, 1) + check_number("interaction", interaction, 0, 1)
    check_number("nonlinear + interaction", nonlinear_fraction, 0, 1)
    if nonlinear_fraction:
        signal_variance = _compute_signal_variance(coef, distribution)
        eta += compute_nonlinear_terms(X, coef, nonlinear * signal_variance, interaction * signal_variance)
        coef = np.sqrt(1 - nonlinear_fraction) * coef
    if not is_multiclass:
        coef = coef[0]
        eta = eta[:, 0]
    eta += X @ coef.T

    if response_family.is_additive:
        y = eta + noise_sd * draw_unit_noise(noise, noise_df, X[:, 0], rng)
    else:
        y = response_family.draw_response(eta, rng)
    if censoring:
        y = censor_times(y["time"], eta, censoring, rng)
    return SimulatedData(X, y, coef=coef, mean=response_family.apply_inverse_link(eta), groups=groups)


def _check_response_arguments(family: Family, noise: str, noise_sd: float, censoring: float) -> None:
    check_number("noise_sd", noise_sd, 0)
    check_number("censoring", censoring, 0, _MAX_CENSORED_FRACTION)
    if not family.is_additive and (noise != "normal" or noise_sd != 1):
        raise InputError(f"noise and noise_sd apply to a numeric response, and not to family={family.name!r}.")
    if censoring and not family.is_survival:
        raise InputError(f"censoring applies to survival times, and not to family={family.name!r}.")


def _choose_slopes(
    coefficients: str | ArrayLike,
    signs: str,
    feature_count: int | None,
    informative_count: int | None,
    real_features: np.ndarray | None,
) -> np.ndarray:
    """Return the slopes (n_features,), after checking that the arguments agree on the number of features."""
    if isinstance(coefficients, str):
        if feature_count is None:
            feature_count = _DEFAULT_FEATURE_COUNT if real_features is None else real_features.shape[1]
        check_count("n_features", feature_count)
        if informative_count is None:
            informative_count = min(_DEFAULT_INFORMATIVE_COUNT, feature_count)
        slopes = make_slopes(coefficients, signs, feature_count, informative_count)
    else:
        slopes = check_array("coefficients", coefficients, 1).copy()
        if feature_count not in (None, len(slopes)):
            raise InputError(f"coefficients has {len(slopes)} values, but n_features is {feature_count}.")
    if real_features is not None and len(slopes) > real_features.shape[1]:
        raise InputError(f"n_features is {len(slopes)}, but design has only {real_features.shape[1]} columns.")
    return slopes


def _compute_signal_variance(coef: np.ndarray, distribution: FeatureDistribution) -> float:
    """Return the mean over the rows β of `coef` of βᵀΣβ."""
    return sum(map(distribution.compute_signal_variance, coef)) / len(coef)


def _scale_coefficients(coef: np.ndarray, distribution: FeatureDistribution, signal_variance: float) -> np.ndarray:
    if signal_variance == 0:
        return np.zeros_like(coef)
    unscaled_variance = _compute_signal_variance(coef, distribution)
    if unscaled_variance <= np.finfo(float).eps * np.vdot(coef, coef):
        raise InputError("snr cannot be reached, because the coefficients give a constant signal.")
    return coef * np.sqrt(signal_variance / unscaled_variance)
