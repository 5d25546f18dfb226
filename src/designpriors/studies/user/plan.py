"""The records that `prepare` writes for the later steps of a study: its plan and its designs."""

import json
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import NotRequired, TypedDict

import numpy as np

from designpriors.formulas.design import Design
from designpriors.studies.user.settings import StudySettings


class StudySource(TypedDict):
    """Everything that a prepared study depends on. The workflow prepares the study again when this changes."""

    study: StudySettings
    seed: int
    sha256: str
    """The checksum of the data file."""
    code: NotRequired[str]
    """The source hash of the step."""


class StudyPlan(TypedDict):
    """The contents of plan.json, from which the workflow chooses its jobs and the report describes the data."""

    formula: str
    """The formula, with `.` and `*` expanded."""
    response: str
    """The name of the response."""
    family: str
    is_binomial: bool
    """Whether the response is binary or counts successes, so that Jeffreys's prior applies."""
    success_level: str | None
    """The level that is coded as 1, for a binary response or an event indicator."""
    class_counts: dict[str, int] | None
    """The number of rows in each class of a multiclass response."""
    event_count: float
    """The number of successes, or of observed events."""
    trial_count: float
    row_count: int
    """The number of rows that the study uses."""
    dropped_row_count: int
    """The number of the file's rows that the study excludes."""
    terms: list[str]
    group_terms: list[str]
    """The group terms of the formula and of the study's `group`, such as "(1 | site)"."""
    feature_count: int
    """The number of slopes, with factors coded by contrasts."""
    family_suggestions: list[str]
    """Sentences that suggest a family other than the inferred one."""
    notes: list[str]
    """Sentences on how the file was read, on its missing values and on its groups."""
    comparison_skip_reason: str | None
    """Why the methods cannot be compared. If it is None, the next three keys are present."""
    split_count: NotRequired[int]
    """The number of train/test splits."""
    split_description: NotRequired[str]
    dataset_shape: NotRequired[list[int]]
    """The numbers of rows and columns of the comparison's feature matrix."""
    source: NotRequired[StudySource]
    """Present once the plan is saved."""


def read_plan(path: Path) -> StudyPlan:
    """Read a plan.json file."""
    return json.loads(path.read_bytes())


@dataclass(frozen=True)
class StudyDesigns:
    """The two codings of a study's formula, and the units for standard errors."""

    design: Design
    """The design with one column per level of a factor, for the comparison of methods."""
    contrast_design: Design
    """The design with contrasts and without group terms, for Jeffreys's prior and for reporting."""
    units: np.ndarray | None = None
    """`Splits.units` for each row of the comparison's data set."""

    def save(self, path: Path) -> None:
        """Write a file that `load_designs` reads."""
        path.write_bytes(pickle.dumps(self))


def load_designs(path: Path) -> StudyDesigns:
    """Read a file that `StudyDesigns.save` wrote."""
    return pickle.loads(path.read_bytes())
