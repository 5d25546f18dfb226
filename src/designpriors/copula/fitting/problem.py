"""The optimisation problem for a set of rows: the solver's loss and penalty, and the conversion of its solutions.

The solver works on a flat vector of *standardised coefficients*, with one block per linear predictor. A block holds the
coefficients on the columns of Z. Unless centring fits the intercept, as it does under squared loss, the block ends with
one more, unpenalised coefficient: the intercept's change from that of the null fit.
"""

from functools import cached_property
from math import inf, sqrt

import numpy as np

from designpriors.copula.fitting.automatic_settings import estimate_noise_variance
from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.precision import compute_precision
from designpriors.copula.fitting.training import TrainingRows
from designpriors.copula.shapes import COPULAS, PriorShape, get_score_table
from designpriors.copula.solver.objective import Loss, Penalty
from designpriors.copula.solver.operators import make_dense_operator, make_low_rank_operator

# Under a copula, wide data keeps dense matrices while it is within both of these limits.
_MAX_DENSE_COLUMNS = 1000
_MAX_DENSE_COLUMNS_PER_ROW = 4
# From this many rows on, it pays to avoid passes over Z.
_MIN_TALL_ROW_COUNT = 2000
# A hundredfold rate already excludes a column, and a larger multiplier would only lose precision.
_MAX_SCALE_RATIO = 100
_GRADIENT_RELATIVE_ROUNDING_ERROR = 2e-14
_SCREENING_DECIMALS = 12


