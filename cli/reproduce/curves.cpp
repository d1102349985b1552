#include "cli/reproduce/curves.hpp"

#include <algorithm>
#include <utility>

#include "cli/reproduce/trace.hpp"

namespace wmlr::reproduce {

void add_quartile_curve(const std::vector<double>& x,
                        const std::vector<std::vector<double>>& errors, report::Layer line,
                        report::Panel& panel) {
  std::vector<report::Point> lower;
  std::vector<report::Point> upper;
  for (std::size_t t = 0; t < x.size(); ++t) {
    const Quartiles error = quartiles_over(errors, [t](const std::vector<double>& run) {
      return std::min(error_after(run, t), kHighestDrawnError);
    });
    lower.push_back({x[t], error.lower});
    line.points.push_back({x[t], error.median});
    upper.push_back({x[t], error.upper});
  }
  panel.layers.insert(panel.layers.begin(), report::band(line.colour, std::move(lower), upper));
  panel.layers.push_back(std::move(line));
}

}  // namespace wmlr::reproduce
