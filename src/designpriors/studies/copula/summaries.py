"""Readers and summaries of the records, for the tables, the figures and the claims."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from designpriors.studies.comparison.fit_records import read_successful_fits
from designpriors.studies.comparison.paired import Difference, summarize_differences
from designpriors.studies.records import read_records


class SplitFits(NamedTuple):
    """The records of the fits to a real data set."""

    paper_split: pd.DataFrame
    """The records of split 0, indexed by method."""
    repeated_splits: pd.DataFrame
    """The records of all other splits."""


def read_simulation(paths: Iterable[Path]) -> pd.DataFrame:
    """Read the simulation's records, grouped by scenario and otherwise in file order, and add an `rmse` column."""
    fits_by_scenario = read_successful_fits(paths).groupby("scenario", sort=False)
    fits = pd.concat(scenario_fits for _, scenario_fits in fits_by_scenario)
    return fits.assign(rmse=np.sqrt(fits["mse"]))


def read_splits(paths: Iterable[Path]) -> SplitFits:
    """Read the records of a comparison, and separate the paper's split from the repeated splits."""
    fits = read_successful_fits(paths, text_columns=["kept"])
    return SplitFits(paper_split=fits[fits["split"] == 0].set_index("method"), repeated_splits=fits[fits["split"] > 0])


class EnergyErrors:
    """The test errors of the energy study.

    Parameters
    ----------
    block_errors_path : Path
        The records of each method's MSE in each block of the test period.
    bootstrap_errors_path : Path
        The records of each prior's test MSE for each bootstrap draw of its resamples.

    Attributes
    ----------
    block_records : DataFrame
        One row per method and block.
    block_losses : DataFrame of shape (n_blocks, n_methods)
        The MSEs times the blocks' relative sizes, so that a column's mean is the MSE of the whole test period.
    """

    def __init__(self, block_errors_path: Path, bootstrap_errors_path: Path) -> None:
        self.block_records = read_successful_fits([block_errors_path])
        block_sizes = self.block_records["rows"]
        weighted_records = self.block_records.assign(loss=self.block_records["mse"] * block_sizes / block_sizes.mean())
        self.block_losses = weighted_records.pivot(index="block", columns="method", values="loss")
        self._bootstrap_mses = read_records(bootstrap_errors_path).pivot(index="draw", columns="method", values="mse")

    def compare_methods(self, method: str, baseline: str) -> Difference:
        """Return the test MSE of `method` minus that of `baseline`.

        The SE includes the variance between blocks and the variance due to the resamples, which can be as large.
        """
        # A method that is fitted once has no resamples, and so adds no variance.
        bootstrap_mses = self._bootstrap_mses.reindex(columns=[method, baseline], fill_value=0.0).to_numpy()
        resampling_variance = float(np.var(bootstrap_mses[:, 0] - bootstrap_mses[:, 1], ddof=1))
        block_differences = (self.block_losses[method] - self.block_losses[baseline]).to_numpy()
        return summarize_differences(block_differences, other_variance=resampling_variance)


def compare_columns(values: pd.DataFrame, method: str, baseline: str) -> Difference:
    """Return the mean of the column `method` minus the column `baseline`, for independent rows of `values`."""
    return summarize_differences((values[method] - values[baseline]).to_numpy(dtype=float))
