"""Numerical checks of the paper's propositions and theorems.

Each check reduces a statement to one measured value and a limit, so it can refute the statement but cannot prove it.
Throughout, `X` (n_rows, 2) is a design with an intercept and one covariate, β holds its two coefficients, π is the
prior density, and F and f are the cdf and the density that define the link.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy import stats

from designpriors.families.links import LINKS
from designpriors.jeffreys.analysis import Analysis
from designpriors.jeffreys.optimization.mode import find_maximum
from designpriors.jeffreys.optimization.model import build_binomial_model
from designpriors.studies.jeffreys.quadrature import compute_log_prior, compute_log_weight, integrate_density

# Tail behaviour is measured between this value of ‖β‖ and twice this value.
_TAIL_RADIUS = 1e4
_ROUNDING_TOLERANCE = 1e-8
_QUADRATURE_TOLERANCE = 1e-5
_DISTRIBUTION_BY_LINK = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}

# A saturated model, which has as many distinct rows as coefficients.
_SATURATED_DESIGN = np.array([[1.0, 0.0], [1.0, 1.0]])
_SATURATED_TRIALS = np.array([4.0, 6.0])
_SATURATED_SUCCESSES = np.array([1.0, 4.0])

_integrate_on_fine_grid = partial(integrate_density, node_count=40, step=0.05)


@dataclass(frozen=True)
class Check:
    """The result of one check. The field names are the columns of the published table.

    Attributes
    ----------
    where : str
        The proposition, theorem or equation of the paper.
    statement : str
        The paper's statement.
    quantity : str
        A description of `value`.
    value : float
        The measured value.
    side : {"below", "above"}
        The side of `limit` on which `value` must lie.
    limit : float
        The threshold.
    """

    where: str
    statement: str
    quantity: str
    value: float
    side: Literal["below", "above"]
    limit: float

    @property
    def holds(self) -> bool:
        """Whether `value` lies strictly on the required side of `limit`."""
        if self.side == "below":
            return bool(self.value < self.limit)
        return bool(self.value > self.limit)


def run_checks(X: np.ndarray, rng: np.random.Generator) -> list[Check]:
    """Run every check, in the order of the published table."""
    mode_by_link = {link: find_prior_mode(X, link) for link in LINKS}
    return [
        check_propriety(X),
        check_exponential_decay(X),
        check_symmetry(X, rng),
        check_unimodality(X, mode_by_link),
        check_mode_slopes(mode_by_link),
        check_weight_unimodality(),
        check_mode_intercepts(mode_by_link),
        check_tails_against_t(X),
        check_logit_tails(X),
        *check_probit_tails(X),
        check_cloglog_tails(X),
        check_intercept_conditionals(X),
        check_invariance(X, rng),
        check_closed_forms(),
        *check_bic_approximation(),
    ]


def find_prior_mode(X: np.ndarray, link: str) -> np.ndarray:
    """Return the intercept and the slope that maximise the prior."""
    prior = build_binomial_model(X, np.zeros(len(X)), link=link).drop_outcomes()
    # The default initial value has a slope of 0, which is what Theorem 1 claims of the mode.
    return find_maximum(prior, start=np.linalg.solve(prior.transform, [-0.5, 0.3])).coefficients


def check_propriety(X: np.ndarray) -> Check:
    """Check that C₀ is below its Cauchy–Binet bound, to which each pair of rows contributes the constant π²."""
    pair_count = len(X) * (len(X) - 1) / 2
    return Check(
        where="Proposition 1",
        statement="The prior is proper.",
        quantity="largest log C₀ by quadrature over the three links, against the Cauchy–Binet bound",
        value=max(integrate_density(X, link).log_value for link in LINKS),
        side="below",
        limit=np.log(np.pi**2 * pair_count),
    )


def check_exponential_decay(X: np.ndarray) -> Check:
    """Check that the prior decays at least exponentially in every direction."""
    directions = _make_directions(X)
    decay_rates = []
    for link in LINKS:
        inner_log_prior = compute_log_prior(X, link, _TAIL_RADIUS * directions)
        outer_log_prior = compute_log_prior(X, link, 2 * _TAIL_RADIUS * directions)
        decay_rates.append(np.min(inner_log_prior - outer_log_prior) / _TAIL_RADIUS)
    return Check(
        where="Proposition 1",
        statement="Its moment-generating function exists (near 0).",
        quantity="slowest exponential rate of decay, over directions and links",
        value=min(decay_rates),
        side="above",
        limit=0.01,
    )


def check_symmetry(X: np.ndarray, rng: np.random.Generator) -> Check:
    """Check that π(β) = π(−β) at random points, for the symmetric links."""
    beta = rng.normal(scale=3, size=(1000, 2))
    asymmetries = [
        np.abs(compute_log_prior(X, link, beta) - compute_log_prior(X, link, -beta)).max()
        for link in ("logit", "probit")
    ]
    return Check(
        where="Proposition 2",
        statement="A symmetric link gives a symmetric prior.",
        quantity="largest |log π(β) − log π(−β)| at 1,000 points, logit and probit",
        value=max(asymmetries),
        side="below",
        limit=_ROUNDING_TOLERANCE,
    )


def check_unimodality(X: np.ndarray, mode_by_link: dict[str, np.ndarray]) -> Check:
    """Check that the prior decreases along every ray from its mode."""
    distances = np.append(0, np.geomspace(0.01, 50, 200))
    offsets = distances[:, None, None] * _make_directions(X)
    max_increments = [
        np.diff(compute_log_prior(X, link, mode + offsets), axis=0).max() for link, mode in mode_by_link.items()
    ]
    return Check(
        where="Theorem 1",
        statement="The prior is unimodal.",
        quantity="largest change of log π between points on rays from the mode",
        value=max(max_increments),
        side="below",
        limit=0.0,
    )


def check_mode_slopes(mode_by_link: dict[str, np.ndarray]) -> Check:
    """Check that the slope is 0 at the mode, for every link."""
    return Check(
        where="Theorem 1",
        statement="Its mode has no slope.",
        quantity="largest |slope| at the mode",
        value=max(abs(slope) for _, slope in mode_by_link.values()),
        side="below",
        limit=1e-6,
    )


def check_weight_unimodality() -> Check:
    """Check that the weight q = f² / (F (1 − F)) has one turning point, for every link."""
    eta = np.linspace(-30, 30, 6001)
    turning_point_counts = []
    for link in LINKS.values():
        derivative_signs = np.sign(np.diff(compute_log_weight(link, eta)))
        turning_point_counts.append(int(np.count_nonzero(np.diff(derivative_signs))))
    return Check(
        where="Theorem 2",
        statement="q has one mode for logit, probit and cloglog.",
        quantity="most turning points of q on (−30, 30)",
        value=max(turning_point_counts),
        side="below",
        limit=2,
    )


def check_mode_intercepts(mode_by_link: dict[str, np.ndarray]) -> Check:
    """Check the intercepts at the modes against the paper's, to its three decimals."""
    expected_intercepts = {"logit": 0, "probit": 0, "cloglog": 0.466}
    intercepts = {link: mode[0] for link, mode in mode_by_link.items()}
    return Check(
        where="Theorem 2",
        statement="The modes' intercepts are 0, 0 and 0.466.",
        quantity=f"largest distance from these (cloglog: {intercepts['cloglog']:.6f})",
        value=max(abs(intercepts[link] - expected) for link, expected in expected_intercepts.items()),
        side="below",
        limit=5e-4,
    )


