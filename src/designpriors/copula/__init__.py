"""Copula priors: densities, the path solver and scikit-learn estimators."""
