"""The report's section on which predictors matter, according to the fits to all rows."""

from functools import partial

import numpy as np
import pandas as pd

from designpriors.families import Family
from designpriors.formulas.design import Design
from designpriors.plotting.coefficients import MAX_PLOTTED_COEFFICIENTS, draw_coefficients
from designpriors.plotting.style import COLORS, FOREGROUND, escape_mathtext
from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.jackknife import MIN_JACKKNIFE_SPLITS
from designpriors.studies.user.comparison_results import ComparisonResults
from designpriors.studies.user.effects import Effects, repeat_names_by_class, reshape_coefficients, summarize_effects
from designpriors.studies.user.formatting import (
    MAX_NAMED_PREDICTORS,
    choose_number_format,
    format_count,
    join_names,
    replace_minus_signs,
    truncate_name,
)
from designpriors.studies.user.plan import StudyDesigns
from designpriors.studies.user.results import FullFit, SlopeSummary
from designpriors.studies.user.section import ColumnFormats, Question, Section, TableRow

MAX_COLLAPSED_TABLE_ROWS = 40
_MAX_VISIBLE_TABLE_ROWS = 15
_MAX_NAMED_CLUSTERS = 3
_MAX_LABEL_LENGTH = 25
# From this many non-zero terms, one 95% interval is expected to exclude zero even if no term has an effect.
_MIN_TERMS_FOR_MULTIPLICITY_NOTE = 20


def describe_predictors(section: Section, comparison: ComparisonResults, designs: StudyDesigns) -> None:
    """Fill the section with the effects of one linear method, and the coefficients of all linear methods."""
    linear_fits = {label: fit for label, fit in comparison.full_fits.items() if "coefficients" in fit}
    if not linear_fits:
        if comparison.best_posterior_label is None:
            section.findings[Question.PREDICTORS].append("No method that was compared has coefficients to show.")
        return
    # A converged posterior has its own intervals, so it is used even if another method predicts better.
    posterior_labels = [label for label, fit in linear_fits.items() if "slope_summary" in fit and fit["converged"]]
    label = min(posterior_labels or linear_fits, key=comparison.ranking.index)

    design = designs.design
    effects = summarize_effects(comparison, design, designs.contrast_design, label)
    scale_description = comparison.family.labels.coefficient_scale.format(response=design.response)
    if comparison.best_posterior_label not in (None, label):
        section.findings[Question.PREDICTORS].append(f"The slopes of {label} test for straight-line effects only.")
    section.findings[Question.PREDICTORS] += _describe_findings(comparison, label, effects)
    section.text += _describe_estimation(label, linear_fits[label], effects, scale_description)

    has_multi_effect_terms = len(effects.features) > len(effects.terms)
    if has_multi_effect_terms:
        _add_terms_table(section, effects)
        _add_terms_figure(section, effects.terms)
    _add_features_figure(section, effects, design)
    _add_contrasts_table(section, effects, comparison.family, collapsed=has_multi_effect_terms)
    _add_coefficients_table(section, comparison.data, design, linear_fits, effects, scale_description)


def _describe_estimation(label: str, fit: FullFit, effects: Effects, scale_description: str) -> list[str]:
    """Return the paragraphs on where the effects and their intervals come from."""
    if "slope_summary" in fit:
        interval_source = "The intervals are the posterior's."
    elif effects.has_intervals:
        interval_source = (
            "The intervals show how the shrunken slopes vary from split to split, scaled to new data by the delete-d "
            "jackknife. They are approximate, and leave out the bias of shrinking."
        )
    else:
        interval_source = f"Intervals would need {MIN_JACKKNIFE_SPLITS} or more random splits."
    paragraphs = [
        f"From {label}, fitted to all rows. Slopes are {scale_description}. {interval_source} A slope is an "
        "association given the other predictors, not a cause, and correlated predictors can stand in for each other."
    ]
    if "slope_summary" in fit and fit["slope_summary"]["has_imprecise_slopes"]:
        paragraphs.append("The sampler settled the predictions better than some slopes, whose intervals are rough.")
    return paragraphs


