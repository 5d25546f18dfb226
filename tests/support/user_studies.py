"""Data files and helpers for the tests of `studies.user`."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from designpriors._utils.archive import read_archive, write_archive
from designpriors.studies.user.fit_jeffreys import fit_posterior
from designpriors.studies.user.fit_methods import fit_method
from designpriors.studies.user.prepare import prepare_study, validate_study
from designpriors.studies.user.report import write_report
from designpriors.studies.user.saving import save_models
from designpriors.studies.user.settings import apply_study_defaults, compute_file_checksum
from support.comparison_data import LGC
from support.paths import SCHEMAS

NUMERIC_ROW_COUNT = 80
OUTCOME_ROW_COUNT = 240
PROTOCOL = {"seed": 1, "folds": 5, "n_rates": 20, "record_details": True}


def write_study(directory, table, formula, **settings):
    """Write `table` to data.csv in `directory`, and return the complete settings of a study of that file."""
    path = directory / "data.csv"
    table.to_csv(path, index=False)
    return apply_study_defaults({"file": str(path), "formula": formula, **settings}, SCHEMAS)


def prepare_numeric_study(directory, columns=None, row_count=NUMERIC_ROW_COUNT, seed=1, formula="y ~ .", **settings):
    """Prepare a study of a table with a numeric response y, a predictor x, and any added or replaced `columns`."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"y": rng.normal(size=NUMERIC_ROW_COUNT), "x": rng.normal(size=NUMERIC_ROW_COUNT)})
    table = table.assign(**(columns or {})).iloc[:row_count]
    return validate_study(write_study(directory, table, formula, **settings), seed)


def make_outcome_table():
    """Return a table with one response of each type. They depend on x and on the offset log_years, but not on z."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=OUTCOME_ROW_COUNT)
    z = rng.normal(size=OUTCOME_ROW_COUNT)
    log_years = rng.normal(size=OUTCOME_ROW_COUNT)
    mean_count = np.exp(1 + x / 2 + log_years)
    table = pd.DataFrame({"x": x, "z": z, "log_years": log_years})
    table["visits"] = rng.poisson(mean_count)
    table["claims"] = rng.poisson(mean_count * rng.gamma(0.5, 2, OUTCOME_ROW_COUNT))  # Overdispersed.
    utilities = np.outer(x, [-2, 0, 2]) + rng.gumbel(size=(OUTCOME_ROW_COUNT, 3))
    table["kind"] = np.array(["low", "mid", "top"])[utilities.argmax(axis=1)]
    table["days"] = np.ceil(30 * rng.exponential(np.exp(-x)))
    table["status"] = rng.choice([0, 1, 2], OUTCOME_ROW_COUNT, p=[0.2, 0.1, 0.7])
    table["fate"] = np.where(table["status"] == 2, "dead", "alive")
    table["cured"] = rng.logistic(size=OUTCOME_ROW_COUNT) < x + 2 * log_years
    return table


def write_outcome_study(directory, formula, columns=None, **settings):
    """Return a study with 3 splits of the outcome table, with any added or replaced `columns`."""
    return write_study(directory, make_outcome_table().assign(**(columns or {})), formula, splits=3, **settings)


def prepare_outcome_study(directory, formula, columns=None, **settings):
    """Prepare the study of `write_outcome_study`."""
    return validate_study(write_outcome_study(directory, formula, columns, **settings), 1)


class Report(NamedTuple):
    findings: str
    """The contents of findings.txt on one line."""
    metrics: pd.DataFrame
    coefficients: pd.DataFrame


def run_study(directory, study, methods=(LGC,), fits_jeffreys=False):
    """Call the study's steps in order, with all splits in one batch."""
    plan = directory / "plan.json"
    prepared = directory / "design.pickle"
    dataset = directory / "data.npz"
    source = {"study": study, "seed": 1, "sha256": compute_file_checksum(study)}
    prepare_study(source=source, plan=plan, dataset=dataset, prepared=prepared)

    batch = f"0-{json.loads(plan.read_bytes())['split_count'] - 1}"
    result_paths = [directory / f"{method['label']}.npz" for method in methods]
    for method, path in zip(methods, result_paths, strict=True):
        fit_method(prepared=prepared, dataset=dataset, fits=path, batch=batch, method=method, protocol=PROTOCOL)

    posterior = directory / "jeffreys.npz" if fits_jeffreys else None
    if fits_jeffreys:
        fit_posterior(prepared=prepared, result=posterior, study=study, seed=1)

    tables = directory / "tables"
    findings = directory / "findings.txt"
    models = directory / "models"
    save_models(
        methods=methods, plan=plan, models=models, dataset=dataset, method_fits=result_paths, posterior=posterior
    )
    write_report(
        study_name="test",
        study=study,
        protocol=PROTOCOL | {"methods": methods},
        plan=plan,
        prepared=prepared,
        dataset=dataset,
        method_fits=result_paths,
        posterior=posterior,
        page=directory / "report.html",
        tables=tables,
        figures=directory / "figures",
        findings=findings,
    )
    return Report(
        findings=" ".join(findings.read_text(encoding="utf-8").split()),
        metrics=pd.read_csv(tables / "test_error.csv", index_col="method"),
        coefficients=pd.read_csv(tables / "coefficients.csv", index_col="coefficient"),
    )


def round_trip_result(directory, result):
    """Return a step's result as the report reads it from the archive."""
    write_archive(directory / "result.npz", result)
    return read_archive(directory / "result.npz")


def find_exhibit(section, title):
    """Return the section's table or figure with this title."""
    return next(exhibit for exhibit in section.exhibits + section.collapsed_exhibits if exhibit.title == title)
