// Each class's observed and fitted means along a column, such as time.
#pragma once

#include <cstddef>
#include <vector>

namespace wmlr {

// One row, as one class sees it.
struct ClassVisit {
  double at = 0;
  double weight = 0;  // Times its probability of the class.
  double observed = 0;
  double fitted = 0;
};

// The weighted means in each of at most `most` runs of the rows, and their total weight. A run is
// the rows at one place if there are so few places, and otherwise about as many rows as any other.
// A run with under half a row's worth of the class is left out.
std::vector<ClassVisit> means_in_runs(std::vector<ClassVisit> rows, std::size_t most);

}  // namespace wmlr
