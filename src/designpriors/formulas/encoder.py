"""The fitted map from a table to a design matrix. Training rows and new rows are encoded by the same code.

Encoding has three steps: read the input columns with their training dtypes, evaluate the variables, and multiply the
coded variables into blocks of columns.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from designpriors._utils.imputation import fill_missing_values
from designpriors._utils.validation import check_choice
from designpriors.errors import InputError
from designpriors.formulas.column_cache import ColumnCache
from designpriors.formulas.columns import (
    convert_to_finite_floats,
    convert_to_frame,
    is_narrow_float,
    make_evaluation_error,
    normalize_column,
    unwrap_values,
)
from designpriors.formulas.groups import GroupEncoder
from designpriors.formulas.levels import find_level_indices, reject_unseen_levels
from designpriors.formulas.names import require_column
from designpriors.formulas.products import AVERAGE_LEVEL, MISSING_LEVEL, Product, VariableValues, mark_absent_levels
lazy from designpriors.formulas.trees import Tree

UNSEEN_LEVEL_POLICIES = ("refuse", "average")
_MAX_CHUNK_CELLS = 2**23
_MAX_CHUNK_ROWS = 2**17
_NO_GROUPS = GroupEncoder()


class InputColumn(NamedTuple):
    """A column of the training table.

    Attributes
    ----------
    dtype : dtype
        Its normalised dtype.
    is_declared_factor : bool
        Whether it is the first argument of a `C()`, so that its values may be of any type.
    labels : list or None
        Its distinct values, if it is text, boolean or a declared factor, and has at most MAX_LEVELS of them.
    is_text : bool
        Whether it held text. The dtype object can also mean large integers.
    widens_float32 : bool
        Whether the model's constants come from float32 values that were cast to float64 in binary, and not by their
        decimal digits. Only models of format 1 have such columns.
    """

    dtype: Any
    is_declared_factor: bool = False
    labels: list[Any] | None = None
    is_text: bool = False
    widens_float32: bool = False


class Computation(Protocol):
    """A function of input columns: an `Expression` in a fit, and a `SavedExpression` in a loaded model."""

    @property
    def tree(self) -> Tree:
        """Its form in a saved model."""

    def __call__(self, data: Mapping[str, pd.Series]) -> Any:
        """Return its value for each row of the columns in `data`."""


class Variable(NamedTuple):
    """An operand of the formula's terms.

    Attributes
    ----------
    inputs : list of str
        The columns that it reads.
    compute : Computation or None
        The function of those columns. If None, the variable is its one input.
    levels : list or None
        The levels of a factor. None for a numeric variable.
    nullable_inputs : sequence of str
        The inputs whose missing values `compute` handles itself.
    frequencies : ndarray of shape (n_levels,) or None
        Each level's fraction of the training observations.
    """

    inputs: list[str]
    compute: Computation | None = None
    levels: list[Any] | None = None
    nullable_inputs: Sequence[str] = ()
    frequencies: np.ndarray | None = None

    def compute_values(self, data: Mapping[str, pd.Series]) -> Any:
        """Return the variable's values, before any coding, on the rows of the columns in `data`."""
        return data[self.inputs[0]] if self.compute is None else self.compute(data)


