# Writes pROC's unpaired test and bootstrap intervals on data/factors.csv, with class c positive.
library(pROC)
here <- "tests/reference"
rows <- read.csv(file.path(here, "data", "factors.csv"))
curve <- function(rows, ...) roc(rows$class == "c", rows$marker, direction = "<", quiet = TRUE, ...)
test <- roc.test(curve(rows[!rows$smoker, ]), curve(rows[rows$smoker, ]), paired = FALSE)

set.seed(1)
band <- ci.se(curve(rows), specificities = 1 - 0:100 / 100, boot.n = 10000, progress = "none")
partial <- ci.auc(curve(rows, partial.auc = c(1, 0.9)), boot.n = 10000, progress = "none")
answers <- list(
  z = unname(test$statistic), p_value = test$p.value,
  lower = unname(band[, 1]), upper = unname(band[, 3]), partial_auc = as.numeric(partial)[c(1, 3)]
)
jsonlite::write_json(answers, file.path(here, "judging.json"), digits = 10, auto_unbox = TRUE)
