// Each class's mean of the response as it is recorded, for one trial and with no offset.
#pragma once

#include <optional>
#include <vector>

#include "analyse/questions/covariances.hpp"
#include "model/families/recorded.hpp"

namespace wmlr {

class ClassMeans {
 public:
  // The model must outlive this.
  ClassMeans(const Model& model, RecordedLaw law);

  // At these values of Model::terms.
  double at(std::size_t j, const std::vector<double>& terms) const;

  // A confidence interval for that mean, or NaN if the model has no covariance matrix. It is Wald's
  // for the linear predictor, taken through the mean, so it stays where the response can lie. An
  // error in σ or in a shape counts as the error in the line that would move the mean as far.
  std::pair<double, double> band(std::size_t j, const std::vector<double>& terms,
                                 double level) const;

  // The parameters that are held at the mean of their terms, since some are not among Model::terms.
  std::vector<std::string> held() const;

 private:
  struct Formula {
    ParameterTerms terms;
    std::vector<std::size_t> places;  // Of those of its columns that are among Model::terms.

    bool is_held() const { return places.size() < terms.columns.size(); }
  };

  Conditional law_at(std::size_t j, const std::vector<double>& terms) const;
  std::vector<double> slopes(const Conditional& at, const std::vector<double>& terms) const;

  const Model& model_;
  RecordedLaw law_;
  std::optional<Covariances> covariances_;
  std::vector<Formula> formulas_;
};

}  // namespace wmlr
