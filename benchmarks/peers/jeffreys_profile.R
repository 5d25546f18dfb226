# Usage: Rscript jeffreys_profile.R FILE.csv TERM
# Fits y ~ . with logistf, and prints five lines: the milliseconds of its profile table at the default settings, and
# then, at tight tolerances, the lower limits, the upper limits, the p values, and TERM's chi-square and p value.
# Exits with status 3 if logistf is not installed.
arguments <- commandArgs(trailingOnly = TRUE)
data_path <- arguments[1]
term <- arguments[2]
if (!requireNamespace("logistf", quietly = TRUE)) quit(status = 3)
suppressPackageStartupMessages(library(logistf))

data <- read.csv(data_path, stringsAsFactors = TRUE)
formula <- reformulate(setdiff(names(data), "y"), "y")
fit <- logistf(formula, data,
  control = logistf.control(maxit = 500, xconv = 1e-9),
  plcontrol = logistpl.control(maxit = 500, xconv = 1e-8, lconv = 1e-8)
)

durations <- c()
while (sum(durations) < 0.3) {
  start_time <- Sys.time()
  logistf(formula, data)
  durations <- c(durations, as.numeric(Sys.time() - start_time, units = "secs"))
}

print_line <- function(values) cat(sprintf("%.12g", values), "\n")
print_line(1000 * min(durations))
print_line(fit$ci.lower)
print_line(fit$ci.upper)
print_line(fit$prob)
print_line(drop1(fit, scope = term, data = data)[1, c("ChiSq", "P-value")])
