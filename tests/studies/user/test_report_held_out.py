"""The calibration of held-out probabilities."""

import numpy as np
from statsmodels.stats.proportion import proportion_confint

from designpriors.studies.user.report_held_out import compute_calibration_bins


def test_calibration_bins_keep_ties_together_and_have_wilson_limits():
    probabilities = np.repeat([0.2, 0.7], [150, 50])
    is_event = np.r_[np.arange(150) < 30, np.arange(50) < 10]
    expected = [
        [0.2, 0.2, *proportion_confint(30, 150, method="wilson")],
        [0.7, 0.2, *proportion_confint(10, 50, method="wilson")],
    ]
    np.testing.assert_allclose(compute_calibration_bins(is_event, probabilities), expected)