class Problem:
    """The objective for a set of training rows. Screening, Σ and δ are computed from those rows only.

    Parameters
    ----------
    inputs : FitInputs
        The data and settings.
    rows : ndarray of int, optional
        The indices of the training rows. The default is all rows.
    use_low_rank : bool, optional
        Whether the loss's Hessian and Σ⁻¹ have low-rank forms. This changes only the cost. By default wide data does.
    parent : Problem, optional
        For a cross-validation fold, the problem of all rows. The fold takes σ² from it, so that a rate has the same
        meaning in both.
    use_parent_scales : bool, default=True
        Whether a fold also penalises its coefficients per SD of the parent's columns, instead of its own.

    Attributes
    ----------
    rows : TrainingRows
        The standardised rows, with the columns that screening kept.
    block_count, block_size : int
        The number of linear predictors, and the number of standardised coefficients of each.
    penalty_factors : ndarray of shape (block_count * block_size,)
        The multiplier of each standardised coefficient's rate.
    loss : Loss
        The solver's loss.
    noise_variance : float or None
        σ², under squared loss.
    shrinkage : float
        δ.
    max_null_gradient : float
        The largest absolute entry of the loss's gradient at the null fit.
    null_curvature : float
        The loss's typical second derivative along a standardised column, at the null fit.
    """

    def __init__(
        self,
        inputs: FitInputs,
        rows: np.ndarray | None = None,
        *,
        use_low_rank: bool | None = None,
        parent: Problem | None = None,
        use_parent_scales: bool = True,
    ) -> None:
        self.inputs = inputs
        row_indices = np.arange(len(inputs.y)) if rows is None else rows
        self.rows = _screen_columns(inputs, row_indices)
        self.is_low_rank = self._is_low_rank_cheaper() if use_low_rank is None else use_low_rank
        if not self.is_low_rank and len(self.rows.y) >= _MIN_TALL_ROW_COUNT:
            if parent is not None:
                self._derive_gram_from_parent(row_indices, parent)
            if inputs.likelihood.is_quadratic:  # Squared loss needs only sums over the rows.
                self.rows.accumulate_sums_in_chunks()
        self.noise_variance = self._choose_noise_variance(parent)

        block_factors = self._compute_block_factors(parent if use_parent_scales else None)
        self.block_count = len(inputs.offset)
        self.block_size = len(block_factors)
        self.penalty_factors = np.tile(block_factors, self.block_count)
        self.loss = self._build_loss()
        self.shrinkage, self._precision = compute_precision(inputs, self.rows, block_factors, self.is_low_rank)

        self.max_null_gradient = float(np.abs(self.rows.null_scores).max(initial=0)) / self.dispersion
        self.null_curvature = self.rows.null_fit.curvature / self.dispersion
        # The first term is Cauchy and Schwarz's bound on an entry of the gradient of squared loss.
        gradient_magnitude = max(
            sqrt(2 * self.loss.value_at_zero * self.rows.total_weight / self.dispersion), self.rows.null_fit.magnitude
        )
        self._gradient_rounding_error = _GRADIENT_RELATIVE_ROUNDING_ERROR * gradient_magnitude

    @property
    def dispersion(self) -> float:
        """The divisor of the loss: σ² under squared loss, and otherwise 1."""
        return self.noise_variance or 1.0

    @property
    def nbytes(self) -> int:
        """The approximate memory of the solver's loss and penalty, in bytes. It excludes `rows`."""
        return self.loss.hessian.matrix.nbytes + self._precision.matrix.nbytes + 6 * self.loss.offset.nbytes

    @property
    def can_saturate(self) -> bool:
        """Whether there may be no unique, finite unpenalised fit, as with wide data or separable classes."""
        row_count, column_count = self.rows.shape
        return self.inputs.likelihood.allows_separation or column_count + self.rows.intercept_count >= row_count

    @cached_property
    def median_penalty_factor(self) -> float:
        """The upper median of the positive penalty factors."""
        positive_factors = self.penalty_factors[self.penalty_factors > 0]
        return float(np.sort(positive_factors)[len(positive_factors) // 2])

    @cached_property
    def lasso_max_rate(self) -> float:
        """The largest ratio of a penalised column's absolute gradient at the null fit to its penalty factor."""
        column_factors = self.penalty_factors[: len(self.rows.columns)]
        is_penalized = column_factors > 0
        gradients = np.abs(self.rows.null_scores[:, is_penalized]) / self.dispersion
        return float((gradients / column_factors[is_penalized]).max())

    def make_penalty(self, shape: PriorShape) -> Penalty:
        """Return the solver's penalty for a copula and marginal. A copula whose density is 1 becomes "independent"."""
        penalized_count = int(np.count_nonzero(self.penalty_factors)) // self.block_count
        if penalized_count < 2 or (shape.copula == "gauss" and self.shrinkage == 1):
            shape = PriorShape("independent", shape.l1_ratio)
        score_table = get_score_table(shape)
        copula_code = COPULAS.index(shape.copula)
        return Penalty(
            self._precision, self.penalty_factors, score_table, penalized_count, copula_code, shape.df, shape.l1_ratio
        )

    def compute_tolerances(self, rates: np.ndarray, tol: float) -> np.ndarray:
        """Return the KKT violation allowed at each rate: `tol` times the rate, or the gradient's rounding error."""
        relative_tolerance = tol * min(1.0, self.penalty_factors.max(initial=0))
        return np.maximum(relative_tolerance * rates, self._gradient_rounding_error)

    def convert_to_original_units(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Convert standardised coefficients to the units of X.

        Parameters
        ----------
        coefficients : ndarray of shape (n_rates, block_count * block_size)
            The standardised coefficients.

        Returns
        -------
        slopes : ndarray of shape (n_rates, block_count, n_features)
            They are zero for constant columns, and for those that screening dropped.
        intercepts : ndarray of shape (n_rates, block_count)
            They are zero if the family has no intercept.
        """
        rate_count = len(coefficients)
        column_count = len(self.rows.columns)
        feature_count = self.inputs.X.shape[1]
        blocks = coefficients.reshape(rate_count, self.block_count, self.block_size)
        slopes = blocks[:, :, :column_count] / self.rows.scales
        intercept_changes = blocks[:, :, column_count:].sum(axis=2)  # A sum over one coefficient, or over none.
        intercepts = self.rows.null_fit.intercepts + intercept_changes - slopes @ self.rows.means
        if not self.inputs.family.has_intercept:
            intercepts[:] = 0
        if column_count == feature_count:
            return slopes, intercepts
        padded_slopes = np.zeros((rate_count, self.block_count, feature_count))
        padded_slopes[:, :, self.rows.columns] = slopes
        return padded_slopes, intercepts

    def convert_from_problem(self, source: Problem, coefficients: np.ndarray) -> np.ndarray:
        """Return this problem's standardised coefficients for the fit that has `coefficients` in `source`."""
        (slopes,), (intercepts,) = source.convert_to_original_units(coefficients[None])
        slopes = slopes[:, self.rows.columns]
        intercept_changes = intercepts - self.rows.null_fit.intercepts + slopes @ self.rows.means
        blocks = np.column_stack([slopes * self.rows.scales, intercept_changes])
        return blocks[:, : self.block_size].ravel()

    def _is_low_rank_cheaper(self) -> bool:
        row_count, column_count = self.rows.shape
        if self.inputs.has_independent_copula:
            return column_count > row_count
        # A copula's fits are dense, and its low-rank form has twice the rank, so dense matrices pay for longer.
        return column_count > max(row_count, min(_MAX_DENSE_COLUMNS_PER_ROW * row_count, _MAX_DENSE_COLUMNS))

    def _derive_gram_from_parent(self, row_indices: np.ndarray, parent: Problem) -> None:
        """Compute a fold's Gram matrix as the parent's minus that of the omitted rows, if those are few."""
        occurrence_counts = np.bincount(row_indices, minlength=len(self.inputs.y))
        omitted_weights = self.inputs.weights * (1 - occurrence_counts)
        has_repeated_rows = omitted_weights.min() < 0
        is_cheaper = omitted_weights.sum() < self.rows.total_weight / 2
        if parent.rows.has_cached_gram and is_cheaper and not has_repeated_rows:
            omitted_rows = np.flatnonzero(omitted_weights != 0)
            self.rows.derive_gram(parent.rows, omitted_rows, omitted_weights[omitted_rows])

    def _choose_noise_variance(self, parent: Problem | None) -> float | None:
        if not self.inputs.likelihood.is_quadratic:
            return None
        given_variance = self.inputs.noise_variance if parent is None else parent.noise_variance
        return given_variance or estimate_noise_variance(self.rows)

    def _compute_block_factors(self, scale_source: Problem | None) -> np.ndarray:
        """Return one block's penalty factors (block_size,), per SD of the columns of any `scale_source`."""
        inputs = self.inputs
        block_factors = inputs.penalty_factors[self.rows.columns]
        if scale_source is not None:
            scale_ratios = scale_source.rows.feature_sds[self.rows.columns] / self.rows.scales
            block_factors *= np.clip(scale_ratios, 1 / _MAX_SCALE_RATIO, _MAX_SCALE_RATIO)
        if inputs.fit_intercept and inputs.family.has_intercept and not inputs.likelihood.is_quadratic:
            return np.append(block_factors, 0.0)
        return block_factors

    def _build_loss(self) -> Loss:
        """Return the loss divided by the dispersion, as a function of the standardised coefficients."""
        rows = self.rows
        likelihood = self.inputs.likelihood
        if likelihood.is_quadratic:
            # Centring y, instead of adding the intercept to the offset, loses no precision to a large mean.
            y = rows.y_centered
            offset = rows.offset
        else:
            y = rows.y
            offset = rows.offset + rows.null_fit.intercepts[:, None]

        if likelihood.is_quadratic and not self.is_low_rank:
            hessian = make_dense_operator(rows.gram / self.dispersion)
        else:
            transposed_design = np.ones((self.block_size, len(y)))
            transposed_design[: len(rows.columns)] = rows.Z.T
            hessian = make_low_rank_operator(transposed_design, np.zeros(offset.size))

        terms = likelihood.make_terms(y, rows.weights / self.dispersion, rows.null_fit)
        null_scores = rows.null_scores.ravel() / self.dispersion
        null_loss = rows.null_fit.loss / self.dispersion
        return Loss(hessian, terms, null_scores, null_loss, offset.ravel(), likelihood.count_couplings(terms))


def _screen_columns(inputs: FitInputs, row_indices: np.ndarray) -> TrainingRows:
    """Standardise the rows, keeping the unpenalised columns and the `inputs.screen` others with the largest scores."""
    rows = TrainingRows(inputs, row_indices, np.arange(inputs.X.shape[1]))
    if inputs.screen is None or inputs.screen >= len(rows.columns):
        return rows
    is_penalized = inputs.penalty_factors[rows.columns] > 0
    relative_scores = rows.null_scores / (np.abs(rows.null_scores).max() or 1)
    # Rounding makes identical columns tie, so that the first of them is kept.
    score_norms = np.linalg.norm(relative_scores, axis=0).round(_SCREENING_DECIMALS)
    ranking = np.argsort(np.where(is_penalized, -score_norms, -inf), kind="stable")
    kept_indices = np.sort(ranking[: inputs.screen + np.count_nonzero(~is_penalized)])
    return TrainingRows(inputs, row_indices, rows.columns[kept_indices])
