"""Tables 1 to 5 and the table of stationarity tests, written from the records of the fits.

In every step, `table` lists the output files, one per format.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from designpriors.studies.comparison.fit_records import describe_problems, read_fits
from designpriors.studies.comparison.methods import LASSO, Method, find_prior_label
from designpriors.studies.comparison.paired import summarise_splits
from designpriors.studies.copula.summaries import EnergyErrors, read_simulation, read_splits
from designpriors.studies.data.receipts import SYNTHETIC_NOTE
from designpriors.studies.output.formatted_table import format_numerical_error
from designpriors.studies.output.tables import Column, write_table
from designpriors.studies.records import read_records
from designpriors.studies.seeds import generator

_OVERLAP_NOTE = (
    "SEs allow for the overlap of the splits (Nadeau and Bengio 2003), and a tie is a 95% interval that holds 0."
)


def write_priors_table(*, records: Path, table: list[Path]) -> None:
    """Write Table 1 from the `records` of the special cases."""
    columns: dict[str, Column] = {
        "Prior": "{prior}",
        "Copula": "{copula}",
        "Marginal": "{marginal}",
        "Compared": "{quantity}",
        "With": "{reference}",
        "Largest difference": lambda row: format_numerical_error(row["difference"]),
    }
    notes = ["One solver fits every prior. Differences are absolute, on a simulated design with unit variances."]
    write_table(table, read_records(records), columns, title="Table 1. Priors as a copula and a marginal", notes=notes)


def write_simulation_table(
    *, records: list[Path], table: list[Path], methods: list[Method], bootstrap: int, seed: int
) -> None:
    """Write Table 2: the median errors of each method in each scenario.

    Parameters
    ----------
    records : list of Path
        The records of the simulation's fits.
    table : list of Path
        The output files.
    methods : list of Method
        The config's methods.
    bootstrap : int
        The number of bootstrap draws for the SE of a median.
    seed : int
        The config's seed.
    """
    fits = read_simulation(records)
    columns = {
        "Scenario": "({scenario})",
        "Method": "{method}",
        "Test MSE": "{mse:.2f} ({mse_se:.2f})",
        "Test RMSE": "{rmse:.2f} ({rmse_se:.2f})",
        "Model error": "{model_error:.2f} ({model_error_se:.2f})",
        "Non-zeros": "{nonzeros:g}",
    }
    notes = [
        f"Medians over {fits['replicate'].nunique()} data sets, with bootstrap SEs. Each prior is tuned on the "
        "validation set. Model error is the test MSE against the noise-free mean.",
        *_describe_estimators(
            methods, fits, "fitted to the training rows alone, with any grid tuned on the validation set"
        ),
        *_read_problem_notes(records),
    ]
    summary = _summarize_simulation(fits, draw_count=bootstrap, seed=seed)
    _write_fit_table(table, summary, columns, title="Table 2. Simulation", notes=notes)


def _summarize_simulation(fits: pd.DataFrame, draw_count: int, seed: int) -> pd.DataFrame:
    """Return one row per scenario and method, with medians over the replicates and their bootstrap SEs."""
    rows = []
    for (scenario, label), method_fits in fits.groupby(["scenario", "method"], sort=False):
        replicate_count = len(method_fits)
        rng = generator(seed, "bootstrap", str(scenario))
        bootstrap_indices = rng.integers(replicate_count, size=(draw_count, replicate_count))
        row = {"scenario": scenario, "method": label, "replicates": replicate_count}
        for metric in ("mse", "rmse", "model_error"):
            values = method_fits[metric].to_numpy()
            row[metric] = np.median(values)
            row[f"{metric}_se"] = np.median(values[bootstrap_indices], axis=1).std(ddof=1)
        row["nonzeros"] = method_fits["nonzeros"].median()
        row["unconverged"] = (~method_fits["converged"]).sum()
        rows.append(row)
    return pd.DataFrame(rows)


def write_diabetes_table(*, records: list[Path], table: list[Path], methods: list[Method], folds: int) -> None:
    """Write Table 3 from the `records` of the config's `methods`, which were tuned on `folds` folds."""
    paper_split, repeated_splits = read_splits(records)
    baseline = _select_baseline(methods, repeated_splits)
    summary = _summarize_split_fits(paper_split, {"loss": "mse"}, summarise_splits(repeated_splits, baseline))
    columns = {
        "Method": "{method}",
        "Test MSE, one split": "{mse:.0f}",
        "Variables kept": "{kept:.0f}",
        "Mean test MSE": "{repeated_mean:.0f}",
        "Difference (SE)": "{repeated_difference:+.1f} ({repeated_se:.1f})",
        "Verdict": "{repeated_verdict}",
        "Median kept": "{repeated_nonzeros:g}",
    }
    split_count = repeated_splits["split"].nunique()
    notes = [
        f"{_describe_split_sizes(paper_split)}, tuned by {folds}-fold cross-validation. The paper does not give its "
        f"random split, so the one split is ours. The last four columns are over {split_count} further splits.",
        f"Differences are from {baseline}. {_OVERLAP_NOTE}",
        *_read_problem_notes(records),
    ]
    _write_fit_table(table, summary, columns, title="Table 3. Diabetes", notes=notes)


