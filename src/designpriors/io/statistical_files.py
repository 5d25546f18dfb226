"""Read an SPSS, Stata or SAS file, with its value labels and its codes for missing values."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
lazy import pyreadstat

from designpriors.errors import InputError
from designpriors.io.cells import FileCells, ReadOptions, StoredCodes, ValueLabels, clean_name, format_count
from designpriors.io.dates import convert_dates
from designpriors.io.decoding import normalize_encoding
from designpriors.io.limits import check_has_rows
from designpriors.io.missing import MissingValueMarkers
from designpriors.io.numbers import convert_integral_floats
from designpriors.io.sas_catalog import find_sas_catalog
from designpriors.io.value_labels import convert_codes_to_factor, format_code_list


class StatisticalFormat(NamedTuple):
    """A file format that pyreadstat reads."""

    program: str
    reader_name: str
    """The name of pyreadstat's function."""


STATISTICAL_FORMATS = {
    ".sav": StatisticalFormat("SPSS", "read_sav"),
    ".zsav": StatisticalFormat("SPSS", "read_sav"),
    ".dta": StatisticalFormat("Stata", "read_dta"),
    ".sas7bdat": StatisticalFormat("SAS", "read_sas7bdat"),
    ".xpt": StatisticalFormat("SAS", "read_xport"),
}
_SAS_CATALOG_FORMAT = StatisticalFormat("SAS catalogue", "read_sas7bcat")
_FIRST_UTF8_STATA_RELEASE = 118


class _ColumnMetadata(NamedTuple):
    """What the file declares about one column."""

    program: str
    storage_type: str
    """ReadStat's name of the type, such as "string", "double", or "float" for 32 bits."""
    display_format: str | None
    labels: ValueLabels
    missing_ranges: list[tuple[Any, Any]]


def read_statistical_file(path: Path, options: ReadOptions) -> FileCells:
    """Read a file whose suffix is in `STATISTICAL_FORMATS`."""
    file_format = STATISTICAL_FORMATS[path.suffix.lower()]
    program = file_format.program
    encoding = options.encoding or (None if _has_declared_encoding(path) else options.default_encoding)
    table, metadata = _call_pyreadstat(path, file_format, encoding)
    check_has_rows(len(table))
    table.index += 1
    cells = FileCells(names=list(map(clean_name, table.columns)), row_numbers=table.index.to_numpy())

    label_sets = dict(metadata.value_labels)
    if (catalog_path := find_sas_catalog(path)) is not None:
        _, catalog_metadata = _call_pyreadstat(catalog_path, _SAS_CATALOG_FORMAT, options.encoding)
        label_sets |= catalog_metadata.value_labels
        cells.notes.append(f"Value labels are from {catalog_path.name}.")
    normalize_set_name = _normalize_sas_format if program == "SAS" else str
    label_sets = {normalize_set_name(set_name): labels for set_name, labels in label_sets.items()}

    markers = MissingValueMarkers(options.missing)
    for name, (stored_name, column) in zip(cells.names, table.items(), strict=True):
        labels = label_sets.get(normalize_set_name(metadata.variable_to_label.get(stored_name, "")), {})
        column_metadata = _ColumnMetadata(
            program=program,
            storage_type=metadata.readstat_variable_types[stored_name],
            display_format=metadata.original_variable_types[stored_name],
            labels={code: clean_name(label) for code, label in labels.items() if label.strip()},
            missing_ranges=[(bounds["lo"], bounds["hi"]) for bounds in metadata.missing_ranges.get(stored_name, [])],
        )
        stored = _mask_missing_codes(cells, name, column, column_metadata, markers)
        if name in options.codes:
            stored = stored._replace(labels={})
        if stored.labels or stored.missing_ranges:
            cells.stored_codes[name] = stored
        cells.columns.append(_convert_codes(cells, name, stored, column_metadata))
    return cells


def _has_declared_encoding(path: Path) -> bool:
    """Return False for SAS transport files and for Stata's formats before 118, which do not specify an encoding."""
    if path.suffix.lower() != ".dta":
        return path.suffix.lower() != ".xpt"
    with path.open("rb") as file:
        release = re.match(rb"<stata_dta><header><release>(\d+)", file.read(40))
    return release is not None and int(release[1]) >= _FIRST_UTF8_STATA_RELEASE


