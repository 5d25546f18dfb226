"""Bayesian selection among the subsets of a formula's terms, under Jeffreys's prior.

This module validates the arguments and presents the result. The algorithms are in `model_search`.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from designpriors._utils.printing import Blocks, Printable
from designpriors._utils.validation import check_choice, check_count, check_level
from designpriors.errors import InputError
from designpriors.formulas.design import Design, build_design
from designpriors.formulas.notes import describe_design
from designpriors.jeffreys import printouts
from designpriors.jeffreys.dispersion import describe_overdispersion
from designpriors.jeffreys.estimates import (
    DEFAULT_MAX_DRAWS,
    DEFAULT_TARGET_SE,
    check_sampling_settings,
    resolve_seed,
    warn_inaccurate,
)
from designpriors.jeffreys.model_search.averaging import sample_averaged_posterior
from designpriors.jeffreys.model_search.evidence_scorer import EvidenceScorer
from designpriors.jeffreys.model_search.likelihood_maximizer import LikelihoodMaximizer
from designpriors.jeffreys.model_search.scored_models import ScoredModels
from designpriors.jeffreys.model_search.search import ModelSearch, enumerate_models
from designpriors.jeffreys.model_search.space import (
    MAX_ENUMERATED_TERMS,
    ModelSpace,
    build_submodel,
    format_model_label,
    list_model_columns,
)
from designpriors.jeffreys.optimization.mode import find_maximum
from designpriors.jeffreys.sampling.prior_constant import MAX_EVIDENCE_COEFFICIENTS, check_evidence_size
from designpriors.jeffreys.weighted import WeightedDraws
from designpriors.persistence.model import Model
from designpriors.prediction.tables import predict_table

MAX_MODELS = 100_000
_MAX_AUTO_ENUMERATED_MODELS = 4096
# A search divides `target_se` between its own error and that of the evidences. The squares sum to less than 1.
_SEARCH_SE_FRACTION = 0.7
_EVIDENCE_SE_FRACTION = 0.7
_BIC_BUDGET_DIVISOR = 5
# The largest probability of the models to which the limit on coefficients forbids adding some term.
_MAX_BOUNDARY_PROBABILITY = 0.01

_PRIOR_NOTES = {
    "uniform": "Every model is equally probable beforehand.",
    "beta-binomial": "Every number of terms, not counting those kept, is equally probable beforehand.",
}


def jeffreys_select(
    formula: str,
    data: pd.DataFrame,
    link: str = "logit",
    trials: str | None = None,
    keep: Iterable[str] = (),
    seed: int | None = 0,
    *,
    offset: str | None = None,
    success: object = None,
    exclude: Iterable[str] = (),
    impute: bool = False,
    model_prior: str = "uniform",
    search: str = "auto",
    target_se: float = DEFAULT_TARGET_SE,
    max_draws: int = DEFAULT_MAX_DRAWS,
    max_models: int = MAX_MODELS,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> JeffreysSelection:
    """Compute the posterior probabilities of the subsets of a formula's terms, and average over them.

    Each model is a binomial regression under Jeffreys's prior. A model includes all columns of a factor or none, and an
    interaction only together with the terms that it contains.

    Parameters
    ----------
    formula : str
        The formula of the full model.
    data : pandas or Polars DataFrame
        A row with a missing value in any term is dropped from all models.
    link : {"logit", "probit", "cloglog"}, default="logit"
        The link function.
    trials : str, optional
        The column with each row's number of trials. The response then counts the successes.
    keep : str or iterable of str, default=()
        The terms that every model includes. At most 60 other terms are allowed.
    seed : int or None, default=0
        The seed of all random draws. None uses a random seed.
    offset : str, optional
        The column that is added to the linear predictor.
    success : object, optional
        The level of a binary response that is the event. 0/1, true/false and yes/no responses do not need it.
    exclude : iterable of str, default=()
        The columns that a `.` in the formula omits.
    impute : bool, default=False
        Whether to keep rows that lack only predictors, and fill in the means of the fitted rows, also in new data.
    model_prior : {"uniform", "beta-binomial"}, default="uniform"
        "uniform" gives every model the same prior probability. "beta-binomial" gives the same to every number of terms
        outside `keep`, which corrects for multiplicity when many candidates are irrelevant.
    search : {"auto", "enumerate", "sample"}, default="auto"
        "enumerate" scores every model, for at most 16 terms outside `keep`. "sample" runs a stochastic search. "auto"
        enumerates if there are at most 4,096 models.
    target_se : float, default=0.01
        The target Monte Carlo standard error of every model probability and inclusion probability.
    max_draws : int, default=2**21
        The maximum number of draws for one normalising constant of one model, in each round of refinement.
    max_models : int, default=100_000
        A search stops after this many evidences, or ten times as many maximum-likelihood fits. The search by BIC has a
        fifth of this budget.
    n_jobs : int, optional
        The number of processes, as in joblib. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar. By default it is shown only on a terminal.

    Returns
    -------
    JeffreysSelection
        The probabilities of the models and terms, with methods for averaged coefficients and predictions.

    Raises
    ------
    InputError
        If an argument is invalid, the design's columns are linearly dependent, there are too many terms or
        coefficients, or a search leads to large models that separate the outcomes.

    Warns
    -----
    AccuracyWarning
        If `target_se` is not met within `max_draws` and `max_models`.

    Examples
    --------
    >>> data = pd.DataFrame({"site": ["a", "b"], "cured": [2, 8], "patients": [10, 10]})
    >>> jeffreys_select("cured ~ site", data, trials="patients").inclusion.round(2).to_dict()
    {'site': 0.94}
    """
    design = build_design(
        formula, data, trials=trials, offset=offset, success=success, exclude=exclude, binomial=True, impute=impute
    )
    return select_terms(
        design,
        link,
        keep,
        seed,
        model_prior=model_prior,
        search=search,
        target_se=target_se,
        max_draws=max_draws,
        max_models=max_models,
        n_jobs=n_jobs,
        progress=progress,
    )


def select_terms(
    design: Design,
    link: str = "logit",
    keep: Iterable[str] = (),
    seed: int | None = 0,
    *,
    model_prior: str = "uniform",
    search: str = "auto",
    target_se: float = DEFAULT_TARGET_SE,
    max_draws: int = DEFAULT_MAX_DRAWS,
    max_models: int = MAX_MODELS,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> JeffreysSelection:
    """Run `jeffreys_select`, which documents the other parameters, on a design that is already built."""
    check_sampling_settings(target_se, max_draws)
    check_count("max_models", max_models)
    seed = resolve_seed(seed)
    check_choice("search", search, ("auto", "enumerate", "sample"))
    keep = [keep] if isinstance(keep, str) else list(keep)
    space = ModelSpace(design, keep, model_prior, MAX_EVIDENCE_COEFFICIENTS)
    search = _resolve_search(design, link, space, search)

    evidence_se = target_se if search == "enumerate" else _EVIDENCE_SE_FRACTION * target_se
    scorer = EvidenceScorer(
        design, link, seed=seed, target_se=evidence_se, max_draws=max_draws, n_jobs=n_jobs, progress=progress
    )
    if search == "enumerate":
        by_evidence = enumerate_models(space, scorer)
        bic = scorer.scores["bic"]
        by_bic = replace(by_evidence, log_evidence=-bic / 2, log_evidence_se=np.zeros(len(bic)))
    else:
        bic_space = ModelSpace(design, keep, model_prior)  # BIC has no limit on the number of coefficients.
        by_evidence, by_bic = _run_searches(space, bic_space, scorer, target_se, max_models)
    _check_scored_models(design, space, by_evidence)

    best_first = np.argsort(-by_evidence.log_evidence - by_evidence.log_priors, kind="stable")
    inclusion, inclusion_se = by_evidence.estimate_inclusion()
    inclusion_bic, inclusion_bic_se = by_bic.estimate_inclusion()
    terms = list(design.terms)
    selection = JeffreysSelection(
        design=design,
        link=link,
        seed=seed,
        model_prior=model_prior,
        search=search,
        models=_tabulate_models(scorer, by_evidence).iloc[best_first].reset_index(drop=True),
        inclusion=pd.Series(inclusion, index=terms, name="inclusion"),
        inclusion_se=pd.Series(inclusion_se, index=terms, name="inclusion_se"),
        inclusion_bic=pd.Series(inclusion_bic, index=terms, name="inclusion_bic"),
        inclusion_bic_se=pd.Series(inclusion_bic_se, index=terms, name="inclusion_bic_se"),
        included=by_evidence.models[best_first],
        model_weights=by_evidence.weights[best_first],
        search_converged=by_evidence.converged,
        max_draws=max_draws,
    )
    for message in selection._describe_missed_targets():
        warn_inaccurate(message)
    return selection


def _resolve_search(design: Design, link: str, space: ModelSpace, search: str) -> str:
    """Return "enumerate" or "sample". Raise `InputError`, before any sampling, if that method cannot be applied."""
    # Building the full model also checks the link and the rank of the design.
    full_model = build_submodel(design, np.ones(space.term_count, dtype=bool), link)
    if search == "auto":
        is_small = (
            space.free_count <= MAX_ENUMERATED_TERMS and len(space.list_all_models()) <= _MAX_AUTO_ENUMERATED_MODELS
        )
        search = "enumerate" if is_small else "sample"
    # An enumeration needs the evidence of the full model, and a search needs at least that of the kept terms.
    if search == "enumerate" and len(space.list_all_models()):
        check_evidence_size(full_model.coefficient_count)
    else:
        check_evidence_size(int(space.count_coefficients(~space.is_free)))
    return search


def _run_searches(
    space: ModelSpace, bic_space: ModelSpace, scorer: EvidenceScorer, target_se: float, max_models: int
) -> tuple[ScoredModels, ScoredModels]:
    """Search by BIC, and then by the evidence from BIC's best model. Return the results by evidence and by BIC."""
    rng = np.random.default_rng([scorer.seed, 4])
    smallest_models = space.list_smallest_models()
    # A greedy search from the full model finds terms that matter only jointly. BIC is cheap enough for that.
    full_model = np.ones(space.term_count, dtype=bool)
    by_bic = ModelSearch(
        bic_space,
        LikelihoodMaximizer(scorer.design, scorer.link),
        np.vstack([smallest_models, full_model]),
        rng,
        target_se=target_se,
        max_models=max_models // _BIC_BUDGET_DIVISOR,
        progress=scorer.progress,
    ).run_with_bic()

    bic_probabilities, _ = by_bic.estimate_probabilities()
    best_bic_model = by_bic.models[np.argmax(bic_probabilities)]
    by_evidence = ModelSearch(
        space,
        LikelihoodMaximizer(scorer.design, scorer.link),
        np.vstack([smallest_models, best_bic_model]),
        rng,
        target_se=_SEARCH_SE_FRACTION * target_se,
        max_models=max_models,
        progress=scorer.progress,
    ).run_with_evidence(scorer)
    return by_evidence, by_bic


