"""Call a study's generator, and validate what it returns."""

import inspect
import traceback
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from designpriors._utils.validation import check_array, encode_classes
from designpriors.datasets.simulated_data import SimulatedData
from designpriors.errors import InputError
from designpriors.families import Family, ResponseType, get_family
from designpriors.likelihoods.censoring import EVENT, TIME, make_survival_array
from designpriors.studies.comparison.fit_records import summarize_exception
from designpriors.studies.seeds import derive_seed
from designpriors.studies.simulations.jobs import StudyProtocol
from designpriors.studies.simulations.settings import GridPoint, get_catalogue_name
from designpriors.studies.simulations.user_functions import import_function

# A mean of y − X·coef within this many standard errors of 0 is taken for noise, and not for an intercept.
_MAX_NOISE_Z_SCORE = 5


class DatasetGenerator:
    """Generates the data sets of a study. `designs` has the features of the catalogue's data sets, by name."""

    def __init__(self, study_name: str, protocol: StudyProtocol, designs: Mapping[str, np.ndarray]) -> None:
        self._study_name = study_name
        self._protocol = protocol
        self._designs = designs
        self._family = get_family(protocol.family)
        self._function = import_function(protocol.generator)
        takes_family = "family" in inspect.signature(self._function).parameters
        self._family_argument = {"family": protocol.family} if takes_family else {}

    def generate(self, point: GridPoint, replicate: int) -> SimulatedData:
        """Return the training rows and then the test rows of one replicate, or raise InputError."""
        row_count = point.train_rows + point.test_rows
        seed = derive_seed(self._protocol.seed, "simulation", point.seed_label, replicate)
        # The arguments are copied, so that a generator that modifies them cannot affect other replicates.
        arguments = {
            key: deepcopy(self._designs[name] if (name := get_catalogue_name(value)) else value)
            for key, value in point.arguments.items()
        }

        def make_error(outcome: str, reason: str) -> InputError:
            return InputError(
                f"simulations.{self._study_name}: The generator {self._protocol.generator} {outcome} at "
                f"{point.description}, in replicate {replicate} (random_state={seed}). {reason}"
            )

        try:
            result = self._function(n_samples=row_count, random_state=seed, **self._family_argument, **arguments)
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            raise make_error("failed", summarize_exception(error)) from None
        try:
            return validate_generated_data(result, row_count, self._family)
        except (TypeError, ValueError) as error:
            raise make_error("returned invalid data", str(error)) from None


def validate_generated_data(result: Any, row_count: int, family: Family) -> SimulatedData:
    """Return a generator's `result` as arrays, or raise ValueError or TypeError."""
    is_tuple_form = type(result) in (tuple, list) and len(result) in (2, 3)
    if not (is_tuple_form or isinstance(result, SimulatedData)):
        length = f" of {len(result)} items" if isinstance(result, tuple | list) else ""
        raise InputError(f"Expected (X, y), (X, y, coef) or a SimulatedData; got a {type(result).__name__}{length}.")
    data = SimulatedData(*result)
    X = check_array("X", data.X, 2)
    y = _convert_response(data.y, family)
    for name, values in {"X": X, "y": y}.items():
        if len(values) != row_count:
            raise InputError(f"{name} has {len(values)} rows, but n_samples is {row_count}.")

    # A class can be absent from a small sample, so the truth may have more classes than y.
    has_class_axis = family.response_type is ResponseType.MULTICLASS
    coef = None
    if data.coef is not None:
        coef = check_array(
            "coef", data.coef if has_class_axis else np.atleast_1d(np.squeeze(data.coef)), 1 + has_class_axis
        )
        if coef.shape[-1] != X.shape[1]:
            raise InputError(f"coef has the shape {coef.shape}, but X has {X.shape[1]} columns.")
    mean = None if data.mean is None else check_array("mean", data.mean, 1 + has_class_axis)
    if mean is not None and len(mean) != row_count:
        raise InputError(f"mean has {len(mean)} rows, but n_samples is {row_count}.")
    if is_tuple_form and coef is not None and family.is_additive:
        mean = _infer_linear_mean(X, y, coef)
    groups = None if data.groups is None else np.asarray(data.groups)
    if groups is not None and (groups.shape != (row_count,) or (groups != groups).any()):
        raise InputError(f"groups must have a label for each of the {row_count} rows, with none missing.")
    return SimulatedData(X, y, coef=coef, mean=mean, groups=groups)


def _convert_response(y: Any, family: Family) -> np.ndarray:
    """Return the observed response (n_rows,) in the form that estimators take."""
    if family.is_survival:
        encoded = family.encode_response(y)
        return make_survival_array(encoded[:, EVENT] == 1, encoded[:, TIME])
    values = np.asarray(y)
    if values.ndim != 1:
        raise InputError(f"y must have one value per row; got the shape {values.shape}.")
    if not family.is_classification:
        return family.encode_response(values)
    if values.dtype.kind == "f":
        check_array("y", values, 1)
    # One class alone can occur by chance. It makes the fits fail, which the study counts.
    if (values != values[:1]).any():
        classes, _ = encode_classes(values)
        if len(classes) > 2 and family.response_type is ResponseType.BINARY:
            raise InputError(f"y has {len(classes)} classes, but the study's family is {family.name}.")
    return values


def _infer_linear_mean(X: np.ndarray, y: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """Return X·coef, plus an estimate of the intercept if the data show that there is one."""
    signal = X @ coef
    residuals = y - signal
    has_intercept = abs(residuals.mean()) > _MAX_NOISE_Z_SCORE * residuals.std() / np.sqrt(len(y))
    return signal + residuals.mean() if has_intercept else signal


def select_test_rows(data: SimulatedData, train_rows: int) -> SimulatedData:
    """Return `data` without its first `train_rows` rows."""
    row_fields = {name: getattr(data, name) for name in ("X", "y", "mean", "groups")}
    return data._replace(**{name: values[train_rows:] for name, values in row_fields.items() if values is not None})
