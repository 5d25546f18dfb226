import numpy as np
import statsmodels.formula.api as smf
from support.paper_studies import COHORT_SETTINGS

from designpriors.studies.jeffreys import cohorts


def test_simulated_cohort_has_configured_coefficients(tmp_path):
    cohorts.simulate_cohort(cohort=tmp_path / "cohort.json", men=20_000, **COHORT_SETTINGS)
    cohort = cohorts.load_cohort(tmp_path / "cohort.json")
    fit = smf.logit("spread ~ gleason + stage + age + log_psa + ppb", cohort.data).fit(disp=False)
    expected_coefficients = [-3, 0.7, 1.4, 0, -0.5, 0, 0.7, 2.4]
    assert (np.abs(fit.params - expected_coefficients) < 4 * fit.bse).all()
    assert "simulated" in cohort.label
