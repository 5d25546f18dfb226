"""Studies of counts, classes and survival times from the file to the report, and the report's predict command."""

import shlex

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import LogisticRegression
from support.comparison_data import LGC
from support.user_studies import OUTCOME_ROW_COUNT, make_outcome_table, run_study, write_outcome_study

from designpriors.studies.user.report import build_predict_command, describe_saved_models

TABLE = make_outcome_table()
MODEL_INDEX = {
    "default": "Lasso",
    "files": {"Lasso": "a", "LGC (default)": "b"},
    "unsaved": {"PLS": "It is not supported."},
}


@pytest.mark.slow
@pytest.mark.parametrize(("response", "is_overdispersed"), [("visits", False), ("claims", True)])
def test_count_study_uses_offset_and_reports_overdispersion(tmp_path, response, is_overdispersed):
    methods = [LGC, {"label": "GLM", "estimator": "sklearn.linear_model.PoissonRegressor"}]
    study = write_outcome_study(tmp_path, f"{response} ~ x + z", family="poisson", offset="log_years")
    report = run_study(tmp_path, study, methods)
    assert ("overdispersed" in report.findings) == is_overdispersed
    assert "GLM is skipped, since it takes no offset." in report.findings
    glm = sm.GLM(TABLE[response], sm.add_constant(TABLE[["x", "z"]]), sm.families.Poisson(), offset=TABLE["log_years"])
    expected = glm.fit(scale="X2")
    assert (np.abs(report.coefficients["LGC"].to_numpy() - expected.params) < 2 * expected.bse).all()


def test_multiclass_study_reports_coefficients_of_every_class(tmp_path):
    logistic = {
        "label": "Logistic",
        "estimator": "sklearn.linear_model.LogisticRegression",
        "params": {"C": 1e6},
        "standardize": True,
    }
    report = run_study(tmp_path, write_outcome_study(tmp_path, "kind ~ x + z"), [LGC, logistic])
    assert "Every method predicts clearly better than the fractions of the classes alone." in report.findings
    assert report.metrics.loc["LGC", "error_rate"] < 0.5
    reference = LogisticRegression(alpha=1e-6).fit(TABLE[["x", "z"]], TABLE["kind"])
    expected = [reference.intercept_[2], reference.coef_[0, 0], reference.coef_[1, 1]]
    coefficients = report.coefficients.loc[["Intercept (top)", "x (low)", "z (mid)"], "Logistic"]
    assert coefficients.tolist() == pytest.approx(expected, abs=0.01)


def test_survival_study_reports_concordance_and_log_hazard_ratios(tmp_path):
    columns = {"test": np.arange(OUTCOME_ROW_COUNT) % 3 == 0}
    report = run_study(
        tmp_path, write_outcome_study(tmp_path, "Surv(days, status == 2) ~ x + z", columns, split="test")
    )
    is_event = TABLE["status"] == 2
    assert f"{is_event.sum()} events" in report.findings
    assert "LGC predicts clearly better than the baseline hazard alone." in report.findings
    assert report.metrics.loc["LGC", "concordance"] > 0.65
    expected = sm.PHReg(TABLE["days"], TABLE[["x", "z"]], is_event, ties="efron").fit().params
    assert report.coefficients["LGC"].to_dict() == pytest.approx(dict(zip("xz", expected, strict=True)), abs=0.15)


def test_findings_start_with_family_suggestion(tmp_path):
    report = run_study(tmp_path, write_outcome_study(tmp_path, "status ~ x"))
    assert report.findings.startswith("status holds only 3 whole values")


def test_predict_command_is_quoted_for_shell():
    command = build_predict_command(MODEL_INDEX, "-my $results")
    assert shlex.split(command)[:3] == ["designpriors", "predict", "./-my $results"]
    assert "'./-my $results'" in command


def test_predict_command_is_none_without_saved_model():
    assert build_predict_command(MODEL_INDEX | {"default": None}, ".") is None


def test_saved_and_unsaved_models_are_described():
    paragraphs = describe_saved_models(MODEL_INDEX, recommended_label="PLS")
    assert "Not saved: PLS. It is not supported." in paragraphs
    assert "uses Lasso, the best of the saved models" in paragraphs[-1]
    assert "'LGC (default)'" in paragraphs[-1]
