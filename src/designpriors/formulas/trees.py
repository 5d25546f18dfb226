"""Expression trees: the computed variables of a saved model as JSON data, which are evaluated without `eval`.

A tree is a finite number, a string, a boolean, None, or a list whose first item is a tag:

    ["number", "inf" | "-inf" | "nan"]          a float that JSON cannot hold
    ["column", NAME]                            an input column, with integers converted to floats
    ["labels", NAME]                            an input column, with its exact values
    ["list", TREE, ...]                         a list
    ["array", TREE]                             a NumPy array of the values in a list
    ["table", [TREE, TREE], ...]                a dict, as pairs of key and value
    ["call", NAME, [TREE, ...], {KEY: TREE}]    a call of a function that `tree_functions` allows

Conversion, compilation and evaluation are recursive. Each uses at most two stack frames for each level of an
expression, so that a tree within the limits of `tree_limits` also stays within Python's recursion limit.
"""

import ast
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from designpriors.formulas.columns import convert_integers_to_float, make_evaluation_error
from designpriors.formulas.tree_functions import OPERATOR_NAMES, UnserializableTermError, get_allowed_function
from designpriors.formulas.tree_limits import check_arguments, check_tree_size

type Tree = Any
type CompiledTree = Callable[[Mapping[str, pd.Series]], Any]
"""Computes a tree's value from the input columns."""

_NAMED_CONSTANTS = {
    "np.pi": np.pi,
    "np.e": np.e,
    "np.inf": np.inf,
    "np.nan": np.nan,
    # A type is saved as its name, which `astype` accepts too.
    "int": "int",
    "float": "float",
    "bool": "bool",
    "str": "str",
}


