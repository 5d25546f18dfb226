"""The printed form of a fit and of a selection: tables whose cells are text, and notes."""

import pandas as pd

from designpriors._utils.printing import Blocks
from designpriors.formulas.design import Design
from designpriors.formulas.notes import describe_design
from designpriors.jeffreys import digits
from designpriors.jeffreys.paper import PaperAnalysis
lazy from designpriors.jeffreys.glm import JeffreysFit
lazy from designpriors.jeffreys.selection import JeffreysSelection

BIC_DIFFERENCE_NOTE = (
    "BIC is kinder to a continuous term, because Jeffreys's prior expects its effect to be very steep, and so the "
    "evidence charges about twice as much as BIC for a modest one."
)
_MAX_PRINTED_MODELS = 10


def make_fit_blocks(fit: JeffreysFit) -> Blocks:
    """Return the printout of a fit: the profile table, the tests of whole terms, the posterior and the notes."""
    tables = {
        "Penalised likelihood, with profile limits and likelihood-ratio p": format_profile_table(fit),
        "Whole terms": format_term_tests(tabulate_term_tests(fit)),
        "Posterior, to the digits that the draws support": format_posterior_table(fit),
    }
    notes = [_describe_sample(fit), *fit.notes()]
    return _assemble_blocks(_format_heading("Binomial regression", fit.design, fit.link), tables, notes)


def make_selection_blocks(selection: JeffreysSelection) -> Blocks:
    """Return the printout of a selection: the best models, the inclusion probabilities and the notes."""
    best_models = selection.models.head(_MAX_PRINTED_MODELS).set_index("terms").rename_axis(None)
    best_models = best_models[["probability", "probability_se", "log_evidence", "se", "aic", "bic"]]
    best_models = best_models.set_axis(["probability", "SE", "log evidence", "SE", "AIC", "BIC"], axis=1)
    inclusion = pd.DataFrame(
        {"probability": selection.inclusion, "SE": selection.inclusion_se, "by BIC": selection.inclusion_bic}
    )
    tables = {
        f"The best {len(best_models)} of {len(selection.models):,} models": best_models.map("{:.3f}".format),
        "Inclusion": inclusion.map("{:.3f}".format),
    }
    heading = _format_heading("Selection of terms", selection.design, selection.link)
    return _assemble_blocks(heading, tables, selection.notes())


def format_profile_table(fit: JeffreysFit) -> pd.DataFrame:
    """Format the 95% profile table, with P(β > 0). With the logit link, the limits are those of the odds ratio."""
    profile = fit.profile()
    cells = profile[["mode", "se"]].map(digits.format_exact_value).set_axis(["Coefficient", "SE"], axis=1)
    if fit.link == "logit":
        cells[["Odds ratio", "95% low", "95% high"]] = fit.odds_ratios().drop(columns="p").map(digits.format_odds_ratio)
    else:
        cells[["95% low", "95% high"]] = profile[["low", "high"]].map(digits.format_exact_value)
    cells["p"] = profile["p"].map(digits.format_probability)
    probabilities = fit.summary()["p_positive"]
    errors = fit.monte_carlo_errors()["p_positive"]
    cells["P(β > 0)"] = list(map(digits.format_probability, probabilities, errors, strict=True))
    return cells


def tabulate_term_tests(fit: JeffreysFit) -> pd.DataFrame:
    """Tabulate the `statistic`, `df` and `p` of each term that has more than one coefficient."""
    terms = [term for term, columns in fit.design.terms.items() if len(columns) > 1]
    return pd.DataFrame([fit.test(term) for term in terms], index=terms, columns=["statistic", "df", "p"])


def format_term_tests(tests: pd.DataFrame) -> pd.DataFrame:
    """Format a table of tests of terms, which has the columns `statistic`, `df` and `p`."""
    return pd.DataFrame(
        {
            "χ²": tests["statistic"].map(digits.format_exact_value),
            "df": tests["df"].map(str),
            "p": tests["p"].map(digits.format_probability),
        }
    )


def format_posterior_table(fit: JeffreysFit) -> pd.DataFrame:
    """Format the 95% posterior summary, with only the digits that its Monte Carlo errors support."""
    summary = fit.summary()
    errors = fit.monte_carlo_errors()
    verdicts = fit.verdicts()
    if fit.long_tailed:
        statistic_headings = {"median": "Median"}
        limit_headings = {"low": "2.5%", "high": "97.5%"}
    else:
        statistic_headings = {"median": "Median", "mean": "Mean", "sd": "SD"}
        limit_headings = {"low": "HPD low", "high": "HPD high"}

    cells = pd.DataFrame(index=summary.index)
    for name, heading in statistic_headings.items():
        cells[heading] = list(map(digits.format_estimate, summary[name], errors[name], strict=True))
    for name, heading in limit_headings.items():
        cells[heading] = list(map(digits.format_estimate, verdicts[name], verdicts[f"{name}_error"], strict=True))
    cells["95% interval"] = verdicts["verdict"]
    if fit.ml_exists:
        cells[["ML", "ML SE"]] = summary[["ml", "ml_se"]].map(digits.format_exact_value)
        cells["ML p"] = summary["ml_p"].map(digits.format_probability)
    return cells


def describe_fit(fit: JeffreysFit) -> list[str]:
    """Return the notes on a fit's data, and on every reason to distrust one of its results."""
    analysis = fit.analysis
    notes = [*describe_design(fit.design), *fit.describe_overdispersion()]
    if not fit.ml_exists:
        notes.append(
            "The ML estimate does not exist, because the data are separated: some combination of the columns "
            "predicts some outcomes without error. The posterior is finite all the same."
        )
    elif not analysis.likelihood.maximum.converged:
        notes.append("The search for the ML estimate did not converge, so its columns are empty.")
    if fit.long_tailed:
        notes.append(
            "The posterior has very long tails, so its means, SDs and HPD limits say little. Rely on the median "
            "and the profile limits."
        )
    if not analysis.mode.converged:
        notes.append("The search for the mode did not converge.")
    if not analysis.posterior.converged:
        notes.append("The posterior sample missed its accuracy target, so its summaries are rough.")
    if isinstance(analysis, PaperAnalysis):
        notes.append("The paper's sampler was used. Its prior constant is too low if a covariate is continuous.")
    return notes


def _describe_sample(fit: JeffreysFit) -> str:
    """Return a sentence on the size of the posterior sample and on its sampler."""
    diagnostics = fit.diagnostics
    sampler = "Markov chains" if diagnostics["sampler"] == "chains" else "importance sampling"
    return f"{diagnostics['draws']:,} draws by {sampler}, worth {diagnostics['effective_draws']:,.0f}."


def _format_heading(subject: str, design: Design, link: str) -> str:
    """Return the first three lines of a printout: its title, the formula, and the link with the size of the data."""
    counts = f"{len(design.y):,} rows, {design.y.sum():,.0f} successes in {design.trials.sum():,.0f} trials"
    return f"{subject} under Jeffreys's prior\n{design.formula}\n{link} link, {counts}"


def _assemble_blocks(heading: str, tables_by_title: dict[str, pd.DataFrame], notes: list[str]) -> Blocks:
    """Return the heading, each non-empty table after its title, and the notes."""
    blocks: Blocks = [heading]
    for title, table in tables_by_title.items():
        if len(table):
            blocks += [title, table]
    return [*blocks, "\n".join(notes)]
