"""The training rows of a fit or a fold: duplicates merged, constant columns dropped, and the others standardised."""

from functools import cached_property

import numpy as np

from designpriors._utils.jit import jit_kernel
from designpriors.copula.fitting.inputs import FitInputs
from designpriors.likelihoods.base import NullFit
from designpriors.likelihoods.gaussian import compute_weighted_mean

# A chunk of Z with this many cells stays in the CPU cache.
_CHUNK_CELLS = 50_000
# A column whose SD is at most this fraction of its magnitude varies by rounding error only.
_CONSTANT_COLUMN_TOLERANCE = 1e-14
# Beyond either of these ratios, deriving a Gram matrix from that of more rows would lose significant digits.
_MAX_SCALE_RATIO = 2
_MAX_MEAN_TO_SCALE_RATIO = 1e4


class TrainingRows:
    """A subset of the rows, standardised by its own means and SDs so that nothing leaks from the other rows.

    Rows of weight zero are dropped, and duplicate rows become one row with their total weight. Z denotes the
    standardised matrix, and W the diagonal matrix of the weights. Matrices are computed on first use and cached.

    Parameters
    ----------
    inputs : FitInputs
        All the rows.
    rows : ndarray of int
        The indices of the training rows, which may repeat.
    columns : ndarray of int
        The ascending indices of the candidate columns.

    Attributes
    ----------
    shape : (int, int)
        (n_rows, n_columns), the shape of Z.
    indices : ndarray of shape (n_rows,)
        The index in X of each distinct row.
    y : ndarray of shape (n_rows,) or (n_rows, n_response_columns)
        The encoded response.
    weights : ndarray of shape (n_rows,)
        The weights of the distinct rows.
    total_weight : float
        Their sum.
    offset : ndarray of shape (n_blocks, n_rows)
        The offsets.
    is_centered : bool
        Whether the columns are centred. If not, every mean is 0 and every SD is a root mean square.
    columns : ndarray of shape (n_columns,)
        The indices of the candidate columns that are not constant.
    means, scales : ndarray of shape (n_columns,)
        The means and SDs of those columns, so that Z = (X[:, columns] − means) / scales.
    feature_sds, feature_minima, feature_maxima : ndarray of shape (n_features,)
        The SD and the range of every column of X.
    """

    def __init__(self, inputs: FitInputs, rows: np.ndarray, columns: np.ndarray) -> None:
        self._X = _make_read_only_view(inputs.X)
        self._likelihood = inputs.likelihood
        self.indices, self.weights = _merge_duplicate_rows(inputs, rows)
        self.total_weight = float(self.weights.sum())
        self.y = inputs.y[self.indices]
        self.offset = inputs.offset.take(self.indices, axis=1)
        self.is_centered = inputs.fit_intercept

        # Moments are taken about the first row, the origin, so that a large mean loses no precision.
        first_row = inputs.X[self.indices[0]]
        origin = first_row.copy() if self.is_centered else np.zeros(len(first_row))
        mean_deviations = np.zeros(len(origin))
        mean_squares = np.zeros(len(origin))
        self.feature_minima = first_row.copy()
        self.feature_maxima = first_row.copy()
        _accumulate_column_statistics(
            self._X,
            self.indices,
            self.weights / self.total_weight,
            origin,
            mean_deviations,
            mean_squares,
            self.feature_minima,
            self.feature_maxima,
        )
        if not self.is_centered:
            mean_deviations[:] = 0
        self.feature_sds = np.sqrt(np.maximum(mean_squares - mean_deviations**2, 0))

        is_varying = self.feature_sds > _CONSTANT_COLUMN_TOLERANCE * np.abs(origin)
        self.columns = columns[is_varying[columns]]
        self._origin = origin[self.columns]
        self._mean_deviations = mean_deviations[self.columns]
        self.means = self._origin + self._mean_deviations
        self.scales = self.feature_sds[self.columns]
        self.shape = (len(self.indices), len(self.columns))

    @property
    def intercept_count(self) -> int:
        """The degrees of freedom that centring uses: 1 or 0."""
        return 1 if self.is_centered else 0

    @property
    def has_cached_gram(self) -> bool:
        """Whether `gram` has been computed and not released."""
        return "gram" in vars(self)

    @cached_property
    def Z(self) -> np.ndarray:
        """The standardised columns, of shape (n_rows, n_columns)."""
        return self._standardize(self.indices)

    @cached_property
    def weighted_Z(self) -> np.ndarray:
        """√W·Z, of shape (n_rows, n_columns)."""
        return _multiply_by_root_weights(self.Z, self.weights)

    @cached_property
    def gram(self) -> np.ndarray:
        """ZᵀWZ, of shape (n_columns, n_columns)."""
        return self.weighted_Z.T @ self.weighted_Z

    @cached_property
    def row_gram(self) -> np.ndarray:
        """√W·ZZᵀ·√W, of shape (n_rows, n_rows). It has the same non-zero eigenvalues as `gram`."""
        return self.weighted_Z @ self.weighted_Z.T

    @cached_property
    def fourth_moment(self) -> float:
        """`compute_fourth_moment` of Z."""
        return compute_fourth_moment(self.Z, self.weights)

    @cached_property
    def y_mean(self) -> float:
        """The weighted mean of a numeric response, or 0 without centring."""
        return compute_weighted_mean(self.y, self.weights) if self.is_centered else 0.0

    @cached_property
    def y_centered(self) -> np.ndarray:
        """A numeric response minus `y_mean`, of shape (n_rows,)."""
        return self.y - self.y_mean

    @cached_property
    def null_fit(self) -> NullFit:
        """The fit without features."""
        return self._likelihood.fit_null(self.y, self.weights, self.offset, self.is_centered)

    @cached_property
    def null_scores(self) -> np.ndarray:
        """The negative gradient of the loss at the null fit, of shape (n_blocks, n_columns).

        Under squared loss it is ZᵀW(y − ȳ). Its magnitudes rank the features as their score statistics do.
        """
        return self.null_fit.residuals @ self.Z

    def derive_gram(self, superset: TrainingRows, omitted_rows: np.ndarray, omitted_weights: np.ndarray) -> None:
        """Set `gram` by downdating that of `superset`. Do nothing if the columns differ or precision would be lost.

        `superset` consists of these rows and of the `omitted_rows` of X (n_omitted,), with their `omitted_weights`.
        """
        if not np.array_equal(self.columns, superset.columns):
            return
        scale_ratios = superset.scales / self.scales
        has_large_mean = (np.abs(superset.means) > _MAX_MEAN_TO_SCALE_RATIO * superset.scales).any()
        if scale_ratios.max(initial=0) > _MAX_SCALE_RATIO or has_large_mean:
            return
        omitted_Z = _multiply_by_root_weights(superset._standardize(omitted_rows), omitted_weights)
        mean_shifts = (self.means - superset.means) / superset.scales
        centered_gram = superset.gram - omitted_Z.T @ omitted_Z - self.total_weight * np.outer(mean_shifts, mean_shifts)
        self.gram = centered_gram * np.outer(scale_ratios, scale_ratios)

    def accumulate_sums_in_chunks(self) -> None:
        """Set `null_scores`, `fourth_moment` and `gram` in one pass over chunks of rows, without storing Z."""
        row_count, column_count = self.shape
        needs_gram = not self.has_cached_gram
        chunk_size = max(_CHUNK_CELLS // max(column_count, 1), 1)
        if needs_gram:
            # Each chunk costs an addition of Gram matrices, which must stay cheap relative to its product.
            chunk_size = max(chunk_size, 2 * column_count)

        null_scores = np.zeros((len(self.offset), column_count))
        fourth_moment = 0.0
        gram = np.zeros((column_count, column_count))
        for start in range(0, row_count, chunk_size):
            chunk = slice(start, start + chunk_size)
            Z = self._standardize(self.indices[chunk])
            null_scores += self.null_fit.residuals[:, chunk] @ Z
            fourth_moment += compute_fourth_moment(Z, self.weights[chunk])
            if needs_gram:
                weighted_Z = _multiply_by_root_weights(Z, self.weights[chunk])
                gram += weighted_Z.T @ weighted_Z

        self.null_scores = null_scores
        self.fourth_moment = fourth_moment
        if needs_gram:
            self.gram = gram

    def release_matrices(self) -> None:
        """Free Z and the matrices computed from it. The statistics of the columns remain."""
        for name in ("Z", "weighted_Z", "gram", "row_gram"):
            vars(self).pop(name, None)

    def _standardize(self, rows: np.ndarray) -> np.ndarray:
        """Return the given rows of X, standardised, with shape (len(rows), n_columns)."""
        Z = np.empty((len(rows), len(self.columns)))
        _standardize_rows(self._X, rows, self.columns, self._origin, self._mean_deviations, 1 / self.scales, Z)
        return Z


def compute_fourth_moment(Z: np.ndarray, weights: np.ndarray) -> float:
    """Return Σᵢ wᵢ‖zᵢ‖⁴ over the rows zᵢ of Z, which Ledoit and Wolf's shrinkage needs."""
    return float(weights @ np.einsum("ij,ij->i", Z, Z) ** 2)


def _multiply_by_root_weights(Z: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return √W·Z, without a copy if every weight is 1."""
    if (weights == 1).all():
        return Z
    return Z * np.sqrt(weights)[:, None]


def _make_read_only_view(X: np.ndarray) -> np.ndarray:
    """Return a read-only view, so that one compiled signature serves both writable and read-only inputs."""
    view = X.view()
    view.flags.writeable = False
    return view


def _merge_duplicate_rows(inputs: FitInputs, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first occurrence in `rows` of each distinct row with positive weight, and its total weight."""
    rows = rows[inputs.weights[rows] > 0]
    row_codes = inputs.first_duplicates[rows]
    if (row_codes[1:] > row_codes[:-1]).all():
        return rows, inputs.weights[rows]
    first_indices = np.sort(np.unique(row_codes, return_index=True)[1])
    weight_by_code = np.bincount(row_codes, inputs.weights[rows])
    return rows[first_indices], weight_by_code[row_codes[first_indices]]


@jit_kernel
def _accumulate_column_statistics(
    X: np.ndarray,
    rows: np.ndarray,
    weight_fractions: np.ndarray,
    origin: np.ndarray,
    mean_deviations: np.ndarray,
    mean_squares: np.ndarray,
    minima: np.ndarray,
    maxima: np.ndarray,
) -> None:
    """Update each column's first two moments about `origin`, and its range, in one pass over the rows.

    Parameters
    ----------
    X : ndarray of shape (n_all_rows, n_features)
        The features.
    rows, weight_fractions : ndarray of shape (n_rows,)
        The indices of the rows, and their weights divided by the total.
    origin : ndarray of shape (n_features,)
        The point about which the moments are taken.
    mean_deviations, mean_squares, minima, maxima : ndarray of shape (n_features,)
        Updated in place.
    """
    for i in range(len(rows)):
        row = X[rows[i]]
        weight_fraction = weight_fractions[i]
        for j in range(len(origin)):
            deviation = row[j] - origin[j]
            mean_deviations[j] += weight_fraction * deviation
            mean_squares[j] += weight_fraction * deviation * deviation
        for j in range(len(origin)):
            value = row[j]
            minima[j] = value if value < minima[j] else minima[j]
            maxima[j] = value if value > maxima[j] else maxima[j]


@jit_kernel
def _standardize_rows(
    X: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    origin: np.ndarray,
    mean_deviations: np.ndarray,
    inverse_scales: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write ((X[rows][:, columns] − origin) − mean_deviations) · inverse_scales to `out` (n_rows, n_columns)."""
    for i in range(len(rows)):
        row = X[rows[i]]
        out_row = out[i]
        if len(columns) == len(row):
            for j in range(len(columns)):
                out_row[j] = row[j] - origin[j]
        else:
            for j in range(len(columns)):
                out_row[j] = row[columns[j]] - origin[j]
        # In a single loop the compiler could add `origin` and `mean_deviations` first, which rounds away a small SD.
        for j in range(len(columns)):
            out_row[j] = (out_row[j] - mean_deviations[j]) * inverse_scales[j]
