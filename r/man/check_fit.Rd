\name{check_fit}
\alias{check_fit}
\alias{print.wmlr_check}
\title{Check whether a Mixture Describes the Data}
\description{Tests the fit, measures the data's distance from the model, and says what to mend.}
\usage{check_fit(object, data = NULL, threads = NULL)}
\arguments{
\item{object}{A fit.}
\item{data}{A data frame or a list of sites. By default, the fit's rows.}
\item{threads}{By default every core.}
}
\value{
A list that prints its verdict. It has the test's \code{statistic}, \code{df} and \code{p_value};
the 2-Wasserstein \code{distance} in the units of the response, with the \code{chance_distance} and
the \code{noise} to compare it with; the test's own measure of size, \code{misfit}, as a share of the
noise; and a data frame of \code{findings}.
}
\examples{
check_fit(wmlr(Petal.Length ~ Sepal.Length, iris, k = 1))
}
