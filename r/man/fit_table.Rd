\name{fit_table}
\alias{fit_table}
\alias{class_curves}
\alias{class_profiles}
\alias{class_trajectories}
\alias{marginal_effects}
\alias{group_classes}
\title{Tables that Describe the Classes}
\description{
\code{fit_table} gives one table about a fit. \code{class_curves} gives each class's mean along one
column, with a confidence band. \code{class_profiles} says who is in each class.
\code{class_trajectories} sets each class's observed means beside its fitted ones.
\code{marginal_effects} gives the average change in the mean response with each column, overall and
in each class. \code{group_classes} has a line for each group, with its class and probabilities.
}
\usage{
fit_table(object, name = c("criteria", "differences", "classes", "means",
                           "coefficients", "ratios", "responses"))
class_curves(object, along, data = NULL, at = NULL, lowest = NULL,
             highest = NULL, points = NULL, level = NULL,
             original_scale = FALSE, response = NULL)
class_profiles(object, columns, data = NULL, corrected = TRUE)
class_trajectories(object, along, data = NULL, points = 12, response = NULL)
marginal_effects(object, columns = character(), data = NULL, response = NULL)
group_classes(object, data = NULL)
}
\arguments{
\item{object}{A fit.}
\item{name}{The criteria for each \code{k}; tests that a term is the same in all classes; the rows
  assigned to each class; the terms' means in each; the estimates as a paper prints them;
  rate and odds ratios; or the means in each class of several responses that have no predictors.}
\item{along}{The name of a column that the formula uses. A trajectory may run along any.}
\item{data}{A data frame or a list of sites. By default, the columns that the fit kept.}
\item{at}{Where other columns are held, such as \code{list(sex = "male")}. Otherwise their terms
  stay at their means.}
\item{original_scale}{Where the response is such as \code{log(y)}, give the means of \code{y} itself.}
\item{lowest, highest, points}{By default, 21 points over the range of each class's rows. The ends
  may be dates or times. A trajectory gathers more distinct values than \code{points} into runs.}
\item{level}{Of the band. By default, the fit's.}
\item{columns}{Names of columns, which need not be in the model. Write \code{"factor(a)"} to take
  numbers as levels. Marginal effects are by default of all the model's columns.}
\item{response}{The name or number of one of several responses. By default, the first.}
\item{corrected}{Whether columns outside the model are corrected for errors of classification, as in
  \code{\link{class_outcome}}.}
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
marginal_effects(fit)
}
