"""The sentences about its design that the printout or report of any fit includes."""

from collections.abc import Iterator

import numpy as np

from designpriors.families import ResponseType, get_default_family, get_family
from designpriors.families.poisson import Poisson
from designpriors.formulas.design import Design
from designpriors.formulas.group_syntax import format_group_term

# Imputation is suggested if over this percentage of the rows was dropped.
_MAX_DROPPED_PERCENTAGE = 10
# An integer response with at most this many values may be class codes.
_MAX_CLASS_CODE_COUNT = 10
# Counts come near zero, or else have about the variance-to-mean ratio of a Poisson distribution.
_MAX_SMALLEST_COUNT = 20
_MAX_COUNT_DISPERSION = 2


def describe_design(design: Design) -> list[str]:
    """Return sentences that say which outcome is modelled, and that count the dropped rows, imputed rows and groups."""
    notes = []
    if design.success is not None and design.is_binary:
        notes.append(f"Success is {design.response} = {design.success}.")
    elif design.event is not None:
        event_label = "" if design.success in ("True", "1") else f", marked {design.success},"
        censored_count = (~design.event).sum()
        notes.append(f"There are {design.event.sum():,} events{event_label} and {censored_count:,} censored times.")
    if design.dropped_row_count:
        total_row_count = design.dropped_row_count + len(design.y)
        reason = "missing values or no trials" if design.is_binary else "missing values"
        notes.append(f"Dropped {design.dropped_row_count} of {total_row_count} rows for {reason}.")
    return notes + describe_missing_values(design) + describe_groups(design)


def describe_groups(design: Design) -> list[str]:
    """Return a sentence for each group term, with its number of groups and the range of their sizes."""
    notes = []
    for index, term in enumerate(design.encoder.groups.terms):
        row_counts = np.bincount(design.group_codes[:, index])
        if row_counts.max() == 1:
            sizes = "1 row each, so its effects only add variance to each row"
        elif row_counts.min() == row_counts.max():
            sizes = f"{row_counts.max():,} rows each"
        else:
            sizes = f"{row_counts.min():,} to {row_counts.max():,} rows"
        notes.append(f"{format_group_term(term.columns)} has {term.group_count:,} groups of {sizes}.")
    return notes


def describe_missing_values(design: Design, option: str = "impute=True") -> list[str]:
    """Return a sentence on the imputed rows, or one that suggests imputation if many rows were dropped, or none.

    `option` is how the reader's interface spells the setting.
    """
    if design.imputed is not None:
        imputed_row_count = int(design.imputed.any(axis=1).sum())
        return [
            f"Missing predictors were filled in with the training rows' means, in {imputed_row_count:,} of "
            f"{len(design.y):,} rows. Intervals do not allow for that."
        ]
    total_row_count = design.dropped_row_count + len(design.y)
    if design.imputable_row_count and 100 * design.dropped_row_count > _MAX_DROPPED_PERCENTAGE * total_row_count:
        return [
            f"{design.imputable_row_count:,} of the dropped rows lack only predictors. To keep them, give {option}."
        ]
    return []


def suggest_families(design: Design, option: str) -> Iterator[str]:
    """Yield a note if a response that is fitted by least squares holds integers that may be counts or class codes.

    The values cannot determine which they are, so the family is never changed. `option` is how the reader's interface
    spells the setting, with {} for the family's name.
    """
    if not get_family(design.family).is_additive or (design.y % 1).any():
        return
    values = np.unique(design.y)
    if len(values) < 2:
        return
    multiclass_option = option.format(get_default_family(ResponseType.MULTICLASS).name)
    count_option = option.format(Poisson.name)
    current_fit = "It is fitted as given, by least squares."
    is_non_negative = values[0] >= 0
    if len(values) <= _MAX_CLASS_CODE_COUNT:
        value_list = ", ".join(f"{value:.0f}" for value in values)
        note = (
            f"{design.response} holds only {len(values)} whole values ({value_list}). {current_fit} "
            f"If they name classes, give {multiclass_option}."
        )
        if is_non_negative:
            note += f" If they are counts, give {count_option}."
        yield note
    elif is_non_negative and _resembles_counts(design):
        yield (
            f"{design.response} looks like counts: whole numbers from {values[0]:,.0f} to {values[-1]:,.0f}. "
            f"{current_fit} To fit it as counts, give {count_option}."
        )


def _resembles_counts(design: Design) -> bool:
    """Return whether a response of non-negative integers has the range, the variance or the offset of counts."""
    return bool(
        design.y.min() <= _MAX_SMALLEST_COUNT
        or design.y.var() <= _MAX_COUNT_DISPERSION * design.y.mean()
        or design.offset.any()
    )
