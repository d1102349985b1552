// The terms of a private fit. They follow from what the user declares, and never from a row.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/families/family.hpp"
#include "model/formula/layout.hpp"

namespace wmlr::privacy {

using Interval = std::pair<double, double>;

// By column. In a formula, "." means these columns.
struct PublicFacts {
  std::map<std::string, Interval> bounds = {};
  std::map<std::string, std::vector<std::string>> levels = {};  // The first is the base.
};

// A row is its terms, with any intercept first, and then these.
struct RowLayout {
  std::size_t terms = 0;

  std::size_t response() const { return terms; }
  std::size_t offset() const { return terms + 1; }  // 0 if the model has none.
  std::size_t trials() const { return terms + 2; }  // 1 if the model has none.
  std::size_t size() const { return terms + 3; }
};

class PublicTerms {
 public:
  // Throws InputError if a private fit cannot have this model, or a column has no facts.
  PublicTerms(const Specification& written, PublicFacts declared);

  // Of a sampled fit that is not private. Its sites have agreed on the levels, and it has no
  // bounds.
  PublicTerms(const Specification& written, Schema agreed);

  const Plan& plan() const { return *layout->plan; }
  bool grouped() const { return !specification.group.empty(); }

  // Of a sampled fit, before its sites are asked. Throws InputError as the constructors do.
  static void require_covered(const Specification& written, bool is_private);

  // What a value in that place of a row may be.
  Interval range_of(std::size_t place) const;

  // From the value of each variable of the plan, which for a factor is the place of its level.
  void write_row(const std::vector<double>& values, double* row) const;

  bool is_private = true;
  Specification specification;
  PublicFacts facts;
  Schema schema;
  const Family* family;
  std::shared_ptr<const Layout> layout;
  RowLayout row_layout;

 private:
  void lay_out();
  Interval bounds_of(std::size_t variable) const;
};

}  // namespace wmlr::privacy
