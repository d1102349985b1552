\name{wald_test}
\alias{wald_test}
\title{Test a Hypothesis about a Mixture}
\description{Wald's test of equations in the parameters, given the number of components. A function
such as \code{"a@1 / b@1"} gets its error by the delta method.}
\usage{wald_test(object, hypothesis)}
\arguments{
\item{object}{A fit.}
\item{hypothesis}{Text. \code{"x@1 = x@2"} says that the coefficient of \code{x} is the same in
  components 1 and 2. A variable alone, as in \code{"region"}, says that all its coefficients are 0,
  with those of terms that R computes from it, such as \code{cut(x, 3)}.
  Parameters are named as in \code{coef(object, "all")}. Several strings must all hold.}
}
\value{
An \code{"htest"}. A single equation also gets an estimate of its left side less its right.
\code{exp()} of something is a ratio, which is tested against 1.
}
\examples{
fit <- wmlr(Petal.Length ~ Sepal.Length, iris, seed = 1)
wald_test(fit, "Sepal.Length@1 = Sepal.Length@2")
wald_test(fit, "(sigma)@1 = 2 * (sigma)@2")
}
