"""Plots of fitted models, and the style of every figure."""
