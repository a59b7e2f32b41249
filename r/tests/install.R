# install_stanpede(), with an archive that holds a script in the program's place.
if (.Platform$OS.type == "windows") quit()
Sys.setenv(R_USER_DATA_DIR = file.path(tempdir(), "data of Ann"))

archive_of <- function(version, name = "bin/stanpede") {
  folder <- tempfile()
  program <- file.path(folder, "stanpede-linux", name)
  dir.create(dirname(program), recursive = TRUE)
  writeLines(c("#!/bin/sh", paste("echo stanpede", version)), program)
  Sys.chmod(program, "755")
  archive <- tempfile(fileext = ".tar.gz")
  processx::run("tar", c("czf", archive, "stanpede-linux"), wd = folder)
  archive
}
version_found <- function() processx::run(stanpede:::find_program())$stdout

stanpede::install_stanpede(archive_of(1))
stopifnot(version_found() == "stanpede 1\n")
stanpede::install_stanpede(archive_of(2))
stopifnot(version_found() == "stanpede 2\n")

refusal <- tryCatch(stanpede::install_stanpede(archive_of(3, "bin/stanpede.exe")), error = conditionMessage)
stopifnot(grepl("not stanpede's archive for this system", refusal), version_found() == "stanpede 2\n")
stopifnot(identical(list.files(tools::R_user_dir("stanpede", "data")), "engine"))
