"""Print the milliseconds of a lasso path and of its 10-fold cross-validation, at a peer's default settings.

    python lasso.py PEER DIRECTORY SECONDS

DIRECTORY holds X (in row-major order) and y as raw doubles. Each fit is repeated for SECONDS.

adelie runs in a separate environment with Python 3.12. So this script imports nothing from the project, uses no newer
syntax, and imports each peer inside its function.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np

FOLD_COUNT = 10


def fit_coordinate_descent(Z: np.ndarray, y: np.ndarray, cross_validate: bool) -> object:
    """Fit scikit-learn's coordinate descent to the standardised features Z."""
    from sklearn.linear_model import LassoCV, lasso_path

    if cross_validate:
        return LassoCV(cv=FOLD_COUNT).fit(Z, y)
    return lasso_path(Z, y - y.mean())


def fit_lars(Z: np.ndarray, y: np.ndarray, cross_validate: bool) -> object:
    """Fit scikit-learn's least-angle regression to the standardised features Z."""
    from sklearn.linear_model import LassoLarsCV, lars_path

    if cross_validate:
        return LassoLarsCV(cv=FOLD_COUNT).fit(Z, y)
    return lars_path(Z, y - y.mean(), Gram="auto", method="lasso")


def fit_adelie(Z: np.ndarray, y: np.ndarray, cross_validate: bool) -> object:
    """Fit adelie's lasso to the standardised features Z."""
    import adelie

    Z = np.asfortranarray(Z)
    glm = adelie.glm.gaussian(y)
    if cross_validate:
        return adelie.cv_grpnet(Z, glm, n_folds=FOLD_COUNT, seed=0, progress_bar=False)
    return adelie.grpnet(Z, glm, progress_bar=False)


FIT_BY_PEER = {"scikit-learn": fit_coordinate_descent, "LARS": fit_lars, "adelie": fit_adelie}


def main(peer: str, data_directory: str, repeat_seconds: str) -> None:
    """Print the shortest time of each fit, which includes the standardisation of X."""
    warnings.simplefilter("ignore")
    fit = FIT_BY_PEER[peer]
    y = np.fromfile(Path(data_directory, "y"))
    X = np.fromfile(Path(data_directory, "X")).reshape(len(y), -1)
    for cross_validate in (False, True):
        fit(X[:100, :5].copy(), y[:100], cross_validate)  # Exclude the imports from the time.
        durations: list[float] = []
        while sum(durations) < float(repeat_seconds):
            start_time = time.perf_counter()
            Z = X - X.mean(axis=0)
            Z /= np.sqrt(np.einsum("ij,ij->j", Z, Z) / len(y))
            fit(Z, y, cross_validate)
            durations.append(time.perf_counter() - start_time)
        print(1000 * min(durations), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
