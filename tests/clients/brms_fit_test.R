# One fit through brms, on a posterior that is known. brms_test.R has many more, but needs CmdStan itself.
# Rscript tests/clients/brms_fit_test.R build/stanpede
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "checks.R"))
suppressPackageStartupMessages(library(brms))
use_stanpede()

check("a regression agrees with least squares", {
  set.seed(1)
  rows <- data.frame(x = rnorm(200), group = gl(2, 100))
  rows$y <- 1 + 2 * rows$x - (rows$group == 2) + rnorm(200)
  fit <- brm(y ~ x + group, rows, backend = "cmdstanr", seed = 1, refresh = 0)
  stopifnot(any(grepl("stanpede", readLines(attr(fit$fit, "CmdStanModel")$exe_file(), 5))))
  exact <- coef(summary(lm(y ~ x + group, rows)))
  near(fixef(fit)[, "Estimate"], exact[, "Estimate"], 0.1 * exact[, "Std. Error"])
  near(fixef(fit)[, "Est.Error"], exact[, "Std. Error"], 0.1 * exact[, "Std. Error"])
})

finish()
