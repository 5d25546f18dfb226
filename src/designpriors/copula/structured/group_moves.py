"""Moves of a grouping column that has too many levels to be integrated out. They act on the rows, in linear time."""

from collections.abc import Callable
from math import exp

import numpy as np

from designpriors._utils.jit import jit_kernel
from designpriors.copula.sampler.metropolis import accept_and_adapt, compute_log_prior_ratio
from designpriors.copula.structured.model import Component
from designpriors.copula.structured.state import StructuredModel, StructuredState

type RowLogLikelihood = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Maps the linear predictor (n_rows,) to each row's weighted log likelihood and its derivative."""

_INITIAL_STEP_SIZE = 0.2
_CENTERED_MOVE = 0
_NONCENTERED_MOVE = 1


class UncollapsedGroupMoves:
    """Updates one component's effects and variance in a chain's `state`, given all the other terms."""

    def __init__(
        self, model: StructuredModel, state: StructuredState, component: Component, rng: np.random.Generator
    ) -> None:
        assert component.group_codes is not None
        self._hyperpriors = model.hyperpriors
        self._hyperparameters = state.hyperparameters
        self._rng = rng
        self._component = component
        self._codes = component.group_codes
        self._level_precisions = self._sum_by_level(model.row_axes.precisions)
        self._step_sizes = np.full(2, _INITIAL_STEP_SIZE)
        self.effects = state.normal_coefficients[component.coefficients]

    @property
    def variance(self) -> float:
        """The variance of the population of effects."""
        return float(self._component.compute_variance(self._hyperparameters))

    def compute_row_effects(self) -> np.ndarray:
        """Return the effect of each row's level, of shape (n_rows,)."""
        return self.effects[self._codes]

    def update(
        self, eta: np.ndarray, log_likelihood: RowLogLikelihood, noise_variance: float, adaptation_rate: float
    ) -> None:
        """Update the effects, their variance, and the whole linear predictor `eta` (n_rows,) in place.

        The rows' precisions over `noise_variance` approximate the curvature of `log_likelihood`.
        """
        offset = eta - self.compute_row_effects()
        self._update_effects(offset, log_likelihood, noise_variance)
        for move in (_CENTERED_MOVE, _NONCENTERED_MOVE):
            self._update_variance(offset, log_likelihood, move, adaptation_rate)
        eta[:] = offset + self.compute_row_effects()

    def _update_effects(self, offset: np.ndarray, log_likelihood: RowLogLikelihood, noise_variance: float) -> None:
        """Propose each effect from a Newton step. Under a normal likelihood that is its conditional distribution."""
        rng = self._rng
        variance = self.variance
        precisions = self._level_precisions / noise_variance + 1 / variance

        def evaluate(effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            values, derivatives = log_likelihood(offset + effects[self._codes])
            log_densities = self._sum_by_level(values) - effects**2 / (2 * variance)
            return log_densities, effects + (self._sum_by_level(derivatives) - effects / variance) / precisions

        log_densities, forward_means = evaluate(self.effects)
        proposed = forward_means + rng.standard_normal(len(precisions)) / np.sqrt(precisions)
        proposed_log_densities, reverse_means = evaluate(proposed)
        log_proposal_ratios = precisions * ((proposed - forward_means) ** 2 - (self.effects - reverse_means) ** 2) / 2
        log_ratios = proposed_log_densities - log_densities + log_proposal_ratios
        np.copyto(self.effects, proposed, where=log_ratios > -rng.standard_exponential(len(precisions)))

    def _update_variance(
        self, offset: np.ndarray, log_likelihood: RowLogLikelihood, move: int, adaptation_rate: float
    ) -> None:
        """Move the variance with the effects held constant, or else with them scaled in proportion to their SD."""
        current = self._hyperparameters
        step = self._step_sizes[move] * self._rng.standard_normal()
        proposed = current.copy()
        proposed[self._component.variance_index] += step
        if move == _CENTERED_MOVE:
            scaling = 1.0
            sum_of_squares = self.effects @ self.effects / self.variance
            log_ratio = -(len(self.effects) * step + sum_of_squares * (exp(-step) - 1)) / 2
        else:
            scaling = exp(step / 2)
            row_effects = self.compute_row_effects()
            changes = log_likelihood(offset + scaling * row_effects)[0] - log_likelihood(offset + row_effects)[0]
            log_ratio = changes.sum()
        if _accept(self._rng, log_ratio, self._hyperpriors, proposed, current, self._step_sizes, move, adaptation_rate):
            current[:] = proposed
            self.effects *= scaling

    def _sum_by_level(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._codes, values, self._component.size)


@jit_kernel
def _accept(
    rng: np.random.Generator,
    log_ratio: float,
    hyperpriors: np.ndarray,
    proposed: np.ndarray,
    current: np.ndarray,
    step_sizes: np.ndarray,
    move: int,
    adaptation_rate: float,
) -> bool:
    """Add the hyperpriors' part to `log_ratio`, and apply the compiled acceptance rule."""
    log_ratio += compute_log_prior_ratio(hyperpriors, proposed, current)
    return accept_and_adapt(rng, log_ratio, step_sizes, move, adaptation_rate)
