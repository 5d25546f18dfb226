"""Link functions. Those of the binomial model are evaluated from their log tails, which stay accurate at extreme η.

A binomial link is defined by a distribution function F with density f: the probability of success at the linear
predictor η is F(η). The *weight* of one trial is its Fisher information about η, f² / (F (1 − F)).

To add a binomial link, subclass `Link` and enter it in `LINKS`.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from designpriors.errors import InputError

MIN_PREDICTION = float(np.finfo(float).eps)
"""The floor of a probability or a mean whose logarithm is taken, as in scikit-learn's log loss."""

_MAX_CLOGLOG_ETA = 300.0


class Tails(NamedTuple):
    """Both tails of F at an array of linear predictors. Every field has the shape of that array.

    Attributes
    ----------
    log_cdf : ndarray
        log F.
    log_sf : ndarray
        log(1 − F).
    cdf_hazard : ndarray
        f / F, the derivative of log F.
    sf_hazard : ndarray
        f / (1 − F), minus the derivative of log(1 − F).
    """

    log_cdf: np.ndarray
    log_sf: np.ndarray
    cdf_hazard: np.ndarray
    sf_hazard: np.ndarray

    @property
    def weight(self) -> np.ndarray:
        """The Fisher information in one trial, f² / (F (1 − F))."""
        return self.cdf_hazard * self.sf_hazard


class SecondDerivatives(NamedTuple):
    """The second derivatives of log F, of log(1 − F) and of the log weight with respect to η."""

    log_cdf: np.ndarray
    log_sf: np.ndarray
    log_weight: np.ndarray


class Link(ABC):
    """A binomial link, with the derivatives that the mode and the samplers need.

    A subclass implements `tails`, `slope`, `curvature` and `quantile`. The other methods follow from those, and are
    overridden only for speed or accuracy. Every method works elementwise on arrays of any shape.

    Attributes
    ----------
    name : str
        The value of `link` in arguments, config files and saved models.
    """

    name: str

    @abstractmethod
    def tails(self, eta: np.ndarray) -> Tails:
        """Evaluate both tails of F.

        Parameters
        ----------
        eta : ndarray
            The linear predictors.

        Returns
        -------
        Tails
            The log tails and the hazards, which must be finite for every finite η.
        """

    @abstractmethod
    def slope(self, eta: np.ndarray, tails: Tails) -> np.ndarray:
        """Compute the first derivative of log f.

        Parameters
        ----------
        eta : ndarray
            The linear predictors.
        tails : Tails
            The result of `tails(eta)`.

        Returns
        -------
        ndarray
            f′ / f, with the shape of `eta`.
        """

    @abstractmethod
    def curvature(self, eta: np.ndarray, tails: Tails) -> np.ndarray:
        """Compute the second derivative of log f.

        Parameters
        ----------
        eta : ndarray
            The linear predictors.
        tails : Tails
            The result of `tails(eta)`.

        Returns
        -------
        ndarray
            The derivative of `slope`, with the shape of `eta`.
        """

    @abstractmethod
    def quantile(self, probability: np.ndarray) -> np.ndarray:
        """Invert F.

        Parameters
        ----------
        probability : ndarray
            Values in (0, 1).

        Returns
        -------
        ndarray
            The linear predictors, with the shape of `probability`.
        """

    def compute_log_weight_slope(self, eta: np.ndarray, tails: Tails) -> np.ndarray:
        """Compute the first derivative of the log weight.

        Parameters
        ----------
        eta : ndarray
            The linear predictors.
        tails : Tails
            The result of `tails(eta)`.

        Returns
        -------
        ndarray
            2 f′/f − f/F + f/(1 − F), with the shape of `eta`.
        """
        return 2 * self.slope(eta, tails) - tails.cdf_hazard + tails.sf_hazard

    def compute_second_derivatives(self, eta: np.ndarray, tails: Tails) -> SecondDerivatives:
        """Compute the second derivatives of log F, of log(1 − F) and of the log weight.

        Parameters
        ----------
        eta : ndarray
            The linear predictors.
        tails : Tails
            The result of `tails(eta)`.

        Returns
        -------
        SecondDerivatives
            Three arrays with the shape of `eta`.
        """
        slope = self.slope(eta, tails)
        cdf_curvature = tails.cdf_hazard * (slope - tails.cdf_hazard)
        sf_curvature = -tails.sf_hazard * (slope + tails.sf_hazard)
        weight_curvature = 2 * self.curvature(eta, tails) - cdf_curvature - sf_curvature
        return SecondDerivatives(log_cdf=cdf_curvature, log_sf=sf_curvature, log_weight=weight_curvature)

    def cdf(self, eta: np.ndarray) -> np.ndarray:
        """Compute the probability of success.

        An average over posterior draws evaluates millions of these, so a subclass should give a direct formula.

        Parameters
        ----------
        eta : ndarray
            The linear predictors.

        Returns
        -------
        ndarray
            F(η), with the shape of `eta`.
        """
        return np.exp(self.tails(eta).log_cdf)


