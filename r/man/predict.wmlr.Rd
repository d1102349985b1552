\name{predict.wmlr}
\alias{predict.wmlr}
\alias{fitted.wmlr}
\alias{residuals.wmlr}
\alias{posteriors}
\alias{classes}
\alias{simulate.wmlr}
\title{Predictions, Classes and Draws from a Mixture}
\description{What a fit says of its own rows, or of new ones.}
\usage{
\method{predict}{wmlr}(object, newdata = NULL,
        type = c("mean", "response", "components", "link", "own_curve",
                 "posterior", "prior", "class"),
        interval = c("none", "prediction"), level = 0.95, threads = NULL,
        se.fit = FALSE, original_scale = FALSE, response = NULL, ...)
\method{fitted}{wmlr}(object, type = c("response", "components", "own_curve"),
       response = NULL, ...)
\method{residuals}{wmlr}(object,
          type = c("response", "pearson", "components", "own_curve"),
          response = NULL, ...)
posteriors(object, newdata = NULL)
classes(object, newdata = NULL)
\method{simulate}{wmlr}(object, nsim = 1, seed = NULL, newdata = NULL, ...)
}
\arguments{
\item{object}{A fit.}
\item{newdata}{A data frame, or a list of sites. It must hold every predictor and offset. Its
  response, groups, weights and trials are used if it has them and the answer needs them. By
  default, the fit's rows.}
\item{type}{
  \describe{
  \item{\code{"mean"}}{The mixture's mean. For a binomial it counts successes.}
  \item{\code{"response"}}{The same, but a probability for a binomial, as in \code{\link{glm}}.}
  \item{\code{"components"}, \code{"link"}}{Each component's mean, which for a binomial counts
    successes; or its linear predictor.}
  \item{\code{"own_curve"}}{With random effects, the group's curve given all its responses.}
  \item{\code{"posterior"}, \code{"prior"}}{The class probabilities, with and without the responses.}
  \item{\code{"class"}}{The likeliest class.}
  \item{\code{"pearson"}}{The residual over the standard deviation of the whole mixture there.}
  }}
\item{interval, level}{The mixture's central interval for a new response, and its coverage.}
\item{se.fit}{Whether to give a list of the \code{fit} and its standard errors, \code{se.fit}, by the
  delta method.}
\item{original_scale}{Where the response is such as \code{log(y)}, give means and intervals of
  \code{y} itself.}
\item{threads}{By default every core.}
\item{response}{The name or number of one of several responses. By default, the first.}
\item{nsim, seed}{As for \code{\link{simulate}}. With several responses, each simulation is a matrix.}
\item{...}{Unused.}
}
\details{
The mixture's mean and interval never use the row's own response. With groups, they use the responses
of the group's other rows.

For a binomial, \code{fitted} and \code{residuals} are proportions, as in \code{glm}, and
\code{simulate} gives numbers of successes. It draws a class and any random effects anew for each
row or group. A row of no trials, or of unknown ones, still has its probability. If \code{newdata}
lacks a column that gives the trials, each row is one trial, and a count of successes comes with a
warning. That includes \code{y} in \code{cbind(y, 10 - y)}, so fit such a model with
\code{trials = 10}.

There is also a warning if the answer needs a column that \code{newdata} lacks because the fit took
it from outside its data, as in \code{group = d$id}.
}
\value{
A vector with an entry for each row, or a matrix with a column for each component. With an interval,
a matrix with the columns \code{fit}, \code{lwr} and \code{upr}. \code{simulate} gives a data frame
with a column for each draw. A row that lacks a predictor gets \code{NA}, as does one that
\code{\link{na.exclude}} dropped.
}
\examples{
fit <- wmlr(Petal.Length ~ Sepal.Length, iris, seed = 1)
new <- data.frame(Sepal.Length = c(5, 7))
predict(fit, new, interval = "prediction")
predict(fit, new, type = "components")
head(posteriors(fit))
table(classes(fit), iris$Species)
simulate(fit, nsim = 3, newdata = new)
}
