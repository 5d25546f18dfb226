"""Parse and validate the Python in a formula, and find the columns that it reads, without running it."""

import ast
import builtins
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from formulaic.transforms import TRANSFORMS

from designpriors.errors import InputError
from designpriors.formulas.limits import (
    BASIS_PARAMETERS,
    EXPRESSION_DEPTH_MESSAGE,
    MAX_EXPRESSION_DEPTH,
    limit_basis_size,
)
from designpriors.formulas.names import make_alias, require_column, restore_names, substitute_aliases
from designpriors.formulas.tree_functions import NULL_AWARE_METHODS, NULL_AWARE_NUMPY_FUNCTIONS, compute_exp10


class Surv(NamedTuple):
    """A response of right-censored times, written as in R. Each field has one value per row."""

    time: Any
    event: Any


NAMESPACE: dict[str, Any] = {
    **vars(builtins),
    **TRANSFORMS,
    **{name: limit_basis_size(name, TRANSFORMS[name]) for name in BASIS_PARAMETERS},
    "sqrt": np.sqrt,
    "exp10": compute_exp10,  # formulaic's exp10 computes x**10.
    "Surv": Surv,
}
"""The names, other than columns, that the Python in a formula can use."""


def parse_expression(text: str) -> ast.expr:
    """Return the syntax tree of `text`, with an alias for each quoted name, including one written as `Q("name")`."""
    root = ast.parse(substitute_aliases(text), mode="eval").body
    _check_depth(root)
    return _QuotedNameTransformer().visit(root)


class _QuotedNameTransformer(ast.NodeTransformer):
    """Replaces `Q("name")` by the alias of the name."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        match node:
            case ast.Call(func=ast.Name(id="Q"), args=[ast.Constant(value=name)]):
                return ast.Name(make_alias(str(name)), ast.Load())
        return self.generic_visit(node)


def _check_depth(root: ast.AST) -> None:
    """Raise InputError for a syntax tree that recursive functions such as `ast.unparse` could not traverse."""
    nodes = [root]
    for _ in range(MAX_EXPRESSION_DEPTH + 2):  # The last two levels are a name and its context.
        nodes = [child for node in nodes for child in ast.iter_child_nodes(node)]
        if not nodes:
            return
    raise InputError(EXPRESSION_DEPTH_MESSAGE)


def find_inputs(root: ast.expr, text: str, column_names: Collection[str]) -> list[str]:
    """Validate an expression, and return the columns that it reads.

    A name that is called is a function. Any other name is a column if the table has one of that name, so a column may
    be called `log` or `C`. `text` is the expression as written, for error messages.
    """
    nodes = list(ast.walk(root))
    called_nodes = {node.func for node in nodes if isinstance(node, ast.Call)}
    local_names = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local_names |= {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    inputs = []
    for node in nodes:
        _reject_unsupported_syntax(node, text, column_names, is_root=node is root)
        if not isinstance(node, ast.Name):
            continue
        name = restore_names(node.id)
        is_defined = node.id in NAMESPACE or node.id in local_names
        if node not in called_nodes:
            if name in column_names or not is_defined:
                inputs.append(require_column(name, column_names, "The formula"))
        elif not is_defined:
            raise InputError(
                f"The formula calls {name}(), which is not a known function. There are log, sqrt, exp, I, C, poly, bs, "
                "center and scale, and NumPy's as np.NAME. Trials and offsets are settings."
            )
    return list(dict.fromkeys(inputs))


def _reject_unsupported_syntax(node: ast.AST, text: str, column_names: Collection[str], *, is_root: bool) -> None:
    """Raise InputError, with the alternative, if `node` is one of the constructs that users of R or pandas try."""
    match node:
        case ast.BinOp(op=ast.BitXor(), right=ast.Constant()):
            raise InputError(f"In {text!r}, ^ is not a power. Write **, as in I(x**2).")
        case ast.Attribute(value=ast.Name(id="pd"), attr=name) if "pd" not in column_names:
            raise InputError(
                f"A formula cannot call pd.{name}. Use C(x) for levels, center(x) or scale(x), or "
                "C(np.digitize(x, np.quantile(x, [0.25, 0.5, 0.75]))) for bins. These store their training statistics."
            )
        case ast.Call(func=ast.Name(id="Surv")) if len(node.args) + len(node.keywords) != 2 or not is_root:
            raise InputError(
                f"Write a response of times as Surv(time, event), not as {text}. There is only right censoring, with "
                "no delayed entry."
            )


def find_null_checked_names(root: ast.expr) -> set[str]:
    """Return the names within the operand of any call that tests for missing values or replaces them."""
    names: set[str] = set()
    for node in ast.walk(root):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id="np"), attr=function_name), args=[operand, *_]):
                is_null_aware = function_name in NULL_AWARE_NUMPY_FUNCTIONS
            case ast.Call(func=ast.Attribute(value=operand, attr=method_name)):
                is_null_aware = method_name in NULL_AWARE_METHODS
            case _:
                continue
        if is_null_aware:
            names.update(restore_names(child.id) for child in ast.walk(operand) if isinstance(child, ast.Name))
    return names


def get_factor_argument(node: ast.AST) -> ast.expr | None:
    """Return `x` if `node` is the call `C(x, ...)` or `C(data=x, ...)`, and otherwise None."""
    match node:
        case ast.Call(func=ast.Name(id="C"), args=[argument, *_]):
            return argument
        case ast.Call(func=ast.Name(id="C"), keywords=keywords):
            return next((keyword.value for keyword in keywords if keyword.arg == "data"), None)
    return None
