#include "analyse/questions/guarded_columns.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "analyse/questions/classed_units.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Of these rows. A level that was not asked for is among the other levels.
Labels labels_of(const ProfiledColumn& asked, const PlainColumn& column,
                 std::span<const std::size_t> rows) {
  if (asked.levels.empty()) {
    throw InputError("the message is malformed");
  }
  Labels labels;
  for (std::size_t level = 0; level < asked.levels.size(); ++level) {
    labels.levels.push_back("level " + std::to_string(level));
  }
  for (const std::size_t row : rows) {
    auto level = std::ranges::find(asked.levels,
                                   column.levels[static_cast<std::size_t>(column.values[row])]);
    level = level != asked.levels.end() ? level : std::ranges::find(asked.levels, kOtherLevels);
    if (level == asked.levels.end()) {
      throw InputError("the message is malformed");
    }
    labels.codes.push_back(static_cast<std::int32_t>(level - asked.levels.begin()));
  }
  return labels;
}

WeighRows weigh_by(const Vector& of_rows) {
  return [of_rows](const RowFacts& rows, double* weights) {
    for (std::size_t row = 0; row < rows.chunk.rows().count; ++row) {
      const Index place = to_index(rows.chunk.first_row() + row);
      weights[row] = place < of_rows.size() ? of_rows[place] : 0;
    }
  };
}

// Each class has enough people in each level, as in a fit. So has the doubt between each two
// classes overall, and nobody makes up most of a sum in any cell, or times any term or its square.
Disclosure disclosure_of_chances(const Matrix& chances, const Vector& weights) {
  using enum Weighting::Kind;
  using enum Weighting::Reach;
  Disclosure disclosure;
  std::vector<Weighting>& all = disclosure.weightings;
  for (Index j = 0; j < chances.cols(); ++j) {
    all.push_back({kMembership, kTerms, weigh_by(chances.col(j))});
    for (Index l = 0; l <= j; ++l) {
      const Vector both = chances.col(j).cwiseProduct(chances.col(l));
      if (l < j) {
        all.push_back({kMembership, kAlone, weigh_by(both)});
      }
      all.push_back({kSum, kProducts, weigh_by(both.cwiseProduct(weights))});
      all.push_back({kSum, kResponse, {}, 2});
    }
  }
  return disclosure;
}

}  // namespace

std::vector<PlainColumn> of_complete_units(std::vector<PlainColumn> columns,
                                           const ClassedRows& rows) {
  std::vector<std::vector<double>> by_unit;
  for (const PlainColumn& column : columns) {
    by_unit.push_back(values_by_unit(column, rows));
  }
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::size_t unit = rows.unit(row);
    const bool complete = unit != ClassedRows::kUnclassed &&
                          std::ranges::none_of(by_unit, [unit](const auto& values) {
                            return std::isnan(values[unit - 1]);
                          });
    for (std::size_t place = 0; place < columns.size(); ++place) {
      columns[place].values[row] = complete ? by_unit[place][unit - 1] : NAN;
    }
  }
  return columns;
}

std::size_t terms_width(std::span<const ProfiledColumn> asked) {
  std::size_t width = 1;
  for (const ProfiledColumn& column : asked) {
    width += column.categorical ? std::max<std::size_t>(column.levels.size(), 1) - 1 : 1;
  }
  return width;
}

std::size_t products_reply_size(std::span<const ProfiledColumn> asked) {
  return triangle(terms_width(asked) + 1);
}