@dataclass(frozen=True, eq=False, kw_only=True)
class DesignEncoder:
    """Everything that a fit learnt about encoding a table.

    Attributes
    ----------
    inputs : dict of str to InputColumn
        The columns that the variables read.
    variables : dict of str to Variable
        The variables, by their text in the formula.
    products : list of Product
        The blocks of the design matrix, in order.
    names : list of str
        The names of the design matrix's columns.
    offset : str or None
        The name of the offset column.
    fill_values : ndarray of shape (n_columns,) or None
        With imputation, the value of each column of the design matrix where one of its inputs is missing.
    groups : GroupEncoder
        The group terms and their groups.
    """

    inputs: dict[str, InputColumn]
    variables: dict[str, Variable]
    products: list[Product]
    names: list[str]
    offset: str | None = None
    fill_values: np.ndarray | None = None
    groups: GroupEncoder = _NO_GROUPS

    @property
    def group_names(self) -> list[str]:
        """The name of each group term, such as "site" or "site:ward"."""
        return [term.name for term in self.groups.terms]

    @property
    def group_counts(self) -> list[int]:
        """The number of groups of each group term."""
        return [term.group_count for term in self.groups.terms]

    @property
    def group_levels(self) -> list[list[Any]]:
        """For each group term, its groups' labels in order of code. A term of several columns has tuples of labels."""
        return [self.groups.list_levels(term) for term in self.groups.terms]

    @property
    def used_columns(self) -> list[str]:
        """The required columns, followed by the other grouping columns, which new data may lack."""
        return list(dict.fromkeys([*self.required_columns, *self.groups.columns]))

    @property
    def required_columns(self) -> list[str]:
        """The columns that new data must have: the inputs and any offset."""
        names = list(self.inputs)
        if self.offset is not None and self.offset not in self.inputs:
            names.append(self.offset)
        return names

    @property
    def non_nullable_columns(self) -> set[str]:
        """The columns in which a missing value makes the offset or some column of the design matrix missing."""
        names = {
            name
            for variable in self.variables.values()
            for name in variable.inputs
            if name not in variable.nullable_inputs
        }
        return names if self.offset is None else names | {self.offset}

    @property
    def operand_columns(self) -> set[str]:
        """The inputs of the numeric variables. An unseen level in one of these cannot be averaged."""
        return {name for variable in self.variables.values() if variable.levels is None for name in variable.inputs}

    def split_rows(self, table: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """Yield consecutive chunks of `table` whose design matrices have a bounded size. There is at least one."""
        chunk_size = min(max(_MAX_CHUNK_CELLS // len(self.names), 1), _MAX_CHUNK_ROWS)
        if len(table) <= chunk_size:
            yield table
            return
        for start in range(0, len(table), chunk_size):
            yield table.iloc[start : start + chunk_size]

    def encode_rows(self, new_data: Any, unseen_levels: str = "refuse") -> tuple[np.ndarray, np.ndarray]:
        """Encode rows as the training rows were encoded.

        Parameters
        ----------
        new_data : DataFrame or dict of columns
            The rows.
        unseen_levels : {"refuse", "average"}, default "refuse"
            Whether a level that the training rows did not have raises RowsError, or is encoded as the
            frequency-weighted average of the training levels.

        Returns
        -------
        X : ndarray of shape (n_rows, n_columns)
            The design matrix.
        offset : ndarray of shape (n_rows,)
            The offsets, or zeros.
        """
        cache = self.read_columns(new_data, unseen_levels)
        if not cache.row_count:
            return np.empty((0, len(self.names))), np.empty(0)
        if cache.missing_masks:
            self._reject_missing_values(cache)
        offset = cache.read_offset(self.offset)
        X = self.build_matrix(self.evaluate_variables(cache, {}, unseen_levels), cache.row_labels)
        if self.fill_values is not None:
            X = fill_missing_values(X, self.fill_values)
        return X, offset

    def encode_groups(self, new_data: Any) -> np.ndarray:
        """Find each row's group in each group term.

        Parameters
        ----------
        new_data : DataFrame or dict of columns
            The rows.

        Returns
        -------
        ndarray of shape (n_rows, n_group_terms)
            The indices in `group_levels`, with the dtype intp. The code is -1 for a group that the training rows did
            not have, for a missing value, and in every row if `new_data` lacks one of the term's columns.
        """
        return self.groups.encode_rows(convert_to_frame(new_data))

    def _reject_missing_values(self, cache: ColumnCache) -> None:
        """Raise InputError for a missing value that is neither imputed nor handled by an expression."""
        non_nullable_columns = self.non_nullable_columns
        for name, is_missing in cache.missing_masks.items():
            if name == self.offset or (self.fill_values is None and name in non_nullable_columns):
                row_label = cache.row_labels[is_missing.argmax()]
                raise InputError(
                    f"Row {row_label} of the new data has no value for {name!r}. Supply the value or drop the row."
                )

    def read_columns(self, new_data: Any, unseen_levels: str = "refuse") -> ColumnCache:
        """Return the required columns of `new_data`, converted to the dtypes that they had in the training table."""
        self._check_unseen_level_policy(unseen_levels)
        table = convert_to_frame(new_data)
        column_names = dict.fromkeys(table.columns.tolist())
        required_names = [require_column(name, column_names, "The model") for name in self.required_columns]
        for name, input_column in self.inputs.items():
            if input_column.widens_float32 and is_narrow_float(table[name].dtype):
                table = table.astype({name: float})
        cache = ColumnCache(table, required_names)

        # A term such as I(grade >= 'mid') has no value for an unseen level, whatever the policy.
        averaged_names = self.inputs.keys() - self.operand_columns if unseen_levels == "average" else set()
        for name, input_column in self.inputs.items():
            if name in cache.numeric_arrays and input_column.dtype.kind in "if":
                continue
            allows_unseen = name in averaged_names
            has_numeric_levels = input_column.is_declared_factor and not input_column.is_text
            if allows_unseen and has_numeric_levels and table[name].dtype.kind == "O":
                # If one unseen level is text, normalising would convert the known numeric levels to text too.
                column = table[name].dropna().astype(object)
            else:
                column = cache[name]
            cache[name] = _convert_to_training_dtype(column, input_column, allows_unseen=allows_unseen)
        return cache

    def _check_unseen_level_policy(self, unseen_levels: str) -> None:
        """Raise InputError if the policy is unknown, or needs frequencies that the encoder does not have."""
        check_choice("unseen_levels", unseen_levels, UNSEEN_LEVEL_POLICIES)
        factors = (variable for variable in self.variables.values() if variable.levels is not None)
        if unseen_levels == "average" and any(factor.frequencies is None for factor in factors):
            raise InputError(
                "unseen_levels='average' needs the levels' training frequencies, which a model of format 1 does not "
                "hold. Fit and save the model again."
            )

    def evaluate_variables(
        self, cache: ColumnCache, precomputed: Mapping[str, Any], unseen_levels: str = "refuse"
    ) -> dict[str, np.ndarray]:
        """Return the `VariableValues` of all rows.

        `precomputed` holds the result of `Variable.compute` for any variables that were already computed on these rows.
        """
        values = {}
        for name, variable in self.variables.items():
            if variable.compute is None and variable.levels is None and variable.inputs[0] in cache.numeric_arrays:
                values[name] = cache.numeric_arrays[variable.inputs[0]][None]
            else:
                values[name] = self._evaluate_variable(name, cache, precomputed, unseen_levels)
        return values

    def _evaluate_variable(
        self, name: str, cache: ColumnCache, precomputed: Mapping[str, Any], unseen_levels: str
    ) -> np.ndarray:
        """Evaluate one variable on the rows that have its inputs. The others get MISSING_LEVEL or NaN."""
        variable = self.variables[name]
        complete = cache.select_complete_inputs(variable.inputs, variable.nullable_inputs)
        row_labels = cache.row_labels[complete.selector]
        if not len(row_labels):
            if variable.levels is not None:
                return np.full(cache.row_count, MISSING_LEVEL)
            return np.full((self._count_variable_columns(name), cache.row_count), np.nan)

        result = precomputed[name] if name in precomputed else variable.compute_values(complete.columns)
        if variable.levels is not None:
            indices = np.full(cache.row_count, MISSING_LEVEL)
            indices[complete.selector] = _convert_to_level_indices(name, variable, result, row_labels, unseen_levels)
            return indices
        complete_values = _convert_to_numeric_columns(name, result, row_labels)
        values = np.full((len(complete_values), cache.row_count), np.nan)
        values[:, complete.selector] = complete_values
        return values

    def _count_variable_columns(self, variable_name: str) -> int:
        """Return the number of columns of a numeric variable, which is the number of rows of its coding matrix."""
        for product in self.products:
            for name, matrix in product.parts:
                if name == variable_name and matrix is not None:
                    return len(matrix)
        return 1

    def build_matrix(self, values: VariableValues, row_labels: pd.Index) -> np.ndarray:
        """Return the design matrix (n_rows, n_columns), with NaN where an input is missing.

        `row_labels` name the rows in error messages.
        """
        frequencies = {
            name: variable.frequencies for name, variable in self.variables.items() if variable.frequencies is not None
        }
        transposed = np.empty((len(self.names), len(row_labels)))
        start = 0
        for product in self.products:
            if len(product.parts) > 1:
                # Check the operands, because infinity times zero is NaN and would be taken for a missing value.
                for name, _ in product.parts:
                    if values[name].ndim == 2:
                        _reject_infinite_values(values[name], [name] * len(values[name]), row_labels)
            block = product.compute_block(values, frequencies, len(row_labels))
            transposed[start : start + len(block)] = block
            start += len(block)
        if start != len(self.names):
            raise InputError(f"The terms give {start} columns, but the model has {len(self.names)}.")
        _reject_infinite_values(transposed, self.names, row_labels)
        return transposed.T.copy()


def _convert_to_training_dtype(column: pd.Series, input_column: InputColumn, *, allows_unseen: bool) -> pd.Series:
    """Convert a normalised column of new rows to its training dtype, so that comparisons use the training order."""
    dtype = input_column.dtype
    if not len(column):
        return column.astype(object).astype(dtype)
    if column.dtype == float and dtype.kind in "if":
        return column
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = normalize_column(column.astype(object))
    if isinstance(dtype, pd.CategoricalDtype):
        if dtype.ordered and not allows_unseen:
            reject_unseen_levels(column, dtype.categories)
        has_only_known_levels = column.isin(dtype.categories).all()
        return column.astype(object).astype(dtype if has_only_known_levels else object)
    if dtype.kind == "O":
        return column.astype(object)
    if not input_column.is_declared_factor:
        convert_to_finite_floats(column, "The column")  # Raises for text or a non-finite value.
    if dtype.kind == "b":
        reject_unseen_levels(column.astype(object), [False, True])
    return column.astype(dtype) if "b" in (dtype.kind, column.dtype.kind) else column


def _convert_to_level_indices(
    name: str, variable: Variable, result: Any, row_labels: pd.Index, unseen_levels: str
) -> np.ndarray:
    """Return the index (n_rows,) of each of a factor's values among its levels, or AVERAGE_LEVEL."""
    values = result if isinstance(result, pd.Series) else unwrap_values(result)
    levels = variable.levels or []
    if unseen_levels == "refuse" or variable.frequencies is None:
        return find_level_indices(values, levels, factor_name=name, row_labels=row_labels)
    indices = find_level_indices(values, levels, factor_name=name, row_labels=row_labels, unseen_index=AVERAGE_LEVEL)
    return mark_absent_levels(indices, variable.frequencies)


def _convert_to_numeric_columns(name: str, result: Any, row_labels: pd.Index) -> np.ndarray:
    """Return a numeric variable's values as finite floats of shape (n_columns, n_rows)."""
    try:
        values = result.values if isinstance(result, pd.Series) else unwrap_values(result)
        is_dict_of_columns = isinstance(values, dict)  # As a spline basis is.
        array = np.asarray(list(values.values()), float) if is_dict_of_columns else np.asarray(values, float).T
        array = array.reshape(-1, len(row_labels))
    except (TypeError, ValueError) as error:
        raise make_evaluation_error(name, error) from None
    if not np.isfinite(array).all():
        convert_to_finite_floats(
            pd.Series(array.sum(axis=0), index=row_labels, name=name), "The term"
        )  # Raises RowsError.
    return array


def _reject_infinite_values(transposed: np.ndarray, names: list[str], row_labels: pd.Index) -> None:
    """Raise RowsError for the first of the named columns (n_columns, n_rows) that has an infinite value."""
    for index in np.flatnonzero(np.isinf(transposed).any(axis=1)):
        has_value = ~np.isnan(transposed[index])
        convert_to_finite_floats(
            pd.Series(transposed[index, has_value], index=row_labels[has_value], name=names[index]), "The term"
        )
