"""Collect the results of a study's comparison from its jobs, and rank the methods."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from designpriors._utils.archive import read_archive
from designpriors.families import Family
from designpriors.studies.comparison.dataset import Dataset, load_dataset
from designpriors.studies.comparison.fit_records import require_successful_method, separate_problems
from designpriors.studies.comparison.jackknife import compare_with_null_model
from designpriors.studies.comparison.methods import Method
from designpriors.studies.comparison.paired import Difference, compare_over_splits
from designpriors.studies.comparison.split_details import DETAIL_COLUMNS, decode_held_out_predictions
from designpriors.studies.comparison.summary import (
    NULL_MODEL_LABEL,
    SingleSplitLosses,
    append_null_model_records,
    compute_null_row_losses,
    tabulate_differences,
    tabulate_metrics,
)
from designpriors.studies.records import read_records
from designpriors.studies.user.results import FullFit, MethodResult

POSTERIOR_LOSS_TOLERANCE = 0.03
"""A posterior ranks first, because it gives intervals, if its test loss exceeds the lowest by at most this fraction."""

_HIGHER_IS_BETTER_METRICS = ("auc", "concordance")
_OPPOSITE_VERDICTS = {"better": "worse", "worse": "better", "tie": "tie"}


@dataclass(frozen=True, kw_only=True)
class ComparisonResults:
    """The fits of a study's comparison, and the statistics that the report derives from them."""

    data: Dataset
    methods: list[Method]
    """The study's methods, including any that were skipped or failed."""
    records: pd.DataFrame
    """One row per method and split, including the null model's."""
    problems: pd.DataFrame
    """One row per method that was skipped or failed."""
    full_fits: dict[str, FullFit]
    """Each successful method's fit to all rows, by label."""
    test_units: np.ndarray | None = None
    """If there is only one split, labels of the sets of its test rows that are treated as independent."""
    _gain_cache: dict[tuple[str, str], Difference] = field(default_factory=dict, init=False, repr=False)

    @property
    def family(self) -> Family:
        """The family of the response."""
        return self.data.response_family

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """The result of `tabulate_metrics`, indexed by label."""
        return tabulate_metrics(self.records, self.family).set_index("method")

    @cached_property
    def differences(self) -> pd.DataFrame:
        """The result of `tabulate_differences`."""
        single_split = None
        if self.test_units is not None:
            single_split = SingleSplitLosses(row_losses=self._compute_test_row_losses(), units=self.test_units)
        loss_resolution = self.family.compute_loss_resolution(self.data.y)
        return tabulate_differences(self.methods, self.records, loss_resolution, single_split)

    def _compute_test_row_losses(self) -> dict[str, np.ndarray]:
        """Return the losses on the only split's test rows, by label."""
        _, test_rows = self.data.split(0)
        row_losses = {NULL_MODEL_LABEL: compute_null_row_losses(self.data, 0)}
        for label in self.full_fits:
            _, predictions = self.get_held_out_predictions(label)
            row_losses[label] = self.family.compute_losses(self.data.y[test_rows], predictions, self.data.classes)
        return row_losses

    def get_split_records(self, label: str) -> pd.DataFrame:
        """Return one method's records in the order of the splits."""
        return self.records[self.records["method"] == label].sort_values("split")

    def get_held_out_predictions(self, label: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the rows that some split holds out, and the method's first prediction of each."""
        return decode_held_out_predictions(self.data, self.get_split_records(label)["predicted"].fillna("").tolist())

    def get_differences_from(self, baseline: str) -> pd.DataFrame:
        """Return the rows of `differences` for each other method's loss minus that of `baseline`, indexed by label."""
        pairs = self.differences
        direct_pairs = pairs[pairs["baseline"] == baseline]
        opposite_pairs = pairs[pairs["method"] == baseline]
        negated_pairs = opposite_pairs.assign(
            method=opposite_pairs["baseline"],
            mean=-opposite_pairs["mean"],
            low=-opposite_pairs["high"],
            high=-opposite_pairs["low"],
            verdict=opposite_pairs["verdict"].map(_OPPOSITE_VERDICTS),
        )
        table = pd.concat([direct_pairs, negated_pairs]).drop(columns="baseline").set_index("method")
        return table.drop(NULL_MODEL_LABEL)

    def compute_gain(self, label: str, metric: str) -> Difference:
        """Return the method's improvement on the null model in `metric`. Above zero favours the method."""
        # On a single split, each estimate needs a jackknife.
        if (label, metric) not in self._gain_cache:
            difference = self._compare_with_null_model(label, metric)
            is_higher_better = metric in _HIGHER_IS_BETTER_METRICS
            self._gain_cache[label, metric] = difference if is_higher_better else difference.negate()
        return self._gain_cache[label, metric]

    def _compare_with_null_model(self, label: str, metric: str) -> Difference:
        """Return the method's `metric` minus the null model's."""
        if metric == "loss":
            row = self.differences.set_index(["method", "baseline"]).loc[label, NULL_MODEL_LABEL]
            return Difference(mean=row["mean"], se=row["se"], low=row["low"], high=row["high"])
        if self.test_units is None:
            return compare_over_splits(self.records, label, NULL_MODEL_LABEL, metric)
        _, predictions = self.get_held_out_predictions(label)
        return compare_with_null_model(self.data, predictions, self.test_units, metric)

    @cached_property
    def headline_metric(self) -> str:
        """The metric by which the findings judge the methods: the family's own if it is informative, or the loss."""
        metric = self.family.headline_metric
        if metric is None or self.metrics[metric].isna().any():
            return "loss"
        gain = self.compute_gain(self.recommended_label, metric)
        if np.isnan(gain.se):
            return "loss"
        # If one class dominates, informative probabilities need not change the most probable class.
        if metric == "error_rate" and gain.low <= 0:
            return "loss"
        return metric

    @cached_property
    def predictive_labels(self) -> list[str]:
        """The methods whose gain over the null model in the headline metric has a 95% interval above zero."""
        return [label for label in self.full_fits if self.compute_gain(label, self.headline_metric).low > 0]

    def has_converged(self, label: str) -> bool:
        """Return whether the method's fits converged on every split and on all rows."""
        return bool(self.full_fits[label]["converged"] and self.metrics["unconverged"][label] == 0)

    @cached_property
    def ranking(self) -> list[str]:
        """The labels by test loss, except that converged posteriors within `POSTERIOR_LOSS_TOLERANCE` come first."""
        losses = self.metrics["loss"][list(self.full_fits)]
        max_posterior_loss = (1 + POSTERIOR_LOSS_TOLERANCE) * losses.min()

        def get_sort_key(label: str) -> tuple[bool, float]:
            is_converged_posterior = "posterior" in self.full_fits[label] and self.has_converged(label)
            is_preferred = is_converged_posterior and losses[label] <= max_posterior_loss
            return not is_preferred, losses[label]

        return sorted(self.full_fits, key=get_sort_key)

    @property
    def recommended_label(self) -> str:
        """The first method of the `ranking`."""
        return self.ranking[0]

    @property
    def best_posterior_label(self) -> str | None:
        """The first copula posterior of the `ranking`, or None if there is none."""
        return next((label for label in self.ranking if "posterior" in self.full_fits[label]), None)


def read_comparison_results(
    methods: list[Method], dataset_path: Path, method_result_paths: list[Path], split_record_paths: list[Path]
) -> ComparisonResults:
    """Read the outputs of a comparison's jobs, and raise InputError if no method succeeded.

    Parameters
    ----------
    methods : list of Method
        The study's methods.
    dataset_path : Path
        The data set that `prepare_study` wrote.
    method_result_paths : list of Path
        The output of `fit_method` for each method.
    split_record_paths : list of Path
        The outputs of `fit_splits` for any further batches of splits.

    Returns
    -------
    ComparisonResults
        The results.
    """
    data = load_dataset(dataset_path)
    method_results = [cast(MethodResult, read_archive(path)) for path in method_result_paths]
    first_batch = pd.DataFrame([record for result in method_results for record in result["records"]])
    later_batches = [read_records([path], DETAIL_COLUMNS) for path in split_record_paths]
    records, problems = separate_problems(pd.concat([first_batch, *later_batches]))
    require_successful_method(records, problems)

    # A method that failed only in a later batch has a fit to all rows, which is excluded too.
    successful_labels = set(records["method"])
    full_fits = {
        result["label"]: result["full_fit"]
        for result in method_results
        if result["full_fit"] is not None and result["label"] in successful_labels
    }
    return ComparisonResults(
        data=data,
        methods=methods,
        records=append_null_model_records(records, data),
        problems=problems,
        full_fits=full_fits,
        test_units=method_results[0]["test_units"],
    )
