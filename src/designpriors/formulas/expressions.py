"""Run the Python in a formula so that a row's value depends only on that row and on the training data.

Fitting rewrites the expression's code in two passes.

1. `bind` gives each stateful transform, such as `scale`, its own state, and qualifies the names in the code.
2. `fit` replaces each summary of the training rows, such as `x.mean()`, by its value, and rejects any remaining part
   that depends on other rows.

So `I(scale(x) - x.mean())` becomes `_function_['I'](_function_['scale'](x, _state=_state_0) - _state_1)`.
"""

import ast
import warnings
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from formulaic.parser.types import Factor
from pandas.api import types

from designpriors.errors import InputError
from designpriors.formulas.columns import (
    MAX_EXACT_INTEGER,
    convert_integers_to_float,
    is_text,
    make_evaluation_error,
    reject_mostly_numeric_text,
)
from designpriors.formulas.expression_syntax import (
    NAMESPACE,
    Surv,
    find_inputs,
    find_null_checked_names,
    get_factor_argument,
    parse_expression,
)
from designpriors.formulas.names import make_alias, restore_names
from designpriors.formulas.row_independence import convert_to_array, is_row_independent
from designpriors.formulas.trees import Tree, convert_syntax_to_tree, make_constant_tree

type Columns = Mapping[str, pd.Series]

# In bound code, `_function_['log']` is the function, `log` is a column of that name with integers converted to floats,
# and `_labels_log` is the same column with its exact values.
_FUNCTION_TABLE = "_function_"
_LABELS_PREFIX = "_labels_"
# The parts of these nodes use local variables, so they cannot be evaluated separately.
_SCOPED_NODE = ast.Lambda | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


