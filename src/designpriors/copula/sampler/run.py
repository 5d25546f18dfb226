"""Run several chains until the Monte Carlo error of their predictions meets a target."""

from collections.abc import Callable

import numpy as np
from tqdm.auto import tqdm

from designpriors._utils.mcmc_diagnostics import compute_r_hat
from designpriors._utils.parallel import ParallelMap
from designpriors.copula.sampler.base import Sampler
from designpriors.copula.sampler.diagnostics import MAX_R_HAT, ConvergenceMonitor, Diagnostics
from designpriors.copula.sampler.draws import Draws

_ADAPTATION_RATES = (0.3, 0.1)  # In the two halves of the warm-up.
_MAX_STORED_VALUES = 4e7
_OPERATIONS_PER_KERNEL_CALL = 3e8  # Python handles an interrupt only between calls.
_MAX_TOTAL_SWEEPS = 2e5  # Over all chains, at the default target.
_DEFAULT_TARGET_SE = 0.05


class ChainEnsemble:
    """Chains that advance in lockstep. Their draws are interleaved in one store, which is thinned when it is full.

    Attributes
    ----------
    capacity : int
        The number of draws per chain that the store holds.
    sweep_count : int
        The sweeps that each chain has made.
    """

    def __init__(self, sampler: Sampler, rngs: list[np.random.Generator], parallel_map: ParallelMap) -> None:
        self._sampler = sampler
        self._parallel_map = parallel_map
        self._chains = sampler.start_chains(rngs)
        max_draws = int(min(sampler.max_stored_draws, _MAX_STORED_VALUES / sampler.values_per_draw))
        self.capacity = max(max_draws // (16 * len(rngs)), 8) * 16  # Thinning needs a multiple of 16.
        self._store = sampler.allocate_draws(self.capacity * len(rngs))
        self._stored_count = 0
        self._sweeps_per_draw = 1
        self.sweep_count = 0
        # Compile now, before a progress bar is shown.
        self._chains[0](0, 0.0, self._store, np.arange(0))

    @property
    def draws(self) -> Draws:
        """A view of the stored draws. Draw i of chain c is at the index i·n_chains + c."""
        return self._store.select(slice(self._stored_count * len(self._chains)))

    def warm_up(self, report_progress: Callable[[int], object]) -> None:
        """Adapt the step sizes, and discard the draws. `report_progress` receives counts of completed sweeps."""
        for adaptation_rate in _ADAPTATION_RATES:
            self._append_draws(self._sampler.warm_up_sweeps // 2, adaptation_rate, report_progress)
            self._stored_count = 0

    def extend(self, sweep_count: int, report_progress: Callable[[int], object]) -> None:
        """Make `sweep_count` more sweeps in each chain, rounded down to a whole number of draws."""
        while sweep_count >= self._sweeps_per_draw:
            if self._stored_count == self.capacity:
                self._thin_store()
            draw_count = min(sweep_count // self._sweeps_per_draw, self.capacity - self._stored_count)
            self._append_draws(draw_count, 0.0, report_progress)
            sweep_count -= draw_count * self._sweeps_per_draw

    def _thin_store(self) -> None:
        """Drop the oldest eighth of the draws, so that the burn-in grows with the run, and every second of the rest."""
        chain_count = len(self._chains)
        retained = np.arange(self.capacity // 8 + 1, self.capacity, 2)
        indices = (retained[:, None] * chain_count + np.arange(chain_count)).ravel()
        for field in self._store:
            field[: len(indices)] = field[indices]
        self._stored_count = len(retained)
        self._sweeps_per_draw *= 2

    def _append_draws(self, draw_count: int, adaptation_rate: float, report_progress: Callable[[int], object]) -> None:
        end = self._stored_count + draw_count
        operations_per_draw = self._sampler.operations_per_sweep * self._sweeps_per_draw
        draws_per_call = max(int(_OPERATIONS_PER_KERNEL_CALL / operations_per_draw), 1)

        def advance(index: int) -> None:
            positions = np.arange(self._stored_count, min(self._stored_count + draws_per_call, end))
            draw_indices = positions * len(self._chains) + index
            self._chains[index](self._sweeps_per_draw, adaptation_rate, self._store, draw_indices)

        while self._stored_count < end:
            list(self._parallel_map(advance, range(len(self._chains))))
            new_draw_count = min(draws_per_call, end - self._stored_count)
            self._stored_count += new_draw_count
            self.sweep_count += new_draw_count * self._sweeps_per_draw
            report_progress(new_draw_count * self._sweeps_per_draw)


def run_chains(
    sampler: Sampler,
    chain_count: int,
    seed: int,
    target_se: float,
    max_sweeps: int | None,
    parallel_map: ParallelMap,
    show_progress: bool,
) -> tuple[Draws, Diagnostics]:
    """Extend the chains until the predictions' Monte Carlo error and R̂ meet their targets, or up to `max_sweeps`.

    Parameters
    ----------
    sampler : Sampler
        The model and its moves.
    chain_count : int
        The number of chains.
    seed : int
        Determines all draws, whatever the number of threads.
    target_se : float
        The Monte Carlo SE allowed in predictions, as a fraction of their posterior SD.
    max_sweeps : int or None
        The limit for each chain. None derives it from the cost of a sweep.
    parallel_map : ParallelMap
        Distributes the chains over threads.
    show_progress : bool
        Whether to show a progress bar after three seconds.

    Returns
    -------
    draws : Draws
        The interleaved draws of all chains.
    diagnostics : Diagnostics
        The accuracy that was reached.
    """
    *chain_rngs, monitor_rng = np.random.default_rng(seed).spawn(chain_count + 1)
    monitor = ConvergenceMonitor(sampler, chain_count, monitor_rng)
    chains = ChainEnsemble(sampler, chain_rngs, parallel_map)
    sweep_limit = max_sweeps or _compute_sweep_limit(sampler, chain_count, target_se)
    # Up to this many sweeps are cheap enough to spend on a stricter target.
    refinement_limit = min(
        int(sampler.max_refinement_operations / sampler.operations_per_sweep / chain_count), sweep_limit
    )
    planned_sweeps = min(sampler.warm_up_sweeps + min(chains.capacity * 3 // 4, sampler.first_run_sweeps), sweep_limit)
    with tqdm(
        desc="Sampling", total=planned_sweeps, unit=" sweeps", delay=3, leave=False, disable=not show_progress
    ) as progress_bar:
        chains.warm_up(progress_bar.update)
        while True:
            chains.extend(planned_sweeps - chains.sweep_count, progress_bar.update)
            accuracy = monitor.assess_predictions(chains.draws)
            can_refine = planned_sweeps < refinement_limit
            required_se = target_se
            if can_refine:
                # Where the posterior variance is close to the noise's, a test error is more sensitive to this error.
                required_se = target_se * np.clip(accuracy.noise_to_variance_ratio / 3.5, 0.5, 1) ** 2
            is_at_limit = planned_sweeps == sweep_limit
            if accuracy.relative_se <= required_se or is_at_limit:
                r_hat = float(compute_r_hat(accuracy.predictions).max())
                if r_hat <= MAX_R_HAT or is_at_limit:
                    return chains.draws, monitor.compute_diagnostics(chains.draws, chains.sweep_count, accuracy, r_hat)
            growth = np.clip((accuracy.relative_se / required_se) ** 2, 1.25, 2)
            is_refining = can_refine and accuracy.relative_se <= target_se
            planned_sweeps = min(int(planned_sweeps * growth), refinement_limit if is_refining else sweep_limit)
            progress_bar.total = planned_sweeps


def _compute_sweep_limit(sampler: Sampler, chain_count: int, target_se: float) -> int:
    """Return the default limit on the sweeps of each chain."""
    target_factor = (_DEFAULT_TARGET_SE / min(target_se, _DEFAULT_TARGET_SE)) ** 2
    total_sweeps = min(sampler.max_operations / sampler.operations_per_sweep, _MAX_TOTAL_SWEEPS * target_factor)
    return max(int(total_sweeps / chain_count), sampler.min_sweep_limit)
