"""The settings, the fit and the summaries that all Bayesian estimators share."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
lazy import pandas as pd

from designpriors._utils.parallel import limit_blas_threads, open_parallel_map
from designpriors._utils.validation import check_choice, check_count, check_number
from designpriors.copula.fitting.base import LinearModel
from designpriors.copula.fitting.inputs import FitInputs, RowArguments
from designpriors.copula.group_effects import tabulate_group_effects
from designpriors.copula.sampler.base import LinearSampler
from designpriors.copula.sampler.clusters import iterate_correlated_clusters
from designpriors.copula.sampler.diagnostics import MAX_R_HAT
from designpriors.copula.sampler.hyperparameters import PRIORS
from designpriors.copula.sampler.inputs import prepare_sampler_inputs
from designpriors.copula.sampler.posterior import Posterior
from designpriors.copula.sampler.run import run_chains
from designpriors.copula.term_analysis import TermAnalysis, select_reference_rows
from designpriors.errors import AccuracyWarning, InputError
from designpriors.prediction.mixture import MixturePredictor
lazy from designpriors.copula.effects import compute_term_effects, tabulate_term_effects
lazy from designpriors.copula.fitting.groups import encode_new_groups, encode_training_groups
lazy from designpriors.copula.structured.fit import build_structured_sampler
lazy from designpriors.formulas.groups import GroupEncoder

_MIN_TARGET_SE = 0.001
_MIN_SWEEPS = 2 * LinearSampler.warm_up_sweeps


@dataclass(eq=False, repr=False)
class PosteriorEstimator(LinearModel):
    """The base class of the Bayesian estimators. `BayesianCopulaRegressor` documents the settings."""

    prior: str = "adaptive"
    chains: int = 4
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0
    penalty_factor: ArrayLike | None = None
    fit_intercept: bool = True
    target_se: float = 0.05
    max_sweeps: int | None = None
    progress: bool = True
    nonlinear: bool = False

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Self:
        """Sample the posterior.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The response.
        sample_weight : array-like of shape (n_rows,), optional
            The number of times that each row counts. A weight of 2 is equivalent to a row that occurs twice.
        groups : array-like of shape (n_rows,) or (n_rows, n_grouping_columns), optional
            Labels, such as each row's patient and site. Every label gets a random intercept, and every grouping column
            its own variance.

        Returns
        -------
        self
            The fitted estimator.

        Warns
        -----
        AccuracyWarning
            If the chains do not meet the accuracy target within `max_sweeps`.
        """
        return self._fit(X, y, RowArguments(sample_weight=sample_weight, groups=groups))

    def draws(self, size: int = 1000, seed: int | None = None, intercept: bool = False) -> np.ndarray:
        """Draw coefficients from the posterior.

        Parameters
        ----------
        size : int, default=1000
            The number of draws.
        seed : int, optional
            The seed of the draws. The default is that of the fit.
        intercept : bool, default=False
            Whether the first column holds the intercepts.

        Returns
        -------
        ndarray of shape (size, n_features) or (size, 1 + n_features)
            The slopes in the units of X, after any intercepts.
        """
        self._check_has_slopes("draws")
        rng = np.random.default_rng(self.posterior_.seed if seed is None else seed)
        slopes, intercepts = self.posterior_.draw_coefficients(check_count("size", size, 0), rng)
        return np.column_stack([intercepts, slopes]) if intercept else slopes

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the posterior of each slope.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the central intervals.

        Returns
        -------
        DataFrame
            A row per feature, with the `mean`, the `sd`, the limits `low` and `high`, `p_positive` = P(β > 0) and the
            `inclusion` probability. A constant or aliased feature has NaN for its SD, its limits and P(β > 0). A
            nonlinear fit has no slopes, and returns `importance(level)`.

        Warns
        -----
        AccuracyWarning
            If some coefficients have mixed poorly, and less well than the predictions.
        """
        check_is_fitted(self)
        if not hasattr(self, "coef_"):
            return self.importance(level)
        columns = {
            "mean": self.coef_.ravel(),
            **self.posterior_.summarize_coefficients(level, self.scales_),
            "inclusion": self.inclusion_,
        }
        if self.diagnostics_.has_poor_coefficient_mixing:
            warnings.warn(str(self.diagnostics_), AccuracyWarning, stacklevel=2)
        return pd.DataFrame(columns, index=self.get_feature_names())

    def importance(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate how much each feature, and each grouping column, moves the linear predictor.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the central intervals.

        Returns
        -------
        DataFrame
            A row per term, the most important first, with its `importance` and the limits `low` and `high`. Importance
            is the SD of the term's contribution, interactions included, in the units of the response or in log odds.
            It is never negative, so a term without an effect has a `low` near 0 and not below it.
        """
        return self.analyze_terms().tabulate_importance(level)

    def effects(self, terms: str | Iterable[str] | None = None, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the partial effect of each feature and each grouping column, which `plot_effects` draws.

        Parameters
        ----------
        terms : str or iterable of str, optional
            The terms, as `importance` labels them. The default is all of them, the most important first.
        level : float, default=0.95
            The probability of the pointwise central intervals.

        Returns
        -------
        DataFrame
            A row per `term` and `value`, with the `effect` and its limits `low` and `high`. The effect is the mean of
            the linear predictor with the feature set to that value, minus its mean over the feature's own values. A
            linear fit without groups keeps no rows, so its values span two SDs on each side of the mean.
        """
        return tabulate_term_effects(compute_term_effects(self, terms, level))

    def signal_fractions(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate how the variance of the linear predictor divides among the kinds of effect.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the central intervals.

        Returns
        -------
        DataFrame
            The rows `linear`, `additive` (what curves in single terms add), `interaction` and one per grouping column,
            with their `fraction` and its limits `low` and `high`. The fractions sum to 1.
        """
        return self.analyze_terms().tabulate_signal_fractions(level)

    def group_effects(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the effect of each group on the linear predictor.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the central intervals.

        Returns
        -------
        DataFrame
            A row per group, indexed by its `term` and its `group` label, with the `effect`, `low` and `high`.

        Raises
        ------
        InputError
            If the fit has no groups.
        """
        check_is_fitted(self)
        return tabulate_group_effects(self._make_predictor(), self._get_group_encoder(), level)

    def analyze_terms(self) -> TermAnalysis:
        """Prepare the summaries by term, with each feature as a term.

        Returns
        -------
        TermAnalysis
            The object from which `importance`, `signal_fractions` and `plot_effects` take their values.
        """
        check_is_fitted(self)
        rows = getattr(self, "_reference_rows", None)
        if rows is None:
            # A linear fit keeps no rows. These have each feature's mean and SD, which is all that it needs.
            steps = np.linspace(-1, 1, 3)
            rows = self.posterior_.axes.means + np.outer(steps / steps.std(), self.scales_)
        encoder = self._get_group_encoder()
        group_labels = [] if encoder is None else [f"(1 | {term.name})" for term in encoder.terms]
        terms = {name: [index] for index, name in enumerate(self.get_feature_names())}
        return TermAnalysis(self.posterior_, rows, terms, group_labels)

    @available_if(lambda estimator: not estimator.nonlinear)
    def coef_interval(self, level: float = 0.95) -> np.ndarray:
        """Compute the central credible interval of each slope, as a simulation study expects of any estimator.

        Parameters
        ----------
        level : float, default=0.95
            The probability of each interval.

        Returns
        -------
        ndarray of shape (n_features, 2)
            The `low` and `high` of `summary`.
        """
        return self.summary(level)[["low", "high"]].to_numpy()

    def cluster_inclusion(self, correlation: float = 0.8) -> pd.DataFrame:
        """Tabulate the probability that a cluster of highly correlated features has an included member.

        The members' separate probabilities understate that. Clusters are formed greedily: the unassigned feature with
        the highest inclusion probability leads the next one.

        Parameters
        ----------
        correlation : float, default=0.8
            The smallest absolute correlation of a member with its cluster's leader.

        Returns
        -------
        DataFrame
            A row per cluster, indexed by its leader, with its `size`, its `inclusion` probability and the names of its
            `members`. The most probable cluster is first.

        Raises
        ------
        InputError
            If the prior is "lgc", or the fit is nonlinear.
        """
        self._check_has_slopes("cluster_inclusion")
        if np.isnan(self.inclusion_).any():
            raise InputError('prior="lgc" sets no coefficient to zero, so it has no inclusion probabilities.')
        names = self.get_feature_names()
        clusters = iterate_correlated_clusters(self.posterior_, check_number("correlation", correlation, 0, 1))
        rows = [
            (names[members[0]], len(members), probability, [names[j] for j in members])
            for members, probability in clusters
        ]
        table = pd.DataFrame(rows, columns=["leader", "size", "inclusion", "members"]).set_index("leader")
        return table.sort_values("inclusion", ascending=False, kind="stable")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "posterior_")

    @limit_blas_threads()
    def _fit(self, X: ArrayLike, y: ArrayLike, row_arguments: RowArguments) -> Self:
        check_choice("prior", self.prior, PRIORS)
        if not isinstance(self.nonlinear, bool | np.bool_):
            raise InputError(f"nonlinear must be True or False; got {self.nonlinear!r}.")
        chain_count = check_count("chains", self.chains, 1)
        target_se = check_number("target_se", self.target_se, _MIN_TARGET_SE, 1)
        max_sweeps = None if self.max_sweeps is None else check_count("max_sweeps", self.max_sweeps, _MIN_SWEEPS)
        inputs = self._make_inputs(X, y, row_arguments)
        self.group_encoder_: GroupEncoder | None = None
        if row_arguments.groups is not None:
            self.group_encoder_, group_codes = encode_training_groups(row_arguments.groups, inputs.weights)
            inputs = replace(inputs, group_codes=group_codes)

        seed = int(check_random_state(self.random_state).randint(2**31))
        is_structured = self.nonlinear or inputs.group_codes is not None
        if is_structured:
            sampler = build_structured_sampler(inputs, self.prior, self.nonlinear, seed)
        else:
            sampler = LinearSampler(prepare_sampler_inputs(inputs, self.prior))
        with open_parallel_map(self.n_jobs) as parallel_map:
            draws, self.diagnostics_ = run_chains(
                sampler, chain_count, seed, target_se, max_sweeps, parallel_map, self.progress
            )

        self.posterior_ = Posterior.from_draws(sampler, draws, seed)
        self._store_slopes()
        self._reference_rows = select_reference_rows(inputs.X, inputs.weights, seed) if is_structured else None
        self.scales_ = sampler.inputs.rows.feature_sds
        self.converged_ = self.diagnostics_.error <= target_se and self.diagnostics_.r_hat <= MAX_R_HAT
        if not self.converged_:
            warnings.warn(self._describe_missed_target(target_se), AccuracyWarning, stacklevel=4)
        return self

    def _store_slopes(self) -> None:
        """Set `coef_`, `intercept_` and `inclusion_`. A nonlinear fit removes those of any earlier fit instead."""
        if self.nonlinear:
            for name in ("coef_", "intercept_", "inclusion_"):
                if hasattr(self, name):
                    delattr(self, name)
            return
        self._set_coefficients(self.posterior_.slopes, self.posterior_.intercept)
        inclusion = self.posterior_.inclusion
        self.inclusion_ = np.full_like(inclusion, np.nan) if self.prior == "lgc" else inclusion

    def _check_has_slopes(self, method: str) -> None:
        check_is_fitted(self)
        if not hasattr(self, "coef_"):
            raise InputError(
                f"`{method}` describes slopes, and nonlinear=True has none. Use importance or plot_effects."
            )

    def _get_group_encoder(self) -> GroupEncoder | None:
        return getattr(self, "group_encoder_", None)  # An estimator that release 0.1.0 pickled has no such attribute.

    def _validate_rows_and_groups(self, X: ArrayLike, groups: ArrayLike | None) -> tuple[np.ndarray, np.ndarray | None]:
        """Return new rows as finite floats, and the codes of their groups if any are given."""
        rows = self._validate_new_rows(X)
        return rows, None if groups is None else encode_new_groups(self._get_group_encoder(), groups, len(rows))

    def _make_inputs(self, X: ArrayLike, y: ArrayLike, row_arguments: RowArguments) -> FitInputs:
        """Validate the data and the settings, and record X's features and any classes."""
        X, y = self._validate_training_data(X, y)
        inputs = FitInputs.from_arguments(
            X,
            y,
            row_arguments.sample_weight,
            family=self.get_family().name,
            penalty_factor=self.penalty_factor,
            fit_intercept=self.fit_intercept,
        )
        is_valid_factor = np.isin(inputs.penalty_factors, (0, 1))
        if not is_valid_factor.all():
            raise InputError(
                "penalty_factor must be 1, or 0 for a feature outside the prior, because the prior's scale is "
                f"estimated; got {inputs.penalty_factors[~is_valid_factor][0]:g}."
            )
        return inputs

    def _describe_missed_target(self, target_se: float) -> str:
        diagnostics = self.diagnostics_
        return (
            f"After {diagnostics.sweeps:,} sweeps the predictions' Monte Carlo error is {diagnostics.error:.1%} of "
            f"their posterior SD (target {target_se:.1%}) and R̂ is {diagnostics.r_hat:.3f} (target {MAX_R_HAT}). "
            f"Increase max_sweeps above {diagnostics.sweeps:,}."
        )

    def _make_predictor(self) -> MixturePredictor:
        return self.posterior_.make_predictor(self.get_family().link)
