"""scikit-learn estimators of the posterior mode, at a rate that cross-validation chooses."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from designpriors._utils.parallel import limit_blas_threads, open_parallel_map
from designpriors._utils.validation import check_choice, get_column_names
from designpriors.copula.estimators import ModeEstimator
from designpriors.copula.fitting.base import find_estimator_class, register_formula_estimator
from designpriors.copula.fitting.classification import LinearClassifier
from designpriors.copula.fitting.folds import resolve_folds, select_usable_folds
from designpriors.copula.fitting.held_out import prepare_folds
from designpriors.copula.fitting.inputs import RowArguments
from designpriors.copula.fitting.problem import Problem
from designpriors.copula.fitting.regression import LinearRegressor
from designpriors.copula.fitting.survival import SurvivalRegressor
from designpriors.copula.fitting.tuning import CrossValidator
from designpriors.copula.path import warn_unless_converged
from designpriors.copula.shapes import PriorShape
from designpriors.errors import InputError
from designpriors.families import Family, ResponseType, get_family

# Mean errors that differ by less than this fraction are tied, and the larger rate is chosen.
_TIE_TOLERANCE = 1e-12


@dataclass(eq=False, repr=False)
class CrossValidatedEstimator(ModeEstimator):
    """The settings and the fit that all cross-validated estimators share. `CopulaRegressorCV` documents them."""

    rates: ArrayLike | None = None
    n_rates: int = 100
    cv: Any = 10
    rule: str = "min"
    n_jobs: int | None = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Choose the rate, and fit the posterior mode on all rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : array-like of shape (n_rows,)
            The response.
        sample_weight : array-like of shape (n_rows,), optional
            The number of times that each row counts.
        groups : array-like of shape (n_rows,), optional
            Labels for the splitter. If `cv` is a number, rows with the same label are in the same fold.
        offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            Added to the linear predictor. It has a column for each class if there are more than two.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, RowArguments(sample_weight=sample_weight, groups=groups, offset=offset))

    @limit_blas_threads()
    def _fit(self, X: ArrayLike, y: ArrayLike, row_arguments: RowArguments) -> Self:
        check_choice("rule", self.rule, ("min", "1se"))
        shapes = self._make_candidate_shapes()
        solver = self._make_solver()
        inputs = self._make_inputs(X, y, row_arguments)
        classes = getattr(self, "classes_", None)
        splits = resolve_folds(self.cv, inputs.X, inputs.y, row_arguments.groups, inputs.family, classes)
        splits = select_usable_folds(splits, inputs.y, inputs.weights, inputs.family)

        problem = Problem(inputs)
        with open_parallel_map(self.n_jobs) as parallel_map:
            cross_validator = CrossValidator(
                problem=problem,
                folds=prepare_folds(problem, splits, parallel_map),
                solver=solver,
                rate_count=self.n_rates,
                parallel_map=parallel_map,
            )
            shape_index, curves = cross_validator.choose_shape(shapes, self.rates)

        self.l1_ratio_ = shapes[shape_index].l1_ratio
        self.path_ = replace(curves[shape_index].path, names=get_column_names(X), classes=classes)
        self.cv_scores_ = curves[shape_index].scores
        self.rates_ = self.path_.rates
        rate_index = _choose_rate_index(self.cv_scores_, self.rule)
        self.rate_ = float(self.rates_[rate_index])
        self._store_fit(self.path_, rate_index, inputs, row_arguments)
        converged = np.concatenate([self.path_.converged, *(curve.converged.ravel() for curve in curves)])
        self.converged_ = bool(converged.all())
        warn_unless_converged(converged, stacklevel=4)
        return self

    def _make_candidate_shapes(self) -> list[PriorShape]:
        """Return the distinct priors that the values of `l1_ratio` give."""
        is_sequence = np.ndim(self.l1_ratio) > 0 and len(self.l1_ratio) > 0
        l1_ratios = self.l1_ratio if is_sequence else [self.l1_ratio]
        shapes = [PriorShape.from_settings(self.copula, self.df, self.marginal, l1_ratio) for l1_ratio in l1_ratios]
        return list(dict.fromkeys(shapes))


@register_formula_estimator
@dataclass(eq=False, repr=False, kw_only=True)
class CopulaRegressorCV(CrossValidatedEstimator, LinearRegressor):
    """`CopulaRegressor` at the rate with the lowest cross-validated mean squared error.

    The folds share the rates and what gives them their units: σ² and the columns' SDs. Screening, Σ and δ come from
    each fold's training rows only. On wide data with three or more extreme rows the SDs do too, and the grid of a lasso
    or an elastic net ends at 1/64 of its largest rate unless a lower rate removes a third of the held-out error.

    Parameters
    ----------
    rates : array-like of shape (n_rates,), optional
        The candidate rates. By default they run from an empty fit to beyond the lowest held-out error.
    n_rates : int, default=100
        The size of the default grid.
    cv : int, splitter or list of (train, test), default=10
        The folds. A number gives unshuffled folds, which keep the rows of each of the `groups` together.
    rule : {"min", "1se"}, default="min"
        Choose the lowest error, or the largest rate whose error is within one standard error of the lowest.
    n_jobs : int, optional
        The number of threads among which the folds are divided.
    l1_ratio : float or list of float, default=0.5
        α of the elastic-net marginal, or candidates to choose from.
    copula, df, marginal, shrinkage, correlation, penalty_factor : optional
        The prior, as in `CopulaRegressor`.
    fit_intercept, screen, solver, tol, max_iter, noise_variance : optional
        As in `CopulaRegressor`.

    Attributes
    ----------
    rate_, l1_ratio_ : float
        The chosen values.
    rates_ : ndarray of shape (n_rates,)
        The descending grid.
    path_ : CopulaPath
        The fits on all rows along the grid.
    cv_scores_ : ndarray of shape (n_folds, n_rates)
        The held-out errors. The loss of a row far outside its fold's training rows is capped at that of the worst
        ordinary row; on wide data with extreme rows, only the worst one is capped. On the default grid, the errors at
        rates more than a factor of √2 from the best one may be interpolated.
    converged_ : bool
        Whether every fit of the path and of the folds met its tolerance.
    coef_, intercept_, shrinkage_, noise_variance_, n_iter_
        As in `CopulaRegressor`, at the chosen rate.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 3))
    >>> CopulaRegressorCV().fit(X, X @ [2, 0, 1] + rng.normal(size=200)).coef_.round().astype(int)
    array([2, 0, 1])
    """

    family_names = ("gaussian",)

    noise_variance: float | str = "auto"


@register_formula_estimator
class CopulaClassifierCV(CrossValidatedEstimator, LinearClassifier):
    """`CopulaClassifier` at the rate with the lowest cross-validated log loss.

    Parameters
    ----------
    rates, n_rates, cv, rule, n_jobs, l1_ratio : optional
        The cross-validation, as in `CopulaRegressorCV`. A number for `cv` gives stratified folds.
    copula, df, marginal, shrinkage, correlation, penalty_factor : optional
        The prior, as in `CopulaRegressor`.
    fit_intercept, screen, solver, tol, max_iter : optional
        As in `CopulaRegressor`.

    Attributes
    ----------
    rate_, l1_ratio_, rates_, path_, cv_scores_, converged_
        As in `CopulaRegressorCV`.
    classes_, coef_, intercept_, shrinkage_, n_iter_
        As in `CopulaClassifier`, at the chosen rate.

    Examples
    --------
    >>> X = np.arange(40.0)[:, None]
    >>> CopulaClassifierCV(cv=4).fit(X, ["low"] * 20 + ["high"] * 20).predict([[3], [36]]).tolist()
    ['low', 'high']
    """

    family_names = ("binomial", "multinomial")


@register_formula_estimator
class CopulaPoissonRegressorCV(CrossValidatedEstimator, LinearRegressor):
    """`CopulaPoissonRegressor` at the rate with the lowest cross-validated mean Poisson deviance.

    Parameters
    ----------
    rates, n_rates, cv, rule, n_jobs, l1_ratio : optional
        The cross-validation, as in `CopulaRegressorCV`.
    copula, df, marginal, shrinkage, correlation, penalty_factor : optional
        The prior, as in `CopulaRegressor`.
    fit_intercept, screen, solver, tol, max_iter : optional
        As in `CopulaRegressor`.

    Attributes
    ----------
    rate_, l1_ratio_, rates_, path_, cv_scores_, converged_
        As in `CopulaRegressorCV`.
    coef_, intercept_, shrinkage_, n_iter_
        As in `CopulaPoissonRegressor`, at the chosen rate.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> CopulaPoissonRegressorCV().fit(X, rng.poisson(np.exp(2 + X[:, 0] / 2))).coef_.round(1)[0].item()
    0.5
    """

    family_names = ("poisson",)

    def fit(  # type: ignore[override]
        self,
        X: ArrayLike,
        y: ArrayLike,
        offset: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Choose the rate, and fit the posterior mode on all rows.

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
        groups : array-like of shape (n_rows,), optional
            Labels for the splitter. If `cv` is a number, rows with the same label are in the same fold.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, RowArguments(sample_weight=sample_weight, groups=groups, offset=offset))


@register_formula_estimator
@dataclass(eq=False, repr=False)
class CopulaCoxRegressorCV(CrossValidatedEstimator, SurvivalRegressor):
    """`CopulaCoxRegressor` at the rate with the highest cross-validated partial likelihood.

    A fold's score is what its rows add to the negative log partial likelihood of its training rows, per held-out row.
    Folds of any size therefore work.

    Parameters
    ----------
    rates, n_rates, cv, rule, n_jobs, l1_ratio : optional
        The cross-validation, as in `CopulaRegressorCV`. A number for `cv` balances the events across the folds.
    copula, df, marginal, shrinkage, correlation, penalty_factor : optional
        The prior, as in `CopulaRegressor`.
    screen, solver, tol, max_iter : optional
        As in `CopulaRegressor`.

    Attributes
    ----------
    rate_, l1_ratio_, rates_, path_, cv_scores_, converged_
        As in `CopulaRegressorCV`.
    coef_, event_times_, strata_, baselines_, shrinkage_, n_iter_
        As in `CopulaCoxRegressor`, at the chosen rate.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> time = rng.exponential(np.exp(-X[:, 0]))
    >>> y = np.rec.fromarrays([time < 2, time.clip(max=2)], names="event,time")
    >>> round(CopulaCoxRegressorCV().fit(X, y).score(X, y), 1)
    0.7
    """

    family_names = ("cox",)
    # The baseline hazard absorbs an intercept. Declaring a ClassVar removes the setting from the constructor.
    fit_intercept: ClassVar[bool] = True  # type: ignore[misc]

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        offset: ArrayLike | None = None,
        strata: ArrayLike | None = None,
    ) -> Self:
        """Choose the rate, and fit the posterior mode and the baseline hazards on all rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features.
        y : structured array of shape (n_rows,), or array-like of shape (n_rows, 2)
            The event indicator and the time of each row.
        sample_weight : array-like of shape (n_rows,), optional
            The number of times that each row counts.
        groups : array-like of shape (n_rows,), optional
            Labels for the splitter. If `cv` is a number, rows with the same label are in the same fold.
        offset : array-like of shape (n_rows,), optional
            Added to the log relative hazard.
        strata : array-like of shape (n_rows,), optional
            Labels, each of which has a separate baseline hazard.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, RowArguments(sample_weight=sample_weight, groups=groups, offset=offset, strata=strata))


