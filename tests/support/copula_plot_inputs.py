"""The fits that the tests of the copula plots draw."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from designpriors import CopulaRegressor, CopulaRegressorCV, copula_glm
from support.copula_oracle import make_correlated_data

UNSUPPORTED_INPUTS = [
    CopulaRegressor(),
    make_pipeline(StandardScaler(), CopulaRegressorCV()),
    Ridge().fit([[0], [1]], [0, 1]),
    None,
]
UNSUPPORTED_INPUT_MESSAGE = r"such as .* that has been fitted\. This \w+ is not one"


def make_axes():
    """Return axes that pyplot does not track, so that they need no closing."""
    return Figure().subplots()


def make_frame_with_special_names():
    """Return a frame and a response. Matplotlib would hide the first column's name, and parse the second's."""
    X, y = make_correlated_data(40, 3, 0.5, 0)
    return pd.DataFrame(X * [1, 10, 100], columns=["_id", r"$\broken$", "dose (mg)"]), y


def fit_search_over_pipeline(estimator):
    """Return a fitted search whose pipeline selects "_id" and the stronger "dose (mg)" for `estimator`."""
    frame, _ = make_frame_with_special_names()
    y = frame["dose (mg)"] / 20 + frame["_id"] + np.random.default_rng(0).normal(size=40) / 10
    pipeline = make_pipeline(StandardScaler(), SelectKBest(f_regression), estimator)
    return GridSearchCV(pipeline, {"selectkbest__k": [2]}, cv=2).fit(frame, y)


def fit_formula_mode():
    """Return the cross-validated mode of a formula with two terms."""
    frame, _ = make_frame_with_special_names()
    return copula_glm("y ~ x + I(dose > 0)", frame.set_axis(["y", "x", "dose"], axis=1), estimate="mode", folds=3)
