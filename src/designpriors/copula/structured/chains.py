"""One chain of the structured sampler: its initial state, its sweep, and the draws that it records."""

from abc import ABC, abstractmethod
from math import exp

import numpy as np

from designpriors.copula.sampler.chain import initialize_chain
from designpriors.copula.sampler.draws import Draws
from designpriors.copula.sampler.hyperparameters import LOG_NOISE_VARIANCE
from designpriors.copula.sampler.state import SamplerModel
from designpriors.copula.structured.covariance import compute_prior_variances
from designpriors.copula.structured.gaussian_moves import (
    LEARNED_NOISE,
    NormalData,
    compute_fitted_coordinates,
    run_normal_sweep,
)
from designpriors.copula.structured.gradient_moves import run_gradient_sweep
from designpriors.copula.structured.group_moves import RowLogLikelihood, UncollapsedGroupMoves
from designpriors.copula.structured.hyperparameters import ADDITIVE, LINEAR
from designpriors.copula.structured.linear_algebra import expand_to_rows, project_on_axes
from designpriors.copula.structured.model import ModelParts
from designpriors.copula.structured.row_likelihood import Evaluation, RowLikelihood, evaluate_likelihood
from designpriors.copula.structured.state import SparseBlock, StructuredState

_INITIAL_VARIANCE_STEP_SIZE = 1.0
_INITIAL_RESCALING_STEP_SIZE = 0.5
_INITIAL_HMC_STEP_SIZE = 0.3
_INITIAL_DAMPING = 1.0
_INITIAL_NORMAL_SWEEPS = 5
_INITIAL_GREEDY_SWEEPS = 8
_GREEDY_ADAPTATION_RATE = 0.3


class StructuredChain(ABC):
    """A Markov chain that starts with all coefficients at 0.

    Parameters
    ----------
    parts : ModelParts
        The model.
    hyperparameters : ndarray of shape (n_hyperparameters,)
        Their initial values.
    repetition_count : int
        The updates of the sparse parts in a sweep. They are far cheaper than its one update of the variances.
    rng : Generator
        The source of all the chain's random numbers.
    """

    def __init__(
        self, parts: ModelParts, hyperparameters: np.ndarray, repetition_count: int, rng: np.random.Generator
    ) -> None:
        model = parts.model
        self.model = model
        self._repetition_count = repetition_count
        self._rng = rng
        self.state = StructuredState(
            hyperparameters=hyperparameters.copy(),
            sparse_coefficients=np.zeros(len(model.sparse_features)),
            normal_coefficients=np.zeros(parts.normal_coefficient_count),
            whitened_features=np.zeros_like(model.sparse_features),
            variance_step_sizes=np.full(len(model.variance_directions), _INITIAL_VARIANCE_STEP_SIZE),
            rescaling_step_sizes=np.full(len(model.rescaling_directions), _INITIAL_RESCALING_STEP_SIZE),
            tuning=np.array([_INITIAL_HMC_STEP_SIZE, model.row_axes.precisions.sum(), _INITIAL_DAMPING]),
        )
        linear_count = len(model.linear_prior.loadings)
        self.blocks = (
            self._make_block(model.linear_prior, slice(linear_count), LINEAR),
            self._make_block(parts.additive_prior, slice(linear_count, None), ADDITIVE),
        )
        self._group_moves = [
            UncollapsedGroupMoves(model, self.state, component, rng)
            for component in parts.components
            if not component.is_collapsed
        ]
        self._offset = np.zeros(len(model.row_axes.precisions))  # The sum of the uncollapsed effects.

    @abstractmethod
    def sweep(self, adaptation_rate: float) -> None:
        """Update every parameter. The posterior is the stationary distribution only if `adaptation_rate` is 0."""

    def advance(self, sweeps_per_draw: int, adaptation_rate: float, draws: Draws, draw_indices: np.ndarray) -> None:
        """Run the chain, and record its state at each of `draw_indices` in `draws`."""
        state = self.state
        linear, additive = (block.state.coefficients for block in self.blocks)
        dense_signal, component_coefficients = np.split(state.normal_coefficients, [draws.signal_mean.shape[1]])
        for index in draw_indices:
            for _ in range(sweeps_per_draw):
                self.sweep(adaptation_rate)
            draws.sparse_coefficients[index] = linear
            draws.signal_mean[index] = dense_signal
            draws.signal_variance[index] = 0
            draws.off_axis_variance[index] = compute_prior_variances(self.model, state.hyperparameters)[1]
            draws.hyperparameters[index] = state.hyperparameters
            draws.term_coefficients[index] = np.concatenate([additive, component_coefficients])

    def compute_linear_predictor(self) -> np.ndarray:
        """Return η, of shape (n_rows,)."""
        coordinates = compute_fitted_coordinates(self.model, self.state)
        return expand_to_rows(self.model.row_axes, coordinates) + self._offset

    def refresh_offset(self) -> None:
        """Recompute the sum of the uncollapsed effects from the state."""
        self._offset[:] = sum(moves.compute_row_effects() for moves in self._group_moves)

    def _update_uncollapsed(self, log_likelihood: RowLogLikelihood, noise_variance: float, rate: float) -> None:
        if self._group_moves:
            eta = self.compute_linear_predictor()
            for moves in self._group_moves:
                moves.update(eta, log_likelihood, noise_variance, rate)
            self.refresh_offset()

    def _run_normal_sweep(self, data: NormalData, adaptation_rate: float) -> None:
        run_normal_sweep(self.model, self.state, self.blocks, data, self._repetition_count, self._rng, adaptation_rate)

    def _compute_coordinates(self, values: np.ndarray) -> np.ndarray:
        return project_on_axes(self.model.row_axes, self.model.row_axes.precisions * values)

    def _make_block(self, prior: SamplerModel, coefficients: slice, hyperparameter_range: slice) -> SparseBlock:
        hyperparameters = self.state.hyperparameters[hyperparameter_range]
        chain = initialize_chain(prior, np.zeros(len(self.model.low_rank_features)), hyperparameters, self._rng)
        return SparseBlock(
            prior=prior,
            features=self.model.sparse_features[coefficients],
            whitened_features=self.state.whitened_features[coefficients],
            state=chain.state._replace(
                hyperparameters=hyperparameters, coefficients=self.state.sparse_coefficients[coefficients]
            ),
            workspace=chain.workspace,
            factor_workspace=chain.factor_workspace,
            hamiltonian_workspace=chain.hamiltonian_workspace,
        )


