"""Read a study's file, build its designs and its splits, and decide whether the methods can be compared."""

import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from designpriors.errors import InputError
from designpriors.families import get_family
from designpriors.formulas.columns import DatesError
from designpriors.formulas.design import Design
from designpriors.formulas.design_validation import get_validation_error, iterate_row_categories
from designpriors.formulas.file_schema import FileSchema
from designpriors.formulas.group_syntax import format_group_term
from designpriors.formulas.notes import describe_groups, describe_missing_values, suggest_families
from designpriors.io.design import build_file_design
from designpriors.io.reading import get_format_suffix, read_file
from designpriors.studies.comparison.dataset import TEST, TRAIN, Dataset
from designpriors.studies.user.plan import StudyDesigns, StudyPlan, StudySource
from designpriors.studies.user.settings import READER_SETTINGS, StudySettings, compute_file_checksum, get_data_path
from designpriors.studies.user.splitting import Splits, make_splits

MAX_DESIGN_CELLS = 50_000_000
MIN_TRAINING_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class PreparedStudy:
    """Everything that is derived from a study's file before any fit. See `StudyDesigns` for the first three fields."""

    design: Design
    contrast_design: Design
    units: np.ndarray | None
    dataset: Dataset | None
    """The data of the comparison, or None if the methods cannot be compared."""
    plan: StudyPlan


def prepare_study(*, source: StudySource, plan: Path, dataset: Path, prepared: Path) -> None:
    """Validate a study, and write the inputs of its other steps.

    Parameters
    ----------
    source : StudySource
        The study's settings, the seed and the file's checksum.
    plan : Path
        The output file for the `StudyPlan`.
    dataset : Path
        The output file for the `Dataset`. It is empty if the methods cannot be compared.
    prepared : Path
        The output file for the `StudyDesigns`.
    """
    study = source["study"]
    result = validate_study(study, source["seed"])
    if compute_file_checksum(study) != source["sha256"]:
        raise InputError(f"{study['file']}: The file changed after this run began. Start the run again.")
    plan.write_text(json.dumps({**result.plan, "source": source}), encoding="utf-8")
    StudyDesigns(design=result.design, contrast_design=result.contrast_design, units=result.units).save(prepared)
    if result.dataset is None:
        dataset.touch()
    else:
        result.dataset.save(dataset)


def validate_study(study: StudySettings, seed: int) -> PreparedStudy:
    """Prepare a study in memory, which makes every check that needs no fit. Errors start with the file's name."""
    try:
        return _build_prepared_study(study, seed)
    except DatesError as error:
        raise InputError(f"{study['file']}: {error} To test on the latest rows, name it as `time`.") from None
    except InputError as error:
        raise InputError(f"{study['file']}: {error}") from None


def _build_prepared_study(study: StudySettings, seed: int) -> PreparedStudy:
    design, contrast_design, table, plan = _read_study_file(study)
    splits = make_splits(table, _get_strata(design), study, seed)

    skip_reason = _find_comparison_skip_reason(design, splits, study)
    if skip_reason is not None:
        # Only a binomial study has other parts to run.
        if not design.is_binary:
            raise InputError(skip_reason)
        plan["comparison_skip_reason"] = skip_reason
        return PreparedStudy(design=design, contrast_design=contrast_design, units=None, dataset=None, plan=plan)

    dataset, units = _build_dataset(design, splits)
    plan["split_count"] = dataset.split_count
    plan["split_description"] = " ".join([splits.description, *_describe_shared_groups(design, splits)])
    plan["dataset_shape"] = list(dataset.X.shape)
    return PreparedStudy(design=design, contrast_design=contrast_design, units=units, dataset=dataset, plan=plan)


def _read_study_file(study: StudySettings) -> tuple[Design, Design, pd.DataFrame, StudyPlan]:
    """Return the two designs of `StudyDesigns`, the file's rows that they use, and the plan without its splits."""
    path = get_data_path(study)
    file = read_file(path, study)
    build = partial(
        build_file_design, file, study, groups=[study["group"]] if "group" in study else [], allow_groups=True
    )
    design, table, reading_notes = build(exchangeable=True)

    # A saved model needs these to read a new file as this one was read.
    reader_settings: dict[str, Any] = {name: study[name] for name in READER_SETTINGS if name in study}
    column_schemas = {name: file.describe_column(name) for name in design.encoder.used_columns}
    schema = FileSchema(column_schemas, get_format_suffix(path), file.cells.separator)
    design = replace(design, reading=reader_settings, schema=schema)
    contrast_design = design
    if design.contrasts is not None:
        contrast_design = replace(build().design, reading=reader_settings, schema=schema)
    plan = _make_plan(design, study, len(file.table), reading_notes)
    return design, contrast_design.remove_group_terms(), table, plan


