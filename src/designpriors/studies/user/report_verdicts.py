"""The sentences of the findings that say how well the response can be predicted, and which method to use."""

import numpy as np

from designpriors.studies.comparison.paired import compute_split_overlap, summarize_differences
from designpriors.studies.comparison.summary import NULL_MODEL_LABEL
from designpriors.studies.user.comparison_results import POSTERIOR_LOSS_TOLERANCE, ComparisonResults
from designpriors.studies.user.formatting import choose_number_format, join_names, replace_minus_signs

# The variance-to-mean ratio from which counts are reported as overdispersed.
_MIN_REPORTED_DISPERSION = 1.5
# The fraction of the null model's loss that a method must remove for an inconclusive gain to be reported as possible.
_MIN_INCONCLUSIVE_GAIN = 0.1
# Bounds the half-width of a loss's interval on the log scale, so that its exponential does not overflow.
_MAX_LOG_MARGIN = 50

_METRIC_NAMES = {"auc": "AUC", "concordance": "concordance"}
_METRIC_FORMATS = {"auc": ".3f", "concordance": ".3f", "error_rate": ".1%"}
# How the recommended method relates to another, by the verdict on that other method.
_RELATIONS = {"worse": "predicts clearly better than", "tie": "ties with", "better": "predicts worse than"}


def describe_accuracy(comparison: ComparisonResults, response_name: str) -> list[str]:
    """Return the sentences that compare the recommended method's test metrics with the null model's."""
    label = comparison.recommended_label
    evidence = [*_describe_metrics(comparison, label), _describe_gain(comparison, label)]
    verdict = _describe_verdict(comparison, response_name)
    sentences = [*evidence, verdict] if _has_possible_gain(comparison) else [verdict, *evidence]
    return [*sentences, *_describe_loss_disagreement(comparison, label), *_describe_overdispersion(comparison)]


def _has_possible_gain(comparison: ComparisonResults) -> bool:
    """Return whether a method clearly improves on the null model, or the recommended one has a much lower loss."""
    if comparison.predictive_labels:
        return True
    losses = comparison.metrics["loss"]
    return losses[comparison.recommended_label] < (1 - _MIN_INCONCLUSIVE_GAIN) * losses[NULL_MODEL_LABEL]


def _describe_verdict(comparison: ComparisonResults, response_name: str) -> str:
    """Say which methods are clearly better than the null model."""
    null_model = f"{comparison.family.labels.null_model} alone"
    labels = comparison.predictive_labels
    if not _has_possible_gain(comparison):
        return (
            f"These data do not show that {response_name} can be predicted: no method is clearly better than "
            f"{null_model}."
        )
    if not labels:
        return f"Yet the gain over {null_model} may be chance: its 95% interval holds zero."
    if len(labels) == len(comparison.full_fits):
        subject = "Every method" if len(labels) > 1 else labels[0]
        return f"{subject} predicts clearly better than {null_model}."
    verb = "predicts" if len(labels) == 1 else "predict"
    return f"Only {join_names(labels)} {verb} clearly better than {null_model}."


def _describe_metrics(comparison: ComparisonResults, label: str) -> list[str]:
    """State the method's test metrics beside the null model's. Which metrics exist depends on the family."""
    available_metrics = comparison.metrics.columns
    headline_metric = comparison.headline_metric
    loss_name = comparison.family.labels.loss
    opening = f"On held-out rows, {label}"

    def format_headline(metric: str) -> str:
        return _format_metric(comparison, label, metric, is_headline=True)

    def format_secondary(metric: str) -> str:
        return _format_metric(comparison, label, metric, is_headline=False)

    if "rmse" in available_metrics:
        return [
            f"{opening} has an RMSE of {format_headline('rmse')}.",
            f"Its R² is {_format_r_squared(comparison.metrics['r2'][label])}.",
        ]
    if "mae" in available_metrics:
        return [
            f"{opening} has a mean {loss_name} of {format_headline('loss')}.",
            f"Its mean absolute error is {format_secondary('mae')}.",
        ]

    predicates = {
        "loss": f"has a {loss_name} of",
        "auc": "has an AUC of",
        "concordance": "has a concordance of",
        "error_rate": "misclassifies",
    }
    headline = f"{opening} {predicates[headline_metric]} {format_headline(headline_metric)}."
    if "concordance" in available_metrics:
        return [headline]
    brier_clause = f"Its Brier score is {format_secondary('brier')}"
    if headline_metric == "error_rate":
        return [headline, f"{brier_clause}."]
    return [headline, f"{brier_clause}, and it misclassifies {format_secondary('error_rate')}."]


def _format_metric(comparison: ComparisonResults, label: str, metric: str, *, is_headline: bool) -> str:
    """Format the method's value of `metric` and the null model's. The headline metric also has its interval."""
    value = comparison.metrics[metric][label]
    null_value = comparison.metrics[metric][NULL_MODEL_LABEL]
    spec = _METRIC_FORMATS.get(metric) or choose_number_format(value, 3)
    if not is_headline:
        return f"{value:{spec}}, against {null_value:{spec}}"
    limits = _compute_metric_limits(comparison, label, metric)
    interval = "" if limits is None else f" (95% interval {limits[0]:{spec}} to {limits[1]:{spec}})"
    return f"{value:{spec}}{interval}, against {null_value:{spec}} with no predictors"


