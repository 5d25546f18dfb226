"""What each term contributes to a posterior's linear predictor f: its importance, its partial effect, and its shape.

A *term* is a set of columns of X. The results describe the function f, whichever parts of the model represent it: a
straight line counts as linear even if the Gaussian process fits some of it.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
lazy import pandas as pd

from designpriors._utils.parallel import limit_blas_threads
from designpriors._utils.validation import get_central_levels
from designpriors.copula.sampler.posterior import Posterior
from designpriors.prediction.smooth_basis import compute_matern_kernel, compute_squared_distances

MAX_REFERENCE_ROWS = 1024
_DRAW_COUNT = 512
# The Gaussian process is averaged over this many rows, for one effect and for the effects of all terms.
_EFFECT_BACKGROUND_ROWS = 128
_DECOMPOSITION_BACKGROUND_ROWS = 16
_MAX_DECOMPOSED_ROWS = 256
_MANY_TERMS = 200  # With more terms than this, importance uses a quarter of the pairs of rows.


def select_reference_rows(
    X: np.ndarray, weights: np.ndarray, seed: int, max_count: int = MAX_REFERENCE_ROWS
) -> np.ndarray:
    """Return up to `max_count` rows of X in random order, each about as often as its weight implies."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(X))
    if (weights == weights[0]).all():
        return X[order[:max_count]]
    positions = (np.arange(max_count) + 0.5) / max_count * weights.sum()
    return X[rng.permutation(order[np.searchsorted(weights[order].cumsum(), positions)])]


