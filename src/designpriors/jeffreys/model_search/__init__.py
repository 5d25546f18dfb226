"""Posterior probabilities of the models that a formula's terms define.

A *model* is a boolean vector that is true for each included term, and `models` is an array of shape
(n_models, n_terms). A model's *evidence* is its marginal likelihood, C / C₀.

- `space` defines the allowed models and their prior.
- `evidence_scorer` estimates evidences, each as accurately as its model's probability requires.
- `search` enumerates a small space, or searches a large one. Both return `scored_models.ScoredModels`.
- A search explores under a cheap `surrogate` of the evidence (from `likelihood_maximizer`), by `greedy_search` and
  `model_space_mcmc`. `difference_estimator` corrects the result with the evidences of a sample of models.
- `averaging` samples the coefficients, averaged over the models.
"""