def write_colon_table(
    *,
    records: list[Path],
    unscreened: list[Path],
    table: list[Path],
    methods: list[Method],
    folds: int,
    genes: int,
    synthetic: bool,
) -> None:
    """Write Table 4: the misclassification errors on the colon data, with and without screening.

    Parameters
    ----------
    records : list of Path
        The records of the fits to the screened genes, on every split.
    unscreened : list of Path
        The records of the fits to all genes, on the paper's split.
    table : list of Path
        The output files.
    methods : list of Method
        The config's methods.
    folds : int
        The number of tuning folds.
    genes : int
        The number of genes that screening selects.
    synthetic : bool
        Whether the run used synthetic data instead of the download.
    """
    paper_split, repeated_splits = read_splits(records)
    baseline = _select_baseline(methods, repeated_splits)
    metric_names = {"errors": "errors", "error_rate": "error_rate"}
    repeated_summary = summarise_splits(repeated_splits, baseline, "errors")
    screened_summary = _summarize_split_fits(paper_split, metric_names, repeated_summary)
    unscreened_summary = _summarize_split_fits(read_splits(unscreened).paper_split, metric_names)
    summary = pd.concat([screened_summary, unscreened_summary], keys=[f"top {genes}", "all"])
    summary = summary.reset_index(level=0, names="genes")
    columns = {
        "Genes": "{genes}",
        "Method": "{method}",
        "Errors, paper's split": "{errors:.0f}",
        "Genes kept": "{kept:.0f}",
        "Mean errors": "{repeated_mean:.2f}",
        "Difference (SE)": "{repeated_difference:+.2f} ({repeated_se:.2f})",
        "Verdict": "{repeated_verdict}",
        "Median kept": "{repeated_nonzeros:g}",
    }
    split_count = repeated_splits["split"].nunique()
    notes = [
        *_describe_data_source(synthetic),
        f"{_describe_split_sizes(paper_split)}, log10 intensities, tuned by {folds}-fold cross-validation. Genes are "
        f"ranked by t statistic within each training fold. The last four columns are over {split_count} stratified "
        "splits.",
        f"Differences are from {baseline}. {_OVERLAP_NOTE}",
        "Tumour and normal samples share patients, so no test set is independent of its training set.",
        *_describe_estimators(methods, repeated_splits, "given the top genes of the rows that it is fitted to"),
        *_read_problem_notes(records, "the top genes"),
        *_read_problem_notes(unscreened, "all genes"),
    ]
    _write_fit_table(table, summary, columns, title="Table 4. Colon cancer", notes=notes)


