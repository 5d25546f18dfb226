"""Simulated regression problems whose true model is known.

`regression.make_regression_data` draws the features with `features`, the terms of the linear predictor with `effects`,
and the response with `responses`. It returns a `simulated_data.SimulatedData`.

Coefficients have the shape (n_outputs, n_features) and linear predictors (n_rows, n_outputs), where n_outputs is the
number of classes of a multiclass response, and otherwise 1.
"""
