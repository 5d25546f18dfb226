"""The report's section on the comparison of methods: test errors, paired differences and tuning."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from designpriors.plotting.path import draw_cv, draw_path
from designpriors.plotting.style import COLORS, FOREGROUND, MID_GRAY, escape_mathtext
from designpriors.studies.comparison.fit_records import describe_problems
from designpriors.studies.comparison.methods import Method, apply_prior_defaults
from designpriors.studies.comparison.summary import NULL_MODEL_LABEL
from designpriors.studies.user.comparison_results import ComparisonResults
from designpriors.studies.user.effects import repeat_names_by_class
from designpriors.studies.user.formatting import choose_number_format, join_names, truncate_name
from designpriors.studies.user.plan import StudyPlan
from designpriors.studies.user.report_held_out import add_held_out_exhibits
from designpriors.studies.user.report_verdicts import describe_accuracy, describe_recommendation
from designpriors.studies.user.results import FullFit
from designpriors.studies.user.section import ColumnFormats, Question, Section


class _MetricColumn(NamedTuple):
    heading: str
    format_spec: str | None = None
    """None chooses the number of decimals from the size of the values."""


_COPULA_NAMES = {"gauss": "Gauss", "t": "t"}
_MARGINAL_NAMES = {"laplace": "Laplace", "normal": "normal", "elastic_net": "elastic-net"}
_METRIC_DEFINITIONS = {
    "r2": "R² is the fraction of its squared error that a method removes.",
    "explained": "“Explained” is the fraction of its loss that a method removes.",
    "auc": "The AUC is the probability that a success gets a higher probability than a failure.",
    "brier": "The Brier score is the mean squared error of the probabilities.",
    "concordance": "The concordance is the probability that, of two rows, the one whose event is first has the "
    "higher risk.",
}
_TABLE_SIGNIFICANT_DIGITS = 4
_MAX_LABEL_LENGTH = 21
_PANELS_PER_ROW = 2


def describe_comparison(
    section: Section, comparison: ComparisonResults, plan: StudyPlan, *, fold_count: int, has_offset: bool
) -> None:
    """Fill the section on the comparison of methods.

    Parameters
    ----------
    section : Section
        The section to fill.
    comparison : ComparisonResults
        The results.
    plan : StudyPlan
        The study's plan.
    fold_count : int
        The number of tuning folds.
    has_offset : bool
        Whether the study has an offset.
    """
    section.findings[Question.ACCURACY] += describe_accuracy(comparison, plan["response"])
    section.findings[Question.METHOD] += describe_recommendation(comparison)
    section.findings[Question.METHOD] += _describe_group_effects(comparison, plan)
    section.warnings += describe_problems(comparison.problems)
    section.warnings += _describe_unconverged_fits(comparison)
    section.text += _describe_protocol(comparison, plan, fold_count)

    _add_metrics_table(section, comparison)
    add_held_out_exhibits(section, comparison, plan, has_offset)
    _add_differences_figure(section, comparison)
    _add_differences_table(section, comparison)
    _add_tuning_figures(section, comparison)


def _describe_unconverged_fits(comparison: ComparisonResults) -> list[str]:
    labels = list(comparison.metrics.query("unconverged > 0").index)
    labels += [label for label, fit in comparison.full_fits.items() if not fit["converged"] and label not in labels]
    if not labels:
        return []
    return [f"Some fits of {join_names(labels)} did not converge. The tables mark them."]


def _describe_group_effects(comparison: ComparisonResults, plan: StudyPlan) -> list[str]:
    """Return the sentences that say which methods fit the study's group terms, and which ignore them."""
    if not plan["group_terms"]:
        return []
    terms = join_names(plan["group_terms"])
    grouped_labels = [label for label, fit in comparison.full_fits.items() if fit.get("has_group_effects")]
    other_labels = [label for label in comparison.full_fits if label not in grouped_labels]
    sentences = []
    if grouped_labels:
        verb = "fits" if len(grouped_labels) == 1 else "fit"
        sentences.append(f"{join_names(grouped_labels)} {verb} a random intercept for each group of {terms}.")
    if other_labels:
        predicate = (
            "has no group effects, and ignores" if len(other_labels) == 1 else "have no group effects, and ignore"
        )
        sentences.append(f"{join_names(other_labels)} {predicate} {terms}.")
    return sentences


