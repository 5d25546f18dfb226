"""The maximum log likelihood of each of very many submodels, by a compiled Newton's method with backtracking.

Only the maximum is needed, so the iteration updates the linear predictor η and never forms the coefficients. The full
design has n rows and p columns, and a submodel has d of the columns.
"""

import numpy as np

from designpriors._utils.jit import jit_inline, jit_kernel
from designpriors.jeffreys.model_search.space import build_submodel, list_model_columns
from designpriors.jeffreys.optimization.mode import find_maximum
from designpriors.jeffreys.sampling.link_tables import LOG_CDF, LOG_SF, evaluate_log_tail, tabulate_link
lazy from designpriors.formulas.design import Design

_MAX_ITERATIONS = 100
# A predicted gain in log L below this value is added without taking the step. The remaining error is no larger, even
# under separation.
_GAIN_TOLERANCE = 3e-3
_BACKTRACKING_FACTOR = 4
_MIN_STEP_SIZE = 1e-12
# A badly misclassified row has a score but almost no curvature, which would make the Newton step unbounded.
_MIN_CURVATURE_PER_SCORE = 1e-4
_PIVOT_TOLERANCE = 1e-14
# `_fill_information` works in blocks, which may extend this many indices beyond d.
_BLOCK_PADDING = 3


class LikelihoodMaximizer:
    """Maximises log L, without the binomial coefficients, for submodels of `design` under the binomial `link`.

    Attributes
    ----------
    row_count : int
        The number of distinct rows.
    trial_count : float
        The total number of trials.
    """

    def __init__(self, design: Design, link: str) -> None:
        full_model = build_submodel(design, np.ones(len(design.terms), dtype=bool), link)
        self.row_count = len(full_model.trials)
        self.trial_count = float(full_model.trials.sum())
        self._design = design
        self._full_model = full_model
        self._counts = np.array([full_model.successes, full_model.failures])
        self._offset = np.array(full_model.offset)
        self._cubics = tabulate_link(full_model.link).cubics

        # Standardising changes no maximum, and improves the conditioning.
        columns = full_model.columns.copy()
        if design.has_intercept:
            columns[1:] -= columns[1:].mean(axis=1, keepdims=True)
        self._columns = columns / np.linalg.norm(columns, axis=1, keepdims=True)

        # `_term_columns[t, j]` is 1.0 if column j belongs to term t.
        self._term_columns = np.zeros((len(design.terms), full_model.coefficient_count))
        for term_index, column_indices in enumerate(design.terms.values()):
            self._term_columns[term_index, column_indices] = 1.0
        self._is_intercept = ~self._term_columns.any(axis=0)

        smoothed_proportions = (full_model.successes + 0.1) / (full_model.trials + 0.2)
        self._set_initial_predictor(full_model.link.quantile(smoothed_proportions))

    def maximize(self, models: np.ndarray) -> np.ndarray:
        """Return each model's maximum of log L, or its supremum under separation, of shape (n_models,)."""
        column_masks = (models @ self._term_columns > 0) | self._is_intercept
        return _maximize_log_likelihoods(
            self._columns,
            self._counts,
            self._offset,
            self._cubics,
            self._initial_gram,
            self._initial_moments,
            column_masks,
        )

    def set_warm_start(self, model: np.ndarray) -> None:
        """Start later fits near the posterior mode of `model`. Models that fit as well then take half the steps."""
        full_model = self._full_model
        mode = find_maximum(build_submodel(self._design, model, full_model.link.name))
        columns = full_model.columns[list_model_columns(self._design, model)]
        self._set_initial_predictor(mode.coefficients @ columns + full_model.offset)

    def compute_term_similarities(self) -> np.ndarray:
        """Return the approximate R² of the narrower term of each pair on the other, of shape (n_terms, n_terms)."""
        widths = self._term_columns.sum(axis=1)
        squared_correlations = self._term_columns @ (self._columns @ self._columns.T) ** 2 @ self._term_columns.T
        return np.minimum(squared_correlations / np.minimum.outer(widths, widths), 1.0)

    def _set_initial_predictor(self, eta: np.ndarray) -> None:
        """Start each fit at the weighted least-squares regression of `eta` (n,) on the submodel's columns."""
        full_model = self._full_model
        weighted_columns = self._columns * (full_model.trials * full_model.link.tails(eta).weight)
        self._initial_gram = weighted_columns @ self._columns.T
        self._initial_moments = weighted_columns @ (eta - full_model.offset)


