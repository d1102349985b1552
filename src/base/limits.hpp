// The largest inputs that are read. docs/data.md states each of them.
#pragma once

#include <cstddef>

namespace wmlr {

inline constexpr std::size_t kMaxTerms = 2000;  // Columns of one formula's design matrix.
inline constexpr std::size_t kMaxLevels = 1000;
inline constexpr std::size_t kMaxDotLevels = 100;          // Of a text column that "." takes in.
inline constexpr std::size_t kMaxWords = 10 * kMaxLevels;  // In a column, counting dropped rows.
inline constexpr std::size_t kMaxFormulaBytes = 100'000;
inline constexpr std::size_t kMaxFormulaNesting = 50;
inline constexpr std::size_t kMaxDegree = 20;        // Of a polynomial or a spline.
inline constexpr std::size_t kMaxKnots = 100;        // Between a spline's boundaries.
inline constexpr std::size_t kMaxDateLevels = 10;    // More different dates than this are a number.
inline constexpr std::size_t kMaxLabelBytes = 1000;  // A level, a group label or a column name.
inline constexpr std::size_t kMaxCellBytes = 1U << 20U;
inline constexpr std::size_t kMaxRowBytes = 16U << 20U;
inline constexpr std::size_t kMaxTitleLines = 100;  // Found without --skip.

}  // namespace wmlr
