"""The terms of a simulated linear predictor: slopes, smooth effects and interactions."""

import numpy as np

from designpriors._utils.validation import check_choice, check_count
from designpriors.errors import InputError

COEFFICIENT_PATTERNS = ("sparse", "grouped", "dense")
SIGN_PATTERNS = ("equal", "mixed")

# cos(1.5 x) has about one and a half periods over the range of a standard normal.
_SMOOTH_EFFECT_FREQUENCY = 1.5


def make_slopes(pattern: str, signs: str, feature_count: int, informative_count: int) -> np.ndarray:
    """Return slopes (feature_count,) of 0 and ±1, as the arguments of `make_regression_data` describe."""
    check_choice("coefficients", pattern, COEFFICIENT_PATTERNS)
    check_choice("signs", signs, SIGN_PATTERNS)
    informative_count = feature_count if pattern == "dense" else check_count("n_informative", informative_count, 0)
    if informative_count > feature_count:
        raise InputError(f"n_informative must be at most n_features, {feature_count}; got {informative_count}.")
    ranks = np.arange(informative_count)
    indices = ranks * feature_count // max(informative_count, 1) if pattern == "sparse" else ranks
    slopes = np.zeros(feature_count)
    slopes[indices] = 1.0 if signs == "equal" else (-1.0) ** ranks
    return slopes


def assign_slopes_to_classes(slopes: np.ndarray, class_count: int) -> np.ndarray:
    """Let the informative features favour the classes in turn. Each column of the result sums to 0."""
    favored_classes = (np.cumsum(slopes != 0) - 1) % class_count
    return slopes * ((np.arange(class_count)[:, None] == favored_classes) - 1 / class_count)


def compute_nonlinear_terms(
    X: np.ndarray, coef: np.ndarray, smooth_variance: float, pair_variance: float
) -> np.ndarray:
    """Return the sum (n_rows, n_outputs) of smooth effects of the informative features and of products of pairs.

    Both parts are even functions of X. So under a normal distribution they are uncorrelated with every feature, and
    `coef` (n_outputs, n_features) remains the best linear approximation. On these rows each part has mean 0 and the
    given variance, and the two are uncorrelated.
    """
    is_informative = coef.any(axis=0)
    features = X[:, is_informative]
    weights = coef[:, is_informative].T
    terms = np.zeros((len(X), len(coef)))
    if smooth_variance:
        terms += _scale_to_variance(np.cos(_SMOOTH_EFFECT_FREQUENCY * features) @ weights, smooth_variance)
    if pair_variance:
        if len(weights) < 2:
            raise InputError(f"interaction requires at least 2 informative features; got {len(weights)}.")
        products = (features[:, :-1] * features[:, 1:]) @ weights[:-1]
        if terms.any():
            products -= terms * np.vdot(products, terms) / np.vdot(terms, terms)
        terms += _scale_to_variance(products, pair_variance)
    return terms


def _scale_to_variance(values: np.ndarray, variance: float) -> np.ndarray:
    """Centre each column of `values`, and scale all of them so that their mean variance is `variance`."""
    centered = values - values.mean(axis=0)
    return centered * np.sqrt(variance / np.mean(centered**2)) if centered.any() else centered
