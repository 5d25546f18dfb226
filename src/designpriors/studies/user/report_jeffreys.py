"""The report's sections on the posterior and on model selection under Jeffreys's prior."""

import math
from functools import partial

import pandas as pd

from designpriors.jeffreys import digits
from designpriors.plotting.jeffreys import draw_forest, draw_inclusion, draw_posterior
from designpriors.studies.output.formatted_table import MISSING
from designpriors.studies.user.formatting import MAX_NAMED_PREDICTORS, join_names, replace_minus_signs
from designpriors.studies.user.results import JeffreysPosteriorResult, JeffreysSelectionResult, StoredTable
from designpriors.studies.user.section import ColumnFormats, Question, Section, TableRow
from designpriors.studies.user.settings import StudySettings

_MAX_PRINTED_MODELS = 16
_MAX_PLOTTED_SLOPES = 30
_DENSITY_PANELS_PER_ROW = 4
_SIGNIFICANCE_LEVEL = 0.05
_MIN_PRINTED_P_VALUE = 0.001
# The Monte Carlo error of a model-averaged coefficient, in units of its posterior SD.
_AVERAGED_COEFFICIENT_ERROR = 0.02


def describe_posterior(section: Section, result: JeffreysPosteriorResult, study: StudySettings) -> None:
    """Fill the section on the posterior of the study's full model."""
    profile = _load_values(result["profile"])
    slopes = profile.iloc[1:] if result["has_intercept"] else profile
    has_odds_ratios = study["link"] == "logit"

    findings = section.findings[Question.PREDICTORS]
    if len(slopes):
        findings.append(_describe_significant_terms(result, has_odds_ratios))
    if not result["ml_exists"]:
        findings.append("The data are separated: maximum likelihood has no estimate, but the posterior is proper.")
    section.warnings += _describe_posterior_warnings(result, study)
    section.text.append(f"A binomial model with the {study['link']} link, fitted to all rows.")

    profile_note = (
        "Under Jeffreys's prior, at the posterior mode. Limits and p are from the profile of the penalised likelihood. "
        "P(β > 0) is the posterior's."
    )
    section.add_table(
        "profile",
        *_load_table(result["profile"]),
        title="Odds ratios" if has_odds_ratios else "Coefficients",
        notes=[profile_note],
        leading=0 < len(slopes) <= _MAX_PLOTTED_SLOPES,
    )
    if result["term_tests"]["values"]["term"]:
        section.add_table(
            "terms",
            *_load_table(result["term_tests"]),
            title="Tests of whole terms",
            notes=["By the penalised likelihood ratio."],
        )
    if len(slopes):
        _add_forest_plot(section, slopes, has_odds_ratios)
    _add_posterior_table(section, result)
    _add_density_figure(section, result)


def _load_values(table: StoredTable) -> pd.DataFrame:
    """Return a stored table's values, indexed by its first column."""
    values = pd.DataFrame(table["values"])
    return values.set_index(values.columns[0])


def _load_table(table: StoredTable) -> tuple[pd.DataFrame, ColumnFormats]:
    """Return a stored table's values, and column formats that look up its preformatted cells."""
    values = pd.DataFrame(table["values"])
    name_column = values.columns[0]
    cells = pd.DataFrame(table["cells"], index=values[name_column]).map(replace_minus_signs).replace("", MISSING)

    def get_cell(heading: str, row: TableRow) -> str:
        return cells[heading][row[name_column]]

    columns: ColumnFormats = {"Term": f"{{{name_column}}}"}
    for heading in cells.columns:
        columns[heading] = partial(get_cell, heading)
    return values, columns


def _describe_posterior_warnings(result: JeffreysPosteriorResult, study: StudySettings) -> list[str]:
    warnings = list(result["overdispersion_warnings"])
    if not result["converged"]:
        warnings.append("The posterior summary missed its Monte Carlo target.")
    if "time" in study:
        warnings.append(
            "The Jeffreys posterior and model selection take the rows as independent. If they depend on each other "
            f"through {study['time']!r}, the intervals are too narrow and the probabilities too sure."
        )
    return warnings


