"""Regularisation paths: the posterior mode under a copula prior at each of many rates."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike
lazy from sklearn.exceptions import ConvergenceWarning

from designpriors._utils.parallel import limit_blas_threads
from designpriors._utils.validation import (
    check_array,
    check_choice,
    check_count,
    check_number,
    check_offset,
    encode_classes,
    get_column_names,
)
from designpriors.copula.fitting.inputs import FitInputs
from designpriors.copula.fitting.problem import Problem
from designpriors.copula.fitting.rate_grid import (
    DEFAULT_RATE_COUNT,
    RateRange,
    count_leading_empty_fits,
    fill_rate_gaps,
    find_rate_range,
    make_geometric_grid,
)
from designpriors.copula.shapes import INDEPENDENT, PriorShape
from designpriors.copula.solver.newton import MAX_TOLERANCE_MULTIPLE
from designpriors.copula.solver.objective import Penalty
from designpriors.copula.solver.path_solver import PathLimits, PathSolutions, allocate_solutions, solve_path
from designpriors.errors import InputError
from designpriors.families import ResponseType
lazy from designpriors.copula.path_table import render_path_html
lazy from designpriors.copula.solver.lagrangian import MIN_LAGRANGIAN_TOLERANCE, solve_augmented_lagrangian

DEFAULT_TOLERANCE = 1e-7
DEFAULT_MAX_ITERATIONS = 500

# An unpenalised fit whose loss is below this fraction of the null loss has separated the classes.
_SEPARATED_LOSS_FRACTION = 1e-6
# The augmented Lagrangian's accuracy is relative to the rate, or to this fraction of the null gradient if that is more.
_MIN_LAGRANGIAN_GRADIENT_FRACTION = 1e-3
# How often a path is solved, each time from twice the rate, until its first fit is empty.
_MAX_PATH_ATTEMPTS = 8


@dataclass(frozen=True)
class CopulaPath:
    """The posterior modes at a sequence of rates, in the units of X.

    Attributes
    ----------
    rates : ndarray of shape (n_rates,)
        The descending rates.
    coefs : ndarray of shape (n_rates, n_features) or (n_rates, n_classes, n_features)
        The slopes. A multinomial path has an axis for its classes.
    intercepts : ndarray of shape (n_rates,) or (n_rates, n_classes)
        The intercepts.
    shrinkage : float
        δ, which is 1 for the independent copula.
    noise_variance : float or None
        σ², under squared loss.
    objectives : ndarray of shape (n_rates,)
        The objective on the standardised scale, without the prior's normalising constant.
    converged : ndarray of shape (n_rates,)
        Whether each fit met the tolerance.
    iterations : ndarray of shape (n_rates,)
        The solver's iteration counts.
    scales : ndarray of shape (n_features,)
        The SDs of the columns, or 0 for one that is constant or that screening dropped.
    names : tuple of str or None
        The column names of X, if it had any.
    classes : ndarray of shape (n_classes,) or None
        The labels, in the order of the axis of classes.
    """

    rates: np.ndarray
    coefs: np.ndarray
    intercepts: np.ndarray
    shrinkage: float
    noise_variance: float | None
    objectives: np.ndarray
    converged: np.ndarray
    iterations: np.ndarray
    scales: np.ndarray
    names: tuple[str, ...] | None = None
    classes: np.ndarray | None = None

    @property
    def slope_classes(self) -> np.ndarray | None:
        """`classes` if each class has separate slopes, and otherwise None."""
        return self.classes if self.coefs.ndim == 3 else None

    def predict(self, X: ArrayLike, offset: ArrayLike | None = None) -> np.ndarray:
        """Compute the linear predictor at every rate.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The features. If both X and the path have column names, the columns are matched by name.
        offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
            Added to the linear predictor.

        Returns
        -------
        ndarray of shape (n_rows, n_rates) or (n_rows, n_rates, n_classes)
            The linear predictors.

        Raises
        ------
        InputError
            If X does not have the fitted columns.
        """
        X = check_array("X", self._select_fitted_columns(X), 2)
        feature_count = self.coefs.shape[-1]
        if X.shape[1] != feature_count:
            raise InputError(f"X has {X.shape[1]} features, but the path was fitted on {feature_count}.")
        offsets = check_offset(offset, len(X), self.intercepts[0].size).T
        if self.coefs.ndim == 3:
            offsets = offsets[:, None]
        return np.tensordot(X, self.coefs, (1, -1)) + self.intercepts + offsets

    def _select_fitted_columns(self, X: ArrayLike) -> ArrayLike:
        """Return the columns `names` of a frame, in that order. Without names on both sides, return X."""
        column_names = get_column_names(X)
        if not self.names or not column_names or column_names == self.names:
            return X
        for name in self.names:
            if column_names.count(name) != 1 or self.names.count(name) != 1:
                raise InputError(f"The path was fitted on a column {name!r}, which X lacks or repeats.")
        return cast(Any, X)[list(self.names)]

    def _repr_html_(self) -> str:
        return render_path_html(self)


@dataclass(frozen=True)
class Solver:
    """An optimisation method and its stopping criteria.

    Attributes
    ----------
    name : {"newton", "augmented_lagrangian"}
        The method.
    tol : float
        The largest KKT violation allowed, as a fraction of the rate.
    max_iter : int
        The maximum number of Newton steps at one rate.
    min_relative_gain : float
        A solve also stops, short of `tol`, once a full Newton step lowers the objective by less than this fraction of
        the objective per row.
    """

    name: str = "newton"
    tol: float = DEFAULT_TOLERANCE
    max_iter: int = DEFAULT_MAX_ITERATIONS
    min_relative_gain: float = 0.0

    def __post_init__(self) -> None:
        check_choice("solver", self.name, ("newton", "augmented_lagrangian"))
        check_number("tol", self.tol, 0, above=True)
        check_count("max_iter", self.max_iter)

    @property
    def is_newton(self) -> bool:
        """Whether the method is Newton's, which alone follows a path from an initial value."""
        return self.name == "newton"

    def solve(
        self, problem: Problem, penalty: Penalty, rates: np.ndarray, start: np.ndarray | float = 0.0
    ) -> tuple[PathSolutions, np.ndarray]:
        """Solve a problem at each rate.

        Parameters
        ----------
        problem : Problem
            The objective.
        penalty : Penalty
            The problem's penalty.
        rates : ndarray of shape (n_rates,)
            The descending rates.
        start : ndarray of shape (n_coefficients,) or float, default=0.0
            The initial standardised coefficients of Newton's method.

        Returns
        -------
        solutions : PathSolutions
            The standardised solutions.
        converged : ndarray of shape (n_rates,)
            Whether each met its tolerance.
        """
        tolerances = problem.compute_tolerances(rates, self.tol)
        null_loss = problem.loss.value_at_zero
        if len(problem.penalty_factors) == 0:  # Every column is constant.
            solutions = allocate_solutions(len(rates), 0)
            solutions.losses[:] = null_loss
            solutions.objectives[:] = null_loss
            solutions.violations[:] = 0
            max_violations = tolerances
        elif self.is_newton:
            limits = PathLimits(min_relative_gain=self.min_relative_gain / len(problem.rows.y))
            solutions = solve_path(problem.loss, penalty, rates, tolerances, int(self.max_iter), limits, start)
            max_violations = MAX_TOLERANCE_MULTIPLE * tolerances
        else:
            solutions = solve_augmented_lagrangian(problem.loss, penalty, rates, tolerances, problem.null_curvature)
            gradient_scales = np.maximum(rates, _MIN_LAGRANGIAN_GRADIENT_FRACTION * problem.max_null_gradient)
            max_violations = np.maximum(tolerances, MIN_LAGRANGIAN_TOLERANCE * gradient_scales)

        converged = solutions.violations <= max_violations
        if problem.inputs.likelihood.allows_separation:
            # Separated classes have no unpenalised optimum. The solver only stops because the gradient vanishes.
            is_unbounded = (rates == 0) & (solutions.losses < _SEPARATED_LOSS_FRACTION * null_loss)
            converged &= ~is_unbounded
        return solutions, converged