GuardedColumns::GuardedColumns(std::span<const ProfiledColumn> asked,
                               std::span<const PlainColumn> columns, const ProfiledRows& rows,
                               std::size_t people, bool squared)
    : people_(people) {
  std::vector<double> of_rows(rows.classed.size());
  std::vector<double> of_units(rows.classed.units());
  for (std::size_t row = 0; row < of_rows.size(); ++row) {
    for (const std::vector<double>& of_class : rows.weights) {
      of_rows[row] += of_class[row];
    }
    of_units[rows.classed.unit(row)] += of_rows[row];
  }
  std::vector<std::size_t> used;
  std::vector<double> weights;
  std::vector<double> persons;
  for (std::size_t row = 0; row < of_rows.size(); ++row) {
    if (of_rows[row] > 0) {
      used.push_back(row);
      weights.push_back(of_rows[row] * (squared ? of_units[rows.classed.unit(row)] : 1));
      persons.push_back(rows.person_of[row]);
    }
  }
  terms_ = Matrix::Ones(std::ssize(used), to_index(terms_width(asked)));
  weights_ = matrix_from(weights.data(), weights.size(), 1);

  // A site with no such rows must still list its empty sums, so a row that is in none stands in.
  const std::size_t count = std::max<std::size_t>(used.size(), 1);
  people_ = used.empty() ? 0 : people;
  weights.resize(count, 1);
  persons.resize(count);
  const std::vector<double> zeros(count);
  Table table{"the columns",
              count,
              {{"(Intercept)", Numbers{zeros.data()}},
               {"(weight)", Numbers{weights.data()}},
               {"(person)", Numbers{persons.data()}}},
              {.real = rows.real, .totals = TotalRows::kKeep}};
  SitePolicy alone{.columns = {"(Intercept)", "(weight)"},
                   .person = "(person)",
                   .min_cell_people = people_,
                   .min_sum_people = people_,
                   .max_terms_per_person = HUGE_VAL};
  const auto add_term = [this](double centre, const auto& value_of) {
    request_.centre.push_back(centre);
    for (Index row = 0; row < terms_.rows(); ++row) {
      terms_(row, std::ssize(request_.centre)) = value_of(to_size(row)) - centre;
    }
  };
  std::vector<std::vector<double>> numbers(columns.size());
  for (std::size_t place = 0; const PlainColumn& column : columns) {
    const ProfiledColumn& wanted = asked[place];
    std::vector<double>& values = numbers[place++];
    alone.columns.push_back(column.name);
    if (wanted.categorical) {
      Labels labels = labels_of(wanted, column, used);
      labels.codes.resize(count);
      table.columns.push_back({column.name, labels});
      for (std::int32_t level = 1; level < std::ssize(wanted.levels); ++level) {
        add_term(0, [&](std::size_t row) { return labels.codes[row] == level ? 1.0 : 0.0; });
      }
      continue;
    }
    std::ranges::transform(used, std::back_inserter(values),
                           [&column](std::size_t row) { return column.values[row]; });
    values.resize(count);
    table.columns.push_back({column.name, Numbers{values.data()}});
    add_term(wanted.origin.value_or(0), [&values](std::size_t row) { return values[row]; });
  }

  GuardedSite& site = site_.emplace(alone, 1);
  const Description found =
      site.read(table, {.formula = "`(Intercept)` ~ .", .row_weights = "(weight)"}).description;
  Schema schema{found.dot_columns, {}};
  for (std::size_t place = 0; place < columns.size(); ++place) {
    if (const Labels* labels = std::get_if<Labels>(&table.columns[3 + place].cells)) {
      schema.factors.push_back({found.variables.at(1 + place).name, labels->levels});
      factors_.push_back(schema.factors.back().variable);
    }
  }
  site.build(schema, {}, {});
  request_.dimensions.predictors = request_.centre.size();
  request_.centre.push_back(0);
}

GuardedReply GuardedColumns::products() {
  if (terms_.rows() == 0) {
    return {std::vector<double>(triangle(to_size(terms_.cols()) + 1))};
  }
  Request request = request_;
  request.queries = {
      {.kind = QueryKind::kGram, .indices = std::vector<double>(request.dimensions.width())}};
  request.queries[0].indices[0] = 1;
  GuardedReply reply = site_->reply(encode(request));
  reply.for_operator.clear();  // Its lines are those of this table, and not of the site's file.
  return reply;
}

Matrix GuardedColumns::chances_at(const Matrix& log_odds) const {
  Matrix chances = terms_ * log_odds;
  chances = (chances.colwise() - Vector(chances.rowwise().maxCoeff())).array().exp();
  chances.array().colwise() /= Vector(chances.rowwise().sum()).array();
  if (!chances.allFinite()) {
    throw InputError("the message is malformed");
  }
  return chances;
}

// Whether a number has levels depends on this site's own values, so those are judged here alone.
bool GuardedColumns::is_at_every_site(const Support& support) const {
  return support.division == nullptr ||
         std::ranges::all_of(support.division->variables, [this](const std::string& variable) {
           return std::ranges::count(factors_, variable) > 0;
         });
}

std::vector<double> GuardedColumns::margins_of_chances(const Matrix& log_odds,
                                                       const SitePolicy& policy) {
  const Disclosure disclosure = disclosure_of_chances(chances_at(log_odds), weights_);
  std::vector<Support> supports = site_->supports_of(disclosure, request_);
  std::erase_if(supports, [this](const Support& support) { return !is_at_every_site(support); });
  return policy.margins(supports);
}

GuardedReply GuardedColumns::products_by_chances(const Matrix& log_odds, const SitePolicy& policy,
                                                 Limit own, std::span<const double> signs) {
  const Index width = terms_.cols();
  const Matrix chances = chances_at(log_odds);
  const Disclosure disclosure = disclosure_of_chances(chances, weights_);
  GuardedReply reply{std::vector<double>(triangle(to_size(log_odds.size())))};
  for (const Support& support : site_->supports_of(disclosure, request_)) {
    if (fails(is_at_every_site(support) ? policy.judge(support, own, signs)
                                        : Limit{people_}.judge(support))) {
      reply.withheld = {
          reason_to_withhold(support, std::max(own.people, policy.min_pooled_people()))};
      break;
    }
  }
  if (const auto& exposure = site_->leverage().own_exposure(); exposure && people_ > 1) {
    reply.withheld = {exposure->reason};
  }
  if (!reply.withheld.empty()) {
    std::ranges::fill(reply.sums, NAN);
    return reply;
  }
  Matrix by_class(terms_.rows(), log_odds.size());
  for (Index j = 0; j < chances.cols(); ++j) {
    by_class.middleCols(j * width, width) = chances.col(j).asDiagonal() * terms_;
  }
  const Matrix products = overlap_of(by_class, weights_);
  for (Index a = 0; a < products.rows(); ++a) {
    for (Index b = 0; b <= a; ++b) {
      reply.sums[triangle(to_size(a)) + to_size(b)] = products(a, b);
    }
  }
  return reply;
}

}  // namespace wmlr
