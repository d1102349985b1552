\name{anova.wmlr}
\alias{anova.wmlr}
\alias{drop1.wmlr}
\alias{terms.wmlr}
\alias{model.matrix.wmlr}
\title{The Terms of a Mixture, and Tests of Them}
\description{
\code{anova} gives Wald's test of each term of one fit, or likelihood-ratio tests of nested fits.
\code{drop1} refits without each term. \code{terms} and \code{model.matrix} are those of the
regression, without groups, random effects or the class formula.
}
\usage{
\method{anova}{wmlr}(object, ..., test = c("Chisq", "LRT"))
\method{drop1}{wmlr}(object, scope, test = c("none", "Chisq", "LRT"), k = 2, ...)
\method{terms}{wmlr}(x, ...)
\method{model.matrix}{wmlr}(object, data = NULL, ...)
}
\arguments{
\item{object, x}{A fit.}
\item{scope, test, k}{As for \code{\link{drop1}}. Here \code{k} is AIC's charge for a parameter.}
\item{data}{By default, the fit's rows.}
\item{...}{For \code{anova}, more fits to the same rows.}
}
\details{
Fits with different numbers of classes, with different families, with a shape that
they chose or with survey weights get no p-value, because their likelihood ratio is not chi-square. Test the number of classes with
\code{criterion = "bootstrap"}.

The package emmeans works on a fit, and sees its classes as the levels of a factor \code{component}.
}
\value{A table of class \code{"anova"}, a \code{"terms"} object, or a matrix.}
\examples{
fit <- wmlr(Petal.Length ~ Sepal.Length + Sepal.Width, iris, k = 2, seed = 1)
anova(fit)
drop1(fit, test = "Chisq")
}