class TracedPath(NamedTuple):
    """A path, with what cross-validation needs to repeat it in the folds.

    Attributes
    ----------
    path : CopulaPath
        The fits at the reported rates.
    training_losses : ndarray of shape (n_rates,)
        Their losses.
    solved_rates : ndarray of shape (n_solved_rates,)
        All the descending rates that were solved. They can include intermediate ones.
    reported_indices : ndarray of shape (n_rates,)
        The indices of `path.rates` in `solved_rates`.
    """

    path: CopulaPath
    training_losses: np.ndarray
    solved_rates: np.ndarray
    reported_indices: np.ndarray


@limit_blas_threads()
def copula_path(
    X: ArrayLike,
    y: ArrayLike,
    rates: ArrayLike | None = None,
    n_rates: int = 100,
    family: str = "gaussian",
    *,
    copula: str = "gauss",
    df: float = 10,
    marginal: str = "laplace",
    l1_ratio: float = 0.5,
    shrinkage: float | str = "auto",
    noise_variance: float | str = "auto",
    correlation: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    fit_intercept: bool = True,
    sample_weight: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    screen: int | None = None,
    solver: str = "newton",
    tol: float = DEFAULT_TOLERANCE,
    max_iter: int = DEFAULT_MAX_ITERATIONS,
) -> CopulaPath:
    """Fit the posterior mode under a copula prior at each of many rates.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_features)
        The features.
    y : array-like of shape (n_rows,) or (n_rows, 2)
        The response: numbers for "gaussian", 0 and 1 (or yes and no) for "binomial", counts for "poisson", labels for
        "multinomial", or (event, time) for "cox".
    rates : array-like of shape (n_rates,), optional
        The non-negative rates. By default they run from an empty fit down to an almost unpenalised one.
    n_rates : int, default=100
        The size of the default grid.
    family : str, default="gaussian"
        The name of the response family.
    copula, df, marginal, l1_ratio, shrinkage, noise_variance, correlation, penalty_factor, fit_intercept : optional
        The prior and the model, as in `CopulaRegressor`.
    sample_weight : array-like of shape (n_rows,), optional
        The number of times that each row counts.
    offset : array-like of shape (n_rows,) or (n_rows, n_classes), optional
        Added to the linear predictor. A multinomial's has a column for each class.
    strata : array-like of shape (n_rows,), optional
        For a survival family, labels that each have a separate baseline hazard.
    screen, solver, tol, max_iter : optional
        The screening and the solver, as in `CopulaRegressor`.

    Returns
    -------
    CopulaPath
        The fits, in descending order of rate.

    Raises
    ------
    InputError
        If the data or a setting is invalid.

    Warns
    -----
    ConvergenceWarning
        If a fit does not meet `tol`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 4))
    >>> path = copula_path(X, X[:, 0] + X[:, 1] ** 2, n_rates=20)
    >>> path.coefs.shape, int(np.count_nonzero(path.coefs[0]))
    ((20, 4), 0)
    """
    shape = PriorShape.from_settings(copula, df, marginal, l1_ratio)
    path_solver = Solver(solver, tol, max_iter)
    inputs = FitInputs.from_arguments(
        check_array("X", X, 2),
        y,
        sample_weight,
        family=family,
        offset=offset,
        strata=strata,
        copula=copula,
        shrinkage=shrinkage,
        noise_variance=noise_variance,
        correlation=correlation,
        penalty_factor=penalty_factor,
        fit_intercept=fit_intercept,
        screen=screen,
    )
    path = trace_path(Problem(inputs), shape, path_solver, rates, n_rates).path
    warn_unless_converged(path.converged, stacklevel=3)
    classes = encode_classes(y)[0] if inputs.family.response_type is ResponseType.MULTICLASS else None
    return replace(path, names=get_column_names(X), classes=classes)


