"""Predictions from one set of coefficients, such as a posterior mode."""

from typing import Any, Self

import numpy as np
from scipy import special

from designpriors.families.links import apply_inverse_link
from designpriors.likelihoods.baseline import Baseline
from designpriors.prediction.base import Predictor, PredictorRecord


class CoefficientPredictor(Predictor):
    """Plug-in predictions, with Wald intervals if the coefficients have a covariance.

    Parameters
    ----------
    link : str
        The name of the link function.
    coefficients : ndarray of shape (n_linear_predictors, n_columns)
        The coefficients of the design's columns.
    covariance_root : ndarray of shape (n_columns, n_columns), optional
        A matrix R such that RᵀR is the covariance of the coefficients.
    classes : list of str, optional
        The class of each linear predictor.
    baseline : Baseline, optional
        The baseline hazard of a survival model.
    """

    kind = "coefficients"
    estimate_name = "mode"

    def __init__(
        self,
        link: str,
        coefficients: np.ndarray,
        *,
        covariance_root: np.ndarray | None = None,
        classes: list[str] | None = None,
        baseline: Baseline | None = None,
    ) -> None:
        self.link = link
        self.coefficients = np.ascontiguousarray(coefficients)
        self.covariance_root = None if covariance_root is None else np.ascontiguousarray(covariance_root)
        self.classes = classes
        self.baseline = baseline

    @property
    def has_intervals(self) -> bool:
        return self.covariance_root is not None

    def predict(
        self, X: np.ndarray, offset: np.ndarray, level: float | None = None, group_codes: np.ndarray | None = None
    ) -> np.ndarray:
        eta = X @ self.coefficients.T + offset[:, None]
        if level is not None and self.covariance_root is not None:
            standard_errors = np.linalg.norm(X @ self.covariance_root.T, axis=1)
            eta = eta + np.outer(special.ndtri((1 + level) / 2) * standard_errors, [0, -1, 1])
        return apply_inverse_link(self.link, eta)

    def to_record(self) -> PredictorRecord:
        record: dict[str, Any] = {"kind": self.kind, "link": self.link, "coefficients": self.coefficients}
        if self.covariance_root is not None:
            record["covariance_root"] = self.covariance_root
        if self.classes is not None:
            record["classes"] = self.classes
        if self.baseline is not None:
            record["times"], record["log_hazards"], record["last_time"] = self.baseline
        return record

    @classmethod
    def from_record(cls, record: PredictorRecord) -> Self:
        baseline = None
        if "times" in record:
            baseline = Baseline(record["times"], record["log_hazards"], record.get("last_time", np.inf))
        return cls(
            record["link"],
            record["coefficients"],
            covariance_root=record.get("covariance_root"),
            classes=record.get("classes"),
            baseline=baseline,
        )
