"""The points at which a term's partial effect is evaluated, in the units of the table's columns.

An *axis* is a quantity on which a term depends: a factor, or a numeric input such as the `x` of `log(x)`. A numeric
axis takes only observed values, so a transform is never evaluated outside its domain.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from designpriors.formulas.design import Design
from designpriors.formulas.encoder import DesignEncoder

_GRID_SIZE = 25
# A curve omits this fraction of the rows at each end, so that outliers do not determine the scales of a plot.
_TRIMMED_FRACTION = 0.01
_CONDITION_QUANTILES = (0.1, 0.5, 0.9)
_MAX_CONDITIONS = 50


@dataclass(frozen=True, kw_only=True)
class TermGrid:
    """The values of a term's first axis, under each combination of values of its other axes.

    Attributes
    ----------
    variable : str
        The name of the first axis.
    values : list
        Its numbers in increasing order, or its levels.
    is_continuous : bool
        Whether it is numeric and has more than two values.
    is_ordered : bool
        Whether the order of `values` has a meaning.
    sample : ndarray of shape (n_sample_rows,)
        Its values in a sample of the training rows. It is empty if they are levels, or are not known.
    conditions : list of str
        The values of the other axes, such as "site = a", with a factor's most frequent levels first. Without other axes
        there is one empty string.
    columns : list of int
        The indices, among the features, of the columns of the term and of the lower-order terms that it contains.
    features : ndarray of shape (n_conditions × n_values, n_columns)
        Those columns at each point, with `values` varying fastest.
    """

    variable: str
    values: list[Any]
    is_continuous: bool
    is_ordered: bool = True
    sample: np.ndarray = field(default_factory=lambda: np.empty(0))
    conditions: list[str] = field(default_factory=lambda: [""])
    columns: list[int]
    features: np.ndarray


class _Axis(NamedTuple):
    """An axis with its distinct `values`, and in `variables` the `VariableValues` that each of them implies."""

    name: str
    values: list[Any]
    variables: dict[str, np.ndarray]
    grid_indices: np.ndarray
    """The indices of the `values` to use as the first axis."""
    condition_indices: np.ndarray
    """The indices of the `values` to use as any other axis."""
    sample: np.ndarray
    is_ordered: bool = True

    @property
    def is_continuous(self) -> bool:
        return bool(self.sample.size) and len(self.values) > 2


def make_column_grid(name: str, column: int, sample: np.ndarray) -> TermGrid:
    """Return the grid of the feature with the index `column`, given a `sample` (n_rows,) of its values."""
    axis = _make_numeric_axis(name, sample, {})
    values = [axis.values[index] for index in axis.grid_indices]
    return TermGrid(
        variable=name,
        values=values,
        is_continuous=axis.is_continuous,
        sample=axis.sample,
        columns=[column],
        features=np.array(values)[:, None],
    )


def make_term_grid(design: Design, term: str) -> TermGrid:
    """Return the grid of a formula's term. Its first axis is a continuous one if there is any, and else the longest."""
    columns = sorted(column for name in (*design.parents[term], term) for column in design.terms[name])
    encoder = _select_encoder_columns(design.encoder, list(design.factors[term]), columns)
    axes = _make_axes(encoder, design.input_sample)
    first_axis = max(axes, key=lambda axis: np.inf if axis.is_continuous else len(axis.values))
    other_axes = [axis for axis in axes if axis is not first_axis]
    combinations = itertools.product(*(axis.condition_indices for axis in other_axes))
    conditions = list(itertools.islice(combinations, _MAX_CONDITIONS))

    points = np.array([(index, *condition) for condition in conditions for index in first_axis.grid_indices])
    variables = {
        name: values[..., indices]
        for axis, indices in zip([first_axis, *other_axes], points.T, strict=True)
        for name, values in axis.variables.items()
    }
    return TermGrid(
        variable=first_axis.name,
        values=[first_axis.values[index] for index in first_axis.grid_indices],
        is_continuous=first_axis.is_continuous,
        is_ordered=first_axis.is_ordered,
        sample=first_axis.sample,
        conditions=[_describe_condition(other_axes, condition) for condition in conditions],
        columns=[column - int(design.has_intercept) for column in columns],
        features=encoder.build_matrix(variables, pd.RangeIndex(len(points))),
    )


def format_value(value: Any) -> str:
    """Return the label of a level or a number."""
    return f"{value:zg}" if isinstance(value, float) else str(value)


