"""The allowlist of the functions that an expression tree may call. A saved model can run nothing else.

A tree names a function in one of three ways: `log` or `add` for a transform or an operator, `np.where` for a NumPy
function, and `.clip` or `.str.upper` for a method of its first argument. docs/models.md lists them.
"""

import ast
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
lazy from formulaic.transforms import TRANSFORMS

from designpriors.formulas.limits import BASIS_PARAMETERS, limit_basis_size


class UnserializableTermError(Exception):
    """A term uses a function, value or syntax that a tree cannot hold. The message is a noun phrase that names it."""


def compute_exp10(x: Any) -> Any:
    """Return 10**x."""
    return 10.0**x


def _compute_power(base: Any, power: Any) -> Any:
    """Return base**power. An integer base becomes a float, since a power of Python integers can have any size."""
    return (float(base) if isinstance(base, int) else base) ** power


def _split_names(text: str) -> frozenset[str]:
    return frozenset(text.split())


OPERATOR_NAMES: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
"""The name in the module `operator` of each supported type of operator node."""

# These test for missing values or replace them.
NULL_AWARE_NUMPY_FUNCTIONS = _split_names("isfinite isnan nan_to_num")
NULL_AWARE_METHODS = _split_names("fillna isna isnull notna notnull")

_STATELESS_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in OPERATOR_NAMES.values()},
    **{name: getattr(np, name) for name in ("log", "log2", "log10", "exp", "exp2", "sqrt")},
    "pow": _compute_power,
    "exp10": compute_exp10,
    "I": lambda data: data,
    "abs": abs,
    "round": round,
}
_SCALING_TRANSFORMS = _split_names("center scale standardize")
_NUMPY_FUNCTIONS = NULL_AWARE_NUMPY_FUNCTIONS | _split_names(
    "abs absolute add arccos arccosh arcsin arcsinh arctan arctan2 arctanh array asarray cbrt ceil clip cos cosh "
    "deg2rad digitize divide exp exp2 expm1 floor floor_divide fmax fmin hypot interp isin log log10 log1p log2 "
    "logical_and logical_not logical_or logical_xor maximum minimum mod multiply negative power radians reciprocal "
    "rint round select sign sin sinh sqrt square subtract tan tanh trunc where"
)
_METHODS = NULL_AWARE_METHODS | _split_names(
    "abs astype between clip isin map mask replace round where "
    "str.endswith str.len str.lower str.startswith str.strip str.upper"
)


@cache
def get_allowed_function(name: str) -> Callable[..., Any]:
    """Return the function that a tree calls `name`. Raise UnserializableTermError if it is not in the allowlist."""
    if name in BASIS_PARAMETERS:
        return limit_basis_size(name, TRANSFORMS[name])
    if name in _SCALING_TRANSFORMS:
        return TRANSFORMS[name]
    if name in _STATELESS_FUNCTIONS:
        return _STATELESS_FUNCTIONS[name]
    if name.startswith("np.") and name.removeprefix("np.") in _NUMPY_FUNCTIONS:
        return getattr(np, name.removeprefix("np."))
    if name.startswith(".") and name.removeprefix(".") in _METHODS:
        get_method = operator.attrgetter(name.removeprefix("."))
        return lambda column, *arguments, **keywords: get_method(column)(*arguments, **keywords)
    raise UnserializableTermError(name)
