"""Run R's cv.glmnet at its default settings, on given rows and folds.

This requires R with glmnet. The environment variable BENCH_RSCRIPT overrides the executable, which is Rscript.
"""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, Self

import numpy as np

from benchmarks import PEER_SCRIPT_DIRECTORY
from designpriors._utils.folds import Folds
from designpriors.families import get_family
from designpriors.studies.comparison.dataset import Dataset

SCRIPT_PATH = PEER_SCRIPT_DIRECTORY / "cv_glmnet.R"
RSCRIPT = os.environ.get("BENCH_RSCRIPT", "Rscript")
L1_RATIOS = (1, 0.5, 0.1, 0.01)
"""The values of the elastic net's mixing parameter, which is glmnet's `alpha`. The first gives the lasso."""


class GlmnetFits(NamedTuple):
    """The results of cv.glmnet for each of several ℓ₁ ratios.

    Attributes
    ----------
    seconds : ndarray of shape (n_ratios,)
        The shortest wall time.
    cv_errors : ndarray of shape (n_ratios,)
        The minimum of the cross-validated error over the path.
    predictions : ndarray of shape (n_ratios, n_predictions)
        The flattened predictions for the test rows at that minimum, on the scale of the response.
    """

    seconds: np.ndarray
    cv_errors: np.ndarray
    predictions: np.ndarray

    @classmethod
    def from_matrix(cls, matrix: np.ndarray) -> Self:
        """Split a matrix that has the fields side by side, and a row for each ratio."""
        return cls(seconds=matrix[:, 0], cv_errors=matrix[:, 1], predictions=matrix[:, 2:])


def get_glmnet_version() -> str:
    """Return the version of the installed glmnet."""
    return subprocess.check_output([RSCRIPT, "-e", 'cat(format(packageVersion("glmnet")))'], text=True)


def make_response_arrays(family: str, y: np.ndarray) -> dict[str, np.ndarray]:
    """Return the response as the R scripts read it: `y`, and also `event` if `y` holds survival times."""
    if get_family(family).is_survival:
        return {"y": y["time"], "event": y["event"]}
    return {"y": y}


def make_input_arrays(
    dataset: Dataset, training_rows: np.ndarray, folds: Folds, test_rows: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the inputs of cv_glmnet.R by file name. `folds` holds indices into `training_rows`."""
    fold_numbers = np.empty(len(training_rows))
    for fold_number, (_, held_out_rows) in enumerate(folds, start=1):
        fold_numbers[held_out_rows] = fold_number
    return {
        "X": dataset.X[training_rows],
        "test": dataset.X[test_rows],
        "folds": fold_numbers,
        **make_response_arrays(dataset.family, dataset.y[training_rows]),
    }


def write_arrays(directory: Path, arrays: Mapping[str, np.ndarray]) -> None:
    """Write each array to the file of its name, as raw doubles in row-major order."""
    for name, values in arrays.items():
        values.astype(float).tofile(directory / name)


def run_cv_glmnet(
    arrays: Mapping[str, np.ndarray], family: str, l1_ratios: Sequence[float], repeat_seconds: float = 0
) -> GlmnetFits:
    """Fit the result of `make_input_arrays` with each of `l1_ratios`, repeating each fit for `repeat_seconds`."""
    with TemporaryDirectory() as directory:
        write_arrays(Path(directory), arrays)
        command = [RSCRIPT, str(SCRIPT_PATH), directory, family, str(repeat_seconds), *map(str, l1_ratios)]
        subprocess.run(command, check=True)
        return GlmnetFits.from_matrix(np.fromfile(Path(directory, "results")).reshape(len(l1_ratios), -1))
