"""How the columns of a training file were written. A saved model reads new files by the same conventions."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict


class ColumnSchemaRecord(TypedDict):
    """A `ColumnSchema` in a saved model."""

    decimal: str | None
    has_grouping: bool
    value_labels: Sequence[tuple[Any, str]]
    uses_codes: bool
    missing_ranges: Sequence[tuple[Any, Any]]


class FileSchemaRecord(TypedDict):
    """A `FileSchema` in a saved model. `columns` holds pairs, because an archive reserves some keys of a mapping."""

    columns: list[tuple[str, ColumnSchemaRecord]]
    suffix: str | None
    separator: str | None


class ColumnSchema(NamedTuple):
    """The conventions of one column of a file.

    Attributes
    ----------
    decimal : str or None
        The decimal mark of numbers that were stored as text, if the file determined it.
    has_grouping : bool
        Whether the other of "." and "," separated thousands.
    value_labels : sequence of (code, str)
        Each stored code with its level, if value labels made the column a factor.
    uses_codes : bool
        Whether the column had value labels, but was read by its codes.
    missing_ranges : sequence of (code, code)
        The lowest and highest code of each range that means a missing value.
    """

    decimal: str | None = None
    has_grouping: bool = False
    value_labels: Sequence[tuple[Any, str]] = ()
    uses_codes: bool = False
    missing_ranges: Sequence[tuple[Any, Any]] = ()

    def to_record(self) -> ColumnSchemaRecord:
        """Return the schema in the saved-model format."""
        return ColumnSchemaRecord(
            decimal=self.decimal,
            has_grouping=self.has_grouping,
            value_labels=self.value_labels,
            uses_codes=self.uses_codes,
            missing_ranges=self.missing_ranges,
        )


class FileSchema(NamedTuple):
    """The conventions of a file.

    Attributes
    ----------
    columns : mapping of str to ColumnSchema
        The conventions of each column, by name.
    suffix : str or None
        The suffix of the file's format, such as ".csv".
    separator : str or None
        The field separator of a text file with several columns.
    """

    columns: Mapping[str, ColumnSchema]
    suffix: str | None = None
    separator: str | None = None

    def select_columns(self, names: Sequence[str]) -> FileSchema:
        """Return the schema of only the columns `names`."""
        return self._replace(columns={name: self.columns[name] for name in names if name in self.columns})

    def to_record(self) -> FileSchemaRecord:
        """Return the schema in the saved-model format, without the columns that have only default values."""
        columns = [(name, column.to_record()) for name, column in self.columns.items() if column != ColumnSchema()]
        return FileSchemaRecord(columns=columns, suffix=self.suffix, separator=self.separator)

    @classmethod
    def from_record(cls, record: FileSchemaRecord) -> FileSchema:
        """Invert `to_record`."""
        columns = {name: ColumnSchema(**column) for name, column in record["columns"]}
        return cls(columns=columns, suffix=record["suffix"], separator=record["separator"])