def _summarize_split_fits(
    paper_split: pd.DataFrame, metric_names: dict[str, str], repeated_summary: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Return one row per method with its results on the paper's split, joined to any `repeated_summary`.

    `metric_names` maps columns of `paper_split` to their names in the result. The columns of `repeated_summary` get the
    prefix "repeated_", except that `unconverged` is the total over all splits.
    """
    summary = paper_split[list(metric_names)].rename(columns=metric_names)
    summary["kept"] = paper_split["nonzeros"]
    summary["rate"] = paper_split["rate"]
    summary["unconverged"] = (~paper_split["converged"]).astype(int)
    if repeated_summary is not None:
        repeated_summary = repeated_summary.set_index("method")
        summary["unconverged"] += repeated_summary.pop("unconverged")
        summary = summary.join(repeated_summary.add_prefix("repeated_"))
    return summary.reset_index()


def write_energy_table(
    *,
    records: Path,
    redrawn: Path,
    table: list[Path],
    methods: list[Method],
    resamples: int,
    resample_rows: int,
    synthetic: bool,
) -> None:
    """Write Table 5: the test errors on the energy data.

    Parameters
    ----------
    records, redrawn : Path
        The test errors by block and by bootstrap draw. See `EnergyErrors`.
    table : list of Path
        The output files.
    methods : list of Method
        The config's methods.
    resamples : int
        The number of resamples that each prior was fitted to.
    resample_rows : int
        The number of rows in a resample.
    synthetic : bool
        Whether the run used synthetic data instead of the download.
    """
    errors = EnergyErrors(records, redrawn)
    baseline = _select_baseline(methods, errors.block_records)
    columns = {
        "Method": "{method}",
        "Test MSE": "{mse:.0f}",
        "Difference (SE)": "{difference:+.1f} ({se:.1f})",
        "Verdict": "{verdict}",
        "Features kept": "{nonzeros:.0f}",
    }
    block_count = len(errors.block_losses)
    notes = [
        *_describe_data_source(synthetic),
        f"Slopes are medians over {resamples} resamples of {resample_rows:,} training rows, each tuned by "
        "cross-validation in blocks of time. The training mean and least squares use all training rows.",
        f"Differences are from {baseline}, with SEs that combine the spread over {block_count} blocks of the "
        "test period with a bootstrap of the resamples. A tie is a 95% interval that holds 0.",
        *_describe_estimators(methods, errors.block_records, "fitted once, to all training rows"),
        *_read_problem_notes([records]),
    ]
    summary = _summarize_energy_errors(errors, baseline)
    _write_fit_table(table, summary, columns, title="Table 5. Appliance energy use", notes=notes)


def _summarize_energy_errors(errors: EnergyErrors, baseline: str) -> pd.DataFrame:
    """Return one row per method, with its test MSE and its difference from `baseline`."""
    rows = []
    for label, method_records in errors.block_records.groupby("method", sort=False):
        row = {
            "method": label,
            "mse": errors.block_losses[label].mean(),
            "nonzeros": method_records["nonzeros"].iloc[0],
            "unconverged": method_records["unconverged"].iloc[0],
        }
        if label != baseline:
            difference = errors.compare_methods(str(label), baseline)
            row |= {"difference": difference.mean, "se": difference.se, "verdict": difference.verdict}
        rows.append(row)
    return pd.DataFrame(rows, columns=["method", "mse", "difference", "se", "verdict", "nonzeros", "unconverged"])


def write_stationarity_table(*, records: Path, table: list[Path], max_lag: int, synthetic: bool) -> None:
    """Write the table of the Dickey–Fuller tests in `records`, which had at most `max_lag` lags."""
    columns: dict[str, Column] = {
        "Series": "{series}",
        "Statistic": "{statistic:.2f}",
        "Lags": "{lags}",
        "p": lambda row: f"{row['p_value']:.3f}" if row["p_value"] >= 0.001 else "<0.001",
        "Unit root rejected at 5%": lambda row: "yes" if row["p_value"] < 0.05 else "no",
    }
    notes = [
        *_describe_data_source(synthetic),
        f"Augmented Dickey–Fuller tests on all rows, with a constant and up to {max_lag} lags chosen by AIC.",
    ]
    write_table(table, read_records(records), columns, title="Stationarity of the energy series", notes=notes)


def _select_baseline(methods: list[Method], fits: pd.DataFrame) -> str:
    """Return the label of the lasso if it has records in `fits`, and otherwise that of the first method that does."""
    fitted_methods = _select_fitted_methods(methods, fits)
    if not fitted_methods:
        # The energy study's reference models have records, although they are not in the config.
        return fits["method"].iloc[0]
    return find_prior_label(fitted_methods, LASSO) or fitted_methods[0]["label"]


def _select_fitted_methods(methods: list[Method], fits: pd.DataFrame) -> list[Method]:
    fitted_labels = set(fits["method"])
    return [method for method in methods if method["label"] in fitted_labels]


def _describe_estimators(methods: list[Method], fits: pd.DataFrame, procedure: str) -> list[str]:
    """Return a note that says "<label> is <procedure>" of the fitted methods that are not priors, if there are any."""
    labels = [method["label"] for method in _select_fitted_methods(methods, fits) if "estimator" in method]
    if not labels:
        return []
    subject = labels[0] if len(labels) == 1 else f"Each of {', '.join(labels)}"
    return [f"{subject} is {procedure}."]


def _describe_data_source(is_synthetic: bool) -> list[str]:
    """Return the note that warns of synthetic data, or no note for real data."""
    return [SYNTHETIC_NOTE] if is_synthetic else []


def _describe_split_sizes(fits: pd.DataFrame) -> str:
    return f"{fits['n_train'].iloc[0]} training and {fits['n_test'].iloc[0]} test rows"


def _read_problem_notes(record_paths: list[Path], dataset_name: str = "") -> list[str]:
    """Return one note for each method that was skipped or failed."""
    _, problems = read_fits(record_paths)
    return describe_problems(problems, dataset_name)


def _write_fit_table(
    paths: list[Path], summary: pd.DataFrame, columns: dict[str, str], *, title: str, notes: Sequence[str]
) -> None:
    """Call `write_table`, with an additional column if any fit did not converge."""
    if summary["unconverged"].any():
        columns = columns | {"Fits not converged": "{unconverged}"}
    write_table(paths, summary, columns, title=title, notes=notes)
