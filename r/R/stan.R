# rstan's stan() and sampling(), with all chains in one process, so that a GPU takes them as a batch.

stan <- function(file, model_name = "anon_model", model_code = "", fit = NA, data = list(), pars = NA,
                 chains = 4, iter = 2000, warmup = floor(iter / 2), thin = 1, init = "random",
                 seed = sample.int(.Machine$integer.max, 1), algorithm = c("NUTS", "HMC", "Fixed_param"),
                 control = NULL, sample_file = NULL, diagnostic_file = NULL, include = TRUE,
                 cores = getOption("mc.cores"), ...) {
  need_package("rstan", "stan()")
  name <- if (!missing(model_name)) model_name
  model <- if (methods::is(fit, "stanfit")) fit@stanmodel else read_stanmodel(if (!missing(file)) file, model_code, name)
  model@model_name <- name %||% model@model_name
  # A resumed run must know which arguments were left out.
  own <- c("file", "model_name", "model_code", "fit")
  given <- intersect(names(match.call()), setdiff(names(formals()), own))
  eval(as.call(c(quote(sample_model), quote(model), lapply(stats::setNames(nm = given), as.name), quote(...))))
}

# The arguments before the dots are in the order of rstan's sampling().
sample_model <- function(object, data = list(), pars = NA, chains = NULL, iter = NULL, warmup = NULL, thin = NULL,
                         seed = NULL, init = "random", check_data = TRUE, sample_file = NULL, diagnostic_file = NULL,
                         verbose = FALSE, algorithm = c("NUTS", "HMC", "Fixed_param"), control = NULL, include = TRUE,
                         cores = getOption("mc.cores"), open_progress = FALSE, show_messages = TRUE, ...,
                         refresh = NULL, chain_id = NULL, init_r = NULL, save_warmup = is.null(output), until_ess = NULL,
                         output = NULL, resume = FALSE, overwrite = FALSE) {
  check_further_arguments(...)
  recalled <- recall(output, resume)
  counts <- sampling_counts(chains, iter, warmup, thin, chain_id, recalled)
  seed <- checked_seed(seed %||% recalled$seed)
  program <- program_of(object)
  threads <- if (!is.null(cores)) max(whole(cores, 0), 1) * rstan::rstan_options("threads_per_chain")
  model <- new_model(program, gather_data(data, program), seed, max(counts$chains, 1), threads, recalled$device)
  kept <- kept_variables(model, pars, include)
  if (counts$chains == 0) return(invisible(empty_stanfit(object, model)))

  start <- gather_inits(init, counts$ids, program, init_r)
  files <- Filter(function(path) !is.null(path) && !is.na(path), list(draws = sample_file, states = diagnostic_file))
  is_large <- as.double(length(model$columns)) * counts$chains * (counts$warmup + counts$draws) > 2^25
  settings <- c(
    list(seed = seed, chains = counts$chains, id = chain_id[1], sample.warmup = counts$warmup, sample.thin = counts$thin),
    list(sample.draws = if (is.null(recalled) || !is.null(iter)) counts$draws, sample.until_ess = until_ess),
    sampler_settings(match.arg(algorithm), control, counts$warmup),
    if (as.logical(save_warmup)) list(sample.save_warmup = TRUE),
    if (!is.null(files$states)) list(sample.keep_states = TRUE),
    # As in rstan, files and get_posterior_mean() have every variable, but that is not worth much memory.
    if (is.null(c(files$draws, output)) && is_large) list(keep = paste(kept, collapse = ",")),
    if (!is.null(output)) list(output = path.expand(output), resume = resume, overwrite = overwrite)
  )
  with_run(function(run) {
    table <- fit_run(run, model, "sample", settings, start, show_progress = progress_lines(refresh, counts))
    given <- c(list(warmup = counts$warmup, control = as.list(control), refresh = refresh), engine_record(model))
    fit <- make_stanfit(table, object, model, kept, chain_arguments(table, given, counts$ids[1]))
    fit@inits <- as.list(start$values)
    write_chain_files(table, model, files, counts$ids)
    relay_warnings(table, !isFALSE(show_messages))
    warn_of_trouble(fit, run, c(kept, names(model$parameters)))
    fit
  })
}

