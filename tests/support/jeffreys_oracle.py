"""Reference values for Jeffreys's prior, from quadrature and slow direct formulas, for tests and benchmarks.

X is a design of shape (n, d) that includes its intercept, y counts the successes, and β is a vector of coefficients.
C₀ = ∫ |J|^½ dβ is the prior constant and C = ∫ L |J|^½ dβ is the posterior constant.
"""

from functools import cache
from itertools import combinations

import numpy as np
from scipy import optimize, special, stats

from designpriors.jeffreys.estimates import estimate_log_mean
from designpriors.jeffreys.weighted import WeightedDraws
from designpriors.studies.jeffreys.quadrature import integrate_density

LINK_DISTRIBUTIONS = {"logit": stats.logistic, "probit": stats.norm, "cloglog": stats.gumbel_l}
"""The SciPy distribution whose CDF is each link's inverse."""

_SUBSET_BATCH_SIZE = 20_000
# The likelihood is negligible if a row's linear predictor is further than this on the wrong side of zero.
_MAX_MISCLASSIFICATION_MARGIN = 12
_CANDIDATES_PER_STEP = 8


def compute_log_posterior(beta, X, y, trials=1.0, offset=0.0, link="logit"):
    """Return log L + ½ log|J| at each β (the last axis), from SciPy's distributions, without binomial coefficients."""
    distribution = LINK_DISTRIBUTIONS[link]
    eta = beta @ X.T + offset
    log_cdf = distribution.logcdf(eta)
    log_sf = distribution.logsf(eta)
    weights = trials * np.exp(2 * distribution.logpdf(eta) - log_cdf - log_sf)
    information = np.einsum("...i,ij,ik->...jk", weights, X, X)
    return log_cdf @ y + log_sf @ (trials - y) + 0.5 * np.linalg.slogdet(information)[1]


def integrate_constants_on_grid(X, y, trials, offset=0.0, step=0.06):
    """Return log C₀ and log C for the logit link, by the trapezoid rule after the substitution β = 4 sinh(t).

    The grid resolves only small designs, whose ridges are wide.
    """
    nodes = np.arange(-3.3, 3.3, step)
    grid = 4 * np.sinh(nodes)
    widths = 4 * step * np.cosh(nodes)
    slope_count = X.shape[1] - 1
    slope_indices = np.stack(np.meshgrid(*[np.arange(len(grid))] * slope_count), axis=-1).reshape(-1, slope_count)
    prior_constant = 0.0
    posterior_constant = 0.0
    for intercept, width in zip(grid, widths, strict=True):
        eta = intercept * X[:, 0] + grid[slope_indices] @ X[:, 1:].T + offset
        information = np.einsum("ai,ij,ik->ajk", trials / (2 + 2 * np.cosh(eta)), X, X, optimize=True)
        prior_masses = np.sqrt(np.abs(np.linalg.det(information))) * width * widths[slope_indices].prod(axis=1)
        prior_constant += prior_masses.sum()
        posterior_constant += prior_masses @ np.exp(eta @ y - np.logaddexp(0, eta) @ trials)
    return np.log(prior_constant), np.log(posterior_constant) + np.log(special.comb(trials, y)).sum()


@cache
def make_reference_design(kind):
    """Return X, y, the trials, and the logit's log C₀ and log C, for a "discrete", "continuous" or "separated" case."""
    if kind == "discrete":
        X = np.array([[1.0, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1], [1, 2, 1]])
        y = np.array([2.0, 1, 7, 3, 1])
        trials = np.array([9.0, 4, 12, 5, 2])
        return X, y, trials, *integrate_constants_on_grid(X, y, trials)
    rng = np.random.default_rng(1)
    x = rng.normal(size=40)
    y = {"continuous": rng.random(40) < special.expit(x), "separated": x > 0.2}[kind].astype(float)
    X = np.column_stack([np.ones(40), x])
    return X, y, np.ones(40), integrate_density(X).log_value, integrate_density(X, successes=y, step=0.1).log_value


def make_factor_design(counts, seed=0):
    """Return the levels of a factor with `counts` rows each, a covariate, and X with treatment contrasts and both."""
    levels = np.repeat(np.arange(len(counts)), counts)
    x = np.random.default_rng(seed).normal(size=len(levels))
    return levels, x, np.column_stack([np.ones(len(x)), np.eye(len(counts))[levels, 1:], x])