def _describe_findings(comparison: ComparisonResults, label: str, effects: Effects) -> list[str]:
    """Return the sentences that name the terms with a clear effect, or else the largest terms."""
    nonzero_terms = effects.terms[effects.terms["spread"] > 0]
    if nonzero_terms.empty:
        return [f"{label} sets every slope to zero."]
    clear_terms = nonzero_terms[nonzero_terms["clear"]]
    posterior = comparison.full_fits[label].get("slope_summary")
    is_predictive = label in comparison.predictive_labels

    noun = "slope" if len(effects.contrasts) == len(effects.terms) else "term"
    all_terms = format_count(len(effects.terms), noun)
    largest_terms = f"Largest per SD: {_join_terms(nonzero_terms[:MAX_NAMED_PREDICTORS])}."
    if posterior is None:
        interval = f"In {label}, the approximate 95% interval"
    else:
        interval = "Under the copula prior, the 95% posterior interval"

    if not effects.has_intervals:
        sentences = [
            f"{label} keeps {len(nonzero_terms):,} of {all_terms}.",
            largest_terms,
            "There are too few splits to say how surely.",
        ]
    elif clear_terms.empty:
        sentences = [f"No single one is sure. {interval} leaves out zero for no {noun}."]
        if not is_predictive:
            return sentences
        sentences.append(largest_terms)
    else:
        sentences = [f"{interval} leaves out zero for {len(clear_terms):,} of {all_terms}: {_join_terms(clear_terms)}."]
        if posterior is None and len(nonzero_terms) >= _MIN_TERMS_FOR_MULTIPLICITY_NOTE:
            sentences.append(f"With {format_count(len(nonzero_terms), noun)} kept, some may do so by chance.")

    if not is_predictive:
        sentences.append(f"{label} is not clearly better than no predictors, so take these as leads at most.")
    elif posterior is not None:
        sentences += _describe_clusters(posterior, effects, clear_terms)
    return sentences


def _join_terms(terms: pd.DataFrame) -> str:
    return join_names(terms["description"], MAX_NAMED_PREDICTORS)


def _describe_clusters(posterior: SlopeSummary, effects: Effects, clear_terms: pd.DataFrame) -> list[str]:
    """Name the clusters of correlated terms that probably contain an effect, although none of their terms is clear."""
    descriptions = []
    for probability, feature_indices in posterior["clusters"]:
        terms = effects.features["term"][feature_indices].unique().tolist()
        if len(terms) == 1 or clear_terms["term"].isin(terms).any():
            continue
        other_terms = terms[1] if len(terms) == 2 else f"{len(terms) - 1:,} others"
        probability_text = "above 0.99" if probability > 0.99 else f"{probability:.2f}"
        descriptions.append(f"{terms[0]} with {other_terms} (probability {probability_text})")
    if not descriptions:
        return []
    location = "one group" if len(descriptions) == 1 else "each of these groups"
    cluster_list = "; ".join(descriptions[:_MAX_NAMED_CLUSTERS])
    return [f"An effect lies somewhere in {location} of correlated columns: {cluster_list}."]


def _add_terms_table(section: Section, effects: Effects) -> None:
    table = effects.terms.drop(columns="description").reset_index(drop=True)
    spread_spec = choose_number_format(table["spread"].max(), 3)
    columns: ColumnFormats = {"Term": "{term}", "Columns": "{columns}", "Spread": f"{{spread:{spread_spec}}}"}
    notes = ["A term's spread is the SD of its part of the linear predictor. It does not depend on a reference level."]
    if effects.has_intervals:
        columns["Clear effect"] = lambda row: "yes" if row["clear"] else "no"
        notes.append(
            "An effect is clear if an interval leaves out zero. In a term of several columns each is set against the "
            "other rows, and the intervals are widened so that they hold together at 95% (Bonferroni)."
        )
    else:
        table = table.drop(columns="clear")
    if len(table) > _MAX_VISIBLE_TABLE_ROWS:
        notes.append(f"The {_MAX_VISIBLE_TABLE_ROWS} surest and largest of {len(table):,}. The CSV file has all.")
    printed_rows = range(min(len(table), _MAX_VISIBLE_TABLE_ROWS))
    section.add_table("leading_terms", table, columns, title="Leading terms", notes=notes, printed_rows=printed_rows)


def _add_terms_figure(section: Section, terms: pd.DataFrame) -> None:
    leading_terms = terms[:_MAX_VISIBLE_TABLE_ROWS]
    with section.add_figure(
        "leading_terms",
        title="Spread by term",
        caption="The SD of each term's part of the linear predictor. A filled bar is a clear effect.",
        height=0.8 + 0.2 * len(leading_terms),
        width=4.2,
    ) as figure:
        axes = figure.subplots()
        positions = range(len(leading_terms))
        fill_colors = np.where(leading_terms["clear"], COLORS[1], "white")
        tick_labels = [escape_mathtext(truncate_name(name, _MAX_LABEL_LENGTH)) for name in leading_terms["term"]]
        axes.barh(positions, leading_terms["spread"], 0.7, color=fill_colors, edgecolor=FOREGROUND, linewidth=0.5)
        axes.set_yticks(positions, tick_labels)
        axes.set(xlabel="Spread", ylim=(len(leading_terms) - 0.4, -0.6))
        axes.locator_params(axis="x", nbins=4)