def _check_scored_models(design: Design, space: ModelSpace, scored: ScoredModels) -> None:
    """Raise `InputError` if a model has no estimate, or if the limit on coefficients truncates the posterior."""
    has_estimate = np.isfinite(scored.log_evidence)
    if not has_estimate.all():
        label = format_model_label(design, scored.models[np.argmin(has_estimate)])
        raise InputError(
            f"The evidence of the model {label!r} has no estimate, because all of its draws have zero weight. Raise "
            "`max_draws`, or remove a term."
        )
    widest_excluded_term = np.where(scored.models, 0, space.term_widths).max(axis=1, initial=0)
    enlarged_sizes = space.count_coefficients(scored.models) + widest_excluded_term
    boundary_weights = np.where(enlarged_sizes > space.max_coefficients, scored.weights, 0.0)
    if boundary_weights.sum() > _MAX_BOUNDARY_PROBABILITY:
        check_evidence_size(int(enlarged_sizes[np.argmax(boundary_weights)]))


def _tabulate_models(scorer: EvidenceScorer, scored: ScoredModels) -> pd.DataFrame:
    """Return the table `JeffreysSelection.models`, in the order in which the models were scored."""
    probabilities, probability_se = scored.estimate_probabilities()
    return pd.DataFrame(
        {
            "terms": [format_model_label(scorer.design, model) for model in scored.models],
            "log_evidence": scorer.scores["log_evidence"],
            "se": scorer.scores["se"],
            "probability": probabilities,
            "probability_se": probability_se,
            "aic": scorer.scores["aic"],
            "bic": scorer.scores["bic"],
            "draws": scorer.scores["draws"],
            "converged": scorer.find_converged(scored.log_multipliers),
        }
    )


