\name{use_stanpede}
\alias{use_stanpede}
\title{Run cmdstanr and brms on stanpede}
\description{
For the rest of the session, cmdstanr and brms build and run their models with stanpede in place of CmdStan.
}
\usage{
use_stanpede(folder = file.path(tempdir(), "stanpede"))
}
\arguments{
  \item{folder}{Where to lay out the stand-in for a CmdStan installation. Name a lasting one to keep settings in its
    \file{make/local}.}
}
\details{
The program is \code{getOption("stanpede.program")}, or else \command{stanpede} on the \env{PATH}.

This sets cmdstanr's path, the variable \env{CMDSTAN}, and the options \code{brms.backend = "cmdstanr"} and
\code{cmdstanr_force_recompile = TRUE}. Because of the last, an executable that CmdStan built is replaced and not
reused. To go back to CmdStan, delete the executable or pass \code{force_recompile = TRUE}.

What needs Stan's C++ ends in an error that says so: \code{expose_functions}, a user header, and cmdstanr's
\code{$log_prob()}, \code{$unconstrain_draws()} and their kin.
}
\value{The folder's path, invisibly.}
\examples{
\dontrun{
stanpede::use_stanpede()
fit <- brms::brm(mpg ~ wt, data = mtcars)
}
}
