# The paths of outputs, the registry of final outputs, and the messages that end a run.
#
# Rules read the registry only through input functions, which Snakemake calls after it has parsed every file.

import atexit
import re
import sys
from typing import NamedTuple


class OutputGroup(NamedTuple):
    """The files of one table, figure or report, and the data set that must be downloaded to make them, if any."""

    files: list[str]
    required_source: str | None


# The groups of each target, in the order of the report.
FINAL_OUTPUTS = {"copula": [], "jeffreys": [], "claims": [], "studies": []}
EXIT_MESSAGES = []


wildcard_constraints:
    batch=r"\d+-\d+",
    scenario=r"\w+",


def mark_for_report(path, stem, patterns=()):
    """Mark `path` for `snakemake --report`, under the category and subcategory that the directories of `stem` give.

    The caption is the file workflow/report/STEM.rst, where any wildcard is omitted from the stem.
    """
    *directories, name = stem.split("/")
    caption = Path(workflow.basedir, "workflow", "report", re.sub(r"[/_]\{\w+\}", "", stem) + ".rst")
    return report(
        path,
        caption=str(caption) if caption.exists() else None,
        category=directories[0] if directories else name,
        subcategory=directories[1] if len(directories) > 1 else None,
        patterns=list(patterns),
    )


def table_files(stem):
    """Return the files of the table `stem`, a path within the results directory."""
    csv_file, *other_files = (f"{RESULTS}/{stem}.{suffix}" for suffix in ("csv", "md", "tex", "json"))
    return [mark_for_report(csv_file, stem), *other_files]


def figure_files(stem):
    """Return the files of the figure `stem`, a path within the results directory."""
    pdf_file, png_file, json_file = (f"{RESULTS}/{stem}.{suffix}" for suffix in ("pdf", "png", "json"))
    return [pdf_file, mark_for_report(png_file, stem), json_file]


def dataset_file(study):
    """Return the file of the prepared data set of `study`."""
    return f"{WORK}/datasets/{study}.npz"


def make_batch_names(replicate_count, batch_size):
    """Divide the replicates 0 to replicate_count - 1 into batches, and name each "FIRST-LAST"."""
    first_indices = range(0, replicate_count, batch_size)
    return [f"{first}-{min(first + batch_size, replicate_count) - 1}" for first in first_indices]


def register_outputs(target, files, required_source=None):
    """Add `files` to `target` and so to the default target. A paper's files also enter the report and the snapshot."""
    FINAL_OUTPUTS.setdefault(target, []).append(OutputGroup(list(map(str, files)), required_source))


def select_outputs(*names):
    """Return an input function for the available final outputs whose target or stem is in `names`."""
    path_prefixes = tuple(f"{RESULTS}/{name}." for name in names)

    def list_files(wildcards):
        files = []
        for target, groups in FINAL_OUTPUTS.items():
            for group in groups:
                is_selected = target in names or any(file.startswith(path_prefixes) for file in group.files)
                if is_selected and (group.required_source is None or is_dataset_available(group.required_source)):
                    files += group.files
        return files

    return list_files


def list_paper_files(required_source=None):
    """Return the final outputs of both papers, available or not, or only those that need `required_source`."""
    groups = [group for target in FINAL_OUTPUTS if target != "studies" for group in FINAL_OUTPUTS[target]]
    return [file for group in groups if required_source in (None, group.required_source) for file in group.files]


def print_at_exit(lines):
    """Print `lines` to standard error after all of Snakemake's output."""
    if lines and not EXIT_MESSAGES:
        atexit.register(lambda: print("", *EXIT_MESSAGES, sep="\n", file=sys.stderr))
    EXIT_MESSAGES.extend(lines)
