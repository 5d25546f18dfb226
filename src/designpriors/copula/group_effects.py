"""The table of a posterior's group effects."""

import numpy as np
lazy import pandas as pd

from designpriors._utils.validation import get_central_levels
from designpriors.errors import InputError
lazy from designpriors.formulas.groups import GroupEncoder
lazy from designpriors.prediction.mixture import MixturePredictor


def tabulate_group_effects(predictor: MixturePredictor, encoder: GroupEncoder | None, level: float) -> pd.DataFrame:
    """Return the `effect`, `low` and `high` of each group that `encoder` labels, indexed by `term` and `group`."""
    if encoder is None or not encoder.terms:
        raise InputError("The fit has no group effects. They require `groups`, or a term such as (1 | site).")
    tables = {}
    for term, draws in zip(encoder.terms, predictor.terms.groups, strict=False):
        low, high = np.quantile(draws.effects, get_central_levels(level), axis=0)
        labels = pd.Index(encoder.list_levels(term), tupleize_cols=False)
        tables[term.name] = pd.DataFrame({"effect": draws.mean_effects, "low": low, "high": high}, index=labels)
    return predictor.response_scale * pd.concat(tables, names=["term", "group"])
