"""The paper's scenarios, which have blocks of equicorrelated features."""

from pathlib import Path
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

import numpy as np

from designpriors.datasets.features import FeatureBlock
from designpriors.datasets.regression import make_regression_data
from designpriors.studies.seeds import generator

type Partition = Literal["train", "validation", "test"]

PARTITIONS: tuple[Partition, ...] = ("train", "validation", "test")


class Scenario(TypedDict):
    """One entry of the config's `copula.simulation.scenarios`."""

    coefficients: list[list[Any]]
    """The true coefficients, run-length encoded as [value, count] pairs."""
    blocks: list[FeatureBlock]
    """The blocks, from the first feature onwards. Any remaining features are independent standard normals."""
    noise_sd: float
    rows: NotRequired[dict[Partition, int]]
    """The number of rows in each partition of a data set."""


class Sample(NamedTuple):
    """The features `X` (n_rows, n_features) and the response `y` (n_rows,) of simulated rows."""

    X: np.ndarray
    y: np.ndarray


def expand_coefficients(scenario: Scenario) -> np.ndarray:
    """Return the scenario's true coefficients, of shape (n_features,)."""
    values, counts = zip(*scenario["coefficients"], strict=True)
    return np.repeat(np.array(values, dtype=float), counts)


def draw_sample(scenario: Scenario, row_count: int, rng: np.random.Generator) -> Sample:
    """Draw `row_count` independent rows of the scenario's linear model."""
    data = make_regression_data(
        row_count,
        structure="block",
        blocks=scenario["blocks"],
        coefficients=expand_coefficients(scenario),
        noise_sd=scenario["noise_sd"],
        random_state=rng,
    )
    return Sample(data.X, data.y)


def generate_replicates(*, datasets: Path, scenario: str, design: Scenario, count: int, seed: int) -> None:
    """Save replicate data sets of one scenario, each with a training, a validation and a test partition.

    Parameters
    ----------
    datasets : Path
        The output .npz file. It holds the true coefficients as `truth` (n_features,), and for each partition
        `X_<partition>` (count, n_rows, n_features) and `y_<partition>` (count, n_rows).
    scenario : str
        The scenario's name, which labels its seeds.
    design : Scenario
        The scenario's definition.
    count : int
        The number of replicates.
    seed : int
        The config's seed.
    """
    arrays: dict[str, Any] = {"truth": expand_coefficients(design)}
    for partition in PARTITIONS:
        samples = [
            draw_sample(design, design["rows"][partition], generator(seed, "scenario", scenario, replicate, partition))
            for replicate in range(count)
        ]
        arrays[f"X_{partition}"] = np.stack([sample.X for sample in samples])
        arrays[f"y_{partition}"] = np.stack([sample.y for sample in samples])
    np.savez(datasets, **arrays)
