"""The records that a study's fitting steps write to .npz archives, and that the saving and report steps read."""

from typing import Any, NotRequired, TypedDict

import numpy as np

from designpriors.studies.comparison.fit_records import Record

type TableColumns = dict[str, list[Any]]
"""A data frame, as `DataFrame.to_dict("list")` gives it."""


class SavedModelFields(TypedDict):
    """The fields of a result that `saving` reads. Exactly one of them is present."""

    model: NotRequired[dict[str, Any]]
    """The fitted model, in the saved-model format."""
    unsaved: NotRequired[str]
    """Why the model cannot be saved."""


class CoefficientPath(TypedDict):
    """A prior's coefficients along its path of rates."""

    rates: np.ndarray
    """The rates, of shape (n_rates,)."""
    standardized_slopes: np.ndarray
    """The slopes per SD of their features, of shape (n_rates, n_slopes)."""
    selected_rate: float


class ValidationCurve(TypedDict):
    """A prior's cross-validation losses along its path of rates."""

    rates: np.ndarray
    """The rates, of shape (n_rates,)."""
    losses: np.ndarray
    """The held-out losses, of shape (n_folds, n_rates)."""
    selected_rate: float


class PosteriorSummary(TypedDict):
    """Summaries by term of a copula posterior, with 95% limits."""

    is_nonlinear: bool
    importance: TableColumns
    """`CopulaFit.importance`, with its index as the column `term`."""
    signal_fractions: TableColumns
    """`CopulaFit.signal_fractions`, with its index as the column `part`."""
    effects: list[dict[str, Any]]
    """The fields of the `TermEffect` of each of the most important terms."""
    group_effects: TableColumns | None
    """The `term`, `group`, `effect`, `low` and `high` of every group, or None if there is no group term."""


class SlopeSummary(TypedDict):
    """Summaries of the slopes of a linear copula posterior."""

    contrasts: dict[str, np.ndarray]
    """The columns of `CopulaFit.summary`, without the intercept's row."""
    effects: dict[str, np.ndarray]
    """The `sd` and the 95% limits `low` and `high` of each feature's effect."""
    clusters: list[tuple[float, list[int]]]
    """The inclusion probability and the feature indices of each cluster of correlated features that is likely."""
    has_imprecise_slopes: bool
    """Whether the chains mixed worse for some slopes than for the predictions."""


class FullFit(SavedModelFields):
    """A method's fit to all rows of a study."""

    converged: bool
    has_group_effects: NotRequired[bool]
    """Whether the method fitted the study's group terms, or the overdispersion of its trials."""
    coefficients: NotRequired[np.ndarray]
    """Any intercepts and then the slopes, flattened. Present if the model is linear on the scale of the link."""
    posterior: NotRequired[PosteriorSummary]
    """Present if the method samples the copula posterior."""
    slope_summary: NotRequired[SlopeSummary]
    """Present if that posterior is linear."""
    path: NotRequired[CoefficientPath]
    """Present if the method is a copula prior at its mode, as is `validation_curve`."""
    validation_curve: NotRequired[ValidationCurve]


class MethodResult(TypedDict):
    """The output of `fit_priors.fit_method`."""

    label: str
    records: list[Record]
    """One record for each split of the first batch, or else one problem record."""
    full_fit: FullFit | None
    """None if the method was skipped or failed."""
    test_units: np.ndarray | None
    """If there is only one split, labels of the sets of its test rows that are treated as independent."""


class SkippedAnalysis(TypedDict):
    """The output of a step of `fit_jeffreys` that does not apply to the design."""

    skip_reason: str


class StoredTable(TypedDict):
    """A table at full precision, and as printed. Only the fit knows how many digits its draws support."""

    values: TableColumns
    """The first column names the rows."""
    cells: TableColumns
    """The printed text, by column heading."""


class JeffreysPosteriorResult(SavedModelFields):
    """The output of `fit_jeffreys.fit_posterior`."""

    profile: StoredTable
    """The mode and the profile interval of each coefficient."""
    term_tests: StoredTable
    """The likelihood ratio test of each term, which is empty unless a term has several columns."""
    summary: StoredTable
    """The posterior summary of each coefficient."""
    densities: list[Any]
    """The result of `estimate_marginal_density` for each of the first coefficients."""
    term_columns: list[tuple[str, list[int]]]
    """Each term with the indices of its coefficients."""
    overdispersion_warnings: list[str]
    has_intercept: bool
    ml_exists: bool
    """Whether the maximum likelihood estimate exists, which it does unless the data are separated."""
    converged: bool
    notes: list[str]


class JeffreysSelectionResult(SavedModelFields):
    """The output of `fit_jeffreys.select_models`."""

    models: TableColumns
    """The scored models, most probable first."""
    inclusion: TableColumns
    """The inclusion probability of each term."""
    averaged_coefficients: TableColumns
    used_search: bool
    """Whether the models were sampled, rather than enumerated."""
    converged: bool
    notes: list[str]
