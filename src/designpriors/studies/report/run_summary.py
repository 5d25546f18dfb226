"""The messages at the end of a run: changed cells, input errors and failed methods."""

from collections.abc import Iterable
from pathlib import Path

from designpriors.studies.comparison.fit_records import FAILURE_PREFIX
from designpriors.studies.config import PUBLISHED_DIRECTORY
from designpriors.studies.report.changes import MAX_SMALL_CHANGE, find_changed_cells
from designpriors.studies.step import ERROR_PREFIX

_MAX_PRINTED_ITEMS = 20


def describe_changes(results: Path, files: Iterable[str]) -> list[str]:
    """Write every changed cell to changes.txt in `results`, and return lines on the first few that are not small."""
    tables = [Path(file).with_suffix(".json") for file in files if file.endswith(".md") and Path(file).exists()]
    if not tables or not PUBLISHED_DIRECTORY.is_dir():
        return []
    all_changes = find_changed_cells(results, PUBLISHED_DIRECTORY, tables)
    large_changes = [change.description for change in all_changes if not change.is_small]
    small_changes = [f"{change.description} [small]" for change in all_changes if change.is_small]
    listing_path = results / "changes.txt"
    listing_path.write_text("".join(f"{line}\n" for line in [*large_changes, *small_changes]), encoding="utf-8")

    lines = []
    if large_changes:
        lines.append(f"Differences from {PUBLISHED_DIRECTORY} (published -> now):")
        lines += [f"  {line}" for line in large_changes[:_MAX_PRINTED_ITEMS]]
    if len(large_changes) > _MAX_PRINTED_ITEMS:
        lines.append(f"  ... and {len(large_changes) - _MAX_PRINTED_ITEMS} more, in {listing_path}")
    if small_changes:
        lines.append(f"Small changes, within {MAX_SMALL_CHANGE} SE: {len(small_changes)}, listed in {listing_path}.")
    if not large_changes:
        lines.append(f"{'No other cell' if small_changes else 'No cell'} differs from {PUBLISHED_DIRECTORY}.")
    return lines


def find_input_errors(logs: Path, since: float) -> list[str]:
    """Return the input errors in logs modified after the time `since`, which Snakemake's own output obscures."""
    return [f"{ERROR_PREFIX}{message}" for message in _find_final_messages(logs, since, ERROR_PREFIX)]


def describe_failed_methods(logs: Path, since: float) -> list[str]:
    """Return each reason for which a method failed after the time `since`, with the path of one log that has it."""
    log_by_message = _find_final_messages(logs, since, FAILURE_PREFIX)
    return [f"{message.splitlines()[0]} See {log}" for message, log in log_by_message.items()][:_MAX_PRINTED_ITEMS]


def _find_final_messages(log_directory: Path, since: float, prefix: str) -> dict[str, Path]:
    """Map the text after the last `prefix` of each recent log to the first log that has that text."""
    log_by_message: dict[str, Path] = {}
    for log in sorted(log_directory.rglob("*.log")):
        if log.stat().st_mtime >= since:
            _, separator, message = log.read_text(encoding="utf-8", errors="replace").rpartition(f"\n{prefix}")
            if separator:
                log_by_message.setdefault(message.rstrip(), log)
    return log_by_message
