"""The design matrix and the response of a formula on a table."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from designpriors._utils.imputation import compute_column_means, fill_missing_values
from designpriors.errors import InputError
from designpriors.families import ResponseType, get_default_family, get_family
from designpriors.formulas.columns import convert_to_frame, select_columns
from designpriors.formulas.encoder import DesignEncoder
from designpriors.formulas.encoder_fitting import encode_predictors
from designpriors.formulas.exchangeable import Contrasts
from designpriors.formulas.file_schema import FileSchema
from designpriors.formulas.group_syntax import format_group_term, split_group_terms
from designpriors.formulas.groups import GroupEncoder, fit_group_encoder
from designpriors.formulas.names import require_column
from designpriors.formulas.parsing import ParsedFormula, parse_formula
from designpriors.formulas.products import FactorBlocks
from designpriors.formulas.response import EncodedResponse, encode_response
from designpriors.formulas.row_selection import RowSelection, select_complete_rows
from designpriors.likelihoods.censoring import make_survival_array

_MAX_SAMPLE_ROWS = 1024


class Observations(NamedTuple):
    """A design in the form that an estimator takes: without an intercept column and without trials.

    Attributes
    ----------
    X : ndarray of shape (n_observations, n_features)
        The features.
    y : ndarray of shape (n_observations,)
        Numbers, 0 and 1, class labels, or a structured array of (event, time).
    source_rows : ndarray of shape (n_observations,)
        The row of the design from which each observation comes.
    """

    X: np.ndarray
    y: np.ndarray
    source_rows: np.ndarray


class WeightedObservations(NamedTuple):
    """The fields of `Observations`, and `weights` (n_observations,) that count trials, or None if all would be 1."""

    X: np.ndarray
    y: np.ndarray
    source_rows: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Design:
    """The training data of a formula fit.

    Attributes
    ----------
    X : ndarray of shape (n_rows, n_columns)
        The design matrix. Any intercept is column 0.
    names : list of str
        The names of the columns of X.
    y : ndarray of shape (n_rows,)
        Floats: the numbers, the numbers of successes, the indices in `classes`, or the survival times.
    trials : ndarray of shape (n_rows,)
        The number of trials in each row, which is 1 without a trials column.
    offset : ndarray of shape (n_rows,)
        The offsets, or zeros.
    group_codes : ndarray of shape (n_rows, n_group_terms)
        Each row's group in each term of `encoder.group_names`, numbered from 0 in order of first occurrence.
    family : str
        The name of the response family.
    success : str or None
        The label of the event, for a response of two levels or for survival times.
    classes : list of str or None
        The labels of a multiclass response.
    event : ndarray of shape (n_rows,) or None
        For survival times, True where the event was observed.
    response : str
        The left side of the formula.
    formula : str
        The formula, with `.` and the operators expanded.
    has_intercept : bool
        Whether X has an intercept column.
    terms : dict of str to list of int
        The indices of each term's columns in X.
    factors : dict of str to dict of str to bool
        The variables that each term multiplies, with True for those that are categorical.
    row_indices : ndarray of shape (n_rows,)
        The position of each row in the data.
    dropped_row_count : int
        The number of rows of the data that were dropped for missing values or for zero trials.
    imputable_row_count : int
        The number of dropped rows in which only predictors are missing.
    imputed : ndarray of shape (n_rows, n_columns) or None
        True for the cells of X that were imputed. None if there are none.
    encoder : DesignEncoder
        Encodes new rows.
    contrasts : Contrasts or None
        The map to the reported coefficients, if factors have one column per level in X.
    factor_blocks : FactorBlocks or None
        The blocks that involve a factor, indexed among the `features`.
    input_sample : DataFrame
        The encoder's inputs on up to 1,024 random rows, from which plots take their axes. Saved models omit it.
    reading : dict
        The settings with which a study read the data's file. Empty if there was no file.
    schema : FileSchema or None
        The conventions of that file.
    """

    X: np.ndarray
    names: list[str]
    y: np.ndarray
    trials: np.ndarray
    offset: np.ndarray
    group_codes: np.ndarray
    family: str
    success: str | None
    classes: list[str] | None
    event: np.ndarray | None
    response: str
    formula: str
    has_intercept: bool
    terms: dict[str, list[int]]
    factors: dict[str, dict[str, bool]]
    row_indices: np.ndarray
    dropped_row_count: int
    imputable_row_count: int
    imputed: np.ndarray | None
    encoder: DesignEncoder = field(repr=False)
    contrasts: Contrasts | None = field(repr=False)
    factor_blocks: FactorBlocks | None = field(repr=False)
    input_sample: pd.DataFrame = field(repr=False)
    reading: dict[str, Any] = field(default_factory=dict)
    schema: FileSchema | None = None

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        """For each term, the other terms of the formula whose variables are a subset of its variables."""
        term_by_variables = {frozenset(variables): term for term, variables in self.factors.items()}
        parents = {}
        for term, variables in self.factors.items():
            subsets = (
                frozenset(subset) for size in range(1, len(variables)) for subset in combinations(variables, size)
            )
            parents[term] = [term_by_variables[subset] for subset in subsets if subset in term_by_variables]
        return parents

    @property
    def reported_contrasts(self) -> Contrasts:
        """The coefficients that summaries report: `contrasts`, or else the identity on the columns of X."""
        if self.contrasts is not None:
            return self.contrasts
        return Contrasts(names=self.names, terms=self.terms, matrix=sparse.eye_array(len(self.names), format="csr"))

    @property
    def features(self) -> list[str]:
        """The names of the columns of X other than the intercept."""
        return self.names[self._feature_columns]

    @property
    def _feature_columns(self) -> slice:
        return slice(1 if self.has_intercept else 0, None)

    @property
    def is_binary(self) -> bool:
        """Whether the response is binary, or counts successes out of trials."""
        return get_family(self.family).response_type is ResponseType.BINARY

    def encode_rows(self, new_data: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Return the design matrix (n_new_rows, n_columns) and the offsets (n_new_rows,) of other rows."""
        return self.encoder.encode_rows(new_data)

    def remove_group_terms(self) -> Design:
        """Return the design of the same rows for a method that has no group effects."""
        if not self.encoder.groups.terms:
            return self
        encoder = replace(self.encoder, groups=GroupEncoder())
        return replace(
            self,
            formula=split_group_terms(self.formula, self.encoder.groups.columns).fixed_formula,
            group_codes=self.group_codes[:, :0],
            encoder=encoder,
            schema=None if self.schema is None else self.schema.select_columns(encoder.used_columns),
        )

    def make_effect_groups(self, overdispersion: bool = True) -> np.ndarray:
        """Return the codes (n_rows, n_effects) of a posterior's `groups`, as `CopulaFit` expects them.

        They are `group_codes`, followed by the rows' indices if `overdispersion` is True and a row has several trials.
        """
        if overdispersion and len(self.y) > 1 and (self.trials > 1).any():
            return np.column_stack([self.group_codes, np.arange(len(self.y))])
        return self.group_codes

    def make_observations(self) -> Observations:
        """Return one observation for each trial, with a row's successes before its failures.

        The offset is subtracted from the response of an additive family. For any other, the caller must apply it.
        """
        source_rows = np.repeat(np.arange(len(self.y)), self.trials.astype(int))
        if self.is_binary:
            index_within_row = np.arange(len(source_rows)) - np.searchsorted(source_rows, source_rows)
            y = (index_within_row < self.y[source_rows]).astype(float)
        elif self.classes is not None:
            y = np.array(self.classes)[self.y.astype(int)]
        elif self.event is not None:
            y = make_survival_array(self.event, self.y)
        elif get_family(self.family).is_additive:
            y = self.y - self.offset
        else:
            y = self.y.copy()
        return Observations(X=self.X[source_rows, self._feature_columns], y=y, source_rows=source_rows)

    def make_weighted_observations(self) -> WeightedObservations:
        """Return at most two observations for each row: one for its successes and one for its failures."""
        if self.trials.max() == 1:
            X, y, source_rows = self.make_observations()
            return WeightedObservations(X=X, y=y, source_rows=source_rows, weights=None)
        counts = np.column_stack([self.y, self.trials - self.y])
        source_rows, outcome_indices = counts.nonzero()
        return WeightedObservations(
            X=self.X[source_rows, self._feature_columns],
            y=(outcome_indices == 0).astype(float),
            source_rows=source_rows,
            weights=counts[source_rows, outcome_indices],
        )


