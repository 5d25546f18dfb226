# Usage: Rscript jeffreys_sets.R DIRECTORY
# Writes clinical data sets from logistf and MASS as CSV files, each with its outcome in the column y.
# Exits with status 3 if logistf is not installed.
output_directory <- commandArgs(trailingOnly = TRUE)[1]
if (!requireNamespace("logistf", quietly = TRUE)) quit(status = 3)

write_dataset <- function(name, y, covariates) {
  path <- file.path(output_directory, paste0(name, ".csv"))
  write.csv(cbind(covariates, y = as.integer(y)), path, row.names = FALSE)
}

data(sex2, package = "logistf")
write_dataset("sex2", sex2$case, sex2[-1])

births <- transform(MASS::birthwt, race = c("white", "black", "other")[race])
write_dataset("birthwt", births$low, births[c("age", "lwt", "smoke", "ptl", "ht", "ui", "ftv", "race")])

pima <- rbind(MASS::Pima.tr, MASS::Pima.te)
write_dataset("Pima", pima$type == "Yes", pima[1:7])
