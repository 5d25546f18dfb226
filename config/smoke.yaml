# A fast run of every rule, with synthetic files instead of downloads: snakemake --configfile config/smoke.yaml

results_dir: results-smoke
n_rates: 8

data:
  synthetic: true

realdata:
  sets: [hitters, wdbc]
  splits: 2
  max_train_rows: 100
  folds: 3
  large: {min_rows: 500, max_train_rows: 150}

simulations:
  smoke:
    params: {n_features: 6, n_informative: 2, structure: ar1, snr: 2}
    grid: {correlation: [0, 0.8], signs: [equal, mixed]}
    rows: {train: 30, test: 50}
    replicates: 4
    folds: 3
    batch_size: 8

copula:
  contours: {points: 41}
  simulation: {replicates: 4, batch_size: 4, bootstrap: 50}
  diabetes: {folds: 3, splits: 3, batch_size: 4}
  colon: {genes: 10, folds: 3, splits: 3, batch_size: 7}
  energy: {resamples: 3, resample_rows: 150, folds: 3, batch_size: 3, test_blocks: 4, max_lag: 3}

jeffreys:
  table1: {draws: 200, batch_size: 8}
  prostate: {target_se: 0.3, batch_size: 32, paper: {draws: 200}}
  simulated: {men: 150}
  properties: {points: 41}
  samplers: {runs: 2, draws: 300, batch_size: 2}
  charge: {rows: [30, 60], mass_rows: 20, target_se: 0.3}
