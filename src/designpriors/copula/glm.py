"""A regression under a copula prior, from a formula."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from designpriors._utils.validation import check_choice, check_count
from designpriors.copula.bayesian import has_posterior_estimator, make_posterior_estimator
from designpriors.copula.cross_validated import make_cv_estimator
from designpriors.copula.fitting.base import LinearModel
from designpriors.copula.formula_fit import CopulaFit
from designpriors.copula.sampler.inputs import MAX_BINARY_OBSERVATIONS
from designpriors.errors import InputError
from designpriors.families import get_family
from designpriors.formulas.design import Design, build_design
from designpriors.formulas.design_validation import get_validation_error, iterate_row_categories
from designpriors.formulas.notes import suggest_families
from designpriors.formulas.terms import find_term

# The estimators' settings that `copula_glm` derives, and the argument from which it derives each.
_SOURCE_BY_DERIVED_SETTING = {
    "fit_intercept": "the formula",
    "penalty_factor": "`keep`",
    "random_state": "`seed`",
    "cv": "`folds`",
}


def copula_glm(
    formula: str,
    data: Any,
    family: str = "auto",
    estimate: str = "auto",
    offset: str | None = None,
    seed: int | None = 0,
    *,
    trials: str | None = None,
    success: object = None,
    exclude: Iterable[str] = (),
    keep: Iterable[str] = (),
    impute: bool = False,
    folds: int = 10,
    overdispersion: bool = True,
    **settings: Any,
) -> CopulaFit:
    """Fit a regression under a copula prior, to numbers, classes, counts or survival times.

    Parameters
    ----------
    formula : str
        The model, such as "y ~ x + site". A term such as `(1 | patient)` gives the posterior a random intercept for
        each group.
    data : pandas or Polars DataFrame
        The training rows. Those that lack a value which the formula needs are dropped.
    family : str, default="auto"
        "gaussian", "binomial", "poisson", "multinomial", "cox" or another registered family. "auto" is binomial for two
        values, multinomial for text classes, Cox for `Surv(time, event)`, and Gaussian for other numbers.
    estimate : {"auto", "posterior", "mode"}, default="auto"
        The posterior, or the mode at the cross-validated rate. "auto" is the posterior where it is available: for
        numbers, and for two classes without an offset.
    offset : str, optional
        The name of a column to add to the linear predictor.
    seed : int or None, default=0
        The seed of the draws or of the folds. None takes one from the operating system.
    trials : str, optional
        The name of a column of trial counts. The response then counts the successes.
    success : object, optional
        The level of a binary response or status that counts as the event. 0/1, true/false and yes/no need none.
    exclude : iterable of str, default=()
        Columns that a `.` in the formula leaves out.
    keep : iterable of str, default=()
        Terms that stay outside the prior, and so are not shrunk.
    impute : bool, default=False
        Whether to keep the rows that lack only predictors, and fill in the training means. New rows are filled in too.
    folds : int, default=10
        The number of folds that choose the mode's rate. It is lowered if a class or the events have fewer rows.
    overdispersion : bool, default=True
        Whether the posterior lets the log odds of each row with `trials` deviate from the model, by a learned amount.
        False treats all trials as independent, as suits a table that only counts individual rows.
    **settings
        The estimator's settings, such as `nonlinear=True` for the posterior or `copula="t"` for the mode.

    Returns
    -------
    CopulaFit
        The fit, which prints its summary.

    Raises
    ------
    InputError
        If the formula, the data or a setting is invalid, or if the posterior is requested and not available.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> data = pd.DataFrame({"dose": rng.normal(size=200), "site": rng.choice(list("abc"), 200)})
    >>> data["level"] = 2 * data["dose"] + rng.normal(size=200)
    >>> fit = copula_glm("level ~ .", data)
    >>> fit.summary().query("low > 0").index.tolist()
    ['dose']
    >>> fit.predict({"dose": [1], "site": ["b"]}, interval=0.7).round().to_numpy()
    array([[2., 1., 3.]])
    """
    check_choice("estimate", estimate, ("auto", "posterior", "mode"))
    check_count("folds", folds, 2)
    rng = np.random.default_rng(None if seed is None else check_count("seed", seed, 0))
    design = build_design(
        formula,
        data,
        trials=trials,
        offset=offset,
        success=success,
        exclude=exclude,
        family=family,
        impute=impute,
        exchangeable=settings.get("correlation") is None,  # A given correlation is that of the contrasts.
        allow_groups=True,
    )
    if (message := get_validation_error(design, expands_trials=False)) is not None:
        raise InputError(message)

    estimate = _resolve_estimate(design, estimate)
    if estimate == "mode" and design.encoder.group_names:
        raise InputError(
            f"The mode has no group effects, so it cannot fit (1 | {design.encoder.group_names[0]}). They require the "
            "posterior, which is available for numbers, and for two classes without an offset."
        )
    kept_terms = [keep] if isinstance(keep, str) else list(keep)
    estimator = _configure_estimator(design, estimate, kept_terms, settings)
    if estimate == "posterior":
        _fit_posterior(estimator, design, rng, overdispersion)
    else:
        _fit_mode(estimator, design, rng, folds)
    suggestions = tuple(suggest_families(design, 'family="{}"')) if family == "auto" else ()
    return CopulaFit(design, estimator, suggestions)


def _resolve_estimate(design: Design, estimate: str) -> str:
    """Return "posterior" or "mode" for the argument `estimate`. Raise InputError if the posterior cannot be sampled."""
    if estimate == "mode":
        return "mode"
    # The sampler takes no offset. An additive one is subtracted from the response instead.
    has_unsupported_offset = design.is_binary and design.encoder.offset is not None
    if has_unsupported_offset or not has_posterior_estimator(design.family):
        if estimate == "auto":
            return "mode"
        qualifier = " with an offset" if has_unsupported_offset else ""
        raise InputError(
            f'There is no copula posterior for a {design.family} response{qualifier}. Use estimate="mode".'
        )
    return "posterior"


def _make_estimator(family: str, estimate: str) -> LinearModel:
    return make_posterior_estimator(family) if estimate == "posterior" else make_cv_estimator(family)


def _configure_estimator(
    design: Design, estimate: str, kept_terms: list[str], settings: Mapping[str, Any]
) -> LinearModel:
    """Return an unfitted estimator with the user's `settings`, the formula's intercept and unpenalised `kept_terms`."""
    for name in settings:
        _check_setting_name(name, design.family, estimate)
    estimator = _make_estimator(design.family, estimate)
    if kept_terms:
        penalty_factors = np.ones(len(design.names))
        for term in kept_terms:
            penalty_factors[design.terms[find_term(term, design.terms, "`keep`")]] = 0
        estimator.set_params(penalty_factor=penalty_factors[1:] if design.has_intercept else penalty_factors)
    if get_family(design.family).has_intercept:
        estimator.set_params(fit_intercept=design.has_intercept)
    return estimator.set_params(**settings)


def _check_setting_name(name: str, family: str, estimate: str) -> None:
    """Raise InputError unless the user may pass the setting `name` to the estimator of `family` and `estimate`."""
    if name in _SOURCE_BY_DERIVED_SETTING:
        raise InputError(f"copula_glm does not accept `{name}`, because {_SOURCE_BY_DERIVED_SETTING[name]} sets it.")
    valid_names = _list_setting_names(family, estimate)
    if name in valid_names:
        return
    other_estimate = "mode" if estimate == "posterior" else "posterior"
    if name in _list_setting_names(family, other_estimate):
        remedy = f'It requires estimate="{other_estimate}".'
    else:
        remedy = f"Its settings are {', '.join(valid_names)}."
    raise InputError(f"`{name}` is not a setting of the {estimate}. {remedy}")


def _list_setting_names(family: str, estimate: str) -> list[str]:
    """Return the settings that the user may pass. There are none if the family has no such estimator."""
    if estimate == "posterior" and not has_posterior_estimator(family):
        return []
    return [name for name in _make_estimator(family, estimate).get_params() if name not in _SOURCE_BY_DERIVED_SETTING]


def _fit_posterior(estimator: LinearModel, design: Design, rng: np.random.Generator, overdispersion: bool) -> None:
    X, y, design_rows, weights = design.make_weighted_observations()
    group_codes = design.make_effect_groups(overdispersion)
    groups = group_codes[design_rows] if group_codes.size else None
    is_expanded = design.is_binary and groups is None and not estimator.get_params()["nonlinear"]
    if is_expanded and design.trials.sum() > MAX_BINARY_OBSERVATIONS:
        raise InputError(
            f"There are {design.trials.sum():,.0f} trials, and without overdispersion the posterior's limit is "
            f'{MAX_BINARY_OBSERVATIONS:,}. Use estimate="mode", or jeffreys_glm.'
        )
    estimator.set_params(random_state=int(rng.integers(2**31)))
    estimator.fit(pd.DataFrame(X, columns=design.features, copy=False), y, weights, groups=groups)


def _fit_mode(estimator: LinearModel, design: Design, rng: np.random.Generator, fold_count: int) -> None:
    """Fit a cross-validated estimator to the design's rows, in random order.

    They are shuffled because files are often sorted, and the folds are runs of consecutive rows. A row with several
    trials gives one observation for its successes and one for its failures, and the two stay in the same fold.
    """
    X, y, design_rows, weights = design.make_weighted_observations()
    shuffled_rows = rng.permutation(len(design.y))[design_rows]
    order = np.argsort(shuffled_rows, kind="stable")
    # An additive offset has been subtracted from y already.
    needs_offset = design.encoder.offset is not None and not get_family(design.family).is_additive
    estimator.set_params(cv=_limit_fold_count(design, fold_count))
    estimator.fit(
        pd.DataFrame(X[order], columns=design.features, copy=False),
        y[order],
        sample_weight=None if weights is None else weights[order],
        groups=None if weights is None else shuffled_rows[order],
        offset=design.offset[design_rows[order]] if needs_offset else None,
    )


def _limit_fold_count(design: Design, fold_count: int) -> int:
    """Lower `fold_count` to the size of the smallest category of rows that every training fold needs."""
    for qualifier, is_in_category in iterate_row_categories(design):
        row_count = int(np.count_nonzero(is_in_category))
        if row_count < 2:
            remedy = " Merge or remove that class." if design.classes else ""
            raise InputError(f"Cross-validation needs two rows{qualifier}, and the data has {row_count}.{remedy}")
        fold_count = min(fold_count, row_count)
    return fold_count