class Logit(Link):
    """The logistic distribution, F(η) = 1 / (1 + exp(−η)), for which f = F (1 − F)."""

    name = "logit"

    def tails(self, eta: np.ndarray) -> Tails:
        # log F = min(η, 0) − log(1 + exp(−|η|)), and log(1 − F) is the same function of −η.
        log_cdf = np.minimum(eta, 0.0)
        log_sf = log_cdf - eta
        log_denominator = np.log1p(np.exp(log_cdf + log_sf))
        log_cdf -= log_denominator
        log_sf -= log_denominator
        return Tails(log_cdf=log_cdf, log_sf=log_sf, cdf_hazard=np.exp(log_sf), sf_hazard=np.exp(log_cdf))

    def slope(self, eta: np.ndarray, tails: Tails) -> np.ndarray:
        return tails.cdf_hazard - tails.sf_hazard

    def curvature(self, eta: np.ndarray, tails: Tails) -> np.ndarray:
        return -2 * tails.weight

    def quantile(self, probability: np.ndarray) -> np.ndarray:
        return np.log(probability / (1 - probability))

    def compute_log_weight_slope(self, eta: np.ndarray, tails: Tails) -> np.ndarray:
        return self.slope(eta, tails)

    def compute_second_derivatives(self, eta: np.ndarray, tails: Tails) -> SecondDerivatives:
        # The general formula would lose the tails to cancellation.
        tail_curvature = -tails.weight
        return SecondDerivatives(log_cdf=tail_curvature, log_sf=tail_curvature, log_weight=2 * tail_curvature)

    def cdf(self, eta: np.ndarray) -> np.ndarray:
        return special.expit(eta)


class Probit(Link):
    """The standard normal distribution."""

    name = "probit"

    def tails(self, eta: np.ndarray) -> Tails:
        # The smaller tail is the density times Mills's ratio, which does not underflow.
        mills_ratio = np.sqrt(np.pi / 2) * special.erfcx(np.abs(eta) / np.sqrt(2))
        log_pdf = -0.5 * (eta**2 + np.log(2 * np.pi))
        pdf = np.exp(log_pdf)
        small_tail = pdf * mills_ratio
        log_small_tail = log_pdf + np.log(mills_ratio)
        log_large_tail = np.log1p(-small_tail)
        small_tail_hazard = 1 / mills_ratio
        large_tail_hazard = pdf / (1 - small_tail)
        is_negative = eta < 0
        return Tails(
            log_cdf=np.where(is_negative, log_small_tail, log_large_tail),
            log_sf=np.where(is_negative, log_large_tail, log_small_tail),
            cdf_hazard=np.where(is_negative, small_tail_hazard, large_tail_hazard),
            sf_hazard=np.where(is_negative, large_tail_hazard, small_tail_hazard),
        )

    def slope(self, eta: np.ndarray, tails: Tails) -> np.ndarray:
        return -eta

    def curvature(self, eta: np.ndarray, tails: Tails) -> np.ndarray:
        return np.full_like(eta, -1.0)

    def quantile(self, probability: np.ndarray) -> np.ndarray:
        return special.ndtri(probability)

    def cdf(self, eta: np.ndarray) -> np.ndarray:
        return special.ndtr(eta)


class ComplementaryLogLog(Link):
    """The Gumbel distribution of minima, F(η) = 1 − exp(−exp η)."""

    name = "cloglog"

    def tails(self, eta: np.ndarray) -> Tails:
        # Below the lower limit, log F equals η. Above the upper limit, log(1 − F) would overflow, so it is extended
        # along its tangent.
        clipped_eta = np.clip(eta, -_MAX_CLOGLOG_ETA, _MAX_CLOGLOG_ETA)
        hazard = np.exp(clipped_eta)
        cdf = -np.expm1(-hazard)
        excess = eta - clipped_eta
        return Tails(
            log_cdf=np.log(cdf) + np.minimum(excess, 0.0),
            log_sf=-hazard * (1 + np.maximum(excess, 0.0)),
            cdf_hazard=hazard * np.exp(-hazard) / cdf,
            sf_hazard=hazard,
        )

    def slope(self, eta: np.ndarray, tails: Tails) -> np.ndarray:
        return 1 - tails.sf_hazard

    def curvature(self, eta: np.ndarray, tails: Tails) -> np.ndarray:
        return -tails.sf_hazard

    def quantile(self, probability: np.ndarray) -> np.ndarray:
        return np.log(-np.log1p(-probability))

    def cdf(self, eta: np.ndarray) -> np.ndarray:
        return -np.expm1(-np.exp(np.minimum(eta, _MAX_CLOGLOG_ETA)))


LINKS = {link.name: link for link in (Logit(), Probit(), ComplementaryLogLog())}
"""The binomial links, by name."""


def get_link(name: str) -> Link:
    """Return the binomial link called `name`, or raise InputError if there is none."""
    if not isinstance(name, str) or name not in LINKS:
        raise InputError(f"link={name!r} is unknown. Choose from {', '.join(LINKS)}.")
    return LINKS[name]


def apply_link(name: str, means: np.ndarray) -> np.ndarray:
    """Map means to linear predictors under "identity", "log" or a binomial link."""
    if name == "identity":
        return means
    if name == "log":
        return np.log(np.maximum(means, MIN_PREDICTION))
    return get_link(name).quantile(means)


def apply_inverse_link(name: str, eta: np.ndarray) -> np.ndarray:
    """Map linear predictors to means under "identity", "log", "softmax" (over the last axis) or a binomial link."""
    if name == "identity":
        return eta
    if name == "softmax":
        return special.softmax(eta, axis=-1)
    with np.errstate(over="ignore"):
        if name == "log":
            return np.exp(eta)
        return get_link(name).cdf(eta)
