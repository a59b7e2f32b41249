# rstan's stan(), with all chains in one process, so that a GPU takes them as a batch.

stan <- function(file, model_name = "anon_model", model_code = "", fit = NA, data = list(), pars = NA,
                 chains = 4, iter = 2000, warmup = floor(iter / 2), thin = 1, init = "random",
                 seed = sample.int(.Machine$integer.max, 1), algorithm = c("NUTS", "Fixed_param"),
                 control = NULL, sample_file = NULL, diagnostic_file = NULL, include = TRUE,
                 cores = getOption("mc.cores"), ...) {
  need_package("rstan", "stan()")
  work <- tempfile("stanpede-")
  dir.create(work)
  on.exit(unlink(work, recursive = TRUE))

  settings <- list(
    chains = whole(chains, 1), iter = whole(iter, 1), warmup = whole(warmup, 0), thin = whole(thin, 1),
    seed = whole(seed, 0), algorithm = match.arg(algorithm), control = checked_control(control)
  )
  if (settings$warmup >= settings$iter) fail("'warmup' must be less than 'iter', which includes it.")
  if (!is.null(cores)) settings$cores <- whole(cores, 1)
  settings <- c(settings, further_settings(settings, ...))

  if (missing(model_name)) model_name <- NULL
  model <- find_model(if (!missing(file)) file, model_code, fit, model_name, work)
  info <- build_model(model$file, work)
  kept <- kept_variables(info, pars, include)
  write_values(gather_data(data, names(info$inputs), parent.frame()), info$inputs, file.path(work, "data.json"))
  inits <- gather_inits(init, settings$ids)
  start <- if (is.null(inits)) {
    if (init == "random") settings$init_r else 0
  } else {
    unused <- setdiff(unlist(lapply(inits, names)), names(info$parameters))
    if (length(unused) > 0) {
      message("'init' has values that are ignored, as no parameter is named ", toString(sQuote(unused, FALSE)), ".")
    }
    paths <- numbered("init.json", settings$ids)
    Map(write_values, inits, list(info$parameters), file.path(work, paths))
    paste(paths, collapse = ",")
  }

  run_chains(settings, start, !is.null(diagnostic_file), work)
  draws <- file.path(work, numbered("draws.csv", settings$ids))
  result <- make_stanfit(lapply(draws, read_chain, kept), model, settings, inits)
  keep_files(draws, sample_file, settings$ids)
  keep_files(file.path(work, numbered("diagnostics.csv", settings$ids)), diagnostic_file, settings$ids)
  warn_of_trouble(result)
  result
}

whole <- function(x, least, name = deparse(substitute(x))) {
  number <- suppressWarnings(as.numeric(x))
  if (length(x) != 1 || is.na(number) || number != floor(number) || number < least || number > .Machine$integer.max) {
    fail("'", name, "' must be a whole number from ", least, " to ", .Machine$integer.max, ".")
  }
  as.integer(number)
}

# CmdStan's name for each of rstan's controls.
adaptation_controls <- c(
  adapt_engaged = "engaged", adapt_delta = "delta", adapt_gamma = "gamma", adapt_kappa = "kappa", adapt_t0 = "t0",
  adapt_init_buffer = "init_buffer", adapt_term_buffer = "term_buffer", adapt_window = "window"
)
sampler_controls <- c(
  max_treedepth = "max_depth", metric = "metric", stepsize = "stepsize", stepsize_jitter = "stepsize_jitter"
)

checked_control <- function(control) {
  control <- as.list(control)
  known <- names(c(adaptation_controls, sampler_controls))
  if (length(control) > 0 && is.null(names(control))) fail("'control' must be a named list.")
  for (name in names(control)) {
    if (!name %in% known) fail("'control' has no setting '", name, "'. It takes ", toString(known), ".")
    if (length(control[[name]]) != 1 || is.na(control[[name]])) fail("'control$", name, "' must be one value.")
  }
  control
}

# What rstan takes through `...`. Its settings for the C++ compiler and the console mean nothing here.
further_settings <- function(settings, ..., refresh = max(settings$iter %/% 10, 1), chain_id = 1, init_r = 2,
                             save_warmup = TRUE, show_messages = TRUE) {
  ignored <- c("save_dso", "verbose", "open_progress", "boost_lib", "eigen_lib", "check_data", "auto_write")
  unknown <- setdiff(names(list(...)), ignored)
  if (length(unknown) > 0) fail("stanpede's stan() has no argument ", toString(sQuote(unknown, FALSE)), ".")
  ids <- whole(chain_id[1], 1, "chain_id") + seq_len(settings$chains) - 1L
  if (length(chain_id) > 1 && !identical(as.integer(chain_id), ids)) fail("'chain_id' must count up by 1.")
  list(
    refresh = whole(max(refresh, 0), 0, "refresh"), ids = ids, init_r = init_r, save_warmup = isTRUE(as.logical(save_warmup)),
    show_messages = !isFALSE(show_messages)
  )
}

