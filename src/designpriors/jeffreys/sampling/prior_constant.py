"""The prior's normalising constant, C₀ = ∫ |J|^½ dβ, by importance sampling of subsets of rows.

Row i has m_i trials and the weight w_i in J = XᵀWX. By the Cauchy–Binet formula |J| = Σ a_I² over the subsets I of d
rows, where a_I = |det X_I| Π √w_i. For a non-singular subset, a_I integrates to π^d Π √m_i. Normalised, it is the
density of the β under which the rows of I have independent Beta(½, ½) success probabilities. Therefore

    C₀ = Σ_I π^d Π √m_i · E[a_I / |J|^½],

where the expectation is under that density. The ratio never exceeds 1, so the weights are bounded. One draw takes
four steps.

1. Draw a *prefix* of d − 1 rows. Some are drawn by volume sampling on the columns with many ties, which ensures that
   rare levels of a factor are represented. The others are drawn independently. A singular prefix has weight zero.
2. Draw the *last row* near the span of the prefix, because nearly singular subsets dominate the sum.
3. Draw β from the density proportional to a_I.
4. The weight is π^d Π √m_i · a_I / |J|^½ divided by the probability of I. That probability is a sum of d terms,
   because any row of I could have been the last.
"""

import math
from dataclasses import replace

import numpy as np

from designpriors.errors import InputError
from designpriors.jeffreys.estimates import DEFAULT_MAX_DRAWS, DEFAULT_TARGET_SE, LogConstantEstimate, estimate_log_mean
from designpriors.jeffreys.optimization.basis import bound_rounding_errors
from designpriors.jeffreys.optimization.density import compute_half_log_determinants
from designpriors.jeffreys.optimization.model import BinomialModel
from designpriors.jeffreys.sampling.subset_kernels import (
    compute_last_row_probabilities,
    compute_prefix_normals,
    sample_last_rows,
    sample_rows_by_volume,
)

MAX_EVIDENCE_COEFFICIENTS = 40

_MIN_INITIAL_DRAWS = 64
_MAX_INITIAL_DRAWS = 4096
# The bounds on one extension of the sample, relative to its size.
_MIN_GROWTH = 0.25
_MAX_GROWTH = 3

_MIN_TIE_TOLERANCE = 1e-13
_MAX_TIE_TOLERANCE = 1e-7
_ROUNDING_SAFETY_FACTOR = 32

# A subset's term in C₀ grows with each row's trials at a power between ½ and 1.
_TRIALS_EXPONENT = 0.6
_MIN_TIED_ROW_FRACTION = 0.4
_PILOT_PREFIX_COUNT = 48
_MIN_NONSINGULAR_FRACTION = 1 / 12

_PREFIXES_PER_BATCH = 1024
# The number of linear predictors that are processed at once, so that they stay in the CPU cache.
_PREDICTORS_PER_BLOCK = 2**13
# Beyond this |η| a row's weight is below e⁻¹⁰⁰ under every link, and is taken as zero.
_MAX_WEIGHTED_ETA = 100.0


def estimate_log_prior_constant(
    model: BinomialModel,
    rng: np.random.Generator,
    target_se: float = DEFAULT_TARGET_SE,
    max_draws: int = DEFAULT_MAX_DRAWS,
) -> LogConstantEstimate:
    """Estimate log C₀, extending the sample until its standard error is at most `target_se`.

    `max_draws` and the result's `draws` count the expected number of non-singular subsets. A saturated model has only
    one subset, and its result is exact.
    """
    check_evidence_size(model.coefficient_count)
    if model.is_saturated:
        return LogConstantEstimate(
            model.coefficient_count * math.log(math.pi) + 0.5 * float(np.log(model.trials).sum())
        )
    sampler = SubsetSampler(model, rng)
    log_weights = np.empty(0)
    draw_count = 0
    # However similar the first weights are, a small `target_se` needs enough draws to include the rare large ones.
    new_draws = min(max(math.ceil(8 / target_se**2), _MIN_INITIAL_DRAWS), _MAX_INITIAL_DRAWS)
    while True:
        new_draws = min(new_draws, max_draws - draw_count)
        log_weights = np.append(
            log_weights, sampler.sample_log_weights(math.ceil(new_draws / sampler.nonsingular_fraction))
        )
        draw_count += new_draws
        estimate = estimate_log_mean(log_weights, sampler.total_draw_count)
        if estimate.se <= target_se or draw_count >= max_draws:
            return replace(estimate, draws=draw_count, converged=estimate.se <= target_se)
        growth = 1.1 * (estimate.se / target_se) ** 2 - 1  # Aim 10% above the required sample size.
        new_draws = math.ceil(draw_count * min(max(growth, _MIN_GROWTH), _MAX_GROWTH))