def check_tails_against_t(X: np.ndarray) -> Check:
    """Check that the ratio of the prior to a t density decreases in the tails, in every direction."""
    directions = _make_directions(X)
    max_growths = [
        _compute_log_ratio_growth(X, link, stats.multivariate_t(shape=np.eye(2), df=df), directions).max()
        for link in LINKS
        for df in (1, 5, 50)
    ]
    return Check(
        where="Theorem 3",
        statement="The tails are lighter than any t's.",
        quantity="largest growth of log(prior / t) from radius 10,000 to 20,000, ν = 1, 5, 50",
        value=max(max_growths),
        side="below",
        limit=-1.0,
    )


def check_logit_tails(X: np.ndarray) -> Check:
    """Check that the ratio of the logit prior to a normal density increases in the tails, in every direction."""
    directions = _make_directions(X)
    min_growths = [
        _compute_log_ratio_growth(X, "logit", _make_normal(precision=np.eye(2) / variance), directions).min()
        for variance in (0.01, 1, 100)
    ]
    return Check(
        where="Theorem 4",
        statement="Logit tails are heavier than a normal's.",
        quantity="least growth of log(prior / normal) from radius 10,000 to 20,000, variances 0.01 to 100",
        value=min(min_growths),
        side="above",
        limit=1.0,
    )