# rstan's settings for the C++ compiler mean nothing here.
check_further_arguments <- function(..., check_unknown_args = TRUE, test_grad = FALSE, append_samples = FALSE) {
  if (isTRUE(test_grad) || isTRUE(append_samples)) unsupported("stanpede has neither 'test_grad' nor 'append_samples'.")
  ignored <- c("save_dso", "boost_lib", "eigen_lib", "auto_write", "obfuscate_model_name", "enable_random_init")
  unknown <- setdiff(names(list(...)), ignored)
  if (check_unknown_args && length(unknown) > 0) fail("There is no argument ", toString(sQuote(unknown, FALSE)), ".")
}

sampling_counts <- function(chains, iter, warmup, thin, chain_id, recalled) {
  chains <- whole(chains %||% recalled$chains %||% 4, 0, "chains")
  iter <- if (!is.null(iter)) whole(iter, 1)
  warmup <- whole(trunc(as.numeric(warmup %||% recalled$warmup %||% ((iter %||% 2000) / 2))), 0, "warmup")
  iter <- iter %||% if (is.null(recalled)) 2000 else warmup + as.numeric(recalled$draws)
  if (warmup >= iter) fail("'warmup' must be less than 'iter', which includes it.")
  ids <- whole(chain_id[1] %||% 1, 0, "chain_id") + seq_len(chains) - 1L
  if (any(utils::head(chain_id, chains) != utils::head(ids, length(chain_id)))) unsupported("'chain_id' must count up by 1.")
  list(chains = chains, warmup = warmup, draws = iter - warmup, thin = if (!is.null(thin)) whole(thin, 1), ids = ids)
}

# The library's name for each of rstan's controls.
controls <- c(
  adapt_engaged = "adapt", adapt_delta = "adapt_delta", adapt_gamma = "gamma", adapt_kappa = "kappa", adapt_t0 = "t0",
  adapt_init_buffer = "first_buffer", adapt_term_buffer = "last_buffer", adapt_window = "first_window",
  max_treedepth = "max_depth", metric = "metric", stepsize = "step_size", stepsize_jitter = "step_size_jitter",
  int_time = "integration_time"
)

sampler_settings <- function(algorithm, control, warmup) {
  control <- Filter(Negate(is.null), as.list(control))
  if (length(control) > 0 && is.null(names(control))) fail("'control' must be a named list.")
  for (name in names(control)) {
    if (!name %in% names(controls)) fail("'control' has no setting '", name, "'. It takes ", toString(names(controls)), ".")
    if (length(control[[name]]) != 1 || is.na(control[[name]])) fail("'control$", name, "' must be one value.")
  }
  needs_stans <- algorithm == "HMC" || any(grepl("metric|buffer|window", names(control)))
  if (!is.null(control$metric)) {
    metrics <- c(diag_e = "diagonal", dense_e = "dense", unit_e = "unit")
    if (!control$metric %in% names(metrics)) fail("'control$metric' must be one of ", toString(names(metrics)), ".")
    control$metric <- metrics[[control$metric]]
  }
  if (warmup == 0 || !is.null(control$adapt_engaged)) control$adapt_engaged <- warmup > 0 && control$adapt_engaged
  c(
    stats::setNames(control, sprintf("sample.%s", controls[names(control)])),
    list(sample.engine = switch(algorithm, HMC = "static", Fixed_param = "fixed")),
    list(sample.adaptation = if (needs_stans) "stan" else from_environment("STANPEDE_ADAPTATION")),
    list(sample.precision = from_environment("STANPEDE_PRECISION"))
  )
}

kept_variables <- function(model, pars, include) {
  all <- variable_names(model)
  if (length(pars) == 0 || anyNA(pars)) return(if (include || length(pars) == 0) all else character())
  if (!include) return(setdiff(all, pars))
  unknown <- setdiff(pars, c(all, "lp__"))
  if (length(unknown) > 0) fail("'pars' names ", toString(unknown), ", but the model has ", toString(all), ".")
  intersect(pars, all)
}

# The chains run together, so one line stands for them all. It comes at most once for each `refresh` iterations.
progress_lines <- function(refresh, counts) {
  iter <- counts$warmup + counts$draws
  refresh <- whole(max(refresh %||% max(iter %/% 10, 1), 0), 0, "refresh")
  if (refresh == 0) return(NULL)
  shown <- 0
  function(steps) {
    done <- if (steps[2] > 0) floor(iter * steps[1] / steps[2] / refresh) * refresh else 0
    if (done <= shown) return()
    shown <<- done
    phase <- if (done <= counts$warmup) "Warmup" else "Sampling"
    cat(sprintf("Iteration: %*d / %d [%3d%%]  (%s)\n", nchar(iter), done, iter, floor(100 * done / iter), phase))
  }
}
