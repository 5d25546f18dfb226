"""The report's section on a posterior's terms: their importance, their effects, and the fractions of the signal."""

import pandas as pd

from designpriors.copula.effects import TermEffect, tabulate_term_effects
from designpriors.formulas.term_grids import format_value
from designpriors.plotting.effect_panels import compute_figure_size, draw_effects
from designpriors.plotting.effects import describe_linear_predictor
from designpriors.plotting.style import COLORS, FOREGROUND, escape_mathtext
from designpriors.studies.user.comparison_results import ComparisonResults
from designpriors.studies.user.formatting import MAX_NAMED_PREDICTORS, choose_number_format, join_names, truncate_name
from designpriors.studies.user.plan import StudyPlan
from designpriors.studies.user.results import PosteriorSummary
from designpriors.studies.user.section import ColumnFormats, Question, Section

_MAX_PRINTED_TERMS = 10
_MAX_PLOTTED_TERMS = 20
_MAX_PRINTED_ROWS = 40
_MAX_LABEL_LENGTH = 30
# The findings name no term whose importance is below this fraction of the largest.
_MIN_NAMED_IMPORTANCE = 0.1

_NONLINEAR_PARTS = ("additive", "interaction")
_PART_DESCRIPTIONS = {
    "linear": "straight-line effects of single terms and differences between a factor's levels",
    "additive": "curves in single terms, beyond those straight lines",
    "interaction": "effects of one term that depend on the values of others",
}


def describe_importance(section: Section, comparison: ComparisonResults, plan: StudyPlan) -> None:
    """Fill the section from the posterior that ranks highest. It stays empty if no method is a posterior."""
    label = comparison.best_posterior_label
    if label is None:
        return
    posterior = comparison.full_fits[label]["posterior"]
    quantity = describe_linear_predictor(comparison.family, plan["response"])
    importance = pd.DataFrame(posterior["importance"])
    # Only a nonlinear posterior measures all fractions, so it supplies them even if a linear one predicts better.
    fractions_label = _find_nonlinear_label(comparison) or label
    fractions = _tabulate_fractions(comparison.full_fits[fractions_label]["posterior"], plan)

    findings = section.findings[Question.PREDICTORS]
    findings += _describe_ranking(label, importance)
    findings += _describe_fractions(fractions_label, fractions)
    # The findings on the slopes of a linear posterior have this caveat already.
    if posterior["is_nonlinear"] and label not in comparison.predictive_labels:
        findings.append(f"{label} is not clearly better than no predictors, so all of this may be noise.")
    section.text += _describe_source(comparison, label)

    _add_importance_table(section, importance, label, quantity)
    _add_importance_figure(section, importance, quantity)
    _add_effects(section, [TermEffect(**record) for record in posterior["effects"]], quantity)
    _add_fractions_table(section, fractions, fractions_label, quantity)
    if posterior["group_effects"] is not None:
        _add_group_table(section, pd.DataFrame(posterior["group_effects"]), quantity)


def _find_nonlinear_label(comparison: ComparisonResults) -> str | None:
    """Return the first nonlinear posterior of the ranking, or None if there is none."""
    for label in comparison.ranking:
        fit = comparison.full_fits[label]
        if "posterior" in fit and fit["posterior"]["is_nonlinear"]:
            return label
    return None


def _tabulate_fractions(posterior: PosteriorSummary, plan: StudyPlan) -> pd.DataFrame:
    """Return the fractions with a `description` of each, without the parts that a linear posterior cannot have."""
    table = pd.DataFrame(posterior["signal_fractions"])
    if not posterior["is_nonlinear"]:
        table = table[~table["part"].isin(_NONLINEAR_PARTS)]
    descriptions = _PART_DESCRIPTIONS | {
        term: f"differences between the groups of {term} that the predictors do not explain"
        for term in plan["group_terms"]
    }
    overdispersion = "differences between rows beyond binomial variation (overdispersion)"
    return table.assign(description=[descriptions.get(part, overdispersion) for part in table["part"]])


def _describe_ranking(label: str, importance: pd.DataFrame) -> list[str]:
    largest_importance = importance["importance"].max()
    spec = choose_number_format(largest_importance, 3)
    leading_terms = importance[importance["importance"] >= _MIN_NAMED_IMPORTANCE * largest_importance]
    names = [f"{row.term} ({row.importance:{spec}})" for row in leading_terms[:MAX_NAMED_PREDICTORS].itertuples()]
    subject = "term is" if len(names) == 1 else "terms are"
    return [
        f"In {label}, the most important {subject} {join_names(names)}.",
        "Importance is a size and is never negative, so a lower limit above zero is no evidence of an effect.",
    ]


def _describe_fractions(label: str, fractions: pd.DataFrame) -> list[str]:
    sentences = []
    if len(fractions) > 1:
        clauses = [f"{row.fraction:.0%} is from {row.description}" for row in fractions.itertuples()]
        sentences.append(f"Of the variation that {label} fits (the signal), {'; '.join(clauses)}.")
    if not fractions["part"].isin(_NONLINEAR_PARTS).any():
        sentences.append(f"{label} is linear in the formula's terms, so it measures no other curves or interactions.")
    return sentences


