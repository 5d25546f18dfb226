# snakemake --profile profiles/slurm
# The rules set each job's threads, memory and run time. Add your site's settings with, for example,
#   --default-resources slurm_account=NAME slurm_partition=NAME
executor: slurm
jobs: 100
latency-wait: 60
# squeue also works on clusters without an accounting database.
slurm-status-command: squeue
# squeue drops a finished job after the site's MinJobAge, and the plugin's polling interval grows to 180 s. The plugin
# uses sacct only if MinJobAge is under three times this wait, so the wait must be over 60 s.
slurm-init-seconds-before-status-checks: 70
# Batch sizes for about a hundred jobs at a time. A config file overrides them, and --config replaces them all.
config:
  profile_defaults:
    simulation_batch_size: 200
    copula:
      colon: {batch_size: 13, estimator_batch_size: 7}
      diabetes: {estimator_batch_size: 26}
      energy: {batch_size: 50}
    jeffreys:
      prostate: {batch_size: 2}
# Steps that take a second or two are submitted in groups.
group-components:
  data: 4
  summaries: 4
