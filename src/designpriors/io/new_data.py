"""Read a file of new rows by a model's schema, even if its format or notation differs from the training file's.

Each column gets the type that it had in the fit, not the type that its cells suggest, so that a row's prediction does
not depend on the other rows.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from designpriors.errors import InputError
from designpriors.formulas import columns
from designpriors.formulas.encoder import DesignEncoder, InputColumn
from designpriors.formulas.file_schema import ColumnSchema, FileSchema
from designpriors.formulas.names import format_value_list, require_column
from designpriors.io.data_file import DataFile
from designpriors.io.header import normalize_column_name
from designpriors.io.missing import MissingValueMarkers
from designpriors.io.new_data_levels import match_levels, read_text_cells
from designpriors.io.new_data_numbers import read_numbers
from designpriors.io.reading import get_format_suffix, read_file
from designpriors.io.statistical_files import STATISTICAL_FORMATS

# The training settings that are tried on a file that cannot be read without them.
_LAYOUT_SETTINGS = ("separator", "header_row", "sheet", "encoding")


class NewData(NamedTuple):
    """The result of `read_new_file`. Its tables are indexed by row number in the file."""

    table: pd.DataFrame
    """The model's input columns and those grouping columns that the file has, with levels spelt as in the fit."""
    rejection_reasons: pd.Series
    """The reason for each row that has a level that cannot be predicted."""
    unused_columns: pd.DataFrame
    """The file's columns that the model does not require. They include the grouping columns, which identify rows."""
    notes: list[str]
    """Sentences for the user on how the file was read."""


def read_new_file(
    path: Path,
    settings: Mapping[str, Any],
    *,
    encoder: DesignEncoder,
    schema: FileSchema | None,
    training_settings: Mapping[str, Any],
    unseen_levels: str = "refuse",
) -> NewData:
    """Read the rows that a model is to predict.

    Parameters
    ----------
    path : Path
        The file.
    settings : mapping
        The user's reader settings for this file.
    encoder : DesignEncoder
        The model's encoder, which gives the input columns with their types and levels.
    schema : FileSchema or None
        What the training file established about its columns, or None if the model was not fitted to a file.
    training_settings : mapping
        The reader settings of the training file. Its `missing` and `codes` always apply. Its layout settings apply only
        if the file cannot be read without them, and as few as possible.
    unseen_levels : {"refuse", "average"}, default "refuse"
        Whether a row with an unseen level of a factor is rejected.

    Returns
    -------
    NewData
        The converted columns, the rejected rows, the other columns and the notes.

    Raises
    ------
    InputError
        If every attempt fails. The message is that of the attempt without the training file's layout settings.
    """
    schema = schema or FileSchema({})
    merged_settings = {
        **settings,
        "missing": [*training_settings.get("missing", ()), *settings.get("missing", ())],
        "codes": [*training_settings.get("codes", ()), *settings.get("codes", ())],
        "default_encoding": _get_default_encoding(path, training_settings.get("encoding"), schema.suffix),
        "required_columns": encoder.required_columns or encoder.used_columns,
    }
    converter = _ColumnConverter(
        encoder=encoder,
        schema=schema,
        default_column_schema=ColumnSchema(decimal=training_settings.get("decimal")),
        markers=MissingValueMarkers(merged_settings["missing"]),
        decimal=settings.get("decimal"),
        unseen_levels=unseen_levels,
    )
    layout_settings = {
        name: training_settings[name] for name in _LAYOUT_SETTINGS if name in training_settings and name not in settings
    }
    errors = []
    for inherited in _iterate_subsets(layout_settings):
        try:
            new_data = converter.convert_file(read_file(path, merged_settings | inherited))
        except InputError as error:
            errors.append(error)
        else:
            notes = [f"Read with {name} {value!r}, as the training file was." for name, value in inherited.items()]
            return new_data._replace(notes=notes + new_data.notes)
    raise InputError(f"{path}: {errors[0]}")


def _get_default_encoding(path: Path, training_encoding: str | None, training_suffix: str | None) -> str | None:
    """Return `training_encoding` if it is relevant to a file in the format of `path` that declares no encoding."""
    suffix = get_format_suffix(path)
    if suffix in STATISTICAL_FORMATS or training_suffix in STATISTICAL_FORMATS:
        return training_encoding if suffix == training_suffix else None
    if training_encoding is None or training_encoding.lower().startswith("utf"):  # Unicode encodings are detected.
        return None
    return training_encoding


