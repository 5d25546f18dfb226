"""Run the other programs that compute the mode under Jeffreys's prior, or its profile table.

Every peer is optional. The environment variables BENCH_RSCRIPT (for logistf) and BENCH_RSCRIPT_BRGLM2 override the R
executable, which is Rscript.
"""

import math
import os
import shutil
import subprocess
import warnings
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from firthmodels import FirthLogisticRegression

from benchmarks import PEER_SCRIPT_DIRECTORY
from benchmarks.jeffreys_data import add_intercept
from benchmarks.timing import measure_best_ms
from designpriors.jeffreys.glm import JeffreysFit

PEERS = ("firthmodels", "logistf", "brglm2")

_RSCRIPT_VARIABLE_BY_PEER = {"logistf": "BENCH_RSCRIPT", "brglm2": "BENCH_RSCRIPT_BRGLM2"}
_MISSING_PACKAGE_EXIT_CODE = 3
_TOLERANCE_COUNT = 5


class ModeFit(NamedTuple):
    """A peer's time, and the largest absolute error of its coefficients."""

    milliseconds: float
    error: float


class PeerModeFits(NamedTuple):
    """A peer's fit at its default tolerance, and at the loosest tolerance that reaches the required accuracy."""

    default: ModeFit
    matched: ModeFit


class ProfileComparison(NamedTuple):
    """logistf's time for a profile table, and the absolute differences of its results from designpriors's."""

    peer_ms: float
    table_difference: float
    """The largest difference of a confidence limit or a p value."""
    statistic_difference: float
    """The difference of the χ² statistic of one term."""


def compare_profile_with_logistf(fit: JeffreysFit, table: pd.DataFrame, term: str) -> ProfileComparison | None:
    """Compare `fit`, of `y ~ .` to `table`, with logistf's profile and test of `term`. Return None if it is missing."""
    with TemporaryDirectory() as directory:
        path = Path(directory, "data.csv")
        table.to_csv(path, index=False)
        lines = _run_r_script("logistf", "jeffreys_profile.R", path, term)
    if lines is None:
        return None
    (milliseconds,), lower_limits, upper_limits, p_values, (statistic, _) = lines
    peer_profile = np.column_stack([lower_limits, upper_limits, p_values])
    return ProfileComparison(
        peer_ms=milliseconds,
        table_difference=np.abs(peer_profile - fit.profile()[["low", "high", "p"]].to_numpy()).max(),
        statistic_difference=abs(statistic - fit.test(term).statistic),
    )


def has_firthmodels() -> bool:
    """Return whether firthmodels is installed."""
    return find_spec("firthmodels") is not None


def compute_firthmodels_limits(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Compute firthmodels's tests, and return its profile limits (n_features + 1, 2), with the intercept's last."""
    with warnings.catch_warnings(action="ignore"):  # The benchmark reports the limits' error instead.
        return FirthLogisticRegression().fit(X, y).lrt().conf_int(method="pl")


def load_clinical_datasets() -> dict[str, pd.DataFrame]:
    """Return real data from R's logistf and MASS by name, with the outcome as `y`, or none if logistf is missing."""
    with TemporaryDirectory() as directory:
        _run_r_script("logistf", "jeffreys_sets.R", directory)
        return {path.stem: pd.read_csv(path) for path in sorted(Path(directory).glob("*.csv"))}


def fit_peer_mode(
    peer: str, X: np.ndarray, y: np.ndarray, mode: np.ndarray, max_error: float, link: str = "logit"
) -> PeerModeFits | None:
    """Time a peer at its default tolerance, and at the loosest tolerance that brings it within `max_error` of `mode`.

    Parameters
    ----------
    peer : str
        One of PEERS.
    X : ndarray of shape (n_rows, n_features)
        The features, without an intercept.
    y : ndarray of shape (n_rows,)
        The binary outcomes.
    mode : ndarray of shape (1 + n_features,)
        The reference coefficients, with the intercept first.
    max_error : float
        The required accuracy of every coefficient. If no tolerance reaches it, the tightest is reported.
    link : str, default="logit"
        Only brglm2 supports other links.

    Returns
    -------
    PeerModeFits or None
        None if the peer is not installed.
    """
    # A peer's last step is larger than its remaining error, so the search starts at 100 times `max_error`.
    first_exponent = math.ceil(math.log10(max_error)) + 2
    tolerances = [10.0 ** (first_exponent - step) for step in range(_TOLERANCE_COUNT)]
    if peer == "firthmodels":
        return _fit_firthmodels_mode(X, y, mode, max_error, tolerances) if has_firthmodels() else None

    with TemporaryDirectory() as directory:
        path = Path(directory, "data")
        np.concatenate([mode, y, add_intercept(X).ravel(order="F")]).tofile(path)
        lines = _run_r_script(peer, "jeffreys_mode.R", peer, path, len(y), link, max_error, *tolerances)
    if lines is None:
        return None
    fits = [ModeFit(milliseconds=milliseconds, error=error) for milliseconds, error in lines]
    return PeerModeFits(default=fits[0], matched=fits[-1])


def _fit_firthmodels_mode(
    X: np.ndarray, y: np.ndarray, mode: np.ndarray, max_error: float, tolerances: list[float]
) -> PeerModeFits:
    """Implement `fit_peer_mode` for firthmodels, trying the decreasing `tolerances` in order."""

    def compute_error(**settings: float) -> float:
        estimator = FirthLogisticRegression(**settings).fit(X, y)
        return float(np.abs(np.append(estimator.intercept_, estimator.coef_) - mode).max())

    def measure_fit(**settings: float) -> ModeFit:
        error = compute_error(**settings)
        return ModeFit(milliseconds=measure_best_ms(lambda: FirthLogisticRegression(**settings).fit(X, y)), error=error)

    for tolerance in tolerances:
        # Only the step size is tested. The gradient grows with the number of rows, and would force extra iterations.
        matched_settings = {"xtol": tolerance, "gtol": math.inf, "max_iter": 500}
        if compute_error(**matched_settings) <= max_error:
            break
    return PeerModeFits(default=measure_fit(), matched=measure_fit(**matched_settings))


def _run_r_script(peer: str, script_name: str, *arguments: object) -> list[list[float]] | None:
    """Return the numbers on each line of a script's output, or None if R or the package `peer` is missing."""
    rscript = shutil.which(os.environ.get(_RSCRIPT_VARIABLE_BY_PEER[peer], "Rscript"))
    if rscript is None:
        return None
    command = [rscript, str(PEER_SCRIPT_DIRECTORY / script_name), *map(str, arguments)]
    process = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if process.returncode == _MISSING_PACKAGE_EXIT_CODE:
        return None
    process.check_returncode()
    return [[float(token) for token in line.split()] for line in process.stdout.splitlines()]
