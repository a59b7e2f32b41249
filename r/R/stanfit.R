# The library's tables as rstan's stanfit, and the way back.

# Each column's variable and indexes. A tuple's member is a variable of its own, such as "t:2", and the parts of a
# complex number are one more dimension.
describe_columns <- function(columns) {
  columns <- sub("\\.real$", ".1", sub("\\.imag$", ".2", columns))
  indexes <- strsplit(gsub("^[^.]*\\.?|:\\d+", "", columns), ".", fixed = TRUE)
  list(variable = gsub("\\.\\d+", "", columns), indexes = indexes)
}

# For one variable: its sizes, and its columns and their names with the first index fastest.
arrange_variable <- function(name, columns, indexes) {
  if (length(indexes[[1]]) == 0) return(list(dims = integer(), columns = columns, names = name))
  by_dimension <- unname(split(as.integer(unlist(indexes)), seq_along(indexes[[1]])))
  order <- do.call(order, rev(by_dimension))
  names <- paste0(name, "[", do.call(paste, c(by_dimension, sep = ",")), "]")
  list(dims = vapply(by_dimension, max, 0L), columns = columns[order], names = names[order])
}

# The same for each variable in `columns`. A model also knows those of size 0. `kept` picks and orders them.
arrange_columns <- function(columns, model = NULL, kept = NULL) {
  described <- describe_columns(columns)
  groups <- split(seq_along(columns), factor(described$variable, unique(described$variable)))
  groups <- groups[!endsWith(names(groups), "__")]
  variables <- Map(function(name, some) arrange_variable(name, some, described$indexes[some]), names(groups), groups)
  for (empty in Filter(function(each) each$columns == 0 && each$element != "tuple", model$variables)) {
    variables[[empty$name]] <- list(dims = c(unlist(empty$dims), if (empty$element == "complex") 2L))
  }
  kept <- kept %||% if (is.null(model)) owners(variables) else variable_names(model)
  variables[order(match(owners(variables), kept), na.last = NA)]
}

owners <- function(variables) sub(":.*", "", names(variables))

variable_names <- function(model) vapply(model$variables, `[[`, "", "name")

pick <- function(variables, part) unlist(lapply(variables, `[[`, part), use.names = FALSE)

dims_of <- function(variables) lapply(variables, `[[`, "dims")

# Values in the variables' order, as a list of arrays.
as_arrays <- function(values, variables) {
  owner <- factor(rep(names(variables), lengths(lapply(variables, `[[`, "columns"))), names(variables))
  Map(function(x, dims) if (length(dims) > 0) array(x, dims) else x, split(unname(values), owner), dims_of(variables))
}

# A stanfit has each member of a tuple as a variable, so these are taken in the order of the model's columns.
unconstrain_list <- function(model, pars) {
  if (!any(grepl(":", names(pars), fixed = TRUE))) {
    return(native("unconstrain_values", model$handle, as_values(pars, model$parameters, "pars")))
  }
  variables <- arrange_columns(model$columns, model, names(model$parameters))
  c(unconstrain(model, unlist(pars[names(variables)], use.names = FALSE)[order(pick(variables, "columns"))]))
}

# What rstan's log_prob() and its kin call, in place of a C++ object. They first look for three live pointers.
rstan_instance <- function(model) {
  delayedAssign("order", pick(arrange_columns(model$columns, model), "columns"))
  methods <- list(
    log_prob = function(upars, adjust_transform = TRUE, gradient = FALSE) {
      if (!gradient) return(log_density(model, upars, adjust_transform))
      slopes <- log_density_gradient(model, upars, adjust_transform)
      structure(attr(slopes, "log_prob"), gradient = c(slopes))
    },
    grad_log_prob = function(upars, adjust_transform = TRUE) log_density_gradient(model, upars, adjust_transform),
    constrain_pars = function(upars) constrain(model, c(upars))[order],
    unconstrain_pars = function(pars) unconstrain_list(model, pars),
    num_pars_unconstrained = function() model$dimension,
    unconstrained_param_names = function(...) coordinates(model)
  )
  asS4(structure(methods, .xData = list(.pointer = model$handle, .module = model$handle, .cppclass = model$handle)))
}

# The text after "name = " in a table's comments, or NULL.
recorded <- function(table, name) {
  lines <- grep(paste0("^#\\s*", name, " = "), strsplit(table$comments, "\n", fixed = TRUE)[[1]], value = TRUE)
  if (length(lines) > 0) sub("^[^=]*= (.*?)( \\(Default\\))?$", "\\1", lines[1])
}

