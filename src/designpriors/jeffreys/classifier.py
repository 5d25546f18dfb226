"""Binary regression under Jeffreys's prior, as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from designpriors._utils.validation import check_choice, check_sample_weight, check_sparse_size, encode_two_classes
from designpriors.errors import InputError
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.estimates import DEFAULT_MAX_DRAWS, DEFAULT_TARGET_SE, check_sampling_settings
from designpriors.jeffreys.optimization.basis import make_slices
from designpriors.jeffreys.optimization.model import BinomialModel, build_binomial_model, check_design_shape
from designpriors.jeffreys.weighted import WeightedDraws

# Transposing X in blocks keeps both the source and the destination in the CPU cache.
_TRANSPOSE_BLOCK_ROWS = 2048


class JeffreysClassifier(ClassifierMixin, BaseEstimator):
    """Two-class regression under Jeffreys's prior, which has no hyperparameter and is finite under separation.

    The prior is proportional to |J|^½, where J is the Fisher information of the likelihood L.

    Parameters
    ----------
    link : {"logit", "probit", "cloglog"}, default="logit"
        The link function.
    estimate : {"posterior", "mode"}, default="posterior"
        "posterior" averages the probabilities over the posterior. "mode" uses the maximum of log L + ½ log|J| and
        does not sample. With the logit link, that is Firth's estimate.
    fit_intercept : bool, default=True
        Whether to add an intercept.
    target_se : float, default=0.01
        The target Monte Carlo standard error of the posterior's log normalising constant. That of each posterior
        mean is half as large, in posterior standard deviations.
    max_draws : int, default=2**21
        The largest number of posterior draws.
    random_state : int, RandomState or None, default=0
        Seeds the sampler.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features)
        The posterior mean of the slopes, or their mode.
    intercept_ : ndarray of shape (1,)
        The posterior mean of the intercept, or its mode. It is zero unless `fit_intercept` is true.
    classes_ : ndarray of shape (2,)
        The class labels. The second is the event.
    converged_ : bool
        Whether the search for the mode, and any sampling, met their targets.
    n_iter_ : int
        The number of Newton iterations to the mode.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features,)
        The names of the columns. It is set only if X has string column names.

    Examples
    --------
    >>> JeffreysClassifier(estimate="mode").fit([[0], [0], [1], [1]], [0, 0, 1, 1]).predict_proba([[1]]).round(3)
    array([[0.167, 0.833]])
    """

    def __init__(
        self,
        link: str = "logit",
        estimate: str = "posterior",
        fit_intercept: bool = True,
        target_se: float = DEFAULT_TARGET_SE,
        max_draws: int = DEFAULT_MAX_DRAWS,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.link = link
        self.estimate = estimate
        self.fit_intercept = fit_intercept
        self.target_se = target_se
        self.max_draws = max_draws
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the posterior mode, and sample the posterior unless `estimate` is "mode".

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The features. With the intercept, they must be linearly independent.
        y : array-like of shape (n_samples,)
            The labels of two classes.
        sample_weight : array-like of shape (n_samples,), optional
            The number of times that each row counts. Positive weights that average under 1 are scaled to average 1.

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        InputError
            If a setting or the data are invalid, or the columns are linearly dependent.

        Warns
        -----
        AccuracyWarning
            If the search for the mode or the sampler misses its target.
        """
        check_choice("estimate", self.estimate, ("posterior", "mode"))
        check_sampling_settings(self.target_se, self.max_draws)
        analysis = self._make_analysis(self._build_model(X, y, sample_weight))
        self.n_iter_ = analysis.mode.iteration_count
        if self.estimate == "posterior":
            self._draws = analysis.posterior.draws
            self.converged_ = analysis.has_converged
            coefficients = self._draws.mean
        else:
            coefficients = analysis.mode.coefficients
            self._draws = WeightedDraws(values=coefficients[None], log_weights=np.zeros(1))
            self.converged_ = analysis.mode.converged
        self.coef_ = coefficients[None, -self.n_features_in_ :]
        self.intercept_ = coefficients[:1] if self.fit_intercept else np.zeros(1)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probabilities of both classes.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The posterior mean probabilities, or those at the mode, in the order of `classes_`.
        """
        check_is_fitted(self)
        design = self._make_design_matrix(validate_data(self, X, accept_sparse="csr", reset=False))
        event_probabilities = self._draws.make_predictor(self.link).predict(design, np.zeros(len(design)))[:, 0]
        return np.column_stack([1 - event_probabilities, event_probabilities])

    def predict(self, X: Any) -> np.ndarray:
        """Predict the more probable class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`.
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.sparse = True
        return tags

    def _build_model(self, X: Any, y: ArrayLike | None, sample_weight: ArrayLike | None) -> BinomialModel:
        """Validate the training data, set `classes_`, and return the model, in which a row's weight is its trials."""
        if y is None:
            raise InputError("JeffreysClassifier requires y to be passed, but the target y is None.")
        X = self._validate_training_features(X)
        row_count = X.shape[0]
        trials = None if sample_weight is None else check_sample_weight(sample_weight, row_count)
        label_count = len(np.array(y, ndmin=1, copy=None))
        if label_count != row_count:
            raise InputError(f"X has {row_count} rows but y has {label_count}. Give one label for each row.")
        self.classes_, events = encode_two_classes(y, trials)
        names = self._get_coefficient_names()
        check_design_shape(len(names), row_count)  # Check this before a sparse X is made dense.
        return build_binomial_model(
            self._make_design_matrix(X),
            successes=events if trials is None else events * trials,
            trials=trials,
            link=self.link,
            names=names,
            merge_equal_rows=self.estimate == "posterior",
            overwrite=True,
        )

    def _validate_training_features(self, X: Any) -> Any:
        """Return X as an array or a CSR matrix, and set `n_features_in_` and `feature_names_in_`."""
        is_plain_array = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size > 0
        if not is_plain_array:
            return validate_data(self, X, accept_sparse="csr")
        # On a small array, scikit-learn's validation costs as much as the fit. `orthonormalize` checks finiteness.
        self.n_features_in_ = X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        return X

    def _get_coefficient_names(self) -> list[str]:
        """Return the names of the design's columns, for error messages."""
        if hasattr(self, "feature_names_in_"):
            names = list(self.feature_names_in_)
        else:
            names = [f"x{index}" for index in range(self.n_features_in_)]
        return ["Intercept", *names] if self.fit_intercept else names

    def _make_design_matrix(self, X: Any) -> np.ndarray:
        """Return a dense Fortran-ordered copy of X, after a column of ones if there is an intercept."""
        check_sparse_size("X", X)
        row_count, feature_count = X.shape
        first_feature = 1 if self.fit_intercept else 0
        design = np.empty((row_count, first_feature + feature_count), order="F")
        design[:, :first_feature] = 1.0
        for rows in make_slices(row_count, _TRANSPOSE_BLOCK_ROWS):
            block = X[rows]
            design[rows, first_feature:] = block.toarray() if sparse.issparse(block) else block
        return design

    def _make_analysis(self, model: BinomialModel) -> Analysis:
        """Return the analysis of `model`. Only posterior means are needed, so no effective sample size is required."""
        if self.estimate == "mode":
            return Analysis(model)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        return Analysis(
            model,
            seed=rng,
            target_se=self.target_se,
            max_draws=self.max_draws,
            mean_se=self.target_se / 2,
            effective_draws=0,
        )
