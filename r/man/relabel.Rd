\name{relabel}
\alias{relabel}
\title{Name the Classes, or Change Their Order}
\description{Gives the same fit with its classes in another order, or with names.}
\usage{relabel(object, order = NULL, names = NULL)}
\arguments{
\item{object}{A fit.}
\item{order}{The present numbers of the classes, in their new order. A point mass stays last.}
\item{names}{One for each class, in the new order. Summaries, tables and plots show them.}
}
\value{
A fit. Its log odds are against the new first class. Give it to \code{\link{wmlr}} as
\code{class_order} or \code{start}, and another fit keeps the order and the names.
}
\examples{
fit <- wmlr(Petal.Length ~ Sepal.Length, iris, k = 2, seed = 1)
summary(relabel(fit, 2:1, c("setosa", "others")))
}
