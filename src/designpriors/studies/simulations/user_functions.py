"""Import a study's generator and metrics, and check their signatures before any job starts."""

import inspect
import sys
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from designpriors.errors import InputError
from designpriors.studies.comparison.fit_records import summarize_exception
from designpriors.studies.simulations.settings import Simulation, list_grid_points


def import_function(qualified_name: str) -> Callable[..., Any]:
    """Import a function, from the working directory if it is not installed, or raise InputError."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        function = resolve_name(qualified_name)
    except (Exception, SystemExit) as error:
        raise InputError(f"{qualified_name} cannot be imported. {summarize_exception(error)}") from None
    if not callable(function):
        raise InputError(f"{qualified_name} is a {type(function).__name__}, and not a function.")
    return function


def check_signatures(study_name: str, study: Simulation) -> None:
    """Raise InputError unless the study's generator and metrics accept the arguments that they will be given."""
    try:
        _check_generator_signature(study)
        for metric in study["metrics"].values():
            _bind_arguments(metric["function"], "fit", "data")
    except InputError as error:
        raise InputError(f"simulations.{study_name}: {error}") from None


def _check_generator_signature(study: Simulation) -> None:
    name = study["generator"]
    parameters = inspect.signature(import_function(name)).parameters
    keywords = ["n_samples", "random_state", *list_grid_points(study)[0].arguments]
    if "family" in parameters:
        keywords.append("family")
    accepts_any_keyword = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for keyword in keywords:
        if keyword not in parameters and not accepts_any_keyword:
            close_matches = get_close_matches(keyword, [*parameters, "train_rows", "test_rows"], n=1)
            hint = f"Did you mean {close_matches[0]}?" if close_matches else f"It has {', '.join(parameters)}."
            raise InputError(f"The generator {name} has no parameter {keyword}. {hint}")
    _bind_arguments(name, **dict.fromkeys(keywords))


def _bind_arguments(qualified_name: str, /, *arguments: str, **keywords: None) -> None:
    try:
        inspect.signature(import_function(qualified_name)).bind(*arguments, **keywords)
    except TypeError as error:
        call = f"{qualified_name}({', '.join([*arguments, *(f'{keyword}=…' for keyword in keywords)])})"
        raise InputError(f"The call {call} would fail: {error}.") from None
