\name{write_wmlr}
\alias{write_wmlr}
\alias{read_wmlr}
\alias{write_report}
\title{Model Files and Reports}
\description{
\code{write_wmlr} and \code{read_wmlr} use the JSON file that the \command{wmlr} command and the
Python package also read and write. \code{write_report} writes one HTML page that works offline.
}
\usage{
write_wmlr(object, file)
read_wmlr(file)
write_report(object, file, check = NULL)
}
\arguments{
\item{object}{A fit.}
\item{file}{A path.}
\item{check}{A result of \code{\link{check_fit}}, to add to the page.}
}
\details{
A model file holds no rows and no R code. To keep a whole fit for R, use \code{\link{saveRDS}}.

If R computed a variable, such as \code{cut(x, 3)}, the file knows it only as a column of that name,
and \code{write_wmlr} warns. Add such a variable to the data before you fit. It also warns of a level
such as \code{""} or \code{"NA"}, which the command and Python read as a missing cell, and of one
with blanks around it, which the command trims.

The file and the page write the level \code{b} of \code{f} as \code{f[b]}. If the base level is not
the first in byte order, they call the variable \code{relevel(f, ref = "...")}.
}
\value{
\code{read_wmlr} gives a fit without rows, whose \code{formula} has any groups after \code{|}. The
others give the fit, invisibly.
}
\examples{
fit <- wmlr(Petal.Length ~ Sepal.Length, iris, seed = 1)
file <- tempfile(fileext = ".json")
write_wmlr(fit, file)
predict(read_wmlr(file), head(iris))
write_report(fit, tempfile(fileext = ".html"), check_fit(fit))
}
