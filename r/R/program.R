# The stanpede program, and the folder through which it stands in for CmdStan.

use_stanpede <- function(folder = file.path(tempdir(), "stanpede")) {
  need_package("cmdstanr", "use_stanpede()")
  folder <- lay_out(folder)
  # Worker processes load cmdstanr afresh, and find the folder through this.
  Sys.setenv(CMDSTAN = folder)
  suppressMessages(cmdstanr::set_cmdstan_path(folder))
  # cmdstanr would otherwise go on running an executable that CmdStan built.
  options(brms.backend = "cmdstanr", cmdstanr_force_recompile = TRUE)
  invisible(folder)
}

# With rstan behind us on the search path, its methods apply to our fits, and library(rstan) cannot mask stan().
.onAttach <- function(libname, pkgname) {
  if (!"package:rstan" %in% search() && requireNamespace("rstan", quietly = TRUE)) {
    suppressPackageStartupMessages(attachNamespace("rstan", pos = match("package:stanpede", search()) + 1))
  }
}

fail <- function(...) stop(..., call. = FALSE)

need_package <- function(name, user) {
  if (!requireNamespace(name, quietly = TRUE)) fail(user, " needs the package ", name, ". Install it first.")
}

find_program <- function() {
  wanted <- path.expand(getOption("stanpede.program", "stanpede"))
  found <- if (grepl("/", wanted, fixed = TRUE)) wanted else unname(Sys.which(wanted))
  if (!utils::file_test("-f", found) || !utils::file_test("-x", found)) {
    fail(
      "Cannot find the program '", wanted, "'. Put stanpede on PATH, ",
      "or set options(stanpede.program = \"/path/to/stanpede\")."
    )
  }
  normalizePath(found)
}

# Runs a command without a shell. If it fails, what it wrote to standard error becomes R's error.
run <- function(command, arguments, ...) {
  result <- processx::run(command, arguments, error_on_status = FALSE, ...)
  if (!identical(result$status, 0L)) {
    lines <- grep("^make(\\[\\d+\\])?: ", strsplit(result$stderr, "\n")[[1]], value = TRUE, invert = TRUE)
    if (length(lines) == 0) lines <- paste(basename(command), "ended with status", result$status)
    fail(paste(utils::tail(lines, 12), collapse = "\n"))
  }
  result
}

lay_out <- function(folder) {
  run(find_program(), c("cmdstan", "--", path.expand(folder)))
  normalizePath(folder)
}

relay <- function(text) if (nzchar(text)) message(trimws(text, "right"))

# Builds work/model from a file, and gives what `stanc --info` knows of it.
build_model <- function(file, work) {
  folder <- lay_out(file.path(work, "cmdstan"))
  info <- run(file.path(folder, "bin", "stanc"), c("--info", file))$stdout
  # This leaves nothing beside the user's file, yet messages name it and its own includes are found.
  writeLines(paste0("#include \"", file, "\""), file.path(work, "model.stan"), useBytes = TRUE)
  relay(run("make", c("-s", "../model", "STAN_THREADS=true"), wd = folder)$stderr)
  jsonlite::parse_json(info)
}
