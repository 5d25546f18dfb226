"""The losses that the copula solver minimises, and the survival computations that Cox's model needs."""
