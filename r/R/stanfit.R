# Stan CSV files to rstan's stanfit. rstan::read_stan_csv() cannot read the comments of today's files.

# Each column's variable and indexes. A tuple's member is a variable of its own, such as "t:2", and the parts of a
# complex number are one more dimension.
describe_columns <- function(columns) {
  columns <- sub("\\.real$", ".1", sub("\\.imag$", ".2", columns))
  indexes <- strsplit(gsub("^[^.]*\\.?|:\\d+", "", columns), ".", fixed = TRUE)
  list(variable = gsub("\\.\\d+", "", columns), indexes = lapply(indexes, as.integer))
}

# For one variable: its sizes, and its columns and their names with the first index fastest.
arrange_variable <- function(name, columns, indexes) {
  if (length(indexes[[1]]) == 0) return(list(dims = integer(), columns = columns, names = name))
  by_dimension <- unname(as.list(as.data.frame(do.call(rbind, indexes))))
  order <- do.call(order, rev(by_dimension))
  names <- paste0(name, "[", do.call(paste, c(by_dimension, sep = ",")), "]")
  list(dims = vapply(by_dimension, max, 0L), columns = columns[order], names = names[order])
}

arrange_columns <- function(header, kept) {
  described <- describe_columns(header)
  groups <- split(seq_along(header), factor(described$variable, unique(described$variable)))
  rank <- match(sub(":.*", "", names(groups)), c(kept, "lp__"))
  groups <- groups[order(rank, na.last = NA)]
  Map(function(name, columns) arrange_variable(name, columns, described$indexes[columns]), names(groups), groups)
}

read_chain <- function(path, kept) {
  lines <- readLines(path)
  is_comment <- startsWith(lines, "#")
  rows <- lines[!is_comment]
  header <- strsplit(rows[1], ",", fixed = TRUE)[[1]]
  variables <- arrange_columns(header, kept)
  pick <- function(part) unlist(lapply(variables, `[[`, part), use.names = FALSE)
  sampler <- which(endsWith(header, "__") & header != "lp__")

  what <- vector("list", length(header))
  what[c(pick("columns"), sampler)] <- list(0)
  values <- scan(text = rows[-1], what = what, sep = ",", quiet = TRUE, nmax = length(rows) - 1)
  later_comments <- lines[is_comment & cumsum(!is_comment) > 0 & !startsWith(lines, "# stanpede_")]
  timing <- grepl("seconds \\(|^#\\s*$", later_comments)
  seconds <- function(phase) {
    line <- grep(paste0("seconds (", phase), later_comments, fixed = TRUE, value = TRUE)
    as.numeric(sub(".* (\\S+) seconds.*", "\\1", line))
  }
  structure(
    stats::setNames(values[pick("columns")], pick("names")),
    dims = lapply(variables, `[[`, "dims"),
    sampler_params = stats::setNames(values[sampler], header[sampler]),
    adaptation_info = paste0(later_comments[!timing], "\n", collapse = ""),
    elapsed_time = c(warmup = seconds("Warm-up"), sample = seconds("Sampling"))
  )
}

chain_arguments <- function(id, settings) {
  metric <- if (is.null(settings$control$metric)) "diag_e" else settings$control$metric
  c(
    list(chain_id = id, method = "sampling"),
    settings[c("iter", "warmup", "thin", "seed", "algorithm", "control", "save_warmup", "refresh")],
    sampler_t = if (settings$algorithm == "NUTS") paste0("NUTS(", metric, ")") else "Fixed_param"
  )
}

# A stanmodel with the code, and nothing compiled.
make_stanmodel <- function(model) {
  class_of <- function(name) methods::getClass(name, where = asNamespace("rstan"))
  nothing <- methods::new(
    class_of("cxxdso"),
    sig = list(character()), dso_saved = FALSE, system = R.version$system, .CXXDSOMISC = new.env(parent = emptyenv())
  )
  methods::new(class_of("stanmodel"), model_name = model$name, model_code = model$code, dso = nothing)
}

make_stanfit <- function(chains, model, settings, inits) {
  dims <- attr(chains[[1]], "dims")
  saved <- length(chains[[1]]$lp__)
  kept <- as.integer(ceiling((settings$iter - settings$warmup) / settings$thin))
  arguments <- lapply(settings$ids, chain_arguments, settings)
  samples <- Map(function(chain, given) {
    means <- vapply(chain, function(x) mean(utils::tail(x, kept)), 0, USE.NAMES = FALSE)
    structure(
      chain,
      dims = NULL, args = given, test_grad = FALSE, mean_pars = utils::head(means, -1), mean_lp__ = utils::tail(means, 1)
    )
  }, chains, arguments)
  sim <- c(settings[c("iter", "thin", "warmup", "chains")], list(
    samples = samples, n_save = rep(saved, settings$chains), warmup2 = rep(saved - kept, settings$chains),
    permutation = lapply(chains, function(chain) sample.int(kept)),
    pars_oi = names(dims), dims_oi = dims, fnames_oi = names(chains[[1]]), n_flatnames = length(chains[[1]])
  ))
  methods::new(
    methods::getClass("stanfit", where = asNamespace("rstan")),
    model_name = model$name, model_pars = names(dims), par_dims = dims, mode = 0L, sim = sim, inits = as.list(inits),
    stan_args = arguments, stanmodel = make_stanmodel(model), date = date(), .MISC = new.env(parent = emptyenv())
  )
}

# The occasions on which rstan warns.
warn_of_trouble <- function(fit) {
  if (!"divergent__" %in% names(attr(fit@sim$samples[[1]], "sampler_params"))) return(invisible())
  warn_if <- function(holds, ...) if (isTRUE(holds)) warning(..., call. = FALSE)
  divergent <- rstan::get_num_divergent(fit)
  warn_if(divergent > 0, divergent, " divergent transitions after warm-up. Raise adapt_delta, or reparameterise.")
  deep <- rstan::get_num_max_treedepth(fit)
  warn_if(deep > 0, deep, " transitions after warm-up reached the maximum tree depth. Raise max_treedepth.")
  draws <- as.array(fit)
  if (nrow(draws) < 4) return(invisible())
  low <- rstan::get_low_bfmi_chains(fit)
  warn_if(length(low) > 0, "E-BFMI is below 0.2 in chain ", toString(low), ". Reparameterise.")
  worst <- function(statistic, extreme) suppressWarnings(extreme(apply(draws, 3, statistic), na.rm = TRUE))
  rhat <- worst(rstan::Rhat, max)
  warn_if(rhat > 1.05, "The largest R-hat is ", round(rhat, 2), ", so the chains have not mixed. Run them longer.")
  ess <- min(worst(rstan::ess_bulk, min), worst(rstan::ess_tail, min))
  warn_if(ess < 100 * ncol(draws), "The least effective sample size is ", round(ess), ". Run the chains longer.")
}
