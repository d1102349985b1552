// A site whose coordinator is in another organisation, so nothing that it is asked is trusted.
//
// Under masks each step that is judged on the totals takes two exchanges. First the site gives its
// margins, and then it is told the signs of their totals: see limits.hpp. Without masks there are
// no margins and no signs.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "engine/sites/admission.hpp"
#include "engine/sites/leverage.hpp"
#include "engine/sites/release.hpp"
#include "engine/sites/site.hpp"

namespace wmlr {

struct GuardedReply {
  std::vector<double> sums;                    // NaN where withheld.
  std::vector<std::string> withheld = {};      // Why, for each query that is wholly so.
  std::vector<std::string> for_operator = {};  // The rows that were first found to be the cause.
  double fewest_people = std::numeric_limits<double>::infinity();  // Here, behind any other sum.
};

// The steps come in order. Each throws InputError if the policy refuses it or it is malformed. Any
// fault of the data is a CellError, whose without_values() is the same whatever the fault.
class GuardedSite {
 public:
  GuardedSite(SitePolicy policy, std::size_t threads);

  // Forgets any earlier rows.
  Introduction read(const Source& source, const Specification& specification);

  // Once read, and until it is built: a site of the same rows for a shape of the model, which is
  // then built and judged as any other. Refuses whatever else differs from the model as written.
  std::unique_ptr<GuardedSite> for_shape(const Specification& shape);

  // Whether the rows have values for all these terms, as they have no logarithm of 0.
  bool suits(const Schema& schema);

  // The design is mapped, so it needs no memory between rounds: from a converted source, or else
  // from `scratch`, which is unlinked at once so that no copy of the rows outlives the process.
  // Without that path it stays in memory.
  void build(const Schema& schema, std::span<const UsualValues> of_other_sites,
             const std::string& scratch);

  // The cells of the terms and the counts of missing cells, judged on the totals.
  struct CellVerdict {
    Schema schema;  // If there is no objection, it lacks the levels that nobody has.
    std::vector<double> missing_counts;
    Objections objections = {};
  };
  std::vector<double> cell_margins() const;
  CellVerdict judge_cells(std::span<const double> signs) const;

  // Under masks, leverage is judged on the totals before any sum: see leverage.hpp.
  Leverage& leverage();
  const Pool& pool() const;
  GuardedReply judge_leverage(std::span<const double> outline, std::span<const double> signs);

  std::vector<double> margins(std::span<const double> encoded_request);
  GuardedReply reply(std::span<const double> encoded_request, std::span<const double> signs = {});

  // For sums that the caller forms from the terms, and judges itself. They point into the
  // disclosure and this site. The request gives only the columns' centres.
  std::vector<Support> supports_of(const Disclosure& disclosure, const Request& request);

 private:
  struct Examined {
    Disclosure disclosure;
    std::vector<Support> supports;
    const Portion* rows = nullptr;
  };

  SiteTable& unbuilt_table();
  const People& people() const;
  Request examine(std::span<const double> encoded_request);
  void explain(const Support& support, Judgement judgement, GuardedReply& reply);
  void explain(const Exposure& exposure, GuardedReply& reply);
  void tell_operator(std::span<const std::size_t> rows, const std::string& reason,
                     GuardedReply& reply);

  SitePolicy policy_;
  Workers workers_;
  Specification specification_;
  bool converted_ = false;
  std::uint64_t secret_ = 0;  // A hash of the table, which seeds the noise.
  std::optional<SiteTable> table_;
  UsualValues usual_values_;
  MissingCounts missing_;
  Schema schema_;
  Census census_;
  RowPlaces places_;
  std::optional<Site> site_;
  std::optional<People> people_;      // Of all the rows.
  std::optional<Leverage> leverage_;  // Once it is needed.

  // The last request, so that its two exchanges share the work.
  std::vector<double> examined_request_;
  std::vector<Examined> examined_;

  std::shared_ptr<std::set<std::size_t>> rows_shown_;  // To the operator, for any shape.
};

}  // namespace wmlr