def _describe_protocol(comparison: ComparisonResults, plan: StudyPlan, fold_count: int) -> list[str]:
    """Return the paragraphs on the splits, the tuning and the methods."""
    fitted_methods = [method for method in comparison.methods if method["label"] in comparison.full_fits]
    tuning = f"All tuning is by {fold_count}-fold cross-validation on the training rows alone."
    paragraphs = [" ".join([plan["split_description"], tuning, *describe_copula_priors(fitted_methods)])]
    for label, fit in comparison.full_fits.items():
        if "posterior" in fit and fit["posterior"]["is_nonlinear"]:
            paragraphs.append(
                f"{label} averages over a posterior that has a smooth curve in each predictor, and a Gaussian process "
                "for their interactions, besides the slopes. It has nothing to tune."
            )
        elif "posterior" in fit:
            paragraphs.append(
                f"{label} averages over the posterior under a sum of two copula priors. It has nothing to tune, and it "
                "shrinks every slope without setting any to zero."
            )
    if plan["is_binomial"]:
        paragraph = "These fits use the logit link."
        if plan["success_level"] is None:
            paragraph += " Each trial counts as one observation, and a row's trials stay together."
            if comparison.best_posterior_label is not None and plan["trial_count"] > plan["row_count"]:
                paragraph += " A posterior gives each row an effect of its own, which allows for overdispersion."
        paragraphs.append(paragraph)
    return paragraphs


def describe_copula_priors(methods: list[Method]) -> list[str]:
    """Return a sentence that defines each prior with a Gauss or t copula.

    Variants such as "LGC (paper)" and "LGC (default)" have one sentence on "LGC", if their definitions are equal.
    """
    definitions = {method["label"]: _define_copula_prior(method) for method in methods}
    base_names = {label: label.partition(" (")[0] for label in definitions}
    sentences = []
    for label, definition in definitions.items():
        if definition is None:
            continue
        variants = [other for other in definitions if base_names[other] == base_names[label]]
        are_variants_equal = all(definitions[variant] == definition for variant in variants)
        name = base_names[label] if are_variants_equal else label
        sentences.append(f"{name} is {definition}.")
    return list(dict.fromkeys(sentences))


def _define_copula_prior(method: Method) -> str | None:
    if method.get("copula") not in _COPULA_NAMES:
        return None
    prior = apply_prior_defaults(method)
    return f"a {_COPULA_NAMES[prior['copula']]} copula over {_MARGINAL_NAMES[prior['marginal']]} marginals"


def _add_metrics_table(section: Section, comparison: ComparisonResults) -> None:
    table = comparison.metrics.reset_index()
    family_labels = comparison.family.labels
    metric_columns = {
        "rmse": _MetricColumn("RMSE"),
        "r2": _MetricColumn("R²", ".3f"),
        "auc": _MetricColumn("AUC", ".3f"),
        "concordance": _MetricColumn("Concordance", ".3f"),
        "brier": _MetricColumn("Brier score"),
        "error_rate": _MetricColumn("Misclassified", ".1%"),
        "loss": _MetricColumn(f"Test {family_labels.loss}"),
        "explained": _MetricColumn("Explained", ".1%"),
        "mae": _MetricColumn("Mean absolute error"),
        "coverage": _MetricColumn("Within 90% intervals", ".1%"),
        "nonzeros": _MetricColumn("Features kept", "g"),
    }
    if table["unconverged"].any():
        metric_columns["unconverged"] = _MetricColumn("Fits not converged", "d")
    columns: ColumnFormats = {"Method": "{method}"}
    for metric, column in metric_columns.items():
        if metric in table:
            spec = column.format_spec or choose_number_format(table[metric].median(), _TABLE_SIGNIFICANT_DIGITS)
            columns[column.heading] = f"{{{metric}:{spec}}}"

    notes = []
    if comparison.data.split_count > 1:
        notes.append(f"Means over {comparison.data.split_count} splits; the features kept are a median.")
    definitions = [definition for metric, definition in _METRIC_DEFINITIONS.items() if metric in table]
    notes.append(" ".join([f"“{NULL_MODEL_LABEL}” {family_labels.null_model_description}", *definitions]))
    if len(comparison.full_fits) > 1:
        notes.append("The best of several methods on the same rows looks a little better than it is.")
    section.add_table("test_error", table, columns, title="Test error", notes=notes)


