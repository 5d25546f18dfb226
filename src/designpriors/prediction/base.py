"""The interface through which estimators, formula fits and loaded models predict."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from designpriors.likelihoods.baseline import Baseline

type PredictorRecord = Mapping[str, Any]
"""JSON values and arrays, under the keys that docs/models.md lists."""


class Predictor(ABC):
    """The part of a fit that predicts the rows of a design matrix.

    Subclasses hold C-contiguous arrays, as a loaded model does, because a product's rounding depends on the layout.

    Attributes
    ----------
    kind : str
        The name of the subclass in a saved model.
    estimate_name : str
        The name of the point prediction's column.
    link : str
        The name of the link function.
    classes : list of str or None
        The classes, if each has its own linear predictor.
    baseline : Baseline or None
        The baseline hazard of a survival model.
    """

    kind: ClassVar[str]
    estimate_name: ClassVar[str] = "mean"
    link: str
    classes: list[str] | None = None
    baseline: Baseline | None = None

    @property
    def has_intervals(self) -> bool:
        """Whether `predict` accepts a `level`."""
        return True

    @abstractmethod
    def predict(
        self, X: np.ndarray, offset: np.ndarray, level: float | None = None, group_codes: np.ndarray | None = None
    ) -> np.ndarray:
        """Predict on the scale of the response.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_columns)
            The design matrix, with its intercept column if the fit has one.
        offset : ndarray of shape (n_rows,)
            Added to the linear predictor.
        level : float, optional
            The probability of a central interval.
        group_codes : ndarray of shape (n_rows, n_group_terms), optional
            Each row's group in each group term, or -1 for a new group. By default, every row is in a new group. A
            predictor without group effects ignores it.

        Returns
        -------
        ndarray of shape (n_rows, 1), (n_rows, 3) or (n_rows, n_classes)
            The point prediction, followed by the lower and upper limits if `level` is given. With `classes`, the
            probability of each.
        """

    @abstractmethod
    def to_record(self) -> PredictorRecord:
        """Return the predictor in the saved-model format."""

    @classmethod
    @abstractmethod
    def from_record(cls, record: PredictorRecord) -> Self:
        """Invert `to_record`."""
