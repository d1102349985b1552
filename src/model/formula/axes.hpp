// The predictors behind a formula's terms, as x is behind those of poly(x, 3), and f and x behind
// those of f/x. A plot runs along a predictor, and moves its terms together.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/formula/layout.hpp"

namespace wmlr {

// Here `terms` are the values of a model's terms, with the intercept if it has one.
class TermAxis {
 public:
  // Those of the layout's predictors. One is left out if the terms do not tell its value. Where
  // they tell log(x) but not x, that is the predictor.
  static std::vector<TermAxis> all_of(const std::shared_ptr<const Layout>& layout);

  const std::string& name() const { return name_; }
  const std::vector<std::string>& levels() const { return levels_; }  // From the base, if any.
  const std::vector<std::size_t>& moved() const { return moved_; }    // The terms that follow it.

  bool is_expanded() const;  // By poly(), scale() or a spline.

  // A number's value, or the place of a level. It is a linear function of the terms.
  double position(const std::vector<double>& terms) const { return position_.at(terms); }

  // Where the rows lie: between a spline's boundaries, or else within 2 deviations of the mean.
  std::array<double, 2> span(const std::vector<double>& means,
                             const std::vector<double>& deviations) const;

  // The terms at this position, with all else as it is in `others`.
  std::vector<double> terms_at(double position, const std::vector<double>& others) const;

  struct Linear {
    double constant = 0;
    std::vector<std::pair<std::size_t, double>> weights = {};  // By term.

    double at(const std::vector<double>& terms) const;
    void add(const Linear& other, double factor);
  };

 private:
  TermAxis(std::shared_ptr<const Layout> layout, std::string name,
           std::vector<std::size_t> variables);

  double place_of(std::size_t level) const;
  double value_of(const Multiplicand& part, double position) const;
  std::vector<double> probes() const;
  bool find_column();
  bool find_variable(std::size_t variable);
  bool find_levels();

  std::shared_ptr<const Layout> layout_;
  std::string name_;
  std::vector<std::size_t> variables_;
  std::vector<double> powers_;  // If any, each variable is this power of the position.
  std::vector<std::string> levels_;
  std::size_t base_ = 0;
  Linear position_;
  bool in_cells_ = false;  // No row has two of the position's terms.
  std::vector<std::size_t> moved_;
  std::vector<std::vector<Multiplicand>> own_parts_;  // Each moved term is their product,
  std::vector<std::size_t> partner_of_;               // times this one of the partners.
  std::vector<Linear> partners_;
};

}  // namespace wmlr