def _add_features_figure(section: Section, effects: Effects, design: Design) -> None:
    """Plot each feature's effect per SD, with any interval."""
    features = effects.features
    names = [truncate_name(name, _MAX_LABEL_LENGTH) for name in features["coefficient"]]
    estimates = (features["estimate"] * features["scale"]).to_numpy()
    if effects.has_intervals:
        limits = [(features[column] * features["scale"]).to_numpy() for column in ("low", "high")]
        caption = "Each slope per SD of its predictor, with its 95% interval."
    else:
        limits = []
        caption = "Each slope per SD of its predictor."
    if any(len(columns) > 1 for columns in design.terms.values()):
        caption += " A level of a factor is set against the other rows."

    has_row_per_feature = len(features) <= MAX_PLOTTED_COEFFICIENTS
    with section.add_figure(
        "coefficients",
        title="Coefficient plot",
        caption=caption,
        height=0.9 + 0.17 * len(features) if has_row_per_feature else 3.0,
        width=4.2 if has_row_per_feature else 6.0,
    ) as figure:
        axes = draw_coefficients(figure.subplots(), names, estimates, limits)
        if limits:
            axes.legend().remove()


def _add_contrasts_table(section: Section, effects: Effects, family: Family, *, collapsed: bool) -> None:
    """Tabulate the contrasts of the leading terms. The table is `collapsed` if a table of terms precedes it."""
    table = effects.contrasts
    columns: ColumnFormats = {"Predictor": "{coefficient}", "Per SD": "{per_sd:.3g}", "Per unit": "{estimate:.3g}"}
    notes = []
    if effects.has_intervals:
        columns |= {"95% low": "{low:.3g}", "95% high": "{high:.3g}"}
        notes.append("The limits are per unit, and are not adjusted for their number.")
    if family.has_log_offset and family.labels.ratio is not None:
        with np.errstate(over="ignore"):
            table = table.assign(ratio=np.exp(table["estimate"]))
        ratio_name = family.labels.ratio.replace("_", " ").capitalize()
        columns[f"{ratio_name} per unit"] = "{ratio:.4g}"
    if "inclusion" in table:
        columns |= {"P(β > 0)": "{p_positive:.2f}", "Inclusion": "{inclusion:.2f}"}
        notes.append("Inclusion is the probability of an effect that stands out from the small ones that all may have.")

    max_row_count = MAX_COLLAPSED_TABLE_ROWS if collapsed else _MAX_VISIBLE_TABLE_ROWS
    printed_rows = _rank_contrasts(effects)[:max_row_count].tolist()
    if len(printed_rows) < len(table):
        notes.append(
            f"The {len(printed_rows)} of {len(table):,} whose terms are surest and largest. The CSV file has all."
        )
    title = "Slopes of the leading terms" if collapsed else "Leading predictors"
    section.add_table(
        "predictors", table, columns, title=title, notes=notes, printed_rows=printed_rows, collapsed=collapsed
    )


def _rank_contrasts(effects: Effects) -> np.ndarray:
    """Return the indices of the contrasts, sorted by the rank of their term in `effects.terms`."""
    term_ranks = pd.Index(effects.terms["term"]).get_indexer(effects.contrasts["term"])
    return np.argsort(term_ranks, kind="stable")


def _add_coefficients_table(
    section: Section, data: Dataset, design: Design, fits: dict[str, FullFit], effects: Effects, scale_description: str
) -> None:
    """Tabulate the intercepts and contrasts of all linear `fits`, and print those of the leading terms of `effects`."""
    intercept_names = repeat_names_by_class(data, ["Intercept"]) if data.response_family.has_intercept else []
    intercept_count = len(intercept_names)
    coefficients_by_label = {}
    columns: ColumnFormats = {"Coefficient": "{coefficient}"}
    for label, fit in fits.items():
        # The shape is (1 + n_contrasts, n_linear_predictors), with the intercepts in the first row.
        contrasts = design.reported_contrasts.matrix @ reshape_coefficients(data, fit["coefficients"]).T
        coefficients_by_label[label] = np.append(contrasts[0, :intercept_count], contrasts[1:].T)
        heading = label if fit["converged"] else f"{label} (not converged)"
        columns[heading] = partial(_format_coefficient, label)
    table = pd.DataFrame(coefficients_by_label)
    table.insert(0, "coefficient", [*intercept_names, *effects.contrasts["coefficient"]], allow_duplicates=True)

    printed_contrasts = np.sort(_rank_contrasts(effects)[:MAX_COLLAPSED_TABLE_ROWS])
    notes = [f"Each method is tuned and fitted on all rows. Slopes are {scale_description}, per unit of the feature."]
    if len(printed_contrasts) < len(effects.contrasts):
        notes.append(
            f"These {len(printed_contrasts)} of {len(effects.contrasts)} belong to the leading terms. "
            "The CSV file has all."
        )
    section.add_table(
        "coefficients",
        table,
        columns,
        title="Coefficients by method",
        notes=notes,
        printed_rows=[*range(intercept_count), *(intercept_count + printed_contrasts)],
        collapsed=True,
    )


def _format_coefficient(label: str, row: TableRow) -> str:
    # The "z" option prints a negative zero as 0.
    return replace_minus_signs(format(row[label], "z.4g"))
