"""The interface of a response family: everything that depends on the type of the response.

A response has two representations. The *observed* one is what estimators take and `compare` scores: numbers, class
labels, or a structured array of (event, time). The *encoded* one is the array of floats that the likelihood takes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from designpriors._utils.folds import Folds, make_contiguous_folds
from designpriors._utils.validation import check_array
from designpriors.errors import InputError
from designpriors.families.links import apply_inverse_link, apply_link
lazy from designpriors.likelihoods.base import Likelihood

type Metrics = dict[str, float]


class ResponseType(Enum):
    """The form in which a table holds a response. Several families can share one."""

    NUMERIC = auto()
    BINARY = auto()
    MULTICLASS = auto()
    SURVIVAL = auto()


@dataclass(frozen=True, kw_only=True)
class FamilyLabels:
    """The phrases with which tables, reports and messages describe a family.

    Attributes
    ----------
    heading : str
        One word for a table's heading, such as "Count".
    response : str
        The kind of response, such as "counts".
    loss : str
        The name of the held-out loss.
    prediction : str
        What a fit predicts. `{response}` and `{event}` stand for the response's name and the modelled event.
    coefficient_scale : str
        Completes "The coefficients are …". `{response}` stands for the response's name.
    ratio : str or None
        The name of an exponentiated coefficient, if that has a meaning.
    null_model : str
        What the model without predictors estimates.
    null_model_description : str
        Completes "The model without predictors …".
    """

    heading: str
    response: str
    loss: str
    prediction: str = "the mean of {response}"
    coefficient_scale: str
    ratio: str | None = None
    null_model: str = "the training mean"
    null_model_description: str = "predicts the mean of the training rows."


class Family(ABC):
    """A type of response with its link, likelihood, null model and metrics.

    Attributes
    ----------
    name : str
        The value of `family` in arguments, config files and saved models.
    response_type : ResponseType
        The form of the response.
    link : str
        A name that `apply_inverse_link` accepts.
    labels : FamilyLabels
        The display names.
    dispersion_parameter : str or None
        The estimator setting that holds the dispersion, if the likelihood has one.
    has_intercept : bool
        Whether the likelihood identifies an intercept.
    headline_metric : str or None
        The metric with which a report leads, if it is not the loss.
    explained_metric : str or None
        The name of the fraction of the null model's loss that a fit removes, if that has a meaning.
    latent_noise_variance : float
        The variance of the response's noise on the scale of the linear predictor, which defines the signal-to-noise
        ratio of simulated data.
    """

    name: ClassVar[str]
    response_type: ClassVar[ResponseType]
    link: ClassVar[str]
    labels: ClassVar[FamilyLabels]
    dispersion_parameter: ClassVar[str | None] = None
    has_intercept: ClassVar[bool] = True
    headline_metric: ClassVar[str | None] = None
    explained_metric: ClassVar[str | None] = "explained"
    latent_noise_variance: ClassVar[float] = 1.0

    @property
    @abstractmethod
    def likelihood(self) -> Likelihood:
        """The loss that the solver minimises. Its module may import numba, so import that lazily."""

    @property
    def is_classification(self) -> bool:
        """Whether the response is a class label, so that predictions are probabilities."""
        return self.response_type in (ResponseType.BINARY, ResponseType.MULTICLASS)

    @property
    def is_survival(self) -> bool:
        """Whether the response is a right-censored time."""
        return self.response_type is ResponseType.SURVIVAL

    @property
    def is_additive(self) -> bool:
        """Whether the response is the linear predictor plus noise, so that an offset can be subtracted from it."""
        return self.response_type is ResponseType.NUMERIC and self.link == "identity"

    @property
    def has_positive_mean(self) -> bool:
        """Whether the mean is the exponential of the linear predictor, so that the response cannot be negative."""
        return self.link == "log"

    @property
    def has_log_offset(self) -> bool:
        """Whether an offset is the logarithm of an exposure or of a relative hazard."""
        return self.has_positive_mean or self.is_survival

    @abstractmethod
    def encode_response(self, y: ArrayLike) -> np.ndarray:
        """Validate an observed response and encode it.

        Parameters
        ----------
        y : array-like
            The response of each row.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_response_columns)
            The encoded response.
        """

    def check_support(self, y: np.ndarray, describe_row: Callable[[int], str]) -> None:  # noqa: B027
        """Raise InputError if a finite value of a numeric response is outside the family's support.

        Parameters
        ----------
        y : ndarray of shape (n_rows,)
            The response.
        describe_row : callable
            Maps the index of a row to a clause that names the row and its value.
        """

    def describe_degenerate_response(self, y: np.ndarray) -> str | None:
        """Say what the encoded response `y` holds if the likelihood has no maximum on it, and otherwise return None."""
        return None

    def find_informative_rows(self, y: np.ndarray) -> tuple[str, np.ndarray]:
        """Return a qualifier of "rows", and the mask (n_rows,) of the rows that every training fold must draw on."""
        return "", np.ones(len(y), bool)

    def get_strata(self, y: np.ndarray) -> np.ndarray:
        """Return the integers (n_rows,) that splits and folds balance, from an observed or encoded response."""
        return np.zeros(len(y), int)

    def get_fold_sort_keys(self, y: np.ndarray) -> Sequence[np.ndarray]:
        """Return further keys that folds should balance, from an encoded response. The last has priority."""
        return ()

    def make_folds(
        self,
        strata: np.ndarray,
        fold_count: int,
        group_indices: np.ndarray | None = None,
        sort_keys: Sequence[np.ndarray] = (),
    ) -> Folds:
        """Divide the rows into unshuffled cross-validation folds.

        Parameters
        ----------
        strata : ndarray of shape (n_rows,)
            The result of `get_strata`.
        fold_count : int
            The number of folds.
        group_indices : ndarray of shape (n_rows,), optional
            Consecutive integers from 0. Rows of one group share a fold.
        sort_keys : sequence of ndarray of shape (n_rows,)
            The result of `get_fold_sort_keys`, if the rows may be sorted.

        Returns
        -------
        list of (ndarray, ndarray)
            The indices of each fold's training rows and held-out rows.
        """
        return make_contiguous_folds(len(strata), fold_count, group_indices)

    def apply_inverse_link(self, eta: np.ndarray) -> np.ndarray:
        """Map linear predictors to the scale of the predictions."""
        return apply_inverse_link(self.link, eta)

    def draw_response(self, eta: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draw an observed response (n_rows,) at the linear predictors `eta`, if they determine its distribution."""
        raise InputError(f"family={self.name!r} does not define draw_response, so it cannot be simulated.")

    def describe_invalid_predictions(self, predictions: np.ndarray) -> str | None:
        """Say why the loss is undefined at these finite predictions, or return None if it is defined."""
        return None

    @abstractmethod
    def predict_null_model(
        self, y: np.ndarray, classes: np.ndarray, offset: np.ndarray, new_offset: np.ndarray
    ) -> np.ndarray:
        """Fit the model without predictors, and predict new rows.

        Parameters
        ----------
        y : ndarray of shape (n_rows,)
            The observed response of the training rows.
        classes : ndarray of shape (n_classes,)
            The sorted class labels. Only a classification family reads them.
        offset : ndarray of shape (n_rows,)
            The offsets of the training rows.
        new_offset : ndarray of shape (n_new_rows,)
            The offsets of the new rows.

        Returns
        -------
        ndarray of shape (n_new_rows,) or (n_new_rows, n_classes)
            Means, log relative hazards, or class probabilities.
        """

    @abstractmethod
    def compute_losses(self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray) -> np.ndarray:
        """Compute the held-out loss of each row.

        Parameters
        ----------
        y : ndarray of shape (n_rows,)
            The observed response.
        predictions : ndarray of shape (n_rows,) or (n_rows, n_classes)
            Means, log relative hazards, or class probabilities.
        classes : ndarray of shape (n_classes,)
            The sorted class labels. Only a classification family reads them.

        Returns
        -------
        ndarray of shape (n_rows,)
            The losses.
        """

    def compute_metrics(
        self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray, y_train: np.ndarray
    ) -> Metrics:
        """Score held-out predictions.

        Parameters
        ----------
        y, predictions, classes : ndarray
            As in `compute_losses`.
        y_train : ndarray of shape (n_training_rows,)
            The observed response of the training rows.

        Returns
        -------
        dict of str to float
            The mean `loss`, the `clipped_loss` after clipping predicted means to the range of `y_train`, and the
            family's own metrics.
        """
        loss = self.compute_losses(y, predictions, classes).mean()
        return {"loss": loss, "clipped_loss": loss}

    def derive_metrics(self, mean_losses: np.ndarray, null_loss: float) -> dict[str, np.ndarray]:
        """Return the metrics that are functions of each method's mean loss (n_methods,) and of the null model's."""
        if self.explained_metric is None:
            return {}
        with np.errstate(divide="ignore", invalid="ignore"):
            return {self.explained_metric: 1 - mean_losses / null_loss}

    def compute_loss_resolution(self, y: np.ndarray) -> float:
        """Return the difference in mean loss that rounding alone can cause between equal fits to the response `y`."""
        return 1e-10


