// A model of several responses is a list of models of one, which share their classes.
//
// Each response keeps a Specification, a Plan and a Layout of its own. The plan of the whole is
// that of the first response, with the variables and columns of the others added, so that a table
// is read, described and agreed on once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "model/dimensions.hpp"
#include "model/formula/layout.hpp"
#include "model/formula/plan.hpp"
#include "wmlr/data.hpp"

namespace wmlr {

// A specification for each response alone, with the options that describe the classes and the rows
// copied from the first.
std::vector<Specification> responses_of(const Specification& specification);

// The same model, with each formula's random term as options, and those copies made.
Specification with_common_options(const Specification& specification);

// Of a model in that form: one response alone, and the model with another in its place.
inline std::size_t response_count(const Specification& whole) {
  return 1 + whole.other_responses.size();
}
Specification response_in(const Specification& whole, std::size_t index);
Specification with_response(Specification whole, std::size_t index, Specification response);

// The variables that are the bends of any response.
std::vector<std::size_t> bends_in(const Plan& plan);

Plan plan_of_several(const Specification& specification,
                     const std::vector<std::string>& dot_columns);

// What one response uses of the schema of them all.
Schema schema_for(const Specification& response, const Schema& schema);

// A fit has a part for the classes, which holds their covariates and a response of 0, and then a
// part for each response, without those covariates.
std::vector<Terms> terms_of_parts(const Layout& layout);

// The parts lie side by side in one design.
std::vector<PartColumns> columns_of_parts(const Layout& layout);

// One response's part with the class covariates, as a model of that response alone has them.
PartColumns columns_of_response(const Layout& layout, std::size_t index);

// Of that whole design, whose columns only the parts give roles to.
Dimensions joint_dimensions(const Layout& layout);

// A column of the design that a site holds, for one response or for several.
struct HeldColumn {
  enum class Role : std::uint8_t { kUnused, kTerm, kExtra, kWorking, kPresence };

  DesignColumn column = {};  // Its variables are those of the whole plan.
  Role role = Role::kUnused;
  std::size_t part = 0;
};
std::vector<HeldColumn> held_columns(const Layout& layout);

// Their formulas in one line, for a title.
std::string formulas_of(const Specification& specification);

}  // namespace wmlr
