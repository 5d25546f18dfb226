"""Fit one method of a study's comparison to the first batch of splits and to all rows."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from sklearn.utils import get_tags

from designpriors._utils.archive import write_archive
from designpriors._utils.unwrapping import unwrap_estimator
from designpriors.copula.effects import DEFAULT_PLOTTED_TERMS, compute_term_effects
from designpriors.copula.formula_fit import CopulaFit, is_formula_estimator
from designpriors.formulas.design import Design
from designpriors.formulas.group_syntax import format_group_term
from designpriors.formulas.term_effects import build_effect_matrix
from designpriors.studies.comparison.dataset import Dataset, load_dataset
from designpriors.studies.comparison.estimators import extract_intercept, extract_slopes
from designpriors.studies.comparison.fit import FitProtocol, evaluate_split, tune_and_fit
from designpriors.studies.comparison.fit_records import log_failures, run_fits
from designpriors.studies.comparison.methods import Method
from designpriors.studies.comparison.row_arguments import uses_group_effects
from designpriors.studies.seeds import parse_batch_range
from designpriors.studies.user.plan import load_designs
from designpriors.studies.user.results import (
    CoefficientPath,
    FullFit,
    MethodResult,
    PosteriorSummary,
    SlopeSummary,
    ValidationCurve,
)

_MIN_CLUSTER_INCLUSION = 0.5
_CREDIBLE_LEVEL = 0.95


def fit_method(
    *, prepared: Path, dataset: Path, fits: Path, batch: str, method: Method, protocol: dict[str, Any]
) -> None:
    """Evaluate a method on a batch of splits, and fit it to all rows.

    One job does both, because on a small table starting a job takes longer than the fits.

    Parameters
    ----------
    prepared, dataset : Path
        The outputs of `prepare_study`.
    fits : Path
        The output file for the `MethodResult`.
    batch : str
        The inclusive range of the splits' indices, such as "0-4".
    method : Method
        The method.
    protocol : dict
        The fields of `Protocol`.
    """
    data = load_dataset(dataset)
    designs = load_designs(prepared)
    fit_protocol = FitProtocol(**protocol)
    tasks: list[Callable[[], Mapping[str, Any]]] = [
        partial(evaluate_split, data, split, method, fit_protocol) for split in parse_batch_range(batch)
    ]
    tasks.append(partial(_fit_all_rows, designs.design, data, method, fit_protocol))
    records = run_fits(method["label"], tasks)
    log_failures(records)

    # If any task raised, there is only the problem record.
    has_problem = "status" in records[0]
    full_fit = None if has_problem else cast(FullFit, records.pop())
    _, test_rows = data.split(0)
    test_units = None if designs.units is None else designs.units[test_rows]
    result = MethodResult(label=method["label"], records=records, full_fit=full_fit, test_units=test_units)
    write_archive(fits, dict(result))


def _fit_all_rows(design: Design, data: Dataset, method: Method, protocol: FitProtocol) -> FullFit:
    """Tune and fit the method on all rows, and record whatever its estimator provides."""
    fit = tune_and_fit(data, np.arange(len(data.y)), method, protocol, "all")
    model = fit.model
    is_savable = is_formula_estimator(model) and model.get_family().name == design.family
    has_posterior = hasattr(model, "cluster_inclusion")
    has_group_effects = uses_group_effects(data, model)

    full_fit = FullFit(converged=fit.converged, has_group_effects=has_group_effects)
    if is_savable or has_posterior:
        formula_fit = CopulaFit(design if has_group_effects else design.remove_group_terms(), model)
        if is_savable:
            full_fit.update(cast(FullFit, formula_fit.as_model().to_study_record()))
        if has_posterior:
            full_fit["posterior"] = _summarize_posterior(formula_fit)
        if has_posterior and not formula_fit.is_nonlinear:
            full_fit["slope_summary"] = _summarize_slopes(formula_fit)
    if not is_savable:
        full_fit["unsaved"] = "Only the copula posterior, the cross-validated priors and Jeffreys's prior are saved."
    coefficients = _extract_coefficients(model, data)
    if coefficients is not None:
        full_fit["coefficients"] = coefficients
    if "copula" in method:
        full_fit["path"] = extract_coefficient_path(model)
        full_fit["validation_curve"] = extract_validation_curve(model)
    return full_fit


def _extract_coefficients(model: Any, data: Dataset) -> np.ndarray | None:
    """Return any intercepts and then the slopes, or None unless the model is linear on the scale of the link."""
    family = data.response_family
    _, estimator = unwrap_estimator(model)
    # Under a log link, the slopes of a model that is linear in the counts are not comparable with the others.
    if family.has_positive_mean and not get_tags(estimator).target_tags.positive_only:
        return None
    slopes = extract_slopes(model, len(data.names))
    if slopes is None:
        return None
    intercepts = extract_intercept(model, data.X, slopes, family) if family.has_intercept else np.empty(0)
    return np.append(intercepts, slopes)


def _summarize_posterior(fit: CopulaFit) -> PosteriorSummary:
    """Summarise the importance of all terms, and the effects of the most important ones and of all groups."""
    effects = compute_term_effects(fit, None, _CREDIBLE_LEVEL, max_default_count=DEFAULT_PLOTTED_TERMS)
    group_terms = [format_group_term(term.columns) for term in fit.design.encoder.groups.terms]
    group_effects = None
    if group_terms:
        group_effects = fit.effects(group_terms, _CREDIBLE_LEVEL).rename(columns={"value": "group"}).to_dict("list")
    return PosteriorSummary(
        is_nonlinear=fit.is_nonlinear,
        importance=fit.importance(_CREDIBLE_LEVEL).reset_index(names="term").to_dict("list"),
        signal_fractions=fit.signal_fractions(_CREDIBLE_LEVEL).reset_index(names="part").to_dict("list"),
        effects=[asdict(effect) for effect in effects],
        group_effects=group_effects,
    )


def _summarize_slopes(fit: CopulaFit) -> SlopeSummary:
    """Summarise the posterior of the contrasts, of the features' effects, and of the clusters of features."""
    contrast_table = fit.summary().iloc[1:]
    contrasts = {name: column.to_numpy() for name, column in contrast_table.items()}

    # If every term is one plain column, the effects are the contrasts.
    effects = contrasts
    has_multicolumn_term = any(len(columns) > 1 for columns in fit.design.terms.values())
    if has_multicolumn_term or fit.design.contrasts is not None:
        effects = fit.summarize_combinations(build_effect_matrix(fit.design), _CREDIBLE_LEVEL)

    clusters = []
    if contrast_table["inclusion"].notna().all():
        feature_indices = {name: index for index, name in enumerate(fit.estimator.get_feature_names())}
        for cluster in fit.estimator.cluster_inclusion().itertuples():
            if cluster.inclusion >= _MIN_CLUSTER_INCLUSION:
                clusters.append((cluster.inclusion, [feature_indices[name] for name in cluster.members]))

    return SlopeSummary(
        contrasts=contrasts,
        effects={name: effects[name] for name in ("sd", "low", "high")},
        clusters=clusters,
        has_imprecise_slopes=fit.estimator.diagnostics_.has_poor_coefficient_mixing,
    )


def extract_coefficient_path(model: Any) -> CoefficientPath:
    """Return the path of a fitted cross-validated prior."""
    path = model.path_
    standardized_slopes = (path.coefs * path.scales).reshape(len(model.rates_), -1)
    return CoefficientPath(rates=path.rates, standardized_slopes=standardized_slopes, selected_rate=model.rate_)


def extract_validation_curve(model: Any) -> ValidationCurve:
    """Return the cross-validation losses of a fitted cross-validated prior."""
    return ValidationCurve(rates=model.rates_, losses=model.cv_scores_, selected_rate=model.rate_)
