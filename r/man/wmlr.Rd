\name{wmlr}
\alias{wmlr}
\alias{wmlr-package}
\title{Fit a Mixture of Regressions}
\description{
Each row, or each group of rows, follows one of \code{k} unknown regressions. \code{wmlr} searches
for them from many starts, chooses among a range of \code{k}, and gives standard errors.
}
\usage{
wmlr(formula, data = NULL, k = NULL, family = gaussian(), ...,
     weights = NULL, subset = NULL, offset = NULL,
     na.action = getOption("na.action"),
     df = NULL, trials = NULL, random = NULL, point_mass = NULL,
     random_covariance = "each", serial = NULL,
     lower_limit = NULL, upper_limit = NULL, rounded_to = NULL,
     scale_min = NULL, scale_max = NULL,
     sigma_formula = NULL, zero_inflated = FALSE, symmetric = FALSE,
     equal_shape = FALSE, sigma = NULL, equal_sigma = FALSE, shared = NULL,
     nested = NULL, drop_redundant = FALSE, class_formula = NULL,
     group_weights = NULL, sampling_weights = NULL, group = NULL,
     local_groups = FALSE, group_by_site = FALSE,
     objective = "likelihood", method = "auto", starts = NULL,
     start = NULL, start_classes = NULL, seed = NULL,
     max_iterations = NULL, tolerance = NULL,
     lambda = NULL, anchor = NULL, threads = NULL, criterion = "score",
     min_class_size = NULL, keep_all = FALSE, covariance = "auto",
     level = NULL, replicates = NULL, na = NULL, shape = NULL, bends = NULL,
     class_order = NULL, levels = NULL, real = NULL, totals = NULL,
     per_group = NULL, participation = NULL, parameter_formula = NULL)
}
\arguments{
\item{formula}{As for \code{\link{lm}}. With \code{y ~ x | id}, the rows of each \code{id} share a
  class. \code{y ~ t + (1 + t | id)} also gives them random effects, as \code{random} does. A
  list of formulas gives several responses one set of classes, and a row may lack some of them.
  \code{family}, \code{random}, \code{sigma_formula}, \code{shared}, \code{zero_inflated},
  \code{bends}, \code{rounded_to}, the limits and the ends of a scale may then be lists too,
  with a value or \code{NULL} for each.}
\item{data}{A data frame, a matrix, a list of columns or an environment. A list of data frames is
  a list of sites, and gives the fit of their pooled rows, which keep their names if no two share
  one. Variables that it lacks come from the formula's environment.}
\item{k}{The number of components, or a range such as \code{1:4} to choose from. By default it is
  chosen from 1 upward, or is the number in \code{start}.}
\item{family}{\code{gaussian}, \code{poisson} or \code{binomial}, as for \code{\link{glm}} and with
  their default links; \code{Gamma("log")} or \code{"gamma"}; or one of \code{"t"}, \code{"skewed"}, \code{"flat"},
  \code{"lognormal"}, \code{"weibull"}, \code{"beta"}, \code{"negative-binomial"},
  \code{"beta-binomial"}, \code{"ordinal-probit"} and \code{"ordinal-logit"}. With \code{"weibull"} and
  \code{"lognormal"} the response may be \code{Surv(time, event)}.}
\item{...}{Must be empty. The later arguments need their full names.}
\item{weights, group_weights}{How often each row, or each group, occurs. Whole numbers are counts,
  and others are taken as \code{sampling_weights}.}
\item{subset, offset, na.action}{As for \code{lm}. Incomplete rows are dropped with a warning.}
\item{df}{Known degrees of freedom, for \code{family = "t"}.}
\item{trials}{A binomial's trials, in place of \code{cbind(successes, failures)}. One number
  holds for every row, and for new rows too.}
\item{random}{Normal random effects of each group within its class, such as \code{~ 1 + t}.}
\item{random_covariance}{Whether \code{"each"} class has its own covariance of those effects, or they
  have a \code{"common"} one, or \code{"proportional"} ones.}
\item{serial}{The time of each row. The noise of a group's rows is then correlated, the more so the
  closer they are.}
\item{point_mass}{One more class, whose response is exactly this value. \code{k} does not count it.}
\item{lower_limit, upper_limit, rounded_to}{A response at or beyond a limit is only known to be so,
  and any other is known to within half of \code{rounded_to}. Without these, a mixture
  sets them itself for a rating.}
\item{scale_min, scale_max}{The ends between which a response of the beta family lies, if they are
  not 0 and 1.}
\item{sigma_formula}{What the log of the noise level depends on, such as \code{~ a + b}.}
\item{parameter_formula}{The same for any of the family's parameters, such as \code{theta ~ a + b},
  or a list of these. Among several responses, \code{theta[y] ~ a} is for \code{y} alone.}
\item{shape}{With \code{"auto"} the score also chooses a shape that the classes share, such as skewed
  noise or a bend. That is the default when it chooses \code{k}. \code{"plain"} fits the model as
  written. A \code{family} that is given is kept, but for its overdispersed form.}
\item{levels}{Of an ordinal response, from the lowest up. Numbers and factors need none.}
\item{bends}{Curves that all components share, as text such as \code{"bend(a) + bend(b, 4)"}.}
\item{zero_inflated}{Any count may be an extra zero, whatever its class.}
\item{equal_shape}{All components share shapes such as \code{df}, and the slopes of each
  parameter's formula.}
\item{symmetric}{Two components with opposite coefficients, equal weights and one noise level.}
\item{sigma, equal_sigma}{A known noise level, or one estimated level for all components.}
\item{shared}{Terms of the formula with one coefficient for all components, such as \code{~ a + b}.}
\item{nested}{Terms that only some components have, and share, such as \code{"a@1; b@2,3"}.}
\item{drop_redundant}{Give the coefficient 0 to a term that earlier terms already describe.
  Otherwise it is an error.}
\item{class_formula}{What the class weights depend on, such as \code{~ c + d}.}
\item{sampling_weights}{A survey's weights, of rows or else of groups. Their scale changes nothing,
  and the standard errors are a sandwich.}
\item{group}{The groups, in place of \code{|} in the formula.}
\item{per_group}{The names of those among several responses that a group has only once, however many
  of its rows repeat them.}
\item{local_groups, group_by_site}{Whether a label at two sites names two groups; or, without
  labels, whether each site is one group.}
\item{objective}{\code{"likelihood"}, or \code{"wasserstein"} for the model at the least
  2-Wasserstein distance from the data, which has no standard errors.}
\item{method}{\code{"auto"}, \code{"wmlr"}, \code{"em"}, \code{"gem"} or \code{"wmlr-paper"}.}
\item{starts}{Exactly this many starts, and no further search.}
\item{start, start_classes}{A fit or the path of a model file to start from; or known classes.}
\item{class_order}{A fit, or its file, whose classes' order and names this fit keeps, as for
  multiple imputation. By default, \code{start}.}
\item{seed}{Of the random starts. By default it is drawn from R's stream, so
  \code{\link{set.seed}} fixes it.}
\item{max_iterations, tolerance}{When a start stops: after this many steps (1000), or at this
  change in the parameters (1e-7).}
\item{lambda, anchor}{The penalty of \code{"wmlr-paper"}; and a fit, or its file, whose lines are
  that penalty's centre.}
\item{participation}{Each round asks only this share of the tables or, of one table, of its groups.
  Such a fit has no likelihood and no standard errors.}
\item{threads}{By default every core. The number does not change the result.}
\item{criterion}{What chooses among a range of \code{k}: \code{"score"}, which is BIC with a penalty
  on narrow and empty classes, \code{"bic"}, \code{"aic"}, \code{"icl"} or \code{"bootstrap"}.}
\item{min_class_size}{Pass over a \code{k} with a smaller class: a share, or a count.}
\item{keep_all}{Keep the fit of every \code{k}, as \code{each_k}.}
\item{covariance}{Where standard errors come from. \code{"auto"} takes the model's own,
  \code{"adjusted"} for degrees of freedom, unless the data needs \code{"robust"} ones. The others
  are \code{"observed"}, \code{"sandwich"},
  \code{"bootstrap"} or \code{"none"}.}
\item{level}{Of the confidence intervals: 0.95 by default.}
\item{replicates}{Of a bootstrap: by default 200 for errors, and 99 for the test of each \code{k}.}
\item{na, real}{Values of \code{data} that mean \code{NA}, and values that only look as if they
  did: \code{-999} for any column, and \code{c(age = 99)} or \code{"age=99"} for one. Without
  either, such a code far from its column's other values stops the fit. Both hold for new rows too.}
\item{totals}{\code{"drop"} or \code{"keep"}, for a row that holds the sums of other rows. Without
  it, such a row stops the fit.}
}
\details{
The weights, \code{subset}, \code{offset}, \code{trials}, \code{group} and \code{start_classes} are
evaluated as the formula's variables are. flexmix's \code{weights = ~ w} works too.

Terms have the names and the order that \code{lm} gives them, with these differences:
\itemize{
\item Every factor, even an ordered one, is compared with its first level.
\item \code{.} leaves out the columns of the groups, weights, offset and trials. A column that is
  taken out, as in \code{. - a}, loses no rows by its missing cells.
\item A value that a function cannot take, as in \code{log(-1)}, is an error. So is a redundant term,
  without \code{drop_redundant}.
\item \code{poly}, \code{ns}, \code{bs} and \code{scale} learn from the rows that are fitted, by
  their weights. In \code{lm} they also see the rows that are then dropped.
\item \code{x^2}, and \code{a/b} for a numeric \code{a}, are refused: put them in \code{I()}.
}
}
\value{
An object of class \code{"wmlr"}, for the \link[=coef.wmlr]{usual methods} and
\code{\link{predict.wmlr}}. Components are in order of falling weight, unless an order
was set. Its elements include
\code{k}, \code{family}, \code{converged}, \code{warnings}, the same as data with their
codes in \code{warning_details}, \code{call}, and \code{model}, the
columns that it used. It is plain data, so \code{\link{saveRDS}} keeps it.
}
\section{Conditions}{
Bad data, a bad formula or a bad argument is a \code{wmlr_input_error}. If no fit exists, it is a
\code{wmlr_fit_error}. Both are also a \code{wmlr_error}. Warnings are of class
\code{wmlr_warning}. Ctrl-C stops a fit.
}
\references{
Diamandis, Eldar, Fallah, Farnia and Ozdaglar (2021). A Wasserstein Minimax Framework for Mixed
Linear Regression. \emph{ICML}.
}
\seealso{\code{\link{wald_test}}, \code{\link{check_fit}}, \code{\link{plot.wmlr}},
\code{\link{write_wmlr}}, and \code{vignette("flexmix", "wmlr")}. The vignette comes with an install
from the package's tarball. In a checkout, its source is \file{r/vignettes/flexmix.Rmd}.}
\examples{
set.seed(1)
fit <- wmlr(Petal.Length ~ Sepal.Length, iris, k = 1:3)
summary(fit)
table(classes(fit), iris$Species)

# Each chick keeps one class, and has its own slope within it.
wmlr(log(weight) ~ Time | Chick, ChickWeight, k = 2, random = ~ 0 + Time)

wmlr(breaks ~ tension, warpbreaks, k = 2, family = poisson, shared = ~ tension)
}