def build_design(
    formula: str,
    data: pd.DataFrame,
    *,
    trials: str | None = None,
    offset: str | None = None,
    success: object = None,
    exclude: Iterable[str] = (),
    binomial: bool | None = None,
    family: str = "auto",
    impute: bool = False,
    exchangeable: bool = False,
    groups: Iterable[str] = (),
    allow_groups: bool = False,
) -> Design:
    """Build the design of a formula from the rows that have every value that it needs, and at least one trial.

    Parameters
    ----------
    formula : str
        `response ~ terms`. Any Python expressions in it are run. Names and values from the data never are.
    data : DataFrame or dict of columns
        A pandas or Polars table.
    trials : str, optional
        The column with the number of trials, of which the response counts the successes.
    offset : str, optional
        The column that is added to the linear predictor.
    success : object, optional
        The level of the response that counts as the event.
    exclude : str or iterable of str, default ()
        The columns that a `.` omits, in addition to the response, the grouping columns, `trials` and `offset`.
    binomial : bool, optional
        Overrides `family` with the default family of a binary response if True, or of a numeric response if False.
    family : str, default "auto"
        The name of the response family. With "auto", trials or two values are binomial, text with more levels is
        multinomial, Surv(time, event) is Cox's model, and other numbers are Gaussian.
    impute : bool, default False
        Whether to keep the rows in which only predictors are missing. The affected cells get their columns' means.
    exchangeable : bool, default False
        Whether a factor without explicit contrasts gets one column per level, as a shrinkage prior needs.
    groups : str or iterable of str, default ()
        Columns that each get a group term, as if the formula ended in `+ (1 | column)`.
    allow_groups : bool, default False
        Whether the caller fits group effects. If not, a group term from the formula or `groups` raises InputError.

    Returns
    -------
    Design
        The design matrix, the response and the encoder for new rows.

    Raises
    ------
    InputError
        If the formula, the data or a setting is invalid.
    """
    table = convert_to_frame(data)
    column_names = dict.fromkeys(table.columns.tolist())  # An ordered set.
    setting_columns = [
        require_column(name, column_names, subject)
        for subject, name in {"`trials`": trials, "`offset`": offset}.items()
        if name is not None
    ]
    excluded_columns = [exclude] if isinstance(exclude, str) else exclude
    if binomial is not None:
        family = get_default_family(ResponseType.BINARY if binomial else ResponseType.NUMERIC).name

    parsed = parse_formula(formula, column_names, [*setting_columns, *excluded_columns], groups)
    if parsed.group_terms and not allow_groups:
        raise InputError(
            f"The formula has the group term {format_group_term(parsed.group_terms[0])}, but this method cannot fit "
            "group effects. Use the posterior of copula_glm, or remove the term."
        )
    selection = select_complete_rows(table, parsed, column_names, setting_columns=setting_columns, impute=impute)
    response = encode_response(
        parsed.response,
        selection.cache,
        column_names,
        family_name=family,
        trials=trials,
        offset=offset,
        success=success,
    )
    if response.trials is not None:
        has_trials = response.trials > 0
        selection = selection.select_rows(has_trials)
        response = response.select_rows(has_trials)
    return _assemble_design(
        parsed, selection, response, column_names, offset=offset, impute=impute, exchangeable=exchangeable
    )


