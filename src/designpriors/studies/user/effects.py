"""Estimate the effects in a method's fit to all rows, with intervals: by feature, by term and by contrast.

The comparison's design has one column per level of a factor, so its coefficients are not identified individually. The
report therefore shows two kinds of linear combinations of them. A *feature effect* compares a level with all other
rows, and a *contrast* compares it with the reference level. Their intervals come from the method's posterior if it has
one, and otherwise from the jackknife over the splits.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse, special

from designpriors.families import ResponseType
from designpriors.formulas.design import Design
from designpriors.formulas.term_effects import build_effect_matrix, compute_spreads, get_effect_names
from designpriors.studies.comparison.dataset import Dataset
from designpriors.studies.comparison.jackknife import compute_slope_margins
from designpriors.studies.user.comparison_results import ComparisonResults

_CONFIDENCE_LEVEL = 0.95
_SIGNIFICANCE_LEVEL = 0.05


class Effects(NamedTuple):
    """The effects of one method.

    `estimate`, `low` and `high` are per unit, and the 95% limits are present only if `has_intervals`. `scale` is the SD
    of the design's column. `clear` marks an effect whose interval excludes zero, at a 95% level for its whole term.
    """

    features: pd.DataFrame
    """`coefficient`, `term`, `estimate`, `scale`, `low`, `high` and `clear`, in the design's order."""
    terms: pd.DataFrame
    """`term`, `columns`, `spread`, `description` and `clear`, sorted by `clear` and then by `spread`, descending."""
    contrasts: pd.DataFrame
    """`coefficient`, `estimate`, `scale`, `per_sd`, `low`, `high`, a posterior's `p_positive` and `inclusion`, and
    `term`, in the design's order."""

    @property
    def has_intervals(self) -> bool:
        """Whether the method has a posterior, or enough splits for the jackknife."""
        return "low" in self.contrasts


def count_linear_predictors(data: Dataset) -> int:
    """Return the number of classes of a multiclass response, and otherwise 1."""
    return len(data.classes) if data.response_family.response_type is ResponseType.MULTICLASS else 1


def repeat_names_by_class(data: Dataset, names: list[str]) -> list[str]:
    """Return the coefficient names of all linear predictors: "name (class)" for a multiclass response, or `names`."""
    if count_linear_predictors(data) == 1:
        return names
    return [f"{name} ({class_label})" for class_label in data.classes for name in names]


def reshape_coefficients(data: Dataset, coefficients: np.ndarray) -> np.ndarray:
    """Reshape `FullFit.coefficients` to (n_linear_predictors, 1 + n_features). An absent intercept becomes 0."""
    predictor_count = count_linear_predictors(data)
    slope_count = predictor_count * len(data.names)
    slopes = coefficients[-slope_count:].reshape(predictor_count, -1)
    intercepts = coefficients[:-slope_count] if len(coefficients) > slope_count else np.zeros(predictor_count)
    return np.column_stack([intercepts, slopes])


def summarize_effects(comparison: ComparisonResults, design: Design, contrast_design: Design, label: str) -> Effects:
    """Tabulate the effects of the method `label`, which was fitted to `design`. See `StudyDesigns` for the designs."""
    coefficients = reshape_coefficients(comparison.data, comparison.full_fits[label]["coefficients"])
    features = _summarize_features(comparison, design, label, coefficients)
    contrasts = _summarize_contrasts(comparison, design, contrast_design, label, coefficients)
    terms = pd.DataFrame(
        {
            "term": list(design.terms),
            "columns": [len(columns) for columns in design.reported_contrasts.terms.values()],
            "spread": compute_spreads(design, coefficients),
            "description": _describe_terms(contrasts),
            "clear": features.groupby("term", sort=False)["clear"].any().to_numpy(),
        }
    )
    terms = terms.sort_values(["clear", "spread"], ascending=False, kind="stable")
    return Effects(features=features, terms=terms, contrasts=contrasts)


def _describe_terms(contrasts: pd.DataFrame) -> np.ndarray:
    """Return each term's name, or for a term with one contrast that contrast's name and sign.

    For a factor with two levels, the contrast's name identifies the level to which the sign refers.
    """
    by_term = contrasts.groupby("term", sort=False).agg(
        first_name=("coefficient", "first"), first_estimate=("estimate", "first"), contrast_count=("estimate", "size")
    )
    signed_names = by_term["first_name"] + np.where(by_term["first_estimate"] > 0, " (+)", " (−)")
    return np.where(by_term["contrast_count"] == 1, signed_names, by_term.index)


