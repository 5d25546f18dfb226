"""One binomial regression under Jeffreys's prior, from a formula.

This module is the public interface. `analysis` computes the results, `profile_tables` and `posterior_tables` tabulate
them, and `printouts` formats them as text.
"""

import os
from collections.abc import Iterable
from functools import cached_property
from typing import TypedDict

import numpy as np
import pandas as pd

from designpriors._utils.printing import Blocks, Printable
from designpriors._utils.validation import check_choice, check_count, check_level
from designpriors.errors import InputError
from designpriors.formulas.design import Design, build_design
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.dispersion import describe_overdispersion
from designpriors.jeffreys.estimates import (
    DEFAULT_MAX_DRAWS,
    DEFAULT_TARGET_SE,
    LogConstantEstimate,
    check_sampling_settings,
    resolve_seed,
    warn_inaccurate,
)
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.jeffreys.paper import PaperAnalysis, PaperSettings
from designpriors.jeffreys.posterior_tables import PosteriorTables
from designpriors.jeffreys.printouts import describe_fit, make_fit_blocks
from designpriors.jeffreys.profile_tables import (
    TermTest,
    compute_profile_values,
    find_tested_columns,
    run_likelihood_ratio_test,
    tabulate_profile,
)
from designpriors.persistence.model import Model
from designpriors.prediction.base import Predictor
from designpriors.prediction.coefficients import CoefficientPredictor
from designpriors.prediction.tables import predict_table

_ESTIMATES = ("posterior", "mode")


def jeffreys_glm(
    formula: str,
    data: pd.DataFrame,
    link: str = "logit",
    trials: str | None = None,
    offset: str | None = None,
    seed: int | None = 0,
    *,
    success: object = None,
    exclude: Iterable[str] = (),
    impute: bool = False,
    target_se: float = DEFAULT_TARGET_SE,
    max_draws: int = DEFAULT_MAX_DRAWS,
    sampler: str = "default",
    paper: PaperSettings | None = None,
) -> JeffreysFit:
    """Fit a binomial regression under Jeffreys's prior.

    The prior is proportional to |J|^½, where J is the Fisher information of the likelihood L. The posterior mode is
    computed immediately, and every other result on first access.

    Parameters
    ----------
    formula : str
        The model, such as "cured ~ dose + site".
    data : DataFrame
        A pandas or Polars frame. Rows that lack a value which the formula needs are dropped.
    link : {"logit", "probit", "cloglog"}, default="logit"
        The link function.
    trials : str, optional
        The column that holds the numbers of trials. The response then counts the successes.
    offset : str, optional
        The column that is added to the linear predictor.
    seed : int or None, default=0
        Determines every draw. None takes a random seed.
    success : object, optional
        The level of a binary response that is the event. It is not needed for 0/1, true/false or yes/no.
    exclude : iterable of str, default=()
        The columns that a `.` in the formula omits.
    impute : bool, default=False
        Whether to keep the rows that lack only predictors, and fill in the means of the fitted rows. That applies to
        new rows too.
    target_se : float, default=0.01
        The target Monte Carlo standard error of the log evidence and of the log constants.
    max_draws : int, default=2**21
        The largest number of draws for one result, even if that misses its target.
    sampler : {"default", "paper"}, default="default"
        "paper" selects the importance sampler of Chen, Ibrahim and Kim. Its prior constant is wrong when a covariate
        is continuous.
    paper : PaperSettings, optional
        The ν, κ and Q for `sampler="paper"`.

    Returns
    -------
    JeffreysFit
        The fitted model.

    Raises
    ------
    InputError
        If a setting, the formula or the data are invalid, or the design's columns are linearly dependent.

    Examples
    --------
    >>> data = pd.DataFrame({"dose": [0, 0, 1, 1], "cured": [0, 0, 1, 1]})
    >>> fit = jeffreys_glm("cured ~ dose", data)
    >>> fit.mode.round(2).to_dict()
    {'Intercept': -1.61, 'dose': 3.22}
    >>> fit.odds_ratios().loc["dose", ["odds_ratio", "p"]].round(2).to_dict()
    {'odds_ratio': 25.0, 'p': 0.09}
    """
    design = build_design(
        formula, data, trials=trials, offset=offset, success=success, exclude=exclude, binomial=True, impute=impute
    )
    return JeffreysFit(design, link, seed, target_se=target_se, max_draws=max_draws, sampler=sampler, paper=paper)


