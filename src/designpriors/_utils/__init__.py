"""Helpers that depend on no statistical model. They are private to the package."""
