\name{coef.wmlr}
\alias{coef.wmlr}
\alias{vcov.wmlr}
\alias{confint.wmlr}
\alias{sigma.wmlr}
\alias{logLik.wmlr}
\alias{nobs.wmlr}
\alias{formula.wmlr}
\alias{update.wmlr}
\alias{print.wmlr}
\alias{summary.wmlr}
\alias{print.summary.wmlr}
\title{Estimates and Summaries of a Mixture}
\description{The usual methods, for a fit from \code{\link{wmlr}}.}
\usage{
\method{coef}{wmlr}(object, which = c("regression", "class", "all"), ...)
\method{vcov}{wmlr}(object, which = c("regression", "class", "all"), ...)
\method{confint}{wmlr}(object, parm, level = object$level, ...)
\method{sigma}{wmlr}(object, ...)
\method{logLik}{wmlr}(object, ...)
\method{nobs}{wmlr}(object, ...)
\method{formula}{wmlr}(x, ...)
\method{update}{wmlr}(object, formula., ..., evaluate = TRUE)
\method{print}{wmlr}(x, digits = max(3L, getOption("digits") - 3L), ...)
\method{summary}{wmlr}(object, ...)
}
\arguments{
\item{object, x}{A fit.}
\item{which}{The regressions' coefficients; the log odds of \code{class_formula}, against
  component 1; or all parameters, with the noise levels and weights.}
\item{parm}{Parameters such as \code{"x@1"} or \code{"(sigma)@2"}, terms such as \code{"x"}, or
  places among the coefficients. By default, all the coefficients.}
\item{level}{For a parameter that is not a coefficient, or after a bootstrap, it must be the fit's.}
\item{formula., evaluate}{As for \code{\link{update}}. The groups stay unless new ones are given.}
\item{digits}{Significant digits.}
\item{...}{For \code{update}, the arguments to change. Otherwise unused.}
}
\value{
\code{coef} gives a matrix of terms by components, or with \code{which = "all"} a named vector.
\code{vcov} and \code{confint} follow its order, and call the coefficient of \code{x} in component 1
\code{x@1}. Errors take the number of components as known.

\code{sigma} gives each component's noise level by maximum likelihood, so it is a little smaller
than that of \code{\link{lm}}.

\code{nobs} counts the rows. The n of \code{\link{BIC}} is the number of groups if there are any,
and otherwise the sum of \code{weights}.
}
\examples{
fit <- wmlr(Petal.Length ~ Sepal.Length, iris, seed = 1)
coef(fit)
confint(fit, c("Sepal.Length", "(weight)"))
BIC(fit, update(fit, . ~ . + Sepal.Width))
}
