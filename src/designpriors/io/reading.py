"""Read a data file as a table. Every user's file is read through `read_file`."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from designpriors.errors import InputError
from designpriors.io.cells import FileCells, ReadOptions
from designpriors.io.data_file import DataFile
from designpriors.io.limits import check_file_size
from designpriors.io.missing import MissingValueMarkers
from designpriors.io.parquet import read_parquet
from designpriors.io.statistical_files import STATISTICAL_FORMATS, read_statistical_file
from designpriors.io.text import read_text
from designpriors.io.type_inference import infer_column_types
from designpriors.io.workbook import read_workbook

_READER_BY_SUFFIX: dict[str, Callable[[Path, ReadOptions], FileCells]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt"], read_text),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls"], read_workbook),
    **dict.fromkeys([".parquet", ".pq"], read_parquet),
    **dict.fromkeys(STATISTICAL_FORMATS, read_statistical_file),
}


def read_file(path: Path, settings: Mapping[str, Any]) -> DataFile:
    """Read a file in the format that its suffix names, and infer the types of its columns.

    Parameters
    ----------
    path : Path
        The file. Only a text file may be compressed with gzip.
    settings : mapping
        Any fields of `ReadOptions`. Other keys are ignored.

    Returns
    -------
    DataFile
        The table. Validate a column with its `check` method before a model uses it.

    Raises
    ------
    InputError
        If the file cannot be opened, has an unknown suffix, exceeds a limit or is malformed.
    """
    options = ReadOptions.from_settings(settings)
    suffix = get_format_suffix(path)
    is_compressed = suffix != path.suffix.lower()
    read_cells = _READER_BY_SUFFIX.get(suffix)
    if read_cells is None or (is_compressed and read_cells is not read_text):
        raise InputError(
            "The file's name must end in .csv, .tsv or .txt, with or without .gz, or in .xlsx, .xls, .parquet, .sav, "
            ".dta, .sas7bdat or .xpt. Save it in one of these formats."
        )
    try:
        check_file_size(path.stat().st_size)
        cells = read_cells(path, options)
    except OSError as error:
        raise InputError(f"The file cannot be opened: {error.strerror or error}.") from None
    return infer_column_types(cells, MissingValueMarkers(options.missing), options.decimal)


def get_format_suffix(path: Path) -> str:
    """Return the suffix that names the file's format, such as ".csv" for "data.CSV.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
