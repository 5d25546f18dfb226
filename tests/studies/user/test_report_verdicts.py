"""The findings on accuracy and on the recommended method, from constructed metrics."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support.comparison_data import make_comparison_results, make_linear_dataset

from designpriors.studies.comparison.summary import NULL_MODEL_LABEL
from designpriors.studies.user.report_verdicts import describe_accuracy, describe_recommendation

SPLIT_COUNT = 8
DATA = make_linear_dataset(row_count=40, feature_count=1, split_count=SPLIT_COUNT)
ALTERNATING_SIGNS = np.array([1, -1] * (SPLIT_COUNT // 2))


@pytest.mark.parametrize(
    ("excess_losses", "expected_accuracy", "expected_recommendation"),
    [
        ((0, 0.1, 0.4, 9), "Every method", "Use Lasso, which has the lowest test MSE. The methods tie"),
        ((0, 0.1, 0.2, 0), "These data do not show that y can be predicted", "None can be recommended."),
        ((0, 0.1, 0.2, 1.5), "the gain over the training mean alone may be chance", "Use Posterior, which needs"),
        ((0, 0.1, 0.2, 9), "Every method", "Use Posterior, which needs no tuning and says how sure it is. The methods"),
        ((0, 5, 4, 9), "Every method", "Use Lasso, which has the lowest test MSE. It predicts clearly better than"),
        ((1, 5, 0, 9), "Every method", "It predicts clearly better than Ridge; it ties with Lasso."),
        ((0, 1, 5, 5), "Only Lasso and Ridge predict clearly", "better than Posterior; it ties with Ridge."),
    ],
)
def test_findings_follow_paired_intervals(excess_losses, expected_accuracy, expected_recommendation):
    labels = ["Lasso", "Ridge", "Posterior", NULL_MODEL_LABEL]
    # The methods' noise vectors are orthogonal, and give every difference a 95% interval of about ± 1.7.
    noise = 1.75 * (np.eye(SPLIT_COUNT)[:4] - np.eye(SPLIT_COUNT)[4:])
    metrics = {label: {"loss": 10 + excess_losses[index] + noise[index]} for index, label in enumerate(labels)}
    comparison = make_comparison_results(DATA, metrics, test_row_count=5)
    assert expected_accuracy in " ".join(describe_accuracy(comparison, "y"))
    assert expected_recommendation in " ".join(describe_recommendation(comparison))


@pytest.mark.parametrize(
    ("posterior_loss", "options", "expected_label"),
    [
        (1.02, {}, "Posterior"),
        (1.05, {}, "Ridge"),
        (1.02, {"unconverged_split": "Posterior"}, "Ridge"),
        (1.02, {"unconverged_fit": "Posterior"}, "Ridge"),
    ],
)
def test_posterior_is_recommended_only_if_converged_and_within_tolerance(posterior_loss, options, expected_label):
    metrics = {
        # The noise is so large that the two methods tie.
        "Posterior": {"loss": posterior_loss + 0.5 * ALTERNATING_SIGNS},
        "Ridge": {"loss": np.ones(SPLIT_COUNT)},
        NULL_MODEL_LABEL: {"loss": np.full(SPLIT_COUNT, 9.0)},
    }
    comparison = make_comparison_results(DATA, metrics, **options)
    assert describe_recommendation(comparison)[0].startswith(f"Use {expected_label},")


@pytest.mark.parametrize(("family", "metric"), [("cox", "concordance"), ("binomial", "auc")])
@pytest.mark.parametrize(
    ("metric_noise", "loss_noise", "is_metric_clear", "loss_verdict"),
    [(0.02, 0.2, True, "not clear"), (0.2, 0.001, False, "clear")],
)
def test_verdict_follows_headline_metric_when_loss_disagrees(
    family, metric, metric_noise, loss_noise, is_metric_clear, loss_verdict
):
    other_metrics = {"brier": 0.2, "error_rate": 0.3}
    metrics = {
        "Lasso": {
            metric: 0.63 + metric_noise * ALTERNATING_SIGNS,
            "loss": 0.95 + loss_noise * ALTERNATING_SIGNS,
            **other_metrics,
        },
        NULL_MODEL_LABEL: {metric: np.full(SPLIT_COUNT, 0.5), "loss": 1.0, **other_metrics},
    }
    text = " ".join(describe_accuracy(make_comparison_results(replace(DATA, family=family), metrics), "y"))
    lower_limit = float(re.search(r"of 0.630 \(95% interval ([\d.]+)", text)[1])
    assert (lower_limit > 0.5) == is_metric_clear
    assert ("Lasso predicts clearly better" in text) == is_metric_clear
    assert ("do not show" not in text) == is_metric_clear
    assert f"its gain is {loss_verdict}" in text
