"""The record of the chains' draws."""

from typing import Any, NamedTuple

import numpy as np

from designpriors.prediction.mixture import MixtureComponents


class Draws(NamedTuple):
    """One row per draw. The first four fields are those of `MixtureComponents`.

    Pickles store the fields by position, so keep their order.
    """

    sparse_coefficients: Any
    signal_mean: np.ndarray
    signal_variance: np.ndarray
    off_axis_variance: np.ndarray
    hyperparameters: np.ndarray
    """Of shape (n_draws, 6), with the indices of the module `hyperparameters`. A structured model has more."""
    term_coefficients: Any = None
    """While a structured model is sampled, the coefficients of its additive basis and of its variance components."""

    def get_components(self) -> MixtureComponents:
        """Return the fields that determine the distribution of the linear predictor."""
        return MixtureComponents(
            self.sparse_coefficients, self.signal_mean, self.signal_variance, self.off_axis_variance
        )

    def select(self, indices: np.ndarray | slice) -> Draws:
        """Return the draws at `indices`."""
        return self._replace(**{name: field[indices] for name, field in self._asdict().items() if field is not None})
