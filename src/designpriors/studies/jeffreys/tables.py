"""The tables of the Jeffreys studies, written from the records of the fits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from designpriors.jeffreys.model_search.space import compute_model_probabilities
from designpriors.studies.jeffreys.cohorts import Cohort, load_cohort
from designpriors.studies.jeffreys.paper_values import TABLE1_ESTIMATES
from designpriors.studies.output.formatted_table import format_numerical_error
from designpriors.studies.output.tables import Column, write_table
from designpriors.studies.records import read_records

_UNCONVERGED_NOTE = "* The accuracy target was not met."


def read_constants_table(record_paths: list[Path]) -> pd.DataFrame:
    """Read the records of Table 1, and add the paper's estimates and SEs. They are NaN for a setting that it lacks."""
    table = read_records(record_paths)
    for constant, paper_estimates in TABLE1_ESTIMATES.items():
        settings = zip(table["df"], table[f"{constant}_kappa"], strict=True)
        paper_columns = [f"{constant}_paper", f"{constant}_paper_se"]
        table[paper_columns] = [paper_estimates.get(setting, (np.nan, np.nan)) for setting in settings]
    return table


def read_models_table(record_paths: list[Path]) -> pd.DataFrame:
    """Read the models' records, add their posterior probabilities by both samplers, and sort by decreasing evidence."""
    table = read_records(record_paths, text_columns=["terms"])
    for prefix in ("", "paper_"):
        log_evidences = table[f"{prefix}log_evidence"].to_numpy()
        log_evidence_ses = table[f"{prefix}se"].to_numpy()
        probabilities, probability_ses = compute_model_probabilities(log_evidences, log_evidence_ses)
        table[f"{prefix}probability"] = probabilities
        table[f"{prefix}probability_se"] = probability_ses
    return table.sort_values("log_evidence", ascending=False, kind="stable", ignore_index=True)


def write_theory_tables(constants: list[Path], checks: Path, table1: list[Path], properties: list[Path]) -> None:
    """Write the records `constants` to the files `table1`, and the theorems' `checks` to the files `properties`."""
    _write_constants_table(table1, read_constants_table(constants))
    _write_checks_table(properties, read_records(checks))


def _write_constants_table(paths: list[Path], table: pd.DataFrame) -> None:
    columns = {
        "ν": "{df:g}",
        "κ₀": "{prior_kappa:g}",
        "log C₀ (SE)": "{prior:.3f} ({prior_se:.3f})",
        "Paper's log C₀": "{prior_paper:.3f} ({prior_paper_se:.3f})",
        "κ₁": "{posterior_kappa:g}",
        "log C (SE)": "{posterior:.3f} ({posterior_se:.3f})",
        "Paper's log C": "{posterior_paper:.3f} ({posterior_paper_se:.3f})",
    }
    # All rows have the same number of draws and the same closed forms.
    first_row = table.iloc[0]
    closed_form_note = (
        f"Q = {first_row['draws']:,.0f} draws. The closed forms are log C₀ = {first_row['prior_exact']:.5f} and "
        f"log C = {first_row['posterior_exact']:.5f}."
    )
    notes = [
        closed_form_note.replace("-", "−"),
        "The paper does not print its data. The config's default counts give both of its true values.",
    ]
    title = "Table 1. The paper's sampler for the prior and posterior constants, with one binary covariate"
    write_table(paths, table, columns, title=title, notes=notes)


def _write_checks_table(paths: list[Path], checks: pd.DataFrame) -> None:
    columns: dict[str, Column] = {
        "Where": "{where}",
        "Statement": "{statement}",
        "Measured": "{quantity}",
        "Value": lambda row: format_numerical_error(row["value"], ".3g"),
        "Must be": "{side} {limit:.3g}",
        "Holds": lambda row: "yes" if row["holds"] else "no",
    }
    notes = ["The design has an intercept and one covariate. A check can refute a statement, but cannot prove it."]
    write_table(paths, checks, columns, title="The paper's propositions and theorems, checked numerically", notes=notes)


def write_prostate_tables(
    data: Path, scores: list[Path], coefficients: Path, models: list[Path], table2: list[Path]
) -> None:
    """Write one cohort's table of all models, and its Table 2.

    Parameters
    ----------
    data : Path
        The cohort's file.
    scores : list of Path
        The constants and information criteria of every model.
    coefficients : Path
        The estimates of the best and the full model.
    models, table2 : list of Path
        The output files of the two tables.
    """
    cohort = load_cohort(data)
    _write_models_table(models, read_models_table(scores), cohort)
    _write_estimates_table(table2, read_records(coefficients, text_columns=["terms"]), cohort)


def _write_models_table(paths: list[Path], models: pd.DataFrame, cohort: Cohort) -> None:
    columns: dict[str, Column] = {
        "Terms": lambda row: _mark_if_unconverged(row, "terms"),
        "AIC": "{aic:.1f}",
        "BIC": "{bic:.1f}",
        "log C₀ (SE)": "{log_c0:.2f} ({log_c0_se:.2f})",
        "Probability (SE)": "{probability:.3f} ({probability_se:.3f})",
        "Paper's sampler: log C₀ (SE)": "{paper_log_c0:.2f} ({paper_log_c0_se:.2f})",
        "Paper's sampler: probability": "{paper_probability:.3f}",
    }
    aic_terms = models["terms"][models["aic"].idxmin()]
    bic_terms = models["terms"][models["bic"].idxmin()]
    paper_terms = models["terms"][models["paper_probability"].idxmax()]
    notes = [
        cohort.note,
        f"Best model: by AIC, {aic_terms}; by BIC, {bic_terms}; by the paper's sampler, {paper_terms}.",
        "The paper's sampler underestimates C₀ when a covariate is continuous, and so favours such models.",
    ]
    if not models["converged"].all():
        notes.append(_UNCONVERGED_NOTE)
    write_table(paths, models, columns, title=f"All {len(models)} models for {cohort.label}", notes=notes)


def _write_estimates_table(paths: list[Path], estimates: pd.DataFrame, cohort: Cohort) -> None:
    columns: dict[str, Column] = {
        "Model": "{model}",
        "Coefficient": lambda row: _mark_if_unconverged(row, "coefficient"),
        "ML": "{ml:.3f}",
        "SE": "{ml_se:.3f}",
        "p": lambda row: _format_p_value(row["ml_p"]),
        "Posterior mean": "{mean:.3f}",
        "SD": "{sd:.3f}",
        "95% HPD": "({hpd_low:.3f}, {hpd_high:.3f})",
    }
    notes = [cohort.note, "The best model is the one with the highest posterior probability."]
    if estimates["ml"].isna().any():
        notes.append("A dash means that the data are separated, so no ML estimate exists.")
    if not estimates["converged"].all():
        notes.append(_UNCONVERGED_NOTE)
    write_table(paths, estimates, columns, title=f"Table 2. ML and posterior estimates for {cohort.label}", notes=notes)


def _mark_if_unconverged(row: Mapping[str, Any], column: str) -> str:
    """Return the text in `column`, with the asterisk of `_UNCONVERGED_NOTE` unless the row's fit converged."""
    return row[column] if row["converged"] else f"{row[column]} *"


def _format_p_value(p_value: float) -> str:
    if pd.isna(p_value):
        return "–"
    if p_value < 1e-4:
        return "< 0.0001"
    return f"{p_value:.4f}"