def check_probit_tails(X: np.ndarray) -> list[Check]:
    """Check the probit prior against normals with precisions 5% above and 5% below the theorem's thresholds."""
    directions = _make_directions(X)
    threshold_precisions = [0.5 * X[[i, j]].T @ X[[i, j]] for i in range(len(X)) for j in range(i)]

    narrow_normals = [_make_normal(precision=1.05 * threshold) for threshold in threshold_precisions]
    min_growths = [_compute_log_ratio_growth(X, "probit", normal, directions).min() for normal in narrow_normals]
    heavier_check = Check(
        where="Theorem 4",
        statement="Probit tails are heavier than a normal's whose precision exceeds X*′X*/2 for some pair of rows X*.",
        quantity="least growth of log(prior / normal) from radius 10,000 to 20,000",
        value=min(min_growths),
        side="above",
        limit=1.0,
    )

    min_eigenvalue = np.linalg.eigvalsh(threshold_precisions).min()
    wide_normal = _make_normal(precision=0.95 * min_eigenvalue * np.eye(2))
    lighter_check = Check(
        where="Theorem 4",
        statement="They are lighter if the precision is below that for every pair.",
        quantity="largest growth of log(prior / normal) from radius 10,000 to 20,000",
        value=_compute_log_ratio_growth(X, "probit", wide_normal, directions).max(),
        side="below",
        limit=-1.0,
    )
    return [heavier_check, lighter_check]


def check_cloglog_tails(X: np.ndarray) -> Check:
    """Check both tails of the cloglog prior along the intercept against a standard normal."""
    directions = np.array([[1.0, 0.0], [-1.0, 0.0]])
    normal = _make_normal(precision=np.eye(2))
    right_growth, left_growth = _compute_log_ratio_growth(X, "cloglog", normal, directions, radius=10.0)
    return Check(
        where="Theorem 4",
        statement="Cloglog tails are lighter than a normal's along (1, 0) and heavier along (−1, 0).",
        quantity="smaller of the fall and the growth of log(prior / normal) from radius 10 to 20",
        value=min(-right_growth, left_growth),
        side="above",
        limit=1.0,
    )


def check_intercept_conditionals(X: np.ndarray) -> Check:
    """Check the intercept's densities at slope 0, up to constant factors.

    The prior must be f² / (F (1 − F)). With s successes and r failures, the posterior must be f² Fˢ⁻¹ (1 − F)ʳ⁻¹.
    """
    intercepts = np.linspace(-6, 2, 81)
    beta = np.outer(intercepts, [1, 0])
    eta = beta @ X.T
    y = np.arange(len(X)) % 2
    success_count = y.sum()
    failure_count = len(y) - success_count
    log_ratio_ranges = []
    for link, distribution in _DISTRIBUTION_BY_LINK.items():
        log_pdf = distribution.logpdf(intercepts)
        log_cdf = distribution.logcdf(intercepts)
        log_sf = distribution.logsf(intercepts)
        expected_log_prior = 2 * log_pdf - log_cdf - log_sf
        expected_log_posterior = 2 * log_pdf + (success_count - 1) * log_cdf + (failure_count - 1) * log_sf
        log_prior = compute_log_prior(X, link, beta)
        log_posterior = log_prior + distribution.logcdf(eta) @ y + distribution.logsf(eta) @ (1 - y)
        log_ratio_ranges.append(np.ptp(log_prior - expected_log_prior))
        log_ratio_ranges.append(np.ptp(log_posterior - expected_log_posterior))
    return Check(
        where="Proposition 3",
        statement="Given zero slopes, the intercept's prior and posterior have the stated forms.",
        quantity="largest range of log(density / form)",
        value=max(log_ratio_ranges),
        side="below",
        limit=_ROUNDING_TOLERANCE,
    )


