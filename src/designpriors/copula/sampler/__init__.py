"""Markov chain Monte Carlo for the copula posterior. docs/posterior.md states the model.

The coefficients on the scaled features Z are β = a + b. The *dense part* a is normal, and is integrated out. The
*sparse part* b is an elementwise function of normal *scores* q = √(1 − δ)·Lf + √δ·ε, where L holds the loadings of Z's
principal axes, f the copula's common *factors*, and ε independent noise. Given f, the b_j are independent.

The data enter as coordinates along those axes, divided by √n. A vector of such coordinates is a *signal*.

`inputs` prepares the data and `run` drives the chains. `chain` lists the moves of one sweep.
"""
