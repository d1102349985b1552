#include "analyse/questions/outcomes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analyse/questions/covariances.hpp"
#include "analyse/questions/profiles.hpp"
#include "analyse/questions/result_table.hpp"
#include "analyse/questions/term_origins.hpp"
#include "base/text.hpp"
#include "estimate/inference/student.hpp"
#include "model/file/names.hpp"
#include "model/formula/plan.hpp"

namespace wmlr {
namespace {

constexpr EnumNames<ThreeStep, 3> kThreeStepNames{"[[--method]]", {"auto", "bch", "ml"}};
constexpr std::size_t kMostOutcomeLevels = 20;

// That each row of `contrasts` gives 0. A contrast without variance, as between two sure classes
// that each have one level, gets the variance of rounding.
ChiSquare test_contrasts(const Matrix& contrasts, const JointEstimate& estimate) {
  const Vector values = contrasts * estimate.values;
  Matrix variances = Matrix(contrasts * estimate.covariance) * Matrix(contrasts.transpose());
  variances.diagonal().array() += 1e-12 * (variances.trace() + values.squaredNorm()) + 1e-300;
  Matrix solved = values;
  return {solve_definite(variances, solved) ? values.dot(solved.col(0)) : NAN,
          to_size(values.size())};
}

// That these classes have the same value in every line.
ChiSquare test_alike(const std::vector<Index>& classes, const OutcomeEstimate& estimate) {
  const Index k = estimate.sums.rows();
  Matrix contrasts =
      Matrix::Zero(estimate.sums.cols() * (std::ssize(classes) - 1), estimate.sums.size());
  for (Index line = 0, row = 0; line < estimate.sums.cols(); ++line) {
    for (const Index j : std::span(classes).subspan(1)) {
      contrasts(row, line * k + classes[0]) = -1;
      contrasts(row++, line * k + j) = 1;
    }
  }
  return test_contrasts(contrasts, estimate.means);
}

// The shares s that lie within z errors of the estimate, where the variance changes with s as a
// binomial's of this size does. If the classes are certain, it is Wilson's interval.
ErrorInterval share_interval(double share, double error, double size, double level,
                             std::optional<double> degrees) {
  const double z = wald_reach(level, degrees);
  const double a = 1 + z * z / size;
  const double b = z * z * (1 - 2 * share) / size / 2;
  const double root = std::sqrt(b * b + a * z * z * error * error);
  return {error, std::max(share + (b - root) / a, 0.0), std::min(share + (b + root) / a, 1.0),
          degrees};
}

// A column for the first level too.
Matrix with_first_level(const Matrix& others, const Vector& totals) {
  Matrix all(others.rows(), others.cols() + 1);
  all << (totals - others.rowwise().sum()).cwiseMax(0), others;
  return all;
}

// The columns of a regression: a number as it stands, and an indicator for each level but the
// first that the complete units have.
struct Regressors {
  std::vector<std::string> levels;  // Of the last column that was added, with its first.
  std::vector<std::string> names;
  std::vector<std::size_t> origins;  // Their places among the data's columns.
  Matrix values;

  Regressors(std::span<const PlainColumn> columns, const Vector& weights)
      : values(weights.size(), 0) {
    for (std::size_t place = 0; place < columns.size(); ++place) {
      const PlainColumn& column = columns[place];
      const Vector cells = matrix_from(column.values.data(), column.values.size(), 1);
      const auto add = [&](std::string name, const Vector& of_units) {
        names.push_back(std::move(name));
        origins.push_back(place);
        values.conservativeResize(Eigen::NoChange, values.cols() + 1);
        values.rightCols(1) = (weights.array() > 0).select(of_units, 0);
      };
      levels.clear();
      for (std::size_t level = 0; level < column.levels.size(); ++level) {
        const Vector has = (cells.array() == static_cast<double>(level)).cast<double>();
        if (has.dot(weights) > 0) {
          levels.push_back(column.levels[level]);
          if (levels.size() > 1) {
            add(fmt::format("{}[{}]", column.name, levels.back()), has);
          }
        }
      }
      if (!column.categorical) {
        add(column.name, cells);
      }
      const Vector least = (weights.array() > 0).select(cells, HUGE_VAL);
      if ((weights.array() > 0).select(cells, -HUGE_VAL).maxCoeff() <= least.minCoeff()) {
        throw InputError(fmt::format("the column {} has only one value", quote(column.name)));
      }
    }
  }

