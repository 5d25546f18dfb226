"""scikit-learn estimators of the posterior mode at one rate.

The estimators are dataclasses, because a generated constructor only stores its arguments, as scikit-learn requires.
`eq=False` and `repr=False` keep scikit-learn's equality and representation.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from numpy.typing import ArrayLike

from designpriors._utils.parallel import limit_blas_threads
from designpriors._utils.validation import check_number
from designpriors.copula.fitting.base import LinearModel
from designpriors.copula.fitting.classification import LinearClassifier
from designpriors.copula.fitting.inputs import FitInputs, RowArguments
from designpriors.copula.fitting.problem import Problem
from designpriors.copula.fitting.regression import LinearRegressor
from designpriors.copula.fitting.survival import SurvivalRegressor
from designpriors.copula.path import (
    DEFAULT_MAX_ITERATIONS,
    DEFAULT_TOLERANCE,
    CopulaPath,
    Solver,
    trace_path,
    warn_unless_converged,
)
from designpriors.copula.shapes import PriorShape

_MAX_RATE = 1e100


@dataclass(eq=False, repr=False, kw_only=True)
class ModeEstimator(LinearModel):
    """The settings and steps that all estimators of the posterior mode share. `CopulaRegressor` documents them."""

    copula: str = "gauss"
    df: float = 10
    marginal: str = "laplace"
    l1_ratio: Any = 0.5  # A number or, with cross-validation, a sequence of numbers.
    shrinkage: float | str = "auto"
    correlation: ArrayLike | None = None
    penalty_factor: ArrayLike | None = None
    fit_intercept: bool = True
    screen: int | None = None
    solver: str = "newton"
    tol: float = DEFAULT_TOLERANCE
    max_iter: int = DEFAULT_MAX_ITERATIONS

    def _make_solver(self) -> Solver:
        return Solver(self.solver, self.tol, self.max_iter)

    def _make_inputs(self, X: ArrayLike, y: ArrayLike, row_arguments: RowArguments) -> FitInputs:
        """Validate the data and the settings, and record X's features and any classes."""
        X, y = self._validate_training_data(X, y)
        return FitInputs.from_arguments(
            X,
            y,
            row_arguments.sample_weight,
            family=self.get_family().name,
            offset=row_arguments.offset,
            strata=row_arguments.strata,
            copula=self.copula,
            shrinkage=self.shrinkage,
            noise_variance=getattr(self, "noise_variance", "auto"),  # Only the Gaussian estimators have this setting.
            correlation=self.correlation,
            penalty_factor=self.penalty_factor,
            fit_intercept=self.fit_intercept,
            screen=self.screen,
        )

    def _store_fit(self, path: CopulaPath, rate_index: int, inputs: FitInputs, row_arguments: RowArguments) -> None:
        """Set the fitted attributes from the fit at one rate of `path`."""
        self._set_coefficients(path.coefs[rate_index], path.intercepts[rate_index])
        self._store_prediction_state(inputs, row_arguments)
        self.shrinkage_ = path.shrinkage
        self.n_iter_ = max(int(path.iterations[rate_index]), 1)  # scikit-learn requires at least 1.
        if path.noise_variance is not None:
            self.noise_variance_ = path.noise_variance


