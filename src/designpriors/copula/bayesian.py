"""scikit-learn estimators that average over the posterior under a copula prior.

They take `groups` and no offset, so they override their base classes' public methods.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score

from designpriors.copula.fitting.base import find_estimator_class, register_formula_estimator
from designpriors.copula.fitting.classification import LinearClassifier, compute_log_probabilities
from designpriors.copula.fitting.regression import LinearRegressor
from designpriors.copula.posterior_estimator import PosteriorEstimator
from designpriors.errors import InputError


@register_formula_estimator
class BayesianCopulaRegressor(PosteriorEstimator, LinearRegressor):
    """Regression averaged over the posterior, with intervals and nothing to tune.

    The coefficients are the sum of a dense and a sparse part, each under a Gauss copula with the features'
    correlation. The data therefore decide between many small effects and a few large ones. `nonlinear` adds smooth
    effects and interactions, and the `groups` of `fit` add group effects.

    Parameters
    ----------
    prior : {"adaptive", "lgc"}, default="adaptive"
        "lgc" is the paper's Gauss copula over Laplace marginals, with λ, δ and σ² estimated.
    chains : int, default=4
        The number of Markov chains.
    n_jobs : int, optional
        The number of threads among which the chains are divided. It changes no result.
    random_state : int, RandomState or None, default=0
        The seed of the chains.
    penalty_factor : array-like of shape (n_features,), optional
        1 for each feature, or 0 to leave it outside the prior.
    fit_intercept : bool, default=True
        If False, nothing is centred.
    target_se : float, default=0.05
        The Monte Carlo error allowed in predictions, as a fraction of their posterior SD.
    max_sweeps : int, optional
        The maximum number of sweeps of each chain. The default decreases with the size of the data.
    progress : bool, default=True
        Whether a fit that takes over three seconds shows a progress bar.
    nonlinear : bool, default=False
        Whether to add a smooth effect of each feature, and a Gaussian process for interactions. The fit then has no
        `coef_`, `intercept_` or `inclusion_`; read `importance` instead.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The posterior means of the slopes, in the units of X.
    intercept_ : float
        The posterior mean of the intercept.
    inclusion_ : ndarray of shape (n_features,)
        Each feature's probability of an effect beyond the dense part's. It is NaN under "lgc".
    scales_ : ndarray of shape (n_features,)
        The features' SDs.
    posterior_ : Posterior
        The stored draws.
    group_encoder_ : GroupEncoder or None
        The groups of the training rows, if there were any.
    converged_ : bool
        Whether the chains met the accuracy target.
    diagnostics_ : Diagnostics
        The Monte Carlo error, R̂ and the effective sample sizes. Printing it gives a summary.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 20))
    >>> fit = BayesianCopulaRegressor().fit(X, 2 * X[:, 3] + rng.normal(size=200))
    >>> fit.summary().query("low > 0").index.tolist()
    ['x3']
    >>> fit.predict_interval(np.eye(20)[[3]], level=0.7).round()
    array([[1., 3.]])
    """

    family_names = ("gaussian",)

    def predict(  # type: ignore[override]
        self, X: ArrayLike, return_std: bool = False, *, groups: ArrayLike | None = None
    ) -> Any:
        """Predict the posterior mean of the response.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        return_std : bool, default=False
            Whether to return the SDs too.
        groups : array-like of shape (n_rows,) or (n_rows, n_grouping_columns), optional
            Each row's groups. An unknown, missing or omitted group gets the population's distribution.

        Returns
        -------
        means : ndarray of shape (n_rows,)
            The posterior means.
        sds : ndarray of shape (n_rows,)
            The SD of a new response, including the noise. It is returned only if `return_std` is True.
        """
        rows, group_codes = self._validate_rows_and_groups(X, groups)
        predictor = self._make_predictor()
        means = rows @ self.posterior_.slopes + self.posterior_.intercept
        means += predictor.predict_term_means(rows, group_codes)
        return (means, predictor.predict_response_sd(rows, group_codes)) if return_std else means

    def predict_interval(self, X: ArrayLike, level: float = 0.9, *, groups: ArrayLike | None = None) -> np.ndarray:
        """Predict central intervals for new responses.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        level : float, default=0.9
            The probability of each interval.
        groups : array-like of shape (n_rows,) or (n_rows, n_grouping_columns), optional
            Each row's groups. An unknown, missing or omitted group gets the population's distribution.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The lower and upper limits.
        """
        rows, group_codes = self._validate_rows_and_groups(X, groups)
        return self._make_predictor().predict_response_interval(rows, level, group_codes)

    def score(  # type: ignore[override]
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> float:
        """Compute R² of the posterior means.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The response.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row.
        groups : array-like of shape (n_rows,) or (n_rows, n_grouping_columns), optional
            Each row's groups. An unknown, missing or omitted group gets the population's distribution.

        Returns
        -------
        float
            The score, which is at most 1.
        """
        return self._score_predictions(y, self.predict(X, groups=groups), sample_weight)


@register_formula_estimator
class BayesianCopulaClassifier(PosteriorEstimator, LinearClassifier):
    """Two-class logistic regression averaged over the posterior, with nothing to tune.

    Probabilities are averaged over the posterior, so they are less extreme than those of the mean coefficients. For a
    linear fit without groups, the weights of the rows must be whole numbers.

    Parameters
    ----------
    prior, chains, n_jobs, random_state, penalty_factor, fit_intercept, target_se, max_sweeps, progress : optional
        As in `BayesianCopulaRegressor`.
    nonlinear : bool, default=False
        As in `BayesianCopulaRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (2,)
        The sorted labels.
    coef_ : ndarray of shape (1, n_features)
        The posterior means of the slopes of the log odds of `classes_[1]`, in the units of X.
    intercept_ : ndarray of shape (1,)
        The posterior mean of the intercept.
    inclusion_, scales_, posterior_, group_encoder_, converged_, diagnostics_
        As in `BayesianCopulaRegressor`.

    Examples
    --------
    >>> X = np.linspace(-2, 2, 40)[:, None]
    >>> BayesianCopulaClassifier().fit(X, np.where(X[:, 0] > 0, "yes", "no")).predict([[-1], [1]]).tolist()
    ['no', 'yes']
    """

    family_names = ("binomial",)

    def decision_function(  # type: ignore[override]
        self, X: ArrayLike, *, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """Compute the log odds of `classes_[1]`, after averaging its probability over the posterior.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        groups : array-like of shape (n_rows,) or (n_rows, n_grouping_columns), optional
            Each row's groups. An unknown, missing or omitted group gets the population's distribution.

        Returns
        -------
        ndarray of shape (n_rows,)
            The log odds.
        """
        rows, group_codes = self._validate_rows_and_groups(X, groups)
        return self._make_predictor().predict_log_odds(rows, group_codes)

    def predict(  # type: ignore[override]
        self, X: ArrayLike, *, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """Predict the more probable class.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        groups : array-like of shape (n_rows,) or (n_rows, n_grouping_columns), optional
            Each row's groups. An unknown, missing or omitted group gets the population's distribution.

        Returns
        -------
        ndarray of shape (n_rows,)
            The labels.
        """
        return self._choose_labels(self.decision_function(X, groups=groups))

    def predict_proba(  # type: ignore[override]
        self, X: ArrayLike, *, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """Predict the posterior mean of each class's probability.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        groups : array-like of shape (n_rows,) or (n_rows, n_grouping_columns), optional
            Each row's groups. An unknown, missing or omitted group gets the population's distribution.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The probabilities, in the order of `classes_`.
        """
        return self.get_family().apply_inverse_link(np.outer(self.decision_function(X, groups=groups), [-1, 1]))

    def predict_log_proba(  # type: ignore[override]
        self, X: ArrayLike, *, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """Predict the logarithm of `predict_proba`, without underflow.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        groups : array-like of shape (n_rows,) or (n_rows, n_grouping_columns), optional
            Each row's groups. An unknown, missing or omitted group gets the population's distribution.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The log probabilities, in the order of `classes_`.
        """
        return compute_log_probabilities(self.decision_function(X, groups=groups))

    def score(  # type: ignore[override]
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> float:
        """Compute the accuracy.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The labels.
        sample_weight : array-like of shape (n_rows,), optional
            The weight of each row.
        groups : array-like of shape (n_rows,) or (n_rows, n_grouping_columns), optional
            Each row's groups. An unknown, missing or omitted group gets the population's distribution.

        Returns
        -------
        float
            The weighted fraction of the rows that `predict` classifies correctly.
        """
        return accuracy_score(y, self.predict(X, groups=groups), sample_weight=sample_weight)


_ESTIMATOR_CLASSES: tuple[type[PosteriorEstimator], ...] = (BayesianCopulaRegressor, BayesianCopulaClassifier)


def has_posterior_estimator(family: str) -> bool:
    """Return whether a Bayesian estimator can fit the family of that name."""
    return find_estimator_class(_ESTIMATOR_CLASSES, family) is not None


def make_posterior_estimator(family: str, **settings: Any) -> PosteriorEstimator:
    """Create an unfitted Bayesian estimator.

    Parameters
    ----------
    family : str
        The name of a family.
    **settings
        The arguments of the estimator's constructor.

    Returns
    -------
    PosteriorEstimator
        An instance of the family's estimator class.

    Raises
    ------
    InputError
        If the family has no Bayesian estimator.
    """
    estimator_class = find_estimator_class(_ESTIMATOR_CLASSES, family)
    if estimator_class is None:
        raise InputError(f"There is no copula posterior for family={family!r}.")
    return estimator_class(**settings)
