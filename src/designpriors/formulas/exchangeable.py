"""A coding of factors in which no level is the reference, and the linear map from its coefficients to contrasts.

A shrinkage prior on treatment contrasts pulls every level towards the reference level, so the fit depends on which
level that is. With one column per level, the prior treats the levels exchangeably. Both codings span the same space, so

    exchangeable design = contrast design @ M

for a sparse matrix M, and M @ (the exchangeable coefficients) are the coefficients of the contrasts.

M is found without the data. Each level matrix is written as a combination of the constant and the factor's contrasts.
Multiplying those out splits a block into components (see `contrasts`), each of which exactly one contrast block spans.
The component's entries of M are a Kronecker product of one small matrix per variable.
"""

import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse
lazy from scipy import linalg

from designpriors.formulas.contrasts import Block, BlocksByTerm, Coding, VariableCodings, make_block
from designpriors.formulas.products import Product

_INTEGER_ROUNDING_TOLERANCE = 1e-9


class Contrasts(NamedTuple):
    """The coefficients that a summary reports, as linear combinations of the design's coefficients.

    Attributes
    ----------
    names : list of str
        The name of each reported coefficient.
    terms : dict of str to list of int
        The indices in `names` of each term.
    matrix : sparse array of shape (n_contrasts, n_design_columns)
        Maps the design's coefficients to the reported ones. Both include any intercept.
    """

    names: list[str]
    terms: dict[str, list[int]]
    matrix: sparse.csr_array


class _NotSpannedError(Exception):
    """A column is not a linear combination of the contrast columns. Custom contrasts of low rank can cause this."""


class _SparseEntries(NamedTuple):
    """Non-zero entries of a matrix in coordinate format. Each field has the shape (n_entries,)."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


def make_exchangeable(
    contrast_blocks: BlocksByTerm,
    term_variables: Mapping[str, list[str]],
    codings: Mapping[str, VariableCodings],
    level_orders: Mapping[str, np.ndarray],
) -> tuple[BlocksByTerm, sparse.csr_array]:
    """Give factors one column per level.

    Parameters
    ----------
    contrast_blocks : BlocksByTerm
        The blocks of the contrast coding.
    term_variables : mapping of str to list of str
        The variables of each term.
    codings : mapping of str to VariableCodings
        The codings of each variable.
    level_orders : mapping of str to ndarray of shape (n_levels,)
        The factors to recode, each with its level indices in the order of the new columns.

    Returns
    -------
    blocks : BlocksByTerm
        The new blocks. A term keeps its blocks if it has no such factor, or if its contrasts do not span the new ones.
    matrix : sparse array of shape (n_contrast_columns, n_new_columns)
        The matrix M.
    """
    basis = _ContrastBasis([block for term_blocks in contrast_blocks.values() for block in term_blocks], codings)
    blocks = {}
    entries: list[_SparseEntries] = []
    contrast_start = 0
    column_start = 0
    for term, term_blocks in contrast_blocks.items():
        contrast_count = sum(block.product.column_count for block in term_blocks)
        variable_names = [] if term is None else term_variables[term]
        recoded_blocks = _recode_term(term_blocks, variable_names, codings, level_orders)
        try:
            entries_by_block = [list(basis.express_block(block)) for block in recoded_blocks]
        except _NotSpannedError:
            recoded_blocks = []
        if recoded_blocks:
            for block, block_entries in zip(recoded_blocks, entries_by_block, strict=True):
                entries += [part._replace(columns=part.columns + column_start) for part in block_entries]
                column_start += block.product.column_count
        else:
            entries.append(_make_identity_entries(contrast_count, contrast_start, column_start))
            column_start += contrast_count
        blocks[term] = recoded_blocks or term_blocks
        contrast_start += contrast_count
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    return blocks, sparse.csr_array((values, (rows, columns)), shape=(contrast_start, column_start))


def _make_identity_entries(size: int, first_row: int, first_column: int) -> _SparseEntries:
    """Return the entries of an identity matrix whose upper left corner is at (`first_row`, `first_column`)."""
    indices = np.arange(size)
    return _SparseEntries(rows=first_row + indices, columns=first_column + indices, values=np.ones(size))


def _recode_term(
    blocks: list[Block],
    variable_names: list[str],
    codings: Mapping[str, VariableCodings],
    level_orders: Mapping[str, np.ndarray],
) -> list[Block]:
    """Return one term's blocks with a column per level, or an empty list if no variable is in `level_orders`."""
    if level_orders.keys().isdisjoint(variable_names):
        return []
    recoded_blocks = []
    for block in _merge_blocks(blocks, level_orders):
        chosen_codings = {}
        for name in variable_names:
            if name in level_orders:
                is_main_effect = len(variable_names) == 1 and block.is_reduced[name]
                chosen_codings[name] = _make_level_coding(codings[name].full, level_orders[name], is_main_effect)
            elif name in block.is_reduced:
                chosen_codings[name] = codings[name].get_coding(block.is_reduced[name])
        recoded_blocks.append(make_block(chosen_codings, scale=block.product.scale, is_reduced={}))
    return recoded_blocks


