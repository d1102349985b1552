#include "analyse/questions/pooled_adjustment.hpp"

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

std::size_t products_reply_size(std::span<const ProfiledColumn> asked) {
  std::size_t width = 2;
  for (const ProfiledColumn& column : asked) {
    width += column.categorical ? std::max<std::size_t>(column.levels.size(), 1) - 1 : 1;
  }
  return triangle(width);
}

GuardedReply guarded_products(std::span<const ProfiledColumn> asked,
                              std::span<const PlainColumn> columns, const ProfiledRows& rows,
                              std::size_t people) {
  std::vector<std::size_t> used;
  std::vector<double> weights;
  std::vector<double> persons;
  for (std::size_t row = 0; row < rows.classed.size(); ++row) {
    double weight = 0;
    for (const std::vector<double>& of_class : rows.weights) {
      weight += of_class[row];
    }
    if (weight > 0) {
      used.push_back(row);
      weights.push_back(weight);
      persons.push_back(rows.person_of[row]);
    }
  }
  if (used.empty()) {
    return {std::vector<double>(products_reply_size(asked))};
  }
  const std::vector<double> zeros(used.size());
  Table table{"the columns",
              used.size(),
              {{"(zero)", Numbers{zeros.data()}},
               {"(weight)", Numbers{weights.data()}},
               {"(person)", Numbers{persons.data()}}},
              {.real = rows.real, .totals = TotalRows::kKeep}};
  SitePolicy alone{.columns = {"(zero)", "(weight)"},
                   .person = "(person)",
                   .min_cell_people = people,
                   .min_sum_people = people,
                   .max_terms_per_person = HUGE_VAL};
  std::vector<std::vector<double>> numbers(columns.size());
  Request request;
  for (std::size_t place = 0; const PlainColumn& column : columns) {
    const ProfiledColumn& wanted = asked[place];
    std::vector<double>& values = numbers[place++];
    alone.columns.push_back(column.name);
    if (wanted.categorical) {  // It has levels, or else labels_of refuses.
      table.columns.push_back({column.name, labels_of(wanted, column, used)});
      request.centre.resize(request.centre.size() + wanted.levels.size() - 1);
      continue;
    }
    std::ranges::transform(used, std::back_inserter(values),
                           [&column](std::size_t row) { return column.values[row]; });
    table.columns.push_back({column.name, Numbers{values.data()}});
    request.centre.push_back(wanted.origin.value_or(0));
  }

  GuardedSite site(alone, 1);
  const Description found =
      site.read(table, {.formula = "`(zero)` ~ .", .row_weights = "(weight)"}).description;
  Schema schema{found.dot_columns, {}};
  for (std::size_t place = 0; place < columns.size(); ++place) {
    if (const Labels* labels = std::get_if<Labels>(&table.columns[3 + place].cells)) {
      schema.factors.push_back({found.variables.at(1 + place).name, labels->levels});
    }
  }
  site.build(schema, {}, {});
  request.dimensions.predictors = request.centre.size();
  request.centre.push_back(0);
  request.queries = {
      {.kind = QueryKind::kGram, .indices = std::vector<double>(request.dimensions.width())}};
  request.queries[0].indices[0] = 1;
  GuardedReply reply = site.reply(encode(request));
  reply.for_operator.clear();  // Its lines are those of this table, and not of the site's file.
  return reply;
}

Adjustment adjustment_of(std::span<const ProfileSums> columns, std::span<const double> products,
                         const Misclassification& errors) {
  const Index k = std::ssize(columns[0].mass);
  Matrix means(k, 0);
  Index lines = 0;
  for (const ProfileSums& column : columns) {
    const Matrix sums = column.origin
                            ? matrix_from(column.first.data(), to_size(k), 1)
                            : Matrix(column.cells().rightCols(std::ssize(column.levels) - 1));
    means.conservativeResize(k, means.cols() + sums.cols());
    means.rightCols(sums.cols()) =
        errors.means(sums, matrix_from(column.mass.data(), to_size(k), 1));
    lines = lines > 0 ? lines : sums.cols();
  }
  const Index width = means.cols();
  const Index covariates = width - lines;
  const Matrix all = symmetric_from(products.data(), to_size(width + 2));
  const double total = all(0, 0);
  const Vector overall = all.col(0).segment(1, width) / total;
  const Matrix gaps = means.rowwise() - overall.transpose();
  const Vector sizes =
      errors.undoing().transpose() * matrix_from(columns[0].mass.data(), to_size(k), 1);
  const Matrix within = all.block(1, 1, width, width) - total * overall * overall.transpose() -
                        overlap_of(gaps, sizes);

  const Matrix of_covariates = within.bottomRightCorner(covariates, covariates);
  Matrix inverse = Matrix::Identity(covariates, covariates);
  if (!solve_definite(of_covariates, inverse) ||
      !(inverse.diagonal().cwiseProduct(all.diagonal().segment(1 + lines, covariates)).maxCoeff() <
        1e8)) {
    throw InputError(
        "within the classes, a column to adjust for is constant, or a combination of the others");
  }
  const Matrix slopes = inverse * Matrix(within.bottomLeftCorner(covariates, lines));
  const Matrix explained = Matrix(within.topRightCorner(lines, covariates)) * slopes / total;
  const Matrix left = within.topLeftCorner(lines, lines) / total - explained;
  const Matrix apart = gaps.rightCols(covariates);
  // With H = G W⁻¹ Gᵀ for the covariates' gaps G, and B = D⁻¹ − I, the error of γ adds the residual
  // variance times H + H diag(sizes) B H + B H + (B H)ᵀ. Were the classes known, B would be 0.
  const Matrix known = Matrix(apart * inverse) * Matrix(apart.transpose());
  const Matrix doubt = Matrix(errors.undoing() - Matrix::Identity(k, k)) * known;
  const Matrix half = Matrix(known * Matrix(sizes.asDiagonal() * doubt)) / 2 + doubt;
  const Matrix of_classes = known + half + half.transpose();
  return {apart * slopes, explained.diagonal(),
          Matrix::NullaryExpr(k * lines, k * lines, [&](Index a, Index b) {
            return left(a / k, b / k) * of_classes(a % k, b % k);
          })};
}

}  // namespace wmlr
