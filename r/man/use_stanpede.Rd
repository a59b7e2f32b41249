\name{use_stanpede}
\alias{use_stanpede}
\alias{stop_using_stanpede}
\title{Run rstan, cmdstanr and brms on stanpede}
\description{
After \code{use_stanpede()}, rstan, cmdstanr, brms and the packages that call rstan run their models with stanpede, and
need no C++ compiler. \code{stop_using_stanpede()} undoes that.
}
\usage{
use_stanpede(folder = file.path(tempdir(), "stanpede"), functions = NULL)
stop_using_stanpede()
}
\arguments{
  \item{folder}{Where to lay out the stand-in for a CmdStan installation. Name a lasting one to keep settings in its
    \file{make/local}.}
  \item{functions}{For functions that a model of rstan declares and leaves to C++: the definition of each in Stan,
    under the function's name.}
}
\details{
The program is \code{getOption("stanpede.program")}, or else that of \code{\link{install_stanpede}}, or else \command{stanpede} on the \env{PATH}.

In rstan this replaces \code{stan_model}, \code{expose_stan_functions}, and the methods \code{sampling},
\code{optimizing}, \code{vb} and \code{gqs}. A model that stanpede cannot run goes to rstan, with a message. Each fit
has \code{stanc_version} and \code{stanpede_device} in its \code{stan_args}.

If cmdstanr is installed, this sets its path, the variable \env{CMDSTAN}, and the options
\code{brms.backend = "cmdstanr"} and \code{cmdstanr_force_recompile = TRUE}. It also supplies \code{$log_prob()},
\code{$expose_functions()} and their kin. A user header is refused.

\code{stop_using_stanpede()} also removes the executables that stanpede built in this session, so that CmdStan builds
its own.
}
\value{\code{use_stanpede} gives the folder's path, invisibly.}
\examples{
\dontrun{
stanpede::use_stanpede()
fit <- brms::brm(mpg ~ wt, data = mtcars)
fit <- rstanarm::stan_glm(mpg ~ wt, data = mtcars)
stanpede::stop_using_stanpede()
}
}
