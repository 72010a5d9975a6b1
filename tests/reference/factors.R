# Writes data/factors.csv, and MASS's answers on it with a formula that has factors.
library(MASS)
here <- "tests/reference"
set.seed(3)
class <- sample(3, 240, replace = TRUE)
rows <- data.frame(
  class = letters[class],
  site = c("west", "north", "south", "east")[1 + rbinom(240, 3, 0.35 + 0.07 * class)],
  marker = round(rnorm(240, class / 2), 3),
  smoker = runif(240) < 0.2 + 0.15 * class,
  stage = 1 + rbinom(240, 2, 0.65 - 0.08 * class)
)
write.csv(rows, file.path(here, "data", "factors.csv"), row.names = FALSE, quote = FALSE)

formula <- class ~ site + marker + smoker + factor(stage)
answers <- lapply(list(lda = lda, qda = qda), function(fit) {
  list(
    posteriors = unname(predict(fit(formula, rows), rows)$posterior[1:16, ]),
    right = sum(fit(formula, rows, CV = TRUE)$class == rows$class)
  )
})
jsonlite::write_json(answers, file.path(here, "factors.json"), digits = NA, auto_unbox = TRUE)
