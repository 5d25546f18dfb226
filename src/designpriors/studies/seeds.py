"""Seeds that depend on the labels of a replicate, and never on the batch or the worker that draws it."""

import hashlib
import json

import numpy as np


def derive_seed(seed: int, *labels: str | int) -> int:
    """Derive a 32-bit seed from the config's `seed` and the `labels` of a replicate, such as ("colon", 7)."""
    digest = hashlib.sha256(json.dumps([seed, *map(str, labels)]).encode()).digest()
    return int.from_bytes(digest[:4])


def generator(seed: int, *labels: str | int) -> np.random.Generator:
    """Create the random number generator of one replicate.

    Parameters
    ----------
    seed : int
        The config's seed.
    *labels : str or int
        The labels that identify the replicate, such as a study's name and an index.

    Returns
    -------
    numpy.random.Generator
        A generator seeded with `derive_seed(seed, *labels)`.
    """
    return np.random.default_rng(derive_seed(seed, *labels))


def parse_batch_range(batch: str) -> range:
    """Return the replicate indices of a batch named "FIRST-LAST", where both ends are inclusive."""
    first_index, last_index = map(int, batch.split("-"))
    return range(first_index, last_index + 1)
