"""The layer between the copula estimators and the solver.

- `base`, `regression`, `classification` and `survival` are the estimators' base classes.
- `inputs` validates data and settings, and `training` standardises a set of rows.
- `problem` builds the solver's loss and penalty, with the help of `automatic_settings` and `precision`.
- `rate_grid` finds the ends of a path's grid of rates.
- `tuning` cross-validates a path. It uses `folds`, `held_out`, `rate_search` and `refinement`.
"""
