"""Settings and assertions that the tests of the two papers' studies have in common."""

import pytest

from designpriors.studies.claims import NOT_REPRODUCED, REPRODUCED, UNCHECKED
from support.workflow_runner import load_smoke_config

SMOKE_CONFIG = load_smoke_config()
SCENARIOS = SMOKE_CONFIG["copula"]["simulation"]["scenarios"]
LGC_METHOD = {"label": "LGC", "copula": "gauss"}
LEAST_SQUARES_METHOD = {"label": "OLS", "estimator": "sklearn.linear_model.LinearRegression"}

COHORT_SETTINGS = {
    "seed": 1,
    "covariates": {
        "age": {"mean": 62, "sd": 7},
        "log_psa": {"mean": 2, "sd": 0.6},
        "ppb": {"a": 2, "b": 3},
        "gleason": [5, 3, 2],
        "stage": [5, 3, 2],
    },
    "coefficients": {
        "intercept": -3.0,
        "age": 0.0,
        "log_psa": 0.7,
        "ppb": 2.4,
        "gleason": [0.7, 1.4],
        "stage": [0.0, -0.5],
    },
}
MODEL_FIT_SETTINGS = {"cohort": "simulated", "seed": 1, "target_se": 0.2, "paper": {"draws": 500}}
CONSTANTS_SETTINGS = {
    "seed": 1,
    "successes": [19, 52],
    "rows": [32, 68],
    "settings": [{"df": df, "prior_kappa": 1, "posterior_kappa": 2} for df in (1, 3.37, 7)],
    "draws": 10_000,
}

parametrize_agreement = pytest.mark.parametrize(
    ("agrees_with_paper", "expected_verdict"), [(True, REPRODUCED), (False, NOT_REPRODUCED)]
)


def assert_all_rules_give_verdict(claims, expected_verdict):
    """Assert that most claims have a rule, that those have `expected_verdict`, and that the others are unchecked."""
    testable_claims = [claim for claim in claims if not claim.rule.startswith(("None:", "It needs the paper's"))]
    assert len(testable_claims) > len(claims) / 2
    assert [claim for claim in testable_claims if claim.verdict != expected_verdict] == []
    assert {claim.verdict for claim in claims if claim not in testable_claims} == {UNCHECKED}


def assert_records_are_suffix(batch_path, full_path):
    """Assert that the records in `batch_path`, without their header, are the last records in `full_path`."""
    _, batch_rows = batch_path.read_text().split("\n", 1)
    assert full_path.read_text().endswith(batch_rows)
