"""Run a method's fits, and read and write their records.

A method that is skipped or fails does not stop the comparison. It yields one problem record instead of its fit
records. Both kinds are stored in the same files, and `separate_problems` divides them when they are read.
"""

import traceback
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Final, Literal, TypedDict, cast

lazy import pandas as pd

from designpriors.errors import InputError
from designpriors.studies.records import read_records, write_records

type Record = dict[str, Any]
"""One row of a records file, whose columns depend on the study. See `fit.SplitRecord` and `ProblemRecord`."""

SKIPPED: Final = "skipped"
FAILED: Final = "failed"
FAILURE_PREFIX = "Failed method: "

_PROBLEM_COLUMNS = ["status", "reason", "traceback"]
_COUNT_COLUMNS = {
    "split",
    "replicate",
    "resample",
    "n_train",
    "n_test",
    "n_features",
    "errors",
    "nonzeros",
    "true_kept",
    "unconverged",
}
_MAX_REASON_LENGTH = 300


class ProblemRecord(TypedDict):
    """The record of a method that has no results."""

    method: str
    """The method's label."""
    status: Literal["skipped", "failed"]
    reason: str
    traceback: str
    """Empty if the method was skipped."""


class NotApplicable(Exception):
    """The method does not support these data. The message completes the sentence "It is skipped, since …"."""


def run_fits(label: str, fits: Iterable[Callable[[], Mapping[str, Any]]]) -> list[Record]:
    """Call each of `fits`, and return its record with `label` as the first field, `method`.

    If any call raises, return only one `ProblemRecord`.
    """
    try:
        return [{"method": label, **fit()} for fit in fits]
    except NotApplicable as error:
        problem = ProblemRecord(method=label, status=SKIPPED, reason=str(error), traceback="")
    except (Exception, SystemExit) as error:
        problem = ProblemRecord(
            method=label, status=FAILED, reason=summarize_exception(error), traceback=traceback.format_exc()
        )
    return [dict(problem)]


def summarize_exception(error: BaseException) -> str:
    """Return the exception's type and message on one line of bounded length."""
    summary = " ".join(f"{type(error).__name__}: {error}".split())
    if len(summary) > _MAX_REASON_LENGTH:
        return f"{summary[:_MAX_REASON_LENGTH]}…"
    return summary


def write_fits(path: Path, records: list[Record]) -> None:
    """Write the result of `run_fits` to a CSV file, and log any failure."""
    log_failures(records)
    write_records(path, records)


def log_failures(records: list[Record]) -> None:
    """Print each failure to the job's log, which the run's closing summary searches for `FAILURE_PREFIX`."""
    for record in records:
        if record.get("status") == FAILED:
            problem = cast(ProblemRecord, record)
            print(problem["traceback"])
            print(FAILURE_PREFIX + describe_problem(problem))


def read_fits(paths: Iterable[Path], text_columns: Iterable[str] = ()) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read records files, with `text_columns` as strings, and return the result of `separate_problems`."""
    return separate_problems(read_records(paths, ["method", *_PROBLEM_COLUMNS, *text_columns]))


def read_successful_fits(paths: Iterable[Path], text_columns: Iterable[str] = ()) -> pd.DataFrame:
    """Return the fit records that `read_fits` does, and raise InputError if there are none."""
    fits, problems = read_fits(paths, text_columns)
    require_successful_method(fits, problems)
    return fits


def separate_problems(records: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the records of the methods that completed every fit, and one problem record for each other method.

    A method with a problem in any batch loses all of its fit records, because the fits that succeeded would give an
    optimistic estimate of its error.
    """
    problems = records.reindex(columns=["method", *_PROBLEM_COLUMNS]).dropna(subset="status").drop_duplicates("method")
    fits = records[~records["method"].isin(problems["method"])].drop(columns=_PROBLEM_COLUMNS, errors="ignore")
    return _restore_dtypes(fits).reset_index(drop=True), problems.reset_index(drop=True)


def _restore_dtypes(fits: pd.DataFrame) -> pd.DataFrame:
    """Undo the conversion of counts to floats, and of flags to objects, that the problem records' NaNs cause."""
    dtypes = {}
    for column in fits:
        if column in _COUNT_COLUMNS and not (fits[column].dropna() % 1).any():
            dtypes[column] = "Int64" if fits[column].hasnans else "int64"
    if "converged" in fits:
        dtypes["converged"] = "bool"
    return fits.astype(dtypes)


def require_successful_method(fits: pd.DataFrame, problems: pd.DataFrame) -> None:
    """Raise InputError, with every problem in its message, if `fits` is empty."""
    if fits.empty:
        raise InputError(" ".join(["No method could be fitted.", *describe_problems(problems)]))


def describe_problems(problems: pd.DataFrame, dataset_name: str = "") -> list[str]:
    """Apply `describe_problem` to each row of `problems`."""
    return [describe_problem(problem, dataset_name) for problem in problems.to_dict("records")]


def describe_problem(problem: ProblemRecord, dataset_name: str = "") -> str:
    """Return a sentence that says why a method has no results, on the data set `dataset_name` if that is given."""
    scope = f" on {dataset_name}" if dataset_name else ""
    reason = problem["reason"].rstrip(".")
    if problem["status"] == SKIPPED:
        return f"{problem['method']} is skipped{scope}, since {reason}."
    return f"{problem['method']} failed{scope}, and is left out. {reason}."
