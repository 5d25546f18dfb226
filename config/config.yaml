# The settings of every study. Override them with --configfile; workflow/schemas/ describes each key.

results_dir: results
seed: 1
# If true, a failed download fails the run. If false, the run omits the outputs that need it.
require_data: false

# Each prior's rate is tuned over this many values.
n_rates: 100
# A method takes part in the papers' tables, `realdata`, `studies` and `simulations`, but for its `exclude_from`.
methods:
  - &lasso {label: Lasso, copula: independent, marginal: laplace}
  - {label: Elastic net, copula: independent, marginal: elastic_net, l1_ratio: [0.01, 0.1, 0.5, 0.9, 1.0], exclude_from: [realdata]}
  - {label: Ridge, copula: independent, marginal: normal, exclude_from: [realdata]}
  - {label: LGC (paper), copula: gauss, marginal: laplace, shrinkage: 0.001, noise_variance: 0.5}
  - &lgc {label: LGC (default), copula: gauss, marginal: laplace, shrinkage: auto, noise_variance: auto}
  - {label: LTC (paper), copula: t, df: 10, marginal: laplace, shrinkage: 0.001, noise_variance: 0.5}
  - {label: LTC (default), copula: t, df: 10, marginal: laplace, shrinkage: auto, noise_variance: auto, exclude_from: [realdata]}
  - &posterior
    label: Posterior
    estimator: {gaussian: designpriors.BayesianCopulaRegressor, binomial: designpriors.BayesianCopulaClassifier}
    params: {progress: false}
  - &nonlinear_posterior
    label: Nonlinear posterior
    estimator: {gaussian: designpriors.BayesianCopulaRegressor, binomial: designpriors.BayesianCopulaClassifier}
    params: {nonlinear: true, progress: false}
    exclude_from: [papers]

data:
  synthetic: false
  retries: 2
  timeout: 10
  # The data sets themselves, `sources`, are in data.yaml.

# `snakemake realdata`: see docs/comparing.md.
realdata:
  splits: 3
  train_share: 0.75
  max_train_rows: 300
  folds: 10
  baseline: glmnet-style net
  focus: Nonlinear posterior
  # The large tier. It also fits the baseline and the focus.
  large:
    min_rows: 1600
    max_train_rows: 5000
    splits: 1
    methods: [Random forest, Boosting, Posterior, Nonlinear posterior]
  # The top-level `methods` are added unless they are excluded or fix the noise variance. They replace
  # an entry with the same label.
  methods:
    - label: glmnet-style net
      estimator:
        gaussian: designpriors.studies.realdata.baseline.NetRegressor
        binomial: designpriors.studies.realdata.baseline.NetClassifier
        poisson: designpriors.studies.realdata.own_nets.poisson
        multinomial: designpriors.studies.realdata.own_nets.multinomial
        cox: designpriors.studies.realdata.own_nets.cox
    - *lasso
    - {label: PLS, estimator: sklearn.cross_decomposition.PLSRegression, grid: {n_components: [1, 2, 3, 4, 6, 8, 12, 16, 24]}}
    - {label: Jeffreys mode, estimator: {binomial: designpriors.JeffreysClassifier}, params: {estimate: mode}, full_rank: true}
    - label: Random forest
      estimator:
        gaussian: sklearn.ensemble.RandomForestRegressor
        binomial: designpriors.studies.realdata.trees.ForestClassifier
        poisson: designpriors.studies.realdata.trees.ForestCountRegressor
        multinomial: designpriors.studies.realdata.trees.ForestClassifier
    - label: Boosting
      estimator:
        gaussian: designpriors.studies.realdata.trees.BoostingRegressor
        binomial: designpriors.studies.realdata.trees.BoostingClassifier
        poisson: designpriors.studies.realdata.trees.BoostingCountRegressor
        multinomial: designpriors.studies.realdata.trees.BoostingClassifier
    - *lgc
    - *posterior
    - *nonlinear_posterior

# Your data: see docs/your-data.md. For example,
#   studies:
#     salaries: {file: hitters.csv, formula: "Salary ~ ."}
studies: {}

# `snakemake simulations`: see docs/simulations.md, and published_simulations.yaml for an example.
simulations: {}
simulation_batch_size: null

