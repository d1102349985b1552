// Turns off each rule of the search in turn, and reports how its success and its work change.
// Every figure is a count from seeded problems, so none depends on the machine's speed.
// usage, from the repository's root: bench_search [small|large|ranges]... [DATA SETS]
#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/searching.hpp"
#include "measure.hpp"
#include "search_problems.hpp"

namespace wmlr::bench {
namespace {

// A search succeeds if its score is this near the best that any variant found on that problem.
constexpr double kSameScore = 0.05;

struct Rule {
  std::string name;
  bool SearchRules::*used;
};

struct Suite {
  std::string name;
  std::vector<ProblemKind> kinds;
  std::uint64_t data_sets;
  std::vector<Rule> rules;
};

// One variant of the search over a suite, beside the reference on the same problems.
struct Tally {
  std::string name;
  SearchRules rules;
  std::size_t solved = 0;
  std::size_t lost = 0;
  std::size_t gained = 0;
  double log_rounds = 0;
  double log_passes = 0;
};

// Wide waves make up for the loss of almost any other rule, and take most of the time. So the
// reference, which comes first, does without them, as a search on dear rounds must.
std::vector<Tally> variants_of(const Suite& suite) {
  const SearchRules reference{.wide_waves = false};
  std::vector<Tally> variants = {{"The reference", reference}};
  for (const Rule& rule : suite.rules) {
    const bool used = reference.*rule.used;
    variants.push_back({(used ? "Without " : "With ") + rule.name, reference});
    variants.back().rules.*rule.used = !used;
  }
  return variants;
}

void add_problem(trial::Rounds& problem, std::vector<Tally>& variants) {
  std::vector<trial::Searched> runs;
  for (const Tally& variant : variants) {
    runs.push_back(trial::run_search(problem, variant.rules));
  }
  const double enough = std::ranges::min(runs, {}, &trial::Searched::score).score + kSameScore;
  const bool expected = runs[0].score < enough;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    Tally& tally = variants[index];
    const bool solved = runs[index].score < enough;
    tally.solved += solved ? 1 : 0;
    tally.lost += expected && !solved ? 1 : 0;
    tally.gained += solved && !expected ? 1 : 0;
    tally.log_rounds += std::log(static_cast<double>(runs[index].rounds));
    tally.log_passes += std::log(runs[index].passes);
  }
}

void run(const Suite& suite, std::uint64_t data_sets) {
  std::vector<Tally> variants = variants_of(suite);
  for (const ProblemKind& kind : suite.kinds) {
    for (std::uint64_t seed = 1; seed <= data_sets; ++seed) {
      add_problem(*kind.make(seed), variants);
    }
  }
  const auto problems = static_cast<double>(suite.kinds.size() * data_sets);
  print_head(fmt::format("The search's rules: {}, {} problems", suite.name, problems),
             {"Search", "Solved", "Lost", "Gained", "Rounds", "Passes"});
  for (const Tally& tally : variants) {
    print_row({tally.name, std::to_string(tally.solved), std::to_string(tally.lost),
               std::to_string(tally.gained),
               fmt::format("{:.0f}", std::exp(tally.log_rounds / problems)),
               fmt::format("{:.0f}", std::exp(tally.log_passes / problems))});
  }
}

std::vector<Suite> suites() {
  using R = SearchRules;
  return {{"small",
           small_problems(),
           20,
           {{"wide waves", &R::wide_waves},
            {"spectral starts", &R::spectral_starts},
            {"parallel starts", &R::parallel_starts},
            {"narrow starts", &R::narrow_starts},
            {"close starts", &R::close_starts},
            {"moves", &R::moves},
            {"cores", &R::cores},
            {"offshoots", &R::offshoots},
            {"flat moves", &R::flat_moves},
            {"early moves", &R::early_moves},
            {"restarts", &R::restarts},
            {"halving", &R::halving},
            {"pacing", &R::pacing},
            {"close rivals", &R::close_rivals},
            {"merging", &R::merging}}},
          {"large",
           large_problems(),
           5,
           {{"subsamples", &R::subsamples},
            {"a brief budget", &R::brief_on_large_data},
            {"runners-up", &R::runners_up},
            {"inherited starts", &R::inherited_starts},
            {"the check of a sample", &R::sample_check}}},
          {"ranges",
           range_problems(),
           5,
           {{"competition", &R::competition},
            {"growth", &R::growth},
            {"turns", &R::turns},
            {"less for a second surplus k", &R::second_surplus}}}};
}

}  // namespace
}  // namespace wmlr::bench

int main(int count, char** words) {
  std::vector<std::string> wanted(words + 1, words + count);
  std::optional<std::uint64_t> data_sets;
  if (!wanted.empty() && std::isdigit(wanted.back()[0]) != 0) {
    data_sets = std::stoul(wanted.back());
    wanted.pop_back();
  }
  for (const wmlr::bench::Suite& suite : wmlr::bench::suites()) {
    if (wanted.empty() || std::ranges::count(wanted, suite.name) > 0) {
      wmlr::bench::run(suite, data_sets.value_or(suite.data_sets));
    }
  }
}
