# Puts rstan, cmdstanr and brms on stanpede, and takes them off again.

use_stanpede <- function(folder = file.path(tempdir(), "stanpede"), functions = NULL) {
  functions <- unlist(functions)
  if (!is.null(functions) && (!is.character(functions) || is.null(names(functions)))) {
    fail("'functions' must have each function's definition in Stan, under its name.")
  }
  run(find_program(), c("cmdstan", "--", path.expand(folder)))
  folder <- normalizePath(folder)
  undo()
  session$functions <- functions
  on_undo(function() session$functions <- NULL)
  when_loaded("rstan", replace_rstan)
  if (requireNamespace("cmdstanr", quietly = TRUE)) {
    point_cmdstanr_at(folder)
    replace_cmdstanr()
  }
  invisible(folder)
}

stop_using_stanpede <- function() {
  undo()
  # Models and brms fits in this session hold their paths.
  unlink(Filter(is_our_executable, session$executables), expand = FALSE)
  session$executables <- NULL
  invisible()
}

# With rstan behind us on the search path, its methods apply to our fits, and library(rstan) cannot mask stan().
.onAttach <- function(libname, pkgname) {
  if (!"package:rstan" %in% search() && requireNamespace("rstan", quietly = TRUE)) {
    suppressPackageStartupMessages(attachNamespace("rstan", pos = match("package:stanpede", search()) + 1))
  }
}

.onUnload <- function(libpath) undo()

on_undo <- function(step) session$undo <- c(step, session$undo)

undo <- function() {
  steps <- session$undo
  session$undo <- NULL
  for (step in steps) step()
}

when_loaded <- function(package, action) {
  if (isNamespaceLoaded(package)) return(action())
  event <- packageEvent(package, "onLoad")
  hook <- function(...) action()
  setHook(event, hook)
  on_undo(function() setHook(event, Filter(function(each) !identical(each, hook), getHook(event)), "replace"))
}

set_variable <- function(name, value) {
  set <- function(text) do.call(Sys.setenv, stats::setNames(list(text), name))
  earlier <- Sys.getenv(name, NA)
  set(value)
  on_undo(function() if (is.na(earlier)) Sys.unsetenv(name) else set(earlier))
}

point_cmdstanr_at <- function(folder) {
  path <- tryCatch(cmdstanr::cmdstan_path(), error = function(error) NULL)
  # Worker processes load cmdstanr afresh, and find the folder through this.
  set_variable("CMDSTAN", folder)
  if (is_windows()) set_variable("MAKE", file.path(folder, "make.exe"))
  suppressMessages(cmdstanr::set_cmdstan_path(folder))
  # cmdstanr would otherwise go on running an executable that CmdStan built.
  earlier <- options(brms.backend = "cmdstanr", cmdstanr_force_recompile = TRUE)
  on_undo(function() {
    options(earlier)
    if (is.null(path)) asNamespace("cmdstanr")$unset_cmdstan_path() else suppressMessages(cmdstanr::set_cmdstan_path(path))
  })
}

# In each of the environments where `name` is `old`.
rebind <- function(places, name, old, new) {
  for (place in places) {
    if (!identical(get0(name, place, inherits = FALSE), old)) next
    was_locked <- rlang::env_binding_unlock(place, name)
    assign(name, new, envir = place)
    if (was_locked) rlang::env_binding_lock(place, name)
  }
}

# `make` gives our function from the package's. The search path and other packages' imports have copies of that, and
# those that are loaded later get ours.
replace_function <- function(package, name, make) {
  places <- function() {
    others <- lapply(setdiff(loadedNamespaces(), "base"), function(each) parent.env(asNamespace(each)))
    c(asNamespace(package), others, lapply(search()[-1], as.environment))
  }
  theirs <- asNamespace(package)[[name]]
  if (is.null(theirs)) return(invisible())
  ours <- make(theirs)
  rebind(places(), name, theirs, ours)
  on_undo(function() rebind(places(), name, ours, theirs))
}

# The same for a generic's method for stanmodel. Attaching rstan renews the generic's tables from its own, so that
# must change too, which setMethod() cannot do.
replace_method <- function(generic, make) {
  own_table <- asNamespace("rstan")[[methods::methodsPackageMetaName("T", generic@generic, "rstan")]]
  tables <- list(own_table, environment(generic)$.MTable, environment(generic)$.AllMTable)
  theirs <- methods::getMethod(generic, "stanmodel")
  ours <- theirs
  ours@.Data <- make(theirs@.Data)
  install <- function(method) for (table in tables) assign("stanmodel", method, envir = table)
  install(ours)
  on_undo(function() install(theirs))
}
