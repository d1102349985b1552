\name{tidy.wmlr}
\alias{tidy.wmlr}
\alias{glance.wmlr}
\alias{augment.wmlr}
\alias{tidy}
\alias{glance}
\alias{augment}
\title{A Mixture as Tidy Tables}
\description{Methods for the three generics of broom. They work without it too.}
\usage{
\method{tidy}{wmlr}(x, conf.int = FALSE, conf.level = x$level,
     exponentiate = FALSE, ..., effects = NULL, parametric = NULL)
\method{glance}{wmlr}(x, ...)
\method{augment}{wmlr}(x, data = NULL, newdata = NULL, ...)
}
\arguments{
\item{x}{A fit.}
\item{conf.int, conf.level}{Whether to add intervals, and their level. Those that
  \code{\link{confint.wmlr}} cannot give at this level are \code{NA}.}
\item{data}{The data of the fit, to keep all its columns.}
\item{newdata}{Other rows to score.}
\item{exponentiate}{Whether to give \code{exp()} of the coefficients and log odds, and of their
  intervals. As in broom, the standard errors stay on the log scale.}
\item{..., effects, parametric}{Unused. The package mice passes the last two.}
}
\value{
A data frame. \code{tidy} has a row for each parameter of each \code{component}, and its \code{kind}
tells coefficients from log odds, noise levels and weights. The \code{term} of log odds starts with
\code{"class:"}. \code{glance} has one row of criteria.
\code{augment} adds \code{.fitted}, \code{.resid}, \code{.class}, \code{.probability_1} and so on.
}
\examples{
fit <- wmlr(Petal.Length ~ Sepal.Length, iris, seed = 1)
tidy(fit, conf.int = TRUE)
glance(fit)
head(augment(fit, iris))
}