def make_constant_tree(value: Any) -> Tree:
    """Convert a scalar, or nested arrays and containers of scalars, to a tree. Tuples and sets become lists."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return ["number", str(value)]
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return ["array", make_constant_tree(value.tolist())]
    if isinstance(value, list | tuple | set):
        return ["list", *map(make_constant_tree, value)]
    if isinstance(value, dict):
        return ["table", *([make_constant_tree(key), make_constant_tree(item)] for key, item in value.items())]
    raise UnserializableTermError(f"a value of the type {type(value).__name__}")


def convert_syntax_to_tree(root: ast.expr, resolve_name: Callable[[str], Tree | None]) -> Tree:
    """Convert a Python expression to a tree, or raise UnserializableTermError.

    `resolve_name` returns the tree for the name of a column or of a learnt value, and None for any other name.
    """

    def convert_call(function_name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Tree:
        get_allowed_function(function_name)  # Raises if it is not allowed.
        if any(keyword.arg is None for keyword in keywords):
            raise UnserializableTermError("**")
        argument_trees = [convert_node(argument) for argument in arguments]
        keyword_trees = {keyword.arg: convert_node(keyword.value) for keyword in keywords}
        return ["call", function_name, argument_trees, keyword_trees]

    def convert_node(node: ast.expr | None) -> Tree:
        match node:
            case ast.Constant(value=value):
                return make_constant_tree(value)
            case ast.Name(id=name) if resolve_name(name) is not None:
                return resolve_name(name)
            case ast.Name() | ast.Attribute() if ast.unparse(node) in _NAMED_CONSTANTS:
                return make_constant_tree(_NAMED_CONSTANTS[ast.unparse(node)])
            case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
                return ["list", *map(convert_node, items)]
            case ast.Dict(keys=keys, values=values) if None not in keys:
                pairs = [[convert_node(key), convert_node(item)] for key, item in zip(keys, values, strict=True)]
                return ["table", *pairs]
            case ast.UnaryOp(op=operator, operand=operand) if type(operator) in OPERATOR_NAMES:
                return convert_call(OPERATOR_NAMES[type(operator)], [operand], [])
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in OPERATOR_NAMES:
                return convert_call(OPERATOR_NAMES[type(operator)], [left, right], [])
            case ast.Compare(left=left, ops=[operator], comparators=[right]) if type(operator) in OPERATOR_NAMES:
                return convert_call(OPERATOR_NAMES[type(operator)], [left, right], [])
            case ast.Call(func=ast.Name(id="C"), args=[argument, *_]):
                return convert_node(argument)  # The levels and their contrasts are saved separately.
            case ast.Call(func=ast.Name(id=name)):
                return convert_call(name, node.args, node.keywords)
            case ast.Call(func=ast.Attribute(value=ast.Name(id="np"), attr=name)) if resolve_name("np") is None:
                return convert_call(f"np.{name}", node.args, node.keywords)
            case ast.Call(func=ast.Attribute(value=ast.Attribute(value=receiver, attr="str"), attr=name)):
                return convert_call(f".str.{name}", [receiver, *node.args], node.keywords)
            case ast.Call(func=ast.Attribute(value=receiver, attr=name)):
                return convert_call(f".{name}", [receiver, *node.args], node.keywords)
        raise UnserializableTermError(f"Python's {type(node).__name__} syntax")

    return convert_node(root)


def compile_tree(tree: Tree) -> CompiledTree:
    """Return a function that evaluates `tree`. An invalid tree raises UnserializableTermError, and nothing is run."""
    match tree:
        case None | bool() | int() | float() | str():
            return lambda data: tree
        case ["number", "inf" | "-inf" | "nan" as text]:
            return lambda data: float(text)
        case ["column", str(name)]:
            return lambda data: convert_integers_to_float(data[name].reset_index(drop=True))
        case ["labels", str(name)]:
            return lambda data: data[name].reset_index(drop=True)
        case ["array", list_tree]:
            evaluate_list = compile_tree(list_tree)
            return lambda data: np.array(evaluate_list(data))
        case ["list", *item_trees]:
            items = [compile_tree(item_tree) for item_tree in item_trees]
            return lambda data: [item(data) for item in items]
        case ["table", *pair_trees]:
            pairs = [(compile_tree(key_tree), compile_tree(value_tree)) for key_tree, value_tree in pair_trees]
            return lambda data: {key(data): value(data) for key, value in pairs}
        case ["call", str(name), list(arguments), dict(keywords)] if all(map(_is_allowed_keyword, keywords)):
            return _compile_call(name, arguments, keywords)
    raise UnserializableTermError("an unknown type of node")


def _is_allowed_keyword(key: str) -> bool:
    """Return whether a call may pass `key`. Of formulaic's private keywords, only a transform's state is allowed."""
    return key == "_state" or key[0] != "_"


def _compile_call(name: str, argument_trees: list[Tree], keyword_trees: dict[str, Tree]) -> CompiledTree:
    """Compile a call, which checks its arguments against the limits each time before it runs."""
    function = get_allowed_function(name)
    compiled_arguments = [compile_tree(tree) for tree in argument_trees]
    compiled_keywords = {key: compile_tree(tree) for key, tree in keyword_trees.items()}

    def call_function(data: Mapping[str, pd.Series]) -> Any:
        arguments = [evaluate(data) for evaluate in compiled_arguments]
        keywords = {key: evaluate(data) for key, evaluate in compiled_keywords.items()}
        check_arguments(name, arguments, keywords)
        return function(*arguments, **keywords)

    return call_function


@dataclass
class SavedExpression:
    """A computed variable of a loaded model. Construction validates the tree.

    Attributes
    ----------
    text : str
        The variable as the formula has it. It appears in error messages, and is never run.
    tree : Tree
        What is evaluated.
    """

    text: str
    tree: Tree

    def __post_init__(self) -> None:
        check_tree_size(self.tree)
        compile_tree(self.tree)  # The result is not stored, because a closure cannot be pickled.

    def __call__(self, data: Mapping[str, pd.Series]) -> Any:
        """Evaluate the tree on the columns in `data`. Any failure raises InputError."""
        try:
            # NumPy warns of non-finite values. They raise an error with a better message later.
            with warnings.catch_warnings(action="ignore"):
                return compile_tree(self.tree)(data)
        except Exception as error:  # NumPy, pandas and formulaic raise many types of exception.
            raise make_evaluation_error(self.text, f"{type(error).__name__}: {error}") from None
