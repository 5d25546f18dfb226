"""Read the columns of a Parquet file."""

from pathlib import Path

import pyarrow as pa
from pandas.api import types
lazy import pyarrow.parquet

from designpriors.errors import InputError
from designpriors.formulas.columns import get_nullable_dtype, sort_unordered_categories
from designpriors.io.cells import FileCells, ReadOptions, clean_name
from designpriors.io.limits import check_has_rows


def read_parquet(path: Path, options: ReadOptions) -> FileCells:
    """Read a Parquet file. A named pandas index becomes a column, and strings and decimals are returned as text."""
    try:
        arrow_table = pyarrow.parquet.read_table(path)
        # Python's date objects end with the year 9999.
        table = arrow_table.to_pandas(types_mapper=get_nullable_dtype, date_as_object=False)
    except (ValueError, pa.ArrowException) as error:
        raise InputError(f"The file is not readable Parquet ({error}). Write it again, or as CSV.") from None
    if arrow_table.schema.pandas_metadata is None:  # Only pandas stores an order of categories that a user chose.
        sort_unordered_categories(table)
    check_has_rows(len(table))
    table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    table.index += 1

    cells = FileCells(names=list(map(clean_name, table.columns)), row_numbers=table.index.to_numpy())
    for index, (_, column) in enumerate(table.items()):
        inferred_type = types.infer_dtype(column)
        if inferred_type in ("string", "decimal"):
            column = pa.array(column.to_numpy(dtype=object, na_value=None)).cast(pa.string())
        if inferred_type == "decimal":
            cells.stored_number_masks[index] = column.is_valid()
        cells.columns.append(column)
    return cells
