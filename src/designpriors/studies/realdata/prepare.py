"""A data set of the catalogue with its random splits."""

from pathlib import Path
from typing import Any

import numpy as np

from designpriors.errors import InputError
from designpriors.families import get_family
from designpriors.likelihoods.censoring import make_survival_array
from designpriors.studies.comparison.dataset import Dataset, random_split, shuffle_group_labels
from designpriors.studies.data.catalogue import Entry, LoadedDataset, load_catalogue_entry
from designpriors.studies.realdata.settings import count_training_rows
from designpriors.studies.seeds import generator

MIN_TRAINING_ROWS = 10


def prepare_set(*, receipts: list[Path], dataset: Path, source: str, entry: Entry, **splitting: Any) -> None:
    """Write the entry `source` to `dataset`. `splitting` holds the keywords of `make_split_dataset`."""
    data = load_catalogue_entry(source, entry, receipts)
    make_split_dataset(source, data, entry["family"], **splitting).save(dataset)


def make_split_dataset(
    name: str, data: LoadedDataset, family: str, *, splits: int, train_share: float, max_train_rows: int, seed: int
) -> Dataset:
    """Draw stratified random splits of the rows, whatever their groups. Every row that does not train is a test row."""
    training_row_count = count_training_rows(len(data.y), train_share, max_train_rows)
    if training_row_count < MIN_TRAINING_ROWS:
        raise InputError(
            f"data.sources.{name}: {training_row_count} rows are left to train on, and {MIN_TRAINING_ROWS} are needed."
        )
    y = data.y if data.event is None else make_survival_array(data.event, data.y)
    strata = get_family(family).get_strata(y)
    roles = np.stack(
        [random_split(generator(seed, "realdata", name, split), strata, training_row_count) for split in range(splits)]
    )
    groups = None if data.groups is None else shuffle_group_labels(data.groups, seed)
    return Dataset(data.X, y, data.names, roles, family, groups)