def check_evidence_size(coefficient_count: int) -> None:
    """Raise `InputError` if a model has too many coefficients for its prior constant to be estimated."""
    if coefficient_count > MAX_EVIDENCE_COEFFICIENTS:
        raise InputError(
            f"The model has {coefficient_count} coefficients, and the limit for the prior constant and the evidence is "
            f"{MAX_EVIDENCE_COEFFICIENTS}. Use fewer terms or merge levels."
        )


def compute_tie_tolerance(model: BinomialModel) -> float:
    """Return the distance, in the orthonormal basis, within which a row is treated as lying in the span of others.

    C₀ is discontinuous at such ties, so the tolerance must exceed the data's rounding error. It must also be as small
    as possible: true distances are as small as n^(−3/2), and the subsets that have them dominate C₀.
    """
    column_errors = bound_rounding_errors(model.columns)
    column_errors[np.ptp(model.columns, axis=1) == 0] = 0.0  # Rounding a constant column breaks no tie.
    rounding_distance = _ROUNDING_SAFETY_FACTOR * float(np.linalg.norm(column_errors @ np.abs(model.transform)))
    negligible_distance = 1e-4 * model.basis.shape[1] ** -1.5
    return min(max(rounding_distance, negligible_distance, _MIN_TIE_TOLERANCE), _MAX_TIE_TOLERANCE)


