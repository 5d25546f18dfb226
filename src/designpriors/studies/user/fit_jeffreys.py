"""The steps that fit a study's posterior and select its model under Jeffreys's prior.

If the design rules an analysis out, its step succeeds and writes a `SkippedAnalysis`, so that the rest of the study
still runs.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

import pandas as pd

from designpriors._utils.archive import write_archive
from designpriors.errors import InputError
from designpriors.formulas.design import Design
from designpriors.jeffreys import printouts
from designpriors.jeffreys.glm import JeffreysFit
from designpriors.jeffreys.model_search.space import MAX_ENUMERATED_TERMS, MAX_TERMS
from designpriors.jeffreys.selection import JeffreysSelection, select_terms
from designpriors.jeffreys.weighted import estimate_marginal_density
from designpriors.studies.seeds import derive_seed
from designpriors.studies.user.plan import load_designs
from designpriors.studies.user.results import (
    JeffreysPosteriorResult,
    JeffreysSelectionResult,
    SkippedAnalysis,
    StoredTable,
)
from designpriors.studies.user.settings import JEFFREYS_SETTINGS, StudySettings

MAX_PLOTTED_DENSITIES = 12


def fit_posterior(*, prepared: Path, result: Path, study: StudySettings, seed: int) -> None:
    """Fit the posterior of the study's full model.

    Parameters
    ----------
    prepared : Path
        The output of `prepare_study`.
    result : Path
        The output file for the `JeffreysPosteriorResult`.
    study : Settings
        The study's `link`.
    seed : int
        The base seed.
    """

    def analyze_design(design: Design) -> JeffreysPosteriorResult:
        fit = JeffreysFit(design, link=study["link"], seed=derive_seed(seed, "study", "posterior"))
        return make_posterior_result(fit)

    _run_analysis(analyze_design, prepared, result)


def select_models(*, prepared: Path, result: Path, study: StudySettings, seed: int, threads: int) -> None:
    """Compute the posterior probabilities of the submodels of the study's formula.

    Parameters
    ----------
    prepared : Path
        The output of `prepare_study`.
    result : Path
        The output file for the `JeffreysSelectionResult`.
    study : Settings
        The study's `link`, and any of its `keep`, `model_prior` and `search`.
    seed : int
        The base seed.
    threads : int
        The number of threads that score models.
    """

    def analyze_design(design: Design) -> JeffreysSelectionResult:
        _check_selection_is_feasible(design, study)
        options: dict[str, Any] = {name: study[name] for name in JEFFREYS_SETTINGS if name in study}
        selection = select_terms(design, seed=derive_seed(seed, "study", "selection"), n_jobs=threads, **options)
        return make_selection_result(selection)

    _run_analysis(analyze_design, prepared, result)


def _run_analysis(analyze_design: Callable[[Design], Mapping[str, Any]], designs_path: Path, result_path: Path) -> None:
    """Write the result of analysing the contrast design, or a `SkippedAnalysis` if that raises InputError."""
    design = load_designs(designs_path).contrast_design
    try:
        result = analyze_design(design)
    except InputError as error:
        result = SkippedAnalysis(skip_reason=str(error))
    write_archive(result_path, dict(result))


def _check_selection_is_feasible(design: Design, study: StudySettings) -> None:
    """Raise InputError if no term is optional, or if a search would have to run on completely separated data."""
    optional_term_count = len(set(design.terms) - set(study.get("keep", ())))
    if optional_term_count == 0:
        raise InputError("The formula leaves no term to choose.")
    needs_search = MAX_ENUMERATED_TERMS < optional_term_count <= MAX_TERMS
    if needs_search and JeffreysFit(design, study["link"]).analysis.likelihood.is_completely_separated:
        raise InputError(
            f"The {optional_term_count} terms together predict every outcome without error, so a search would be "
            f"very slow. Use at most {MAX_ENUMERATED_TERMS} terms, or call jeffreys_select from Python."
        )


def make_posterior_result(fit: JeffreysFit) -> JeffreysPosteriorResult:
    """Extract from a fit everything that the report and the saved model need."""
    draws = fit.analysis.posterior.draws
    term_tests = printouts.tabulate_term_tests(fit)
    profile = fit.profile().assign(p_positive=fit.summary()["p_positive"])
    if fit.link == "logit":
        ratios = fit.odds_ratios()
        profile = profile.assign(odds_ratio=ratios["odds_ratio"], odds_low=ratios["low"], odds_high=ratios["high"])
    summary = fit.summary().join(fit.monte_carlo_errors().add_suffix("_error")).join(fit.verdicts())
    plotted_draws = draws.values.T[:MAX_PLOTTED_DENSITIES]

    result = JeffreysPosteriorResult(
        profile=_make_stored_table(profile, "coefficient", printouts.format_profile_table(fit)),
        term_tests=_make_stored_table(term_tests, "term", printouts.format_term_tests(term_tests)),
        summary=_make_stored_table(summary, "coefficient", printouts.format_posterior_table(fit)),
        densities=[estimate_marginal_density(values, draws.weights) for values in plotted_draws],
        term_columns=list(fit.design.terms.items()),
        overdispersion_warnings=fit.describe_overdispersion(),
        has_intercept=fit.design.has_intercept,
        ml_exists=fit.ml_exists,
        converged=fit.diagnostics["converged"],
        notes=fit.notes(),
    )
    result.update(cast(JeffreysPosteriorResult, fit.as_model().to_study_record()))
    return result


def make_selection_result(selection: JeffreysSelection) -> JeffreysSelectionResult:
    """Extract from a model selection everything that the report and the saved model need."""
    inclusion = pd.DataFrame(
        {"probability": selection.inclusion, "se": selection.inclusion_se, "by_bic": selection.inclusion_bic}
    )
    result = JeffreysSelectionResult(
        models=selection.models.to_dict("list"),
        inclusion=inclusion.reset_index(names="term").to_dict("list"),
        averaged_coefficients=selection.summary().reset_index(names="coefficient").to_dict("list"),
        used_search=selection.search == "sample",
        converged=selection.converged,
        notes=selection.notes(),
    )
    result.update(cast(JeffreysSelectionResult, selection.as_model().to_study_record()))
    return result


def _make_stored_table(values: pd.DataFrame, index_name: str, cells: pd.DataFrame) -> StoredTable:
    return StoredTable(values=values.reset_index(names=index_name).to_dict("list"), cells=cells.to_dict("list"))