@register_formula_estimator
@dataclass(eq=False, repr=False, kw_only=True)
class CopulaFamilyRegressorCV(CrossValidatedEstimator, LinearRegressor):
    """The cross-validated posterior mode for a registered numeric family that has no estimator class.

    Parameters
    ----------
    family : str
        The family's name.
    rates, n_rates, cv, rule, n_jobs, l1_ratio : optional
        The cross-validation, as in `CopulaRegressorCV`.
    copula, df, marginal, shrinkage, correlation, penalty_factor : optional
        The prior, as in `CopulaRegressor`.
    fit_intercept, screen, solver, tol, max_iter : optional
        As in `CopulaRegressor`.
    """

    family_names = ()  # The `family` setting names it.

    family: str

    def get_family(self) -> Family:
        """Return the response family.

        Returns
        -------
        Family
            The family that the `family` setting names.

        Raises
        ------
        InputError
            If that family is not registered, or if its response is not numeric.
        """
        family = get_family(self.family)
        if family.response_type is not ResponseType.NUMERIC:
            raise InputError(f"{type(self).__name__} requires a family with a numeric response; got {self.family!r}.")
        return family


_ESTIMATOR_CLASSES: tuple[type[CrossValidatedEstimator], ...] = (
    CopulaRegressorCV,
    CopulaClassifierCV,
    CopulaPoissonRegressorCV,
    CopulaCoxRegressorCV,
)