@jit_kernel
def _maximize_log_likelihoods(
    columns: np.ndarray,
    counts: np.ndarray,
    offset: np.ndarray,
    cubics: np.ndarray,
    initial_gram: np.ndarray,
    initial_moments: np.ndarray,
    column_masks: np.ndarray,
) -> np.ndarray:
    """Run Newton's method for each submodel.

    Parameters
    ----------
    columns : ndarray of shape (p, n)
        The transposed full design.
    counts : ndarray of shape (2, n)
        The successes and the failures.
    offset : ndarray of shape (n,)
        The offset of η.
    cubics : ndarray
        `LinkTables.cubics`.
    initial_gram, initial_moments : ndarrays of shapes (p, p) and (p,)
        The normal equations whose restriction to a submodel gives its first step, from η = offset.
    column_masks : bool ndarray of shape (n_models, p)
        The columns of each submodel.

    Returns
    -------
    ndarray of shape (n_models,)
        The maxima of log L.
    """
    column_count, row_count = columns.shape
    maxima = np.empty(len(column_masks))
    column_indices = np.zeros(column_count + _BLOCK_PADDING, np.int64)
    information = np.empty((column_count + _BLOCK_PADDING, column_count + _BLOCK_PADDING))
    step = np.empty(column_count)  # It holds the gradient until `_solve_newton_system` overwrites it.
    eta = np.empty(row_count)
    eta_step = np.empty(row_count)
    weighted_columns = np.empty((2, row_count))
    scores = np.empty(row_count)
    curvatures = np.empty(row_count)
    for model in range(len(column_masks)):
        dimension = 0
        for column in range(column_count):
            if column_masks[model, column]:
                column_indices[dimension] = column
                dimension += 1
        for i in range(dimension):
            step[i] = initial_moments[column_indices[i]]
            for j in range(i + 1):
                information[i, j] = initial_gram[column_indices[i], column_indices[j]]
        for row in range(row_count):
            eta[row] = offset[row]

        log_likelihood = -np.inf
        for _ in range(_MAX_ITERATIONS):
            predicted_gain = _solve_newton_system(information, step, dimension) / 2
            if predicted_gain < _GAIN_TOLERANCE and log_likelihood > -np.inf:
                log_likelihood += predicted_gain
                break
            _multiply_columns(columns, column_indices, dimension, step, eta_step)

            step_size = 1.0
            while step_size > _MIN_STEP_SIZE:
                trial_value = _evaluate_log_likelihood(eta, eta_step, step_size, counts, cubics, scores, curvatures)
                if trial_value > log_likelihood:
                    break
                step_size /= _BACKTRACKING_FACTOR
            if not trial_value > log_likelihood:
                break

            log_likelihood = trial_value
            for row in range(row_count):
                eta[row] += step_size * eta_step[row]
            for i in range(dimension):
                step[i] = _compute_dot_product(scores, columns[column_indices[i]])
            _fill_information(columns, column_indices, dimension, curvatures, weighted_columns, information)
        maxima[model] = min(log_likelihood, 0.0)
    return maxima


@jit_inline
def _multiply_columns(
    columns: np.ndarray, column_indices: np.ndarray, dimension: int, coefficients: np.ndarray, product: np.ndarray
) -> None:
    """Fill `product` (n,) with the submodel's design times `coefficients[:dimension]`."""
    for row in range(len(product)):
        product[row] = 0.0
    for i in range(dimension):
        column = columns[column_indices[i]]
        coefficient = coefficients[i]
        for row in range(len(product)):
            product[row] += coefficient * column[row]


@jit_inline
def _compute_dot_product(left: np.ndarray, right: np.ndarray) -> float:
    total = 0.0
    for row in range(len(left)):
        total += left[row] * right[row]
    return total