def trace_path(
    problem: Problem,
    shape: PriorShape,
    solver: Solver,
    rates: ArrayLike | None,
    rate_count: int = DEFAULT_RATE_COUNT,
    rate_range: RateRange | None = None,
) -> TracedPath:
    """Solve a problem along a grid of rates.

    Which local minimum Newton's method finds depends on the rates that precede it. So it always steps through a grid
    as fine as the default one, and the fit at a rate does not depend on how few rates are reported.

    Parameters
    ----------
    problem : Problem
        The objective.
    shape : PriorShape
        The copula and marginal.
    solver : Solver
        The method and its tolerance.
    rates : array-like of shape (n_rates,) or None
        The rates to report, not yet validated. None selects the default grid.
    rate_count : int
        The size of the default grid.
    rate_range : RateRange, optional
        The ends of the default grid. By default a pilot path finds them.

    Returns
    -------
    TracedPath
        The path, without names or classes.
    """
    penalty = problem.make_penalty(shape)
    given_rates = None if rates is None else _check_rates(rates)
    check_count("n_rates", rate_count)
    max_rate, min_rate = rate_range or find_rate_range(problem, penalty)
    needs_intermediate_rates = solver.is_newton and (given_rates is not None or rate_count < DEFAULT_RATE_COUNT)
    for _ in range(_MAX_PATH_ATTEMPTS):
        reported_rates = make_geometric_grid(max_rate, min_rate, rate_count) if given_rates is None else given_rates
        solved_rates = reported_rates
        if needs_intermediate_rates:
            solved_rates = fill_rate_gaps(reported_rates, max_rate, min_rate)
        if penalty.copula == INDEPENDENT:  # The objective is convex, so approaching from below finds nothing new.
            solved_rates = solved_rates[solved_rates >= reported_rates[-1]]
        solutions, converged = solver.solve(problem, penalty, solved_rates)
        # Finer steps than the pilot path's can follow a non-empty fit to a higher rate.
        if solved_rates[0] < max_rate or count_leading_empty_fits(problem, penalty, solutions) > 0:
            break
        max_rate *= 2

    indices = np.searchsorted(-solved_rates, -reported_rates)
    slopes, intercepts = _convert_path_coefficients(problem, solutions.coefs[indices], reported_rates)
    scales = np.zeros(slopes.shape[-1])
    scales[problem.rows.columns] = problem.rows.scales
    path = CopulaPath(
        rates=reported_rates,
        coefs=slopes,
        intercepts=intercepts,
        shrinkage=problem.shrinkage,
        noise_variance=problem.noise_variance,
        objectives=solutions.objectives[indices],
        converged=converged[indices],
        iterations=solutions.iterations[indices],
        scales=scales,
    )
    return TracedPath(
        path, training_losses=solutions.losses[indices], solved_rates=solved_rates, reported_indices=indices
    )


