"""Read a data file as a table, and build a formula's design from it.

`reading.read_file` is the entry point. It works in two stages:

1. The reader of the file's format (`text`, `workbook`, `parquet` or `statistical_files`) returns `FileCells`: named
   columns, in which text is still text.
2. `type_inference` converts each text column to numbers or levels, and returns a `DataFile`.

`design` builds the training design from a `DataFile`. `new_data` instead converts the columns to the types that a
fitted model expects. Input that has two plausible interpretations raises `InputError`, which names the setting that
resolves it.
"""
