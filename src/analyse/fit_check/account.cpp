#include "analyse/fit_check/account.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "analyse/fit_check/findings.hpp"
#include "analyse/questions/finding.hpp"

namespace wmlr {
namespace {

bool leads_with(const Check& check, std::initializer_list<std::string_view> kinds) {
  return !check.findings.empty() && std::ranges::count(kinds, check.findings[0].kind) > 0;
}

}  // namespace

std::unique_ptr<ShapeSession> search_for_account(const Model& model, const Check& check,
                                                 bool clear_classes,
                                                 const std::vector<Description>& sites) {
  const Specification& specification = model.specification;
  const std::size_t k = model.criteria.k;
  const bool rejected = check.p_value < kCheckLevel;
  const bool is_its_own_account = check.fitting_data && model.shape;
  const bool classes_have_roles =
      !specification.nested.empty() || !specification.start_classes.empty();
  const bool has_drifted = !check.fitting_data && leads_with(check, {"line", "noise", "weights"});
  if (is_its_own_account || classes_have_roles || has_drifted ||
      !(rejected || (k > 1 && check.fitting_data && !clear_classes))) {
    return nullptr;
  }
  FitOptions options;
  options.k_max = rejected ? std::nullopt : std::optional(k);
  options.covariance = Covariance::kNone;
  options.drop_redundant = true;
  options.constraints = model.constraints;
  options.constraints.sigma.reset();
  options.constraints.symmetric = false;
  // A class formula can mimic an interaction, and the test names either better.
  const shapes::Scope scope{.may_add = {.class_formula = false}, .schema = model.schema};
  return std::make_unique<ShapeSession>(specification, options, sites, Sites::kOwn, scope);
}

void add_account(const Model& model, const Model& account, bool few_outliers, Check& check) {
  const std::size_t k = model.criteria.k;
  const std::size_t found = account.criteria.k;
  const bool shape_is_named = leads_with(
      check, {"bend", "noise-follows-term", "heavy-tails", "skew", "dispersion", "dependence"});
  if (!account.shape || (found == k && (account.shape->added.empty() || shape_is_named))) {
    return;
  }
  const std::vector<ShapeRow>& rows = account.shape->rows;
  Finding finding{kFewerClassesKind, 0, "", check.p_value, "Fewer classes fit better.", ""};
  if (found >= k) {
    const auto own = std::ranges::find(rows, k, &ShapeRow::k);
    const double gain =
        own == rows.end() || !own->plain_score
            ? 0
            : *own->plain_score - std::ranges::find(rows, found, &ShapeRow::k)->score;
    if (gain <= check.statistic || (found > k && few_outliers)) {
      return;
    }
    finding.kind = found > k ? "missing-class" : "shape";
    finding.text = fmt::format("{} the score by {:.0f}.",
                               found > k ? "More classes lower" : "A shared shape lowers", gain);
  }
  finding.text += ' ' + report::finding_of(account);
  finding.text += check.findings.empty() ? "" : " The other findings may be symptoms of that.";
  std::string options;
  for (const NamedOption& option : report::direct_options(account)) {
    options += (options.empty() ? "" : " and ") + as_mark(option);
  }
  finding.remedy = fmt::format("Fit with {}, or leave out [[-k]].", options);
  check.findings.insert(check.findings.begin(), finding);
}

}  // namespace wmlr
