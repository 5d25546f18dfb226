"""A surrogate of a model's log posterior probability that is cheap enough to explore the model space with.

    score = max log L + a linear function of the model's features + log prior

Initially the linear function is −½ log N per coefficient, for N trials, so the first two terms are −BIC/2. After a
regression on some estimated evidences they are close to the log evidence. That works because the prior's |J|^½ cancels
in Laplace's approximation to C, and log C₀ is nearly additive over the terms.
"""

import numpy as np
from scipy import special

from designpriors.jeffreys.analysis import MAX_COEFFICIENTS_WITHOUT_CHAINS
from designpriors.jeffreys.model_search.likelihood_maximizer import LikelihoodMaximizer
from designpriors.jeffreys.model_search.space import ModelSpace

# The ridge penalties of the features in `_compute_features` that precede the terms' indicators.
_COMMON_FEATURE_PENALTIES = (1e-6, 1e-3, 1.0, 100.0)
_COEFFICIENT_COUNT_FEATURE = 1
# The prior SD of a term's effect, beyond the effect of its number of coefficients.
_TERM_EFFECT_SD = 1.0
# The SD of the regression's residual, apart from the standard error of the log evidence.
_RESIDUAL_SD = 0.3
# A model whose log probability is this far below the best gets an additional residual SD of 1.
_LOG_PROBABILITY_SCALE = 20
_MODELS_PER_BLOCK = 4096

SEPARATION_LOG_LIKELIHOOD = -0.25
"""A model nearly separates the data if its maximum log L exceeds this value times its number of coefficients."""


class SurrogateScorer:
    """Scores the models of `space`, and caches each model's maximum of log L from `maximizer`."""

    def __init__(self, space: ModelSpace, maximizer: LikelihoodMaximizer) -> None:
        self.space = space
        self.maximizer = maximizer
        self._maximum_by_code: dict[int, float] = {}
        self._feature_effects = np.zeros(len(_COMMON_FEATURE_PENALTIES) + space.term_count)
        self._feature_effects[_COEFFICIENT_COUNT_FEATURE] = -np.log(maximizer.trial_count) / 2

    @property
    def fit_count(self) -> int:
        """The number of distinct models whose likelihood has been maximised."""
        return len(self._maximum_by_code)

    def score(self, models: np.ndarray) -> np.ndarray:
        """Return each model's unnormalised log probability under the surrogate, of shape (n_models,)."""
        return self._compute_scores(models, self.maximize_likelihoods(models))

    def score_codes(self, codes: np.ndarray) -> np.ndarray:
        """Return `score` for models given by their codes, in blocks that limit the memory use."""
        blocks = np.array_split(codes, len(codes) // _MODELS_PER_BLOCK + 1)
        return np.concatenate(
            [self._compute_scores(self.space.decode(block), self._get_or_fit_maxima(block)) for block in blocks]
        )

    def list_cached_codes(self) -> np.ndarray:
        """Return the codes of all models fitted so far, in increasing order."""
        return np.sort(np.fromiter(self._maximum_by_code, np.int64))

    def maximize_likelihoods(self, models: np.ndarray) -> np.ndarray:
        """Return each model's maximum of log L, of shape (n_models,)."""
        return self._get_or_fit_maxima(self.space.encode(models))

    def fit_to_evidence(self, models: np.ndarray, log_evidence: np.ndarray, se: np.ndarray) -> None:
        """Fit the linear function to `log_evidence` − max log L, by a ridge regression that favours probable models.

        `log_evidence` and its standard errors `se` have shape (n_models,). Non-finite estimates are ignored.
        """
        is_finite = np.isfinite(log_evidence) & np.isfinite(se)
        models = models[is_finite]
        log_evidence = log_evidence[is_finite]
        se = se[is_finite]

        log_posteriors = log_evidence + self.space.compute_log_priors(models)
        distances_from_best = log_posteriors.max(initial=-np.inf) - log_posteriors
        weights = 1 / (_RESIDUAL_SD**2 + se**2 + (distances_from_best / _LOG_PROBABILITY_SCALE) ** 2)
        maxima = self.maximize_likelihoods(models)
        features = self._compute_features(models, maxima)
        weighted_features = features.T * weights
        penalty = np.diag([*_COMMON_FEATURE_PENALTIES, *np.full(self.space.term_count, _TERM_EFFECT_SD**-2)])
        self._feature_effects = np.linalg.solve(
            weighted_features @ features + penalty, weighted_features @ (log_evidence - maxima)
        )

    def estimate_chain_costs(self, models: np.ndarray) -> np.ndarray:
        """Return n·d⁴ for each model whose evidence needs Markov chains because it nearly separates, and else zero."""
        coefficient_counts = self.space.count_coefficients(models).astype(float)
        nearly_separates = self.maximize_likelihoods(models) > SEPARATION_LOG_LIKELIHOOD * coefficient_counts
        needs_chains = nearly_separates & (coefficient_counts > MAX_COEFFICIENTS_WITHOUT_CHAINS)
        return np.where(needs_chains, self.maximizer.row_count * coefficient_counts**4, 0.0)

    def _get_or_fit_maxima(self, codes: np.ndarray) -> np.ndarray:
        code_list = codes.tolist()
        new_codes = list({code for code in code_list if code not in self._maximum_by_code})
        if new_codes:
            maxima = self.maximizer.maximize(self.space.decode(np.array(new_codes)))
            self._maximum_by_code.update(zip(new_codes, maxima.tolist(), strict=True))
        return np.array([self._maximum_by_code[code] for code in code_list])

    def _compute_scores(self, models: np.ndarray, maxima: np.ndarray) -> np.ndarray:
        features = self._compute_features(models, maxima)
        return maxima + features @ self._feature_effects + self.space.compute_log_priors(models)

    def _compute_features(self, models: np.ndarray, maxima: np.ndarray) -> np.ndarray:
        """Return a constant, three functions of the model's size d, and the terms' indicators, as columns."""
        d = self.space.count_coefficients(models)
        # log C₀ grows with the log of the number of subsets of d rows, which is concave in d.
        subset_count_feature = special.betaln(d, self.maximizer.row_count - d + 1)
        # Laplace's approximation underestimates C near separation, where max log L approaches zero.
        separation_feature = d**2 / (d - 2 * maxima)
        return np.column_stack([np.ones(len(models)), d, subset_count_feature, separation_feature, models])