def _describe_significant_terms(result: JeffreysPosteriorResult, has_odds_ratios: bool) -> str:
    """Name the terms with p < 0.05, in order of p. This uses the profile likelihood, so no seed can change it."""
    term_tests = _load_values(result["term_tests"])
    descriptions = _list_significant_terms(result, has_odds_ratios)
    if term_tests.empty:
        interval = "the 95% profile interval of the odds ratio" if has_odds_ratios else "the 95% profile interval"
        null_value = "1" if has_odds_ratios else "zero"
        if not descriptions:
            return f"Under Jeffreys's prior, {interval} holds {null_value} for every slope."
        names = join_names(descriptions, MAX_NAMED_PREDICTORS)
        return f"Under Jeffreys's prior, {interval} leaves out {null_value} for {names}."

    opening = "Under Jeffreys's prior, tests of whole terms at the 5% level show"
    if not descriptions:
        return f"{opening} no effect of any term."
    sentence = f"{opening} an effect of {join_names(descriptions, MAX_NAMED_PREDICTORS)}."
    names_single_slope = len(descriptions) > (term_tests["p"] < _SIGNIFICANCE_LEVEL).sum()
    if has_odds_ratios and names_single_slope:
        sentence += " A single slope has its odds ratio and 95% profile interval."
    return sentence


def _list_significant_terms(result: JeffreysPosteriorResult, has_odds_ratios: bool) -> list[str]:
    """Describe each significant term, in order of p: a multicolumn term by its test, and a slope by its interval."""
    profile = _load_values(result["profile"])
    term_tests = _load_values(result["term_tests"])
    significant_terms = []
    for term, column_indices in result["term_columns"]:
        if len(column_indices) > 1:
            p_value = term_tests.loc[term, "p"]
            if p_value < _SIGNIFICANCE_LEVEL:
                significant_terms.append((p_value, f"{term} ({_format_p_value(p_value)})"))
        else:
            slope = profile.iloc[column_indices[0]]
            if slope["low"] > 0 or slope["high"] < 0:
                significant_terms.append((slope["p"], _describe_slope(slope, has_odds_ratios)))
    return [description for _, description in sorted(significant_terms, key=lambda pair: pair[0])]


def _format_p_value(p_value: float) -> str:
    return f"p < {_MIN_PRINTED_P_VALUE}" if p_value < _MIN_PRINTED_P_VALUE else f"p = {p_value:.2g}"


def _describe_slope(slope: pd.Series, has_odds_ratios: bool) -> str:
    if not has_odds_ratios:
        return str(slope.name)
    odds_ratio, low, high = map(digits.format_odds_ratio, slope[["odds_ratio", "odds_low", "odds_high"]])
    return f"{slope.name} ({odds_ratio}, {low} to {high})"


def _add_forest_plot(section: Section, slopes: pd.DataFrame, has_odds_ratios: bool) -> None:
    plotted_slopes = slopes[:_MAX_PLOTTED_SLOPES].rename(columns={"mode": "estimate"})
    caption = "Each slope at the mode, with its 95% profile interval."
    if len(plotted_slopes) < len(slopes):
        caption += f" These are the first {len(plotted_slopes)} of {len(slopes)}."
    height = 0.8 + 0.25 * len(plotted_slopes)
    with section.add_figure("forest", title="Forest plot", caption=caption, height=height) as figure:
        draw_forest(figure.subplots(), plotted_slopes, has_odds_ratios, "95% profile interval")


def _add_posterior_table(section: Section, result: JeffreysPosteriorResult) -> None:
    notes = []
    if "HPD low" in result["summary"]["cells"]:
        notes.append("HPD limits enclose the 95% highest-density interval.")
    precision_note = (
        "Only the digits that the draws support are printed, and an interval is borderline if a limit is within its "
        "Monte Carlo error of zero."
    )
    if result["ml_exists"]:
        precision_note += " ML is maximum likelihood."
    notes += [precision_note, *result["notes"]]
    section.add_table(
        "posterior", *_load_table(result["summary"]), title="Posterior summary", notes=notes, collapsed=True
    )


def _add_density_figure(section: Section, result: JeffreysPosteriorResult) -> None:
    summary = _load_values(result["summary"])
    density_count = len(result["densities"])
    caption = "The posterior of each coefficient, with its 95% HPD interval shaded."
    if density_count < len(summary):
        caption += f" These are the first {density_count} of {len(summary)}."
    height = 0.4 + 1.6 * math.ceil(density_count / _DENSITY_PANELS_PER_ROW)
    with section.add_figure(
        "posterior", title="Marginal posteriors", caption=caption, height=height, collapsed=True
    ) as figure:
        draw_posterior(figure, summary[:density_count], result["densities"], result["ml_exists"], 0.95)


