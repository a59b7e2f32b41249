\name{install_stanpede}
\alias{install_stanpede}
\title{Install the stanpede program from its archive}
\description{
Unpacks the program into this user's data folder, in place of any that an earlier call left there. It needs no compiler,
no Python and no administrator. The package uses that program unless \code{getOption("stanpede.program")} names another.
}
\usage{
install_stanpede(archive)
}
\arguments{
  \item{archive}{The path of the \file{.zip} file for Windows, or of the \file{.tar.gz} file for Linux.}
}
\value{The program's path, invisibly.}
\examples{
\dontrun{
stanpede::install_stanpede("stanpede-0.1.0-windows-x86_64.zip")
}
}
