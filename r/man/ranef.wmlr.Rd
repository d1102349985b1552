\name{ranef.wmlr}
\alias{ranef.wmlr}
\alias{ranef}
\title{Each Group's Random Effects}
\description{
The mean of each group's random effects given its responses. Those in each class are averaged with
the group's class probabilities as weights.
}
\usage{\method{ranef}{wmlr}(object, data = NULL, response = NULL, ...)}
\arguments{
\item{object}{A fit with random effects.}
\item{data}{A data frame or a list of sites. By default, the fit's rows.}
\item{response}{The name or number of one of several responses. By default, the first.}
\item{...}{Unused.}
}
\value{A data frame with a row for each group, and a column for each random term.}
\examples{
ranef(wmlr(weight ~ Time + (1 + Time | Chick), ChickWeight, k = 1))
}