class SamplingDiagnostics(TypedDict):
    """The diagnostics of a posterior sample.

    Attributes
    ----------
    draws : int
        The number of draws.
    effective_draws : float
        The effective sample size.
    pareto_k : float
        The tail index of the importance weights, which is −∞ for Markov chains.
    converged : bool
        Whether the sampler and the search for the mode met their targets.
    sampler : str
        The name of the sampler that produced the draws.
    """

    draws: int
    effective_draws: float
    pareto_k: float
    converged: bool
    sampler: str


class JeffreysFit(Printable):
    """The result of `jeffreys_glm`. Printing it gives the profile table, the tests of terms and the posterior.

    Every table has one row for each of the d coefficients, unless its method says otherwise. A result that misses its
    accuracy target issues an `AccuracyWarning`.

    Parameters
    ----------
    design : Design
        The design matrix and the response.
    link, seed, target_se, max_draws, sampler, paper
        As in `jeffreys_glm`.

    Attributes
    ----------
    design : Design
        The design matrix and the response.
    link : str
        The name of the link.
    analysis : Analysis
        The results as arrays.
    """

    def __init__(
        self,
        design: Design,
        link: str = "logit",
        seed: int | None = 0,
        *,
        target_se: float = DEFAULT_TARGET_SE,
        max_draws: int = DEFAULT_MAX_DRAWS,
        sampler: str = "default",
        paper: PaperSettings | None = None,
    ) -> None:
        check_choice("sampler", sampler, ("default", "paper"))
        check_sampling_settings(target_se, max_draws)
        if paper is not None and sampler != "paper":
            raise InputError(f"`paper` requires sampler='paper'; got sampler={sampler!r}.")
        self.design = design
        self.link = link
        model = build_binomial_model(design.X, design.y, design.trials, design.offset, link=link, names=design.names)
        seed = resolve_seed(seed)
        self.analysis: Analysis
        if sampler == "paper":
            self.analysis = PaperAnalysis(model, seed, target_se, max_draws, settings=paper or PaperSettings())
        else:
            self.analysis = Analysis(model, seed, target_se, max_draws)
        # The mode is computed here so that invalid data raise an error here.
        self._mode = self.analysis.mode
        self._profiles_by_level: dict[float, np.ndarray] = {}

    def __repr__(self) -> str:
        return f"<JeffreysFit {self.design.formula!r}, {self.link} link, {len(self.design.y)} rows>"

    # The penalised likelihood. None of these results depends on the seed.

    @cached_property
    def mode(self) -> pd.Series:
        """Series of shape (d,): the posterior mode, which for the logit link is Firth's estimate."""
        return pd.Series(self._mode.coefficients, index=self._coefficient_names, name="mode")

    def profile(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate profile limits and likelihood-ratio tests from log L + ½ log|J|, as logistf does.

        Parameters
        ----------
        level : float, default=0.95
            The confidence level.

        Returns
        -------
        DataFrame of shape (d, 5)
            The `mode`, its Wald standard error `se`, the limits `low` and `high`, and the p-value `p` for the
            coefficient being zero. A limit or a p-value is NaN if its search did not converge.
        """
        check_level(level)
        if level not in self._profiles_by_level:
            self._profiles_by_level[level] = compute_profile_values(self._mode, level)
        values = self._profiles_by_level[level]
        if np.isnan(values).any():
            warn_inaccurate("The search for some profile limits or tests did not converge, so they are left empty.")
        return tabulate_profile(values, self._coefficient_names)

    def test(self, term: str, *others: str) -> TermTest:
        """Test that all coefficients of one or more terms are zero, by the penalised likelihood ratio.

        Every other coefficient is refitted, including those of interactions with the terms.

        Parameters
        ----------
        term : str
            The name of a term or of a single coefficient.
        *others : str
            Further terms or coefficients to test jointly.

        Returns
        -------
        TermTest
            The `statistic`, `df` and `p`.

        Raises
        ------
        InputError
            If a name is neither a term nor a coefficient.
        """
        columns_by_name = find_tested_columns(self.design, [str(name) for name in (term, *others)])
        column_indices = sorted({index for columns in columns_by_name.values() for index in columns})
        result = run_likelihood_ratio_test(self._mode, column_indices)
        if np.isnan(result.statistic):
            warn_inaccurate(f"The search for the maximum without {', '.join(columns_by_name)} did not converge.")
        return result

    # Intervals from either the penalised likelihood or the posterior.

    def intervals(self, level: float = 0.95, interval: str = "profile") -> pd.DataFrame:
        """Tabulate each coefficient's estimate, interval and p-value.

        Parameters
        ----------
        level : float, default=0.95
            The level of the intervals.
        interval : {"profile", "posterior"}, default="profile"
            "profile" takes the mode, limits and p-value from `profile`. "posterior" gives the median, the equal-tailed
            limits, and twice the smaller posterior probability on either side of zero.

        Returns
        -------
        DataFrame of shape (d, 4)
            The columns are `estimate`, `low`, `high` and `p`.
        """
        check_choice("interval", interval, ("profile", "posterior"))
        if interval == "profile":
            return self.profile(level).drop(columns="se").rename(columns={"mode": "estimate"})
        check_level(level)
        return self._posterior_tables.tabulate_intervals(level)

    def odds_ratios(self, level: float = 0.95, interval: str = "profile") -> pd.DataFrame:
        """Tabulate `intervals` on the scale of odds ratios. The intercept's row holds the baseline odds.

        Parameters
        ----------
        level : float, default=0.95
            The level of the intervals.
        interval : {"profile", "posterior"}, default="profile"
            As in `intervals`.

        Returns
        -------
        DataFrame of shape (d, 4)
            The columns are `odds_ratio`, `low`, `high` and `p`.

        Raises
        ------
        InputError
            If the link is not the logit.
        """
        if self.link != "logit":
            raise InputError(f"Odds ratios need the logit link, but this fit has link={self.link!r}. Use profile().")
        table = self.intervals(level, interval).rename(columns={"estimate": "odds_ratio"})
        with np.errstate(over="ignore"):
            return np.exp(table.drop(columns="p")).assign(p=table["p"])

    # The posterior.

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the posterior together with the maximum-likelihood (ML) fit.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the highest posterior density (HPD) intervals.

        Returns
        -------
        DataFrame of shape (d, 10)
            The posterior's `mode`, `mean`, `sd`, `hpd_low` and `hpd_high`; the ML estimate `ml` with its `ml_se` and
            `ml_p`, which are NaN under separation; and the posterior's `median` and `p_positive`. If a target was
            missed, a further column `converged` is false.
        """
        check_level(level)
        return self._posterior_tables.tabulate_summary(level)

    def monte_carlo_errors(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the Monte Carlo standard errors of the columns of `summary` that come from draws.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the HPD intervals.

        Returns
        -------
        DataFrame of shape (d, 6)
            The columns are `mean`, `sd`, `hpd_low`, `hpd_high`, `median` and `p_positive`.
        """
        check_level(level)
        return self._posterior_tables.tabulate_errors(level)

    def verdicts(self, level: float = 0.95) -> pd.DataFrame:
        """Classify each posterior interval by its position relative to zero.

        The intervals are the HPD ones. If the posterior is `long_tailed` they are equal-tailed instead, because an HPD
        limit then lies where there are very few draws.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the intervals.

        Returns
        -------
        DataFrame of shape (d, 5)
            The limits `low` and `high`, their Monte Carlo standard errors `low_error` and `high_error`, and the
            `verdict`. That is "borderline" if a limit is within four standard errors of zero, and otherwise
            "above zero", "below zero" or "holds zero".
        """
        check_level(level)
        return self._posterior_tables.tabulate_verdicts(level)

    def draws(self, size: int) -> pd.DataFrame:
        """Resample equally weighted posterior draws from the weighted ones, with replacement.

        Parameters
        ----------
        size : int
            The number of draws.

        Returns
        -------
        DataFrame of shape (size, d)
            One row for each draw, and one column for each coefficient.
        """
        weighted_draws = self.analysis.posterior.draws
        values = weighted_draws.resample(check_count("size", size, 0), self.analysis.make_rng("resample"))
        return pd.DataFrame(values, columns=self._coefficient_names)

    @property
    def long_tailed(self) -> bool:
        """bool: whether the tails are so long that means and SDs are uninformative, as under complete separation."""
        return self._posterior_tables.is_long_tailed

    @property
    def diagnostics(self) -> SamplingDiagnostics:
        """dict: the posterior sample's `draws`, `effective_draws`, `pareto_k`, `converged` and `sampler`."""
        posterior = self.analysis.posterior
        return SamplingDiagnostics(
            draws=len(posterior.draws.values),
            effective_draws=posterior.effective_draws,
            pareto_k=posterior.draws.pareto_k,
            converged=self.analysis.has_converged,
            sampler=posterior.sampler,
        )

    # Model comparison.

    @property
    def log_prior_constant(self) -> LogConstantEstimate:
        """LogConstantEstimate: log C₀, where C₀ = ∫ |J|^½ dβ."""
        return self.analysis.log_prior_constant

    @property
    def log_posterior_constant(self) -> LogConstantEstimate:
        """LogConstantEstimate: log C, where C = ∫ L |J|^½ dβ and L includes the input rows' binomial coefficients."""
        return self.analysis.log_posterior_constant

    @property
    def log_evidence(self) -> LogConstantEstimate:
        """LogConstantEstimate: log C − log C₀, the log marginal likelihood."""
        return self.analysis.log_evidence

    @property
    def ml_exists(self) -> bool:
        """bool: whether the maximum-likelihood estimate is finite, which is so unless the data are separated."""
        return self.analysis.likelihood.exists

    @property
    def aic(self) -> float:
        """float: Akaike's information criterion, from the supremum of the likelihood."""
        return self.analysis.likelihood.aic

    @property
    def bic(self) -> float:
        """float: the Bayesian information criterion, with the total number of trials as the sample size."""
        return self.analysis.likelihood.bic

    # Prediction and saving.

    def predict(
        self,
        new_data: pd.DataFrame,
        interval: float | None = None,
        estimate: str = "posterior",
        *,
        unseen_levels: str = "refuse",
    ) -> pd.Series | pd.DataFrame:
        """Predict the probability of success.

        Parameters
        ----------
        new_data : DataFrame of shape (n_rows, n_columns)
            The rows to predict.
        interval : float, optional
            The level of an interval for the probability, such as 0.95.
        estimate : {"posterior", "mode"}, default="posterior"
            "posterior" gives the posterior mean, with equal-tailed credible limits. "mode" gives the probability at the
            mode, with Wald limits that are computed on the scale of the link.
        unseen_levels : {"refuse", "average"}, default="refuse"
            The treatment of a level that is not in the training data. "refuse" raises an error, and "average" uses the
            average of the training levels, weighted by their frequencies.

        Returns
        -------
        Series of shape (n_rows,), or DataFrame of shape (n_rows, 3)
            The probabilities. With `interval`, a table of them and their limits.

        Raises
        ------
        InputError
            If an argument is invalid, or `new_data` lacks a column or has an unseen level.
        """
        check_choice("estimate", estimate, _ESTIMATES)
        if interval is not None:
            check_level(interval)
        predictor = self._make_predictor(estimate)
        return predict_table(self.design.encoder, predictor, new_data, interval, None, unseen_levels)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the summary and everything that predictions need to a file, which `load` reads.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        """
        self.as_model().save(path)

    def as_model(self) -> Model:
        """Convert the fit to the form in which it is saved.

        Returns
        -------
        Model
            The predictors for the posterior and for the mode, with the summary and the notes.
        """
        predictors = {estimate: self._make_predictor(estimate) for estimate in _ESTIMATES}
        description = f"Jeffreys's prior ({self.link} link)"
        return Model.from_design(self.design, description, predictors, self.summary(), self.notes())

    # Text.

    def notes(self) -> list[str]:
        """List the facts that a reader of the summary needs.

        Returns
        -------
        list of str
            Sentences on the event, dropped rows, overdispersion, separation and missed targets.
        """
        return describe_fit(self)

    def describe_overdispersion(self) -> list[str]:
        """Test whether the counts vary more than the binomial model allows, by Pearson's χ² at the mode.

        Returns
        -------
        list of str
            One note if they do, and otherwise none.
        """
        return describe_overdispersion(self.design, self.link, self._mode.coefficients)

    def _build_summary_blocks(self) -> Blocks:
        return make_fit_blocks(self)

    def _make_predictor(self, estimate: str) -> Predictor:
        """Return the predictor for one of the `_ESTIMATES`."""
        if estimate == "mode":
            mode = self._mode
            return CoefficientPredictor(self.link, mode.coefficients[None], covariance_root=mode.covariance_root)
        return self.analysis.posterior.draws.make_predictor(self.link)

    @cached_property
    def _coefficient_names(self) -> pd.Index:
        return pd.Index(self.design.names)

    @cached_property
    def _posterior_tables(self) -> PosteriorTables:
        return PosteriorTables(self.analysis, self._coefficient_names)
