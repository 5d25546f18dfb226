"""Markov chain Monte Carlo for the posterior with nonlinear effects or group effects. docs/posterior.md has the model.

    η = Z·a + Z·b + B(U)·c + g(U) + Σₖ uₖ[groupₖ]

The sparse coefficients b and c are sampled by the moves of the package `sampler`. The dense part a, the Gaussian
process g and the group effects u are *variance components*: normal vectors whose variances are hyperparameters. They
are integrated out of every other move, and drawn at the end of a sweep.

`bases` fits B and the features of g, with length scales from `relevance`. `compression` replaces the rows by at most as
many *coordinates* as there are features, in which the largest component has a diagonal covariance. `covariance` handles
the other components as a low-rank update of that diagonal. `gaussian_moves` samples the model for a normal response,
and `gradient_moves` turns those moves into proposals for any other likelihood. `fit` is the entry point.
"""
