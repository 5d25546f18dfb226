"""Encode group terms, such as `(1 | site)`, as one integer code per row. They add no column to the design matrix.

A *label* is a value of a grouping column as a bool, an int, a finite float or text, so that JSON can hold it. Labels
and groups are numbered in order of first occurrence in the training rows, so renaming them changes no code.
"""

import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np
import pandas as pd

from designpriors._utils.levels import normalize_level, parse_exact_number
from designpriors.errors import InputError
from designpriors.formulas.columns import is_narrow_float, normalize_column, select_columns
from designpriors.formulas.group_syntax import GroupColumns, format_group_term

NEW_GROUP = -1
"""The code of a row whose group is missing, or is not a group of the training rows."""

type Label = bool | int | float | str

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d.*)?")


@dataclass(frozen=True, eq=False)
class GroupingColumn:
    """A column that a group term reads.

    Attributes
    ----------
    labels : list
        Its distinct labels in the training rows.
    """

    labels: list[Label]

    def find_label_indices(self, column: pd.Series) -> np.ndarray:
        """Return the index (n_rows,) of each value in `labels`, or NEW_GROUP.

        A value matches the label with the same spelling, or else the only one that is the same number or date.
        """
        value_indices, labels = _factorize_labels(column)
        label_indices = [*map(self._find_label_index, labels), NEW_GROUP]  # A missing value has the index -1.
        return np.array(label_indices, np.intp)[value_indices]

    def _find_label_index(self, label: Label) -> int:
        index = self._index_by_spelling.get(str(label))
        return self._index_by_key.get(_compute_key(label), NEW_GROUP) if index is None else index

    @cached_property
    def _index_by_spelling(self) -> dict[str, int]:
        return {str(label): index for index, label in enumerate(self.labels)}

    @cached_property
    def _index_by_key(self) -> dict[Hashable, int]:
        keys = list(map(_compute_key, self.labels))
        key_counts = Counter(keys)
        return {key: index for index, key in enumerate(keys) if key_counts[key] == 1}


@dataclass(frozen=True, eq=False)
class GroupTerm:
    """A group term and its groups.

    Attributes
    ----------
    columns : tuple of str
        The names of its grouping columns.
    label_indices : ndarray of shape (n_groups, n_columns)
        For each group, the index of its label in each of those columns. A group's code is its row index.
    """

    columns: GroupColumns
    label_indices: np.ndarray

    @property
    def name(self) -> str:
        """The term's name, such as "site" or "site:ward"."""
        return ":".join(self.columns)

    @property
    def group_count(self) -> int:
        """The number of groups in the training rows."""
        return len(self.label_indices)

    def find_codes(self, indices_by_column: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return each row's code (n_rows,) or NEW_GROUP, given its label index in each grouping column."""
        rows = pd.MultiIndex.from_arrays([indices_by_column[name] for name in self.columns])
        return self._group_index.get_indexer(rows)

    @cached_property
    def _group_index(self) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays(list(self.label_indices.T))


@dataclass(frozen=True, eq=False)
class GroupEncoder:
    """The fitted map from a table to the codes of its rows' groups.

    Attributes
    ----------
    columns : dict of str to GroupingColumn
        The grouping columns, by name.
    terms : list of GroupTerm
        The group terms, in the order of the formula.
    """

    columns: dict[str, GroupingColumn] = field(default_factory=dict)
    terms: list[GroupTerm] = field(default_factory=list)

    def encode_rows(self, table: pd.DataFrame) -> np.ndarray:
        """Return the codes, of shape (n_rows, n_terms). A column that `table` lacks gives NEW_GROUP in its terms."""
        indices_by_column = {}
        for name, column in self.columns.items():
            if name in table.columns:
                indices_by_column[name] = column.find_label_indices(select_columns(table, [name])[name])
            else:
                indices_by_column[name] = np.full(len(table), NEW_GROUP)
        codes = np.empty((len(table), len(self.terms)), np.intp)
        for index, term in enumerate(self.terms):
            codes[:, index] = term.find_codes(indices_by_column)
        return codes

    def list_levels(self, term: GroupTerm) -> list[Any]:
        """Return each group's label in order of code, or its tuple of labels if `term` has several columns."""
        labels_by_column = [
            [self.columns[name].labels[index] for index in indices]
            for name, indices in zip(term.columns, term.label_indices.T.tolist(), strict=True)
        ]
        return labels_by_column[0] if len(term.columns) == 1 else list(zip(*labels_by_column, strict=True))


def fit_group_encoder(group_terms: Sequence[GroupColumns], table: pd.DataFrame) -> GroupEncoder:
    """Learn the groups of each term from training rows that have a value in every grouping column.

    Raises InputError if a term has only one group, or if two terms have the same name.
    """
    encoder = GroupEncoder()
    indices_by_column = {}
    for name in dict.fromkeys(name for columns in group_terms for name in columns):
        _, labels = _factorize_labels(table[name])
        label_by_spelling = {str(label): label for label in labels}  # An object column may have both 7 and "7".
        encoder.columns[name] = GroupingColumn(list(label_by_spelling.values()))
        indices_by_column[name] = encoder.columns[name].find_label_indices(table[name])

    for columns in group_terms:
        label_indices = pd.DataFrame({name: indices_by_column[name] for name in columns}).drop_duplicates()
        term = GroupTerm(columns, label_indices.to_numpy(np.intp))
        if term.group_count == 1:
            raise InputError(
                f"The group term {format_group_term(columns)} needs at least 2 groups, but every row in use is in the "
                f"group {encoder.list_levels(term)[0]!r}. Remove the term."
            )
        if any(other_term.name == term.name for other_term in encoder.terms):
            raise InputError(f"Two group terms would be called {term.name!r}. Rename the column that has a colon.")
        encoder.terms.append(term)
    return encoder


def _factorize_labels(column: pd.Series) -> tuple[np.ndarray, list[Label]]:
    """Return each row's index (n_rows,) among the distinct values, or -1 if it is missing, and those values' labels."""
    try:
        indices, distinct_values = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise InputError(
            f"The grouping column {column.name!r} must hold text, numbers, booleans or dates ({error})."
        ) from None
    values = pd.Series(distinct_values)
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(values.dtype.categories.dtype)
    if is_narrow_float(values.dtype):
        values = normalize_column(values)
    return indices, list(map(_convert_to_label, values.tolist()))


def _convert_to_label(value: Any) -> Label:
    """Return the label of one value: an int for any integral number, and ISO text for a date."""
    if isinstance(value, np.number | np.bool):
        value = value.item()
    if isinstance(value, bool):
        return value
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float | Decimal) and isfinite(value):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, date):
        return str(value).removesuffix(" 00:00:00")
    return str(value)


def _compute_key(label: Label) -> Hashable:
    """Return what the spellings of one number or one date have in common. Text such as "007" is its own key."""
    if isinstance(label, bool) or parse_exact_number(label) is not None:
        return normalize_level(label)
    if _ISO_DATE.fullmatch(str(label)):
        with suppress(ValueError):
            return pd.Timestamp(label)
    return label
