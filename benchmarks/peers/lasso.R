# Usage: Rscript lasso.R DIRECTORY SECONDS
# Prints the milliseconds of glmnet's lasso path and of its 10-fold cross-validation. The arguments are as in lasso.py.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
data_directory <- arguments[1]
repeat_seconds <- as.numeric(arguments[2])

read_doubles <- function(name) {
  path <- file.path(data_directory, name)
  readBin(path, "double", file.size(path) / 8)
}
y <- read_doubles("y")
X <- matrix(read_doubles("X"), nrow = length(y), byrow = TRUE)

for (fit_model in c(glmnet, cv.glmnet)) {
  fit_model(X[1:100, 1:5], y[1:100])  # Exclude the loading of methods from the time.
  durations <- c()
  while (sum(durations) < repeat_seconds) {
    durations <- c(durations, system.time(fit_model(X, y))[["elapsed"]])
  }
  cat(1000 * min(durations), "\n")
  flush(stdout())
}
