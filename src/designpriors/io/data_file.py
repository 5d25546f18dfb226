"""`DataFile`: a file's typed table, together with the file's spelling of its values."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from designpriors.errors import InputError
from designpriors.formulas.columns import reject_mostly_numeric_text
from designpriors.formulas.file_schema import ColumnSchema
from designpriors.formulas.names import format_value_list, quote_column_name
from designpriors.io.cells import FileCells
from designpriors.io.numbers import TextColumn

# A leading zero, or more digits than a 64-bit integer is certain to hold.
_IDENTIFIER_PATTERN = r"0\d|\d{19}"


@dataclass(kw_only=True)
class DataFile:
    """The result of `read_file`.

    Columns are validated only on use, by `check`, since an unused column may hold anything and identifiers are many.

    Attributes
    ----------
    cells : FileCells
        The columns before type inference, and the notes on them.
    table : DataFrame
        The typed columns, indexed by row number in the file so that messages can cite it.
    decimal : str or None
        The user's decimal mark, or else the only one that the file's numbers prove.
    text_columns : dict of str to TextColumn
        The columns that the file stores as text, whatever their inferred type.
    number_spellings : dict of str to pyarrow.Array
        For each of those that holds numbers, its cells as written.
    text_levels : dict of str to pyarrow.Array
        For each of those that remains text, its cells, possibly without repeats.
    ambiguity_errors : dict of str to str
        For each of those that needs the `decimal` setting, the message that `check` raises.
    """

    cells: FileCells
    table: pd.DataFrame = field(init=False)
    decimal: str | None
    text_columns: dict[str, TextColumn]
    number_spellings: dict[str, pa.Array] = field(default_factory=dict)
    text_levels: dict[str, pa.Array] = field(default_factory=dict)
    ambiguity_errors: dict[str, str] = field(default_factory=dict)

    def check_columns(self, names: Sequence[str], *, spelling_only: bool = False) -> None:
        """Raise InputError if a model would misread one of the columns `names`.

        A column fails if its decimal mark is ambiguous, if it spells one level in two ways or, unless `spelling_only`
        is set, if it is text although most of its cells are numbers.
        """
        for name in names:
            if name in self.ambiguity_errors:
                raise InputError(self.ambiguity_errors[name])
        for name in names:
            if (spellings := self.find_variant_spellings(name)) is not None:
                raise InputError(
                    f"The column {name!r} has both {spellings[0]!r} and {spellings[1]!r}. Use one spelling or, if they "
                    f"are different levels, write C({quote_column_name(name)}) in the formula."
                )
            if name in self.text_levels:
                levels = pc.unique(self.text_levels[name]).drop_null()
                # Test all rows: the cell that made the column text may be in a row that the formula drops.
                if not spelling_only and pc.match_substring_regex(levels, r"\p{Nd}").true_count:
                    reject_mostly_numeric_text(self.table[name].dropna())

    def find_variant_spellings(self, name: str) -> tuple[str, str] | None:
        """Return the first two levels of a text column that are equal after `normalize_label`, or else None."""
        if name not in self.text_levels:
            return None
        first_spellings: dict[str, str] = {}
        for level in pc.unique(self.text_levels[name]).drop_null().to_pylist():
            first_spelling = first_spellings.setdefault(normalize_label(level), level)
            if first_spelling != level:
                return first_spelling, level
        return None

    def read_as_labels(self, name: str) -> pd.Series:
        """Return a column whose values name groups or levels.

        Where numbers would merge labels (1.1 and 1.10) or change them (007), the result is a categorical of the file's
        spellings in numeric order.
        """
        column = self.table[name]
        if name not in self.number_spellings:
            return column
        spellings = pd.Series(self.number_spellings[name].to_pylist(), index=column.index, dtype=object, name=name)
        spellings = spellings.where(column.notna())
        pairs = pd.DataFrame({"number": column, "spelling": spellings}).dropna().drop_duplicates()
        if pairs["number"].is_unique and not pairs["spelling"].str.match(_IDENTIFIER_PATTERN).any():
            return column
        levels = pairs.sort_values(["number", "spelling"])["spelling"].unique()
        return spellings.astype(pd.CategoricalDtype(levels))

    def describe_column(self, name: str) -> ColumnSchema:
        """Return what this file establishes about the column's notation and codes, for reading new files."""
        schema = ColumnSchema()
        column = self.text_columns.get(name)
        if column is not None and column.decimal_marks:
            mark = column.proven_decimal_mark or self.decimal
            if mark is None and column.find_entries_containing(".") is not None:
                mark = "."
            other_mark = "," if mark == "." else "."
            has_grouping = mark is not None and column.find_entries_containing(other_mark) is not None
            schema = schema._replace(decimal=mark, has_grouping=has_grouping)

        stored = self.cells.stored_codes.get(name)
        if stored is None:
            return schema
        schema = schema._replace(missing_ranges=stored.missing_ranges)
        if name not in self.cells.labeled_columns:
            return schema._replace(uses_codes=True)
        level_by_code = dict(zip(stored.codes.dropna().tolist(), self.table[name].dropna().tolist(), strict=True))
        return schema._replace(value_labels=list((stored.labels | level_by_code).items()))

    def collect_notes(self, names: Iterable[str]) -> list[str]:
        """Return the notes on the whole file, followed by those on the columns `names`."""
        names = list(names)
        column_notes = self.cells.column_notes
        notes = self.cells.notes + [column_notes[name] for name in names if name in column_notes]
        if labeled_names := [name for name in names if name in self.cells.labeled_columns]:
            listing = format_value_list(labeled_names)
            notes.append(f"Value labels make factors of {listing}. To keep a column's numbers, use `codes`.")
        return notes


def normalize_label(level: str) -> str:
    """Remove a level's letter case, whitespace, trailing full stops and choice of Unicode form."""
    return "".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".\0")