def _merge_blocks(blocks: list[Block], level_orders: Mapping[str, np.ndarray]) -> list[Block]:
    """Keep one of each set of non-zero blocks that have the same variables apart from those in `level_orders`.

    A full coding spans the reduced one, so a variable stays reduced only if it is reduced in all blocks of the set.
    """
    merged: dict[frozenset[str], Block] = {}
    for block in blocks:
        if block.product.column_count and block.product.scale:
            other_variables = frozenset(block.is_reduced.keys() - level_orders.keys())
            previous_choice = merged.get(other_variables, block).is_reduced
            choice = {
                name: is_reduced and previous_choice.get(name, True) for name, is_reduced in block.is_reduced.items()
            }
            merged[other_variables] = block._replace(is_reduced=choice)
    return list(merged.values())


def _make_level_coding(indicators: Coding, level_order: np.ndarray, is_main_effect: bool) -> Coding:
    """Return the indicators in `level_order`. A main effect of two levels gets a single column."""
    assert indicators.matrix is not None
    names = [indicators.names[index] for index in level_order]
    matrix = indicators.matrix[:, level_order]
    if is_main_effect and len(level_order) == 2:
        # Two indicators would be collinear. One column of ±½ is exchangeable too, since every prior is symmetric.
        return Coding(matrix=matrix @ np.array([[-0.5], [0.5]]), names=[f"{names[1]} - {names[0]}"])
    return Coding(matrix=matrix, names=names)


class _CodingPart(NamedTuple):
    """The part of a variable's coding matrix along either the constant or the reduced coding.

    `coefficients` has a row for each column of that basis, and a column for each column of the coding matrix.
    """

    variable_name: str
    is_constant: bool
    coefficients: np.ndarray


