"""Binomial regression under Jeffreys's prior, which is proportional to |J|^½ for the Fisher information J.

The public interfaces are `glm` (formulas), `classifier` (scikit-learn) and `selection` (model averaging). Each gets its
results from `analysis`, which combines `optimization` (the mode and the profiles) with `sampling` (posterior draws and
normalising constants). `model_search` scores many models for `selection`.
"""
