\name{class_outcome}
\alias{class_outcome}
\alias{class_covariates}
\title{Outcomes and Covariates of the Classes}
\description{
Relate the classes to columns outside the model by the three-step method, which corrects for errors
of classification. \code{class_outcome} compares the classes on one column.
\code{class_covariates} says how some columns predict the class.
}
\usage{
class_outcome(object, column, data, adjust = character(),
              method = c("auto", "bch", "ml"))
class_covariates(object, columns, data)
}
\arguments{
\item{object}{A fit.}
\item{column, columns}{Names of columns. Write \code{"factor(a)"} to take numbers as levels. With
  groups, each must be constant within a group.}
\item{data}{A data frame or a list of sites, with the model's columns too.}
\item{adjust}{Names of columns that have one effect on the outcome in all classes.}
\item{method}{By default BCH, but ML for shares that are adjusted.}
}
\details{
The method assumes that, within a class, these columns are unrelated to the model's response and to
its \code{class_formula}. The errors allow for those of the model's own estimates. A column's first
level is that in byte order.
}
\value{
\code{class_outcome} gives a list. Its \code{table} has each class's mean or shares, with errors and
intervals. \code{statistic}, \code{df} and \code{p_value} test that all classes are alike, and
\code{pairs} that two are. \code{class_covariates} gives a data frame of log odds against component 1.
}
\examples{
fit <- wmlr(Petal.Length ~ Sepal.Length, iris, k = 2, seed = 1)
class_outcome(fit, "Sepal.Width", iris)
class_covariates(fit, "Sepal.Width", iris)
}