class _ContrastBasis:
    """The columns of the contrast coding, as a basis in which to express other blocks."""

    def __init__(self, blocks: list[Block], codings: Mapping[str, VariableCodings]) -> None:
        self._codings = codings
        # For each component, the index of the first column of the block that spans it, and that block.
        self._spanning_blocks: dict[frozenset[str], tuple[int, Block]] = {}
        start = 0
        for block in blocks:
            if block.product.scale:
                for component in self._iterate_spanned_components(block):
                    self._spanning_blocks[component] = (start, block)
            start += block.product.column_count

    def _iterate_spanned_components(self, block: Block) -> Iterator[frozenset[str]]:
        """Yield the block's set of variables, without each subset of the factors that have their full coding."""
        full_factors = [
            name
            for name, is_reduced in block.is_reduced.items()
            if self._codings[name].spans_intercept and not is_reduced
        ]
        for is_omitted in itertools.product([False, True], repeat=len(full_factors)):
            yield frozenset(block.is_reduced).difference(itertools.compress(full_factors, is_omitted))

    def express_block(self, block: Block) -> Iterator[_SparseEntries]:
        """Yield the entries of the matrix M for which the block's columns equal the contrast design @ M."""
        parts_by_variable = [_split_coding(name, matrix, self._codings[name]) for name, matrix in block.product.parts]
        for parts in itertools.product(*parts_by_variable):
            component = frozenset(part.variable_name for part in parts if not part.is_constant)
            if component not in self._spanning_blocks:
                raise _NotSpannedError
            yield self._express_component(block, component, {part.variable_name: part.coefficients for part in parts})

    def _express_component(
        self, block: Block, component: frozenset[str], coefficients: Mapping[str, np.ndarray]
    ) -> _SparseEntries:
        """Return the Kronecker product of the variables' `coefficients`.

        Its rows are the columns of the contrast block that spans `component`, and its columns are those of `block`.
        """
        start, spanning_block = self._spanning_blocks[component]
        row_strides = _compute_strides(spanning_block.product)
        column_strides = _compute_strides(block.product)
        rows = np.array([start])
        columns = np.array([0])
        values = np.array([block.product.scale / spanning_block.product.scale])
        for name in column_strides | row_strides:
            matrix = coefficients.get(name, np.ones((1, 1)))
            if self._codings[name].spans_intercept and not spanning_block.is_reduced.get(name, True):
                matrix = _express_in_full_coding(matrix, self._codings[name], is_constant=name not in component)
            row_indices, column_indices = matrix.nonzero()
            rows = np.add.outer(rows, row_indices * row_strides.get(name, 0)).ravel()
            columns = np.add.outer(columns, column_indices * column_strides.get(name, 0)).ravel()
            values = np.multiply.outer(values, matrix[row_indices, column_indices]).ravel()
        return _SparseEntries(rows=rows, columns=columns, values=values)


def _split_coding(name: str, matrix: np.ndarray | None, codings: VariableCodings) -> list[_CodingPart]:
    """Solve `matrix` = 1 @ constant + reduced coding @ slopes, and return those of the two parts that are not zero."""
    column_count = 1 if matrix is None else matrix.shape[1]
    if matrix is None or not codings.spans_intercept or np.array_equal(matrix, codings.contrast_basis[:, 1:]):
        constant = np.zeros((1, column_count))
        slopes = np.eye(column_count)
    else:
        solution = _solve_exactly(codings.contrast_basis, matrix)
        constant = solution[:1]
        slopes = solution[1:]
    parts = [
        _CodingPart(variable_name=name, is_constant=True, coefficients=constant),
        _CodingPart(variable_name=name, is_constant=False, coefficients=slopes),
    ]
    return [part for part in parts if part.coefficients.any()]


def _express_in_full_coding(coefficients: np.ndarray, codings: VariableCodings, *, is_constant: bool) -> np.ndarray:
    """Convert coefficients of the constant, or of the reduced coding, to coefficients of the full coding."""
    assert codings.full.matrix is not None
    basis = codings.contrast_basis[:, :1] if is_constant else codings.contrast_basis[:, 1:]
    return _solve_exactly(codings.full.matrix, basis) @ coefficients


def _compute_strides(product: Product) -> dict[str, int]:
    """Return, for each variable, how far the product's column index moves when the variable's moves by one."""
    return {name: Product(product.parts[:index]).column_count for index, (name, _) in enumerate(product.parts)}


def _solve_exactly(basis: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Solve `basis` @ solution = `targets`, and round the entries that are nearly integers, so that zeros are exact."""
    solution = linalg.lstsq(basis, targets, lapack_driver="gelsy")[0]
    if not np.allclose(basis @ solution, targets):
        raise _NotSpannedError
    is_integer = np.abs(solution - solution.round()) < _INTEGER_ROUNDING_TOLERANCE
    return np.where(is_integer, solution.round(), solution)