adaptation_info <- function(chain, is_dense) {
  if (chain$step_size == 0) return("")
  metric <- chain$inverse_metric
  rows <- if (is_dense) apply(matrix(metric, sqrt(length(metric))), 2, toString) else toString(metric)
  heading <- paste(if (is_dense) "Elements" else "Diagonal elements", "of inverse mass matrix:")
  paste0("# ", c("Adaptation terminated", paste("Step size =", chain$step_size), heading, rows), "\n", collapse = "")
}

# rstan's arguments for each chain, as far as the table records them.
chain_arguments <- function(table, given = list(), first_id = recorded(table, "id") %||% 1) {
  number <- function(name, otherwise) as.numeric(recorded(table, name) %||% otherwise)
  engine <- recorded(table, "engine")
  algorithm <- if (is.null(engine)) "Fixed_param" else if (engine == "nuts") "NUTS" else "HMC"
  first <- table$chains[[1]]
  thin <- number("thin", 1)
  warmup <- if (is.null(engine)) given$warmup %||% 0 else number("num_warmup", 0)
  # A run that was cut short has fewer draws than it was asked for.
  draws <- min(number("num_samples", Inf), (length(first$values[[1]]) - first$warmup_rows) * thin)
  shared <- list(
    iter = as.integer(warmup + draws), warmup = as.integer(warmup), thin = as.integer(thin), seed = number("seed", NA),
    method = "sampling", algorithm = algorithm, save_warmup = first$warmup_rows > 0,
    sampler_t = if (is.null(engine)) algorithm else paste0(algorithm, "(", recorded(table, "metric"), ")"),
    control = list(adapt_delta = number("delta", 0.8), max_treedepth = number("max_depth", 10)),
    stanc_version = recorded(table, "stanc_version"), stanpede_device = recorded(table, "stanpede_device"),
    stanpede_precision = recorded(table, "stanpede_precision")
  )
  shared <- utils::modifyList(shared, given[names(given) != "warmup"])
  lapply(as.integer(first_id) + seq_along(table$chains) - 1L, function(id) c(list(chain_id = id), shared))
}

# A stanfit with no draws. Its model, if it has one, answers rstan's log_prob().
empty_stanfit <- function(stanmodel, model, variables = arrange_columns(model$columns, model)) {
  dims <- c(dims_of(variables), list(lp__ = integer()))
  store <- new.env(parent = emptyenv())
  if (!is.null(model)) store$stan_fit_instance <- rstan_instance(model)
  rstan_object(
    "stanfit",
    model_name = stanmodel@model_name, model_pars = names(dims), par_dims = dims, mode = 2L, stanmodel = stanmodel,
    date = date(), .MISC = store
  )
}

make_stanfit <- function(table, stanmodel, model, kept, arguments) {
  variables <- arrange_columns(table$columns, model, kept)
  all <- if (is.null(model)) variables else arrange_columns(model$columns, model)
  fit <- empty_stanfit(stanmodel, model, all)
  # rstan has the means of all variables, kept or not.
  averaged <- match((model$columns %||% table$columns)[pick(all, "columns")], table$columns)
  density <- match("lp__", table$columns)
  if (!is.na(density)) variables$lp__ <- list(dims = integer(), columns = density, names = "lp__")
  own <- setdiff(seq_len(table$own_columns), density)
  saved <- length(table$chains[[1]]$values[[1]])
  warmup_rows <- table$chains[[1]]$warmup_rows
  samples <- Map(function(chain, given) {
    draws <- stats::setNames(chain$values[pick(variables, "columns")], pick(variables, "names"))
    after_warmup <- seq_len(saved) > warmup_rows
    means <- vapply(chain$values, function(x) sum(x[after_warmup]), 0) / (saved - warmup_rows)
    structure(
      draws,
      test_grad = FALSE, args = given, mean_pars = unname(means[averaged]), mean_lp__ = unname(means[density]),
      adaptation_info = adaptation_info(chain, identical(recorded(table, "metric"), "dense_e")),
      elapsed_time = c(warmup = chain$seconds[1], sample = chain$seconds[2]),
      sampler_params = stats::setNames(chain$values[own], table$columns[own]),
      stanpede = chain[!names(chain) %in% c("values", "warmup_rows")]
    )
  }, table$chains, arguments)
  chains <- length(samples)
  fit@sim <- c(arguments[[1]][c("iter", "thin", "warmup")], list(
    chains = chains, samples = samples, n_save = rep(saved, chains), warmup2 = rep(warmup_rows, chains),
    permutation = lapply(samples, function(chain) sample.int(saved - warmup_rows)), pars_oi = names(variables),
    dims_oi = dims_of(variables), fnames_oi = names(samples[[1]]), n_flatnames = length(samples[[1]]),
    stanpede = c(table[names(table) != "chains"], list(places = pick(variables, "columns"), names = names(samples[[1]])))
  ))
  fit@mode <- 0L
  fit@stan_args <- arguments
  fit
}