def _add_differences_table(section: Section, comparison: ComparisonResults) -> None:
    spec = choose_number_format(comparison.metrics["loss"].median(), _TABLE_SIGNIFICANT_DIGITS)
    columns: ColumnFormats = {
        "Method": "{method}",
        "Against": "{baseline}",
        "Difference": f"{{mean:{spec}}}",
        "SE": f"{{se:{spec}}}",
        "Lower 95%": f"{{low:{spec}}}",
        "Upper 95%": f"{{high:{spec}}}",
        "Verdict": "{verdict}",
    }
    notes = [
        "A difference below zero favours the method. A tie means that the interval holds zero, not that the two are "
        "equal. The intervals are not adjusted for their number."
    ]
    if comparison.test_units is None:
        notes.append(
            "The splits overlap, so over J of them the SE is sd·√(1/J + test rows/training rows) (Nadeau and Bengio "
            "2003)."
        )
    else:
        notes.append(
            "The SE comes from the test rows of the one split, taken by group or by block of time where the study has "
            "them. It leaves out the chance in the training rows."
        )
    title = f"All pairs of methods, by test {comparison.family.labels.loss}"
    section.add_table("differences", comparison.differences, columns, title=title, notes=notes, collapsed=True)


def _add_differences_figure(section: Section, comparison: ComparisonResults) -> None:
    """Plot each other method's test loss minus the recommended method's, if there are other methods."""
    label = comparison.recommended_label
    differences = comparison.get_differences_from(label).sort_values("mean", kind="stable")
    if differences.empty:
        return
    with section.add_figure(
        "differences",
        title=f"The others against {label}",
        caption=f"Means with 95% intervals. Right of zero, {label} predicts better. An open point is a tie.",
        height=0.8 + 0.25 * len(differences),
        width=3.4,
    ) as figure:
        axes = figure.subplots()
        positions = range(len(differences))
        fill_colors = np.where(differences["verdict"] == "tie", "white", COLORS[1])
        tick_labels = [escape_mathtext(truncate_name(name, _MAX_LABEL_LENGTH)) for name in differences.index]
        axes.axvline(0, color=MID_GRAY, linewidth=0.8, linestyle="-")
        axes.hlines(positions, differences["low"], differences["high"], color=FOREGROUND)
        axes.scatter(differences["mean"], positions, c=fill_colors, edgecolors=FOREGROUND, zorder=3)
        axes.set_yticks(positions, tick_labels)
        axes.set(xlabel=f"Excess in test {comparison.family.labels.loss}", ylim=(len(differences) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=4)


def _add_tuning_figures(section: Section, comparison: ComparisonResults) -> None:
    """Plot the coefficient path and the cross-validation curve of each method that has them."""
    fits = {label: fit for label, fit in comparison.full_fits.items() if "path" in fit}
    if not fits:
        return
    data = comparison.data
    slope_names = [truncate_name(name, _MAX_LABEL_LENGTH) for name in repeat_names_by_class(data, data.names)]
    loss_name = comparison.family.labels.loss.replace("MSE", "mean squared error")

    def draw_path_panel(axes: Axes, fit: FullFit) -> None:
        path = fit["path"]
        draw_path(axes, path["rates"], path["standardized_slopes"], slope_names, path["selected_rate"])
        axes.set_ylabel("Coefficient per SD")

    def draw_validation_panel(axes: Axes, fit: FullFit) -> None:
        curve = fit["validation_curve"]
        draw_cv(axes, curve["rates"], curve["losses"], curve["selected_rate"], loss_name)
        axes.legend().remove()

    _add_panel_figure(
        section,
        fits,
        draw_path_panel,
        stem="paths",
        title="Coefficient paths",
        caption="Each prior's coefficients on all rows as its rate varies. The dotted line is the chosen rate.",
    )
    _add_panel_figure(
        section,
        fits,
        draw_validation_panel,
        stem="cross_validation",
        title="Cross-validation",
        caption="Each prior's mean loss over the folds of all rows, ± 1 SE. The point is the lowest.",
    )


def _add_panel_figure(
    section: Section,
    fits: dict[str, FullFit],
    draw_panel: Callable[[Axes, FullFit], None],
    *,
    stem: str,
    title: str,
    caption: str,
) -> None:
    """Add a collapsed figure in which `draw_panel` draws one panel for each of `fits`, titled with its label."""
    row_count = math.ceil(len(fits) / _PANELS_PER_ROW)
    column_count = min(_PANELS_PER_ROW, len(fits))
    with section.add_figure(stem, title=title, caption=caption, height=2.3 * row_count, collapsed=True) as figure:
        for panel_number, (label, fit) in enumerate(fits.items(), start=1):
            axes = figure.add_subplot(row_count, column_count, panel_number, title=escape_mathtext(label))
            draw_panel(axes, fit)
            # The minor ticks of a log axis are illegible at this size, and dominate the time to draw it.
            axes.minorticks_off()