@jit_inline
def _fill_information(
    columns: np.ndarray,
    column_indices: np.ndarray,
    dimension: int,
    curvatures: np.ndarray,
    weighted_columns: np.ndarray,
    information: np.ndarray,
) -> None:
    """Fill the lower triangle of `information` with Xᵀ diag(`curvatures`) X, for the submodel's design X.

    It works in blocks of 2 × 4 entries, whose sums stay in registers. `weighted_columns` (2, n) is scratch space.
    """
    for i in range(0, dimension, 2):
        for k in range(2):
            for row in range(len(curvatures)):
                weighted_columns[k, row] = curvatures[row] * columns[column_indices[i + k], row]
        for j in range(0, i + 2, 4):
            column0 = columns[column_indices[j]]
            column1 = columns[column_indices[j + 1]]
            column2 = columns[column_indices[j + 2]]
            column3 = columns[column_indices[j + 3]]
            sum00 = 0.0
            sum01 = 0.0
            sum02 = 0.0
            sum03 = 0.0
            sum10 = 0.0
            sum11 = 0.0
            sum12 = 0.0
            sum13 = 0.0
            for row in range(len(curvatures)):
                weighted0 = weighted_columns[0, row]
                weighted1 = weighted_columns[1, row]
                sum00 += weighted0 * column0[row]
                sum01 += weighted0 * column1[row]
                sum02 += weighted0 * column2[row]
                sum03 += weighted0 * column3[row]
                sum10 += weighted1 * column0[row]
                sum11 += weighted1 * column1[row]
                sum12 += weighted1 * column2[row]
                sum13 += weighted1 * column3[row]
            information[i, j] = sum00
            information[i, j + 1] = sum01
            information[i, j + 2] = sum02
            information[i, j + 3] = sum03
            information[i + 1, j] = sum10
            information[i + 1, j + 1] = sum11
            information[i + 1, j + 2] = sum12
            information[i + 1, j + 3] = sum13


@jit_inline
def _evaluate_log_likelihood(
    eta: np.ndarray,
    eta_step: np.ndarray,
    step_size: float,
    counts: np.ndarray,
    cubics: np.ndarray,
    scores: np.ndarray,
    curvatures: np.ndarray,
) -> float:
    """Return log L at `eta + step_size * eta_step`.

    Also fill `scores` and `curvatures` with each row's first derivative and negated second derivative by η.
    """
    total = 0.0
    for row in range(len(eta)):
        score = 0.0
        curvature = 0.0
        for tail in (LOG_CDF, LOG_SF):
            if counts[tail, row] > 0:
                value, slope, second_derivative = evaluate_log_tail(eta[row] + step_size * eta_step[row], tail, cubics)
                total += counts[tail, row] * value
                score += counts[tail, row] * slope
                curvature -= counts[tail, row] * second_derivative
        scores[row] = score
        curvatures[row] = max(curvature, _MIN_CURVATURE_PER_SCORE * abs(score))
    return total


@jit_inline
def _solve_newton_system(matrix: np.ndarray, vector: np.ndarray, dimension: int) -> float:
    """Overwrite the gradient g in `vector` with H⁻¹g, for H in the lower triangle of `matrix`, and return gᵀH⁻¹g.

    `matrix` is overwritten with the Cholesky factor, whose diagonal is stored as reciprocals. The step is zero in any
    direction whose curvature is lost to rounding.
    """
    quadratic_form = 0.0
    for i in range(dimension):
        min_pivot = _PIVOT_TOLERANCE * matrix[i, i] + 1e-200
        for j in range(i + 1):
            entry = matrix[i, j]
            for k in range(j):
                entry -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = entry * matrix[j, j]
                vector[i] -= matrix[i, j] * vector[j]  # Forward substitution.
            else:
                matrix[i, i] = 1 / np.sqrt(entry) if entry > min_pivot else 0.0
        vector[i] *= matrix[i, i]
        quadratic_form += vector[i] ** 2
    for i in range(dimension - 1, -1, -1):  # Back substitution.
        vector[i] *= matrix[i, i]
        for j in range(i):
            vector[j] -= matrix[i, j] * vector[i]
    return quadratic_form
