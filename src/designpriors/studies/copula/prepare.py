"""Prepare the paper's three real data sets and their splits into training and test rows.

Each step loads the catalogue `entry` from the downloads that `receipts` describe, and saves a `Dataset` to `dataset`.
Split 0 is the paper's split, or a substitute for it. Any further splits are random.
"""

from pathlib import Path

import numpy as np

from designpriors.studies.comparison.dataset import Dataset, make_leading_split, random_split
from designpriors.studies.data.catalogue import Entry, load_catalogue_entry
from designpriors.studies.seeds import generator

DIABETES_FEATURE_NAMES = ["age", "sex", "BMI", "MAP", "TC", "LDL", "HDL", "TCH", "LTG", "GLU"]
ENERGY_RESPONSE_NAME = "Appliances"


def prepare_diabetes(
    *, receipts: list[Path], dataset: Path, entry: Entry, train_rows: int, splits: int, seed: int
) -> None:
    """Save the diabetes data with `1 + splits` random splits, each with `train_rows` training rows.

    The paper does not give its random split, so split 0 is drawn like the others.
    """
    data = load_catalogue_entry("diabetes", entry, receipts)
    single_stratum = np.zeros(len(data.y))
    roles = [
        random_split(generator(seed, "diabetes", split_index), single_stratum, train_rows)
        for split_index in range(splits + 1)
    ]
    Dataset(data.X, data.y, DIABETES_FEATURE_NAMES, np.stack(roles)).save(dataset)


def prepare_colon(
    *, receipts: list[Path], dataset: Path, entry: Entry, train_rows: int, splits: int, seed: int
) -> None:
    """Save the colon data. Split 0 trains on the first `train_rows` rows, and `splits` more are stratified by class."""
    data = load_catalogue_entry("colon", entry, receipts)
    roles = [make_leading_split(len(data.y), train_rows)]
    for split_index in range(1, splits + 1):
        roles.append(random_split(generator(seed, "colon", split_index), data.y, train_rows))
    Dataset(data.X, data.y, data.names, np.stack(roles), family=entry["family"]).save(dataset)


def prepare_energy(*, receipts: list[Path], dataset: Path, entry: Entry, train_fraction: float) -> None:
    """Save the energy data with one split, which trains on the earliest `train_fraction` of the rows."""
    data = load_catalogue_entry("energy", entry, receipts)
    row_count = len(data.y)
    roles = make_leading_split(row_count, int(train_fraction * row_count))
    Dataset(data.X, data.y, data.names, roles[None]).save(dataset)
