"""The likelihood of a binary response, with the logistic distribution approximated by a mixture of three normals."""

from math import sqrt

import numpy as np
from scipy.special import log_ndtr

from designpriors._utils.function_table import evaluate_table, tabulate_function
from designpriors._utils.jit import jit_inline
from designpriors.copula.sampler.state import SamplerModel
from designpriors.copula.solver.blas import NO_TRANSPOSE, TRANSPOSE, dgemv
from designpriors.prediction.normal_mixture import LOGISTIC_MIXTURE_VARIANCES, LOGISTIC_MIXTURE_WEIGHTS


def _compute_log_cdf(margins: np.ndarray) -> np.ndarray:
    component_logs = [
        np.log(weight) + log_ndtr(margins / sqrt(variance))
        for weight, variance in zip(LOGISTIC_MIXTURE_WEIGHTS, LOGISTIC_MIXTURE_VARIANCES, strict=True)
    ]
    return np.asarray(np.logaddexp.reduce(component_logs))


_POSITIVE_MARGIN_TABLE = tabulate_function(_compute_log_cdf)
_NEGATIVE_MARGIN_TABLE = tabulate_function(lambda magnitude: _compute_log_cdf(-magnitude))


@jit_inline
def compute_log_probability(margin: float) -> tuple[float, float, float]:
    """Return the log probability of a row's observed class, and its two derivatives in the margin."""
    table = _POSITIVE_MARGIN_TABLE if margin > 0.0 else _NEGATIVE_MARGIN_TABLE
    value, first_derivative, second_derivative = evaluate_table(table, min(1e15, abs(margin)))
    return value, abs(first_derivative), second_derivative


@jit_inline
def convert_signal_to_rows(model: SamplerModel, signal: np.ndarray, out: np.ndarray) -> None:
    """Write to `out` (n_rows,) the log odds that `signal` gives along the first len(signal) axes."""
    for i in range(len(out)):
        out[i] = 0.0
    scale = sqrt(model.total_weight)
    dgemv(NO_TRANSPOSE, len(out), len(signal), scale, model.row_axes, len(out), signal, 1, 1.0, out, 1)


@jit_inline
def project_rows_on_axes(model: SamplerModel, values: np.ndarray, scale: float, out: np.ndarray) -> None:
    """Write to `out` (n_axes,) the coordinates of `values` (n_rows,) on the orthonormal axes, times `scale`."""
    dgemv(TRANSPOSE, len(values), len(out), scale, model.row_axes, len(values), values, 1, 0.0, out, 1)
