#include "engine/passes/learning.hpp"

#include <algorithm>
#include <utility>

#include "base/kernels/linear.hpp"
#include "base/limits.hpp"
#include "model/formula/expansion.hpp"

namespace wmlr {
namespace {

// Calls use(x, weight) for each row.
template <typename Use>
void for_each_argument(const Query& query, const Block& block, Workspace& workspace,
                       const Use& use) {
  Chunk chunk(block, Chunk::Length::kShort, workspace);
  const Sheet values = workspace.sheet(1, chunk.capacity());
  // The index is mostly one column of many, so those before and after it are not read.
  std::span<const double> slopes = std::span(query.indices).subspan(1);
  std::size_t first = 0;
  for (; slopes.size() > 1 && slopes.front() == 0; ++first) {
    slopes = slopes.subspan(1);
  }
  while (slopes.size() > 1 && slopes.back() == 0) {
    slopes = slopes.first(slopes.size() - 1);
  }
  std::vector<double> form{query.indices[0]};
  form.insert(form.end(), slopes.begin(), slopes.end());
  while (chunk.advance()) {
    project(chunk.rows().only(first, slopes.size()), form.data(), values);
    for (std::size_t row = 0; row < chunk.rows().count; ++row) {
      if (chunk.weights()[row] > 0) {
        use(values[0][row], chunk.weights()[row]);
      }
    }
  }
}

// rₙ²
double squared_remainder(const Query& query, double x) {
  double remainder = 1;
  double before = 0;
  for (std::size_t j = 0; j < query.settings.size(); ++j) {
    const double q = remainder / query.parameters[j];
    remainder = (x - query.settings[j]) * q - query.parameters[j] * std::exchange(before, q);
  }
  return remainder * remainder;
}

double origin_of(const Query& query) { return query.settings.empty() ? 0 : query.settings[0]; }

double curve_of_bend(const Query& query, double x) {
  const double j = std::clamp<double>(query.parameters[1], 0, kMaxDegree);
  return bend_curve(static_cast<std::size_t>(j), (x - origin_of(query)) / query.parameters[0]);
}

using FunctionOfArgument = double (*)(const Query&, double x);

// What each row adds to Σ f, or to Σ (x − a₀) f.
template <FunctionOfArgument kFunction, int kPower>
void weigh_by_function(const RowFacts& rows, double* weights) {
  const std::size_t count = rows.chunk.rows().count;
  project(rows.chunk.rows(), rows.query.indices.data(), {weights, count, 1});
  for (std::size_t row = 0; row < count; ++row) {
    const double x = weights[row];
    weights[row] = rows.chunk.weights()[row] * kFunction(rows.query, x) *
                   (kPower == 0 ? 1 : x - origin_of(rows.query));
  }
}

template <FunctionOfArgument kFunction>
constexpr Pass two_sums_of(ListSizes (*list_sizes)(const Query&, const Dimensions&)) {
  return {list_sizes, [](const Query&, const Dimensions&) { return std::size_t{2}; },
          [](const Query& query, const Block& block, Workspace& workspace, double* sums) {
            const double origin = origin_of(query);
            for_each_argument(query, block, workspace, [&](double x, double weight) {
              const double mass = weight * kFunction(query, x);
              sums[0] += mass;
              sums[1] += mass * (x - origin);
            });
          },
          [](const Query&, const Dimensions&) {
            return Disclosure{.weightings = {{.weigh = weigh_by_function<kFunction, 0>},
                                             {.weigh = weigh_by_function<kFunction, 1>}}};
          }};
}

}  // namespace

const Pass kPolynomialPass =
    two_sums_of<squared_remainder>([](const Query& query, const Dimensions& dimensions) {
      return ListSizes{dimensions.width(), 0, query.settings.size(), query.settings.size()};
    });

const Pass kBendPass = two_sums_of<curve_of_bend>([](const Query&, const Dimensions& dimensions) {
  return ListSizes{dimensions.width(), 0, 2, 1};
});

const Pass kRanksPass = {
    [](const Query& query, const Dimensions& dimensions) {
      return ListSizes{dimensions.width(), 0, 0, query.settings.size()};
    },
    [](const Query& query, const Dimensions&) { return query.settings.size() + 1; },
    [](const Query& query, const Block& block, Workspace& workspace, double* sums) {
      for_each_argument(query, block, workspace, [&](double x, double weight) {
        sums[std::ranges::lower_bound(query.settings, x) - query.settings.begin()] += weight;
      });
    },
    nullptr};

}  // namespace wmlr
