"""The Monte Carlo error of the chains' predictions, and the convergence of their coefficients."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from designpriors._utils.mcmc_diagnostics import compute_bulk_ess, compute_r_hat, estimate_variance_of_mean
from designpriors.copula.sampler.draws import Draws
from designpriors.copula.sampler.hyperparameters import LOG_NOISE_VARIANCE
from designpriors.prediction.normal_mixture import compute_logistic_normal_mean
lazy from designpriors.copula.sampler.base import Sampler

MAX_R_HAT = 1.02
_MIN_COEFFICIENT_ESS = 400
_PROBE_ROW_COUNT = 12
_MONITORED_COEFFICIENT_COUNT = 12


@dataclass(frozen=True)
class Diagnostics:
    """The accuracy of a posterior fit. Printing it gives a summary.

    Attributes
    ----------
    chains : int
        The number of chains.
    sweeps : int
        The sweeps of each chain, warm-up included.
    error : float
        The Monte Carlo SE of the predictions, as a fraction of their posterior SD.
    r_hat, effective_size : float
        The largest rank-normalised R̂ and the smallest bulk effective sample size among the monitored predictions.
    coefficient_r_hat, coefficient_effective_size : float
        The same among the coefficients whose sparse part varies most. A nonlinear fit repeats the predictions' values.
    """

    chains: int
    sweeps: int
    error: float
    r_hat: float
    effective_size: float
    coefficient_r_hat: float
    coefficient_effective_size: float

    @property
    def has_poor_coefficient_mixing(self) -> bool:
        """Whether some coefficients have mixed poorly, and less well than the predictions."""
        mixes_poorly = self.coefficient_r_hat > MAX_R_HAT or self.coefficient_effective_size < _MIN_COEFFICIENT_ESS
        return mixes_poorly and self.coefficient_effective_size < self.effective_size

    def __str__(self) -> str:
        lines = [
            f"{self.chains} chains of {self.sweeps:,} sweeps",
            f"Predictions: Monte Carlo error {self.error:.1%} of the posterior SD, R̂ {self.r_hat:.3f}, "
            f"effective size {self.effective_size:,.0f}",
            f"Coefficients: R̂ {self.coefficient_r_hat:.3f}, effective size {self.coefficient_effective_size:,.0f}",
        ]
        if self.has_poor_coefficient_mixing:
            lines.append(
                "Some coefficients have mixed less well than the predictions, as happens among nearly collinear "
                "features. Read their inclusion by cluster, or lower target_se."
            )
        return "\n".join(lines)


class PredictionAccuracy(NamedTuple):
    """The Monte Carlo accuracy of the predictions for the probe rows."""

    relative_se: float
    """The Monte Carlo SE of their posterior means, over their posterior SD."""
    noise_to_variance_ratio: float
    """The variance of a new response about its mean, over the posterior variance of that mean."""
    predictions: np.ndarray
    """Their draws, of shape (n_probe_rows, n_chains, n_draws)."""


class _LinearPredictorTraces(NamedTuple):
    """The linear predictor of some rows by draw. Each array has the shape (n_rows, n_chains, n_draws)."""

    means: np.ndarray
    variances: np.ndarray
    draws: np.ndarray
    """With the dense part drawn from its conditional distribution."""


class ConvergenceMonitor:
    """Track the predictions for simulated *probe rows* that resemble new rows.

    The training rows would understate the error, because the data constrain their predictions most tightly.
    """

    def __init__(self, sampler: Sampler, chain_count: int, rng: np.random.Generator) -> None:
        inputs = sampler.inputs
        axes = inputs.axes
        self._axes = axes
        self._monitored_count = _MONITORED_COEFFICIENT_COUNT if sampler.has_slopes else 0
        self._is_binary = inputs.is_binary
        self._chain_count = chain_count
        self._rng = rng
        feature_count, axis_count = axes.loadings.shape
        eigenvalues = axes.eigenvalues[axes.eigenvalues > 0]
        # The fraction of a row's variance that lies outside the span of the other rows.
        off_axis_fraction = 0.0
        if inputs.is_wide and len(eigenvalues):
            off_axis_fraction = len(eigenvalues) ** 2 / (eigenvalues.sum() * (1 / eigenvalues).sum())
        on_axis_sd = np.sqrt(max(1 - off_axis_fraction, 0))
        self._probe_rows = on_axis_sd * rng.standard_normal((_PROBE_ROW_COUNT, axis_count)) @ axes.loadings.T
        self._probe_rows += np.sqrt(off_axis_fraction) * rng.standard_normal((_PROBE_ROW_COUNT, feature_count))
        self._probe_axis_scores = self._probe_rows @ axes.directions
        self._probe_axis_scores[:, : len(axes.unpenalized_projections)] = axes.unpenalized_transform[0]
        self._probe_term_features = sampler.compute_term_features(self._probe_rows, rng).astype(np.float32)

    def assess_predictions(self, draws: Draws) -> PredictionAccuracy:
        """Estimate the accuracy of the probe rows' means, or of their probabilities for a binary response."""
        term_values = self._probe_term_features @ draws.term_coefficients.T
        means, variances, predictions = self._compute_traces(
            draws, self._probe_rows, self._probe_axis_scores, term_values
        )
        if self._is_binary:
            means = compute_logistic_normal_mean(means, variances)
            predictions = compute_logistic_normal_mean(predictions, 0.0)
            # The log loss is less sensitive to an error than the squared loss is.
            noise_variance = 1.5 * np.mean(predictions * (1 - predictions))
        else:
            noise_variance = np.exp(draws.hyperparameters[:, LOG_NOISE_VARIANCE]).mean()
        posterior_variance = predictions.var(axis=(1, 2)).mean() + 1e-300
        return PredictionAccuracy(
            relative_se=float(np.sqrt(estimate_variance_of_mean(means).mean() / posterior_variance)),
            noise_to_variance_ratio=float(noise_variance / posterior_variance),
            predictions=predictions,
        )

    def compute_diagnostics(
        self, draws: Draws, sweep_count: int, accuracy: PredictionAccuracy, prediction_r_hat: float
    ) -> Diagnostics:
        """Add the diagnostics of the coefficients whose sparse part varies most. The dense part is not sampled."""
        monitored = np.argsort(-draws.sparse_coefficients[::8].var(axis=0))[: self._monitored_count]
        slopes = accuracy.predictions
        if len(monitored):
            # A coefficient is the linear predictor of a unit vector.
            unit_rows = np.zeros((len(monitored), draws.sparse_coefficients.shape[1]))
            unit_rows[np.arange(len(monitored)), monitored] = 1
            slopes = self._compute_traces(draws, unit_rows, self._axes.directions[monitored]).draws
        return Diagnostics(
            chains=self._chain_count,
            sweeps=sweep_count,
            error=accuracy.relative_se,
            r_hat=prediction_r_hat,
            effective_size=float(compute_bulk_ess(accuracy.predictions).min()),
            coefficient_r_hat=float(compute_r_hat(slopes).max()),
            coefficient_effective_size=float(compute_bulk_ess(slopes).min()),
        )

    def _compute_traces(
        self, draws: Draws, Z: np.ndarray, axis_scores: np.ndarray, term_values: np.ndarray | float = 0.0
    ) -> _LinearPredictorTraces:
        linear_means, linear_variances = draws.get_components().compute_moments(
            self._axes.eigenvalues, Z.astype(np.float32), axis_scores
        )
        means, variances = (
            np.swapaxes(moment.reshape(len(Z), -1, self._chain_count), 1, 2).astype(float, order="C")
            for moment in (linear_means + term_values, linear_variances)
        )
        return _LinearPredictorTraces(
            means, variances, means + np.sqrt(variances) * self._rng.standard_normal(means.shape)
        )