def integrate_factor_prior_constant(levels, x):
    """Return the logit's log C₀ for a factor and one covariate `x`, by quadrature for any number of levels.

    With an intercept for each level, |J| = Π S_l · Σ V_l, where S_l is the level's total weight and V_l its weighted
    sum of squares. Since √v = ∫ (1 − exp(−tv)) t^(−3/2) dt / (2√π), the intercepts integrate out one at a time.
    """
    intercept_step = 1.0
    log_slope_step = 0.25
    t = np.exp(np.arange(-25.0, 50.0))
    total = 0.0
    for slope in np.exp(np.arange(-9, 18, log_slope_step)):
        mass = 1.0
        log_laplace_transform = np.zeros(len(t))
        for level in np.unique(levels):
            level_x = x[levels == level]
            centers = np.rint(-slope * level_x / intercept_step)
            intercepts = intercept_step * np.unique(centers[:, None] + np.arange(-40, 41))
            weights = stats.logistic.pdf(intercepts[:, None] + slope * level_x)
            total_weights = weights.sum(axis=1)
            sums_of_squares = (weights * (level_x - (weights @ level_x / total_weights)[:, None]) ** 2).sum(axis=1)
            mass *= intercept_step * np.sqrt(total_weights).sum()
            complement = np.average(-np.expm1(-np.outer(sums_of_squares, t)), axis=0, weights=np.sqrt(total_weights))
            log_laplace_transform += np.log1p(-np.minimum(complement, 1 - 1e-16))
        expected_root = np.sum(-np.expm1(log_laplace_transform) / np.sqrt(t)) / (2 * np.sqrt(np.pi))
        total += 2 * slope * log_slope_step * mass * expected_root
    return np.log(total)


def measure_calibration(estimates, true_value):
    """Return the fraction of `estimates` within 2 SEs of `true_value`, and the ratio of their mean SE to their SD."""
    values, errors = np.array([(estimate.value, estimate.se) for estimate in estimates]).T
    return np.mean(np.abs(values - true_value) <= 2 * errors), errors.mean() / values.std(ddof=1)


def make_separated_design(row_count, coefficient_count, seed=0):
    """Return X with normal covariates, and a binary y that the first three of those determine."""
    covariates = np.random.default_rng(seed).normal(size=(row_count, coefficient_count - 1))
    return np.column_stack([np.ones(row_count), covariates]), (covariates[:, :3].sum(axis=1) > 0.5).astype(float)


