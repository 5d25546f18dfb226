"""The steps of Efron's approximation for tied event times, generalised to weighted rows.

For d tied events, Efron's rule removes the events from the risk set in d equal steps. The steps are evaluated with
r = 1, 2, …, d of the events still at risk, so each quantity of the partial likelihood is a sum Σ f(r). Weights count
rows. A total weight of 2.5 therefore has steps at 1 and 2, and a step at 2.5 with half the mass.

So that the cost does not grow with the weights, the integers are divided into runs. The sum over each run is replaced
by the three-point Gauss rule for a discrete uniform distribution. That is exact for runs of up to three integers, and
otherwise accurate to about 10⁻¹⁰.
"""

from typing import NamedTuple

import numpy as np

# Run k covers the integers in (_RUN_EDGES[k], _RUN_EDGES[k + 1]]. A long run has about an eighth as many integers as
# precede it, which keeps it far from the singularity of log r and 1/r at 0.
_RUN_EDGES = np.unique(np.floor(1.125 ** np.arange(-1, 3000)))


class EfronSteps(NamedTuple):
    """The steps of all event times, such that Σ f(r) ≈ Σ masses·f(remaining_weights) for each time.

    Attributes
    ----------
    time_indices : ndarray of shape (n_steps,)
        The index of the event time to which each step belongs, in ascending order.
    remaining_weights : ndarray of shape (n_steps,)
        r, the weight of the tied events that are still at risk.
    masses : ndarray of shape (n_steps,)
        The positive weight of the step. The masses of one time sum to its event weight.
    """

    time_indices: np.ndarray
    remaining_weights: np.ndarray
    masses: np.ndarray


def compute_efron_steps(event_weights: np.ndarray) -> EfronSteps:
    """Compute the steps for `event_weights` (n_event_times,), the total weight of the events at each time."""
    all_time_indices = np.arange(len(event_weights))
    integer_parts = np.floor(event_weights)
    run_counts = np.searchsorted(_RUN_EDGES, integer_parts)
    run_time_indices = np.repeat(all_time_indices, run_counts)
    run_indices = np.arange(len(run_time_indices)) - np.repeat(run_counts.cumsum() - run_counts, run_counts)
    run_lengths = np.minimum(_RUN_EDGES[run_indices + 1], integer_parts[run_time_indices]) - _RUN_EDGES[run_indices]

    # The Gauss nodes are the centre of a run and two points at equal distances from it.
    centers = _RUN_EDGES[run_indices] + (run_lengths + 1) / 2
    squared_distances = np.abs(3 * run_lengths**2 - 7) / 20
    distances = np.sqrt(squared_distances)
    outer_masses = np.where(run_lengths == 2, 1, run_lengths * ((run_lengths**2 - 1) / (24 * squared_distances)))
    center_masses = run_lengths - 2 * outer_masses

    # Three steps for each run, and one for the fractional part of each weight.
    time_indices = np.concatenate([run_time_indices, run_time_indices, run_time_indices, all_time_indices])
    remaining_weights = np.concatenate([centers - distances, centers, centers + distances, event_weights])
    masses = np.concatenate([outer_masses, center_masses, outer_masses, event_weights - integer_parts])
    selected = np.flatnonzero(masses > 0)
    selected = selected[time_indices[selected].argsort(kind="stable")]
    return EfronSteps(time_indices[selected], remaining_weights[selected], masses[selected])
