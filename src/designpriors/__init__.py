"""Priors built from the design matrix: copula priors for regression, Jeffreys's prior for binomial models.

Names load on first use, so a pipeline job imports, and depends on, only the modules that it needs.
"""

lazy from designpriors.copula.bayesian import BayesianCopulaClassifier, BayesianCopulaRegressor
lazy from designpriors.copula.cross_validated import (
    CopulaClassifierCV,
    CopulaCoxRegressorCV,
    CopulaPoissonRegressorCV,
    CopulaRegressorCV,
)
lazy from designpriors.copula.estimators import (
    CopulaClassifier,
    CopulaCoxRegressor,
    CopulaPoissonRegressor,
    CopulaRegressor,
)
lazy from designpriors.copula.glm import copula_glm
lazy from designpriors.copula.path import copula_path
lazy from designpriors.copula.prior import CopulaPrior
lazy from designpriors.copula.resampling import MedianOfResamples
lazy from designpriors.datasets.regression import make_regression_data
lazy from designpriors.datasets.simulated_data import SimulatedData
lazy from designpriors.errors import AccuracyWarning, InputError
lazy from designpriors.jeffreys.classifier import JeffreysClassifier
lazy from designpriors.jeffreys.glm import jeffreys_glm
lazy from designpriors.jeffreys.paper import PaperSettings
lazy from designpriors.jeffreys.selection import jeffreys_select
lazy from designpriors.persistence.model import load
lazy from designpriors.plotting.coefficients import plot_coefficients
lazy from designpriors.plotting.effects import plot_effects
lazy from designpriors.plotting.jeffreys import plot_forest, plot_inclusion, plot_posterior
lazy from designpriors.plotting.path import plot_cv, plot_path
lazy from designpriors.studies.comparison.compare import compare

__all__ = [
    "AccuracyWarning",
    "BayesianCopulaClassifier",
    "BayesianCopulaRegressor",
    "CopulaClassifier",
    "CopulaClassifierCV",
    "CopulaCoxRegressor",
    "CopulaCoxRegressorCV",
    "CopulaPoissonRegressor",
    "CopulaPoissonRegressorCV",
    "CopulaPrior",
    "CopulaRegressor",
    "CopulaRegressorCV",
    "InputError",
    "JeffreysClassifier",
    "MedianOfResamples",
    "PaperSettings",
    "SimulatedData",
    "compare",
    "copula_glm",
    "copula_path",
    "jeffreys_glm",
    "jeffreys_select",
    "load",
    "make_regression_data",
    "plot_coefficients",
    "plot_cv",
    "plot_effects",
    "plot_forest",
    "plot_inclusion",
    "plot_path",
    "plot_posterior",
]