class SubsetSampler:
    """A generator of importance weights whose expectation is C₀. The module docstring describes one draw.

    Attributes
    ----------
    starts_drawn : int
        The number of draws so far, including the singular ones, whose weight is zero.
    nonsingular_fraction : float
        A pilot estimate of the probability that a prefix is not singular.
    """

    def __init__(self, model: BinomialModel, rng: np.random.Generator) -> None:
        self.total_draw_count = 0
        self._model = model
        self._rng = rng
        self._tie_tolerance = compute_tie_tolerance(model)
        self._row_probabilities = model.trials**_TRIALS_EXPONENT / np.sum(model.trials**_TRIALS_EXPONENT)
        # A subset's term in C₀ decays with the last row's distance at a power of about d/2.
        self._tail_weight = 1.0 if model.coefficient_count <= 2 else 0.003

        # Volume sampling avoids the nearly singular subsets that dominate C₀, so it is applied to the tied columns
        # only. If too many prefixes are then singular, it is applied to all columns.
        for columns in (_select_tied_columns(model.columns), model.basis):
            scaled_columns = columns * np.sqrt(self._row_probabilities)
            self._volume_basis = np.ascontiguousarray(np.linalg.qr(scaled_columns.T).Q.T)
            prefixes, _ = self._sample_prefixes(_PILOT_PREFIX_COUNT)
            self.nonsingular_fraction = max(len(prefixes), 1) / _PILOT_PREFIX_COUNT
            if self.nonsingular_fraction >= _MIN_NONSINGULAR_FRACTION:
                break

        self._block_size = max(_PREDICTORS_PER_BLOCK // len(model.trials), 1)
        # Allocating arrays of this size for every block would cost more in page faults than the arithmetic on them.
        self._coordinate_buffer, self._weighted_buffer = np.empty((2, self._block_size, *model.basis.shape))

    def sample_log_weights(self, draw_count: int) -> np.ndarray:
        """Make `draw_count` draws, and return the log weights of those whose subset is not singular."""
        self.total_draw_count += draw_count
        batches = [np.empty(0)]
        for start in range(0, draw_count, _PREFIXES_PER_BATCH):
            prefixes, normals = self._sample_prefixes(min(_PREFIXES_PER_BATCH, draw_count - start))
            if len(prefixes):
                subsets = np.column_stack([prefixes, self._sample_last_rows(normals)])
                batches.append(self._compute_log_weights(subsets, self._sample_subset_predictors(subsets.shape)))
        return np.concatenate(batches)

    def _sample_prefixes(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Draw `count` prefixes. Return the non-singular ones (n_kept, d − 1) and their normals (n_kept, d)."""
        prefix_length = self._model.coefficient_count - 1
        rank, row_count = self._volume_basis.shape
        prefixes = self._rng.choice(row_count, (count, max(prefix_length - rank, 0)), p=self._row_probabilities)
        if rank:
            # If the rank is d, volume sampling draws one row too many. The rows are exchangeable, so drop the last.
            volume_rows = sample_rows_by_volume(self._volume_basis, self._rng.random((count, rank)))
            prefixes = np.hstack([volume_rows[:, :prefix_length], prefixes])
        normals = compute_prefix_normals(self._model.basis, prefixes, self._tie_tolerance)
        is_nonsingular = normals.any(axis=1)
        return prefixes[is_nonsingular], normals[is_nonsingular]

    def _sample_last_rows(self, normals: np.ndarray) -> np.ndarray:
        """Draw a last row for each prefix, given the unit normals (n_subsets, d) to their spans."""
        uniforms = self._rng.random(len(normals))
        last_rows = np.empty(len(normals), np.int64)
        for block in self._split_into_blocks(len(normals)):
            distances = normals[block] @ self._model.basis
            last_rows[block] = sample_last_rows(
                distances, self._row_probabilities, self._tie_tolerance, self._tail_weight, uniforms[block]
            )
        return last_rows

    def _sample_subset_predictors(self, shape: tuple[int, ...]) -> np.ndarray:
        """Draw linear predictors η for which F(η) is Beta(½, ½). Those of a subset's d rows determine β."""
        probabilities = np.sin(0.5 * np.pi * self._rng.random(shape)) ** 2
        return self._model.link.quantile(probabilities.clip(1e-16, 1 - 1e-16))

    def _compute_log_weights(self, subsets: np.ndarray, subset_eta: np.ndarray) -> np.ndarray:
        """Return log(π^d Π √m_i · a_I / |J|^½ / P(I)) for each non-singular subset I.

        `subsets` holds row indices and `subset_eta` those rows' linear predictors. Both have shape (n_subsets, d).
        """
        model = self._model
        information, last_row_probabilities = self._evaluate_in_subset_coordinates(subsets, subset_eta)
        log_trials = np.log(model.trials[subsets]).sum(axis=1)
        # log a_I, since det X_I = 1 in the subset's coordinates.
        log_subset_terms = 0.5 * (np.log(model.link.tails(subset_eta).weight).sum(axis=1) + log_trials)
        log_ratios = np.minimum(log_subset_terms - compute_half_log_determinants(information), 0.0)
        log_integrands = model.coefficient_count * math.log(math.pi) + 0.5 * log_trials + log_ratios
        is_nonsingular = (last_row_probabilities > 0).all(axis=1)
        log_probabilities = self._compute_subset_log_probabilities(
            subsets[is_nonsingular], last_row_probabilities[is_nonsingular]
        )
        return log_integrands[is_nonsingular] - log_probabilities

    def _evaluate_in_subset_coordinates(
        self, subsets: np.ndarray, subset_eta: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Express the design in the coordinates in which a subset's rows are the identity, and use it twice.

        In these coordinates J is well conditioned however large β is. A row's coordinate k is also proportional to its
        distance from the span of the subset without row k.

        Returns
        -------
        information : ndarray of shape (n_subsets, d, d)
            J in the subset's coordinates.
        last_row_probabilities : ndarray of shape (n_subsets, d)
            The probability of drawing row k of the subset last, given the other rows as the prefix.
        """
        model = self._model
        dimension, row_count = model.basis.shape
        subset_coefficients = (subset_eta - model.offset[subsets])[:, None, :]
        inverses = np.linalg.inv(model.basis.T[subsets].transpose(0, 2, 1))
        tie_tolerances = self._tie_tolerance * np.linalg.norm(inverses, axis=2)
        information = np.empty_like(inverses)
        last_row_probabilities = np.empty(subsets.shape)
        for block in self._split_into_blocks(len(subsets)):
            coordinates = self._coordinate_buffer[: len(inverses[block])]
            distances = coordinates.reshape(-1, row_count)  # A view, so the product also fills `coordinates`.
            np.matmul(inverses[block].reshape(-1, dimension), model.basis, out=distances)
            last_row_probabilities[block] = compute_last_row_probabilities(
                distances,
                self._row_probabilities,
                tie_tolerances[block].ravel(),
                self._tail_weight,
                subsets[block].ravel(),
            ).reshape(-1, dimension)
            eta = (subset_coefficients[block] @ coordinates)[:, 0] + model.offset
            information[block] = self._compute_information(coordinates, eta)
        return information, last_row_probabilities

    def _compute_information(self, coordinates: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Return XᵀWX (n_subsets, d, d) from the designs Xᵀ (n_subsets, d, n) and the predictors (n_subsets, n)."""
        weights = np.zeros_like(eta)
        has_weight = np.abs(eta) < _MAX_WEIGHTED_ETA
        weights[has_weight] = self._model.link.tails(eta[has_weight]).weight
        weights *= self._model.trials
        weighted = np.multiply(coordinates, weights[:, None, :], out=self._weighted_buffer[: len(eta)])
        return weighted @ coordinates.transpose(0, 2, 1)

    def _compute_subset_log_probabilities(self, subsets: np.ndarray, last_row_probabilities: np.ndarray) -> np.ndarray:
        """Return log P(I), where P(I) = Σ_k P(the prefix is I without row k) · P(row k is last | that prefix).

        Let p_i be the row probabilities, r the rank of the volume basis, and G (d × r) the subset's rows in that basis,
        each divided by √p_i. Summing over the rows that volume sampling may have drawn gives a determinant, again by
        the Cauchy–Binet formula, so the probability of the prefix without row k is

            (d − 1 − r)! · Π p_i · det(GᵀG) · (1 − the leverage of row k in G) / p_k    if r < d,
            (1 / d) · Π p_i · det(GᵀG) · ‖column k of G⁻¹‖² / p_k                       if r = d.
        """
        dimension = self._model.coefficient_count
        rank = len(self._volume_basis)
        row_probabilities = self._row_probabilities[subsets]
        log_order_factor = math.lgamma(dimension - rank) if rank < dimension else -math.log(dimension)
        log_common_factor = np.log(row_probabilities).sum(axis=1) + log_order_factor
        terms = last_row_probabilities
        if rank:
            G = self._volume_basis.T[subsets] / np.sqrt(row_probabilities)[:, :, None]
            Q, R = np.linalg.qr(G)
            log_common_factor += 2 * np.log(np.abs(R.diagonal(axis1=1, axis2=2))).sum(axis=1)
            deletion_factors = 1 - (Q**2).sum(axis=2) if rank < dimension else (np.linalg.inv(G) ** 2).sum(axis=1)
            terms = terms * np.maximum(deletion_factors, 0.0)
        return log_common_factor + np.log((terms / row_probabilities).sum(axis=1))

    def _split_into_blocks(self, count: int) -> list[slice]:
        return [slice(start, start + self._block_size) for start in range(0, count, self._block_size)]


def _select_tied_columns(columns: np.ndarray) -> np.ndarray:
    """Return those of the design's `columns` (d, n) in which more than 40% of the rows have the same value.

    The result is empty if the intercept is the only such column.
    """
    sorted_columns = np.sort(columns, axis=1)
    lag = max(int(_MIN_TIED_ROW_FRACTION * columns.shape[1]), 1)
    is_tied = (sorted_columns[:, lag:] == sorted_columns[:, :-lag]).any(axis=1)
    is_constant = sorted_columns[:, 0] == sorted_columns[:, -1]
    return columns[is_tied] if (is_tied & ~is_constant).any() else columns[:0]