def sample_by_subsets(X, y, link, draw_count, seed=0):
    """Return log C and weighted posterior draws for binary y, from independent draws that use no Markov chain.

    C = Σ_I (π/2)^d E[L(other rows) · a_I / |J|^½], summed over the subsets I of d rows. The rows of I have independent
    Beta(y + ½, 3/2 − y) probabilities, and a_I² is the term of I in the Cauchy–Binet expansion of |J|.
    """
    rng = np.random.default_rng(seed)
    batches = [_sample_subset_batch(X, y, link, rng) for _ in range(draw_count // _SUBSET_BATCH_SIZE)]
    values, log_weights = zip(*batches, strict=True)
    draws = WeightedDraws(np.vstack(values), np.concatenate(log_weights))
    return estimate_log_mean(draws.log_weights, draw_count), draws


def _sample_subset_batch(X, y, link, rng):
    """Return the β and the log weight of each draw of one batch whose weight is not negligible."""
    distribution = LINK_DISTRIBUTIONS[link]
    n, d = X.shape
    # The first d rows of each permutation are the subset.
    permutations = rng.permuted(np.tile(np.arange(n), (_SUBSET_BATCH_SIZE, 1)), axis=1)
    rows = X[permutations]
    is_event = y[permutations] > 0
    probabilities = rng.beta(is_event[:, :d] + 0.5, 1.5 - is_event[:, :d]).clip(1e-15, 1 - 1e-15)
    beta = np.linalg.solve(rows[:, :d], distribution.ppf(probabilities)[:, :, None])
    eta = (rows @ beta)[:, :, 0]

    is_kept = np.where(is_event, -eta, eta)[:, d:].max(axis=1) < _MAX_MISCLASSIFICATION_MARGIN
    rows = rows[is_kept]
    is_event = is_event[is_kept]
    eta = eta[is_kept].clip(-300, 300)

    # Outside this range a row has no weight.
    clipped_eta = eta.clip(-60, 4 if link == "cloglog" else 60)
    log_tails = distribution.logcdf(clipped_eta) + distribution.logsf(clipped_eta)
    root_weights = np.where(clipped_eta == eta, np.exp(distribution.logpdf(clipped_eta) - log_tails / 2), 0.0)
    weighted_rows = rows @ np.linalg.inv(rows[:, :d]) * root_weights[:, :, None]
    with np.errstate(divide="ignore"):
        pivots = np.abs(np.linalg.qr(weighted_rows, mode="r").diagonal(axis1=1, axis2=2))
        log_ratios = np.log(root_weights[:, :d] / np.maximum(pivots, 1e-300)).sum(axis=1)
        log_likelihoods = np.where(is_event, distribution.logcdf(eta), distribution.logsf(eta))[:, d:].sum(axis=1)
    return beta[is_kept, :, 0], log_likelihoods + log_ratios + np.log(special.comb(n, d) * (np.pi / 2) ** d)


def maximize_with_fixed_coefficients(X, y, starts, fixed_indices, fixed_values, *, link, trials=1.0, offset=0.0):
    """Return the maximum of the log posterior with β[fixed_indices] = fixed_values, by BFGS from each of `starts`."""
    free_indices = np.setdiff1d(np.arange(X.shape[1]), fixed_indices)

    def compute_loss(free_values):
        beta = np.empty(X.shape[1])
        beta[free_indices] = free_values
        beta[fixed_indices] = fixed_values
        with np.errstate(all="ignore"):
            return min(np.nan_to_num(-compute_log_posterior(beta, X, y, trials, offset, link), nan=np.inf), 1e6)

    if not len(free_indices):
        return -compute_loss([])
    return -min(optimize.minimize(compute_loss, start[free_indices], tol=1e-7).fun for start in starts)


def find_global_maximum(X, y, link, fixed_index=None, fixed_value=0.0):
    """Return the maximum of the log posterior of binary y, optionally with one coefficient fixed, by exhaustive starts.

    |J| is a sum over subsets of rows, and each local maximum lies where one subset's term dominates. So each subset
    gives a start, at which its rows have the probabilities ¼ and ¾. The best starts are improved by random search.
    """
    rng = np.random.default_rng(0)
    fixed_indices = [] if fixed_index is None else [fixed_index]
    free_indices = np.delete(np.arange(X.shape[1]), fixed_indices)
    fixed_part = np.zeros(X.shape[1])
    fixed_part[fixed_indices] = fixed_value

    def evaluate(beta):
        with np.errstate(all="ignore"):
            return np.nan_to_num(
                compute_log_posterior(beta, X, y, link=link), nan=-np.inf, posinf=-np.inf, neginf=-np.inf
            )

    subsets = np.array(list(combinations(range(len(X)), len(free_indices))))
    # Each matrix maps a change in the subset's linear predictors to a change in β.
    inverses = np.zeros((len(subsets), X.shape[1], len(free_indices)))
    inverses[:, free_indices] = np.linalg.inv(X[:, free_indices][subsets])
    free_eta = LINK_DISTRIBUTIONS[link].ppf(0.25 + y / 2) - X @ fixed_part
    points = fixed_part + np.vecdot(inverses, free_eta[subsets][:, None])
    values = evaluate(points)
    step_sizes = np.full(len(points), 0.5)

    for point_count, step_count in ((len(points), 4), (48, 24), (12, 24)):
        best = np.argsort(-values)[:point_count]
        points = points[best]
        values = values[best]
        step_sizes = step_sizes[best]
        inverses = inverses[best]
        for _ in range(step_count):
            noise = rng.normal(size=(_CANDIDATES_PER_STEP, point_count, 1, len(free_indices)))
            candidates = points + step_sizes[:, None] * np.vecdot(inverses, noise)
            candidate_values = evaluate(candidates)
            is_improved = candidate_values.max(axis=0) > values
            points[is_improved] = candidates[candidate_values.argmax(axis=0), np.arange(point_count)][is_improved]
            values[is_improved] = candidate_values.max(axis=0)[is_improved]
            step_sizes *= np.where(is_improved, 1.2, 0.6)
    starts = points[np.argsort(-values)[:2]]
    return maximize_with_fixed_coefficients(X, y, starts, fixed_indices, fixed_value, link=link)
