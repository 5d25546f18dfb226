# Every number of the studies. Lay your own file over it with --configfile; workflow/schemas/ describes each key.

results_dir: results
seed: 1
# With true, a download that cannot be had fails the run. With false, the run leaves out what needs it.
require_data: false

# Each method's rate is tuned over this many values.
n_rates: 100
methods:
  - {label: Lasso, copula: independent, marginal: laplace}
  - {label: Elastic net, copula: independent, marginal: elastic_net, l1_ratio: [0.01, 0.1, 0.5, 0.9, 1.0]}
  - {label: Ridge, copula: independent, marginal: normal}
  - {label: LGC (paper), copula: gauss, marginal: laplace, shrinkage: 0.001, noise_variance: 0.5}
  - {label: LGC (default), copula: gauss, marginal: laplace, shrinkage: auto, noise_variance: auto}
  - {label: LTC (paper), copula: t, df: 10, marginal: laplace, shrinkage: 0.001, noise_variance: 0.5}
  - {label: LTC (default), copula: t, df: 10, marginal: laplace, shrinkage: auto, noise_variance: auto}

data:
  synthetic: false
  retries: 2
  timeout: 10
  sources:
    colon:
      file: Colon.rda
      url: https://raw.githubusercontent.com/cran/plsgenomics/8c770daf139b94f6dd073529a53863d6db902a98/data/Colon.rda
      sha256: c0138c39df533b6a122133ec4fe9f63cbced94e7462990262da33f2836cc2e06
      credit: Alon et al. (1999), PNAS 96, 6745-6750; from the R package plsgenomics, GPL (>= 2)
    energy:
      file: energydata_complete.csv
      url: https://raw.githubusercontent.com/LuisM78/Appliances-energy-prediction-data/e3e4c27a4ae2b41b21f84b4c9ac2d822d3d0ace1/energydata_complete.csv
      sha256: 2820bf712ad0275cb18b85a05250926100d8e65ebb9f4d2d016ca91ea152a25d
      credit: Candanedo, Feldheim and Deramaix (2017), Energy and Buildings 140, 81-97; weather from rp5.ru
    prostate:
      file: blood_storage.rda
      url: https://raw.githubusercontent.com/cran/medicaldata/fef80c78c05cd1df6fc9e704333fc8b1c919d352/data/blood_storage.rda
      sha256: 3744f5312172fe4c49cb8de4ceb45200e609a74b074cee0ca0adf22a3198ebf8
      credit: Cata et al. (2011), Mayo Clinic Proceedings 86, 120-127; from the R package medicaldata, MIT

# Your own data: see docs/your-data.md. For example,
#   studies:
#     salaries: {file: hitters.csv, formula: "Salary ~ ."}
studies: {}

# A batch_size is the number of replicates in one job. It changes no result.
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
    batch_size: 50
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
    batch_size: 21
  colon:
    train_rows: 40
    genes: 200
    folds: 5
    splits: 50
    batch_size: 5
  energy:
    train_fraction: 0.7
    resamples: 200
    resample_rows: 1500
    folds: 10
    batch_size: 20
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
      ppb: {a: 1.6, b: 2.6}  # the share of positive biopsies, from a beta distribution
      gleason: [0.68, 0.26, 0.06]  # at most 6, 7, 8 to 10
      stage: [0.80, 0.13, 0.07]  # T1c or T2a, T2b, T2c
    # The paper's Table 2.
    coefficients: {intercept: -3.895, age: 0, log_psa: 0.696, ppb: 2.376, gleason: [0.705, 1.420], stage: [0, 0]}
  properties:
    covariate: [-1.5, -0.5, 0.25, 1, 2]
    points: 241
  samplers: {runs: 5, draws: 50000, batch_size: 1}
  charge: {rows: [30, 100, 300, 1000, 3000, 10000], mass_rows: 300, target_se: 0.05}
