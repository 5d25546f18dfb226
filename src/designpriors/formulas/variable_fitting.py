"""Learn the inputs and variables of a formula from the training rows: dtypes, levels, codings and transform states."""

import warnings
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.parser.types import Factor
from formulaic.utils.cast import as_columns

from designpriors.errors import InputError
from designpriors.formulas.column_cache import ColumnCache
from designpriors.formulas.columns import is_text, make_evaluation_error, reject_mostly_numeric_text, unwrap_values
from designpriors.formulas.contrasts import Coding, VariableCodings
from designpriors.formulas.encoder import InputColumn, Variable
from designpriors.formulas.expressions import Expression, is_categorical_result
from designpriors.formulas.levels import find_levels
from designpriors.formulas.limits import MAX_LEVELS, check_level_count
from designpriors.formulas.names import quote_column_name
from designpriors.formulas.parsing import find_python_expressions, is_bare_name

_FLOAT_INPUT = InputColumn(dtype=np.dtype(float))


class FittedVariables(NamedTuple):
    """The result of `fit_variables`.

    Attributes
    ----------
    inputs : dict of str to InputColumn
        The columns that the variables read.
    variables : dict of str to Variable
        The variables, without the frequencies of their levels.
    codings : dict of str to VariableCodings
        The codings of each variable.
    results : dict
        The value of each computed variable on the training rows that have its inputs.
    """

    inputs: dict[str, InputColumn]
    variables: dict[str, Variable]
    codings: dict[str, VariableCodings]
    results: dict[str, Any]


class _CodedVariable(NamedTuple):
    """A variable with its codings."""

    variable: Variable
    codings: VariableCodings


def fit_variables(
    factors: list[Factor], cache: ColumnCache, column_names: Collection[str], *, has_trials: bool
) -> FittedVariables:
    """Fit each variable on the right side of a formula.

    Parameters
    ----------
    factors : list of Factor
        formulaic's operands of the terms. Numeric literals are skipped.
    cache : ColumnCache
        The training rows.
    column_names : collection of str
        The names of all columns of the table.
    has_trials : bool
        Whether a row counts several trials.

    Returns
    -------
    FittedVariables
        The inputs and variables, in the order of `factors`.
    """
    expressions = find_python_expressions(factors, column_names)
    input_names = _list_input_names(factors, expressions)
    # A table of counts by one factor has one row for each level, so that factor is not an identifier.
    allows_unique_levels = has_trials and len(input_names) == 1
    inputs = _fit_inputs(input_names, factors, expressions, cache, allows_unique_levels=allows_unique_levels)

    fitted = FittedVariables(inputs=inputs, variables={}, codings={}, results={})
    for factor in factors:
        name = factor.expr
        if is_bare_name(factor):
            coded = _code_input(name, name, inputs[name], is_factor=inputs[name].is_text)
        elif factor not in expressions:
            continue
        elif expressions[factor].is_plain_factor:
            (input_name,) = expressions[factor].inputs
            coded = _code_input(name, input_name, inputs[input_name], is_factor=True)
        else:
            fitted.results[name] = _fit_expression(expressions[factor], cache)
            coded = _code_expression(expressions[factor], fitted.results[name])
        fitted.variables[name] = coded.variable
        fitted.codings[name] = coded.codings
    return fitted


def _list_input_names(factors: list[Factor], expressions: Mapping[Factor, Expression]) -> list[str]:
    """Return the columns that the variables read, in order of first use."""
    names = []
    for factor in factors:
        if is_bare_name(factor):
            names.append(factor.expr)
        elif factor in expressions:
            names += expressions[factor].inputs
    return list(dict.fromkeys(names))


def _fit_inputs(
    input_names: list[str],
    factors: list[Factor],
    expressions: Mapping[Factor, Expression],
    cache: ColumnCache,
    *,
    allows_unique_levels: bool,
) -> dict[str, InputColumn]:
    """Describe each input column, and reject one that would become a meaningless or oversized factor."""
    bare_names = {factor.expr for factor in factors if is_bare_name(factor)}
    declared_factors = {expression.factor_column for expression in expressions.values()}
    expression_inputs = {name for expression in expressions.values() for name in expression.inputs}
    inputs = {}
    for name in input_names:
        if name in cache.numeric_arrays and name not in expression_inputs:
            inputs[name] = _FLOAT_INPUT
            continue
        column = cache[name]
        holds_text = is_text(column)
        is_declared_factor = name in declared_factors
        if not (holds_text or is_declared_factor or column.dtype == bool):
            inputs[name] = InputColumn(dtype=column.dtype)
            continue
        labels = find_levels(column)
        is_implicit_factor = holds_text and name in bare_names
        if is_implicit_factor:
            reject_mostly_numeric_text(column)
            if not allows_unique_levels:
                _reject_identifier(name, level_count=len(labels), row_count=len(column))
        if is_implicit_factor or is_declared_factor:
            check_level_count(name, len(labels))
        inputs[name] = InputColumn(
            dtype=column.dtype,
            is_declared_factor=is_declared_factor,
            labels=labels if len(labels) <= MAX_LEVELS else None,
            is_text=holds_text,
        )
    return inputs


