"""Summaries of the posterior draws for `JeffreysFit`, whose methods document the columns."""

from functools import cached_property, partial

import numpy as np
import pandas as pd

from designpriors._utils.validation import get_central_levels
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.weighted import WeightedDraws

_SAMPLED_COLUMNS = ["mean", "sd", "hpd_low", "hpd_high", "median", "p_positive"]
_ML_COLUMNS = ["ml", "ml_se", "ml_p"]
_SUMMARY_COLUMNS = ["mode", "mean", "sd", "hpd_low", "hpd_high", *_ML_COLUMNS, "median", "p_positive"]
# The width of the central 98% in interquartile ranges. This is twice the value for a normal distribution.
_MAX_TAIL_WIDTH_RATIO = 7
# An interval is borderline if one of its limits is within this many Monte Carlo standard errors of zero.
_BORDERLINE_SE_COUNT = 4


class PosteriorTables:
    """The posterior of one analysis, as tables with a row for each coefficient.

    Parameters
    ----------
    analysis : Analysis
        The source of the draws, which are generated when the first table needs them.
    coefficient_names : Index of shape (d,)
        The index of every table.
    """

    def __init__(self, analysis: Analysis, coefficient_names: pd.Index) -> None:
        self._analysis = analysis
        self._coefficient_names = coefficient_names
        self._errors_by_level: dict[float, np.ndarray] = {}

    @cached_property
    def is_long_tailed(self) -> bool:
        """Whether the data are completely separated, or some coefficient's draws have very long tails."""
        if self._analysis.likelihood.is_completely_separated and not self._analysis.model.is_saturated:
            return True
        quantiles = self._analysis.posterior.draws.compute_quantiles([0.01, 0.25, 0.75, 0.99])
        low, lower_quartile, upper_quartile, high = quantiles.T
        return bool((high - low > _MAX_TAIL_WIDTH_RATIO * (upper_quartile - lower_quartile)).any())

    def tabulate_summary(self, level: float) -> pd.DataFrame:
        """Tabulate the mode, the statistics of the draws and the maximum-likelihood fit."""
        analysis = self._analysis
        columns = {"mode": analysis.mode.coefficients}
        columns.update(zip(_SAMPLED_COLUMNS, _compute_statistics(analysis.posterior.draws, level).T, strict=True))
        columns.update(zip(_ML_COLUMNS, analysis.likelihood.compute_wald_table().T, strict=True))
        table = pd.DataFrame({name: columns[name] for name in _SUMMARY_COLUMNS}, index=self._coefficient_names)
        return table if analysis.has_converged else table.assign(converged=False)

    def tabulate_errors(self, level: float) -> pd.DataFrame:
        """Tabulate the Monte Carlo standard errors of the statistics of the draws."""
        if level not in self._errors_by_level:
            statistic = partial(_compute_statistics, level=level)
            self._errors_by_level[level] = self._analysis.posterior.estimate_standard_error(statistic)
        errors = self._errors_by_level[level]
        return pd.DataFrame(errors, index=self._coefficient_names, columns=_SAMPLED_COLUMNS, copy=True)

    def tabulate_intervals(self, level: float) -> pd.DataFrame:
        """Tabulate the medians, the equal-tailed limits, and twice the smaller probability on either side of zero."""
        draws = self._analysis.posterior.draws
        quantiles = draws.compute_quantiles([0.5, *get_central_levels(level)])
        table = pd.DataFrame(quantiles, index=self._coefficient_names, columns=["estimate", "low", "high"])
        positive_probabilities = draws.positive_probability
        return table.assign(p=2 * np.minimum(positive_probabilities, 1 - positive_probabilities))

    def tabulate_verdicts(self, level: float) -> pd.DataFrame:
        """Tabulate the intervals with their Monte Carlo errors, and classify each by its position relative to zero."""
        posterior = self._analysis.posterior
        if self.is_long_tailed:
            compute_limits = partial(_compute_equal_tailed_limits, level=level)
            limits = compute_limits(posterior.draws)
            errors = posterior.estimate_standard_error(compute_limits)
        else:
            limits = posterior.draws.compute_hpd_intervals(level)
            errors = self.tabulate_errors(level)[["hpd_low", "hpd_high"]].to_numpy()
        is_borderline = (np.abs(limits) <= _BORDERLINE_SE_COUNT * errors).any(axis=1)
        verdicts = np.select(
            [is_borderline, limits[:, 0] > 0, limits[:, 1] < 0],
            ["borderline", "above zero", "below zero"],
            default="holds zero",
        )
        columns = ["low", "high", "low_error", "high_error"]
        table = pd.DataFrame(np.hstack([limits, errors]), index=self._coefficient_names, columns=columns)
        return table.assign(verdict=verdicts)


def _compute_statistics(draws: WeightedDraws, level: float) -> np.ndarray:
    """Return the `_SAMPLED_COLUMNS`, as an array of shape (d, 6)."""
    return np.column_stack(
        [
            draws.mean,
            draws.sd,
            draws.compute_hpd_intervals(level),
            draws.compute_quantiles([0.5]),
            draws.positive_probability,
        ]
    )


def _compute_equal_tailed_limits(draws: WeightedDraws, level: float) -> np.ndarray:
    """Return the limits (d, 2) of each coefficient's equal-tailed interval."""
    return draws.compute_quantiles(get_central_levels(level))
