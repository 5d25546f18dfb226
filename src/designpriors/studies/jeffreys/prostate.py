"""The fits of the prostate study: every model's constants by both samplers, then the best and the full model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from designpriors.formulas.design import Design, build_design
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.estimates import LogConstantEstimate, estimate_log_mean
from designpriors.jeffreys.glm import jeffreys_glm
from designpriors.jeffreys.model_search.space import ModelSpace, build_submodel, format_model_label
from designpriors.jeffreys.optimization.model import BinomialModel
from designpriors.jeffreys.paper import PaperAnalysis, PaperSettings
from designpriors.jeffreys.sampling.prior_constant import SubsetSampler
from designpriors.studies.jeffreys.cohorts import load_cohort
from designpriors.studies.records import read_records, write_records
from designpriors.studies.seeds import derive_seed, generator, parse_batch_range

# A trace has estimates at geometrically spaced numbers of draws.
_MIN_TRACE_DRAW_COUNT = 100
_TRACE_POINT_COUNT = 25


def fit_models(
    data: Path, records: Path, cohort: str, batch: str, seed: int, target_se: float, paper: dict[str, Any]
) -> None:
    """Estimate the constants of a batch of the 32 logistic models, by the library's samplers and by the paper's.

    Parameters
    ----------
    data : Path
        The cohort's file.
    records : Path
        The output CSV file, with one row per model. The results of the paper's sampler have the prefix "paper_".
    cohort : str
        The cohort's name, which labels the seeds.
    batch : str
        The inclusive range of the models' indices, such as "0-15".
    seed : int
        The config's seed.
    target_se : float
        The target Monte Carlo SE of the library's log evidence.
    paper : dict
        The fields of `PaperSettings`.
    """
    design = _load_design(data)
    model_records = []
    for is_included in ModelSpace(design).list_all_models()[parse_batch_range(batch)]:
        terms = format_model_label(design, is_included)
        model = build_submodel(design, is_included, "logit")
        analysis = Analysis(model, derive_seed(seed, "jeffreys models", cohort, terms), target_se)
        paper_seed = derive_seed(seed, "jeffreys paper", cohort, terms)
        paper_analysis = PaperAnalysis(model, paper_seed, settings=PaperSettings(**paper))
        model_records.append(
            {
                "terms": terms,
                "coefficients": model.coefficient_count,
                "aic": analysis.likelihood.aic,
                "bic": analysis.likelihood.bic,
                **_estimate_constants(analysis, column_prefix=""),
                **_estimate_constants(paper_analysis, column_prefix="paper_"),
                "converged": analysis.log_evidence.converged and analysis.mode.converged,
            }
        )
    write_records(records, model_records)


def _estimate_constants(analysis: Analysis, column_prefix: str) -> dict[str, float]:
    """Return log C₀, log C and the log evidence, with their SEs, as fields of a record."""
    log_prior_constant = analysis.log_prior_constant
    log_posterior_constant = analysis.log_posterior_constant
    log_evidence = analysis.log_evidence
    return {
        f"{column_prefix}log_c0": log_prior_constant.value,
        f"{column_prefix}log_c0_se": log_prior_constant.se,
        f"{column_prefix}log_c": log_posterior_constant.value,
        f"{column_prefix}log_c_se": log_posterior_constant.se,
        f"{column_prefix}log_evidence": log_evidence.value,
        f"{column_prefix}se": log_evidence.se,
    }


def fit_coefficients(data: Path, models: list[Path], records: Path, cohort: str, seed: int) -> None:
    """Summarise the posterior of the model with the highest evidence, and of the full model.

    Parameters
    ----------
    data : Path
        The cohort's file.
    models : list of Path
        The records of all models.
    records : Path
        The output CSV file, with one row per model and coefficient.
    cohort : str
        The cohort's name, which labels the seeds.
    seed : int
        The config's seed.
    """
    scores = read_records(models, text_columns=["terms"])
    cohort_data = load_cohort(data).data
    terms_by_model = {
        "best": scores["terms"][scores["log_evidence"].idxmax()],
        "full": scores["terms"][scores["coefficients"].idxmax()],
    }
    coefficient_records = []
    for model_name, terms in terms_by_model.items():
        fit = jeffreys_glm(f"spread ~ {terms}", cohort_data, seed=derive_seed(seed, "jeffreys table 2", cohort, terms))
        summary = fit.summary().assign(converged=fit.diagnostics["converged"]).reset_index(names="coefficient")
        coefficient_records += [{"model": model_name, "terms": terms} | row for row in summary.to_dict("records")]
    write_records(records, coefficient_records)


def trace_samplers(data: Path, records: Path, batch: str, seed: int, draws: int, paper: dict[str, Any]) -> None:
    """Record both samplers' log C₀ against the number of draws, for one continuous covariate and the full model.

    Parameters
    ----------
    data : Path
        The cohort's file.
    records : Path
        The output CSV file, with one row per model, run, number of draws and sampler.
    batch : str
        The inclusive range of the runs' indices, such as "0-4".
    seed : int
        The config's seed.
    draws : int
        The number of draws in a run.
    paper : dict
        The fields of `PaperSettings`. The argument `draws` overrides the field of that name.
    """
    design = _load_design(data)
    term_names = np.array(list(design.terms))
    term_masks = {"One covariate": term_names == "log_psa", "Full model": np.ones(len(term_names), dtype=bool)}
    draw_counts = np.unique(np.geomspace(_MIN_TRACE_DRAW_COUNT, draws, _TRACE_POINT_COUNT).round().astype(int))
    paper_settings = PaperSettings(**paper | {"draws": draws})
    trace_records = []
    for model_name, is_included in term_masks.items():
        model = build_submodel(design, is_included, "logit")
        for replicate in parse_batch_range(batch):
            rng = generator(seed, "jeffreys samplers", model_name, replicate)
            for sampler_name, draw_count, estimate in _iterate_estimates(model, rng, paper_settings, draw_counts):
                trace_records.append(
                    {
                        "model": model_name,
                        "sampler": sampler_name,
                        "replicate": replicate,
                        "draws": draw_count,
                        "log_c0": estimate.value,
                        "se": estimate.se,
                    }
                )
    write_records(records, trace_records)


def _iterate_estimates(
    model: BinomialModel, rng: np.random.Generator, paper_settings: PaperSettings, draw_counts: np.ndarray
) -> Iterator[tuple[str, int, LogConstantEstimate]]:
    """Run both samplers once, and yield (sampler, number of draws, log C₀) at each of the increasing `draw_counts`."""
    paper_log_weights = PaperAnalysis(model, rng, settings=paper_settings).prior.draws.log_weights
    subset_sampler = SubsetSampler(model, rng)
    subset_log_weights = np.empty(0)
    for draw_count in draw_counts:
        new_log_weights = subset_sampler.sample_log_weights(draw_count - subset_sampler.total_draw_count)
        subset_log_weights = np.append(subset_log_weights, new_log_weights)
        yield "subsets", draw_count, estimate_log_mean(subset_log_weights, draw_count)
        yield "paper", draw_count, estimate_log_mean(paper_log_weights[:draw_count])


def _load_design(cohort_path: Path) -> Design:
    """Build the design of the cohort's full model."""
    return build_design("spread ~ .", load_cohort(cohort_path).data, binomial=True)
