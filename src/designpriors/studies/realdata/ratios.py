"""The ratio of each method's error and time to the baseline's on each set, and summaries over the sets."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import gmean

from designpriors.errors import InputError
from designpriors.families import get_family_names
from designpriors.studies.comparison.fit_records import describe_problem, read_fits
from designpriors.studies.comparison.paired import summarize_differences
from designpriors.studies.realdata.settings import SMALL_TIER
from designpriors.studies.records import read_records

_TIE_TOLERANCE = 1e-6  # Two methods that reach the same fit still differ by their solvers' tolerances.
MIN_SETS_FOR_INTERVAL = 3  # Over two sets, a t interval would extend a dozen standard errors.
_MAX_LISTED_SETS = 5
_AGGREGATIONS = {"loss": "mean", "clipped_loss": "mean", "coverage": "mean", "seconds": "median", "unconverged": "sum"}


def collect_records(*, fits: list[Path], records: Path, comparisons: list[tuple[str, str, str, int]]) -> None:
    """Stack the records of all fits, skips and failures.

    `comparisons` has the tier, the set, the family and the length of each run of consecutive files in `fits`.
    """
    labels = [
        {"tier": tier, "set": name, "family": family}
        for tier, name, family, file_count in comparisons
        for _ in range(file_count)
    ]
    parts = [
        part.assign(**file_labels)
        for file_labels, path in zip(labels, fits, strict=True)
        for part in read_fits([path], text_columns=["warning"])
    ]
    pd.concat([part for part in parts if len(part)]).to_csv(records, index=False, lineterminator="\n")


class BaselineRatios:
    """The records of all fits, averaged over splits and divided by the baseline's in the same tier.

    Attributes
    ----------
    by_set : DataFrame
        A row for each tier, set and method that was fitted, with columns such as `loss` and `loss_ratio`.
    methods : list of str
        The labels, in the order of the records.
    baseline : str
        The baseline's label.
    split_counts : dict of str to int
        The number of splits of each set, for each tier that has a fit.
    """

    def __init__(self, records_path: Path, baseline: str) -> None:
        records = read_records(records_path, text_columns=["set", "status", "reason"])
        self.baseline = baseline
        self.methods: list[str] = list(records["method"].unique())
        is_fitted = records["status"].isna() if "status" in records else np.ones(len(records), dtype=bool)
        is_baseline_fit = is_fitted & (records["method"] == baseline)
        has_baseline = is_baseline_fit.groupby([records["tier"], records["set"]]).transform("any")
        self._problems = records[~is_fitted]
        self._records_without_baseline = records[~has_baseline]
        if not is_baseline_fit.any():
            reasons = self.describe_omissions()
            raise InputError(" ".join([f"The baseline, {baseline}, could be fitted to no set.", *reasons]))
        fits = records[is_fitted & has_baseline]
        fits = fits.assign(unconverged=fits["converged"].eq(False))
        self.split_counts: dict[str, int] = fits.groupby("tier", sort=False)["split"].nunique().to_dict()
        aggregations = {name: function for name, function in _AGGREGATIONS.items() if name in fits}
        aggregations |= {"n_train": "first", "n_features": "first"}
        means = fits.groupby(["tier", "family", "set", "method"], sort=False).agg(aggregations)
        measures = means[["loss", "clipped_loss", "seconds"]]
        ratios = measures / measures.xs(baseline, level="method").reindex(means.index.droplevel("method")).to_numpy()
        self.by_set = means.join(ratios.add_suffix("_ratio")).reset_index()

    def iterate_groups(self) -> Iterator[tuple[str, str, pd.DataFrame]]:
        """Yield the tier, the family's name and the rows of `by_set`, for each pair in which a competitor has a fit.

        If only the baseline has fits, yield its pairs.
        """
        has_competitors = (self.by_set["method"] != self.baseline).any()
        for tier, family in product(self.split_counts, get_family_names()):
            rows = self.by_set[(self.by_set["tier"] == tier) & (self.by_set["family"] == family)]
            if rows["method"].nunique() > (1 if has_competitors else 0):
                yield tier, family, rows

    def summarize(self, rows: pd.DataFrame, measure: str) -> pd.DataFrame:
        """Return a row per method that summarises its ratios of `measure`, over `rows` from `iterate_groups`."""
        summaries = [
            {
                "method": method,
                **_summarize_ratios(sets[f"{measure}_ratio"]),
                "time": gmean(sets["seconds_ratio"]),
                "unconverged": sets["unconverged"].sum(),
            }
            for method, sets in self._split_by_method(rows).items()
        ]
        return pd.DataFrame(summaries)

    def summarize_pairs(self, rows: pd.DataFrame, focus: str) -> pd.DataFrame:
        """Return a row per other method that summarises the clipped loss of `focus` over its own, on their common sets.

        `rows` is from `iterate_groups`. The result is empty if `focus` has no fit in them.
        """
        losses = {method: sets["clipped_loss"] for method, sets in self._split_by_method(rows).items()}
        if focus not in losses:
            return pd.DataFrame()
        focus_losses = losses.pop(focus)
        ratios_by_method = {method: (focus_losses / loss).dropna() for method, loss in losses.items()}
        return pd.DataFrame(
            [
                {"method": method, **_summarize_ratios(ratios)}
                for method, ratios in ratios_by_method.items()
                if len(ratios)
            ]
        )

    def _split_by_method(self, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Return the `rows` of each method that has any, indexed by set, in the order of `methods`."""
        rows_by_method = dict(list(rows.set_index("set").groupby("method")))
        return {method: rows_by_method[method] for method in self.methods if method in rows_by_method}

    def describe_omissions(self) -> Iterator[str]:
        """Yield a sentence for each reason that a method or a set is missing."""
        if len(self._problems):
            for _, problems in self._problems.groupby(["method", "status", "reason"], sort=False):
                names = _list_set_names(problems)
                sets = ", ".join(names) if len(names) <= _MAX_LISTED_SETS else f"{len(names)} sets"
                yield describe_problem(problems.iloc[0].to_dict(), sets)
        if names := _list_set_names(self._records_without_baseline):
            yield f"With no fit of the baseline, these sets are left out: {', '.join(names)}."


def _summarize_ratios(ratios: pd.Series) -> dict[str, Any]:
    """Return the geometric mean, its 95% interval, the median, the maximum and the wins of `ratios`, indexed by set."""
    log_ratio = summarize_differences(np.log(ratios.to_numpy()))
    has_interval = len(ratios) >= MIN_SETS_FOR_INTERVAL
    return {
        "sets": len(ratios),
        "mean": np.exp(log_ratio.mean),
        "low": np.exp(log_ratio.low) if has_interval else np.nan,
        "high": np.exp(log_ratio.high) if has_interval else np.nan,
        "median": ratios.median(),
        "worst": ratios.max(),
        "worst_set": ratios.idxmax(),
        "wins": int((ratios < 1 - _TIE_TOLERANCE).sum()),
    }


def _list_set_names(records: pd.DataFrame) -> list[str]:
    """Return the distinct sets of `records`. A set that has no record in the small tier is labelled with its tier."""
    first_records = records.drop_duplicates("set")
    return [
        name if tier == SMALL_TIER else f"{name} ({tier} tier)"
        for tier, name in zip(first_records["tier"], first_records["set"], strict=True)
    ]
