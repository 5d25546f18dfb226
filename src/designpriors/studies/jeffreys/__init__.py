"""The studies of Chen, Ibrahim and Kim (2008): Table 1, the prostate analysis, and checks of the theorems.

The notation is the paper's. C₀ = ∫ |J|^½ dβ normalises Jeffreys's prior, where J is the Fisher information, and
C = ∫ L |J|^½ dβ normalises the posterior, where L is the likelihood. A model's evidence is C/C₀. The paper's importance
sampler proposes from a t distribution with ν degrees of freedom and a precision multiplied by κ.
"""
