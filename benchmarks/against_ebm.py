"""Compare the nonlinear posterior with InterpretML's explainable boosting machine (EBM), on one split of ten tables.

    uv run --with interpret-core python -m benchmarks.against_ebm

The tables are the ten data sets of the `realdata` study with the most rows, among those with a numeric or binary
response and at most 50 columns. Each is split as in the study's large tier. Both methods have their default settings
and one thread, and neither gets a set's groups. The rows are written to benchmarks/results/ebm.csv.
"""

import argparse
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from benchmarks.timing import limit_to_one_thread, print_row

if __name__ == "__main__":
    limit_to_one_thread()

import pandas as pd
from scipy.stats import gmean

from benchmarks import RESULTS_DIRECTORY, ROOT_DIRECTORY
from benchmarks.real_data import load_split_dataset
from designpriors.studies.comparison.fit import FitProtocol, evaluate_split, tune_and_fit
from designpriors.studies.comparison.methods import Method
from designpriors.studies.config import load_default_config
from designpriors.studies.realdata.settings import get_selected_datasets

TABLE_COUNT = 10
MAX_COLUMN_COUNT = 50

POSTERIOR: Method = {
    "label": "Nonlinear posterior",
    "estimator": {
        "gaussian": "designpriors.BayesianCopulaRegressor",
        "binomial": "designpriors.BayesianCopulaClassifier",
    },
    "params": {"nonlinear": True, "progress": False},
}
EBM: Method = {
    "label": "EBM",
    "estimator": {
        "gaussian": "interpret.glassbox.ExplainableBoostingRegressor",
        "binomial": "interpret.glassbox.ExplainableBoostingClassifier",
    },
    # The CPU time of worker processes would not be counted.
    "params": {"n_jobs": 1},
}

_WARMUP_ROW_COUNT = 100


class EbmRow(NamedTuple):
    """A row of ebm.csv: one method's test errors and CPU time on one set. `size` is the training rows' shape."""

    family: str
    set: str
    size: str
    method: str
    loss: float
    clipped_loss: float
    seconds: float


def select_tables(config: Mapping[str, Any]) -> list[str]:
    """Return the names of the data sets that the module's docstring defines, by decreasing number of rows."""
    sources = config["data"]["sources"]
    names = [
        name
        for name in get_selected_datasets(config)
        if sources[name]["family"] in EBM["estimator"] and sources[name]["shape"][1] <= MAX_COLUMN_COUNT
    ]
    return sorted(names, key=lambda name: -sources[name]["shape"][0])[:TABLE_COUNT]


def compare_on_dataset(config: Mapping[str, Any], name: str) -> Iterator[EbmRow]:
    """Yield each method's row for the first split of the data set `name`."""
    max_train_rows = config["realdata"]["large"]["max_train_rows"]
    dataset = load_split_dataset(config, name, seed=config["seed"], split_count=1, max_train_rows=max_train_rows)
    dataset = replace(dataset, groups=None)
    protocol = FitProtocol(seed=config["seed"], folds=config["realdata"]["folds"])
    training_rows, _ = dataset.split(0)
    # Load the compiled code. The rows are spread out, because a file may be sorted by its response.
    warmup_rows = training_rows[:: max(1, len(training_rows) // _WARMUP_ROW_COUNT)]
    tune_and_fit(dataset, warmup_rows, POSTERIOR, protocol, 0)
    for method in (EBM, POSTERIOR):
        record = evaluate_split(dataset, 0, method, protocol)
        yield EbmRow(
            family=dataset.family,
            set=name,
            size=f"{record['n_train']:,} × {record['n_features']:,}",
            method=method["label"],
            loss=record["loss"],
            clipped_loss=record["clipped_loss"],
            seconds=record["seconds"],
        )


def print_summary(results: pd.DataFrame) -> None:
    """Print the ratios of the posterior's errors and time to EBM's, with their geometric means and medians."""
    measures = results.set_index(["method", "set"])[["loss", "clipped_loss", "seconds"]]
    ratios = measures.loc[POSTERIOR["label"]] / measures.loc[EBM["label"]]
    print(f"{POSTERIOR['label']} over {EBM['label']}:")
    print(pd.concat([ratios, ratios.agg([gmean, "median"])]).round(3))


def main() -> None:
    """Run the comparison. The result file is rewritten after each data set."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.against_ebm", description=__doc__)
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="the sets of a trial run, which writes no file")
    trial_names = parser.parse_args().sets
    config = load_default_config(ROOT_DIRECTORY)
    if unknown_names := set(trial_names or ()) - set(config["data"]["sources"]):
        parser.error(f"--sets: the catalogue has no {', '.join(sorted(unknown_names))}.")

    rows = []
    for name in trial_names or select_tables(config):
        for row in compare_on_dataset(config, name):
            print_row(row)
            rows.append(row)
        if not trial_names:
            pd.DataFrame(rows).to_csv(RESULTS_DIRECTORY / "ebm.csv", index=False, float_format="%.5g")
    print_summary(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