def _describe_source(comparison: ComparisonResults, label: str) -> list[str]:
    posterior_count = sum("posterior" in fit for fit in comparison.full_fits.values())
    reason = " It ranks first among the posteriors on the held-out rows." if posterior_count > 1 else ""
    paragraphs = [
        f"From {label}, fitted to all rows.{reason} An effect is an association given the other predictors, not a "
        "cause, and correlated predictors can share or exchange their importance."
    ]
    if not comparison.full_fits[label]["converged"]:
        paragraphs.append("The sampler missed its accuracy target, so these values are rough.")
    return paragraphs


def _make_interval_columns(heading: str, name: str, spec: str) -> ColumnFormats:
    return {heading: f"{{{name}:{spec}}}", "95% low": f"{{low:{spec}}}", "95% high": f"{{high:{spec}}}"}


def _describe_omitted_rows(table: pd.DataFrame, max_count: int) -> str:
    return f"The first {max_count} of {len(table):,} rows. The CSV file has all." if len(table) > max_count else ""


def _add_importance_table(section: Section, importance: pd.DataFrame, label: str, quantity: str) -> None:
    spec = choose_number_format(importance["importance"].max(), 3)
    definition = (
        f"Importance is how much a term moves {quantity}: the SD of its contribution over the rows, interactions "
        "included. A term without an effect has a small importance, and not one of zero."
    )
    section.add_table(
        "importance",
        importance,
        {"Term": "{term}", **_make_interval_columns("Importance", "importance", spec)},
        title=f"Importance by term ({label})",
        notes=[definition, _describe_omitted_rows(importance, _MAX_PRINTED_TERMS)],
        printed_rows=range(min(len(importance), _MAX_PRINTED_TERMS)),
        leading=True,
    )


def _add_importance_figure(section: Section, importance: pd.DataFrame, quantity: str) -> None:
    terms = importance[:_MAX_PLOTTED_TERMS]
    caption = f"How much each term moves {quantity}, as an SD, with its 95% interval."
    if len(terms) < len(importance):
        caption += f" These are the most important {len(terms)} of {len(importance):,}."
    with section.add_figure(
        "importance", title="Importance by term", caption=caption, height=0.7 + 0.18 * len(terms), width=5
    ) as figure:
        axes = figure.subplots()
        positions = range(len(terms))
        axes.hlines(positions, terms["low"], terms["high"], color=COLORS[1], linewidth=2)
        axes.plot(terms["importance"], positions, "o", color=FOREGROUND)
        axes.set_yticks(positions, [escape_mathtext(truncate_name(name, _MAX_LABEL_LENGTH)) for name in terms["term"]])
        axes.set(xlabel="Importance", xlim=(0, None), ylim=(len(terms) - 0.4, -0.6))
        axes.locator_params(axis="x", nbins=5)


def _add_effects(section: Section, effects: list[TermEffect], quantity: str) -> None:
    caption = (
        f"How {quantity} differs from its average as one term varies, averaged over the other terms, with pointwise "
        "95% intervals. A term shows no clear effect if all of its intervals include zero."
    )
    if any(effect.kind == "curve" for effect in effects):
        caption += (
            " The marks at the bottom of a panel are values in the data, and a curve omits the outer 1% at each end."
        )
    if any(effect.conditions[0] for effect in effects):
        caption += " The panel of an interaction includes its main effects."
    width, height = compute_figure_size(effects)
    with section.add_figure(
        "effects", title="Effects of the leading terms", caption=caption, height=height, width=width
    ) as figure:
        draw_effects(figure, effects, f"Effect on {quantity}")

    table = tabulate_term_effects(effects)
    columns: ColumnFormats = {"Term": "{term}", "Value": lambda row: format_value(row["value"])}
    if "given" in table:
        columns["Given"] = "{given}"
    _add_collapsed_effects_table(section, "effects", table, columns, "Values of the plotted effects")


def _add_fractions_table(section: Section, fractions: pd.DataFrame, label: str, quantity: str) -> None:
    section.add_table(
        "signal_fractions",
        fractions,
        {"Part": "{part}", **_make_interval_columns("Fraction", "fraction", ".0%"), "Source": "{description}"},
        title=f"Fractions of the signal ({label})",
        notes=[
            f"The signal is the variance of {quantity} that the model fits, without the noise. Every term that the "
            "formula spells out, even x:z or log(x), counts as linear."
        ],
    )


def _add_group_table(section: Section, table: pd.DataFrame, quantity: str) -> None:
    columns: ColumnFormats = {"Term": "{term}", "Group": lambda row: format_value(row["group"])}
    _add_collapsed_effects_table(section, "group_effects", table, columns, f"Effect of each group on {quantity}")


def _add_collapsed_effects_table(
    section: Section, stem: str, table: pd.DataFrame, label_columns: ColumnFormats, title: str
) -> None:
    spec = choose_number_format(table["effect"].abs().max(), 3)
    section.add_table(
        stem,
        table,
        label_columns | _make_interval_columns("Effect", "effect", spec),
        title=title,
        notes=[_describe_omitted_rows(table, _MAX_PRINTED_ROWS)],
        printed_rows=range(min(len(table), _MAX_PRINTED_ROWS)),
        collapsed=True,
    )
