"""The input and the output of every format's reader: `ReadOptions` and `FileCells`."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

type Row = tuple[int, tuple[str, ...]]
"""A row's number as an editor or spreadsheet shows it, and its cells. The garbage collector skips plain tuples."""

type ValueLabels = dict[Any, str]
"""The label of each stored code, in a column of an SPSS, Stata or SAS file."""


class ReadOptions(NamedTuple):
    """How to read a file. All fields but the last two are the user's settings."""

    missing: Sequence[Any] = ()
    """Further values that mean missing, in any column."""
    codes: Sequence[str] = ()
    """The columns whose value labels are ignored."""
    decimal: str | None = None
    """The decimal mark of numbers that are stored as text."""
    separator: str | None = None
    """The field separator of a text file: one character, or "tab"."""
    header_row: int | None = None
    """The header's row number, counted from 1."""
    sheet: str | int | None = None
    """The name of a workbook's sheet."""
    encoding: str | None = None
    """The text encoding."""
    default_encoding: str | None = None
    """The encoding of a file that neither declares one nor is valid UTF-8."""
    required_columns: Sequence[str] | None = None
    """A model's input columns, if the file holds new rows for it. They identify the header."""

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> ReadOptions:
        """Take the fields from `settings`, and ignore its other keys."""
        return cls(**{name: settings[name] for name in cls._fields if name in settings})

    @property
    def is_new_data(self) -> bool:
        """Whether the file holds rows to predict. Each gets a result, so empty rows are kept."""
        return self.required_columns is not None


class StoredCodes(NamedTuple):
    """A column of an SPSS, Stata or SAS file that has value labels or declares missing values."""

    codes: pd.Series
    """The stored values, with the missing ones masked."""
    labels: ValueLabels
    """Empty if the column is listed under `codes`."""
    missing_ranges: list[tuple[Any, Any]]
    """The lowest and highest code of each range that means missing."""


@dataclass(kw_only=True)
class FileCells:
    """The named columns of a file, before the types of its text columns are inferred.

    Attributes
    ----------
    names : list of str
        The column names, which may repeat.
    columns : list of pyarrow.Array or pandas.Series
        For each name, an array of strings or, if the file stores another type, a Series.
    row_numbers : ndarray of shape (n_rows,)
        The number of each row in the file.
    notes : list of str
        Sentences for the user on how the file was read.
    column_notes : dict of str to str
        The same for single columns, by name.
    labeled_columns : set of str
        The columns in which value labels replace the stored codes.
    stored_number_masks : dict of int to pyarrow.Array
        By column index, the mask of the cells that the file stores as numbers. Their text is in Python's notation,
        whatever the file's locale.
    default_decimal : str or None
        The decimal mark that such a file has unless its numbers show otherwise, or None if both marks are plausible.
    separator : str or None
        The field separator of a text file with several columns.
    stored_codes : dict of str to StoredCodes
        By column name.
    """

    names: list[str] = field(default_factory=list)
    columns: list[Any] = field(default_factory=list)
    row_numbers: np.ndarray
    notes: list[str] = field(default_factory=list)
    column_notes: dict[str, str] = field(default_factory=dict)
    labeled_columns: set[str] = field(default_factory=set)
    stored_number_masks: dict[int, pa.Array] = field(default_factory=dict)
    default_decimal: str | None = "."
    separator: str | None = None
    stored_codes: dict[str, StoredCodes] = field(default_factory=dict)

    def add_column_note(self, name: str, sentence: str) -> None:
        """Append `sentence` to the note on the column `name`."""
        self.column_notes[name] = f"{self.column_notes.get(name, '')} {sentence}".lstrip()


def clean_name(name: object) -> str:
    """Return a column name or label as a user would type it: with single spaces and composed accents."""
    return unicodedata.normalize("NFC", " ".join(str(name).split()))


def is_blank(cells: Sequence[str]) -> bool:
    """Return whether the cells contain only whitespace."""
    return not any(map(str.strip, cells))


def format_count(count: int, noun: str) -> str:
    """Return a phrase such as "1 row" or "2 rows"."""
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