def _call_pyreadstat(path: Path, file_format: StatisticalFormat, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    """Return the table of stored values and pyreadstat's metadata."""
    # iconv knows a codec by its canonical name, but not by Python's aliases, such as "latin-1".
    arguments: dict[str, Any] = {"encoding": encoding and normalize_encoding(encoding).removesuffix("-sig")}
    if file_format != _SAS_CATALOG_FORMAT:
        arguments["disable_datetime_conversion"] = True
    # Stata's and SAS's .a to .z arrive as NaN. SPSS's missing codes are ordinary values, which a note should list.
    if file_format.program == "SPSS":
        arguments["user_missing"] = True
    try:
        return getattr(pyreadstat, file_format.reader_name)(str(path), **arguments)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise InputError(
            f"{path.name} is not a readable {file_format.program} file ({error}). Save it again, or as CSV. If its "
            "text is in an encoding that it does not declare, set `encoding`."
        ) from None


def _normalize_sas_format(name: str) -> str:
    """Return a format's bare name. A catalogue spells it "SEXF.", and a column "SEXF", "SEXF8." or "sexf8.2"."""
    return re.sub(r"\d*\.?\d*$", "", name.strip().upper())


def _mask_missing_codes(
    cells: FileCells, name: str, column: pd.Series, metadata: _ColumnMetadata, markers: MissingValueMarkers
) -> StoredCodes:
    """Mask the codes that the file declares missing, and those that `markers` match by value or by label.

    A note on the declared codes is added to `cells`.
    """
    if metadata.storage_type == "float" and types.is_float_dtype(column):
        column = column.astype(np.float32)
    is_declared_missing = np.zeros(len(column), bool)
    for low, high in metadata.missing_ranges:
        is_declared_missing |= column.between(low, high).to_numpy()
    if is_declared_missing.any():
        declared_values = column[is_declared_missing]
        listing = format_code_list(sorted(declared_values.unique().tolist()), metadata.labels)
        row_count = format_count(len(declared_values), "row")
        cells.add_column_note(name, f"In {name!r}, the file declares {listing} missing ({row_count}).")
    marked_codes = [code for code, label in metadata.labels.items() if markers.is_missing(label)]
    return StoredCodes(
        codes=markers.mask_column(column.mask(is_declared_missing | column.isin(["", *marked_codes]))),
        labels=metadata.labels,
        missing_ranges=metadata.missing_ranges + [(code, code) for code in marked_codes],
    )


def _convert_codes(cells: FileCells, name: str, stored: StoredCodes, metadata: _ColumnMetadata) -> pd.Series | pa.Array:
    """Return the column as a factor, dates, numbers or strings, and record in `cells` how its labels were used.

    A column whose values all have labels is a factor. One that labels only some, such as the ends of a scale, is not.
    """
    column = stored.codes
    used_codes = sorted(column.dropna().unique().tolist()) if stored.labels else []
    labeled_codes = [code for code in used_codes if code in stored.labels]
    if labeled_codes and len(labeled_codes) == len(used_codes):
        cells.labeled_columns.add(name)
        return convert_codes_to_factor(column, used_codes, stored.labels)
    if labeled_codes:
        cells.add_column_note(
            name,
            f"{name!r} labels only {format_code_list(labeled_codes, stored.labels)}, so it is read by its values. "
            "List under `missing` any label that means that there is no value.",
        )

    if metadata.storage_type != "string":
        dates = convert_dates(column, metadata.program, metadata.display_format)
        if dates is not None:
            return dates
    inferred_type = types.infer_dtype(column)
    if inferred_type == "string":
        return pa.array(column.to_numpy(dtype=object, na_value=None), pa.string())
    if inferred_type in ("floating", "integer", "mixed-integer-float", "empty"):
        # These programs store most integers as floats.
        numbers = column.to_numpy(np.float32 if column.dtype == np.float32 else float, na_value=np.nan)
        return pd.Series(convert_integral_floats(numbers), column.index)
    return column
