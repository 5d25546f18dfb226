# Usage: Rscript cv_glmnet.R DIRECTORY FAMILY SECONDS L1_RATIO...
# Runs cv.glmnet at its default settings with each L1_RATIO as alpha, and repeats each fit for SECONDS.
# DIRECTORY holds X, test, y, folds and, for the Cox model, event, as raw doubles in row-major order.
# Writes DIRECTORY/results, which has for each L1_RATIO the shortest time in seconds, the minimum cross-validated
# error, and the predictions for the test rows at that minimum.
suppressMessages(library(glmnet))
arguments <- commandArgs(trailingOnly = TRUE)
data_directory <- arguments[1]
family <- arguments[2]
repeat_seconds <- as.numeric(arguments[3])
l1_ratios <- as.numeric(arguments[-(1:3)])

read_doubles <- function(name) {
  path <- file.path(data_directory, name)
  readBin(path, "double", file.size(path) / 8)
}
fold_numbers <- read_doubles("folds")
X <- matrix(read_doubles("X"), nrow = length(fold_numbers), byrow = TRUE)
X_test <- matrix(read_doubles("test"), ncol = ncol(X), byrow = TRUE)
y <- if (family == "cox") survival::Surv(read_doubles("y"), read_doubles("event")) else read_doubles("y")

fit_model <- function(X, ...) suppressWarnings(cv.glmnet(X, y, family = family, foldid = fold_numbers, ...))

# Exclude the loading of methods from the time.
invisible(fit_model(matrix(rnorm(2 * nrow(X)), ncol = 2)))

results <- sapply(l1_ratios, function(l1_ratio) {
  durations <- c()
  while (sum(durations) <= repeat_seconds) {
    start_time <- Sys.time()
    model <- fit_model(X, alpha = l1_ratio)
    durations <- c(durations, as.numeric(Sys.time() - start_time, units = "secs"))
  }
  c(min(durations), min(model$cvm), predict(model, X_test, s = "lambda.min", type = "response"))
})
writeBin(as.vector(results), file.path(data_directory, "results"))