def _select_encoder_columns(encoder: DesignEncoder, operands: list[str], columns: list[int]) -> DesignEncoder:
    """Return the encoder of some terms, which have the design's `columns` and only the given `operands`."""
    variables = {name: encoder.variables[name] for name in operands if name in encoder.variables}  # Not the literals.
    starts = np.cumsum([0, *(product.column_count for product in encoder.products)])[:-1]
    return replace(
        encoder,
        inputs={name: encoder.inputs[name] for variable in variables.values() for name in variable.inputs},
        variables=variables,
        products=list(itertools.compress(encoder.products, np.isin(starts, columns))),
        names=[encoder.names[column] for column in columns],
        offset=None,
        fill_values=None,
    )


def _make_axes(encoder: DesignEncoder, input_sample: pd.DataFrame) -> list[_Axis]:
    """Return the axes of the encoder's variables. A variable of several inputs, or of text, is its own axis."""
    cache = encoder.read_columns(input_sample)
    axes = []
    samples = {}
    variables_by_axis: dict[str, dict[str, np.ndarray]] = {}
    for name, values in encoder.evaluate_variables(cache, {}).items():
        inputs = encoder.variables[name].inputs
        if encoder.variables[name].levels is not None:
            axes.append(_make_factor_axis(encoder, name))
            continue
        has_numeric_input = len(inputs) == 1 and pd.api.types.is_any_real_numeric_dtype(input_sample[inputs[0]])
        # An expression such as x.isna() depends on the rows in which its input has no value.
        if has_numeric_input and not encoder.variables[name].nullable_inputs:
            axis_name = inputs[0]
            samples[axis_name] = input_sample[axis_name].to_numpy(float, na_value=np.nan)
        else:
            axis_name = name
            samples[axis_name] = values[0]
        variables_by_axis.setdefault(axis_name, {})[name] = values
    return axes + [_make_numeric_axis(name, samples[name], variables_by_axis[name]) for name in samples]


def _make_factor_axis(encoder: DesignEncoder, name: str) -> _Axis:
    """Return the axis of the levels of the factor `name` that occur in the training rows."""
    variable = encoder.variables[name]
    assert variable.levels is not None
    assert variable.frequencies is not None
    indices = np.flatnonzero(variable.frequencies)
    levels = [variable.levels[index] for index in indices]
    has_ordered_input = any(getattr(encoder.inputs[column].dtype, "ordered", False) for column in variable.inputs)
    return _Axis(
        name=name,
        values=levels,
        variables={name: indices},
        grid_indices=np.arange(len(levels)),
        condition_indices=np.argsort(-variable.frequencies[indices], kind="stable"),
        sample=np.empty(0),
        is_ordered=has_ordered_input or not any(isinstance(level, str) for level in levels),
    )


def _make_numeric_axis(name: str, sample: np.ndarray, variables: dict[str, np.ndarray]) -> _Axis:
    """Return the axis of `sample` (n_rows,), which may have NaN. `variables` have the shape (n_columns, n_rows)."""
    rows = np.flatnonzero(~np.isnan(sample))
    sample = sample[rows]
    values, first_indices = np.unique(sample, return_index=True)
    grid = _select_grid_values(sample, values)
    conditions = np.unique(np.quantile(sample, _CONDITION_QUANTILES, method="nearest"))
    if len(conditions) == 1:
        conditions = np.unique(grid[[0, -1]])
    return _Axis(
        name=name,
        values=values.tolist(),
        variables={variable: array[:, rows[first_indices]] for variable, array in variables.items()},
        grid_indices=np.searchsorted(values, grid),
        condition_indices=np.searchsorted(values, conditions),
        sample=sample,
    )


def _select_grid_values(sample: np.ndarray, distinct_values: np.ndarray) -> np.ndarray:
    """Return sorted values of `sample` at equally spaced ranks and at about equal distances, without its extremes."""
    if len(distinct_values) <= _GRID_SIZE:
        return distinct_values
    trimmed_count = int(_TRIMMED_FRACTION * len(sample))
    trimmed = np.sort(sample)[trimmed_count : len(sample) - trimmed_count]
    quantiles = np.quantile(trimmed, np.linspace(0, 1, _GRID_SIZE), method="nearest")
    spaced_values = trimmed[np.searchsorted(trimmed, np.linspace(trimmed[0], trimmed[-1], _GRID_SIZE))]
    return np.union1d(quantiles, spaced_values)


def _describe_condition(axes: list[_Axis], indices: Sequence[int]) -> str:
    return ", ".join(
        f"{axis.name} = {format_value(axis.values[index])}" for axis, index in zip(axes, indices, strict=True)
    )