def _format_r_squared(r_squared: float) -> str:
    text = format(r_squared, ".3f" if r_squared > 0.9 else ".2f")
    return "above 0.999" if text == "1.000" else replace_minus_signs(text)


def _compute_metric_limits(comparison: ComparisonResults, label: str, metric: str) -> np.ndarray | None:
    """Return the 95% limits of a metric's mean over the splits, or None if the splits all agree, as on an AUC of 1."""
    records = comparison.get_split_records(label)
    values = records["loss" if metric == "rmse" else metric].dropna().to_numpy(float)
    if len(np.unique(values)) < 2:
        return None
    estimate = summarize_differences(values, compute_split_overlap(records))
    if metric not in ("rmse", "loss"):
        return np.clip([estimate.low, estimate.high], 0, 1)
    # A loss is positive and skewed, so its interval is symmetric on the log scale (by the delta method).
    log_margin = min(estimate.high / estimate.mean - 1, _MAX_LOG_MARGIN)
    loss_limits = estimate.mean * np.exp([-log_margin, log_margin])
    return np.sqrt(loss_limits) if metric == "rmse" else loss_limits


def _describe_gain(comparison: ComparisonResults, label: str) -> str:
    """State the paired difference from the null model, on which the verdict rests."""
    metric = comparison.headline_metric
    gain = comparison.compute_gain(label, metric)
    values = np.array([gain.mean, gain.low, gain.high])
    if metric == "loss":
        null_loss = comparison.metrics["loss"][NULL_MODEL_LABEL]
        # No method can remove more than all of the loss.
        fractions = np.minimum(values / (null_loss or 1), 1)
        change = f"The test {comparison.family.labels.loss} falls by"
        texts = [f"{fraction:.1%}" for fraction in fractions]
    elif metric == "error_rate":
        change = "The percentage misclassified falls by"
        texts = [f"{100 * value:.1f}" for value in values]
    else:
        change = f"The {_METRIC_NAMES[metric]} rises by"
        texts = [f"{value:.3f}" for value in values]
    mean, low, high = map(replace_minus_signs, texts)
    return f"{change} {mean} (95% interval of the paired difference {low} to {high})."


def _describe_loss_disagreement(comparison: ComparisonResults, label: str) -> list[str]:
    """Return a sentence if the test loss, which the tables compare, gives another verdict than the headline metric."""
    is_clear_by_loss = comparison.compute_gain(label, "loss").low > 0
    is_clear_by_headline = label in comparison.predictive_labels
    if is_clear_by_loss == is_clear_by_headline:
        return []
    verdict = "clear" if is_clear_by_loss else "not clear"
    loss_name = comparison.family.labels.loss
    return [f"By the test {loss_name}, which also judges the size of the risks, its gain is {verdict}."]


def _describe_overdispersion(comparison: ComparisonResults) -> list[str]:
    """Return a warning if counts are overdispersed under every method. A poor fit alone also inflates the estimate."""
    if "dispersion" not in comparison.metrics:
        return []
    dispersion = comparison.metrics["dispersion"].min()
    if dispersion < _MIN_REPORTED_DISPERSION:
        return []
    return [
        f"The counts are overdispersed: about the best predictions, their variance is {dispersion:,.1f} times their "
        "mean, where a Poisson distribution has 1. The predicted means and the comparison still hold, but Poisson "
        "probabilities "
        "or intervals made from them would be too narrow."
    ]


def describe_recommendation(comparison: ComparisonResults) -> list[str]:
    """Return the sentences that recommend a method, and compare it with the others."""
    label = comparison.recommended_label
    if len(comparison.full_fits) == 1:
        return [f"{label} is the only method compared."]
    if not _has_possible_gain(comparison):
        return [f"None can be recommended. If you must predict, take {label}, and expect little of it."]

    loss_name = f"test {comparison.family.labels.loss}"
    losses = comparison.metrics["loss"].drop(NULL_MODEL_LABEL)
    pairwise_verdicts = _describe_pairwise_verdicts(comparison, label)
    if losses[label] == losses.min():
        return [f"Use {label}, which has the lowest {loss_name}.", pairwise_verdicts]
    # Only a posterior ranks first without the lowest loss.
    spec = choose_number_format(losses.min(), 3)
    return [
        f"Use {label}, which needs no tuning and says how sure it is.",
        pairwise_verdicts,
        f"Its {loss_name} is within {POSTERIOR_LOSS_TOLERANCE:.0%} of the lowest ({losses[label]:{spec}}, against "
        f"{losses.min():{spec}} for {losses.idxmin()}).",
    ]


def _describe_pairwise_verdicts(comparison: ComparisonResults, label: str) -> str:
    verdicts = comparison.get_differences_from(label)["verdict"]
    if (verdicts == "tie").all():
        return f"The methods tie: these data do not show any to be better or worse than {label}."
    clauses = []
    for verdict, relation in _RELATIONS.items():
        other_labels = verdicts.index[verdicts == verdict]
        if len(other_labels):
            clauses.append(f"{relation} {join_names(other_labels)}")
    return f"It {'; it '.join(clauses)}."
