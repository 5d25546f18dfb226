"""Measures of a term's effect that do not depend on how its columns code it."""

import numpy as np
from scipy import sparse

from designpriors.formulas.design import Design


def compute_spreads(design: Design, coefficients: np.ndarray) -> np.ndarray:
    """Compute the standard deviation, over the design's rows, of each term's contribution to the linear predictor.

    Parameters
    ----------
    design : Design
        The training data.
    coefficients : ndarray of shape (n_linear_predictors, n_columns)
        The coefficients of the columns of `design.X`.

    Returns
    -------
    ndarray of shape (n_terms,)
        The square root of each term's variance, after averaging that over the linear predictors.
    """
    term_columns = list(design.terms.values())
    # One vectorised step covers all terms of one column, of which there can be thousands.
    first_columns = [columns[0] for columns in term_columns]
    variances = design.X.var(axis=0)[first_columns] * (coefficients[:, first_columns] ** 2).mean(axis=0)
    for index, columns in enumerate(term_columns):
        if len(columns) > 1:
            variances[index] = (design.X[:, columns] @ coefficients[:, columns].T).var(axis=0).mean()
    return np.sqrt(variances)


def build_effect_matrix(design: Design) -> sparse.csr_array:
    """Return the matrix of shape (n_features, n_columns) that maps the coefficients of X to each feature's effect.

    The effect of a term with one column is its reported coefficient. In a term with several, the effect of the feature
    j is Cov(xⱼ, the term's contribution) / Var(xⱼ), the slope of the contribution on that feature alone. For a level,
    this is its difference from the mean of the other rows. A constant feature has the effect 0.
    """
    contrasts = design.reported_contrasts
    first_contrasts = [contrasts.terms[term][0] for term in design.terms]
    first_columns = [columns[0] for columns in design.terms.values()]
    # For a term of one column this is 1, or −1 if a two-level factor's column has the opposite sign to its contrast.
    signs = contrasts.matrix[first_contrasts, first_columns]
    blocks = []
    for sign, columns in zip(signs, design.terms.values(), strict=True):
        if len(columns) == 1:
            blocks.append(np.array([[sign]]))
        else:
            features = design.X[:, columns]
            covariance = np.cov(features, rowvar=False)
            variances = np.where(np.ptp(features, axis=0) > 0, covariance.diagonal(), np.inf)
            blocks.append(covariance / variances[:, None])
    intercept_block = sparse.csr_array((0, 1 if design.has_intercept else 0))  # It adds a column but no row.
    return sparse.block_diag([intercept_block, *blocks], format="csr")


def get_effect_names(design: Design) -> list[str]:
    """Return the name of each row of `build_effect_matrix`."""
    contrasts = design.reported_contrasts
    names = []
    for term, columns in design.terms.items():
        if len(columns) == 1:
            names.append(contrasts.names[contrasts.terms[term][0]])
        else:
            names += [design.names[column] for column in columns]
    return names
