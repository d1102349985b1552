\name{fit_table}
\alias{fit_table}
\alias{class_curves}
\alias{class_profiles}
\title{Tables that Describe the Classes}
\description{
\code{fit_table} gives one table about a fit. \code{class_curves} gives each class's mean along one
column, with a confidence band. \code{class_profiles} says who is in each class.
}
\usage{
fit_table(object, name = c("criteria", "differences", "classes", "means",
                           "coefficients"))
class_curves(object, along, data = NULL, at = NULL, lowest = NULL,
             highest = NULL, points = NULL, level = NULL)
class_profiles(object, columns, data = NULL)
}
\arguments{
\item{object}{A fit.}
\item{name}{The criteria for each \code{k}; tests that a term is the same in all classes; the rows
  assigned to each class; the terms' means in each; or the estimates as a paper prints them.}
\item{along}{The name of a column that the formula uses.}
\item{data}{A data frame or a list of sites. By default, the columns that the fit kept.}
\item{at}{Where other columns are held, such as \code{list(sex = "male")}. Otherwise their terms
  stay at their means.}
\item{lowest, highest, points}{By default, 21 points over the data's range. The ends may be dates or
  times.}
\item{level}{Of the band. By default, the fit's.}
\item{columns}{Names of columns, which need not be in the model. Write \code{"factor(a)"} to take
  numbers as levels.}
}
\details{
\code{along} and \code{at} refuse a variable that is in several terms if R computes one of them, as
in \code{x + ifelse(x > 4, x - 4, 0)}. Write \code{x + pmax(x - 4, 0)}, which the library computes.
}
\value{
A data frame. Its attribute \code{notes} holds any remarks on how to read it. A curve gives dates as
ISO text, and a \code{POSIXct} or \code{difftime} in its own class.
}
\examples{
fit <- wmlr(Petal.Length ~ Sepal.Length, iris, seed = 1)
fit_table(fit, "differences")
class_curves(fit, "Sepal.Length", points = 3)
class_profiles(fit, c("Species", "Sepal.Width"), iris)
}
