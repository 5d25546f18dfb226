"""A copula estimator fitted to a formula's design: its summary by term, its predictions and its saved form."""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from designpriors._utils.printing import Blocks, Printable
from designpriors._utils.validation import check_level
from designpriors.copula.fitting.base import FORMULA_ESTIMATOR_CLASSES
from designpriors.copula.group_effects import tabulate_group_effects
from designpriors.errors import InputError
from designpriors.families import get_family
from designpriors.formulas.design import Design
from designpriors.formulas.group_syntax import format_group_term
from designpriors.formulas.groups import NEW_GROUP
from designpriors.formulas.names import abbreviate_formula
from designpriors.formulas.notes import describe_design
from designpriors.formulas.term_effects import compute_spreads
from designpriors.persistence.model import Model
from designpriors.prediction.base import Predictor
from designpriors.prediction.coefficients import CoefficientPredictor
from designpriors.prediction.tables import predict_table
lazy from designpriors.copula.effects import compute_term_effects, tabulate_term_effects
lazy from designpriors.copula.term_analysis import MAX_REFERENCE_ROWS, TermAnalysis, select_reference_rows
lazy from designpriors.prediction.mixture import MixturePredictor

OVERDISPERSION_LABEL = "(overdispersion)"
"""The label of the group term that has one level per row of successes and trials."""

_MAX_PRINTED_TERMS = 20
_MAX_PRINTED_COEFFICIENTS = 50


def is_formula_estimator(estimator: object) -> bool:
    """Return whether `CopulaFit` reproduces the predictions of `estimator`. A user's subclass could change them."""
    return type(estimator) in FORMULA_ESTIMATOR_CLASSES