# The model's name, its code, and a file that holds the code.
find_model <- function(file, code, fit, name, work) {
  if (methods::is(fit, "stanfit")) {
    code <- fit@stanmodel@model_code
    if (is.null(name)) name <- fit@model_name
    # The file is still needed for what it includes.
    file <- attr(code, "file")
    if (!is.null(file) && (!file.exists(file) || read_code(file) != code)) file <- NULL
  }
  if (inherits(file, "connection")) {
    code <- readLines(file, warn = FALSE)
    file <- NULL
  }
  if (is.null(file)) {
    if (!any(nzchar(code))) fail("Give the model as 'file', 'model_code' or 'fit'.")
    if (is.null(name)) name <- "anon_model"
    file <- file.path(work, "model_code.stan")
    writeLines(enc2utf8(code), file, useBytes = TRUE)
  }
  if (!is.character(file) || length(file) != 1 || !utils::file_test("-f", file)) {
    fail("There is no file ", substr(toString(file), 1, 200), ". A program's text goes in 'model_code'.")
  }
  if (is.null(name)) name <- tools::file_path_sans_ext(basename(file))
  file <- normalizePath(file)
  list(name = name, file = file, code = structure(read_code(file), file = file))
}

read_code <- function(file) paste(readLines(file, warn = FALSE), collapse = "\n")

kept_variables <- function(info, pars, include) {
  all <- names(c(info$parameters, info[["transformed parameters"]], info[["generated quantities"]]))
  if (all(is.na(pars))) return(all)
  unknown <- setdiff(pars, c(all, "lp__"))
  if (length(unknown) > 0) fail("'pars' names ", toString(unknown), ", but the model has ", toString(all), ".")
  if (include) intersect(pars, all) else setdiff(all, pars)
}

# "draws_1.csv", "draws_2.csv" and so on, or for one chain the name itself.
numbered <- function(path, ids) {
  if (length(ids) == 1) return(path)
  stem <- tools::file_path_sans_ext(path)
  paste0(stem, "_", ids, substring(path, nchar(stem) + 1))
}

keep_files <- function(files, path, ids) {
  if (!is.null(path) && !all(file.copy(files, numbered(path, ids), overwrite = TRUE))) {
    warning("Could not write ", path, ".", call. = FALSE)
  }
}

# "name=value" for each, whatever R's options for printing numbers are.
words <- function(values) {
  spell <- function(x) if (is.character(x)) x else sprintf("%.17g", as.double(x))
  sprintf("%s=%s", names(values), vapply(values, spell, ""))
}

control_words <- function(control, cmdstan_names) {
  given <- intersect(names(cmdstan_names), names(control))
  words(stats::setNames(control[given], cmdstan_names[given]))
}

sample_words <- function(settings) {
  control <- settings$control
  if (settings$warmup == 0) control$adapt_engaged <- FALSE
  counts <- list(
    num_chains = settings$chains, num_warmup = settings$warmup, num_samples = settings$iter - settings$warmup,
    thin = settings$thin, save_warmup = settings$save_warmup
  )
  nuts <- c("algorithm=hmc", "engine=nuts", control_words(control, sampler_controls))
  c(
    "method=sample", words(counts), "adapt", control_words(control, adaptation_controls),
    if (settings$algorithm == "NUTS") nuts else "algorithm=fixed_param"
  )
}

run_chains <- function(settings, start, diagnoses, work) {
  arguments <- c(
    words(list(id = settings$ids[1], init = start, num_threads = if (is.null(settings$cores)) -1 else settings$cores)),
    "random", words(settings["seed"]), "data", "file=data.json",
    "output", "file=draws.csv", "sig_figs=17", words(settings["refresh"]),
    if (diagnoses) "diagnostic_file=diagnostics.csv", sample_words(settings)
  )
  # The settings are echoed first, up to an empty line.
  echoing <- TRUE
  show <- function(line, process) {
    timing <- grepl("seconds \\((Warm-up|Sampling|Total)\\)$|^\\s*$", line)
    if (!echoing && (settings$refresh > 0 || !timing)) cat(line, "\n", sep = "")
    if (!nzchar(line)) echoing <<- FALSE
  }
  result <- run(file.path(work, "model"), arguments, wd = work, stdout_line_callback = show)
  if (settings$show_messages) relay(result$stderr)
}
