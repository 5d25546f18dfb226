"""The base class of the estimators whose response is a right-censored time."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from designpriors._utils.pickling import RenamedAttributesMixin
from designpriors._utils.validation import check_weights
from designpriors.copula.fitting.base import LinearModel
from designpriors.copula.fitting.inputs import FitInputs, RowArguments
from designpriors.errors import InputError
from designpriors.likelihoods.censoring import EVENT, STRATUM, TIME, check_times, encode_strata
from designpriors.likelihoods.concordance import compute_concordance
from designpriors.likelihoods.cox import estimate_baselines


class SurvivalRegressor(LinearModel, RenamedAttributesMixin):
    """A proportional hazards model, with a baseline hazard for each stratum.

    Attributes
    ----------
    event_times_ : ndarray of shape (n_event_times,)
        The distinct times of the events that have positive weight.
    strata_ : ndarray of shape (n_strata,) or None
        The labels of the strata, if the fit had any.
    baselines_ : list of Baseline
        The baseline hazard of each stratum, or the only one.
    """

    _RENAMED_ATTRIBUTES: ClassVar[Mapping[str, str]] = {"_baselines": "baselines_"}

    def predict(self, X: ArrayLike, offset: ArrayLike | None = None) -> np.ndarray:
        """Predict the log relative hazard. A higher value means an earlier event.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        offset : array-like of shape (n_rows,), optional
            Added to the result.

        Returns
        -------
        ndarray of shape (n_rows,)
            X·coef_ + offset.
        """
        return self._compute_linear_predictor(X, offset)

    def predict_survival_function(
        self,
        X: ArrayLike,
        times: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        strata: ArrayLike | None = None,
    ) -> np.ndarray:
        """Predict the probability of no event up to and including each time.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        times : array-like of shape (n_times,), optional
            The times. The default is `event_times_`.
        offset : array-like of shape (n_rows,), optional
            Added to the log relative hazard.
        strata : array-like of shape (n_rows,), optional
            The stratum of each row. It is required if and only if the fit had strata.

        Returns
        -------
        ndarray of shape (n_rows, n_times)
            The survival probabilities. After a stratum's last follow-up time they are NaN, with a warning.

        Raises
        ------
        InputError
            If `strata` is missing or unexpected, or holds a label that the fit did not have.
        """
        eta = self.predict(X, offset)
        times = self.event_times_ if times is None else check_times(times)
        stratum_indices = self._encode_new_strata(strata, len(eta))
        probabilities = np.empty((len(eta), len(times)))
        for stratum_index in np.unique(stratum_indices):
            baseline = self.baselines_[stratum_index]
            is_in_stratum = stratum_indices == stratum_index
            probabilities[is_in_stratum] = baseline.predict_survival(eta[is_in_stratum], times)
            baseline.warn_after_follow_up(times, stacklevel=2)
        return probabilities

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        strata: ArrayLike | None = None,
    ) -> float:
        """Compute Harrell's concordance.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : structured array of shape (n_rows,), or array-like of shape (n_rows, 2)
            The event indicator and the time of each row.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row.
        offset : array-like of shape (n_rows,), optional
            Added to the log relative hazard.
        strata : array-like of shape (n_rows,), optional
            Labels. Only rows with the same label are compared.

        Returns
        -------
        float
            The concordance, or NaN if no two rows are comparable.

        Raises
        ------
        InputError
            If the model was fitted with an offset and `offset` is None.
        """
        self._check_score_offset(offset)
        eta = self.predict(X, offset)
        response = self.get_family().encode_response(y)
        if len(response) != len(eta):
            raise InputError(f"X has {len(eta)} rows, but y has {len(response)} values.")
        if strata is not None:
            response[:, STRATUM] = encode_strata(strata, len(response))[1]
        return compute_concordance(response, eta, check_weights("sample_weight", sample_weight, len(eta), "rows"))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _store_prediction_state(self, inputs: FitInputs, row_arguments: RowArguments) -> None:
        super()._store_prediction_state(inputs, row_arguments)
        strata = row_arguments.strata
        self.strata_ = None if strata is None else encode_strata(strata, len(inputs.y))[0]
        is_event = (inputs.y[:, EVENT] > 0) & (inputs.weights > 0)
        self.event_times_ = np.unique(inputs.y[is_event, TIME])
        self.baselines_ = estimate_baselines(inputs.y, inputs.weights, inputs.X @ self.coef_ + inputs.offset[0])

    def _encode_new_strata(self, strata: ArrayLike | None, row_count: int) -> np.ndarray:
        """Return the index in `baselines_` of each new row's stratum."""
        if self.strata_ is None:
            if strata is not None:
                raise InputError("strata must be None, because the model was fitted without strata.")
            return np.zeros(row_count, int)
        if strata is None:
            raise InputError("strata is required, because the model was fitted with strata; got None.")
        labels, label_indices = encode_strata(strata, row_count)
        fitted_index_by_label = {label: index for index, label in enumerate(self.strata_.tolist())}
        for label in labels.tolist():
            if label not in fitted_index_by_label:
                raise InputError(f"The stratum {label!r} was not in the training rows, so it has no baseline hazard.")
        return np.array([fitted_index_by_label[label] for label in labels.tolist()])[label_indices]
