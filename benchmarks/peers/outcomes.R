# Usage: Rscript outcomes.R DIRECTORY FAMILY SECONDS
# DIRECTORY holds X, y, offset, folds, lambdas and, for the Cox model, event, as raw doubles in row-major order.
# Prints the milliseconds of glmnet and of cv.glmnet at their default settings, each repeated for SECONDS.
# Writes DIRECTORY/coefficients, the lasso path at the lambdas with a tight tolerance. Requires glmnet 5.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
data_directory <- arguments[1]
family <- arguments[2]
repeat_seconds <- as.numeric(arguments[3])

read_doubles <- function(name) {
  path <- file.path(data_directory, name)
  readBin(path, "double", file.size(path) / 8)
}
read_matrix <- function(name) matrix(read_doubles(name), nrow = length(read_doubles("y")), byrow = TRUE)
X <- read_matrix("X")
y <- switch(family,
  cox = survival::Surv(read_doubles("y"), read_doubles("event")),
  multinomial = factor(read_doubles("y")),
  read_doubles("y")
)
common_arguments <- list(quote(X), quote(y), family = family, offset = drop(read_matrix("offset")))
if (family == "cox") common_arguments$cox.ties <- "efron"

measure_best_ms <- function(function_name, ...) {
  durations <- c()
  while (sum(durations) < repeat_seconds) {
    start_time <- Sys.time()
    suppressWarnings(do.call(function_name, c(common_arguments, list(...))))
    durations <- c(durations, as.numeric(Sys.time() - start_time, units = "secs"))
  }
  1000 * min(durations)
}
cat(measure_best_ms("glmnet"), measure_best_ms("cv.glmnet", foldid = read_doubles("folds")), "\n")

# Disable early stopping of the path. The multinomial solver does not converge at the tighter tolerance.
glmnet.control(fdev = 0, devmax = 1, pmin = 1e-15)
tolerance <- if (family == "multinomial") 1e-15 else 1e-17
path_arguments <- list(lambda = read_doubles("lambdas"), control = list(thresh = tolerance, maxit = 1e9))
model <- do.call("glmnet", c(common_arguments, path_arguments))
coefficient_matrices <- if (family == "multinomial") coef(model) else list(coef(model))
writeBin(unlist(lapply(coefficient_matrices, as.matrix)), file.path(data_directory, "coefficients"))
