\name{plot.wmlr}
\alias{plot.wmlr}
\title{Plot a Mixture}
\description{Draws one of the report's figures. At most 2000 of the fit's rows are shown.}
\usage{
\method{plot}{wmlr}(x, which = c("data", "coefficients", "residuals", "noise",
                  "certainty", "criteria", "convergence"),
     response = NULL, ...)
}
\arguments{
\item{x}{A fit.}
\item{which}{The rows with each class's curve; the coefficients with their intervals; residuals
  against fitted values; their histograms; the probability of each row's likeliest class; the
  criteria for each \code{k}; or the course of the start that won.}
\item{response}{The name or number of one of several responses. By default, the first.}
\item{...}{Passed to \code{\link{plot.default}} for each panel, such as \code{main} or \code{ylim}.}
}
\details{
The plot \code{"data"} leaves out the panels of a variable that \code{\link{class_curves}} refuses.
It warns, or stops if no panel is left.
}
\value{The fit, invisibly.}
\examples{
fit <- wmlr(Petal.Length ~ Sepal.Length, iris, k = 1:3, seed = 1)
plot(fit)
plot(fit, "criteria")
}