# A batch_size is the number of replicates in one method's job, and an estimator_batch_size lowers it for the methods
# that are not copula priors. Neither changes a result.
copula:
  priors:
    rows: 120
    features: 8
    correlation: 0.5
    rates: [0.5, 2, 8, 30]
  contours:
    correlations: [-0.9, -0.5, 0, 0.5, 0.9]
    rate: 1
    limit: 4.5
    points: 301
  simulation:
    replicates: 100
    batch_size: 100
    estimator_batch_size: 25
    bootstrap: 2000
    # Coefficients are runs of [value, count]. Blocks are runs of equicorrelated features; the rest are iid N(0, 1).
    scenarios:
      a:
        coefficients: [[3, 1], [1.5, 1], [0, 2], [2, 1], [0, 3]]
        blocks: [{size: 8, shared_variance: 0.95, own_variance: 0.05}]
        noise_sd: 3
        rows: {train: 20, validation: 20, test: 200}
      b:
        coefficients: [[0.85, 8]]
        blocks: [{size: 8, shared_variance: 0.95, own_variance: 0.05}]
        noise_sd: 3
        rows: {train: 20, validation: 20, test: 200}
      c:
        coefficients: [[0, 10], [2, 10], [0, 10], [2, 10]]
        blocks: [{size: 40, shared_variance: 0.95, own_variance: 0.05}]
        noise_sd: 15
        rows: {train: 100, validation: 100, test: 400}
      d:
        coefficients: [[3, 15], [0, 25]]
        blocks:
          - {size: 5, shared_variance: 1, own_variance: 0.16}
          - {size: 5, shared_variance: 1, own_variance: 0.16}
          - {size: 5, shared_variance: 1, own_variance: 0.16}
        noise_sd: 15
        rows: {train: 100, validation: 100, test: 400}
  diabetes:
    train_rows: 300
    folds: 10
    splits: 100
    batch_size: 101
    estimator_batch_size: 51
  colon:
    train_rows: 40
    genes: 200
    folds: 5
    splits: 50
    batch_size: 26
    estimator_batch_size: 13
  energy:
    train_fraction: 0.7
    resamples: 200
    resample_rows: 1500
    folds: 10
    batch_size: 100
    # For the SE of a difference in test error: blocks of the test period, and bootstrap draws of the resamples.
    test_blocks: 20
    bootstrap: 200
    # Lags of the augmented Dickey-Fuller test: AIC chooses up to this many.
    max_lag: 45

jeffreys:
  table1:
    # The paper does not print its data. These counts, at x = 0 and x = 1, give both of its true values.
    successes: [19, 52]
    rows: [32, 68]
    draws: 10000
    batch_size: 4
    settings:
      - {df: 1, prior_kappa: 1, posterior_kappa: 2}
      - {df: 3.37, prior_kappa: 1, posterior_kappa: 2}
      - {df: 5, prior_kappa: 1, posterior_kappa: 2}
      - {df: 20, prior_kappa: 1, posterior_kappa: 2}
      - {df: 3.37, prior_kappa: 0.5, posterior_kappa: 1}
      - {df: 3.37, prior_kappa: 2, posterior_kappa: 3}
      - {df: 5, prior_kappa: 0.5, posterior_kappa: 1}
      - {df: 5, prior_kappa: 2, posterior_kappa: 3}
  prostate:
    target_se: 0.01
    batch_size: 4  # models in a job, of 32
    paper: {draws: 20000, prior_df: 3.37, prior_kappa: 1, posterior_df: 5, posterior_kappa: 2}
  simulated:
    men: 968
    # The paper gives no distributions, so these are ours. The covariates are independent.
    covariates:
      age: {mean: 62, sd: 7}
      log_psa: {mean: 2.0, sd: 0.65}
      ppb: {a: 1.6, b: 2.6}  # the fraction of positive biopsies, from a beta distribution
      gleason: [0.68, 0.26, 0.06]  # at most 6, 7, 8 to 10
      stage: [0.80, 0.13, 0.07]  # T1c or T2a, T2b, T2c
    # The paper's Table 2.
    coefficients: {intercept: -3.895, age: 0, log_psa: 0.696, ppb: 2.376, gleason: [0.705, 1.420], stage: [0, 0]}
  properties:
    covariate: [-1.5, -0.5, 0.25, 1, 2]
    points: 241
  samplers: {runs: 5, draws: 50000, batch_size: 1}
  charge: {rows: [30, 100, 300, 1000, 3000, 10000], mass_rows: 300, target_se: 0.05}