class TermAnalysis:
    """Summaries of the terms, in the units of the linear predictor: those of a numeric response, or log odds.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    rows : ndarray of shape (n_rows, n_features)
        Rows that represent the training data, in random order.
    terms : mapping of str to sequence of int
        The columns of each term.
    group_labels : sequence of str
        The label of each of the posterior's group terms.
    """

    def __init__(
        self, posterior: Posterior, rows: np.ndarray, terms: Mapping[str, Sequence[int]], group_labels: Sequence[str]
    ) -> None:
        self.rows = rows
        self.terms = {term: np.asarray(columns) for term, columns in terms.items()}
        self.group_labels = list(group_labels)
        self._scale = posterior.response_scale
        rng = np.random.default_rng(posterior.seed)
        self._draw_indices = np.resize(rng.permutation(len(posterior.draws.hyperparameters)), _DRAW_COUNT)
        self._slopes = posterior.complete_draws(self._draw_indices, rng)[0].T
        self._smooth = posterior.terms.smooth
        group_variances = [group.variances[self._draw_indices] for group in posterior.terms.groups]
        self._group_variances = self._scale**2 * np.reshape(group_variances, (-1, _DRAW_COUNT))

    def tabulate_importance(self, level: float) -> pd.DataFrame:
        """Return `importance`, `low` and `high` for each term and each group term, the most important first."""
        table = _summarize_draws(self._importance_draws, level, "importance", [*self.terms, *self.group_labels])
        return table.sort_values("importance", ascending=False, kind="stable")

    def tabulate_signal_fractions(self, level: float) -> pd.DataFrame:
        """Return `fraction`, `low` and `high` for the linear, additive and interaction parts, and each group term."""
        variances = np.vstack([self._signal_variances, self._group_variances])
        fractions = variances / np.maximum(variances.sum(axis=0), 1e-300)
        return _summarize_draws(fractions, level, "fraction", ["linear", "additive", "interaction", *self.group_labels])

    @limit_blas_threads()
    def tabulate_effect(self, columns: np.ndarray, values: np.ndarray, level: float) -> pd.DataFrame:
        """Return the `effect`, `low` and `high` of `columns` at each row of `values` (n_values, n_columns).

        It is Friedman's partial dependence: the mean of f over the rows, with the columns set to those values, minus
        its mean over their observed values.
        """
        evaluated_values = np.vstack([values, self.rows[:MAX_REFERENCE_ROWS, columns]])
        effects = self._compute_partial_dependence(columns, evaluated_values, _EFFECT_BACKGROUND_ROWS)
        return _summarize_draws(effects[: len(values)] - effects[len(values) :].mean(axis=0), level, "effect", None)

    @cached_property
    @limit_blas_threads()
    def _importance_draws(self) -> np.ndarray:
        """√(½·E[(f(x) − f(x′))²]), where x′ is x with the term's columns from another row. Of shape (n_terms, n_draws).

        Without interactions that is the SD of the term's contribution. For a group term it is the SD of its effects.
        """
        compute_variance = self._compute_linear_variance if self._smooth is None else self._compute_total_variance
        variances = np.reshape([compute_variance(columns) for columns in self.terms.values()], (-1, _DRAW_COUNT))
        return np.sqrt(np.vstack([variances, self._group_variances]).clip(0))

    def _compute_linear_variance(self, columns: np.ndarray) -> np.ndarray:
        centered = self.rows[:, columns] - self.rows[:, columns].mean(axis=0)
        slopes = self._slopes[columns]
        return np.einsum("id,id->d", centered.T @ centered @ slopes, slopes) / len(centered)

    def _compute_total_variance(self, columns: np.ndarray) -> np.ndarray:
        rows, partners = self._row_pairs
        values = self.rows[:MAX_REFERENCE_ROWS, columns]
        additive = self._compute_additive_part(columns, values)
        distances = self._compute_partial_distances(columns, values)
        changed_distances = self._squared_distances[rows] - distances[rows] + distances[partners]
        kernel_changes = compute_matern_kernel(changed_distances) - self._kernel_values[rows]
        changes = additive[partners] - additive[rows] + kernel_changes @ self._point_weights
        return (changes**2).mean(axis=0) / 2

    @cached_property
    def _row_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The indices of pairs of different rows, in which all rows occur about equally often."""
        row_count = min(len(self.rows), MAX_REFERENCE_ROWS)
        pair_count = MAX_REFERENCE_ROWS // 4 if len(self.terms) > _MANY_TERMS else MAX_REFERENCE_ROWS
        rounds, rows = np.divmod(np.arange(pair_count), row_count)
        return rows, (rows + 1 + rounds % (row_count - 1)) % row_count

    @cached_property
    @limit_blas_threads()
    def _signal_variances(self) -> np.ndarray:
        """The variance of f that its linear part explains, that the additive part adds, and the rest: (3, n_draws).

        The additive part is the sum of the terms' partial effects, and the linear part that of their fitted lines.
        """
        if self._smooth is None:
            signal = self.rows[:MAX_REFERENCE_ROWS] @ self._slopes
            return np.vstack([signal.var(axis=0), np.zeros((2, _DRAW_COUNT))])
        rows = self.rows[:_MAX_DECOMPOSED_ROWS]
        signal = self._compute_additive_part(np.arange(rows.shape[1]), rows)
        signal += self._kernel_values[: len(rows)] @ self._point_weights
        linear = np.zeros_like(signal)
        additive = np.zeros_like(signal)
        for columns in self.terms.values():
            effect = self._compute_partial_dependence(columns, rows[:, columns], _DECOMPOSITION_BACKGROUND_ROWS)
            centered = rows[:, columns] - rows[:, columns].mean(axis=0)
            linear += centered @ (np.linalg.pinv(centered) @ (effect - effect.mean(axis=0)))
            additive += effect
        # For each draw, an orthogonal decomposition of the three vectors gives sequential sums of squares.
        vectors = np.stack([linear.T, additive.T, signal.T], axis=2)
        vectors -= vectors.mean(axis=1, keepdims=True)
        triangular = np.linalg.qr(np.pad(vectors, ((0, 0), (0, 1), (0, 0))), mode="r")
        return triangular[:, :, 2].T ** 2 / len(rows)

    def _compute_partial_dependence(self, columns: np.ndarray, values: np.ndarray, background_count: int) -> np.ndarray:
        """Return the partial dependence (n_values, n_draws) up to a constant for each draw."""
        distinct_values, inverse = np.unique(values, axis=0, return_inverse=True)
        effects = self._compute_additive_part(columns, distinct_values)
        if self._smooth is not None:
            background = self.rows[:background_count, columns]
            other_distances = self._squared_distances[: len(background)]
            other_distances = other_distances - self._compute_partial_distances(columns, background)
            distances = self._compute_partial_distances(columns, distinct_values)
            kernel_sums = sum(compute_matern_kernel(distances + row) for row in other_distances)
            effects += kernel_sums @ self._point_weights / len(background)
        return effects[inverse]

    def _compute_additive_part(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return the linear and additive terms (n_values, n_draws) of `columns`, up to a constant for each draw."""
        part = (values - self.rows[0, columns]) @ self._slopes[columns]
        if self._smooth is not None:
            score_indices, U = self._compute_scores(columns, values)
            functions, basis = self._smooth.basis.additive.select_scores(score_indices)
            coefficients = self._smooth.additive_coefficients[np.ix_(self._draw_indices, functions)]
            part += self._scale * basis.transform(U) @ coefficients.T
        return part

    def _compute_scores(self, columns: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the normal scores of those `columns` that vary, and the scores of their `values`."""
        assert self._smooth is not None
        score_indices, normal_scores = self._smooth.basis.normal_scores.select_columns(columns)
        return score_indices, normal_scores.transform(values)

    def _compute_partial_distances(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Return what `columns` contribute to the squared distances (n_values, n_points) to the inducing points."""
        assert self._smooth is not None
        kernel = self._smooth.basis.kernel
        indices, U = self._compute_scores(columns, values)
        scaled = U * kernel.inverse_length_scales[indices]
        return compute_squared_distances(scaled, kernel.inducing_points[:, indices])

    @cached_property
    def _squared_distances(self) -> np.ndarray:
        return self._compute_partial_distances(np.arange(self.rows.shape[1]), self.rows[:MAX_REFERENCE_ROWS])

    @cached_property
    def _kernel_values(self) -> np.ndarray:
        return compute_matern_kernel(self._squared_distances)

    @cached_property
    def _point_weights(self) -> np.ndarray:
        """The coefficients (n_points, n_draws) of the kernel's values at the inducing points."""
        assert self._smooth is not None
        coefficients = self._smooth.kernel_coefficients[self._draw_indices]
        return self._scale * self._smooth.basis.kernel.projection @ coefficients.T


def _summarize_draws(draws: np.ndarray, level: float, name: str, labels: list[str] | None) -> pd.DataFrame:
    """Return a row for each row of `draws`, with its mean as the column `name`, and the limits `low` and `high`."""
    low, high = np.quantile(draws, get_central_levels(level), axis=1)
    return pd.DataFrame({name: draws.mean(axis=1), "low": low, "high": high}, index=labels)
