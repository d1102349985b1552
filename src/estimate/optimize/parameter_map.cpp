#include "estimate/optimize/parameter_map.hpp"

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
  return directions.size() == 0 ? reduced
                                : Matrix(directions.transpose()) * Matrix(reduced * directions);
}

Matrix FreeParameters::expand(const Matrix& of_free) const {
  const Matrix reduced = directions.size() == 0
                             ? of_free
                             : Matrix(directions * of_free) * Matrix(directions.transpose());
  Matrix whole = Matrix::Zero(to_index(source.size()), to_index(source.size()));
  for_each_pair(*this, [&](Index i, Index l, Index a, Index b, double s) {
    whole(i, l) = s * reduced(a, b);
  });
  return whole;
}

bool LineRestrictions::solve(const Matrix& information, Matrix& gradient) const {
  const Matrix across = directions.transpose();
  Matrix step = across * Vector(gradient.reshaped());
  const bool solved = solve_definite(across * Matrix(information * directions), step);
  gradient.reshaped() = directions * Vector(step);
  return solved;
}

Matrix ParameterMap::constrained(Matrix theta) const {
  if (lines_) {
    auto block = theta.topLeftCorner(lines_->rows, lines_->classes());
    const Vector along = lines_->directions.transpose() * Vector(block.reshaped());
    block.reshaped() = Vector(lines_->origin + lines_->directions * along);
  }
  for (Index row = 0; row < theta.rows(); ++row) {
    auto values = theta.row(row).head(theta.cols() - (rule(row).skips_last ? 1 : 0));
    theta.row(row).tail(theta.cols() - values.size()).setZero();
    values = values.cwiseMax(rule(row).lowest).cwiseMin(rule(row).highest);
    if (rule(row).tie == Tie::kFixed) {
      values.setConstant(rule(row).lowest);
    } else if (rule(row).tie == Tie::kShared) {
      values.setConstant(values.mean());
    } else if (rule(row).tie == Tie::kCentred) {
      values.array() -= values.mean();
    } else if (rule(row).tie == Tie::kOpposite) {
      values[0] = (values[0] - values[1]) / 2;
      values[1] = -values[0];
    }
  }
  return theta;
}

Matrix ParameterMap::natural_step(const Matrix& information, Matrix gradient) const {
  if (lines_) {
    const Matrix diagonal = information.topLeftCorner(lines_->rows, lines_->classes());
    Matrix step = gradient.topLeftCorner(diagonal.rows(), diagonal.cols());
    lines_->solve(diagonal.reshaped().asDiagonal(), step);
    gradient.topLeftCorner(step.rows(), step.cols()) = step.cwiseProduct(diagonal);
  }
  for (Index row = 0; row < gradient.rows(); ++row) {
    auto values = gradient.row(row).head(gradient.cols() - (rule(row).skips_last ? 1 : 0));
    gradient.row(row).tail(gradient.cols() - values.size()).setZero();
    const auto of_row = information.row(row).head(values.size());
    if (rule(row).tie == Tie::kFixed) {
      values.setZero();
    } else if (rule(row).tie == Tie::kShared) {
      values.setConstant(values.sum() / of_row.sum());
    } else if (rule(row).tie == Tie::kCentred) {
      values.array() -= values.cwiseQuotient(of_row).sum() / of_row.cwiseInverse().sum();
      values.array() /= of_row.array();
    } else if (rule(row).tie == Tie::kOpposite) {
      values[0] = (values[0] - values[1]) / of_row.sum();
      values[1] = -values[0];
    } else {
      values.array() /= of_row.array();
    }
  }
  return gradient;
}

Index ParameterMap::count(Index classes) const {
  return tie(classes, {}).count -
         (lines_ ? lines_->directions.rows() - lines_->directions.cols() : 0);
}

FreeParameters ParameterMap::free_parameters(Index classes, const std::vector<Index>& held) const {
  FreeParameters free = tie(classes, held);
  if (!lines_) {
    return free;
  }
  Index done = lines_->directions.cols();
  free.directions = Matrix::Zero(free.count, free.count - lines_->directions.rows() + done);
  std::vector<bool> placed(to_size(free.count));
  for (Index line = 0; line < lines_->directions.rows(); ++line) {
    const Index source =
        free.source[to_size(line / lines_->rows) * rows_.size() + to_size(line % lines_->rows)];
    free.directions.row(source).head(done) = lines_->directions.row(line);
    placed[to_size(source)] = true;
  }
  for (Index source = 0; source < free.count; ++source) {
    if (!placed[to_size(source)]) {
      free.directions(source, done++) = 1;
    }
  }
  return free;
}

FreeParameters ParameterMap::tie(Index classes, const std::vector<Index>& held) const {
  FreeParameters free;
  for (Index j = 0; j < classes; ++j) {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      const Tie how = rows_[row].tie;
      const bool follows = j > 0 && (how == Tie::kShared || how == Tie::kOpposite);
      const bool fixed = how == Tie::kFixed ||
                         ((how == Tie::kRelative || how == Tie::kCentred) && j == 0) ||
                         (rows_[row].skips_last && j == classes - 1) ||
                         std::ranges::count(held, to_index(free.source.size())) > 0;
      free.source.push_back(fixed ? -1 : follows ? free.source[row] : free.count++);
      free.sign.push_back(follows && how == Tie::kOpposite ? -1 : 1);
    }
  }
  return free;
}

}  // namespace wmlr
