#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "base/kernels/cholesky.hpp"
#include "base/kernels/line_count.hpp"
#include "base/random.hpp"
#include "engine/passes/pass.hpp"
#include "engine/sites/site.hpp"
#include "estimate/optimize/algebra.hpp"
#include "passes/reference.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

struct Layout {
  std::size_t rows;
  Dimensions dimensions;
  std::size_t k;
  bool weighted = false;
  std::size_t largest_group = 0;
  bool sparse = false;  // All but every ninth predictor is then nearly always 0.
};

// The same random rows as a site and as the reference's units.
struct RandomRows {
  Layout layout;
  Random random{7};
  Request request;
  std::vector<reference::Unit> units;
  Site site;

  explicit RandomRows(const Layout& sizes) : layout(sizes), site(draw()) {}

  Design draw() {
    const Dimensions& dimensions = request.dimensions = layout.dimensions;
    request.centre = normals(dimensions.columns(), 3);
    Design design(layout.rows, dimensions.columns());
    const bool grouped = layout.largest_group > 0;
    for (std::size_t row = 0, left = 0; row < layout.rows; ++row, --left) {
      if (left == 0) {
        left = grouped ? 1 + random.below(layout.largest_group) : 1;
        units.emplace_back();
        design.group_starts.resize(grouped ? units.size() : 0, row);
      }
      reference::Unit& unit = units.back();
      std::vector<double> a = normals(dimensions.width(), 1);
      a[0] = 1;
      for (std::size_t c = dimensions.term_width(); c + 1 < a.size() && !unit.rows.empty(); ++c) {
        a[c] = unit.rows[0][c];
      }
      for (std::size_t column = 0; column < dimensions.columns(); ++column) {
        if (layout.sparse && column < dimensions.predictors && column % 9 != 2 &&
            random.below(30) > 0) {
          a[column + 1] = -request.centre[column];
        }
        design.set(row, column, a[column + 1] + request.centre[column]);
      }
      const double weight = layout.weighted ? 0.5 + random.uniform() : 1;
      design.weights.resize(layout.weighted ? row + 1 : 0, weight);
      unit.rows.push_back(a);
      unit.row_weights.push_back(grouped ? weight : 1);
      if (unit.rows.size() == 1) {
        unit.weight = grouped && layout.weighted ? 0.5 + random.uniform() : weight;
        design.group_weights.resize(grouped && layout.weighted ? units.size() : 0, unit.weight);
      }
    }
    design.group_starts.resize(grouped ? units.size() + 1 : 0, layout.rows);
    return design;
  }

  std::vector<double> normals(std::size_t count, double scale) {
    std::vector<double> values(count);
    for (double& value : values) {
      value = scale * random.normal();
    }
    return values;
  }

  Query query(QueryKind kind) {
    Query query;
    query.kind = kind;
    query.k = layout.k;
    const std::size_t width = layout.dimensions.width();
    const double scale = 1 / std::sqrt(static_cast<double>(width));
    if (kind < QueryKind::kGradient) {
      query.indices = normals(kind == QueryKind::kGram ? width : 0, scale);
      return query;
    }
    const std::size_t lines = query.players() * query.k;
    query.indices = normals(lines * width, scale);
    query.log_priors = normals(lines * layout.dimensions.class_width(), 0.5);
    query.parameters = normals(lines, 0.3);
    for (std::size_t line = 0; line < lines; ++line) {
      query.indices[(line + 1) * width - 1] =
          line < query.k ? std::exp(-query.parameters[line]) : 0;
    }
    return query;
  }

  std::vector<double> ask(const Query& asked, std::size_t threads = 1) {
    request.queries = {asked};
    std::vector<double> sums(request.reply_size());
    Workers workers(threads);
    site.add_reply(decode_request(encode(request)), workers, sums);
    return sums;
  }
};

void expect_sums_near(const std::vector<double>& actual, const std::vector<double>& expected,
                      std::size_t rows) {
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_NEAR(actual[i], expected[i], 1e-8 * (static_cast<double>(rows) + std::abs(expected[i])))
        << "sum " << i;
  }
}

class EveryTarget : public ::testing::TestWithParam<Layout> {
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }
};

