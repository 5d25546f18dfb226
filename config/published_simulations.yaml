# The simulation studies in results/published/simulations. docs/simulations.md reports what they find.
#   snakemake simulations --configfile config/published_simulations.yaml

simulations:
  copula_benefit:
    description: >-
      When does the copula help? The design follows Hastie, Tibshirani and Tibshirani's comparison of best subset and
      the lasso: neighbouring features are correlated, and the non-zero slopes are equal in size. They are adjacent, so
      that correlated features share an effect if the signs are equal and have opposite effects if they are mixed. The
      noise has variance 1, so the test error is relative to that of the true model.
    params: {n_features: 50, structure: ar1, coefficients: grouped}
    grid:
      correlation: [0, 0.35, 0.7, 0.9]
      snr: [0.25, 1, 4]
      n_informative: [5, 25]
      signs: [equal, mixed]
    rows: {train: 100, test: 400}
    replicates: 50
    methods: &methods [Lasso, Elastic net, LGC (default), Posterior]

  isolated_effect:
    description: >-
      One of 10 equicorrelated features has a slope of 1, and the noise has variance 1. A prior under which correlated
      features share their effects shrinks that slope towards the others, so this tests the posterior's intervals.
    params: {n_features: 10, n_informative: 1}
    grid:
      train_rows: [50, 100, 200, 400]
      correlation: [0, 0.5, 0.9]
    rows: {test: 400}
    replicates: 100
    methods: *methods
