"""Monte Carlo for the Jeffreys posterior and for both normalising constants.

With n rows, d coefficients, likelihood L and Fisher information J = XᵀWX, the posterior constant is C = ∫ L |J|^½ dβ
and the prior constant is C₀ = ∫ |J|^½ dβ. A *point* is a vector of coefficients in the model's orthonormal basis.
A *ridge* is a long, thin region of high density that extends far from the mode when the data are nearly separated.

- `importance` estimates the posterior and log C by adaptive importance sampling (`adaptation`, `proposal`, `sobol`).
- `chains` samples a posterior whose ridges no proposal covers (`pivot_kernel`, `link_tables`).
- `bridge` estimates log C from those chains.
- `prior_constant` estimates log C₀ by importance sampling of subsets of rows (`subset_kernels`).

`target` defines the samplers' inputs and results. `jeffreys.analysis` chooses among the methods.
"""
