#include "base/kernels/sparse_vectors.hpp"

#include <algorithm>
#include <utility>

#include "base/kernels/linear.hpp"
#include "base/kernels/sparse.hpp"

namespace wmlr {

void SparseVectors::add_row(std::size_t vector, std::size_t row, double multiplier) {
  const auto& [rows, first, total] = parts_.back();
  for (const SparseColumns::Cell& cell : rows.sparse->cells(row, row + 1)) {
    entries_.push_back({vector, first + cell.column, multiplier * cell.value});
  }
}

Sheet SparseVectors::close_up(Sheet panel, std::size_t count) {
  width_ = panel.lines;
  std::vector<bool> is_sparse(width_);
  for (const auto& [rows, first, total] : parts_) {
    for (const std::size_t column : rows.sparse->columns()) {
      is_sparse[first + column] = true;
    }
  }
  coordinate_of_.clear();
  for (std::size_t coordinate = 0; coordinate < width_; ++coordinate) {
    if (is_sparse[coordinate]) {
      continue;
    }
    if (coordinate > coordinate_of_.size()) {
      std::copy_n(panel[coordinate], count, panel[coordinate_of_.size()]);
    }
    coordinate_of_.push_back(coordinate);
  }
  return panel.part(0, coordinate_of_.size());
}

// Leaves one entry for each vector and coordinate, in that order.
void SparseVectors::merge_entries() {
  const auto place = [](const Entry& entry) { return std::pair(entry.vector, entry.coordinate); };
  if (!std::ranges::is_sorted(entries_, {}, place)) {
    std::ranges::stable_sort(entries_, {}, place);
  }
  std::size_t kept = 0;
  for (const Entry& entry : entries_) {
    if (kept > 0 && place(entries_[kept - 1]) == place(entry)) {
      entries_[kept - 1].value += entry.value;
    } else {
      entries_[kept++] = entry;
    }
  }
  entries_.resize(kept);
}

void SparseVectors::add_products(Sheet lines, const double* of_lines, double* sums) {
  merge_entries();
  std::vector<double> by_line(width_ * lines.lines);  // Each coordinate's product with each line.
  for (std::size_t index = 0, start = 0; index < entries_.size(); ++index) {
    const auto [vector, coordinate, value] = entries_[index];
    start = entries_[start].vector == vector ? start : index;
    for (std::size_t other = start; other <= index; ++other) {
      sums[triangle(coordinate) + entries_[other].coordinate] += value * entries_[other].value;
    }
    for (std::size_t line = 0; line < lines.lines; ++line) {
      by_line[coordinate * lines.lines + line] += value * lines[line][vector];
    }
  }
  const auto at = [](std::size_t a, std::size_t b) {
    return triangle(std::max(a, b)) + std::min(a, b);
  };
  for (std::size_t coordinate = 0, own = 0; coordinate < width_; ++coordinate) {
    const bool has_line = own < lines.lines && coordinate_of_[own] == coordinate;
    double* products = &by_line[coordinate * lines.lines];
    for (std::size_t line = 0; line < lines.lines; ++line) {
      products[line] = has_line ? of_lines[at(own, line)] : products[line];
      if (!has_line || line <= own) {
        sums[at(coordinate, coordinate_of_[line])] += products[line];
      }
    }
    own += has_line ? 1 : 0;
  }
  centre(by_line, sums);
  parts_.clear();
  entries_.clear();
}

// A vector is z − Σ_g z_g m_g, where z is uncentred, z_g is the total of part g, and m_g
// holds the centres of that part's sparse columns. So with Z = Σ z zᵀ, the sum that is wanted is
//   Z − Σ_g (m_g u_gᵀ + u_g m_gᵀ),  where u_g = Z_g − ½ Σ_h Z_gh m_h.
void SparseVectors::centre(std::span<const double> by_line, double* sums) const {
  std::vector<double> m(width_);
  std::vector<std::size_t> total_of(width_);
  for (const auto& [rows, first, total] : parts_) {
    for (const std::size_t column : rows.sparse->columns()) {
      m[first + column] = rows.centre[column];
      total_of[first + column] = total;
    }
  }
  std::vector<double> u(width_);
  for (const auto& [rows, first, total] : parts_) {
    const auto line = static_cast<std::size_t>(std::ranges::lower_bound(coordinate_of_, total) -
                                               coordinate_of_.begin());
    const auto z = [&](std::size_t coordinate) {
      return by_line[coordinate * coordinate_of_.size() + line];
    };
    for (std::size_t coordinate = 0; coordinate < width_; ++coordinate) {
      u[coordinate] = z(coordinate) - z(total_of[coordinate]) * m[coordinate] / 2;
    }
    const std::size_t end = first + rows.columns;
    for (std::size_t a = first; a < width_; ++a) {
      double* row = sums + triangle(a);
      add_multiple(-u[a], &m[first], std::min(a + 1, end) - first, row + first);
      if (a < end) {
        add_multiple(-m[a], u.data(), a + 1, row);
      }
    }
  }
}

}  // namespace wmlr
