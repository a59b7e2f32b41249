# What cmdstanr would compile with Rcpp: a fit's methods, and the program's functions.

replace_cmdstanr <- function() {
  replace_function("cmdstanr", "expose_model_methods", function(theirs) {
    function(env, ...) {
      program <- program_in_header(env$hpp_code_)
      if (is.null(program)) theirs(env, ...) else invisible(list2env(model_methods(program), env))
    }
  })
  replace_function("cmdstanr", "compile_functions", function(theirs) {
    function(env, verbose = FALSE, global = FALSE) {
      program <- program_in_header(env$hpp_code)
      if (is.null(program)) return(theirs(env, verbose, global))
      functions <- functions_of(program)
      list2env(c(functions, list(fun_names = names(functions), compiled = TRUE)), env)
      if (global) list2env(functions, globalenv())
      invisible()
    }
  })
  watch_builds(asNamespace("cmdstanr")$CmdStanModel)
}

# Our stanc leaves the program in the header that cmdstanr asks it for. NULL for a header of CmdStan's.
program_in_header <- function(lines) {
  mark <- "// stanpede program: "
  digits <- substring(lines[startsWith(lines, mark)], nchar(mark) + 1, .Machine$integer.max)
  if (length(digits) == 0) return(NULL)
  firsts <- seq(1, nchar(digits), by = 2)
  unpack_program(rawToChar(as.raw(strtoi(substring(digits, firsts, firsts + 1), 16L))))
}

# Under the names, and with the arguments, of cmdstanr's C++.
model_methods <- function(program) {
  force(program)
  list(
    model_ptr = function(data_file, seed) {
      list(model_ptr = new_model(program, if (nzchar(data_file)) native("values_read", data_file), seed, 1))
    },
    get_num_upars = function(model) model$dimension,
    get_param_metadata = function(model) {
      dims <- function(each) {
        if (each$element == "tuple") each$columns else as.integer(c(unlist(each$dims), if (each$element == "complex") 2))
      }
      stats::setNames(lapply(model$variables, dims), variable_names(model))
    },
    log_prob = log_density,
    grad_log_prob = log_density_gradient,
    hessian = function(model, point, jacobian) {
      slopes <- log_density_gradient(model, point, jacobian)
      list(log_prob = attr(slopes, "log_prob"), grad_log_prob = c(slopes), hessian = hessian_at(model, point, jacobian))
    },
    unconstrain_variables = function(model, values) c(unconstrain(model, c(numeric(), values))),
    unconstrain_draws = function(model, draws) lapply(asplit(unconstrain(model, t(unclass(draws))), 1), as.vector),
    constrain_variables = function(model, rng, point, transformed, generated) c(constrain(model, c(point), transformed, generated)),
    unconstrained_param_names = function(model, ...) coordinates(model)
  )
}

# cmdstanr saves this method with each model, so it must also run where this package is absent.
watch_builds <- function(class) {
  theirs <- class$public_methods$compile
  if (is.null(theirs)) return(invisible())
  ours <- theirs
  body(ours) <- bquote({
    on.exit(if (isNamespaceLoaded("stanpede")) asNamespace("stanpede")$note_executable(self$exe_file()))
    .(body(theirs))
  })
  class$set("public", "compile", ours, overwrite = TRUE)
  on_undo(function() class$set("public", "compile", theirs, overwrite = TRUE))
}

is_our_executable <- function(path) {
  length(path) == 1 && utils::file_test("-f", path) &&
    length(grepRaw("\nstanpede-model-format ", readBin(path, "raw", file.size(path)), fixed = TRUE)) > 0
}

# cmdstanr judges an executable by its age alone. One that seems older than its program is built again, so no later
# session with CmdStan goes on running ours.
note_executable <- function(path) {
  if (!is_our_executable(path)) return(invisible())
  Sys.setFileTime(path, as.POSIXct("1980-01-02", tz = "UTC"))
  session$executables <- union(session$executables, path)
}