def warn_unless_converged(converged: np.ndarray, stacklevel: int) -> None:
    """Warn if any entry of `converged` is False. `stacklevel` is what the caller would pass to `warnings.warn`."""
    if not converged.all():
        message = (
            f"{np.count_nonzero(~converged)} of {converged.size} fits did not converge. Increase max_iter or tol; "
            "or, if the classes can be separated, keep the rate above 0."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=stacklevel + 1)


def _convert_path_coefficients(
    problem: Problem, coefficients: np.ndarray, rates: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return `CopulaPath.coefs` and `.intercepts`, from standardised `coefficients` (n_rates, n_coefficients)."""
    slopes, intercepts = problem.convert_to_original_units(coefficients)
    if problem.block_count == 1:
        return slopes[:, 0], intercepts[:, 0]
    # Adding a constant to a coefficient of every class changes no probability. Where the prior does not identify that
    # constant either, the coefficients are centred over the classes.
    is_unpenalized = (rates[:, None, None] == 0) | (problem.inputs.penalty_factors == 0)
    slopes -= np.where(is_unpenalized, slopes.mean(axis=1, keepdims=True), 0)
    intercepts -= intercepts.mean(axis=1, keepdims=True)
    return slopes, intercepts


def _check_rates(rates: ArrayLike) -> np.ndarray:
    """Return the user's non-negative rates in descending order."""
    values = check_array("rates", np.atleast_1d(rates), 1)
    if values.min() < 0:
        raise InputError(f"rates must not be negative; got {values.min():g}.")
    return np.sort(values)[::-1].copy()
