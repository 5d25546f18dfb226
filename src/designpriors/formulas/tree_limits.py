"""Limits on the time and memory that the expression trees of a saved model can use, even if the file was edited."""

import re
from collections.abc import Iterator, Mapping
from math import prod
from typing import Any

import numpy as np

from designpriors._utils.validation import MAX_DENSE_CELLS
from designpriors.formulas.columns import unwrap_values

MAX_TREE_DEPTH = 700  # Above the formula's MAX_EXPRESSION_DEPTH, since each call adds two levels of lists.
MAX_TREE_CALLS = 10_000
MAX_ROUNDING_DIGITS = 400  # No float64 has a digit beyond this.

# On text or a list these repeat or format their operand, so that a short tree could give a result of any size.
_REPEATING_FUNCTIONS = ("mul", "mod", "np.multiply", "np.mod", "np.square")
_POWER_FUNCTIONS = ("pow", "np.power")  # A power of Python integers can have any size.
_ROUNDING_FUNCTIONS = ("round", "np.round", ".round")
_CONVERTING_FUNCTIONS = (".astype", "np.array", "np.asarray")  # Their second argument is a dtype.
_SCALAR_DTYPE = re.compile(r"[A-Za-z_]+(1|2|4|8|16|32|64)?")


def check_tree_size(tree: Any) -> None:
    """Raise ValueError if `tree` is nested too deeply or has too many calls. This function does not recurse."""
    nodes = [tree]
    call_count = 0
    for _ in range(MAX_TREE_DEPTH):
        call_count += sum(isinstance(node, list) and node[:1] == ["call"] for node in nodes)
        if call_count > MAX_TREE_CALLS:
            raise ValueError(f"a term has more calls than the limit of {MAX_TREE_CALLS:,}")
        nodes = [child for node in nodes for child in _get_children(node)]
        if not nodes:
            return
    raise ValueError(f"a term is nested more deeply than the limit of {MAX_TREE_DEPTH} levels")


def iterate_constants(tree: Any) -> Iterator[Any]:
    """Yield every scalar in a tree, including its tags. This function does not recurse."""
    nodes = [tree]
    for node in nodes:  # Breadth first: the loop also visits the nodes that it appends.
        nodes += _get_children(node)
        if not isinstance(node, list | dict):
            yield node


def _get_children(node: Any) -> list[Any]:
    """Return the items of a list or the values of a dict. A scalar has no children."""
    if isinstance(node, list):
        return node
    if isinstance(node, dict):
        return list(node.values())
    return []


def check_arguments(name: str, arguments: list[Any], keywords: Mapping[str, Any]) -> None:
    """Raise ValueError if the function `name` could use unbounded time or memory on these arguments."""
    operands = [*arguments, *(value for key, value in keywords.items() if key != "_state")]
    if name in _REPEATING_FUNCTIONS:
        repeats_lists = not name.startswith("np.")  # NumPy converts a list to an array first.
        if any(_holds_non_numbers(operand) or (repeats_lists and isinstance(operand, list)) for operand in operands):
            raise ValueError(f"The operands of {name} must be numbers.")
    if name in _POWER_FUNCTIONS and any(np.asarray(operand).dtype.kind not in "biuf" for operand in operands):
        raise ValueError(f"The operands of {name} must be numbers of at most 64 bits.")
    if name in _ROUNDING_FUNCTIONS and any(np.max(np.abs(digits)) > MAX_ROUNDING_DIGITS for digits in operands[1:]):
        raise ValueError(f"The limit on the digits of {name} is {MAX_ROUNDING_DIGITS}.")
    if name in _CONVERTING_FUNCTIONS and len(arguments) > 1:
        _check_dtype(arguments[1])
    if "dtype" in keywords:
        _check_dtype(keywords["dtype"])
    _check_broadcast_size(name, operands)


def _holds_non_numbers(operand: Any) -> bool:
    """Return whether `operand` has text or other Python objects that are not numbers."""
    values = np.asarray(unwrap_values(operand))
    return values.dtype.kind not in "biuf" and not all(isinstance(value, int | float) for value in values.flat)


def _check_dtype(dtype: Any) -> None:
    """Raise ValueError for a dtype whose items could have any size, such as "U999999999"."""
    if not _SCALAR_DTYPE.fullmatch(str(dtype)):
        raise ValueError(f"dtype must name a scalar type, such as 'float'; got {dtype!r}.")


def _check_broadcast_size(name: str, operands: list[Any]) -> None:
    """Raise ValueError if broadcasting the operands against each other could exceed MAX_DENSE_CELLS."""
    # Broadcasting aligns shapes at their last axis.
    reversed_shapes = [shape[::-1] for operand in operands for shape in _iterate_shapes(operand)]
    axis_count = max(map(len, reversed_shapes), default=0)
    cell_count = prod(max(shape[axis] for shape in reversed_shapes if len(shape) > axis) for axis in range(axis_count))
    if cell_count > MAX_DENSE_CELLS:
        raise ValueError(f"The result of {name} could have {cell_count:,} cells; the limit is {MAX_DENSE_CELLS:,}.")


def _iterate_shapes(operand: Any) -> Iterator[tuple[int, ...]]:
    """Yield the shape of an array, or the shapes that NumPy could give to a nested list."""
    if isinstance(operand, list):
        yield from {(len(operand), *shape) for item in operand for shape in _iterate_shapes(item)}
    else:
        yield getattr(operand, "shape", ())
