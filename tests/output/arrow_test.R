# Usage: Rscript arrow_test.R ARROW_FILE CSV_FILE
paths <- commandArgs(trailingOnly = TRUE)
binary <- as.matrix(arrow::read_feather(paths[1]))
text <- as.matrix(read.csv(paths[2], comment.char = "#", check.names = FALSE))

# R's own reading of decimals can be off in the last place.
stopifnot(
  identical(colnames(binary), colnames(text)),
  nrow(binary) == nrow(text),
  binary == text | abs(binary - text) <= 4e-16 * abs(text) | (is.nan(binary) & is.nan(text))
)