class Expression:
    """A variable that is written in Python, such as `log(x)`.

    Parameters
    ----------
    text : str
        The expression as the formula has it.
    column_names : collection of str
        The names of the table's columns.

    Attributes
    ----------
    code : str
        The Python that is run. `bind` and `fit` rewrite it.
    state : dict
        The transform states and summaries that were learnt from the training rows, by their names in `code`.
    inputs : list of str
        The columns that it reads.
    nullable_inputs : list of str
        The inputs whose missing values it handles itself, so that it is computed on those rows too.
    factor_column : str or None
        The column, if the expression is `C(column)` or `C(column, ...)`.
    is_plain_factor : bool
        Whether it is exactly `C(column)`, which needs no evaluation.
    has_explicit_contrasts : bool
        Whether it is a call of `C` that specifies contrasts.
    """

    def __init__(self, text: str, column_names: Collection[str]) -> None:
        root = parse_expression(text)
        self.text = text
        self.code = ast.unparse(root)
        self.state: dict[str, Any] = {}
        self.inputs = find_inputs(root, text, column_names)
        null_checked_names = find_null_checked_names(root)
        self.nullable_inputs = [name for name in self.inputs if name in null_checked_names]

        argument = get_factor_argument(root)
        self.factor_column = restore_names(argument.id) if isinstance(argument, ast.Name) else None
        self.is_plain_factor = False
        self.has_explicit_contrasts = False
        if argument is not None:
            assert isinstance(root, ast.Call)
            keyword_names = [keyword.arg for keyword in root.keywords]
            self.is_plain_factor = self.factor_column in self.inputs and len(root.args) + len(keyword_names) == 1
            self.has_explicit_contrasts = len(root.args) > 1 or "contrasts" in keyword_names

    def __call__(self, data: Columns) -> Any:
        """Evaluate the expression on the columns in `data`. Any failure raises InputError."""
        try:
            return self._run(self.code, data)
        except Exception as error:  # The user's Python can raise anything.
            # Numbers that are stored as text are a likely cause, and have a more specific message.
            for name in self.inputs:
                if is_text(data[name]):
                    reject_mostly_numeric_text(data[name].dropna())
            raise make_evaluation_error(self.text, restore_names(f"{type(error).__name__}: {error}")) from None

    def bind(self, data: Columns) -> None:
        """Rewrite `code` for the training columns in `data`. Call it once, before the first evaluation.

        Each stateful transform gets its own state, which the first evaluation fills. `C()` and comparisons get the
        exact values of integer columns where floats would change the result.
        """
        root = self._parse_code()
        large_integer_aliases = {make_alias(name) for name in self.inputs if _has_large_integers(data[name])}
        for node in list(ast.walk(root)):
            for name_node in _find_exact_operands(node, large_integer_aliases):
                if restore_names(name_node.id) in self.inputs:
                    name_node.id = _LABELS_PREFIX + name_node.id
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in NAMESPACE:
                if getattr(NAMESPACE[node.func.id], "__is_stateful_transform__", False):
                    node.keywords.append(ast.keyword("_state", self._store_state({})))
                node.func = ast.Subscript(ast.Name(_FUNCTION_TABLE), ast.Constant(node.func.id))
        self.code = ast.unparse(root)

    def fit(self, data: Columns) -> Any:
        """Bind the expression, freeze its summaries of the training columns in `data`, and return its values."""
        if not self.inputs:
            raise InputError(f"The term {self.text!r} uses no column of the data.")
        self.bind(data)
        if isinstance(self(data), Surv):  # This first evaluation also fits the transforms.
            raise InputError(f"{self.text} is a response, so it belongs on the left of the ~.")
        self.code = ast.unparse(self._freeze_summaries(self._parse_code(), data, is_root=True))
        return self(data)

    @property
    def tree(self) -> Tree:
        """The fitted expression as data. Raises UnserializableTermError if a saved model cannot hold its Python."""
        root = self._parse_code()
        for node in ast.walk(root):
            match node:
                case ast.Call(func=ast.Subscript(value=ast.Name(id=table), slice=ast.Constant(value=str(name)))):
                    if table == _FUNCTION_TABLE:
                        node.func = ast.Name(name)
        return convert_syntax_to_tree(root, self._resolve_name)

    def _resolve_name(self, name: str) -> Tree | None:
        """Return the tree for a name in `code` that is an entry of `state` or an input, and otherwise None."""
        if name in self.state:
            return make_constant_tree(self.state[name])
        column_name = _get_column_name(name)
        if column_name not in self.inputs:
            return None
        return ["labels" if name.startswith(_LABELS_PREFIX) else "column", column_name]

    def _parse_code(self) -> ast.expr:
        return ast.parse(self.code, mode="eval").body

    def _run(self, code: str, data: Columns, rows: np.ndarray | slice = slice(None)) -> Any:
        """Evaluate `code`, which is the expression or a part of it, on the given rows of `data`."""
        scope = NAMESPACE | {_FUNCTION_TABLE: NAMESPACE} | self.state
        for name in self.inputs:
            column = data[name].iloc[rows].reset_index(drop=True)
            scope[make_alias(name)] = convert_integers_to_float(column)
            scope[_LABELS_PREFIX + make_alias(name)] = column
        # NumPy warns of non-finite values. They raise an error with a better message later.
        with warnings.catch_warnings(action="ignore"):
            return eval(code, scope)

    def _store_state(self, value: Any) -> ast.Name:
        """Add `value` to `state`, and return a node that refers to it."""
        name = f"_state_{len(self.state)}"
        self.state[name] = value
        return ast.Name(name)

    def _freeze_summaries(self, node: Any, data: Columns, *, is_root: bool = False) -> Any:
        """Replace each summary within `node` by its value, and raise InputError if the rest depends on other rows.

        A summary is a part that reads an input, and whose value has no axis with the length of the data. `node` can be
        the content of any field of a syntax tree.
        """
        if isinstance(node, list):
            return [self._freeze_summaries(item, data) for item in node]
        if not isinstance(node, ast.AST) or isinstance(node, _SCOPED_NODE):
            return node
        row_count = len(data[self.inputs[0]])
        values = None
        if is_root or (isinstance(node, ast.Call | ast.Attribute | ast.Subscript) and self._reads_input(node)):
            try:
                result = self._run(ast.unparse(node), data)
            except Exception:  # It is in a branch that the whole expression does not take.
                return node
            if _is_data(result):
                values = convert_to_array(result)
                if row_count not in values.shape and not is_root:
                    return self._store_state(result)

        for field, child in ast.iter_fields(node):
            setattr(node, field, self._freeze_summaries(child, data))
        if values is not None and values.shape[:1] == (row_count,):
            self._check_row_independence(ast.unparse(node), data, values)
        elif is_root:
            raise InputError(f"The term {self.text!r} must give one value for each row.")
        return node

    def _reads_input(self, node: ast.AST) -> bool:
        return any(_get_column_name(child.id) in self.inputs for child in ast.walk(node) if isinstance(child, ast.Name))

    def _check_row_independence(self, code: str, data: Columns, expected: np.ndarray) -> None:
        """Raise InputError unless `code` reproduces its `expected` values (n_rows, ...) on subsets of the rows."""
        if not is_row_independent(partial(self._run, code, data), expected, [data[name] for name in self.inputs]):
            raise InputError(
                f"In the term {self.text!r}, a row's value depends on the other rows or on their order, so new rows "
                "could not be encoded as the training rows were. Use center(), scale(), poly(), bs(), C() or a summary "
                "such as np.median(x), which store their training values, or add the values to the data as a column."
            )


def is_categorical_result(result: Any) -> bool:
    """Return whether the result of an expression is a factor: one that `C()` marked, or a column of text."""
    if hasattr(result, "__formulaic_metadata__"):
        return result.__formulaic_metadata__.kind is Factor.Kind.CATEGORICAL
    return np.ndim(result) == 1 and is_text(pd.Series(result))


def _get_column_name(name: str) -> str:
    """Return the column that a name in bound code would refer to."""
    return restore_names(name.removeprefix(_LABELS_PREFIX))


def _has_large_integers(column: pd.Series) -> bool:
    """Return whether the column holds integers that floats may not represent exactly."""
    return types.infer_dtype(column) == "integer" and column.astype(float).abs().max() >= MAX_EXACT_INTEGER


def _find_exact_operands(node: ast.AST, large_integer_aliases: set[str]) -> list[ast.Name]:
    """Return the names whose exact values `node` needs.

    These are `x` in `C(x)`, and columns of large integers that are compared or that occur within the argument of `C`.
    """
    argument = get_factor_argument(node)
    candidates: list[ast.AST]
    if isinstance(argument, ast.Name):
        return [argument]
    if argument is not None:
        candidates = list(ast.walk(argument))
    elif isinstance(node, ast.Compare):
        candidates = [node.left, *node.comparators]
    else:
        return []
    return [name for name in candidates if isinstance(name, ast.Name) and name.id in large_integer_aliases]


def _is_data(result: Any) -> bool:
    """Return whether `result` holds values, unlike a bound method or a GroupBy object."""
    return types.is_scalar(result) or isinstance(result, list | dict | set) or hasattr(result, "__array__")
