#include "base/wording.hpp"

namespace wmlr {

// docs/command.md explains each code. Users' programs test them, so a code keeps its meaning.
const std::map<std::string_view, std::string_view>& wordings() {
  static const std::map<std::string_view, std::string_view> table{
      // Reading a table.
      {"rows-above-header", "{where}took line {line} as the header, and skipped what is above it"},
      {"row-counter",
       "{where}'.' takes in column {term}, which counts the rows; if it is an identifier, write '. "
       "- {detail}'"},
      {"quoted-numbers",
       "{where}column {term} has its numbers in quotes, as levels are saved, but it gets one "
       "slope; if they are levels, write factor({detail})"},
      {"amounts-as-levels",
       "{where}column {term} is read as {levels} levels; if it holds dates or amounts with units "
       "or currencies, save plain numbers or dates such as 2024-01-31, and otherwise write "
       "factor({detail})"},
      {"labels-as-numbers",
       "{where}column {term} is read as numbers, since {value} has no label, though most of its "
       "values have; write factor({detail}) or as.numeric({detail}) to choose"},
      {"mixed-cells",
       "{where}column {term} mixes text and numbers, and numbers count by value: 07 and 7.0 are "
       "the level 7"},
      {"similar-groups",
       "{where}column {term} has labels that differ only in case, spacing or a final point, and "
       "they are different groups"},
      {"level-order", "{where}column {term} puts {other} first, but in byte order {detail}"},
      {"missing-code", "{where}column {term} {detail}"},
      {"total-rows", "{where}{detail}"},
      {"totals-dropped", "{where}left out {count} row{s} of totals"},
      {"dropped-rows", "{count} row{s} dropped for missing cells: {detail}"},
      {"similar-levels", "{term} has the levels {detail}, which look alike but are kept apart"},
      {"missing-level", "{term} has the level {other}; if it means missing, pass it to {remedy}"},
      {"single-row-level", "{term} has the level {other} in one row only; check its spelling"},
      {"different-labels", "unless these sites only have different levels: {detail}"},
      {"repeated-file", "{detail} is given more than once, and its rows count each time"},
      // The rows and the family.
      {"outliers",
       "{count:.0f} row{s} {have} an outlying {term}, far from every large component{at}; look for "
       "a typo or a code for missing, or fit without those rows|, or use {remedy}"},
      {"many-outliers",
       "{count:.0f} rows have an outlying {term}, far from every large component{at}; the response "
       "varies more than the model allows, so try a larger k|, or use {remedy}"},
      {"leverage",
       "{count:.0f} row{s} {have} extreme leverage, with {term} so far out as to decide its "
       "coefficient{at}; look for a typo or a code for missing, or transform the term"},
      {"binary-response", "{term} is 0 or 1, so {remedy} suits it better"},
      {"count-response",
       "{term} is in whole numbers, and is often 0 or widely spread; if it is a count, use "
       "{remedy}"},
      {"heap-at-zero",
       "{percent:.0f}% of the rows have {term} exactly 0, far more than a typical value has|; "
       "{remedy} gives them a class of their own"},
      {"few-trials",
       "the mixture may not be identified, or only by the shape of the link: {classes} classes "
       "need {needed} trials in each {detail}, and the mean is {trials:.3g}"},
      {"weights-within-groups",
       "[[--weights]] repeats a row within its group; to repeat whole groups, as flexmix's weights "
       "do, use {remedy}"},
      {"fractional-weights",
       "{term} holds weights that are not whole, so they cannot count rows; they are taken as "
       "sampling weights, with sandwich errors"},
      {"fractional-weights-within-groups",
       "{term} holds weights that are not whole, so they cannot count rows, and the errors are a "
       "sandwich; their scale still sets how surely a group's class is known"},
      {"heavy-weights",
       "the weights count rows, and a typical row counts {weight:.0f} times; if they are a "
       "survey's, use {remedy}"},
      {"weights-as-repeats",
       "a typical row counts {weight:.0f} times, more than such a finely measured response repeats "
       "by chance. The standard errors count every copy, and the choice of k does not; for a "
       "survey's weights, use {remedy}"},
      {"rating",
       "{term} is taken as a rating, as with {detail}, so the estimates are of the value behind "
       "it; {remedy} takes it as exact"},
      {"stray-levels",
       "hardly any row has {term} = {detail}, which is fitted as a level of its own; if that is a "
       "typo or a code for missing, correct it"},
      {"component-at-limit",
       "component {component} is nearly always at the limit {limit:g}, so its coefficients and "
       "noise level mean little"},
      {"hidden-noise",
       "the steps or limits of the response hide the noise level of component {component}, so that "
       "and "
       "its coefficients are poorly determined"},
      {"few-levels",
       "{term} has few distinct values, and a class may be only a heap of rows at one of them; the "
       "choice of k allows for that only with even steps, normal noise, and no serial noise or "
       "point mass"},
      // The components.
      {"empty-component",
       "component {component} is empty: the data shows fewer classes than that; try a smaller k"},
      {"nearly-empty-component",
       "component {component} is nearly empty: it rests on {rows:.1f} rows, too few for its "
       "coefficients; look for outliers, or try another k"},
      {"small-component",
       "component {component} rests on only {rows:.0f} rows, so it may be chance, and another seed "
       "may find another"},
      {"narrow-component",
       "component {component}, with {rows:.0f} rows, has a noise level under {ratio:g} of the "
       "largest"},
      {"exact-fit",
       "component {component} fits its {rows:.0f} rows exactly and its noise level is on the "
       "floor, so the log-likelihood and the criteria mean little"},
      {"nearly-exact-fit",
       "component {component} fits its {rows:.0f} rows to 5 digits of the response; if the rest is "
       "only rounding, the log-likelihood and the criteria mean little"},
      {"collapsing-component",
       "component {component} would collapse onto a few rows or tied ones, so its noise level is "
       "held at the value that the bounded score gives it"},
      {"point-mass",
       "component {component} is a point mass at {value:g}, which {remedy} fits as such; a limit "
       "suits it if no response lies beyond it"},
      {"empty-point-mass",
       "the point mass is empty, since {detail}the other components explain the rows at that "
       "value; fit without [[--point-mass]]"},
      {"coinciding-components", "components {component} and {second} coincide; try a smaller k"},
      // The estimates and their errors.
      {"aliased-terms",
       "{terms} cannot be estimated and is set to 0, because other terms already describe its "
       "rows, as when a cell of an interaction is empty"},
      {"not-estimable",
       "in component {component}, {terms} cannot be estimated, and has no standard error: the fit "
       "has no clear peak there, as when the class has no rows with a level"},
      {"log-odds-not-estimable",
       "in component {component}, the log odds of {terms} cannot be estimated, and have no "
       "standard error"},
      {"rare-terms",
       "in component {component}, only a handful of rows lie behind {terms}; merge levels|, or use "
       "{remedy}"},
      {"separation",
       "in component {component}, there is separation: the terms predict some responses almost "
       "perfectly, as when a level has no events or only successes, so some coefficients are huge "
       "and poorly determined; merge levels or drop terms"},
      {"component-at-edge",
       "component {component} has {detail}, so its coefficients are not identified, and their size "
       "means nothing; the rest of the fit stands"},
      {"class-separation",
       "the class formula separates the classes almost perfectly by {terms}, so its coefficients "
       "are huge and poorly determined"},
      {"unidentified-threshold",
       "{term} is hardly identified, nor is any threshold or intercept above it, as when no class "
       "has rows on both sides of a level; merge levels, or try a smaller k"},
      {"lower-boundary",
       "in component {component}, {term} is on its lower boundary, and has no standard error"},
      {"upper-boundary",
       "in component {component}, {term} is on its upper boundary, and has no standard error: "
       "{detail}"},
      {"singular-random-effects",
       "in component {component}, the covariance of the random effects is on its boundary: a "
       "variance is 0, or one effect follows from the others, so the data does not need them all"},
      {"no-standard-errors", "there are no standard errors, because {detail}"},
      {"approximate-errors",
       "the standard errors are approximate, because the sites withheld those of their sums that "
       "would describe few people, or mostly one"},
      {"unchecked-errors",
       "the standard errors take the model to be right, because the sites withheld the sums that "
       "would test that"},
      {"larger-sandwich-errors",
       "the sandwich errors are up to {ratio:.1f} times those printed, as when the rows of a group "
       "are not independent within its class; use {remedy}"},
      {"no-sandwich-errors",
       "there are no sandwich errors, because component {component} has only {groups:.0f} of the "
       "groups; try {remedy}"},
      {"few-sandwich-groups",
       "the sandwich errors may be too small, because component {component} has only {groups:.0f} "
       "of the groups; try {remedy}"},
      {"failed-resamples",
       "{count} of {resamples} resamples had no fit, since they lost a class or every row with "
       "some level, so the bootstrap's intervals may be too narrow"},
      {"separated-resamples",
       "{count} of {resamples} resamples had separation, or nearly, which makes some coefficients "
       "arbitrarily large, so their bootstrap errors, p-values and the far ends of their intervals "
       "mean little; merge levels or drop terms|, or use {remedy}"},
      // The search and the choice of k.
      {"no-private-classes",
       "this budget does not show more than one class: either there is one, or the noise hides the "
       "others. So the model has one"},
      {"absent-sites",
       "{count} of {sites} sites were late, gone or withheld their sums in the last rounds, so the "
       "estimates describe the others"},
      {"not-converged", "the fit did not converge: {detail}"},
      {"few-starts-agree",
       "only {reached} of {starts} starts reached this optimum, so a better one may exist; try "
       "another seed"},
      {"close-optimum",
       "another optimum scores within {gap:.2f} of this one, so the data does not choose between "
       "them"},
      {"close-k",
       "k = {k} scores nearly as well, so the data does not settle the number of components"},
      {"bic-disagrees",
       "BIC prefers k = {k}, but the score, which chooses, finds that {detail} can explain the "
       "gain"},
      {"largest-k",
       "{detail} chose k = {k}, the largest that was fitted; a larger k may fit better"},
      {"only-small-classes", "every fit has a class under [[--min-class-size]]; try a smaller k"},
      {"too-few-rows-for-k", "the data is too small for k above {k}, so none was tried"},
      {"unidentified-k",
       "the responses have too few patterns to identify a k above {k:.0f}, so none was tried"},
      {"unidentified-mixture",
       "a mixture cannot be identified, since any mixture of 0/1 or ordinal responses without "
       "predictors is one such response, so none was tried"},
      {"failed-k", "every start with k = {k} {detail}"},
      {"long-last-step", "the last step was still long: {detail}"},
      {"no-anchor",
       "without an {remedy} near the answer, wmlr-paper often stalls far from the truth; compare "
       "its log-likelihood with that of [[--method auto]]"},
      {"infinite-distance",
       "some of the noise has under {df} degrees of freedom, so its distance from any model may be "
       "infinite; prefer {remedy}"},
      {"critic-cut-short",
       "the critic's mixture stopped at {k} components, and the data may hold more, so the true "
       "distance may be larger"},
      {"critic-misfit",
       "the critic's mixture does not describe the data either, so the true distance may be much "
       "larger; a check of the likelihood's fit may show what the formula lacks"},
      {"no-nearer-model",
       "no model was found clearly nearer to the data than the likelihood's maximum, so this is "
       "that maximum; {remedy} gives it with standard errors"},
      // Why a solver stopped.
      {"parameters-settled", "the parameters changed by less than {tolerance:g}"},
      {"private-steps", "the budget is spent, and the last steps were no larger than their noise"},
      {"unsettled-private-steps", "the budget was spent while the estimates were still moving"},
      {"sampled-steps", "the last steps were small beside the estimates' errors"},
      {"unsettled-sampled-steps", "the steps ran out while the estimates were still moving"},
      {"likelihood-settled", "the log-likelihood stopped rising"},
      {"distance-settled", "the distance stopped falling"},
      {"iteration-limit", "the limit of {iterations} iterations was reached"},
      {"no-maximum", "the plain likelihood has no maximum that can be reached from here"},
      {"emptied-component", "the likelihood is highest with a component empty"},
      {"smaller-k-better", "a smaller k fitted far better"},
      {"simulated", "simulated: these are the true parameters"},
      // Predictions, tests and checks.
      {"no-trials-column",
       "{detail} has no column {term}, so each row is predicted as one trial, and its response is "
       "not used"},
      {"no-mean",
       "{term} may have no mean, since the tail of the {detail} family can outgrow the logarithm; "
       "use its intervals, or fit {term} itself with [[--family gamma]]"},
      {"no-event-column",
       "{detail} has no column {term}, so its times are not used to class the rows"},
      {"no-group-column",
       "{detail} has no column {term}, so each row is classed alone, and not with its group"},
      {"no-response",
       "{count} {detail}{s} {have} no response to be classed by, and got the class that is "
       "likeliest without one|; {remedy} tells which"},
      {"untestable-terms", "the data cannot estimate {terms}, which the test leaves out"},
      {"not-checked", "the fit was not checked: {detail}"},
      {"withheld-interactions",
       "the test leaves out the interaction{s} {terms}, whose sums could describe a few people"},
      {"withheld-probes",
       "the test leaves out {count} of its {probes} probes, whose sums could describe a few "
       "people"},
      {"rough-p-value", "the p-value is rough, because it rests on only {count:.0f} {detail}"},
      {"rough-p-value-of-class",
       "the p-value is rough, because component {component} has only about {count:.0f} {detail}"},
      {"weights-as-copies",
       "in this test each weight counts as so many copies; for relative or survey weights, fit "
       "with {remedy}"},
      {"constant-term",
       "the term {term} is constant in these rows, so some of the model's own error may pass for "
       "drift"},
  };
  return table;
}

}  // namespace wmlr
