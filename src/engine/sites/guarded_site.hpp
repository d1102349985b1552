// A site whose coordinator is in another organisation, so nothing that it is asked is trusted.
//
// Under masks each step that is judged on the totals takes two exchanges. First the site gives its
// margins, and then it is told the signs of their totals: see limits.hpp. Without masks there are
// no margins and no signs.
#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/cell_error.hpp"
#include "data/table/site_table.hpp"
#include "engine/sites/census.hpp"
#include "engine/sites/site.hpp"
#include "engine/sites/site_policy.hpp"

namespace wmlr {

struct Introduction {
  Description description;  // Under masks it lacks the levels that few of this site's people have.
  std::string fingerprint;
  std::vector<std::string> columns;                  // Those that were read.
  UsualValues usual_values;                          // For the other sites of a roster.
  std::vector<std::vector<std::string>> own_levels;  // Of each variable. They must not leave.
};

struct GuardedReply {
  std::vector<double> sums;                    // NaN in each query that is withheld.
  std::vector<std::string> withheld = {};      // Why each of those is.
  std::vector<std::string> for_operator = {};  // The rows that were first found to be the cause.
  double fewest_people = std::numeric_limits<double>::infinity();  // Here, behind any other sum.
};

// The readers' messages are written for the owner of the rows, and may tell of any of them.
auto touching_rows(const auto& step) {
  try {
    return step();
  } catch (const PolicyRefusal&) {
    throw;
  } catch (const Error& error) {
    throw CellError("its data does not suit the fit; its operator sees why: ", error.what(), "");
  }
}

// The steps come in order. Each throws InputError if the policy refuses it or it is malformed. Any
// fault of the data is a CellError, whose without_values() is the same whatever the fault.
class GuardedSite {
 public:
  GuardedSite(SitePolicy policy, std::size_t threads);

  // Forgets any earlier rows.
  Introduction read(const Source& source, const Specification& specification);

  // The design is mapped, so it needs no memory between rounds: from a converted source, or else
  // from `scratch`, which is unlinked at once so that no copy of the rows outlives the process.
  void build(const Schema& schema, std::span<const UsualValues> of_other_sites,
             const std::string& scratch);

  // The cells of the terms, judged on the totals.
  struct CellVerdict {
    Schema schema;  // If there is no objection, it lacks the levels that nobody has.
    Objections objections = {};
    std::vector<std::string> for_operator = {};
  };
  std::vector<double> cell_margins() const;
  CellVerdict judge_cells(std::span<const double> signs) const;

  std::vector<double> margins(std::span<const double> encoded_request);
  GuardedReply reply(std::span<const double> encoded_request, std::span<const double> signs = {});

 private:
  struct Examined {
    Disclosure disclosure;
    std::vector<Support> supports;
    const Portion* rows = nullptr;
  };

  void count_own_people(const SiteTable& table, Introduction& introduction);
  const People& people() const;
  Request examine(std::span<const double> encoded_request);
  bool is_pooled(const Support& support) const;
  void add_margins(std::span<const Support> supports, std::vector<double>& margins) const;
  std::vector<Judgement> judge(std::span<const Support> supports, Limit own,
                               std::span<const double>& signs) const;
  bool singles_out_a_person(const Request& request, std::size_t query, std::span<const double> sums,
                            GuardedReply& reply);
  void tell_operator(std::size_t row, const std::string& reason, GuardedReply& reply);
  void explain(const Support& support, Judgement judgement, GuardedReply& reply);

  SitePolicy policy_;
  Workers workers_;
  Specification specification_;
  bool converted_ = false;
  std::uint64_t secret_ = 0;  // A hash of the table, which seeds the noise.
  std::optional<SiteTable> table_;
  std::optional<UsualValues> usual_values_;
  Schema schema_;
  Census census_;
  RowPlaces places_;
  std::optional<Site> site_;
  std::optional<People> people_;  // Of all the rows.

  // The last request, so that its two exchanges share the work.
  std::vector<double> examined_request_;
  std::vector<Examined> examined_;

  std::set<std::size_t> rows_shown_;  // To the operator.
};

}  // namespace wmlr
