"""What `run_chains` needs of a sampler, and the sampler for a model with linear terms only."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from designpriors.copula.sampler.chain import advance_chain, allocate_draws, initialize_chain
from designpriors.copula.sampler.draws import Draws
from designpriors.copula.sampler.hyperparameters import make_initial_hyperparameters
from designpriors.copula.sampler.inputs import SamplerInputs
from designpriors.prediction.structured_terms import StructuredTerms

type AdvanceChain = Callable[[int, float, Draws, np.ndarray], None]
"""Runs one chain. It takes the last four arguments of `advance_chain`."""


class Sampler(ABC):
    """A model with its moves, and the lengths of run that suit them. Numbers of sweeps are for each chain.

    Attributes
    ----------
    inputs : SamplerInputs
        The linear terms.
    operations_per_sweep : float
        An estimate of the cost of one sweep. About 2·10⁹ operations take a second.
    warm_up_sweeps : int
        The sweeps during which step sizes adapt.
    first_run_sweeps : int
        The most sweeps between the warm-up and the first check of accuracy.
    min_sweep_limit : int
        The sweeps that a chain may make, however costly they are.
    has_slopes : bool
        Whether the linear coefficients are a result, whose mixing is to be checked.
    max_stored_draws, retained_draw_count : int
        The most draws, over all chains, that are stored during the run and that the fit keeps.
    max_operations, max_refinement_operations : float
        The default limit on a run, and the limit up to which a run that has met its target aims at a stricter one. They
        count operations and not seconds, so that results repeat.
    """

    inputs: SamplerInputs
    operations_per_sweep: float
    warm_up_sweeps: int
    first_run_sweeps: int
    min_sweep_limit: int
    has_slopes = True
    max_stored_draws = 4096
    max_operations = 1e11
    max_refinement_operations = 2e10
    retained_draw_count: int

    @property
    def values_per_draw(self) -> int:
        """The number of values that one draw stores, with room for temporary copies of its signals."""
        draws = self.allocate_draws(0)
        return (
            draws.sparse_coefficients.shape[1] + 4 * draws.signal_mean.shape[1] + draws.term_coefficients.shape[1] + 1
        )

    @abstractmethod
    def start_chains(self, rngs: list[np.random.Generator]) -> list[AdvanceChain]:
        """Return a chain for each generator, from overdispersed initial values."""

    def allocate_draws(self, draw_count: int) -> Draws:
        """Return uninitialised storage for `draw_count` draws."""
        return allocate_draws(self.inputs.model, draw_count)

    def compute_term_features(self, Z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return what `Draws.term_coefficients` multiply, for the scaled rows Z, each in a random known group."""
        return np.empty((len(Z), 0))

    def extract_terms(self, draws: Draws, mean_coefficients: np.ndarray) -> StructuredTerms:
        """Divide `draws.term_coefficients`, whose posterior means are `mean_coefficients`, among their terms."""
        return StructuredTerms()


class LinearSampler(Sampler):
    """The compiled sampler, in which one decomposition of Z serves the whole fit."""

    warm_up_sweeps = 200
    first_run_sweeps = 3072
    min_sweep_limit = 1000
    retained_draw_count = 2048

    def __init__(self, inputs: SamplerInputs) -> None:
        self.inputs = inputs
        feature_count, axis_count = inputs.model.loadings.shape
        latent_count = len(inputs.model.class_signs)
        self.operations_per_sweep = (
            feature_count * (axis_count + 60) + latent_count * (3 * axis_count + 250) + 40 * axis_count + 5000
        )

    def start_chains(self, rngs: list[np.random.Generator]) -> list[AdvanceChain]:
        model = self.inputs.model
        initial_values = make_initial_hyperparameters(model.hyperpriors, model.eigenvalues, len(rngs))
        return [
            partial(advance_chain, model, initialize_chain(model, self.inputs.response, hyperparameters, rng), rng)
            for hyperparameters, rng in zip(initial_values, rngs, strict=True)
        ]