# "b[1,2]" as "b.1.2". Names such as brms's "r_group[a,Intercept]" stay.
csv_names <- function(names) {
  is_element <- grepl("^\\w+\\[[0-9,]+\\]$", names)
  replace(names, is_element, chartr("[,", "..", sub("]", "", names[is_element], fixed = TRUE)))
}

plain_chain <- function(values, warmup_rows = 0L) {
  list(
    values = lapply(unname(values), as.double), warmup_rows = warmup_rows, seconds = c(0, 0), step_size = 0,
    inverse_metric = numeric(), counts = c(0, 0, 0, NaN)
  )
}

plain_table <- function(columns, chains, own_columns = 0L) {
  list(columns = columns, own_columns = own_columns, chains = chains, start_groups = 0L, max_depth = 0L, warnings = list())
}

# Of any stanfit, under the names that it has now: packages rename the variables, and add some.
stanfit_table <- function(fit) {
  sim <- fit@sim
  if (fit@mode != 0 || length(sim$samples) == 0) fail("The fit has no draws.")
  names <- sub("^log-posterior$", "lp__", sim$fnames_oi)
  columns <- csv_names(names)
  order <- seq_along(names)
  record <- sim$stanpede
  # While they are ours, tuples and complex numbers get their own columns back.
  if (identical(record$names, names)) {
    columns <- record$columns[record$places]
    order <- order(record$places)
  }
  own <- which(names == "lp__")
  order <- setdiff(order, own)
  sampler <- names(attr(sim$samples[[1]], "sampler_params"))
  chains <- Map(function(draws, warmup_rows) {
    values <- c(as.list(draws)[own], as.list(attr(draws, "sampler_params")), as.list(draws)[order])
    chain <- plain_chain(values, warmup_rows)
    stored <- attr(draws, "stanpede")
    replace(chain, names(stored), stored)
  }, sim$samples, sim$warmup2)
  table <- plain_table(c(columns[own], sampler, columns[order]), chains, length(own) + length(sampler))
  if ("treedepth__" %in% sampler) table$max_depth <- fit@stan_args[[1]]$control$max_treedepth %||% 10L
  kept <- intersect(names(record), c("start_groups", "comments", "warnings", "notes"))
  replace(table, kept, record[kept])
}

# The occasions on which rstan warns. The library's summary is much the faster.
warn_of_trouble <- function(fit, run, variables) {
  if (!"divergent__" %in% names(attr(fit@sim$samples[[1]], "sampler_params"))) return(invisible())
  warn_if <- function(holds, ...) if (isTRUE(holds)) warning(..., call. = FALSE)
  divergent <- rstan::get_num_divergent(fit)
  warn_if(divergent > 0, divergent, " divergent transitions after warm-up. Raise adapt_delta, or reparameterise.")
  deep <- rstan::get_num_max_treedepth(fit)
  warn_if(deep > 0, deep, " transitions after warm-up reached the maximum tree depth. Raise max_treedepth.")
  if (fit@sim$n_save[1] - fit@sim$warmup2[1] < 4) return(invisible())
  low <- rstan::get_low_bfmi_chains(fit)
  warn_if(length(low) > 0, "E-BFMI is below 0.2 in chain ", toString(low), ". Reparameterise.")
  summary <- jsonlite::parse_json(native("run_summarize", run))
  figures <- matrix(as.numeric(unlist(summary$figures)), nrow = 9)
  figures <- figures[, sub("[.:[].*", "", unlist(summary$columns)) %in% c(variables, "lp__"), drop = FALSE]
  rhat <- max(figures[9, ], 1, na.rm = TRUE)
  warn_if(rhat > 1.05, "The largest R-hat is ", round(rhat, 2), ", so the chains have not mixed. Run them longer.")
  ess <- min(figures[7:8, ], Inf, na.rm = TRUE)
  warn_if(ess < 100 * fit@sim$chains, "The least effective sample size is ", round(ess), ". Run the chains longer.")
}
