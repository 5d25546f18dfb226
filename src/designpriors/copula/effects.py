"""The partial effects of a posterior's terms, in the form that `effects` tabulates and `plot_effects` draws."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from designpriors._utils.validation import check_level
from designpriors.errors import InputError
from designpriors.formulas.term_grids import TermGrid, make_column_grid, make_term_grid
from designpriors.formulas.terms import find_term
lazy from designpriors.copula.term_analysis import TermAnalysis

DEFAULT_PLOTTED_TERMS = 12
"""The number of terms, in order of importance, that a plot of effects shows by default."""

# A linear estimator keeps no training rows. Its `TermAnalysis` has this many, with each feature's mean and SD.
_SYNTHETIC_ROW_COUNT = 3
_STANDARD_SCORES = np.linspace(-2, 2, 5)
_INDICATOR_TOLERANCE = 1e-9
_STATISTICS = ["effect", "low", "high"]


@dataclass(frozen=True, kw_only=True)
class TermEffect:
    """The partial effect of one term.

    Attributes
    ----------
    term : str
        The term's label.
    kind : {"curve", "ordered", "unordered", "groups"}
        Whether `values` are numbers of a continuous variable, levels with or without an order, or groups.
    variable, values, sample, conditions
        As in `TermGrid`.
    effect, low, high : ndarray of shape (n_conditions, n_values)
        The posterior means and the limits of the central intervals, in the units of the linear predictor.
    """

    term: str
    kind: Literal["curve", "ordered", "unordered", "groups"]
    variable: str
    values: list[Any]
    sample: np.ndarray
    conditions: list[str]
    effect: np.ndarray
    low: np.ndarray
    high: np.ndarray


def compute_term_effects(
    fit: Any,
    terms: str | Iterable[str] | None,
    level: float,
    *,
    max_default_count: int | None = None,
    feature_names: Sequence[str] | None = None,
) -> list[TermEffect]:
    """Compute the effects of some terms of a posterior.

    Parameters
    ----------
    fit : CopulaFit or estimator
        A posterior.
    terms : str, iterable of str or None
        The terms' labels. A group term may be named by its column. None selects all terms, the most important first.
    level : float
        The probability of the central intervals.
    max_default_count : int, optional
        The limit on the number of terms if `terms` is None.
    feature_names : sequence of str, optional
        Names that replace those of an estimator's features.

    Returns
    -------
    list of TermEffect
        One for each term.
    """
    check_level(level)
    analysis = fit.analyze_terms()
    design = getattr(fit, "design", None)
    label_by_term = dict(zip(analysis.terms, feature_names or analysis.terms, strict=True))
    column_by_feature = {label: index for index, label in enumerate(label_by_term.values())}
    group_name_by_label = _map_group_labels(fit, analysis)
    labels = [*column_by_feature, *group_name_by_label]
    if terms is None:
        ranked_labels = [label_by_term.get(term, term) for term in analysis.tabulate_importance(level).index]
        # Overdispersion has an importance, but no groups to show.
        known_labels = set(labels)
        selected_labels = [label for label in ranked_labels if label in known_labels][:max_default_count]
    else:
        selected_labels = _resolve_labels(terms, labels, group_name_by_label)

    effects = []
    for label in selected_labels:
        if label in group_name_by_label:
            effects.append(_make_group_effect(label, group_name_by_label[label], fit.group_effects(level)))
            continue
        if design is None:
            grid = _make_feature_grid(label, column_by_feature[label], analysis.rows)
        else:
            grid = make_term_grid(design, label)
        effects.append(_evaluate_grid(analysis, label, grid, level))
    return effects


def tabulate_term_effects(effects: Sequence[TermEffect]) -> pd.DataFrame:
    """Return a row for each point of `effects`. The last column, `given`, is present only if a term has conditions."""
    rows = [
        (effect.term, value, *statistics, condition)
        for effect in effects
        for condition, *curves in zip(effect.conditions, effect.effect, effect.low, effect.high, strict=True)
        for value, *statistics in zip(effect.values, *curves, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["term", "value", *_STATISTICS, "given"], dtype=object)
    # Type inference would convert the integer labels of groups to floats, if another term has floats.
    values = table["value"]
    table = table.infer_objects()
    if values.map(type).nunique() > 1:
        table["value"] = values
    return table if (table["given"] != "").any() else table.drop(columns="given")


def _map_group_labels(fit: Any, analysis: TermAnalysis) -> dict[str, str]:
    """Return the name of each group term, as `group_effects` has it, by its label in `importance`."""
    if not analysis.group_labels:
        return {}
    encoder = fit.design.encoder.groups if hasattr(fit, "design") else fit.group_encoder_
    # The label of any overdispersion is last, and has no term in a design's encoder.
    return {label: term.name for label, term in zip(analysis.group_labels, encoder.terms, strict=False)}


def _resolve_labels(terms: str | Iterable[str], labels: list[str], group_name_by_label: dict[str, str]) -> list[str]:
    """Return the distinct `labels` that `terms` name, or raise InputError."""
    names = list(terms) if isinstance(terms, Iterable) and not isinstance(terms, str) else [terms]
    if not names:
        raise InputError("`terms` is empty. Name at least one term, or give None for the most important ones.")
    aliases = {name: label for label, name in group_name_by_label.items() if name not in labels}
    return list(dict.fromkeys(find_term(aliases.get(str(name), str(name)), labels, "`terms`") for name in names))


def _make_feature_grid(name: str, column: int, rows: np.ndarray) -> TermGrid:
    """Return the grid of an estimator's feature. Without training rows it spans two SDs on each side of the mean."""
    sample = rows[:, column]
    if len(sample) > _SYNTHETIC_ROW_COUNT:
        return make_column_grid(name, column, sample)
    mean = sample.mean()
    is_indicator = 0 < mean < 1 and np.isclose(sample.var(), mean * (1 - mean), rtol=_INDICATOR_TOLERANCE, atol=0)
    values = np.array([0.0, 1.0]) if is_indicator else np.unique(mean + sample.std() * _STANDARD_SCORES)
    return TermGrid(
        variable=name, values=values.tolist(), is_continuous=len(values) > 2, columns=[column], features=values[:, None]
    )


def _evaluate_grid(analysis: TermAnalysis, label: str, grid: TermGrid, level: float) -> TermEffect:
    # The grid of an interaction sets the columns of its main effects too, so they are evaluated as one term.
    table = analysis.tabulate_effect(np.array(grid.columns), grid.features, level)
    effect, low, high = table[_STATISTICS].to_numpy().T.reshape(len(_STATISTICS), len(grid.conditions), -1)
    return TermEffect(
        term=label,
        kind="curve" if grid.is_continuous else "ordered" if grid.is_ordered else "unordered",
        variable=grid.variable,
        values=grid.values,
        sample=grid.sample,
        conditions=grid.conditions,
        effect=effect,
        low=low,
        high=high,
    )


def _make_group_effect(label: str, name: str, group_effects: pd.DataFrame) -> TermEffect:
    table = group_effects[group_effects.index.get_level_values("term") == name]
    effect, low, high = table[_STATISTICS].to_numpy().T[:, None]
    groups = table.index.get_level_values("group").tolist()
    return TermEffect(
        term=label,
        kind="groups",
        variable=name,
        values=[":".join(map(str, group)) if isinstance(group, tuple) else group for group in groups],
        sample=np.empty(0),
        conditions=[""],
        effect=effect,
        low=low,
        high=high,
    )