@dataclass(frozen=True, eq=False, repr=False)
class JeffreysSelection(Printable):
    """The result of `jeffreys_select`. Printing it shows the best models and the inclusion probabilities.

    Attributes
    ----------
    design : Design
        The design of the full model.
    link : str
        The name of the link function.
    seed : int
        The seed that was used.
    model_prior : {"uniform", "beta-binomial"}
        The prior on the models.
    search : {"enumerate", "sample"}
        The method that was used.
    models : DataFrame of shape (n_models, 9)
        One row per scored model, most probable first, with the columns `terms`, `log_evidence`, its `se`,
        `probability`, `probability_se`, `aic`, `bic`, `draws` and `converged`. A model of negligible probability keeps
        its pilot estimate, whose `se` is large and approximate. After a search the probabilities sum to at most 1.
    inclusion, inclusion_se : Series of shape (n_terms,)
        Each term's posterior probability and its Monte Carlo standard error. Both account for unscored models.
    inclusion_bic, inclusion_bic_se : Series of shape (n_terms,)
        The same with exp(−BIC/2) as the evidence, under the same prior on the models. An enumeration has no error.
    included : bool ndarray of shape (n_models, n_terms)
        The terms of each row of `models`.
    model_weights : ndarray of shape (n_models,)
        The weights in averages over the models: a model's probability plus that of the unscored models that it
        represents. They sum to 1.
    search_converged : bool
        False if a search stopped before it met its target.
    max_draws : int
        The budget of each model's posterior sample.
    """

    design: Design
    link: str
    seed: int
    model_prior: str
    search: str
    models: pd.DataFrame
    inclusion: pd.Series
    inclusion_se: pd.Series
    inclusion_bic: pd.Series
    inclusion_bic_se: pd.Series
    included: np.ndarray
    model_weights: np.ndarray
    search_converged: bool
    max_draws: int

    @property
    def converged(self) -> bool:
        """Whether every model's evidence, and the search if there was one, met its accuracy target."""
        return not self._describe_missed_targets()

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Summarise the coefficients, averaged over the models. A coefficient is zero in a model without its term.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the credible intervals.

        Returns
        -------
        DataFrame of shape (n_coefficients, 7)
            The columns are `mean`, `sd`, `median`, the equal-tailed limits `low` and `high`, the probability
            `p_positive` of a positive coefficient, and the probability `inclusion` of its term.
        """
        check_level(level)
        draws = self._averaged_draws
        inclusion = np.ones(len(self.design.names))
        for term, columns in self.design.terms.items():
            inclusion[columns] = self.inclusion[term]
        # The draws give the probability of a positive sign conditional on inclusion. `inclusion` is more accurate than
        # the draws' estimate of the same probability.
        nonzero_probability = np.maximum(draws.weights @ (draws.values != 0), 1e-300)
        positive_probability = np.minimum(inclusion * draws.positive_probability / nonzero_probability, inclusion)
        median, low, high = draws.compute_quantiles([0.5, (1 - level) / 2, (1 + level) / 2]).T
        return pd.DataFrame(
            {
                "mean": draws.mean,
                "sd": draws.sd,
                "median": median,
                "low": low,
                "high": high,
                "p_positive": positive_probability,
                "inclusion": inclusion,
            },
            index=self.design.names,
        )

    def predict(
        self, new_data: pd.DataFrame, interval: float | None = None, *, unseen_levels: str = "refuse"
    ) -> pd.Series | pd.DataFrame:
        """Predict each row's posterior mean probability of success, averaged over the models.

        Parameters
        ----------
        new_data : pandas or Polars DataFrame
            The rows to predict, with the predictors of the full model.
        interval : float, optional
            The probability of an equal-tailed credible interval, such as 0.95.
        unseen_levels : {"refuse", "average"}, default="refuse"
            Whether a factor level that the fit did not see raises an error, or gets the average of the seen levels.

        Returns
        -------
        Series of shape (n_rows,), or DataFrame of shape (n_rows, 3)
            The probabilities, followed by the lower and upper limits if `interval` is given.
        """
        if interval is not None:
            check_level(interval)
        predictor = self._averaged_draws.make_predictor(self.link)
        return predict_table(self.design.encoder, predictor, new_data, interval, unseen_levels=unseen_levels)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the averaged predictor and the summary to a file that `designpriors.load` reads.

        Parameters
        ----------
        path : str or path-like
            The output file.
        """
        self.as_model().save(path)

    def as_model(self) -> Model:
        """Convert the selection to the form in which it is saved.

        Returns
        -------
        Model
            The averaged predictor, the summary and the notes.
        """
        method = f"Jeffreys's prior, averaged over {len(self.models):,} models ({self.link} link)"
        predictors = {"posterior": self._averaged_draws.make_predictor(self.link)}
        return Model.from_design(self.design, method, predictors, self.summary(), self.notes())

    def notes(self) -> list[str]:
        """Return the notes that are printed below the tables.

        Returns
        -------
        list of str
            Sentences on the design, the prior, the search, overdispersion, BIC and missed accuracy targets.
        """
        notes = [*describe_design(self.design), _PRIOR_NOTES[self.model_prior]]
        if self.search == "sample":
            notes.append(
                f"A search scored {len(self.models):,} models, which hold about {self.models['probability'].sum():.0%} "
                "of the probability. The inclusion probabilities and their SEs allow for the rest. Those by BIC "
                f"come from a search of their own, with SEs of up to {max(self.inclusion_bic_se, default=0):.3f}."
            )
        return [
            *notes,
            *self._describe_overdispersion(),
            printouts.BIC_DIFFERENCE_NOTE,
            *self._describe_missed_targets(),
        ]

    def _describe_overdispersion(self) -> list[str]:
        """Return a note if grouped responses are overdispersed relative to the most probable model."""
        best_model = self.included[0]
        columns = list_model_columns(self.design, best_model)
        if self.design.trials.max() == 1 or not columns:
            return []
        mode = find_maximum(build_submodel(self.design, best_model, self.link))
        best_design = replace(self.design, X=self.design.X[:, columns])
        return describe_overdispersion(best_design, self.link, mode.coefficients)

    def _describe_missed_targets(self) -> list[str]:
        """Return a message for each accuracy target that was missed."""
        messages = []
        unconverged_count = (~self.models["converged"]).sum()
        if unconverged_count:
            messages.append(
                f"{unconverged_count} of the models missed their accuracy target; the column `converged` shows which. "
                "Raise `max_draws` or `target_se`."
            )
        if not self.search_converged:
            messages.append("The search among the models missed its accuracy target. Raise `max_models`.")
        return messages

    @cached_property
    def _averaged_draws(self) -> WeightedDraws:
        return sample_averaged_posterior(
            self.design, self.link, self.included, self.model_weights, seed=self.seed, max_draws=self.max_draws
        )

    def _build_summary_blocks(self) -> Blocks:
        return printouts.make_selection_blocks(self)

    def __repr__(self) -> str:
        return f"<JeffreysSelection {self.design.formula!r}, {self.link} link, {len(self.models)} models>"