class NormalChain(StructuredChain):
    """A chain for the standardised numeric response `y` (n_rows,). The rows' precisions are their weights."""

    def __init__(
        self,
        parts: ModelParts,
        hyperparameters: np.ndarray,
        repetition_count: int,
        rng: np.random.Generator,
        y: np.ndarray,
    ) -> None:
        super().__init__(parts, hyperparameters, repetition_count, rng)
        self._y = y
        self._data: NormalData | None = None

    def sweep(self, adaptation_rate: float) -> None:
        if self._data is None or self._group_moves:
            self._data = self._compress_response()
        self._run_normal_sweep(self._data, adaptation_rate)
        self._update_uncollapsed(self._compute_row_log_likelihoods, self._noise_variance, adaptation_rate)

    @property
    def _noise_variance(self) -> float:
        return exp(self.state.hyperparameters[LOG_NOISE_VARIANCE])

    def _compute_row_log_likelihoods(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residuals = self._y - eta
        derivatives = self.model.row_axes.precisions * residuals / self._noise_variance
        return -derivatives * residuals / 2, derivatives

    def _compress_response(self) -> NormalData:
        row_axes = self.model.row_axes
        response = self._y - self._offset
        coordinates = self._compute_coordinates(response)
        degrees_of_freedom = row_axes.precisions.sum() - len(coordinates)
        sum_of_squares = row_axes.precisions @ (response - expand_to_rows(row_axes, coordinates)) ** 2
        for moves in self._group_moves:  # The prior variance of these effects is a multiple of σ².
            degrees_of_freedom += len(moves.effects)
            sum_of_squares += moves.effects @ moves.effects * self._noise_variance / moves.variance
        return NormalData(coordinates, LEARNED_NOISE, float(degrees_of_freedom), float(sum_of_squares))


class GradientChain(StructuredChain):
    """A chain for any other `likelihood`."""

    def __init__(
        self,
        parts: ModelParts,
        hyperparameters: np.ndarray,
        repetition_count: int,
        rng: np.random.Generator,
        likelihood: RowLikelihood,
    ) -> None:
        super().__init__(parts, hyperparameters, repetition_count, rng)
        self._likelihood = likelihood
        self._current: Evaluation | None = None

    def start_near(self, working_response: np.ndarray) -> None:
        """Move to the posterior under the normal approximation, whose data are `working_response`, and then uphill.

        With many rows, exact steps from a distant state would nearly all be rejected.
        """
        data = NormalData(self._compute_coordinates(working_response), 1.0, 0.0, 0.0)
        for _ in range(_INITIAL_NORMAL_SWEEPS):
            self._run_normal_sweep(data, 0.0)
        for _ in range(_INITIAL_GREEDY_SWEEPS):
            self.sweep(_GREEDY_ADAPTATION_RATE, is_greedy=True)

    def sweep(self, adaptation_rate: float, *, is_greedy: bool = False) -> None:
        if self._current is None or self._group_moves:
            coordinates = compute_fitted_coordinates(self.model, self.state)
            self._current = evaluate_likelihood(self._likelihood.terms, self.model.row_axes, self._offset, coordinates)
        self._current = run_gradient_sweep(
            self.model,
            self.state,
            self.blocks,
            self._likelihood.terms,
            self._offset,
            self._current,
            self._repetition_count,
            is_greedy,
            self._rng,
            adaptation_rate,
        )
        self._update_uncollapsed(self._likelihood.compute_row_log_likelihoods, 1.0, adaptation_rate)