def _make_plan(design: Design, study: StudySettings, file_row_count: int, reading_notes: list[str]) -> StudyPlan:
    class_counts = None
    if design.classes is not None:
        class_counts = dict(zip(design.classes, np.bincount(design.y.astype(int)).tolist(), strict=True))
    return StudyPlan(
        formula=design.formula,
        response=design.response,
        family=design.family,
        is_binomial=design.is_binary,
        success_level=design.success,
        class_counts=class_counts,
        event_count=float(_get_outcomes(design).sum()),
        trial_count=float(design.trials.sum()),
        row_count=len(design.y),
        dropped_row_count=file_row_count - len(design.y),
        terms=list(design.terms),
        group_terms=[format_group_term(term.columns) for term in design.encoder.groups.terms],
        feature_count=len(design.reported_contrasts.names) - int(design.has_intercept),
        family_suggestions=list(suggest_families(design, "--family {}")) if study["family"] == "auto" else [],
        notes=reading_notes + describe_missing_values(design, "--impute") + describe_groups(design),
        comparison_skip_reason=None,
    )


def _get_outcomes(design: Design) -> np.ndarray:
    """Return the event indicators of survival times, and otherwise the response."""
    return design.y if design.event is None else design.event


def _get_strata(design: Design) -> np.ndarray:
    """Return the strata (n_rows,) of random splits: the classes or event indicators, or else one stratum."""
    if design.success is not None or design.classes is not None:
        return _get_outcomes(design).astype(float)
    return np.zeros(len(design.y))


def _find_comparison_skip_reason(design: Design, splits: Splits, study: StudySettings) -> str | None:
    """Return why the methods cannot be compared on this design and these splits, or None if they can."""
    design_error = get_validation_error(design, MAX_DESIGN_CELLS)
    if design_error is not None:
        return design_error
    if not design.has_intercept:
        return "Every method in the comparison fits an intercept, and the formula has none. Remove its 0 or - 1."
    min_training_size = int(((splits.roles == TRAIN) @ design.trials).min())
    if min_training_size < MIN_TRAINING_ROWS:
        return (
            f"A split leaves {min_training_size} observations to train on, and at least {MIN_TRAINING_ROWS} are needed."
        )
    if splits.units is not None and len(np.unique(splits.units[splits.roles[0] == TEST])) < 2:
        return "A standard error needs at least two test rows, groups or moments of time. Hold out more."
    return _describe_fold_shortage(design, splits, study)


def _describe_fold_shortage(design: Design, splits: Splits, study: StudySettings) -> str | None:
    """Describe the first category of rows, such as a class, that a training set cannot spread over all folds."""
    fold_count = study["folds"]
    if splits.groups is None:
        units = np.arange(len(design.y))
        unit_name = "rows"
    else:
        units = splits.groups
        unit_name = "groups" if "group" in study else "blocks of time"

    for qualifier, is_in_category in iterate_row_categories(design):
        min_unit_count = min(len(np.unique(units[is_in_category & (roles == TRAIN)])) for roles in splits.roles)
        if min_unit_count >= fold_count:
            continue
        message = f"A split has {min_unit_count} training {unit_name}{qualifier}, too few for {fold_count} folds."
        if min_unit_count > 1:
            return f"{message} Set `folds` to {min_unit_count}."
        if design.classes:
            return f"{message} Merge or remove it."
        return message
    return None


def _describe_shared_groups(design: Design, splits: Splits) -> list[str]:
    """Return a sentence for each group term of which a split has a group among both its training and its test rows."""
    sentences = []
    for term, codes in zip(design.encoder.groups.terms, design.group_codes.T, strict=True):
        fraction = np.mean([np.isin(codes[roles == TEST], codes[roles == TRAIN]).mean() for roles in splits.roles])
        if fraction > 0:
            sentences.append(
                f"The splits do not keep the groups of {format_group_term(term.columns)} whole: {fraction:.0%} of the "
                "test rows are in a group that has training rows, so the test errors do not describe new groups."
            )
    return sentences


def _build_dataset(design: Design, splits: Splits) -> tuple[Dataset, np.ndarray | None]:
    """Return the comparison's data set and `splits.units` for its rows.

    A binomial row becomes one observation per trial, and those observations stay together in splits and folds.
    """
    X, y, source_rows = design.make_observations()
    groups = splits.groups
    has_several_trials = len(y) > len(design.y)
    if groups is None and has_several_trials:
        groups = np.arange(len(design.y))

    # `observations` has subtracted the offset from the response of an additive family.
    offset = None
    if not get_family(design.family).is_additive and design.offset.any():
        offset = design.offset[source_rows]
    factor_blocks = None
    if design.factor_blocks and design.factor_blocks.products:
        factor_blocks = design.factor_blocks.select_rows(source_rows)

    dataset = Dataset(
        X=X,
        y=y,
        names=design.features,
        roles=splits.roles[:, source_rows],
        family=design.family,
        groups=None if groups is None else groups[source_rows],
        offset=offset,
        imputed=None if design.imputed is None else design.imputed[source_rows, 1:],
        factor_blocks=factor_blocks,
        group_codes=design.make_effect_groups()[source_rows],
    )
    return dataset, None if splits.units is None else splits.units[source_rows]
