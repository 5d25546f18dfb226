"""The HTML summary of a path, which a notebook displays."""

import numpy as np
import pandas as pd

from designpriors._utils.html_display import render_html_blocks
from designpriors.copula.labels import make_coefficient_labels, make_default_feature_names
lazy from designpriors.copula.path import CopulaPath

_MAX_DISPLAYED_RATES = 12
_MAX_DISPLAYED_SLOPES = 8


def render_path_html(path: CopulaPath) -> str:
    """Return a table of evenly spaced rates of `path`, with the slopes whose maximum per SD is largest."""
    rate_count = len(path.rates)
    feature_count = path.coefs.shape[-1]
    labels = make_coefficient_labels(path.names or make_default_feature_names(feature_count), path.slope_classes)
    rate_indices = np.unique(np.linspace(0, rate_count - 1, _MAX_DISPLAYED_RATES).round().astype(int))
    max_scaled_slopes = np.abs(path.coefs * path.scales).max(axis=0).ravel()
    slope_indices = np.argsort(-max_scaled_slopes, kind="stable")[:_MAX_DISPLAYED_SLOPES]

    slopes = path.coefs[rate_indices].reshape(len(rate_indices), -1)[:, slope_indices] + 0.0  # −0 becomes 0.
    slope_table = pd.DataFrame(slopes, columns=[labels[index] for index in slope_indices])
    is_active = (path.coefs[rate_indices] != 0).reshape(len(rate_indices), -1, feature_count).any(axis=1)
    rate_table = pd.DataFrame({"Rate": path.rates[rate_indices], "Features kept": is_active.sum(axis=1)})
    table = pd.concat([rate_table, slope_table], axis=1).set_axis(rate_indices.tolist())

    omissions = []
    if len(rate_indices) < rate_count:
        omissions.append(f"These are {len(rate_indices)} of the rates.")
    if len(slope_indices) < len(labels):
        omissions.append(f"The slopes shown are the {len(slope_indices)} that grow largest per SD.")
    failure_count = np.count_nonzero(~path.converged)
    convergence_note = f"{failure_count:,} of the fits did not converge." if failure_count else ""
    title = f"A path of {_format_count(rate_count, 'rate')} on {_format_count(feature_count, 'feature')}"
    return render_html_blocks(title, table, " ".join(omissions), convergence_note)


def _format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}s" if count > 1 else f"{count} {noun}"