def _reject_identifier(name: str, *, level_count: int, row_count: int) -> None:
    """Raise InputError if a text column of over two rows has a different value in each."""
    if level_count == row_count > 2:
        raise InputError(
            f"The text column {name!r} differs in every row, so it is an identifier and predicts nothing. "
            f"Exclude it, as in 'y ~ . - {quote_column_name(name)}'."
        )


def _fit_expression(expression: Expression, cache: ColumnCache) -> Any:
    """Fit an expression on the rows that have its inputs, and return its values on them."""
    complete = cache.select_complete_inputs(expression.inputs, expression.nullable_inputs)
    if not len(cache.row_labels[complete.selector]):
        raise InputError(f"No row has every value that the term {expression.text!r} needs. Remove the term.")
    return expression.fit(complete.columns)


def _code_input(name: str, input_name: str, input_column: InputColumn, *, is_factor: bool) -> _CodedVariable:
    """Code a variable that is one input column, written as `column` or as `C(column)`."""
    if is_factor:
        return _code_by_treatment(name, Variable(inputs=[input_name], levels=input_column.labels))
    return _code_single_column(name, Variable(inputs=[input_name]))


def _code_expression(expression: Expression, result: Any) -> _CodedVariable:
    """Code a computed variable according to its `result` on the training rows."""
    name = expression.text
    variable = Variable(inputs=expression.inputs, compute=expression, nullable_inputs=expression.nullable_inputs)
    metadata = getattr(result, "__formulaic_metadata__", None)
    if is_categorical_result(result):
        if np.ndim(unwrap_values(result)) != 1:
            raise InputError(f"The term {name!r} must give one value for each row.")
        levels = find_levels(pd.Series(unwrap_values(result)))
        check_level_count(name, len(levels))
        variable = variable._replace(levels=levels)
        if metadata is None:
            return _code_by_treatment(name, variable)
        return _code_by_formulaic(name, variable, metadata, has_explicit_contrasts=expression.has_explicit_contrasts)
    try:
        columns = as_columns(result)
    except ValueError:
        raise InputError(f"The term {name!r} must give one value, or one row of values, for each row.") from None
    if isinstance(columns, dict):
        return _code_basis(name, variable, list(columns), metadata)
    return _code_single_column(name, variable)


def _code_single_column(name: str, variable: Variable) -> _CodedVariable:
    """Code a numeric variable of one column as itself."""
    return _CodedVariable(variable, VariableCodings(lambda is_reduced: Coding(matrix=None, names=[name])))


def _code_basis(name: str, variable: Variable, fields: list[Any], metadata: Any) -> _CodedVariable:
    """Code a numeric variable with a column for each of `fields`, such as a spline basis.

    formulaic's `metadata`, if there is any, says whether the basis spans the intercept, and which field to drop if so.
    """

    def make_coding(is_reduced: bool) -> Coding:
        is_kept = [not (is_reduced and metadata and field == metadata.drop_field) for field in fields]
        names = [f"{name}[{field}]" for field, keep in zip(fields, is_kept, strict=True) if keep]
        return Coding(matrix=np.eye(len(fields))[:, is_kept], names=names)

    spans_intercept = bool(metadata and metadata.spans_intercept)
    return _CodedVariable(variable, VariableCodings(make_coding, spans_intercept=spans_intercept))


def _code_by_treatment(name: str, variable: Variable) -> _CodedVariable:
    """Code a factor by treatment contrasts against its first level. formulaic would take a millisecond for this."""
    levels = variable.levels or []

    def make_coding(is_reduced: bool) -> Coding:
        indicators = np.eye(len(levels))
        if is_reduced:
            return Coding(matrix=indicators[:, 1:], names=[f"{name}[T.{level}]" for level in levels[1:]])
        return Coding(matrix=indicators, names=[f"{name}[{level}]" for level in levels])

    return _CodedVariable(variable, VariableCodings(make_coding, spans_intercept=True))


def _code_by_formulaic(name: str, variable: Variable, metadata: Any, *, has_explicit_contrasts: bool) -> _CodedVariable:
    """Code a factor by applying the encoder in formulaic's `metadata` to one row of each level."""

    def encode_levels(levels: list[Any], is_reduced: bool, state: dict[str, Any]) -> Any:
        try:
            # formulaic warns of values that `levels=` omits. They raise an error with a better message later.
            with warnings.catch_warnings(action="ignore"):
                return metadata.encoder(pd.Categorical(levels, levels), is_reduced, [], state, ModelSpec([]))
        except (ValueError, TypeError) as error:
            raise make_evaluation_error(name, error) from None

    # Any levels that the formula lists, as in C(x, levels=[...]), appear in `state` and replace the observed ones.
    state: dict[str, Any] = {}
    indicators = encode_levels(variable.levels or [], False, state)
    levels = pd.Index(state.get("categories", indicators.columns)).tolist()

    def make_coding(is_reduced: bool) -> Coding:
        table = encode_levels(levels, is_reduced, {})
        name_format = table.__formulaic_metadata__.get_format()
        names = [name_format.format(name=name, field=field) for field in table.columns]
        return Coding(matrix=table.to_numpy(float), names=names)

    codings = VariableCodings(
        make_coding,
        spans_intercept=metadata.spans_intercept,
        # A factor that does not span the intercept, such as hashed(), has no reference level to remove.
        has_explicit_contrasts=has_explicit_contrasts or not metadata.spans_intercept,
    )
    return _CodedVariable(variable._replace(levels=levels), codings)
