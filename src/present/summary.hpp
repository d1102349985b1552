// What is said of a fit, as data. The text, the page and the other front ends only lay it out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "wmlr/model.hpp"
#include "wmlr/questions.hpp"

namespace wmlr::report {

// An empty name continues the fact above.
struct Fact {
  std::string name;
  std::string text;
};

// An estimate in words. What does not exist is empty. The error may be "fixed", or a dash if it
// could not be estimated.
struct EstimateText {
  std::string value;
  std::string error = {};
  std::string lower = {};
  std::string upper = {};
  std::string p_value = {};
};

// One number of one component.
struct Estimate {
  // "coefficient"; "class" for log odds against component 1; "size" for a count, which is not a
  // parameter; or else the name of the parameter, such as "sigma".
  std::string kind;
  std::string term;   // "age" or "(sigma)".
  std::string title;  // "age" or "Noise level, σ", where there is room.
  double value = 0;
  std::optional<ErrorInterval> interval = {};
  bool shared = false;
  bool absent = false;        // A term that the component lacks. Its value is 0.
  std::string response = {};  // If it belongs to one of several.

  // The Wald test against 0, or NaN where it does not apply.
  double z() const;
  double p_value() const;

  EstimateText text() const;
};

struct Summary {
  std::vector<Fact> setting;                      // What was fitted, and to what.
  std::vector<std::vector<Estimate>> components;  // Any log odds come last.
  std::vector<Fact> course;                       // How the fit went.
  std::vector<std::string> component_names = {};
  std::vector<ResultTable> tables = {};  // How the classes differ and who is in them, if known.

  // Of a fit that chose its shape: what it found, which comes before all else, and the evidence.
  std::string finding = {};
  ResultTable shapes = {};
};

std::vector<Estimate> estimates_of(const Model& model, std::size_t index);

// The model's lists must have the lengths of its terms.
Summary summarize(const Model& model, const OptionStyle& style = as_flag);

}  // namespace wmlr::report
