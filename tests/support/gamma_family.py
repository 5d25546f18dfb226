"""A new response family in one module: gamma regression with shape 1 under the log link."""

from math import exp
from typing import NamedTuple

import numpy as np

from designpriors.errors import InputError
from designpriors.families import FamilyLabels, NumericFamily
from designpriors.likelihoods.base import Likelihood, NullFit, add_diagonal_hessian


@add_diagonal_hessian
class GammaTerms(NamedTuple):
    log_y: np.ndarray
    weights: np.ndarray

    def differentiate(self, eta, curvature):
        loss = 0.0
        for i in range(len(eta)):
            log_ratio = self.log_y[i] - eta[i]
            ratio = exp(log_ratio)
            loss += self.weights[i] * (ratio - 1.0 - log_ratio)
            eta[i] = self.weights[i] * (1.0 - ratio)
            curvature[i] = self.weights[i] * ratio
        return loss


class GammaLikelihood(Likelihood):
    allows_separation = False
    score_scale = 2.0

    def fit_null(self, y, weights, offset, fit_intercept):
        intercept = np.log(np.average(y * np.exp(-offset[0]), weights=weights)) if fit_intercept else 0.0
        eta = offset + intercept
        loss = float(self.compute_row_losses(eta[None], y)[0] @ weights) / 2
        return NullFit(np.array([intercept]), weights * (y * np.exp(-eta) - 1), loss, float(weights.sum()))

    def make_terms(self, y, weights, null):
        return GammaTerms(np.log(y), weights)

    def compute_row_losses(self, eta, y):
        log_ratios = np.log(y) - eta[:, 0]
        return 2 * (np.expm1(log_ratios) - log_ratios)


class Gamma(NumericFamily):
    name = "gamma"
    link = "log"
    labels = FamilyLabels(
        heading="Positive",
        response="positive amounts",
        loss="gamma deviance",
        coefficient_scale="on the log scale of the mean",
        ratio="mean_ratio",
    )
    likelihood = GammaLikelihood()

    def check_support(self, y, describe_row):
        if (y <= 0).any():
            raise InputError(f"A gamma response must be positive, but {describe_row(int(np.argmax(y <= 0)))}.")