def describe_selection(section: Section, result: JeffreysSelectionResult) -> None:
    """Fill the section on model selection."""
    models = pd.DataFrame(result["models"])
    section.findings[Question.PREDICTORS] += _describe_best_models(models, result["used_search"])
    if not result["converged"]:
        section.warnings.append("Some model probabilities missed their Monte Carlo target. The table says how.")
    section.text.append("A factor enters whole, and an interaction only with its main effects.")
    _add_models_table(section, models, result)
    _add_inclusion_exhibits(section, pd.DataFrame(result["inclusion"]))
    _add_averaged_coefficients_table(section, pd.DataFrame(result["averaged_coefficients"]))


def _describe_best_models(models: pd.DataFrame, used_search: bool) -> list[str]:
    """Name the most probable model, and the model with the lowest BIC if that is another."""

    def describe_terms(terms: str) -> str:
        return "only the intercept" if terms == "1" else terms

    best_model = models.iloc[0]
    candidates = "models that a search scored" if used_search else "models"
    sentences = [
        f"Of {len(models):,} {candidates}, the most probable has {describe_terms(best_model['terms'])} "
        f"(probability {best_model['probability']:.2f}, SE {best_model['probability_se']:.3f})."
    ]
    best_bic_terms = models.loc[models["bic"].idxmin(), "terms"]
    if best_bic_terms != best_model["terms"]:
        sentences.append(f"BIC prefers another model, with {describe_terms(best_bic_terms)}.")
    return sentences


def _add_models_table(section: Section, models: pd.DataFrame, result: JeffreysSelectionResult) -> None:
    columns: ColumnFormats = {
        "Terms": "{terms}",
        "Probability (SE)": "{probability:.3f} ({probability_se:.3f})",
        "Log evidence (SE)": "{log_evidence:.2f} ({se:.2f})",
        "AIC": "{aic:.1f}",
        "BIC": "{bic:.1f}",
    }
    if not result["converged"]:
        columns["Target met"] = "{converged}"
    notes = []
    if len(models) > _MAX_PRINTED_MODELS:
        notes.append(f"The best {_MAX_PRINTED_MODELS} of {len(models):,}. The CSV file has all.")
    notes += result["notes"]
    printed_rows = range(min(_MAX_PRINTED_MODELS, len(models)))
    section.add_table("models", models, columns, title="Models", notes=notes, printed_rows=printed_rows)


def _add_inclusion_exhibits(section: Section, inclusion: pd.DataFrame) -> None:
    title = "Inclusion probabilities"
    columns: ColumnFormats = {
        "Term": "{term}",
        "Probability (SE)": "{probability:.3f} ({se:.3f})",
        "By BIC": "{by_bic:.3f}",
    }
    section.add_table("inclusion", inclusion, columns, title=title)
    by_term = inclusion.set_index("term")
    caption = "The total probability of the models that have each term."
    with section.add_figure("inclusion", title=title, caption=caption, height=1.1 + 0.25 * len(by_term)) as figure:
        draw_inclusion(figure.subplots(), by_term["probability"], by_term["se"], by_term["by_bic"])


def _add_averaged_coefficients_table(section: Section, coefficients: pd.DataFrame) -> None:
    columns: ColumnFormats = {
        "Term": "{coefficient}",
        "Mean": partial(_format_averaged_value, "mean"),
        "SD": partial(_format_averaged_value, "sd"),
        "Median": partial(_format_averaged_value, "median"),
        "95% low": partial(_format_averaged_value, "low"),
        "95% high": partial(_format_averaged_value, "high"),
        "P(β > 0)": "{p_positive:.2f}",
        "Inclusion": "{inclusion:.2f}",
    }
    section.add_table(
        "averaged",
        coefficients,
        columns,
        title="Coefficients averaged over the models",
        notes=["A coefficient is zero in the models that lack its term. The limits are equal-tailed."],
        collapsed=True,
    )


def _format_averaged_value(column: str, row: TableRow) -> str:
    """Format a statistic of an averaged coefficient to the digits that its Monte Carlo error supports."""
    return replace_minus_signs(digits.format_estimate(row[column], _AVERAGED_COEFFICIENT_ERROR * row["sd"]))