class NumericFamily(Family):
    """A family whose response is one number per row, and whose predictions are means.

    A subclass sets `name`, `link`, `labels` and `likelihood`. It overrides `check_support` unless any number is valid.
    """

    response_type = ResponseType.NUMERIC

    def encode_response(self, y: ArrayLike) -> np.ndarray:
        values = check_array("y", y, 1)
        self.check_support(values, lambda row: f"y holds {values[row]:g} at row {row} (counting from 0)")
        return values

    def predict_null_model(
        self, y: np.ndarray, classes: np.ndarray, offset: np.ndarray, new_offset: np.ndarray
    ) -> np.ndarray:
        null_fit = self.likelihood.fit_null(y, np.ones(len(y)), offset[None], True)
        return self.apply_inverse_link(null_fit.intercepts[0] + new_offset)

    def compute_losses(self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray) -> np.ndarray:
        eta = apply_link(self.link, predictions)
        return self.likelihood.compute_row_losses(eta[None, None], y)[0]

    def compute_metrics(
        self, y: np.ndarray, predictions: np.ndarray, classes: np.ndarray, y_train: np.ndarray
    ) -> Metrics:
        clipped_predictions = np.clip(predictions, y_train.min(), y_train.max())
        return {
            "loss": self.compute_losses(y, predictions, classes).mean(),
            "clipped_loss": self.compute_losses(y, clipped_predictions, classes).mean(),
            "mae": np.abs(y - predictions).mean(),
        }

    def describe_invalid_predictions(self, predictions: np.ndarray) -> str | None:
        if self.has_positive_mean and predictions.min() < 0:
            return f"it predicts negative {self.labels.response}, which have no {self.labels.loss}"
        return None

    def compute_score(self, y: ArrayLike, predictions: np.ndarray, sample_weight: ArrayLike | None) -> float:
        """Return an estimator's `score`: the fraction of the loss about the mean of `y` that `predictions` remove."""
        values = self.encode_response(y)
        if len(values) != len(predictions):
            raise InputError(f"X has {len(predictions)} rows, but y has {len(values)} values.")
        weights = None if sample_weight is None else np.asarray(sample_weight)
        null_predictions = np.full(len(values), np.average(values, weights=weights))
        loss, null_loss = (
            np.average(self.compute_losses(values, means, np.empty(0)), weights=weights)
            for means in (predictions, null_predictions)
        )
        return float(1 - loss / null_loss)