class CopulaFit(Printable):
    """The result of `copula_glm`. Printing it gives the summary by term.

    Parameters
    ----------
    design : Design
        The formula's design.
    estimator : estimator
        A Bayesian or cross-validated copula estimator, fitted to the design's features. Its `groups`, if any, are the
        result of `design.make_effect_groups`.
    initial_notes : tuple of str, default=()
        Sentences with which `notes` starts.

    Attributes
    ----------
    design : Design
        The formula's design.
    estimator : estimator
        The fitted estimator. Its features have one column per level of a factor, and the summaries convert their
        coefficients to contrasts.
    family : str
        The name of the response family.
    estimate : {"posterior", "mode"}
        The kind of estimator.
    is_nonlinear : bool
        Whether the posterior has nonlinear terms, and so no coefficients.
    """

    def __init__(self, design: Design, estimator: Any, initial_notes: tuple[str, ...] = ()) -> None:
        self.design = design
        self.estimator = estimator
        self.family: str = design.family
        self.estimate = "posterior" if hasattr(estimator, "posterior_") else "mode"
        self.is_nonlinear = not hasattr(estimator, "coef_")
        self._initial_notes = initial_notes
        self._summary_by_level: dict[float, pd.DataFrame] = {}
        self._design_coefficients = _extract_design_coefficients(design, estimator)

    @property
    def converged(self) -> bool:
        """Whether the sampler met its accuracy target, or every fit of the cross-validation converged."""
        return bool(self.estimator.converged_)

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame:
        """The posterior means or the mode, as contrasts.

        It is a Series, or for several classes a DataFrame with a column per class. Cox's model has no intercept.
        """
        self._check_has_coefficients()
        point_estimate_name = "mean" if self._is_posterior else "mode"
        table = pd.DataFrame(
            self._compute_contrasts(),
            index=self.design.reported_contrasts.names,
            columns=self.design.classes or [point_estimate_name],
        )
        if self.design.has_intercept and not get_family(self.family).has_intercept:
            table = table.iloc[1:]
        return table if self.design.classes else table.iloc[:, 0]

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the coefficients.

        Parameters
        ----------
        level : float, default=0.95
            The probability of a posterior's central intervals.

        Returns
        -------
        DataFrame
            A row per coefficient. The posterior gives `mean`, `sd`, the limits `low` and `high`, `p_positive` and
            `inclusion`. The mode gives `mode` and any `odds_ratio`, `rate_ratio` or `hazard_ratio`, or a column for
            each of several classes. A nonlinear fit has no coefficients, and returns `importance(level)`.
        """
        check_level(level)
        if self.is_nonlinear:
            return self.importance(level)
        if not self._is_posterior:
            return self._summarize_mode()
        if level not in self._summary_by_level:
            self._summary_by_level[level] = self._summarize_posterior(level)
        return self._summary_by_level[level].copy()

    def importance(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate how much each term moves the linear predictor, under the posterior.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the central intervals.

        Returns
        -------
        DataFrame
            As for `BayesianCopulaRegressor.importance`, with a row for each term of the formula.
        """
        return self.analyze_terms().tabulate_importance(level)

    def effects(self, terms: str | Iterable[str] | None = None, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the partial effect of each term under the posterior, which `plot_effects` draws.

        Parameters
        ----------
        terms : str or iterable of str, optional
            The terms, as `importance` labels them. The default is all of them, the most important first.
        level : float, default=0.95
            The probability of the pointwise central intervals.

        Returns
        -------
        DataFrame
            As for `BayesianCopulaRegressor.effects`. The `value` of a term such as `log(x)` is that of x. An
            interaction includes its main effects, and adds the column `given` with the values of its other variables.
        """
        return tabulate_term_effects(compute_term_effects(self, terms, level))

    def signal_fractions(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate how the variance of the linear predictor divides among the kinds of effect, under the posterior.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the central intervals.

        Returns
        -------
        DataFrame
            As for `BayesianCopulaRegressor.signal_fractions`. Every term of the formula, even `x:z`, counts as linear.
        """
        return self.analyze_terms().tabulate_signal_fractions(level)

    def group_effects(self, level: float = 0.95) -> pd.DataFrame:
        """Tabulate the effect of each group of the formula's group terms.

        Parameters
        ----------
        level : float, default=0.95
            The probability of the central intervals.

        Returns
        -------
        DataFrame
            As for `BayesianCopulaRegressor.group_effects`.
        """
        self._check_is_posterior()
        return tabulate_group_effects(self._posterior_predictor, self.design.encoder.groups, level)

    def analyze_terms(self) -> TermAnalysis:
        """Prepare the summaries by term. Its columns are numbered among the design's `features`.

        Returns
        -------
        TermAnalysis
            The object from which `importance`, `signal_fractions` and `plot_effects` take their values.

        Raises
        ------
        InputError
            If the fit is a mode.
        """
        self._check_is_posterior()
        return self._term_analysis

    def summarize_combinations(self, matrix: sparse.csr_array, level: float) -> dict[str, np.ndarray]:
        """Summarise the posterior of linear combinations of the design's coefficients.

        Parameters
        ----------
        matrix : sparse array of shape (n_combinations, n_design_columns)
            The weights of each combination.
        level : float
            The probability of the central intervals.

        Returns
        -------
        dict of str to ndarray of shape (n_combinations,)
            `sd`, `low`, `high` and `p_positive`.
        """
        self._check_has_coefficients()
        if not self.design.has_intercept:  # The posterior always has a column for the intercept.
            matrix = sparse.hstack([sparse.csr_array((matrix.shape[0], 1)), matrix], format="csr")
        return self.estimator.posterior_.summarize_coefficients(level, self.estimator.scales_, matrix)

    def terms(self) -> pd.DataFrame:
        """Tabulate the formula's terms.

        Returns
        -------
        DataFrame
            A row per term, with its number of `columns` and its `spread`, the SD of its part of the linear predictor.
            The posterior adds `inclusion`, the probability that some column has an effect beyond the dense part's. The
            mode adds `kept`, the number of columns whose coefficients are not zero. For a nonlinear fit, `spread` is
            the term's importance, and there is no `inclusion`.
        """
        contrast_indices_by_term = self.design.reported_contrasts.terms.values()
        columns = {
            "columns": [len(indices) for indices in contrast_indices_by_term],
            "spread": compute_spreads(self.design, self._design_coefficients),
        }
        table = pd.DataFrame(columns, index=list(self.design.terms))
        if self.is_nonlinear:
            return table.assign(spread=self.importance()["importance"])
        if self._is_posterior:
            return table.assign(inclusion=self._compute_inclusion(_build_term_membership(self.design)))
        is_nonzero = self._compute_contrasts().any(axis=1)
        return table.assign(kept=[np.count_nonzero(is_nonzero[indices]) for indices in contrast_indices_by_term])

    def predict(
        self,
        new_data: Any,
        interval: float | None = None,
        *,
        times: ArrayLike | None = None,
        unseen_levels: str = "refuse",
    ) -> pd.Series | pd.DataFrame:
        """Predict new rows.

        Parameters
        ----------
        new_data : DataFrame or dict of columns
            The columns that the formula's predictors and offset use. A row whose group is new, missing or not given
            gets the population's distribution of group effects.
        interval : float, optional
            The probability of a posterior's central intervals, such as 0.9. They are for a new response if that is a
            number, and otherwise for the probability.
        times : array-like of shape (n_times,), optional
            For Cox's model, the times past which to predict survival. After the last follow-up time it is NaN.
        unseen_levels : {"refuse", "average"}, default="refuse"
            Whether a level that was not in the training rows raises an error, or counts as the average of the training
            levels, weighted by their frequencies.

        Returns
        -------
        Series or DataFrame
            Each row's mean, probability, expected count or log relative hazard. `interval` adds the columns `low` and
            `high`. There is a column of probabilities for each of several classes, or for each of `times`.
        """
        return predict_table(self.design.encoder, self._predictor, new_data, interval, times, unseen_levels)

    def notes(self) -> list[str]:
        """List what a reader of the summary needs to know.

        Returns
        -------
        list of str
            Sentences on the modelled event, the dropped rows, the estimate and any failure to converge.
        """
        estimate_notes = self._describe_posterior() if self._is_posterior else self._describe_mode()
        return [*self._initial_notes, *describe_design(self.design), *estimate_notes]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the summary and what predictions need to a file that `load` opens.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        """
        self.as_model().save(path)

    def as_model(self) -> Model:
        """Convert the fit to the form that is saved.

        Returns
        -------
        Model
            What `load` would return after `save`.
        """
        predictors = {self.estimate: self._predictor}
        return Model.from_design(self.design, self._title, predictors, self.summary(), self.notes())

    def __repr__(self) -> str:
        formula = abbreviate_formula(self.design.formula)
        return f"<CopulaFit {formula!r}, {self.family} {self.estimate}, {len(self.design.y)} rows>"

    @property
    def _is_posterior(self) -> bool:
        return self.estimate == "posterior"

    @property
    def _title(self) -> str:
        if self._is_posterior:
            name = "Nonlinear copula posterior" if self.is_nonlinear else "Copula posterior"
            return f"{name} ({self.estimator.prior} prior)"
        return f"Cross-validated mode ({self.estimator.copula} copula, {self.estimator.marginal} marginal)"

    @cached_property
    def _predictor(self) -> Predictor:
        if self._is_posterior:
            return self._posterior_predictor
        family = get_family(self.family)
        # A formula has no strata, so there is only one baseline hazard.
        baseline = self.estimator.baselines_[0] if family.is_survival else None
        return CoefficientPredictor(
            family.link, self._design_coefficients, classes=self.design.classes, baseline=baseline
        )

    @cached_property
    def _posterior_predictor(self) -> MixturePredictor:
        """The posterior's predictor, with its groups in the order of the design's codes."""
        posterior = self.estimator.posterior_
        groups = []
        for index, group_draws in enumerate(posterior.terms.groups):
            if index < len(self.design.encoder.group_names):
                encoder = self.estimator.group_encoder_
                codes = np.argsort(encoder.list_levels(encoder.terms[index]))
            else:
                # No new row shares a training row's overdispersion, and a saved model must not describe that row.
                codes = np.array([NEW_GROUP])
            groups.append(group_draws.select_levels(codes))
        posterior = replace(posterior, terms=replace(posterior.terms, groups=tuple(groups)))
        return posterior.make_predictor(get_family(self.family).link, self._design_coefficients)

    @cached_property
    def _term_analysis(self) -> TermAnalysis:
        design = self.design
        posterior = self.estimator.posterior_
        first_feature = 1 if design.has_intercept else 0
        row_count = max(len(design.y), MAX_REFERENCE_ROWS)  # So the importance of a linear term is exact.
        rows = select_reference_rows(design.X[:, first_feature:], design.trials, posterior.seed, row_count)
        terms = {term: [column - first_feature for column in columns] for term, columns in design.terms.items()}
        labels = [format_group_term(term.columns) for term in design.encoder.groups.terms]
        return TermAnalysis(posterior, rows, terms, [*labels, OVERDISPERSION_LABEL][: len(posterior.terms.groups)])

    def _check_is_posterior(self) -> None:
        if not self._is_posterior:
            raise InputError(
                "This summary requires the posterior, and the fit is a mode. Its terms() has their spreads."
            )

    def _check_has_coefficients(self) -> None:
        if self.is_nonlinear:
            raise InputError("A fit with nonlinear=True has no coefficients. Use importance or plot_effects.")

    def _compute_contrasts(self) -> np.ndarray:
        """Return the reported coefficients, with shape (n_contrasts, n_linear_predictors)."""
        return self.design.reported_contrasts.matrix @ self._design_coefficients.T

    def _compute_inclusion(self, matrix: sparse.csr_array) -> np.ndarray:
        """Return the probability that each row of `matrix` (n_rows, n_design_columns) involves an included column."""
        if self.estimator.prior == "lgc":
            return np.full(matrix.shape[0], np.nan)
        return self.estimator.posterior_.compute_inclusion(matrix[:, 1:] if self.design.has_intercept else matrix)

    def _summarize_mode(self) -> pd.DataFrame:
        table = pd.DataFrame(self.coefficients)
        ratio_name = get_family(self.family).labels.ratio
        if ratio_name is None:
            return table
        with np.errstate(over="ignore"):
            return table.assign(**{ratio_name: np.exp(table["mode"])})

    def _summarize_posterior(self, level: float) -> pd.DataFrame:
        contrast_matrix = self.design.reported_contrasts.matrix
        inclusion = self._compute_inclusion(contrast_matrix)
        if self.design.has_intercept:
            inclusion[0] = np.nan
        statistics = self.summarize_combinations(contrast_matrix, level)
        return pd.DataFrame(self.coefficients).assign(**statistics, inclusion=inclusion)

    def _describe_mode(self) -> list[str]:
        notes = [f"Cross-validation chose the rate {self.estimator.rate_:.3g}. The mode has no intervals."]
        if not self.converged:
            notes.append("Some fits did not converge.")
        return notes

    def _describe_posterior(self) -> list[str]:
        notes = []
        if len(self.estimator.posterior_.terms.groups) > len(self.design.encoder.group_names):
            notes.append("Each row's log odds has an effect of its own, which allows for overdispersion of the trials.")
        if self.estimator.prior != "lgc" and not self.is_nonlinear:
            notes.append(
                "Every term has some effect under this prior, and inclusion is the probability of one that stands out "
                "from the rest. Judge a sign by p_positive."
            )
        if self.estimator.diagnostics_.has_poor_coefficient_mixing:
            notes.append(
                "Some coefficients have mixed less well than the predictions, as happens among near-copies. Read "
                "their inclusion by estimator.cluster_inclusion(), or lower target_se."
            )
        if not self.converged:
            notes.append("The sampler missed its accuracy target.")
        return notes

    def _build_summary_blocks(self) -> Blocks:
        """Return the printed summary: a header, the leading terms, their coefficients and the notes."""
        design = self.design
        contrasts = design.reported_contrasts
        slope_count = len(contrasts.names) - 1 if design.has_intercept else len(contrasts.names)
        sizes = f"{self.family} response, {len(design.y):,} rows, {slope_count:,} columns"
        header = f"{self._title}\n{abbreviate_formula(design.formula)}\n{sizes}"

        if self._is_posterior:
            terms = self.importance()
            quantity = "importance"
            definition = "importance is the SD of a term's part of the linear predictor; 95% limits"
        else:
            terms = self.terms()
            quantity = "spread"
            definition = "spread is the SD of a term's part of the linear predictor"
        terms_title = "Terms"
        if len(terms) > _MAX_PRINTED_TERMS:
            terms_title = f"The {_MAX_PRINTED_TERMS} of {len(terms):,} terms with the most {quantity}"
            terms = terms.nlargest(_MAX_PRINTED_TERMS, quantity)
        blocks: Blocks = [header, f"{terms_title} ({definition})", terms]
        if self.is_nonlinear:
            blocks += ["Fractions of the linear predictor's variance", self.signal_fractions()]
        else:
            blocks += self._build_coefficient_blocks(list(terms.index), slope_count)
        return [*blocks, "\n".join(self.notes())]

    def _build_coefficient_blocks(self, terms: list[str], slope_count: int) -> Blocks:
        """Return the title and the table of the coefficients of `terms`, among which a group term has none."""
        contrasts = self.design.reported_contrasts
        summary = self.summary().dropna(axis=1, how="all")
        names = [contrasts.names[index] for term in terms for index in contrasts.terms.get(term, ())]
        if len(summary) > slope_count:
            names.insert(0, "Intercept")
        summary_title = "Their coefficients, with 95% limits" if self._is_posterior else "Their coefficients"
        if len(names) > _MAX_PRINTED_COEFFICIENTS:
            summary_title += f" (the first {_MAX_PRINTED_COEFFICIENTS}; summary() has all)"
        return [summary_title, summary.loc[names[:_MAX_PRINTED_COEFFICIENTS]]]


def _extract_design_coefficients(design: Design, estimator: Any) -> np.ndarray:
    """Return the estimator's coefficients as (n_linear_predictors, n_design_columns), in the design's class order."""
    if hasattr(estimator, "posterior_"):
        slopes = estimator.posterior_.slopes  # Those of the linear part, if the fit is nonlinear.
        intercepts = estimator.posterior_.intercept
    else:
        slopes = estimator.coef_
        intercepts = estimator.intercept_
    rows = [0] if design.classes is None else np.searchsorted(estimator.classes_, design.classes)
    coefficients = np.atleast_2d(slopes)[rows]
    if design.has_intercept:
        coefficients = np.column_stack([np.atleast_1d(intercepts)[rows], coefficients])
    return np.ascontiguousarray(coefficients)


def _build_term_membership(design: Design) -> sparse.csr_array:
    """Return the indicator matrix (n_terms, n_design_columns) of the columns that belong to each term."""
    columns_by_term = list(design.terms.values())
    column_indices = np.concatenate(columns_by_term)
    term_indices = np.repeat(np.arange(len(columns_by_term)), [len(columns) for columns in columns_by_term])
    return sparse.csr_array((np.ones(len(column_indices)), (term_indices, column_indices)))
