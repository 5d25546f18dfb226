"""The entries of the config's `methods` list: copula priors at their mode, and scikit-learn estimators.

The Snakefile imports this module, so it must not import a numerical package.
"""

import hashlib
import re
from typing import Any, Literal, TypedDict

from designpriors.errors import InputError
lazy from designpriors.families import Family


class Method(TypedDict, total=False):
    """One method of a comparison, as workflow/schemas/methods.schema.yaml defines it.

    A method has a `label`, and either a `copula` or an `estimator`. A mapping without a label, such as `LASSO`, is a
    pattern for `find_prior_label`.

    Attributes
    ----------
    label : str
        The method's name in tables.
    exclude_from : list of {"papers", "realdata"}
        The targets that do not take the method from the config's `methods`.
    copula, marginal, df, l1_ratio, shrinkage, noise_variance
        The settings of a copula prior, as in `CopulaRegressorCV`.
    estimator : str, dict of str to str, or estimator
        The qualified name of a class, one such name per family, or (from `compare`) an unfitted estimator.
    params : dict
        The keyword arguments of the class.
    grid : dict of str to list
        The candidate values of each keyword argument to tune.
    standardize : bool
        Whether to scale the features to mean 0 and SD 1 on the rows of each fit.
    full_rank : bool
        Whether to skip the method if the training rows give a rank-deficient design.
    """

    label: str
    exclude_from: list[str]
    copula: str
    marginal: str
    df: float
    l1_ratio: float | list[float]
    shrinkage: float | str
    noise_variance: float | str
    estimator: Any
    params: dict[str, Any]
    grid: dict[str, list[Any]]
    standardize: bool
    full_rank: bool


LASSO: Method = {"copula": "independent", "marginal": "laplace"}
ELASTIC_NET: Method = {"copula": "independent", "marginal": "elastic_net"}
RIDGE: Method = {"copula": "independent", "marginal": "normal"}

# These are qualified names and not imports, so that the source hash of other methods does not cover the solver.
PRIOR_ESTIMATOR_FACTORY = "designpriors.copula.cross_validated.make_cv_estimator"
PRIOR_PATH_FUNCTION = "designpriors.copula_path"

_PRIOR_DEFAULTS: Method = {"marginal": "laplace", "df": 10, "shrinkage": "auto", "noise_variance": "auto"}
_MAX_STEM_PREFIX_LENGTH = 30
_STEM_DIGEST_LENGTH = 6


def select_priors(methods: list[Method]) -> list[Method]:
    """Return the methods that are a copula prior at its mode, and so have a rate and a path."""
    return [method for method in methods if "copula" in method]


def select_scale_invariant_methods(methods: list[Method]) -> list[Method]:
    """Exclude the methods with a fixed `noise_variance`, which suits only one scale of the response."""
    return [method for method in methods if method.get("noise_variance", "auto") == "auto"]


def is_excluded_from(method: Method, target: Literal["papers", "realdata"]) -> bool:
    """Return whether the method's `exclude_from` names `target`."""
    return target in method.get("exclude_from", ())


def select_paper_methods(methods: list[Method]) -> list[Method]:
    """Return the methods of the papers' studies."""
    return [method for method in methods if not is_excluded_from(method, "papers")]


def select_methods_by_label(methods: list[Method], labels: list[str] | None) -> list[Method]:
    """Return the `methods` that a study names, or by default those that suit any scale of the response."""
    if labels is None:
        return select_scale_invariant_methods(methods) or methods
    methods_by_label = {method["label"]: method for method in methods}
    for label in labels:
        if label not in methods_by_label:
            raise InputError(f"`methods` names {label!r}, but the config's methods are {', '.join(methods_by_label)}.")
    return [methods_by_label[label] for label in labels]


def apply_prior_defaults(prior: Method) -> Method:
    """Return a copy of `prior` with the default value of each setting that it omits."""
    return {**_PRIOR_DEFAULTS, **prior}


def get_prior_arguments(method: Method, family: Family | None = None) -> dict[str, Any]:
    """Return the keyword arguments of a prior's estimator, without `noise_variance` if `family` does not take it."""
    excluded_keys = {"label", "exclude_from"}
    if family is not None and family.dispersion_parameter != "noise_variance":
        excluded_keys.add("noise_variance")
    return {key: value for key, value in method.items() if key not in excluded_keys}


def get_estimator_specification(method: Method) -> Any:
    """Return the method's `estimator` entry, or for a prior the name of the function that creates its estimator."""
    return method.get("estimator", PRIOR_ESTIMATOR_FACTORY)


def is_built_in(method: Method) -> bool:
    """Return whether the config names only this package's estimators for `method`."""
    specification = get_estimator_specification(method)
    names = specification.values() if isinstance(specification, dict) else [specification]
    return all(isinstance(name, str) and name.startswith("designpriors.") for name in names)


def find_prior_label(methods: list[Method], settings: Method) -> str | None:
    """Return the label of the first prior that has all of `settings`, such as `LASSO`, or None if there is none.

    Users can change the labels, so code must identify a prior by its settings.
    """
    for prior in select_priors(methods):
        prior_settings = apply_prior_defaults(prior)
        if all(prior_settings.get(key) == value for key, value in settings.items()):
            return prior["label"]
    return None


def make_file_stem(method: Method) -> str:
    """Return a file name without a suffix that is valid on every file system, and unique to the method's label."""
    label = method["label"]
    prefix = "".join(f"{word}_" for word in re.findall(r"[a-z0-9]+", label.lower()))
    digest = hashlib.sha256(label.encode()).hexdigest()
    return prefix[:_MAX_STEM_PREFIX_LENGTH] + digest[:_STEM_DIGEST_LENGTH]