def check_invariance(X: np.ndarray, rng: np.random.Generator) -> Check:
    """Check that a random invertible transformation of the design's columns preserves C₀ and C."""
    angle = rng.uniform(0, np.pi)
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    shear_and_scale = np.array([[2.0, 1.0], [0.0, -0.8]])
    transformed_X = X @ rotation @ shear_and_scale
    y = np.arange(len(X)) % 2
    changes = []
    for link in LINKS:
        for successes in (None, y):
            original = _integrate_on_fine_grid(X, link, successes=successes)
            transformed = _integrate_on_fine_grid(transformed_X, link, successes=successes)
            changes.append(abs(transformed.log_value - original.log_value))
    return Check(
        where="Theorem 5",
        statement="A linear recoding of the covariates changes neither constant.",
        quantity="largest change in log C₀ or log C by quadrature",
        value=max(changes),
        side="below",
        limit=_QUADRATURE_TOLERANCE,
    )


def check_closed_forms() -> Check:
    """Check the library's closed forms of C₀ and C for a saturated model against quadrature."""
    errors = []
    for link in LINKS:
        model = build_binomial_model(_SATURATED_DESIGN, _SATURATED_SUCCESSES, _SATURATED_TRIALS, link=link)
        analysis = Analysis(model)
        prior = _integrate_on_fine_grid(_SATURATED_DESIGN, link, _SATURATED_TRIALS)
        posterior = _integrate_on_fine_grid(_SATURATED_DESIGN, link, _SATURATED_TRIALS, _SATURATED_SUCCESSES)
        errors.append(analysis.log_prior_constant.value - prior.log_value)
        errors.append(analysis.log_posterior_constant.value - (posterior.log_value + analysis.model.log_binomial))
    return Check(
        where="Equations 11, 12",
        statement="With as many distinct rows as coefficients, both constants have closed forms.",
        quantity="largest distance from quadrature",
        value=np.abs(errors).max(),
        side="below",
        limit=_QUADRATURE_TOLERANCE,
    )


def check_bic_approximation() -> list[Check]:
    """Check that the remainder of Theorem 6 vanishes as the number of trials N increases, and at the stated rate."""
    small_sample_remainder = _compute_bic_remainder(1_000)
    large_sample_remainder = _compute_bic_remainder(100_000)
    limit_check = Check(
        where="Theorem 6",
        statement="−2 log(C/C₀) approaches BIC + Σ log(πα/2).",
        quantity="difference at N = 100,000",
        value=large_sample_remainder,
        side="below",
        limit=1e-3,
    )
    rate_check = Check(
        where="Theorem 6",
        statement="The difference is o(1/N).",
        quantity="ratio of N × difference at N = 100,000 to the same at N = 1,000",
        value=100_000 * large_sample_remainder / (1_000 * small_sample_remainder),
        side="below",
        limit=0.5,
    )
    return [limit_check, rate_check]


def _compute_bic_remainder(trial_count: int) -> float:
    """Return |−2 log(C/C₀) − BIC − Σ log(πα/2)| for the saturated model, scaled to `trial_count` trials in total.

    Each α is a row's fraction of the trials, and here π is the constant.
    """
    base_trial_count = _SATURATED_TRIALS.sum()
    successes = _SATURATED_SUCCESSES * trial_count / base_trial_count
    trials = _SATURATED_TRIALS * trial_count / base_trial_count
    analysis = Analysis(build_binomial_model(_SATURATED_DESIGN, successes, trials))
    correction = np.log(np.pi / 2 * _SATURATED_TRIALS / base_trial_count).sum()
    return abs(-2 * analysis.log_evidence.value - analysis.likelihood.bic - correction)


def _make_directions(X: np.ndarray) -> np.ndarray:
    """Return unit vectors (n_directions, 2) at every degree, and along the ridges, where the prior decays slowest."""
    ridge_angles = np.arctan2(X[:, 1], X[:, 0]) + np.pi / 2
    angles = np.concatenate([np.radians(np.arange(360)), ridge_angles, ridge_angles + np.pi])
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _make_normal(precision: np.ndarray) -> stats.multivariate_normal:
    return stats.multivariate_normal(cov=np.linalg.inv(precision))


def _compute_log_ratio_growth(
    X: np.ndarray,
    link: str,
    reference: stats.multivariate_normal | stats.multivariate_t,
    directions: np.ndarray,
    radius: float = _TAIL_RADIUS,
) -> np.ndarray:
    """Return the increase in log(prior / reference) from `radius` to twice that, along each of `directions`.

    It is positive where the prior has the heavier tail.
    """

    def compute_log_ratio(beta: np.ndarray) -> np.ndarray:
        return compute_log_prior(X, link, beta) - reference.logpdf(beta)

    return compute_log_ratio(2 * radius * directions) - compute_log_ratio(radius * directions)
