# Usage: Rscript jeffreys_mode.R PEER FILE ROW_COUNT LINK MAX_ERROR TOLERANCE...
# PEER is logistf or brglm2. FILE holds raw doubles: the reference mode, the response, and the design by columns.
# Prints "milliseconds error" for the default tolerance, and then for each TOLERANCE until the largest error of a
# coefficient is at most MAX_ERROR. Exits with status 3 if PEER is not installed.
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
data_path <- arguments[2]
row_count <- as.integer(arguments[3])
link <- arguments[4]
max_error <- as.numeric(arguments[5])
tolerances <- as.numeric(arguments[-(1:5)])
if (!requireNamespace(peer, quietly = TRUE)) quit(status = 3)

values <- readBin(data_path, "double", file.size(data_path) / 8)
coefficient_count <- (length(values) - row_count) / (row_count + 1)
reference_mode <- values[1:coefficient_count]
columns <- matrix(values[-(1:coefficient_count)], row_count)
y <- columns[, 1]
X <- columns[, -1]
frame <- data.frame(y = y, X[, -1])

# Returns the coefficients. A tolerance of NA selects the peer's default.
fit_mode <- function(tolerance) {
  if (peer == "logistf") {
    control <- if (is.na(tolerance)) {
      logistf::logistf.control()
    } else {
      logistf::logistf.control(maxit = 500, xconv = tolerance, gconv = 1e10, lconv = 1e10)
    }
    logistf::logistf(y ~ ., frame, pl = FALSE, model = FALSE, control = control)$coefficients
  } else {
    control <- list(type = "MPL_Jeffreys")
    if (!is.na(tolerance)) control <- c(control, epsilon = tolerance, maxit = 500)
    brglm2::brglmFit(X, y, family = binomial(link), control = control)$coefficients
  }
}

# Exclude the loading of code and the growth of the heap from the time.
invisible(suppressWarnings(fit_mode(NA)))

for (tolerance in c(NA, tolerances)) {
  durations <- c()
  # Repeat for 0.15 s, and at least twice unless one fit takes 0.5 s.
  while (sum(durations) < 0.15 || (length(durations) < 2 && sum(durations) < 0.5)) {
    start_time <- Sys.time()
    coefficients <- suppressWarnings(fit_mode(tolerance))
    durations <- c(durations, as.numeric(Sys.time() - start_time, units = "secs"))
  }
  error <- max(abs(coefficients - reference_mode))
  cat(1000 * min(durations), error, "\n")
  if (!is.na(tolerance) && error <= max_error) break
}