  // Returns each column's mean and standard deviation as they were.
  std::pair<Vector, Vector> standardise(const Vector& weights) {
    const Vector means = values.transpose() * weights / weights.sum();
    values.rowwise() -= means.transpose();
    const Matrix moments = overlap_of(values, weights) / weights.sum();
    const Vector deviations = moments.diagonal().cwiseSqrt();
    values = Matrix(values * deviations.cwiseInverse().asDiagonal());
    require_independent(overlap_of(values, weights) / weights.sum(), names);
    return {means, deviations};
  }
};

// The weights of the units, with 0 for one that lacks any column.
Vector complete_weights(const ClassedUnits& units) {
  Vector weights = units.weights;
  for (const PlainColumn& column : units.columns) {
    for (Index unit = 0; unit < weights.size(); ++unit) {
      weights[unit] = std::isnan(column.values[to_size(unit)]) ? 0 : weights[unit];
    }
  }
  if (weights.sum() == 0) {
    throw InputError(
        "no row has both a value in each of these columns and a response to be classed by");
  }
  return weights;
}

void require_several_classes(const Model& model) {
  if (model.components.size() < 2) {
    throw InputError("the model has one class, so there are no classes to compare");
  }
}

// A covariate may be a predictor of the model. But the class probabilities already follow one of
// the class formula, so the errors of classification would differ with it.
void require_outside_covariates(const Model& model, std::span<const PlainColumn> columns) {
  const auto plan = make_plan(model.specification, model.schema.dot_columns);
  for (const PlainColumn& column : columns) {
    const auto planned = std::ranges::find(plan->columns, column.name, &PlannedColumn::name);
    if (planned != plan->columns.end() && planned->responds) {
      throw InputError(fmt::format(
          "{} is the response by which the classes were found, so it cannot be a covariate",
          quote(column.name)));
    }
    for (const TermOrigin& origin : TermOrigins(model).class_terms) {
      if (std::ranges::count(origin.columns, column.name) > 0) {
        throw InputError(fmt::format(
            "{} is in the model's [[--class-formula]], which would bias the third step; fit the "
            "classes without it",
            quote(column.name)));
      }
    }
  }
}

std::string first_step_note(const Model& model) {
  return model.covariance_matrix
             ? "The errors allow for those of the model's own estimates."
             : "The model has no covariance matrix, so the errors take its estimates as exact, and "
               "are too small.";
}

}  // namespace

ThreeStep parse_three_step(std::string_view name) { return kThreeStepNames.parse(name); }

std::vector<PlainColumn> outside_columns(const Model& model,
                                         const std::vector<std::string>& names) {
  require_several_classes(model);
  std::vector<PlainColumn> columns = columns_to_profile(names);
  if (const std::string& name = columns[0].name; is_in_model(model, name)) {
    throw InputError(fmt::format(
        "the model uses {}, so it needs no correction and is no outcome of the classes; a profile "
        "gives its means",
        quote(name)));
  }
  require_outside_covariates(model, std::span(columns).subspan(1));
  return columns;
}

std::vector<PlainColumn> covariate_columns(const Model& model,
                                           const std::vector<std::string>& names) {
  require_several_classes(model);
  if (names.empty()) {
    throw InputError("name at least one column");
  }
  std::vector<PlainColumn> columns = columns_to_profile(names);
  require_outside_covariates(model, columns);
  return columns;
}

void require_independent(const Matrix& correlations, const std::vector<std::string>& names) {
  for (Index count = 2; count <= correlations.cols(); ++count) {
    Matrix last = Vector::Unit(count, count - 1);
    if (!solve_definite(correlations.topLeftCorner(count, count), last) ||
        last(count - 1, 0) > 1e8) {
      throw InputError(quote(names[to_size(count - 1)]) +
                       " is a combination of the columns before it");
    }
  }
}

ClassOutcome report_outcome(const Model& model, const OutcomeOptions& options,
                            const OutcomeEstimate& estimate, const Misclassification& errors) {
  const Index k = estimate.sums.rows();
  const Index lines = estimate.sums.cols();
  const bool shares = !estimate.levels.empty();
  Matrix means = estimate.means.values.reshaped(k, lines);
  Matrix sums = estimate.sums;
  Matrix variances = estimate.means.covariance.diagonal().reshaped(k, lines);
  ClassOutcome outcome{options, estimate.mass.sum()};
  outcome.notes.push_back(first_step_note(model));
  outcome.names = class_names(model);
  if (shares) {
    sums = with_first_level(sums, estimate.mass);
    const bool outside = means.minCoeff() < -1e-9 || means.rowwise().sum().maxCoeff() > 1 + 1e-9;
    means = options.adjust.empty() ? errors.shares(sums) : with_first_level(means, Vector::Ones(k));
    variances = with_first_level(variances, Vector::Zero(k));
    for (Index j = 0; j < k; ++j) {
      const auto own = Eigen::seqN(j, lines, k);
      variances(j, 0) = estimate.means.covariance(own, own).sum();
    }
    if (outside) {
      outcome.options.method = ThreeStep::kMl;
      outcome.notes.emplace_back(
          "BCH puts a share outside 0 to 1, so the shares are those of ML, and the errors and "
          "tests are those of BCH.");
    }
  }
  for (Index line = shares && lines == 1 ? 1 : 0; line < means.cols(); ++line) {
    OutcomeMeans& found =
        outcome.lines.emplace_back(OutcomeMeans{shares ? estimate.levels[to_size(line)] : ""});
    for (Index j = 0; j < k; ++j) {
      const double error = std::sqrt(std::max(variances(j, line), 0.0));
      const std::optional<double> degrees =
          estimate.degrees.empty() ? std::nullopt : estimate.degrees[to_size(j)];
      found.means.push_back(means(j, line));
      found.intervals.push_back(
          shares ? share_interval(means(j, line), error, estimate.mass[j], model.level, degrees)
                 : wald_interval(means(j, line), error, model.level, degrees));
      found.uncorrected.push_back(sums(j, line) / estimate.mass[j]);
    }
  }
  std::vector<Index> all(to_size(k));
  std::iota(all.begin(), all.end(), 0);
  const ChiSquare test = test_alike(all, estimate);
  outcome.statistic = test.statistic;
  outcome.df = test.df;
  outcome.p_value = test.p_value();
  for (Index j = 0; j < k; ++j) {
    for (Index l = j + 1; l < k; ++l) {
      outcome.pairs.push_back(
          {to_size(j + 1), to_size(l + 1), test_alike({j, l}, estimate).p_value()});
    }
  }
  return outcome;
}

ClassOutcome class_outcome(const Model& model, const std::vector<Source>& sources,
                           const OutcomeOptions& options, const Observer& observer) {
  using Law = ThirdStep::Law;
  std::vector<std::string> names{options.column};
  names.insert(names.end(), options.adjust.begin(), options.adjust.end());
  const std::vector<PlainColumn> wanted = outside_columns(model, names);
  ClassedUnits units(model, sources, wanted, polling(observer));
  const Vector weights = complete_weights(units);
  if (units.columns[0].levels.size() > kMostOutcomeLevels) {
    throw InputError(fmt::format("the column {} has over {} levels, too many for an outcome",
                                 quote(wanted[0].name), kMostOutcomeLevels));
  }
  Regressors outcome(std::span(units.columns).first(1), weights);
  Regressors covariates(std::span(units.columns).subspan(1), weights);
  covariates.standardise(weights);

  const Matrix by_class = (weights.asDiagonal() * units.probabilities).transpose();
  OutcomeEstimate estimate{outcome.levels, by_class.rowwise().sum(), by_class * outcome.values};
  const bool shares = (outcome.values.array() == 0 || outcome.values.array() == 1).all();
  estimate.levels.resize(shares ? outcome.names.size() + 1 : 0);
  const bool logit = shares && !options.adjust.empty();
  OutcomeOptions used = options;
  if (used.method == ThreeStep::kAuto) {
    used.method = logit ? ThreeStep::kMl : ThreeStep::kBch;
  }
  // Without covariates the two methods give shares the same estimates and errors.
  const bool likelihood = used.method == ThreeStep::kMl && (logit || !shares);
  const auto [centre, unit] = shares ? std::pair<Vector, Vector>(Vector::Zero(1), Vector::Ones(1))
                                     : outcome.standardise(weights);
  ThirdStep step(units, {outcome.values, covariates.values, weights},
                 logit        ? Law::kLogit
                 : likelihood ? Law::kNormal
                              : Law::kLinear,
                 likelihood);
  estimate.means = step.means();
  estimate.degrees = step.degrees_of_means();
  estimate.means.values = centre[0] + unit[0] * estimate.means.values.array();
  estimate.means.covariance *= unit[0] * unit[0];
  return report_outcome(model, used, estimate,
                        Misclassification(overlap_of(units.probabilities, units.weights)));
}

ResultTable class_covariates(const Model& model, const std::vector<Source>& sources,
                             const std::vector<std::string>& columns, const Observer& observer) {
  ClassedUnits units(model, sources, covariate_columns(model, columns), polling(observer));
  const Vector weights = complete_weights(units);
  Regressors covariates(units.columns, weights);
  const auto [centres, deviations] = covariates.standardise(weights);
  const ThirdStep step(units, {Matrix(weights.size(), 0), covariates.values, weights},
                       ThirdStep::Law::kNone, true);
  return report_covariates(model, {covariates.names, covariates.origins, centres, deviations},
                           step.log_odds(), ThreeStep::kMl, weights.sum());
}

ResultTable report_covariates(const Model& model, const CovariateTerms& covariates,
                              const JointEstimate& odds, ThreeStep method, double observations) {
  const Vector& centres = covariates.centres;
  const Vector& deviations = covariates.deviations;
  const bool is_effective =
      !model.specification.sampling_weights.empty() && method == ThreeStep::kBch;
  ResultTable table{
      "What predicts the class",
      {number_column("component", "Component", Digits::kAll), text_column("term", "Term"),
       number_column("estimate", "Log odds"), number_column("std_error", "Std. error"),
       number_column("p_value", "p-value", Digits::kPValue),
       number_column("odds_ratio", "Odds ratio"), number_column("lower", "Lower"),
       number_column("upper", "Upper"),
       number_column("column_p_value", "Column's p", Digits::kPValue)},
      {fmt::format(
           "Against component 1, by the three-step {} method, from {}{:.0f} rows or groups. "
           "The {:g}% intervals are of the odds ratios.",
           method == ThreeStep::kMl ? "ML" : "BCH", is_effective ? "the worth of " : "",
           observations, 100 * model.level),
       "The last p-value tests all of a column's terms, in all classes.", first_step_note(model)}};
  // Near separation an error grows faster than its estimate (Hauck and Donner 1977).
  constexpr double kErrorNearSeparation = 2;  // Of the log odds for one standard deviation.
  if (odds.covariance.diagonal().maxCoeff() > kErrorNearSeparation * kErrorNearSeparation) {
    table.notes.emplace_back(
        "A column nearly tells some class for certain, so these p-values are far too large. Test "
        "that column as an outcome of the classes.");
  }
  // From the coefficients of standardised columns to those in the data's units.
  const Index width = 1 + centres.size();
  Matrix map = Matrix::Zero(odds.values.size(), odds.values.size());
  for (Index first = 0; first < map.rows(); first += width) {
    map(first, first) = 1;
    map.row(first).segment(first + 1, width - 1) = -centres.cwiseQuotient(deviations);
    map.diagonal().segment(first + 1, width - 1) = deviations.cwiseInverse();
  }
  const auto column_p_value = [&](std::size_t origin) {
    std::vector<Index> places;
    for (Index place = 0; place < map.rows(); ++place) {
      if (place % width > 0 && covariates.origins[to_size(place % width - 1)] == origin) {
        places.push_back(place);
      }
    }
    const Matrix all = Matrix::Identity(map.rows(), map.rows());
    return test_contrasts(all(places, Eigen::indexing::all), odds).p_value();
  };
  for (Index place = 0; place < map.rows(); ++place) {
    const Vector slopes = map.row(place);
    const double value = slopes.dot(odds.values);
    const auto [error, lower, upper, degrees] =
        wald_interval(value, std::sqrt(slopes.dot(odds.covariance * slopes)), model.level);
    const Index component = place / width + 2;
    const std::size_t term = to_size(place % width);
    const auto ratio = [term](double log_odds) { return term > 0 ? std::exp(log_odds) : NAN; };
    add_row({static_cast<double>(component), term > 0 ? covariates.names[term - 1] : kInterceptTerm,
             value, error, wald_p_value(value, error), ratio(value), ratio(lower), ratio(upper),
             term > 0 ? column_p_value(covariates.origins[term - 1]) : NAN},
            table);
  }
  return with_class_names(table, class_names(model));
}

}  // namespace wmlr
