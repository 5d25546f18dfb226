cores: all
# Rerun the jobs that were killed before they finished.
rerun-incomplete: true
show-failed-logs: true
# The jobs are numerous and similar, so solving an integer program for their order only costs time.
scheduler: greedy
# Snakemake's default rate over a longer interval. While any job waits, the scheduler wakes once per interval for each
# job that has finished. An interval longer than the last job would delay the exit.
max-jobs-per-timespan: 500/5s
