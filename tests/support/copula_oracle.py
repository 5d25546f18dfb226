"""Simulated data, and the copula objective computed with SciPy and dense algebra, sharing no code with the solver."""

import numpy as np
import yaml
from scipy import special, stats

from designpriors.studies.copula.designs import draw_sample
from support.paths import ROOT

# Above this log|q|, the tail probability of the t distribution is constant·|q|^−ν to machine precision.
_MIN_ASYMPTOTIC_LOG_QUANTILE = 20


def make_correlated_data(n, p, correlation, seed, logistic=False):
    """Return X (n, p) with equicorrelated features, and y (n,), which depends on up to 20 of them.

    A numeric y has a signal-to-noise ratio of 3. If `logistic`, y is 0 or 1.
    """
    rng = np.random.default_rng(seed)
    X = np.sqrt(correlation) * rng.normal(size=(n, 1)) + np.sqrt(1 - correlation) * rng.normal(size=(n, p))
    nonzero_count = max(1, min(p // 2, 20))
    signal = X[:, rng.choice(p, nonzero_count, replace=False)] @ rng.normal(1, 1, nonzero_count)
    signal /= signal.std()
    if logistic:
        return X, (rng.random(n) < special.expit(2 * signal)).astype(float)
    return X, signal + rng.normal(size=n) / np.sqrt(3)


def make_outcome_data(family, n, p, correlation, seed):
    """Return X, a response of counts, of three classes or of tied survival times, and the offset that it used."""
    X, signal = make_correlated_data(n, p, correlation, seed)
    rng = np.random.default_rng([seed, 1])
    offset = rng.normal(size=(n, 3) if family == "multinomial" else n) / 2
    if family == "poisson":
        y = rng.poisson(np.exp(1 + signal / 2 + offset))
        y[0] += 1  # At least one count is positive.
        return X, y, offset
    if family == "multinomial":
        y = (np.column_stack([signal, -signal, X[:, 0]]) + offset + rng.gumbel(size=(n, 3))).argmax(axis=1)
        y[:6] = [0, 1, 2, 0, 1, 2]  # Every class occurs.
        return X, y, offset
    event_time = rng.exponential(np.exp(-signal - offset))
    censoring_time = rng.exponential(3, n)
    event = event_time < censoring_time
    event[event_time.argmin()] = True  # At least one event occurs.
    time = np.ceil(10 * np.minimum(event_time, censoring_time))
    return X, np.rec.fromarrays([event, time], names="event,time"), offset


def make_scenario_data(name, seed):
    """Return the training rows of one of the paper's scenarios, as the default config defines it."""
    config = yaml.safe_load((ROOT / "config" / "config.yaml").read_bytes())
    design = config["copula"]["simulation"]["scenarios"][name]
    return draw_sample(design, design["rows"]["train"], np.random.default_rng(seed))


class Oracle:
    """The objective of a fitted Gaussian or binomial path, for unweighted rows, an intercept and no constant column.

    `alpha` is the weight of the marginal's ℓ₁ term, and `factors` are the penalty factors.
    """

    def __init__(self, X, y, path, copula="gauss", df=10, alpha=1.0, factors=None):
        self.path = path
        self.y = y
        self.copula = copula
        self.df = df
        self.alpha = alpha
        self.means = X.mean(axis=0)
        self.scales = X.std(axis=0)
        self.Z = (X - self.means) / self.scales
        self.factors = np.ones(X.shape[1]) if factors is None else np.asarray(factors, float)
        self.is_penalized = self.factors > 0
        if copula != "independent":
            Z = self.Z[:, self.is_penalized]
            sigma = (1 - path.shrinkage) * Z.T @ Z / len(y) + path.shrinkage * np.eye(Z.shape[1])
            self.precision = np.linalg.inv(sigma)

    def compute_objectives(self):
        """Return the objective at each rate."""
        return np.array([self._evaluate_objective(*solution)[0] for solution in self._iterate_solutions()])

    def compute_violations(self):
        """Return the largest KKT violation at each rate, as a fraction of the rate."""
        relative_violations = []
        for rate, coef, intercept in self._iterate_solutions():
            _, gradient, intercept_violation = self._evaluate_objective(rate, coef, intercept)
            thresholds = self.alpha * rate * self.factors
            coef_violations = np.where(
                coef == 0, np.maximum(np.abs(gradient) - thresholds, 0), np.abs(gradient + thresholds * np.sign(coef))
            )
            relative_violations.append(max(coef_violations.max(), intercept_violation) / rate)
        return np.array(relative_violations)

    def _iterate_solutions(self):
        """Yield each rate with its standardised coefficients and its intercept."""
        for rate, coef, intercept in zip(self.path.rates, self.path.coefs, self.path.intercepts, strict=True):
            yield rate, coef * self.scales, intercept + coef @ self.means

    def _evaluate_objective(self, rate, coef, intercept):
        """Return the objective, its gradient without the ℓ₁ term, and the largest |derivative| in an intercept."""
        value, eta_gradient = self._evaluate_loss(intercept + self.Z @ coef.T)
        gradient = (self.Z.T @ eta_gradient).T
        scale = rate * self.factors
        penalized = self.is_penalized
        for block_coef, block_gradient in zip(np.atleast_2d(coef), np.atleast_2d(gradient), strict=True):
            u = scale * np.abs(block_coef)
            value += np.sum(self.alpha * u + (1 - self.alpha) * u**2 / 2)
            block_gradient += (1 - self.alpha) * scale**2 * block_coef
            if self.copula != "independent":
                evaluate_copula = self._evaluate_gauss_copula if self.copula == "gauss" else self._evaluate_t_copula
                copula_value, copula_gradient = evaluate_copula(u[penalized], np.sign(block_coef[penalized]))
                value += copula_value
                block_gradient[penalized] += scale[penalized] * copula_gradient
        return value, gradient, np.abs(eta_gradient.sum(axis=0)).max()

    def _evaluate_loss(self, eta):
        """Return the loss, and its gradient in η."""
        variance = self.path.noise_variance
        if variance is None:
            return np.sum(np.logaddexp(0, eta) - self.y * eta), special.expit(eta) - self.y
        return np.sum((eta - self.y) ** 2) / (2 * variance), (eta - self.y) / variance

    def _evaluate_marginal(self, u):
        """Return the marginal's log upper-tail probability and its hazard at u."""
        if self.alpha == 1:
            return -u - np.log(2), np.ones_like(u)
        scale = np.sqrt(1 - self.alpha)
        z = self.alpha / scale + scale * u
        log_tail = stats.norm.logsf(z) - stats.norm.logsf(self.alpha / scale) - np.log(2)
        return log_tail, scale / _compute_mills_ratio(z)

    def _evaluate_gauss_copula(self, u, sign):
        """Return −log c without its constant, and its gradient in sign·u."""
        log_tail, hazard = self._evaluate_marginal(u)
        q = -special.ndtri_exp(log_tail)
        q += (stats.norm.logsf(q) - log_tail) * _compute_mills_ratio(q)
        score_gradient = self.precision @ (sign * q) - sign * q
        return sign * q @ score_gradient / 2, score_gradient * hazard * _compute_mills_ratio(q)

    def _evaluate_t_copula(self, u, sign):
        """Return −log c without its constant, and its gradient in sign·u. It uses log|q|, because |q| overflows."""
        log_tail, hazard = self._evaluate_marginal(u)
        df = self.df
        exponent = df + len(u)
        log_tail_constant = stats.t.logpdf(0, df) + (df - 1) / 2 * np.log(df)
        log_q = (log_tail_constant - log_tail) / df
        needs_exact_quantile = (log_q < _MIN_ASYMPTOTIC_LOG_QUANTILE) & (u > 0)
        with np.errstate(divide="ignore"):
            log_q[needs_exact_quantile] = np.log(np.abs(stats.t.isf(np.exp(log_tail[needs_exact_quantile]), df)))
        log_q[u == 0] = -np.inf
        is_moderate = log_q < _MIN_ASYMPTOTIC_LOG_QUANTILE

        log_base = np.logaddexp(0, 2 * log_q - np.log(df))  # log(1 + q²/ν)
        log_density = stats.t.logpdf(0, df) - (df + 1) / 2 * log_base
        log_q_slope = np.log(hazard) + np.where(is_moderate, log_tail - log_density, log_q - np.log(df))
        shift = max(log_q.max(), 0)
        scaled_q = sign * np.exp(log_q - shift)
        joint_base = df * np.exp(-2 * shift) + scaled_q @ self.precision @ scaled_q
        value = exponent / 2 * (np.log(joint_base / df) + 2 * shift) - (df + 1) / 2 * log_base.sum()
        joint_gradient = exponent * (self.precision @ scaled_q) * np.exp(log_q_slope - shift) / joint_base
        marginal_slope = np.where(is_moderate, np.exp(log_q + log_q_slope - log_base) / df, hazard / df)
        return value, joint_gradient - (df + 1) * sign * marginal_slope


class OutcomeOracle(Oracle):
    """The objective of a fitted Poisson, multinomial or Cox path, with offsets."""

    def __init__(self, family, X, y, path, *prior, offset=0, strata=None):
        super().__init__(X, y, path, *prior)
        self.family = family
        self.offset = offset
        self.strata = strata

    def _evaluate_loss(self, eta):
        eta = eta + self.offset
        if self.family == "poisson":
            return np.sum(special.kl_div(self.y, np.exp(eta))), np.exp(eta) - self.y
        if self.family == "multinomial":
            indicators = np.eye(eta.shape[1])[self.y]
            return -np.sum(indicators * special.log_softmax(eta, axis=1)), special.softmax(eta, axis=1) - indicators
        return compute_efron_loss(eta, self.y, self.strata)


def compute_efron_loss(eta, y, strata=None):
    """Return minus the log partial likelihood less its lower bound, and its gradient, one event at a time."""
    if strata is None:
        strata = np.zeros(len(y))
    value = -eta[y.event].sum()
    gradient = -y.event.astype(float)
    for time, stratum in set(zip(y.time[y.event], strata[y.event], strict=True)):
        is_at_risk = (y.time >= time) & (strata == stratum)
        is_tied = (y.event & (y.time == time))[is_at_risk]
        tied_count = is_tied.sum()
        for removed_count in range(tied_count):
            log_risks = eta[is_at_risk] + np.log1p(np.where(is_tied, -removed_count / tied_count, 0))
            value += special.logsumexp(log_risks) - np.log(tied_count - removed_count)
            gradient[is_at_risk] += special.softmax(log_risks)
    return value, gradient


def _compute_mills_ratio(z):
    """Return P(Z > z)/φ(z) for the standard normal distribution."""
    return np.sqrt(np.pi / 2) * special.erfcx(z / np.sqrt(2))
