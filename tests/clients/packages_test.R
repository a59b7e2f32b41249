# rstanarm and prophet, unchanged, against their own compiled models. It takes minutes, so CI leaves it out.
# Rscript tests/clients/packages_test.R build/stanpede
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
source(file.path(here, "checks.R"))
suppressPackageStartupMessages({
  library(rstanarm)
  library(prophet)
})

# What `fit` gives on each engine, with the CPU seconds that it took.
on_both <- function(fit) {
  timed <- function() {
    seconds <- sum(system.time(result <- fit())[1:2])
    list(fit = result, seconds = seconds)
  }
  theirs <- timed()
  use_stanpede()
  on.exit(stanpede::stop_using_stanpede())
  list(theirs = theirs, ours = timed())
}

times <- function(both) sprintf("%.2f s with rstan, and %.2f s with stanpede", both$theirs$seconds, both$ours$seconds)

engine_of <- function(stanfit) c(stanfit@stan_args[[1]]$stanc_version, "rstan")[1]

agrees <- function(fit, predict = posterior_predict) {
  both <- on_both(fit)
  ours <- both$ours$fit
  theirs <- both$theirs$fit
  stopifnot(startsWith(engine_of(ours$stanfit), "stanpede"), engine_of(theirs$stanfit) == "rstan")
  stopifnot(identical(dimnames(as.array(ours)), dimnames(as.array(theirs))))
  figures <- lapply(list(ours, theirs), function(each) posterior::summarise_draws(as.array(each), "mean", "mcse_mean"))
  error <- sqrt(figures[[1]]$mcse_mean^2 + figures[[2]]$mcse_mean^2)
  near(figures[[1]]$mean, figures[[2]]$mean, 4.5 * error)
  predictions <- predict(theirs)
  near(colMeans(predict(ours)), colMeans(predictions), 0.2 * apply(predictions, 2, sd) + 0.01)
  elpd <- sapply(list(ours, theirs), function(each) suppressWarnings(loo(each))$estimates["elpd_loo", 1])
  near(elpd[1], elpd[2], 2)
  worst <- max(abs(figures[[1]]$mean - figures[[2]]$mean) / error)
  sprintf("%s. Means within %.1f errors; elpd %.1f and %.1f", times(both), worst, elpd[2], elpd[1])
}

check("stan_glm", agrees(function() stan_glm(mpg ~ wt + hp, data = mtcars, seed = 1, refresh = 0)))

check("stan_lmer", agrees(function() stan_lmer(Reaction ~ Days + (Days | Subject), lme4::sleepstudy, seed = 1, refresh = 0)))

check("stan_glmer", agrees(function() {
  stan_glmer(cbind(incidence, size - incidence) ~ period + (1 | herd), lme4::cbpp, binomial, seed = 1, refresh = 0)
}))

check("stan_polr", agrees(
  function() stan_polr(tobgp ~ agegp, esoph, prior = R2(0.2, "mean"), init_r = 0.1, seed = 1, refresh = 0),
  function(fit) (posterior_predict(fit) == "30+") + 0
))

for (algorithm in c("optimizing", "fullrank")) check(algorithm, {
  both <- on_both(function() stan_glm(breaks ~ tension, poisson, warpbreaks, algorithm = algorithm, seed = 1, refresh = 0))
  near(coef(both$ours$fit), coef(both$theirs$fit), se(both$theirs$fit))
  tells("khat", print(summary(both$ours$fit)))
  times(both)
})

set.seed(1)
day <- 1:730
history <- data.frame(ds = as.Date("2020-01-01") + day, y = pmin(day, 400) / 100 + sin(day / 58.1) + rnorm(730, 0, 0.3))
fit_prophet <- function(...) prophet(history, yearly.seasonality = TRUE, daily.seasonality = FALSE, uncertainty.samples = 0, ...)
forecast_of <- function(fit) predict(fit, make_future_dataframe(fit, 30))$yhat

check("prophet, where the mode is smooth", {
  both <- on_both(function() fit_prophet(changepoints = "2021-02-04"))
  stopifnot(startsWith(attr(both$ours$fit$stan.fit, "stan_args")$stanc_version, "stanpede"))
  forecasts <- lapply(both, function(each) forecast_of(each$fit))
  near(forecasts$ours, forecasts$theirs, 0.03)
  sprintf("%s. Forecasts within %.4f", times(both), max(abs(forecasts$ours - forecasts$theirs)))
})

# By default the mode lies on many kinks of the prior, at which each search stops in another place. rstan's own two
# methods give forecasts 0.13 apart.
check("prophet, by default", {
  both <- on_both(fit_prophet)
  fits <- list(ours = both$ours$fit, theirs = both$theirs$fit, newton = fit_prophet(algorithm = "Newton"))
  heights <- sapply(fits, function(fit) fit$stan.fit$value)
  stopifnot(heights[["ours"]] >= max(heights))
  forecasts <- lapply(fits, forecast_of)
  near(forecasts$ours, forecasts$theirs, 0.1)
  gap <- max(abs(forecasts$ours - forecasts$theirs))
  sprintf("%s. Forecasts within %.3f; log densities %.2f and %.2f", times(both), gap, heights[2], heights[1])
})

finish()
