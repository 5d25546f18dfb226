"""The title, the definition and the best value of each metric."""

from typing import NamedTuple

from designpriors.families import ResponseType, get_family
from designpriors.studies.simulations.settings import Best, Simulation


class MetricLabel(NamedTuple):
    """How tables and figures present a metric. `best` is None if no value is better in itself."""

    title: str
    definition: str
    best: Best | None


_MODEL_ERROR_TARGETS = {
    ResponseType.NUMERIC: "the predicted and the true mean",
    ResponseType.BINARY: "the predicted and the true probability",
    ResponseType.MULTICLASS: "the predicted and the true probabilities, summed over the classes",
    ResponseType.SURVIVAL: "the predicted and the true log relative hazard, each centred",
}
_SELECTION_RULE = (
    "A feature is selected if its slope is not 0 or, for a method with intervals, if its interval excludes 0."
)


def get_metric_label(study: Simulation, metric: str) -> MetricLabel:
    """Return the label of a built-in metric or of one of the study's own."""
    if metric in study["metrics"]:
        entry = study["metrics"][metric]
        return MetricLabel(metric, f"The value of {entry['function']}.", entry["best"])
    family = get_family(study["family"])
    level = f"{100 * study['level']:g}%"
    labels = {
        "test_error": MetricLabel("Test error", f"The {family.labels.loss} on the test rows.", "lowest"),
        "model_error": MetricLabel(
            "Model error",
            f"The test rows' mean squared difference between {_MODEL_ERROR_TARGETS[family.response_type]}.",
            "lowest",
        ),
        "coefficient_error": MetricLabel("Coefficient error", "The sum of the slopes' squared errors.", "lowest"),
        "true_positive_rate": MetricLabel(
            "True positive rate",
            f"The fraction of the informative features that is selected. {_SELECTION_RULE}",
            "highest",
        ),
        "false_discovery_rate": MetricLabel(
            "False discovery rate",
            f"The fraction of the selected features whose true slope is 0, or 0 if none is selected. {_SELECTION_RULE}",
            "lowest",
        ),
        "coverage": MetricLabel(
            "Coverage", f"The fraction of the slopes' {level} intervals that contain the true slope.", "nominal"
        ),
        "coverage_nonzero": MetricLabel(
            "Coverage of non-zero slopes",
            f"The fraction of the non-zero true slopes that their {level} intervals contain.",
            "nominal",
        ),
        "interval_width": MetricLabel("Interval width", f"The mean width of the slopes' {level} intervals.", None),
        "prediction_coverage": MetricLabel(
            "Prediction coverage",
            f"The fraction of the test rows within their {level} prediction intervals.",
            "nominal",
        ),
        "fit_seconds": MetricLabel("Seconds per fit", "The CPU time of tuning and fitting.", "lowest"),
        "failure_rate": MetricLabel(
            "Failure rate", "The fraction of the fits that raised an exception or gave invalid predictions.", None
        ),
    }
    return labels[metric]