def make_cv_estimator(family: str, **settings: Any) -> CrossValidatedEstimator:
    """Create an unfitted estimator of the cross-validated posterior mode.

    Parameters
    ----------
    family : str
        The name of a registered family.
    **settings
        The arguments of the estimator's constructor.

    Returns
    -------
    CrossValidatedEstimator
        An instance of the family's estimator class, or of `CopulaFamilyRegressorCV` if it has none.

    Raises
    ------
    InputError
        If no family has that name.
    """
    family_name = get_family(family).name
    estimator_class = find_estimator_class(_ESTIMATOR_CLASSES, family_name)
    if estimator_class is None:
        return CopulaFamilyRegressorCV(family=family_name, **settings)
    return estimator_class(**settings)


def summarize_fold_scores(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each rate's mean of `scores` (n_folds, n_rates), and its standard error, which is 0 for a single fold."""
    return scores.mean(axis=0), scores.std(axis=0) / np.sqrt(max(len(scores) - 1, 1))


def _choose_rate_index(scores: np.ndarray, rule: str) -> int:
    """Return the index of the largest rate whose mean of `scores` (n_folds, n_rates) is acceptable under `rule`."""
    means, standard_errors = summarize_fold_scores(scores)
    best_index = means.argmin()
    threshold = means[best_index] * (1 + _TIE_TOLERANCE)
    if rule == "1se":
        threshold += standard_errors[best_index]
    return int((means <= threshold).argmax())
