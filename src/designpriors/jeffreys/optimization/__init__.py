"""The log posterior of one binomial model, and its maxima.

Notation
--------
n, d
    The numbers of rows and of coefficients.
B
    An orthonormal basis of the design's columns, stored transposed with shape (d, n). bᵢ is its column for row i.
θ, a *point*
    A vector of coefficients on B. The linear predictors are η = Bᵀθ + offset, and the coefficients of the design's
    columns are β = Tθ, where T is the model's `transform`.
L, J
    The likelihood, and the Fisher information J = B diag(w) Bᵀ. The weight wᵢ is the number of trials in row i times
    the information in one trial.
objective
    log L + ½ log|J|: the unnormalised log posterior, or Firth's penalised log likelihood.
precision
    Minus the Hessian of the objective, or a positive definite approximation to that.
constraint
    A row a of T. Fixing aᵀθ fixes one coefficient of the design.

Modules
-------
model, basis
    The data, in the orthonormal basis.
expansion, mode
    The objective's derivatives at one point, and Newton's method.
maximum_likelihood
    The unpenalised fit, and the test for separation.
multistart
    The search for the highest of several local maxima.
profile, venzon_moolgavkar
    Profile limits and likelihood-ratio tests.
density, series
    The objective at many points, for the samplers: exact, and by a large-sample series.
batch_objective, packed_matrices
    The objective and its derivatives at many points, for searches that iterate together.
"""
