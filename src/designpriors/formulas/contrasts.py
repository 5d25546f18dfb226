"""Code the terms of a formula by contrasts, with the same columns and names as formulaic.

A factor's *full* coding has an indicator column for each level. It spans the constant and the factor's *reduced*
coding, which is its contrasts. So the span of a term splits into *components*: one for each subset of its factors, in
which those have their reduced coding and the others are replaced by the constant.

Each term gets only the components that no earlier term has, so that no column is redundant. For example, `1 + a + a:b`
gives `a:b` the components {b} and {a, b}. Those two merge into one block: the full coding of `a` times the reduced
coding of `b`.
"""

import ast
import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from formulaic.parser.types import Term

from designpriors.formulas.parsing import get_variable_names, is_literal
from designpriors.formulas.products import Product


class Coding(NamedTuple):
    """One way to convert a variable to columns.

    Attributes
    ----------
    matrix : ndarray of shape (n_levels, n_columns) or None
        The coding matrix of a `Product`'s part.
    names : list of str
        The names of the columns.
    """

    matrix: np.ndarray | None
    names: list[str]


class VariableCodings:
    """The full and the reduced coding of one variable. Each is computed on first use, after the size checks.

    Parameters
    ----------
    make_coding : callable
        Returns the reduced coding for True, and the full coding for False.
    spans_intercept : bool, default False
        Whether the full coding spans the constant, as a factor's does. If not, only the full coding is used.
    has_explicit_contrasts : bool, default False
        Whether the formula fixes the coding, so that it is never replaced by an exchangeable one.
    """

    def __init__(
        self,
        make_coding: Callable[[bool], Coding],
        *,
        spans_intercept: bool = False,
        has_explicit_contrasts: bool = False,
    ) -> None:
        self._make_coding = make_coding
        self.spans_intercept = spans_intercept
        self.has_explicit_contrasts = has_explicit_contrasts

    @cached_property
    def full(self) -> Coding:
        """The coding with all columns."""
        return self._make_coding(False)

    @cached_property
    def reduced(self) -> Coding:
        """The coding that does not span the constant."""
        return self._make_coding(True)

    @cached_property
    def contrast_basis(self) -> np.ndarray:
        """A constant column followed by the reduced coding, of shape (n_levels, 1 + n_contrasts)."""
        assert self.reduced.matrix is not None
        return np.column_stack([np.ones(len(self.reduced.matrix)), self.reduced.matrix])

    def get_coding(self, is_reduced: bool) -> Coding:
        """Return the reduced or the full coding."""
        return self.reduced if is_reduced else self.full


type CodingChoice = dict[str, bool]
"""The variables of a block or a component, each with True if it has its reduced coding."""


class Block(NamedTuple):
    """Consecutive columns of a term.

    Attributes
    ----------
    product : Product
        Computes the columns.
    names : list of str
        The names of the columns.
    is_reduced : CodingChoice
        Which coding each variable has. It is empty in an exchangeable block.
    """

    product: Product
    names: list[str]
    is_reduced: CodingChoice


type BlocksByTerm = dict[str | None, list[Block]]
"""The blocks of each term, in the order of the columns. The intercept's key is None."""


def make_block(codings: Mapping[str, Coding], *, scale: float, is_reduced: CodingChoice) -> Block:
    """Return the product of the variables' `codings`. The product of no variables is the intercept."""
    # In a Product the first variable varies fastest, but in itertools.product the last does.
    reversed_name_lists = [coding.names for coding in reversed(list(codings.values()))]
    names = [":".join(reversed(parts)) or "Intercept" for parts in itertools.product(*reversed_name_lists)]
    product = Product(parts=[(name, coding.matrix) for name, coding in codings.items()], scale=scale)
    return Block(product=product, names=names, is_reduced=is_reduced)


def build_contrast_blocks(
    terms: Sequence[Term], codings: Mapping[str, VariableCodings], *, has_intercept: bool
) -> BlocksByTerm:
    """Return the blocks of any intercept and of each term. `codings` has an entry for each variable."""
    blocks: BlocksByTerm = {}
    spanned_components: set[frozenset[str]] = set()
    if has_intercept:
        blocks[None] = [make_block({}, scale=1.0, is_reduced={})]
        spanned_components.add(frozenset())
    for term in terms:
        blocks[str(term)] = _build_term_blocks(term, codings, spanned_components)
    return blocks


def _build_term_blocks(
    term: Term, codings: Mapping[str, VariableCodings], spanned_components: set[frozenset[str]]
) -> list[Block]:
    """Return blocks for the term's components that are not in `spanned_components`, and add them to that set."""
    variable_names = get_variable_names(term)
    if len(term.factors) == len(variable_names) == 1 and not codings[variable_names[0]].spans_intercept:
        # A fast path for one numeric variable. The general code is too slow for thousands of such terms.
        (name,) = variable_names
        coding = codings[name].full
        spanned_components.add(frozenset(variable_names))
        return [Block(product=Product([(name, coding.matrix)]), names=coding.names, is_reduced={name: False})]

    scale = float(prod(ast.literal_eval(factor.expr) for factor in term.factors if is_literal(factor)))
    components = [
        component
        for component in _list_components(variable_names, codings)
        if frozenset(component) not in spanned_components
    ]
    spanned_components.update(map(frozenset, components))
    blocks = []
    for choice in _merge_components(components):
        chosen_codings = {name: codings[name].get_coding(is_reduced) for name, is_reduced in choice.items()}
        blocks.append(make_block(chosen_codings, scale=scale, is_reduced=choice))
    if any(block.names for block in blocks):
        return blocks
    # A factor with one level has no contrasts. It gets a column of zeros, which fits treat as any other constant.
    return [Block(product=Product(parts=[], scale=0.0), names=[str(term)], is_reduced={})]


def _list_components(variable_names: list[str], codings: Mapping[str, VariableCodings]) -> list[CodingChoice]:
    """List the components of a term. A variable that spans the intercept is either reduced or absent in each."""
    inclusion_options = [(True, False) if codings[name].spans_intercept else (True,) for name in variable_names]
    return [
        {name: codings[name].spans_intercept for name in itertools.compress(variable_names, is_included)}
        for is_included in itertools.product(*inclusion_options)
    ]


def _merge_components(components: list[CodingChoice]) -> list[CodingChoice]:
    """Merge each pair that differs only by one reduced factor into a block in which that factor has its full coding."""
    merged: list[CodingChoice] = []
    for component in sorted(components, key=len):
        for smaller in merged:
            extra_items = component.items() - smaller.items()
            if len(component) != len(smaller) + 1 or len(extra_items) != 1:
                continue
            extra_name, is_reduced = extra_items.pop()
            if is_reduced:
                others = [other for other in merged if other is not smaller]
                merged = _merge_components([*others, component | {extra_name: False}])
                break
        else:
            merged.append(component)
    return merged
