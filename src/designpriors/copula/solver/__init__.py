"""The compiled solver for the posterior mode: a projected Newton method along a path of rates.

It minimises loss(ω) − log prior(ω) over standardised coefficients ω. That objective is smooth except for the ℓ₁ term
of the marginals, and under a copula it is not convex. From the outermost loop inwards:

- `path_solver` sweeps the rates with warm starts.
- `newton` iterates to a local minimum at one rate, and chooses which coefficients may move.
- `direction` solves the Newton equations subject to sign constraints, and `line_search` chooses the step length.
- `factorization` factorises the Hessian, and `factor_update` updates the factor when the free coefficients change.
- `objective` evaluates the objective and its derivatives, with the matrix products of `operators` and `blas`.

`lagrangian` is the paper's solver for the same objective.

The modules share these terms.

block
    The coefficients of one linear predictor. There is one block per class for the multinomial loss, and otherwise one
    in total. A vector of shape (n_coefs,) concatenates n_blocks blocks of n_features entries.
working set
    The coefficients whose derivatives are computed at each iteration. All others are zero.
free coefficients
    The members of the working set for which the Newton equations are solved.
pinned coefficients
    Those that a step moves to exactly zero, because they would otherwise change sign.
violation
    The distance of a coefficient's subgradient from zero, which the KKT conditions require to vanish.

Arrays of coefficient indices are ascending unless stated otherwise. Compiled functions do not allocate: they write into
the arrays of a `newton.Workspace`.
"""
