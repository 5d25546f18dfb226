"""The maximum-likelihood (ML) fit that is reported with the posterior, and the test of whether it exists."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special
lazy from scipy.optimize import linprog

from designpriors.jeffreys.optimization.mode import Maximum, find_maximum
from designpriors.jeffreys.optimization.model import BinomialModel

# Within both of these limits, Newton's method has found a finite maximum and the linear program is skipped.
_MAX_FINAL_PREDICTOR_CHANGE = 1e-3
_MAX_PREDICTOR_VARIANCE = 1e6
_ZERO_LOG_LIKELIHOOD_TOLERANCE = 1e-3
_SEPARATION_MARGIN_TOLERANCE = 1e-3


@dataclass(frozen=True)
class LikelihoodFit:
    """The maximum of the likelihood. Under separation the criteria use its supremum, which is finite.

    Attributes
    ----------
    model : BinomialModel
        The data.
    maximum : Maximum
        The result of Newton's method on log L.
    """

    model: BinomialModel
    maximum: Maximum

    @property
    def deviance(self) -> float:
        """−2 log L, including the binomial coefficients."""
        return -2 * (self.maximum.value + self.model.log_binomial)

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return self.deviance + 2 * self.model.coefficient_count

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with the total number of trials as the sample size."""
        return self.deviance + self.model.coefficient_count * float(np.log(self.model.trials.sum()))

    @cached_property
    def exists(self) -> bool:
        """Whether the ML estimate is finite, which is so unless the data are separated."""
        return self._is_clearly_finite() or not is_separated(self.model)

    @property
    def is_completely_separated(self) -> bool:
        """Whether the separation is complete, so that every outcome can be predicted without error."""
        return self.maximum.value > -_ZERO_LOG_LIKELIHOOD_TOLERANCE and not self.exists

    def compute_wald_table(self) -> np.ndarray:
        """Return the estimates, standard errors and two-sided p-values as columns (d, 3), or NaN if there are none."""
        if not (self.exists and self.maximum.converged):
            return np.full((self.model.coefficient_count, 3), np.nan)
        estimates = self.maximum.coefficients
        standard_errors = self.maximum.standard_errors
        p_values = 2 * special.ndtr(-np.abs(estimates / standard_errors))
        return np.column_stack([estimates, standard_errors, p_values])

    def _is_clearly_finite(self) -> bool:
        """Return whether Newton's final step rules out separation.

        Under separation every step changes some linear predictor, however little the likelihood increases. But if the
        information has underflowed in some direction, the step is only rounding error and proves nothing.
        """
        expansion = self.maximum.expansion
        predictor_changes = (self.maximum.point - expansion.point) @ self.model.basis
        return bool(
            self.maximum.converged
            and np.abs(predictor_changes).max() < _MAX_FINAL_PREDICTOR_CHANGE
            and expansion.predictor_variances.max() < _MAX_PREDICTOR_VARIANCE
        )


def fit_likelihood(model: BinomialModel, mode: Maximum) -> LikelihoodFit:
    """Maximise the likelihood, starting from the posterior mode."""
    return LikelihoodFit(model, find_maximum(model, penalized=False, start=mode.point))


def is_separated(model: BinomialModel) -> bool:
    """Return whether some direction increases the likelihood of one row and decreases that of none.

    The margin of a direction θ is bᵢᵀθ for a row with successes, and −bᵢᵀθ for a row with failures. A linear program
    maximises the sum of the margins over θ in [−1, 1]ᵈ, subject to none being negative.
    """
    signed_rows = np.vstack([model.basis.T[model.successes > 0], -model.basis.T[model.failures > 0]])
    signed_rows *= np.sqrt(len(signed_rows))
    solution = linprog(-signed_rows.sum(axis=0), A_ub=-signed_rows, b_ub=np.zeros(len(signed_rows)), bounds=(-1, 1))
    return bool(solution.success and -solution.fun > _SEPARATION_MARGIN_TOLERANCE)
