"""Predictors: the part of a fit that predicts new rows. Importing them does not import numba."""
