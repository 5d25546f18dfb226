"""The studies of the copula paper: Tables 1 to 5, Figures 1 to 5, and the verdicts on its claims.

LGC and LTC are the paper's priors, which join Laplace marginals by a Gauss copula and by a t copula. Steps that fit
models write records. Steps that write tables, figures and claims read those records and fit nothing.
"""
