"""Compare the test errors of `snakemake realdata` with those of R's cv.glmnet, on the same splits and folds.

    python -m benchmarks.against_glmnet

This requires R with glmnet. The environment variable BENCH_RSCRIPT overrides the executable, which is Rscript.
The command fails if the error of the study's baseline exceeds glmnet's by more than 1%.
"""

import argparse
import hashlib
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from platformdirs import user_cache_path
from scipy.stats import gmean
from snakemake.utils import update_config
from tqdm import tqdm

from benchmarks import RESULTS_DIRECTORY, ROOT_DIRECTORY
from benchmarks.cv_glmnet import (
    L1_RATIOS,
    SCRIPT_PATH,
    GlmnetFits,
    get_glmnet_version,
    make_input_arrays,
    run_cv_glmnet,
)
from designpriors.families import ResponseType
from designpriors.studies.comparison.dataset import Dataset, load_dataset
from designpriors.studies.comparison.folds import make_inner_folds
from designpriors.studies.config import check_config, load_default_config, read_yaml
from designpriors.studies.realdata.settings import SMALL_TIER, get_comparison_name, get_selected_datasets
from designpriors.studies.records import read_records

CACHE_DIRECTORY = user_cache_path("designpriors") / "glmnet"
ELASTIC_NET_LABEL = "glmnet"
LASSO_LABEL = "glmnet lasso"
MAX_BASELINE_ERROR_RATIO = 1.01
BASELINE_FAMILIES = ("gaussian", "binomial")
"""The families for which the baseline has a solver that is independent of the library's."""


class GlmnetRecord(NamedTuple):
    """glmnet's test errors on one split, under the column names of the study's records."""

    family: str
    set: str
    method: str
    split: int
    loss: float
    clipped_loss: float


def score_glmnet(name: str, dataset: Dataset, fold_count: int, seed: int, version: str) -> Iterator[GlmnetRecord]:
    """Yield, for each split, the test errors of the ℓ₁ ratio with the lowest cross-validated error and of the lasso.

    Parameters
    ----------
    name : str
        The data set's name.
    dataset : Dataset
        The study's data and splits.
    fold_count, seed : int
        The study's settings, which determine its folds.
    version : str
        glmnet's version, which is part of the cache key.
    """
    family = dataset.response_family
    for split in range(dataset.split_count):
        training_rows, test_rows = dataset.split(split)
        fitted_rows, folds = make_inner_folds(dataset, training_rows, fold_count, seed, split)
        fits = _fit_with_cache(make_input_arrays(dataset, fitted_rows, folds, test_rows), dataset.family, version)
        for method, ratio_index in [(ELASTIC_NET_LABEL, int(fits.cv_errors.argmin())), (LASSO_LABEL, 0)]:
            predictions = fits.predictions[ratio_index]
            if family.response_type is ResponseType.BINARY:
                predictions = np.column_stack([1 - predictions, predictions])
            metrics = family.compute_metrics(
                dataset.y[test_rows], predictions, dataset.classes, dataset.y[training_rows]
            )
            yield GlmnetRecord(
                family=dataset.family,
                set=name,
                method=method,
                split=split,
                loss=metrics["loss"],
                clipped_loss=metrics["clipped_loss"],
            )


def _fit_with_cache(arrays: Mapping[str, np.ndarray], family: str, version: str) -> GlmnetFits:
    """Run cv.glmnet, unless its result for these inputs, this R script and this `version` is in the cache."""
    digest = hashlib.sha256(f"{family} {L1_RATIOS} {version}".encode())
    digest.update(SCRIPT_PATH.read_bytes())
    for values in arrays.values():
        digest.update(values.tobytes())
    cache_path = CACHE_DIRECTORY / f"{digest.hexdigest()}.npy"
    if not cache_path.exists():
        CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
        np.save(cache_path, np.column_stack(run_cv_glmnet(arrays, family, L1_RATIOS)))
    return GlmnetFits.from_matrix(np.load(cache_path))


def compare_with_glmnet(config: Mapping[str, Any], version: str) -> pd.DataFrame:
    """Return each method's mean errors on each set of a finished study's small tier, and their ratios to glmnet's."""
    work_directory = Path(config["results_dir"], "work")
    study_records = read_records(work_directory / "realdata" / "records.csv", text_columns=["set"])
    study_records = study_records[study_records["family"].isin(BASELINE_FAMILIES)].dropna(subset="loss")
    study_records = study_records[study_records["tier"] == SMALL_TIER]
    scored_names = set(study_records["set"])
    names = [name for name in get_selected_datasets(config) if name in scored_names]

    glmnet_records: list[GlmnetRecord] = []
    for name in tqdm(names, desc=f"glmnet {version}"):
        dataset = load_dataset(work_directory / "datasets" / f"{get_comparison_name(SMALL_TIER, name)}.npz")
        glmnet_records.extend(score_glmnet(name, dataset, config["realdata"]["folds"], config["seed"], version))

    records = pd.concat([pd.DataFrame(glmnet_records), study_records])
    errors = records.groupby(["family", "set", "method"], sort=False)[["loss", "clipped_loss"]].mean()
    ratios = (errors / errors.xs(ELASTIC_NET_LABEL, level="method")).reindex(errors.index)
    return errors.join(ratios.add_suffix("_ratio")).reset_index()


def report_error_ratios(errors: pd.DataFrame, baseline: str) -> None:
    """Summarise the result of `compare_with_glmnet`. Exit with an error if the method `baseline` is too inaccurate."""
    summary = errors.groupby(["family", "method"], sort=False).agg(
        sets=("set", "size"),
        error=("loss_ratio", gmean),
        median_error=("loss_ratio", "median"),
        clipped=("clipped_loss_ratio", gmean),
        median_clipped=("clipped_loss_ratio", "median"),
        worst_clipped=("clipped_loss_ratio", "max"),
    )
    print(
        f"Error ratios to cv.glmnet with the ℓ₁ ratios {L1_RATIOS}, as geometric means and medians over the data sets:"
    )
    print(summary.round(3))
    largest_ratio = summary.xs(baseline, level="method")[["error", "clipped"]].max(axis=None)
    if largest_ratio > MAX_BASELINE_ERROR_RATIO:
        sys.exit(
            f"The error of the baseline {baseline!r} is {largest_ratio:.3f} times glmnet's, "
            f"and the limit is {MAX_BASELINE_ERROR_RATIO}."
        )


def main() -> None:
    """Bring the study up to date, and compare it with glmnet."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.against_glmnet", description=__doc__)
    parser.add_argument("--configfile", type=Path, help="the config of a trial run, which writes no result file")
    config_path = parser.parse_args().configfile

    config = load_default_config(ROOT_DIRECTORY)
    command = [sys.executable, "-m", "snakemake", "realdata", f"--snakefile={ROOT_DIRECTORY / 'Snakefile'}"]
    if config_path is not None:
        update_config(config, read_yaml(config_path))
        command.append(f"--configfile={config_path}")
    check_config(config, ROOT_DIRECTORY / "workflow" / "schemas")
    subprocess.run(command, check=True)

    version = get_glmnet_version()
    errors = compare_with_glmnet(config, version)
    if config_path is None:
        errors.assign(glmnet=version).to_csv(RESULTS_DIRECTORY / "glmnet.csv", index=False, float_format="%.5g")
    report_error_ratios(errors, config["realdata"]["baseline"])


if __name__ == "__main__":
    main()
