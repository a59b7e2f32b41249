# For people who have no Python, and so no wheel.

engine_folder <- function() file.path(tools::R_user_dir("stanpede", "data"), "engine")

program_in <- function(folder) file.path(folder, "bin", if (is_windows()) "stanpede.exe" else "stanpede")

install_stanpede <- function(archive) {
  if (!utils::file_test("-f", archive)) fail("There is no file '", archive, "'.")
  folder <- engine_folder()
  # Beside its place, so that a damaged archive leaves the earlier engine alone.
  scratch <- tempfile("unpacking", dirname(folder))
  dir.create(scratch, recursive = TRUE)
  on.exit(unlink(scratch, recursive = TRUE))
  unpack <- if (endsWith(tolower(archive), ".zip")) utils::unzip else utils::untar
  unpack(path.expand(archive), exdir = scratch)
  unpacked <- list.files(scratch, full.names = TRUE)
  if (length(unpacked) != 1 || !file.exists(program_in(unpacked))) {
    fail("'", archive, "' is not stanpede's archive for this system. Its name should be like ",
         if (is_windows()) "stanpede-VERSION-windows-x86_64.zip." else "stanpede-VERSION-linux-ARCHITECTURE.tar.gz.")
  }
  version <- trimws(run(program_in(unpacked), "--version")$stdout)
  if (dir.exists(folder) && !file.rename(folder, file.path(scratch, "earlier"))) {
    fail("The engine in '", folder, "' is in use. Close each R session that has used it, and try again.")
  }
  if (!file.rename(unpacked, folder)) fail("Cannot write '", folder, "'.")
  message("Installed ", version, " in ", folder, ".")
  invisible(program_in(folder))
}
