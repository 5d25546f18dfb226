"""A study's settings, the checksum of its file, and the division of its fits into jobs.

The Snakefile imports this module, so it must not import scikit-learn, formulaic or numba.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final, TypedDict, cast

from designpriors.errors import InputError
from designpriors.io.sas_catalog import find_sas_catalog
from designpriors.studies.comparison.methods import Method, select_methods_by_label
from designpriors.studies.config import get_entry_defaults, load_schema
from designpriors.studies.schema_validation import Schema
lazy from designpriors.families import get_family


class StudySettings(TypedDict, total=False):
    """An entry of the config's `studies`, or the part that a step uses. studies.schema.yaml describes the keys."""

    file: str
    formula: str
    family: str
    trials: str
    offset: str
    success: str | float | bool
    impute: bool
    # The splits and the methods to compare.
    split: str
    group: str
    time: str
    splits: int
    test_share: float
    folds: int
    batch_size: int
    methods: list[str]
    # JEFFREYS_SETTINGS
    link: str
    keep: list[str]
    model_prior: str
    search: str
    # READER_SETTINGS
    missing: list[str | float]
    decimal: str
    separator: str
    header_row: int
    sheet: str | int
    encoding: str
    codes: list[str]


READER_SETTINGS: Final = ("missing", "decimal", "separator", "header_row", "sheet", "encoding", "codes")
"""The settings that control how the file is parsed."""
JEFFREYS_SETTINGS: Final = ("link", "keep", "model_prior", "search")
"""The settings that affect only the fits under Jeffreys's prior."""

MAX_SMALL_STUDY_CELLS = 10_000
"""The largest design, in rows × features, whose fits cost little more than starting a job for each."""

_MAX_LISTED_TERMS = 40


def load_study_options(schema_directory: Path) -> dict[str, Schema]:
    """Load the schema of each setting of a study."""
    return load_schema(schema_directory / "studies.schema.yaml")["additionalProperties"]["properties"]


def apply_study_defaults(study: StudySettings, schema_directory: Path) -> StudySettings:
    """Return `study` with the schema's default for each setting that it omits."""
    defaults = get_entry_defaults(load_schema(schema_directory / "studies.schema.yaml"))
    return cast(StudySettings, {**defaults, **study})


def get_selected_methods(study: StudySettings, methods: list[Method]) -> list[Method]:
    """Return those of the config's `methods` that `study` compares."""
    return select_methods_by_label(methods, study.get("methods"))


def check_jeffreys_settings(study: StudySettings, plan: Mapping[str, Any]) -> None:
    """Raise `InputError` if the `JEFFREYS_SETTINGS` of `study` do not apply to the design that `plan` describes.

    The preparation step does not receive these settings, so that changing them refits no copula prior.
    """
    if not plan["is_binomial"]:
        if study.get("keep") or study["link"] != "logit":
            response_label = get_family(plan["family"]).labels.response
            raise InputError(
                "`link` and `keep` require a binary or binomial response, "
                f"but {plan['response']!r} is fitted as {response_label}."
            )
        if study["model_prior"] != "uniform" or study["search"] != "auto":
            raise InputError(
                "`model_prior` and `search` control model selection, which requires a binary or binomial response."
            )
    for term in study.get("keep", ()):
        if term not in plan["terms"]:
            listed_terms = ", ".join(plan["terms"][:_MAX_LISTED_TERMS])
            raise InputError(f"`keep` names {term!r}, but the formula's terms are {listed_terms}.")


def get_data_path(study: StudySettings) -> Path:
    """Return the path of the study's data file."""
    return Path(study["file"]).expanduser()


def compute_file_checksum(study: StudySettings) -> str:
    """Return the SHA-256 of the study's data file, followed by that of its SAS catalogue if it has one.

    The modification time cannot detect a change, because a restored or copied file can be older than the results.
    """
    path = get_data_path(study)
    try:
        checksum = _compute_sha256(path)
        catalog_path = find_sas_catalog(path)
        if catalog_path is not None:
            checksum += f", and of its labels: {_compute_sha256(catalog_path)}"
    except OSError as error:
        raise InputError(f"{study['file']}: The file cannot be opened: {error.strerror}. Check its path.") from None
    return checksum


def _compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_small_study(plan: Mapping[str, Any]) -> bool:
    """Return whether the study that `plan` describes is small enough for several fits to run in one job."""
    # Only a study that compares methods has a `shape`, in which each trial is a row.
    row_count, feature_count = plan.get("dataset_shape") or (plan["row_count"], plan["feature_count"])
    return row_count * feature_count <= MAX_SMALL_STUDY_CELLS


def get_batch_size(study: StudySettings, plan: Mapping[str, Any]) -> int:
    """Return the number of splits per job: few if fits are slow, and many if starting a job would cost more."""
    if "batch_size" in study:
        return study["batch_size"]
    row_count, feature_count = plan["dataset_shape"]
    cell_count = row_count * feature_count
    if cell_count <= 100_000:
        return 50
    if cell_count <= 1_000_000:
        return 13
    return 5


def get_job_priority(method: Method) -> int:
    """Rank `method` by its expected run time. Starting long jobs first leaves fewer cores idle at the end."""
    if "copula" not in method:
        return 3
    if method["copula"] == "t":
        return 2
    if method["copula"] == "gauss" or isinstance(method.get("l1_ratio"), list):
        return 1
    return 0