def _iterate_subsets(settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield every subset of `settings`, in order of size."""
    for size in range(len(settings) + 1):
        yield from map(dict, combinations(settings.items(), size))


class _ColumnConverter(NamedTuple):
    """Converts a file's columns to a model's input columns."""

    encoder: DesignEncoder
    schema: FileSchema
    default_column_schema: ColumnSchema
    """Applies to the columns that `schema` omits."""
    markers: MissingValueMarkers
    decimal: str | None
    """The user's setting for the new file."""
    unseen_levels: str

    def convert_file(self, file: DataFile) -> NewData:
        """Find each input column and grouping column in `file`, and convert it to levels, text or numbers."""
        required_names = self.encoder.required_columns
        optional_names = self.encoder.groups.columns.keys() - required_names
        headings = _match_headings(self.encoder.used_columns, file.table.columns.tolist(), optional_names)
        columns.select_columns(file.table, list(headings.values()))  # Raises InputError if a heading is repeated.
        factor_columns = {
            variable.inputs[0]
            for variable in self.encoder.variables.values()
            if variable.compute is None and variable.levels is not None
        }
        operand_columns = self.encoder.operand_columns

        converted = {}
        reasons = pd.Series(None, index=file.table.index, dtype=object)
        for name, heading in headings.items():
            column = self.encoder.inputs.get(name)  # None for a column that is only the offset or a grouping column.
            column_schema = self.schema.columns.get(name, self.default_column_schema)
            if name in optional_names:
                converted[name] = self._read_group_labels(file, name, heading, column_schema)
            elif column is not None and column.labels is not None:
                matches = match_levels(file, heading, column, column_schema, markers=self.markers, decimal=self.decimal)
                converted[name] = matches["value"]
                is_factor = name in factor_columns or column.is_declared_factor
                reasons = reasons.fillna(
                    self._describe_rejections(name, matches, is_factor=is_factor, is_operand=name in operand_columns)
                )
            elif column is not None and _is_free_text(column, file, heading):
                converted[name] = read_text_cells(file, heading)
            else:
                converted[name] = read_numbers(
                    file,
                    heading,
                    column_schema,
                    training_separator=self.schema.separator,
                    decimal=self.decimal,
                    markers=self.markers,
                )

        notes = file.collect_notes([])
        if substitutions := [f"{heading} for {name}" for name, heading in headings.items() if heading != name]:
            notes.append(f"Took the columns {format_value_list(substitutions)}.")
        notes += [
            f"The file lacks the grouping column {name!r}, so every row is in a new group of the terms that use it."
            for name in self.encoder.groups.columns
            if name not in headings
        ]
        return NewData(
            table=pd.DataFrame(converted, file.table.index),
            rejection_reasons=reasons.dropna(),
            unused_columns=_copy_unused_columns(file, [headings[name] for name in required_names]),
            notes=notes,
        )

    def _read_group_labels(self, file: DataFile, name: str, heading: str, schema: ColumnSchema) -> pd.Series:
        """Match the cells of the grouping column `name` to its training labels, as those of a factor are matched."""
        column = InputColumn(dtype=object, labels=self.encoder.groups.columns[name].labels)
        return match_levels(file, heading, column, schema, markers=self.markers, decimal=self.decimal)["value"]

    def _describe_rejections(self, name: str, matches: pd.DataFrame, *, is_factor: bool, is_operand: bool) -> pd.Series:
        """Return a reason for each row whose level in the column `name` cannot be predicted.

        `matches` is the result of `match_levels`. An expression such as I(x == 'Current') accepts an unseen level, but
        would be silently false for a value of another type, such as a numeric code.
        """
        is_rejected = pd.Series(False, matches.index)
        if is_factor and self.unseen_levels == "refuse":
            is_rejected |= matches["is_unseen"].astype(bool)
        if is_operand or not is_factor:
            is_rejected |= matches["is_other_type"].astype(bool)
        levels = matches["value"][is_rejected]
        return pd.Series(
            [columns.describe_unseen_level(name, level) for level in levels], index=levels.index, dtype=object
        )


def _is_free_text(column: InputColumn, file: DataFile, heading: str) -> bool:
    """Return whether an input column without known levels is text. Its object dtype may also mean long integers."""
    return column.is_text or (column.dtype.kind == "O" and heading in file.text_levels)


def _match_headings(names: list[str], headings: list[str], optional_names: Collection[str]) -> dict[str, str]:
    """Return, for each of the model's column `names`, its heading in the file.

    A heading may differ from its name as `normalize_column_name` allows, provided that the match is one to one. A name
    without a heading is omitted if it is in `optional_names`, and otherwise raises InputError.
    """
    distinct_headings = dict.fromkeys(headings)
    name_set = set(names)
    key_by_absent_name = {name: normalize_column_name(name) for name in names if name not in distinct_headings}
    unclaimed_headings = [heading for heading in distinct_headings if heading not in name_set]
    unclaimed_keys = list(map(normalize_column_name, unclaimed_headings))
    heading_by_key = dict(zip(unclaimed_keys, unclaimed_headings, strict=True))
    key_counts = Counter([*key_by_absent_name.values(), *unclaimed_keys])
    substitutes = {
        name: heading_by_key[key]
        for name, key in key_by_absent_name.items()
        if key in heading_by_key and key_counts[key] == 2
    }
    absent_names = key_by_absent_name.keys() - substitutes.keys()
    names = [name for name in names if not (name in absent_names and name in optional_names)]
    unmatched_names = [name for name in names if name in absent_names]
    # For a single unmatched name, `require_column` suggests the closest heading.
    if len(unmatched_names) > 1:
        raise InputError(
            f"The model needs the columns {format_value_list(unmatched_names)}, but the file has "
            f"{format_value_list(distinct_headings)}."
        )
    return {name: substitutes.get(name) or require_column(name, distinct_headings, "The model") for name in names}


def _copy_unused_columns(file: DataFile, used_headings: list[str]) -> pd.DataFrame:
    """Return the file's other columns, in which identifiers such as 007 keep their spelling."""
    table = file.table.loc[:, ~file.table.columns.isin(used_headings)].copy()
    for heading in table.columns.drop_duplicates(keep=False):
        if heading in file.ambiguity_errors:
            table[heading] = read_text_cells(file, heading)
        elif heading in file.number_spellings:
            table[heading] = file.read_as_labels(heading)
    return table
