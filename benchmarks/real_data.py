"""Time the default fits against cv.glmnet's, on random splits of the catalogue's data sets and with the same folds."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import ROOT_DIRECTORY
from benchmarks.cv_glmnet import L1_RATIOS, get_glmnet_version, make_input_arrays, run_cv_glmnet
from benchmarks.timing import REPEAT_SECONDS, measure_best_ms
from designpriors._utils.folds import Folds
from designpriors.copula.bayesian import PosteriorEstimator, has_posterior_estimator, make_posterior_estimator
from designpriors.copula.cross_validated import CrossValidatedEstimator, make_cv_estimator
from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.folds import make_inner_folds
from designpriors.studies.config import load_default_config
from designpriors.studies.data.catalogue import prepare_catalogue_entry
from designpriors.studies.data.fetch import Source
from designpriors.studies.realdata.prepare import make_split_dataset
from designpriors.studies.realdata.settings import get_selected_datasets

SPLIT_COUNT = 2
FOLD_COUNT = 10
_MAX_QUICK_FEATURES = 20


class RealDataRow(NamedTuple):
    """A row of real.csv. `set` is the data set's name, and `size` is the shape of its training rows."""

    family: str
    set: str
    size: str
    split: int
    work: str
    ours_ms: float
    peer: str
    peer_ms: float
    converged: bool


def load_datasets(seed: int, split_count: int) -> Iterator[tuple[str, Dataset]]:
    """Yield the data sets of the `realdata` study with their names, split as its small tier splits them."""
    config = load_default_config(ROOT_DIRECTORY)
    max_train_rows = config["realdata"]["max_train_rows"]
    for name in get_selected_datasets(config):
        yield name, load_split_dataset(config, name, seed=seed, split_count=split_count, max_train_rows=max_train_rows)


def load_split_dataset(
    config: Mapping[str, Any], name: str, *, seed: int, split_count: int, max_train_rows: int
) -> Dataset:
    """Return the catalogue's data set `name` with the splits of the `realdata` study. Download it if it is missing."""
    entry = config["data"]["sources"][name]
    path = None
    if "url" in entry:
        path = Path(config["results_dir"], "downloads", entry["file"])
        source = Source(name=name, target=path, url=entry["url"], sha256=entry["sha256"])
        source.obtain(config["data"]["retries"], config["data"]["timeout"])
    return make_split_dataset(
        name,
        prepare_catalogue_entry(name, entry, path),
        entry["family"],
        splits=split_count,
        train_share=config["realdata"]["train_share"],
        max_train_rows=max_train_rows,
        seed=seed,
    )


def run_benchmark(seed: int, quick: bool) -> Iterator[RealDataRow]:
    """Yield a row for each data set, split and estimator. `quick` runs one split of the sets with few features."""
    peer = f"cv.glmnet {get_glmnet_version()}"
    loaded_tasks: set[tuple[str, str]] = set()
    for name, dataset in load_datasets(seed, 1 if quick else SPLIT_COUNT):
        if quick and dataset.X.shape[1] > _MAX_QUICK_FEATURES:
            continue
        family = dataset.family
        l1_ratios = L1_RATIOS if has_posterior_estimator(family) else L1_RATIOS[:1]
        for split in range(dataset.split_count):
            training_rows, test_rows = dataset.split(split)
            training_rows, folds = make_inner_folds(dataset, training_rows, FOLD_COUNT, seed, split)
            X = dataset.X[training_rows]
            y = dataset.y[training_rows]
            arrays = make_input_arrays(dataset, training_rows, folds, test_rows)
            glmnet_ms = 1000 * run_cv_glmnet(arrays, family, l1_ratios, REPEAT_SECONDS).seconds
            for task, estimator in _make_estimators(family, folds).items():
                if (family, task) not in loaded_tasks:
                    estimator.fit(X[:, :2].copy(), y)  # Load the compiled code, once in a process.
                    loaded_tasks.add((family, task))
                library_ms = measure_best_ms(partial(estimator.fit, X, y))
                # The posterior has no setting to tune, so its peer is the search over all ratios, not the lasso.
                peer_ms = glmnet_ms.sum() if task == "Posterior" else glmnet_ms[0]
                yield RealDataRow(
                    family=family,
                    set=name,
                    size=f"{len(X):,} × {X.shape[1]:,}",
                    split=split,
                    work=task,
                    ours_ms=library_ms,
                    peer=peer,
                    peer_ms=peer_ms,
                    converged=estimator.converged_,
                )


def _make_estimators(family: str, folds: Folds) -> dict[str, CrossValidatedEstimator | PosteriorEstimator]:
    """Return the family's unfitted default estimators, by their names in the column `work`."""
    estimators: dict[str, CrossValidatedEstimator | PosteriorEstimator] = {
        "LGC": make_cv_estimator(family, cv=folds),
        "LTC": make_cv_estimator(family, cv=folds, copula="t"),
    }
    if has_posterior_estimator(family):
        estimators["Posterior"] = make_posterior_estimator(family, progress=False)
    return estimators
