"""Find the cells in which the results differ from the published snapshot, at printed precision."""

import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from designpriors.studies.output.formatted_table import FormattedTable

MAX_SMALL_CHANGE = 0.25
"""The fraction of its SE by which an estimate, and the SE itself, may differ in a small change."""

_NUMBER = r"([-+]?\d+(?:\.\d+)?)"
# An estimate followed by its SE or its 95% interval: "1.5 (0.2)", "1.5 (SE 0.2)" or "1.5 (1.1 to 1.9)".
_ESTIMATE = re.compile(rf"{_NUMBER} \((?:SE )?{_NUMBER}(?: to {_NUMBER})?\)")
_INTERVAL_WIDTH_IN_SES = 2 * 1.96


class Change(NamedTuple):
    """One changed cell, row, column or table."""

    description: str
    is_small: bool = False


def find_changed_cells(results_directory: Path, published_directory: Path, tables: list[Path]) -> list[Change]:
    """Compare the .json `tables` in `results_directory` with those at the same paths in `published_directory`."""
    changes = []
    for path in tables:
        relative_path = path.relative_to(results_directory)
        table_name = relative_path.with_suffix("").as_posix()
        published_path = published_directory / relative_path
        if not published_path.exists():
            changes.append(Change(f"{table_name}: new table"))
            continue
        for change in compare_tables(_read_table(published_path), _read_table(path)):
            changes.append(Change(f"{table_name}: {change.description}", change.is_small))
    return changes


def compare_tables(old: FormattedTable, new: FormattedTable) -> Iterator[Change]:
    """Yield the differences. Rows are matched by key and columns by heading, so that one added row is one change."""
    key_column_count = max(old.key_column_count, new.key_column_count)
    old_rows = _index_rows(old, key_column_count)
    new_rows = _index_rows(new, key_column_count)
    for kind, old_names, new_names in (("column", old.header, new.header), ("row", old_rows, new_rows)):
        yield from (Change(f"{kind} removed: {name}") for name in old_names if name not in new_names)
        yield from (Change(f"{kind} added: {name}") for name in new_names if name not in old_names)
    for key, new_row in new_rows.items():
        old_row = old_rows.get(key, {})
        for heading, cell in new_row.items():
            if old_row.get(heading, cell) != cell:
                is_small = _is_small_change(_get_cell_with_se(old_row, heading), _get_cell_with_se(new_row, heading))
                yield Change(f"{key} | {heading}: {old_row[heading]} -> {cell}", is_small)


def _read_table(path: Path) -> FormattedTable:
    return FormattedTable(**json.loads(path.read_bytes()))


def _index_rows(table: FormattedTable, key_column_count: int) -> dict[str, dict[str, str]]:
    return {" ".join(row[:key_column_count]): dict(zip(table.header, row, strict=True)) for row in table.rows}


def _get_cell_with_se(row: dict[str, str], heading: str) -> str:
    """Return a cell in ASCII digits. An error that precedes its difference from the baseline gets that cell's SE."""
    next_heading = dict(pairwise(row)).get(heading)
    cell = row[heading]
    if next_heading == "Difference (SE)" and "(" not in cell:
        cell += " " + row[next_heading].partition(" ")[2]
    return cell.replace("−", "-").replace(",", "")


def _is_small_change(old_cell: str, new_cell: str) -> bool:
    """Return whether only estimates with an SE or an interval differ, each by at most MAX_SMALL_CHANGE SEs."""
    if _ESTIMATE.sub("#", old_cell) != _ESTIMATE.sub("#", new_cell):
        return False
    pairs = zip(_parse_estimates(old_cell), _parse_estimates(new_cell), strict=True)
    return all(
        max(abs(value - old_value), abs(se - old_se)) <= MAX_SMALL_CHANGE * old_se
        for (old_value, old_se), (value, se) in pairs
    )


def _parse_estimates(cell: str) -> Iterator[tuple[float, float]]:
    """Yield each estimate in `cell` with its SE."""
    for value, se_or_low, high in _ESTIMATE.findall(cell):
        yield float(value), (float(high) - float(se_or_low)) / _INTERVAL_WIDTH_IN_SES if high else float(se_or_low)