def _assemble_design(
    formula: ParsedFormula,
    selection: RowSelection,
    response: EncodedResponse,
    column_names: Collection[str],
    *,
    offset: str | None,
    impute: bool,
    exchangeable: bool,
) -> Design:
    """Encode the offset and the predictors of the selected rows, and combine them with the encoded response."""
    offsets = selection.cache.read_offset(offset)
    selection.check_imputable()
    predictors = encode_predictors(
        formula, selection.cache, column_names, trials=response.trials, exchangeable=exchangeable
    )
    fill_values = compute_column_means(predictors.X) if impute else None
    grouping_table = selection.table[formula.grouping_columns].iloc[selection.indices]
    groups = fit_group_encoder(formula.group_terms, grouping_table)
    sample_rows = np.sort(np.random.default_rng(0).permutation(selection.indices)[:_MAX_SAMPLE_ROWS])
    return Design(
        X=predictors.X if fill_values is None else fill_missing_values(predictors.X, fill_values),
        names=predictors.encoder.names,
        y=response.y,
        trials=np.ones(len(response.y)) if response.trials is None else response.trials,
        offset=offsets,
        group_codes=groups.encode_rows(grouping_table),
        family=response.family.name,
        success=response.success,
        classes=response.classes,
        event=response.event,
        response=formula.response.expr,
        formula=str(formula),
        has_intercept=formula.has_intercept,
        terms=predictors.term_columns,
        factors=predictors.term_factors,
        row_indices=selection.indices,
        dropped_row_count=selection.dropped_row_count,
        imputable_row_count=selection.imputable_row_count,
        imputed=np.isnan(predictors.X) if selection.needs_imputation else None,
        encoder=replace(predictors.encoder, offset=offset, fill_values=fill_values, groups=groups),
        contrasts=predictors.contrasts,
        factor_blocks=predictors.factor_blocks,
        input_sample=select_columns(selection.table, list(predictors.encoder.inputs)).iloc[sample_rows],
    )
