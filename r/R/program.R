# The stanpede program, and its C library.

# What this R process has loaded and changed.
session <- new.env(parent = emptyenv())

fail <- function(...) stop(errorCondition(paste0(...), class = "stanpede_error"))

`%||%` <- function(x, otherwise) if (is.null(x)) otherwise else x

from_environment <- function(name) if (nzchar(Sys.getenv(name))) Sys.getenv(name)

is_windows <- function() .Platform$OS.type == "windows"

need_package <- function(name, user) {
  if (!requireNamespace(name, quietly = TRUE)) fail(user, " needs the package ", name, ". Install it first.")
}

find_program <- function() {
  installed <- program_in(engine_folder())
  wanted <- path.expand(getOption("stanpede.program", if (file.exists(installed)) installed else "stanpede"))
  found <- if (basename(wanted) != wanted) wanted else unname(Sys.which(wanted))
  if (!utils::file_test("-f", found) || !utils::file_test("-x", found)) {
    fail(
      "Cannot find the program '", wanted, "'. Call install_stanpede(), put stanpede on PATH, ",
      "or set options(stanpede.program = \"/path/to/stanpede\")."
    )
  }
  normalizePath(found)
}

# Runs a command without a shell. If it fails, what it wrote to standard error becomes R's error.
run <- function(command, arguments) {
  result <- processx::run(command, arguments, error_on_status = FALSE, encoding = "UTF-8")
  if (!identical(result$status, 0L)) {
    fail(if (nzchar(result$stderr)) trimws(result$stderr) else paste(basename(command), "ended with status", result$status))
  }
  result
}

# Calls a function of src/frontends/r, which comes built with the program.
native <- function(name, ...) do.call(.Call, list(session$symbols[[name]] %||% find_symbol(name), ...))

find_symbol <- function(name) {
  if (is.null(session$library)) load_library()
  session$symbols[[name]] <- getNativeSymbolInfo(paste0("r_", name), session$library)$address
}

load_library <- function() {
  program <- find_program()
  folder <- dirname(trimws(run(program, "library")$stdout))
  path <- file.path(folder, if (is_windows()) "stanpede-r.dll" else "libstanpede-r.so")
  if (!file.exists(path)) fail("There is no ", path, ". Install the stanpede that this package came with.")
  # Windows does not look beside a library for those that it needs.
  session$library <- if (is_windows()) dyn.load(path, DLLpath = folder) else dyn.load(path)
  session$version <- native("start", raise)
}

# For a stanpede_status.
raise <- function(status, text) {
  interrupted <- 5
  if (status != interrupted) stop(errorCondition(text, class = "stanpede_error", status = status))
  if (nzchar(text)) message(text)
  signalCondition(structure(list(), class = c("interrupt", "condition")))
  invokeRestart("abort")
}

# What rstan can do, and we cannot.
unsupported <- function(...) stop(errorCondition(paste0(...), class = c("stanpede_unsupported", "stanpede_error")))

# "name=value" for each that is not NULL, whatever R's options for printing numbers are.
words <- function(settings) {
  settings <- settings[!vapply(settings, is.null, NA)]
  spell <- function(x, name) {
    if (length(x) != 1 || is.na(x)) fail("The setting ", name, " must be one value.")
    if (is.character(x)) x else if (is.logical(x)) tolower(x) else sprintf("%.17g", as.double(x))
  }
  sprintf("%s=%s", names(settings), unlist(Map(spell, settings, names(settings))))
}

whole <- function(x, least, name = deparse(substitute(x)), most = .Machine$integer.max) {
  number <- suppressWarnings(as.numeric(x))
  if (length(x) != 1 || is.na(number) || number != floor(number) || number < least || number > most) {
    fail("'", name, "' must be a whole number from ", least, " to ", most, ".")
  }
  if (number > .Machine$integer.max) number else as.integer(number)
}

checked_seed <- function(seed) {
  if (is.null(seed) || identical(is.na(seed), TRUE)) sample.int(.Machine$integer.max, 1) else whole(seed, 0, "seed", 2^32 - 1)
}