def _summarize_features(
    comparison: ComparisonResults, design: Design, label: str, coefficients: np.ndarray
) -> pd.DataFrame:
    """Build `Effects.features`. `clear` uses Bonferroni's correction for the number of effects in the term."""
    effect_matrix = build_effect_matrix(design)
    table = _tabulate_estimates(comparison.data, get_effect_names(design), design.terms, effect_matrix, coefficients)
    table["scale"] = _compute_column_scales(design, len(table))
    term_sizes = table.groupby("term")["term"].transform("size").to_numpy()
    corrected_levels = 1 - _SIGNIFICANCE_LEVEL / term_sizes
    estimates = table["estimate"]

    posterior = comparison.full_fits[label].get("slope_summary")
    if posterior is not None:
        low = posterior["effects"]["low"]
        high = posterior["effects"]["high"]
        # Only the 95% limits are stored, so the corrected intervals use a normal approximation.
        corrected_margins = special.ndtri((1 + corrected_levels) / 2) * posterior["effects"]["sd"]
        is_clear = np.where(term_sizes > 1, estimates.abs() > corrected_margins, (low > 0) | (high < 0))
        return table.assign(low=low, high=high, clear=is_clear)

    margins = _compute_jackknife_margins(comparison, label, effect_matrix, _CONFIDENCE_LEVEL)
    if margins is None:
        return table.assign(clear=False)
    is_clear = estimates.abs() > _compute_jackknife_margins(comparison, label, effect_matrix, corrected_levels)
    return table.assign(low=estimates - margins, high=estimates + margins, clear=is_clear)


def _summarize_contrasts(
    comparison: ComparisonResults, design: Design, contrast_design: Design, label: str, coefficients: np.ndarray
) -> pd.DataFrame:
    """Build `Effects.contrasts`, which excludes the intercept."""
    contrasts = design.reported_contrasts
    contrast_matrix = contrasts.matrix[1:]
    table = _tabulate_estimates(comparison.data, contrasts.names[1:], contrasts.terms, contrast_matrix, coefficients)
    table["scale"] = _compute_column_scales(contrast_design, len(table))
    table["per_sd"] = table["estimate"] * table["scale"]

    posterior = comparison.full_fits[label].get("slope_summary")
    if posterior is not None:
        for column in ("low", "high", "p_positive", "inclusion"):
            table[column] = posterior["contrasts"][column]
    else:
        margins = _compute_jackknife_margins(comparison, label, contrast_matrix, _CONFIDENCE_LEVEL)
        if margins is not None:
            table["low"] = table["estimate"] - margins
            table["high"] = table["estimate"] + margins
    return table[[*table.columns.drop("term"), "term"]]


def _compute_column_scales(design: Design, effect_count: int) -> np.ndarray:
    """Return the SDs of the design's columns after the intercept, repeated for each linear predictor."""
    return np.resize(design.X[:, 1:].std(axis=0), effect_count)


def _tabulate_estimates(
    data: Dataset, names: list[str], terms: dict[str, list[int]], matrix: sparse.csr_array, coefficients: np.ndarray
) -> pd.DataFrame:
    """Tabulate linear combinations of each linear predictor's coefficients.

    Parameters
    ----------
    data : Dataset
        The data set, for its classes.
    names : list of str
        The name of each combination.
    terms : dict of str to list of int
        The combinations that belong to each term, in order.
    matrix : sparse array of shape (n_combinations, 1 + n_features)
        The combinations. The intercept's column is ignored.
    coefficients : ndarray of shape (n_linear_predictors, 1 + n_features)
        The result of `reshape_coefficients`.

    Returns
    -------
    DataFrame
        `coefficient`, `term` and `estimate`, with n_combinations rows for each linear predictor.
    """
    term_names = [term for term, indices in terms.items() for _ in indices]
    estimates = matrix[:, 1:] @ coefficients[:, 1:].T
    return pd.DataFrame(
        {
            "coefficient": repeat_names_by_class(data, names),
            "term": term_names * len(coefficients),
            "estimate": estimates.T.ravel(),
        }
    )


def _compute_jackknife_margins(
    comparison: ComparisonResults, label: str, matrix: sparse.csr_array, level: float | np.ndarray
) -> np.ndarray | None:
    """Return the half-widths of the intervals for the rows of `_tabulate_estimates`, or None with too few splits."""
    records = comparison.get_split_records(label)
    combinations = sparse.block_diag([matrix[:, 1:]] * count_linear_predictors(comparison.data), format="csr")
    train_test_ratio = records["n_train"].mean() / records["n_test"].mean()
    margins = compute_slope_margins(records["slopes"].fillna("").tolist(), train_test_ratio, combinations, level)
    if margins is None:
        return None
    # A slope that is zero in every split has a margin of 0, which is no evidence that the true slope is zero.
    return np.where(margins > 0, margins, np.nan)
