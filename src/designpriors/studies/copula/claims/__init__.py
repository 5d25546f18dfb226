"""The testable statements of the copula paper, each judged by a stated rule under the paper's own settings."""