@dataclass(eq=False, repr=False)
class _FixedRateEstimator(ModeEstimator):
    """An estimator of the posterior mode at a given rate."""

    rate: float = 1.0

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, *, offset: ArrayLike | None = None
    ) -> Self:
        """Fit the posterior mode.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The response.
        sample_weight : array-like of shape (n_rows,), optional
            The number of times that each row counts. A weight of 2 is equivalent to a row that occurs twice.
        offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            Added to the linear predictor. It has a column for each class if there are more than two.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, RowArguments(sample_weight=sample_weight, offset=offset))

    @limit_blas_threads()
    def _fit(self, X: ArrayLike, y: ArrayLike, row_arguments: RowArguments) -> Self:
        shape = PriorShape.from_settings(self.copula, self.df, self.marginal, self.l1_ratio)
        solver = self._make_solver()
        rate = check_number("rate", self.rate, 0, _MAX_RATE)
        inputs = self._make_inputs(X, y, row_arguments)
        path = trace_path(Problem(inputs), shape, solver, [rate]).path
        self._store_fit(path, 0, inputs, row_arguments)
        self.converged_ = bool(path.converged[0])
        warn_unless_converged(path.converged, stacklevel=4)
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class CopulaRegressor(_FixedRateEstimator, LinearRegressor):
    """Linear regression at the posterior mode under a copula prior.

    Let Z be the standardised X, R its correlation matrix and Σ = (1 − δ)R + δI. The coefficients ω on Z minimise

        ‖y − ȳ − Zω‖²/(2σ²) − log c(F(ω₁), …, F(ω_p); Σ) − Σ log f(ω_j),

    where c is the copula's density, and f and F are the marginal's density and distribution function.

    Parameters
    ----------
    rate : float, default=1.0
        λ ≥ 0, the rate of the marginals. Its useful range depends on the data, and `CopulaRegressorCV` finds it.
    copula : {"gauss", "t", "independent"}, default="gauss"
        The copula.
    df : float, default=10
        The t copula's degrees of freedom, from 0.1 to 1,000.
    marginal : {"laplace", "normal", "elastic_net"}, default="laplace"
        The marginal distribution of each coefficient.
    l1_ratio : float, default=0.5
        α of the elastic-net marginal, −log f = αu + (1 − α)u²/2 with u = λ|ω|.
    shrinkage : float or "auto", default="auto"
        δ, from 0 to 1. "auto" is Ledoit and Wolf's estimate, at least 0.001, or 0 if `correlation` is given.
    correlation : array-like of shape (n_features, n_features), optional
        A matrix that replaces R.
    penalty_factor : array-like of shape (n_features,), optional
        The multiplier of each feature's rate. 0 leaves the feature outside the prior.
    fit_intercept : bool, default=True
        If False, nothing is centred and the columns are scaled by their root mean square.
    screen : int, optional
        Keep only this many penalised features: those with the largest |t| against y in the training rows.
    solver : {"newton", "augmented_lagrangian"}, default="newton"
        The optimisation method. The second is the paper's.
    tol : float, default=1e-7
        The largest KKT violation allowed, as a fraction of the rate.
    max_iter : int, default=500
        The maximum number of Newton steps at one rate.
    noise_variance : float or "auto", default="auto"
        σ². "auto" is the lowest leave-one-out MSE of ridge regression or, with many rows, the residual variance.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The slopes, in the units of X.
    intercept_ : float
        The intercept.
    shrinkage_, noise_variance_ : float
        The values of δ and σ² that were used.
    converged_ : bool
        Whether the fit met `tol`.
    n_iter_ : int
        The number of steps taken at this rate.

    Examples
    --------
    >>> X = [[0, 0.1], [1, 0.9], [2, 2.2], [3, 2.8], [4, 4.1]]
    >>> CopulaRegressor(rate=0).fit(X, [1, 3, 5, 7, 9]).predict([[5, 5]]).round(6)
    array([11.])
    """

    family_names = ("gaussian",)

    noise_variance: float | str = "auto"


class CopulaClassifier(_FixedRateEstimator, LinearClassifier):
    """Logistic regression at the posterior mode under a copula prior, with unpenalised intercepts.

    With more than two classes, each class has a linear predictor, under a separate copy of the prior.

    Parameters
    ----------
    rate : float, default=1.0
        λ ≥ 0, the rate of the marginals. `CopulaClassifierCV` chooses it from the data.
    copula, df, marginal, l1_ratio, shrinkage, correlation, penalty_factor : optional
        The prior, as in `CopulaRegressor`.
    fit_intercept, screen, solver, tol, max_iter : optional
        As in `CopulaRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The slopes, in the units of X. With two classes they give the log odds of `classes_[1]`.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    shrinkage_, converged_, n_iter_
        As in `CopulaRegressor`.

    Examples
    --------
    >>> CopulaClassifier(rate=0.1).fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"]).predict([[2.5]]).tolist()
    ['yes']
    """

    family_names = ("binomial", "multinomial")


class CopulaPoissonRegressor(_FixedRateEstimator, LinearRegressor):
    """Poisson regression under the log link, at the posterior mode under a copula prior.

    `predict` gives expected counts, and `score` is D².

    Parameters
    ----------
    rate : float, default=1.0
        λ ≥ 0, the rate of the marginals. `CopulaPoissonRegressorCV` chooses it from the data.
    copula, df, marginal, l1_ratio, shrinkage, correlation, penalty_factor : optional
        The prior, as in `CopulaRegressor`.
    fit_intercept, screen, solver, tol, max_iter : optional
        As in `CopulaRegressor`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The log rate ratios, in the units of X.
    intercept_, shrinkage_, converged_, n_iter_
        As in `CopulaRegressor`.

    Examples
    --------
    >>> import numpy as np
    >>> years = np.array([1, 2, 1, 2])
    >>> fit = CopulaPoissonRegressor(rate=0).fit([[0], [0], [1], [1]], [2, 4, 5, 10], offset=np.log(years))
    >>> fit.predict([[0], [1]], offset=np.log([10, 10])).round(6)
    array([20., 50.])
    """

    family_names = ("poisson",)

    def fit(  # type: ignore[override]
        self, X: ArrayLike, y: ArrayLike, offset: ArrayLike | None = None, *, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the posterior mode.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The counts, or other non-negative amounts.
        offset : array-like of shape (n_rows,), optional
            The logarithm of each row's exposure.
        sample_weight : array-like of shape (n_rows,), optional
            The number of times that each row counts.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, RowArguments(sample_weight=sample_weight, offset=offset))


@dataclass(eq=False, repr=False)
class CopulaCoxRegressor(_FixedRateEstimator, SurvivalRegressor):
    """Cox's proportional hazards model, with Efron's rule for ties, at the posterior mode under a copula prior.

    `predict` gives the log relative hazard, `predict_survival_function` the curves, and `score` the concordance.

    Parameters
    ----------
    rate : float, default=1.0
        λ ≥ 0, the rate of the marginals. `CopulaCoxRegressorCV` chooses it from the data.
    copula, df, marginal, l1_ratio, shrinkage, correlation, penalty_factor : optional
        The prior, as in `CopulaRegressor`.
    screen, solver, tol, max_iter : optional
        As in `CopulaRegressor`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The log hazard ratios, in the units of X.
    event_times_ : ndarray of shape (n_event_times,)
        The distinct times of events.
    strata_ : ndarray of shape (n_strata,) or None
        The labels of the strata, if the fit had any.
    baselines_ : list of Baseline
        The baseline hazard of each stratum, or the only one.
    shrinkage_, converged_, n_iter_
        As in `CopulaRegressor`.

    Examples
    --------
    >>> import numpy as np
    >>> y = np.rec.fromarrays([[True, True, False, True, True, False], [2, 3, 4, 5, 8, 9]], names="event,time")
    >>> fit = CopulaCoxRegressor(rate=0.5).fit([[5], [6], [3], [4], [1], [2]], y)
    >>> fit.predict_survival_function([[1], [6]], times=[4]).round(1).tolist()
    [[1.0], [0.3]]
    """

    family_names = ("cox",)
    # The baseline hazard absorbs an intercept. Declaring a ClassVar removes the setting from the constructor.
    fit_intercept: ClassVar[bool] = True  # type: ignore[misc]

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        strata: ArrayLike | None = None,
    ) -> Self:
        """Fit the posterior mode and the baseline hazards.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : structured array of shape (n_rows,), or array-like of shape (n_rows, 2)
            The event indicator and the time of each row: a structured array as in scikit-survival, or two columns.
        sample_weight : array-like of shape (n_rows,), optional
            The number of times that each row counts.
        offset : array-like of shape (n_rows,), optional
            Added to the log relative hazard.
        strata : array-like of shape (n_rows,), optional
            Labels, each of which has a separate baseline hazard.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, RowArguments(sample_weight=sample_weight, offset=offset, strata=strata))
