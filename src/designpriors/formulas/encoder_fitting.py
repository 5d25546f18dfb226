"""Fit a `DesignEncoder` to the right side of a formula, and encode the training rows with it."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from math import prod
from typing import NamedTuple

import numpy as np
import pandas as pd

from designpriors.errors import InputError
from designpriors.formulas.column_cache import ColumnCache
from designpriors.formulas.contrasts import BlocksByTerm, build_contrast_blocks
from designpriors.formulas.encoder import DesignEncoder, Variable
from designpriors.formulas.exchangeable import Contrasts, make_exchangeable
from designpriors.formulas.limits import check_cell_count, check_column_count
from designpriors.formulas.parsing import ParsedFormula, get_variable_names
from designpriors.formulas.products import FactorBlocks, VariableValues, compute_frequencies
from designpriors.formulas.variable_fitting import FittedVariables, fit_variables


class EncodedPredictors(NamedTuple):
    """The right side of a formula on the training rows.

    Attributes
    ----------
    encoder : DesignEncoder
        The fitted encoder, without an offset or imputation.
    X : ndarray of shape (n_rows, n_columns)
        The design matrix, with NaN where an input is missing.
    term_columns : dict of str to list of int
        The indices of each term's columns.
    term_factors : dict of str to dict of str to bool
        The operands of each term, with True for those that are categorical.
    contrasts : Contrasts or None
        The map to the reported coefficients. None if the columns of X are the contrasts.
    factor_blocks : FactorBlocks
        The blocks that involve a factor.
    """

    encoder: DesignEncoder
    X: np.ndarray
    term_columns: dict[str, list[int]]
    term_factors: dict[str, dict[str, bool]]
    contrasts: Contrasts | None
    factor_blocks: FactorBlocks


def encode_predictors(
    formula: ParsedFormula,
    cache: ColumnCache,
    column_names: Collection[str],
    *,
    trials: np.ndarray | None,
    exchangeable: bool,
) -> EncodedPredictors:
    """Fit an encoder to the terms of a formula.

    Parameters
    ----------
    formula : ParsedFormula
        The terms.
    cache : ColumnCache
        The training rows.
    column_names : collection of str
        The names of all columns of the table.
    trials : ndarray of shape (n_rows,) or None
        The number of trials in each row, which weights the frequencies of the levels.
    exchangeable : bool
        Whether a factor without explicit contrasts gets one column per level.

    Returns
    -------
    EncodedPredictors
        The encoder and the design matrix.
    """
    fitted = fit_variables(formula.factors, cache, column_names, has_trials=trials is not None)
    term_variables = {str(term): get_variable_names(term) for term in formula.terms}
    _check_design_size(term_variables.values(), fitted, cache.row_count)

    # The blocks depend on the order in which levels occur, so the variables are evaluated before there are blocks.
    encoder = DesignEncoder(inputs=fitted.inputs, variables=fitted.variables, products=[], names=[])
    values = encoder.evaluate_variables(cache, fitted.results)

    blocks = build_contrast_blocks(formula.terms, fitted.codings, has_intercept=formula.has_intercept)
    names, term_columns = _name_columns(blocks)
    contrasts = None
    level_orders = _order_levels(fitted, values) if exchangeable else {}
    if level_orders:
        blocks, contrast_matrix = make_exchangeable(blocks, term_variables, fitted.codings, level_orders)
        contrasts = Contrasts(names=names, terms=term_columns, matrix=contrast_matrix)
        names, term_columns = _name_columns(blocks)
    check_cell_count(cache.row_count, len(names))

    encoder = replace(
        encoder,
        variables=_add_frequencies(fitted.variables, values, trials),
        products=[block.product for term_blocks in blocks.values() for block in term_blocks],
        names=names,
    )
    level_counts = {
        name: len(variable.levels) for name, variable in encoder.variables.items() if variable.levels is not None
    }
    return EncodedPredictors(
        encoder=encoder,
        X=encoder.build_matrix(values, cache.row_labels),
        term_columns=term_columns,
        term_factors={
            label: {factor.expr: factor.expr in level_counts for factor in term.factors}
            for label, term in zip(term_columns, formula.terms, strict=True)
        },
        contrasts=contrasts,
        factor_blocks=_find_factor_blocks(encoder, values, level_counts, has_intercept=formula.has_intercept),
    )


def _check_design_size(term_variables: Collection[Iterable[str]], fitted: FittedVariables, row_count: int) -> None:
    """Reject an oversized design from the numbers of levels alone, before any contrast matrix is allocated."""
    full_widths = {}
    min_widths = {}
    for name, variable in fitted.variables.items():
        codings = fitted.codings[name]
        full_widths[name] = len(variable.levels or codings.full.names)
        if codings.has_explicit_contrasts:
            # These may have any number of columns, so the exact size is checked again later.
            min_widths[name] = 1
        elif codings.spans_intercept:
            min_widths[name] = full_widths[name] - 1
        else:
            min_widths[name] = full_widths[name]

    def count_columns(widths: Mapping[str, int]) -> int:
        return sum(prod(widths[name] for name in names) for names in term_variables)

    check_column_count(count_columns(full_widths))
    check_cell_count(row_count, count_columns(min_widths))


def _add_frequencies(
    variables: Mapping[str, Variable], values: VariableValues, trials: np.ndarray | None
) -> dict[str, Variable]:
    """Return the variables, with the training frequencies of each factor's levels."""
    updated = dict(variables)
    for name, variable in variables.items():
        if variable.levels is not None:
            frequencies = compute_frequencies(values[name], len(variable.levels), trials)
            updated[name] = variable._replace(frequencies=frequencies)
    return updated


def _order_levels(fitted: FittedVariables, values: VariableValues) -> dict[str, np.ndarray]:
    """Return the level indices of each factor that has default contrasts, in order of first occurrence.

    That order does not depend on the levels' names, so renaming them does not even change a sampler's draws. Levels
    that no row has come last.
    """
    level_orders = {}
    for name, variable in fitted.variables.items():
        level_count = len(variable.levels or [])
        if level_count > 1 and not fitted.codings[name].has_explicit_contrasts:
            observed_indices = values[name][values[name] >= 0]
            level_orders[name] = pd.unique(np.append(observed_indices, range(level_count)))
    return level_orders


def _name_columns(blocks: BlocksByTerm) -> tuple[list[str], dict[str, list[int]]]:
    """Return the names of all columns, which must be distinct, and the column indices of each term."""
    names: list[str] = []
    term_columns = {}
    for label, term_blocks in blocks.items():
        start = len(names)
        for block in term_blocks:
            names += block.names
        if label is not None:
            term_columns[label] = list(range(start, len(names)))
    if len(set(names)) < len(names):
        duplicate_name, _ = Counter(names).most_common(1)[0]
        raise InputError(f"Two coefficients would be called {duplicate_name!r}. Rename the column of that name.")
    return names, term_columns


def _find_factor_blocks(
    encoder: DesignEncoder, values: VariableValues, level_counts: dict[str, int], *, has_intercept: bool
) -> FactorBlocks:
    """Return the products that involve a factor of `level_counts`, indexed among the columns after any intercept."""
    products = []
    if level_counts:
        start = -1 if has_intercept else 0
        for product in encoder.products:
            if any(name in level_counts for name, _ in product.parts):
                products.append((start, product))
            start += product.column_count
    variable_names = [*level_counts, *(name for _, product in products for name, _ in product.parts)]
    return FactorBlocks(
        products=products, values={name: values[name] for name in variable_names}, level_counts=level_counts
    )