TEST_P(EveryTarget, MatchesTheScalarReference) {
  const std::int64_t supported = hwy::SupportedTargets();
  RandomRows data(GetParam());
  for (const QueryKind kind :
       {QueryKind::kTotals, QueryKind::kGram, QueryKind::kGradient, QueryKind::kCritic,
        QueryKind::kStatistics, QueryKind::kInformation, QueryKind::kSandwich}) {
    if (kind == QueryKind::kCritic && GetParam().largest_group > 0) {
      continue;  // Its noise comes from a hash; the solvers' tests check it against a closed form.
    }
    const Query query = data.query(kind);
    const std::vector<double> expected = reference::reply(query, GetParam().dimensions, data.units);
    for (std::int64_t left = supported; left != 0; left &= left - 1) {
      hwy::SetSupportedTargetsForTest(left);
      SCOPED_TRACE(std::string(hwy::TargetName(left & -left)) + ", kind " +
                   std::to_string(static_cast<int>(kind)));
      expect_sums_near(data.ask(query), expected, GetParam().rows);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    AwkwardSizes, EveryTarget,
    ::testing::Values(Layout{1, {0, 0}, 1}, Layout{7, {1, 0}, 2}, Layout{63, {2, 1}, 3},
                      Layout{64, {3, 0}, 5, true}, Layout{65, {4, 2}, 4, true},
                      Layout{513, {5, 0}, 2}, Layout{130, {37, 0}, 2}, Layout{300, {161, 0}, 1},
                      Layout{2049, {2, 1}, 2, true}, Layout{4500, {3, 2}, 3, true, 9},
                      Layout{700, {2, 0}, 2, false, 1}, Layout{9000, {1, 0}, 2, false, 5000},
                      Layout{2500, {45, 0}, 1, false, 0, true},
                      Layout{260, {48, 1}, 3, true, 0, true},
                      Layout{600, {46, 1}, 2, true, 40, true}));

// With random effects too, which the reference lacks, and with groups longer than a panel.
TEST(Passes, SparseColumnsGiveTheSumsOfDenseOnes) {
  for (const std::size_t largest_group : {9, 5000}) {
    RandomRows data({6000, {45, 0}, 2, true, largest_group, true});
    for (const QueryKind kind :
         {QueryKind::kStatistics, QueryKind::kInformation, QueryKind::kSandwich}) {
      Query query = data.query(kind);
      query.effects = 1;
      query.settings = {1};
      query.parameters = {query.parameters[0], 0.7, query.parameters[1], 0.4};
      const std::vector<double> sums = data.ask(query);
      std::vector<double> expected(sums.size());
      std::size_t sparse_rows = 0;
      for (std::size_t index = 0; index < data.site.rows().blocks(); ++index) {
        Block block = data.site.rows().block(index, data.request);
        sparse_rows +=
            std::exchange(block.sparse, nullptr) != nullptr ? block.end - block.begin : 0;
        Workspace workspace;
        pass_of(query).add_sums(query, block, workspace, expected.data());
      }
      EXPECT_GT(sparse_rows, 5000);
      expect_sums_near(sums, expected, 6000);
    }
  }
}

TEST(Kernels, CountEachKindOfLineBreakAtAnyPlace) {
  const std::int64_t supported = hwy::SupportedTargets();
  for (std::int64_t left = supported; left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left);
    for (std::size_t place = 0; place < 140; ++place) {
      const std::string breaks = std::string(place, 'a') + "\r\n\n\r\r\nb\r";
      for (const std::string& text : {breaks, breaks + std::string(70, 'a')}) {
        EXPECT_EQ(count_lines(text).breaks, 5);
        EXPECT_FALSE(count_lines(text).has_quotes);
        EXPECT_TRUE(count_lines(std::string(text).insert(place, "\"")).has_quotes);
      }
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST(Kernels, CholeskyRecoversAKnownFactor) {
  const std::int64_t supported = hwy::SupportedTargets();
  Random random(2);
  for (const std::size_t size : {1, 2, 7, 12, 131}) {
    std::vector<double> factor(size * size);
    std::vector<double> matrix(size * size);
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        factor[i * size + j] = i == j ? 1 + random.uniform() : 0.1 * random.normal();
        matrix[i * size + j] = matrix[j * size + i] = std::inner_product(
            &factor[j * size], &factor[j * size + j] + 1, &factor[i * size], 0.0);
      }
    }
    for (std::int64_t left = supported; left != 0; left &= left - 1) {
      hwy::SetSupportedTargetsForTest(left);
      Workspace workspace;
      const std::optional<Sheet> rows = cholesky_rows(matrix.data(), size, workspace, true);
      ASSERT_TRUE(rows);
      for (std::size_t entry = 0; entry < factor.size(); ++entry) {
        const std::size_t i = entry / size;
        const std::size_t j = entry % size;
        ASSERT_NEAR((*rows)[i][j], factor[entry], 1e-12);
        const double* inverse = (*rows)[rows->lines - size + i];
        ASSERT_NEAR(std::inner_product(inverse, inverse + size, &factor[j * size], 0.0),
                    i == j ? 1 : 0, 1e-10);
      }
      for (const double last :
           {matrix.back() - 1.01 * factor.back() * factor.back(), std::nan("")}) {
        std::vector<double> indefinite = matrix;
        indefinite.back() = last;
        EXPECT_FALSE(cholesky_rows(indefinite.data(), size, workspace));
      }
    }
    hwy::SetSupportedTargetsForTest(0);
    for (const Index columns : {1, 3}) {
      const Matrix square = matrix_from(matrix.data(), size, size);
      const Matrix solution =
          matrix_from(factor.data(), size, size).replicate(1, 3).rightCols(columns);
      Matrix right = square.lazyProduct(solution);
      ASSERT_TRUE(solve_definite(square, right));
      EXPECT_LT((right - solution).cwiseAbs().maxCoeff(), 1e-11);
    }
  }
}

// Three nodes are exact for one class, whose critic is a polynomial. Where classes overlap as
// much as these do, the pull is off by up to a sixth. It sets a step's length, and no fixed point.
TEST(Passes, TheCriticsQuadratureIsNearTheIntegral) {
  for (const std::size_t k : {1, 2, 4}) {
    RandomRows data({200, {3, 0}, k});
    const Query query = data.query(QueryKind::kCritic);
    const MixtureLayout layout(query, data.layout.dimensions);
    const std::vector<double> sums = data.ask(query);
    const std::vector<double> exact =
        reference::reply(query, data.layout.dimensions, data.units, reference::fine_grid());
    double error = 0;
    double size = 0;
    for (std::size_t i = layout.pull; i < layout.class_moments; ++i) {
      error = std::hypot(error, sums[i] - exact[i]);
      size = std::hypot(size, exact[i]);
    }
    EXPECT_LT(error / size, k == 1 ? 1e-8 : 0.2) << k;
  }
}

TEST(Passes, MirroredPairEqualsItsTwoClasses) {
  RandomRows data({700, {5, 0}, 2});
  Query whole = data.query(QueryKind::kCritic);
  const std::size_t width = data.layout.dimensions.width();
  for (const std::size_t first : {0, 2}) {
    whole.parameters[first + 1] = whole.parameters[first];
    whole.log_priors[first + 1] = whole.log_priors[first];
  }
  whole.indices[width - 1] *= 0.3;  // The solver rescales y, so its weight is not 1/σ.
  for (std::size_t c = 0; c < width; ++c) {
    whole.indices[width + c] = c + 1 < width ? -whole.indices[c] : whole.indices[c];
    whole.indices[3 * width + c] = -whole.indices[2 * width + c];
  }
  whole.indices[width] += 2 * data.request.centre.back() * whole.indices[width - 1];
  Query half = whole;
  half.mirrored = true;
  half.indices.erase(half.indices.begin() + 3 * static_cast<int>(width), half.indices.end());
  half.indices.erase(half.indices.begin() + static_cast<int>(width),
                     half.indices.begin() + 2 * static_cast<int>(width));

  const std::vector<double> both = data.ask(whole);
  const MixtureLayout layout(whole, data.layout.dimensions);
  const std::size_t terms = data.layout.dimensions.term_width();
  std::vector<double> expected(both.data(), &both[layout.moments]);
  for (const std::size_t start : {layout.moments, layout.pull}) {
    for (std::size_t c = 0; c < terms; ++c) {
      expected.push_back(both[start + c] - both[start + terms + c]);
    }
  }
  expected.insert(expected.end(), &both[layout.own_pull], both.data() + both.size());
  expect_sums_near(data.ask(half), expected, 700);
}

TEST(Passes, ThreadsChangeNoBit) {
  RandomRows data({20'000, {6, 1}, 3, true});
  for (const QueryKind kind :
       {QueryKind::kCritic, QueryKind::kStatistics, QueryKind::kInformation}) {
    const Query query = data.query(kind);
    EXPECT_EQ(data.ask(query, 1), data.ask(query, 3));
  }
}

TEST(Passes, ASubsampleHasItsShareOfWholeGroups) {
  RandomRows data({20'000, {1, 0}, 1, false, 3});
  Query totals;
  totals.fraction = 0.125;
  const std::vector<double> sums = data.ask(totals);
  EXPECT_NEAR(sums.back(), static_cast<double>(data.units.size()) / 8, 130);
  EXPECT_NEAR(sums.front() / sums.back(), 2, 0.1);
}

TEST(Request, DamageIsRefusedOrHarmless) {
  RandomRows data({10, {2, 1}, 2});
  data.request.queries = {data.query(QueryKind::kCritic), data.query(QueryKind::kGram)};
  const std::vector<double> sound = encode(data.request);
  Workers workers(1);
  std::size_t refused = 0;
  for (std::size_t place = 0; place < sound.size(); ++place) {
    for (const double value : {-1.0, 0.0, 0.5, 1.0, 3.0, 6.0, 51.0, 1e9, 1e300}) {
      std::vector<double> damaged = sound;
      damaged[place] = value;
      try {
        const Request request = decode_request(damaged);
        std::vector<double> sums(request.reply_size());
        data.site.add_reply(request, workers, sums);
      } catch (const InputError&) {
        ++refused;
      }
    }
    std::vector<double> damaged = sound;
    damaged[place] = std::numeric_limits<double>::quiet_NaN();
    EXPECT_THROW(decode_request(damaged), InputError);
  }
  EXPECT_GT(refused, 100U);
  EXPECT_THROW(decode_request(std::span(sound).first(sound.size() - 1)), InputError);
}

}  // namespace
}  // namespace wmlr
