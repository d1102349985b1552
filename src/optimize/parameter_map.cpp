#include "optimize/parameter_map.hpp"

#include <algorithm>

namespace wmlr {
namespace {

// Calls visit(i, l, their sources, their joint sign) for each pair of entries that are not fixed.
template <typename Visit>
void for_each_pair(const FreeParameters& free, const Visit& visit) {
  for (std::size_t l = 0; l < free.source.size(); ++l) {
    for (std::size_t i = 0; i < free.source.size(); ++i) {
      if (free.source[i] >= 0 && free.source[l] >= 0) {
        visit(to_index(i), to_index(l), free.source[i], free.source[l],
              free.sign[i] * free.sign[l]);
      }
    }
  }
}

}  // namespace

Matrix FreeParameters::reduce(const Matrix& whole) const {
  Matrix reduced = Matrix::Zero(count, count);
  for_each_pair(*this, [&](Index i, Index l, Index a, Index b, double s) {
    reduced(a, b) += s * whole(i, l);
  });
  return reduced;
}

Matrix FreeParameters::expand(const Matrix& reduced) const {
  Matrix whole = Matrix::Zero(to_index(source.size()), to_index(source.size()));
  for_each_pair(*this, [&](Index i, Index l, Index a, Index b, double s) {
    whole(i, l) = s * reduced(a, b);
  });
  return whole;
}

Matrix ParameterMap::constrained(Matrix theta) const {
  for (Index row = 0; row < theta.rows(); ++row) {
    auto values = theta.row(row);
    values = values.cwiseMax(rule(row).lowest);
    if (rule(row).tie == Tie::kFixed) {
      values.setConstant(rule(row).lowest);
    } else if (rule(row).tie == Tie::kShared) {
      values.setConstant(values.mean());
    } else if (rule(row).tie == Tie::kOpposite) {
      values[0] = (values[0] - values[1]) / 2;
      values[1] = -values[0];
    }
  }
  return theta;
}

Matrix ParameterMap::natural_step(const Matrix& information, Matrix gradient) const {
  for (Index row = 0; row < gradient.rows(); ++row) {
    auto values = gradient.row(row);
    if (rule(row).tie == Tie::kFixed) {
      values.setZero();
    } else if (rule(row).tie == Tie::kShared) {
      values.setConstant(values.sum() / information.row(row).sum());
    } else if (rule(row).tie == Tie::kOpposite) {
      values[0] = (values[0] - values[1]) / information.row(row).sum();
      values[1] = -values[0];
    } else {
      values.array() /= information.row(row).array();
    }
  }
  return gradient;
}

FreeParameters ParameterMap::free_parameters(Index classes, const std::vector<Index>& held) const {
  FreeParameters free;
  for (Index j = 0; j < classes; ++j) {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const Tie tie = rows_[row].tie;
      const bool follows = j > 0 && (tie == Tie::kShared || tie == Tie::kOpposite);
      const bool fixed = tie == Tie::kFixed || (tie == Tie::kRelative && j == 0) ||
                         std::ranges::count(held, to_index(free.source.size())) > 0;
      free.source.push_back(fixed ? -1 : follows ? free.source[row] : free.count++);
      free.sign.push_back(follows && tie == Tie::kOpposite ? -1 : 1);
    }
  }
  return free;
}

}  // namespace wmlr
