"""A test of whether counts of successes vary more than the binomial distribution allows."""

import numpy as np
from scipy import special

from designpriors.families.links import get_link
from designpriors.formulas.design import Design

_SIGNIFICANCE_LEVEL = 0.01
_MIN_DISPERSION = 1.2  # Below this, standard errors are understated by less than 10%.
_MIN_PROBABILITY = 1e-12
_MAX_VARIANCE_RATIO = 10  # This limits the influence of a row with an extreme probability.


def describe_overdispersion(design: Design, link: str, coefficients: np.ndarray) -> list[str]:
    """Test for overdispersion by Pearson's χ² statistic.

    Rows with one trial are excluded, since their mean determines their variance. The statistic is referred to the
    scaled χ² distribution that has its mean and variance, which keeps the test's level when expected counts are small.

    Parameters
    ----------
    design : Design
        The data.
    link : str
        The name of the link.
    coefficients : ndarray of shape (n_columns,)
        The fitted coefficients.

    Returns
    -------
    list of str
        One note if the overdispersion is both large and significant, and otherwise none.
    """
    is_grouped = design.trials > 1
    degrees_of_freedom = is_grouped.sum() * (1 - len(coefficients) / len(is_grouped))
    if degrees_of_freedom < 1:
        return []
    trials = design.trials[is_grouped]
    eta = design.X[is_grouped] @ coefficients + design.offset[is_grouped]
    probabilities = get_link(link).cdf(eta).clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY)
    trial_variances = probabilities * (1 - probabilities)
    statistic = np.sum((design.y[is_grouped] - trials * probabilities) ** 2 / (trials * trial_variances))
    dispersion = statistic / degrees_of_freedom

    # The variance of each squared Pearson residual, divided by 2, which is that of a χ² variable.
    variance_ratios = 1 + (1 - 6 * trial_variances) / (2 * trials * trial_variances)
    scale = max(float(np.mean(np.minimum(variance_ratios, _MAX_VARIANCE_RATIO))), 1.0)
    p_value = special.chdtrc(degrees_of_freedom / scale, statistic / scale)
    if dispersion < _MIN_DISPERSION or p_value > _SIGNIFICANCE_LEVEL:
        return []
    return [
        f"The trials are overdispersed: Pearson's χ² is {dispersion:,.1f} times its {degrees_of_freedom:,.0f} degrees "
        "of freedom. The binomial model's p-values, intervals and model probabilities do not hold. Its standard errors "
        f"are too small by a factor of about {np.sqrt(dispersion):,.1f}."
    ]
