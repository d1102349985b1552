// The numbers from which a formula makes several terms, as poly(x, 3) and x + pmax(x - 5, 0) do of
// x. A plot runs along such a number, and moves its terms together.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formula/layout.hpp"

namespace wmlr {

// Here `terms` are the values of a model's terms, with the intercept if it has one.
class TermAxis {
 public:
  // Those of the layout's predictors. A number is left out if its terms do not tell its value.
  static std::vector<TermAxis> all_of(const std::shared_ptr<const Layout>& layout);

  const std::string& name() const { return name_; }
  const std::vector<std::size_t>& moved() const { return moved_; }  // The terms that follow it.

  // The number's value, which is a linear function of the terms.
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

  double value_of(const Multiplicand& part, double position) const;
  std::vector<double> probes() const;
  bool find_position();

  std::shared_ptr<const Layout> layout_;
  std::string name_;
  std::vector<std::size_t> variables_;
  Linear position_;
  std::vector<std::size_t> moved_;
  std::vector<std::vector<Multiplicand>> own_parts_;  // Each moved term is their product,
  std::vector<Linear> partners_;                      // times this.
};

}  // namespace wmlr
