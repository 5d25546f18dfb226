"""Write tables in every format, with text that each format must escape."""

from designpriors.studies.output.tables import write_table

SPECIAL_TEXTS = [
    "=SUM(A1)",
    "<b>x</b> & y",
    r"\input{x} 50% #1 $_^~",
    "[a] | *b*",
    "dose (µg) é ß 中文 😀",
    "W" * 90,
    "--",
]


def write_all_formats(directory, frame, columns=None, name="table", **options):
    """Return the paths of the written files by suffix. By default every column is printed as it is."""
    paths = {suffix: directory / f"{name}.{suffix}" for suffix in ("csv", "md", "tex", "json")}
    columns = columns or {heading: lambda row, heading=heading: str(row[heading]) for heading in frame}
    write_table(list(paths.values()), frame, columns, **({"title": "A table"} | options))
    return paths
