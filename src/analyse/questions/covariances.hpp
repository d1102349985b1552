// A model's saved covariance matrix, and the errors of linear forms in its parameters.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "model/file/parameters.hpp"
#include "wmlr/model.hpp"

namespace wmlr {

struct LinearForm {
  std::map<std::size_t, double> weights = {};  // By place among the parameters.
  double constant = 0;

  void add(const LinearForm& other, double factor);
};

class Covariances {
 public:
  // Empty unless the model has a matrix for just its parameters. The model must outlive it.
  static std::optional<Covariances> of(const Model& model);

  // The same, or an InputError that says why there is none.
  static Covariances required(const Model& model);

  const std::vector<Parameter>& parameters() const { return parameters_; }

  double at(std::size_t a, std::size_t b) const {
    return a < b ? (*lower_)[b][a] : (*lower_)[a][b];
  }

  double value(const LinearForm& form) const;
  double between(const LinearForm& first, const LinearForm& second) const;

  // The place of a regression's first coefficient. The others follow it.
  std::size_t first_of(std::size_t component) const;

  // Of freedom, if the errors have any.
  std::optional<double> degrees(const LinearForm& form) const;

 private:
  explicit Covariances(const Model& model)
      : parameters_(parameters_of(model)), lower_(&model.covariance_matrix->lower) {}

  std::vector<Parameter> parameters_;
  const std::vector<std::vector<double>>* lower_;
};

// The parameters, with intervals at any level. The model keeps only those at its own level. At
// another, coefficients and log odds get Wald's unless they were bootstrapped, and the rest none.
std::vector<Parameter> parameters_at_level(const Model& model, double level);

}  // namespace wmlr
