# R's values as the JSON of data and initial values. A type is as `stanc --info` gives it.

write_values <- function(values, types, path) {
  known <- intersect(names(types), names(values))
  members <- vapply(known, function(name) value_json(values[[name]], types[[name]], name), "")
  writeLines(object_json(known, members), path)
}

object_json <- function(keys, members) paste0("{", paste(sprintf("\"%s\": %s", keys, members), collapse = ", "), "}")

value_json <- function(x, type, name) {
  if (is.data.frame(x)) x <- frame_matrix(x, name)
  if (is.list(x) && type$dimensions > 0) {
    type$dimensions <- type$dimensions - 1
    return(paste0("[", paste(vapply(x, value_json, "", type, name), collapse = ","), "]"))
  }
  if (is.list(type$type)) return(tuple_json(x, type$type, name))
  if (is.factor(x)) x <- as.integer(x)
  if (!is.numeric(x) && !is.logical(x) && !is.complex(x)) fail("'", name, "' must be numeric, not ", class(x)[1], ".")
  if (any(is.na(x) & !is.nan(x))) fail("'", name, "' holds NA, which Stan does not take.")
  if (is.complex(x) && type$type != "complex") fail("'", name, "' is complex, but is declared ", type$type, ".")

  # R does not tell a scalar from a vector of one.
  sizes <- if (is.null(dim(x))) length(x) else dim(x)
  if (length(x) == 1) sizes <- rep(1, type$dimensions)
  if (type$type != "complex") return(array_json(as.double(x), sizes))
  array_json(c(Re(x), Im(x)), c(sizes, 2))
}

# data.matrix() alone would turn text, such as numbers that were read with a stray word among them, into ranks.
frame_matrix <- function(x, name) {
  text <- names(x)[vapply(x, is.character, NA)]
  if (length(text) > 0) fail("'", name, "' must be numeric, but its column '", text[1], "' holds text.")
  data.matrix(x)
}

tuple_json <- function(x, members, name) {
  if (!is.list(x) || length(x) != length(members)) {
    fail("'", name, "' is a tuple, and needs a list of ", length(members), " values.")
  }
  object_json(seq_along(members), mapply(value_json, x, members, name))
}

# Exact, with the last index fastest.
array_json <- function(numbers, sizes) {
  if (length(numbers) == 0) return("[]")
  if (length(sizes) > 1) numbers <- aperm(array(numbers, sizes))
  text <- sprintf("%.17g", numbers)
  odd <- !is.finite(numbers)
  text[odd] <- paste0("\"", text[odd], "\"")
  for (span in cumprod(rev(sizes))) {
    first <- seq(1, length(text), by = span)
    last <- first + span - 1
    text[first] <- paste0("[", text[first])
    text[last] <- paste0(text[last], "]")
  }
  paste(text, collapse = ",")
}

# As in rstan, what `data` does not hold is looked for where stan() was called.
gather_data <- function(data, wanted, caller) {
  if (is.character(data)) data <- mget(data, caller, inherits = TRUE)
  if (is.environment(data)) data <- as.list(data)
  if (!is.null(data) && (!is.list(data) || (length(data) > 0 && is.null(names(data))))) {
    fail("'data' must be a named list, an environment, or the names of variables.")
  }
  data <- as.list(data)
  twice <- intersect(wanted, names(data)[duplicated(names(data))])
  if (length(twice) > 0) fail("'data' has more than one ", toString(twice), ".")
  for (name in setdiff(wanted, names(data))) {
    value <- get0(name, caller)
    if (!is.function(value)) data[[name]] <- value
  }
  absent <- setdiff(wanted, names(data))
  if (length(absent) > 0) fail("'data' lacks ", toString(absent), ".")
  data
}

# A list of values for each chain, or NULL if `init` gives none.
gather_inits <- function(init, ids) {
  if (is.function(init)) {
    takes_id <- "chain_id" %in% names(formals(init))
    init <- lapply(ids, function(id) if (takes_id) init(chain_id = id) else init())
  }
  if (length(init) == 1 && !is.list(init) && init %in% c("random", "0")) return(NULL)
  if (!is.list(init) || length(init) < length(ids) || !all(vapply(init, is.list, NA))) {
    fail("'init' must be \"random\", 0, a function that gives a named list, or a named list for each chain.")
  }
  elements <- grep("[.[]", unlist(lapply(init, names)), value = TRUE)
  if (length(elements) > 0) {
    warning("'init' has '", elements[1], "', which is not used. Give each parameter whole, under its name.", call. = FALSE)
  }
  init[seq_along(ids)]
}
