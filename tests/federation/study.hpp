// Guarded sites in one process, whose margins are added in the clear.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "engine/sites/guarded_site.hpp"

namespace wmlr::guarded {

struct Row {
  double x = 0;
  double g = 0;  // 0 or 1.
  double y = 0;
  double id = 0;
};
using Cohort = std::vector<Row>;

inline Table table_of(const Cohort& rows) {
  constexpr std::ptrdiff_t kStride = sizeof(Row) / sizeof(double);
  return {"site",
          rows.size(),
          {{"x", Numbers{&rows[0].x, kStride}},
           {"g", Numbers{&rows[0].g, kStride}},
           {"y", Numbers{&rows[0].y, kStride}},
           {"id", Numbers{&rows[0].id, kStride}}}};
}

enum class Limits : std::uint8_t { kNone, kAtEachSite, kOnTotals };

inline const Specification kTwoTerms{"y ~ x + g"};

inline Request request_for(const Query& query) {
  return {.dimensions = {.predictors = 2}, .centre = {0, 0, 0}, .queries = {query}};
}

class Study {
 public:
  Study(const std::vector<Cohort>& cohorts, Limits limits,
        const Specification& specification = kTwoTerms, const std::string& person = {}) {
    std::vector<UsualValues> usual;
    for (const Cohort& cohort : cohorts) {
      const std::size_t own = limits == Limits::kAtEachSite ? 5 : 0;
      SitePolicy policy{.columns = {"y", "x", "g", "id"},
                        .person = person,
                        .min_cell_people = own,
                        .min_sum_people = own,
                        .max_terms_per_person = 10};
      if (limits == Limits::kOnTotals) {
        policy.pool.emplace(Limit{5}, cohorts.size(), sites_.size());
      }
      usual.push_back(
          sites_.emplace_back(policy, 1).read(table_of(cohort), specification).usual_values);
    }
    usual.resize(limits == Limits::kOnTotals ? usual.size() : 0);
    for (GuardedSite& site : sites_) {
      site.build({}, usual, testing::TempDir() + "design" + std::to_string(getpid()));
    }
  }

  std::vector<std::string> objections_to_cells() {
    const std::vector<double> signs = total([](GuardedSite& site) { return site.cell_margins(); });
    return sites_[0].judge_cells(signs).objections.causes;
  }

  std::vector<GuardedReply> replies(const Query& query) {
    const std::vector<double> request = encode(request_for(query));
    const std::vector<double> signs =
        total([&](GuardedSite& site) { return site.margins(request); });
    std::vector<GuardedReply> all;
    for (GuardedSite& site : sites_) {
      all.push_back(site.reply(request, signs));
    }
    return all;
  }

  std::vector<double> sums(const Query& query) {
    std::vector<double> total;
    for (const GuardedReply& reply : replies(query)) {
      add(reply.sums, total);
    }
    return total;
  }

 private:
  static void add(const std::vector<double>& numbers, std::vector<double>& total) {
    total.resize(numbers.size());
    std::ranges::transform(total, numbers, total.begin(), std::plus());
  }

  std::vector<double> total(const std::function<std::vector<double>(GuardedSite&)>& numbers_of) {
    std::vector<double> all;
    for (GuardedSite& site : sites_) {
      add(numbers_of(site), all);
    }
    return all;
  }

  std::deque<GuardedSite> sites_;
};

// Half of the people lie around y = x + 5 and half around y = x − 5, with noise 1.
inline Cohort two_clear_classes(std::size_t people, std::uint64_t seed) {
  Random random(seed, 0);
  Cohort cohort;
  for (std::size_t person = 0; person < people; ++person) {
    const double x = random.normal();
    cohort.push_back({x, person % 4 < 2 ? 0.0 : 1.0,
                      x + (person % 2 == 0 ? 5 : -5) + random.normal(),
                      static_cast<double>(person)});
  }
  return cohort;
}

// Parallel lines y = x + level, with noise 1 and equal weights.
inline Query mixture(QueryKind kind, const std::vector<double>& levels) {
  Query query{.kind = kind, .k = levels.size()};
  for (const double level : levels) {
    query.indices.insert(query.indices.end(), {-level, -1, 0, 1});
  }
  query.log_priors.resize(query.k);
  query.parameters.resize(query.k);
  return query;
}

}  // namespace wmlr::guarded
